// What a user and their browser do in each of the suite's `auth/` scenarios. All of OAuth is left to the hub.
import assert from 'node:assert/strict';
import { textOf } from '../../e2e/support/hosts.mjs';
import { authorizationLink, follow, linkIn, signIn } from '../../e2e/team/support/upstream-user.mjs';

const SERVER = 'mock';
/** The suite compares the client's id with this, and nobody fetches it. */
const CLIENT_DOCUMENT = 'https://conformance-test.local/client-metadata.json';

async function add(hub, url) {
  await hub.cli(['add', SERVER, '--url', url]);
  assert.equal((await hub.server(SERVER)).state, 'needs-login');
}

const call = async (hub) => (await hub.host('legacy')).call(`${SERVER}__test-tool`);

async function assertWorks(hub) {
  const result = await call(hub);
  assert.deepEqual([textOf(result), result.isError ?? false], ['test', false]);
}

async function nameClient(hub, id, secret, settings) {
  await hub.setSecret('client', secret);
  await hub.configure({ 'oauth-client-id': id, 'oauth-client-secret': '${secret:client}', ...settings }, SERVER);
}

/** `prepare` gets the hub and the scenario's context, once the server is added. */
const signsIn =
  (prepare = () => {}) =>
  async (hub, url, context) => {
    await add(hub, url);
    await prepare(hub, context);
    await signIn(hub, SERVER);
    await assertWorks(hub);
  };

const refusesMetadata = (reason) => async (hub, url) => {
  assert.match(await hub.fails(['add', SERVER, '--url', url]), reason);
};

const refusesAnswer = async (hub, url) => {
  await add(hub, url);
  const page = await follow(await authorizationLink(hub, SERVER));
  assert.equal(page.status, 400, page.text);
  assert.match(page.text, /does not name the issuer/);
  assert.equal((await hub.server(SERVER)).state, 'needs-login');
};

const actsAsItself = async (hub, url, { client_id: id, client_secret: secret, private_key_pem: key }) => {
  await add(hub, url);
  await nameClient(hub, id, secret ?? key, { oauth: 'client-credentials' });
  await hub.cli(['start', SERVER]);
  await assertWorks(hub);
};

const PLAIN = [
  'metadata-default',
  'metadata-var1',
  'metadata-var2',
  'metadata-var3',
  'scope-from-www-authenticate',
  'scope-from-scopes-supported',
  'scope-omitted-when-undefined',
  'token-endpoint-auth-basic',
  'token-endpoint-auth-post',
  'token-endpoint-auth-none',
  'offline-access-scope',
  'offline-access-not-supported',
  'iss-supported',
  'iss-not-advertised',
];

/** By the scenario's name without `auth/`. A play gets a running hub, the server's URL and the scenario's context. */
export const OAUTH_PLAYS = {
  ...Object.fromEntries(PLAIN.map((name) => [name, signsIn()])),
  'basic-cimd': signsIn((hub) => hub.configure({ 'oauth-client-url': CLIENT_DOCUMENT })),
  'pre-registration': signsIn((hub, context) => nameClient(hub, context.client_id, context.client_secret)),
  'client-credentials-basic': actsAsItself,
  'client-credentials-jwt': actsAsItself,

  'resource-mismatch': refusesMetadata(/another resource/),
  'metadata-issuer-mismatch': refusesMetadata(/another issuer/),
  'iss-supported-missing': refusesAnswer,
  'iss-wrong-issuer': refusesAnswer,
  'iss-unexpected': refusesAnswer,
  'iss-normalized': refusesAnswer,

  async 'scope-step-up'(hub, url) {
    await add(hub, url);
    await signIn(hub, SERVER);
    assert.equal((await follow(linkIn(await call(hub)))).status, 200);
    await assertWorks(hub);
  },

  /** The server wants a scope that it has just been given. A second link would only lead round in a circle. */
  async 'scope-retry-limit'(hub, url) {
    await add(hub, url);
    const page = await follow(await authorizationLink(hub, SERVER));
    assert.match(page.text, /mcp:admin/);
    const result = await call(hub);
    assert.equal(result.isError, true);
    assert.doesNotMatch(textOf(result), /^http/m);
  },

  /** The server changes its provider as soon as it has seen one token, which is in the middle of the first listing. */
  async 'authorization-server-migration'(hub, url) {
    await add(hub, url);
    const first = await authorizationLink(hub, SERVER);
    await follow(first);
    const second = linkIn(await call(hub));
    assert.notEqual(new URL(second).origin, new URL(first).origin);
    assert.equal((await follow(second)).status, 200);
    await assertWorks(hub);
  },
};
