// What `export` writes, and what it leaves out.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from '../packages/support/hub.mjs';
import { npmPackage, packaged, withToken } from '../packages/support/manifests.mjs';
import { release } from '../packages/support/releases.mjs';
import { addUser, chosen, ELICITS, listRules } from '../permissions/support/callers.mjs';
import { keyShapes, randomText } from '../permissions/support/key-shapes.mjs';
import { newLaptop, newTeamHub, TEAM } from '../team/support/team.mjs';
import { applied, configFile, emptyHub, errorOf, exported, fixtureCommand } from './support/hubs.mjs';

const hub = sharedHub();

test('without a directory it writes both files in the present one, and the same bytes each time', async () => {
  await hub.cli(['add', 'sorted', '--env', 'B=2', '--env', 'A=1', '--env', 'C=3', '--', ...fixtureCommand()]);
  await hub.configure({ timeout: '9s', default: 'allow', 'risk.echo': 'read' }, 'sorted');
  const read = () => ['mcphub.toml', 'mcphub.lock'].map((name) => readFileSync(join(hub.dir, name), 'utf8'));
  assert.match(await hub.cli(['export']), /mcphub\.toml[^]*mcphub\.lock/);
  const written = read();
  await hub.down();
  await hub.up();
  assert.deepEqual(Object.keys(await hub.json(['export'])).sort(), ['file', 'lock', 'warnings']);
  assert.deepEqual(read(), written);
});

test('no value of a secret and no token is in the files', async () => {
  const values = Array.from({ length: 3 }, () => randomText(24));
  await hub.setSecret('shared', values[0]);
  await hub.cli(['secret', 'set', 'own', '--mine'], { input: values[1] });
  await hub.cli(['add', 'uses', '--env', 'A=${secret:shared}', '--env', 'B=${secret:own}', '--', ...fixtureCommand()]);
  const name = release(hub, 'notes', '1.0.0', { environmentVariables: [withToken('TOKEN')] });
  await hub.install(name, 'notes', '--set', `token=${values[2]}`);
  const token = await hub.token('a-client-name');

  const { texts, config, lock, warnings } = await exported(hub);
  for (const hidden of [...values, token, 'a-client-name']) assert.ok(!texts.join().includes(hidden), hidden);
  assert.deepEqual(config.servers.uses.env, { A: '${secret:shared}', B: '${secret:own}' });
  assert.deepEqual(config.servers.notes.inputs, { token: '${secret:notes-token}' });
  assert.deepEqual([config['personal-secrets'], lock.servers.uses?.definitions, warnings], [['own'], undefined, []]);
});

test('a credential that was stored in the clear becomes a secret that the other hub is asked for', async (t) => {
  const leaky = await emptyHub(t, hub);
  const values = Array.from({ length: 7 }, (_, at) => `hunter${at}-${randomText(6)}`);
  const { text: key, core } = keyShapes().find(({ format }) => format === 'GitHub');
  const remote = await leaky.remote('remote');
  const env = [`API_TOKEN=${values[0]}`, `DB=postgres://app:${values[1]}@db/main`, `OTHER=${key}`, 'MODE=plain'];
  const flags = env.flatMap((pair) => ['--env', pair]);
  await leaky.cli(['add', 'local', '--no-check', ...flags, '--', 'true', '--api-key', values[2]]);
  const url = `${remote.url}?access_token=${values[3]}`;
  const proxy = ['--proxy', `http://app:${values[6]}@127.0.0.1:${leaky.site.port}`];
  const header = ['--header', `Authorization: Bearer ${values[4]}`];
  await leaky.cli(['add', 'remote', '--no-check', '--url', url, ...header, ...proxy]);
  await leaky.install(`npm:${hub.npm.publish('leaky')}`, 'package', '--env', `PASSWORD=${values[5]}`);

  const { file, texts, config, warnings } = await exported(leaky);
  for (const value of [...values, core]) assert.ok(!`${texts} ${warnings}`.includes(value), value);
  assert.equal(config.servers.local.env.MODE, 'plain');
  const names = [...texts[0].matchAll(/\$\{secret:([\w.-]+)\}/g)].map(([, name]) => name);
  assert.equal(new Set(names).size, 8, texts[0]);
  const error = await errorOf(hub, ['apply', file]);
  for (const name of names) assert.ok(`${warnings}`.includes(name) && error.includes(name), `${name}: ${error}`);
});

