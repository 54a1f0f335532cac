// Which entries `import` takes for the same server, and what it names each.
import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import { listRules } from '../permissions/support/callers.mjs';
import { imported, importDesk, importServers, local, outcomes, putServers, serverNames } from './support/importing.mjs';
import { HOST_NAMES, HOSTS } from './support/known-hosts.mjs';

const desk = importDesk();
const counted = ({ entries }, wanted) => entries.filter(({ outcome }) => outcome === wanted).length;

test('one server in every host becomes one, and a second import changes nothing', async () => {
  const env = { API_TOKEN: 'not-a-real-token', REGION: 'north' };
  for (const host of HOST_NAMES) putServers(desk, host, { notes: HOSTS[host].stdio('node', [desk.program], env) });
  const first = await imported(desk);
  assert.deepEqual([counted(first, 'imported'), counted(first, 'merged')], [1, HOST_NAMES.length - 1]);
  assert.deepEqual([await serverNames(desk), (await desk.secrets()).length], [['notes'], 1]);

  const state = async () => [
    (await desk.whoami('notes')).pid,
    await serverNames(desk),
    await desk.json(['secret', 'list']),
  ];
  const before = await state();
  assert.deepEqual(
    outcomes(await imported(desk)),
    HOST_NAMES.map(() => 'notes existing notes'),
  );
  assert.deepEqual(await state(), before);
});

test('entries are compared after expansion, and the order of variables does not count', async () => {
  const servers = {
    spelled: local(desk, ['north'], { env: { A: '1', B: '2' } }),
    expanded: local(desk, ['${env:REGION}'], { env: { B: '2', A: '1' }, timeout: 30 }),
  };
  const report = await importServers(desk, servers, [], { env: { REGION: 'north' } });
  assert.deepEqual(outcomes(report), ['spelled imported spelled', 'expanded merged spelled']);
});

test('npx -y, @latest, a trailing slash and the case of a header make no difference', async () => {
  const remote = await desk.remote('remote');
  desk.put('../programs/npx', `#!/bin/sh\nexec node ${desk.program} "$@"\n`, 0o755);
  const npx = (...args) => ({ command: 'npx', args });
  const report = await importServers(desk, {
    yes: npx('-y', '@acme/notes', 'x'),
    latest: npx('@acme/notes@latest', 'x'),
    pinned: npx('-y', '@acme/notes@1.0.0', 'x'),
    own: npx('@acme/notes', 'x', '-y'),
    plain: { url: remote.url, headers: { 'X-Team': 'blue' } },
    slash: { url: `${remote.url}/`, headers: { 'x-team': 'blue' } },
  });
  assert.deepEqual(outcomes(report), [
    'yes imported yes',
    'latest merged yes',
    'pinned imported pinned',
    'own imported own',
    'plain imported plain',
    'slash merged plain',
  ]);
});

test('any other difference makes another server', async () => {
  const url = (await desk.remote('remote')).url;
  const servers = {
    base: local(desk, ['a', 'b']),
    order: local(desk, ['b', 'a']),
    joined: local(desk, ['a b']),
    variable: local(desk, ['a', 'b'], { env: { A: '1' } }),
    folder: local(desk, ['a', 'b'], { cwd: desk.folder('other') }),
    work: { url, headers: { Authorization: 'Bearer the-work-account' } },
    home: { url, headers: { Authorization: 'Bearer the-home-account' } },
    query: { url: `${url}?team=blue`, headers: { Authorization: 'Bearer the-home-account' } },
  };
  const report = await importServers(desk, servers, ['--dry-run']);
  assert.deepEqual(
    outcomes(report),
    Object.keys(servers).map((name) => `${name} imported ${name}`),
  );
});

test('the same relative path in two projects is two servers', async () => {
  const entry = { command: 'node', args: ['server.mjs'] };
  const files = ['shop', 'blog'].map((project) => {
    desk.put(`${project}/server.mjs`, '');
    return putServers(desk, 'claude-code', { app: entry }, { project });
  });
  assert.deepEqual(outcomes(await imported(desk, [...files, '--dry-run'])), ['app imported app', 'app imported app-2']);
});

