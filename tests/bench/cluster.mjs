// Measures three nodes on one machine, with 10,000 users who have a token each. etcd and nginx must be on PATH.
// usage: MCPHUB_BUILD_DIR=build/release node tests/bench/cluster.mjs [USERS]
import assert from 'node:assert/strict';
import { createHash, randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Cluster } from '../e2e/cluster/support/cluster.mjs';
import { Admin, encode } from '../e2e/packages/support/admin.mjs';
import { INFO, textOf } from '../e2e/support/hosts.mjs';
import { FIXTURE } from '../e2e/support/paths.mjs';
import { readProc, residentBytes } from '../e2e/support/processes.mjs';
import { LEGACY } from '../e2e/support/revisions.mjs';
import { waitFor } from '../e2e/support/wait.mjs';
import { resultOf, send, sendCall } from './harness/client.mjs';

const USERS = Number(process.argv[2] ?? 10_000);
assert.ok(USERS >= 100, 'usage: cluster.mjs [USERS], with at least 100');
const CONNECTIONS = 32;
const SECONDS = 5;
const RULE_CHANGES = 40;
const STARTS = 3;
const TICK_MS = 10;
const BATCH = 100;
const NO_EXPIRY = Buffer.alloc(8);
const TOKEN_FIELDS = ['user', 'client', 'hash'].map((name, at) => ({ name, type: 'bytes', number: at + 1 }));

const cluster = new Cluster({ settings: {}, guarded: true });
const { nodes, etcd } = cluster;
const [a, , c] = nodes;
const admins = new Map();
const tokens = [];

const report = (what, figure) => console.log(`| ${what} | ${figure} |`);
const median = (values) => values.toSorted((x, y) => x - y)[values.length >> 1];
const spread = (times) => `${median(times).toFixed(1)}ms, at worst ${Math.max(...times).toFixed(1)}ms`;
const megabytes = (bytes) => `${(bytes / 2 ** 20).toFixed(1)}MB`;
const userName = (index) => `user-${index}`;

/** A modern host of a user, at a node. */
const hostAt = (node, user) => ({ url: node.endpoint, token: tokens[user % USERS], era: 'modern', prefix: 'fx__' });

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

async function rpc(node, ...request) {
  if (!admins.has(node)) admins.set(node, new Admin(node));
  const { responses, error } = await admins.get(node).call(...request);
  assert.equal(error, undefined);
  return responses[0];
}

/** Runs `work` with 0, 1, 2 and so on, `CONNECTIONS` at a time, while `goOn` holds. Returns how many it ran. */
async function inParallel(goOn, work) {
  let next = 0;
  const keepWorking = async () => {
    while (goOn(next)) await work(next++);
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, keepWorking));
  return next;
}

