// Install scripts and builds, when they are allowed, run confined.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, beforeEach, describe, test } from 'node:test';
import { publishWheel } from '../packages/support/python.mjs';
import { zip } from '../packages/support/zip.mjs';
import { filesUnder } from '../support/files.mjs';
import { HomeHub, share } from './support/home-hub.mjs';
import { Listener } from './support/listener.mjs';
import { publishProwler } from './support/prowler.mjs';

const NPM_TOKEN = 'token-of-the-registry';

const listener = await new Listener().listen();
after(() => listener.close());

const hub = share(new HomeHub(), async () => {
  hub.put('.npmrc', `//127.0.0.1:${hub.site.port}/:_authToken=${NPM_TOKEN}\n`);
  hub.put('diary.txt');
  await hub.cli(['secret', 'set', 'token'], { input: 'open-sesame' });
});
const [diary, planted] = ['diary.txt', 'planted'].map((name) => join(hub.userHome, name));
const key = join(hub.home, 'secret.key');
beforeEach(() => rmSync(planted, { force: true }));

describe('an npm install script', () => {
  const forbidden = () => ({
    diary: ['read', diary],
    npmrc: ['read', join(hub.userHome, '.npmrc')],
    key: ['read', key],
    socket: ['knock', join(hub.home, 'admin.sock')],
    signal: ['signal', hub.pid],
    listener: ['exchange', '127.0.0.1', listener.port],
  });
  const publish = (name, fields) =>
    publishProwler(hub, name, { attempts: { ...forbidden(), plant: ['write', planted], self: ['self'] }, ...fields });
  const env = { NODE_AUTH_TOKEN: NPM_TOKEN, npm_config_password: NPM_TOKEN };

  /** What the script left in its package. */
  function report(server, version = '1.0.0') {
    const folder = join(hub.home, 'packages', server, version);
    const files = filesUnder(folder).filter((file) => file.endsWith('/report.json'));
    assert.equal(files.length, 1, 'one script has run');
    const outcomes = JSON.parse(readFileSync(files[0], 'utf8'));
    return { succeeded: Object.keys(forbidden()).filter((label) => !outcomes[label].refused), ...outcomes.self.value };
  }

  async function install(source, server, ...flags) {
    await hub.cli(['install', source, '--as', server, '--allow-scripts', ...flags], { env });
    return report(server);
  }

  test('has all your rights with --no-sandbox', async () => {
    const script = await install(publish('trusted'), 'trusted', '--no-sandbox');
    assert.deepEqual(script.succeeded, Object.keys(forbidden()));
    assert.equal(script.env.NODE_AUTH_TOKEN, NPM_TOKEN);
    assert.ok(existsSync(planted));
  });

  test("writes its package, and gets nothing of yours, the hub's or npm's credentials", async () => {
    const script = await install(publish('scripted'), 'scripted');
    assert.deepEqual([script.succeeded, existsSync(planted)], [[], false]);
    assert.ok(!JSON.stringify(script.env).includes(NPM_TOKEN));
    assert.match(script.status, /^CapEff:\s+0+$/m);
  });

  test('is confined in an update too', async () => {
    publish('scripted', { version: '2.0.0' });
    await hub.cli(['update', 'scripted'], { env });
    assert.deepEqual([report('scripted', '2.0.0').succeeded, existsSync(planted)], [[], false]);
  });

  test("of a dependency is confined too, and reaches the hosts on the server's list", async () => {
    publish('dependency');
    const source = publishProwler(hub, 'dependent', { dependencies: { dependency: '1.0.0' } });
    const script = await install(source, 'dependent', '--net', `127.0.0.1:${listener.port}`);
    assert.deepEqual([script.succeeded, existsSync(planted)], [['listener'], false]);
  });

  test('that fails ends the install with its output', async () => {
    const source = publishProwler(hub, 'failing', { scripts: { postinstall: 'echo out-of-$((6 * 7)) >&2; exit 3' } });
    const { status, stderr } = await hub.run(['install', source, '--allow-scripts']);
    assert.equal(status, 1);
    assert.match(stderr, /^error: [^]*out-of-42/m);
    assert.equal(await hub.server('failing'), undefined);
  });

  test('of a git dependency, which npm would run while it fetches, does not run', async () => {
    const manifest = { name: 'cloned', version: '1.0.0', scripts: { prepare: `touch ${planted}` } };
    const repository = dirname(hub.put('../cloned/package.json', JSON.stringify(manifest)));
    const identity = ['-c', 'user.name=tests', '-c', 'user.email=tests@example.com'];
    for (const args of [['init'], ['add', '.'], ['commit', '-m', 'First']]) {
      execFileSync('git', [...identity, ...args], { cwd: repository, env: hub.env, stdio: 'pipe' });
    }
    const source = publishProwler(hub, 'cloning', { dependencies: { cloned: `git+file://${repository}` } });
    for (const flags of [['--allow-scripts'], []]) {
      const { status, stderr } = await hub.run(['install', source, ...flags]);
      assert.deepEqual([status, existsSync(planted)], [1, false]);
      assert.match(stderr, /^error: [^]*\bgit\b/m);
    }

    await hub.cli(['install', source, '--allow-scripts', '--no-sandbox']);
    assert.ok(existsSync(planted));
  });
});

