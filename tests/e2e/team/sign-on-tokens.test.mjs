// Which of a provider's tokens the hub takes, and how it gets the keys for them.
import assert from 'node:assert/strict';
import { createHmac, createPrivateKey, createPublicKey, sign } from 'node:crypto';
import { describe, test } from 'node:test';
import { sendJson } from '../packages/support/loopback.mjs';
import { waitFor } from '../support/wait.mjs';
import { newKey, now, startProvider } from './support/provider.mjs';
import { challengeOf, newSignOnHub, sharedSignOnHub } from './support/sign-on.mjs';

const ALGORITHMS = ['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => family + bits)).concat('EdDSA');
const keys = ALGORITHMS.map((alg) => newKey(alg));

const hub = sharedSignOnHub(
  async () => {
    await hub.addFixture('fx');
    await hub.cli(['profile', 'create', 'small', 'fx__echo']);
  },
  { keys },
);
const { provider } = hub;

const encoded = (part) => Buffer.from(typeof part === 'string' ? part : JSON.stringify(part)).toString('base64url');
const goodClaims = () => ({ ...hub.claims('mallory'), iss: provider.url, iat: now(), exp: now() + 600 });
const withRsa = (text) => sign('sha256', Buffer.from(text), createPrivateKey({ key: keys[0], format: 'jwk' }));

/** A token that a library would not make. By default it is a good one. */
function handMade({ header, claims = goodClaims(), signer = withRsa } = {}) {
  const text = `${encoded({ alg: 'RS256', kid: keys[0].kid, ...header })}.${encoded(claims)}`;
  return `${text}.${signer(text).toString('base64url')}`;
}

/** Asserts that each token is refused as invalid. They go at once, since the hub answers repeated wrong ones late. */
async function assertInvalid(tokens) {
  const verdictOf = async ([name, token]) => {
    const reply = await hub.knock(await token);
    const { error, resource_metadata } = reply.status === 401 ? challengeOf(reply) : {};
    return [name, `${reply.status} ${error} ${resource_metadata !== undefined}`];
  };
  assert.deepEqual(
    Object.fromEntries(await Promise.all(Object.entries(tokens).map(verdictOf))),
    Object.fromEntries(Object.keys(tokens).map((name) => [name, '401 invalid_token true'])),
  );
  assert.equal(await hub.listed('mallory'), undefined);
}

describe('a token is taken', () => {
  test('with each algorithm', async () => {
    for (const key of keys) assert.equal(await hub.statusOf(await hub.jwt('dev', {}, { key })), 200, key.alg);
    assert.equal(await hub.statusOf(handMade({ claims: { ...goodClaims(), ...hub.claims('dev') } })), 200);
  });

  test('without kid, typ or iat, and from a clock that is a little ahead', async () => {
    assert.equal(await hub.statusOf(await hub.jwt('dev', {}, { header: { kid: undefined, typ: undefined } })), 200);
    assert.equal(await hub.statusOf(await hub.jwt('dev', { iat: undefined })), 200);
    assert.equal(await hub.statusOf(await hub.jwt('dev', { nbf: now() + 45 })), 200);
  });

  test("at every route if it is for the hub, and at one if it is for that route's URL", async (t) => {
    await hub.configureDuring(t, { 'oidc-audience': 'api://hub,hub-app' });
    const routes = ['/mcp', '/profiles/small/mcp', '/servers/fx/mcp'];
    const statuses = async (aud) => {
      const token = await hub.jwt('dev', { aud });
      return Promise.all(routes.map((route) => hub.statusOf(token, route)));
    };
    for (const aud of [hub.endpoint, hub.url, ['other', hub.endpoint], 'api://hub', 'hub-app'])
      assert.deepEqual(await statuses(aud), [200, 200, 200], aud);
    assert.deepEqual(await statuses(hub.url + routes[1]), [401, 200, 401]);
    assert.deepEqual(await statuses(hub.url + routes[2]), [401, 401, 200]);
  });
});

describe('a token is refused', () => {
  test("unless one of the issuer's keys signed it", async (t) => {
    const publicKey = createPublicKey({ key: keys[0], format: 'jwk' });
    const hmac = (secret) => (text) => createHmac('sha256', secret).update(text).digest();
    const confused = (secret) => handMade({ header: { alg: 'HS256' }, signer: hmac(secret) });
    const unsigned = (alg) => handMade({ header: { alg }, signer: () => Buffer.alloc(0) });
    const [header, , signature] = (await hub.jwt('dev')).split('.');
    const stranger = await startProvider(t);
    const [key] = stranger.keys;
    const ownKey = { jku: `${stranger.url}/jwks`, jwk: { kty: key.kty, n: key.n, e: key.e } };
    await assertInvalid({
      none: unsigned('none'),
      None: unsigned('None'),
      'no signature': unsigned('RS256'),
      'HS256 with the public key in PEM': confused(publicKey.export({ type: 'spki', format: 'pem' })),
      'HS256 with the public key in DER': confused(publicKey.export({ type: 'spki', format: 'der' })),
      'HS256 with no key': confused(''),
      "another token's signature": `${header}.${encoded(goodClaims())}.${signature}`,
      'a signature of zeros': handMade({ header: { alg: 'ES256', kid: keys[6].kid }, signer: () => Buffer.alloc(64) }),
      "a stranger's key under a known kid": hub.jwt('mallory', {}, { key, header: { kid: keys[0].kid } }),
      'a key that the token itself names': hub.jwt('mallory', {}, { key, header: ownKey }),
      'a key that is for another algorithm': hub.jwt('mallory', {}, { key: { ...keys[0], alg: 'PS256' } }),
      crit: handMade({ header: { crit: ['novel'], novel: true } }),
    });
    assert.deepEqual(stranger.requests, []);
  });

  test('for its issuer, audience, time or subject', async () => {
    const cases = {
      expired: { exp: now() - 1 },
      'no exp': { exp: undefined },
      'exp as text': { exp: String(now() + 600) },
      'not yet valid': { nbf: now() + 120 },
      'another issuer': { iss: 'http://127.0.0.1:1' },
      'the issuer with a slash': { iss: `${provider.url}/` },
      'no iss': { iss: undefined },
      'another audience': { aud: 'https://127.0.0.1:1/mcp' },
      'a longer audience': { aud: `${hub.endpoint}-other` },
      'an empty list of audiences': { aud: [] },
      'no aud': { aud: undefined },
      'no sub': { sub: undefined },
      'an empty sub': { sub: '' },
    };
    const tokenOf = ([name, claims]) => [name, handMade({ claims: { ...goodClaims(), ...claims } })];
    await assertInvalid(Object.fromEntries(Object.entries(cases).map(tokenOf)));
  });

  test('if it is malformed', async () => {
    const twice = JSON.stringify(goodClaims()).replace('{', '{"sub":"id-dev",');
    await assertInvalid({
      'only dots': '..',
      'no base64': '~.~.~',
      'two parts': handMade().replace(/\.[^.]*$/, ''),
      'four parts': `${handMade()}.AAAA`,
      'claims that are no JSON': handMade({ claims: '{"sub' }),
      'claims that are a list': handMade({ claims: [goodClaims()] }),
      'deep claims': handMade({ claims: '['.repeat(20_000) }),
      'a claim twice': handMade({ claims: twice }),
      'a kid that is no text': handMade({ header: { kid: {}, alg: 7 } }),
    });
  });

  test('once it has expired, though it was taken before', async () => {
    const exp = now() + 3;
    const token = await hub.jwt('dev', { exp });
    assert.equal(await hub.statusOf(token), 200);
    await waitFor('the token to expire', () => now() >= exp);
    await assertInvalid({ token });
  });
});

describe('the keys', () => {
  const fetchesIn = (requests) => requests.filter(({ path }) => path === '/jwks');

  test('are not fetched for a known one', async () => {
    const tokens = await Promise.all(['a', 'b', 'c'].map((jti) => hub.jwt('dev', { jti })));
    const requests = await provider.requestsDuring(async () => {
      for (const token of tokens) assert.equal(await hub.statusOf(token), 200);
    });
    assert.deepEqual(requests, []);
  });

  test('are fetched once for all who bring a new one, and a retired one stops working', async () => {
    const old = await hub.jwt('dev');
    provider.rotateKey();
    const tokens = await Promise.all(Array.from({ length: 12 }, (_, jti) => hub.jwt('dev', { jti: `${jti}` })));
    const requests = await provider.requestsDuring(async () => {
      const statuses = await Promise.all(tokens.map((token) => hub.statusOf(token)));
      assert.deepEqual(new Set(statuses), new Set([200]));
    });
    assert.equal(fetchesIn(requests).length, 1);
    assert.equal(await hub.statusOf(old), 200);

    provider.rotateKey({ retire: true });
    assert.equal(await hub.statusOf(await hub.jwt('dev')), 200);
    await assertInvalid({ old });
  });

  test('are fetched at most every two seconds for made-up ones', async () => {
    const madeUp = (kid) => hub.jwt('mallory', {}, { header: { kid } });
    const started = performance.now();
    const requests = await provider.requestsDuring(() =>
      assertInvalid(Object.fromEntries([...'abcdefghijklmnop'].map((kid) => [kid, madeUp(kid)]))),
    );
    assert.ok(fetchesIn(requests).length <= 1 + (performance.now() - started) / 2000, JSON.stringify(requests));
  });

  test('that are known outlast the provider, and an unknown one gets 503 until it is back', async (t) => {
    const known = await hub.jwt('dev');
    provider.rotateKey();
    const unknown = await hub.jwt('dev');
    await provider.stop();
    assert.deepEqual([await hub.statusOf(unknown), await hub.statusOf(known)], [503, 200]);

    t.after(() => (provider.intercept = undefined));
    provider.intercept = (_, response) => sendJson(response, 200, { keys: 'none' });
    await provider.listen();
    assert.deepEqual([await hub.statusOf(unknown), await hub.statusOf(known)], [503, 200]);

    provider.intercept = undefined;
    assert.equal(await hub.statusOf(unknown), 200);
  });

  test("are not taken from metadata that is another issuer's", async (t) => {
    const other = await startProvider(t);
    const metadata = { issuer: provider.url, jwks_uri: `${other.url}/jwks` };
    other.intercept = ({ path }, response) => path !== '/jwks' && sendJson(response, 200, metadata);
    await hub.changeDuring(t, { 'oidc-issuer': other.url });
    assert.equal(await hub.statusOf(await other.sign(hub.claims('mallory'))), 503);
    assert.deepEqual(fetchesIn(other.requests), []);
  });

  test('come over HTTPS only from a provider that oidc-ca vouches for', async (t) => {
    const own = await newSignOnHub(t, { secure: true }).start();
    const token = await own.jwt('dev');
    assert.equal(await own.statusOf(token), 503);
    await own.configure({ 'oidc-ca': own.authority.file });
    assert.equal(await own.statusOf(token), 200);
  });
});
