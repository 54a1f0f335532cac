// Which scopes the hub asks for, at first and when a call needs more.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addUser } from '../permissions/support/callers.mjs';
import { textOf } from '../support/hosts.mjs';
import { sharedUpstreamHub } from './support/upstream-hub.mjs';
import { authorizationLink, follow, linkIn, queryOf, signIn } from './support/upstream-user.mjs';

let host;
const hub = sharedUpstreamHub(async () => (host = await hub.host('modern')));

const scopesIn = (link) => queryOf(link).scope?.split(' ').sort();

/** A server that asks for `read` at first, and whose tools `sleep` and `big` need more. */
async function addScoped(name, flags) {
  const gate = await hub.gate(name, { flags });
  gate.challenge.scope = 'read';
  gate.scopes = { sleep: 'write', big: 'export' };
  await hub.addGate(gate);
  await signIn(hub, name);
  return gate;
}

for (const [name, { setting, challenge, supported, offered }, expected] of [
  ['setting', { setting: 'a b', challenge: 'c', supported: ['d'] }, ['a', 'b']],
  ['challenge', { challenge: 'c d', supported: ['e'], offered: ['f'] }, ['c', 'd']],
  ['supported', { supported: ['d', 'e'] }, ['d', 'e']],
  ['none', { offered: ['f'] }, undefined],
  ['offline', { challenge: 'c', offered: ['c', 'offline_access'] }, ['c', 'offline_access']],
]) {
  test(`the first link has the scopes of the strongest source: ${name}`, async () => {
    const gate = await hub.gate(name);
    if (challenge) gate.challenge.scope = challenge;
    gate.metadata.scopes_supported = supported;
    gate.provider.metadata = { scopes_supported: offered };
    await hub.addGate(gate, { settings: setting && { 'oauth-scope': setting } });
    assert.deepEqual(scopesIn(await authorizationLink(hub, name)), expected);
  });
}

for (const era of ['legacy', 'modern']) {
  test(`a ${era} call that needs more gets a link with the union, and the old login works meanwhile`, async () => {
    const gate = await addScoped(era, ['--era', era]);
    const link = linkIn(await host.call(`${era}__sleep`, { ms: 0 }));
    assert.deepEqual(scopesIn(link), ['read', 'write']);
    assert.equal(await host.text(`${era}__echo`, { text: 'meanwhile' }), 'meanwhile');
    assert.equal((await hub.server(era)).state, 'ready');

    assert.equal((await follow(link)).status, 200);
    assert.equal(await host.text(`${era}__sleep`, { ms: 0 }), 'slept');
    assert.deepEqual(scopesIn(linkIn(await host.call(`${era}__big`, { bytes: 1 }))), ['export', 'read', 'write']);
    assert.deepEqual(gate.provider.refreshes, []);
  });
}

test("a step-up that the user declines keeps the login, and another user's link has none of it", async () => {
  const { provider } = await addScoped('declined');
  provider.redirect = { code: undefined, error: 'access_denied' };
  assert.equal((await follow(linkIn(await host.call('declined__sleep', { ms: 0 })))).status, 400);
  assert.equal(await host.text('declined__echo', { text: 'still in' }), 'still in');
  const alice = await addUser(hub, 'alice');
  assert.deepEqual(scopesIn(linkIn(await alice.host.call('declined__authorize'))), ['read']);
});

test('a scope that was asked for and not granted gives an error without a link', async () => {
  const { provider } = await addScoped('withheld');
  await follow(linkIn(await host.call('withheld__sleep', { ms: 0 })));
  provider.issued.at(-1).grant.scopes = ['read'];
  const result = await host.call('withheld__sleep', { ms: 0 });
  assert.equal(result.isError, true);
  assert.match(textOf(result), /\bwrite\b/);
  assert.doesNotMatch(textOf(result), /^http/m);
  assert.equal(await host.text('withheld__echo', { text: 'still in' }), 'still in');
});
