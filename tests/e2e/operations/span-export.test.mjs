// How spans get to the collector, and what happens when they cannot.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sendJson } from '../packages/support/loopback.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { sharedHub, startHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { startCollector } from './support/collector.mjs';
import { Scraper } from './support/metrics.mjs';
import { tracedCall } from './support/traces.mjs';

const DROPPED = 'mcphub_spans_dropped_total';
const QUEUED = 'mcphub_span_queue_spans';

let host;
const hub = sharedHub(async () => {
  await hub.addFixture('fx');
  host = await hub.host('modern');
});
const scraper = new Scraper(hub);
const call = () => tracedCall(host, 'fx__echo');

/** A collector that gets the hub's spans until the test `t` ends. */
async function collectorFor(t, settings) {
  const collector = await startCollector(t);
  await hub.configureDuring(t, { 'otlp-endpoint': collector.url, ...settings });
  return collector;
}

const triesOf = (collector, traceId) =>
  collector.batches.filter(({ spans }) => spans.some((span) => span.traceId === traceId)).map(({ status }) => status);

test('the path for traces is added to the endpoint unless it is there', async (t) => {
  const collector = await collectorFor(t);
  for (const path of ['', '/otlp/', '/v1/traces']) {
    await hub.configure({ 'otlp-endpoint': collector.url + path });
    await collector.spansOf(await call());
  }
  assert.deepEqual(
    collector.batches.map(({ path }) => path),
    ['/v1/traces', '/otlp/v1/traces', '/v1/traces'],
  );
});

test('the headers go with each batch, with the present value of a secret that no setting shows', async (t) => {
  const [first, second] = [freshMark(), freshMark()];
  await hub.setSecret('collector', first);
  const collector = await collectorFor(t, { 'otlp-headers': 'X-Tenant=eng,Authorization=Bearer ${secret:collector}' });
  await collector.spansOf(await call());
  await hub.setSecret('collector', second);
  await collector.spansOf(await call());
  assert.deepEqual(
    collector.batches.map(({ headers }) => [headers['x-tenant'], headers.authorization]),
    [first, second].map((value) => ['eng', `Bearer ${value}`]),
  );
  assert.ok(!(await hub.cli(['config', 'get'])).includes(second));
  assert.deepEqual(hub.filesWith(second), []);
  assert.match(await hub.fails(['secret', 'remove', 'collector']), /otlp-headers/);
});

test('a malformed setting is refused, as is a credential that is no secret', async () => {
  for (const setting of [
    'endpoint=localhost',
    'endpoint=file:///tmp/spans',
    'headers=X-Tenant',
    'headers=X=a\r\nY: b',
    'headers=Authorization=Bearer a',
  ]) {
    assert.match(await hub.fails(['config', 'set', `otlp-${setting}`]), /otlp-/);
  }
});

test('a batch is sent again after an answer that asks for it, three times at most', async (t) => {
  const collector = await collectorFor(t);
  const growth = await scraper.growthDuring(async () => {
    collector.statuses = [429, 502, 504];
    const accepted = await call();
    await collector.spansOf(accepted);
    assert.deepEqual(triesOf(collector, accepted), [429, 502, 504, 200]);

    for (const statuses of [[503, 503, 503, 503], [400], [500]]) {
      collector.statuses = [...statuses];
      const lost = await call();
      await waitFor('the last try', () => collector.statuses.length === 0);
      await collector.spansOf(await call());
      assert.deepEqual(triesOf(collector, lost), statuses);
    }
  });
  assert.equal(growth.value(DROPPED), 3);
});

test('spans for a collector that is down are dropped and counted, and it gets new ones once it is back', async (t) => {
  const collector = await collectorFor(t);
  await collector.stop();
  const before = (await scraper.scrape()).value(DROPPED);
  await call();
  await scraper.waitFor(DROPPED, before + 1);
  await collector.listen();
  await collector.spansOf(await call());
});

test('the spans that a collector rejects are counted, and not sent again', async (t) => {
  const collector = await collectorFor(t);
  collector.intercept = (_, response) => sendJson(response, 200, { partialSuccess: { rejectedSpans: '1' } });
  const before = (await scraper.scrape()).value(DROPPED);
  await call();
  await scraper.waitFor(DROPPED, before + 1);
  collector.intercept = undefined;
  await collector.spansOf(await call());
  assert.equal(collector.requests.length, 2);
});

test('while the collector hangs, calls go on and 8,192 spans wait, to be sent 512 at a time', async (t) => {
  const collector = await collectorFor(t);
  const hold = collector.hold();
  await call();
  await hold.reached();
  // A batch of refused calls is the quickest way to many spans.
  const old = await hub.host('legacy', { revision: '2025-03-26', validate: false });
  const request = (_, id) => ({ jsonrpc: '2.0', id, method: 'tools/call', params: { name: 'absent' } });
  const batch = JSON.stringify(Array.from({ length: 512 }, request));
  while ((await scraper.scrape()).value(QUEUED) < 8192) {
    assert.equal((await old.http('POST', batch).finished()).messages.length, 512);
  }
  const growth = await scraper.growthDuring(async () => assert.equal(await host.text('fx__echo', { text: 'a' }), 'a'));
  assert.deepEqual([growth.value(DROPPED), growth.value(QUEUED)], [1, 0]);

  hold.release();
  await scraper.waitFor(QUEUED, 0);
  await waitFor('all that waited', () => new Set(collector.spans.map(({ spanId }) => spanId)).size >= 8192);
  assert.equal(Math.max(...collector.batches.map(({ spans }) => spans.length)), 512);
});

test('the last spans are sent at shutdown, for which a collector that hangs is not waited for', async (t) => {
  const [own, collector] = [await startHub(t), await startCollector(t)];
  await own.configure({ 'otlp-endpoint': collector.url });
  const server = await own.addFixture('fx');
  const ownHost = await own.host('modern');
  const lastCall = tracedCall(ownHost, 'fx__sleep', { ms: 500 });
  await server.waitForCall('sleep');
  await own.down();
  assert.deepEqual(
    collector.spans.map(({ traceId }) => traceId),
    [await lastCall],
  );

  await own.up([]);
  const hold = collector.hold();
  t.after(hold.release);
  await tracedCall(ownHost, 'fx__echo');
  await hold.reached();
  await own.down();
});
