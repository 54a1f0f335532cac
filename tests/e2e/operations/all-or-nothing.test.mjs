// An apply that fails or is cut short leaves the old state, or the whole new one.
import assert from 'node:assert/strict';
import { watch } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Admin } from '../packages/support/admin.mjs';
import { sharedHub } from '../packages/support/hub.mjs';
import { isTarball } from '../packages/support/npm.mjs';
import { listRules } from '../permissions/support/callers.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  applied,
  configFile,
  configurationOf,
  emptyHub,
  errorOf,
  fixtureCommand,
  refusedApply,
  settingsOf,
} from './support/hubs.mjs';

const RULES = 400;
const hub = sharedHub();

/** A file that differs from that of every other `round` in a setting, a group, a server and all rules but one. */
const configOf = (round, servers = {}) => ({
  settings: { 'max-calls': 100 + round },
  groups: { eng: [`user-${round}`] },
  servers: { steady: { command: fixtureCommand(), env: { ROUND: `${round}` } }, ...servers },
  rules: [
    { kind: 'allow', target: '*' },
    ...Array.from({ length: RULES }, (_, at) => ({ kind: 'deny', target: `round-${round}__tool_${at}` })),
  ],
});

const roundsIn = (rules) => rules.flatMap(({ target }) => target.match(/^round-(\d+)/)?.[1] ?? []).map(Number);

/** The round that `of` is at, after checking that every part is. */
async function wholeRound(of) {
  const round = (await settingsOf(of))['max-calls'] - 100;
  assert.deepEqual(roundsIn(await listRules(of)), Array(RULES).fill(round));
  const { users } = await of.json(['user', 'list']);
  assert.deepEqual(
    users.filter(({ groups }) => groups.includes('eng')).map(({ name }) => name),
    [`user-${round}`],
  );
  assert.equal((await of.whoami('steady')).env.ROUND, `${round}`);
  return round;
}

test('hundreds of rules are replaced at once, and a reader never sees a mixture', async () => {
  await applied(hub, configFile(hub, configOf(1)), '--prune');
  let done = false;
  const applying = applied(hub, configFile(hub, configOf(2)), '--prune').finally(() => (done = true));
  while (!done) {
    const rounds = roundsIn(await listRules(hub));
    assert.deepEqual(rounds, Array(RULES).fill(rounds[0]));
  }
  await applying;
  await hub.down();
  await hub.up();
  assert.equal(await wholeRound(hub), 2);
  assert.deepEqual(await applied(hub, configFile(hub, configOf(2)), '--prune'), []);
});

test('one server that fails keeps all else from changing, and the old processes run on', async () => {
  const { pid } = await hub.whoami('steady');
  const file = configFile(
    hub,
    configOf(3, {
      fetched: { source: `npm:${hub.npm.publish('fetched')}` },
      'the-last': { command: fixtureCommand('--exit-at-start') },
    }),
  );
  assert.match(await refusedApply(hub, file, '--prune'), /mcphub\.toml:\d+: .*the-last[^]*FIXTURE_TOKEN is not set/);
  assert.equal((await hub.whoami('steady')).pid, pid);
});

test('one bad rule after hundreds keeps all else from changing', async () => {
  const config = configOf(3);
  config.rules.push({ kind: 'redact', target: '*', patterns: ['('] });
  assert.match(await refusedApply(hub, configFile(hub, config), '--prune'), /mcphub\.toml:\d{4}: /);
});

/** Starts an apply of `round`, and returns once it waits for a package. */
async function stalled(round) {
  const stall = hub.npm.hold(isTarball);
  const source = `npm:${hub.npm.publish(`slow-${round}`)}`;
  const running = hub.launch(['apply', configFile(hub, configOf(round, { slow: { source } })), '--prune']);
  await stall.reached();
  return { ...running, release: stall.release };
}

test('other installs are refused meanwhile, and calls go on', async () => {
  const { done, release } = await stalled(4);
  try {
    for (const args of [
      ['install', `npm:${hub.npm.publish('meanwhile')}`],
      ['add', 'meanwhile', '--', ...fixtureCommand()],
      ['apply', configFile(hub, configOf(5))],
    ])
      assert.match(await errorOf(hub, args), /apply|applied|in progress/);
    assert.equal(await wholeRound(hub), 2);
  } finally {
    release();
  }
  assert.equal((await done).status, 0);
  assert.equal(await wholeRound(hub), 4);
});

test('a change that is made meanwhile and alters the plan keeps it from being applied', async () => {
  const { done, release } = await stalled(8);
  await hub.cli(['deny', 'meanwhile__*']).finally(release);
  const { status, stderr } = await done;
  assert.equal(status, 1);
  assert.match(stderr, /nothing was applied/);
  assert.ok((await listRules(hub)).some(({ target }) => target.startsWith('meanwhile')));
  assert.equal(await wholeRound(hub), 4);
});

for (const [victim, round] of [
  ['command', 6],
  ['hub', 7],
]) {
  test(`kill -9 of the ${victim} during a download leaves the old state, and no files`, async () => {
    const initial = [await configurationOf(hub), hub.packageFiles()];
    const { child, done, release } = await stalled(round);
    await (victim === 'hub' ? hub.kill() : child.kill('SIGKILL'));
    assert.notEqual((await done).status, 0);
    if (victim === 'hub') await hub.up();
    await waitFor('the leftovers to go', () => hub.packageFiles().length === initial[1].length);
    release();
    assert.deepEqual([await configurationOf(hub), hub.packageFiles()], initial);
  });
}

test('kill -9 at each write to the store leaves one whole state', async (t) => {
  const victim = await emptyHub(t);
  await applied(victim, configFile(victim, configOf(0)));
  let present = 0;
  for (const round of [1, 2, 3, 4, 6]) {
    const { promise, resolve } = Promise.withResolvers();
    let writes = 0;
    const watcher = watch(join(victim.home, 'store'), () => ++writes === round && resolve());
    const { done } = victim.launch(['apply', configFile(victim, configOf(round)), '--prune']);
    await Promise.race([promise, done]);
    await victim.kill();
    watcher.close();
    const { status } = await done;
    await victim.cli(['up']);
    await victim.status();
    const found = await wholeRound(victim);
    assert.ok(found === round || (found === present && status !== 0), `round ${found} after ${present} and ${round}`);
    present = found;
  }
});

test('a user who is removed while an apply commits is not brought back by it', async (t) => {
  const busy = await emptyHub(t);
  const admin = new Admin(busy);
  t.after(() => admin.close());
  await admin.call('IdentityService', 'AddUser', { name: 'user-1', role: 'admin' });
  const servers = Object.fromEntries(['a', 'b', 'c'].map((name) => [name, { command: fixtureCommand() }]));
  const { promise, resolve } = Promise.withResolvers();
  const watcher = watch(join(busy.home, 'store'), (_, name) => name.endsWith('.log') && resolve());
  t.after(() => watcher.close());
  const applying = applied(busy, configFile(busy, configOf(1, servers)));
  await Promise.race([promise, applying]);
  assert.equal((await admin.call('IdentityService', 'RemoveUser', { name: 'user-1' })).error, undefined);
  await applying;
  assert.ok(!(await busy.json(['user', 'list'])).users.some(({ name }) => name === 'user-1'));
});
