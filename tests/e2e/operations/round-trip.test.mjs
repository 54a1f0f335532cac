// One hub is exported, and the files are applied to an empty one.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { sharedHub } from '../packages/support/hub.mjs';
import { packaged, packageOf, positional, withToken } from '../packages/support/manifests.mjs';
import { publishWheel } from '../packages/support/python.mjs';
import { release } from '../packages/support/releases.mjs';
import { bundle, sha256 } from '../packages/support/zip.mjs';
import { clearRules, verdictOf } from '../permissions/support/callers.mjs';
import { MASK } from '../permissions/support/guards.mjs';
import { makeAuthority } from '../support/certificates.mjs';
import { applied, configurationOf, emptyHub, exported, fixtureCommand, NOTHING } from './support/hubs.mjs';

const SECRETS = { 'notes-token': 'open-sesame-for-notes', 'wiki-key': 'open-sesame-for-wiki' };
const COMMANDS = [
  'config set approval-wait=30s tool-budget=40 allowed-hosts=a.example.com,b.example.com',
  'user add lead --role admin --group leads,staff',
  'user add dev --group staff',
  'user add guest --subject guest-at-the-provider',
  'profile create coding plain notes__echo --mode auto',
  'config set --server notes default=deny timeout=90s risk.echo=read description.echo=Repeats.',
  'config set --server plain risk.big=read',
  'allow notes --group staff',
  'allow * --client cli',
  'allow wiki --risk read,write --for 7d',
  'ask notes__raw --approver leads',
  'deny notes__fail --except-group leads --except-user guest',
  'deny wiki --resource wiki://private/* --user dev',
  'limit notes__request 1/1h',
  'once notes__sleep --within 1h --key ms,text',
  'redact notes__echo --pattern PIN-\\d+ --field a.b --kind email,card',
  'stop parked',
];

let wiki;
const first = sharedHub(async (hub) => {
  await clearRules(hub);
  mkdirSync(join(hub.dir, 'docs'));
  await hub.setSecret('wiki-key', SECRETS['wiki-key']);

  hub.npm.publish('@acme/plain');
  await hub.install('npm:@acme/plain', 'plain', '--read', 'docs', '--env', 'A=b', '--', '$1 "é"');
  const notes = release(hub, 'notes', '1.0.0', {
    flags: ['--prompt', 'greet', '--instructions', 'Keep notes short.'],
    environmentVariables: [withToken('TOKEN')],
    packageArguments: [positional(undefined, { valueHint: 'topic', isRequired: true, isRepeated: true })],
  });
  await hub.install(notes, 'notes', '--set', `token=${SECRETS['notes-token']}`, '--set', 'topic=b', '--set', 'topic=a');
  publishWheel(hub.wheels, 'py-tool');
  await hub.install('pypi:py-tool', 'python', '--allow-scripts', '--net', 'api.example.com:443');
  hub.engine.publish('images.invalid/boxed:latest');
  await hub.install('oci:images.invalid/boxed:latest', 'boxed');
  const bytes = bundle('bundled');
  const entry = packageOf('mcpb', hub.site.put('/bundled.mcpb', bytes), { fileSha256: sha256(bytes) });
  await hub.install(packaged('bundled', entry), 'bundled', '--no-sandbox');
  const authority = makeAuthority(hub.dir, 'company');
  const addFlags = ['--header', 'X-Key: ${secret:wiki-key}', '--ca', authority.file, '--proxy', 'none'];
  wiki = await hub.addFixture('wiki', [], { transport: 'http', tls: authority.issue('IP:127.0.0.1'), addFlags });
  await hub.cli(['add', 'own', '--cwd', 'docs', '--env', 'LINES=one\ntwo ${x}', '--', ...fixtureCommand()]);
  // It never lists: a stopped server is not tried, so the other hub could not know its tools.
  await hub.cli(['add', 'parked', '--no-check', '--', ...fixtureCommand('--exit-at-start')]);

  await hub.cli(['registry', 'add', 'team', hub.registry.url]);
  await hub.configure({ 'oidc-issuer': hub.site.url, 'oidc-groups': 'staff' });
  for (const command of COMMANDS) await hub.cli(command.split(' '));
  await hub.cli(['deny', 'notes__echo', '--when', 'text == "copy"', '--unless', 'path under /srv/docs']);
});

