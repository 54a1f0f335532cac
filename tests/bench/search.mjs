// Measures search in an index of 25,000 entries, and what a sync of that size does to tool calls.
// usage: MCPHUB_BUILD_DIR=build/release node tests/bench/search.mjs
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Admin } from '../e2e/packages/support/admin.mjs';
import { Hub } from '../e2e/support/hub.mjs';
import { FIXTURE, TEST_DATA } from '../e2e/support/paths.mjs';

const ENTRIES = 25_000;
const PAGE = 100;
const RUNS = 50;
const QUERIES = ['github', 'postgres database', 'data', 'ai', 'mcp', 'weather forecasts', 'kuberntes', 'no suchthingxq'];

/** The real servers, over and over under other namespaces, so that words are as common as they really are. */
function makePages() {
  const lines = readFileSync(join(TEST_DATA, 'registry/official-2025-12-12.jsonl'), 'utf8').trim().split('\n');
  const real = lines.map((line) => JSON.parse(line)).filter(({ _meta }) => Object.values(_meta)[0].isLatest);
  const elements = Array.from({ length: ENTRIES }, (_, i) => {
    const { server, _meta } = real[i % real.length];
    const copy = Math.floor(i / real.length);
    return { server: { ...server, name: server.name.replace('/', copy ? `${copy}/` : '/') }, _meta };
  });
  return Array.from({ length: ENTRIES / PAGE }, (_, page) => {
    const nextCursor = (page + 1) * PAGE < ENTRIES ? String(page + 1) : undefined;
    return Buffer.from(JSON.stringify({ servers: elements.slice(page * PAGE, (page + 1) * PAGE), metadata: { nextCursor } }));
  });
}

/** Times `action` for as long as `goesOn` holds. */
async function measure(action, goesOn) {
  const times = [];
  while (goesOn(times.length)) {
    const began = performance.now();
    await action();
    times.push(performance.now() - began);
  }
  times.sort((a, b) => a - b);
  const at = (share) => times[Math.floor(share * (times.length - 1))].toFixed(2);
  return { runs: times.length, 'median ms': at(0.5), 'p99 ms': at(0.99), 'max ms': at(1) };
}

const pages = makePages();
const registry = createServer((request, response) => {
  response.end(pages[new URL(request.url, 'http://localhost').searchParams.get('cursor') ?? 0]);
}).listen(0, '127.0.0.1');
await once(registry, 'listening');
const hub = await new Hub({ env: { MCPHUB_REGISTRY_URL: `http://127.0.0.1:${registry.address().port}` } }).up();
const admin = new Admin(hub);

async function rpc(service, method, request) {
  const { responses, error } = await admin.call(service, method, request);
  assert.equal(error, undefined);
  return responses.at(-1);
}

try {
  await hub.cli(['add', 'bench', '--', process.execPath, FIXTURE]);
  const call = async () =>
    assert.equal((await rpc('GatewayService', 'CallTool', { name: 'bench__echo', arguments: '{"text":"x"}' })).outcome, 'ok');
  await measure(call, (count) => count < 5000);
  const calls = { idle: await measure(call, (count) => count < 5000) };

  let synced;
  const began = performance.now();
  const sync = hub.json(['search', 'anything']).finally(() => (synced = performance.now() - began));
  calls['during a sync'] = await measure(call, () => synced === undefined);
  await sync;
  assert.equal(Number((await hub.json(['registry', 'list'])).registries[0].servers), ENTRIES);
  console.log(`A full sync of ${ENTRIES} entries took ${(synced / 1000).toFixed(1)} s. Tool calls, one at a time:`);
  console.table(calls);

  const searches = {};
  for (const query of QUERIES) {
    let hits;
    const search = async () => (hits = (await rpc('RegistryService', 'Search', { query })).servers.length);
    searches[query] = { ...(await measure(search, (count) => count < RUNS)), hits };
  }
  console.log('Searches, with the round trip over the admin socket:');
  console.table(searches);
} finally {
  admin.close();
  registry.close().closeAllConnections();
  await hub.close();
}
