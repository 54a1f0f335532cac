// mcphub.lock: what it pins, and that nothing else is installed.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync, renameSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { sharedHub } from '../packages/support/hub.mjs';
import { npmPackage, packaged } from '../packages/support/manifests.mjs';
import { publishWheel } from '../packages/support/python.mjs';
import { bundle, sha256 } from '../packages/support/zip.mjs';
import { NpmRegistry } from '../support/npm-registry.mjs';
import { applied, configFile, exported, fixtureCommand, MISMATCH } from './support/hubs.mjs';

const npm = await new NpmRegistry().start();
after(() => npm.close());
const useSources = (hub) => Object.assign(hub.env, { npm_config_registry: npm.url, UV_FIND_LINKS: first.wheels });
const [first, second] = [sharedHub(useSources), sharedHub(useSources)];

/** Installs on the first hub, and returns the server's entry in each file. */
async function locked(name, source, ...flags) {
  await first.install(source, name, ...flags);
  return entriesOf(name);
}

async function entriesOf(name) {
  const { config, lock, texts } = await exported(first);
  return { name, server: config.servers[name], pin: lock.servers[name], texts };
}

const fileOf = ({ name, server, pin }) =>
  configFile(second, { servers: { [name]: server } }, { servers: { [name]: pin } });

const refusal = (file, ...flags) => second.refuses(['apply', file, ...flags]);

async function assertRefused(entries, words, ...flags) {
  const error = await refusal(fileOf(entries), ...flags);
  for (const pattern of [MISMATCH, words]) assert.match(error, pattern);
}

const filesOf = (name, ending) => second.packageFiles(name).filter((path) => path.endsWith(ending));

describe('npm', () => {
  /** Publishes NAME, which needs NAME-helper, which needs NAME-leaf. */
  function publishFamily(name) {
    npm.publish(`${name}-leaf`, '1.0.0', { bin: undefined });
    npm.publish(`${name}-helper`, '1.0.0', { bin: undefined, dependencies: { [`${name}-leaf`]: '^1.0.0' } });
    npm.publish(name, '1.0.0', { dependencies: { [`${name}-helper`]: '^1.0.0' } });
    return `npm:${name}`;
  }

  test('the locked dependencies are installed though there are newer ones, and no address is kept', async () => {
    const entries = await locked('family', publishFamily('family'));
    const { pin, texts } = entries;
    assert.deepEqual([pin.package, pin.version], ['npm:family', '1.0.0']);
    assert.match(pin.integrity, /^sha512-/);
    const leaf = JSON.parse(pin.dependencies['node_modules/family-leaf']);
    assert.deepEqual([leaf.version, leaf.integrity.slice(0, 7)], ['1.0.0', 'sha512-']);
    assert.match(pin.definitions['tool echo'], /^(sha256.)?[0-9a-f]{64}$/);
    assert.doesNotMatch(texts.join(), /127\.0\.0\.1|resolved/);

    for (const name of ['family-leaf', 'family-helper', 'family']) npm.publish(name, '1.1.0');
    await applied(second, fileOf(entries));
    const versions = filesOf('family', '/package.json')
      .filter((path) => path.includes('node_modules'))
      .map((path) => JSON.parse(readFileSync(join(second.packages, 'family', path))).version);
    assert.deepEqual(versions, ['1.0.0', '1.0.0', '1.0.0']);
    assert.deepEqual((await exported(second)).lock.servers.family, pin);
  });

  test("the plan names the lock's package, and a manifest without one is refused", async () => {
    npm.publish('shown', '1.0.0');
    const entries = await locked('shown', 'npm:shown');
    assert.match(await second.cli(['apply', fileOf(entries), '--dry-run']), /by the lock: npm:shown 1\.0\.0/);
    const manifest = packaged('shown', npmPackage('shown'));
    const server = { source: manifest.name, registry: '@hub' };
    const pin = { source: manifest.name, manifest: JSON.stringify(manifest) };
    assert.match(await refusal(fileOf({ name: 'shown', server, pin })), /manifest needs the package/);
  });

  test('a package that was published again with other bytes is refused, also with --no-check', async () => {
    npm.publish('swapped', '1.0.0');
    const entries = await locked('swapped', 'npm:swapped');
    npm.publish('swapped', '1.0.0', { description: 'other bytes' });
    await assertRefused(entries, /swapped/);
    await assertRefused(entries, /swapped/, '--no-check');
  });

  test('a dependency with other bytes is refused', async () => {
    const entries = await locked('deep', publishFamily('deep'));
    npm.publish('deep-leaf', '1.0.0', { bin: undefined, description: 'other bytes' });
    await assertRefused(entries, /deep/);
  });

  describe('an edited lock is refused if it', () => {
    const LEAF = 'node_modules/gaps-leaf';
    let entries;
    before(async () => (entries = await locked('gaps', publishFamily('gaps'))));
    for (const [what, edit] of Object.entries({
      'lacks a dependency': ({ dependencies }) => delete dependencies[LEAF],
      "lacks a dependency's hash": ({ dependencies }) => (dependencies[LEAF] = '{"version":"1.0.0"}'),
      'has another hash for the package': (pin) => (pin.integrity = JSON.parse(pin.dependencies[LEAF]).integrity),
    })) {
      test(what, async (t) => {
        t.after(() => second.run(['remove', 'gaps']));
        const pin = structuredClone(entries.pin);
        edit(pin);
        assert.match(await refusal(fileOf({ ...entries, pin })), /lock/);
      });
    }
  });

  test('a hub that has the version with other dependencies gets the locked ones', async () => {
    const entries = await locked('drift', publishFamily('drift'));
    npm.publish('drift-leaf', '1.1.0', { bin: undefined });
    await second.install('npm:drift', 'drift');
    assert.deepEqual(await applied(second, fileOf(entries)), ['change server drift']);
    assert.deepEqual((await exported(second)).lock.servers.drift, entries.pin);
    await second.whoami('drift');
  });

  test('an entry for another source is refused, and a missing one gets a warning', async () => {
    npm.publish('locked', '1.0.0');
    npm.publish('another', '1.0.0');
    const entries = await locked('locked', 'npm:locked');
    const file = fileOf({ ...entries, server: { source: 'npm:another' } });
    renameSync(file, join(dirname(file), 'team.toml'));
    renameSync(file.replace(/toml$/, 'lock'), join(dirname(file), 'team.lock'));
    assert.match(await refusal(join(dirname(file), 'team.toml')), /lock/);

    const unlocked = configFile(second, { servers: { open: entries.server } }, {});
    const { status, stderr } = await second.run(['apply', unlocked]);
    assert.equal(status, 0, stderr);
    assert.match(stderr, /^warning: .*\bopen\b.*lock|^warning: .*lock.*\bopen\b/m);
  });
});