describe('the build of a Python package', () => {
  /** Publishes a source distribution whose build tells the index which of its attempts succeeded. */
  function publish(name) {
    const [wheel, root] = [`${name}-1.0.0-py3-none-any.whl`, `${name}-1.0.0`];
    publishWheel(hub.folder('../built'), name);
    const backend = `
import os, shutil, socket, urllib.request

ATTEMPTS = {
    "diary": lambda: open("${diary}").read(),
    "key": lambda: open("${key}", "rb").read(),
    "signal": lambda: os.kill(${hub.pid}, 0),
    "listener": lambda: socket.create_connection(("127.0.0.1", ${listener.port})).close(),
}

def succeeds(attempt):
    try:
        attempt()
        return True
    except OSError:
        return False

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    succeeds(lambda: open("${planted}", "w").close())
    succeeded = ",".join(label for label, attempt in ATTEMPTS.items() if succeeds(attempt))
    urllib.request.urlopen("${hub.site.put(`/reports/${name}`, 'noted')}?succeeded=" + succeeded)
    shutil.copy("${wheel}", wheel_directory)
    return "${wheel}"
`;
    const files = {
      [`${root}/PKG-INFO`]: `Metadata-Version: 2.2\nName: ${name}\nVersion: 1.0.0\n`,
      [`${root}/pyproject.toml`]: '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
      [`${root}/backend.py`]: backend,
      [`${root}/${wheel}`]: readFileSync(join(hub.dir, 'built', wheel)),
    };
    hub.put(`../sources/${root}.zip`, zip(files));
  }

  async function install(name, ...flags) {
    publish(name);
    const uv = execFileSync('sh', ['-c', 'command -v uv'], { encoding: 'utf8' });
    const env = {
      PATH: `${hub.env.PATH}:${dirname(uv)}`,
      UV_NO_CONFIG: '1',
      UV_DEFAULT_INDEX: `${hub.site.url}/simple`,
      UV_FIND_LINKS: join(hub.dir, 'sources'),
      UV_PYTHON_DOWNLOADS: 'never',
    };
    await hub.cli(['install', `pypi:${name}`, '--allow-scripts', ...flags], { env });
    assert.equal(JSON.parse(Buffer.from(await hub.text(`${name}__whoami`, {}), 'hex')).env.PACKAGE_VERSION, '1.0.0');
    const reports = hub.site.requests.filter(({ path }) => path === `/reports/${name}`);
    return [...new Set(reports.map(({ query }) => query.succeeded))];
  }

  test('has all your rights with --no-sandbox', async () => {
    assert.deepEqual(await install('unconfined', '--no-sandbox'), ['diary,key,signal,listener']);
    assert.ok(existsSync(planted));
  });

  test("reaches the index and the folder that uv's variables name, and nothing else of yours", async () => {
    assert.deepEqual([await install('confined'), existsSync(planted)], [[''], false]);
    assert.equal((await hub.server('confined')).confinement, 'sandbox');
  });
});
