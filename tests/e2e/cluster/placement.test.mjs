// Where instances run, and how they are seen and managed from other nodes.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { describe, test } from 'node:test';
import { freshMark } from '../permissions/support/guards.mjs';
import { isRunning, waitUntilEnded } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { assertRunsOn, instanceOf, verdict, via } from './support/calls.mjs';
import { sharedCluster } from './support/cluster.mjs';

let users, local, remote;
const cluster = sharedCluster(async () => {
  local = await cluster.addFixture('local');
  remote = await cluster.addFixture('remote', [], { transport: 'http' });
  users = await cluster.residents(...nodes);
});
const { nodes } = cluster;
const [a, b, c] = nodes;

/** The instance that answers a user through each node. */
const throughAll = ({ host }, server) => Promise.all(nodes.map((node) => instanceOf(via(node, host), server)));
const pidsOf = (instances) => new Set(instances.map(({ pid }) => pid));

/** How many of its sessions a remote server sees a user's calls in, when they come through each node. */
async function sessionsAt(server, user) {
  const before = server.posts('tools/call').length;
  await throughAll(user, server.name);
  return new Set(server.posts('tools/call').slice(before).map(({ headers }) => headers['mcp-session-id'])).size;
}

describe('placement', () => {
  test("gives each user of a local server one instance, with its data, on the user's home alone", async () => {
    for (const user of users) {
      const instances = await throughAll(user, 'local');
      assert.equal(pidsOf(instances).size, 1);
      assertRunsOn(user.home, instances[0]);
      const holders = nodes.filter(({ home }) => existsSync(`${home}/data/local/${user.name}`));
      assert.deepEqual(holders.map(({ name }) => name), [user.home.name]);
    }
  });

  test('gives a shared instance one home, for all users', async () => {
    await cluster.addFixture('common', [], { settings: { instances: 'shared' } });
    const instances = (await Promise.all(users.map((user) => throughAll(user, 'common')))).flat();
    assert.equal(pidsOf(instances).size, 1);
    assertRunsOn(await cluster.homeOf('common', 'servers'), instances[0]);
  });

  test('lets each node reach a remote server by itself, unless that is set to `home`', async () => {
    assert.equal(await sessionsAt(remote, users[0]), 3);
    await b.configure({ placement: 'home' }, 'remote');
    assert.equal(await sessionsAt(remote, users[0]), 1);
  });

  test('`any` runs a local server on each node, and `home` then ends the instances elsewhere', async () => {
    await cluster.addFixture('stateless', [], { settings: { placement: 'any' } });
    const instances = await throughAll(users[2], 'stateless');
    nodes.forEach((node, index) => assertRunsOn(node, instances[index]));
    await b.configure({ placement: 'home' }, 'stateless');
    for (const instance of await throughAll(users[2], 'stateless')) assertRunsOn(c, instance);
    await waitUntilEnded(instances[0].pid, instances[1].pid);
    assert.match(await a.fails(['config', 'set', '--server', 'stateless', 'placement=near']), /home.*any/);
  });

  test('moves no home when a node joins, which gets new users until it leaves', async () => {
    const homes = async () => (await a.json(['cluster', 'status'])).nodes.map((node) => [node.name, node.users.sort()]);
    const [before, d] = [await homes(), cluster.guest('d')];
    await d.up(cluster.joining(d));
    await a.waitForNode(d, 'live');
    assert.deepEqual((await homes()).sort(), [...before, ['d', []]].sort());
    assertRunsOn(c, await instanceOf(via(d, users[2].host), 'local'));
    for (let count = 0; (await a.viewOf(d)).users.length === 0; count++) {
      assert.ok(count < 60, 'the new node becomes the home of nobody');
      await a.cli(['user', 'add', `late-${count}`]);
    }
    await d.down();
    const { users: stranded } = await a.waitForNode(d, 'gone');
    assert.equal((await b.json(['cluster', 'forget', 'd', '--yes'])).homes, stranded.length);
    assert.ok(nodes.includes(await cluster.homeOf(stranded[0])));
  });
});

describe("through a node that is not the instance's home", () => {
  const instance = () => instanceOf(via(a, users[2].host), 'local');

  test('cluster status shows etcd, and each node with its homes and instances', async () => {
    const { pid } = await instance();
    const status = await b.json(['cluster', 'status']);
    assert.deepEqual([status.node, status.etcd, status.etcdError], ['b', [cluster.etcd.urls], '']);
    assert.equal(status.unmigrated, false);
    assert.ok(Date.parse(status.lastContact) <= Date.now());
    const view = status.nodes.find(({ name }) => name === 'c');
    assert.deepEqual([view.state, view.version, view.faults], ['live', (await c.status()).version, []]);
    const isIt = ({ server, user }) => server === 'local' && user === users[2].name;
    assert.deepEqual(view.instances.filter(isIt), [{ server: 'local', user: users[2].name, state: 'ready', pid }]);
    assert.equal(status.nodes.flatMap(({ instances }) => instances).filter(isIt).length, 1);

    const shown = await b.cli(['cluster', 'status']);
    assert.ok(shown.includes(cluster.etcd.urls), shown);
    for (const { name } of nodes) assert.match(shown, new RegExp(`^\\W*${name}\\b.*\\blive\\b`, 'm'));
  });

  test('a member may not use the cluster commands', async () => {
    for (const words of [['status'], ['migrate'], ['forget', 'c', '--yes']])
      assert.match(await a.fails(['cluster', ...words], users[2].as), /only an admin/);
  });

  test('status shows the instance', async () => {
    const { pid } = await instance();
    const [{ state, instances }] = (await b.json(['status', 'local'])).servers;
    assert.equal(state, 'ready');
    const own = instances.filter(({ user }) => user === users[2].name);
    assert.deepEqual(own.map((entry) => entry.state), ['ready']);
    assert.equal(own[0].pid, pid);
  });

  test("logs shows and follows what the caller's instance wrote", async (t) => {
    const [early, late] = [freshMark(), freshMark()];
    const home = await cluster.homeOf((await a.json(['user', 'list'])).users.find(({ role }) => role === 'admin').name);
    const other = nodes.find((node) => node !== home);
    const print = (text) => other.cli(['call', 'local__print', JSON.stringify({ text: `${text}\n` })]);
    await print(early);
    await waitFor('the line in the log', async () => (await other.cli(['logs', 'local'])).includes(early));
    const running = other.launch(['logs', 'local', '-f']);
    t.after(() => running.child.kill() && running.done);
    await waitFor('the old line', () => running.stdout.includes(early));
    await print(late);
    await waitFor('the new line', () => running.stdout.includes(late));
  });

  test('restart replaces the instance', async () => {
    const old = await instance();
    await b.cli(['restart', 'local']);
    await waitUntilEnded(old.pid);
    const { pid, data } = await instance();
    assert.deepEqual([isRunning(pid), data], [true, old.data]);
  });

  test('stop ends the instances on all nodes until start, and remove ends them for good', async () => {
    await Promise.all(users.map(({ host }) => host.text('local__echo')));
    await a.cli(['stop', 'local']);
    await waitUntilEnded(...local.runningPids());
    for (const node of nodes) assert.equal(await verdict(via(node, users[2].host), 'local__echo'), 'error');
    await b.cli(['start', 'local']);
    const { data } = await instance();
    await a.cli(['remove', 'local', '--purge', '--yes']);
    await waitUntilEnded(...local.runningPids());
    await waitFor('the data on another node to be purged', () => !existsSync(data));
  });
});