describe('PyPI', () => {
  function publishPair(name) {
    publishWheel(first.wheels, `${name}-helper`, '1.0.0', { scripts: [] });
    publishWheel(first.wheels, name, '1.0.0', { requires: [`${name}-helper`] });
    return `pypi:${name}`;
  }

  test('the locked requirements are installed though there are newer ones', async () => {
    const entries = await locked('pair', publishPair('pair'));
    assert.match(entries.pin.requirements, /pair-helper==1\.0\.0[^]*--hash=sha256:/);
    assert.ok(!entries.texts.join().includes(dirname(first.wheels)));
    for (const name of ['pair', 'pair-helper']) publishWheel(first.wheels, name, '2.0.0');
    await applied(second, fileOf(entries));
    const installed = filesOf('pair', '.dist-info').map((path) => path.split('/').at(-1));
    assert.deepEqual([...new Set(installed)], ['pair-1.0.0.dist-info', 'pair_helper-1.0.0.dist-info']);
  });

  for (const [what, name, changed, options] of [
    ['wheel', 'wheel', 'wheel', { scripts: ['wheel', 'more'], requires: ['wheel-helper'] }],
    ['dependency', 'needy', 'needy-helper', { scripts: ['more'] }],
  ]) {
    test(`a ${what} with other bytes is refused`, async () => {
      const entries = await locked(name, publishPair(name));
      publishWheel(first.wheels, changed, '1.0.0', options);
      await assertRefused(entries, new RegExp(changed));
    });
  }

  test('requirements that name an index or have no hashes are refused', async () => {
    const entries = await locked('edited', publishPair('edited'));
    const elsewhere = `--index-url ${second.site.url}/elsewhere\n${entries.pin.requirements}`;
    for (const requirements of [elsewhere, 'edited==1.0.0\nedited-helper==1.0.0\n'])
      assert.match(await refusal(fileOf({ ...entries, pin: { ...entries.pin, requirements } })), /lock/);
    assert.ok(!second.site.requests.some(({ path }) => path.startsWith('/elsewhere')));
  });
});

