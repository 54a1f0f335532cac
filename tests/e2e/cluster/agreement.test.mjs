// What all nodes must agree on: rules, tokens, secrets, once-only calls, approvals, limits and the audit.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { query, recordsOf, verifiedLog } from '../permissions/support/audit-log.mjs';
import { addRule, addUser, listApprovals, listRules, watchQueue } from '../permissions/support/callers.mjs';
import {
  assertVerdict,
  CAN_APPROVE,
  choosing,
  freshMark,
  ruleDuring,
  timesSent,
  verdictOf,
} from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { instanceOf, verdict, via } from './support/calls.mjs';
import { sharedCluster } from './support/cluster.mjs';

const IN_FORCE_MS = 1000;
const TOOLS = ['ruled', 'gated', 'hourly', 'burst'].flatMap((tool) => ['--tool', tool]);

let local, remote, user;
const cluster = sharedCluster(async () => {
  local = await cluster.addFixture('local');
  remote = await cluster.addFixture('remote', ['--era', 'modern', ...TOOLS], { transport: 'http' });
  await cluster.configure({ 'approval-wait': '10m' });
  await addRule(cluster, 'once', '*__hold', '--within', '1h');
  await addRule(cluster, 'ask', 'remote__gated');
  [user] = await cluster.residents(c);
});
const { nodes } = cluster;
const [a, b, c] = nodes;

/** Asserts that no node gives another verdict to a call that begins over a second from now. */
async function assertInForce(expected, host, tool, args) {
  const deadline = performance.now() + IN_FORCE_MS;
  for (const node of nodes) {
    for (let got; got !== expected;) {
      const late = performance.now() > deadline;
      got = await verdict(via(node, host), tool, args);
      if (late) assert.equal(got, expected, `at ${node.name}`);
    }
  }
}

describe('a change', () => {
  test('of a rule on any node is in force on all within a second', async () => {
    for (const [index, node] of nodes.entries()) {
      const id = await addRule(node, 'deny', 'remote__ruled');
      await assertInForce('absent', user.host, 'remote__ruled');
      await nodes.at(index - 1).cli(['rules', 'remove', id]);
      await assertInForce('ok', user.host, 'remote__ruled');
    }
  });

  test('is announced to the hosts of other nodes', async (t) => {
    const hosts = await Promise.all(ERAS.map((era) => b.host(era, { token: user.token })));
    const streams = await Promise.all(hosts.map((host) => via(c, host).listen()));
    await ruleDuring(t, a, 'deny', 'remote__ruled');
    await Promise.all(streams.map((stream) => stream.received('notifications/tools/list_changed')));
  });

  test('that revokes a token ends its calls and streams on other nodes', async () => {
    const [{ host }, text] = [await addUser(a, 'leaver'), freshMark()];
    await assertInForce('ok', host, 'remote__echo');
    const [stream, call] = [await via(b, host).listen(), via(c, host).sendCall('remote__sleep', { ms: 600_000, text })];
    await waitFor('the call to arrive', () => timesSent(remote, text) === 1);
    await a.cli(['token', 'revoke', 'ide', '--user', 'leaver']);
    await assertInForce(401, host, 'remote__echo');
    await waitFor('the call and the stream to end', () => call.ended && stream.ended);
  });

  test('is not lost when all nodes make one at once, and only one gets a name that all want', async () => {
    const targets = nodes.flatMap(({ name }) => [`${name}-1`, `${name}-2`]);
    await Promise.all(targets.map((target, index) => addRule(nodes[index >> 1], 'deny', target)));
    const adds = await Promise.all(nodes.map((node) => node.run(['user', 'add', 'wanted'])));
    assert.deepEqual(adds.map(({ status }) => status).sort(), [0, 1, 1]);
    for (const node of nodes) {
      const listed = (await listRules(node)).map(({ target }) => target);
      assert.deepEqual(listed.filter((target) => targets.includes(target)).sort(), targets);
    }
  });

  test('of a secret reaches an instance on another node, and etcd has no secret or token in the clear', async () => {
    const secret = freshMark();
    await a.setSecret('key', secret);
    await b.cli(['add', 'keyed', '--env', 'KEY=${secret:key}', '--', ...cluster.fixture('keyed').command]);
    assert.equal((await instanceOf(via(a, user.host), 'keyed')).env.KEY, secret);
    assert.equal(await user.host.text('keyed__echo', { text: secret }), '[mcphub:redacted]');
    const entries = await cluster.etcd.entries();
    const keysWith = (text) => entries.filter(({ value }) => value.includes(text)).map(({ key }) => key);
    assert.deepEqual([keysWith(secret), keysWith(user.token)], [[], []]);
    assert.notDeepEqual(keysWith('${secret:key}'), []);
    assert.deepEqual(entries.filter(({ key }) => !key.startsWith('mcphub/')), []);
  });
});

