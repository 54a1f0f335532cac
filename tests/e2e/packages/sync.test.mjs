// The local copy of a registry: full and incremental syncs, and a registry that fails.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startHub } from './support/hub.mjs';
import { sendJson } from './support/loopback.mjs';
import { hosted } from './support/manifests.mjs';
import { isList, OFFICIAL } from './support/registry.mjs';
import { Terminal } from './support/terminal.mjs';

const LONG_AGO = { time: '2025-01-01T00:00:00.123456Z' };
const AGE = /\b\d+ ?(ms|s|m|h|d|seconds?|minutes?)\b|moment|just now/;

const entry = (hub, name, version = '1.0.0') =>
  hosted(name, `${hub.site.url}/mcp`, { version, description: 'Counts quokkas.' });
const sync = (hub, ...flags) => hub.cli(['registry', 'sync', ...flags]);
const copyOf = async (hub) =>
  (await hub.json(['search', 'quokkas', '--offline', '--limit', '100'])).servers
    .map(({ name, version }) => `${name.replace('com.example/', '')}@${version}`)
    .sort();

/** A hub whose registry has these servers, two a page. */
async function hubWith(t, ...names) {
  const hub = await startHub(t);
  hub.registry.pageSize = 2;
  for (const name of names) hub.registry.publish(entry(hub, name), LONG_AGO);
  return hub;
}

describe('when the registry is asked', { concurrency: 2 }, () => {
  test('not before a search needs it, and the first search waits for the whole list', async (t) => {
    const hub = await hubWith(t, 'a', 'b', 'c', 'd');
    await hub.cli(['registry', 'list']);
    await hub.cli(['info', 'memory']);
    await hub.plan('memory');
    assert.ok((await hub.found('memory', '--offline')).includes('memory'));
    assert.deepEqual(hub.registry.requests, []);

    assert.equal((await hub.found('quokkas')).length, 4);
    const queries = hub.registry.requests.map(({ query: { cursor, ...query } }) => [cursor !== undefined, query]);
    const full = { limit: '100', version: 'latest', include_deleted: 'true' };
    assert.deepEqual(queries, [
      [false, full],
      [true, full],
      [true, full],
    ]);
  });

  test('later searches wait for nothing, even during a sync or after a restart', async (t) => {
    const hub = await hubWith(t, 'a');
    await hub.found('quokkas');
    const hold = hub.registry.hold();
    const syncing = sync(hub, '--full');
    await hold.reached();
    assert.deepEqual(await hub.found('quokkas'), ['com.example/a']);
    hold.release();
    await syncing;

    await hub.down();
    hub.registry.hold();
    await hub.up();
    const { servers, warnings } = await hub.json(['search', 'quokkas']);
    assert.deepEqual([servers.length, warnings], [1, []]);
  });

  test('searches that come together share the first sync', async (t) => {
    const hub = await hubWith(t, 'a');
    const results = await Promise.all([1, 2, 3].map(() => hub.found('quokkas')));
    assert.deepEqual(results.flat(), Array(3).fill('com.example/a'));
    assert.equal(hub.registry.requests.length, 1);
  });

  test('a 429 is waited out for as long as Retry-After says', async (t) => {
    const hub = await hubWith(t, 'a', 'b', 'c');
    hub.registry.intercept = (_, response) =>
      hub.registry.requests.length === 2 && sendJson(response, 429, {}, { 'retry-after': '2' });
    await sync(hub);
    const [, refused, repeated] = hub.registry.requests;
    assert.deepEqual(repeated.query, refused.query);
    assert.ok(repeated.time - refused.time >= 1950, `it waited ${repeated.time - refused.time} ms`);
    assert.equal((await copyOf(hub)).length, 3);
  });

  test('progress is drawn on a terminal only', async (t) => {
    const hub = await hubWith(t, 'a', 'b', 'c');
    const terminal = new Terminal(t, hub, ['registry', 'sync']);
    assert.equal(await terminal.status(), 0, terminal.screen);
    assert.match(terminal.screen, /\r[^\n]/);
    const { stdout, stderr } = await hub.run(['registry', 'sync', '--full']);
    assert.doesNotMatch(stdout + stderr, /[^\P{Cc}\n]/u);
  });
});