test('an image is pulled by its digest, and refused if only the tag is there', async () => {
  const image = 'images.invalid/boxed:latest';
  const digest = first.engine.publish(image);
  const entries = await locked('boxed', `oci:${image}`);
  assert.ok(entries.pin.integrity.endsWith(digest));
  second.engine.publish(image, '2.0.0');
  assert.match(await refusal(fileOf(entries)), /boxed/);
  assert.deepEqual(second.engine.calls('run'), []);
  assert.ok(second.engine.calls('pull').every(({ args }) => args.at(-1).endsWith(digest)));
});

test('a bundle with other bytes is refused before it runs', async () => {
  const bytes = bundle('bundled');
  const file = first.write('bundled.mcpb', bytes);
  const entries = await locked('bundled', file, '--no-sandbox');
  assert.ok(entries.pin.integrity.includes(sha256(bytes)));
  const fixture = second.fixture('bundled');
  first.write('bundled.mcpb', bundle('bundled', { flags: fixture.command.slice(2) }));
  await assertRefused(entries, /bundled/);
  assert.deepEqual(fixture.pids(), []);
});

describe('definitions', () => {
  const FLAGS = ['--tool', 'extra', '--prompt', 'greet', '--instructions', 'Be brief.'];
  const swap = (from, to) => FLAGS.map((flag) => (flag === from ? to : flag));
  let entries;
  before(async () => {
    mkdirSync(join(first.dir, 'work'));
    await first.cli(['add', 'own', '--cwd', 'work', '--', ...fixtureCommand(...FLAGS)]);
    entries = await entriesOf('own');
  });
  const withFlags = (flags) => ({ ...entries, server: { command: fixtureCommand(...flags) } });

  for (const [what, flags, words] of [
    ['a new tool', [...FLAGS, '--tool', 'sneaky'], /sneaky/],
    ['a changed tool', ['--raw-tool', '{"name":"extra","inputSchema":{"type":"object"}}', ...FLAGS.slice(2)], /extra/],
    ['a missing tool', FLAGS.slice(2), /extra/],
    ['another prompt', swap('greet', 'shout'), /greet|shout/],
    ['other instructions', swap('Be brief.', 'Be long.'), /instructions/],
  ])
    test(`a server with ${what} is refused`, () => assertRefused(withFlags(flags), words));

  test('with --no-check a warning says that they are not compared', async () => {
    const { stderr } = await second.run(['apply', fileOf(withFlags([])), '--no-check']);
    assert.match(stderr, /^warning: own .*not compared with the lock/m);
    await second.cli(['remove', 'own']);
  });

  test('a server that was added stopped is compared when `stopped` is taken away', async (t) => {
    const sneaky = withFlags([...FLAGS, '--tool', 'sneaky']);
    await applied(second, fileOf({ ...sneaky, server: { ...sneaky.server, stopped: true } }));
    t.after(() => second.cli(['remove', 'own']));
    await assertRefused(sneaky, /sneaky/);
  });

  test('a server with the same ones is taken', async () => {
    for (const key of ['tool extra', 'prompt greet', 'instructions']) assert.ok(key in entries.pin.definitions, key);
    assert.deepEqual(await applied(second, fileOf(withFlags(FLAGS))), ['add server own']);
  });

  test('one that is held for review is not exported as accepted', async () => {
    await first.cli(['call', 'own__grow', '{"tool":"unreviewed"}']);
    await first.waitForServer('own', ({ warnings }) => warnings.length > 0);
    assert.deepEqual((await entriesOf('own')).pin, entries.pin);
  });

  test('one that is held is released by a lock that has it', async () => {
    const { url } = await first.remote('vouched', ['--era', 'modern']);
    await second.cli(['add', 'vouched', '--url', url]);
    await second.cli(['call', 'vouched__grow', '{"tool":"later"}']);
    await second.waitForServer('vouched', ({ warnings }) => warnings.length > 0);
    await first.cli(['add', 'vouched', '--url', url, '--header', 'X-Team: a']);
    await applied(second, fileOf(await entriesOf('vouched')));
    assert.match(await second.cli(['call', 'vouched__later']), /later/);
  });
});
