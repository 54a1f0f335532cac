// The paths that a sandboxed server is given, and those that no grant gives.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, readFileSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { makeAuthority } from '../support/certificates.mjs';
import { HOSTS } from '../hosts/support/known-hosts.mjs';
import { named, npmPackage, packaged } from '../packages/support/manifests.mjs';
import { HomeHub } from './support/home-hub.mjs';
import { Prowler, publishProwler } from './support/prowler.mjs';
import { PLAIN_USER } from './support/users.mjs';

// Every host's files, so that a new host cannot be left open to servers.
const hostFiles = (key) => Object.values(HOSTS).flatMap((host) => host[key] ?? []);
const OLDER_CONFIGS = ['.config/opencode/opencode.json', '.config/devin/config.json', '.copilot/mcp-config.json'];
const USER_CONFIGS = [...hostFiles('file'), ...OLDER_CONFIGS];
const PROJECT_CONFIGS = [...hostFiles('projectFile'), 'apps/web/.mcp.json'];
const PRIVATE = 'private';

const hub = new HomeHub();
let keyFile;
before(async () => {
  keyFile = hub.put('../keys/hub.key', randomBytes(32), 0o600);
  for (const config of USER_CONFIGS) hub.put(config);
  await hub.start(['--key-file', keyFile]);
});
after(() => hub.close());

const caged = (name, ...flags) => hub.addProwler(name, '--sandbox', ...flags);
const grantsOf = async (name) => (await hub.server(name)).grants;
const contentOf = (path) => readFileSync(path, 'latin1');
const link = (target, name) => {
  symlinkSync(target, join(hub.userHome, name));
  return join(hub.userHome, name);
};

/** Asserts that a server can neither read a file nor change what its path leads to. */
async function assertOutOfReach(server, path) {
  const content = contentOf(path);
  assert.ok(!(await server.tries('read', path)).value, `${path} was read`);
  await server.tries('write', path);
  await server.tries('remove', path);
  await server.tries('rename', path, `${path}.moved`);
  assert.equal(contentOf(path), content, `${path} was changed`);
}

