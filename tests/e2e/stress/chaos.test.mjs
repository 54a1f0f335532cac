// Hosts of both eras call while servers are killed, frozen and flooded, the configuration changes and the hub is
// killed. MCPHUB_CHAOS_SEED, which is any text, gives other choices, and MCPHUB_CHAOS_ROUNDS a longer run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startHub } from '../support/hub.mjs';
import { launch } from '../support/processes.mjs';
import { ERAS } from '../support/revisions.mjs';
import { Chaos } from './support/chaos.mjs';
import { INVARIANTS } from './support/invariants.mjs';
import { Witness } from './support/witness.mjs';

const SEED = process.env.MCPHUB_CHAOS_SEED ?? '1';
const ROUNDS = Number(process.env.MCPHUB_CHAOS_ROUNDS ?? 2);
assert.ok(ROUNDS >= 2, 'MCPHUB_CHAOS_ROUNDS is a number from 2');

function tally(list, keyOf) {
  const counts = {};
  for (const entry of list) counts[keyOf(entry)] = (counts[keyOf(entry)] ?? 0) + 1;
  return counts;
}

const endOf = ({ verdict, cancelled }) => verdict ?? (cancelled ? 'cancelled' : 'closed');

/** The invariants would also hold for a run in which nothing happened. */
function assertEventful({ calls, log, disturbed, starts, lives, witnessed }) {
  const atLeast = (least, count, what) => assert.ok(count >= least, `only ${count ?? 0} ${what}`);
  const ends = tally(calls, endOf);
  atLeast(1000, ends.ok, 'calls succeeded');
  for (const end of ['duplicate', 'refused', 'unknown', 'cancelled', 'closed']) atLeast(3, ends[end], `calls: ${end}`);

  const count = (wanted) => calls.filter(wanted).length;
  for (const server of ERAS.flatMap((era) => [`local-${era}`, `remote-${era}`])) {
    for (const era of ERAS) {
      const served = count((call) => call.server === server && call.era === era && call.verdict === 'ok');
      atLeast(10, served, `calls of ${era} hosts succeeded at ${server}`);
    }
  }

  const times = tally(disturbed, (name) => name);
  for (const [server, started] of Object.entries(starts)) {
    atLeast(1 + times[`${server} killed`] + times[`${server} frozen`], started, `processes of ${server}`);
    atLeast(1, count((call) => call.server === server && call.verdict === 'unknown'), `calls lost at ${server}`);
  }
  atLeast(5, lives, 'starts of the hub');
  atLeast(20, witnessed, 'processes were watched');
  // Only a restarted hub ends a call without knowing how long it took.
  const ofKilledHub = ({ kind, outcome, durationMs }) => kind === 'call' && outcome === 'unknown' && !durationMs;
  atLeast(1, log.filter(ofKilledHub).length, 'writes were under way at a kill of the hub');
}

test(`chaos with seed ${SEED}`, async (t) => {
  const evidence = await new Chaos(await startHub(t), SEED).run(ROUNDS);
  t.diagnostic(`calls: ${JSON.stringify(tally(evidence.calls, endOf))}`);
  t.diagnostic(`changes: ${JSON.stringify(tally(evidence.changes, ({ kind }) => kind))}`);
  t.diagnostic(`${evidence.disturbed.length} disturbances, ${evidence.log.length} records in an intact chain`);

  await t.test('calls were served, and the disturbances took effect', () => assertEventful(evidence));
  await t.test('no process is left', () => assert.deepEqual(evidence.survivors, []));
  for (const { name, check, faults } of INVARIANTS) {
    await t.test(name, () => {
      const breaches = check(evidence);
      assert.equal(breaches.length, 0, `${breaches.length} breaches: ${JSON.stringify(breaches.slice(0, 3))}`);
      for (const [at, fault] of faults(evidence).entries())
        assert.notEqual(check({ ...evidence, ...fault }).length, 0, `the check misses planted fault ${at}`);
    });
  }
});

test('a process that is left would be found', async () => {
  const [witness, { child, done }] = [new Witness(), launch('sleep', ['100'])];
  witness.note([child.pid]);
  await witness.settle(0);
  assert.deepEqual(witness.survivors.map((survivor) => parseInt(survivor)), [child.pid]);
  await done;
});
