// Starts the server in tests/fixtures/conformance.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { CHECKOUT } from '../../e2e/support/paths.mjs';
import { launch } from '../../e2e/support/processes.mjs';
import { waitFor } from '../../e2e/support/wait.mjs';

const MAIN = join(CHECKOUT, 'tests/fixtures/conformance/main.mjs');
const LIFETIME_MS = 290_000;

export const stdioCommand = (era) => [process.execPath, MAIN, '--era', era];

/** Serves over HTTP until the test `t` ends. Resolves to the URL. */
export async function startHttpFixture(t, era) {
  const server = launch(process.execPath, [MAIN, '--era', era, '--transport', 'http'], { timeout: LIFETIME_MS });
  t.after(() => {
    server.child.kill();
    return server.done;
  });
  return waitFor('the URL of the fixture', () => {
    assert.equal(server.child.exitCode, null, `the fixture ended:\n${server.stderr}`);
    return server.stdout.endsWith('\n') && server.stdout.trim();
  });
}