describe('an empty hub that is given the files', () => {
  const endings = [];
  let files, second, plan;
  before(async () => {
    files = await exported(first);
    // None of these may be taken.
    first.npm.publish('@acme/plain', '2.0.0', { flags: ['--tool', 'newer'] });
    release(first, 'notes', '2.0.0');
    publishWheel(first.wheels, 'py-tool', '2.0.0');
    first.engine.publish('images.invalid/boxed:latest', '2.0.0');

    second = await emptyHub({ after: (ending) => endings.push(ending) }, first);
    for (const [name, value] of Object.entries(SECRETS)) await second.setSecret(name, value);
    plan = await applied(second, files.directory);
  });
  after(() => Promise.all(endings.map((ending) => ending())));

  const onBoth = (action) => Promise.all([first, second].map(action));

  test('has the same servers, grants, settings, users, profiles, registries and rules', async () => {
    assert.equal(plan.filter((step) => step.startsWith('add server ')).length, 8);
    const [expected, actual] = await onBoth(configurationOf);
    assert.deepEqual(actual, expected);
  });

  test('lists the same tools, with the same definitions, classes and decisions', async () => {
    const [expected, actual] = await onBoth((hub) => hub.json(['tools', '--all']));
    assert.ok(expected.tools.length > 50);
    assert.deepEqual(actual, expected);
  });

  test("decides each user's calls alike", async () => {
    const calls = [
      ['notes__echo', { text: 'hello' }],
      ['notes__echo', { text: 'copy', path: '/etc/hosts' }],
      ['notes__fail', { text: 'failed' }],
      ['notes__raw', { result: '{"content":[]}' }],
      ...[1, 2].flatMap(() => [['notes__request'], ['notes__sleep', { ms: 1 }]]),
      ['plain__big', { bytes: 1 }],
      ['plain__spawn'],
      ['parked__echo'],
    ];
    const [expected, actual] = await onBoth(async (hub) => {
      const seen = {};
      for (const user of ['lead', 'dev', 'guest']) {
        const host = await hub.host('modern', { token: await hub.token('ide', '--user', user) });
        seen[user] = { tools: await host.toolNames(), verdicts: [] };
        for (const call of calls)
          seen[user].verdicts.push(verdictOf((await host.sendCall(...call).finished()).response));
      }
      return seen;
    });
    assert.deepEqual(actual, expected);
    const verdicts = new Set(Object.values(actual).flatMap((seen) => seen.verdicts));
    assert.deepEqual([...verdicts].sort(), ['absent', 'duplicate', 'error', 'ok', 'pending', 'refused']);
    assert.equal((await second.cli(['call', 'notes__echo', '{"text":"PIN-1234"}'])).trim(), MASK);
  });

  test('runs the locked versions, though there are newer ones', async () => {
    for (const name of ['plain', 'notes', 'python', 'boxed', 'bundled'])
      assert.equal(await second.runningVersion(name), '1.0.0', name);
  });

  test('gives each server its arguments, variables, directory and secrets', async () => {
    const [plain, notes, own] = await Promise.all(['plain', 'notes', 'own'].map((name) => second.whoami(name)));
    assert.deepEqual([plain.args, plain.env.A], [['$1 "é"'], 'b']);
    assert.deepEqual([notes.args, notes.env.TOKEN], [['b', 'a'], SECRETS['notes-token']]);
    assert.deepEqual([own.cwd, own.env.LINES], [join(first.dir, 'docs'), 'one\ntwo ${x}']);
    await second.cli(['call', 'wiki__echo']);
    assert.equal(wiki.posts('tools/call').at(-1).headers['x-key'], SECRETS['wiki-key']);
  });

  test('exports the same bytes', async () => {
    assert.deepEqual((await exported(second)).texts, files.texts);
    const { servers } = files.config;
    assert.deepEqual([servers.python['allow-scripts'], servers.wiki.proxy], [true, 'none']);
  });

  test('changes nothing the second time, and neither does the first hub', async () => {
    for (const hub of [second, first]) {
      const pids = async () => (await hub.status()).servers.map(({ name, pid }) => [name, pid]);
      await hub.whoami('plain');
      const running = await pids();
      const downloads = await first.npm.requestsDuring(async () => {
        assert.match(await hub.cli(['apply', files.file, '--prune']), NOTHING);
      });
      assert.deepEqual([await pids(), downloads], [running, []]);
    }
  });

  test('can update what was applied, and go back to the lock', async () => {
    await second.cli(['update', 'plain']);
    assert.equal(await second.runningVersion('plain'), '2.0.0');
    assert.deepEqual(await applied(second, files.file), ['change server plain']);
    assert.equal(await second.runningVersion('plain'), '1.0.0');
    assert.deepEqual((await second.json(['review', 'plain'])).changes, []);
  });
});
