// The commands that make profiles and bind tokens to them.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { actingAs, addListing, addUser, definition } from '../permissions/support/callers.mjs';
import { ruleDuring } from '../permissions/support/guards.mjs';
import { sharedHub } from '../support/hub.mjs';
import { namesOf, newToken, SEARCH_TOOLS, toolsOf } from './support/views.mjs';

const TOOLS = ['read_file', 'read_notes', 'write_file'].map((name) => definition(name));

let member;
const hub = sharedHub(async () => {
  for (const name of ['files', 'wiki']) await addListing(hub, name, TOOLS);
  member = await addUser(hub, 'member');
  await profile('create', 'reading', 'files__read_*');
});

const profile = (...args) => hub.cli(['profile', ...args]);
const listed = async (name, options) =>
  (await hub.json(['profile', 'list'], options)).profiles.find((entry) => entry.name === name);
const tokenOf = async (client) => (await hub.json(['token', 'list'])).tokens.find((entry) => entry.client === client);

describe('a profile', () => {
  test('is listed with its targets, its mode and how many tools it shows', async () => {
    await profile('create', 'mixed', 'files__write_file', 'wiki', '--mode', 'search');
    assertHas(await listed('reading'), { targets: ['files__read_*'], mode: 'all', toolCount: 2 });
    assertHas(await listed('mixed'), { targets: ['files__write_file', 'wiki'], mode: 'search', toolCount: 4 });
    assert.match(await profile('list'), /^mixed\b.*\bsearch\b/m);
  });

  test('keeps what an edit does not name', async () => {
    await profile('create', 'edited', 'files', '--mode', 'auto');
    for (const [args, targets, mode] of [
      [['--add', 'wiki__read_file', '--add', 'files'], ['files', 'wiki__read_file'], 'auto'],
      [['--mode', 'all'], ['files', 'wiki__read_file'], 'all'],
      [['--remove', 'files'], ['wiki__read_file'], 'all'],
      [['wiki', 'files__read_*'], ['wiki', 'files__read_*'], 'all'],
    ]) {
      await profile('edit', 'edited', ...args);
      const now = await listed('edited');
      assert.deepEqual([now.targets.sort(), now.mode], [targets.sort(), mode], args.join(' '));
    }
  });

  test('may name what is not there yet, with a warning, and shows it once it is', async () => {
    const { status, stderr } = await hub.run(['profile', 'create', 'early', 'files__read_file', 'later']);
    assert.equal(status, 0);
    assert.match(stderr, /^warning: .*later/m);
    assert.doesNotMatch(stderr, /read_file/);
    await addListing(hub, 'later', TOOLS);
    assert.equal((await listed('early')).toolCount, 4);
    await hub.cli(['remove', 'later']);
    assertHas(await listed('early'), { targets: ['files__read_file', 'later'], toolCount: 1 });
  });

  test('has at most 1,000 targets', async () => {
    const targets = Array.from({ length: 1000 }, (_, index) => `files__t${index}`);
    await profile('create', 'full', ...targets);
    assert.match(await hub.fails(['profile', 'edit', 'full', '--add', 'wiki']), /1,?000/);
    assert.match(await hub.fails(['profile', 'create', 'overfull', ...targets, 'wiki']), /1,?000/);
    assert.equal((await listed('full')).targets.length, 1000);
    await profile('remove', 'full');
  });

  test('is not removed while tokens are bound to it, which the error names', async () => {
    await profile('create', 'held', 'files');
    const first = await newToken(hub, '--profile', 'held');
    const second = await newToken(hub, '--profile', 'held', '--user', 'member');
    const error = await hub.fails(['profile', 'remove', 'held']);
    for (const { client } of [first, second]) assert.ok(error.includes(client), error);
    await hub.cli(['token', 'revoke', first.client]);
    await hub.cli(['token', 'edit', second.client, '--user', 'member', '--no-profile']);
    await profile('remove', 'held');
    assert.equal(await listed('held'), undefined);
  });

  test('is only listed by a member, with no targets and the count of what that member sees', async (t) => {
    await ruleDuring(t, hub, 'deny', 'files__read_notes', '--user', 'member');
    assertHas(await listed('reading', member.as), { targets: [], toolCount: 1 });
    assert.doesNotMatch(await hub.cli(['profile', 'list'], member.as), /files/);
    for (const args of [
      ['create', 'own', '*'],
      ['edit', 'reading', '--add', '*'],
      ['remove', 'reading'],
    ])
      assert.match(await hub.fails(['profile', ...args], member.as), /admin/);
    assert.equal((await listed('reading')).toolCount, 2);
  });

  test('leaves an audit record at each change', async () => {
    await profile('create', 'audited', 'files');
    await profile('edit', 'audited', '--mode', 'auto');
    await profile('remove', 'audited');
    assert.deepEqual(
      (await recordsWith(hub, 'audited')).map(({ method, outcome }) => `${method} ${outcome}`),
      ['Create', 'Edit', 'Remove'].map((verb) => `ProfileService.${verb}Profile ok`),
    );
  });
});

