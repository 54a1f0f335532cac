// Whole flows with the real `oidc-provider`, on a team's hub whose users sign in at a second one.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { decodeJwt } from 'jose';
import { actingAs } from '../permissions/support/callers.mjs';
import { Browser } from './support/browser.mjs';
import { Provider } from './support/provider.mjs';
import { sharedSignOnHub } from './support/sign-on.mjs';
import { bearerOf, Gate, perAccount } from './support/upstream-hub.mjs';
import { codeOn, linkIn } from './support/upstream-user.mjs';

const SERVICE = { client_id: 'service', client_secret: 'the-secret-of-the-service' };

const vendor = new Provider({
  scopes: ['read', 'write'],
  clients: [{ ...SERVICE, grant_types: ['client_credentials'], response_types: [], redirect_uris: [] }],
});
/** Access tokens that the servers take no more. */
const spent = new Set();
const hub = sharedSignOnHub(async () => {
  await vendor.listen();
  await hub.configure({ 'oauth-confirm': 'on' });
});
after(() => vendor.stop());

async function addServer(name) {
  const remote = await hub.remote(name, [], { transport: perAccount([]) });
  const grantOf = (token) => {
    if (spent.has(token) || !vendor.grants.some(({ body }) => body.access_token === token)) return undefined;
    const { aud, scope, preferred_username: account = 'service' } = decodeJwt(token);
    return aud === remote.url ? { account, scopes: scope.split(' ') } : undefined;
  };
  const gate = new Gate(remote, { url: vendor.url, grantOf });
  gate.challenge.scope = 'read';
  await hub.cli(['add', name, '--url', remote.url]);
  return gate;
}

/** Someone with an account at both providers, and a host that has signed on. */
async function employee(name) {
  vendor.account(name);
  const token = await hub.jwt(name);
  return { token, browser: hub.browser(name), host: await hub.host('modern', { token }) };
}

async function authorizeByCall({ host, browser }, tool, args) {
  const page = await browser.open(linkIn(await host.call(tool, args)));
  assert.equal(page.status, 200, page.text);
}

const spendAccessTokens = () => vendor.grants.forEach(({ body }) => spent.add(body.access_token));

test('a user with single sign-on is confirmed by it, refreshes, steps up, and logs in again', async () => {
  const gate = await addServer('wiki');
  gate.scopes = { sleep: 'write' };
  const alice = await employee('alice');
  await authorizeByCall(alice, 'wiki__authorize');
  assert.ok(alice.browser.visited.some(({ origin }) => origin === hub.provider.url));
  assert.equal(await alice.host.text('wiki__of_alice'), 'of_alice');

  // This provider ends the whole login if a refresh token comes twice.
  for (const round of [1, 2]) {
    spendAccessTokens();
    await Promise.all(Array.from({ length: 5 }, () => alice.host.text('wiki__of_alice')));
    assert.equal(vendor.grants.filter(({ params }) => params.grant_type === 'refresh_token').length, round);
  }

  await authorizeByCall(alice, 'wiki__sleep', { ms: 0 });
  assert.equal(await alice.host.text('wiki__sleep', { ms: 0 }), 'slept');
  await vendor.revokeGrants();
  spendAccessTokens();
  await authorizeByCall(alice, 'wiki__of_alice');
  assert.equal(await alice.host.text('wiki__of_alice'), 'of_alice');
  assert.ok(!gate.remote.requests.map(bearerOf).includes(alice.token));
});

test('a link that a colleague opens is refused, and gives neither of them a login', async () => {
  const gate = await addServer('mail');
  const [bob, carol] = [await employee('bob'), await employee('carol')];
  await carol.host.tools();
  const page = await carol.browser.open(linkIn(await bob.host.call('mail__authorize')));
  assert.equal(page.status, 400, page.text);
  assert.match(page.text, /\bbob\b|another user|someone else/);
  for (const { host } of [bob, carol]) linkIn(await host.call('mail__echo'));
  assert.deepEqual(
    gate.remote.requests.filter(({ account }) => account),
    [],
  );
});

test('a user of the same hub without single sign-on gets a code', async () => {
  await addServer('notes');
  const token = await hub.member('dave');
  const host = await hub.host('legacy', { token });
  vendor.account('dave');
  const page = await new Browser('dave', hub.tls).open(linkIn(await host.call('notes__authorize')));
  await hub.cli(['authorize', 'notes', '--code', codeOn(page, 'notes')], actingAs(token));
  assert.equal(await host.text('notes__of_dave'), 'of_dave');
});

test('client credentials are accepted', async () => {
  await addServer('reports');
  await hub.setSecret('service', SERVICE.client_secret);
  const client = { 'oauth-client-id': SERVICE.client_id, 'oauth-client-secret': '${secret:service}' };
  await hub.configure({ oauth: 'client-credentials', ...client }, 'reports');
  await hub.cli(['start', 'reports']);
  assert.equal(await (await employee('erin')).host.text('reports__of_service'), 'of_service');
});
