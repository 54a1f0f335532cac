// Peers that stall or vanish. The hub's limits for that are fixed, so they all begin together and wait them out once.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { sharedHub } from '../support/hub.mjs';
import { PATIENCE_MS, waitFor } from '../support/wait.mjs';
import { rawCall, RawConnection, rawListen } from './support/raw.mjs';
import { MB, socketsOf } from './support/usage.mjs';

const PATIENCE = 30_000 + PATIENCE_MS;
/** The 15s until a heartbeat, and the 60s for which it may go unacknowledged. */
const VANISHED_PATIENCE = 75_000 + PATIENCE_MS;
/** More than the kernel's buffers hold. */
const LARGE = 16 * MB;
const NOTE = 'fx://note';

const peers = {};
const timers = [];
const vanished = [];
let server;
let host;
let deafSockets;
let vanishedSockets;
let slowRest;

/** The sockets that the hub has after `action`, and did not have before. */
async function socketsOpenedBy(action) {
  const before = new Set(socketsOf(hub.pid));
  await action();
  return socketsOf(hub.pid).filter((socket) => !before.has(socket));
}

/** Sends a request, waits for `taken()`, and is never heard from again. */
async function vanishAfter(request, taken) {
  const args = [join(import.meta.dirname, 'support/vanish.py'), new URL(hub.endpoint).port, request];
  const child = spawn('/usr/bin/python3', args, { stdio: ['pipe', 'pipe', 'inherit'] });
  vanished.push(child);
  await taken();
  child.stdin.write('\n');
  await once(child.stdout, 'data', { signal: AbortSignal.timeout(PATIENCE_MS) });
}

const hub = sharedHub(async () => {
  server = await hub.addFixture('fx', ['--resource', NOTE], { settings: { timeout: '10m' } });
  host = await hub.host('modern');
  const echo = (text) => rawCall(host, 'fx__echo', { text });
  const everySecond = (action) => timers.push(setInterval(action, 1000));

  // The first, so that it has waited longest when the others are closed.
  peers.kept = new RawConnection(hub);
  await peers.kept.ask(echo('before').text);
  const { head, body } = echo('slow but steady');
  slowRest = [...body];
  peers.steady = new RawConnection(hub).write(head);
  everySecond(() => peers.steady.write(slowRest.shift() ?? ''));
  peers.waiting = host.sendCall('fx__hold', { text: 'worth the wait' });
  await server.waitForCall('hold');

  vanishedSockets = await socketsOpenedBy(async () => {
    await vanishAfter(rawCall(host, 'fx__sleep', { ms: 600_000 }).text, () => server.waitForCall('sleep'));
    const subscribed = () => waitFor('a subscription', () => server.subscriptions(NOTE));
    await vanishAfter(rawListen(host, { resourceSubscriptions: [NOTE] }), subscribed);
  });
  deafSockets = await socketsOpenedBy(() => {
    peers.deaf = new RawConnection(hub, { deaf: true }).write(rawCall(host, 'fx__big', { bytes: LARGE }).text);
    return server.waitForCall('big');
  });

  const stalled = echo('never whole');
  peers['stops within its headers'] = new RawConnection(hub).write(stalled.head.slice(0, 60));
  peers['trickles headers without end'] = new RawConnection(hub).write(`${stalled.head.trimEnd()}\r\nx-slow: `);
  everySecond(() => peers['trickles headers without end'].write('z'));
  peers['never sends the body that it announced'] = new RawConnection(hub).write(stalled.head);
  peers['stops within its body'] = new RawConnection(hub).write(stalled.text.slice(0, -1));
  const headers = { 'content-length': undefined, 'transfer-encoding': 'chunked' };
  peers['never sends its last chunk'] = new RawConnection(hub).write(
    `${rawCall(host, 'fx__echo', {}, { headers }).head}${stalled.body.length.toString(16)}\r\n${stalled.body}\r\n`,
  );
});

after(() => {
  timers.forEach(clearInterval);
  Object.values(peers).forEach((peer) => peer.close());
  vanished.forEach((child) => child.kill());
});

test('other callers are served while peers stall', async () => {
  assert.equal(await host.text('fx__echo', { text: 'served' }), 'served');
  assert.deepEqual(Object.keys(peers).filter((name) => peers[name].closed), []);
});

for (const what of [
  'stops within its headers',
  'trickles headers without end',
  'never sends the body that it announced',
  'stops within its body',
  'never sends its last chunk',
]) {
  test(`a peer that ${what} is told that it took too long, and closed`, async () => {
    await peers[what].waitUntilClosed(PATIENCE);
    assert.deepEqual(server.calls('echo').filter(({ params }) => params.arguments.text === 'never whole'), []);
    assert.deepEqual(peers[what].replies.map(({ status }) => status), [408]);
    assert.match(peers[what].replies[0].body, /30s/);
  });
}

test('a peer that never reads its reply is closed', async () => {
  assert.equal(deafSockets.length, 1);
  await waitFor('the hub to close its socket', () => !socketsOf(hub.pid).includes(deafSockets[0]), PATIENCE);
  peers.deaf.listen();
  await peers.deaf.waitUntilClosed();
  assert.ok(peers.deaf.bytesRead < LARGE);
});

test('peers that vanish without a word are closed, and their call and subscription end at the server', async () => {
  assert.equal(vanishedSockets.length, 2);
  const areClosed = () => !socketsOf(hub.pid).some((socket) => vanishedSockets.includes(socket));
  await waitFor('the hub to close their sockets', areClosed, VANISHED_PATIENCE);
  assert.equal((await server.waitForMessage('notifications/cancelled')).params.requestId, server.calls('sleep')[0].id);
  await waitFor('the end of the subscription', () => server.subscriptions(NOTE, 'unsubscribed'));
  assert.deepEqual(vanished.map(({ exitCode }) => exitCode), [null, null]);
});

test('a body that keeps coming, a kept connection and a long call all outlast those limits', async () => {
  timers.forEach(clearInterval);
  assert.match((await peers.steady.write(slowRest.join('')).reply()).body, /"slow but steady"/);
  assert.match((await peers.kept.ask(rawCall(host, 'fx__release').text)).body, /"released"/);
  assert.equal((await peers.waiting.result()).content[0].text, 'worth the wait');
});
