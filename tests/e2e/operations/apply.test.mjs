// The plan of `apply`, and what a file that a person wrote makes of a hub.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from '../packages/support/hub.mjs';
import { npmPackage, packaged, withToken } from '../packages/support/manifests.mjs';
import { release } from '../packages/support/releases.mjs';
import { QUESTION, Terminal } from '../packages/support/terminal.mjs';
import { listRules } from '../permissions/support/callers.mjs';
import {
  applied,
  configFile,
  configurationOf,
  emptyHub,
  fixtureCommand,
  NOTHING,
  ruleTexts,
  serverNames,
  settingsOf,
} from './support/hubs.mjs';

const hub = sharedHub();
const command = fixtureCommand();
const apply = (config, ...flags) => applied(hub, configFile(hub, config), ...flags);
const groupsOf = async (of) =>
  Object.fromEntries((await of.json(['user', 'list'])).users.map(({ name, groups }) => [name, groups.join()]));

const HANDWRITTEN = `# The team's hub
personal-secrets = ["gh-token"]

[settings]
max-calls = 77
approval-wait = "60s"
allowed-hosts = ["a.example.com", "b.example.com"]

[users.lead]
role = "admin"

[groups]
eng = ["lead", "dev"]

[profiles.coding]
targets = ["loose"]

[servers.loose]
command = ${JSON.stringify(command)}
env = { MODE = "loose" }
settings.validate = false
settings.risk.echo = "read"
settings."risk.big" = "money"

[[rules]]
kind = "deny"
target = "loose__fail"
groups = "eng"
when = "text  ==  'x'"

[[rules]]
kind = "limit"
target = "loose"
rate = "5/60s"
expires = 2999-01-01T02:00:00+02:00

[[rules]]
kind = "ask"
target = "loose__*"
risks = ["money", "exec"]
expires = "2999-01-01T00:00:00Z"
`;

test('a file in free form is read as meant, also with a BOM and CRLF, and changes nothing again', async (t) => {
  const fresh = await emptyHub(t);
  await applied(fresh, configFile(fresh, `\ufeff${HANDWRITTEN.replaceAll('\n', '\r\n')}`));
  const { settings, servers, users, profiles, rules } = await configurationOf(fresh);
  assert.deepEqual([settings['max-calls'], settings['allowed-hosts']], ['77', 'a.example.com,b.example.com']);
  assert.deepEqual(servers[0].settings, { validate: 'off', 'risk.echo': 'read', 'risk.big': 'money' });
  assert.equal(servers[0].grants.sandbox, false);
  assert.deepEqual(
    users.filter(({ groups }) => groups.includes('eng')).map(({ name, role }) => `${name} ${role}`),
    ['dev member', 'lead admin'],
  );
  assert.equal(profiles[0].mode, 'all');
  const rule = (wanted) => Object.values(rules).find(({ kind }) => kind === wanted);
  assert.deepEqual(rule('deny').groups, ['eng']);
  for (const kind of ['limit', 'ask']) assert.equal(Date.parse(rule(kind).expires), Date.UTC(2999, 0, 1));
  assert.equal((await fresh.json(['secret', 'list'])).secrets.find(({ name }) => name === 'gh-token').personal, true);

  await fresh.cli(['call', 'loose__echo']);
  const { pid } = await fresh.server('loose');
  assert.match(await fresh.cli(['apply', configFile(fresh, HANDWRITTEN), '--prune']), NOTHING);
  assert.equal((await fresh.server('loose')).pid, pid);
});

test('a dry run shows the plan, and neither fetches, runs nor changes anything', async (t) => {
  await hub.configureDuring(t, { 'approval-wait': '20s' });
  await hub.cli(['deny', 'gone__*']);
  const fixture = hub.fixture('planned');
  const file = configFile(hub, {
    settings: { 'approval-wait': '30s' },
    servers: { planned: { command: fixture.command }, fetched: { source: `npm:${hub.npm.publish('fetched')}` } },
  });
  const initial = await configurationOf(hub);
  const plan = await hub.cli(['apply', file, '--dry-run', '--prune']);
  for (const line of [/^\+ server planned/m, /^\+ server fetched/m, /^- rule .*gone__\*/m]) assert.match(plan, line);
  assert.match(plan, /^~ setting approval-wait: 20s -> 30s$/m);
  assert.ok((await applied(hub, file, '--dry-run')).includes('change setting approval-wait'));
  assert.deepEqual([await configurationOf(hub), fixture.pids(), hub.packageFiles('fetched')], [initial, [], []]);
});

