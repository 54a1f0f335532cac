// Starting and stopping the hub itself.
import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Exchange } from './support/exchange.mjs';
import { fingerprint, readJsonLines } from './support/files.mjs';
import { outcomeOf, textOf } from './support/hosts.mjs';
import { newHub, startHub } from './support/hub.mjs';
import { freeAddress, occupyPort } from './support/ports.mjs';
import { signal } from './support/processes.mjs';
import { waitFor } from './support/wait.mjs';

async function assertNotRunning(hub) {
  const { status, stdout, stderr } = await hub.run(['status']);
  assert.equal(status, 1);
  assert.match(stdout + stderr, /not running/);
}

test('status and down do not start a hub', async (t) => {
  const hub = newHub(t);
  await assertNotRunning(hub);
  await hub.cli(['down']);
  await assertNotRunning(hub);
});

test('up returns once the hub serves, from a private home, with a structured log', async (t) => {
  const hub = await startHub(t);
  assert.match(hub.endpoint, /^http:\/\/127\.0\.0\.1:[1-9]\d*\/mcp$/);
  for (const path of ['/healthz', '/readyz']) {
    assert.equal((await new Exchange(new URL(path, hub.endpoint)).finished()).status, 200);
  }
  const { version, servers } = await hub.status();
  assert.match(version, /^\d+\.\d+/);
  assert.deepEqual(servers, []);
  assert.equal(statSync(hub.home).mode & 0o777, 0o700);
  assert.ok(statSync(join(hub.home, 'admin.sock')).isSocket());

  await hub.down();
  await assertNotRunning(hub);
  const entries = readJsonLines(join(hub.home, 'logs/hub.log'));
  assert.notEqual(entries.length, 0);
  for (const entry of entries) {
    assert.ok(Date.parse(entry.time) > 0 && entry.level && entry.event, JSON.stringify(entry));
  }
});

test('a home has one daemon, however many try to start', async (t) => {
  const hub = newHub(t);
  await Promise.all([1, 2, 3].map(() => hub.cli(['up', '--listen', '127.0.0.1:0'])));
  const { pid, endpoint } = await hub.status();

  await hub.cli(['up']);
  const second = await hub.run([], { program: 'mcphubd', timeout: 30_000 });
  assert.equal(second.status, 1);
  assert.match(second.stderr, /already|another/);

  await hub.status();
  assert.deepEqual([hub.pid, hub.endpoint], [pid, endpoint]);
  assert.deepEqual(await (await hub.host('modern')).tools(), []);
});

test('two homes run side by side and share nothing', async (t) => {
  const [first, second] = await Promise.all([startHub(t), startHub(t)]);
  await first.addFixture('only-here');
  assert.deepEqual((await second.status()).servers, []);
  const stranger = await second.host('modern', { token: await first.token('ide') });
  assert.equal((await stranger.send('tools/list').finished()).status, 401);
});

test('a home whose path is too long for a socket address works', async (t) => {
  const hub = await startHub(t, { home: 'h'.repeat(200) });
  await hub.addFixture('deep');
  assert.equal((await hub.cli(['call', 'deep__echo', '{"text":"hello"}'])).trim(), 'hello');
});

test('a taken port is named, and the remembered address stays', async (t) => {
  const address = await freeAddress();
  const hub = await newHub(t).up(['--listen', address]);
  await hub.down();
  const taken = await occupyPort();
  t.after(taken.release);

  const error = await hub.fails(['up', '--listen', `127.0.0.1:${taken.port}`]);
  assert.match(error, new RegExp(`${taken.port}`));
  assert.match(error, /in use/i);
  await assertNotRunning(hub);

  // Any command that needs the hub starts it.
  await hub.cli(['tools']);
  assert.equal((await hub.status()).endpoint, `http://${address}/mcp`);
});

test('--no-auth opens the endpoint for that run only', async (t) => {
  const hub = await newHub(t).up(['--listen', '127.0.0.1:0', '--no-auth']);
  const host = await hub.host('modern', { token: undefined });
  assert.deepEqual(await host.tools(), []);
  await hub.down();
  await hub.up();
  assert.equal((await host.send('tools/list').finished()).status, 401);
});