test("the same command under two of Claude Code's projects is two servers, each in its project", async () => {
  const folders = [desk.folder('shop'), desk.folder('blog')];
  const projects = Object.fromEntries(folders.map((folder) => [folder, { mcpServers: { app: local(desk) } }]));
  putServers(desk, 'claude-code', {}, { projects });
  assert.deepEqual(outcomes(await imported(desk)), ['app imported app', 'app imported app-2']);
  assert.deepEqual([(await desk.whoami('app')).cwd, (await desk.whoami('app-2')).cwd], folders);
});

test('a taken name gets a number, and each server keeps its own credential', async () => {
  await desk.cli(['add', 'mail', '--env', 'MAIL_TOKEN=added-by-hand', '--', 'node', desk.program]);
  const accounts = { cursor: 'the-work-account', zed: 'the-home-account' };
  for (const [host, MAIL_TOKEN] of Object.entries(accounts))
    putServers(desk, host, { mail: local(desk, [], { env: { MAIL_TOKEN } }) });

  assert.deepEqual(outcomes(await imported(desk, ['cursor', 'zed'])), ['mail imported mail-2', 'mail imported mail-3']);
  for (const [server, token] of Object.entries({
    mail: 'added-by-hand',
    'mail-2': accounts.cursor,
    'mail-3': accounts.zed,
  }))
    assert.equal((await desk.whoami(server)).env.MAIL_TOKEN, token);
  assert.deepEqual(outcomes(await imported(desk, ['zed', 'cursor'])), ['mail existing mail-3', 'mail existing mail-2']);
});

test('a server that was added by hand is recognised, also through its secrets', async () => {
  const remote = await desk.remote('remote');
  await desk.setSecret('mine', 'not-a-real-token');
  await desk.cli(['add', 'near', '--env', 'API_TOKEN=${secret:mine}', '--', 'node', desk.program]);
  await desk.cli(['add', 'far', '--url', remote.url, '--header', 'Authorization: Bearer ${secret:mine}']);
  putServers(desk, 'cursor', {
    a: local(desk, [], { env: { API_TOKEN: 'not-a-real-token' } }),
    b: { url: remote.url, headers: { Authorization: 'Bearer not-a-real-token' } },
  });
  assert.deepEqual(outcomes(await imported(desk)), ['a existing near', 'b existing far']);
  assert.deepEqual(await desk.secrets(), ['mine']);
});

test('a server that any host has turned on is on', async () => {
  const report = await importServers(desk, { off: local(desk, [], { disabled: true }), on: local(desk) });
  assert.equal(counted(report, 'merged'), 1);
  assert.notEqual((await desk.server(report.named.on.server)).state, 'stopped');
});

test('an enabled entry whose copy in the hub is stopped brings a warning', async () => {
  const servers = { notes: local(desk, [], { disabled: true }) };
  await importServers(desk, servers);
  assert.deepEqual((await importServers(desk, servers)).named.notes.warnings, []);
  putServers(desk, 'cursor', { notes: local(desk) });
  assert.match((await desk.run(['import'])).stderr, /^warning: notes: .*stopped.*mcphub start notes$/m);
  assert.equal((await desk.server('notes')).state, 'stopped');
});

