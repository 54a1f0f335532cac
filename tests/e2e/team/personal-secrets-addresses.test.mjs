// A personal secret in a remote server's address, with which a member would choose where the hub connects.
import assert from 'node:assert/strict';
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

test('it never chooses where a shared secret goes', async () => {
  const remote = await hub.remote('mixed');
  await hub.setSecret('common', 'the-key-for-all');
  await addWith('mixed', '--url', 'http://${secret:mixed}/mcp', '--header', 'X-Key: ${secret:common}');
  await hub.configure({ private: 'on' }, 'mixed');
  await assertRefused('mixed', `127.0.0.1:${remote.port}`, /shared/, remote);
});

for (const scheme of ['http', 'socks5']) {
  test(`it never chooses the ${scheme} proxy`, async () => {
    const remote = await hub.remote(scheme);
    await addWith(scheme, '--url', remote.url, '--proxy', `${scheme}://\${secret:${scheme}}`);
    await hub.configure({ private: 'on' }, scheme);
    await assertRefused(scheme, `127.0.0.1:${remote.port}`, /cannot choose the proxy/, remote);
  });
}
