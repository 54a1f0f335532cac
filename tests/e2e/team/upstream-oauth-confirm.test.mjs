// Binding a login to the user who began it, with a code from the callback page.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Terminal } from '../packages/support/terminal.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { freeAddress } from '../support/ports.mjs';
import { waitFor } from '../support/wait.mjs';
import { sharedUpstreamHub, startUpstreamHub } from './support/upstream-hub.mjs';
import { authorizationLink, codeOn, follow, linkIn, signIn, startAuthorize } from './support/upstream-user.mjs';

let alice, bob;
const hub = sharedUpstreamHub(async () => {
  [alice, bob] = [await addUser(hub, 'alice'), await addUser(hub, 'bob')];
  await hub.configure({ 'oauth-confirm': 'on' });
});

const confirming = (server, code) => ['authorize', server, '--code', code];

test('nothing is stored until the user gives the code, which works once', async () => {
  const gate = await hub.addProtected('coded');
  const code = codeOn(await signIn(hub, 'coded', alice), 'coded');
  linkIn(await alice.host.call('coded__echo'));
  assert.deepEqual(
    gate.remote.requests.filter(({ account }) => account),
    [],
  );
  assert.match(await hub.cli(confirming('coded', code), alice.as), /^Authorized coded with \d+ tools$/m);
  assert.equal(await alice.host.text('coded__of_alice'), 'of_alice');
  assert.match(await hub.fails(confirming('coded', code), alice.as), /code/);
});

test("someone who opens another's link and gives the code as themselves voids it, even an admin", async () => {
  const gate = await hub.addProtected('passed-on');
  for (const as of [bob.as, {}]) {
    const link = await authorizationLink(hub, 'passed-on', alice.as);
    const code = codeOn(await follow(`${link}&account=bob`), 'passed-on');
    await hub.fails(confirming('passed-on', code), as);
    await hub.fails(confirming('passed-on', code), alice.as);
  }
  for (const { host } of [alice, bob]) linkIn(await host.call('passed-on__echo'));
  assert.deepEqual(
    gate.remote.requests.filter(({ account }) => account),
    [],
  );
});

test('a mistyped code, or one for another server, confirms nothing and can be put right', async () => {
  const { provider } = await hub.addProtected('typed');
  await hub.addProtected('other', { provider });
  const code = codeOn(await signIn(hub, 'typed', alice), 'typed');
  assert.match(await hub.fails(confirming('typed', 'AAAA-AAAA-AAAA'), alice.as), /code/);
  await hub.fails(confirming('other', code), alice.as);
  linkIn(await alice.host.call('other__echo'));
  await hub.cli(confirming('typed', code), alice.as);
  assert.equal(await alice.host.text('typed__of_alice'), 'of_alice');
});

test('authorize asks for the code at a terminal', async (t) => {
  await hub.addProtected('asked');
  const terminal = new Terminal(t, hub, ['authorize', 'asked'], { ...alice.as.env, BROWSER: 'true' });
  const link = await waitFor('the link', () => terminal.screen.match(/http\S+(?=\s)/)?.[0]);
  await terminal.answer(/code/i, `${codeOn(await follow(link), 'asked')}\n`);
  assert.equal(await terminal.status(), 0, terminal.screen);
  assert.match(terminal.screen, /Authorized asked with \d+ tools/);
});

test('without a terminal it names the flag', async (t) => {
  await hub.addProtected('piped');
  const running = await startAuthorize(t, hub, ['piped'], alice.as);
  const code = codeOn(await follow(running.link), 'piped');
  await waitFor('the flag', () => running.stderr.includes('--code'));
  assert.ok(!running.stderr.includes(code));
  await hub.cli(confirming('piped', code), alice.as);
  await running.done;
});

test('by default a code is needed once the hub has several users and a public address', async (t) => {
  const own = await startUpstreamHub(t);
  await own.addProtected('wiki');
  const needsCode = async () => (await signIn(own, 'wiki')).text.includes('--code');
  const address = await freeAddress();
  await own.down();
  await own.up(['--listen', address, '--set', `public-url=http://${address}`]);
  assert.equal(await needsCode(), false);
  await own.cli(['user', 'add', 'alice']);
  assert.equal(await needsCode(), true);
  await own.configure({ 'oauth-confirm': 'off' });
  assert.equal(await needsCode(), false);
  await own.cli(['config', 'unset', 'oauth-confirm']);
  await own.cli(['config', 'unset', 'public-url']);
  assert.equal(await needsCode(), false);
});
