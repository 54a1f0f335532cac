// Nodes that are killed, frozen, restarted and given up. It is always c that suffers.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, test } from 'node:test';
import { addRule, addUser } from '../permissions/support/callers.mjs';
import { assertVerdict, freshMark, timesSent } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { waitUntilEnded } from '../support/processes.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { assertRunsOn, assertUnavailable, instanceOf, via, waitForInstance } from './support/calls.mjs';
import { SHORT_LEASE, sharedCluster } from './support/cluster.mjs';

let local, remote, atA, atB, atC;
const cluster = sharedCluster(
  async () => {
    local = await cluster.addFixture('local', [], { settings: { 'risk.echo': 'read' } });
    remote = await cluster.addFixture('remote', ['--era', 'modern'], { transport: 'http' });
    await addRule(cluster, 'once', 'remote__sleep', '--within', '1h');
    [atA, atB, atC] = await cluster.residents(a, b, c);
  },
  { settings: SHORT_LEASE },
);
const [a, b, c] = cluster.nodes;
afterEach(() => cluster.whole());

const arrival = (server, mark) => waitFor(`${mark} at ${server.name}`, () => timesSent(server, mark) > 0);

/** Calls through the balancer in each of `lanes` until `stop`, which returns every call with its exchange. */
function startLoad(lanes) {
  const calls = [];
  let stopped = false;
  const keepCalling = async (lane) => {
    while (!stopped) {
      const text = freshMark();
      const call = { ...lane, text, exchange: via(cluster, lane.host).sendCall(`${lane.server.name}__echo`, { text }) };
      calls.push(call);
      await call.exchange.finished();
    }
  };
  const running = Promise.all(lanes.map(keepCalling));
  return {
    calls,
    more(count) {
      const wanted = calls.length + count;
      return Promise.race([running, waitFor(`${count} more calls`, () => calls.length >= wanted)]);
    },
    stop() {
      stopped = true;
      return running;
    },
  };
}

test('killing a node under load loses only the calls in flight on it', async (t) => {
  const lanes = [];
  for (const [user, server] of [[atA, local], [atB, local], [atC, remote]]) {
    lanes.push({ server, host: await cluster.host('modern', { token: user.token }) });
    for (const began of [a, c]) lanes.push({ server, began, host: await began.host('legacy', { token: user.token }) });
  }
  const held = cluster.nodes.map((node) => via(node, atA.host).sendCall('local__hold', { text: node.name }));
  await local.waitForCall('hold', 3);

  const load = startLoad(lanes);
  t.after(load.stop);
  await load.more(100);
  await c.kill();
  const beforeDeath = load.calls.length;
  await load.more(100);
  await a.waitForNode(c, 'gone');
  await load.more(100);
  await load.stop();

  const received = new Map([local, remote].map((server) => [server, server.calls('echo')]));
  for (const [index, { server, began, text, exchange }] of load.calls.entries()) {
    const runs = received.get(server).filter(({ params }) => params.arguments.text === text).length;
    const answered = exchange.response?.result?.content[0].text === text;
    const wasOnIt = index < beforeDeath && (cluster.nodeOf(exchange) === c || began === c);
    const story = `call ${index}, with ${beforeDeath} before the death: ${exchange.status} ${exchange.text}`;
    assert.ok(answered || wasOnIt, story);
    assert.ok(runs === 1 || (runs === 0 && !answered), `${runs} runs of ${story}`);
  }
  await via(b, atA.host).text('local__release');
  assert.deepEqual([textOf(await held[0].result()), textOf(await held[1].result())], ['a', 'b']);
  assert.deepEqual([held[2].ended, held[2].response], [true, undefined]);
});

