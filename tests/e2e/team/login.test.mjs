// Signing in to a hub from another machine, and aiming commands at it.
import assert from 'node:assert/strict';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { findings } from '../hosts/support/findings.mjs';
import { Terminal } from '../packages/support/terminal.mjs';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { actingAs } from '../permissions/support/callers.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { makeAuthority } from '../support/certificates.mjs';
import { freeAddress } from '../support/ports.mjs';
import { waitUntilEnded } from '../support/processes.mjs';
import { ADMIN_ONLY, LOCAL, newLaptop, newTeamHub, savePair, sharedTeamHub, TEAM } from './support/team.mjs';

const tokens = {};
const hub = sharedTeamHub(async () => {
  await hub.addFixture('fx', ['--prompt', 'greet']);
  tokens.dev = await hub.member('dev');
  tokens.ops = await hub.member('ops', { role: 'admin' });
});

async function laptopOf(t, user) {
  const laptop = newLaptop(t, hub);
  await laptop.login(tokens[user]);
  return laptop;
}

const loginFile = (laptop) => join(laptop.home, 'hubs/team.login');
const assertNoLocalHub = (laptop) => assert.ok(!existsSync(join(laptop.home, 'store')), 'a local hub was started');

describe('login', () => {
  test('stores the token privately, hubs lists it, and logout forgets it without revoking it', async (t) => {
    const laptop = newLaptop(t, hub);
    const { stdout, stderr } = await laptop.run(laptop.loginArgs(), { input: `${tokens.dev}\n` });
    assert.match(stdout, /\bdev\b.*\bmember\b/, stderr);
    assert.deepEqual(laptop.filesWith(tokens.dev), [loginFile(laptop)]);
    assert.equal(statSync(loginFile(laptop)).mode & 0o777, 0o600);
    const listed = [await laptop.cli(['hubs']), await laptop.cli(['hubs', '--json'])];
    for (const text of listed) assert.match(text, /team.*127\.0\.0\.1/);
    assert.ok(![stdout, stderr, ...listed].join().includes(tokens.dev));

    await laptop.cli(['logout', 'team']);
    assert.deepEqual(laptop.filesWith(tokens.dev), []);
    assert.match(await laptop.fails(['tools', ...TEAM]), /team[^]*mcphub login/);
    assert.match(await laptop.fails(['logout', 'team']), /team/);
    assert.equal((await laptop.login(tokens.dev)).user, 'dev');
    assertNoLocalHub(laptop);
  });

  test('takes the endpoint, a name or the admin address, and --admin', async (t) => {
    const laptop = newLaptop(t, hub);
    for (const url of [hub.endpoint, hub.url.replace('127.0.0.1', 'localhost'), `https://${hub.adminAddress}`])
      assertHas(await laptop.login(tokens.ops, { url }), { endpoint: hub.endpoint, user: 'ops', role: 'admin' });
    const args = [...laptop.loginArgs(), '--admin', hub.adminAddress];
    assertHas(await laptop.json(args, { input: tokens.dev }), { user: 'dev', role: 'member' });
  });

  test('does not show a token that is typed', async (t) => {
    const laptop = newLaptop(t, hub);
    const terminal = new Terminal(t, laptop, laptop.loginArgs());
    await terminal.answer(/token/i, `${tokens.dev}\n`);
    assert.equal(await terminal.status(), 0, terminal.screen);
    assert.ok(!terminal.screen.includes(tokens.dev));
  });

  test('that fails says why, and leaves the earlier one', async (t) => {
    const laptop = await laptopOf(t, 'dev');
    const before = laptop.read(loginFile(laptop));
    for (const [input, options, message] of [
      ['mcphub_wrong', {}, /token/],
      ['', {}, /token/],
      [await hub.token('ide', '--user', 'dev'), {}, /scope api/],
      [tokens.ops, { ca: null }, /certificate[^]*--ca/],
      [tokens.ops, { ca: makeAuthority(laptop.dir, 'stranger').file }, /certificate/],
      [tokens.ops, { ca: laptop.path('missing.pem') }, /missing\.pem/],
      [tokens.ops, { url: `https://${await freeAddress()}` }, /reach|connect/],
      [tokens.ops, { as: '../team' }, /name/],
    ]) {
      const { status, stderr } = await laptop.run(laptop.loginArgs(options), { input });
      assert.notEqual(status, 0, JSON.stringify(options));
      assert.match(stderr, message);
    }
    assert.equal(laptop.read(loginFile(laptop)), before);
    assert.deepEqual(laptop.filesWith(tokens.ops), []);
  });

  test('refuses a certificate for another name', async (t) => {
    const other = newTeamHub(t);
    savePair(other.dir, other.authority.issue(LOCAL.replace('IP:127.0.0.1,', '')));
    const input = await (await other.up()).member('dev');
    const laptop = newLaptop(t, other);
    for (const flags of [[], ['--admin', other.adminAddress]])
      assert.match(await laptop.fails([...laptop.loginArgs(), ...flags], { input }), /certificate/);
  });
});