function cpuMsOf({ pid }) {
  const fields = readProc(pid, 'stat').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

/** Reports how often `work` is done in a second, and the CPU time for each in the daemons together and in etcd. */
async function reportLoad(what, work) {
  const clocks = () => [nodes.map(cpuMsOf).reduce((x, y) => x + y), cpuMsOf(etcd.members[0])];
  const [before, began] = [clocks(), performance.now()];
  const count = await inParallel(() => performance.now() < began + SECONDS * 1000, work);
  const rate = Math.round((count * 1000) / (performance.now() - began));
  const [hubs, store] = clocks().map((ms, at) => Math.round(((ms - before[at]) * 1000) / count));
  report(what, `${rate} a second; CPU for each ${hubs}µs in the nodes and ${store}µs in etcd`);
}

/** Writes a token for each user to etcd, as docs/storage.md has them. One by one, the API would take minutes. */
async function storeTokens() {
  const puts = Array.from({ length: USERS }, (_, index) => {
    tokens[index] = `mcphub_${randomBytes(32).toString('hex')}`;
    const hash = createHash('sha256').update(tokens[index]).digest();
    const record = encode(TOKEN_FIELDS, { user: userName(index), client: 'ide', hash });
    const value = Buffer.concat([NO_EXPIRY, record]).toString('base64');
    return { request_put: { key: btoa(`mcphub/config/token/${userName(index)}/ide`), value } };
  });
  for (let at = 0; at < USERS; at += BATCH) await etcd.call('kv/txn', { success: puts.slice(at, at + BATCH) });
  for (const node of nodes)
    await waitFor('the last token', async () => (await send(hostAt(node, USERS - 1), 'tools/list')).status === 200);
}

async function populate() {
  await a.cli(['add', 'fx', '--', process.execPath, FIXTURE, '--tool', 'pay', '--tool', 'ruled']);
  await a.configure({ instances: 'shared', default: 'allow', 'risk.echo': 'read', 'risk.ruled': 'read' }, 'fx');
  await a.cli(['once', 'fx__pay', '--within', '1h']);
  const file = join(cluster.dir, 'mcphub.toml');
  writeFileSync(file, `[groups]\nstaff = ${JSON.stringify(Array.from({ length: USERS }, (_, at) => userName(at)))}\n`);
  const applying = await timed(() => a.cli(['apply', file], { timeout: 600_000 }));
  report(`Adding ${USERS} users with \`apply\``, `${(applying / 1000).toFixed(1)}s`);
  await storeTokens();
  const create = (user) => rpc(a, 'IdentityService', 'CreateToken', { client: 'laptop', user: userName(user) });
  const creating = await timed(() => inParallel((user) => user < BATCH, create));
  report('Creating further tokens', `${Math.round((BATCH * 1000) / creating)} a second`);
}

async function reportSizes(when) {
  report(`A node's resident memory ${when}`, nodes.map(({ pid }) => megabytes(residentBytes(pid))).join(', '));
  const { dbSize, dbSizeInUse } = await etcd.call('maintenance/status');
  report(`etcd's database ${when}`, `${megabytes(dbSize)}, with ${megabytes(dbSizeInUse)} in use`);
}

/** From sending the change to one node until a call on each has met it. */
async function reportRuleChanges() {
  const until = async (node, isDenied) => {
    const probe = async () => Buffer.concat((await sendCall(hostAt(node, 0), 'ruled', {})).chunks).includes('"error"');
    while ((await probe()) !== isDenied);
  };
  const [inForce, returned] = [[], []];
  const change = async (node, isDenied, ...request) => {
    let response;
    const command = timed(async () => (response = await rpc(node, 'RuleService', ...request)));
    const times = await Promise.all([command, timed(() => Promise.all(nodes.map((each) => until(each, isDenied))))]);
    returned.push(times[0]);
    inForce.push(times[1]);
    return response;
  };
  for (let round = 0; round < RULE_CHANGES / 2; round++) {
    const { rule } = await change(nodes[round % 3], true, 'AddRule', { rule: { kind: 'deny', target: 'fx__ruled' } });
    await change(nodes[(round + 1) % 3], false, 'RemoveRule', { id: rule.id });
  }
  report('A rule change, until it is in force on all nodes', spread(inForce));
  report('A rule change, until its command returns', spread(returned));
}

async function reportStarts() {
  admins.get(c)?.close();
  admins.delete(c);
  const times = [];
  for (let round = 0; round < STARTS; round++) {
    await c.down();
    times.push(await timed(() => c.cli(c.upArgs())));
    await c.status();
  }
  report("A node's start, as `mcphub up` takes it", spread(times));
  await cluster.whole();
}

async function reportCalls() {
  const home = await cluster.homeOf('fx', 'servers');
  const other = nodes.find((node) => node !== home);
  const echoAt = (node) => async (user) =>
    assert.equal(textOf(resultOf(await sendCall(hostAt(node, user), 'echo', { text: 'hello' }))), 'hello');
  for (const node of [home, other]) await inParallel((count) => count < 2000, echoAt(node));
  await reportLoad("A read on the instance's node", echoAt(home));
  await reportLoad('A read that is forwarded', echoAt(other));
  await reportLoad('Once-only calls, over all nodes', async (order) => {
    assert.equal(textOf(resultOf(await sendCall(hostAt(nodes[order % 3], order), 'pay', { order }))), 'pay');
  });
  await reportLoad('Legacy `initialize`, over all nodes', async (user) => {
    const host = { ...hostAt(nodes[user % 3], user), era: 'legacy' };
    resultOf(await send(host, 'initialize', { protocolVersion: LEGACY, capabilities: {}, clientInfo: INFO }));
  });
}

try {
  await cluster.up();
  console.log('| Measure | Result |\n|---|---|');
  await populate();
  await reportSizes('with those');
  await reportRuleChanges();
  await reportStarts();
  await reportCalls();
  await reportSizes('after the load');
} finally {
  for (const admin of admins.values()) admin.close();
  await cluster.close();
}
