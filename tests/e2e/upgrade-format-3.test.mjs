// The home and the cluster that the release of store format 3 wrote, opened by this build. Both hold the same things.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { LONG_LEASE, Node } from './cluster/support/cluster.mjs';
import { Etcd } from './cluster/support/etcd.mjs';
import { configFile, exported, NOTHING } from './operations/support/hubs.mjs';
import { getMetrics } from './operations/support/metrics.mjs';
import { ask, idOf, metaOf } from './operations/support/published.mjs';
import { sendJson } from './packages/support/loopback.mjs';
import { verifiedLog } from './permissions/support/audit-log.mjs';
import { actingAs, tryCall } from './permissions/support/callers.mjs';
import { credentialsOf, entriesOf, recordsIn, restore, restoreEtcd, rowsOf, saved } from './support/stored.mjs';
import { serveNotes, startOutside } from './support/stored-servers.mjs';
import { setMine } from './team/support/personal.mjs';
import { newLaptop, newTeamHub, setting, TEAM } from './team/support/team.mjs';
import { bearerOf } from './team/support/upstream-hub.mjs';
import { isTokenRequest } from './team/support/upstream-provider.mjs';

const CLUSTER = '3/cluster';
const OPEN = { path: '/srv/docs/a' };

/** Opens a fixture for the tests of a suite. With `etcd` it is a node's. The result is filled in before they run. */
function opened(format, { etcd = false } = {}) {
  const hub = new Node('a');
  const world = { hub, etcd: etcd && new Etcd(hub.dir), ...credentialsOf(format) };
  const endings = [];
  before(async () => {
    world.outside = await startOutside({ after: (ending) => endings.push(ending) }, hub);
    if (etcd) await restoreEtcd(await world.etcd.start(), format);
    await restore(hub, format).up(etcd ? ['--etcd', world.etcd.urls] : []);
    world.found = etcd && (await world.etcd.entries());
    await hub.configure({ 'oidc-ca': world.outside.ca, ...LONG_LEASE });
    await world.outside.route();
    world.notes = await serveNotes(hub, []);
    for (const user of ['lead', 'member']) world[user] = await hub.host('modern', { token: world.tokens[user] });
  });
  after(() => hub.close().finally(() => Promise.all([etcd && world.etcd.kill(), ...endings.map((end) => end())])));
  return world;
}

function testContents(format, world) {
  const { hub, tokens, secrets, oauth } = world;
  const rows = rowsOf(hub);

  test("lists each user's stored tools, without asking the servers", async () => {
    const [ofMember, ofLead] = [await world.member.toolNames(), await world.lead.toolNames()];
    for (const name of ['notes__echo', 'wiki__of_member']) assert.ok(ofMember.includes(name), name);
    for (const name of ['notes__echo', 'wiki__authorize']) assert.ok(ofLead.includes(name), name);
    assert.ok(!ofLead.includes('wiki__of_member'));
    assert.deepEqual([world.notes.requests, world.outside.proxy.targets], [[], []]);
  });

  test('has the users, tokens and profile', async () => {
    assert.deepEqual(await rows('user', 'users', 'name', 'role', 'groups', 'subject', 'signOnGroups'), [
      'guest member  id-guest contractors,staff',
      'lead admin eng  ',
      'member member eng  ',
      'root admin   ',
    ]);
    assert.deepEqual(await rows('token', 'tokens', 'user', 'client', 'scope'), [
      'lead laptop api',
      'member laptop api',
      'root scraper metrics',
    ]);
    assert.deepEqual(await rows('profile', 'profiles', 'name', 'targets'), ['narrow notes__echo']);
  });

  test("gives the server each user's own secret, under the rules", async () => {
    for (const user of ['lead', 'member']) {
      assert.equal(await tryCall(world.notes, world[user], 'notes__echo', OPEN), 'ok');
      assert.equal(world.notes.posts('tools/call').at(-1).headers['x-key'], secrets[user]);
    }
    assert.equal(await tryCall(world.notes, world.member, 'notes__echo', { path: '/srv/private/a' }), 'refused');
  });

  test('uses the OAuth login, and refreshes it as the client that it was', async () => {
    const { wiki, oauth: provider } = world.outside;
    let good = oauth.access;
    provider.grantOf = (token) => token === good && { account: 'member' };
    provider.intercept = (request, response) => {
      if (!isTokenRequest(request)) return false;
      return response.req.toArray().then((chunks) => {
        provider.exchanges.push(Object.fromEntries(new URLSearchParams(chunks.join(''))));
        sendJson(response, 200, { access_token: good, token_type: 'Bearer' });
      });
    };
    for (good of [oauth.access, 'the-refreshed-token']) {
      assert.equal(await world.member.text('wiki__echo', { text: 'hello' }), 'hello');
      assert.equal(bearerOf(wiki.remote.posts('tools/call').at(-1)), good);
    }
    const sent = provider.refreshes.map((form) => [form.refresh_token, form.client_id]);
    assert.deepEqual(sent, [[oauth.refresh, oauth.client]]);
  });

  test('knows a user of single sign-on by their subject, and keeps a removed one out', async () => {
    const hostOf = async (sub, groups) => {
      const claims = { sub, groups, preferred_username: 'renamed', aud: hub.endpoint, client_id: 'ide' };
      return hub.host('modern', { token: await world.outside.signOn.sign(claims) });
    };
    const as = actingAs(await hub.token('laptop', '--user', 'guest', '--scope', 'api'));
    await setMine(hub, { as }, 'notes-key', 'the-guests-own');
    const guest = await hostOf('id-guest', ['staff', 'contractors']);
    assert.equal(await tryCall(world.notes, guest, 'notes__echo'), 'ok');
    assert.equal(world.notes.posts('tools/call').at(-1).headers['x-key'], 'the-guests-own');
    assert.equal(await tryCall(world.notes, guest, 'notes__big', { bytes: 1 }), 'absent');
    const leaver = await hostOf('id-leaver', ['staff']);
    assert.equal((await leaver.send('tools/list').finished()).status, 403);
    assert.deepEqual(await rows('user', 'users', 'name'), ['guest', 'lead', 'member', 'root']);
  });

  test('serves its registry to a token, with the withdrawn version as deleted', async () => {
    assert.equal((await ask(hub, '')).status, 401);
    const { body } = await ask(hub, '?include_deleted=true', { headers: { authorization: `Bearer ${tokens.member}` } });
    assert.deepEqual(
      body.servers.map((element) => [idOf(element), metaOf(element).status, metaOf(element).isLatest]),
      [
        ['com.example/pages@1.0.0', 'active', true],
        ['com.example/pages@1.1.0', 'deleted', false],
      ],
    );
    assert.equal(metaOf(body.servers[1]).statusMessage, 'It loses pages.');
  });

  test('lets the token for metrics read those, and nothing else', async () => {
    assert.equal((await getMetrics(hub, tokens.metrics)).status, 200);
    await hub.fails(['tools'], actingAs(tokens.metrics));
  });

  test('has nothing to change for the file that it applied, and exports a secret by its name', async () => {
    assert.match(await hub.cli(['apply', configFile(hub, saved(3, 'mcphub.toml')), '--dry-run']), NOTHING);
    assert.equal((await exported(hub)).config.registries.team, 'http://127.0.0.1:1/${secret:team-path}');
  });

  test('continues its audit log', async () => {
    const [old, records] = [recordsIn(saved(format, 'audit.dump')), await verifiedLog(hub)];
    assert.deepEqual(records.slice(0, old.length), old);
    assert.ok(records.slice(old.length).some(({ tool }) => tool === 'wiki__echo'));
  });
}

