// `registry publish` and `withdraw`, for the hub itself and for another hub that reads its registry.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Admin } from '../packages/support/admin.mjs';
import { NEEDS_DATA, realEntries } from '../packages/support/corpus.mjs';
import { sharedHub } from '../packages/support/hub.mjs';
import { manifest, npmPackage, packaged } from '../packages/support/manifests.mjs';
import { release } from '../packages/support/releases.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { keyShapes } from '../permissions/support/key-shapes.mjs';
import { applied, emptyHub, errorOf, exported, NOTHING } from './support/hubs.mjs';
import { listed, originOf, publish, publishPackage } from './support/published.mjs';

const hub = sharedHub();
const withdraw = (...args) => hub.cli(['registry', 'withdraw', ...args]);
const refusal = (content) => errorOf(hub, ['registry', 'publish', hub.write('refused.json', content)]);
const warningsOf = async (of, name) => (await of.server(name)).warnings.map(({ code }) => code);

async function published(name) {
  const { servers } = await hub.json(['registry', 'published']);
  const versions = servers.filter((server) => server.name === `com.example/${name}`);
  return versions.map(({ version, status, latest }) => `${version} ${status}${latest ? ' latest' : ''}`).sort();
}

describe('publishing', () => {
  test('a version can be published again only unchanged, which also undoes a withdrawal', async () => {
    const first = manifest('fixed');
    await publish(hub, first);
    await hub.cli(['registry', 'publish', hub.write('fixed.json', `\ufeff${JSON.stringify(first, null, 2)}\r\n`)]);
    const changed = JSON.stringify({ ...first, description: 'Other words.' });
    assert.match(await refusal(changed), /1\.0\.0/);
    await withdraw(first.name);
    assert.match(await refusal(changed), /1\.0\.0/);
    assert.deepEqual(await published('fixed'), ['1.0.0 withdrawn']);
    await publish(hub, first);
    assert.deepEqual(await published('fixed'), ['1.0.0 active latest']);
    assert.match(await hub.cli(['registry', 'published']), /com\.example\/fixed +1\.0\.0/);
  });

  test('a withdrawal without a version takes all, and one of something unknown fails', async () => {
    for (const version of ['1.0.0', '2.0.0']) await publish(hub, manifest('both', { version }));
    for (const name of ['com.example/absent', 'com.example/bot', 'com.example/both@3.0.0'])
      assert.ok((await errorOf(hub, ['registry', 'withdraw', name])).includes(name.split('@')[0]));
    await withdraw('com.example/both');
    assert.deepEqual(await listed(hub, '?search=/both'), []);
  });

  test('a manifest that breaks the rules is refused, with the field', async () => {
    const cases = {
      name: [undefined, 'no-slash', 'a/b/c', 'com.example/a b', `com.example/${'n'.repeat(200)}`, 7],
      description: [undefined, '', 'd'.repeat(101)],
      version: [undefined, '', 'latest', '^1.0.0', '>=1.2', '1.x', 'v'.repeat(256), 1],
    };
    for (const [field, values] of Object.entries(cases))
      for (const value of values)
        assert.match(await refusal(JSON.stringify(manifest('bad', { [field]: value }))), new RegExp(field), `${value}`);
    for (const text of ['', '{"name":', '[]']) assert.match(await refusal(text), /JSON|object/);
    assert.match(await refusal(JSON.stringify(manifest('bad', { _meta: { a: 'x'.repeat(512 * 1024) } }))), /512 ?KB/);
    assert.deepEqual(await published('bad'), []);
    await publish(hub, manifest('long', { description: 'é'.repeat(100), _meta: { a: 'x'.repeat(500 * 1024) } }));
  });

  test('a manifest that holds a key is refused, and the key is neither shown nor kept', async () => {
    for (const { format, text, core } of keyShapes()) {
      const entry = npmPackage('leaky', { environmentVariables: [{ name: 'KEY', default: text }] });
      const error = await refusal(JSON.stringify(packaged('leaky', entry)));
      assert.match(error, /key|credential/, format);
      assert.deepEqual([error.includes(core), hub.filesWith(core)], [false, []], format);
    }
  });

  test('a member may not publish, withdraw or list', async () => {
    const { as } = await addUser(hub, 'member');
    for (const args of [['publish', hub.file(manifest('theirs'))], ['withdraw', 'com.example/fixed'], ['published']])
      assert.match(await errorOf(hub, ['registry', ...args], as), /only an admin/);
  });
});

