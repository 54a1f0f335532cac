// Starting, restarting and stopping instances.
import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { outcomeOf, textOf } from './support/hosts.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { FIXTURE } from './support/paths.mjs';
import { signal, waitUntilReaped } from './support/processes.mjs';
import { waitFor } from './support/wait.mjs';

let host;
const hub = sharedHub(async () => (host = await hub.host('modern')));

/** Lets a server's instance stop for idleness, so that the next call has to start one. */
async function makeIdle(name) {
  await hub.configure({ 'idle-stop': '500ms' }, name);
  await hub.waitForServer(name, 'idle');
  await hub.configure({ 'idle-stop': 'never' }, name);
}

test('a server killed with SIGKILL answers again within 2 s', async () => {
  await hub.cli(['add', 'killed', '--', join(import.meta.dirname, '../fixtures/instant-server.sh')]);
  await hub.configure({ default: 'allow' }, 'killed');
  const first = Number(await host.text('killed__pid'));
  const killedAt = performance.now();
  signal(first, 'SIGKILL');
  await waitFor('an answer', async () => !(await host.call('killed__pid')).isError);
  const elapsed = performance.now() - killedAt;
  assert.ok(elapsed < 2000, `it took ${Math.round(elapsed)} ms`);

  const second = Number(await host.text('killed__pid'));
  assert.notEqual(second, first);
  const { state, pid, restarts, lastError } = await hub.server('killed');
  assert.deepEqual({ state, pid, restarts }, { state: 'ready', pid: second, restarts: 1 });
  assert.match(lastError, /SIGKILL|signal 9/);
});

test('two first calls at once share one start', async () => {
  const server = await hub.addFixture('slow', ['--start-delay', '1000']);
  const other = await hub.host('legacy');
  await makeIdle('slow');
  const started = server.pids().length;
  const answers = await Promise.all([host.text('slow__whoami'), other.text('slow__whoami')]);
  const [pid, ...more] = server.pids().slice(started);
  assert.deepEqual(more, []);
  assert.deepEqual(answers.map((answer) => JSON.parse(answer).pid), [pid, pid]);
});

test('when a server exits, its pending calls fail, are not sent again, and status says why', async () => {
  const server = await hub.addFixture('crashing', [], { settings: { timeout: '1h' } });
  const pending = host.sendCall('crashing__hold');
  await server.waitForCall('hold');
  const fatal = host.sendCall('crashing__exit', { status: 1, text: 'out of cheese' });
  for (const result of [await pending.result(), await fatal.result()]) {
    assert.equal(outcomeOf(result), 'unknown');
    assert.match(textOf(result), /unknown/);
  }

  assert.equal(await host.text('crashing__echo', { text: 'recovered' }), 'recovered');
  assert.deepEqual(server.calls().map(({ params }) => params.name), ['hold', 'exit', 'echo']);
  assert.match((await hub.server('crashing')).lastError, /exited with status 1[^]*out of cheese/);
  assert.match(await hub.cli(['status', 'crashing']), /out of cheese/);
});

test('a crash loop ends in the failed state with its cause, keeps its tools listed, and restart ends it', async () => {
  const broken = join(hub.dir, 'broken');
  const server = await hub.addFixture('looping', ['--exit-if', broken], { settings: { start: 'always' } });
  const tools = await host.tools('looping');
  writeFileSync(broken, '');
  signal(server.pids()[0], 'SIGKILL');

  const { lastError } = await hub.waitForServer('looping', 'failed');
  assert.match(lastError, /exited with status 1[^]*FIXTURE_TOKEN is not set/);
  // It is still tried again, and has a process during each try.
  await waitFor('it to be failed, with no process', async () => {
    const { state, pid } = await hub.server('looping');
    return state === 'failed' && pid === 0;
  });
  assert.equal(outcomeOf(await host.call('looping__echo')), 'error');
  assert.deepEqual(await host.tools('looping'), tools);

  rmSync(broken);
  await hub.cli(['restart', 'looping']);
  assert.equal(await host.text('looping__echo', { text: 'mended' }), 'mended');
});

test('crashes with answered calls between them are not a crash loop', async () => {
  await hub.addFixture('flaky');
  for (let crash = 0; crash < 6; crash++) {
    assert.equal(outcomeOf(await host.call('flaky__exit')), 'unknown');
    assert.equal(await host.text('flaky__echo', { text: 'up' }), 'up');
  }
  assert.equal((await hub.server('flaky')).restarts, 6);
});

