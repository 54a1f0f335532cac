// Moving a server from one version to another, and back.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { isRunning, waitUntilEnded } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { errorIn, sharedHub, startHub } from './support/hub.mjs';
import { manifest, remoteOf, withToken } from './support/manifests.mjs';
import { isTarball } from './support/npm.mjs';
import { release } from './support/releases.mjs';

const hub = sharedHub();
const install = (name, options, ...flags) => hub.install(release(hub, name, '1.0.0', options), name, ...flags);
const assertVersion = async (name, version, on = hub) =>
  assert.deepEqual([await on.runningVersion(name), (await on.server(name)).version], [version, version]);

describe('an update', { concurrency: 2 }, () => {
  test('keeps settings, inputs, arguments and data, and so does a rollback', async () => {
    const environmentVariables = [withToken('TOKEN'), { name: 'REGION', isRequired: true }];
    const flags = ['--set', 'token=open-sesame', '--set', 'REGION=north', '--env', 'OWN=1', '--', 'mine'];
    await install('kept', { environmentVariables }, ...flags);
    await hub.configure({ timeout: '77s' }, 'kept');
    writeFileSync(join((await hub.whoami('kept')).env.HOME, 'notes'), 'remembered');
    release(hub, 'kept', '2.0.0', { environmentVariables, flags: ['--tool', 'novel'] });
    const host = await hub.host('modern');

    for (const [command, version] of [
      ['update', '2.0.0'],
      ['rollback', '1.0.0'],
    ]) {
      await hub.cli([command, 'kept']);
      const { args, env } = await hub.whoami('kept');
      assert.deepEqual(
        [env.PACKAGE_VERSION, env.TOKEN, env.REGION, env.OWN, args],
        [version, 'open-sesame', 'north', '1', ['mine']],
      );
      assert.equal(readFileSync(join(env.HOME, 'notes'), 'utf8'), 'remembered');
      assert.match(await hub.cli(['config', 'get', '--server', 'kept', 'timeout']), /77s/);
      assert.equal((await host.toolNames('kept')).includes('kept__novel'), version === '2.0.0');
    }
  });

  test('switches only once the new version has answered, and a call in flight ends on the old one', async () => {
    const [old, next] = [hub.fixture('busy-old'), hub.fixture('busy-new')];
    const recording = ({ command }) => command.slice(2);
    await install('busy', { flags: recording(old) }, '--write', hub.dir);
    const host = await hub.host('modern');
    const version = async () => JSON.parse(await host.text('busy__whoami')).env.PACKAGE_VERSION;
    const pid = await hub.pidOf('busy');
    release(hub, 'busy', '2.0.0', { flags: [...recording(next), '--start-delay', '1000'] });

    const updating = hub.cli(['update', 'busy']);
    await waitFor('the new version to start', () => next.pids().length > 0);
    const inFlight = host.call('busy__sleep', { ms: 4000, text: 'finished' });
    assert.equal(await version(), '1.0.0');
    await waitFor('the switch', async () => (await version()) === '2.0.0');
    assert.ok(isRunning(pid));
    assert.equal(textOf(await inFlight), 'finished');
    assert.deepEqual([old.calls('sleep').length, next.calls('sleep').length], [1, 0]);
    await updating;
    await waitUntilEnded(pid);
  });

  test('to a version that is broken or cannot be fetched leaves the old process alone', async () => {
    await install('sturdy');
    const [pid, files] = [await hub.pidOf('sturdy'), hub.packageFiles('sturdy')];
    release(hub, 'sturdy', '2.0.0', { flags: ['--exit-at-start'] });
    assert.match(errorIn((await hub.run(['update', 'sturdy'])).stderr), /FIXTURE_TOKEN is not set/);
    release(hub, 'sturdy', '3.0.0', { version: '9.9.9' });
    assert.equal((await hub.run(['update', 'sturdy'])).status, 1);
    assert.deepEqual([await hub.pidOf('sturdy'), hub.packageFiles('sturdy')], [pid, files]);
    await assertVersion('sturdy', '1.0.0');
  });

  test('with nothing new, or with --dry-run, changes nothing', async () => {
    await install('still');
    const pid = await hub.pidOf('still');
    await hub.cli(['update', 'still']);
    release(hub, 'still', '2.0.0');
    const { status, stdout, stderr } = await hub.run(['update', 'still', '--dry-run']);
    assert.equal(status, 0, stderr);
    assert.match(stdout + stderr, /2\.0\.0/);
    assert.deepEqual([await hub.pidOf('still'), readdirSync(join(hub.packages, 'still'))], [pid, ['1.0.0']]);
    assert.match(await hub.fails(['rollback', 'still']), /still/);
  });

  test('goes --to a version, keeps only the one before, and remove deletes them all', async () => {
    await install('stepping');
    for (const version of ['2.0.0', '3.0.0']) release(hub, 'stepping', version);
    await hub.cli(['update', 'stepping', '--to', '2.0.0']);
    await assertVersion('stepping', '2.0.0');
    await hub.cli(['update', 'stepping']);
    const folder = join(hub.packages, 'stepping');
    await waitFor('the oldest version to go', () => readdirSync(folder).join() === '2.0.0,3.0.0');
    await hub.cli(['remove', 'stepping']);
    assert.equal(existsSync(folder), false);
  });

  test('that needs a new input names it, and takes --set', async () => {
    await install('asking');
    release(hub, 'asking', '2.0.0', { environmentVariables: [withToken('TOKEN')] });
    assert.match(errorIn((await hub.run(['update', 'asking'])).stderr), /--set token=/);
    await assertVersion('asking', '1.0.0');
    await hub.cli(['update', 'asking', '--set', 'token=MARKER-late']);
    assert.equal((await hub.whoami('asking')).env.TOKEN, 'MARKER-late');
    assert.ok((await hub.secrets()).includes('asking-token'));
  });

  test('that fails keeps the old value of a secret', async () => {
    const environmentVariables = [withToken('TOKEN')];
    await install('guarded', { environmentVariables }, '--set', 'token=the-old-value');
    release(hub, 'guarded', '2.0.0', { environmentVariables, flags: ['--exit-at-start'] });
    assert.equal((await hub.run(['update', 'guarded', '--set', 'token=the-new-value'])).status, 1);
    await hub.cli(['restart', 'guarded']);
    assert.equal((await hub.whoami('guarded')).env.TOKEN, 'the-old-value');
  });

  test('that overwrites a secret is undone by a rollback, unless the secret was set since', async () => {
    const environmentVariables = [withToken('TOKEN')];
    const tokenAfter = async (...args) => {
      await hub.cli(args);
      return (await hub.whoami('rotated')).env.TOKEN;
    };
    await install('rotated', { environmentVariables }, '--set', 'token=MARKER-old');
    release(hub, 'rotated', '2.0.0', { environmentVariables });
    assert.equal(await tokenAfter('update', 'rotated', '--set', 'token=MARKER-new'), 'MARKER-new');
    assert.equal(await tokenAfter('rollback', 'rotated'), 'MARKER-old');
    assert.equal(await tokenAfter('rollback', 'rotated'), 'MARKER-new');
    await hub.setSecret('rotated-token', 'MARKER-since');
    assert.equal(await tokenAfter('rollback', 'rotated'), 'MARKER-since');
    await assertVersion('rotated', '1.0.0');
  });

  test('that replaces a path takes away its grant, and no other', async () => {
    const [first, second, other] = ['first', 'second', 'other'].map((name) => join(hub.dir, name));
    const environmentVariables = [{ name: 'ROOT', format: 'filepath', isRequired: true }];
    const readable = async () => (await hub.server('moving')).grants.read.toSorted();
    await install('moving', { environmentVariables }, '--set', `ROOT=${first}`, '--read', other);
    assert.deepEqual(await readable(), [first, other]);
    await hub.cli(['update', 'moving', '--set', `ROOT=${second}`]);
    assert.deepEqual(await readable(), [other, second]);
    await hub.cli(['rollback', 'moving']);
    assert.deepEqual(await readable(), [first, other]);
  });

  test('that gives the same path again keeps its write grant', async () => {
    const path = join(hub.dir, 'same');
    const environmentVariables = [{ name: 'ROOT', format: 'filepath', isRequired: true }];
    await install('staying', { environmentVariables }, '--set', `ROOT=${path}`, '--write', path);
    release(hub, 'staying', '2.0.0', { environmentVariables });
    await hub.cli(['update', 'staying', '--set', `ROOT=${path}`]);
    const { version, grants } = await hub.server('staying');
    assert.deepEqual([version, grants.read, grants.write], ['2.0.0', [], [path]]);
  });

  test('to another package needs --yes', async () => {
    await install('sold');
    release(hub, 'sold', '2.0.0', { identifier: 'buyer' });
    const error = errorIn((await hub.run(['update', 'sold'])).stderr);
    for (const part of [/buyer/, /--yes/]) assert.match(error, part);
    assert.deepEqual(readdirSync(join(hub.packages, 'sold')), ['1.0.0']);
    await hub.cli(['update', 'sold', '--yes']);
    await assertVersion('sold', '2.0.0');
  });

  test('to another origin needs --yes before the secret is sent there', async () => {
    const [first, second] = [await hub.remote('first'), await hub.remote('second')];
    const publish = (url, version) =>
      hub.registry.publish(
        manifest('roaming', { version, remotes: [remoteOf(url, { headers: [withToken('X-Key')] })] }),
      );
    await hub.install(publish(first.url, '1.0.0'), 'roaming', '--set', 'token=open-sesame');
    publish(second.url, '2.0.0');
    const error = errorIn((await hub.run(['update', 'roaming'])).stderr);
    for (const part of [second.origin, '--yes']) assert.ok(error.includes(part), error);
    assert.equal(second.requests.length, 0);
    await hub.cli(['update', 'roaming', '--yes']);
    await hub.cli(['call', 'roaming__echo']);
    assert.equal(second.posts('tools/call')[0].headers['x-key'], 'open-sesame');
  });

  test('leaves a stopped server stopped', async () => {
    await install('resting');
    await hub.cli(['stop', 'resting']);
    release(hub, 'resting', '2.0.0');
    await hub.cli(['update', 'resting']);
    const { state, version } = await hub.server('resting');
    assert.deepEqual([state, version], ['stopped', '2.0.0']);
  });

  test('of an unknown server, or of a command, says why not', async () => {
    await hub.addFixture('own');
    for (const name of ['absent', 'own']) assert.match(await hub.fails(['update', name]), new RegExp(name));
    assert.equal((await hub.run(['update'])).status, 2);
  });
});

