// Installing by a registry's name: versions, withdrawn and deprecated entries, and several registries.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub, startHub } from './support/hub.mjs';
import { hosted, npmPackage, packaged } from './support/manifests.mjs';
import { Registry } from './support/registry.mjs';

let remote;
const hub = sharedHub(async () => (remote = await hub.remote('remote')));
const publish = (name, version = '1.0.0') => hub.registry.publish(hosted(name, remote.url, { version }));
const sync = () => hub.cli(['registry', 'sync']);

/** Adds a second registry to `to` until the test `t` ends. */
async function addRegistry(t, to, name) {
  const registry = await new Registry().listen();
  await to.cli(['registry', 'add', name, registry.url]);
  t.after(async () => {
    if (to === hub) await to.run(['registry', 'remove', name]);
    await registry.stop();
  });
  return registry;
}

describe('versions', () => {
  test('an install asks the registry for the latest, however old the copy is', async () => {
    const release = (version) => hub.registry.publish(packaged('fresh', npmPackage('fresh', { version }), { version }));
    release('1.0.0');
    await sync();
    release('1.1.0');
    hub.npm.publish('fresh', '1.1.0');
    hub.npm.publish('fresh', '9.0.0');
    await hub.cli(['install', 'com.example/fresh']);
    assert.equal(await hub.runningVersion('fresh'), '1.1.0');
  });

  test('@VERSION asks for that one, escaped, and an unknown one is named', async () => {
    hub.registry.publish(packaged('dated', npmPackage('dated', { version: '0.3.0' }), { version: '1.0.0+build' }));
    hub.registry.publish(packaged('dated', npmPackage('dated', { version: '0.4.0' }), { version: '2.0.0' }));
    assert.equal((await hub.plan('com.example/dated@1.0.0+build')).version, '0.3.0');
    const paths = hub.registry.requests.map(({ path }) => path);
    assert.ok(paths.includes('/v0.1/servers/com.example%2Fdated/versions/1.0.0%2Bbuild'), paths.join('\n'));
    assert.match(await hub.refusesPlan('com.example/dated@9.9.9'), /9\.9\.9/);
  });

  test('a server whose name ends in a word like mcp is named after its publisher', async () => {
    await hub.cli(['install', publish('com.zorbly/mcp')]);
    assert.ok((await hub.status()).servers.some(({ name }) => name.includes('zorbly')));
  });
});

describe('status', () => {
  test('a withdrawn entry is hidden and refused, even before the next sync', async () => {
    const name = publish('malware');
    await sync();
    hub.registry.setStatus(name, '1.0.0', 'deleted', 'It steals tokens');
    assert.match(await hub.refusesInstall(name), /withdrawn/);
    assert.match(await hub.refusesInstall(`${name}@1.0.0`, ['--yes']), /withdrawn/);
    await sync();
    assert.deepEqual(await hub.found('malware'), []);
  });

  test('a withdrawn entry is refused from the copy too', async (t) => {
    const own = await startHub(t);
    const name = own.registry.publish(hosted('malware', remote.url));
    own.registry.setStatus(name, '1.0.0', 'deleted');
    await own.cli(['registry', 'sync']);
    await own.registry.stop();
    await own.refusesInstall(name);
  });

  test('a server whose version is withdrawn gets a warning, and no other does', async () => {
    const name = publish('recalled');
    await hub.install(name, 'recalled');
    publish('recalled', '2.0.0');
    await hub.install(name, 'current');
    await sync();
    const codes = async (server) => (await hub.server(server)).warnings.map(({ code }) => code);

    hub.registry.setStatus(name, '1.0.0', 'deleted');
    await sync();
    assert.deepEqual([await codes('recalled'), await codes('current')], [['withdrawn'], []]);
    assert.match(await hub.cli(['status', 'recalled']), /withdrawn/);

    await hub.cli(['registry', 'sync', '--full']);
    await hub.down();
    await hub.up();
    assert.deepEqual(await codes('recalled'), ['withdrawn']);
    const { status, stdout, stderr } = await hub.run(['update', 'recalled']);
    assert.deepEqual([status, await codes('recalled')], [0, []], stdout + stderr);
  });

  test("a deprecated entry is listed and installs, with the publisher's warning", async () => {
    const name = publish('elderly');
    hub.registry.setStatus(name, '1.0.0', 'deprecated', 'Use its successor');
    await sync();
    assert.equal((await hub.json(['search', 'elderly'])).servers[0].status, 'deprecated');
    assert.match(await hub.cli(['search', 'elderly']), /deprecated/);
    assert.match((await hub.plan(name)).warnings.join(), /deprecated.*Use its successor/);
    const { status, stderr } = await hub.run(['install', name]);
    assert.equal(status, 0, stderr);
    assert.match(stderr, /deprecated/);
  });

  test('an answer about another server is not installed', async (t) => {
    const other = publish('other');
    t.after(() => (hub.registry.intercept = undefined));
    hub.registry.intercept = ({ path, query }, response) => {
      if (!path.includes('wanted')) return false;
      hub.registry.serve({ path: `/v0.1/servers/${encodeURIComponent(other)}/versions/latest`, query }, response);
      return true;
    };
    await hub.refusesInstall('com.example/wanted');
  });
});

