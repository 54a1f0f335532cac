// `mcphub login` through the identity provider.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { sendJson } from '../packages/support/loopback.mjs';
import { Terminal } from '../packages/support/terminal.mjs';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { waitFor } from '../support/wait.mjs';
import { Browser } from './support/browser.mjs';
import { newKey, now, startProvider } from './support/provider.mjs';
import { sharedSignOnHub, STAFF } from './support/sign-on.mjs';
import { ADMIN_ONLY, newLaptop, TEAM } from './support/team.mjs';

const DAY_MS = 24 * 3600_000;

const hub = sharedSignOnHub(() => hub.addFixture('fx', [], { settings: { instances: 'shared' } }));
const { provider } = hub;

/** A laptop whose `$BROWSER` only notes the link, which `opened()` waits for. */
function laptopFor(t) {
  const laptop = newLaptop(t, hub);
  laptop.env.BROWSER = laptop.put('browser', '#!/bin/sh\necho "$1" >>"$HOME/opened"\n', 0o755);
  const noted = () => existsSync(laptop.path('opened')) && laptop.read('opened').trim();
  return Object.assign(laptop, { noted, opened: () => waitFor('the browser to open', noted) });
}

/** Where the CLI waits for the browser. */
const backOf = (link) => `http://127.0.0.1:${link.searchParams.get('port')}/`;

function start(t, laptop, flag) {
  const running = laptop.launch([...laptop.loginArgs(), flag]);
  t.after(() => running.child.kill('SIGKILL'));
  return running;
}

/** Starts a `login --print-url`, and waits for its link. */
async function begin(t) {
  const laptop = laptopFor(t);
  const running = start(t, laptop, '--print-url');
  const line = await waitFor(
    () => `the link; ${running.stderr}`,
    () => running.stdout.match(/^.*(?=\n)/)?.[0],
  );
  const link = new URL(line);
  return { laptop, running, link, back: backOf(link) };
}

/** Signs in with `browser`, and returns the laptop. */
async function signedIn(t, browser) {
  const { laptop, running, link } = await begin(t);
  const page = await browser.open(link);
  assert.equal(page.status, 200, page.text);
  const { status, stderr } = await running.done;
  assert.equal(status, 0, stderr);
  return laptop;
}

/** A sign-in that must fail and store nothing. Returns the CLI's stderr. */
async function refused(t, browser) {
  const { laptop, running, link } = await begin(t);
  const page = await browser.open(link);
  await waitFor(
    () => `the CLI to hear of the failure; the browser shows ${page.text}`,
    () => running.child.exitCode !== null,
  );
  const { status, stderr } = await running.done;
  assert.equal(status, 1, stderr);
  assert.ok(!existsSync(join(laptop.home, 'hubs/team.login')));
  return stderr;
}

const tokensOf = async (name) => (await hub.json(['token', 'list'])).tokens.filter(({ user }) => user === name);