describe('an incremental sync', { concurrency: 2 }, () => {
  test('asks for what changed since the last one began, and takes only latest versions', async (t) => {
    const hub = await hubWith(t, 'a', 'b');
    await sync(hub);
    const began = hub.registry.requests[0].time;
    hub.registry.publish(entry(hub, 'a', '2.0.0'));
    hub.registry.publish(entry(hub, 'b', '0.9.1'), { latest: false });
    hub.registry.publish(entry(hub, 'c'));
    const lists = (await hub.registry.requestsDuring(() => sync(hub))).filter(isList);
    for (const { query } of lists) {
      assert.equal(query.version, undefined);
      assert.ok(Date.parse(query.updated_since) <= began, query.updated_since);
      assert.ok(Date.parse(query.updated_since) > began - 86_400_000, query.updated_since);
    }
    assert.deepEqual(await copyOf(hub), ['a@2.0.0', 'b@1.0.0', 'c@1.0.0']);
  });

  test('follows a withdrawal back to the version before, and a return', async (t) => {
    const hub = await hubWith(t, 'a', 'b');
    hub.registry.publish(entry(hub, 'a', '2.0.0'));
    await sync(hub);
    hub.registry.setStatus('com.example/a', '2.0.0', 'deleted');
    hub.registry.setStatus('com.example/b', '1.0.0', 'deleted');
    const requests = await hub.registry.requestsDuring(() => sync(hub));
    assert.ok(requests.some(({ path }) => path === '/v0.1/servers/com.example%2Fa/versions/latest'));
    assert.deepEqual(await copyOf(hub), ['a@1.0.0']);

    hub.registry.setStatus('com.example/a', '2.0.0', 'active');
    hub.registry.setStatus('com.example/b', '1.0.0', 'active');
    await sync(hub);
    assert.deepEqual(await copyOf(hub), ['a@2.0.0', 'b@1.0.0']);
  });

  test('that fails half-way is asked for again from the same time', async (t) => {
    const hub = await hubWith(t, 'a');
    await sync(hub);
    for (const name of ['b', 'c', 'd']) hub.registry.publish(entry(hub, name));
    hub.registry.intercept = ({ query }, response) => query.cursor && sendJson(response, 400, {});
    const [failed] = await hub.registry.requestsDuring(() => hub.fails(['registry', 'sync']));
    hub.registry.intercept = undefined;
    const [repeated] = await hub.registry.requestsDuring(() => sync(hub));
    assert.equal(repeated.query.updated_since, failed.query.updated_since);
    assert.equal((await copyOf(hub)).length, 4);
  });

  test('with --full drops a server that vanished without a trace', async (t) => {
    const hub = await hubWith(t, 'a', 'b');
    await sync(hub);
    hub.registry.erase('com.example/a');
    await sync(hub, '--full');
    assert.deepEqual(await copyOf(hub), ['b@1.0.0']);
  });
});

describe('a registry that fails', { concurrency: true }, () => {
  const FAULTS = {
    'answers 500': (response) => sendJson(response, 500, {}),
    'answers with a web page': (response) => response.end('<html>Sign in to the network</html>'),
    'answers with other JSON': (response) => sendJson(response, 200, { message: 'moved' }),
    'drops the connection': (response) => response.write('{"servers":[', () => response.destroy()) || true,
    'asks for a day of patience': (response) => sendJson(response, 429, {}, { 'retry-after': '86400' }),
  };
  for (const [fault, answer] of Object.entries(FAULTS)) {
    test(`if it ${fault} half-way, the last copy stays and its age is told`, async (t) => {
      const hub = await hubWith(t, 'a', 'b', 'c');
      await sync(hub);
      hub.registry.intercept = ({ query }, response) => query.cursor && answer(response);
      assert.match(await hub.fails(['registry', 'sync', '--full']), /official/);
      const { servers, warnings } = await hub.json(['search', 'quokkas']);
      assert.equal(servers.length, 3);
      assert.match(warnings.join(), AGE);

      hub.registry.intercept = undefined;
      await sync(hub);
      assert.deepEqual((await hub.json(['search', 'quokkas'])).warnings, []);
    });
  }

  test('if it was never reached, a search warns and has the catalog', async (t) => {
    const hub = await hubWith(t);
    await hub.registry.stop();
    const { status, stdout, stderr } = await hub.run(['search', 'memory']);
    assert.equal(status, 0, stderr);
    assert.match(stdout, /memory/);
    assert.match(stderr, /^warning: .*official/m);
  });

  test('if it repeats a cursor, the sync ends', async (t) => {
    const hub = await hubWith(t);
    const servers = [{ server: entry(hub, 'a'), _meta: { [OFFICIAL]: { status: 'active', isLatest: true } } }];
    hub.registry.intercept = (_, response) => sendJson(response, 200, { servers, metadata: { nextCursor: 'again' } });
    await hub.fails(['registry', 'sync']);
    assert.ok(hub.registry.requests.length < 10);
  });

  test('if some entries are malformed, the rest are kept', async (t) => {
    const hub = await hubWith(t);
    const _meta = { [OFFICIAL]: { status: 'active', isLatest: true } };
    const malformed = [
      null,
      7,
      {},
      { server: [] },
      { server: { name: 7 }, _meta },
      { server: { name: 'a/b', packages: 7 } },
    ];
    const servers = [...malformed, { server: entry(hub, 'sound'), _meta }];
    hub.registry.intercept = (_, response) => sendJson(response, 200, { servers, metadata: {} });
    await sync(hub);
    assert.deepEqual(await copyOf(hub), ['sound@1.0.0']);
  });

  test("if a name has no namespace, and so could pass for the catalog's, it is dropped", async (t) => {
    const hub = await hubWith(t, 'sound');
    for (const name of ['memory', 'bare']) hub.registry.publish({ ...entry(hub, name), name });
    await sync(hub);
    assert.deepEqual(await copyOf(hub), ['sound@1.0.0']);
  });

  test('an install and info use the copy, with its age, only while it cannot be reached', async (t) => {
    const hub = await hubWith(t, 'a', 'gone');
    await sync(hub);
    hub.registry.erase('com.example/gone');
    assert.match(await hub.refusesPlan('com.example/gone'), /com\.example\/gone/);

    await hub.registry.stop();
    for (const args of [
      ['install', 'com.example/a', '--dry-run'],
      ['info', 'com.example/a'],
    ]) {
      const { status, stdout, stderr } = await hub.run(args);
      assert.equal(status, 0, stderr);
      assert.match((stdout + stderr).match(/^ *warning: .*/gm)?.join() ?? '', AGE, stdout + stderr);
    }
  });
});
