// The requestState that the hub gives a modern host.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { outcomeOf, textOf } from './support/hosts.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { signal, waitUntilEnded } from './support/processes.mjs';
import { ANSWERS_ALL, filledIn, form } from './support/questions.mjs';
import { ERAS } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const able = (on, options) => on.host('modern', { capabilities: ANSWERS_ALL, ...options });
const STEPS = [{ ask: { who: form() } }];

let host;
const servers = {};
const hub = sharedHub(async () => {
  for (const era of ERAS) servers[era] = await hub.addFixture(era, ['--era', era, '--prompt', 'play']);
  host = await able(hub);
});

/** Makes a call that asks, and returns the parameters of the retry that answers it. */
async function begin(server, caller = host, steps = STEPS) {
  const params = { name: `${server}__play`, arguments: { steps } };
  const { resultType, inputRequests, requestState } = await caller.send('tools/call', params).result();
  assert.equal(resultType, 'input_required');
  const inputResponses = Object.fromEntries(Object.keys(inputRequests).map((key) => [key, filledIn()]));
  return { ...params, requestState, inputResponses };
}

async function assertCompletes(retry, caller = host) {
  assert.deepEqual(JSON.parse(textOf(await caller.send('tools/call', retry).result())), { who: filledIn() });
}

async function assertRefused(retry, caller = host, method = 'tools/call') {
  assert.equal((await caller.error(method, retry)).code, -32602);
}

for (const era of ERAS) {
  describe(`in front of a ${era} server, a state`, () => {
    test('that was altered is refused, and the true one still works', async () => {
      const retry = await begin(era);
      const state = retry.requestState;
      const flipped = (at) => state.slice(0, at) + (state[at] === 'A' ? 'B' : 'A') + state.slice(at + 1);
      const heard = servers[era].calls().length;
      for (const requestState of [
        flipped(0),
        flipped(state.length >> 1),
        state.slice(0, -4),
        `${state}AAAA`,
        '{"at":0}',
      ]) {
        await assertRefused({ ...retry, requestState });
      }
      assert.equal(servers[era].calls().length, heard);
      await assertCompletes(retry);
    });

    test('is accepted once, also when two retries race', async () => {
      const retry = await begin(era);
      const replies = await Promise.all([1, 2, 3].map(() => host.send('tools/call', retry).finished()));
      assert.deepEqual(replies.map(({ response }) => response.error?.code ?? 'ok').sort(), [-32602, -32602, 'ok']);
      await assertRefused(retry);
    });

    test('is refused from another user or client, who cannot use it up', async () => {
      const retry = await begin(era);
      await hub.cli(['user', 'add', `stranger-${era}`]);
      const namesake = await hub.token('test-host', '--user', `stranger-${era}`);
      for (const token of [namesake, await hub.token(`other-${era}`)])
        await assertRefused(retry, await able(hub, { token }));
      await assertCompletes(retry);
    });

    test('is refused with other arguments, another tool, another server or another method', async () => {
      const retry = await begin(era);
      await assertRefused({ ...retry, arguments: { ...retry.arguments, more: 1 } });
      await assertRefused({ ...retry, name: `${era}__echo` });
      await assertRefused({ ...retry, name: `${ERAS.find((other) => other !== era)}__play` });
      await assertRefused(retry, host, 'prompts/get');
      await assertCompletes(retry);
    });

    test('of an earlier round is refused', async () => {
      const first = await begin(era, host, [...STEPS, { ask: { again: form() } }]);
      const { resultType, requestState } = await host.send('tools/call', first).result();
      assert.equal(resultType, 'input_required');
      assert.notEqual(requestState, first.requestState);
      await assertRefused(first);
    });

    test('that comes back with no answer is asked again', async () => {
      const retry = await begin(era);
      const { inputRequests, requestState } = await host.send('tools/call', { ...retry, inputResponses: {} }).result();
      const [key] = Object.keys(inputRequests);
      await assertCompletes({ ...retry, requestState, inputResponses: { [key]: filledIn() } });
    });
  });
}

test('a modern server gets its own state back, which the host cannot read', async () => {
  const retry = await begin('modern');
  for (const encoding of ['utf8', 'base64url'])
    assert.ok(!Buffer.from(retry.requestState, encoding).includes('"answers"'));
  await assertCompletes(retry);
  assert.equal(servers.modern.calls().at(-1).params.requestState, '{"at":0,"answers":{}}');
});

describe('while the host is away', { concurrency: true }, () => {
  const settings = { 'input-timeout': '1s' };

  for (const transport of ['stdio', 'http']) {
    test(`a legacy server's call on ${transport} is cancelled after input-timeout`, async () => {
      const name = `abandoned-${transport}`;
      const server = await hub.addFixture(name, [], { transport, settings });
      const retry = await begin(name);
      assert.equal((await server.waitForMessage('notifications/cancelled')).params.requestId, server.calls()[0].id);
      await assertRefused(retry);
      assert.equal(server.calls().length, 1);
    });
  }

  test("a modern server's state expires after input-timeout", async () => {
    const server = await hub.addFixture('expiring', ['--era', 'modern'], { settings });
    assert.match(await hub.cli(['config', 'get', '--server', 'modern', 'input-timeout']), /\b10m\b/);
    const retry = await begin('expiring');
    const start = performance.now();
    await waitFor('the state to expire', () => performance.now() - start > 2100);
    await assertRefused(retry);
    assert.equal(server.calls().length, 1);
  });

  test('a legacy server crashes, and the retry does not run the call again', async () => {
    const server = await hub.addFixture('crashing');
    const retry = await begin('crashing');
    const pid = server.pids().at(-1);
    signal(pid, 'SIGKILL');
    await waitUntilEnded(pid);
    const { response } = await host.send('tools/call', retry).finished();
    assert.ok(response.error?.code === -32602 || outcomeOf(response.result) === 'unknown', JSON.stringify(response));
    assert.equal(server.calls().length, 1);
  });

  test("the hub is killed: only a modern server's call goes on, and a used state stays used", async (t) => {
    const own = await startHub(t);
    const legacy = await own.addFixture('legacy');
    await own.addFixture('modern', ['--era', 'modern']);
    const caller = await able(own);
    const [open, used, lost] = [
      await begin('modern', caller),
      await begin('modern', caller),
      await begin('legacy', caller),
    ];
    await assertCompletes(used, caller);
    await own.kill();
    await own.up();

    await assertCompletes(open, caller);
    await assertRefused(used, caller);
    const { response } = await caller.send('tools/call', lost).finished();
    assert.ok(response.error || response.result.isError, JSON.stringify(response));
    assert.equal(legacy.calls().length, 1);
  });
});
