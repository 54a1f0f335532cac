// Who a provider's token is in the hub, what their groups allow, and what ends when they lose access.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { configFile } from '../operations/support/hubs.mjs';
import { assertHas, query, recordsWith } from '../permissions/support/audit-log.mjs';
import { actingAs, tryCall } from '../permissions/support/callers.mjs';
import { freshMark, ruleDuring } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { secretOf, setMine } from './support/personal.mjs';
import { now, startProvider } from './support/provider.mjs';
import { sharedSignOnHub, STAFF } from './support/sign-on.mjs';

let server;
const hub = sharedSignOnHub(async () => {
  server = await hub.addFixture('fx', ['--tasks'], { settings: { instances: 'shared' } });
});

const statusOf = async (name, claims) => hub.statusOf(await hub.jwt(name, claims));
const hostOf = async (name, claims, era = 'modern') => hub.host(era, { token: await hub.jwt(name, claims) });

/** The audit record of a call with such a token. */
async function recordOf(name, claims) {
  const text = freshMark();
  await (await hostOf(name, claims)).text('fx__echo', { text });
  return (await recordsWith(hub, text)).at(-1);
}

const signOnEvents = async (name) =>
  (await query(hub, ['--user', name])).flatMap(({ method }) => method.match(/^sign-on\.(.*)/)?.[1] ?? []);

describe('a user', () => {
  test('is named by the first of preferred_username, email and sub, or by oidc-user-claim', async (t) => {
    const email = 'mailed@example.com';
    assertHas(await recordOf('two words/é', { email }), { client: 'sso.ide' });
    assert.match((await recordOf('two words/é')).user, /^two-words-*$/);
    const unnamed = { preferred_username: undefined, client_id: undefined, azp: 'editor' };
    assertHas(await recordOf('mailed', { ...unnamed, email }), { user: email, client: 'sso.editor' });
    assertHas(await recordOf('bare', { ...unnamed, sub: 'corp|17' }), { user: 'corp-17' });
    await hub.configureDuring(t, { 'oidc-user-claim': 'nickname' });
    assertHas(await recordOf('formal', { nickname: 'nick' }), { user: 'nick' });
  });

  test('has a client name of its own for each client id, also for ones that are not fit as names', async () => {
    const names = [];
    for (const client_id of ['app', '-app', 'https://example.com/a', 'https://example.com:a'])
      names.push((await recordOf('varied', { client_id })).client);
    assert.equal(new Set(names).size, names.length);
    for (const name of names) assert.match(name, /^sso\.[\w.@-]{1,60}$/);
  });

  test('is made once by many first requests, and keeps their name after a rename and a restart', async () => {
    const statuses = await Promise.all(Array.from({ length: 10 }, () => statusOf('eager')));
    assert.deepEqual(new Set(statuses), new Set([200]));
    assert.deepEqual(await signOnEvents('eager'), ['user-added']);
    await hub.down();
    await hub.up([]);
    assertHas(await recordOf('renamed', { sub: 'id-eager' }), { user: 'eager' });
    assert.equal(await hub.listed('renamed'), undefined);
  });

  test("cannot take the owner's name, nor that of another subject", async () => {
    const { name: owner } = (await hub.json(['user', 'list'])).users.find(({ role }) => role === 'admin');
    assert.equal(await statusOf(owner), 403);
    assert.equal((await hub.listed(owner)).subject, '');
    assert.equal(await statusOf('first'), 200);
    assert.equal(await statusOf('first', { sub: 'id-second' }), 403);
  });

  test('who was added by hand gets in once an admin links them, until unlinked', async () => {
    await hub.cli(['user', 'add', 'veteran', '--group', 'ops']);
    const refusal = await hub.knock(await hub.jwt('veteran'));
    assert.equal(refusal.status, 403);
    assert.match(refusal.text, /user edit veteran --subject\W+id-veteran/);
    await hub.cli(['user', 'edit', 'veteran', '--subject', 'id-veteran']);
    assert.equal(await statusOf('veteran'), 200);
    assertHas(await hub.listed('veteran'), { subject: 'id-veteran', groups: ['ops'], signOnGroups: [STAFF] });

    await hub.cli(['user', 'edit', 'veteran', '--subject', '']);
    assert.equal(await statusOf('veteran'), 403);
    assertHas(await hub.listed('veteran'), { subject: '', signOnGroups: [] });
  });

  test('can be linked beforehand under any name, but a subject to only one user', async () => {
    await hub.cli(['user', 'add', 'chosen', '--subject', 'id-awaited']);
    assertHas(await recordOf('awaited'), { user: 'chosen' });
    assert.match(await hub.fails(['user', 'add', 'twin', '--subject', 'id-awaited']), /chosen/);
  });

  test('who is removed stays out, under any name, until user add', async () => {
    assert.equal(await statusOf('leaver'), 200);
    await hub.cli(['user', 'remove', 'leaver', '--yes']);
    assert.deepEqual([await statusOf('leaver'), await statusOf('alias', { sub: 'id-leaver' })], [403, 403]);
    assert.match(await hub.cli(['user', 'add', 'leaver']), /signs on as id-leaver/);
    assertHas(await recordOf('leaver'), { user: 'leaver' });
  });

  const applyUser = (name, entry) => hub.cli(['apply', configFile(hub, { users: { [name]: entry } })]);

  test('who is removed does not come back as an admin unless their subject is named', async () => {
    for (const name of ['typed', 'filed']) {
      assert.equal(await statusOf(name), 200);
      await hub.cli(['user', 'remove', name, '--yes']);
    }
    assert.doesNotMatch(await hub.cli(['user', 'add', 'typed', '--role', 'admin']), /signs on/);
    await applyUser('filed', { role: 'admin' });
    assert.deepEqual([await statusOf('typed'), await statusOf('filed')], [403, 403]);
  });

  test('of a file is shown with their subject, and keeps the link if the file leaves that out', async () => {
    assert.match(await applyUser('planned', { role: 'admin', subject: 'id-planned' }), /id-planned/);
    await applyUser('planned', { role: 'member' });
    assertHas(await hub.listed('planned'), { role: 'member', subject: 'id-planned' });
  });

  test('loses their personal values when their subject changes or goes', async () => {
    await hub.cli(['secret', 'personal', 'own']);
    for (const [name, change, isKept] of [
      ['same', () => hub.cli(['user', 'edit', 'same', '--subject', 'id-same']), true],
      ['edited', () => hub.cli(['user', 'edit', 'edited', '--subject', 'id-heir']), false],
      ['unlinked', () => hub.cli(['user', 'edit', 'unlinked', '--subject', '']), false],
      ['applied', () => applyUser('applied', { subject: 'id-second-heir' }), false],
    ]) {
      await hub.cli(['user', 'add', name, '--subject', `id-${name}`]);
      const user = { as: actingAs(await hub.token('cli', '--user', name, '--scope', 'api')) };
      await setMine(hub, user, 'own', `value-of-${name}`);
      await change();
      assert.equal((await secretOf(hub, user, 'own'))?.set ?? false, isKept, name);
    }
  });

  test('who is removed stays out when their name goes to someone else', async () => {
    assert.equal(await statusOf('namesake'), 200);
    await hub.cli(['user', 'remove', 'namesake', '--yes']);
    await hub.cli(['user', 'add', 'namesake', '--subject', 'id-successor']);
    assert.equal(await statusOf('returning', { sub: 'id-namesake' }), 403);
  });

  test('of one issuer is not the same subject of another', async (t) => {
    assert.equal(await statusOf('settled'), 200);
    const other = await startProvider(t);
    await hub.changeDuring(t, { 'oidc-issuer': other.url });
    assert.equal(await hub.statusOf(await other.sign(hub.claims('settled'))), 403);
    assert.equal(await statusOf('settled'), 401);
  });
});

