// The setting `approved-sources`.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from '../packages/support/hub.mjs';
import { npmPackage, packaged } from '../packages/support/manifests.mjs';
import { publishWheel } from '../packages/support/python.mjs';
import { release } from '../packages/support/releases.mjs';
import { bundle } from '../packages/support/zip.mjs';
import { applied, configFile, errorOf, fixtureCommand, refusedApply } from './support/hubs.mjs';
import { publishPackage } from './support/published.mjs';

const REFUSED = /approved-sources/;
const hub = sharedHub();
const approve = (t, ...sources) => hub.configureDuring(t, { 'approved-sources': sources.join(',') });

/** Runs a command that must be refused before anything is fetched. */
async function assertRefused(...args) {
  const fetches = () => [hub.npm.requests.length, hub.site.requests.length, hub.engine.calls().length];
  const initial = fetches();
  assert.match(await errorOf(hub, args), REFUSED, args.join(' '));
  assert.deepEqual(fetches(), initial, args.join(' '));
}

async function assertPlans({ approved, refused }) {
  for (const source of approved) await hub.plan(source);
  for (const source of refused) await assertRefused('install', source, '--as', 'refused');
}

test('`catalog`, `@hub` and the name of a registry each admit only their own entries', async (t) => {
  const sources = {
    catalog: 'cloudflare-docs',
    '@hub': await publishPackage(hub, 'own'),
    official: release(hub, 'public', '1.0.0'),
  };
  for (const [name, source] of Object.entries(sources)) {
    await approve(t, name);
    const others = Object.values(sources).filter((other) => other !== source);
    await assertPlans({ approved: [source], refused: [...others, 'npm:own'] });
  }
});

test('a glob admits packages of its kind, at any version', async (t) => {
  for (const name of ['@acme/tool', 'exact']) hub.npm.publish(name);
  publishWheel(hub.wheels, 'acme-tool');
  hub.engine.publish('images.invalid/acme/tool:1');
  await approve(t, 'npm:@acme/*', ' npm:exact', 'pypi:acme-*', 'oci:images.invalid/acme/*');
  await assertPlans({
    approved: ['npm:@acme/tool', 'npm:exact@1.0.0', 'pypi:acme-tool==1.0.0', 'oci:images.invalid/acme/tool:1'],
    refused: ['npm:@acme-not/tool', 'npm:exactly', 'npm:acme-tool', 'pypi:exact', 'oci:images.invalid/other/tool:1'],
  });
  for (const source of ['npm:@acme/tool@npm:other', 'npm:@acme/../other']) {
    const asked = await hub.npm.requestsDuring(() => hub.refusesInstall(source, ['--as', 'refused']));
    assert.deepEqual(asked, [], source);
  }
});

test("a URL's origin and path are matched apart", async (t) => {
  await approve(t, 'https://*.acme.invalid/mcp/*', 'https://whole.invalid');
  // A stopped server is not connected to.
  const servers = { a: 'https://a.acme.invalid/mcp/notes', b: 'https://whole.invalid/any/path?x=1' };
  const fileOf = (name, url) => configFile(hub, { servers: { [name]: { url, stopped: true } } });
  for (const [name, url] of Object.entries(servers)) await applied(hub, fileOf(name, url));
  await hub.setSecret('rest', '../admin');
  for (const url of [
    'https://other.invalid/a.acme.invalid/mcp/notes',
    'https://other.invalid/?.acme.invalid/mcp/notes',
    'https://whole.invalid@other.invalid/',
    'https://whole.invalid.other.invalid/',
    'https://whole.invalid:8443/',
    'http://a.acme.invalid/mcp/notes',
    'https://a.acme.invalid/admin',
    'https://a.acme.invalid/mcp/../admin',
    'https://a.acme.invalid/mcp/%2e%2e/admin',
    'https://${secret:rest}.acme.invalid/mcp/notes',
  ])
    await assertRefused('apply', fileOf('refused', url));
  await assertRefused('add', 'refused', '--url', `${hub.site.url}/mcp`);
});

test('manifests and bundles are admitted by their URL or path', async (t) => {
  const text = JSON.stringify(packaged('described', npmPackage(hub.npm.publish('described'))));
  const offer = (folder) => {
    mkdirSync(join(hub.dir, folder));
    return Object.entries({ 'server.json': text, 'server.mcpb': bundle('bundled') }).flatMap(([name, bytes]) => {
      writeFileSync(join(hub.dir, folder, name), bytes);
      return [`./${folder}/${name}`, hub.site.put(`/${folder}/${name}`, bytes)];
    });
  };
  await approve(t, `${hub.site.url}/vetted/*`, `file:${hub.dir}/vetted/*`);
  const climbing = `${hub.dir}/vetted/../other/server.json`;
  await assertPlans({ approved: offer('vetted'), refused: [...offer('other'), climbing] });
});

test('a command is matched by all its words, in `add` and in `import`', async (t) => {
  await approve(t, `command:${fixtureCommand('--label', '*').join(' ')}`);
  const fixture = hub.fixture('unapproved');
  await hub.cli(['add', 'labelled', '--', ...fixtureCommand('--label', 'a b')]);
  await assertRefused('add', 'refused', '--', ...fixture.command);
  await assertRefused('add', 'refused', '--no-check', '--', ...fixture.command);

  const remote = await hub.remote('unapproved-remote');
  const entryOf = ([command, ...args]) => ({ command, args });
  const mcpServers = {
    local: entryOf(fixture.command),
    remote: { url: remote.url },
    taken: entryOf(fixtureCommand('--label', 'imported')),
  };
  const { stdout } = await hub.run(['import', hub.write('mcp.json', JSON.stringify({ mcpServers })), '--json']);
  const { entries } = JSON.parse(stdout);
  const outcomes = entries.map(({ name, outcome, reason }) => [name, outcome, /approved/.test(reason)]);
  assert.deepEqual(outcomes.sort(), [
    ['local', 'failed', true],
    ['remote', 'failed', true],
    ['taken', 'imported', false],
  ]);
  assert.deepEqual([fixture.pids(), remote.requests], [[], []]);
});

test('what is installed keeps running, and is not updated until its source is approved', async (t) => {
  await hub.install(`npm:${hub.npm.publish('earlier')}`, 'earlier');
  hub.npm.publish('earlier', '2.0.0');
  await approve(t, 'catalog');
  await assertRefused('update', 'earlier');
  await hub.cli(['restart', 'earlier']);
  assert.equal(await hub.runningVersion('earlier'), '1.0.0');
  await hub.configure({ 'approved-sources': '' });
  await hub.cli(['update', 'earlier']);
  assert.equal(await hub.runningVersion('earlier'), '2.0.0');
});

test('apply is held to the list that is in force after it', async (t) => {
  await approve(t, 'catalog');
  const servers = { applied: { source: `npm:${hub.npm.publish('applied')}` } };
  const asked = await hub.npm.requestsDuring(async () => {
    assert.match(await refusedApply(hub, configFile(hub, { servers })), /mcphub\.toml:\d+: [^]*approved-sources/);
  });
  assert.deepEqual(asked, []);
  await applied(hub, configFile(hub, { settings: { 'approved-sources': ['catalog', 'npm:applied'] }, servers }));
  assert.equal(await hub.runningVersion('applied'), '1.0.0');
});

test('an entry of no known form is refused', async () => {
  for (const value of ['nmp:tool', 'catalog,Some Thing'])
    assert.match(await errorOf(hub, ['config', 'set', `approved-sources=${value}`]), REFUSED);
});
