// The real entries of the official registry, and real manifests: synced, found and planned, but never run.
import assert from 'node:assert/strict';
import { basename } from 'node:path';
import { after, describe, test } from 'node:test';
import { Admin } from './support/admin.mjs';
import {
  dryRunOf,
  faultLines,
  judge,
  mapInParallel,
  NEEDS_DATA,
  readJson,
  realEntries,
  realManifestFiles,
} from './support/corpus.mjs';
import { sharedHub } from './support/hub.mjs';
import { OFFICIAL } from './support/registry.mjs';

const entries = realEntries();
const latest = entries.filter(({ _meta }) => _meta[OFFICIAL].isLatest).map(({ server }) => server);
const names = latest.map(({ name }) => name);

let admin;
let PATH;
after(() => admin?.close());
const hub = sharedHub(async () => {
  hub.registry.load(entries);
  await hub.cli(['registry', 'sync']);
  admin = new Admin(hub);
  PATH = hub.pathWith('node', 'npm', 'uv', 'docker');
});

const dryRunByRpc = (source) => async (given) => {
  const inputs = Object.entries(given).map(([key, value]) => ({ key, value }));
  const request = { source, dry_run: true, caller_path: PATH, choices: { inputs, caller_cwd: hub.dir } };
  const { responses, error } = await admin.call('ServerService', 'InstallServer', request);
  return error ? { error } : { plan: responses.findLast(({ plan }) => plan).plan };
};

describe('the official registry', NEEDS_DATA, () => {
  test('each server is found by its name, once and at its latest version', async () => {
    assert.equal(latest.length, 1055);
    const lost = await mapInParallel(latest, async ({ name, version }) => {
      const { responses, error } = await admin.call('RegistryService', 'Search', { query: name });
      const found = responses[0]?.servers.filter((server) => server.name === name).map((server) => server.version);
      return found?.join() === version ? [] : `${name}: ${error ?? found}`;
    });
    assert.deepEqual(lost.flat(), []);
  });

  test("a vendor's own server comes before its imitators", async () => {
    for (const [words, namespace] of [
      ['supabase', 'com.supabase/'],
      ['stripe', 'com.stripe/'],
      ['notion', 'com.notion/'],
    ]) {
      const [first] = (await hub.found(words)).filter((name) => name.includes('/'));
      assert.ok(first.startsWith(namespace), `${words} finds ${first}`);
    }
  });

  test('each server gives a correct plan, or a message that names what is missing', async (t) => {
    const verdicts = await mapInParallel(latest, (server) => judge(server, dryRunByRpc(server.name), hub.dir));
    const planned = verdicts.filter(({ plan }) => plan).length;
    t.diagnostic(`${planned} of ${latest.length} give a plan`);
    assert.deepEqual(faultLines(names, verdicts), []);
  });
});

test('each real manifest gives a correct plan, or a message that names what is missing', NEEDS_DATA, async () => {
  const files = realManifestFiles();
  assert.equal(files.length, 36);
  const verdicts = await mapInParallel(files, (file) =>
    judge(readJson(file), dryRunOf(hub, file, { env: { PATH } }), hub.dir),
  );
  assert.deepEqual(
    faultLines(
      files.map((file) => basename(file)),
      verdicts,
    ),
    [],
  );
});
