// Who the hub is to a provider: a client made beforehand, a metadata document, or one that it registers.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { test } from 'node:test';
import { jwtVerify } from 'jose';
import { addUser } from '../permissions/support/callers.mjs';
import { textOf } from '../support/hosts.mjs';
import { setMine } from './support/personal.mjs';
import { bearerOf, sharedUpstreamHub, startUpstreamHub } from './support/upstream-hub.mjs';
import { authorizationLink, linkIn, queryOf, signIn } from './support/upstream-user.mjs';

const SECRET = 'a secret: with+signs%';
const DOCUMENTS = { client_id_metadata_document_supported: true };
/** Only a name in links, which no test follows. */
const PUBLIC_URL = 'https://hub.example.test';

let host, alice;
const hub = sharedUpstreamHub(async () => {
  [host, alice] = [await hub.host('modern'), await addUser(hub, 'alice')];
  await hub.setSecret('client', SECRET);
});

const prior = (secret = 'client') => ({ 'oauth-client-id': 'the hub', 'oauth-client-secret': `\${secret:${secret}}` });
const offering = (...methods) => ({ token_endpoint_auth_methods_supported: methods });
const clientIn = async (name, at = hub) => queryOf(await authorizationLink(at, name)).client_id;

/** Adds a server whose provider has these fields in its metadata. */
async function addWith(name, metadata, settings, at = hub) {
  const gate = await at.gate(name);
  gate.provider.metadata = metadata;
  return at.addGate(gate, { settings });
}

/** The id and the secret of a Basic header, in which each is form-encoded. */
const basicOf = ({ authorization }) =>
  atob(authorization.replace('Basic ', ''))
    .split(':')
    .map((part) => new URLSearchParams(`part=${part}`).get('part'));

test('the hub registers once with a provider, for all servers and users, as a native client', async () => {
  const { provider } = await hub.addProtected('first');
  await hub.addProtected('second', { provider });
  await Promise.all([signIn(hub, 'first'), signIn(hub, 'first', alice), signIn(hub, 'second')]);
  assert.equal(provider.registrations.length, 1);
  const [{ application_type: type, redirect_uris: uris, grant_types: grants }] = provider.registrations;
  assert.deepEqual([type, uris], ['native', [new URL('/oauth/callback', hub.endpoint).href]]);
  assert.deepEqual(grants.sort(), ['authorization_code', 'refresh_token']);
});

test('a registration is sealed and outlasts a restart, and a new redirect URI gets a new one', async (t) => {
  const own = await startUpstreamHub(t);
  const { provider } = await addWith('wiki', offering('client_secret_basic'), undefined, own);
  const id = await clientIn('wiki', own);
  await own.down();
  const [{ client_secret: secret }] = provider.registrations;
  assert.deepEqual(own.filesWith(secret), []);
  await own.up([]);
  await signIn(own, 'wiki');
  assert.deepEqual(basicOf(provider.exchanges[0]), [id, secret]);

  await own.configure({ 'public-url': PUBLIC_URL });
  assert.notEqual(await clientIn('wiki', own), id);
  const { application_type: type, redirect_uris: uris } = provider.registrations[1];
  assert.deepEqual([type, uris], ['web', [`${PUBLIC_URL}/oauth/callback`]]);
});

test('a metadata document is used once the hub has a public https address, and is served there', async (t) => {
  const { provider } = await addWith('documented', DOCUMENTS);
  assert.equal(await clientIn('documented'), provider.registrations[0].client_id);
  await hub.configureDuring(t, { 'public-url': PUBLIC_URL });
  const { client_id: id, redirect_uri: uri } = queryOf(await authorizationLink(hub, 'documented'));
  assert.deepEqual([id, uri], [`${PUBLIC_URL}/oauth/client.json`, `${PUBLIC_URL}/oauth/callback`]);
  const document = await (await fetch(new URL('/oauth/client.json', hub.endpoint))).json();
  assert.deepEqual([document.client_id, document.redirect_uris], [id, [uri]]);
  assert.deepEqual([document.token_endpoint_auth_method, typeof document.client_name], ['none', 'string']);
  assert.equal(provider.registrations.length, 1);
});

test('oauth-client-url names a document, for providers that take one, unless there is a prior client', async (t) => {
  const url = `${PUBLIC_URL}/hosted.json`;
  await hub.configureDuring(t, { 'oauth-client-url': url });
  await addWith('hosted', DOCUMENTS);
  assert.equal(await clientIn('hosted'), url);
  await hub.configure({ 'oauth-client-id': 'made-before' }, 'hosted');
  assert.equal(await clientIn('hosted'), 'made-before');
  const { provider } = await hub.addProtected('undocumented');
  assert.equal(await clientIn('undocumented'), provider.registrations[0].client_id);
});

test('with no way to be a client, the error names the settings and the redirect URI', async () => {
  await addWith('closed', { registration_endpoint: undefined });
  const errors = [await hub.fails(['authorize', 'closed']), textOf(await host.call('closed__authorize'))];
  for (const part of ['oauth-client-id', 'oauth-client-secret', new URL('/oauth/callback', hub.endpoint).href])
    for (const error of errors) assert.ok(error.includes(part), error);
});

test('a client secret is taken only as a reference to a secret, which then counts as used', async () => {
  await hub.addProtected('strict');
  const set = (pair) => hub.fails(['config', 'set', '--server', 'strict', pair]);
  for (const value of ['in-the-clear', 'in-the-clear-${secret:client}']) {
    const error = await set(`oauth-client-secret=${value}`);
    assert.match(error, /\$\{secret:NAME\}/);
    assert.doesNotMatch(error, /in-the-clear/);
  }
  assert.match(await set('oauth=sometimes'), /client-credentials/);
  assert.match(await set('private=sometimes'), /auto/);
  await hub.setSecret('strict', 'the-secret-of-strict');
  await hub.configure(prior('strict'), 'strict');
  assert.match(await hub.fails(['secret', 'remove', 'strict']), /use/);
});

