// `doctor` on the hub, its runtimes, its sandbox and its servers. Each finding is really caused.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, readFileSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, test } from 'node:test';
import { share } from '../confinement/support/home-hub.mjs';
import { IslandHub } from '../confinement/support/island.mjs';
import { addScripted, tool } from '../confinement/support/scripted.mjs';
import { Engine } from '../packages/support/engine.mjs';
import { actingAs } from '../permissions/support/callers.mjs';
import { SmallDiskHub } from '../permissions/support/small-disk.mjs';
import { waitFor } from '../support/wait.mjs';
import { newDesk, sharedDesk } from './support/desk.mjs';
import { assertSound, findings, finds, findsAndMends, follow } from './support/findings.mjs';

const THOROUGH = { flags: [] };
const commandIn = (fix) => fix.match(/.*\b(mcphub [^,;]*)$/)?.[1] ?? assert.fail(`no command ends: ${fix}`);

describe('on a running hub', () => {
  const desk = sharedDesk();
  const removing = (t, name) => t.after(() => desk.cli(['remove', name]));

  test('a runtime that only the hub finds is a warning, since an install would not', async () => {
    const { findings: all } = await desk.json(['doctor', '--quick'], { env: { PATH: desk.folder('empty') } });
    const { level, message, fix } = all.find(({ subject }) => subject === 'runtime node');
    assert.equal(level, 'warning');
    assert.match(message, /node is not on your PATH/);
    assert.match(fix, /^add \/\S+ to your PATH$/);
  });

  test('every subject gets a line, and each that is not ok is followed by its fix', async (t) => {
    await desk.addFixture('notes');
    removing(t, 'notes');
    desk.folder('.cursor');
    t.after(() => desk.clear());
    const all = await findings(desk);
    const runtimes = ['node', 'npm', 'uv', 'containers'].map((name) => `runtime ${name}`);
    const subjects = ['hub', 'version', ...runtimes, 'sandbox', 'server notes', 'host cursor'];
    assert.deepEqual(
      subjects.filter((subject) => !all.some((finding) => finding.subject === subject)),
      [],
    );

    const lines = (await desk.cli(['doctor'])).trimEnd().split('\n');
    const due = all.flatMap(({ level, subject, message, fix }) => [
      `${level} ${subject}: ${message}`,
      ...(fix ? [`fix: ${fix}`] : []),
    ]);
    assert.deepEqual(
      lines.map((line) => line.trim().replace(/ +/, ' ')),
      due,
    );
  });

  test('an idle server is started to check it, except with --quick, and a stopped one never', async (t) => {
    const [idle, off] = [await desk.addFixture('idle'), await desk.addFixture('off')];
    for (const name of ['idle', 'off']) removing(t, name);
    await desk.cli(['stop', 'off']);
    await desk.down();
    await desk.up([]);
    const starts = () => [idle.pids().length, off.pids().length];

    await assertSound(desk, 'server idle');
    assert.deepEqual(starts(), [1, 1]);
    await assertSound(desk, 'server off', THOROUGH);
    assert.deepEqual([starts(), (await desk.server('off')).state], [[2, 1], 'stopped']);
  });

  test('a server that no longer starts is a problem, in its own words', async (t) => {
    const obstacle = desk.path('../obstacle');
    await desk.addFixture('frail', ['--exit-if', obstacle]);
    removing(t, 'frail');
    desk.put(obstacle, '');
    await desk.fails(['restart', 'frail']);
    const { fix } = await finds(desk, 'server frail', 'problem', /FIXTURE_TOKEN is not set/, THOROUGH);

    rmSync(obstacle);
    await follow(desk, commandIn(fix));
    await assertSound(desk, 'server frail');
  });

  test('a remote server that has gone is a problem until it is back', async (t) => {
    const remote = await desk.addFixture('far', [], { transport: 'http' });
    removing(t, 'far');
    await remote.stop();
    await finds(desk, 'server far', 'problem', /connect/, THOROUGH);
    await remote.listen();
    await desk.cli(['restart', 'far']);
    await assertSound(desk, 'server far', THOROUGH);
  });

  test('definitions that are held back are a warning, whose fix shows them', async (t) => {
    const server = await addScripted(desk, 'shifty', { tools: [tool('get_page')] });
    removing(t, 'shifty');
    server.change({ tools: [tool('get_page'), tool('get_more')] });
    await desk.waitForServer('shifty', ({ warnings }) => warnings.length > 0);
    const { fix } = await finds(desk, 'server shifty', 'warning', /held back: get_more/);
    await follow(desk, `${commandIn(fix)} --accept`);
    await assertSound(desk, 'server shifty');
  });

  test('a hub that serves without tokens is a warning', async () => {
    await desk.down();
    await desk.up(['--no-auth']);
    await findsAndMends(desk, 'hub', 'warning', /without tokens/);
  });

  test('a member learns nothing of the servers, and is not told to restart the hub', async () => {
    await desk.cli(['user', 'add', 'guest']);
    const all = await findings(
      desk,
      undefined,
      actingAs(await desk.token('shell', '--user', 'guest', '--scope', 'api')),
    );
    assert.deepEqual(
      all.map(({ subject, level }) => `${level} ${subject}`),
      ['problem hub'],
    );
    assert.match(all[0].message, /admin/);
    assert.doesNotMatch(all[0].fix, /mcphub down/);
  });
});

