// The headers of the console's files, and what the hub refuses to other sites.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertHas } from '../permissions/support/audit-log.mjs';
import { sharedHub } from '../support/hub.mjs';
import { apiOf, linkFor, request, routeParameters, signIn, tokenOf, trySignIn } from './support/api.mjs';

const FILES = {
  '/': 'text/html',
  '/assets/app.js': 'text/javascript',
  '/assets/app.css': 'text/css',
  '/assets/icon.svg': 'image/svg+xml',
};

const POLICY = {
  'default-src': "'none'",
  'script-src': "'self'",
  'style-src': "'self'",
  'img-src': "'self' data: blob:",
  'media-src': 'data: blob:',
  'font-src': "'self'",
  'connect-src': "'self'",
  'base-uri': "'none'",
  'form-action': "'none'",
  'frame-ancestors': "'none'",
  'require-trusted-types-for': "'script'",
  'trusted-types': "'none'",
};

let session;
const hub = sharedHub(async () => (session = await signIn(hub, { token: await tokenOf(hub) })));
const get = (path, headers) => request(hub, path, { headers }).finished();

describe("the console's files", () => {
  for (const [path, type] of Object.entries(FILES)) {
    test(`${path} needs no sign-in, has the strict policy, and is sent again only if it has changed`, async () => {
      const { status, headers, text } = await get(path);
      assert.deepEqual([status, headers['content-type'].split(';')[0]], [200, type]);
      assert.notEqual(text, '');
      const directives = headers['content-security-policy'].split('; ').map((part) => part.split(/ (.*)/, 2));
      assert.deepEqual(Object.fromEntries(directives), POLICY);
      assertHas(headers, {
        'x-frame-options': 'DENY',
        'x-content-type-options': 'nosniff',
        'referrer-policy': 'no-referrer',
        'cross-origin-opener-policy': 'same-origin',
        'cross-origin-resource-policy': 'same-origin',
        'cache-control': 'no-cache',
      });
      assertHas(await get(path, { 'if-none-match': headers.etag }), { status: 304, text: '' });
      assertHas(await get(path, { 'if-none-match': '"older"' }), { status: 200, text });
    });
  }

  test('are the only ones, and the page names no other', async () => {
    for (const path of ['/assets/', '/assets/absent.js', '/assets/..%2Fadmin.sock', '/assets/app.js.map']) {
      assert.equal((await get(path)).status, 404, path);
    }
    const named = [...(await get('/')).text.matchAll(/\b(?:src|href)="([^"]*)"/g)].map(([, path]) => path);
    assert.deepEqual(['/', ...named].sort(), Object.keys(FILES).sort());
  });

  test('can be reached by a link from another site, as single sign-on needs', async () => {
    assert.equal((await get('/', { 'sec-fetch-site': 'cross-site', 'sec-fetch-mode': 'navigate' })).status, 200);
  });
});

test("a Host that is not the hub's gets neither the files nor the API", async () => {
  const headers = { host: `rebound.example:${new URL(hub.endpoint).port}` };
  for (const path of [...Object.keys(FILES), '/api/session'])
    assert.equal((await get(path, headers)).status, 403, path);
  assert.equal(await session.pingStatus({ headers }), 403);
});

const FOREIGN = [
  { origin: 'https://elsewhere.example' },
  { origin: 'http://127.0.0.1:1' },
  { origin: 'null' },
  { 'sec-fetch-site': 'cross-site' },
  { 'sec-fetch-site': 'same-site' },
];

for (const headers of FOREIGN) {
  test(`a request with ${Object.entries(headers)[0].join(': ')} cannot call, sign in or sign out`, async () => {
    const token = await tokenOf(hub);
    const code = routeParameters(await linkFor(hub, token));
    const exchanges = [
      await session.send('IdentityService/AddUser', { name: 'intruder' }, { headers }).finished(),
      await (await apiOf(hub)).send('IdentityService/AddUser', { name: 'intruder' }, { headers }).finished(),
      await session.send('ActivityService/WatchServers', {}, { headers }).finished(),
      await trySignIn(hub, { token }, headers),
      await trySignIn(hub, code, headers),
      await session.signOut({ headers }),
    ];
    for (const { status, headers: got } of exchanges) assert.deepEqual([status, got['set-cookie']], [403, undefined]);
    assert.equal((await session.call('IdentityService/ListUsers')).users.length, 1);
    await signIn(hub, code);
  });
}

test("the hub's own origin is admitted", async () => {
  const { origin } = new URL(hub.endpoint);
  assert.equal(await session.pingStatus({ headers: { origin, 'sec-fetch-site': 'same-origin' } }), 200);
  assert.equal(await session.pingStatus({ headers: { 'sec-fetch-site': 'none' } }), 200);
});

test('a form cannot sign a browser in', async () => {
  const json = { token: await tokenOf(hub) };
  for (const type of ['text/plain', 'application/x-www-form-urlencoded', undefined]) {
    assert.equal((await trySignIn(hub, json, { 'content-type': type })).status, 415, type);
  }
});

test('an origin that may use MCP gets no CORS headers, and its pages cannot call the API', async (t) => {
  const origin = 'https://inspector.example';
  await hub.configureDuring(t, { 'allowed-origins': origin });
  const preflight = {
    origin,
    'access-control-request-method': 'POST',
    'access-control-request-headers': 'content-type',
  };
  const exchanges = [
    await request(hub, '/api/mcphub.v1.HubService/Ping', { method: 'OPTIONS', headers: preflight }).finished(),
    await session.send('HubService/Ping', {}, { headers: { origin, 'sec-fetch-site': 'cross-site' } }).finished(),
  ];
  for (const { status, headers } of exchanges) {
    assert.ok([403, 405].includes(status), String(status));
    assert.deepEqual(
      Object.keys(headers).filter((name) => name.startsWith('access-control-')),
      [],
    );
  }
});

test('behind a proxy that ends TLS the cookie is Secure', async (t) => {
  const origin = 'https://hub.example.com';
  await hub.configureDuring(t, { 'public-url': origin });
  const proxied = await signIn(hub, { token: await tokenOf(hub) }, { origin, host: 'hub.example.com' });
  assert.ok(proxied.attributes.includes('Secure'), proxied.attributes.join('; '));
});