describe('the hub of format 3', () => testContents(3, opened(3)));

describe('the cluster of format 3', () => {
  const world = opened(CLUSTER, { etcd: true });
  const { hub, etcd, tokens, secrets } = world;

  test("changes no record in etcd at the start but its node's", () => {
    const old = entriesOf(saved(CLUSTER, 'etcd.dump').toLowerCase());
    const now = Object.fromEntries(world.found.map(({ key, value }) => [key, `0x${value.toString('hex')}`]));
    // The start writes the settings again, and a protobuf map has no order.
    for (const all of [old, now]) all['mcphub/config/hub'] = all['mcphub/config/hub'].match(/../g).sort().join('');
    const changed = Object.keys({ ...old, ...now }).filter((key) => old[key] !== now[key]);
    assert.deepEqual(
      changed.map((key) => key.replace(/[0-9a-f]{12}$/, 'ID')),
      ['mcphub/cluster/node/ID', 'mcphub/cluster/lease/ID'],
    );
  });

  testContents(CLUSTER, world);

  test('takes in a new node, which forwards to the old one as the home of all', async (t) => {
    const added = new Node('b');
    t.after(() => added.close());
    await added.up(['--etcd', etcd.urls, '--key-file', join(hub.home, 'secret.key'), ...setting({ 'node-name': 'b' })]);
    const { users } = await added.waitForNode(hub, 'live');
    assert.deepEqual(users.toSorted(), ['guest', 'lead', 'member', 'root']);
    const host = await added.host('modern', { token: tokens.member });
    const started = world.notes.posts('initialize').length;
    assert.equal(await tryCall(world.notes, host, 'notes__echo', OPEN), 'ok');
    assert.equal(world.notes.posts('tools/call').at(-1).headers['x-key'], secrets.member);
    assert.equal(world.notes.posts('initialize').length, started, 'the new node started an instance of its own');
  });
});

/** A field of text in a protobuf message. After another of that number, it replaces that. */
function textField(number, text) {
  const bytes = Buffer.from(text);
  const length = bytes.length < 128 ? [bytes.length] : [(bytes.length % 128) + 128, bytes.length >> 7];
  return Buffer.concat([Buffer.from([number * 8 + 2, ...length]), bytes]);
}

test("a sign-in of format 3 is listed, and its token reaches the team's hub", async (t) => {
  const hub = await restore(newTeamHub(t), 3).up();
  const laptop = newLaptop(t, hub);
  const file = join(laptop.home, 'hubs/team.login');
  mkdirSync(join(file, '..'), { recursive: true, mode: 0o700 });
  writeFileSync(file, Buffer.from(saved(3, 'team.login.hex').trim(), 'hex'), { mode: 0o600 });
  assert.match(await laptop.cli(['hubs']), /^team\s+member\s+https:\/\/127\.0\.0\.1:\d+$/m);

  // The hub has other ports and another certificate now.
  const moved = [textField(3, hub.url), textField(4, hub.adminAddress), textField(5, hub.tls.ca)];
  writeFileSync(file, Buffer.concat(moved), { flag: 'a' });
  const { tokens } = await laptop.json(['token', 'list', ...TEAM]);
  assert.deepEqual(tokens.map(({ user, client }) => [user, client]), [['member', 'laptop']]);
});
