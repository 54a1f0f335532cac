// Which names are personal, and who may set, list and remove them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { QUESTION, Terminal } from '../packages/support/terminal.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { ruleDuring } from '../permissions/support/guards.mjs';
import { sharedHub } from '../support/hub.mjs';
import {
  addPersonal,
  assertToldToSet,
  instanceOf,
  keyed,
  OWNER,
  secretOf,
  secretsOf,
  setMine,
} from './support/personal.mjs';
import { ADMIN_ONLY } from './support/team.mjs';

let alice, bob;
const hub = sharedHub(async () => {
  [alice, bob] = [await addUser(hub, 'alice'), await addUser(hub, 'bob')];
});

const refusedSet = (user, ...args) => hub.fails(['secret', 'set', ...args], { ...user.as, input: 'refused-value' });
const keyAt = async (user, server) => (await instanceOf(user.host, server)).env.KEY;

test('--mine makes a new name personal, and each user is shown their own value only as set and dated', async () => {
  await setMine(hub, alice, 'fresh', 'value-of-alice');
  const own = await secretOf(hub, alice, 'fresh');
  assert.deepEqual({ ...own, updated: '' }, { name: 'fresh', updated: '', servers: [], personal: true, set: true });
  assert.ok(Date.now() - Date.parse(own.updated) < 60_000);
  assert.deepEqual(await secretOf(hub, OWNER, 'fresh'), { ...own, updated: '', set: false });
  assert.equal(await secretOf(hub, bob, 'fresh'), undefined);

  await setMine(hub, OWNER, 'fresh', 'value-of-owner');
  assert.equal((await secretOf(hub, OWNER, 'fresh')).set, true);
  assert.deepEqual(await secretOf(hub, alice, 'fresh'), own);
  const table = await hub.cli(['secret', 'list'], alice.as);
  assert.match(table, /^fresh\b.*\bpersonal\b/m);
  assert.doesNotMatch(table, /value-of/);
});

test('a member lists no shared name, and of the personal ones those of the servers that they see', async (t) => {
  const carol = await addUser(hub, 'carol');
  await hub.setSecret('common', 'value-for-all');
  await hub.addFixture('common', [], keyed('common'));
  await addPersonal(hub, 'seen');
  await addPersonal(hub, 'unseen');
  await ruleDuring(t, hub, 'deny', 'unseen', '--user', 'carol');
  const entry = { name: 'seen', updated: '', servers: ['seen'], personal: true, set: false };
  assert.deepEqual(await secretsOf(hub, carol), [entry]);
  const { personal, set } = await secretOf(hub, OWNER, 'common');
  assert.deepEqual([personal, set], [false, true]);

  await setMine(hub, carol, 'unseen', 'value-of-carol');
  assert.deepEqual((await secretOf(hub, carol, 'unseen')).servers, []);
});

test('--mine on a shared name is refused, with the command that changes that', async () => {
  await hub.setSecret('joint', 'value-for-all');
  assert.match(await refusedSet(OWNER, 'joint', '--mine'), /secret personal joint/);
  assert.match(await refusedSet(alice, 'joint', '--mine'), /secret personal joint/);
  assert.equal((await secretOf(hub, OWNER, 'joint')).personal, false);
});

test('a member cannot set a shared value, make a name personal for all, or remove a name', async () => {
  await setMine(hub, alice, 'guarded', 'value-of-alice');
  assert.match(await refusedSet(alice, 'brand-new'), ADMIN_ONLY);
  assert.match(await refusedSet(alice, 'guarded', '--shared'), ADMIN_ONLY);
  assert.match(await hub.fails(['secret', 'personal', 'brand-new'], alice.as), ADMIN_ONLY);
  assert.match(await hub.fails(['secret', 'remove', 'guarded'], bob.as), ADMIN_ONLY);
  assert.equal((await secretOf(hub, alice, 'guarded')).set, true);
});

test('--mine and --shared together are bad usage', async () => {
  assert.equal((await hub.run(['secret', 'set', 'both', '--mine', '--shared'], { input: 'value' })).status, 2);
});

