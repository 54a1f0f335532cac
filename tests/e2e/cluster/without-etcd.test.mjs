// Nodes that lose etcd, in whole or in part, and get it back.
import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import { Admin } from '../packages/support/admin.mjs';
import { addRule, addUser, listApprovals, listRules } from '../permissions/support/callers.mjs';
import { assertVerdict, freshMark, timesSent } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { isRunning } from '../support/processes.mjs';
import { ANSWERS_ALL, filledIn, form } from '../support/questions.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  assertUnavailable,
  instanceOf,
  sendJob,
  TAKES_TASKS,
  verdict,
  via,
  waitForInstance,
  waitForVerdict,
} from './support/calls.mjs';
import { SHORT_LEASE, sharedCluster } from './support/cluster.mjs';

const READS = { 'risk.echo': 'read', 'risk.whoami': 'read' };
const FLAGS = ['--era', 'modern', '--tasks', ...['pay', 'gated', 'ruled'].flatMap((tool) => ['--tool', tool])];

/** Adds the servers `local` and `remote`, and a user whose home is the last node. */
async function furnish(cluster) {
  const local = await cluster.addFixture('local', [], { settings: READS });
  const remote = await cluster.addFixture('remote', FLAGS, { transport: 'http', settings: READS });
  await addRule(cluster, 'once', 'remote__pay', '--within', '1h');
  await addRule(cluster, 'ask', 'remote__gated');
  const [user] = await cluster.residents(cluster.nodes.at(-1));
  return { local, remote, user };
}

/** Repeats a change until a node takes it. */
const eventually = (node, args) => waitFor(`mcphub ${args.join(' ')}`, async () => (await node.run(args)).status === 0);

/** Makes `remote__hold` once-only until the test ends, and starts a call of it that lasts until `remote__release`. */
async function holdOnce(t, cluster, remote, host) {
  const [first] = cluster.nodes;
  await cluster.cli(['config', 'set', '--server', 'remote', 'risk.release=read']);
  const id = await addRule(first, 'once', 'remote__hold', '--within', '1h');
  t.after(() => eventually(first, ['rules', 'remove', id]));
  const args = { text: freshMark() };
  const inFlight = host.sendCall('remote__hold', args);
  await waitFor('the call to arrive', () => timesSent(remote, args.text) === 1);
  return { args, inFlight };
}

