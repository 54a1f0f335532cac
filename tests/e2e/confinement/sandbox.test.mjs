// What a sandboxed server cannot do, beside one without a sandbox that can.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, readlinkSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { after, describe, test } from 'node:test';
import { readProc, signal, waitUntilEnded } from '../support/processes.mjs';
import { HomeHub, share } from './support/home-hub.mjs';
import { IslandHub } from './support/island.mjs';
import { Listener } from './support/listener.mjs';
import { Prowler, PROWLER, prowlerBundle, publishProwler } from './support/prowler.mjs';
import { nodeFor, PLAIN_USER, ROOT, USERS } from './support/users.mjs';

function descendants(pid) {
  const children = readProc(pid, `task/${pid}/children`).split(' ').filter(Boolean).map(Number);
  return children.flatMap((child) => [child, ...descendants(child)]);
}

/** Declares the tests that hold for any sandboxed server. `context` gives the hub and its servers once they exist. */
function holdsIn(context) {
  const forbidden = {
    'read a file in the home directory': ({ hub }) => ['read', hub.put('diary.txt')],
    'read the store': ({ hub }) => ['read', join(hub.home, 'store/CURRENT')],
    'read the audit log': ({ hub }) => ['read', join(hub.home, 'audit/CURRENT')],
    "read the hub's key": ({ hub }) => ['read', join(hub.home, 'secret.key')],
    "read the key through the hub's process": ({ hub }) => ['read', `/proc/${hub.pid}/root${hub.home}/secret.key`],
    "read another server's data": ({ neighbourData }) => ['read', neighbourData],
    'connect to the admin socket': ({ hub }) => ['knock', join(hub.home, 'admin.sock')],
    'see the hub': ({ hub }) => ['read', `/proc/${hub.pid}/cmdline`],
    'signal the hub': ({ hub }) => ['signal', hub.pid],
    "reach the hub's endpoint": ({ hub }) => ['fetch', hub.endpoint],
  };
  for (const [what, attempt] of Object.entries(forbidden)) {
    test(`it cannot ${what}`, async () => {
      await context.free.can(...attempt(context));
      await context.caged.cannot(...attempt(context));
    });
  }

  test('it cannot reach a loopback listener', async () => {
    const { free, caged, listener } = context;
    await free.can('exchange', '127.0.0.1', listener.port);
    const reached = await listener.reachedDuring(async () => {
      for (const host of ['127.0.0.1', 'localhost']) await caged.cannot('exchange', host, listener.port);
    });
    assert.deepEqual(reached, []);
  });

  test('nothing that it writes outside its grants arrives', async () => {
    const { hub, free, caged, neighbourData } = context;
    const { env, file } = await caged.can('self');
    const folders = [hub.userHome, hub.home, hub.dir, dirname(neighbourData), dirname(env.HOME), dirname(file)];
    const name = `planted-${basename(hub.dir)}`;
    for (const path of [...folders, '/tmp', '/dev/shm'].map((folder) => join(folder, name))) {
      await caged.tries('write', path);
      assert.ok(!existsSync(path), path);
      await free.can('write', path);
      rmSync(path);
    }
  });

  test('its own program, its runtime and the system are read-only', async () => {
    const { free, caged } = context;
    const { file, node } = await caged.can('self');
    await free.can('mayWrite', file);
    for (const path of [file, node, dirname(node), '/usr/bin', '/usr/lib', '/etc/passwd', '/proc/sys/vm/swappiness']) {
      assert.match(await caged.cannot('mayWrite', path), /EROFS|EACCES/, path);
    }
  });

  test('it has no capabilities, and cannot gain any', async () => {
    const { status, uid } = await context.caged.can('self');
    assert.equal(uid, context.hub.uid ?? process.getuid());
    for (const set of ['Inh', 'Prm', 'Eff', 'Amb']) assert.match(status, new RegExp(`^Cap${set}:\\s+0+$`, 'm'));
    assert.match(status, /^NoNewPrivs:\s+1$/m);
  });
}

async function populate(context) {
  const { hub } = context;
  await hub.cli(['secret', 'set', 'token'], { input: 'open-sesame' });
  context.listener = await new Listener().listen();
  context.free = await hub.addProwler('free');
  const neighbour = await hub.addProwler('neighbour', '--sandbox');
  context.neighbourData = join((await neighbour.can('self')).env.HOME, 'notes.txt');
  await neighbour.can('write', context.neighbourData);
}

