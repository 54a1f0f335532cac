// Runs the official conformance suite, and reads its verdicts.
import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, relative } from 'node:path';
import { filesUnder } from '../../e2e/support/files.mjs';
import { CHECKOUT } from '../../e2e/support/paths.mjs';
import { launch } from '../../e2e/support/processes.mjs';

const PACKAGE = join(CHECKOUT, 'tests/node_modules/@modelcontextprotocol/conformance');
const RUN_LIMIT_MS = 240_000;
const RESULT_FOLDER = /^(?<scenario>.+)-\d{4}-\d\d-\d\dT[\d-]+Z$/;

/** The scenarios that count for a revision. `side` is `server` or `client`. */
export function scoredScenarios(revision, side) {
  const requirements = readFileSync(join(PACKAGE, 'requirements', `${revision}.yaml`), 'utf8');
  const [, list] = requirements.match(new RegExp(`^${side}:\\n((?:  - .+\\n)+)`, 'm'));
  return list.match(/(?<=- ).+/g);
}

/** Runs the suite. Resolves to its `status`, `stdout` and `stderr`, and `checks`: a list for each scenario. */
export async function runSuite(side, args, env = {}) {
  const results = mkdtempSync(join(tmpdir(), 'mcphub-conformance-'));
  try {
    const command = [join(PACKAGE, 'dist/index.js'), side, ...args, '--output-dir', results];
    const options = { env: { ...process.env, ...env }, timeout: RUN_LIMIT_MS };
    const run = await launch(process.execPath, command, options).done;
    const checks = new Map();
    for (const file of filesUnder(results).filter((path) => basename(path) === 'checks.json')) {
      const { scenario } = RESULT_FOLDER.exec(relative(results, dirname(file))).groups;
      checks.set(side === 'server' ? scenario.replace(/^server-/, '') : scenario, JSON.parse(readFileSync(file)));
    }
    assert.ok(checks.size > 0, `the suite gave no results:\n${run.stderr.slice(-2000)}`);
    return { ...run, checks };
  } finally {
    rmSync(results, { recursive: true, force: true });
  }
}

/** A line for each check that has this status. */
export const withStatus = (checks, wanted) =>
  checks
    .filter(({ status }) => status === wanted)
    .map(({ id, errorMessage, description }) => `${id}: ${(errorMessage ?? description).slice(0, 400)}`);

/** Why a scenario failed, a line for each reason. The suite itself lets a scenario pass that checked nothing. */
export function failures(checks = []) {
  const judged = checks.some(({ id, status }) => id !== 'wire-schema-valid' && !['INFO', 'SKIPPED'].includes(status));
  return [...withStatus(checks, 'FAILURE'), ...(judged ? [] : ['the scenario checked nothing'])];
}
