// What the overview is made of: the servers' states as they change, and the calls counted by time.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertHas } from '../permissions/support/audit-log.mjs';
import { ruleDuring } from '../permissions/support/guards.mjs';
import { sharedHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { apiOf, errorOf, newUser } from './support/api.mjs';

const WATCH = 'ActivityService/WatchServers';

let admin;
let member;
const hub = sharedHub(async () => {
  await hub.addFixture('open');
  await hub.addFixture('private');
  admin = await apiOf(hub);
  member = await newUser(hub, 'dana');
  await hub.cli(['deny', 'private', '--user', 'dana']);
});

const call = (caller, name, args = {}) =>
  caller.send('GatewayService/CallTool', { name, arguments: JSON.stringify(args) }).finished();
const namesIn = (servers) => servers.map(({ name }) => name).sort();

/** Adds a fixture server until the test `t` ends. */
function addDuring(t, name, ...rest) {
  t.after(() => hub.run(['remove', name]));
  return hub.addFixture(name, ...rest);
}

/** Follows the servers as a page does. `until` waits for a condition on their present statuses, by name. */
async function watch(t, caller, fields) {
  const stream = await caller.follow(t, WATCH, fields);
  const present = () => {
    const servers = {};
    for (const { changed, removed } of stream.results) {
      for (const status of changed) servers[status.name] = status;
      for (const name of removed) delete servers[name];
    }
    return servers;
  };
  const until = (what, wanted) =>
    waitFor(
      () => `${what}; the servers are ${JSON.stringify(present())}`,
      () => wanted(present()),
    );
  return { stream, first: await stream.find('the first message'), until };
}

describe('WatchServers', () => {
  test('begins with every server, as status has it', async (t) => {
    const { first } = await watch(t, admin);
    assertHas(first, { removed: [], auditError: '', noAuth: false });
    assert.deepEqual(first.changed, (await admin.call('HubService/GetStatus')).servers);
  });

  test('follows a server from its addition to its removal, and does not repeat the others', async (t) => {
    const { stream, until } = await watch(t, admin);
    await addDuring(t, 'brief');
    await until('its addition', ({ brief }) => brief?.toolCount > 0);
    await call(admin, 'brief__exit', { text: 'out of luck' });
    await until('its restart', ({ brief }) => brief.restarts === 1 && brief.state === 'ready');
    await hub.configure({ default: 'deny' }, 'brief');
    await until('its setting', ({ brief }) => brief.defaultDecision === 'deny');
    await call(admin, 'brief__grow', { tool: 'extra' });
    await until('its warning', ({ brief }) => brief.warnings.some(({ code }) => code === 'definitions-held'));
    await hub.cli(['stop', 'brief']);
    await until('its stop', ({ brief }) => brief.state === 'stopped');
    await hub.cli(['remove', 'brief']);
    await until('its removal', ({ brief }) => brief === undefined);
    const mentioned = stream.results.slice(1).flatMap(({ changed, removed }) => [...namesIn(changed), ...removed]);
    assert.deepEqual(new Set(mentioned), new Set(['brief']));
  });

  test('of one server has only that one', async (t) => {
    const { stream, until } = await watch(t, admin, { server: 'open' });
    for (const name of ['private', 'open']) await hub.cli(['stop', name]);
    await until('its stop', ({ open }) => open.state === 'stopped');
    for (const name of ['private', 'open']) await hub.cli(['start', name]);
    await until('its start', ({ open }) => open.state === 'ready');
    assert.deepEqual(new Set(stream.results.flatMap(({ changed }) => namesIn(changed))), new Set(['open']));
  });

  test('tells a member of the servers that they may use, and nothing of how those run', async (t) => {
    const { stream, first, until } = await watch(t, member);
    assert.deepEqual(namesIn(first.changed), ['open']);
    await call(admin, 'private__exit');
    await call(member, 'open__exit', { text: 'a stack trace' });
    await hub.cli(['stop', 'open']);
    await until('its stop', ({ open }) => open.state === 'stopped');
    await hub.cli(['start', 'open']);

    const isEmpty = (value) => (typeof value === 'object' ? Object.values(value).every(isEmpty) : !value);
    for (const status of stream.results.flatMap(({ changed }) => changed)) {
      const filled = Object.keys(status).filter((key) => !isEmpty(status[key]));
      assert.deepEqual(filled.sort(), ['name', 'risks', 'state', 'toolCount']);
    }
    assert.doesNotMatch(stream.exchange.text, /private|stack trace/);
  });

  test("counts only a member's own tools, and takes a server away when a rule does", async (t) => {
    const { first, until } = await watch(t, member);
    await t.test('with the rules', async (inner) => {
      await ruleDuring(inner, hub, 'deny', 'open__echo', '--user', 'dana');
      const { tools } = await member.call('GatewayService/ListTools');
      assert.equal(tools.length, first.changed[0].toolCount - 1);
      await until('one tool less', ({ open }) => open.toolCount === tools.length);
      await ruleDuring(inner, hub, 'deny', 'open', '--user', 'dana');
      await until('its removal', ({ open }) => open === undefined);
    });
    await until('its return', ({ open }) => open?.toolCount === first.changed[0].toolCount);
  });

  test("stops giving an admin's view to one who is demoted", async (t) => {
    const lead = await newUser(hub, 'lead', { role: 'admin' });
    await ruleDuring(t, hub, 'deny', 'private', '--user', 'lead');
    const { first, until } = await watch(t, lead);
    assert.deepEqual(namesIn(first.changed), ['open', 'private']);
    await admin.call('IdentityService/EditUser', { name: 'lead', role: 'member' });
    await until("a member's view", (servers) => servers.private === undefined && servers.open.source === '');
  });
});

test('to a member, a server that is hidden from them is like one that does not exist', async () => {
  for (const rpc of [WATCH, 'ActivityService/GetActivity']) {
    const errorFor = async (server) =>
      JSON.stringify(errorOf(await member.send(rpc, { server }).finished())).replaceAll(server, 'NAME');
    assert.match(await errorFor('absent'), /not-found/);
    assert.equal(await errorFor('private'), await errorFor('absent'));
  }
});

describe('GetActivity', () => {
  const activity = (caller, fields) => caller.call('ActivityService/GetActivity', fields);
  const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
  const counts = ({ calls, errors, refused }) => ({ calls, errors, refused });

  test('has 60 steps over each window, of which the last is going on', async () => {
    for (const [window, seconds] of Object.entries({ '5m': 5, '1h': 60, '24h': 1440, '': 60 })) {
      const before = Date.now();
      const { start, stepSeconds, steps, countedSince } = await activity(admin, { window });
      assert.deepEqual([stepSeconds, steps.length], [seconds, 60]);
      const lastStart = Date.parse(start) + 59_000 * seconds;
      assert.ok(lastStart <= Date.now() && before <= lastStart + 1000 * seconds, `${window} starts at ${start}`);
      assert.ok(Date.parse(countedSince) < before);
    }
    assertHas(await admin.error('ActivityService/GetActivity', { window: '2h' }), { code: 'invalid' });
  });

  test('counts calls, errors and refusals, alike in the total, the steps and the server', async (t) => {
    await addDuring(t, 'counted');
    const idle = await activity(admin, { server: 'counted' });
    assert.deepEqual([idle.total, idle.servers], [{ calls: 0, errors: 0, refused: 0, medianMs: 0, p95Ms: 0 }, []]);

    const before = (await activity(admin)).total;
    const host = await hub.host('legacy');
    await host.tools();
    await host.call('counted__echo');
    await call(member, 'counted__echo');
    await call(admin, 'counted__echo', { text: 5 });
    await call(admin, 'counted__fail', { text: 'no' });
    await call(admin, 'counted__exit');
    const expected = { calls: 5, errors: 2, refused: 1 };
    for (const window of ['5m', '1h', '24h']) {
      const { total, steps, servers } = await activity(admin, { server: 'counted', window });
      assert.deepEqual([counts(total), namesIn(servers), counts(servers[0].total)], [expected, ['counted'], expected]);
      for (const key of Object.keys(expected)) assert.equal(sum(steps.map((step) => step[key])), expected[key], key);
      assert.deepEqual([servers[0].calls.length, sum(servers[0].calls)], [12, 5]);
    }
    assert.equal((await activity(admin)).total.calls, before.calls + 5);
  });

  test('estimates the latency from the calls that reached the server', async (t) => {
    await addDuring(t, 'slow');
    const start = performance.now();
    await Promise.all([300, 300, 300, 900, 900].map((ms) => call(admin, 'slow__sleep', { ms })));
    const elapsed = performance.now() - start;
    await Promise.all(Array.from({ length: 10 }, () => call(admin, 'slow__sleep', { ms: 'soon' })));
    const { medianMs, p95Ms } = (await activity(admin, { server: 'slow' })).total;
    assert.ok(0.8 * 300 <= medianMs && medianMs <= p95Ms, `the median is ${medianMs}ms`);
    assert.ok(0.8 * 900 <= p95Ms && p95Ms <= 1.2 * elapsed, `the 95th percentile is ${p95Ms}ms of ${elapsed}ms`);
  });

  test('gives a member only their own calls, and names no hidden server that they tried', async (t) => {
    const own = await newUser(hub, 'solo');
    await ruleDuring(t, hub, 'deny', 'private', '--user', 'solo');
    for (const caller of [admin, member, own, admin]) await call(caller, 'open__echo');
    await call(own, 'private__echo');
    const { total, servers } = await activity(own);
    assert.deepEqual([counts(total), namesIn(servers)], [{ calls: 2, errors: 0, refused: 1 }, ['open']]);
    assert.equal((await activity(own, { server: 'open' })).total.calls, 1);
  });

  test('gives a new user none of the calls of a removed one of the same name', async () => {
    await call(await newUser(hub, 'replaced'), 'open__echo');
    await admin.call('IdentityService/RemoveUser', { name: 'replaced' });
    assert.equal((await activity(await newUser(hub, 'replaced'))).total.calls, 0);
  });
});