test('at a terminal it asks first, unless there is --yes or nothing to change', async (t) => {
  const file = configFile(hub, { profiles: { asked: { targets: ['*'] } } });
  const profiles = async () => (await hub.json(['profile', 'list'])).profiles.map(({ name }) => name);
  for (const [keys, status, expected] of [
    ['n\n', 1, []],
    ['y\n', 0, ['asked']],
  ]) {
    const terminal = new Terminal(t, hub, ['apply', file]);
    await terminal.answer(QUESTION, keys);
    assert.match(terminal.screen, /\+ profile asked/);
    assert.deepEqual([await terminal.status(), await profiles()], [status, expected]);
  }
  assert.equal(await new Terminal(t, hub, ['apply', file]).status(), 0);
  await hub.cli(['profile', 'remove', 'asked']);
  assert.equal(await new Terminal(t, hub, ['apply', file, '--yes']).status(), 0);
  assert.deepEqual(await profiles(), ['asked']);
});

test('nothing is applied if the plan has changed since it was shown at a terminal', async (t) => {
  const file = configFile(hub, { groups: { agreed: ['newcomer'] } });
  const terminal = new Terminal(t, hub, ['apply', file]);
  await terminal.answer(QUESTION, '');
  await hub.cli(['user', 'add', 'latecomer', '--group', 'agreed']);
  await terminal.answer(/^/, 'y\n');
  assert.equal(await terminal.status(), 1);
  assert.match(terminal.screen, /nothing was applied/);
  const { newcomer, latecomer } = await groupsOf(hub);
  assert.deepEqual([newcomer, latecomer], [undefined, 'agreed']);
});

test('what the file names becomes exactly so, and the rest stays', async () => {
  await hub.cli(['user', 'add', 'leaver', '--group', 'ops,other']);
  await apply({
    servers: {
      exact: { command, env: { OLD: '1' }, settings: { timeout: '9s', default: 'deny' } },
      bystander: { command },
    },
  });
  const [{ pid }, rules] = [await hub.whoami('bystander'), await ruleTexts(hub)];
  await hub.whoami('exact');
  await apply({
    groups: { ops: ['joiner'] },
    servers: { exact: { command, env: { NEW: '2' }, settings: { timeout: '8s' } } },
  });
  const { env } = await hub.whoami('exact');
  assert.deepEqual([env.OLD, env.NEW, await settingsOf(hub, 'exact')], [undefined, '2', { timeout: '8s' }]);
  const { leaver, joiner } = await groupsOf(hub);
  assert.deepEqual([leaver, joiner], ['other', 'ops']);
  assert.deepEqual([(await hub.whoami('bystander')).pid, await ruleTexts(hub)], [pid, rules]);
});

test('a change of settings alone keeps the process, and `stopped` ends and allows it', async () => {
  await apply({ servers: { steady: { command } } });
  const { pid } = await hub.whoami('steady');
  await apply({ servers: { steady: { command, settings: { timeout: '9s' } } } });
  assert.equal((await hub.whoami('steady')).pid, pid);
  await apply({ servers: { steady: { command, stopped: true } } });
  await hub.waitForServer('steady', (server) => server.state === 'stopped' && !server.pid);
  await apply({ servers: { steady: { command } } });
  assert.notEqual((await hub.whoami('steady')).pid, pid);
});

test('a server can change its kind', async () => {
  const remote = await hub.remote('shifting', ['--tool', 'remote']);
  for (const [server, tool] of [
    [{ command: fixtureCommand('--tool', 'own') }, 'own'],
    [{ source: `npm:${hub.npm.publish('shifting', '1.0.0', { flags: ['--tool', 'packaged'] })}` }, 'packaged'],
    [{ url: remote.url }, 'remote'],
  ]) {
    await apply({ servers: { shifting: server } });
    assert.match(await hub.cli(['call', `shifting__${tool}`]), new RegExp(tool));
  }
});

test('a held definition stays held while the URL does, and another command is pinned anew', async () => {
  const { url } = await hub.remote('holding', ['--era', 'modern']);
  const held = async () => (await hub.json(['review', 'holding'])).changes.map(({ name }) => name);
  await apply({ servers: { holding: { url } } });
  await hub.cli(['call', 'holding__grow', '{"tool":"unreviewed"}']);
  await hub.waitForServer('holding', ({ warnings }) => warnings.length > 0);
  await apply({ servers: { holding: { url, headers: { 'X-Team': 'a' } } } });
  assert.deepEqual(await held(), ['unreviewed']);

  await apply({ servers: { holding: { command } } });
  await apply({ servers: { holding: { command: fixtureCommand('--tool', 'fresh') } } }, '--no-check');
  await hub.cli(['restart', 'holding']);
  assert.match(await hub.cli(['call', 'holding__fresh']), /fresh/);
  assert.deepEqual(await held(), []);
});

test('a stopped server is not tried, and none is with --no-check', async () => {
  const fixture = hub.fixture('untried', ['--exit-at-start']);
  await apply({ servers: { parked: { command: fixture.command, stopped: true } } });
  assert.deepEqual([(await hub.server('parked')).state, fixture.pids()], ['stopped', []]);
  await apply({ servers: { unchecked: { command: fixture.command } } }, '--no-check');
  assert.ok((await serverNames(hub)).includes('unchecked'));
});