test("a shared value replaces everyone's own only with --shared", async () => {
  await addPersonal(hub, 'merged');
  await setMine(hub, alice, 'merged', 'value-of-alice');
  assert.match(await refusedSet(OWNER, 'merged'), /--shared/);
  assert.equal(await keyAt(alice, 'merged'), 'value-of-alice');

  await hub.cli(['secret', 'set', 'merged', '--shared'], { input: 'value-for-all' });
  await hub.waitForServer('merged', ({ toolCount }) => toolCount > 1);
  assert.deepEqual([await keyAt(alice, 'merged'), await keyAt(bob, 'merged')], ['value-for-all', 'value-for-all']);
  await hub.cli(['secret', 'personal', 'merged', '--yes']);
  assert.equal((await secretOf(hub, alice, 'merged')).set, false);
});

test('making a shared name personal needs a confirmation, and takes its value from running servers', async (t) => {
  await hub.setSecret('split', 'value-for-all');
  await hub.addFixture('split', [], keyed('split'));
  const listed = await alice.host.toolNames('split');
  assert.match(await hub.fails(['secret', 'personal', 'split']), /--yes/);
  const declined = new Terminal(t, hub, ['secret', 'personal', 'split']);
  await declined.answer(QUESTION, 'n\n');
  await declined.status();
  assert.equal(await keyAt(alice, 'split'), 'value-for-all');

  await hub.cli(['secret', 'personal', 'split', '--yes']);
  assert.deepEqual(await alice.host.toolNames('split'), listed);
  await assertToldToSet(alice.host, 'split__whoami', 'split');
});

test('making a personal name personal again keeps the values', async () => {
  await setMine(hub, alice, 'twice', 'value-of-alice');
  await hub.cli(['secret', 'personal', 'twice']);
  assert.equal((await secretOf(hub, alice, 'twice')).set, true);
});

test("a user removes their own value while a server uses it, and nobody else's", async () => {
  await addPersonal(hub, 'leaving');
  for (const user of [alice, bob]) await setMine(hub, user, 'leaving', `value-of-${user.name}`);
  const { pid } = await instanceOf(bob.host, 'leaving');
  await hub.cli(['secret', 'remove', 'leaving', '--mine'], alice.as);
  await assertToldToSet(alice.host, 'leaving__whoami', 'leaving');
  assert.equal((await instanceOf(bob.host, 'leaving')).pid, pid);
  assert.match(await hub.fails(['secret', 'remove', 'leaving', '--mine'], alice.as), /leaving/);
});

test("an admin removes a personal name with everyone's values, once no server uses it", async () => {
  await addPersonal(hub, 'retired');
  await setMine(hub, alice, 'retired', 'value-of-alice');
  assert.match(await hub.fails(['secret', 'remove', 'retired']), /use/);
  await hub.cli(['remove', 'retired', '--yes']);
  assert.equal((await secretOf(hub, alice, 'retired')).set, true);
  await hub.cli(['secret', 'remove', 'retired']);
  assert.equal(await secretOf(hub, OWNER, 'retired'), undefined);
  await hub.cli(['secret', 'personal', 'retired']);
  assert.equal(await secretOf(hub, alice, 'retired'), undefined);
});

test('removing the last value frees a name only for the user whose --mine made it personal', async () => {
  await hub.cli(['secret', 'personal', 'planned']);
  await setMine(hub, bob, 'of-bob', 'value-of-bob');
  const names = ['planned', 'of-bob', 'of-alice'];
  for (const name of names) await setMine(hub, alice, name, 'value-of-alice');
  await hub.cli(['secret', 'remove', 'of-bob', '--mine'], bob.as);
  for (const name of names) await hub.cli(['secret', 'remove', name, '--mine'], alice.as);
  const left = (await secretsOf(hub, OWNER)).map(({ name }) => name);
  assert.deepEqual(
    names.filter((name) => left.includes(name)),
    ['planned', 'of-bob'],
  );
});