test('a server that never answers is ended at start-timeout, and the call is reported as not sent', async () => {
  const hung = join(hub.dir, 'hung');
  const server = await hub.addFixture('mute', ['--hang-if', hung]);
  await makeIdle('mute');
  await hub.configure({ 'start-timeout': '1s' }, 'mute');
  writeFileSync(hung, '');
  assert.equal(outcomeOf(await host.call('mute__echo')), 'error');
  await waitUntilReaped(await waitFor('the second instance', () => server.pids()[1]));
  assert.notEqual((await hub.server('mute')).lastError, '');
  await hub.cli(['remove', 'mute']);
});

test('an idle server stops, but not during a call, and the next call starts it', async () => {
  const server = await hub.addFixture('drowsy');
  const call = host.sendCall('drowsy__sleep', { ms: 3000 });
  await server.waitForCall('sleep');
  await hub.configure({ 'idle-stop': '500ms' }, 'drowsy');
  assert.equal(textOf(await call.result()), 'slept');

  await hub.waitForServer('drowsy', 'idle');
  await waitUntilReaped(...server.pids());
  assert.equal(await host.text('drowsy__echo', { text: 'awake' }), 'awake');
  const { restarts, lastError } = await hub.server('drowsy');
  assert.deepEqual({ restarts, lastError }, { restarts: 0, lastError: '' });
});

test('under a short PATH node is still found, or the error names the PATH', async (t) => {
  const short = join(hub.dir, 'short-path');
  mkdirSync(short);
  const service = await startHub(t, { env: { PATH: short } });
  const { status, stderr } = await service.run(['add', 'scripted', '--', 'node', FIXTURE]);
  if (status === 0) assert.equal((await service.server('scripted')).state, 'ready');
  else assert.ok(stderr.includes(short), stderr);

  const error = await service.fails(['add', 'absent', '--', 'no-such-program']);
  assert.match(error, /PATH/);
  assert.ok(error.includes(short), error);
});

test("a start that times out shows the end of the server's stderr", async () => {
  const hung = join(hub.dir, 'locked');
  const notice = `first words\n${'filler\n'.repeat(1000)}waiting for the lock`;
  await hub.addFixture('waiting', ['--hang-if', hung, '--notice', notice], { settings: { 'start-timeout': '3s' } });
  await hub.cli(['stop', 'waiting']);
  writeFileSync(hung, '');
  const error = await hub.fails(['start', 'waiting']);
  assert.match(error, /waiting for the lock/);
  assert.doesNotMatch(error, /first words/);
  assert.match((await hub.server('waiting')).lastError, /waiting for the lock/);
  await hub.cli(['remove', 'waiting']);
});

test('a call that restart cuts off says that the hub ended the server', async () => {
  const server = await hub.addFixture('interrupted');
  const call = host.sendCall('interrupted__hold');
  await server.waitForCall('hold');
  await hub.cli(['restart', 'interrupted']);
  const result = await call.result();
  assert.equal(outcomeOf(result), 'unknown');
  assert.match(textOf(result), /the hub stopped or restarted it/);
});

test('a server that closes its stdout and lives on fails its calls, and is replaced', async () => {
  // Neither a time limit nor a health check can be what ends the calls.
  const server = await hub.addFixture('speechless', [], { settings: { timeout: '1h', 'health-interval': '1h' } });
  const pending = host.sendCall('speechless__hold');
  await server.waitForCall('hold');
  for (const result of [await host.call('speechless__hangup'), await pending.result()]) {
    assert.equal(outcomeOf(result), 'unknown');
    assert.match(textOf(result), /closed its output/);
  }
  await waitUntilReaped(server.pids()[0]);
  assert.equal(await host.text('speechless__echo', { text: 'replaced' }), 'replaced');
});

test('start of a per-session server leaves no unused instance running', async () => {
  const server = await hub.addFixture('private', [], { settings: { instances: 'per-session' } });
  await hub.cli(['stop', 'private']);
  const started = server.pids().length;
  await hub.cli(['start', 'private']);
  assert.ok(server.pids().length > started);
  await hub.waitForServer('private', 'idle');
  await waitUntilReaped(...server.pids());
  assert.equal(await host.text('private__echo', { text: 'mine' }), 'mine');
});
