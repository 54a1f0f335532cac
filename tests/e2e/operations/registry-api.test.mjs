// The hub's own registry at /v0.1/servers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { mapInParallel } from '../packages/support/corpus.mjs';
import { sharedHub } from '../packages/support/hub.mjs';
import { hosted } from '../packages/support/manifests.mjs';
import { ask, idOf, listed, metaOf, publish } from './support/published.mjs';

const entry = (name, version = '1.0.0', fields = {}) =>
  hosted(name, 'https://notes.invalid/mcp', { version, ...fields });
const pathOf = (name, version) =>
  `/${encodeURIComponent(`com.example/${name}`)}/versions${version ? `/${encodeURIComponent(version)}` : ''}`;

const BULK = Array.from({ length: 33 }, (_, at) => `org.bulk/item-${100 + at}`);
const VERSIONS = ['1.9.0', '1.10.0+build.7', '1.10.0-rc.1', 'nightly'];
const hub = sharedHub(async () => {
  assert.deepEqual(await listed(hub, '?limit=1'), []);
  await mapInParallel(BULK, (name) => publish(hub, entry(name)));
  for (const version of VERSIONS) await publish(hub, entry('Weather', version));
});
const statusOf = async (...request) => (await ask(hub, ...request)).status;
const weather = (...versions) => versions.map((version) => `com.example/Weather@${version}`);

test('a page has 30 entries unless `limit` says otherwise', async () => {
  const sizes = ['', '?limit=1', '?limit=100'].map(async (query) => (await listed(hub, query)).length);
  assert.deepEqual(await Promise.all(sizes), [30, 1, BULK.length + VERSIONS.length]);
});

test('a cursor needs no escaping and carries the search, which VS Code leaves off later pages', async () => {
  await publish(hub, entry('org.zoo/after-the-matches'));
  const found = [];
  for (let query = 'search=BULK/item'; query; ) {
    const { body } = await ask(hub, `?limit=7&version=latest&${query}`);
    found.push(...body.servers.map(({ server }) => server.name));
    const { nextCursor = '' } = body.metadata;
    assert.match(nextCursor, /^[\w.~-]*$/);
    query = nextCursor && `cursor=${nextCursor}`;
  }
  assert.deepEqual(found, BULK);
});

test('paging neither skips nor repeats an entry when others come and go between pages', async () => {
  const { body } = await ask(hub, '?limit=2&search=org.bulk');
  await publish(hub, entry('org.bulk/a-newcomer'));
  await hub.cli(['registry', 'withdraw', BULK[1]]);
  assert.deepEqual(await listed(hub, `?limit=1&cursor=${body.metadata.nextCursor}`), [`${BULK[2]}@1.0.0`]);
});

test('the highest semantic version is the latest, whatever came last', async () => {
  assert.deepEqual(await listed(hub, '?search=weather&version=latest'), weather('1.10.0+build.7'));
  assert.deepEqual([idOf((await ask(hub, pathOf('Weather', 'latest'))).body)], weather('1.10.0+build.7'));
});

test('versions are listed newest publication first, and each can be asked for', async () => {
  assert.deepEqual(await listed(hub, pathOf('Weather')), weather(...VERSIONS.toReversed()));
  for (const version of VERSIONS) {
    assert.deepEqual((await ask(hub, pathOf('Weather', version))).body.server, entry('Weather', version));
    assert.deepEqual(await listed(hub, `?search=weather&version=${encodeURIComponent(version)}`), weather(version));
  }
});

test('`search` looks only at names', async () => {
  assert.deepEqual(await listed(hub, '?search=server%20of%20the%20tests'), []);
});

test('a manifest is served as it was published, with what the hub does not know', async () => {
  const _meta = { 'com.example/own': { text: 'é "✓"', list: [1, 2.5, null] } };
  const manifest = entry('whole', '1.0.0', { title: 'Whole', laterField: true, _meta });
  await publish(hub, manifest);
  const { body } = await ask(hub, pathOf('whole', '1.0.0'));
  assert.deepEqual([body.server, metaOf(body).status], [manifest, 'active']);
});

