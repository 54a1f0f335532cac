// `mcphub stdio`, for hosts that only start commands.
import assert from 'node:assert/strict';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { isRunning, signal, waitUntilReaped } from './support/processes.mjs';
import { ANSWERS_ALL, answerTo, filledIn, form, sample, SAMPLED } from './support/questions.mjs';
import { ERAS, META } from './support/revisions.mjs';
import { sdkClient } from './support/sdk.mjs';
import { waitFor } from './support/wait.mjs';

const QUERY = {
  name: 'query',
  inputSchema: { type: 'object', properties: { region: { type: 'string', 'x-mcp-header': 'Region' } } },
};
const servers = {};
const hub = sharedHub(async () => {
  for (const era of ERAS) {
    const offers = [
      '--prompt',
      'greet',
      '--template',
      `${era}://doc/{id}`,
      '--tool',
      'größe',
      '--raw-tool',
      JSON.stringify(QUERY),
    ];
    servers[era] = await hub.addFixture(era, ['--era', era, '--label', era, '--logging', ...offers]);
  }
  await hub.configure({ changes: 'accept' }, 'legacy');
  await hub.addFixture('private', [], { settings: { instances: 'per-session' } });
});
const pidOf = async (bridge, server) => JSON.parse(await bridge.text(`${server}__whoami`)).pid;

for (const era of ERAS) {
  describe(`a ${era} host behind the bridge`, () => {
    const open = (options) => hub.bridge(era, options).open();

    test('uses tools, prompts and resources, and answers questions, with the official client', async () => {
      const client = sdkClient(era, { capabilities: ANSWERS_ALL, answer: answerTo });
      await client.connect(hub.bridge(era).transport());
      assert.ok((await client.listTools()).tools.some(({ name }) => name === 'legacy__echo'));
      for (const server of ERAS) {
        const uri = `${server}://doc/1`;
        assert.equal((await client.readResource({ uri })).contents[0].text, `${server} has ${uri}`);
        assert.equal(
          (await client.getPrompt({ name: `${server}__greet` })).messages[0].content.text,
          `${server} greet on nothing`,
        );
        const steps = [{ ask: { who: form() } }, { ask: { model: sample() } }];
        const result = await client.callTool({ name: `${server}__play`, arguments: { steps } });
        assert.deepEqual(JSON.parse(textOf(result)), { who: filledIn(), model: SAMPLED });
      }
      await client.close();
    });

    test('needs no environment and no working directory', async () => {
      const cwd = mkdtempSync(join(hub.dir, 'gone-'));
      const wrapper = ['/bin/sh', '-c', 'rmdir "$0" && exec env -i "$@"', cwd];
      const bridge = await open({ wrapper, cwd, args: ['--home', hub.home] });
      assert.equal(await bridge.text('legacy__echo', { text: 'bare' }), 'bare');
    });

    test('gets progress and logs before the result, and its id back exactly', async () => {
      const bridge = await open();
      const _meta = { progressToken: 'mine', [`${META}logLevel`]: era === 'modern' ? 'info' : undefined };
      const steps = [{ progress: 1 }, { log: 'error', data: 'noted' }];
      await bridge.response(bridge.send('tools/call', { name: 'legacy__play', arguments: { steps }, _meta }, 'é "1"'));
      assert.deepEqual(
        bridge.messages.slice(1).map(({ method, id }) => method ?? id),
        ['notifications/progress', 'notifications/message', 'é "1"'],
      );
    });

    test('is not held up by a slow call, and can cancel it', async () => {
      const server = servers.legacy;
      const bridge = await open();
      const [calls, cancellations] = [server.calls('hold').length, server.received('notifications/cancelled').length];
      const requestId = bridge.sendCall('legacy__hold');
      const { id } = await server.waitForCall('hold', calls + 1);
      assert.equal(await bridge.text('legacy__echo', { text: 'beside' }), 'beside');

      bridge.write({ method: 'notifications/cancelled', params: { requestId } });
      assert.equal((await server.waitForMessage('notifications/cancelled', cancellations + 1)).params.requestId, id);
      await bridge.text('legacy__release');
      assert.deepEqual(bridge.responses(requestId), []);
    });

    test('sends and gets 5 MB on a line, and keeps its bytes', async () => {
      const bridge = await open();
      const text = `${'é'.repeat(2_500_000)}\ud83d`;
      assert.ok((await bridge.text('modern__echo', { text })) === text);
    });

    test('needs to know nothing of headers', async () => {
      const bridge = await open({ args: ['--server', 'modern'] });
      assert.equal(await bridge.text('größe'), 'größe');
      for (const region of ['east', ' 世界 ']) assert.equal(await bridge.text('query', { region }), 'query');
    });

    test('hears of updates and changes', async () => {
      const uri = `legacy://doc/of-${era}`;
      const bridge = await open();
      const id = await servers.legacy.subscribedBy(uri, () => bridge.watch(uri));
      await bridge.text('legacy__touch', { uri });
      const { params } = await bridge.received('notifications/resources/updated');
      assert.deepEqual([params.uri, params._meta?.[`${META}subscriptionId`]], [uri, era === 'modern' ? id : undefined]);
      await bridge.text('legacy__grow', { tool: era });
      await bridge.received('notifications/tools/list_changed');

      if (era === 'modern') bridge.write({ method: 'notifications/cancelled', params: { requestId: id } });
      else await bridge.close();
      await waitFor('the end of the subscription', () => servers.legacy.subscriptions(uri, 'unsubscribed') > 0);
    });

    test('gets errors as messages, and is served after a line that is not JSON', async () => {
      const bridge = await open();
      bridge.child.stdin.write('\nnot JSON\n');
      assert.equal((await bridge.response(undefined)).error.code, -32700);
      assert.equal((await bridge.response(bridge.send('nothing/here'))).error.code, -32601);
      assert.equal((await bridge.response(bridge.sendCall('legacy__nothing'))).error.code, -32602);
      assert.equal(await bridge.text('legacy__echo', { text: 'still' }), 'still');
    });

    test('gets an error with its id for a request that is not UTF-8', async () => {
      const bridge = await open();
      const line = '{"jsonrpc":"2.0","id":"garbled","method":"tools/list","params":{"cursor":"\xff"}}\n';
      bridge.child.stdin.write(Buffer.from(line, 'latin1'));
      assert.equal((await bridge.response('garbled')).error.code, -32700);
      assert.equal(await bridge.text('legacy__echo', { text: 'still' }), 'still');
    });

    test('has a per-session instance of its own, which ends with the bridge however that ends', async () => {
      const bridges = await Promise.all([1, 2, 3].map(() => open()));
      const pids = await Promise.all(bridges.map((bridge) => pidOf(bridge, 'private')));
      assert.equal(new Set(pids).size, 3);
      assert.equal(await pidOf(bridges[0], 'private'), pids[0]);
      assert.equal(await pidOf(bridges[0], 'legacy'), await pidOf(bridges[1], 'legacy'));

      await bridges[0].close();
      await waitUntilReaped(pids[0]);
      assert.ok(pids.slice(1).every(isRunning));
      signal(bridges[1].child.pid, 'SIGTERM');
      await waitUntilReaped(pids[1]);
      signal(bridges[2].child.pid, 'SIGKILL');
      await waitUntilReaped(pids[2]);
    });

    test('is told of an unknown --server', async () => {
      const bridge = hub.bridge(era, { args: ['--server', 'nobody'] });
      await assert.rejects(bridge.open(), /nobody/);
    });
  });
}

