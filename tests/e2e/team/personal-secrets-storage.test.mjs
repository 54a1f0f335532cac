// How personal values, logins and listings are kept, and when they go.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { listedNames } from '../confinement/support/scripted.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { waitUntilEnded } from '../support/processes.mjs';
import { addPersonal, assertToldToSet, instanceOf, keyed, OWNER, secretOf, setMine } from './support/personal.mjs';
import { startUpstreamHub } from './support/upstream-hub.mjs';
import { linkIn, signIn } from './support/upstream-user.mjs';

const VALUE = 'the-value-of-alice';

/** A hub where alice has a value for `local`, and a login for `wiki`. */
async function furnishedHub(t) {
  const hub = await startUpstreamHub(t);
  const [local, wiki] = [await addPersonal(hub, 'local'), await hub.addProtected('wiki')];
  const alice = await addUser(hub, 'alice');
  await setMine(hub, alice, 'local', VALUE);
  await signIn(hub, 'wiki', alice);
  return { hub, local, wiki, alice };
}

async function loseKey(hub) {
  await hub.down();
  rmSync(join(hub.home, 'secret.key'));
  assert.match(await hub.fails(['up']), /--forget-secrets/);
  await hub.up(['--forget-secrets']);
}

test('values and logins are sealed, and with the listings outlast a crash', async (t) => {
  const { hub, local, wiki, alice } = await furnishedHub(t);
  const listed = await alice.host.toolNames();
  await hub.kill();
  const [{ access_token: access, refresh_token: refresh }] = wiki.provider.issued;
  assert.deepEqual(
    [VALUE, access, refresh].flatMap((text) => hub.filesWith(text)),
    [],
  );

  await hub.up();
  assert.deepEqual(await alice.host.toolNames(), listed);
  assert.equal(local.pids().length, 1);
  assert.equal((await instanceOf(alice.host, 'local')).env.KEY, VALUE);
  assert.equal(await alice.host.text('wiki__of_alice'), 'of_alice');
  assert.equal(wiki.provider.issued.length, 1);
});

test('a new user with the name of a removed one gets nothing of theirs', async (t) => {
  const { hub, local } = await furnishedHub(t);
  await hub.cli(['user', 'remove', 'alice', '--yes']);
  await waitUntilEnded(...local.pids());
  const namesake = await addUser(hub, 'alice');
  const assertBare = async () => {
    assert.deepEqual(await namesake.host.toolNames(), ['local__set_up', 'wiki__authorize']);
    await assertToldToSet(namesake.host, 'local__whoami', 'local');
    linkIn(await namesake.host.call('wiki__echo'));
  };
  await assertBare();
  await hub.down();
  await hub.up();
  await assertBare();
});

test('a removed server takes its logins and listings with it, and leaves personal values', async (t) => {
  const { hub, wiki, alice } = await furnishedHub(t);
  for (const name of ['wiki', 'local']) await hub.cli(['remove', name, '--yes']);
  await hub.addGate(wiki);
  assert.deepEqual(await listedNames(alice.host, 'wiki'), ['authorize']);
  linkIn(await alice.host.call('wiki__echo'));
  assert.equal((await secretOf(hub, alice, 'local')).set, true);
});

test('a personal value alone keeps the hub from starting without its key, until --forget-secrets', async (t) => {
  const hub = await startUpstreamHub(t);
  await addPersonal(hub, 'local');
  await setMine(hub, OWNER, 'local', VALUE);
  await loseKey(hub);
  await assertToldToSet(await hub.host('modern'), 'local__whoami', 'local');
  await setMine(hub, OWNER, 'local', 'the-next-value');
  assert.equal((await hub.whoami('local')).env.KEY, 'the-next-value');
});

test('so does a login', async (t) => {
  const hub = await startUpstreamHub(t);
  await hub.addProtected('wiki');
  await signIn(hub, 'wiki');
  await loseKey(hub);
  const host = await hub.host('modern');
  linkIn(await host.call('wiki__echo'));
  await signIn(hub, 'wiki');
  assert.equal(await host.text('wiki__echo', { text: 'back' }), 'back');
});

test('a member cannot claim the name of a forgotten secret that a server or a setting still uses', async (t) => {
  const hub = await startUpstreamHub(t);
  for (const name of ['of-server', 'of-setting']) await hub.setSecret(name, 'value-for-all');
  await hub.addFixture('local', [], keyed('of-server'));
  await hub.addProtected('wiki', {
    settings: { 'oauth-client-id': 'hub', 'oauth-client-secret': '${secret:of-setting}' },
  });
  const alice = await addUser(hub, 'alice');
  await loseKey(hub);
  for (const name of ['of-server', 'of-setting'])
    assert.match(await hub.fails(['secret', 'set', name, '--mine'], { ...alice.as, input: VALUE }), /admin/);
  await setMine(hub, OWNER, 'of-server', VALUE);
  assert.equal((await secretOf(hub, OWNER, 'of-server')).personal, true);
});
