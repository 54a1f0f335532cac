// The real registry entries and manifests of the test data, and dry runs of many manifests.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readJsonLines } from '../../support/files.mjs';
import { TEST_DATA } from '../../support/paths.mjs';
import { errorIn, jsonLines } from './hub.mjs';
import { planFaults, refusalFaults, sampleValue } from './plan-check.mjs';

const DIRECTORY = join(TEST_DATA, 'registry');

/** The options of a test that needs the data. */
export const NEEDS_DATA = {
  skip: !existsSync(DIRECTORY) && `${DIRECTORY} is missing; MCPHUB_TEST_DATA names the folder that holds registry`,
};
if (NEEDS_DATA.skip && process.env.CI === 'true') throw new Error(NEEDS_DATA.skip);

export const readJson = (file) => JSON.parse(readFileSync(file, 'utf8').replace(/^\ufeff/, ''));
export const filesIn = (directory) =>
  readdirSync(directory)
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(directory, name));

export const realEntries = () => readJsonLines(join(DIRECTORY, 'official-2025-12-12.jsonl'));
export const realManifestFiles = () => filesIn(join(DIRECTORY, 'server-json'));
export const manifestSchema = () => readJson(join(DIRECTORY, 'server.schema.json'));

/** Like `Promise.all` over `items.map`, four at a time. */
export async function mapInParallel(items, action) {
  const [results, queue] = [[], items.entries()];
  const work = async () => {
    for (const [index, item] of queue) results[index] = await action(item);
  };
  await Promise.all([work(), work(), work(), work()]);
  return results;
}

/** A dry run through the CLI, for `judge`. */
export const dryRunOf = (hub, source, options) => async (given) => {
  const flags = Object.entries(given).flatMap(([key, value]) => ['--set', `${key}=${value}`]);
  const { status, stdout, stderr } = await hub.run(['install', source, '--dry-run', '--json', ...flags], options);
  return status === 0 ? { plan: jsonLines(stdout).find(({ plan }) => plan).plan } : { error: errorIn(stderr) };
};

/**
 * Has `dryRun` plan the manifest, and again with the inputs that it says are missing. Returns the last `plan` or
 * `error`, what was `given`, and the `faults`. Paths are made up under `directory`.
 */
export async function judge(manifest, dryRun, directory) {
  const given = {};
  let outcome = await dryRun(given);
  const missing = [...(outcome.error ?? '').matchAll(/--set (.+?)=VALUE/g)].map(([, key]) => key);
  for (const key of missing) given[key] = sampleValue(manifest, key, directory);
  const invented = missing.filter((key) => given[key] === undefined);
  if (invented.length > 0) return { ...outcome, given, faults: [`the manifest has no input ${invented}`] };
  if (missing.length > 0) outcome = await dryRun(given);
  const faults = outcome.plan ? planFaults(manifest, outcome.plan, given) : refusalFaults(manifest, outcome.error);
  return { ...outcome, given, faults };
}

/** A line for each verdict of `judge` that has faults. */
export const faultLines = (names, verdicts) =>
  verdicts.flatMap(({ faults, plan, error }, index) =>
    faults.length === 0 ? [] : `${names[index]}: ${faults.join('; ')}: ${JSON.stringify(plan ?? error)}`,
  );