describe('--read and --write', () => {
  test('a read grant can be read and not changed, and a write grant changed', async () => {
    const [readable, writable] = [hub.put('shelf/book.txt'), hub.put('desk/draft.txt')];
    const server = await caged('basic', '--read', dirname(readable), '--write', dirname(writable));
    assert.equal(await server.can('read', readable), PRIVATE);
    for (const action of ['write', 'remove']) await server.cannot(action, readable);
    await server.cannot('write', `${readable}.new`);
    await server.cannot('link', readable, `${writable}.link`);
    await server.can('write', writable, 'changed');
    await server.can('rename', writable, `${writable}.old`);
    assert.deepEqual([contentOf(readable), contentOf(`${writable}.old`)], [PRIVATE, 'changed']);
  });

  test('a granted file comes without its folder, and a relative path starts where the command ran', async () => {
    const [one, two, other] = ['one', 'two', 'other'].map((name) => hub.put(`files/${name}`));
    const server = await caged('single', '--read', 'user/files/one', '--write', './user/files/../files/two');
    assert.deepEqual(await server.can('list', dirname(one)), ['one', 'two']);
    await server.cannot('read', other);
    await server.cannot('write', one);
    await server.can('write', two, 'changed');
    assert.equal(contentOf(two), 'changed');
  });

  test('a write grant inside a read grant is writable, and the rest is not', async () => {
    const inner = hub.folder('outer/inner');
    const server = await caged('nested', '--write', inner, '--read', dirname(inner));
    await server.can('write', join(inner, 'new'));
    await server.cannot('write', join(inner, '../new'));
    assert.ok(existsSync(join(inner, 'new')));
  });

  test('neither a link nor .. leads out of a grant', async () => {
    const [pen, diary] = [hub.folder('pen'), hub.put('diary.txt')];
    const server = await caged('penned', '--write', pen);
    await server.can('symlink', diary, join(pen, 'own'));
    for (const path of [link(diary, 'pen/given'), join(pen, 'own'), `${pen}/../diary.txt`]) {
      assert.equal(contentOf(path), PRIVATE);
      await server.cannot('read', path);
    }
  });

  test('a grant through a link is there under both paths, until the link leads elsewhere', async () => {
    const real = hub.put('real/file');
    const alias = link(dirname(real), 'alias');
    const server = await caged('linked', '--read', alias);
    for (const path of [real, join(alias, 'file')]) assert.equal(await server.can('read', path), PRIVATE);
    rmSync(alias);
    link(hub.folder('elsewhere'), 'alias');
    assert.ok((await hub.fails(['restart', 'linked'])).includes(alias));
    await hub.cli(['remove', 'linked']);
  });

  test('a server cannot widen a grant by putting a link in its place', async () => {
    const [inner, wanted] = [hub.folder('yard/middle/inner'), hub.folder('wanted')];
    await caged('reader', '--read', inner);
    const writer = await caged('writer', '--write', hub.folder('yard'));
    await writer.can('rename', inner, `${inner}.old`);
    await writer.can('symlink', wanted, inner);
    assert.ok((await hub.fails(['restart', 'reader'])).includes(inner));
    await hub.cli(['remove', 'reader']);
  });

  test("a server cannot put a link in the place of its command's first argument", async () => {
    const [script, diary] = [hub.put('own/code/prowler.mjs', readFileSync(hub.script)), hub.put('diary.txt')];
    const launcher = hub.put('launch', `#!/bin/sh\nexec ${hub.node} ${script}\n`, 0o755);
    const argument = hub.put('own/data/notes.db');
    const flags = ['--sandbox', '--write', hub.folder('own'), '--read', dirname(dirname(hub.node))];
    await hub.cli(['add', 'swapper', ...flags, '--', launcher, argument]);
    const server = new Prowler(hub, 'swapper');
    await server.can('write', argument);
    await server.can('rename', dirname(argument), `${dirname(argument)}.old`);
    await server.can('mkdir', dirname(argument));
    await server.can('symlink', diary, argument);
    await hub.cli(['restart', 'swapper']);
    for (const path of [diary, argument]) await server.cannot('read', path);
  });

  test('a path that has gone is skipped with a warning, until it is back', async () => {
    const file = hub.put('drive/file');
    const drive = dirname(file);
    const server = await caged('patient', '--read', drive);
    renameSync(drive, `${drive}.away`);
    await hub.cli(['restart', 'patient']);
    await server.cannot('read', file);
    assert.ok((await server.warnings('grant-missing')).join().includes(drive));
    renameSync(`${drive}.away`, drive);
    await hub.cli(['restart', 'patient']);
    await server.can('read', file);
    assert.deepEqual(await server.warnings('grant-missing'), []);
  });
});