describe('on a hub of its own', { concurrency: 2 }, () => {
  test('--all goes on past a failure, and a rollback needs no network, even after a restart', async (t) => {
    const own = await startHub(t);
    own.npm.publish('direct');
    await Promise.all([own.install(release(own, 'broken', '1.0.0'), 'broken'), own.install('npm:direct', 'direct')]);
    await own.addFixture('command');
    release(own, 'broken', '2.0.0', { flags: ['--exit-at-start'] });
    own.npm.publish('direct', '2.0.0');
    const { status, stderr } = await own.run(['update', '--all']);
    assert.equal(status, 1);
    assert.match(errorIn(stderr), /broken/);
    await assertVersion('broken', '1.0.0', own);
    await assertVersion('direct', '2.0.0', own);

    await Promise.all([own.down(), own.npm.stop(), own.registry.stop()]);
    await own.up();
    await own.cli(['rollback', 'direct']);
    await assertVersion('direct', '1.0.0', own);
  });

  test('a download may take longer than the start timeout, and nothing else may change the server', async (t) => {
    const own = await startHub(t);
    await own.install(release(own, 'slow', '1.0.0'), 'slow');
    await own.configure({ 'start-timeout': '3s' }, 'slow');
    release(own, 'slow', '2.0.0');
    const hold = own.npm.hold(isTarball);
    const updating = own.cli(['update', 'slow']);
    await hold.reached();
    const began = performance.now();
    for (const command of ['update', 'rollback', 'remove']) await own.fails([command, 'slow']);
    await waitFor('the start timeout to pass', () => performance.now() - began > 3200);
    hold.release();
    await updating;
    await assertVersion('slow', '2.0.0', own);
  });
});

