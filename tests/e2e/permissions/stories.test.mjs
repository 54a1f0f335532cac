// The two walk-throughs of docs/permissions.md, command for command.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startHub } from '../support/hub.mjs';
import { GUARDED } from './support/callers.mjs';
import { walkThrough } from './support/company.mjs';

/** Returns the steps that call a tool, after checking that every other step succeeded. */
function callsOf(steps) {
  const isCall = ({ command }) => /\bmcphub call\b/.test(command);
  for (const { command, status, output } of steps.filter((step) => !isCall(step)))
    assert.equal(status, 0, `${command}\n${output}`);
  return steps.filter(isCall);
}

test('a complaint is filed only once somebody else agrees, and not again in other words', async (t) => {
  const steps = await walkThrough(await startHub(t, GUARDED), 'A complaint that nobody agreed to');
  const [unguarded, unapproved, approved, reworded] = callsOf(steps);
  const progress = ({ status, ran }) => [status, ran.map((call) => call.arguments.employee)];
  assert.deepEqual(progress(unguarded), [0, ['E-7']]);
  assert.deepEqual(progress(unapproved), [1, ['E-7']]);
  assert.deepEqual(progress(approved), [0, ['E-7', 'E-42']]);
  assert.deepEqual(progress(reworded), [0, ['E-7', 'E-42']]);
  assert.ok(!reworded.command.includes(approved.ran[1].arguments.summary));
  assert.ok(reworded.output.includes(approved.output.trim()));
});

test('an order comes back without its address, and only to a caller who gives their own name', async (t) => {
  const steps = await walkThrough(await startHub(t, GUARDED), 'An order with the address in it');
  const [whole, masked, borrowed, own] = callsOf(steps);
  for (const detail of ['1 Example Street', 'Exampleton', 'c17@example.com', '4111']) {
    assert.ok(whole.output.includes(detail), whole.output);
    for (const { command, output } of steps.slice(steps.indexOf(masked))) assert.ok(!output.includes(detail), command);
  }
  const progress = ({ status, ran }) => [status, ran.length];
  assert.deepEqual([whole, masked, borrowed, own].map(progress), [
    [0, 1],
    [0, 2],
    [1, 2],
    [0, 3],
  ]);
  assert.deepEqual(JSON.parse(masked.output).items, JSON.parse(whole.output).items);
});