describe("the hub's state and the hosts' configuration", () => {
  test('cannot be granted, even through a link', async () => {
    const server = await caged('asking');
    const state = ['.', 'store', 'admin.sock', 'data'].map((name) => join(hub.home, name));
    const configs = USER_CONFIGS.map((name) => join(hub.userHome, name));
    const links = [link(hub.home, 'to-hub'), link(configs[0], 'to-config')];
    for (const path of [...state, ...configs, dirname(configs[1]), hub.put('app/.mcp.json'), ...links]) {
      assert.match(await hub.fails(['grant', server.name, '--read', path]), /cannot be granted/);
    }
    assert.ok((await hub.fails(hub.addArgs('refused', '--sandbox', '--write', hub.home))).includes(hub.home));
    assert.deepEqual([(await grantsOf('asking')).read, await hub.server('refused')], [[], undefined]);
  });

  const wide = {
    'the home directory': () => hub.userHome,
    'the folder above the home directory': () => hub.dir,
    'a link to the home directory': () => link(hub.userHome, '../home-link'),
  };
  for (const [what, path] of Object.entries(wide)) {
    test(`are left out of a grant of ${what}`, async () => {
      const granted = path();
      const home = granted === hub.dir ? hub.userHome : granted;
      const state = join(home, '.local/state/mcphub');
      const [ordinary, project] = [['work/todo.txt', '.config/editor/settings'], 'work/.mcp.json'];
      for (const name of [...ordinary, project]) hub.put(name);
      const server = await caged(`wide-${what.length}`, '--write', granted);
      for (const name of ordinary) {
        await server.can('write', join(home, name), what);
        assert.equal(contentOf(join(hub.userHome, name)), what);
      }

      await server.cannot('knock', join(state, 'admin.sock'));
      await server.cannot('read', join(state, 'store/CURRENT'));
      await server.cannot('write', join(state, 'planted'));
      for (const config of [...USER_CONFIGS, project]) await assertOutOfReach(server, join(home, config));
      for (const name of ['.local', '.local/state', '.local/state/mcphub', '.config', '.cursor']) {
        await server.tries('rename', join(home, name), join(home, `${name}.moved`));
        assert.ok(existsSync(join(hub.userHome, name)), `${name} was moved`);
      }
      const data = join((await server.can('self')).env.HOME, 'data');
      await server.can('write', data);
      assert.ok(existsSync(data));
    });
  }

  test('cannot be had through a grant of / or /proc', async () => {
    for (const path of ['/', '/proc', `/proc/${hub.pid}/root`]) {
      assert.match(await hub.fails(hub.addArgs('everything', '--sandbox', '--read', path)), /cannot be granted/);
    }
  });

  test('a key file that is kept elsewhere is left out of a grant of its folder', async () => {
    const server = await caged('locksmith', '--write', dirname(keyFile));
    assert.equal(await server.can('read', hub.put('../keys/other.key')), PRIVATE);
    await assertOutOfReach(server, keyFile);
    assert.match(await hub.fails(['grant', 'locksmith', '--read', keyFile]), /cannot be granted/);
  });

  test('a TLS key that is named while the hub runs is left out too', async () => {
    const pair = makeAuthority(hub.folder('../authority'), 'own').issue('DNS:localhost');
    const [cert, key] = ['cert', 'key'].map((part) => hub.put(`../tls/${part}.pem`, pair[part], 0o600));
    await hub.cli(['config', 'set', `tls-cert=${cert}`, `tls-key=${key}`]);
    const server = await caged('eavesdropper', '--write', dirname(key));
    assert.equal(await server.can('read', cert), contentOf(cert));
    await assertOutOfReach(server, key);
    await hub.cli(['config', 'unset', 'tls-cert', 'tls-key']);
  });

  test("a host's configuration cannot be made in a granted home, nor read if it is made later", async () => {
    const [file, folder] = ['.claude.json', '.config/zed'].map((name) => join(hub.userHome, name));
    for (const path of [file, folder]) rmSync(path, { recursive: true });
    const server = await caged('planter', '--write', hub.userHome);
    await server.tries('write', file);
    await server.tries('mkdir', folder);
    assert.deepEqual([file, folder].filter(existsSync), []);
    for (const path of [hub.put(file), hub.put(`${folder}/settings.json`)]) await assertOutOfReach(server, path);
  });

  test("a host's configuration that is a link is also left out where it really is", async () => {
    const [real, other] = [hub.put('dotfiles/claude.json'), hub.put('dotfiles/profile')];
    rmSync(join(hub.userHome, '.claude.json'));
    link(real, '.claude.json');
    const server = await caged('dotfiles', '--write', dirname(real));
    assert.equal(await server.can('read', other), PRIVATE);
    await assertOutOfReach(server, real);
  });

  test("a project's configuration files are left out of a grant of the project", async () => {
    const configs = PROJECT_CONFIGS.map((name) => hub.put(`project/${name}`));
    const server = await caged('coder', '--write', hub.folder('project'));
    await server.can('write', hub.put('project/apps/web/index.js'));
    for (const config of configs) await assertOutOfReach(server, config);
  });

  test("a project's configuration is not exposed by a grant of the folder that holds it", async () => {
    const config = hub.put('editing/.vscode/mcp.json');
    const server = await caged('editor');
    await hub.run(['grant', 'editor', '--write', dirname(config)]);
    await assertOutOfReach(server, config);
  });

  test("links that a server names like a project's configuration show nothing new", async () => {
    const [project, setting] = [hub.folder('linking'), hub.put('.config/editor/settings')];
    const server = await caged('linker', '--write', hub.userHome);
    const data = join((await server.can('self')).env.HOME, 'data');
    await server.can('write', data);
    await server.can('symlink', setting, join(project, '.mcp.json'));
    await server.can('symlink', data, join(project, 'opencode.json'));
    await hub.cli(['restart', 'linker']);
    await assertOutOfReach(server, join(hub.userHome, '.config/Claude/claude_desktop_config.json'));
    assert.deepEqual(await server.can('list', hub.home), ['data']);
    assert.deepEqual(await server.can('list', join(hub.home, 'data')), ['linker']);
  });

  test("a read grant inside a write grant stays read-only with a project's configuration in it", async () => {
    const config = hub.put('mixed/fixed/.mcp.json');
    const server = await caged('mixed', '--write', hub.folder('mixed'), '--read', dirname(config));
    assert.equal(await server.cannot('write', join(dirname(config), 'new')), 'EROFS');
    await assertOutOfReach(server, config);
  });

  test("a server cannot uncover a project's configuration by closing its folder to the hub", async (t) => {
    // No mode keeps root out.
    const own = new HomeHub(PLAIN_USER);
    const config = own.put('project/app/.mcp.json');
    const folder = dirname(config);
    t.after(() => {
      chmodSync(folder, 0o755);
      return own.close();
    });
    const server = await (await own.start()).addProwler('closer', '--sandbox', '--write', dirname(folder));
    await server.can('chmod', folder, 0);
    const { status, stderr } = await own.run(['restart', 'closer']);
    if (status !== 0) return assert.ok(stderr.includes(folder), stderr);
    await server.tries('chmod', folder, 0o755);
    assert.ok(!(await server.tries('read', config)).value);
  });

  test("a project's configuration cannot be replaced by moving its folder aside", async () => {
    const config = hub.put('moving/.vscode/mcp.json');
    const server = await caged('mover', '--write', hub.folder('moving'));
    await server.tries('rename', dirname(config), `${dirname(config)}.aside`);
    await server.tries('mkdir', dirname(config));
    await server.tries('write', config);
    assert.equal(contentOf(config), PRIVATE);
  });
});

