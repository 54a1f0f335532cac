// What a member may do with tokens.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { actingAs } from '../permissions/support/callers.mjs';
import { ruleDuring } from '../permissions/support/guards.mjs';
import { ADMIN_ONLY, sharedTeamHub } from './support/team.mjs';

const hub = sharedTeamHub(async () => {
  await hub.addFixture('fx');
  await hub.cli(['profile', 'create', 'narrow', 'fx__echo']);
  await hub.cli(['profile', 'create', 'wide', 'fx']);
  await hub.member('other');
});

const member = async (name, ...flags) => actingAs(await hub.member(name, { flags }));
const create = (as, ...args) => hub.json(['token', 'create', ...args], as);
const listed = async (as) => (await hub.json(['token', 'list'], as)).tokens;
const names = async (as) => (await listed(as)).map(({ user, client }) => `${user}/${client}`).sort();

test('a member creates, lists, edits and revokes their own', async () => {
  const as = await member('dev');
  const { token, details } = await create(as, 'ide');
  assert.deepEqual([details.user, details.scope], ['dev', 'mcp']);
  const host = await hub.host('modern', { token });
  assert.equal(await host.text('fx__echo', { text: 'mine' }), 'mine');

  await create(as, 'script', '--user', 'dev', '--scope', 'api');
  assert.deepEqual(await names(as), ['dev/ide', 'dev/laptop', 'dev/script']);
  await hub.cli(['token', 'edit', 'ide', '--profile', 'narrow'], as);
  assert.deepEqual(await host.toolNames(), ['fx__echo']);
  await hub.cli(['token', 'revoke', 'ide'], as);
  assert.equal((await host.send('tools/list').finished()).status, 401);
});

test("naming another user is for admins, and does not tell who exists", async () => {
  const as = await member('curious');
  const before = await listed();
  for (const args of [
    ['create', 'ide', '--user', 'other'],
    ['create', 'ide', '--user', 'nobody-here'],
    ['edit', 'laptop', '--user', 'other', '--tool-budget', '5'],
    ['revoke', 'laptop', '--user', 'other'],
  ])
    assert.match(await hub.fails(['token', ...args], as), ADMIN_ONLY);
  assert.deepEqual(await listed(), before);
});

test("an admin manages anyone's, beyond the bounds of their own token", async () => {
  const as = actingAs(await hub.member('ops', { role: 'admin', flags: ['--profile', 'narrow', '--expires', '1h'] }));
  const { details } = await create(as, 'given', '--user', 'other');
  assert.deepEqual([details.user, details.profile, details.expires], ['other', '', '']);
  assert.ok((await names(as)).includes('other/given'));
  await hub.cli(['token', 'revoke', 'given', '--user', 'other'], as);
});

test("the profile of a member's token binds the tokens that they make, and cannot be changed", async () => {
  const as = await member('bound', '--profile', 'narrow');
  const { token } = await create(as, 'ide');
  assert.deepEqual(await (await hub.host('modern', { token })).toolNames(), ['fx__echo']);
  await create(as, 'named', '--profile', 'narrow');
  for (const args of [
    ['create', 'wider', '--profile', 'wide'],
    ['edit', 'ide', '--profile', 'wide'],
    ['edit', 'ide', '--no-profile'],
    ['edit', 'laptop', '--no-profile'],
  ])
    assert.match(await hub.fails(['token', ...args], as), /profile/);
  await hub.cli(['token', 'edit', 'ide', '--tool-budget', '5'], as);
  assert.deepEqual(
    (await listed(as)).map(({ profile }) => profile),
    ['narrow', 'narrow', 'narrow'],
  );
});

test('a member whose token has a profile cannot edit a token of theirs that has another', async () => {
  const as = await member('split', '--profile', 'narrow');
  await hub.token('ide', '--user', 'split', '--profile', 'wide');
  assert.match(await hub.fails(['token', 'edit', 'ide', '--tool-budget', '5'], as), /profile/);
});

test('a member has at most 100 tokens', async (t) => {
  const [token, admin] = [await hub.member('collector'), hub.remoteAdmin(t)];
  const errorOf = async (client) => (await admin.call('IdentityService', 'CreateToken', { client }, token)).error;
  for (let count = 2; count <= 100; count++) assert.equal(await errorOf(`host-${count}`), undefined);
  assert.match(await errorOf('one-more'), /100/);
});

test("a member's new tokens expire no later than the one that makes them", async () => {
  const as = await member('visitor', '--expires', '1h');
  const [{ expires }] = await listed(as);
  assert.equal((await create(as, 'endless')).details.expires, expires);
  assert.equal((await create(as, 'longer', '--expires', '30d')).details.expires, expires);
  assert.ok(Date.parse((await create(as, 'shorter', '--expires', '5m')).details.expires) < Date.parse(expires));
});

test('a client name that a rule favours for all users is for an admin to give', async (t) => {
  const as = await member('hopeful');
  await ruleDuring(t, hub, 'allow', 'fx', '--client', 'deployer');
  await ruleDuring(t, hub, 'allow', 'fx', '--client', 'personal', '--user', 'hopeful');
  await ruleDuring(t, hub, 'deny', 'fx', '--client', 'restricted');
  assert.match(await hub.fails(['token', 'create', 'deployer'], as), /admin/);
  await create(as, 'personal');
  await create(as, 'restricted');
  assert.deepEqual(await names(as), ['hopeful/laptop', 'hopeful/personal', 'hopeful/restricted']);
  await hub.token('deployer', '--user', 'hopeful');
});

test('another admin can neither remove nor demote the owner', async () => {
  const { users } = await hub.json(['user', 'list']);
  const owner = users.find(({ name, role }) => role === 'admin' && name !== 'ops');
  const as = actingAs(await hub.member('deputy', { role: 'admin' }));
  assert.match(await hub.fails(['user', 'remove', owner.name, '--yes'], as), /owner/);
  assert.match(await hub.fails(['user', 'edit', owner.name, '--role', 'member'], as), /owner/);
});