describe('while their leases last, with three members of etcd', () => {
  let remote, user;
  const cluster = sharedCluster(async () => ({ remote, user } = await furnish(cluster)), { etcd: { size: 3 } });
  const { nodes, etcd } = cluster;
  const [a, b, c] = nodes;
  afterEach(() => cluster.whole());

  const OUTAGES = {
    'is stopped': () => etcd.kill(),
    'is frozen': () => etcd.members.forEach((member) => member.freeze()),
    'has no quorum': () => Promise.all(etcd.members.slice(1).map((member) => member.kill())),
  };

  async function assertReads(hosts) {
    for (const host of hosts) {
      for (const node of nodes) {
        for (const tool of ['local__echo', 'remote__echo'])
          assert.equal(await via(node, host).text(tool, { text: 'read' }), 'read');
      }
    }
  }

  for (const [outage, begin] of Object.entries(OUTAGES)) {
    test(`when etcd ${outage} they serve reads, refuse what needs agreement, and lose nothing`, async () => {
      const [paid, approved, waiting, unsent] = Array.from({ length: 4 }, freshMark);
      const capabilities = { ...ANSWERS_ALL, ...TAKES_TASKS.modern };
      const host = await a.host('modern', { token: user.token, capabilities });
      const hosts = [host, await a.host('legacy', { token: user.token })];
      await host.text('remote__pay', { paid });
      const gated = (node, mark) => via(node, user.host).sendCall('remote__gated', { mark });
      const queue = async (mark) => textOf(await gated(a, mark).result()).match(/mcphub approve (\w+)/)[1];
      await a.cli(['approve', await queue(approved)]);
      const request = await queue(waiting);
      const play = { name: 'remote__play', arguments: { steps: [{ ask: { who: form() } }] } };
      const { requestState } = await host.send('tools/call', play).result();
      const [rules, { pid }] = [await listRules(a), await instanceOf(host, 'local')];

      await begin();
      await assertReads(hosts);
      const [replies, errors] = await Promise.all([
        Promise.all(
          [
            via(a, host).sendCall('remote__pay', { unsent }),
            gated(b, unsent),
            via(a, host).send('tools/call', { ...play, requestState, inputResponses: { who: filledIn(unsent) } }),
            sendJob(via(c, host), 'remote'),
          ].map((exchange) => exchange.finished()),
        ),
        Promise.all([b.fails(['user', 'add', unsent]), c.fails(['approve', request])]),
      ]);
      for (const { response, text } of replies) assert.ok(response.error ?? response.result.isError, text);
      for (const error of errors) assert.match(error, /etcd/);
      assert.equal(timesSent(remote, unsent), 0);
      await waitFor('the outage to show', async () => (await b.json(['cluster', 'status'])).etcdError);
      for (const node of nodes) assert.equal(await node.readiness(), 200);
      await assertReads([...hosts, await b.host('legacy', { token: user.token })]);

      await cluster.whole();
      for (const node of nodes) assert.deepEqual(await listRules(node), rules);
      assertVerdict(await via(b, host).call('remote__pay', { paid }), 'duplicate');
      assertVerdict(await gated(c, approved).result(), 'ran');
      assert.ok((await listApprovals(b)).some(({ id }) => id === request));
      assert.equal((await instanceOf(via(b, hosts[1]), 'local')).pid, pid);
      assert.deepEqual([paid, approved, unsent].map((mark) => timesSent(remote, mark)), [1, 1, 0]);
      const id = await addRule(b, 'deny', 'remote__ruled');
      for (const node of nodes) await waitForVerdict('absent', via(node, host), 'remote__ruled');
      await c.cli(['rules', 'remove', id]);
    });
  }

  test('a once-only call that ends while etcd is stopped gives its result to later repeats', async (t) => {
    const { args, inFlight } = await holdOnce(t, cluster, remote, via(a, user.host));
    await etcd.kill();
    await via(a, user.host).text('remote__release');
    assert.equal(textOf(await inFlight.result()), args.text);

    await cluster.whole();
    await waitForVerdict('duplicate', via(c, user.host), 'remote__hold', args);
    for (const node of [b, a]) {
      const repeat = await via(node, user.host).call('remote__hold', args);
      assertVerdict(repeat, 'duplicate');
      assert.equal(repeat.content[0].text, args.text);
    }
    assert.equal(timesSent(remote, args.text), 1);
  });

  test('a read does not wait for a frozen etcd, as a change that began before it does', async (t) => {
    const [admin, legacy] = [new Admin(a), await b.host('legacy', { token: user.token })];
    t.after(() => admin.close());
    await instanceOf(user.host, 'local');
    OUTAGES['is frozen']();
    const change = admin.call('IdentityService', 'AddUser', { name: 'late' }).then(() => 'the change');
    const reads = Promise.all([user.host, legacy].map((host) => via(a, host).text('local__echo')));
    assert.equal(await Promise.race([change, reads.then(() => 'the reads')]), 'the reads');
    await cluster.whole();
    await change;
  });

  for (const [fault, choose, harm] of [
    ['the first member is killed', () => etcd.members[0], 'kill'],
    ['the leader is frozen', () => etcd.leader(), 'freeze'],
  ]) {
    test(`when ${fault}, changes and once-only calls go on through the others`, async () => {
      await (await choose())[harm]();
      await assertReads([user.host]);
      await eventually(a, ['deny', 'remote__ruled']);
      for (const node of nodes) await waitForVerdict('absent', via(node, user.host), 'remote__ruled');
      const { id } = (await listRules(b)).find(({ target }) => target === 'remote__ruled');
      await b.cli(['rules', 'remove', id]);
      const [args, verdicts] = [{ mark: freshMark() }, []];
      for (const node of nodes) verdicts.push(await verdict(via(node, user.host), 'remote__pay', args));
      assert.deepEqual(verdicts, ['ok', 'duplicate', 'duplicate']);
    });
  }
});

