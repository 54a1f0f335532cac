// The commands that add and control servers.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { outcomeOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { isRunning, waitUntilReaped } from './support/processes.mjs';
import { waitFor } from './support/wait.mjs';

let host;
const hub = sharedHub(async () => (host = await hub.host('modern')), { env: { SECRET_OF_THE_SHELL: 'private' } });
const whoami = async (server) => JSON.parse(await host.text(`${server}__whoami`));

test('an added server is ready, and status describes it', async () => {
  const server = await hub.addFixture('plain');
  const { name, state, pid, restarts, toolCount, lastError, warnings } = await hub.server('plain');
  assert.deepEqual(
    { name, state, pid, restarts, toolCount, lastError, warnings },
    {
      name: 'plain',
      state: 'ready',
      pid: server.pids()[0],
      restarts: 0,
      toolCount: (await host.tools('plain')).length,
      lastError: '',
      warnings: [],
    },
  );
  assert.match(await hub.cli(['status']), /plain\s.*ready/);
  assert.deepEqual((await hub.json(['status', 'plain'])).servers.map((entry) => entry.name), ['plain']);
});

test('a server gets a minimal environment, its --env and a home of its own', async () => {
  await hub.addFixture('clean', [], { addFlags: ['--env', 'GREETING=a=b c'] });
  const { env } = await whoami('clean');
  const expected = /^(HOME|PATH|USER|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|MCPHUB_INSTANCE|GREETING)$/;
  assert.deepEqual(Object.keys(env).filter((key) => !expected.test(key)), []);
  assert.equal(env.GREETING, 'a=b c');
  assert.ok(env.HOME.startsWith(join(hub.home, 'data/clean/')), env.HOME);
  assert.ok(existsSync(env.HOME));
});

test('a server runs where add was typed unless --cwd says otherwise, with its arguments untouched', async () => {
  const odd = `$HOME "a b" * --json; 'c'`;
  mkdirSync(join(hub.dir, 'elsewhere'));
  await hub.addFixture('here', ['--instructions', odd]);
  await hub.addFixture('there', [], { addFlags: ['--cwd', 'elsewhere'] });
  const here = await whoami('here');
  assert.equal(here.cwd, hub.dir);
  assert.equal(here.args.at(-1), odd);
  assert.equal((await whoami('there')).cwd, join(hub.dir, 'elsewhere'));
});

test('sandbox grants are stored', async () => {
  const [read, write] = ['readable', 'writable'].map((name) => join(hub.dir, name));
  [read, write].forEach((directory) => mkdirSync(directory));
  await hub.addFixture('granted', [], { addFlags: ['--read', read, '--write', write, '--net', 'none'] });
  assert.deepEqual((await hub.server('granted')).grants, { read: [read], write: [write], net: 'none', sandbox: false });
});

test('a missing command is named, and nothing is added', async () => {
  const error = await hub.fails(['add', 'missing', '--', join(hub.dir, 'no-such-program')]);
  assert.match(error, /no-such-program/);
  assert.match(error, /^ {2}cause: \S/m);
  assert.match(error, /^ {2}hint: \S/m);
  assert.equal(await hub.server('missing'), undefined);
});

test('a server that exits at its start is not added, and its last words are shown', async () => {
  const error = await hub.fails(['add', 'dying', '--', ...hub.fixture('dying', ['--exit-at-start']).command]);
  assert.match(error, /exited with status 1/);
  assert.match(error, /FIXTURE_TOKEN is not set/);
  assert.equal(await hub.server('dying'), undefined);
});

test('a name that is taken or not legal is refused', async () => {
  const first = await hub.addFixture('taken');
  const other = hub.fixture('other');
  assert.match(await hub.fails(['add', 'taken', '--', ...other.command]), /taken/);
  for (const name of ['Upper', 'a_b', '../up', '']) {
    const { status, stderr } = await hub.run(['add', name, '--', ...other.command]);
    assert.notEqual(status, 0);
    assert.match(stderr, /name/i);
  }
  assert.deepEqual(other.pids(), []);
  assert.equal((await whoami('taken')).pid, first.pids()[0]);
});

test('stop keeps a server off until start', async () => {
  const server = await hub.addFixture('paused');
  await hub.cli(['stop', 'paused']);
  await waitUntilReaped(...server.pids());
  assert.equal(outcomeOf(await host.call('paused__echo')), 'error');
  const { state, pid } = await hub.server('paused');
  assert.deepEqual({ state, pid }, { state: 'stopped', pid: 0 });
  assert.equal(server.pids().length, 1);

  await hub.cli(['start', 'paused']);
  assert.equal((await hub.server('paused')).state, 'ready');
  assert.equal(await host.text('paused__echo', { text: 'back' }), 'back');
});

test('restart replaces the process', async () => {
  const server = await hub.addFixture('renewed');
  await hub.cli(['restart', 'renewed']);
  const [old, fresh] = server.pids();
  const { state, pid } = await hub.server('renewed');
  assert.deepEqual({ state, pid }, { state: 'ready', pid: fresh });
  assert.equal(isRunning(old), false);
});

test('remove ends a server and keeps its data, which only a confirmed --purge deletes', async () => {
  const server = await hub.addFixture('gone');
  const note = join((await whoami('gone')).env.HOME, 'note');
  writeFileSync(note, 'kept');
  await hub.cli(['remove', 'gone']);
  await waitUntilReaped(...server.pids());
  assert.equal(await hub.server('gone'), undefined);
  assert.deepEqual(await host.tools('gone'), []);
  assert.ok(existsSync(note));

  await hub.cli(['add', 'gone', '--', ...server.command]);
  const unconfirmed = await hub.run(['remove', 'gone', '--purge']);
  assert.notEqual(unconfirmed.status, 0);
  assert.match(unconfirmed.stderr, /--yes/);
  assert.equal((await hub.server('gone')).state, 'ready');
  assert.ok(existsSync(note));

  assert.equal(await hub.cli(['remove', 'gone', '--purge', '--yes']), 'Removed gone and its data\n');
  assert.equal(existsSync(join(hub.home, 'data/gone')), false);
});

test('logs shows the end of stderr, and -f follows it', async (t) => {
  await hub.addFixture('chatty');
  await host.text('chatty__print', { text: 'line-one\nline-two\nline-three\n' });
  await waitFor('the log', async () => /line-one[^]*line-two[^]*line-three/.test(await hub.cli(['logs', 'chatty'])));
  assert.match(await hub.cli(['logs', 'chatty', '-n', '1']), /^[^\n]*line-three\n$/);

  const follower = hub.launch(['logs', 'chatty', '-f']);
  t.after(() => {
    follower.child.kill();
    return follower.done;
  });
  await waitFor('the old lines', () => follower.stdout.includes('line-three'));
  await host.text('chatty__print', { text: 'line-four\n' });
  await waitFor('the new line', () => follower.stdout.includes('line-four'));
  assert.equal(follower.stdout.match(/line-three/g).length, 1);
});

test('every command names a server that it does not know', async () => {
  for (const command of ['status', 'start', 'stop', 'restart', 'remove', 'logs', 'tools']) {
    assert.match(await hub.fails([command, 'nobody']), /nobody/, command);
  }
});
