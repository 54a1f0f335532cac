// An etcd that loses an answer, goes back in time, or comes back empty.
import assert from 'node:assert/strict';
import { cpSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { addUser } from '../permissions/support/callers.mjs';
import { waitFor } from '../support/wait.mjs';
import { verdict, via, waitForVerdict } from './support/calls.mjs';
import { Cluster, LONG_LEASE } from './support/cluster.mjs';
import { LossyProxy } from './support/lossy-proxy.mjs';

const cluster = new Cluster();
const { etcd } = cluster;
const [a, b] = cluster.nodes;
const proxy = new LossyProxy(etcd);
const [data, copy] = [join(cluster.dir, 'etcd-0'), join(cluster.dir, 'etcd-copy')];

let host;
before(async () => {
  await Promise.all([etcd.start(), proxy.listen()]);
  await a.up(cluster.joining(a, { etcd: proxy.url, ...LONG_LEASE }));
  await b.up(cluster.joining(b));
  await a.cli(['allow', '*']);
  await cluster.addFixture('remote', [], { transport: 'http', settings: { 'risk.echo': 'read' } });
  ({ host } = await addUser(a, 'stayer'));
});
after(() => cluster.close().finally(() => proxy.stop()));

const etcdErrorAt = async (node) => (await node.json(['cluster', 'status'])).etcdError;
const usersAt = async (node) => (await node.json(['user', 'list'])).users.map(({ name }) => name).sort();
const reached = (...nodes) => Promise.all(nodes.map((node) => waitFor('etcd', async () => !(await etcdErrorAt(node)))));

/** Runs `action` while etcd is down. */
async function withEtcdDown(action) {
  await etcd.kill();
  action();
  await etcd.start();
}

function putCopyBack() {
  rmSync(data, { recursive: true });
  renameSync(copy, data);
}

/** Runs a command on a, and loses the answer to its commit of that key. The commit is made all the same. */
async function runUnanswered(key, args) {
  proxy.loseAnswerFor = key;
  await a.run(args);
  assert.equal(proxy.loseAnswerFor, undefined, `the command wrote no ${key}`);
  await reached(a);
}

test('a server whose add got no answer has its tools', async () => {
  const { url } = await cluster.remote('unsure');
  await runUnanswered('config/server/unsure', ['add', 'unsure', '--url', url]);
  for (const node of [a, b]) await waitForVerdict('ok', via(node, host), 'unsure__echo');
});

test('a once-only call that was refused when its intent got no answer can be made again', async () => {
  await a.cli(['once', 'remote__whoami', '--within', '1h']);
  proxy.loseAnswerFor = 'once/stayer/';
  assert.equal(await verdict(via(a, host), 'remote__whoami'), 'refused');
  await reached(a);
  assert.equal(await verdict(via(b, host), 'remote__whoami'), 'ok');
  assert.equal(await verdict(via(a, host), 'remote__whoami'), 'duplicate');
});

test('an apply that got no answer is finished, and later changes and starts work', async () => {
  const leaver = await addUser(a, 'leaver');
  // It is a race whether a node reads the change before the command has cleared up.
  for (const name of ['first', 'second', 'third']) {
    writeFileSync(join(a.dir, 'team.toml'), `[users.${name}]\nrole = "member"\n`);
    await runUnanswered('config/journal', ['apply', 'team.toml']);
    for (const node of [a, b]) await waitFor(`the user ${name}`, async () => (await usersAt(node)).includes(name));
  }
  await b.cli(['token', 'revoke', 'ide', '--user', 'leaver']);
  for (const node of [a, b]) await waitForVerdict(401, via(node, leaver.host), 'remote__echo');
  await b.down();
  await b.up();
});

test('a node that slept while etcd was restored and went past its old revision has what etcd has', async (t) => {
  const revoked = await addUser(a, 'revoked');
  await withEtcdDown(() => cpSync(data, copy, { recursive: true }));
  await reached(a, b);
  const undone = await addUser(a, 'undone');
  await waitForVerdict('ok', via(b, undone.host), 'remote__echo');
  const revision = async () => Number((await etcd.call('maintenance/status')).header.revision);
  const seen = await revision();
  t.after(() => b.thaw());
  b.freeze();
  await withEtcdDown(putCopyBack);
  await waitForVerdict(401, via(a, undone.host), 'remote__echo');
  await reached(a);
  await a.cli(['token', 'revoke', 'ide', '--user', 'revoked']);
  while ((await revision()) <= seen) await etcd.call('kv/put', { key: btoa('elsewhere') });
  await a.cli(['user', 'add', 'later']);

  b.thaw();
  for (const user of [revoked, undone]) await waitForVerdict(401, via(b, user.host), 'remote__echo');
  await reached(b);
  assert.deepEqual(await usersAt(b), await usersAt(a));
});

test('when etcd comes back empty the nodes keep what they have, write nothing, and wait for a restore', async () => {
  await withEtcdDown(() => renameSync(data, copy));
  for (const node of [a, b]) {
    await waitFor('the loss to show', async () => /no longer has/.test(await etcdErrorAt(node)));
    assert.equal(await verdict(via(node, host), 'remote__echo'), 'ok');
  }
  assert.match(await a.fails(['user', 'add', 'lost']), /etcd/);
  assert.deepEqual((await etcd.entries()).map(({ key }) => key), []);
  await b.down();
  assert.match(await b.fails(b.upArgs()), /another cluster/);

  await withEtcdDown(putCopyBack);
  await reached(a);
  await b.up();
  await a.cli(['user', 'add', 'found']);
  assert.equal(await verdict(via(b, host), 'remote__echo'), 'ok');
});