describe('several registries', () => {
  test('one that is added is searched, remembered, and forgotten with its entries', async (t) => {
    const own = await startHub(t);
    const team = await addRegistry(t, own, 'team');
    team.publish(hosted('quokka', remote.url));
    assert.deepEqual(team.requests, []);
    const [{ name, registry }] = (await own.json(['search', 'quokka'])).servers;
    assert.deepEqual([name, registry], ['com.example/quokka', 'team']);
    assert.deepEqual(await own.registry.requestsDuring(() => own.cli(['registry', 'sync', 'team'])), []);

    await own.down();
    await own.up();
    const listed = await own.cli(['registry', 'list']);
    for (const part of ['official', own.registry.url, 'team', team.url]) assert.ok(listed.includes(part), listed);
    await own.cli(['registry', 'remove', 'team']);
    assert.deepEqual(await own.found('quokka'), []);
    await own.refusesPlan('com.example/quokka');
  });

  test('with the default one removed, it is never asked', async (t) => {
    const own = await startHub(t);
    await own.cli(['registry', 'remove', 'official']);
    await own.down();
    await own.up();
    assert.equal((await own.found('memory'))[0], 'memory');
    await own.refusesPlan('com.example/any');
    assert.deepEqual(own.registry.requests, []);
  });

  test('a name in use, a bad address and an unknown name are refused', async () => {
    assert.match(await hub.fails(['registry', 'add', 'official', hub.site.url]), /official/);
    for (const args of [
      ['add', 'catalog', hub.site.url],
      ['add', 'bad', 'not a url'],
      ['add', '../bad', hub.site.url],
    ]) {
      assert.notEqual((await hub.run(['registry', ...args])).status, 0, args.join(' '));
    }
    for (const verb of ['remove', 'sync']) assert.match(await hub.fails(['registry', verb, 'absent']), /absent/);
    assert.match(await hub.refusesPlan(publish('any'), ['--registry', 'absent']), /absent/);
  });

  test('a name that two describe differently needs --registry, and one that they agree on does not', async (t) => {
    const team = await addRegistry(t, hub, 'team');
    team.publish(hosted('agreed', remote.url));
    assert.equal((await hub.plan(publish('agreed'))).url, remote.url);

    team.publish(hosted('disputed', `${remote.origin}/team`));
    const name = publish('disputed');
    const error = await hub.refusesInstall(name, ['--yes']);
    for (const part of [/--registry/, /official/, /team/]) assert.match(error, part);
    assert.equal((await hub.plan(name, ['--registry', 'team'])).url, `${remote.origin}/team`);
    assert.equal((await hub.plan(name, ['--registry', 'official'])).url, remote.url);
  });

  test('an update comes from the registry that the server came from', async (t) => {
    const team = await addRegistry(t, hub, 'team');
    await hub.cli(['install', team.publish(hosted('loyal', `${remote.origin}/team`))]);
    hub.registry.publish(hosted('loyal', `${remote.origin}/squatter`, { version: '9.0.0' }));
    team.publish(hosted('loyal', `${remote.origin}/team-2`, { version: '2.0.0' }));
    await hub.cli(['update', 'loyal']);
    await hub.cli(['call', 'loyal__echo']);
    assert.equal(remote.posts('tools/call').at(-1).url, '/team-2');
  });

  test('one that is down fails the sync, but the others are synced', async (t) => {
    await (await addRegistry(t, hub, 'down')).stop();
    const name = publish('survivor');
    const { status, stderr } = await hub.run(['registry', 'sync']);
    assert.equal(status, 1);
    assert.match(stderr, /\bdown\b/);
    assert.deepEqual(await hub.found('survivor', '--offline'), [name]);
  });
});
