// /healthz and /readyz.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { apiOf, request } from '../console/support/api.mjs';
import { verdictOf } from '../permissions/support/guards.mjs';
import { SmallDiskHub } from '../permissions/support/small-disk.mjs';
import { startHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { promtool, Scraper } from './support/metrics.mjs';

const statusOf = async (hub, path) => (await request(hub, path).finished()).status;
const probes = async (hub) => [await statusOf(hub, '/healthz'), await statusOf(hub, '/readyz')];

test('a new hub is ready and has sound metrics, and a server that fails changes neither', async (t) => {
  const hub = await startHub(t);
  const scraper = new Scraper(hub);
  assert.deepEqual(await probes(hub), [200, 200]);
  await promtool(['check', 'metrics'], { input: (await scraper.scrape()).text });
  await hub.addFixture('broken', ['--exit-at-start'], { addFlags: ['--no-check'] });
  await scraper.waitFor('mcphub_server_state', 1, { server: 'broken', state: 'failed' });
  assert.deepEqual(await probes(hub), [200, 200]);
});

test('a hub that waits for its last calls is alive, and not ready', async (t) => {
  const hub = await startHub(t);
  await hub.configure({ 'drain-timeout': '1m' });
  const server = await hub.addFixture('fx');
  const held = (await hub.host('modern')).sendCall('fx__hold');
  await server.waitForCall('hold');
  const stopped = hub.down();
  await waitFor('the hub to be not ready', async () => (await statusOf(hub, '/readyz')) === 503);
  assert.deepEqual(await probes(hub), [200, 503]);
  held.close();
  await stopped;
});

test('a hub whose audit log cannot be written is not ready and says so, until there is space again', async (t) => {
  const hub = new SmallDiskHub();
  t.after(() => hub.close());
  await (await hub.mount('audit')).up();
  await hub.addFixture('fx');
  const [host, scraper] = [await hub.host('modern'), new Scraper(hub)];
  const servers = await (await apiOf(hub)).follow(t, 'ActivityService/WatchServers');
  await scraper.waitFor('mcphub_audit_writable', 1);

  const write = () => host.call('fx__sleep', { ms: 0, padding: 'x'.repeat(7000) });
  await waitFor('the log to run out of space', async () => {
    hub.fill();
    return (await Promise.all([1, 2, 3, 4].map(write))).some((result) => verdictOf(result) === 'refused');
  });
  await waitFor('the hub to be not ready', async () => {
    hub.fill();
    await write();
    return (await statusOf(hub, '/readyz')) === 503 && (await scraper.scrape()).value('mcphub_audit_writable') === 0;
  });
  assert.equal(await statusOf(hub, '/healthz'), 200);
  assert.ok((await scraper.scrape()).value('mcphub_refusals_total', { server: 'fx', reason: 'other' }) > 0);
  await servers.find('word of the failure', ({ auditError }) => auditError !== '');

  // A load balancer sends no calls to a hub that is not ready, so it has to recover without one.
  hub.free();
  await waitFor('the hub to be ready', async () => (await statusOf(hub, '/readyz')) === 200);
  await scraper.waitFor('mcphub_audit_writable', 1);
  await waitFor('word of the recovery', () => servers.results.at(-1).auditError === '');
});