describe('login', () => {
  test('opens the browser, and commands with --hub then act as the member that a host is too', async (t) => {
    const [laptop, browser, text] = [laptopFor(t), hub.browser('dev'), freshMark()];
    const running = start(t, laptop, '--json');
    assert.equal((await browser.open(await laptop.opened())).status, 200);
    assertHas(JSON.parse((await running.done).stdout), { user: 'dev', role: 'member' });
    const asked = browser.visited.find(({ origin }) => origin === provider.url).searchParams;
    assert.deepEqual(asked.get('scope').split(' ').sort(), ['email', 'mcp', 'openid', 'profile']);
    assert.deepEqual(
      [asked.get('code_challenge_method'), asked.get('redirect_uri')],
      ['S256', `${hub.url}/oauth/callback`],
    );

    const [token] = await tokensOf('dev');
    assert.match(token.client, /^login-\w{6}$/);
    assert.equal(token.scope, 'api');
    assert.equal(Math.round((Date.parse(token.expires) - Date.now()) / DAY_MS), 7);
    assert.equal((await laptop.cli(['call', 'fx__echo', JSON.stringify({ text }), ...TEAM])).trim(), text);
    assertHas((await recordsWith(hub, text)).at(-1), { user: 'dev', client: token.client });
    assert.match(await laptop.fails(['user', 'list', ...TEAM]), ADMIN_ONLY);
    assert.equal(await hub.statusOf(await hub.jwt('dev')), 200);
    assertHas((await recordsWith(hub, 'sign-on.login')).at(-1), { user: 'dev', outcome: 'ok' });
    assert.deepEqual(hub.filesWith(provider.grants.at(-1).body.id_token), []);
  });

  test('on two laptops gives two tokens that last login-ttl, and the hub registers only once', async (t) => {
    await hub.configureDuring(t, { 'login-ttl': '2d' });
    await hub.cli(['user', 'add', 'ops', '--role', 'admin', '--subject', 'id-ops']);
    const laptops = [await signedIn(t, hub.browser('ops')), await signedIn(t, hub.browser('ops'))];
    for (const laptop of laptops) {
      assert.match(await laptop.cli(['user', 'list', ...TEAM]), /ops/);
      assert.ok(!laptop.noted(), '--print-url opened the browser');
    }
    const days = (await tokensOf('ops')).map(({ expires }) => Math.round((Date.parse(expires) - Date.now()) / DAY_MS));
    assert.deepEqual(days, [2, 2]);
    assert.equal(provider.registrations.length, 1);
  });

  test('takes a token from stdin, or from the prompt with --with-token', async (t) => {
    const [laptop, token] = [laptopFor(t), await hub.member('robot')];
    assert.equal((await laptop.login(token)).user, 'robot');
    const terminal = new Terminal(t, laptop, [...laptop.loginArgs(), '--with-token']);
    await terminal.answer(/token/i, `${token}\n`);
    assert.equal(await terminal.status(), 0, terminal.screen);
    assert.ok(!laptop.noted());
  });

  test('at a terminal takes the address that a browser on another machine ended at', async (t) => {
    const laptop = laptopFor(t);
    const terminal = new Terminal(t, laptop, laptop.loginArgs());
    const link = new URL(await laptop.opened());
    const address = await hub.browser('faraway').openUntil(link, backOf(link));
    await terminal.answer(/^/, `${address}\n`);
    assert.equal(await terminal.status(), 0, terminal.screen);
    assert.match(await laptop.cli(['hubs']), /faraway/);
  });

  test('gets the groups from userinfo if the ID token lacks them', async (t) => {
    provider.configure({ claimsInIdToken: false });
    t.after(() => provider.configure({ claimsInIdToken: true }));
    await signedIn(t, hub.browser('terse', { groups: [STAFF, 'writers'] }));
    assertHas(await hub.listed('terse'), { subject: 'id-terse', signOnGroups: [STAFF, 'writers'] });
  });

  test('uses the client that an admin registered, with its secret', async (t) => {
    const client = { client_id: 'hub', client_secret: freshMark(), redirect_uris: [`${hub.url}/oauth/callback`] };
    provider.configure({ registration: false, clients: [client] });
    t.after(() => provider.configure({ registration: true, clients: [] }));
    await hub.setSecret('sign-on', client.client_secret);
    await hub.configureDuring(t, { 'oidc-client-id': 'hub', 'oidc-client-secret': '${secret:sign-on}' });
    const browser = hub.browser('prior');
    await signedIn(t, browser);
    assert.ok(browser.visited.some(({ searchParams }) => searchParams.get('client_id') === 'hub'));
    assert.equal(await hub.statusOf(provider.grants.at(-1).body.id_token), 401, 'an ID token is no access token');
    assert.match(await hub.fails(['secret', 'remove', 'sign-on']), /oidc-client-secret/);
  });
});

describe('login fails and says why', () => {
  test('when the provider refuses, or the person is outside oidc-groups', async (t) => {
    assert.match(await refused(t, new Browser('nobody', hub.tls)), /access_denied|no such account/);
    assert.match(await refused(t, hub.browser('guest', { groups: ['guests'] })), /group/);
    assert.equal(await hub.listed('guest'), undefined);
  });

  test('when the provider takes no registration, and no client is set', async (t) => {
    const closed = await startProvider(t, { registration: false });
    await hub.changeDuring(t, { 'oidc-issuer': closed.url });
    const stderr = await refused(t, hub.browser('early'));
    for (const text of ['oidc-client-id', `${hub.url}/oauth/callback`]) assert.ok(stderr.includes(text), stderr);
  });

  test('when the provider is down', async (t) => {
    const [browser, { running, link }] = [hub.browser('unlucky'), await begin(t)];
    const callback = await browser.openUntil(link, `${hub.url}/oauth/callback`);
    await provider.stop();
    await browser.open(callback).finally(() => provider.listen());
    const { status, stderr } = await running.done;
    assert.equal(status, 1);
    assert.match(stderr, /reach|connect/);
  });

  test('when the ID token is for another nonce or client, expired or not signed by the provider', async (t) => {
    t.after(() => (provider.intercept = undefined));
    const answerWith = (claims, options) => {
      let asked;
      provider.intercept = ({ path, query }, response) => {
        if (path === '/auth') asked = query;
        if (path !== '/token') return false;
        const signing = hub.jwt('forged', { aud: asked.client_id, nonce: asked.nonce, ...claims }, options);
        return signing.then((id_token) =>
          sendJson(response, 200, { access_token: 'x', token_type: 'Bearer', id_token }),
        );
      };
    };
    for (const fault of [[{ nonce: 'other' }], [{ aud: 'other' }], [{ exp: now() - 1 }], [{}, { key: newKey() }]]) {
      answerWith(...fault);
      assert.match(await refused(t, hub.browser('forged')), /token/);
    }
    assert.equal(await hub.listed('forged'), undefined);
    answerWith({});
    await signedIn(t, hub.browser('forged'));
  });
});

