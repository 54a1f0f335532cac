// The handshake and sessions of the revisions before 2026-07-28.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { isRunning, waitUntilReaped } from './support/processes.mjs';
import { LEGACY, LEGACY_REVISIONS } from './support/revisions.mjs';

const hub = sharedHub(() => hub.addFixture('plain'));
const statusOf = async (host, headers) => (await host.send('ping', {}, { headers }).finished()).status;
const pidOf = async (host, server) => JSON.parse(await host.text(`${server}__whoami`)).pid;

for (const revision of LEGACY_REVISIONS) {
  test(`a ${revision} host is served in its own revision`, async () => {
    const host = await hub.host('legacy', { revision });
    assert.equal(host.greeting.protocolVersion, revision);
    assert.equal(host.greeting.capabilities.tools.listChanged, true);
    assert.match(host.session, /^[!-~]{16,}$/);
    assert.deepEqual(await host.send('ping').result(), {});
    assert.ok((await host.toolNames()).includes('plain__echo'));
    assert.equal(await host.text('plain__echo', { text: revision }), revision);
  });
}

test('a host that asks for an unknown revision is offered the newest legacy one', async () => {
  assert.equal((await hub.host('legacy', { revision: '2019-01-01' })).revision, LEGACY);
});

test('a host that never sends MCP-Protocol-Version is served', async () => {
  assert.equal(await statusOf(await hub.host('legacy'), { 'mcp-protocol-version': undefined }), 200);
});

test('an unknown method is an error that leaves the session alive', async () => {
  const host = await hub.host('legacy');
  const reply = await host.send('nothing/here').finished();
  // 404 would tell the host that its session is gone.
  assert.deepEqual([reply.status, reply.response.error.code], [200, -32601]);
  assert.equal(await statusOf(host), 200);
});

test("a missing session is 400; an unknown one, or another token's, is 404", async () => {
  const host = await hub.host('legacy');
  const stranger = await hub.host('legacy', { token: await hub.token('stranger') });
  const borrowed = { 'mcp-session-id': host.session };
  assert.equal(await statusOf(host, { 'mcp-session-id': undefined }), 400);
  assert.equal(await statusOf(host, { 'mcp-session-id': 'no-such-session' }), 404);
  assert.equal(await statusOf(stranger, borrowed), 404);
  for (const method of ['GET', 'DELETE']) {
    assert.equal((await stranger.http(method, undefined, { headers: borrowed }).opened()).status, 404);
  }
  assert.equal(await statusOf(host), 200);
});

test('DELETE ends a session, its stream and its own instance', async () => {
  await hub.addFixture('private', [], { settings: { instances: 'per-session' } });
  const [host, other] = [await hub.host('legacy'), await hub.host('legacy')];
  const [pid, otherPid] = [await pidOf(host, 'private'), await pidOf(other, 'private')];
  assert.notEqual(pid, otherPid);
  const stream = await host.listen();

  assert.match(String((await host.http('DELETE').finished()).status), /^20[04]$/);
  await stream.finished();
  await waitUntilReaped(pid);
  assert.equal(await statusOf(host), 404);
  assert.equal(await pidOf(other, 'private'), otherPid);
});

test('only a 2025-03-26 session takes a batch', async () => {
  const echo = (text) => ({ name: 'plain__echo', arguments: { text } });
  const call = (id) => ({ jsonrpc: '2.0', id, method: 'tools/call', params: echo(id) });
  const notification = { jsonrpc: '2.0', method: 'notifications/roots/list_changed' };
  const batch = JSON.stringify([call('a'), notification, call('b')]);
  const host = await hub.host('legacy', { revision: '2025-03-26' });
  const { messages } = await host.http('POST', batch).finished();
  assert.deepEqual(messages.map(({ id, result }) => [id, textOf(result)]).sort(), [['a', 'a'], ['b', 'b']]);
  assert.equal((await host.http('POST', JSON.stringify([notification])).finished()).status, 202);

  const refusal = await (await hub.host('legacy')).http('POST', batch).finished();
  assert.deepEqual([refusal.status, refusal.response.error.code], [400, -32600]);
});

test('a vanished host loses its session and instance; one that answers pings keeps them', async (t) => {
  const own = await startHub(t);
  await own.addFixture('private', [], { settings: { instances: 'per-session' } });
  await own.configure({ 'session-ttl': '4s' });
  const present = await own.host('legacy');
  const presentPid = await pidOf(present, 'private');
  const presentStream = await present.listen();
  const vanished = await own.host('legacy');
  const vanishedPid = await pidOf(vanished, 'private');
  const vanishedStream = await vanished.listen({ answerPings: false });

  await vanishedStream.finished();
  await waitUntilReaped(vanishedPid);
  assert.equal(await statusOf(vanished), 404);

  // This host has made no request for longer than the one that expired.
  assert.notDeepEqual(presentStream.all('ping'), []);
  assert.ok(isRunning(presentPid));
  assert.equal(await statusOf(present), 200);
});
