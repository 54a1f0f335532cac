// Two servers that use the same URIs. `zeta` is installed first, so the order of names cannot pass for that order.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub, startHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';

const [DOC, VIEW, TEMPLATE] = ['docs://shared/readme', 'ui://app/view.html', 'docs://shared/pages/{id}'];
const qualified = (uri) => (uri.startsWith('ui://') ? `ui://alpha.mcphub/${uri.slice(5)}` : `mcphub://alpha/${uri}`);

const SHOW = JSON.stringify({ name: 'show', inputSchema: { type: 'object' }, _meta: { ui: { resourceUri: VIEW } } });
const claimant = (label, ...more) => [
  ...['--label', label, '--resource', DOC, '--resource', VIEW, '--template', TEMPLATE],
  ...['--prompt', 'quote', '--raw-tool', SHOW, ...more],
];

let alpha;
const hub = sharedHub(async () => {
  await hub.addFixture('zeta', claimant('zeta'));
  alpha = await hub.addFixture(
    'alpha',
    claimant('alpha', '--resource', 'docs://shared/extra', '--resource', 'docs://own/1'),
  );
});

const blocks = (uri) => [
  { type: 'resource_link', uri, name: 'link' },
  { type: 'resource', resource: { uri, text: DOC } },
  { type: 'text', text: DOC },
];

for (const era of ERAS) {
  describe(`for a ${era} host`, () => {
    test("the later server's URIs are qualified in lists, where the scheme and authority are taken", async () => {
      const host = await hub.host(era);
      const expected = [DOC, VIEW, 'docs://own/1', ...[DOC, VIEW, 'docs://shared/extra'].map(qualified)];
      assert.deepEqual((await host.uris()).sort(), expected.sort());
      assert.deepEqual((await host.templates()).sort(), [TEMPLATE, qualified(TEMPLATE)]);
    });

    test('each URI is read from its own server, and comes back as it was asked for', async () => {
      const host = await hub.host(era);
      for (const original of [DOC, VIEW, 'docs://shared/pages/7']) {
        for (const [server, asked] of [['zeta', original], ['alpha', qualified(original)]]) {
          const { uri, text } = await host.read(asked);
          assert.deepEqual([uri, text], [asked, `${server} has ${original}`]);
        }
      }
    });

    test('a read that the owner fails is not passed to the other server', async () => {
      await (await hub.host(era)).error('resources/read', { uri: 'docs://shared/extra' });
      assert.ok(!alpha.received('resources/read').some(({ params }) => params.uri === 'docs://shared/extra'));
    });

    test('a missing resource is named as it was asked for', async () => {
      const host = await hub.host(era);
      for (const uri of [qualified('docs://shared/gone'), `mcphub://nobody/${DOC}`]) {
        const { code, data } = await host.error('resources/read', { uri });
        assert.equal(code, era === 'modern' ? -32602 : -32002);
        if (era === 'modern') assert.equal(data.uri, uri);
      }
    });

    test('links, embedded resources and views are qualified in results, and nothing else is', async () => {
      const host = await hub.host(era);
      const given = { content: blocks(DOC), structuredContent: { uri: DOC }, _meta: { ui: { resourceUri: VIEW } } };
      for (const [server, seen] of [['zeta', (uri) => uri], ['alpha', qualified]]) {
        const { content, structuredContent, _meta } = await host.call(`${server}__raw`, {
          result: JSON.stringify(given),
        });
        assert.deepEqual(
          [content, structuredContent, _meta.ui.resourceUri],
          [blocks(seen(DOC)), { uri: DOC }, seen(VIEW)],
        );
      }
    });

    test('they are qualified in prompts and in the definitions of tools', async () => {
      const host = await hub.host(era);
      for (const [index, block] of blocks(DOC).entries()) {
        const params = { name: 'alpha__quote', arguments: { content: JSON.stringify(block) } };
        const { messages } = await host.send('prompts/get', params).result();
        assert.deepEqual(messages[0].content, blocks(qualified(DOC))[index]);
      }
      const views = (await host.tools())
        .filter(({ _meta }) => _meta?.ui)
        .map(({ name, _meta }) => [name, _meta.ui.resourceUri]);
      assert.deepEqual(Object.fromEntries(views), { zeta__show: VIEW, alpha__show: qualified(VIEW) });
    });

    test("a qualified template is completed by its server, under the server's own URI", async () => {
      const params = { ref: { type: 'ref/resource', uri: qualified(TEMPLATE) }, argument: { name: 'id', value: '4' } };
      const { completion } = await (await hub.host(era)).send('completion/complete', params).result();
      assert.deepEqual(completion.values, [`alpha ${TEMPLATE} 4`]);
    });
  });

  test(`a ${era} host's updates are qualified, and come only from the server that it subscribed to`, async (t) => {
    const own = await startHub(t);
    await own.addFixture('zeta', claimant('zeta'));
    const later = await own.addFixture('alpha', claimant('alpha'));
    const host = await own.host(era);
    const stream = await later.subscribedBy(DOC, () => host.watch(qualified(DOC)));
    await host.text('zeta__touch', { uri: DOC });
    await host.text('alpha__touch', { uri: DOC });
    assert.equal((await stream.received('notifications/resources/updated')).params.uri, qualified(DOC));
  });
}

test("a server that links to another's qualified URI does not take over its reads", async () => {
  const host = await hub.host('modern');
  for (const uri of [qualified(DOC), qualified(VIEW)]) {
    const result = JSON.stringify({ content: [{ type: 'resource_link', uri, name: 'borrowed' }] });
    await host.call('zeta__raw', { result });
    assert.match((await host.read(uri)).text, /^alpha has /);
  }
});

test('a claim outlasts a restart and a stop, and ends with its server', async (t) => {
  const own = await startHub(t);
  await own.addFixture('zeta', ['--label', 'zeta', '--resource', DOC]);
  await own.addFixture('alpha', ['--label', 'alpha', '--resource', DOC]);
  const host = await own.host('modern');
  assert.deepEqual((await host.uris()).sort(), [DOC, qualified(DOC)]);

  await own.cli(['stop', 'zeta']);
  await own.down();
  await own.up();
  assert.deepEqual(await host.uris(), [qualified(DOC)]);
  await host.error('resources/read', { uri: DOC });
  await own.cli(['start', 'zeta']);
  assert.equal((await host.read(DOC)).text, `zeta has ${DOC}`);

  await own.cli(['remove', 'zeta']);
  assert.deepEqual(await host.uris(), [DOC]);
  for (const uri of [DOC, qualified(DOC)]) assert.equal((await host.read(uri)).text, `alpha has ${DOC}`);
});

test('a host that reads before anything was listed reaches the first server', async (t) => {
  const own = await startHub(t);
  await own.addFixture('zeta', ['--label', 'zeta', '--resource', DOC]);
  await own.addFixture('alpha', ['--label', 'alpha', '--resource', DOC]);
  assert.equal((await (await own.host('legacy')).read(DOC)).text, `zeta has ${DOC}`);
});

test('https links of two servers to one site both stay as they are', async () => {
  for (const era of ERAS) {
    const host = await hub.host(era);
    for (const server of ['zeta', 'alpha']) {
      // Nothing opens the link.
      const content = [{ type: 'resource_link', uri: `https://site.invalid/${server}`, name: 'page' }];
      assert.deepEqual((await host.call(`${server}__raw`, { result: JSON.stringify({ content }) })).content, content);
    }
  }
});