test('a store of a newer format is refused and left untouched', async (t) => {
  const hub = await startHub(t);
  await hub.addFixture('kept');
  await hub.down();
  const format = join(hub.home, 'store/FORMAT');
  const present = readFileSync(format, 'utf8');
  writeFileSync(format, '999\n');
  const files = fingerprint(join(hub.home, 'store'));

  assert.match(await hub.fails(['up', '--listen', '127.0.0.1:0']), /999/);
  assert.deepEqual(fingerprint(join(hub.home, 'store')), files);

  writeFileSync(format, present);
  await hub.up();
  assert.equal((await hub.server('kept')).state, 'idle');
});

test('down lets a call in flight finish', async (t) => {
  const hub = await startHub(t);
  const server = await hub.addFixture('slow');
  const call = (await hub.host('legacy')).sendCall('slow__sleep', { ms: 3000, text: 'drained' });
  await server.waitForCall('sleep');
  await hub.down();
  assert.equal(textOf(await call.result()), 'drained');
  assert.deepEqual(server.runningPids(), []);
});

test('down gives up on a call after drain-timeout, and says that its outcome is unknown', async (t) => {
  const hub = await startHub(t);
  await hub.configure({ 'drain-timeout': '500ms' });
  const server = await hub.addFixture('stuck');
  const call = (await hub.host('modern')).sendCall('stuck__hold');
  await server.waitForCall('hold');
  await hub.down();
  assert.equal(outcomeOf(await call.result()), 'unknown');
});

test('a hub in the foreground drains on SIGTERM and exits with 0', async (t) => {
  const hub = newHub(t);
  const foreground = hub.launch(['up', '--foreground', '--listen', '127.0.0.1:0']);
  await waitFor('the hub to serve', async () => (await hub.run(['status'])).status === 0);
  await hub.cli(['allow', '*']);
  await hub.status();
  const server = await hub.addFixture('slow');
  const call = (await hub.host('modern')).sendCall('slow__sleep', { ms: 1500, text: 'drained' });
  await server.waitForCall('sleep');

  signal(foreground.child.pid, 'SIGTERM');
  hub.pid = undefined;
  assert.equal(textOf(await call.result()), 'drained');
  assert.equal((await foreground.done).status, 0);
  await assertNotRunning(hub);
});

for (const folder of ['packages', 'audit']) {
  test(`a directory with ${folder}/ that is no hub's home is refused and left untouched`, async (t) => {
    const hub = newHub(t);
    mkdirSync(join(hub.home, folder, 'app/src'), { recursive: true });
    writeFileSync(join(hub.home, folder, 'app/src/index.js'), 'precious');
    const state = () => [statSync(hub.home).mode, readdirSync(hub.home, { recursive: true }), fingerprint(hub.home)];
    const initial = state();

    // The first attempt must leave nothing that makes the second take it for a home.
    for (const flags of [[], [], ['--foreground']]) {
      const error = await hub.fails(['up', '--listen', '127.0.0.1:0', ...flags]);
      assert.match(error, new RegExp(`not a hub's home[^]*${folder}`));
      assert.deepEqual(state(), initial);
    }
    await assertNotRunning(hub);
  });
}

test('hints name systemctl where the hub is the system service, and mcphub up elsewhere', async (t) => {
  const { port, release } = await occupyPort();
  t.after(release);
  const cases = [
    ['', 'mcphub up', 'mcphub up --listen 127.0.0.1:PORT', 'mcphub down && mcphub up', 'mcphub down'],
    [
      '1',
      'systemctl start mcphub',
      'MCPHUB_OPTIONS="--listen 127.0.0.1:PORT" in /etc/default/mcphub',
      'systemctl restart mcphub',
      'systemctl stop mcphub',
    ],
  ];
  for (const [MCPHUB_SERVICE, start, startElsewhere, restart, stop] of cases) {
    const hub = newHub(t, { env: { MCPHUB_SERVICE } });
    const names = async (command, args, options) => {
      const { stderr } = await hub.run(args, options);
      assert.ok(stderr.includes(command), stderr);
    };
    await names(start, ['status']);
    await names(startElsewhere, ['--listen', `127.0.0.1:${port}`], { program: 'mcphubd' });
    await hub.up();
    await names(restart, ['config', 'set', `listen=127.0.0.1:${port}`]);
    await names(stop, ['restore', 'hub.tar.gz']);
  }
});
