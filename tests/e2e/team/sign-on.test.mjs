// Turning single sign-on on, and hosts that find their way in from the hub's URL alone.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { decodeJwt } from 'jose';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { now } from './support/provider.mjs';
import { challengeOf, newSignOnHub, sharedSignOnHub, STAFF } from './support/sign-on.mjs';
import { signIn } from './support/signing-host.mjs';

const METADATA = '/.well-known/oauth-protected-resource';
const ROUTES = ['/mcp', '/profiles/small/mcp', '/servers/fx/mcp'];

const hub = sharedSignOnHub(async () => {
  await hub.addFixture('fx', [], { settings: { instances: 'shared' } });
  await hub.cli(['profile', 'create', 'small', 'fx__echo']);
});
const { provider } = hub;

const documentAt = async (path) => JSON.parse((await hub.request(path)).text);
const echo = async (client, name, text) => textOf(await client.callTool({ name, arguments: { text } }));

for (const era of ERAS) {
  describe(`the official ${era} client`, () => {
    test('registers, signs in and calls, as a new member', async (t) => {
      const [name, text] = [`new-${era}`, freshMark()];
      const { client, keychain } = await signIn(t, hub, era, hub.browser(name));
      assert.equal(keychain.links[0].searchParams.get('resource'), hub.endpoint);
      assert.equal(await echo(client, 'fx__echo', text), text);
      assertHas(await hub.listed(name), { role: 'member', subject: `id-${name}`, signOnGroups: [STAFF] });
      const record = (await recordsWith(hub, text)).at(-1);
      assertHas(record, { user: name, client: `sso.${keychain.kept.client.client_id}`, outcome: 'ok' });
      assert.deepEqual(hub.filesWith(keychain.kept.tokens.access_token), []);
    });

    test("signs in at a profile's route and at a server's", async (t) => {
      const narrowed = await signIn(t, hub, era, hub.browser('routed'), '/profiles/small/mcp');
      assert.deepEqual(
        (await narrowed.client.listTools()).tools.map(({ name }) => name),
        ['fx__echo'],
      );
      const direct = await signIn(t, hub, era, hub.browser('routed'), '/servers/fx/mcp');
      assert.equal(await echo(direct.client, 'echo', 'plain'), 'plain');
    });

    test('refreshes an expired token and goes on, without its user', async (t) => {
      provider.tokenSeconds = 3;
      const signingIn = signIn(t, hub, era, hub.browser(`patient-${era}`));
      const { client, transport, keychain } = await signingIn.finally(() => (provider.tokenSeconds = 3600));
      const [first, session] = [keychain.kept.tokens.access_token, transport.sessionId];
      await waitFor('the token to expire', () => now() > decodeJwt(first).exp);
      // A legacy client refreshes as its stream ends. A call at that moment would spend the refresh token twice.
      if (era === 'legacy') await waitFor('a refresh', () => keychain.kept.tokens.access_token !== first);
      assert.equal(await echo(client, 'fx__echo', 'later'), 'later');
      assert.notEqual(keychain.kept.tokens.access_token, first);
      assert.deepEqual([keychain.links.length, transport.sessionId], [1, session]);
    });

    test('of someone outside oidc-groups gets a token that the hub forbids', async (t) => {
      await assert.rejects(signIn(t, hub, era, hub.browser('outsider', { groups: ['guests'] })), /group|403/);
      assert.equal(await hub.listed('outsider'), undefined);
    });
  });
}

describe('the metadata', () => {
  test("of each route names it and the provider, and the route's 401 leads there", async () => {
    for (const route of ROUTES) {
      const reply = await hub.knock(undefined, route);
      assert.equal(reply.status, 401);
      assertHas(challengeOf(reply), { resource_metadata: hub.url + METADATA + route, scope: 'mcp', error: undefined });
      assertHas(await documentAt(METADATA + route), {
        resource: hub.url + route,
        authorization_servers: [provider.url],
        bearer_methods_supported: ['header'],
        scopes_supported: ['mcp'],
      });
    }
    assertHas(await documentAt(METADATA), { resource: hub.url, authorization_servers: [provider.url] });
    assert.equal((await documentAt('/.well-known/mcphub')).signOn, true);
  });

  test('tells a stranger nothing of which servers there are, and is at no other path', async () => {
    assert.equal((await hub.request(`${METADATA}/servers/absent/mcp`)).status, 200);
    for (const path of ['/healthz', '/mcp/more', '-more'])
      assert.equal((await hub.request(METADATA + path)).status, 404);
  });

  test('follows public-url and oidc-scopes, and never the Host header', async (t) => {
    const forged = await hub.request(`${METADATA}/mcp`, { headers: { host: 'localhost:1' } });
    assert.equal(JSON.parse(forged.text).resource, hub.endpoint);

    const origin = hub.url.replace('127.0.0.1', 'localhost');
    await hub.changeDuring(t, { 'public-url': origin, 'oidc-scopes': 'mcp,read write offline_access' });
    const expected = { resource: `${origin}/mcp`, scopes_supported: ['mcp', 'read', 'write'] };
    assertHas(await documentAt(`${METADATA}/mcp`), expected);
    assertHas(challengeOf(await hub.knock()), {
      resource_metadata: `${origin}${METADATA}/mcp`,
      scope: 'mcp read write',
    });
    assert.equal(await hub.statusOf(await hub.jwt('moved', { aud: `${origin}/mcp` })), 200);
    assert.equal(await hub.statusOf(await hub.jwt('moved')), 401);
  });
});

test("the hub's own tokens work beside the provider's", async () => {
  assert.equal(await hub.statusOf(await hub.user('robot')), 200);
  assert.equal(challengeOf(await hub.knock('mcphub_wrong')).resource_metadata, `${hub.url}${METADATA}/mcp`);
});

test('a setting that cannot work is refused, and the rest stay', async () => {
  const before = await hub.cli(['config', 'get']);
  for (const [change, message] of [
    [['set', 'oidc-issuer=http://id.example.invalid'], /https/],
    [['set', 'oidc-issuer=provider'], /oidc-issuer/],
    [['set', `oidc-issuer=${provider.url}/?realm=x`], /oidc-issuer/],
    [['unset', 'oidc-groups'], /oidc-groups/],
    [['unset', 'oidc-issuer'], /oidc-issuer/],
    [['set', 'oidc-client-secret=in-the-clear'], /\$\{secret:/],
    [['set', 'oidc-ca=relative.pem'], /absolute/],
    [['set', 'oidc-scopes=mcp"'], /oidc-scopes/],
    [['set', 'login-ttl=long'], /login-ttl/],
  ]) {
    assert.match(await hub.fails(['config', ...change]), message);
  }
  assert.equal(await hub.cli(['config', 'get']), before);
});

test('without oidc-issuer nothing is offered, and no JWT gets in', async (t) => {
  const plain = newSignOnHub(t);
  await plain.provider.listen();
  await plain.up();
  assert.match(await plain.fails(['config', 'set', `oidc-issuer=${plain.provider.url}`]), /oidc-groups/);
  for (const path of [METADATA, `${METADATA}/mcp`]) assert.equal((await plain.request(path)).status, 404);
  assert.ok(!JSON.parse((await plain.request('/.well-known/mcphub')).text).signOn);
  const reply = await plain.knock(await plain.jwt('early'));
  assert.deepEqual([reply.status, challengeOf(reply).resource_metadata], [401, undefined]);
  assert.deepEqual(plain.provider.requests, []);
});
