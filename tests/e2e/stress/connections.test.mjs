// Connections that are many, half closed or pipelined.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub } from '../support/hub.mjs';
import { residentBytes } from '../support/processes.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { openMany, rawCall, RawConnection } from './support/raw.mjs';
import { MB, socketsOf, statusNumber } from './support/usage.mjs';

let server;
let host;
const hub = sharedHub(
  async () => {
    server = await hub.addFixture('fx', [], { settings: { 'risk.big': 'read', 'risk.echo': 'read' } });
    host = await hub.host('modern');
    await assertOthersServed();
  },
  // AddressSanitizer holds on to freed memory, by default more than these tests allow.
  { asanOptions: 'quarantine_size_mb=8' },
);

const assertOthersServed = async () => assert.equal(await host.text('fx__echo', { text: 'served' }), 'served');
const timesRun = (text) => server.calls().filter(({ params }) => params.arguments.text === text).length;

function open(t, options) {
  const connection = new RawConnection(hub, options);
  t.after(() => connection.close());
  return connection;
}

/** Returns a function that waits until the hub has exactly `count` sockets that it does not have now. */
function watchSockets() {
  const before = new Set(socketsOf(hub.pid));
  const added = () => socketsOf(hub.pid).filter((socket) => !before.has(socket)).length;
  return (count) => waitFor(() => `${count} new sockets in the hub, not ${added()}`, () => added() === count);
}

function assertGrewLess(bytes, limit) {
  assert.ok(bytes < limit, `the hub grew by ${Math.round(bytes / MB)}MB`);
}

test('3,000 connections without a token or a word cost little, hold up nobody and leave nothing', async (t) => {
  const [waitForSockets, initial] = [watchSockets(), residentBytes(hub.pid)];
  const idle = await openMany(t, hub, 3000);
  // It is accepted after all the others.
  await assertOthersServed();
  assertGrewLess(residentBytes(hub.pid) - initial, 3000 * (32 << 10));
  await hub.status();
  idle.forEach((connection) => connection.close());
  await waitForSockets(0);
});

test('a body that is announced and not sent takes no memory', async (t) => {
  // Address space counts too: it runs out under `ulimit -v`, and where the kernel does not overcommit.
  const sizes = () => [residentBytes(hub.pid), statusNumber(hub.pid, 'VmData') * 1024];
  const [waitForSockets, initial] = [watchSockets(), sizes()];
  const headers = { 'content-length': 64 * MB, expect: '100-continue' };
  const promisers = await openMany(t, hub, 40, () => rawCall(host, 'fx__echo', {}, { headers }).head);
  for (const connection of promisers) assert.equal((await connection.reply()).status, 100);
  await assertOthersServed();
  sizes().forEach((size, at) => assertGrewLess(size - initial[at], 256 * MB));
  promisers.forEach((connection) => connection.close());
  await waitForSockets(0);
});

test('without a token, an announced body is refused unread, and is never taken for a request', async (t) => {
  const inner = rawCall(host, 'fx__echo', { text: 'smuggled' }).text;
  for (const [length, body] of [[64 * MB, ''], [inner.length, inner]]) {
    const headers = { authorization: undefined, 'content-length': length };
    const connection = open(t).write(rawCall(host, 'fx__echo', {}, { headers }).head + body);
    assert.equal((await connection.reply()).status, 401);
    connection.socket.end();
    await connection.waitUntilClosed();
    assert.equal(connection.replies.length, 1);
  }
  await assertOthersServed();
  assert.equal(timesRun('smuggled'), 0);
});

test('a request that is cut off by a half close or a reset, wherever that is, runs nothing', async (t) => {
  const waitForSockets = watchSockets();
  const { head, text } = rawCall(host, 'fx__echo', { text: 'cut off' });
  const cuts = [0, 3, 40, head.length - 1, head.length, head.length + 20, text.length - 1];
  for (const cut of ['end', 'resetAndDestroy']) {
    const connections = await openMany(t, hub, cuts.length, (at) => text.slice(0, cuts[at]));
    await waitForSockets(cuts.length);
    connections.forEach(({ socket }) => socket[cut]());
    await waitForSockets(0);
  }
  await assertOthersServed();
  assert.equal(timesRun('cut off'), 0);
});

test("a modern host's call is cancelled by a half close or a reset, also with a request behind it", async (t) => {
  const waitForSockets = watchSockets();
  for (const cut of ['end', 'resetAndDestroy']) {
    for (const behind of ['', 'POST /mcp']) {
      const [held, cancelled] = [server.calls('hold').length, server.received('notifications/cancelled').length];
      const connection = open(t).write(rawCall(host, 'fx__hold').text);
      const { id } = await server.waitForCall('hold', held + 1);
      connection.write(behind);
      // By then the hub has read what was sent before.
      await assertOthersServed();
      connection.socket[cut]();
      assert.equal((await server.waitForMessage('notifications/cancelled', cancelled + 1)).params.requestId, id);
      await waitForSockets(0);
      // A heartbeat would have begun a reply, and found the connection gone that way.
      assert.ok(connection.replies.every(({ head }) => !head.includes('event-stream')), 'only a heartbeat ended it');
    }
  }
});

for (const era of ERAS) {
  test(`pipelined calls of a ${era} host are each answered once, in order`, async (t) => {
    const caller = await hub.host(era);
    const ids = Array.from({ length: 200 }, (_, at) => at + 1);
    const callOf = (id) => rawCall(caller, id % 50 === 1 ? 'fx__sleep' : 'fx__echo', { ms: 30, text: `${id}` }, { id });
    const connection = open(t).write(ids.map((id) => callOf(id).text).join(''));
    await connection.reply(ids.length);
    const responses = connection.replies.map(({ body }) => JSON.parse(body));
    assert.deepEqual(
      responses.map(({ id, result }) => [id, result.content[0].text]),
      ids.map((id) => [id, `${id}`]),
    );
  });
}

test('a pipeline ends at what is not HTTP: calls before it are answered, and those after it never run', async (t) => {
  const [early, late] = ['early', 'late'].map((text) => rawCall(host, 'fx__echo', { text }).text);
  const connection = open(t).write(`${early}nonsense\r\n\r\n${late}`);
  await connection.waitUntilClosed();
  assert.deepEqual(connection.replies.map(({ status }) => status), [200, 400]);
  await assertOthersServed();
  assert.deepEqual([timesRun('early'), timesRun('late')], [1, 0]);
});

test('a peer that pipelines and never reads is served only as far as the buffers go', async (t) => {
  const [waitForSockets, initial] = [watchSockets(), residentBytes(hub.pid)];
  const deaf = open(t, { deaf: true }).write(rawCall(host, 'fx__big', { bytes: MB }).text.repeat(1000));
  await server.waitForCall('big');
  const isHeldUp = async () => {
    const before = server.calls('big').length;
    for (let call = 0; call < 20; call++) await assertOthersServed();
    return server.calls('big').length === before;
  };
  await waitFor('the pipeline to stall', isHeldUp);
  assert.ok(server.calls('big').length < 50, `${server.calls('big').length} calls ran`);
  assertGrewLess(residentBytes(hub.pid) - initial, 100 * MB);
  deaf.close();
  await waitForSockets(0);
});
