// /servers/NAME/mcp: one server, as it is.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { ANSWERS_ALL, form } from './support/questions.mjs';
import { ERAS } from './support/revisions.mjs';

const [DOC, TEMPLATE] = ['docs://shared/readme', 'docs://shared/pages/{id}'];
const path = '/servers/second/mcp';

const hub = sharedHub(async () => {
  for (const name of ['first', 'second']) {
    const offers = ['--resource', DOC, '--template', TEMPLATE, '--prompt', 'a.b', '--tool', 'c.d', '--logging'];
    await hub.addFixture(name, [
      '--label',
      name,
      '--instructions',
      `Ask ${name}.`,
      '--resource',
      `${name}://x/1`,
      ...offers,
    ]);
  }
  await hub.addFixture('bare');
  for (const name of ['second', 'bare']) await hub.configure({ changes: 'accept' }, name);
  await (await hub.host('modern')).uris();
});

for (const era of ERAS) {
  describe(`a ${era} host on the route of one server`, () => {
    test('uses its tools and prompts under their own names, with the official client', async () => {
      const client = await hub.sdk(era, { path });
      const names = (await client.listTools()).tools.map(({ name }) => name);
      assert.deepEqual([names.includes('c.d'), names.filter((name) => name.includes('__'))], [true, []]);
      assert.equal(textOf(await client.callTool({ name: 'c.d', arguments: {} })), 'c.d');
      assert.deepEqual((await client.listPrompts()).prompts.map(({ name }) => name), ['a.b']);
      assert.equal((await client.getPrompt({ name: 'a.b' })).messages[0].content.text, 'second a.b on nothing');
      const params = { ref: { type: 'ref/prompt', name: 'a.b' }, argument: { name: 'topic', value: 'c' } };
      assert.deepEqual((await client.complete(params)).completion.values, ['second a.b c']);
    });

    test('sees its URIs unqualified, though another server owns them', async () => {
      const host = await hub.host(era, { path });
      assert.deepEqual(await host.uris(), ['second://x/1', DOC]);
      assert.deepEqual(await host.templates(), [TEMPLATE]);
      assert.deepEqual(await host.read(DOC), { uri: DOC, text: `second has ${DOC}`, mimeType: 'text/plain' });
      const content = [{ type: 'resource_link', uri: DOC, name: 'link' }];
      assert.deepEqual((await host.call('raw', { result: JSON.stringify({ content }) })).content, content);
    });

    test('cannot reach another server', async () => {
      const host = await hub.host(era, { path });
      for (const name of ['first__echo', 'second__echo'])
        assert.equal((await host.error('tools/call', { name })).code, -32602);
      for (const uri of ['first://x/1', `mcphub://first/${DOC}`]) await host.error('resources/read', { uri });
    });

    test('gets its instructions and questions with no label', async () => {
      const host = await hub.host(era, { path, capabilities: ANSWERS_ALL });
      assert.equal((await host.describe()).instructions, 'Ask second.');
      const { questions } = await host.play('play', [{ ask: { who: form('Who?') } }]);
      assert.equal(questions[0].params.message, 'Who?');
    });

    test('is offered only what the server has', async () => {
      const offered = async (route) =>
        Object.keys((await (await hub.host(era, { path: route })).describe()).capabilities);
      assert.deepEqual((await offered(path)).sort(), ['completions', 'logging', 'prompts', 'resources', 'tools']);
      assert.deepEqual(await offered('/servers/bare/mcp'), ['tools']);
    });

    test("hears of that server's changes, and of no other's", async () => {
      const [host, everywhere] = [await hub.host(era, { path }), await hub.host(era)];
      const notifications = { toolsListChanged: true, promptsListChanged: true };
      const [stream, witness] = [await host.listen({ notifications }), await everywhere.listen()];
      await everywhere.text('bare__grow', { tool: era });
      await witness.received('notifications/tools/list_changed');
      await hub.addFixture(`prompting-${era}`, ['--prompt', 'other']);
      await witness.received('notifications/tools/list_changed', 2);
      await host.tools();
      assert.deepEqual(stream.messages.filter(({ method }) => method.endsWith('list_changed')), []);

      await host.text('grow', { tool: era });
      await stream.received('notifications/tools/list_changed');
    });
  });
}

test('an unknown server is 404, and no token is 401 whether the server is known or not', async () => {
  const statusOf = async (options) => (await (await hub.host('modern', options)).send('tools/list').finished()).status;
  assert.equal(await statusOf({ path: '/servers/nobody/mcp' }), 404);
  for (const route of [path, '/servers/nobody/mcp'])
    assert.equal(await statusOf({ path: route, token: undefined }), 401);
});

test('a session belongs to the route that opened it', async () => {
  for (const [own, other] of [['/mcp', path], [path, '/mcp'], [path, '/servers/first/mcp']]) {
    const host = await hub.host('legacy', { path: own });
    host.path = other;
    assert.equal((await host.send('ping').finished()).status, 404, `${own} on ${other}`);
    assert.equal((await host.http('DELETE').finished()).status, 404);
    host.path = own;
    assert.deepEqual(await host.send('ping').result(), {});
  }
});

test("a removed server's route is gone", async () => {
  await hub.addFixture('passing');
  const host = await hub.host('legacy', { path: '/servers/passing/mcp' });
  await hub.cli(['remove', 'passing']);
  assert.equal((await host.send('tools/list').finished()).status, 404);
});
