// The search of tools, on what ten real servers list. The held-out requests are left to tests/bench/tool-search.mjs,
// so that no failure here shows them to whoever tunes the ranking.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { needsData } from '../permissions/support/callers.mjs';
import { Hub } from '../support/hub.mjs';
import {
  addToolsets,
  countInTop,
  describeMisses,
  findNames,
  rankRequests,
  readLabelled,
  readToolsets,
  searchingHost,
} from './support/tool-requests.mjs';

describe("a search of real servers' tools", needsData('toolsets'), () => {
  const { requests } = readLabelled('tuning');
  let hub;
  let host;

  before(async () => {
    hub = new Hub();
    await addToolsets(await hub.up(), readToolsets());
    host = await searchingHost(hub);
  });
  after(() => hub.close());

  test('has a right tool among the first five for at least 90% of the tuning requests', async (t) => {
    const ranked = await rankRequests(hub, host, requests);
    const score = `top 1: ${countInTop(ranked, 1)}, top 5: ${countInTop(ranked, 5)}, of ${ranked.length}`;
    t.diagnostic(score);
    assert.ok(countInTop(ranked, 5) / ranked.length >= 0.9, [score, ...describeMisses(ranked)].join('\n'));
  });

  test('gives the same order through find_tools and `tools --search`', async () => {
    const limit = 25;
    let longest = 0;
    // A sample from all over the file, since each costs a start of the CLI.
    for (const { request } of requests.filter((_, i) => i % 6 === 0)) {
      const { tools } = await hub.json(['tools', '--search', request, '--limit', String(limit)]);
      const printed = tools.map(({ name }) => name);
      assert.deepEqual(printed, await findNames(host, request, limit), `the orders differ for "${request}"`);
      longest = Math.max(longest, printed.length);
    }
    assert.equal(longest, limit);
  });

  test('is listed in under 2% of the bytes of all the tools', async (t) => {
    const [short, full] = [await host.pages('tools/list'), await (await hub.host('modern')).pages('tools/list')];
    const namesIn = (pages) => pages.flatMap(({ tools }) => tools.map(({ name }) => name));
    assert.deepEqual(namesIn(short).sort(), ['call_read_tool', 'call_tool', 'describe_tool', 'find_tools']);
    assert.equal(namesIn(full).length, Object.values(readToolsets()).flat().length);

    const [shortBytes, fullBytes] = [short, full].map((pages) => Buffer.byteLength(JSON.stringify(pages)));
    const sizes = `${shortBytes} bytes in search mode, and ${fullBytes} in full`;
    t.diagnostic(sizes);
    assert.ok(shortBytes < 0.02 * fullBytes, sizes);
  });
});
