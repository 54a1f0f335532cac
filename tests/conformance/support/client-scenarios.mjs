// The suite's client scenarios, which judge how the hub speaks to a remote server.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { LEGACY, MODERN } from '../../e2e/support/revisions.mjs';
import { failures, runSuite, scoredScenarios, withStatus } from './suite.mjs';

const SCENARIO_LIMIT_MS = 90_000;
const SCORED = { [LEGACY]: 18, [MODERN]: 32 };
const UNSCORED = ['json-schema-2020-12-preservation', 'auth/client-credentials-basic', 'auth/client-credentials-jwt'];

// The suite hands the command to a shell. `exec` lets its signal at the time limit reach the driver.
const COMMAND = 'exec "$DRIVER_NODE" "$DRIVER_SCRIPT"';
const ENV = { DRIVER_NODE: process.execPath, DRIVER_SCRIPT: join(import.meta.dirname, 'driver.mjs') };

async function judge(revision, scenario) {
  // Without `--force` the suite skips the scenarios of extensions.
  const args = ['--scenario', scenario, '--spec-version', revision, '--force', '--timeout', `${SCENARIO_LIMIT_MS}`];
  const { status, stderr, checks } = await runSuite('client', [...args, '--command', COMMAND], ENV);
  const own = checks.get(scenario) ?? [];
  // The suite forgives a failed driver in some scenarios, but the driver also reports what the sanitizers found.
  const driver = stderr.match(/^Client (?:exited with code|timed out)[^]*?(?=^Results saved)/m) ?? [];
  const reasons = [...driver, ...failures(own), ...withStatus(own, 'WARNING')];
  if (reasons.length > 0) assert.fail(reasons.join('\n'));
  assert.equal(status, 0, stderr.slice(-2000));
}

/** Declares a test for each client scenario of `revision`, and one for the score. */
export function testClientScenarios(revision) {
  const scored = scoredScenarios(revision, 'client');
  const passed = new Set();
  for (const scenario of [...scored, ...UNSCORED]) {
    test(`as a ${revision} client the hub passes ${scenario}`, async () => {
      await judge(revision, scenario);
      passed.add(scenario);
    });
  }
  test(`as a ${revision} client the hub scores ${SCORED[revision]} of ${SCORED[revision]}`, () => {
    assert.equal(scored.length, SCORED[revision]);
    assert.equal(scored.filter((scenario) => passed.has(scenario)).length, SCORED[revision]);
  });
}
