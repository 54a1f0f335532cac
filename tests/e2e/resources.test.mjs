// Listing and reading the resources of several servers.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { sharedHub, startHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';

const OWN = { legacy: ['old://a/1', 'old://a/2', 'old://a/3'], modern: ['new://b/1', 'new://b/2'] };
const MISSING = { legacy: -32002, modern: -32602 };
const UI = { resourceUri: 'ui://board/main.html', visibility: ['model', 'app'] };

const hub = sharedHub(async () => {
  for (const era of ERAS) {
    const flags = ['--era', era, '--label', era, '--page-size', '1', '--template', `${era}://notes/{id}`];
    const hidden = ['--unlisted', `memo-${era}:x`, '--unlisted', `ui://${era}/view.html`];
    await hub.addFixture(era, [...flags, ...hidden, ...OWN[era].flatMap((uri) => ['--resource', uri])]);
  }
});

for (const era of ERAS) {
  describe(`a ${era} host`, () => {
    test('gets one page of each server on each page', async () => {
      const pages = await (await hub.host(era)).pages('resources/list');
      assert.deepEqual(
        pages.map(({ resources }) => resources.map(({ uri }) => uri).sort()),
        [['new://b/1', 'old://a/1'], ['new://b/2', 'old://a/2'], ['old://a/3']],
      );
      if (era === 'modern') assert.deepEqual(new Set(pages.map(({ cacheScope }) => cacheScope)), new Set(['private']));
    });

    test("is refused a cursor that is not the hub's", async () => {
      const host = await hub.host(era);
      for (const cursor of ['1', 'not a cursor'])
        assert.equal((await host.error('resources/list', { cursor })).code, -32602);
    });

    test('lists the templates of all servers', async () => {
      assert.deepEqual((await (await hub.host(era)).templates()).sort(), [
        'legacy://notes/{id}',
        'modern://notes/{id}',
      ]);
    });

    for (const server of ERAS) {
      test(`reads a listed and a templated resource of a ${server} server, with the official client`, async () => {
        const client = await hub.sdk(era);
        for (const uri of [OWN[server][1], `${server}://notes/7?q=a%20b`]) {
          const { contents } = await client.readResource({ uri });
          assert.deepEqual(contents, [{ uri, text: `${server} has ${uri}`, mimeType: 'text/plain' }]);
        }
      });

      test(`is told in its own code that a ${server} server lacks a resource`, async () => {
        const uri = `${OWN[server][0]}-gone`;
        const { code, data } = await (await hub.host(era)).error('resources/read', { uri });
        assert.deepEqual([code, data?.uri], [MISSING[era], uri]);
      });

      test(`can read what a ${server} server's result links to and names`, async () => {
        const host = await hub.host(era);
        const [memo, view] = [`memo-${server}:x`, `ui://${server}/view.html`];
        const content = [{ type: 'resource_link', uri: memo, name: 'memo' }];
        const given = { resultType: 'complete', content, _meta: { ui: { resourceUri: view } } };
        const result = await host.call(`${server}__raw`, { result: JSON.stringify(given) });
        assert.deepEqual([result.content, result._meta.ui], [content, given._meta.ui]);
        for (const uri of [memo, view]) assert.equal((await host.read(uri)).text, `${server} has ${uri}`);
      });
    }

    test('is told of a resource that no server has', async () => {
      const uri = 'nobody://has/this';
      const { code, data } = await (await hub.host(era)).error('resources/read', { uri });
      assert.equal(code, MISSING[era]);
      if (era === 'modern') assert.equal(data.uri, uri);
    });
  });
}

test('the CLI lists resources and reads one', async () => {
  const listed = await hub.cli(['resources']);
  for (const uri of Object.values(OWN).flat()) assert.ok(listed.includes(uri), listed);
  assert.doesNotMatch(await hub.cli(['resources', 'modern']), /old:/);
  assert.ok((await hub.json(['resources'])).resources.some(({ uri }) => uri === 'old://a/3'));
  assert.equal((await hub.cli(['read', 'old://a/2'])).trimEnd(), 'legacy has old://a/2');
  assert.match(await hub.fails(['read', 'old://a/9']), /old:\/\/a\/9/);
  assert.match(await hub.fails(['resources', 'nobody']), /nobody/);
});

test("the list is live, and is each user's own", async () => {
  const alice = await hub.host('modern', { token: await hub.user('alice') });
  await alice.text('legacy__grow', { resource: 'old://a/of-alice' });
  assert.ok((await alice.uris()).includes('old://a/of-alice'));
  assert.ok(!(await (await hub.host('modern')).uris()).includes('old://a/of-alice'));
});

test("an app's tool keeps its metadata, and its view can be read before any call", async () => {
  const tool = { name: 'board', inputSchema: { type: 'object' }, _meta: { ui: UI } };
  await hub.addFixture('app', ['--raw-tool', JSON.stringify(tool), '--unlisted', UI.resourceUri]);
  for (const era of ERAS) {
    const host = await hub.host(era);
    assert.deepEqual((await host.tools('app')).find(({ name }) => name === 'app__board')._meta, { ui: UI });
    const { uri, mimeType, _meta } = await host.read(UI.resourceUri);
    assert.deepEqual(
      [uri, mimeType, _meta],
      [UI.resourceUri, 'text/html;profile=mcp-app', { ui: { prefersBorder: true } }],
    );
  }
});

test('a server that is slow, stopped or broken is left out of the list, and the rest are served', async (t) => {
  const own = await startHub(t);
  const [stall, broken] = [join(own.dir, 'stall'), join(own.dir, 'broken')];
  await own.addFixture('slow', ['--resource', 'slow://x/1', '--stall-list-if', stall]);
  await own.addFixture('stopped', ['--resource', 'stopped://x/1']);
  await own.addFixture('broken', ['--resource', 'broken://x/1', '--exit-if', broken]);
  await own.addFixture('good', ['--resource', 'good://x/1']);
  assert.match(await own.cli(['config', 'get', 'list-timeout']), /\b10s\b/);
  await own.configure({ 'list-timeout': '2s' });
  await own.cli(['stop', 'stopped']);
  const host = await own.host('legacy');
  for (const file of [stall, broken]) writeFileSync(file, '');
  await host.call('broken__exit');

  const start = performance.now();
  assert.deepEqual(await host.uris(), ['good://x/1']);
  assert.ok(performance.now() - start < 9000, 'list-timeout was not applied');
  assert.equal((await own.server('stopped')).state, 'stopped');

  rmSync(stall);
  assert.deepEqual((await host.uris()).sort(), ['good://x/1', 'slow://x/1']);
});