test('a withdrawn version is shown only on request, or as a change, and the one before is the latest', async () => {
  for (const version of ['1.0.0', '2.0.0']) await publish(hub, entry('recalled', version));
  const since = encodeURIComponent(metaOf((await ask(hub, pathOf('recalled', '2.0.0'))).body).updatedAt);
  assert.deepEqual(await listed(hub, `?updated_since=${since}`), []);
  await hub.cli(['registry', 'withdraw', 'com.example/recalled@2.0.0', '--reason', 'It loses "notes".']);

  for (const path of ['?search=recalled', '?search=recalled&version=latest', pathOf('recalled')]) {
    assert.deepEqual(await listed(hub, path), ['com.example/recalled@1.0.0']);
  }
  for (const path of ['?search=recalled&include_deleted=true', `${pathOf('recalled')}?include_deleted=true`])
    assert.equal((await listed(hub, path)).length, 2);
  assert.equal(await statusOf(pathOf('recalled', '2.0.0')), 404);
  const { body } = await ask(hub, `${pathOf('recalled', '2.0.0')}?include_deleted=true`);
  const { status, statusMessage, isLatest } = metaOf(body);
  assert.deepEqual([status, statusMessage, isLatest], ['deleted', 'It loses "notes".', false]);
  assert.ok((await listed(hub, `?updated_since=${since}`)).includes('com.example/recalled@2.0.0'));
});

test('`updated_since` takes any offset', async () => {
  const shifted = (minutes, hours) => new Date(Date.now() + (minutes + 60 * hours) * 60_000).toISOString().slice(0, 19);
  assert.equal((await listed(hub, `?limit=1&updated_since=${shifted(-30, 5)}%2B05:00`)).length, 1);
  assert.equal((await listed(hub, `?limit=1&updated_since=${shifted(30, -5)}-05:00`)).length, 0);
});

test('a bad query is 400 and an unknown name 404, each as JSON', async () => {
  const conflict = 'updated_since=2020-01-01T00:00:00Z&include_deleted=false';
  for (const query of ['limit=0', 'limit=101', 'limit=x', 'cursor=nonsense', 'updated_since=yesterday', conflict])
    assert.equal(await statusOf(`?${query}`), 400, query);
  for (const path of [pathOf('absent'), pathOf('absent', 'latest'), pathOf('Weather', '7'), '/com.example%2FWeather'])
    assert.equal(await statusOf(path), 404, path);
  for (const method of ['POST', 'PUT', 'DELETE'])
    assert.equal(await statusOf(pathOf('Weather', '1.9.0'), { method }), 405);
});

test('a page of another origin may read it', async () => {
  const headers = { origin: 'vscode-file://vscode-app', 'access-control-request-method': 'GET' };
  for (const path of ['', pathOf('Weather', 'latest')]) {
    assert.ok([200, 204].includes(await statusOf(path, { method: 'OPTIONS', headers })));
    assert.equal(await statusOf(path, { headers }), 200);
  }
});

test('with registry-access=token it needs a live token, as Bearer or as a password', async (t) => {
  await hub.configureDuring(t, { 'registry-access': 'token' });
  const token = await hub.user('reader');
  const basic = (password) => `Basic ${btoa(`anyone:${password}`)}`;
  const statuses = (...values) =>
    Promise.all(values.map((authorization) => statusOf('', { headers: { authorization } })));
  for (const path of ['', pathOf('Weather'), pathOf('absent', 'latest')]) assert.equal(await statusOf(path), 401);
  assert.deepEqual(await statuses(`Bearer ${token}`, basic(token), 'Bearer no', basic('no')), [200, 200, 401, 401]);
  assert.ok((await statusOf('', { method: 'OPTIONS' })) < 300);
  await hub.cli(['token', 'revoke', 'ide', '--user', 'reader']);
  assert.deepEqual(await statuses(`Bearer ${token}`), [401]);
});

test('the answers are the same after a restart', async () => {
  const everything = async () => (await ask(hub, '?limit=100&include_deleted=true')).text;
  const initial = await everything();
  await hub.kill();
  await hub.up();
  assert.equal(await everything(), initial);
});
