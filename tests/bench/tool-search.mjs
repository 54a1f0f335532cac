// Measures how often find_tools finds the right tool for labelled requests, and how long it takes among 30,000 tools.
// usage: MCPHUB_BUILD_DIR=build/release node tests/bench/tool-search.mjs [FLAG...]
//
//   --only quality|speed
//   --other-toolsets DIR   Reads the other servers' tools from DIR/NAME.json instead of installing them from npm
//   --misses SET           Prints the misses of tuning, held-out or other-servers; may be repeated. A set whose misses
//                          have guided a change of the ranking is no longer held out.
import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import {
  addToolsets,
  countInTop,
  describeMisses,
  rankRequests,
  readLabelled,
  readToolsets,
  searchingHost,
} from '../e2e/context/support/tool-requests.mjs';
import { Hub } from '../e2e/support/hub.mjs';
import { serveListings, toolMaker } from './support/many-tools.mjs';
import { listFromNpm } from './support/npm-toolsets.mjs';

const SETS = ['tuning', 'held-out', 'other-servers'];
const TOOLS = 30_000;
const SERVER_COUNTS = [300, 3];
const ROUNDS = 5;

const { values: flags } = parseArgs({
  options: {
    only: { type: 'string' },
    'other-toolsets': { type: 'string' },
    misses: { type: 'string', multiple: true, default: [] },
  },
});
assert.ok([undefined, 'quality', 'speed'].includes(flags.only), '--only takes quality or speed');
for (const set of flags.misses) assert.ok(SETS.includes(set), `--misses takes one of ${SETS.join(', ')}`);

async function withHub(action) {
  const hub = new Hub();
  try {
    return await action(await hub.up());
  } finally {
    await hub.close();
  }
}

/** Maps each of `sets` to its scores, in a hub that has these toolsets and no others. */
async function score(hub, toolsets, sets) {
  await addToolsets(hub, toolsets);
  const host = await searchingHost(hub);
  const rows = {};
  for (const set of sets) {
    const ranked = await rankRequests(hub, host, readLabelled(set).requests);
    if (flags.misses.includes(set)) console.log([`Misses of ${set}:`, ...describeMisses(ranked)].join('\n  '));
    const share = (count) => `${count} (${((100 * count) / ranked.length).toFixed(1)}%)`;
    const [first, five] = [1, 5].map((top) => share(countInTop(ranked, top)));
    const tools = Object.values(toolsets).flat().length;
    rows[set] = { tools, requests: ranked.length, 'top 1': first, 'top 5': five };
  }
  return rows;
}

async function measureQuality() {
  const folder = flags['other-toolsets'];
  const others = folder ? readToolsets(folder) : await listFromNpm(readLabelled('other-servers').servers);
  const rows = {
    ...(await withHub((hub) => score(hub, readToolsets(), ['tuning', 'held-out']))),
    ...(await withHub((hub) => score(hub, others, ['other-servers']))),
  };
  console.log('Model-labelled requests that have a right tool first, and among the first five:');
  console.table(rows);
}

/** The time until the reply arrives. That of `result()` would include the harness's polling. */
async function timeSearch(host, query) {
  let answered;
  const began = performance.now();
  const result = await host.call('find_tools', { query }, { onMessage: () => (answered = performance.now()) });
  assert.ok(!result.isError, JSON.stringify(result));
  return answered - began;
}

async function timeSearches(hub, serverCount) {
  const makeTools = toolMaker(Object.values(readToolsets()).flat());
  const remote = await serveListings(Array.from({ length: serverCount }, () => makeTools(TOOLS / serverCount)));
  try {
    for (let i = 0; i < serverCount; i++) await hub.cli(['add', `s${i}`, '--url', remote.url(i)]);
    const host = await searchingHost(hub, { validate: false });
    const queries = readLabelled('tuning').requests.map(({ request }) => request);
    const first = await timeSearch(host, queries[0]);
    const times = [];
    for (let round = 0; round < ROUNDS; round++) for (const query of queries) times.push(await timeSearch(host, query));
    assert.equal((await host.send('tools/list').result())._meta['mcphub/tools'], TOOLS);

    times.sort((a, b) => a - b);
    const at = (share) => times[Math.floor(share * (times.length - 1))].toFixed(2);
    return { 'first ms': first.toFixed(2), runs: times.length, 'median ms': at(0.5), 'p99 ms': at(0.99) };
  } finally {
    remote.close();
  }
}

async function measureSpeed() {
  const rows = {};
  for (const count of SERVER_COUNTS)
    rows[`${count} servers of ${TOOLS / count}`] = await withHub((hub) => timeSearches(hub, count));
  console.log(`find_tools among ${TOOLS} tools, over HTTP with a new connection each time:`);
  console.table(rows);
}

if (flags.only !== 'speed') await measureQuality();
if (flags.only !== 'quality') await measureSpeed();