test('a host of the oldest revision is served in it', async () => {
  const bridge = await hub.bridge('legacy', { revision: '2024-11-05' }).open();
  assert.equal(bridge.greeting.protocolVersion, '2024-11-05');
  assert.deepEqual(await bridge.result('ping'), {});
});

test('requests written at once, without waiting for the handshake, are all answered', async () => {
  const bridge = hub.bridge('legacy');
  bridge.send('initialize', {
    protocolVersion: bridge.revision,
    capabilities: {},
    clientInfo: { name: 'hasty', version: '1' },
  });
  bridge.write({ method: 'notifications/initialized' });
  assert.equal(await bridge.text('legacy__echo', { text: 'early' }), 'early');
});

test('--client names the client, whose state another client cannot use', async () => {
  const open = (client) => hub.bridge('modern', { args: ['--client', client], capabilities: ANSWERS_ALL }).open();
  const [first, other, namesake] = [await open('editor'), await open('terminal'), await open('editor')];
  const params = { name: 'modern__play', arguments: { steps: [{ ask: { who: form() } }] } };
  const { requestState } = await first.result('tools/call', params);
  const retry = { ...params, requestState, inputResponses: { who: filledIn() } };
  assert.equal((await other.response(other.send('tools/call', retry))).error?.code, -32602);
  assert.equal((await first.result('tools/call', retry)).resultType, 'complete');
  assert.equal(await namesake.text('modern__echo', { text: 'too' }), 'too');
});

test('the bridge ends with its input while a question is open, which cancels the call', async () => {
  const server = await hub.addFixture('curious');
  const bridge = await hub.bridge('legacy', { capabilities: ANSWERS_ALL }).open();
  bridge.sendCall('curious__play', { steps: [{ ask: { who: form() } }] });
  await bridge.received('elicitation/create');
  await bridge.close();
  assert.equal((await server.waitForMessage('notifications/cancelled')).params.requestId, server.calls()[0].id);
});