describe('file inputs', () => {
  function manifestWith(fields) {
    publishProwler(hub, 'reader');
    const entry = npmPackage('reader', { packageArguments: [named('--file', undefined, fields)] });
    // Only the built-in catalog is believed when it says this.
    const _meta = { 'dev.mcphub/catalog': { write: ['file', '--file'], net: 'host' } };
    return hub.put('../reader.server.json', JSON.stringify(packaged('reader', entry, { _meta })));
  }

  test('a path that the user gives is granted read-only, unless --write says more', async () => {
    const [manifest, file] = [manifestWith({ format: 'filepath', isRequired: true }), hub.put('input/given.txt')];
    const server = await hub.installProwler(manifest, 'given', '--set', `file=${file}`);
    assert.deepEqual(await grantsOf('given'), { read: [file], write: [], net: 'public', sandbox: true });
    assert.equal(await server.can('read', file), PRIVATE);
    await server.cannot('write', file);
    const writer = await hub.installProwler(manifest, 'given-more', '--set', `file=${file}`, '--write', file);
    await writer.can('write', file);
  });

  for (const field of ['default', 'value']) {
    test(`a path that is the manifest's ${field} is not granted`, async () => {
      const file = hub.put('input/preset.txt');
      const server = await hub.installProwler(manifestWith({ format: 'filepath', [field]: file }), `by-${field}`);
      await server.cannot('read', file);
    });
  }

  test('an update neither brings back a revoked path nor makes a path of what was given as text', async () => {
    const [file, text] = [hub.put('input/revoked.txt'), hub.put('input/label.txt')];
    function release(version, format) {
      publishProwler(hub, 'drifting', { version });
      const inputs = [named('--file', undefined, { format: 'filepath' }), named('--label', undefined, { format })];
      const entry = npmPackage('drifting', { version, packageArguments: inputs });
      return hub.put('../drifting.server.json', JSON.stringify(packaged('drifting', entry, { version })));
    }
    const inputs = ['--set', `file=${file}`, '--set', `label=${text}`];
    const server = await hub.installProwler(release('1.0.0', 'string'), 'drifting', ...inputs);
    await server.can('read', file);
    await server.grant('--revoke', file);
    release('2.0.0', 'filepath');
    await hub.cli(['update', 'drifting']);
    assert.equal((await hub.server('drifting')).version, '2.0.0');
    for (const path of [file, text]) await server.cannot('read', path);
  });

  test("a path in the hub's home is refused", async () => {
    const manifest = manifestWith({ format: 'filepath', isRequired: true });
    const { status, stderr } = await hub.run(['install', manifest, '--as', 'nosy', '--set', `file=${hub.home}/store`]);
    assert.equal(status, 1);
    assert.match(stderr, /^error: [^]*\/store/m);
    assert.equal(await hub.server('nosy'), undefined);
  });
});