test('a server with a personal secret is added before anyone has set that', async () => {
  await apply({ 'personal-secrets': ['mine'], servers: { personal: { command, env: { KEY: '${secret:mine}' } } } });
  assert.equal((await hub.server('personal')).state, 'needs-login');
  await hub.cli(['secret', 'set', 'mine', '--mine'], { input: 'my-own-value' });
  assert.equal((await hub.whoami('personal')).env.KEY, 'my-own-value');
});

test('relative paths begin at the file, whatever its name, and `added-in` counts only if it exists', async () => {
  const file = configFile(hub, {
    servers: {
      near: { command, cwd: 'work' },
      there: { command, 'added-in': hub.dir },
      moved: { command, 'added-in': join(hub.dir, 'no-such-folder') },
      described: { source: './server.json', read: ['work'], write: ['./out'] },
    },
  });
  const beside = (name) => join(dirname(file), name);
  for (const name of ['work', 'out']) mkdirSync(beside(name));
  writeFileSync(beside('server.json'), JSON.stringify(packaged('near', npmPackage(hub.npm.publish('described')))));
  renameSync(file, beside('team.toml'));
  await applied(hub, beside('team.toml'));

  const cwdOf = async (name) => (await hub.whoami(name)).cwd;
  assert.deepEqual([await cwdOf('near'), await cwdOf('there')], [beside('work'), hub.dir]);
  assert.ok((await cwdOf('moved')).startsWith(join(hub.home, 'data/moved')));
  const { read, write, sandbox } = (await hub.server('described')).grants;
  assert.deepEqual([read, write, sandbox], [[beside('work')], [beside('out')], true]);
  assert.deepEqual(await applied(hub, beside('team.toml')), []);
});

test('a rule that has expired is passed over', async () => {
  const rules = await listRules(hub);
  assert.deepEqual(await apply({ rules: [{ kind: 'allow', target: 'past', expires: '2020-01-01T00:00:00Z' }] }), []);
  assert.deepEqual(await listRules(hub), rules);
});

test('--prune removes what the file does not name, but no user, data or address', async (t) => {
  const full = await emptyHub(t, hub);
  const kept = { command };
  const rule = { kind: 'allow', target: '*' };
  const everything = {
    settings: { 'max-calls': 77 },
    registries: { team: full.site.url },
    groups: { ops: ['dev'] },
    profiles: { narrow: { targets: ['kept'] } },
    servers: { kept, doomed: { source: `npm:${hub.npm.publish('doomed')}` } },
    rules: [rule, { kind: 'deny', target: 'kept__fail' }],
  };
  await applied(full, configFile(full, everything));
  const data = (await full.whoami('doomed')).env.HOME;
  const { endpoint } = await full.status();

  const less = { servers: { kept }, rules: [rule] };
  assert.deepEqual(await applied(full, configFile(full, less)), []);
  await applied(full, configFile(full, less), '--prune');
  const { settings, profiles, registries } = await configurationOf(full);
  assert.deepEqual([settings, profiles, registries.map(([name]) => name)], [{}, [], ['official', 'team']]);
  assert.deepEqual([await serverNames(full), (await ruleTexts(full)).length], [['kept'], 1]);
  assert.deepEqual([(await groupsOf(full)).dev, existsSync(data), full.packageFiles('doomed')], ['', true, []]);

  const file = configFile(full, { ...less, registries: { official: '' } });
  assert.deepEqual(await applied(full, file, '--prune'), ['remove registry team']);
  await full.down();
  await full.up([]);
  assert.equal(full.endpoint, endpoint);
});

test("--prune keeps the secrets that an install made, and takes a registry's entries out of search", async (t) => {
  const pruned = await emptyHub(t);
  const name = release(pruned, 'zebrafish', '1.0.0', { environmentVariables: [withToken('TOKEN')] });
  await pruned.install(name, 'fish', '--set', 'token=the-only-copy');
  await pruned.cli(['registry', 'sync']);
  const isFound = async () => (await pruned.run(['search', 'zebrafish'])).stdout.includes(name);
  const secrets = async () => (await pruned.json(['secret', 'list'])).secrets.map((secret) => secret.name);
  assert.ok(await isFound());
  await applied(pruned, configFile(pruned, 'format = 1\n[registries]\n'), '--prune');
  assert.deepEqual([await serverNames(pruned), await secrets(), await isFound()], [[], ['fish-token'], false]);
});

test('a profile that a token is bound to is not pruned from under it', async (t) => {
  const bound = await emptyHub(t);
  await bound.cli(['profile', 'create', 'narrow', 'none']);
  await bound.token('ide', '--profile', 'narrow');
  const { status, stderr } = await bound.run(['apply', configFile(bound, { format: 1 }), '--prune']);
  assert.deepEqual([status, (await bound.json(['profile', 'list'])).profiles.length], [1, 1]);
  assert.match(stderr, /narrow/);
});