for (const name of ['local', 'remote']) {
  test(`50 repeats of a once-only call to a ${name} server, spread over the nodes, run once`, async () => {
    const [server, text] = [{ local, remote }[name], freshMark()];
    const hosts = await Promise.all(ERAS.map((era) => cluster.host(era, { token: user.token })));
    const calls = Array.from({ length: 50 }, (_, index) => hosts[index % 2].sendCall(`${name}__hold`, { text }));
    await waitFor('the first call to arrive', () => timesSent(server, text) > 0);
    const listings = await Promise.all(nodes.map((node) => node.json(['repeats', 'list', '--all'])));
    const { id } = listings[0].repeats.find(({ tool }) => tool === `${name}__hold`);
    await Promise.all(nodes.map((node) => node.fails(['repeats', 'clear', id], user.as)));
    assert.deepEqual(calls.filter(({ response }) => response), []);

    for (const node of nodes) await via(node, user.host).text(`${name}__release`);
    const results = await Promise.all(calls.map((call) => call.result()));
    assert.deepEqual(results.map(verdictOf).sort(), [...Array(49).fill('duplicate'), 'ran']);
    assert.deepEqual(new Set(results.map(({ content }) => content[0].text)), new Set([text]));
    assert.equal(new Set(calls.map((call) => cluster.nodeOf(call))).size, 3);
    assert.equal(timesSent(server, text), 1);
    const stateIn = ({ repeats }) => repeats.find(({ tool }) => tool === `${name}__hold`).state;
    assert.deepEqual(listings.map(stateIn), ['running', 'running', 'running']);
  });
}

describe('an approval', () => {
  const gated = (node, args) => via(node, user.host).sendCall('remote__gated', args);

  test('that is given on one node lets one call pass, of three on all nodes', async () => {
    const args = { mark: freshMark() };
    assertVerdict(await gated(a, args).result(), 'pending');
    const { id } = (await listApprovals(b)).find((approval) => approval.arguments.includes(args.mark));
    await c.cli(['approve', id]);
    const results = await Promise.all(nodes.map((node) => gated(node, args).result()));
    assert.deepEqual(results.map(verdictOf).sort(), ['pending', 'pending', 'ran']);
    assert.equal(timesSent(remote, args.mark), 1);
  });

  test('is waited for while someone watches on another node, and so is a rejection', async (t) => {
    const [watcher, yes, no] = [await watchQueue(t, b), freshMark(), freshMark()];
    // That someone watches takes a moment to reach the other nodes, and a change is a way to wait for it.
    await b.configure({ 'approval-wait': '11m' });
    const [approved, rejected] = [gated(a, { yes }), gated(c, { no })];
    await c.cli(['approve', (await watcher.request(yes)).id]);
    await a.cli(['reject', (await watcher.request(no)).id, '--reason', 'not today']);
    assert.equal(assertVerdict(await approved.result(), 'ran'), 'gated');
    assert.match(assertVerdict(await rejected.result(), 'refused'), /not today/);
    assert.deepEqual([timesSent(remote, yes), timesSent(remote, no)], [1, 0]);
  });

  for (const era of ERAS) {
    test(`is given in place by a ${era} host whose answer goes to another node`, async () => {
      const [host, mark] = [await a.host(era, { token: user.token, ...CAN_APPROVE }), freshMark()];
      const answer = () => via(b, host) && choosing('once')();
      const params = { name: 'remote__gated', arguments: { mark } };
      const { result, questions } = await host.converse('tools/call', params, answer);
      assert.deepEqual([textOf(result), questions.length, timesSent(remote, mark)], ['gated', 1, 1]);
    });
  }
});

