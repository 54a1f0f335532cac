// Servers that use a personal secret: what each user is listed, and which process serves them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addScripted, listedNames, prompt, tool, warningsOf } from '../confinement/support/scripted.mjs';
import { recordsWith } from '../permissions/support/audit-log.mjs';
import { actingAs, addUser } from '../permissions/support/callers.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { sharedHub } from '../support/hub.mjs';
import { waitUntilEnded } from '../support/processes.mjs';
import { ERAS } from '../support/revisions.mjs';
import { outlast, waitFor } from '../support/wait.mjs';
import {
  addOwnLists,
  addPersonal,
  assertToldToSet,
  instanceOf,
  keyed,
  OWNER,
  secretOf,
  setMine,
  setScript,
} from './support/personal.mjs';

let alice, bob;
const hub = sharedHub(async () => {
  [alice, bob] = [await addUser(hub, 'alice'), await addUser(hub, 'bob')];
});

const setForBoth = async (name) => {
  for (const user of [alice, bob]) await setMine(hub, user, name, `${name}-of-${user.name}`);
};

test('an admin without a value adds the server untried, and is told what it needs', async () => {
  const server = hub.fixture('untried');
  await hub.cli(['secret', 'personal', 'untried']);
  const { status, stdout, stderr } = await hub.run([
    'add',
    'untried',
    '--env',
    'KEY=${secret:untried}',
    '--',
    ...server.command,
  ]);
  assert.equal(status, 0, stderr);
  assert.match(stdout + stderr, /mcphub secret set untried --mine/);
  assert.equal((await hub.server('untried')).state, 'needs-login');
  assert.match((await warningsOf(hub, 'untried'))['needs-login'], /mcphub secret set untried --mine/);
  assert.deepEqual(server.pids(), []);
});

test("an admin's own value is used for the trial, and its list is shown to nobody else", async () => {
  await setMine(hub, OWNER, 'tried', 'tried-of-owner');
  const add = ['add', 'tried', '--env', 'KEY=${secret:tried}', '--'];
  await hub.fails([...add, ...hub.fixture('broken', ['--exit-at-start']).command]);
  await hub.cli([...add, ...hub.fixture('tried').command]);
  assert.equal((await hub.whoami('tried')).env.KEY, 'tried-of-owner');
  assert.deepEqual(await alice.host.toolNames('tried'), ['tried__set_up']);
});

for (const era of ERAS) {
  test(`a ${era} host is shown one tool that says how to set the secret, and then the real ones`, async () => {
    const name = `guided-${era}`;
    const server = await addPersonal(hub, name);
    const host = await hub.host(era, { token: alice.token });
    assert.deepEqual(await host.toolNames(name), [`${name}__set_up`]);
    for (const called of ['set_up', 'echo', 'unheard_of']) await assertToldToSet(host, `${name}__${called}`, name);
    assert.deepEqual(server.pids(), []);

    const stream = await host.listen();
    await setMine(hub, alice, name, 'value-of-alice');
    const names = await listedNames(host, name);
    assert.deepEqual([names.includes('echo'), names.includes('set_up')], [true, false]);
    await stream.received('notifications/tools/list_changed');
    assert.deepEqual(await listedNames(bob.host, name), ['set_up']);
  });
}

test("the stand-in is a read, and is on the server's own route too", async () => {
  await addPersonal(hub, 'routed');
  const { tools } = await hub.json(['tools', 'routed'], alice.as);
  assert.deepEqual(
    tools.map(({ name, risk }) => [name, risk]),
    [['routed__set_up', 'read']],
  );
  const host = await hub.host('modern', { token: alice.token, path: '/servers/routed/mcp' });
  assert.deepEqual(await host.toolNames(), ['set_up']);
  await assertToldToSet(host, 'set_up', 'routed');
});

test("a profile that names only one of the server's tools shows the stand-in", async () => {
  await addPersonal(hub, 'narrowed');
  await hub.cli(['profile', 'create', 'narrow', 'narrowed__echo']);
  const host = await hub.host('modern', { token: await hub.token('narrow', '--user', 'bob', '--profile', 'narrow') });
  assert.deepEqual(await host.toolNames(), ['narrowed__set_up']);
  await setMine(hub, bob, 'narrowed', 'value-of-bob');
  assert.deepEqual(await host.toolNames(), ['narrowed__echo']);
});

