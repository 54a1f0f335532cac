// Remote servers on each transport, while all goes well.
import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { ANSWERS_ALL } from './support/questions.mjs';
import { REMOTE_KINDS } from './support/remote.mjs';
import { ERAS, LEGACY, MODERN } from './support/revisions.mjs';
import { modernOverHttp } from './support/sdk-transports.mjs';
import { waitFor } from './support/wait.mjs';

const hub = sharedHub();

for (const [kind, flags, transport] of REMOTE_KINDS) {
  describe(`a remote ${kind} server`, () => {
    let server;
    before(async () => {
      const addFlags = ['--header', 'Authorization: Bearer its-own', '--header', 'X-Team: a: b'];
      server = await hub.addFixture(kind, flags, { transport, addFlags, settings: { changes: 'accept' } });
    });

    test('is detected, and has no process', async () => {
      const { state, pid, toolCount, warnings } = await hub.server(kind);
      assert.deepEqual({ state, pid, warnings }, { state: 'ready', pid: 0, warnings: [] });
      assert.ok(toolCount > 10);
      assert.equal(server.events('message').some(({ text }) => text.includes('"initialize"')), kind !== 'modern');
    });

    for (const era of ERAS) {
      test(`serves the official ${era} client`, async () => {
        const client = await hub.sdk(era);
        assert.ok((await client.listTools()).tools.some(({ name }) => name === `${kind}__echo`));
        assert.equal(textOf(await client.callTool({ name: `${kind}__echo`, arguments: { text: 'é\n世界' } })), 'é\n世界');
      });

      test(`reports progress to a ${era} host`, async () => {
        const host = await hub.host(era);
        const call = await host.sendCall(`${kind}__progress`, { steps: 3 }, { progressToken: 'mine' }).finished();
        const reports = call.all('notifications/progress').map(({ params }) => [params.progressToken, params.progress]);
        assert.deepEqual(reports, [['mine', 1], ['mine', 2], ['mine', 3]]);
      });

      test(`is told when a ${era} host cancels`, async () => {
        const host = await hub.host(era);
        const count = server.calls('sleep').length;
        const call = host.sendCall(`${kind}__sleep`, { ms: 100_000 }, { id: 'slow' });
        const { id } = await server.waitForCall('sleep', count + 1);
        await host.cancel(call, 'slow');
        if (kind === 'modern') {
          await server.waitForRequest('a closed stream', ({ message, abandoned }) => message?.id === id && abandoned);
          assert.deepEqual(server.received('notifications/cancelled'), []);
        } else {
          assert.equal((await server.waitForMessage('notifications/cancelled', count + 1)).params.requestId, id);
        }
        assert.equal(await host.text(`${kind}__echo`, { text: 'after' }), 'after');
      });
    }

    test('takes a 5 MB argument and gives a 5 MB result', async () => {
      const host = await hub.host('modern');
      const text = 'é'.repeat(2_500_000);
      assert.ok((await host.text(`${kind}__echo`, { text })) === text);
    });

    test('gets its arguments as the same bytes', async () => {
      const args = '{"n":9007199254740993,"z":"a\\ud83d","a":1.0}';
      assert.ok((await (await hub.host('legacy')).text(`${kind}__request`, args)).includes(args));
    });

    test('answers overlapping calls in any order', async () => {
      const host = await hub.host('modern');
      const texts = Array.from({ length: 12 }, (_, index) => `call ${index}`);
      const held = texts.map((text) => host.text(`${kind}__hold`, { text }));
      await server.waitForCall('hold', texts.length);
      await host.text(`${kind}__release`);
      assert.deepEqual(await Promise.all(held), texts);
    });

    test('is called over connections that are reused', async () => {
      const host = await hub.host('modern');
      for (let call = 0; call < 30; call++) await host.text(`${kind}__echo`, { text: 'reuse' });
      const posts = server.posts('tools/call').filter(({ message }) => message.params.arguments.text === 'reuse');
      const known = new Set(server.requests.slice(0, server.requests.indexOf(posts[0])).map(({ socket }) => socket));
      const opened = new Set(posts.map(({ socket }) => socket).filter((socket) => !known.has(socket)));
      assert.ok(opened.size <= 2, `30 calls opened ${opened.size} connections`);
    });

    test("gets its own headers with every request, and none of the host's", async () => {
      const host = await hub.host('modern');
      await host.text(`${kind}__echo`, {}, { headers: { cookie: 'of=the-host' } });
      for (const { headers } of server.requests) {
        assert.deepEqual(
          [headers.authorization, headers['x-team'], headers.cookie],
          ['Bearer its-own', 'a: b', undefined],
        );
      }
    });

    test('has its new tool announced', async () => {
      const host = await hub.host('legacy');
      const stream = await host.listen();
      if (kind === 'modern') await server.waitForMessage('subscriptions/listen');
      await host.text(`${kind}__grow`, { tool: 'new' });
      await stream.received('notifications/tools/list_changed');
      assert.equal(await host.text(`${kind}__new`), 'new');
    });

    test('has no stream left open once it is stopped', async () => {
      await hub.cli(['stop', kind]);
      await waitFor('every request to end', () => server.requests.every(({ abandoned }) => abandoned !== undefined));
    });
  });
}

