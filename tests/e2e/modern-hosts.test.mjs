// The stateless requests of 2026-07-28.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { META, MODERN } from './support/revisions.mjs';

let host;
let server;
const hub = sharedHub(async () => {
  server = await hub.addFixture('plain');
  host = await hub.host('modern');
});

async function refusalOf(exchange) {
  const { status, response } = await exchange.finished();
  return [status, response?.error?.code];
}

test('server/discover describes the hub, and opens no session', async () => {
  const exchange = host.send('server/discover');
  const result = await exchange.result();
  assert.ok(result.supportedVersions.includes(MODERN));
  assert.equal(result.capabilities.tools.listChanged, true);
  assert.equal(result._meta[`${META}serverInfo`].name, 'mcphub');
  assert.equal(exchange.headers['mcp-session-id'], undefined);
});

test('the tool list is private to its token', async () => {
  const { resultType, cacheScope } = await host.send('tools/list').result();
  assert.deepEqual({ resultType, cacheScope }, { resultType: 'complete', cacheScope: 'private' });
});

test("a legacy server's result gets its resultType", async () => {
  assert.equal((await host.call('plain__echo')).resultType, 'complete');
});

test('an unsupported version is refused with the supported ones', async () => {
  const future = await hub.host('modern');
  future.revision = '2099-01-01';
  const exchange = future.send('tools/list');
  assert.deepEqual(await refusalOf(exchange), [400, -32022]);
  const { requested, supported } = exchange.response.error.data;
  assert.equal(requested, '2099-01-01');
  assert.ok(supported.includes(MODERN));
});

test('a request without its capabilities is refused', async () => {
  const params = { _meta: { [`${META}clientCapabilities`]: undefined } };
  assert.deepEqual(await refusalOf(host.send('tools/list', params)), [400, -32602]);
});

test('headers that disagree with the body are refused, and nothing is sent', async () => {
  const sent = server.calls().length;
  for (const headers of [
    { 'mcp-protocol-version': '2025-11-25' },
    { 'mcp-method': 'tools/list' },
    { 'mcp-method': undefined },
    { 'mcp-name': 'plain__exit' },
    { 'mcp-name': undefined },
  ]) {
    const refusal = await refusalOf(host.sendCall('plain__echo', {}, { headers }));
    assert.deepEqual(refusal, [400, -32020], Object.entries(headers).join());
  }
  assert.equal(server.calls().length, sent);
});

test('an unknown method is 404, and so is ping', async () => {
  for (const method of ['nothing/here', 'ping']) assert.deepEqual(await refusalOf(host.send(method)), [404, -32601]);
});

test('a cancellation posted with no Mcp-Method is accepted', async () => {
  const { status, text } = await host.notify('notifications/cancelled', { requestId: 1 });
  assert.deepEqual({ status, text }, { status: 202, text: '' });
});

test('with instances=per-session each token has its own process', async () => {
  await hub.addFixture('private', [], { settings: { instances: 'per-session' } });
  const pidOf = async (caller) => JSON.parse(await caller.text('private__whoami')).pid;
  const pid = await pidOf(host);
  assert.equal(await pidOf(await hub.host('modern')), pid);
  assert.notEqual(await pidOf(await hub.host('modern', { token: await hub.token('second') })), pid);
});