test('a prior client shows its secret as the provider wants it', async () => {
  const exchangeWith = async (name, metadata, settings = prior()) => {
    const { provider } = await addWith(name, metadata, settings);
    await signIn(hub, name);
    assert.deepEqual(provider.registrations, []);
    return provider.exchanges[0];
  };
  const basic = await exchangeWith('basic', { token_endpoint_auth_methods_supported: undefined });
  assert.deepEqual([basicOf(basic), basic.client_secret], [['the hub', SECRET], undefined]);
  const post = await exchangeWith('post', offering('client_secret_post'));
  assert.deepEqual([post.client_id, post.client_secret, post.authorization], ['the hub', SECRET, undefined]);
  const none = await exchangeWith('none', offering('client_secret_basic', 'none'), { 'oauth-client-id': 'the hub' });
  assert.deepEqual([none.client_id, none.client_secret, none.authorization], ['the hub', undefined, undefined]);
});

for (const [algorithm, type] of [
  ['ES256', 'ec'],
  ['RS256', 'rsa'],
]) {
  test(`a private key as the secret signs a new ${algorithm} assertion for each request`, async () => {
    const { publicKey, privateKey } = generateKeyPairSync(type, { namedCurve: 'P-256', modulusLength: 2048 });
    await hub.setSecret(type, privateKey.export({ type: 'pkcs8', format: 'pem' }));
    const { provider } = await addWith(type, offering('private_key_jwt'), prior(type));
    await signIn(hub, type);
    provider.revokeAccessTokens();
    await host.text(`${type}__echo`);
    const expected = { algorithms: [algorithm], issuer: 'the hub', subject: 'the hub', audience: provider.url };
    const ids = new Set();
    for (const form of provider.exchanges) {
      assert.deepEqual([form.client_secret, form.authorization], [undefined, undefined]);
      ids.add(
        (await jwtVerify(form.client_assertion, publicKey, { ...expected, requiredClaims: ['exp'] })).payload.jti,
      );
    }
    assert.equal(ids.size, 2);
  });
}

test('a prior client stays with its first issuer, until oauth-issuer names another', async () => {
  const gate = await addWith('moving', offering('client_secret_post'), prior());
  await signIn(hub, 'moving');
  const next = (gate.provider = await hub.provider());
  gate.metadata.authorization_servers = [next.url];
  const result = await host.call('moving__echo');
  assert.match(textOf(result), /oauth-issuer/);
  assert.match(await hub.fails(['authorize', 'moving', '--print-url']), /oauth-issuer/);
  assert.deepEqual(next.exchanges, []);

  await hub.configure({ 'oauth-issuer': next.url }, 'moving');
  await signIn(hub, 'moving');
  assert.equal(await host.text('moving__echo', { text: 'moved' }), 'moved');
});

test('oauth-issuer holds from the first use', async () => {
  const expected = await hub.provider();
  await addWith('bound', {}, { ...prior(), 'oauth-issuer': expected.url });
  assert.match(await hub.fails(['authorize', 'bound', '--print-url']), /oauth-issuer/);
});

test('client credentials give one token to all users, which is renewed without anyone', async () => {
  const settings = { ...prior(), oauth: 'client-credentials', 'oauth-scope': 'reports' };
  const gate = await addWith('service', offering('client_secret_basic'), settings);
  await hub.cli(['start', 'service']);
  const callBoth = () => Promise.all([host, alice.host].map((each) => each.text('service__of_service')));
  await callBoth();
  const { exchanges } = gate.provider;
  assert.deepEqual(
    exchanges.map((form) => [form.grant_type, form.scope, form.resource, basicOf(form)]),
    [['client_credentials', 'reports', gate.remote.url, ['the hub', SECRET]]],
  );
  gate.provider.revokeAllTokens();
  assert.deepEqual(await callBoth(), ['of_service', 'of_service']);
  assert.equal(exchanges.length, 2);
  const { state, personal } = await hub.server('service');
  assert.deepEqual([state, personal], ['ready', false]);
  assert.match(await hub.fails(['authorize', 'service', '--print-url']), /client.credentials/);

  await hub.configure({ oauth: 'auto' }, 'service');
  linkIn(await alice.host.call('service__of_service'));
});

test('client credentials with a personal secret give each user a token of their own', async () => {
  await hub.cli(['secret', 'personal', 'own-client']);
  const settings = { ...prior('own-client'), oauth: 'client-credentials' };
  const { provider, remote } = await addWith('each', offering('client_secret_post'), settings);
  const users = [alice, await addUser(hub, 'bob')];
  for (const user of users) await setMine(hub, user, 'own-client', `secret-of-${user.name}`);
  for (const user of users) {
    await user.host.text('each__of_service');
    const sent = bearerOf(remote.posts('tools/call').at(-1));
    const at = provider.issued.findIndex(({ access_token: token }) => token === sent);
    assert.equal(provider.exchanges[at].client_secret, `secret-of-${user.name}`);
  }
});

test('client credentials without an id and a secret are an error that names both', async () => {
  await addWith('nameless', {}, { oauth: 'client-credentials' });
  assert.match(await hub.fails(['start', 'nameless']), /oauth-client-id[^]*oauth-client-secret/);
});