describe('groups', () => {
  test('outside oidc-groups are forbidden and make no user, unless it is *', async (t) => {
    for (const groups of [undefined, [], ['guests'], ['Staff'], ['*'], [[STAFF]], { [STAFF]: true }])
      assert.equal(await statusOf('guest', { groups }), 403, JSON.stringify(groups));
    assert.equal(await hub.listed('guest'), undefined);
    await hub.changeDuring(t, { 'oidc-groups': `${STAFF},guests` });
    assert.equal(await statusOf('guest', { groups: 'guests' }), 200);
    await hub.configure({ 'oidc-groups': '*' });
    assert.equal(await statusOf('loner', { groups: undefined }), 200);
  });

  test('stay as they are under * for a token without the claim, but not for one with an empty list', async (t) => {
    await hub.changeDuring(t, { 'oidc-groups': '*' });
    const groupsAfter = async (groups, age) => {
      assert.equal(await statusOf('hired', { groups, iat: now() - age }), 200);
      return (await hub.listed('hired')).signOnGroups;
    };
    await groupsAfter(['contractors'], 30);
    assert.deepEqual([await groupsAfter(undefined, 20), await groupsAfter([], 10)], [['contractors'], []]);
  });

  test('come from the claim that oidc-groups-claim names, or from a dotted path', async (t) => {
    await hub.configureDuring(t, { 'oidc-groups-claim': 'realm.roles' });
    assert.equal(await statusOf('plain'), 403);
    assert.equal(await statusOf('nested', { groups: undefined, realm: { roles: [STAFF] } }), 200);
    await hub.configure({ 'oidc-groups-claim': 'https://example.com/roles' });
    assert.equal(await statusOf('namespaced', { groups: undefined, 'https://example.com/roles': [STAFF] }), 200);
  });

  test("count in rules beside the hub's own, and the newest token decides them", async (t) => {
    await ruleDuring(t, hub, 'deny', 'fx__echo', '--except-group', 'writers');
    const verdictOf = (host) => tryCall(server, host, 'fx__echo', { text: 'x' });
    const early = await hostOf('mover', { groups: [STAFF, 'writers'], iat: now() - 20 });
    assert.equal(await verdictOf(early), 'ok');
    const late = await hostOf('mover', { iat: now() - 10 });
    assert.deepEqual([await verdictOf(late), await verdictOf(early)], ['absent', 'absent']);
    assert.deepEqual((await hub.listed('mover')).signOnGroups, [STAFF]);
    await hub.cli(['user', 'edit', 'mover', '--group', 'writers']);
    assert.equal(await verdictOf(late), 'ok');
  });

  test('that a newer token lacks shut out the older ones, until a still newer one has them', async () => {
    assert.equal(await statusOf('lapsed', { iat: now() - 30 }), 200);
    assert.equal(await statusOf('lapsed', { iat: now() - 20, groups: [] }), 403);
    assert.equal(await statusOf('lapsed', { iat: now() - 25 }), 403);
    assert.equal(await statusOf('lapsed'), 200);
    assert.deepEqual(await signOnEvents('lapsed'), ['user-added', 'groups-changed', 'groups-changed']);
  });
});

