// Pinned definitions of a server that lists for each user.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { listed, listedNames, STRING, tool, writeScript } from '../confinement/support/scripted.mjs';
import { sharedHub } from '../packages/support/hub.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { textOf } from '../support/hosts.mjs';
import { waitFor } from '../support/wait.mjs';
import { addOwnLists, assertToldToSet, setMine, setScript } from './support/personal.mjs';

const NOTE = tool('get_note');
const ALTERED = tool('get_note', {}, { id: STRING, sidenote: STRING });
const [PAGE, EXTRA] = [tool('get_page'), tool('get_extra')];

let alice, bob;
const hub = sharedHub(async () => {
  [alice, bob] = [await addUser(hub, 'alice'), await addUser(hub, 'bob')];
});

const waitForList = (user, server, names) =>
  waitFor(`${user.name} to be listed ${names}`, async () => `${await listedNames(user.host, server)}` === `${names}`);

const changesOf = async (server) =>
  (await hub.json(['review', server])).changes.map(({ user, name }) => `${user} ${name}`).sort();

test("each user's first listing is trusted, whatever the others were listed", async () => {
  await addOwnLists(hub, 'first');
  await setScript(hub, alice, 'first', { tools: [NOTE] });
  await setScript(hub, bob, 'first', { tools: [ALTERED, PAGE] });
  assert.deepEqual(await listedNames(bob.host, 'first'), ['get_note', 'get_page']);
  assert.deepEqual(await changesOf('first'), []);
});

test('a later change is held for the user who has it, and one review covers all users', async () => {
  await addOwnLists(hub, 'moving');
  for (const user of [alice, bob]) await setScript(hub, user, 'moving', { tools: [NOTE, PAGE] });
  writeScript(hub, 'moving-alice', { tools: [ALTERED, PAGE] });
  await waitForList(alice, 'moving', ['get_page']);
  assert.match(textOf(await alice.host.call('moving__get_note')), /mcphub review/);
  assert.equal(await bob.host.text('moving__get_note'), 'get_note');

  writeScript(hub, 'moving-bob', { tools: [NOTE, PAGE, EXTRA] });
  await waitFor('both changes', async () => (await changesOf('moving')).length === 2);
  assert.deepEqual(await changesOf('moving'), ['alice get_note', 'bob get_extra']);
  assert.deepEqual(await listedNames(bob.host, 'moving'), ['get_note', 'get_page']);
  assert.match(await hub.cli(['review', 'moving']), /alice[^]*bob/);

  await hub.cli(['review', 'moving', '--accept']);
  assert.deepEqual(await listedNames(alice.host, 'moving'), ['get_note', 'get_page']);
  assert.deepEqual(await listedNames(bob.host, 'moving'), ['get_extra', 'get_note', 'get_page']);
  assert.deepEqual(await changesOf('moving'), []);
});

test('a new credential may bring new tools, but not changed ones', async () => {
  await addOwnLists(hub, 'promoted');
  await setScript(hub, alice, 'promoted', { tools: [NOTE] });
  await setScript(hub, alice, 'promoted', { tools: [ALTERED, PAGE] }, 'manager');
  assert.deepEqual(await listedNames(alice.host, 'promoted'), ['get_page']);
  assert.deepEqual(await changesOf('promoted'), ['alice get_note']);
});

test('removing the value and setting it again does not get a held change through', async () => {
  await addOwnLists(hub, 'again');
  await setScript(hub, alice, 'again', { tools: [NOTE, PAGE] });
  await hub.cli(['secret', 'remove', 'again', '--mine'], alice.as);
  await setScript(hub, alice, 'again', { tools: [ALTERED, PAGE] });
  assert.deepEqual(await listedNames(alice.host, 'again'), ['get_page']);
});

test('install needs no value, and an update pins anew for every user', async () => {
  const publish = (version, definition) =>
    hub.npm.publish('versioned', version, { flags: ['--raw-tool', JSON.stringify(definition)] });
  publish('1.0.0', NOTE);
  await hub.cli(['secret', 'personal', 'versioned']);
  await hub.cli(['install', 'npm:versioned', '--env', 'KEY=${secret:versioned}', '--yes']);
  assert.equal((await hub.server('versioned')).state, 'needs-login');
  await setMine(hub, alice, 'versioned', 'value-of-alice');
  assert.equal(await alice.host.text('versioned__get_note'), 'get_note');

  const isAltered = ({ inputSchema }) => 'sidenote' in inputSchema.properties;
  publish('2.0.0', ALTERED);
  await hub.cli(['update', 'versioned', '--yes']);
  await waitFor('the new definition', async () => (await listed(alice.host, 'versioned')).some(isAltered));
  assert.equal(await alice.host.text('versioned__get_note'), 'get_note');
  assert.deepEqual(await changesOf('versioned'), []);
  await assertToldToSet(bob.host, 'versioned__get_note', 'versioned');
});
