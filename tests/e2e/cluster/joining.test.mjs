// What a hub needs to become a node, and what stays its own.
import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { addRule, addUser, listRules } from '../permissions/support/callers.mjs';
import { makeAuthority } from '../support/certificates.mjs';
import { freeAddress, occupyPort } from '../support/ports.mjs';
import { residentBytes } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { savePair, setting } from '../team/support/team.mjs';
import { instanceOf, via } from './support/calls.mjs';
import { Cluster, newCluster, newKey } from './support/cluster.mjs';

const settingOf = async (node, key) => (await node.json(['config', 'get', key])).settings[0].value;
const namesAt = async (node) => (await node.json(['cluster', 'status'])).nodes.map(({ name }) => name).sort();
const hasRule = async (node, target) => (await listRules(node)).some((rule) => rule.target === target);

/** Runs an `up` that must fail and leave no hub, and returns its error. */
async function refusal(node, flags) {
  const error = await node.fails(node.upArgs(flags));
  assert.notEqual((await node.run(['status'])).status, 0);
  return error;
}

describe('beside a running node', () => {
  const cluster = new Cluster();
  const [a, b] = cluster.nodes;
  before(async () => {
    await cluster.etcd.start();
    await a.up(cluster.joining(a));
    await addRule(a, 'deny', 'first');
  });
  after(() => cluster.close());

  test('a hub with another key is refused, though there is no secret yet, and joins with the right one', async () => {
    assert.match(await refusal(b, cluster.joining(b, { key: newKey(b.dir) })), /key/);
    assert.deepEqual(await namesAt(a), ['a']);
    await b.up(cluster.joining(b));
    assert.deepEqual([await namesAt(b), await hasRule(b, 'first')], [['a', 'b'], true]);
  });

  test('etcd, the key and the name are remembered', async () => {
    await b.down();
    await addRule(a, 'deny', 'meanwhile');
    await b.up();
    assert.deepEqual([(await b.json(['cluster', 'status'])).node, await hasRule(b, 'meanwhile')], ['b', true]);
  });

  test("a node's own settings count from its next start, and the others hold for all", async () => {
    const [id, peer] = [(await a.viewOf(b)).id, await freeAddress()];
    await b.configure({ 'node-name': 'renamed', 'peer-listen': peer, 'stale-limit': '20m' });
    const keys = ['node-name', 'peer-listen', 'stale-limit', 'listen'];
    const [name, listener, limit, address] = await Promise.all(keys.map((key) => settingOf(a, key)));
    assert.deepEqual([name, listener === peer, limit, address === b.address], ['a', false, '20m', false]);
    assert.deepEqual(await namesAt(a), ['a', 'b']);

    await b.down();
    await b.up();
    const view = await a.waitForNode({ name: 'renamed' }, 'live');
    assert.deepEqual([view.id, view.address, await namesAt(a)], [id, peer, ['a', 'renamed']]);
    assert.match(await a.fails(['config', 'set', 'node-lease=1s']), /2s/);
  });

  test('the others reach a node at its peer-address, and call it unreachable if that is wrong', async (t) => {
    const [wrong, node] = [await occupyPort(), cluster.guest('misplaced')];
    t.after(wrong.release);
    await node.up(cluster.joining(node, { 'peer-address': `127.0.0.1:${wrong.port}` }));
    assert.equal((await a.waitForNode(node, 'unreachable')).address, `127.0.0.1:${wrong.port}`);
    await node.down();
  });

  test("the port for other nodes serves no request that is not sealed, even with an admin's token", async () => {
    const server = await cluster.addFixture('remote', [], { transport: 'http', settings: { default: 'allow' } });
    const host = await a.host('modern', { token: await a.token('admin', '--scope', 'api'), validate: false });
    const peer = { endpoint: `http://${(await a.viewOf(a)).address}/mcp` };
    const exchange = via(peer, host).sendCall('remote__echo');
    await waitFor('a refusal', () => exchange.ended);
    assert.ok(exchange.status === null || exchange.status >= 400, `${exchange.status} ${exchange.text}`);
    assert.deepEqual(server.calls(), []);
    assert.equal(await via(a, host).text('remote__echo', { text: 'served' }), 'served');
    assert.equal((await b.viewOf(a)).state, 'live');
  });

  test("a copy of a running node's home is refused, since both would serve its instances", async () => {
    const [original, copy] = [cluster.guest('original'), cluster.guest('copy')];
    await original.up(cluster.joining(original));
    original.freeze();
    cpSync(original.home, copy.home, { recursive: true, filter: (path) => !path.endsWith('.sock') });
    original.thaw();
    assert.match(await refusal(copy), /copy/);
    // From here on the copy no longer knows the original's lease.
    await original.down();
    await original.up();
    assert.match(await refusal(copy), /copy/);
    assert.deepEqual([(await a.viewOf(original)).state, await original.readiness()], ['live', 200]);
    await original.down();
  });

  test("a hub with another key is not told to give up the cluster's secrets, and may not", async () => {
    await a.setSecret('kept', 'open-sesame-for-all');
    const node = cluster.guest('keyless');
    const flags = cluster.joining(node, { key: newKey(node.dir) });
    assert.doesNotMatch(await refusal(node, flags), /--forget-secrets/);
    assert.match(await refusal(node, [...flags, '--forget-secrets']), /other nodes/);
    assert.deepEqual([await a.secrets(), (await b.viewOf(a)).state], [['kept'], 'live']);
  });

  test('made-up session ids take no memory', async () => {
    const node = cluster.guest('measured');
    node.env.ASAN_OPTIONS += ':quarantine_size_mb=0';
    await node.up(cluster.joining(node));
    const host = await node.host('legacy', { token: await node.token('guesser') });
    const guess = async (rounds, tail) => {
      for (let round = 0; round < rounds; round++) {
        const send = () => Object.assign(host, { session: 'a'.repeat(48_000) + tail() }).send('ping').finished();
        for (const { status } of await Promise.all(Array.from({ length: 20 }, send))) assert.equal(status, 404);
      }
      return residentBytes(node.pid);
    };
    const warm = await guess(20, () => '');
    const growth = (await guess(50, () => crypto.randomUUID())) - warm;
    assert.ok(growth < 24_000_000, `48MB of ids took ${growth} bytes`);
    await node.down();
  });

  test('another prefix is another cluster, which may have another key', async () => {
    const other = cluster.guest('other');
    await other.up(cluster.joining(other, { key: newKey(other.dir), 'etcd-prefix': 'second/' }));
    await addRule(other, 'deny', 'second');
    assert.deepEqual(await namesAt(other), ['other']);
    assert.deepEqual([await hasRule(other, 'first'), await hasRule(a, 'second')], [false, false]);
    await other.down();
  });

  test("a node's home is refused by another cluster and by a prefix that has none", async () => {
    const node = cluster.guest('settled');
    await node.up(cluster.joining(node));
    await node.down();
    for (const prefix of ['second/', 'mistyped/'])
      assert.match(await refusal(node, setting({ 'etcd-prefix': prefix })), /another cluster/);
    await node.up(setting({ 'etcd-prefix': 'mcphub/' }));
    assert.equal(await hasRule(node, 'first'), true);
    await node.down();
  });

  test("a home that joined with the cluster's key can open its own secrets when it has left", async () => {
    const node = await cluster.guest('visitor').up();
    await node.setSecret('own', 'open-barley-for-one');
    await node.down();
    await node.up(cluster.joining(node));
    await node.down();
    await node.up(['--etcd', '']);
    assert.deepEqual(await node.secrets(), ['own']);
    await node.down();
  });

  test("the data of a single hub's user does not go to their namesake in the cluster", async () => {
    const node = await cluster.guest('unmigrated').up();
    const dataOfDana = async () => {
      await node.addFixture('notes', [], { settings: { default: 'allow' } });
      return (await instanceOf((await addUser(node, 'dana')).host, 'notes')).data;
    };
    writeFileSync(join(await dataOfDana(), 'private.txt'), 'mine');
    await node.down();
    await node.up(cluster.joining(node, { 'etcd-prefix': 'third/' }));
    assert.deepEqual(readdirSync(await dataOfDana()), []);
    assert.equal(node.filesWith('mine').filter((file) => file.endsWith('private.txt')).length, 1);
    await node.down();
  });

  test('plain HTTP beyond loopback is refused, unless etcd-insecure is on', async () => {
    // This is no loopback address, and yet Linux takes it to the test's own etcd.
    const [etcd, node] = [cluster.etcd.urls.replace('127.0.0.1', '0.0.0.0'), cluster.guest('plain')];
    Object.assign(node.env, { no_proxy: '*', NO_PROXY: '*' });
    assert.match(await refusal(node, cluster.joining(node, { etcd })), /etcd-insecure/);
    await node.up(cluster.joining(node, { etcd, 'etcd-insecure': 'on' }));
    assert.equal(await hasRule(node, 'first'), true);
    await node.down();
  });

  test('a node does not start while etcd is out of reach, but passes over a member that is', async (t) => {
    const [dead, node] = [await occupyPort(), cluster.guest('patient')];
    t.after(dead.release);
    const etcd = `http://127.0.0.1:${dead.port}`;
    assert.match(await refusal(node, cluster.joining(node, { etcd })), /etcd/);
    await node.up(cluster.joining(node, { etcd: `${etcd},${cluster.etcd.urls}` }));
    assert.equal(await hasRule(node, 'first'), true);
    await node.down();
  });

  test('the cluster commands fail on a single hub', async () => {
    const single = await cluster.guest('single').up();
    for (const words of [['status'], ['migrate'], ['forget', 'a', '--yes']])
      assert.match(await single.fails(['cluster', ...words]), /--etcd/);
  });
});