test("a registry's password is left out", async (t) => {
  await hub.cli(['registry', 'add', 'locked', `http://reader:hunter2-of-the-registry@127.0.0.1:${hub.site.port}`]);
  t.after(() => hub.cli(['registry', 'remove', 'locked']));
  const { texts, warnings } = await exported(hub);
  assert.doesNotMatch(`${texts} ${warnings}`, /hunter2/);
  assert.match(`${warnings}`, /locked/);
});

test("a secret in a file's source or registry is exported, planned and listed by its name", async (t) => {
  await hub.setSecret('way', 'plainword');
  hub.site.put('/plainword/server.json', JSON.stringify(packaged('spelled', npmPackage(hub.npm.publish('spelled')))));
  const url = `${hub.site.url}/\${secret:way}`;
  const source = `${url}/server.json`;
  const file = configFile(hub, { registries: { spelled: url }, servers: { spelled: { source } } });
  await applied(hub, file);
  t.after(() => hub.cli(['registry', 'remove', 'spelled']));

  const { config, texts } = await exported(hub);
  assert.deepEqual([config.registries.spelled, config.servers.spelled.source], [url, source]);
  const other = configFile(hub, { servers: { spelled: { source: 'npm:spelled' } } });
  for (const shown of [texts.join(), await hub.cli(['apply', other, '--dry-run']), await hub.cli(['registry', 'list'])])
    assert.deepEqual([shown.includes(url), shown.includes('plainword')], [true, false], shown);
  assert.deepEqual(await applied(hub, file), []);
});

test('the paths that inputs name are granted only to an entry with neither `read` nor `write`', async () => {
  const folder = join(hub.dir, 'docs');
  mkdirSync(folder);
  hub.npm.publish('@modelcontextprotocol/server-filesystem', '1.0.0');
  const entry = { source: 'filesystem@1.0.0', inputs: { path: [folder] } };
  for (const [name, paths, expected] of [
    ['implied', {}, { read: [], write: [folder] }],
    ['narrowed', { read: [folder] }, { read: [folder], write: [] }],
    ['closed', { read: [] }, { read: [], write: [] }],
  ]) {
    const plan = await hub.cli(['apply', configFile(hub, { servers: { [name]: { ...entry, ...paths } } })]);
    assert.equal(plan.includes('granted the paths that its inputs name'), name === 'implied', plan);
    const { read, write } = (await hub.server(name)).grants;
    assert.deepEqual({ read, write }, expected);
  }
  assert.deepEqual((await exported(hub)).config.servers.closed.read, []);
});

test('consents and the owner are not exported, and a prune keeps them', async (t) => {
  const asking = await emptyHub(t);
  await asking.addFixture('fx', [], { settings: { 'risk.echo': 'write' } });
  const { token } = await addUser(asking, 'dev');
  const host = await asking.host('modern', { token, capabilities: ELICITS });
  await host.converse('tools/call', { name: 'fx__echo', arguments: {} }, () => chosen('tool'));
  const kinds = async () => (await listRules(asking)).map(({ kind }) => kind);
  assert.deepEqual(await kinds(), ['consent']);

  const { file, config } = await exported(asking);
  assert.deepEqual([config.rules ?? [], Object.keys(config.users)], [[], ['dev']]);
  assert.deepEqual([await applied(asking, file, '--prune'), await kinds()], [[], ['consent']]);
});

test("with --hub the files are the laptop's, and the machine's own settings are left alone", async (t) => {
  const team = await newTeamHub(t).up();
  await team.configure({ 'public-url': team.url, 'oidc-ca': team.authority.file, 'max-calls': 77 });
  const laptop = newLaptop(t, team);
  await laptop.login(await team.member('lead', { role: 'admin' }));
  assert.deepEqual((await exported(laptop, ...TEAM)).config.settings, { 'max-calls': '77' });

  const file = configFile(laptop, { servers: { fx: { command: fixtureCommand() } } });
  const plan = await applied(laptop, file, '--prune', ...TEAM);
  assert.deepEqual(
    plan.filter((step) => !step.includes(' rule ')).sort(),
    ['add server fx', 'remove setting max-calls'],
  );
  assert.equal((await team.server('fx')).name, 'fx');
  assert.ok(!existsSync(join(laptop.home, 'store')));
});

test('a member may neither export nor apply', async () => {
  const { as } = await addUser(hub, 'member');
  for (const args of [['export'], ['apply', configFile(hub, ''), '--dry-run']])
    assert.match(await errorOf(hub, args, as), /only an admin/);
});
