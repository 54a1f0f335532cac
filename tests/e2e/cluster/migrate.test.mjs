// From a single hub into a cluster, and back. Each test goes on from the one before.
import assert from 'node:assert/strict';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { backUp, keyOf } from '../operations/support/backups.mjs';
import { serverNames } from '../operations/support/hubs.mjs';
import { recordsWith } from '../permissions/support/audit-log.mjs';
import { addRule, addUser, listApprovals, listRules } from '../permissions/support/callers.mjs';
import { assertVerdict, freshMark, timesSent } from '../permissions/support/guards.mjs';
import { assertRunsOn, instanceOf, verdict, via } from './support/calls.mjs';
import { Cluster } from './support/cluster.mjs';

const SECRET = 'open-sesame-for-all';
const [PAID, QUEUED] = [freshMark(), freshMark()];
/** More than one of etcd's transactions can hold. */
const MEMBERS = Array.from({ length: 150 }, (_, index) => `member-${index}`);

const cluster = new Cluster();
const [a, b] = cluster.nodes;
const key = join(cluster.dir, 'secret.key');

let notes, user, session;
before(async () => {
  await Promise.all([cluster.etcd.start(), a.up()]);
  await a.setSecret('key', SECRET);
  const flags = ['pay', 'gated', 'hidden'].flatMap((tool) => ['--tool', tool]);
  notes = await cluster.addFixture('notes', flags, { addFlags: ['--env', 'KEY=${secret:key}'] });
  await cluster.addFixture('common', [], { settings: { instances: 'shared' } });
  writeFileSync(join(a.dir, 'team.toml'), `[groups]\nstaff = ${JSON.stringify(MEMBERS)}\n`);
  await a.cli(['apply', 'team.toml']);
  await a.configure({ 'approval-wait': '7s' });
  for (const rule of ['allow *', 'deny notes__hidden', 'ask notes__gated', 'once notes__pay --within 1h'])
    await addRule(a, ...rule.split(' '));
  user = await addUser(a, 'dana');
  session = await a.host('legacy', { token: user.token });
  writeFileSync(join((await instanceOf(session, 'notes')).data, 'kept.txt'), 'kept');
  await session.text('notes__pay', { PAID });
  assertVerdict(await session.call('notes__gated', { QUEUED }), 'pending');
  copyFileSync(join(a.home, 'secret.key'), key);
});
after(() => cluster.close());

/** Asserts that `node` has all that the single hub had, and that the instances and their data are on `home`. */
async function assertHasAll(node, home) {
  const instance = await instanceOf(via(node, session), 'notes');
  assertRunsOn(home, instance);
  assert.deepEqual([instance.env.KEY, readFileSync(join(instance.data, 'kept.txt'), 'utf8')], [SECRET, 'kept']);
  assertRunsOn(home, await instanceOf(via(node, user.host), 'common'));
  assert.equal(await verdict(user.host, 'notes__hidden'), 'absent');
  assertVerdict(await user.host.call('notes__pay', { PAID }), 'duplicate');
  assert.equal(timesSent(notes, PAID), 1);
  assert.ok((await listApprovals(node)).some((approval) => approval.arguments.includes(QUEUED)));
  assert.equal((await node.json(['user', 'list'])).users.length, MEMBERS.length + 2);
  assert.equal((await node.json(['config', 'get', 'approval-wait'])).settings[0].value, '7s');
  assert.ok((await recordsWith(node, PAID)).some(({ outcome }) => outcome === 'ok'));
}

const hasLateRule = async (node) => (await listRules(node)).some(({ target }) => target === 'late');

test('migrate is refused by a cluster with state of its own, and changes nothing', async () => {
  await a.down();
  await a.up(cluster.joining(a, { key: null, 'etcd-prefix': 'taken/' }));
  await a.cli(['user', 'add', 'native']);
  await a.fails(['cluster', 'migrate']);
  assert.deepEqual([await serverNames(a), await listRules(a), await a.secrets()], [[], [], []]);
  assert.equal((await a.json(['user', 'list'])).users.length, 2);
});

test('migrate brings all that the hub had, and makes it the home of everyone', async () => {
  await a.down();
  await a.up(cluster.joining(a, { key: null, 'etcd-prefix': 'mcphub/' }));
  assert.equal((await a.json(['cluster', 'status'])).unmigrated, true);
  assert.match(Object.values(await a.run(['cluster', 'status'])).join('\n'), /mcphub cluster migrate/);
  assert.deepEqual([await serverNames(a), await verdict(user.host, 'notes__echo')], [[], 401]);
  await b.up(cluster.joining(b, { key }));

  const { servers, users, records } = await a.json(['cluster', 'migrate']);
  assert.deepEqual([servers, users, records > users], [2, MEMBERS.length + 2, true]);
  assert.equal((await a.json(['cluster', 'status'])).unmigrated, false);
  const view = await b.viewOf(a);
  assert.deepEqual([view.users.length, view.servers.includes('common')], [users, true]);
  for (const node of [a, b]) await assertHasAll(node, a);
});

test('a second migrate is refused, and undoes nothing', async () => {
  await addRule(b, 'deny', 'late');
  await a.fails(['cluster', 'migrate']);
  assert.equal(await hasLateRule(a), true);
});

test('the backup of a node restores as a single hub, which can be migrated again', async () => {
  const [{ file }, restored] = [await backUp(a), cluster.guest('restored')];
  await restored.cli(['restore', file, ...keyOf(a)]);
  await restored.up();
  assert.match(await restored.fails(['cluster', 'status']), /--etcd/);
  await assertHasAll(restored, restored);
  assert.equal(await hasLateRule(restored), true);

  await restored.down();
  await restored.up(cluster.joining(restored, { key, 'etcd-prefix': 'again/' }));
  await restored.cli(['cluster', 'migrate']);
  await assertHasAll(restored, restored);
  await restored.down();
});

test("--etcd '' goes back to the state that the home had by itself, and needs no etcd", async () => {
  await Promise.all([a.down(), b.down()]);
  await cluster.etcd.kill();
  await a.up(['--etcd', '']);
  await assertHasAll(a, a);
  assert.equal(await hasLateRule(a), false);
});
