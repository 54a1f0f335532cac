// The built-in catalog, with no registry in reach.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { CHECKOUT } from '../support/paths.mjs';
import {
  dryRunOf,
  faultLines,
  filesIn,
  judge,
  manifestSchema,
  mapInParallel,
  NEEDS_DATA,
  readJson,
} from './support/corpus.mjs';
import { sharedHub } from './support/hub.mjs';

const PROMISED =
  'github-issues github filesystem memory everything sequential-thinking playwright context7 fetch git time postgres';
const CATALOG = Object.fromEntries(
  filesIn(join(CHECKOUT, 'registry/catalog')).map((file) => [basename(file, '.json'), readJson(file)]),
);
const NAMES = Object.keys(CATALOG);

const hub = sharedHub(async () => {
  hub.npm.mirrorTestPackages();
  await hub.registry.stop();
});
const call = (tool, args) => hub.cli(['call', tool, JSON.stringify(args)]);

test('it has the well-known servers, each at an exact version', () => {
  assert.deepEqual(
    PROMISED.split(' ').filter((name) => !NAMES.includes(name)),
    [],
  );
  assert.ok(NAMES.length >= 25, `it has ${NAMES.length}`);
  for (const [name, { packages = [] }] of Object.entries(CATALOG)) {
    for (const { identifier, version } of packages)
      assert.match(version ?? identifier.split(':').at(-1), /^v?\d|^[0-9a-f]{64}$/, name);
  }
});

test('every entry is a valid server.json', NEEDS_DATA, () => {
  const ajv = addFormats(new Ajv({ strict: false }));
  const validate = ajv.compile(manifestSchema());
  const faults = NAMES.flatMap((name) =>
    validate(CATALOG[name]) ? [] : `${name}: ${ajv.errorsText(validate.errors)}`,
  );
  assert.deepEqual(faults, []);
});

test('every entry is the first that its name finds', async () => {
  assert.deepEqual(await mapInParallel(NAMES, async (name) => (await hub.found(name, '--offline'))[0]), NAMES);
});

test('every entry gives a correct plan', async () => {
  const options = { env: { PATH: hub.pathWith('node', 'npm', 'uv', 'docker') } };
  const verdicts = await mapInParallel(NAMES, (name) => judge(CATALOG[name], dryRunOf(hub, name, options), hub.dir));
  assert.deepEqual(faultLines(NAMES, verdicts), []);
  assert.deepEqual(
    NAMES.filter((_, index) => !verdicts[index].plan),
    [],
  );
});

test('the real filesystem server is granted the path that it is given, and serves it', async () => {
  const docs = join(hub.dir, 'docs');
  mkdirSync(docs);
  hub.write('docs/welcome.txt', 'welcome');
  assert.match(await hub.refusesPlan('filesystem'), /--set path=/);
  await hub.cli(['install', 'filesystem', '--set', 'path=docs']);
  assert.deepEqual((await hub.server('filesystem')).grants.write, [docs]);
  assert.equal(await call('filesystem__read_text_file', { path: join(docs, 'welcome.txt') }), 'welcome\n');
});

test('the real everything server answers', async () => {
  await hub.cli(['install', 'everything']);
  assert.match(await call('everything__get-sum', { a: 19, b: 23 }), /\b42\b/);
});

test("the memory server's file is in its data, outside the package", async () => {
  // The fixture stands in for it.
  const [{ identifier, version }] = CATALOG.memory.packages;
  hub.npm.publish(identifier, version);
  await hub.cli(['install', 'memory']);
  const { MEMORY_FILE_PATH, HOME } = (await hub.whoami('memory')).env;
  assert.ok(MEMORY_FILE_PATH.startsWith(`${HOME}/`) && HOME.startsWith(join(hub.home, 'data')), MEMORY_FILE_PATH);
});