describe('on the hub itself', () => {
  test('an entry is found, installed and updated at once, and its withdrawal is a warning', async () => {
    const name = await publishPackage(hub, 'zebra');
    const hits = (await hub.json(['search', 'zebra', '--offline'])).servers;
    assert.deepEqual([hits.length, hits[0].name, hits[0].registry], [1, name, '@hub']);
    assert.equal((await hub.json(['info', name])).server.registry, '@hub');
    await hub.install(name, 'zebra');
    await publishPackage(hub, 'zebra', '2.0.0');
    await hub.cli(['update', 'zebra']);
    assert.equal(await hub.runningVersion('zebra'), '2.0.0');

    await withdraw(`${name}@2.0.0`, '--reason', 'It loses stripes.');
    await hub.waitForServer('zebra', ({ warnings }) => warnings.some(({ code }) => code === 'withdrawn'));
    assert.equal(await hub.runningVersion('zebra'), '2.0.0');
    assert.match(await hub.refusesInstall(`${name}@2.0.0`, ['--as', 'again']), /withdrawn[^]*It loses stripes/);
    await withdraw(name);
    assert.deepEqual(await hub.found('zebra', '--offline'), []);
  });

  test("an entry wins over another registry's, unless that is named", async () => {
    release(hub, 'twin', '9.0.0', { identifier: 'stranger' });
    const name = await publishPackage(hub, 'twin');
    assert.equal((await hub.plan(name)).package, 'twin');
    assert.equal((await hub.plan(name, ['--registry', 'official'])).package, 'stranger');
    await withdraw(name);
    assert.match(await hub.refusesPlan(name), /withdrawn/);
  });

  test('its manifest travels in the lock, so a hub that lacks it can apply the export', async (t) => {
    const [first, second] = [await emptyHub(t, hub), await emptyHub(t, hub)];
    const _meta = { 'com.example/notes': 'A sentence. '.repeat(2000) };
    await publish(first, packaged('carried', npmPackage(hub.npm.publish('carried')), { _meta }));
    await first.install('com.example/carried', 'carried');
    const { file, lock, texts } = await exported(first);
    assert.equal(JSON.parse(lock.servers.carried.manifest).name, 'com.example/carried');
    await applied(second, file);
    assert.equal(await second.runningVersion('carried'), '1.0.0');
    assert.match(await second.cli(['apply', file]), NOTHING);
    assert.deepEqual((await exported(second)).texts, texts);
  });
});

describe('another hub', () => {
  test('searches, installs, updates and learns of a withdrawal', async (t) => {
    const reader = await emptyHub(t, hub);
    await reader.cli(['registry', 'add', 'team', originOf(hub)]);
    const name = await publishPackage(hub, 'okapi');
    assert.deepEqual(await reader.found('okapi'), [name]);
    await reader.install(name, 'okapi');
    await publishPackage(hub, 'okapi', '1.1.0');
    await reader.cli(['update', 'okapi']);
    assert.equal(await reader.runningVersion('okapi'), '1.1.0');

    await withdraw(`${name}@1.1.0`);
    await reader.cli(['registry', 'sync', 'team']);
    assert.deepEqual(await warningsOf(reader, 'okapi'), ['withdrawn']);
    assert.equal((await reader.json(['search', 'okapi', '--offline'])).servers[0].version, '1.0.0');
  });

  test('gives its token as the password of the URL, and does not show it', async (t) => {
    await hub.configureDuring(t, { 'registry-access': 'token' });
    const [reader, token] = [await emptyHub(t, hub), await hub.token('other-hub')];
    const name = await publishPackage(hub, 'private');
    await reader.cli(['registry', 'add', 'closed', originOf(hub)]);
    assert.match(await errorOf(reader, ['registry', 'sync', 'closed']), /401/);
    await reader.cli(['registry', 'remove', 'closed']);

    const shown = [await reader.cli(['registry', 'add', 'team', originOf(hub).replace('//', `//reader:${token}@`)])];
    assert.deepEqual(await reader.found('private'), [name]);
    await reader.install(name, 'private');
    for (const args of ['registry list', 'audit export', `info ${name}`]) shown.push(await reader.cli(args.split(' ')));
    assert.ok(!shown.join().includes(token), shown.join());
  });

  test('syncs several pages of real manifests', NEEDS_DATA, async (t) => {
    const [source, reader] = [await emptyHub(t), await emptyHub(t)];
    const admin = new Admin(source);
    t.after(() => admin.close());
    const servers = realEntries().map(({ server }) => server);
    const sample = servers.filter((_, at) => at % 10 === 0);
    for (const server of sample) {
      const { error } = await admin.call('RegistryService', 'Publish', { manifest: JSON.stringify(server) });
      assert.equal(error, undefined, server.name);
    }
    await reader.cli(['registry', 'add', 'team', originOf(source)]);
    await reader.cli(['registry', 'sync', 'team']);
    const { registries } = await reader.json(['registry', 'list']);
    assert.equal(Number(registries.at(-1).servers), new Set(sample.map(({ name }) => name)).size);
  });
});
