// Sessions of the console: how they begin, what they are worth, and when they end.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertHas, query } from '../permissions/support/audit-log.mjs';
import { freshMark, ruleDuring } from '../permissions/support/guards.mjs';
import { sharedHub, startHub } from '../support/hub.mjs';
import {
  apiOf,
  bodyOf,
  CLIENT,
  errorOf,
  linkFor,
  request,
  routeParameters,
  signIn,
  tokenOf,
  trySignIn,
  withToken,
} from './support/api.mjs';

const DAY_MS = 24 * 3600_000;

let admin;
const hub = sharedHub(async () => {
  await hub.addFixture('fx');
  await hub.cli(['profile', 'create', 'narrow', 'fx__echo']);
  await hub.cli(['profile', 'create', 'wide', 'fx']);
  admin = await apiOf(hub);
});

/** Adds a member, and returns an API token of theirs for the client `laptop`. `fields` are those of CreateToken. */
async function member(user, fields) {
  await admin.call('IdentityService/AddUser', { name: user });
  return (await admin.call('IdentityService/CreateToken', { user, client: 'laptop', scope: 'api', ...fields })).token;
}

const tokensOf = async (name) =>
  (await admin.call('IdentityService/ListTokens')).tokens.filter(({ user }) => user === name);
const sessionsOf = async (name) => (await tokensOf(name)).filter((token) => token.console);
const toolNames = async (session) => (await session.call('GatewayService/ListTools')).tools.map(({ name }) => name);
const secretOf = (session) => session.cookie.split('=')[1];

describe('signing in with a token', () => {
  test('gives a cookie that scripts and other sites cannot use, and a proof', async () => {
    const token = await member('dev');
    const exchange = await trySignIn(hub, { token });
    assert.equal(exchange.headers['cache-control'], 'no-store');
    assert.deepEqual(Object.keys(bodyOf(exchange)).sort(), ['proof', 'user']);

    const session = await signIn(hub, { token });
    assert.match(session.cookie, new RegExp(`^mcphub_${new URL(hub.endpoint).port}=[\\w-]{22,}$`));
    const flags = session.attributes.filter((attribute) => !/^(Max-Age|Expires)=/.test(attribute));
    assert.deepEqual(flags.sort(), ['HttpOnly', 'Path=/', 'SameSite=Strict']);
    assert.equal(session.user, 'dev');
    assertHas(await session.call('HubService/Ping'), { user: 'dev', role: 'member' });
    for (const half of [secretOf(session), session.proof]) {
      assert.ok(!token.includes(half));
      assert.deepEqual(hub.filesWith(half), []);
    }
    assert.deepEqual(hub.filesWith(token), []);
  });

  test('is refused for a wrong, revoked or narrower one, and sets no cookie', async () => {
    const revoked = await member('refused');
    await admin.call('IdentityService/RevokeToken', { user: 'refused', client: 'laptop' });
    for (const [json, status] of [
      [{ token: `mcphub_${'0'.repeat(64)}` }, 401],
      [{ token: revoked }, 401],
      [{ token: await hub.token('ide') }, 403],
      [{ token: await hub.token('prometheus', '--scope', 'metrics') }, 403],
    ]) {
      const exchange = await trySignIn(hub, json);
      assert.deepEqual([errorOf(exchange).status, exchange.headers['set-cookie']], [status, undefined]);
    }
    for (const json of [{}, [], { token: 1 }, { token: '' }, { code: '' }]) {
      assert.ok([400, 401].includes((await trySignIn(hub, json)).status), JSON.stringify(json));
    }
  });

  test('needs no provider, and the hub says that it has none', async () => {
    assert.deepEqual(bodyOf(await request(hub, '/api/session').finished()), { signOn: false });
  });
});

