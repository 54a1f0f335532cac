// Packages that the hub starts and then reaches over HTTP.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { freeAddress } from '../support/ports.mjs';
import { signal, waitUntilEnded } from '../support/processes.mjs';
import { sharedHub } from './support/hub.mjs';
import { named, npmPackage, packaged, withToken } from './support/manifests.mjs';

const hub = sharedHub(() => {
  hub.npm.publish('listening', '1.0.0', { transport: 'http' });
  hub.npm.publish('streaming', '1.0.0', { transport: 'sse' });
});

const listening = (url, fields = {}, headers = undefined) =>
  packaged('listening', npmPackage('listening', { transport: { type: 'streamable-http', url, headers }, ...fields }));
const BY_ARGUMENT = { packageArguments: [named('--port', undefined, { default: '8089', isRequired: true })] };
const byArgument = listening('http://127.0.0.1:{--port}/mcp', BY_ARGUMENT);

test('the hub chooses the port, so that two copies run side by side', async () => {
  const { command, url } = await hub.plan(byArgument);
  assert.match(command.join(' '), /--port[ =]\$\{hub:port\}$/);
  assert.equal(url, 'http://127.0.0.1:${hub:port}/mcp');
  await hub.install(byArgument, 'first');
  await hub.install(byArgument, 'second');
  const [first, second] = [await hub.whoami('first'), await hub.whoami('second')];
  assert.notDeepEqual(first.args, second.args);
});

test('the port may be a variable of the environment, the transport SSE, and a header a secret', async () => {
  const entry = npmPackage('streaming', {
    transport: { type: 'sse', url: 'http://localhost:{PORT}/sse', headers: [withToken('X-Key')] },
    environmentVariables: [{ name: 'PORT', default: '3000' }, withToken('KEY')],
  });
  await hub.install(packaged('streaming', entry), 'streaming', '--set', 'token=open-sesame');
  assert.equal((await hub.whoami('streaming')).env.KEY, 'open-sesame');
});

test('a port that the hub cannot set is used as it is', async () => {
  const address = await freeAddress();
  const port = address.split(':')[1];
  await hub.install(
    listening(`http://${address}/mcp`, { environmentVariables: [{ name: 'BUILT_IN', value: port }] }),
    'fixed',
  );
  assert.equal((await hub.whoami('fixed')).env.BUILT_IN, port);
});

test('one with a fixed port is updated, rolled back and given a new secret, and outlasts a failed update', async () => {
  const address = await freeAddress();
  const publish = (version, options = { transport: 'http' }) => {
    const entry = npmPackage(hub.npm.publish('anchored', version, options), {
      version,
      transport: { type: 'streamable-http', url: `http://${address}/mcp` },
      environmentVariables: [{ name: 'BUILT_IN', value: address.split(':')[1] }, withToken('TOKEN')],
    });
    return hub.registry.publish(packaged('anchored', entry, { version }));
  };
  const running = async () => {
    const { env } = await hub.whoami('anchored');
    return [env.PACKAGE_VERSION, env.TOKEN];
  };
  await hub.install(publish('1.0.0'), 'anchored', '--set', 'token=first-value');
  publish('2.0.0');
  await hub.cli(['update', 'anchored']);
  assert.deepEqual(await running(), ['2.0.0', 'first-value']);
  await hub.cli(['rollback', 'anchored']);
  assert.deepEqual(await running(), ['1.0.0', 'first-value']);
  await hub.setSecret('anchored-token', 'second-value');
  assert.deepEqual(await running(), ['1.0.0', 'second-value']);

  publish('3.0.0', { flags: ['--exit-at-start'] });
  assert.match(await hub.refuses(['update', 'anchored']), /FIXTURE_TOKEN is not set/);
  assert.deepEqual(await running(), ['1.0.0', 'second-value']);
});

test('another program on its fixed port is not taken for it', async () => {
  const other = await hub.remote('other');
  const source = listening(other.url, { environmentVariables: [{ name: 'BUILT_IN', value: String(other.port) }] });
  assert.match(await hub.refusesInstall(source, ['--as', 'crowded']), new RegExp(`${other.port}|in use`));
});

test('it comes back after a crash, and ends with a stop', async () => {
  await hub.install(byArgument, 'mortal');
  const pid = await hub.pidOf('mortal');
  signal(pid, 'SIGKILL');
  await hub.waitForServer('mortal', ({ restarts }) => restarts === 1);
  const revived = await hub.pidOf('mortal');
  assert.notEqual(revived, pid);
  await hub.cli(['stop', 'mortal']);
  await waitUntilEnded(revived);
});

test('one that exits before it listens is not installed, and its last words are shown', async () => {
  hub.npm.publish('dying', '1.0.0', { flags: ['--exit-at-start'] });
  const source = packaged('dying', { ...byArgument.packages[0], identifier: 'dying' });
  assert.match(await hub.refusesInstall(source), /FIXTURE_TOKEN is not set/);
});

test('an address that is not on this machine is not what a package is reached at', async () => {
  const { status, stdout } = await hub.run(
    hub.installArgs(listening('https://example.invalid/mcp'), '--dry-run', '--json'),
  );
  if (status === 0) assert.doesNotMatch(stdout, /"url": ?"https:\/\/example\.invalid/);
});