test('an etcd with TLS, client certificates and a user takes a node that has all three', async (t) => {
  const etcd = { flags: [], tls: {} };
  const cluster = newCluster(t, { etcd });
  const [{ dir }, [a, b]] = [cluster, cluster.nodes];
  const authority = makeAuthority(dir, 'etcd');
  const server = savePair(dir, authority.issue('IP:127.0.0.1'), 'server');
  const pair = authority.issue('DNS:node.test', 90, '-subj', '/O=mcphub');
  const client = savePair(dir, pair, 'client');
  etcd.flags.push('--cert-file', server['tls-cert'], '--key-file', server['tls-key']);
  etcd.flags.push('--client-cert-auth', '--trusted-ca-file', authority.file, '--bcrypt-cost', '4');
  Object.assign(etcd.tls, pair, { ca: readFileSync(authority.file) });
  await cluster.etcd.start();
  await cluster.etcd.requireUser('hub', 'open sesame', 'mcphub/');

  const passwordFile = (name, text) => {
    writeFileSync(join(dir, name), `${text}\n`, { mode: 0o600 });
    return join(dir, name);
  };
  const right = {
    'etcd-ca': authority.file,
    'etcd-cert': client['tls-cert'],
    'etcd-key': client['tls-key'],
    'etcd-user': 'hub',
    'etcd-password-file': passwordFile('right', 'open sesame'),
    'etcd-prefix': 'mcphub/',
  };
  const cases = [
    [{ 'etcd-ca': makeAuthority(dir, 'stranger').file }, /certificate/i],
    [{ 'etcd-cert': '', 'etcd-key': '' }, /etcd/],
    [{ 'etcd-user': '', 'etcd-password-file': '' }, /user/],
    [{ 'etcd-password-file': passwordFile('wrong', 'open barley') }, /password/],
    [{ 'etcd-prefix': 'elsewhere/' }, /permission/],
  ];
  const assertRefused = async ([wrong, cause]) => {
    const node = cluster.guest('refused');
    const error = await refusal(node, cluster.joining(node, { ...right, ...wrong }));
    assert.match(error, cause);
    assert.doesNotMatch(error, /sesame|barley/);
  };
  await Promise.all(cases.map(assertRefused));

  for (const node of [a, b]) await node.up(cluster.joining(node, right));
  await addRule(a, 'deny', 'early');
  await waitFor('the rule on the other node', () => hasRule(b, 'early'));
  assert.deepEqual(a.filesWith('open sesame'), []);

  // etcd forgets the tokens that it gave out, so the nodes must sign in again.
  await cluster.etcd.kill();
  await cluster.etcd.start();
  await waitFor('a change to be taken', async () => (await b.run(['deny', 'late'])).status === 0);
  await waitFor('that rule on the other node', () => hasRule(a, 'late'));
});