describe('a session', () => {
  test('is listed as a token that lasts login-ttl', async (t) => {
    await hub.configureDuring(t, { 'login-ttl': '2d' });
    await signIn(hub, { token: await member('listed') });
    const [{ client, scope, expires }] = await sessionsOf('listed');
    assert.match(client, /^console-\w{6}$/);
    assert.deepEqual([scope, Math.round((Date.parse(expires) - Date.now()) / DAY_MS)], ['api', 2]);
  });

  test('expires no later than its token', async () => {
    await signIn(hub, { token: await member('visitor', { expires: '1h' }) });
    const [session, token] = await tokensOf('visitor');
    assert.deepEqual([session.console, session.expires], [true, token.expires]);
  });

  test('is the client console to rules and to the audit log, which has its beginning and its end', async (t) => {
    const token = await member('audited');
    const [session, text] = [await signIn(hub, { token }), freshMark()];
    await ruleDuring(t, hub, 'deny', 'fx__echo', '--client', 'console', '--when', 'text == no');
    const outcomeOf = async (caller, args) =>
      (await caller.call('GatewayService/CallTool', { name: 'fx__echo', arguments: JSON.stringify(args) })).outcome;
    assert.equal(await outcomeOf(session, { text }), 'ok');
    assert.equal(await outcomeOf(session, { text: 'no' }), 'refused');
    assert.equal(await outcomeOf(withToken(hub, token), { text: 'no' }), 'ok');
    await session.signOut();

    const records = await query(hub, ['--user', 'audited']);
    assert.deepEqual(
      records.map(({ kind, method, outcome }) => `${kind} ${method} ${outcome}`),
      [
        'hub console.sign-in ok',
        'call tools/call ok',
        'call tools/call refused',
        'call tools/call ok',
        'hub console.sign-out ok',
      ],
    );
    assertHas(records[1], { client: 'console', result: text });
  });

  test("has its user's present role", async () => {
    const session = await signIn(hub, { token: await member('rising') });
    assertHas(await session.error('IdentityService/ListUsers'), { status: 403 });
    await admin.call('IdentityService/EditUser', { name: 'rising', role: 'admin' });
    assert.ok((await session.call('IdentityService/ListUsers')).users.length > 1);
  });

  test("has its token's present profile", async () => {
    const session = await signIn(hub, { token: await member('narrowed') });
    assert.ok((await toolNames(session)).length > 1);
    await admin.call('IdentityService/EditToken', { user: 'narrowed', client: 'laptop', profile: 'narrow' });
    assert.deepEqual(await toolNames(session), ['fx__echo']);
  });

  test('outlasts a restart of the hub, and still ends with its token', async (t) => {
    const own = await startHub(t);
    const session = await signIn(own, { token: await tokenOf(own) });
    await own.down();
    await own.up([]);
    assert.equal(await session.pingStatus(), 200);
    await own.cli(['token', 'revoke', CLIENT]);
    assert.equal(await session.pingStatus(), 401);
  });
});

describe('a session ends, with its streams,', () => {
  const ends = {
    'at sign-out': (_, session) => session.signOut(),
    'when it is revoked': async (user) =>
      admin.call('IdentityService/RevokeToken', { user, client: (await sessionsOf(user))[0].client }),
    'when its token is revoked': (user) => admin.call('IdentityService/RevokeToken', { user, client: 'laptop' }),
    'when its token is replaced': (user) =>
      admin.call('IdentityService/CreateToken', { user, client: 'laptop', scope: 'api', replace: true }),
    'when its user is removed': (name) => admin.call('IdentityService/RemoveUser', { name }),
  };
  for (const [when, end] of Object.entries(ends)) {
    test(when, async (t) => {
      const user = freshMark();
      const session = await signIn(hub, { token: await member(user) });
      const { exchange } = await session.follow(t, 'ActivityService/WatchServers');
      await end(user, session);
      assertHas(await session.error('HubService/Ping'), { status: 401, code: 'unauthenticated' });
      assert.equal(errorOf(await exchange.finished()).code, 'unauthenticated');
      assert.deepEqual(await sessionsOf(user), []);
    });
  }

  test('after login-ttl', async (t) => {
    await hub.configureDuring(t, { 'login-ttl': '4s' });
    const session = await signIn(hub, { token: await member('brief') });
    const { exchange } = await session.follow(t, 'ActivityService/WatchServers');
    assert.equal(errorOf(await exchange.finished()).code, 'unauthenticated');
    assert.equal(await session.pingStatus(), 401);
  });
});

test('sign-out clears the cookie, and leaves the token and the other sessions', async () => {
  const token = await member('leaving');
  const [one, other] = [await signIn(hub, { token }), await signIn(hub, { token })];
  await one.signOut({ headers: { 'x-mcphub-proof': undefined } });
  assert.equal(await one.pingStatus(), 200, 'the cookie alone ended it');
  const exchange = await one.signOut();
  assert.deepEqual(bodyOf(exchange), {});
  assert.match(exchange.headers['set-cookie'][0], /^mcphub_\d+=;.*\bMax-Age=0\b/);
  assert.deepEqual([await other.pingStatus(), await withToken(hub, token).pingStatus()], [200, 200]);
});

test("signing in again replaces the browser's session", async () => {
  const token = await member('again');
  const first = await signIn(hub, { token });
  const second = await signIn(hub, { token }, first.headers);
  assert.deepEqual([await first.pingStatus(), await second.pingStatus()], [401, 200]);
  assert.equal((await sessionsOf('again')).length, 1);
});

test("a user's 21st session ends their oldest, and nobody else's", async () => {
  const bystander = await signIn(hub, { token: await member('bystander') });
  const [token, sessions] = [await member('collector'), []];
  while (sessions.length < 21) sessions.push(await signIn(hub, { token }));
  const statuses = await Promise.all([...sessions, bystander].map((session) => session.pingStatus()));
  assert.deepEqual(statuses, [401, ...Array(21).fill(200)]);
});