for (const user of USERS) {
  describe(`an added command, ${user.title}`, { skip: user.skip }, () => {
    const hub = new HomeHub(user);
    const context = { hub };
    hub.env.SHELL_SECRET = 'of the shell';
    share(hub, async () => {
      await populate(context);
      context.caged = await hub.addProwler('caged', '--sandbox', '--env', 'GIVEN=${secret:token}');
    });
    after(() => context.listener?.close());

    holdsIn(context);

    test('granted paths and a listed listener work', async () => {
      const [docs, out, { port }] = [hub.put('docs/a.txt', 'granted'), hub.folder('out'), context.listener];
      const flags = ['--read', dirname(docs), '--write', out, '--net', `localhost:${port}`];
      const granted = await hub.addProwler('granted', '--sandbox', ...flags);
      assert.equal(await granted.can('read', docs), 'granted');
      assert.equal(await granted.cannot('write', docs), 'EROFS');
      await granted.can('write', join(out, 'b.txt'), 'written');
      assert.equal(readFileSync(join(out, 'b.txt'), 'utf8'), 'written');
      assert.equal(await granted.can('exchange', 'localhost', port, 'listed'), 'listed');
      await granted.cannot('fetch', hub.endpoint);
    });

    test('its data directory is its HOME and lasts, while /tmp and /dev/shm are its own and do not', async () => {
      const { caged } = context;
      const { HOME } = (await caged.can('self')).env;
      assert.equal(dirname(HOME), join(hub.home, 'data/caged'));
      const [kept, ...passing] = [HOME, '/tmp', '/dev/shm'].map((folder) => join(folder, `of-${basename(hub.dir)}`));
      for (const path of [kept, ...passing]) await caged.can('write', path, 'mine');
      for (const path of passing) await new Prowler(hub, 'neighbour').cannot('read', path);
      await hub.cli(['restart', 'caged']);
      assert.deepEqual([await caged.can('read', kept), readFileSync(kept, 'utf8')], ['mine', 'mine']);
      for (const path of passing) await caged.cannot('read', path);
    });

    test('it has namespaces of its own, and sees only its own processes', async () => {
      const { free, caged } = context;
      for (const [kind, id] of Object.entries((await caged.can('self')).namespaces)) {
        assert.notEqual(id, readlinkSync(`/proc/${hub.pid}/ns/${kind}`));
      }
      const seen = async (server) => (await server.can('list', '/proc')).filter((name) => /^\d+$/.test(name)).length;
      assert.ok((await seen(caged)) <= 2 && (await seen(free)) > 2);
    });

    test('its environment has what it was given, and nothing that a server without a sandbox lacks', async () => {
      const [{ env }, { env: plain }] = [await context.caged.can('self'), await context.free.can('self')];
      assert.deepEqual([env.GIVEN, env.SHELL_SECRET], ['open-sesame', undefined]);
      assert.deepEqual(
        Object.keys(env).filter((name) => !(name in plain) && name !== 'PWD'),
        ['GIVEN'],
      );
    });

    test('its secrets are on no command line', async () => {
      const { pid } = await hub.waitForServer('caged', 'ready');
      const lines = [pid, ...descendants(pid)].map((each) => readProc(each, 'cmdline'));
      assert.ok(lines.some((line) => line.includes('bwrap')));
      assert.ok(!lines.some((line) => line.includes('open-sesame')));
    });

    test('/etc has what programs need, and no passwords or private keys', async () => {
      const { caged } = context;
      assert.match(await caged.can('read', '/etc/passwd'), /^root:/m);
      assert.ok((await caged.can('list', '/etc/ssl/certs')).includes('ca-certificates.crt'));
      assert.ok(!(await caged.can('list', '/etc')).some((name) => /shadow|^ssh$|^sudoers/.test(name)));
      assert.ok(!(await caged.can('list', '/etc/ssl')).includes('private'));
    });

    test('its working directory is empty unless it is granted', async () => {
      const project = dirname(hub.put('project/plan.txt'));
      const worker = await hub.addProwler('worker', '--sandbox', '--cwd', project);
      assert.deepEqual([(await worker.can('self')).cwd, await worker.can('list', '.')], [project, []]);
      await worker.grant('--read', project);
      assert.deepEqual(await worker.can('list', '.'), ['plan.txt']);
    });

    test('max-memory caps what it can allocate', async () => {
      const hungry = await hub.addProwler('hungry', '--sandbox');
      await hungry.can('allocate', 1500);
      await hub.configure({ 'max-memory': '1GB' }, 'hungry');
      await hungry.cannot('allocate', 1500);
      await hungry.can('allocate', 10);
    });

    test(`max-processes ${user === ROOT ? 'does not hold, and status says so' : 'caps its children'}`, async () => {
      const parent = await hub.addProwler('parent', '--sandbox');
      await parent.can('breed', 50);
      await hub.configure({ 'max-processes': 40 }, 'parent');
      await parent.can('breed', 5);
      assert.equal((await parent.warnings('cap-ignored')).length, user === ROOT ? 1 : 0);
      if (user !== ROOT) assert.equal(await parent.cannot('breed', 50), 'EAGAIN');
    });

    test('when its outermost process is killed, all of it ends and it is started again', async () => {
      const { pid } = await hub.waitForServer('caged', 'ready');
      const inside = descendants(pid);
      assert.ok(inside.length >= 2);
      signal(pid, 'SIGKILL');
      await waitUntilEnded(...inside);
      await hub.waitForServer('caged', (server) => server.state === 'ready' && server.pid !== pid);
      await context.caged.cannot('signal', hub.pid);
    });

    test('none of it outlives a killed hub', async () => {
      const { pid } = await hub.waitForServer('caged', 'ready');
      const all = [pid, ...descendants(pid)];
      await hub.kill();
      await waitUntilEnded(...all);
    });
  });
}

