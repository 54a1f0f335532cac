// Measures how long the console's pages take in Chromium, with 1,000 servers, 30,000 tools and a million audit records.
// usage: MCPHUB_BUILD_DIR=build/release node tests/bench/console.mjs [RECORDS]
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { apiOf, newUser } from '../e2e/console/support/api.mjs';
import { addressOf, sharedBrowser } from '../e2e/console/support/browser.mjs';
import { readToolsets } from '../e2e/context/support/tool-requests.mjs';
import { startHub } from '../e2e/support/hub.mjs';
import { MODERN } from '../e2e/support/revisions.mjs';
import { serveListings, toolMaker } from './support/many-tools.mjs';

const RECORDS = Number(process.argv[2] ?? 1_000_000);
const SERVERS = 1000;
const TOOLS_EACH = 30;
const USERS = 20;
const CONNECTIONS = 32;
const ROUNDS = 5;

const browser = sharedBrowser();
const serverName = (index) => `s${String(index).padStart(4, '0')}`;

async function addServers(t, api) {
  const makeTools = toolMaker(Object.values(readToolsets()).flat());
  const probe = { name: 'get_probe', inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } };
  const remote = await serveListings(Array.from({ length: SERVERS }, () => [probe, ...makeTools(TOOLS_EACH - 1)]));
  t.after(remote.close);
  for (let index = 0; index < SERVERS; index++) {
    await api.call('ServerService/AddServer', { name: serverName(index), remote: { url: remote.url(index) } });
    await api.call('RuleService/AddRule', { rule: { kind: 'deny', target: `${serverName(index)}__delete_*` } });
  }
}

/** Each call leaves one record. The first has a word that no other has. */
async function makeCalls(hub) {
  const agent = new Agent({ keepAlive: true });
  const _meta = { 'io.modelcontextprotocol/protocolVersion': MODERN, 'io.modelcontextprotocol/clientCapabilities': {} };
  const headers = {
    authorization: `Bearer ${await hub.token('bench')}`,
    'content-type': 'application/json',
    'mcp-protocol-version': MODERN,
    'mcp-method': 'tools/call',
  };
  const call = async (id) => {
    const name = `${serverName(id % SERVERS)}__get_probe`;
    const params = { name, arguments: { query: id === 0 ? 'needle' : `open issues, page ${id}` }, _meta };
    const sent = request(hub.endpoint, { method: 'POST', agent, headers: { ...headers, 'mcp-name': name } });
    sent.end(JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params }));
    assert.match(await text((await once(sent, 'response'))[0]), /"done"/);
  };
  let next = 0;
  const keepCalling = async () => {
    while (next < RECORDS) await call(next++);
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, keepCalling));
  agent.destroy();
}

/** From loading the address to seeing `what`, in a tab that starts blank each time. */
async function timePage(hub, page, route, what, rounds = ROUNDS) {
  const times = [];
  for (let round = 0; round < rounds; round++) {
    await page.goto('about:blank');
    const began = performance.now();
    await page.goto(addressOf(hub, route));
    await (await what()).first().waitFor({ timeout: 300_000 });
    times.push(performance.now() - began);
  }
  return Math.round(times.sort((a, b) => a - b)[Math.floor(rounds / 2)]);
}

test('the console on a large hub', async (t) => {
  const hub = await startHub(t);
  const api = await apiOf(hub);
  for (let index = 0; index < USERS; index++) await newUser(hub, `user-${index}`);
  await addServers(t, api);
  await makeCalls(hub);

  const page = await browser.open(t, hub);
  const rows = () => page.locator('tbody tr');
  const verified = async () => {
    await page.getByRole('button', { name: 'Verify the chain' }).click();
    return page.getByText('The chain is intact');
  };
  const medians = {};
  for (const [name, ...how] of [
    ['Overview', '/', () => page.getByRole('table', { name: 'Servers' }).getByRole('link')],
    ["A server's tools", '/servers/s0500', () => page.getByText('get_probe')],
    ['Playground', '/playground?tool=s0500__get_probe', () => page.getByRole('button', { name: 'Run', exact: true })],
    ['Permissions', '/permissions', () => page.getByRole('button', { name: /^user-0, s0000:/ })],
    ['Audit', '/audit', rows],
    ['Audit of one server', '/audit?server=s0500', rows],
    ['Audit, a word that only the oldest record has', '/audit?text=needle', rows],
    ['Verifying the chain (one run)', '/audit', verified, 1],
  ])
    medians[name] = { 'median ms': await timePage(hub, page, ...how) };
  console.table(medians);
});