describe("a member's session", () => {
  const create = async (session, fields) => (await session.call('IdentityService/CreateToken', fields)).details;

  test('is kept to the profile of its token, as are the tokens that it makes', async () => {
    const session = await signIn(hub, { token: await member('bound', { profile: 'narrow' }) });
    assert.deepEqual(await toolNames(session), ['fx__echo']);
    assert.equal((await create(session, { client: 'ide' })).profile, 'narrow');
    assertHas(await session.error('IdentityService/CreateToken', { client: 'x', profile: 'wide' }), { status: 403 });
    for (const client of ['laptop', (await sessionsOf('bound'))[0].client]) {
      const { status } = await session.send('IdentityService/EditToken', { client, profile: '' }).finished();
      assert.notEqual(status, 200, client);
    }
    assert.deepEqual(await toolNames(session), ['fx__echo']);
  });

  test('makes tokens that expire with its token, and not with itself', async () => {
    const lasting = await signIn(hub, { token: await member('lasting') });
    assert.equal((await create(lasting, { client: 'ide' })).expires, '');
    const limited = await signIn(hub, { token: await member('limited', { expires: '30d' }) });
    const { expires } = (await tokensOf('limited')).find(({ client }) => client === 'laptop');
    assert.equal((await create(limited, { client: 'ide', expires: '90d' })).expires, expires);
  });

  test("lists only the member's own tokens and sessions", async () => {
    const session = await signIn(hub, { token: await member('private') });
    const { tokens } = await session.call('IdentityService/ListTokens');
    assert.deepEqual(
      tokens.map((token) => `${token.user} ${token.console}`),
      ['private true', 'private false'],
    );
  });
});

// These come last, since the hub answers every wrong credential late after so many.
describe('the two halves', () => {
  test("work only together, and not with another session's", async () => {
    const token = await member('halves');
    const [one, other] = [await signIn(hub, { token }), await signIn(hub, { token })];
    const attempts = [
      { cookie: undefined },
      { 'x-mcphub-proof': undefined },
      { 'x-mcphub-proof': other.proof },
      { cookie: one.cookie + one.proof, 'x-mcphub-proof': '' },
    ];
    assert.deepEqual(await Promise.all(attempts.map((headers) => one.pingStatus({ headers }))), [401, 401, 401, 401]);
    assert.equal(await one.pingStatus({ headers: { cookie: `theme=dark; mcphub_1=x; ${one.cookie}; z=1` } }), 200);
  });

  test('are no bearer token, alone or joined, and open neither MCP nor the metrics', async () => {
    const session = await signIn(hub, { token: await tokenOf(hub) });
    const [secret, { proof }] = [secretOf(session), session];
    const forms = [secret, proof, secret + proof, proof + secret].flatMap((text) => [text, `mcphub_${text}`]);
    const statusesWith = async (token) =>
      Promise.all([
        withToken(hub, token).send('HubService/Ping').finished(),
        trySignIn(hub, { token }),
        (await hub.host('modern', { token })).send('tools/list').finished(),
      ]).then((exchanges) => exchanges.map(({ status }) => status));
    assert.deepEqual(new Set((await Promise.all(forms.map(statusesWith))).flat()), new Set([401]));

    const host = await hub.host('modern', { token: undefined });
    assert.equal((await host.send('tools/list', {}, { headers: session.headers }).finished()).status, 401);
    assert.equal((await request(hub, '/metrics', { headers: { cookie: session.cookie } }).finished()).status, 401);
  });
});

test('sign-ins that come at once leave 20 sessions', async () => {
  const token = await member('crowd');
  await Promise.all(Array.from({ length: 26 }, () => signIn(hub, { token })));
  assert.equal((await sessionsOf('crowd')).length, 20);
});

test("a link whose token is gone leaves the browser's session as it is", async () => {
  const session = await signIn(hub, { token: await member('keeper') });
  const { token } = await session.call('IdentityService/CreateToken', { client: 'brief', scope: 'api' });
  const { code } = routeParameters(await linkFor(hub, token));
  await session.call('IdentityService/RevokeToken', { client: 'brief' });
  assert.equal((await trySignIn(hub, { code }, session.headers)).status, 401);
  assert.equal(await session.pingStatus(), 200);
});

test('console=off closes the pages, the JSON API and its streams, and nothing else', async (t) => {
  const own = await startHub(t);
  const api = await apiOf(own);
  const { exchange } = await api.follow(t, 'ActivityService/WatchServers');
  await own.configure({ console: 'off' });
  assert.match(errorOf(await exchange.finished()).message, /turned off/);
  for (const path of ['/', '/assets/app.js', '/api/session']) {
    assert.equal((await request(own, path).finished()).status, 404, path);
  }
  assert.equal(await api.pingStatus(), 404);
  assert.match(await own.fails(['console', '--print-url']), /console=on/);
  assert.deepEqual((await (await own.host('modern')).send('tools/list').result()).tools, []);
  await own.configure({ console: 'on' });
  assert.equal(await api.pingStatus(), 200);
});
