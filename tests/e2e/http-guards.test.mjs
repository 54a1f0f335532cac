// Requests that the endpoint refuses before any server hears of them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';

let server;
const hub = sharedHub(async () => (server = await hub.addFixture('guarded')));
const nested = (depth) => `{"deep":${'['.repeat(depth)}${']'.repeat(depth)}}`;

/** Makes a call that must be refused with `status` and `code`, and then one that must be the next to arrive. */
async function assertRefused(host, { args = {}, ...options }, status, code) {
  const sent = server.calls().length;
  const reply = await host.sendCall('guarded__request', args, options).finished();
  assert.equal(reply.status, status, reply.text);
  if (code !== undefined) assert.equal(reply.response.error.code, code, reply.text);
  await host.text('guarded__echo');
  assert.deepEqual(server.calls().slice(sent).map(({ params }) => params.name), ['echo']);
}

for (const era of ERAS) {
  test(`malformed JSON from a ${era} host is a parse error`, async () => {
    const host = await hub.host(era);
    const invalidUtf8 = (text) => Buffer.from(text.replace('"arguments":{}', '"arguments":{"a":"\xff"}'), 'latin1');
    for (const edit of [() => '', () => 'hello', (text) => text.slice(0, -1), (text) => text + text, invalidUtf8]) {
      await assertRefused(host, { edit }, 400, -32700);
    }
    // Faults inside the part that the hub only passes on.
    for (const args of ['{"a":01}', '{"a":tru}', '{"a":[1,]}', '{"a":"\\x"}', '{"a":"\n"}', '{"a":NaN}']) {
      await assertRefused(host, { args }, 400, -32700);
    }
  });

  test(`JSON from a ${era} host that is not a request is invalid`, async () => {
    const host = await hub.host(era);
    for (const edit of [
      () => '42',
      () => '[]',
      (text) => text.replace('"2.0"', '"1.0"'),
      (text) => text.replace(/"id":\d+/, '"id":{}'),
      (text) => text.replace('"tools/call"', '7'),
    ]) {
      await assertRefused(host, { edit }, 400, -32600);
    }
  });

  test(`nesting from a ${era} host is bounded`, async () => {
    const host = await hub.host(era);
    assert.ok((await host.text('guarded__request', nested(240))).includes(nested(240)));
    await assertRefused(host, { args: nested(257) }, 400, -32600);
    await assertRefused(host, { args: nested(200_000) }, 400, -32600);
  });

  test(`a foreign Origin or Host from a ${era} host is forbidden`, async () => {
    const host = await hub.host(era);
    const { port, origin } = new URL(hub.endpoint);
    for (const foreign of ['https://foreign.example', 'null', `http://127.0.0.1.foreign.example:${port}`]) {
      await assertRefused(host, { headers: { origin: foreign } }, 403);
    }
    for (const foreign of [`foreign.example:${port}`, `localhost.foreign.example:${port}`]) {
      await assertRefused(host, { headers: { host: foreign } }, 403);
    }
    for (const headers of [{ origin }, { host: `localhost:${port}` }]) {
      assert.equal(await host.text('guarded__echo', { text: 'local' }, { headers }), 'local');
    }
  });
}

test('allowed-origins and allowed-hosts admit what they name, and nothing else', async (t) => {
  await hub.configureDuring(t, { 'allowed-origins': 'https://app.example', 'allowed-hosts': 'hub.example' });
  const host = await hub.host('modern');
  for (const headers of [{ origin: 'https://app.example' }, { host: 'hub.example' }]) {
    assert.equal(await host.text('guarded__echo', { text: 'named' }, { headers }), 'named');
  }
  await assertRefused(host, { headers: { origin: 'https://app.example.foreign.example' } }, 403);
});

test('a body past max-message is refused, with or without a declared length', async (t) => {
  await hub.configureDuring(t, { 'max-message': '64KB' });
  const host = await hub.host('modern');
  const args = { text: 'x'.repeat(100_000) };
  await assertRefused(host, { args }, 413);
  await assertRefused(host, { args, headers: { 'transfer-encoding': 'chunked' } }, 413);
  assert.equal((await host.text('guarded__echo', { text: 'x'.repeat(60_000) })).length, 60_000);
});

test('a declared length past the default limit is refused before the body is sent', async () => {
  await assertRefused(await hub.host('modern'), { headers: { 'content-length': String(65 << 20) } }, 413);
});

test('max-depth applies at once', async (t) => {
  await hub.configureDuring(t, { 'max-depth': 32 });
  await assertRefused(await hub.host('modern'), { args: nested(40) }, 400, -32600);
});

test('headers are bounded', async () => {
  const host = await hub.host('modern');
  const padding = (count) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`x-padding-${index}`, 'p'.repeat(10_000)]));
  assert.equal(await host.text('guarded__echo', { text: 'fits' }, { headers: padding(5) }), 'fits');
  await assertRefused(host, { headers: padding(8) }, 431);
});

test('a body must be declared as JSON', async () => {
  const host = await hub.host('modern');
  await assertRefused(host, { headers: { 'content-type': 'text/plain' } }, 415);
  const headers = { 'content-type': 'application/json; charset=utf-8' };
  assert.equal(await host.text('guarded__echo', { text: 'typed' }, { headers }), 'typed');
});

test('an unknown path or HTTP method is refused', async () => {
  assert.equal((await (await hub.host('modern', { path: '/nothing' })).send('tools/list').finished()).status, 404);
  assert.equal((await (await hub.host('modern')).http('PUT', '{}').finished()).status, 405);
});