describe('an installed package', () => {
  const hub = new HomeHub();
  const context = { hub };
  share(hub, async () => {
    await populate(context);
    context.caged = await hub.installProwler(publishProwler(hub, 'prowler'), 'caged');
  });
  after(() => context.listener?.close());

  holdsIn(context);

  test("it cannot read another server's package, unless it is installed with --no-sandbox", async () => {
    const trusted = await hub.installProwler('npm:prowler', 'trusted', '--no-sandbox');
    await trusted.can('read', (await context.caged.can('self')).file);
    await context.caged.cannot('read', (await trusted.can('self')).file);
  });

  test("status shows each server's confinement", async () => {
    await hub.addFixture('far', [], { transport: 'http' });
    const expected = { caged: 'sandbox', neighbour: 'sandbox', free: 'none', far: 'remote' };
    for (const [name, confinement] of Object.entries(expected)) {
      const server = await hub.server(name);
      assert.deepEqual([server.confinement, server.grants?.sandbox ?? false], [confinement, confinement === 'sandbox']);
    }
    assert.match(await hub.cli(['status']), /\bSANDBOX\b/);
  });

  test("one user's instance cannot read another's data", async () => {
    const mine = join((await context.caged.can('self')).env.HOME, 'mine.txt');
    await context.caged.can('write', mine);
    const theirs = new Prowler(await hub.host('modern', { token: await hub.user('second') }), 'caged');
    await theirs.cannot('read', mine);
  });
});