describe('past their leases', () => {
  let local, remote, user;
  const options = { settings: SHORT_LEASE, relayed: true };
  const cluster = sharedCluster(async () => ({ local, remote, user } = await furnish(cluster)), options);
  const { nodes } = cluster;
  const [a, b, c] = nodes;
  afterEach(() => cluster.whole());

  test('a node that is cut off stops serving its instances before the others give it up, and keeps them', async () => {
    const [{ pid }, text] = [await instanceOf(via(c, user.host), 'local'), freshMark()];
    const starts = local.pids().length;
    cluster.relay.cut();
    await a.waitForNode(c, 'gone');
    for (const node of [c, a]) {
      assertUnavailable(await via(node, user.host).call('local__echo', { text }), c);
      assert.equal(await user.host.text('remote__echo', { text }), text);
    }
    assert.deepEqual([timesSent(local, text), isRunning(pid)], [0, true]);

    cluster.relay.mend();
    for (const node of nodes) assert.equal((await waitForInstance(via(node, user.host), 'local')).pid, pid);
    assert.equal(local.pids().length, starts);
  });

  test('a repeat does not wait for a node that is cut off with the result, and gets it later', async (t) => {
    const { args, inFlight } = await holdOnce(t, cluster, remote, via(c, user.host));
    cluster.relay.cut();
    await via(a, user.host).text('remote__release');
    await inFlight.result();
    assert.equal(await verdict(via(a, user.host), 'remote__hold', args), 'unknown');

    await cluster.whole();
    await waitForVerdict('duplicate', via(a, user.host), 'remote__hold', args);
    assert.equal(timesSent(remote, args.text), 1);
  });

  test('it catches up with what was added and removed, also past a compaction', async () => {
    const [leaver, lifted] = [await addUser(a, 'leaver'), await addRule(a, 'deny', 'remote__request')];
    await waitForVerdict('absent', via(c, user.host), 'remote__request');
    const stream = await user.host.listen();
    cluster.relay.cut();
    await addRule(a, 'deny', 'remote__ruled');
    await b.cli(['rules', 'remove', lifted]);
    await b.cli(['user', 'remove', 'leaver']);
    const joiner = await addUser(a, 'joiner');
    await cluster.etcd.compact();
    const verdicts = () =>
      Promise.all([
        verdict(via(c, user.host), 'remote__ruled'),
        verdict(via(c, user.host), 'remote__request'),
        ...[leaver, joiner].map(({ host }) => verdict(via(c, host), 'remote__echo')),
      ]);
    assert.deepEqual(await verdicts(), ['ok', 'absent', 'ok', 401]);

    cluster.relay.mend();
    await waitForVerdict(401, via(c, leaver.host), 'remote__echo');
    assert.deepEqual(await verdicts(), ['absent', 'ok', 401, 'ok']);
    await stream.received('notifications/tools/list_changed');
    await a.cli(['user', 'remove', 'joiner']);
    await waitForVerdict(401, via(c, joiner.host), 'remote__echo');
  });

  test('after stale-limit all answer 503, until etcd is back with the same homes and instances', async () => {
    await cluster.configure({ 'stale-limit': '6s' });
    const hosts = await Promise.all(ERAS.map((era) => a.host(era, { token: user.token })));
    const { pid } = await waitForInstance(hosts[0], 'local');
    await cluster.etcd.kill();
    for (const node of nodes) {
      await waitFor(`${node.name} not to be ready`, async () => (await node.readiness()) === 503);
      for (const host of hosts) assert.equal(await verdict(via(node, host), 'remote__echo'), 503);
      assert.equal((await fetch(`http://${node.address}/healthz`)).status, 200);
    }
    assert.ok((await a.json(['cluster', 'status'])).etcdError);

    await cluster.etcd.start();
    for (const node of nodes) {
      for (const host of hosts) assert.equal((await waitForInstance(via(node, host), 'local')).pid, pid);
      assert.equal(await node.readiness(), 200);
    }
  });
});
