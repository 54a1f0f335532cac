// The ways back from an etcd that was restored or lost, from a migration that got no answer, and from a moved home.
import assert from 'node:assert/strict';
import { cpSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { waitFor } from '../support/wait.mjs';
import { LONG_LEASE, newCluster } from './support/cluster.mjs';
import { LossyProxy } from './support/lossy-proxy.mjs';
import { Relay } from './support/relay.mjs';

const hasUser = async (node, wanted) => (await node.json(['user', 'list'])).users.some(({ name }) => name === wanted);

async function startRelay(t, etcd) {
  await etcd.start();
  const relay = await new Relay(etcd.urls).listen();
  t.after(() => relay.close());
  return relay;
}

test('a node whose watch hangs in silence notices that etcd was restored', async (t) => {
  const cluster = newCluster(t);
  const { etcd, dir } = cluster;
  const [a] = cluster.nodes;
  const relay = await startRelay(t, etcd);
  await a.up(cluster.joining(a, { etcd: relay.url, ...LONG_LEASE }));
  const [data, copy] = [join(dir, 'etcd-0'), join(dir, 'etcd-copy')];
  etcd.members[0].freeze();
  cpSync(data, copy, { recursive: true });
  etcd.members[0].thaw();
  await a.cli(['user', 'add', 'undone']);

  relay.cut();
  await etcd.kill();
  rmSync(data, { recursive: true });
  renameSync(copy, data);
  await etcd.start();
  relay.mend();
  await waitFor('the restore to show', async () => !(await hasUser(a, 'undone')));
});

test('a home whose etcd is lost joins another cluster once it has left its own', async (t) => {
  const cluster = newCluster(t);
  const [a] = cluster.nodes;
  await cluster.etcd.start();
  await a.up(cluster.joining(a));
  await a.down();
  const elsewhere = cluster.joining(a, { 'etcd-prefix': 'another' });
  assert.match(await a.fails(a.upArgs(elsewhere)), /another cluster[^]*--etcd ''/);
  await a.up(['--etcd', '']);
  await a.down();
  await a.up(elsewhere);
  assert.equal((await a.viewOf(a)).state, 'live');
});

test('a migration that got no answer counts as made', async (t) => {
  const cluster = newCluster(t);
  const [a] = cluster.nodes;
  const proxy = new LossyProxy(cluster.etcd);
  t.after(() => proxy.stop());
  await Promise.all([cluster.etcd.start(), proxy.listen(), a.up()]);
  await a.cli(['user', 'add', 'earlier']);
  await a.down();
  await a.up(cluster.joining(a, { etcd: proxy.url, ...LONG_LEASE }));
  proxy.loseAnswerFor = 'config/journal';
  assert.match(await a.fails(['cluster', 'migrate']), /may or may not/);
  await waitFor('the migrated user', () => hasUser(a, 'earlier'));
  assert.match(await a.fails(['cluster', 'migrate']), /nothing to migrate/);
  assert.deepEqual((await a.status()).nodeWarnings, []);
});

test('a copy of a node that is cut off starts only once that node knows that its lease has ended', async (t) => {
  const cluster = newCluster(t);
  const [original, copy] = cluster.nodes;
  const relay = await startRelay(t, cluster.etcd);
  await original.up(cluster.joining(original, { etcd: relay.url, 'node-lease': '12s' }));
  original.freeze();
  cpSync(original.home, copy.home, { recursive: true, filter: (path) => !path.endsWith('.sock') });
  original.thaw();
  relay.cut();
  await copy.up(cluster.joining(copy, { 'node-lease': '12s' }));
  assert.ok((await original.status()).nodeWarnings.includes('its lease has ended'));
});