test('a bad command is refused, and changes nothing', async () => {
  const state = () => Promise.all(['profile', 'token'].map((group) => hub.json([group, 'list'])));
  const untouched = await state();
  for (const line of [
    'profile create Upper files',
    'profile create a/b files',
    'profile create reading wiki',
    'profile create no-targets',
    'profile create odd files --mode some',
    'profile edit absent --add files',
    'profile edit reading --add wiki --mode some',
    'profile remove absent',
    'token create new --profile absent',
    'token create new --tool-budget=-1',
    'token create new --tool-budget many',
    'token edit absent --profile reading',
    'token edit ide --user member --profile absent',
    'token edit ide --user member --profile reading --no-profile',
    'tools --profile absent',
  ]) {
    const { status, stderr } = await hub.run(line.split(' '));
    assert.ok([1, 2].includes(status), `${line} exited with ${status}`);
    assert.match(stderr, /^error: \S/m, line);
  }
  assert.deepEqual(await state(), untouched);
});

describe('a token', () => {
  test('is edited in place, one field at a time', async () => {
    const { client, token } = await newToken(hub, '--profile', 'reading', '--tool-budget', '40');
    const host = await hub.host('modern', { token });
    const { fingerprint, created } = await tokenOf(client);
    assert.ok(fingerprint && !token.includes(fingerprint));
    for (const [flags, bound, toolBudget, shown] of [
      [['--tool-budget', '5'], 'reading', 5, 2],
      [['--no-profile'], '', 5, SEARCH_TOOLS.length],
      [['--tool-budget', 'off'], '', 0, 6],
      [['--profile', 'reading'], 'reading', 0, 2],
    ]) {
      await hub.cli(['token', 'edit', client, ...flags]);
      assertHas(await tokenOf(client), { profile: bound, toolBudget, fingerprint, created, host: false });
      assert.equal((await host.tools()).length, shown, flags.join(' '));
    }
  });

  test('of scope api is narrowed on the command line too, and cannot lift that as a member', async () => {
    const { client, token } = await newToken(hub, '--profile', 'reading', '--scope', 'api', '--user', 'member');
    const as = actingAs(token);
    await profile('create', 'wide', '*');
    await hub.fails(['token', 'edit', client, '--user', 'member', '--no-profile'], as);
    for (const flags of [[], ['--profile', 'wide'], ['--search', 'read write file']]) {
      const { tools } = await hub.json(['tools', ...flags], as);
      assert.deepEqual(namesOf(tools), ['files__read_file', 'files__read_notes'], flags.join(' '));
    }
    assert.equal(await hub.cli(['call', 'files__read_file'], as), 'read_file\n');
    assert.match(await hub.fails(['call', 'files__write_file'], as), /unknown tool/i);
    const bridge = await hub.bridge('modern', { args: ['--profile', 'wide'], env: { ...hub.env, ...as.env } }).open();
    assert.deepEqual(await toolsOf(bridge), ['files__read_file', 'files__read_notes']);
  });
});

test('to a member, tools of a hidden server fails as for an unknown one', async (t) => {
  await ruleDuring(t, hub, 'deny', 'wiki', '--user', 'member');
  const errorFor = async (server) => (await hub.fails(['tools', server], member.as)).replaceAll(server, 'NAME');
  assert.equal(await errorFor('wiki'), await errorFor('absent'));
  assert.equal((await hub.json(['tools', 'files'], member.as)).tools.length, TOOLS.length);
});

test('tools --profile shows the real tools of that profile, whatever its mode', async () => {
  await profile('create', 'searched', 'wiki__write_file', '--mode', 'search');
  assert.deepEqual(namesOf((await hub.json(['tools', '--profile', 'searched'])).tools), ['wiki__write_file']);
});

test('a profile, the tokens bound to it and the sessions at its route survive a crash', async () => {
  const hosts = [
    await hub.host('modern', await newToken(hub, '--profile', 'reading')),
    await hub.host('legacy', { path: '/profiles/reading/mcp' }),
  ];
  await hub.kill();
  await hub.up();
  for (const host of hosts) assert.deepEqual(await toolsOf(host), ['files__read_file', 'files__read_notes']);
});