test('an update that finds nothing new asks the registry about no dependency', async (t) => {
  const own = await startHub(t);
  own.npm.publish('helper');
  const publish = (version) => own.npm.publish('main', version, { dependencies: { helper: '*' } });
  publish('1.0.0');
  await own.install('npm:main', 'main');
  const askedFor = async (expected, ...flags) => {
    const update = async () => assert.match(await own.cli(['update', 'main', ...flags]), expected);
    return [...new Set((await own.npm.requestsDuring(update)).map(({ path }) => path))];
  };
  assert.deepEqual(await askedFor(/up to date \(1\.0\.0\)/), ['/main']);
  assert.deepEqual(await askedFor(/up to date \(1\.0\.0\)/, '--to', '1.0.0'), []);
  publish('1.1.0');
  assert.ok((await askedFor(/from 1\.0\.0 to 1\.1\.0/)).includes('/helper'));
  await askedFor(/up to date \(1\.1\.0\)/, '--to', '^1.0.0');
});

test('an update takes the version that an install would, where that is not the one tagged latest', async (t) => {
  const own = await startHub(t);
  await own.install(`npm:${own.npm.publish('main')}`, 'main');
  own.npm.publish('main', '1.1.0');
  const planned = (env) => own.cli(['update', 'main', '--dry-run'], { env });
  let facts = {};
  own.npm.amend = (listing) => {
    listing['dist-tags'] = { latest: '1.0.0', stable: '1.1.0' };
    Object.assign(listing.versions['1.0.0'], facts);
  };
  assert.match(await planned(), /up to date/);
  assert.match(await planned({ npm_config_tag: 'stable' }), /Would update main to 1\.1\.0/);
  for (facts of [{ deprecated: 'It loses data.' }, { engines: { node: '<10' } }])
    assert.match(await planned(), /Would update main to 1\.1\.0/);
});