describe('the flow', () => {
  test('sends a code only to a loopback port', async (t) => {
    const { link } = await begin(t);
    for (const port of ['', '80', '70000', '1024@127.0.0.2']) {
      link.searchParams.set('port', port);
      const { status, headers } = await hub.request(link);
      assert.deepEqual([status, headers.location], [400, undefined], port);
    }
  });

  test("gives a token for a code once, and only to the holder of the code's verifier", async (t) => {
    const [{ link, back }, verifier] = [await begin(t), 'v'.repeat(64)];
    link.searchParams.set('challenge', createHash('sha256').update(verifier).digest('base64url'));
    const newCode = async () => (await hub.browser('careful').openUntil(link, back)).searchParams.get('code');
    const redeem = async (code, code_verifier) => {
      const body = `${new URLSearchParams({ code, code_verifier })}`;
      const headers = { 'content-type': 'application/x-www-form-urlencoded' };
      return (await hub.request('/oauth/token', { method: 'POST', headers, body })).status;
    };
    assert.equal(await redeem(await newCode(), 'w'.repeat(64)), 400);
    assert.deepEqual(await tokensOf('careful'), []);
    const code = await newCode();
    assert.deepEqual([await redeem(code, verifier), await redeem(code, verifier)], [200, 400]);
  });

  test('takes a callback once, and the CLI waits on past an answer with another state', async (t) => {
    const [browser, { running, link, back }] = [hub.browser('patient'), await begin(t)];
    const callback = await browser.openUntil(link, `${hub.url}/oauth/callback`);
    const answer = await browser.openUntil(callback, back);
    assert.equal((await browser.openUntil(callback, back)).searchParams.get('code'), null);
    assert.notEqual((await browser.open(`${back}?code=stray&state=other`)).status, 200);
    await browser.open(answer);
    assert.equal((await running.done).status, 0, running.stderr);
  });

  test('ends if the answer names another issuer', async (t) => {
    const [browser, { link }] = [hub.browser('mixed'), await begin(t)];
    const callback = await browser.openUntil(link, `${hub.url}/oauth/callback`);
    callback.searchParams.set('iss', 'http://127.0.0.1:1');
    assert.deepEqual(await provider.requestsDuring(() => browser.open(callback)), []);
    assert.equal(await hub.listed('mixed'), undefined);
  });
});

test('its token, and those made with it, are refused while the user is known to be outside oidc-groups', async (t) => {
  const laptop = await signedIn(t, hub.browser('leaver'));
  const signedInAt = now();
  const made = (await laptop.cli(['token', 'create', 'ide', ...TEAM])).trim();
  const given = await hub.token('script', '--user', 'leaver');
  const stream = await (await hub.host('modern', { token: made })).listen();

  assert.equal(await hub.statusOf(await hub.jwt('leaver', { groups: [], iat: signedInAt + 1 })), 403);
  await stream.finished();
  assert.match(await laptop.fails(['tools', ...TEAM]), /mcphub login/);
  assert.deepEqual([await hub.statusOf(made), await hub.statusOf(given)], [401, 200]);
});

test('its token stays refused once the user is linked to someone else, who has signed in', async (t) => {
  await hub.cli(['user', 'add', 'chief', '--role', 'admin', '--subject', 'id-mistaken']);
  const laptop = await signedIn(t, hub.browser('mistaken'));
  await hub.cli(['user', 'edit', 'chief', '--subject', 'id-intended']);
  assert.equal(await hub.statusOf(await hub.jwt('intended')), 200);
  assert.match(await laptop.fails(['user', 'list', ...TEAM]), /token|sign-on/);
});

test('the tokens that an admin makes for themselves end with their sign-on, but not those for others', async (t) => {
  await hub.cli(['user', 'add', 'boss', '--role', 'admin', '--subject', 'id-boss']);
  await hub.cli(['user', 'add', 'builder']);
  const laptop = await signedIn(t, hub.browser('boss'));
  const make = async (...flags) => (await laptop.cli(['token', 'create', 'ci', ...flags, ...TEAM])).trim();
  const [own, given] = [await make(), await make('--user', 'builder')];
  assert.equal(await hub.statusOf(own), 200);
  assert.equal(await hub.statusOf(await hub.jwt('boss', { groups: [], iat: now() + 1 })), 403);
  assert.deepEqual([await hub.statusOf(own), await hub.statusOf(given)], [401, 200]);
});

test('down does not wait for a provider that hangs', async (t) => {
  const { link } = await begin(t);
  const hold = provider.hold(({ path }) => path === '/token');
  t.after(() => hold.release());
  const visit = hub.browser('stuck').open(link).catch(() => {});
  await hold.reached();
  const began = Date.now();
  await hub.down();
  assert.ok(Date.now() - began < 8000);
  await visit;
  await hub.up([]);
});
