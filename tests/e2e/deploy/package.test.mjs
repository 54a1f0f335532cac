// The Debian package and its units, as far as they can be tried without installing them.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { nodeFor, PLAIN_USER } from '../confinement/support/users.mjs';
import { newHub } from '../support/hub.mjs';
import { BUILD_DIR, CHECKOUT, pinnedVersion } from '../support/paths.mjs';
import { launch, signal } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { output, Package } from './support/package.mjs';

const SYSTEM_UNIT = '/usr/lib/systemd/system/mcphub.service';
const USER_UNIT = '/usr/lib/systemd/user/mcphub.service';
const PROGRAMS = ['bin/mcphub', 'bin/mcphubd', 'libexec/mcphub/mcp-keeper', 'libexec/mcphub/mcp-sandbox'];

const deb = new Package();
before(() => deb.build());
after(() => deb.remove());

const mcphub = (...args) => output(join(deb.bin, 'mcphub'), args);
const dynamicSection = (program) => output('readelf', ['--dynamic', deb.path(`/usr/${program}`)]);

describe('the package', () => {
  test("has the programs' version", () => {
    assert.equal(`${deb.field('Package')} ${deb.field('Version')}\n`, mcphub('--version'));
  });

  test("depends on the sandbox's tools, and on the package of each library that a program names", () => {
    const depends = deb.field('Depends').split(', ').map((entry) => entry.split(' ')[0]);
    for (const tool of ['bubblewrap', 'nftables']) assert.ok(depends.includes(tool), tool);
    // A dependency may be a name that a package provides.
    const format = '${db:Status-Status} ${binary:Package} ${Package} ${Provides}\n';
    const packages = output('dpkg-query', ['--show', '--showformat', format]).split('\n')
      .map((line) => line.split(/,? /))
      .filter(([status, , ...names]) => status === 'installed' && names.some((name) => depends.includes(name)));
    const files = output('dpkg-query', ['--listfiles', ...packages.map(([, name]) => name)]);
    const needed = PROGRAMS.flatMap((program) => dynamicSection(program).match(/(?<=\(NEEDED\).*\[).+(?=\])/g));
    assert.ok(needed.some((library) => library.startsWith('librocksdb')));
    assert.deepEqual(needed.filter((library) => !files.includes(`/${library}\n`)), []);
  });

  test("holds only root's files below /usr, which all can read and no one else can write", () => {
    const entries = output('dpkg-deb', ['--contents', deb.file]).trim().split('\n');
    const odd = entries.filter((entry) => !/^(-rw-r--r--|[-d]rwxr-xr-x) root\/root .* \.\/usr\//.test(entry));
    assert.deepEqual(odd, []);
  });

  test('names the installed programs in its units, script and profile', () => {
    for (const file of [SYSTEM_UNIT, USER_UNIT, '/usr/sbin/mcphub-admin', '/usr/share/mcphub/apparmor/mcphub']) {
      const programs = deb.read(file).match(/[^\s"=]*\/(bin|libexec)\/mcphub[^\s"]*/g);
      assert.ok(programs, `${file} names no program`);
      for (const program of programs) assert.ok(existsSync(deb.path(program)), `${file} names ${program}`);
    }
  });

  test('leads no program to the checkout for its libraries', () => {
    for (const program of PROGRAMS) {
      const section = dynamicSection(program);
      assert.ok(!section.includes(CHECKOUT) && !section.includes(BUILD_DIR), section);
    }
  });

  test("has each shell's completion where that shell looks", () => {
    assert.equal(deb.read('/usr/share/bash-completion/completions/mcphub'), mcphub('completion', 'bash'));
    assert.equal(deb.read('/usr/share/zsh/vendor-completions/_mcphub'), mcphub('completion', 'zsh'));
    assert.equal(deb.read('/usr/share/fish/vendor_completions.d/mcphub.fish'), mcphub('completion', 'fish'));
  });
});

describe('the manual pages', () => {
  function page(name) {
    const env = { PATH: process.env.PATH, MANPATH: deb.path('/usr/share/man'), MANWIDTH: '400', LC_ALL: 'C.UTF-8' };
    const { status, stdout, stderr } = spawnSync('man', ['--warnings', name], { env, encoding: 'utf8' });
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
    return stdout;
  }

  test('mcphub(1) has every command that the shells complete', () => {
    const text = page('mcphub');
    const commands = mcphub('__complete', '').match(/^\S+/gm);
    assert.ok(commands.length > 40);
    assert.deepEqual(commands.filter((command) => !text.includes(`\n   ${command}\n`)), []);
  });

  test("mcphub(1) has a nested command's flags, and an example that can be pasted", () => {
    const [section] = page('mcphub').match(/^ {3}rules replay\n[^]*?\n(?= {3}\S)/m);
    assert.match(section, /--without ID\n +As if this rule were removed\n/);
    assert.ok(section.includes(mcphub('rules', 'replay', '--help').match(/^Example:\n +(.*)/m)[1]), section);
    assert.doesNotMatch(section, /--json/);
  });

  test('mcphubd(8) has every flag, and mcphub-admin(8) is there', () => {
    const text = page('mcphubd');
    const flags = output(join(deb.bin, 'mcphubd'), ['--help']).match(/(?<=^ {2})--\S+/gm);
    assert.deepEqual(flags.filter((flag) => !text.includes(`\n       ${flag}`)), []);
    assert.match(page('mcphub-admin'), /\/var\/lib\/mcphub/);
  });
});

describe('the units', () => {
  /** A copy of a unit whose programs are the unpacked ones. */
  function runnable(unit) {
    const copy = join(deb.dir, unit);
    mkdirSync(dirname(copy), { recursive: true });
    writeFileSync(copy, deb.read(unit).replaceAll('/usr/bin/', `${deb.bin}/`));
    return copy;
  }

  /** The system calls that the system unit's filter lets pass. */
  function allowedCalls() {
    const groups = output('systemd-analyze', ['syscall-filter', '--no-pager']).split('\n\n');
    const members = (name) => groups.find((group) => group.startsWith(`${name}\n`)).match(/(?<=^ +)[@\w-]+$/gm);
    const expand = (name) => (name.startsWith('@') ? members(name).flatMap(expand) : [name]);
    return deb.unitWords(SYSTEM_UNIT, 'SystemCallFilter').flatMap(expand);
  }

  for (const [unit, flags] of [[SYSTEM_UNIT, []], [USER_UNIT, ['--user']]]) {
    test(`systemd finds no fault in ${unit}`, () => {
      const args = [...flags, 'verify', '--man=no', '--recursive-errors=no', runnable(unit)];
      const env = { ...process.env, XDG_RUNTIME_DIR: deb.dir };
      const { status, stderr } = spawnSync('systemd-analyze', args, { env, encoding: 'utf8' });
      assert.equal(status, 0, stderr);
      assert.doesNotMatch(stderr, /mcphub/);
    });
  }

  test("systemd rates the system unit's exposure at 3.5 of 10 or less", () => {
    const report = output('systemd-analyze', ['security', '--offline=true', runnable(SYSTEM_UNIT)]);
    assert.ok(Number(report.match(/Overall exposure level .*: ([\d.]+)/)[1]) <= 3.5, report);
  });

  test('the daemon says when it is ready and when it stops, as Type=notify needs', async (t) => {
    for (const unit of [SYSTEM_UNIT, USER_UNIT]) assert.deepEqual(deb.unitWords(unit, 'Type'), ['notify']);
    const hub = newHub(t, { bin: deb.bin });
    const socket = join(hub.dir, 'notify');
    // Node has no Unix datagram sockets.
    const manager = launch('python3', ['-u', join(import.meta.dirname, 'support/datagrams.py'), socket]);
    t.after(() => manager.child.kill());
    await waitFor('the socket', () => existsSync(socket));

    const daemon = hub.launch(['--listen', '127.0.0.1:0'], { program: 'mcphubd', env: { NOTIFY_SOCKET: socket } });
    await waitFor('READY=1', () => /^READY=1$/m.test(manager.stdout));
    const { endpoint } = JSON.parse(await hub.cli(['status', '--json']));
    assert.equal((await fetch(new URL('/readyz', endpoint))).status, 200);
    assert.doesNotMatch(manager.stdout, /STOPPING/);

    daemon.child.kill('SIGTERM');
    assert.equal((await daemon.done).status, 0);
    await waitFor('STOPPING=1', () => /^STOPPING=1$/m.test(manager.stdout));
  });

  test("a plain user installs a real server and calls it in a sandbox, within the system unit's filter", async (t) => {
    const { uid } = PLAIN_USER;
    const PATH = `${dirname(nodeFor(uid))}:/usr/bin:/bin`;
    // LeakSanitizer cannot work under strace.
    const hub = newHub(t, { bin: deb.bin, uid, env: { PATH }, asanOptions: 'detect_leaks=0' });
    const registry = output('npm', ['config', 'get', 'registry']).trim();
    Object.assign(hub.env, { HOME: hub.dir, npm_config_registry: registry });
    const trace = join(hub.dir, 'other-calls');
    const others = `trace=!${allowedCalls().map((call) => `?${call}`).join(',')}`;
    const strace = ['-f', '-qq', '--seccomp-bpf', '-e', others, '-e', 'signal=none', '-o', trace];
    const options = { cwd: hub.dir, env: hub.env, uid, gid: uid };
    const daemon = launch('strace', [...strace, join(deb.bin, 'mcphubd'), '--listen', '127.0.0.1:0'], options);
    await waitFor(() => `the hub:\n${daemon.stderr}`, async () => (await hub.run(['status'])).status === 0);

    const name = '@modelcontextprotocol/server-filesystem';
    const folder = deb.path('/usr/share/doc/mcphub');
    await hub.cli(['install', `npm:${name}@${pinnedVersion(name)}`, '--as', 'real', '--read', folder, '--', folder]);
    assert.match(await hub.cli(['call', 'real__list_directory', JSON.stringify({ path: folder })]), /README\.md/);
    assert.equal((await hub.server('real')).confinement, 'sandbox');
    assert.equal(realpathSync(`/proc/${hub.pid}/exe`), join(deb.bin, 'mcphubd'));

    signal(hub.pid, 'SIGTERM');
    hub.pid = undefined;
    assert.equal((await daemon.done).status, 0);
    // strace gives a number for a call that is newer than it, and so than the filter. Programs can do without those.
    assert.deepEqual([...new Set(readFileSync(trace, 'utf8').match(/(?<=^\d+ +)(?!syscall_0x)\w+(?=\()/gm))], []);
  });
});
