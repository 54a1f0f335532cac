// One-time links to the console, and `mcphub console`.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { assertHas } from '../permissions/support/audit-log.mjs';
import { actingAs } from '../permissions/support/callers.mjs';
import { newHub, sharedHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { newLaptop, newTeamHub, TEAM } from '../team/support/team.mjs';
import { apiOf, CLIENT, linkFor, newUser, routeParameters, signIn, tokenOf, trySignIn } from './support/api.mjs';

let admin;
const hub = sharedHub(async () => (admin = await apiOf(hub)));

/** `{code}` of a new link of a user's. */
const newCode = async (user) => routeParameters(await linkFor(hub, await tokenOf(hub, user)));
const statusWith = async (...args) => (await trySignIn(hub, ...args)).status;

describe('mcphub console', () => {
  const opened = join(hub.dir, 'opened');
  const withBrowser = { env: { BROWSER: join(hub.dir, 'browser') } };
  writeFileSync(withBrowser.env.BROWSER, `#!/bin/sh\necho "$1" >>'${opened}'\n`, { mode: 0o755 });

  test('prints a link with --print-url or --json, and otherwise opens it in the browser', async () => {
    const printed = await hub.cli(['console', '--print-url'], withBrowser);
    assert.match(printed, /^\S+\n$/);
    assert.ok(printed.startsWith(`${new URL(hub.endpoint).origin}/#/sign-in?code=`), printed);
    const { url, expires } = await hub.json(['console', '--print-url'], withBrowser);
    assert.equal(Math.ceil((Date.parse(expires) - Date.now()) / 60_000), 5);

    await hub.cli(['console'], withBrowser);
    const link = await waitFor('the browser to open', () => existsSync(opened) && readFileSync(opened, 'utf8'));
    assert.match(link, /^\S+\n$/);
    const { user } = await admin.call('HubService/Ping');
    for (const each of [printed, url, link]) {
      assertHas(await (await signIn(hub, routeParameters(each))).call('HubService/Ping'), { user, role: 'admin' });
    }
  });

  test('shows the link if there is no browser', async () => {
    const { status, stdout, stderr } = await hub.run(['console'], { env: { BROWSER: join(hub.dir, 'absent') } });
    assert.equal(status, 0, stderr);
    await signIn(hub, routeParameters((stdout + stderr).match(/http\S+/)[0]));
  });

  test('starts the hub', async (t) => {
    const own = await newHub(t).up();
    await own.down();
    const { url } = await own.json(['console', '--print-url']);
    await own.status();
    await signIn(own, routeParameters(url));
  });

  test('signs in as the user of MCPHUB_TOKEN, which must reach the API', async () => {
    await newUser(hub, 'dev');
    const { url } = await hub.json(['console', '--print-url'], actingAs(await tokenOf(hub, 'dev')));
    assert.equal((await signIn(hub, routeParameters(url))).user, 'dev');
    assert.match(await hub.fails(['console', '--print-url'], actingAs(await hub.token('ide'))), /only MCP/);
  });

  test("with --hub leads to a team's hub, whose cookie is Secure, and then to its public-url", async (t) => {
    const team = await newTeamHub(t).up();
    const laptop = newLaptop(t, team);
    await laptop.login(await team.member('dev'));
    const link = async () => new URL((await laptop.json(['console', '--print-url', ...TEAM])).url);
    assert.equal((await link()).origin, team.url);
    const session = await signIn(team, routeParameters(await link()));
    assert.equal(session.user, 'dev');
    assert.ok(session.attributes.includes('Secure'), session.attributes.join('; '));

    const publicUrl = team.url.replace('127.0.0.1', 'localhost');
    await laptop.login(await team.member('ops'), { as: 'named', url: publicUrl });
    assert.equal(new URL(await laptop.cli(['console', '--print-url', '--hub', 'named'])).origin, publicUrl);
    await team.configure({ 'public-url': publicUrl });
    assert.equal((await link()).origin, publicUrl);
  });
});

describe('a link', () => {
  test('works once, also when several use it at the same moment, and is in no file', async () => {
    const json = await newCode();
    const statuses = await Promise.all([1, 2, 3, 4].map(() => statusWith(json)));
    assert.deepEqual(statuses.sort(), [200, 401, 401, 401]);
    assert.deepEqual(hub.filesWith(json.code), []);
  });

  test('is worth nothing once altered, or as a token', async () => {
    const { code } = await newCode();
    const altered = `${code.slice(0, 5)}${code[5] === 'a' ? 'b' : 'a'}${code.slice(6)}`;
    assert.deepEqual([await statusWith({ code: altered }), await statusWith({ token: code })], [401, 401]);
    assert.equal(await statusWith({ code }), 200);
  });

  test('ends with the token that asked for it, as does its session', async () => {
    await newUser(hub, 'revoked');
    const [session, unused] = [await signIn(hub, await newCode('revoked')), await newCode('revoked')];
    await admin.call('IdentityService/RevokeToken', { user: 'revoked', client: CLIENT });
    assert.deepEqual([await session.pingStatus(), await statusWith(unused)], [401, 401]);
  });

  test('does not sign in a new user of the same name', async () => {
    await newUser(hub, 'replaced');
    const json = await newCode('replaced');
    await admin.call('IdentityService/RemoveUser', { name: 'replaced' });
    await admin.call('IdentityService/AddUser', { name: 'replaced', role: 'admin' });
    assert.equal(await statusWith(json), 401);
  });

  test('cannot be made in a session, which could otherwise go on for ever', async () => {
    const session = await signIn(hub, await newCode());
    assertHas(await session.error('ConsoleService/CreateConsoleLink'), { status: 403 });
  });

  test("does not replace another user's session, and is not spent by trying", async () => {
    await newUser(hub, 'sender');
    const [session, json] = [await signIn(hub, await newCode()), await newCode('sender')];
    const refused = await trySignIn(hub, json, session.headers);
    assert.deepEqual([refused.status, refused.headers['set-cookie']], [409, undefined]);
    assert.equal(await session.pingStatus(), 200);
    await session.signOut();
    assert.equal((await signIn(hub, json, session.headers)).user, 'sender');
  });

  test("replaces the same user's session", async () => {
    const first = await signIn(hub, await newCode());
    const second = await signIn(hub, await newCode(), first.headers);
    assert.deepEqual([await first.pingStatus(), await second.pingStatus()], [401, 200]);
  });
});
