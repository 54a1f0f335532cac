// Signing in to the console through the identity provider.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { assertHas, query } from '../permissions/support/audit-log.mjs';
import { Browser } from '../team/support/browser.mjs';
import { now } from '../team/support/provider.mjs';
import { sharedSignOnHub, STAFF } from '../team/support/sign-on.mjs';
import { apiOf, bodyOf, errorOf, routeParameters, signIn, trySignIn } from './support/api.mjs';

const hub = sharedSignOnHub();

const newVerifier = () => randomBytes(32).toString('base64url');

/** Goes through the provider. Returns the verifier, and what the console's address then has. */
async function signOn(browser) {
  const verifier = newVerifier();
  const back = await browser.openUntil(`${hub.url}/oauth/login?console=${verifier}`, `${hub.url}/#/sign-in?`);
  return { verifier, ...routeParameters(back) };
}

const statusWith = async (json) => (await trySignIn(hub, json)).status;
const tokensOf = async (name) =>
  (await (await apiOf(hub)).call('IdentityService/ListTokens')).tokens.filter(({ user }) => user === name);

test('the hub says that it is offered', async () => {
  assert.deepEqual(bodyOf(await hub.request('/api/session')), { signOn: true });
});

test('it makes the user, and a session that is their only token', async () => {
  const browser = hub.browser('dev', { groups: [STAFF, 'eng'] });
  const json = await signOn(browser);
  const session = await signIn(hub, json);
  const { user, role, groups } = await session.call('HubService/Ping');
  assert.deepEqual([user, role, groups.sort()], ['dev', 'member', ['eng', STAFF]]);
  for (const flag of ['Secure', 'HttpOnly', 'SameSite=Strict']) assert.ok(session.attributes.includes(flag), flag);
  assert.deepEqual(
    (await tokensOf('dev')).map((token) => token.console),
    [true],
  );
  assertHas((await query(hub, ['--user', 'dev'])).at(-1), { method: 'console.sign-in', outcome: 'ok' });
  const toProvider = browser.visited.filter(({ origin }) => origin === hub.provider.url);
  assert.ok(!toProvider.some(({ href }) => href.includes(json.verifier)), 'the provider was told the verifier');
});

test('a code works once, and only for the page that began the sign-on', async () => {
  for (const verifier of [newVerifier(), '', undefined]) {
    assert.equal(await statusWith({ ...(await signOn(hub.browser('careful'))), verifier }), 401, verifier);
  }
  assert.deepEqual(await tokensOf('careful'), []);
  const json = await signOn(hub.browser('careful'));
  assert.deepEqual([await statusWith(json), await statusWith(json)], [200, 401]);
});

test("a code of the console's gives the command line no token", async () => {
  const { code, verifier } = await signOn(hub.browser('crosser'));
  const body = `${new URLSearchParams({ code, code_verifier: verifier })}`;
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  assert.equal((await hub.request('/oauth/token', { method: 'POST', headers, body })).status, 400);
  assert.deepEqual(await tokensOf('crosser'), []);
});

test('a verifier that is short or not Base64url is refused before the provider is asked', async () => {
  for (const verifier of ['', 'short', `${newVerifier()}%20%3C`]) {
    const { status, headers } = await hub.request(`/oauth/login?console=${verifier}`);
    assert.deepEqual([status, headers.location], [400, undefined], verifier);
  }
});

test('a refusal comes back to the console with its reason, and no code', async () => {
  const unknown = await signOn(new Browser('nobody', hub.tls));
  assert.match(unknown.error, /access_denied|no such account/);
  const outsider = await signOn(hub.browser('guest', { groups: ['guests'] }));
  assert.match(outsider.error, /group/);
  assert.deepEqual([unknown.code, outsider.code, await hub.listed('guest')], [undefined, undefined, undefined]);
});

test("the provider's own token begins no session", async () => {
  assert.equal(await statusWith({ token: await hub.jwt('dev') }), 401);
});

test("a member's new tokens last no longer than their session", async () => {
  const session = await signIn(hub, await signOn(hub.browser('maker')));
  const [{ expires }] = await tokensOf('maker');
  assert.notEqual(expires, '');
  assert.equal((await session.call('IdentityService/CreateToken', { client: 'ide' })).details.expires, expires);
});

test('the session, its tokens and an unused code end once the user is known to be outside oidc-groups', async (t) => {
  const session = await signIn(hub, await signOn(hub.browser('leaver')));
  const unused = await signOn(hub.browser('leaver'));
  const { token } = await session.call('IdentityService/CreateToken', { client: 'ide' });
  const { exchange } = await session.follow(t, 'ActivityService/WatchServers');

  assert.equal(await hub.statusOf(await hub.jwt('leaver', { groups: [], iat: now() + 1 })), 403);
  assert.equal(errorOf(await exchange.finished()).code, 'unauthenticated');
  assert.deepEqual([await session.pingStatus(), await hub.statusOf(token), await statusWith(unused)], [401, 401, 401]);
});

test("a sign-on that is begun at another of the hub's addresses starts again at its own", async () => {
  const begin = (from) => hub.request(`/oauth/login?${new URLSearchParams({ console: 'v'.repeat(32), from })}`);
  const { origin } = new URL(hub.endpoint);
  assert.equal((await begin('https://alias.example')).headers.location, `${origin}/#/sign-in?`);
  assert.ok((await begin(origin)).headers.location.startsWith(hub.provider.url));
});
