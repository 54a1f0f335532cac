// Health checks and time limits. These tests mostly wait, so they run at once, each with a server of its own.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { outcomeOf, textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { signal, waitUntilReaped } from './support/processes.mjs';
import { ERAS } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

let host;
const hub = sharedHub(async () => (host = await hub.host('modern')));

async function assertUndisturbed(server) {
  const { state, restarts } = await hub.server(server.name);
  assert.deepEqual({ state, restarts, starts: server.pids().length }, { state: 'ready', restarts: 0, starts: 1 });
}

describe('health checks', { concurrency: true }, () => {
  test('a frozen server is marked unhealthy and replaced', async () => {
    const server = await hub.addFixture('frozen', [], { settings: { 'health-interval': '3s' } });
    const [frozen] = server.pids();
    signal(frozen, 'SIGSTOP');
    await hub.waitForServer('frozen', 'unhealthy');
    await waitUntilReaped(frozen);
    await hub.waitForServer('frozen', ({ state, pid }) => state === 'ready' && pid !== frozen);
    assert.equal(await host.text('frozen__echo', { text: 'thawed' }), 'thawed');
  });

  test('a server that is busy with a call inside its timeout is left alone', async () => {
    const server = await hub.addFixture('busy', [], { settings: { 'health-interval': '500ms' } });
    assert.equal(await host.text('busy__block', { ms: 8000 }), 'unblocked');
    await assertUndisturbed(server);
  });

  for (const era of ERAS) {
    test(`a server that is busy with a call that a ${era} host has cancelled is left alone`, async () => {
      const name = `deaf-${era}`;
      const server = await hub.addFixture(name, [], { settings: { 'health-interval': '500ms' } });
      const caller = await hub.host(era);
      const call = caller.sendCall(`${name}__block`, { ms: 8000 }, { id: 'regretted' });
      await server.waitForCall('block');
      await caller.cancel(call, 'regretted');
      await waitFor(
        'the server to read the cancellation, or to be replaced',
        () => server.received('notifications/cancelled').length > 0 || server.pids().length > 1,
      );
      await assertUndisturbed(server);
    });
  }

  test('one lost probe changes nothing', async () => {
    const server = await hub.addFixture('forgetful', ['--drop-probes', '1'], { settings: { 'health-interval': '1s' } });
    await server.waitForMessage('ping', 4);
    await assertUndisturbed(server);
  });

  test('a legacy server is probed with ping and a modern one with server/discover', async () => {
    const settings = { 'health-interval': '1s' };
    const legacy = await hub.addFixture('old', [], { settings });
    const modern = await hub.addFixture('new', ['--era', 'modern'], { settings });
    await legacy.waitForMessage('ping', 3);
    await modern.waitForMessage('server/discover', 4);
    assert.equal(legacy.received('server/discover').length, 1);
    assert.deepEqual(modern.received('ping'), []);
    await assertUndisturbed(legacy);
    await assertUndisturbed(modern);
  });
});

describe('time limits', { concurrency: true }, () => {
  test('a silent call is cancelled at its timeout, with an unknown outcome', async () => {
    const server = await hub.addFixture('silent', [], { settings: { timeout: '1s' } });
    const result = await host.call('silent__hold');
    assert.equal(outcomeOf(result), 'unknown');
    assert.match(textOf(result), /unknown/);
    const cancellation = await server.waitForMessage('notifications/cancelled');
    assert.deepEqual(server.calls().map(({ id }) => id), [cancellation.params.requestId]);
  });

  test('a call that reports progress outlasts its timeout', async () => {
    await hub.addFixture('diligent', [], { settings: { timeout: '2s' } });
    const call = host.sendCall('diligent__progress', { steps: 18, ms: 250, text: 'done' }, { progressToken: 'p' });
    assert.equal(textOf(await call.result()), 'done');
    assert.equal(call.all('notifications/progress').length, 18);
  });

  test('progress does not carry a call past max-time', async () => {
    await hub.addFixture('endless', [], { settings: { timeout: '2s', 'max-time': '3s' } });
    const result = await host.call('endless__progress', { steps: 10_000, ms: 100 }, { progressToken: 'p' });
    assert.equal(outcomeOf(result), 'unknown');
  });
});