describe('a rate limit', () => {
  const passed = async (calls) => (await Promise.all(calls)).filter((got) => got === 'ok').length;

  test('that is used up on one node refuses on the others, for that user alone', async () => {
    const LIMIT = 100;
    await addRule(a, 'limit', 'remote__hourly', `${LIMIT}/1h`);
    const call = (node) => verdict(via(node, user.host), 'remote__hourly');
    assert.equal(await passed(Array.from({ length: LIMIT }, () => call(a))), LIMIT);
    for (const node of [b, c]) await waitFor('a refusal', async () => (await call(node)) === 'refused');
    assert.ok(remote.calls('hourly').length < LIMIT * 1.5, `${remote.calls('hourly').length} calls passed`);
    assert.equal(await b.cli(['call', 'remote__hourly']), 'hourly\n');
  });

  test('lets a burst pass at most once for each node', async () => {
    await addRule(a, 'limit', 'remote__burst', '5/1h');
    const count = await passed(Array.from({ length: 60 }, () => verdict(via(cluster, user.host), 'remote__burst')));
    assert.ok(count >= 5 && count <= 15, `${count} calls passed`);
    assert.equal(remote.calls('burst').length, count);
  });
});

describe('the audit', () => {
  /** Makes a forwarded or local call through each of these nodes in turn, and returns the mark that all have. */
  async function callThrough(route) {
    const mark = freshMark();
    for (const node of route) {
      await via(node, user.host).text('local__echo', { text: mark });
      const now = Date.now();
      await waitFor('the clock to move on', () => Date.now() > now);
    }
    return mark;
  }
  const marked = (records, mark) => records.filter((record) => record.arguments?.includes(mark));
  const nodesIn = (records) => records.map(({ node }) => node).join(' ');

  test('merges all nodes by time, with one record of a call, from the node that got it', async () => {
    const mark = await callThrough([b, a, c, a, b]);
    for (const node of nodes) {
      const records = await query(node, ['--since', '1h']);
      assert.equal(nodesIn(marked(records, mark)), 'b a c a b');
      const times = records.map(({ time }) => time);
      assert.deepEqual(times, times.toSorted());
    }
    assert.equal(nodesIn(await query(c, ['--tool', 'local__echo', '--limit', '3'])), 'c a b');
  });

  test("shows a member their own records from all nodes, and nobody else's", async () => {
    const mark = await callThrough(nodes);
    for (const node of nodes) await node.cli(['call', 'remote__echo', JSON.stringify({ text: mark })]);
    const records = await query(b, ['--since', '1h'], user.as);
    assert.equal(nodesIn(marked(records, mark)), 'a b c');
    assert.deepEqual(new Set(records.map((record) => record.user)), new Set([user.name]));
  });

  test('follows all nodes', async (t) => {
    const running = a.launch(['audit', '-f', '--json']);
    t.after(() => running.child.kill() && running.done);
    await waitFor('the first records', () => running.stdout.includes('\n'));
    const mark = await callThrough(nodes);
    const seen = () => marked(recordsOf(running.stdout), mark).map(({ node }) => node);
    await waitFor(() => `a record from each node, and not only ${seen()}`, () => seen().length >= 3);
    assert.deepEqual(seen().sort(), ['a', 'b', 'c']);
  });

  test('is exported and verified by each node for itself', async () => {
    const mark = await callThrough([a, b, b]);
    const logs = await Promise.all(nodes.map(verifiedLog));
    assert.deepEqual(logs.map((log) => marked(log, mark).filter(({ intent }) => !intent).length), [1, 2, 0]);
  });

  test('names a node that does not answer, which is unreachable and cannot be forgotten', async (t) => {
    const mark = await callThrough(nodes);
    t.after(() => c.thaw());
    c.freeze();
    const [records, shown, view, refusal] = await Promise.all([
      query(a, ['--since', '1h']),
      b.run(['audit']),
      a.viewOf(c),
      a.fails(['cluster', 'forget', 'c', '--yes']),
    ]);
    assert.equal(nodesIn(marked(records, mark)), 'a b');
    assert.equal(nodesIn(records.filter(({ method }) => method === 'node.unanswered')), 'c');
    assert.deepEqual([shown.status, shown.stdout.includes('local__echo')], [0, true]);
    assert.match(shown.stderr, /^warning: .*\bc\b/m);
    assert.equal(view.state, 'unreachable');
    assert.match(refusal, /lease/);

    await cluster.whole();
    assert.equal(nodesIn(marked(await query(a, ['--since', '1h']), mark)), 'a b c');
  });
});
