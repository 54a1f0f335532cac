// How the hub finds a remote server's provider, and what it refuses to find.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { listedNames } from '../confinement/support/scripted.mjs';
import { sendJson } from '../packages/support/loopback.mjs';
import { textOf } from '../support/hosts.mjs';
import { RESOURCE_METADATA, sharedUpstreamHub } from './support/upstream-hub.mjs';
import { isTokenRequest } from './support/upstream-provider.mjs';
import { authorizationLink, follow, linkIn, queryOf, signIn } from './support/upstream-user.mjs';

const PROVIDER_METADATA = '/.well-known/oauth-authorization-server';

const hub = sharedUpstreamHub();

const lookedUp = ({ remote }) => [...new Set(remote.requests.map(({ url }) => url).filter((url) => url !== '/mcp'))];
const refusedAdd = ({ name, remote }, ...flags) => hub.fails(['add', name, '--url', remote.url, ...flags]);
const refusedLink = ({ name }) => hub.fails(['authorize', name, '--print-url']);

function forgetRequests({ remote, provider }) {
  remote.requests.length = 0;
  provider.requests.length = 0;
}

/** Makes the server's own origin the issuer, as in 2025-03-26. `endpoints` replace those of the gate's provider. */
function beOwnIssuer(gate, endpoints) {
  gate.challenge = {};
  gate.documents = { [PROVIDER_METADATA]: { ...gate.provider.describe(gate.remote.origin), ...endpoints } };
  gate.provider.redirect = { iss: gate.remote.origin };
}

test("the challenge's address comes first, then the well-known one with the path, then the root's", async () => {
  const places = ['/elsewhere.json', `${RESOURCE_METADATA}/mcp`, RESOURCE_METADATA];
  const expected = [[places[0]], [places[1]], places.slice(1)];
  for (const index of places.keys()) {
    const gate = await hub.gate(`place-${index}`);
    gate.challenge = index === 0 ? { resource_metadata: gate.remote.origin + places[0] } : {};
    gate.documents = Object.fromEntries(places.slice(index).map((path) => [path, gate.metadata]));
    await hub.addGate(gate);
    assert.ok((await authorizationLink(hub, gate.name)).startsWith(gate.provider.url));
    assert.deepEqual(lookedUp(gate), expected[index]);
  }
});

test('metadata that has moved since the server was added is found', async () => {
  const gate = await hub.addProtected('moved');
  gate.challenge = { resource_metadata: `${gate.remote.origin}/new.json` };
  gate.documents = { '/new.json': gate.metadata };
  await signIn(hub, 'moved');
});

test("without resource metadata, the origin's own provider metadata counts", async () => {
  const gate = await hub.gate('old');
  beOwnIssuer(gate);
  await hub.addGate(gate);
  await signIn(hub, 'old');
  assert.equal(await hub.cli(['call', 'old__of_someone']), 'of_someone\n');
});

test('a 403 for a missing scope starts it too, and any other 403 does not', async () => {
  const gate = await hub.gate('forbidden');
  const check = gate.remote.intercept;
  let error = 'banned';
  gate.remote.intercept = (request, response) =>
    request.url === '/mcp'
      ? sendJson(response, 403, {}, { 'www-authenticate': `Bearer error="${error}", scope="notes"` })
      : check(request, response);
  assert.match(await refusedAdd(gate), /HTTP 403/);
  assert.deepEqual(lookedUp(gate), []);
  error = 'insufficient_scope';
  await hub.addGate(gate);
  assert.equal(queryOf(await authorizationLink(hub, 'forbidden')).scope, 'notes');
});

test('a server with no metadata at all still needs a token', async () => {
  const gate = Object.assign(await hub.gate('bare'), { challenge: {}, documents: {} });
  assert.match(await refusedAdd(gate), /needs a token[^]*--header/);
});

test('a server with an Authorization header of its own is not asked for metadata', async () => {
  const gate = await hub.gate('keyed');
  assert.match(await refusedAdd(gate, '--header', 'authorization: Bearer outdated'), /rejected the token/);
  assert.deepEqual([lookedUp(gate), gate.provider.requests], [[], []]);
});

test('nor is one with a key in another header, until it is given a client', async () => {
  const gate = await hub.gate('api-key');
  const addFlags = ['--header', 'X-Api-Key: outdated'];
  assert.match(await refusedAdd(gate, ...addFlags), /HTTP 401/);
  assert.deepEqual(lookedUp(gate), []);
  await hub.addGate(gate, { addFlags: [...addFlags, '--no-check'], settings: { 'oauth-client-id': 'hub' } });
  await signIn(hub, 'api-key');
});

test('nor is one with oauth=off', async () => {
  const gate = await hub.addProtected('off', { settings: { oauth: 'off' } });
  forgetRequests(gate);
  assert.match(await hub.fails(['start', 'off']), /needs a token/);
  assert.match(await refusedLink(gate), /oauth/i);
  assert.deepEqual([lookedUp(gate), gate.provider.requests], [[], []]);
});

