// Installing from npm, against a registry of the test's own.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { filesUnder, fingerprint } from './support/files.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { NpmRegistry } from './support/npm-registry.mjs';

const SCOPE = '@mcphub-e2e';

const registry = await new NpmRegistry().start();
after(() => registry.close());
const hub = sharedHub();
const options = { env: registry.env };
const packages = join(hub.home, 'packages');
const install = (spec, name, ...rest) => ['install', `npm:${SCOPE}/${spec}`, '--as', name, ...rest];

/** Runs an install that must fail and change nothing, and returns its error. */
async function failedInstall(args) {
  const state = async () => ({
    servers: (await hub.status()).servers.map(({ name, version }) => [name, version]),
    folders: existsSync(packages) ? readdirSync(packages) : [],
    files: filesUnder(packages),
  });
  const initial = await state();
  const error = await hub.fails(args, options);
  assert.deepEqual(await state(), initial);
  return error;
}

test('the latest version, or the one asked for, goes into a directory of its own', async () => {
  registry.publish(`${SCOPE}/versions`, '1.0.0');
  registry.publish(`${SCOPE}/versions`, '1.2.0');
  for (const [spec, name, version] of [['versions', 'latest', '1.2.0'], ['versions@1.0.0', 'pinned', '1.0.0']]) {
    const { status, stderr } = await hub.run(install(spec, name), options);
    assert.equal(status, 0, stderr);
    assert.notEqual(stderr, '', 'no progress was shown');
    const server = await hub.server(name);
    assert.deepEqual([server.state, server.version], ['ready', version]);
    assert.deepEqual(readdirSync(join(packages, name)), [version]);
  }
});

test('an installed server gets its arguments and --env, and nothing of the installer', async () => {
  registry.publish(`${SCOPE}/inputs`, '1.0.0');
  await hub.cli(install('inputs', 'inputs', '--env', 'MODE=test', '--', '--tool', 'extra'), options);
  const { args, env } = JSON.parse(await hub.cli(['call', 'inputs__whoami']));
  assert.deepEqual(args, ['--tool', 'extra']);
  assert.equal(env.MODE, 'test');
  assert.deepEqual(Object.keys(env).filter((key) => /^npm_/i.test(key)), []);
});

test('install scripts run only with --allow-scripts', async () => {
  registry.publish(`${SCOPE}/scripted`, '1.0.0', { scripts: { postinstall: 'echo > script-has-run' } });
  const hasRun = (name) => filesUnder(join(packages, name)).some((file) => file.endsWith('/script-has-run'));
  await hub.cli(install('scripted', 'careful'), options);
  await hub.cli(install('scripted', 'trusting', '--allow-scripts'), options);
  assert.deepEqual([hasRun('careful'), hasRun('trusting')], [false, true]);
});

test('an unknown package or version is named', async () => {
  registry.publish(`${SCOPE}/young`, '1.0.0');
  assert.match(await failedInstall(install('unpublished', 'absent')), /^error: [^]*unpublished/m);
  assert.match(await failedInstall(install('young@9.9.9', 'absent')), /^error: [^]*9\.9\.9/m);
});

const CAUSES = { missing: /404|not found/i, cut: /ECONNRESET|aborted|network/i, altered: /integrity/i };
for (const [fault, cause] of Object.entries(CAUSES)) {
  test(`a download that is ${fault} changes nothing, and a later install works`, async () => {
    registry.publish(`${SCOPE}/${fault}`, '1.0.0', { fault });
    const error = await failedInstall(install(fault, fault));
    assert.match(error.slice(error.search(/^error: /m)), cause);

    registry.publish(`${SCOPE}/${fault}`, '1.0.1');
    await hub.cli(install(`${fault}@1.0.1`, fault), { env: { ...registry.env, npm_config_prefer_online: 'true' } });
    assert.equal((await hub.server(fault)).state, 'ready');
  });
}

test('a package with no program, or whose program does not start, is not installed', async () => {
  registry.publish(`${SCOPE}/library`, '1.0.0', { bin: undefined });
  registry.publish(`${SCOPE}/dying`, '1.0.0');
  assert.match(await failedInstall(install('library', 'library')), /\bbin\b|program|command|executable/);
  assert.match(await failedInstall(install('dying', 'dying', '--', '--exit-at-start')), /FIXTURE_TOKEN is not set/);
});

test('a name in use is refused, and remove deletes the package', async () => {
  registry.publish(`${SCOPE}/first`, '1.0.0');
  registry.publish(`${SCOPE}/second`, '2.0.0');
  await hub.cli(install('first', 'contested'), options);
  assert.match(await failedInstall(install('second', 'contested')), /contested/);
  assert.equal(await hub.cli(['call', 'contested__echo', '{"text":"intact"}']), 'intact\n');
  await hub.cli(['remove', 'contested']);
  assert.equal(existsSync(join(packages, 'contested')), false);
});

test('a start while the store is put aside loses no installed package', async (t) => {
  const own = await startHub(t);
  registry.publish(`${SCOPE}/kept`, '1.0.0');
  await own.cli(install('kept', 'kept'), options);
  await own.down();
  const files = fingerprint(join(own.home, 'packages'));
  const [store, aside] = [join(own.home, 'store'), join(own.dir, 'store-aside')];

  renameSync(store, aside);
  await own.up();
  assert.deepEqual((await own.status()).servers, []);
  await own.down();
  assert.deepEqual(fingerprint(join(own.home, 'packages')), files);

  rmSync(store, { recursive: true });
  renameSync(aside, store);
  await own.up();
  assert.equal(await own.cli(['call', 'kept__echo', '{"text":"intact"}']), 'intact\n');
});