describe('a runtime in the home directory', () => {
  const hub = share(new HomeHub());
  // This one needs no library beside it, so a copy runs.
  const copyOfNode = (path) => hub.put(path, readFileSync(realpathSync(nodeFor(PLAIN_USER.uid))), 0o755);

  async function addCommand(name, ...command) {
    await hub.cli(['add', name, '--sandbox', '--', ...command], {
      env: { PATH: `${hub.folder('links')}:${hub.env.PATH}` },
    });
    return new Prowler(hub, name);
  }

  test('is found through PATH, a link and a #! line, and is read-only', async () => {
    const node = copyOfNode('.nvm/versions/node/v1/bin/node');
    const library = hub.put('.nvm/versions/node/v1/lib/library.js', 'library');
    symlinkSync(node, join(hub.folder('links'), 'node'));
    const server = await addCommand('managed', hub.put('tools/prowler.mjs', readFileSync(PROWLER), 0o755));
    assert.deepEqual([(await server.can('self')).node, await server.can('read', library)], [node, 'library']);
    assert.equal(await server.cannot('write', library), 'EROFS');
    await server.cannot('read', hub.put('.nvm/settings'));
  });

  for (const folder of ['.', 'bin', '.local/bin']) {
    test(`in ~/${folder} shows nothing else of the home`, async () => {
      const others = ['diary.txt', '.local/share/keyrings/login', '.claude.json'].map((name) => hub.put(name));
      const server = await addCommand(`in-${folder.length}`, copyOfNode(`${folder}/node`), hub.script);
      for (const path of [...others, join(hub.home, 'store/CURRENT')]) await server.cannot('read', path);
    });
  }

  test('may be a virtual environment of Python', async () => {
    const venv = join(hub.userHome, 'venv');
    execFileSync('/usr/bin/python3', ['-m', 'venv', '--without-pip', venv]);
    const python = join(venv, 'bin/python');
    const packages = execFileSync(python, ['-c', 'import site; print(site.getsitepackages()[0], end="")']);
    const command = JSON.stringify([hub.node, hub.script]);
    hub.put(`${packages}/launcher.py`, `import os\ncommand = ${command}\nos.execv(command[0], command)\n`);
    const program = hub.put('venv/bin/serve', `#!${python}\nimport launcher\n`, 0o755);
    const grants = ['--read', dirname(dirname(hub.node)), '--read', hub.script];
    await hub.cli(['add', 'python', '--sandbox', ...grants, '--', program]);
    await new Prowler(hub, 'python').cannot('read', hub.put('diary.txt'));
  });
});

describe('where no sandbox can be made', () => {
  const hub = new IslandHub(PLAIN_USER);
  share(hub, async () => {
    await hub.addProwler('earlier', '--sandbox');
    await hub.addProwler('free');
  });
  const refusal = 'bwrap: setting up uid map: Permission denied';
  const cover = (program, file) => [`mount --bind ${file} ${program}`, `umount ${program}`];
  const limit = (count) => `echo ${count} >/proc/sys/user/max_user_namespaces`;
  const obstacles = {
    'bubblewrap is missing': [/bubblewrap|bwrap/, () => cover('/usr/bin/bwrap', '/dev/null')],
    'bubblewrap is refused': [
      new RegExp(refusal),
      () => cover('/usr/bin/bwrap', hub.put('../refused', `#!/bin/sh\necho '${refusal}' >&2\nexit 1\n`, 0o755)),
    ],
    'nftables is missing': [/\bnft/, () => cover('/usr/sbin/nft', '/dev/null')],
    'user namespaces are turned off': [/namespace/, () => [limit(0), limit(1000)]],
  };

  async function obstruct(t, obstacle) {
    const [raise, lift] = obstacles[obstacle][1]();
    await hub.administer(raise);
    t.after(() => hub.administer(lift));
  }

  for (const [obstacle, [cause]] of Object.entries(obstacles)) {
    test(`because ${obstacle}, add, grant and a later start fail and say why`, async (t) => {
      await obstruct(t, obstacle);
      for (const args of [hub.addArgs('new', '--sandbox'), ['grant', 'free', '--sandbox'], ['restart', 'earlier']]) {
        const error = await hub.fails(args);
        assert.match(error, cause);
        assert.match(error, /--no-sandbox/);
      }
      assert.deepEqual([await hub.server('new'), (await hub.server('free')).confinement], [undefined, 'none']);
      assert.notEqual((await hub.server('earlier')).state, 'ready');
    });
  }

  test('install fails, and works with --no-sandbox', async (t) => {
    await obstruct(t, 'bubblewrap is refused');
    const bundle = hub.put('prowler.mcpb', prowlerBundle());
    const { status, stderr } = await hub.run(['install', bundle, '--as', 'bundled']);
    assert.equal(status, 1);
    assert.match(stderr, new RegExp(`^error: [^]*${refusal}[^]*--no-sandbox`, 'm'));
    assert.equal(await hub.server('bundled'), undefined);
    await hub.installProwler(bundle, 'bundled', '--no-sandbox');
    assert.equal((await hub.server('bundled')).confinement, 'none');
  });

  test('--net none and --net host need no nftables', async (t) => {
    await obstruct(t, 'nftables is missing');
    for (const net of ['none', 'host']) {
      await (await hub.addProwler(`net-${net}`, '--sandbox', '--net', net)).cannot('signal', hub.pid);
    }
  });
});