describe('what is running', () => {
  const held = (text, count) =>
    waitFor('held calls', () => server.calls('hold').filter(({ params }) => params.arguments.text === text)[count - 1]);

  /** Opens a stream and holds a call as a host of each era. */
  async function occupy(name, claims) {
    const text = freshMark();
    const hosts = await Promise.all(ERAS.map((era) => hostOf(name, { iat: now() - 10, ...claims }, era)));
    const streams = await Promise.all(hosts.map((host) => host.listen()));
    const calls = hosts.map((host) => host.sendCall('fx__hold', { text }));
    await held(text, ERAS.length);
    return { text, streams, calls };
  }

  const ENDINGS = {
    'removing the user': (_, name) => hub.cli(['user', 'remove', name, '--yes']),
    'unlinking the user': (_, name) => hub.cli(['user', 'edit', name, '--subject', '']),
    'a newer token without the group': (_, name) => statusOf(name, { groups: [] }),
    'a change of oidc-groups': (t) => hub.changeDuring(t, { 'oidc-groups': 'board' }),
    'a change of oidc-issuer': async (t) => hub.changeDuring(t, { 'oidc-issuer': (await startProvider(t)).url }),
  };

  for (const [ending, end] of Object.entries(ENDINGS)) {
    test(`ends at ${ending}`, async (t) => {
      const name = ending.replaceAll(' ', '-');
      const cancelled = server.received('notifications/cancelled').length;
      const { text, streams, calls } = await occupy(name);
      const bystander = await (await hostOf('director', { groups: [STAFF, 'board'] })).listen();
      await end(t, name);
      for (const exchange of [...streams, ...calls]) assert.ok(!(await exchange.finished()).text.includes(text));
      await server.waitForMessage('notifications/cancelled', cancelled + calls.length);
      if (!ending.endsWith('oidc-issuer')) assert.equal(bystander.ended, false);
    });
  }

  test("ends at its token's expiry if it is a standing stream, but a call finishes", async () => {
    const exp = now() + 4;
    const { text, streams, calls } = await occupy('brief', { exp });
    for (const stream of streams) await stream.finished();
    assert.ok(now() >= exp - 1);
    await (await hostOf('brief')).text('fx__release');
    for (const call of calls) assert.equal(textOf(await call.result()), text);
  });

  test("goes on under a refreshed token if it is a session or a task, but not under another's", async () => {
    const exp = now() + 3;
    const host = await hostOf('steady', { exp }, 'legacy');
    const job = { name: 'fx__job', arguments: { text: 'done' }, task: { ttl: 60_000 } };
    const { taskId } = (await host.send('tools/call', job).result()).task;
    await waitFor('the token to expire', () => now() > exp);
    const getTask = async (token) => {
      host.token = await token;
      return (await host.send('tasks/get', { taskId }).finished()).status;
    };
    assert.equal(await getTask(host.token), 401);
    assert.equal(await getTask(hub.jwt('director', { groups: [STAFF, 'board'] })), 404);
    assert.equal(await getTask(hub.jwt('steady', { client_id: 'another' })), 404);
    assert.equal(await getTask(hub.jwt('steady')), 200);
    await host.text('fx__release');
    assert.equal(textOf(await host.send('tasks/result', { taskId }).result()), 'done');
  });
});