test('a server that begins to want a login later gives the link, and keeps its list meanwhile', async () => {
  const gate = await hub.gate('later', { transport: 'http' });
  const check = gate.remote.intercept;
  gate.remote.intercept = undefined;
  await hub.addGate(gate);
  const host = await hub.host('modern');
  await host.text('later__echo');
  gate.remote.intercept = check;
  const link = linkIn(await host.call('later__echo'));
  assert.ok((await listedNames(host, 'later')).includes('echo'));
  assert.equal((await follow(link)).status, 200);
  assert.equal(await host.text('later__echo', { text: 'in' }), 'in');
});

test("the resource is the server's URL or a path above it, and is sent as it was published", async () => {
  const gate = await hub.gate('resource');
  const { origin } = gate.remote;
  for (const resource of [`${origin}/mc`, `${origin}/mcp/more`, `${gate.provider.url}/mcp`, 'notes', undefined]) {
    gate.metadata.resource = resource;
    assert.match(await refusedAdd(gate), /resource/, resource);
  }
  assert.deepEqual(gate.provider.requests, []);
  gate.metadata.resource = origin;
  await hub.addGate(gate);
  assert.equal(queryOf(await authorizationLink(hub, 'resource')).resource, origin);
});

test('a provider whose metadata has another issuer is refused', async () => {
  const gate = await hub.gate('impostor');
  for (const issuer of [`${gate.provider.url}/tenant`, `${gate.provider.url}/`]) {
    gate.provider.metadata = { issuer };
    assert.match(await refusedAdd(gate), /another issuer/);
  }
});

test('there is no link to a provider without S256, or with an endpoint that is no web address', async () => {
  const gate = await hub.addProtected('unfit');
  for (const [metadata, reason] of [
    [{ code_challenge_methods_supported: ['plain'] }, /S256/],
    [{ code_challenge_methods_supported: undefined }, /S256/],
    [{ authorization_endpoint: 'notes:authorize' }, /no web address/],
    [{ token_endpoint: undefined }, /no web address/],
  ]) {
    gate.provider.metadata = metadata;
    assert.match(await refusedLink(gate), reason);
  }
});

test('with private=off, a provider on loopback gets no connection, over HTTP or HTTPS', async () => {
  const gate = await hub.addProtected('public', { settings: { private: 'off' } });
  forgetRequests(gate);
  const { port, server } = gate.provider;
  let connections = 0;
  server.on('connection', () => connections++);
  for (const start of ['http://127.0.0.1', 'https://127.0.0.1', 'https://localhost']) {
    gate.metadata.authorization_servers = [`${start}:${port}`];
    assert.match(await refusedLink(gate), /not a public address[^]*private=on/);
  }
  gate.challenge = { resource_metadata: `${gate.provider.url}/metadata` };
  assert.match(await hub.fails(['start', 'public']), /not a public address/);
  assert.deepEqual([connections, gate.provider.requests], [0, []]);

  gate.challenge = {};
  gate.metadata.authorization_servers = [gate.provider.url];
  await hub.configure({ private: 'on' }, 'public');
  await signIn(hub, 'public');
});

test("with private=off, endpoints at the server's own origin are fine, and each other one is checked", async () => {
  const gate = await hub.gate('own-origin');
  beOwnIssuer(gate);
  await hub.addGate(gate, { settings: { private: 'off', 'oauth-client-id': 'hub' } });
  const own = {
    authorization_endpoint: `${gate.remote.origin}/authorize`,
    token_endpoint: `${gate.remote.origin}/token`,
  };
  for (const endpoint of Object.keys(own)) {
    beOwnIssuer(gate, { ...own, [endpoint]: `${gate.provider.url}/other`, registration_endpoint: undefined });
    assert.match(await refusedLink(gate), /private/, endpoint);
  }
  beOwnIssuer(gate, { ...own, registration_endpoint: undefined });
  assert.ok((await authorizationLink(hub, 'own-origin')).startsWith(own.authorization_endpoint));
  assert.deepEqual(gate.provider.requests, []);
});

test('a redirect from the metadata or the token endpoint is not followed', async () => {
  const [gate, target] = [await hub.gate('redirected'), await hub.provider()];
  const redirect = (wanted) => (request, response) =>
    wanted(request) && response.writeHead(307, { location: target.url + request.path }).end();
  gate.provider.intercept = redirect(() => true);
  await refusedAdd(gate);
  gate.provider.intercept = redirect(isTokenRequest);
  await hub.addGate(gate);
  assert.equal((await follow(await authorizationLink(hub, 'redirected'))).status, 400);
  assert.deepEqual(target.requests, []);
});

test("the server's own headers do not go to its provider", async () => {
  const gate = await hub.gate('headed');
  const heard = [];
  gate.provider.intercept = (_, response) => void heard.push(response.req.headers['x-tenant']);
  await hub.addGate(gate, { addFlags: ['--header', 'X-Tenant: north'] });
  await signIn(hub, 'headed');
  assert.equal(textOf(await (await hub.host('modern')).call('headed__of_someone')), 'of_someone');
  assert.equal(gate.remote.posts('tools/call')[0].headers['x-tenant'], 'north');
  assert.deepEqual([...new Set(heard)], [undefined]);
});