test('a server with two personal secrets names the one that is still missing', async () => {
  await hub.cli(['secret', 'personal', 'second']);
  const addFlags = ['--env', 'KEY=${secret:pair}', '--env', 'OTHER=${secret:second}'];
  await addPersonal(hub, 'pair', [], { addFlags });
  await setMine(hub, alice, 'pair', 'first-of-alice');
  await assertToldToSet(alice.host, 'pair__set_up', 'second');
  await setMine(hub, alice, 'second', 'second-of-alice');
  const { env } = await instanceOf(alice.host, 'pair');
  assert.deepEqual([env.KEY, env.OTHER], ['first-of-alice', 'second-of-alice']);
});

test('each user has the tools, prompts and instructions that their credential gets', async () => {
  await addOwnLists(hub, 'lists');
  const both = [
    [alice, bob],
    [bob, alice],
  ];
  for (const [user] of both) {
    const script = { tools: [tool(`get_${user.name}`)], prompts: [prompt(user.name)], instructions: `Hi ${user.name}` };
    await setScript(hub, user, 'lists', script);
  }
  for (const [user, other] of both) {
    assert.deepEqual(await listedNames(user.host, 'lists'), [`get_${user.name}`]);
    assert.deepEqual(await listedNames(user.host, 'lists', 'prompts'), [user.name]);
    assert.equal(await user.host.text(`lists__get_${user.name}`), `get_${user.name}`);
    assert.match((await user.host.error('tools/call', { name: `lists__get_${other.name}` })).message, /unknown/i);
    const { tools } = await hub.json(['tools', '--search', `get ${other.name}`], user.as);
    assert.ok(!tools.some(({ name }) => name === `lists__get_${other.name}`));
    const direct = await hub.host('legacy', { token: user.token, path: '/servers/lists/mcp' });
    assert.equal((await direct.describe()).instructions, `Hi ${user.name}`);
  }
});

test('status gives the state and the count of tools as the caller has them', async () => {
  await addOwnLists(hub, 'counted');
  await hub.cli(['user', 'add', 'deputy', '--role', 'admin']);
  const deputy = { name: 'deputy', as: actingAs(await hub.token('cli', '--user', 'deputy', '--scope', 'api')) };
  await setScript(hub, deputy, 'counted', { tools: ['get_a', 'get_b', 'get_c'].map((name) => tool(name)) });
  const [theirs] = (await hub.json(['status', 'counted'], deputy.as)).servers;
  assert.deepEqual([theirs.state, theirs.toolCount, theirs.warnings], ['ready', 3, []]);
  const own = await hub.server('counted');
  assert.deepEqual([own.state, own.toolCount <= 1], ['needs-login', true]);
});

test('instances=shared still gives each user a process, and status says so', async () => {
  await addPersonal(hub, 'unshared', [], { settings: { instances: 'shared' } });
  await setForBoth('unshared');
  const [first, second] = [await instanceOf(alice.host, 'unshared'), await instanceOf(bob.host, 'unshared')];
  assert.deepEqual([first.env.KEY, second.env.KEY], ['unshared-of-alice', 'unshared-of-bob']);
  assert.notEqual(first.pid, second.pid);
  assert.ok('never-shared' in (await warningsOf(hub, 'unshared')));
});

test("a new value replaces only its user's process, after the calls in flight", async () => {
  const server = await addPersonal(hub, 'changed');
  await setForBoth('changed');
  const [old, other] = [await instanceOf(alice.host, 'changed'), await instanceOf(bob.host, 'changed')];
  const slow = alice.host.text('changed__sleep', { ms: 1500 });
  await server.waitForCall('sleep');
  await setMine(hub, alice, 'changed', 'the-second-value');
  assert.equal((await instanceOf(alice.host, 'changed')).env.KEY, 'the-second-value');
  assert.equal(await slow, 'slept');
  await waitUntilEnded(old.pid);
  assert.deepEqual(await instanceOf(bob.host, 'changed'), other);
});

