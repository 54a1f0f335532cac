// A personal secret in a remote server's address, with which a member would choose where the hub connects.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { test } from 'node:test';
import { addUser } from '../permissions/support/callers.mjs';
import { textOf } from '../support/hosts.mjs';
import { sharedHub } from '../support/hub.mjs';
import { setMine } from './support/personal.mjs';

let alice;
const hub = sharedHub(async () => (alice = await addUser(hub, 'alice')));

/** Adds a server whose flags refer to a personal secret of its name. */
async function addWith(name, ...flags) {
  await hub.cli(['secret', 'personal', name]);
  await hub.cli(['add', name, ...flags]);
}

/** The same for one that must be refused. Returns the error. */
async function refusedAdd(name, ...flags) {
  await hub.cli(['secret', 'personal', name]);
  return hub.fails(['add', name, ...flags]);
}

/** Gives alice a value, and asserts that the server is refused for her and that nothing comes to `remote`. */
async function assertRefused(name, value, reason, remote) {
  assert.match((await setMine(hub, alice, name, value)).warnings.join(), reason);
  assert.match(textOf(await alice.host.call(`${name}__set_up`)), reason);
  assert.deepEqual(remote.requests, []);
}

test('it may be in the path or the query, beside a shared secret', async () => {
  const remote = await hub.remote('query');
  await hub.setSecret('tenant', 'the-key-of-the-tenant');
  await addWith('query', '--url', `${remote.url}?key=\${secret:query}`, '--header', 'X-Tenant: ${secret:tenant}');
  await setMine(hub, alice, 'query', 'the-key-of-alice');
  await alice.host.text('query__echo');
  assert.equal(remote.posts('tools/call')[0].url, '/mcp?key=the-key-of-alice');
});

test('it chooses a private or plain address only with private=on', async () => {
  const remote = await hub.remote('whole');
  await addWith('whole', '--url', '${secret:whole}');
  for (const start of ['http://127.0.0.1', 'https://127.0.0.1', 'https://localhost'])
    await assertRefused('whole', `${start}:${remote.port}/mcp`, /https and public/, remote);
  await hub.configure({ private: 'on' }, 'whole');
  await setMine(hub, alice, 'whole', remote.url);
  assert.equal(await alice.host.text('whole__echo', { text: 'in' }), 'in');
});

test('it never chooses where a shared secret, or a credential that is written out, goes', async () => {
  await hub.setSecret('common', 'the-key-for-all');
  for (const header of ['X-Key: ${secret:common}', 'Authorization: Bearer for-all'])
    assert.match(await refusedAdd('mixed', '--url', 'https://${secret:mixed}/mcp', '--header', header), /shared one/);
});

test('that holds too for a name that becomes personal later', async () => {
  const remote = await hub.remote('later');
  await hub.setSecret('later', `127.0.0.1:${(await hub.remote('first')).port}`);
  await hub.cli(['add', 'later', '--url', 'http://${secret:later}/mcp', '--header', 'Authorization: Bearer for-all']);
  await hub.configure({ private: 'on' }, 'later');
  await hub.cli(['secret', 'personal', 'later', '--yes']);
  assert.match((await setMine(hub, alice, 'later', `127.0.0.1:${remote.port}`)).warnings.join(), /shared one/);
  assert.match(textOf(await alice.host.call('later__echo')), /shared one/);
  assert.deepEqual(remote.requests, []);
});

test('as a part of the host it cannot lead away from the rest', async () => {
  const remote = await hub.remote('part');
  await addWith('part', '--url', 'https://${secret:part}.example.invalid/mcp');
  await hub.configure({ private: 'on' }, 'part');
  for (const rest of ['/mcp/', '/mcp?'])
    await assertRefused('part', `127.0.0.1:${remote.port}${rest}`, /leads away/, remote);
});

test("it may be the proxy's password", async (t) => {
  let heard = '';
  const proxy = createServer((socket) => socket.once('data', (bytes) => ((heard += bytes), socket.destroy())));
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  t.after(() => proxy.close());
  const { url } = await hub.remote('proxied');
  await addWith('proxied', '--url', url, '--proxy', `http://app:\${secret:proxied}@127.0.0.1:${proxy.address().port}`);
  await setMine(hub, alice, 'proxied', 'password-of-alice');
  assert.ok(heard.includes(btoa('app:password-of-alice')), heard);
});

test('it never chooses the proxy, of any scheme', async () => {
  const { url } = await hub.remote('routed');
  for (const proxy of ['http://${secret:routed}', 'socks5://${secret:routed}'])
    assert.match(await refusedAdd('routed', '--url', url, '--proxy', proxy), /cannot choose the proxy/);
});