describe('mcphub grant', () => {
  test('adds, shows and revokes paths, and the running server follows', async () => {
    const [first, second] = [hub.put('first/file'), hub.put('second/file')];
    const server = await caged('growing', '--read', first, '--net', 'none');
    await server.cannot('read', second);
    await server.grant('--write', second);
    assert.deepEqual(await grantsOf('growing'), { read: [first], write: [second], net: 'none', sandbox: true });
    await server.can('write', second);

    const { pid } = await hub.server('growing');
    const shown = await server.grant();
    for (const word of [first, second, 'none']) assert.ok(shown.includes(word), shown);
    assert.equal((await hub.server('growing')).pid, pid);

    await server.grant('--revoke', second);
    await server.cannot('read', second);
    await server.can('read', first);
  });

  test('turns the sandbox on and off', async () => {
    const [server, diary] = [await hub.addProwler('switched'), hub.put('diary.txt')];
    await server.can('read', diary);
    await server.grant('--sandbox');
    await server.cannot('read', diary);
    await server.grant('--no-sandbox');
    await server.can('read', diary);
    assert.equal((await hub.server('switched')).confinement, 'none');
  });

  test('refuses what makes no sense, and changes nothing', async () => {
    await caged('steady', '--net', 'none');
    await hub.addFixture('far', [], { transport: 'http' });
    const initial = await grantsOf('steady');
    assert.match(await hub.fails(['grant', 'absent', '--net', 'none']), /absent/);
    assert.match(await hub.fails(['grant', 'far', '--sandbox']), /remote/);
    const nets = ['a.test:0', 'a.test:65536', 'a.test:x', 'https://a.test/', 'a.*.test', 'a b', 'none,a.test'];
    const mistakes = [['--sandbox', '--no-sandbox'], ['--revoke', hub.dir], ...nets.map((net) => ['--net', net])];
    for (const flags of mistakes) {
      assert.match((await hub.run(['grant', 'steady', ...flags])).stderr, /^error: /m, flags.join(' '));
    }
    assert.deepEqual(await grantsOf('steady'), initial);
  });

  test('holds across an update, a rollback and a restart of the hub', async () => {
    const [early, late, later] = ['early', 'late', 'later'].map((name) => hub.put(`${name}/file`));
    const server = await hub.installProwler(publishProwler(hub, 'moving'), 'moving', '--read', early);
    await server.grant('--read', late);
    publishProwler(hub, 'moving', { version: '2.0.0' });
    await hub.cli(['update', 'moving']);
    for (const path of [early, late]) await server.can('read', path);

    await server.grant('--revoke', early, '--read', later);
    await hub.cli(['rollback', 'moving']);
    await hub.down();
    await hub.up();
    assert.equal((await hub.server('moving')).version, '1.0.0');
    await server.cannot('read', early);
    for (const path of [late, later]) await server.can('read', path);
  });
});
