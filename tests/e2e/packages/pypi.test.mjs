// Python packages, through the real uv and a folder of wheels.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { packaged, packageOf, positional, withToken } from './support/manifests.mjs';
import { publishSource, publishWheel } from './support/python.mjs';

const hub = sharedHub();
const publish = (...args) => publishWheel(hub.wheels, ...args);

test('the latest version, or the one asked for, runs from a directory of its own', async () => {
  publish('py-versions', '1.0.0');
  publish('py-versions', '1.2.0');
  for (const [spec, name, version] of [
    ['py-versions', 'latest', '1.2.0'],
    ['py-versions@1.0.0', 'pinned', '1.0.0'],
  ]) {
    await hub.install(`pypi:${spec}`, name);
    const { file, env } = await hub.whoami(name);
    assert.deepEqual([env.PACKAGE_VERSION, (await hub.server(name)).version], [version, version]);
    assert.ok(file.startsWith(join(hub.packages, name, version)), file);
  }
});

test("a manifest's server gets its inputs, and nothing of the installer", async () => {
  publish('py-inputs');
  const entry = packageOf('pypi', 'Py_Inputs', {
    version: '1.0.0',
    runtimeHint: 'uvx',
    packageArguments: [positional('serve')],
    environmentVariables: [withToken('TOKEN')],
  });
  await hub.install(packaged('inputs', entry), 'inputs', '--set', 'token=open-sesame', '--', 'more');
  const { args, env } = await hub.whoami('inputs');
  assert.deepEqual([args, env.TOKEN], [['serve', 'more'], 'open-sesame']);
  assert.deepEqual(
    Object.keys(env).filter((name) => name.startsWith('UV_')),
    [],
  );
});

test("the caller's configuration of uv counts, and the server later needs neither index nor cache", async () => {
  const [wheels, cache] = [join(hub.dir, 'private-wheels'), join(hub.dir, 'private-cache')];
  mkdirSync(wheels);
  publishWheel(wheels, 'py-private');
  assert.match(await hub.refusesInstall('pypi:py-private'), /py-private/);
  await hub.cli(['install', 'pypi:py-private', '--as', 'private'], {
    env: { UV_FIND_LINKS: wheels, UV_CACHE_DIR: cache },
  });
  for (const directory of [wheels, cache]) rmSync(directory, { recursive: true, force: true });
  await hub.cli(['restart', 'private']);
  assert.equal(await hub.runningVersion('private'), '1.0.0');
});

test("the package's own command is run whatever its name, and not a dependency's", async () => {
  publish('py-helper', '9.0.0', { scripts: ['a-helper'] });
  publish('py-renamed', '1.0.0', { scripts: ['serve-it'], requires: ['py-helper'] });
  await hub.install('pypi:py-renamed', 'renamed');
  assert.equal(await hub.runningVersion('renamed'), '1.0.0');
});

test('an unknown version, and a package with no command, are not installed', async () => {
  publish('py-library', '1.0.0', { scripts: [] });
  assert.match(await hub.refusesInstall('pypi:py-library@9.9.9'), /9\.9\.9/);
  assert.match(await hub.refusesInstall('pypi:py-library'), /program|command|script|executable/);
});

test("a source distribution is built only with --allow-scripts, a dependency's too", async () => {
  const trace = join(hub.dir, 'was-built');
  publishSource(hub.wheels, 'py-source', trace);
  publish('py-dependent', '1.0.0', { requires: ['py-source'] });
  for (const name of ['py-source', 'py-dependent'])
    assert.match(await hub.refusesInstall(`pypi:${name}`), /--allow-scripts/);
  assert.equal(existsSync(trace), false);
  // In a sandbox the build could leave no trace.
  await hub.install('pypi:py-source', 'built', '--allow-scripts', '--no-sandbox');
  assert.deepEqual([existsSync(trace), await hub.runningVersion('built')], [true, '1.0.0']);
});

test('it is updated and rolled back', async () => {
  publish('py-growing', '1.0.0');
  await hub.install('pypi:py-growing', 'growing');
  publish('py-growing', '2.0.0');
  await hub.cli(['update', 'growing']);
  assert.equal(await hub.runningVersion('growing'), '2.0.0');
  await hub.cli(['rollback', 'growing']);
  assert.equal(await hub.runningVersion('growing'), '1.0.0');
});