test("a dead node's instances are unavailable and start nowhere else, and it comes back to its data", async () => {
  const { pid, data } = await instanceOf(via(a, atC.host), 'local');
  writeFileSync(join(data, 'notes.txt'), 'kept');
  const [{ id }, [running, unsent]] = [await a.viewOf(c), [freshMark(), freshMark()]];
  const inFlight = atC.host.sendCall('local__hold', { text: running });
  await arrival(local, running);
  const starts = local.pids().length;
  await c.kill();
  await waitUntilEnded(pid);
  assertVerdict(await inFlight.result(), 'unknown');

  const assertDown = async () => {
    for (const era of ERAS) {
      const host = await b.host(era, { token: atC.token });
      assertUnavailable(await via(a, host).call('local__echo', { text: unsent }), c);
      assert.equal(await host.text('remote__echo', { text: 'on' }), 'on');
      assert.ok((await host.toolNames()).includes('local__echo'));
    }
  };
  await assertDown();
  assert.ok((await a.waitForNode(c, 'gone')).users.includes(atC.name));
  await assertDown();
  assert.deepEqual([local.pids().length, timesSent(local, unsent)], [starts, 0]);
  for (const name of ['one', 'two', 'three', 'four']) {
    await addUser(a, name);
    assert.notEqual((await cluster.homeOf(name)).name, 'c');
  }

  await c.up();
  assert.equal((await a.waitForNode(c, 'live')).id, id);
  const back = await waitForInstance(via(b, atC.host), 'local');
  assert.equal(readFileSync(join(back.data, 'notes.txt'), 'utf8'), 'kept');
});

test('a node that is restarted at once, after a kill or a stop, serves its instances again', async () => {
  const { data } = await instanceOf(via(a, atC.host), 'local');
  for (const end of ['kill', 'down']) {
    await c[end]();
    await c.up();
    assert.equal((await waitForInstance(atC.host, 'local')).data, data);
  }
});

test('a once-only call in flight on a killed node is unknown to the others, and is not run again', async () => {
  const args = { ms: 600_000, text: freshMark() };
  via(c, atA.host).sendCall('remote__sleep', args);
  await arrival(remote, args.text);
  const waiting = via(a, atA.host).sendCall('remote__sleep', args);
  await c.kill();
  assertVerdict(await waiting.result(), 'unknown');
  assertVerdict(await via(b, atA.host).call('remote__sleep', args), 'unknown');
  await c.up();
  assertVerdict(await via(c, atA.host).call('remote__sleep', args), 'unknown');
  assert.equal(timesSent(remote, args.text), 1);
});

test('a session whose node is frozen past its lease is taken over', async () => {
  const host = await c.host('legacy', { token: atA.token });
  c.freeze();
  await Promise.all([a, b].map((node) => node.waitForNode(c, 'gone')));
  for (const node of [a, b]) assertRunsOn(a, await instanceOf(via(node, host), 'local'));
  await cluster.whole();
  assertRunsOn(a, await instanceOf(via(c, host), 'local'));
});

test('forget is refused for a node that is live, or unknown', async () => {
  assert.match(await a.fails(['cluster', 'forget', 'b', '--yes']), /lease/);
  assert.match(await a.fails(['cluster', 'forget', 'nowhere', '--yes']), /nowhere/);
  assert.equal((await cluster.homeOf(atB.name)).name, 'b');
});

test('a frozen node that was forgotten wakes, and sends nothing more to the instance that it had', async () => {
  const old = await instanceOf(via(c, atC.host), 'local');
  writeFileSync(join(old.data, 'notes.txt'), 'left behind');
  const callsOfOld = () =>
    local.events('message').filter(({ pid, text }) => pid === old.pid && JSON.parse(text).method === 'tools/call');
  const [served, starts] = [callsOfOld().length, local.pids().length];
  c.freeze();
  // These wait in its sockets, and are the first thing that it sees when it wakes.
  const waiting = [c, c, c, a, b].map((node) => via(node, atC.host).sendCall('local__whoami'));
  const { users, servers } = await a.waitForNode(c, 'gone');
  assertUnavailable(await via(a, atC.host).call('local__echo'), c);
  assert.equal(local.pids().length, starts);

  assert.match((await a.run(['cluster', 'forget', 'c'])).stderr, /--yes/);
  assert.equal((await a.json(['cluster', 'forget', 'c', '--yes'])).homes, users.length + servers.length);
  assert.equal(await b.viewOf(c), undefined);
  const home = await cluster.homeOf(atC.name);
  const fresh = await instanceOf(via(b, atC.host), 'local');
  assertRunsOn(home, fresh);
  assert.equal(existsSync(join(fresh.data, 'notes.txt')), false);

  c.thaw();
  for (const call of waiting) {
    const result = await call.result();
    if (!result.isError) assert.equal(JSON.parse(textOf(result)).pid, fresh.pid);
  }
  assert.equal((await waitForInstance(via(c, atC.host), 'local')).pid, fresh.pid);
  await waitUntilEnded(old.pid);
  assert.equal(callsOfOld().length, served);
});