describe('a tool that a host left out', () => {
  const denials = async () => (await listRules(desk)).filter(({ kind }) => kind === 'deny');
  const rulesInHub = async () => (await denials()).map(({ text }) => text).sort();
  afterEach(async () => Promise.all((await denials()).map(({ id }) => desk.cli(['rules', 'remove', id]))));

  test('is denied to everyone only if every copy left it out', async () => {
    putServers(desk, 'kiro', { notes: local(desk, [], { disabledTools: ['exit', 'spawn'] }) });
    putServers(desk, 'gemini', { notes: local(desk, [], { excludeTools: ['exit'] }) });
    const expected = ['deny notes__exit', 'deny notes__spawn --client kiro'];
    const { entries } = await imported(desk);
    assert.deepEqual(entries.flatMap(({ rules }) => rules).sort(), expected);
    assert.deepEqual(await rulesInHub(), expected);
  });

  test('by including only others is denied to that host alone, if another has them all', async () => {
    putServers(desk, 'gemini', { notes: local(desk, [], { includeTools: ['echo'] }) });
    putServers(desk, 'cursor', { notes: local(desk) });
    await imported(desk);
    const toolsOf = async (client) =>
      (await desk.host('modern', { token: await desk.token(client) })).toolNames('notes');
    assert.deepEqual(await toolsOf('gemini'), ['notes__echo']);
    assert.ok((await toolsOf('cursor')).includes('notes__exit'));
    for (const client of ['gemini', 'cursor']) await desk.cli(['token', 'revoke', client]);
  });

  test('is denied to that host alone if the hub had the server, and the rule is printed', async () => {
    await importServers(desk, { notes: local(desk) });
    putServers(desk, 'kiro', { notes: local(desk, [], { disabledTools: ['exit'] }) });
    assert.match(await desk.cli(['import']), /^ {2}Rule: deny notes__exit --client kiro$/m);
    assert.deepEqual(await rulesInHub(), ['deny notes__exit --client kiro']);
  });
});

test('any name becomes a valid one', async () => {
  const names = ['My Server', 'my_server', '@acme/Notes.MCP', ' -- odd -- ', '笔记', 'x'.repeat(80), 'X'.repeat(80)];
  const servers = Object.fromEntries(names.map((name, at) => [name, local(desk, [`${at}`], { disabled: true })]));
  const given = (await importServers(desk, servers)).entries.map(({ server }) => server);
  assert.deepEqual(given.slice(0, 4), ['my-server', 'my-server-2', 'acme-notes-mcp', 'odd']);
  for (const name of given) assert.match(name, /^[a-z0-9][a-z0-9-]{0,63}$/);
  assert.deepEqual(await serverNames(desk), given.toSorted());
});

test("the hub's own entry is skipped, under any name", async () => {
  await desk.connect('cursor');
  await desk.connect('codex', '--stdio');
  await desk.connect('vscode', '--project', desk.folder('shop'));
  putServers(desk, 'zed', {
    hub: { url: desk.endpoint, headers: { Authorization: `Bearer ${await desk.token('by-hand')}` } },
    bridge: { command: `${desk.bin}/mcphub`, args: ['stdio'] },
  });
  const files = ['cursor', 'codex', 'zed'].map((host) => desk.fileOf(host));
  const before = files.map((file) => desk.read(file));

  assert.deepEqual(outcomes(await imported(desk, ['--project', desk.path('shop'), '--replace'])), []);
  assert.deepEqual([await serverNames(desk), files.map((file) => desk.read(file))], [[], before]);
});

test('an entry that only holds a token of some hub is not passed over in silence', async () => {
  const token = `mcphub_${'0a'.repeat(32)}`;
  const { url } = await desk.remote('team');
  const servers = {
    near: local(desk, [], { env: { HUB_TOKEN: token } }),
    far: { url, headers: { Authorization: `Bearer ${token}` } },
  };
  const { stdout, stderr } = await desk.run(['import', desk.put('team.json', { mcpServers: servers }), '--dry-run']);
  for (const name in servers) assert.match(stdout + stderr, new RegExp(`\\b${name}\\b`));
});

test('two imports at once make one server', async () => {
  putServers(desk, 'cursor', { notes: local(desk, [], { env: { API_TOKEN: 'not-a-real-token' } }) });
  await Promise.all([desk.run(['import']), desk.run(['import'])]);
  assert.deepEqual([await serverNames(desk), (await desk.secrets()).length], [['notes'], 1]);
  assert.equal((await desk.whoami('notes')).env.API_TOKEN, 'not-a-real-token');
});