test("a value with which the server fails is kept, with a warning, and does not harm others' calls", async () => {
  await addOwnLists(hub, 'picky');
  await setScript(hub, bob, 'picky', { tools: [tool('get_note')] });
  const { warnings } = await setMine(hub, alice, 'picky', 'no-such-script.json');
  assert.match(JSON.stringify(warnings), /picky/);
  assert.doesNotMatch(JSON.stringify(warnings), /no-such-script/);
  assert.equal((await secretOf(hub, alice, 'picky')).set, true);
  assert.equal(await bob.host.text('picky__get_note'), 'get_note');

  assert.deepEqual((await setScript(hub, alice, 'picky', { tools: [tool('get_note')] })).warnings, []);
  assert.equal(await alice.host.text('picky__get_note'), 'get_note');
});

test('a personal value is masked in results, the log and the audit', async () => {
  await addPersonal(hub, 'leaky');
  await setForBoth('leaky');
  const mark = freshMark();
  for (const user of [alice, bob]) {
    const text = `${mark} leaky-of-${user.name} end\n`;
    assert.match(textOf(await user.host.call('leaky__echo', { text })), new RegExp(`^${mark} (?!leaky-of)\\S+ end`));
    await user.host.text('leaky__print', { text });
  }
  const masked = `${mark} \${secret:leaky} end`;
  await waitFor('both lines in the log', async () => (await hub.cli(['logs', 'leaky'])).split(masked).length === 3);
  const records = await recordsWith(hub, mark);
  assert.ok(records.length >= 4);
  assert.doesNotMatch(JSON.stringify(records), /leaky-of/);
  assert.deepEqual(hub.filesWith('leaky-of-'), []);
});

test("a personal value masks nothing in others' records, nor in its owner's at other servers", async () => {
  const [own, shared] = [`DROP TABLE ${freshMark()}`, 'the-passphrase-for-all'];
  await hub.setSecret('passphrase', shared);
  await hub.addFixture('plain');
  await addPersonal(hub, 'blinding');
  await setMine(hub, alice, 'blinding', own);
  await setMine(hub, bob, 'blinding', 'blinding-of-bob');
  for (const [user, server] of [
    [alice, 'plain'],
    [bob, 'blinding'],
  ]) {
    const mark = freshMark();
    await user.host.text(`${server}__echo`, { text: `${mark} ${own} ${shared}` });
    const recorded = (await recordsWith(hub, mark))[0].arguments;
    assert.deepEqual([recorded.includes(own), recorded.includes(shared)], [true, false], recorded);
  }
});

test('a tool is left out for a user whose value would mask what makes its risk', async () => {
  const annotations = { readOnlyHint: false, destructiveHint: true };
  await hub.cli(['secret', 'personal', 'risky']);
  await addScripted(hub, 'risky', { tools: [tool('zap', { annotations }), tool('get_note')] }, keyed('risky'));
  await setMine(hub, alice, 'risky', 'destructiveHint');
  await setMine(hub, bob, 'risky', 'risky-of-bob');
  assert.deepEqual(await listedNames(alice.host, 'risky'), ['get_note']);
  assert.deepEqual(await listedNames(bob.host, 'risky'), ['get_note', 'zap']);
});

test("a value that a remote server rejects is not tried again, and is only its user's trouble", async () => {
  const remote = await hub.remote('strict');
  const isWrong = ({ headers }) => headers.authorization === 'Bearer a-mistyped-key';
  remote.intercept = (request, response) => isWrong(request) && response.writeHead(401).end();
  await hub.cli(['secret', 'personal', 'strict']);
  await hub.cli(['add', 'strict', '--url', remote.url, '--header', 'Authorization: Bearer ${secret:strict}']);
  await setMine(hub, OWNER, 'strict', 'a-mistyped-key');
  const tries = remote.requests.length;
  await outlast(2000);
  assert.equal(remote.requests.length, tries);
  assert.equal((await hub.server('strict')).state, 'needs-login');
  assert.match((await warningsOf(hub, 'strict'))['needs-login'], /rejects.*secret set strict --mine/);

  await setMine(hub, OWNER, 'strict', 'strict-of-owner');
  await setMine(hub, alice, 'strict', 'a-mistyped-key');
  assert.equal((await hub.server('strict')).state, 'ready');
});

test("another user's failing process is not the caller's state, and the last error names that user", async () => {
  await addOwnLists(hub, 'troubled');
  await setScript(hub, OWNER, 'troubled', { tools: [tool('get_note')] });
  await setMine(hub, alice, 'troubled', 'no-such-script.json');
  const { state, lastError } = await hub.server('troubled');
  assert.equal(state, 'ready');
  assert.match(lastError, /for alice/);
});
