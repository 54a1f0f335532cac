// Keeps a hub under mixed load, and fails unless its memory, descriptors and threads are flat after a warm-up.
// usage: MCPHUB_BUILD_DIR=build/release node tests/bench/soak.mjs [MINUTES]
import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { descriptorCount, statusNumber } from '../e2e/stress/support/usage.mjs';
import { Hub } from '../e2e/support/hub.mjs';
import { SoakLoad } from './support/soak-load.mjs';

const MINUTES = Number(process.argv[2] ?? 10);
assert.ok(MINUTES > 0, 'usage: soak.mjs [MINUTES]');
const ROWS = 20;
const SAMPLES_A_ROW = 15;
/** The first rows are the warm-up. The first half of the others is compared with the second. */
const WARM_UP_ROWS = 6;

/** `slack` is how far the median may rise. A single sample depends on what is in flight at that moment. */
const MEASURES = [
  { name: 'resident MB', read: (pid) => statusNumber(pid, 'VmRSS') / 1024, slack: (early) => Math.max(3, early / 20) },
  { name: 'descriptors', read: descriptorCount, slack: () => 8 },
  { name: 'threads', read: (pid) => statusNumber(pid, 'Threads'), slack: () => 2 },
];

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
const printRow = (cells) => console.log(cells.map((cell) => String(cell).padStart(13)).join(''));
const mediansOf = (samples) => MEASURES.map((_, at) => median(samples.map((sample) => sample[at])));
const rounded = (values) => values.map((value) => Math.round(value * 10) / 10);

/** Samples the hub until the time is up, and prints the medians as it goes. */
async function watch(pid, load) {
  const [samples, began] = [[], performance.now()];
  printRow(['seconds', 'actions', ...MEASURES.map(({ name }) => name)]);
  while (samples.length < ROWS * SAMPLES_A_ROW && !load.failure) {
    const due = began + ((samples.length + 1) * MINUTES * 60_000) / (ROWS * SAMPLES_A_ROW);
    await delay(Math.max(0, due - performance.now()));
    samples.push(MEASURES.map(({ read }) => read(pid)));
    if (samples.length % SAMPLES_A_ROW > 0) continue;
    printRow([Math.round((due - began) / 1000), load.total, ...rounded(mediansOf(samples.slice(-SAMPLES_A_ROW)))]);
  }
  return samples;
}

const hub = new Hub({ guarded: true });
try {
  const load = new SoakLoad(await hub.up());
  await load.start();
  const samples = (await watch(hub.pid, load).finally(() => load.stop())).slice(WARM_UP_ROWS * SAMPLES_A_ROW);
  console.table(load.counts);
  for (const [action, count] of Object.entries(load.counts)) assert.ok(count >= 3, `too few of: ${action}`);

  const [early, late] = [samples.slice(0, samples.length / 2), samples.slice(samples.length / 2)].map(mediansOf);
  const limit = MEASURES.map(({ slack }, at) => early[at] + slack(early[at]));
  printRow(['', '', ...MEASURES.map(({ name }) => name)]);
  for (const [label, values] of Object.entries({ early, late, limit })) printRow(['', label, ...rounded(values)]);
  const growing = MEASURES.filter((_, at) => !(late[at] <= limit[at])).map(({ name }) => name);
  assert.deepEqual(growing, [], `not flat after the warm-up: ${growing.join(', ')}`);
} finally {
  await hub.close();
}