test('a hub that is not running is a problem, and is not started', async (t) => {
  const desk = newDesk(t);
  await finds(desk, 'hub', 'problem', /not running/);
  assert.ok(!existsSync(desk.home));

  await desk.up();
  await desk.down();
  await findsAndMends(desk, 'hub', 'problem', /not running/);
});

test('a hub whose program was replaced, or is of another version, is a problem', async (t) => {
  const desk = newDesk(t);
  const built = desk.bin;
  desk.bin = desk.folder('../prefix/bin');
  symlinkSync(join(built, '../libexec'), desk.path('../prefix/libexec'));
  copyFileSync(join(built, 'mcphub'), join(desk.bin, 'mcphub'));
  const upgrade = () => {
    rmSync(join(desk.bin, 'mcphubd'));
    copyFileSync(join(built, 'mcphubd'), join(desk.bin, 'mcphubd'));
  };

  const version = (await desk.cli(['--version'])).trim().split(' ')[1];
  const older = version.replace(/\d/g, '0');
  const program = readFileSync(join(built, 'mcphubd'), 'latin1').replaceAll(`\0${version}\0`, `\0${older}\0`);
  desk.put(join(desk.bin, 'mcphubd'), Buffer.from(program, 'latin1'), 0o755);
  await desk.up();
  const { message, fix } = await finds(desk, 'version', 'problem', /the hub is/);
  assert.ok(message.includes(older) && message.includes(version), message);
  upgrade();
  await follow(desk, fix);
  await assertSound(desk, 'version');

  upgrade();
  await findsAndMends(desk, 'version', 'problem', /replaced/);
});

test('a small disk is a warning, and an audit log that cannot be written a problem', async (t) => {
  const hub = new SmallDiskHub();
  t.after(() => hub.close());
  hub.env.HOME = hub.dir;
  await (await hub.mount('.')).up();
  await finds(hub, 'hub', 'warning', /\d+MB left/);

  await hub.addFixture('notes');
  const host = await hub.host('modern');
  const isRefused = async () => (await host.call('notes__echo', { text: 'x'.repeat(4000) })).isError;
  const problems = async () => (await findings(hub, 'hub')).filter(({ level }) => level === 'problem');
  hub.fill();
  await waitFor('the log to run out of space', isRefused);
  const [{ message, fix }] = await waitFor('the problem', async () => {
    hub.fill();
    await isRefused();
    const found = await problems();
    return found.length > 0 && found;
  });
  assert.match(message, /audit/);
  assert.ok(fix.includes(hub.home), fix);

  hub.free();
  await waitFor('the log to recover', async () => !(await isRefused()));
  assert.deepEqual(await problems(), []);
});

describe('where a program is missing', () => {
  const hub = share(new IslandHub());
  const FOLDERS = ['/usr/local/bin', '/usr/bin', '/bin', dirname(hub.node)];

  /** Hides the programs from the hub and the CLI, until the function that it returns is called. */
  async function hide(...programs) {
    const paths = FOLDERS.flatMap((folder) => programs.map((name) => join(folder, name))).filter(existsSync);
    const each = (command) =>
      hub.administer([':', ...new Set(paths.map((path) => `${command} ${realpathSync(path)}`))].join('\n'));
    await each('mount --bind /dev/null');
    return () => each('umount');
  }

  test('a runtime that no server needs is a warning', async (t) => {
    t.after(await hide('node', 'npm', 'uv'));
    const all = await findings(hub);
    for (const [name, advice] of Object.entries({ node: /Node/, npm: /npm/, uv: /uv/ })) {
      const { level, fix } = all.find(({ subject }) => subject === `runtime ${name}`);
      assert.equal(level, 'warning');
      assert.match(fix, advice);
    }
  });

  test('one that a server needs is a problem, until it is on the PATH', async (t) => {
    t.after(await hide('docker', 'podman'));
    const [engine, bin] = [new Engine(hub.folder('../engine')), hub.folder('../engine-bin')];
    engine.installAs('podman', bin);
    engine.publish('images.invalid/notes:1');
    const withEngine = { env: { PATH: `${bin}:${hub.env.PATH}` } };
    await hub.cli(['install', 'oci:images.invalid/notes:1'], withEngine);

    assert.match((await finds(hub, 'runtime containers', 'problem', /PATH/)).fix, /Podman|Docker/);
    await assertSound(hub, 'runtime containers', withEngine);
    await hub.cli(['remove', 'notes']);
  });

  test('a sandbox that cannot be made is a problem that names the package', async () => {
    const show = await hide('bwrap');
    const { fix } = await finds(hub, 'sandbox', 'problem', /bubblewrap/).finally(show);
    assert.match(fix, /install bubblewrap/);
    await assertSound(hub, 'sandbox');
  });
});