test('a server of both eras is spoken to in the modern one', async () => {
  const server = await hub.addFixture('dual', ['--era', 'dual'], { transport: 'http' });
  await (await hub.host('legacy')).text('dual__echo');
  assert.deepEqual(server.posts('initialize'), []);
  assert.equal(server.posts('tools/call')[0].headers['mcp-protocol-version'], MODERN);
});

for (const revision of ['2025-06-18', LEGACY]) {
  test(`a ${revision} server gets its session and revision with each request, and a DELETE at the stop`, async () => {
    const name = `of-${revision}`;
    const server = await hub.addFixture(name, ['--revision', revision], { transport: 'http' });
    await (await hub.host('modern')).text(`${name}__echo`);
    const session = server.posts('tools/call')[0].headers['mcp-session-id'];
    await hub.cli(['stop', name]);
    await server.waitForRequest(
      'DELETE',
      ({ method, headers }) => method === 'DELETE' && headers['mcp-session-id'] === session,
    );

    for (const { headers } of server.requests.slice(server.requests.indexOf(server.posts('initialize').at(-1)) + 1)) {
      assert.deepEqual([headers['mcp-session-id'], headers['mcp-protocol-version']], [session, revision]);
    }
  });
}

test('a legacy server that has no GET stream is served', async () => {
  const server = await hub.remote('streamless');
  server.intercept = ({ method }, response) => method === 'GET' && response.writeHead(405).end();
  await hub.cli(['add', 'streamless', '--url', server.url]);
  assert.equal(await (await hub.host('modern')).text('streamless__echo', { text: 'here' }), 'here');
  assert.equal((await hub.server('streamless')).state, 'ready');
  assert.ok(server.requests.filter(({ method }) => method === 'GET').length <= server.posts('initialize').length);
});

test('a modern server made with the official SDK serves and asks the official clients of both eras', async () => {
  await hub.addFixture('official', [], { transport: modernOverHttp });
  const answer = () => ({ action: 'accept', content: { text: 'Ada' } });
  for (const era of ERAS) {
    const client = await hub.sdk(era, { capabilities: ANSWERS_ALL, answer });
    await client.listTools();
    assert.equal(textOf(await client.callTool({ name: 'official__shout', arguments: { text: ' é ' } })), ' É ');
    assert.equal(textOf(await client.callTool({ name: 'official__greet', arguments: {} })), 'Hello, Ada');
  }
});

test('an address that is no MCP server is not added', async () => {
  const site = await hub.remote('site');
  site.intercept = (_, response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<p>Welcome');
  await hub.fails(['add', 'site', '--url', site.url]);
  await site.stop();
  await hub.fails(['add', 'site', '--url', site.url]);
  assert.equal(await hub.server('site'), undefined);
});

test('a URL that is not HTTP, a malformed header, and a URL with a command are refused', async () => {
  const server = await hub.remote('unused');
  for (const flags of [
    ['--url', `file://${hub.dir}/nothing`],
    ['--url', server.url, '--header', 'no colon'],
    ['--url', server.url, '--header', 'X-One: 1\r\nX-Two: 2'],
    ['--url', server.url, '--', ...server.command],
  ]) {
    const { status, stderr } = await hub.run(['add', 'unused', ...flags]);
    assert.ok(status === 1 || status === 2, flags.join(' '));
    assert.match(stderr, /^error: /m);
  }
  assert.deepEqual(server.requests.map(({ method }) => method), []);
});