describe('--hub', () => {
  test('makes a member their user, whatever MCPHUB_TOKEN says', async (t) => {
    const [laptop, text] = [await laptopOf(t, 'dev'), freshMark()];
    const call = ['call', 'fx__echo', JSON.stringify({ text })];
    assert.equal((await laptop.cli([...call, ...TEAM], actingAs(tokens.ops))).trim(), text);
    assertHas((await recordsWith(hub, text)).at(-1), { user: 'dev', client: 'laptop', outcome: 'ok' });
    assert.match(await laptop.cli([...TEAM, 'prompts']), /greet/);
    assert.ok((await laptop.cli(['audit', '--json', ...TEAM])).includes(text));
    assert.match(await laptop.fails(['user', 'list', ...TEAM], actingAs(tokens.ops)), ADMIN_ONLY);
    assertNoLocalHub(laptop);
  });

  test("lets an admin run the hub, and sends nothing of the laptop's surroundings", async (t) => {
    const laptop = await laptopOf(t, 'ops');
    await laptop.cli(['secret', 'set', 'key', ...TEAM], { input: 'short' });
    const { command } = hub.fixture('added');
    await laptop.cli(['add', 'added', ...TEAM, '--env', 'KEY=${secret:key}', '--', ...command]);
    const process = await hub.whoami('added');
    assert.equal(process.env.KEY, 'short');
    assert.ok(!JSON.stringify(process).includes(laptop.dir), JSON.stringify(process));
    assert.equal((await laptop.json(['status', ...TEAM])).pid, hub.pid);
    assert.match(await laptop.cli(['audit', 'verify', ...TEAM]), /intact/);
    assert.ok((await findings(laptop, 'server added', { flags: ['--quick', ...TEAM] })).length > 0);
    assertNoLocalHub(laptop);
  });

  test('completes the names of hubs, and from the hub that is named', async (t) => {
    const laptop = await laptopOf(t, 'dev');
    const offered = (...words) => laptop.cli(['__complete', ...words]);
    assert.match(await offered('tools', '--hub', ''), /^team\b/m);
    assert.match(await offered('logout', ''), /^team\b/m);
    assert.match(await offered('call', ...TEAM, 'fx__e'), /^fx__echo\b/m);
    assertNoLocalHub(laptop);
  });

  test('stops the hub only when confirmed, and never starts one', async (t) => {
    const laptop = await laptopOf(t, 'ops');
    assert.equal((await laptop.run(['up', ...TEAM])).status, 2);
    assert.match(await laptop.fails(['down', ...TEAM]), /--yes/);
    await hub.status();
    await laptop.cli(['down', '--yes', ...TEAM]);
    await waitUntilEnded(hub.pid);
    hub.pid = undefined;
    assert.match(await laptop.fails(['tools', ...TEAM]), /did not answer/);
    assertNoLocalHub(laptop);
    await hub.up([]);
    assert.match(await laptop.cli(['tools', ...TEAM]), /fx__echo/);
  });
});
