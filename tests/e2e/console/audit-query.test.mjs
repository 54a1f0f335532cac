// What the audit page is made of: filters, pages and the live tail.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { assertHas, verifiedLog } from '../permissions/support/audit-log.mjs';
import { guardedHub } from '../permissions/support/callers.mjs';
import { addOpenServer, freshMark } from '../permissions/support/guards.mjs';
import { startHub } from '../support/hub.mjs';
import { apiOf, CLIENT, newUser, withToken } from './support/api.mjs';

const READ = 'AuditService/ReadAudit';
const QUOTED = 'Say "Ärger" to C:\\temp (50%)';

let admin;
let dana;
let slow;
/** The newest record of each call, and every other record, as the export has them. */
let records;

const call = (caller, name, args) => caller.call('GatewayService/CallTool', { name, arguments: JSON.stringify(args) });
const read = (fields, caller = admin) => caller.collect(READ, fields);
const numbers = (some) => some.map(({ seq }) => Number(seq));

const hub = guardedHub(async () => {
  await addOpenServer(hub, 'one', ['--resource', 'file:///Handbook'], { risks: { echo: 'read' } });
  slow = await addOpenServer(hub, 'one-more');
  await hub.cli(['ask', 'one__big']);
  await hub.cli(['deny', 'one__echo', '--when', 'text == forbidden']);
  [admin, dana] = [await apiOf(hub), await newUser(hub, 'dana')];
  const host = await hub.host('modern', { token: await hub.token('cursor', '--user', 'dana') });
  for (const caller of [admin, dana]) {
    await call(caller, 'one__echo', { text: QUOTED });
    await call(caller, 'one__echo', { text: 'forbidden' });
    await call(caller, 'one__big', { bytes: 1 });
    await call(caller, 'one-more__fail', { text: '"outcome":"ok","user":"dana"' });
    await call(caller, 'one-more__sleep', { ms: 0 });
    await host.call('one__echo', { text: 'from the editor' });
  }
  await host.read((await host.uris())[0]);
  const log = await verifiedLog(hub);
  records = log.filter((record) => !record.call || log.findLast((other) => other.call === record.call) === record);
});

async function assertFinds(fields, wanted, count) {
  const expected = numbers(records.filter(wanted));
  assert.equal(expected.length, count ?? expected.length);
  assert.ok(expected.length > 0 && expected.length < records.length);
  assert.deepEqual(numbers(await read({ limit: 1000, ...fields })), expected, JSON.stringify(fields));
}

const hasAll = (fields) => (record) => Object.entries(fields).every(([key, value]) => record[key] === value);

describe('filters', () => {
  test('each keeps the records with exactly that value, and several must all hold', async () => {
    for (const fields of [
      { client: 'cursor' },
      { server: 'one', kind: 'call' },
      { server: 'one-more', kind: 'call' },
      { kind: 'admin' },
      { decision: 'ask' },
      { decision: 'deny' },
      { outcome: 'ok' },
      { outcome: 'error' },
      { user: 'dana' },
      { user: 'dana', client: CLIENT, server: 'one', outcome: 'refused' },
    ])
      await assertFinds(fields, hasAll(fields));
    assert.deepEqual(await read({ server: 'on' }), []);
  });

  test('a call that has ended is not found as pending by its intent', () =>
    assertFinds({ outcome: 'pending' }, hasAll({ tool: 'one__big' }), 2));

  test('text is found in any case in the method, tool, URI, arguments and result', async () => {
    await assertFinds({ text: 'RESOURCES/read' }, hasAll({ method: 'resources/read' }), 1);
    await assertFinds({ text: 'MORE__sl' }, hasAll({ tool: 'one-more__sleep' }), 2);
    await assertFinds({ text: '///handbook' }, hasAll({ method: 'resources/read' }), 1);
    await assertFinds({ text: '"BYTES":1' }, hasAll({ tool: 'one__big' }), 2);
    await assertFinds({ text: 'Slept' }, hasAll({ result: 'slept' }), 2);
    await assertFinds({ text: QUOTED.toLowerCase() }, hasAll({ result: QUOTED }), 2);
  });

  test("text is no pattern, and does not match a record's own keys or hashes", async () => {
    for (const text of ['.*', 'durationMs', records[0].hash]) assert.deepEqual(await read({ text }), [], text);
  });

  test("call gives all of that call's records", async () => {
    const { call: id } = records.find(hasAll({ tool: 'one-more__sleep' }));
    const found = await read({ call: id });
    assert.deepEqual(
      found.map(({ call: own, intent, outcome }) => [own, intent, outcome]),
      [
        [id, true, 'pending'],
        [id, false, 'ok'],
      ],
    );
  });

  test("none shows a member another user's record", async () => {
    const others = records.find((record) => record.kind === 'call' && record.user !== 'dana');
    assert.deepEqual(await read({ call: others.call }, dana), []);
    for (const fields of [{ server: 'one' }, { text: 'outcome' }, { client: CLIENT }, { before: records.at(-1).seq }]) {
      assert.deepEqual(new Set((await read(fields, dana)).map(({ user }) => user)), new Set(['dana']));
    }
    assertHas(await dana.error(READ, { user: others.user }), { code: 'denied' });
  });
});

describe('pages', () => {
  async function allPages(fields) {
    const found = [];
    for (let page; (page = await read({ ...fields, before: found[0]?.seq })).length > 0;) {
      assert.ok(page.length <= fields.limit && found.length < 1000);
      found.unshift(...page);
    }
    return numbers(found);
  }

  test('go back through the log, and have each call once wherever they are cut', async () => {
    for (const limit of [1, 4]) assert.deepEqual(await allPages({ limit }), numbers(records));
    assert.deepEqual(await allPages({ limit: 2, user: 'dana' }), numbers(records.filter(hasAll({ user: 'dana' }))));
  });

  test('end at the first record, and begin at the last for a number beyond it', async () => {
    assert.deepEqual(await read({ before: 1 }), []);
    assert.deepEqual(numbers(await read({ before: '18446744073709551615', limit: 1 })), numbers(records.slice(-1)));
  });

  test('do not show the intent of a call whose end is on a later page', async () => {
    const held = call(admin, 'one-more__hold', {});
    await slow.waitForCall('hold');
    assertHas((await read({ limit: 1 }))[0], { tool: 'one-more__hold', outcome: 'pending' });
    await call(admin, 'one__echo', { text: 'meanwhile' });
    await call(admin, 'one-more__release', {});
    await held;
    assert.deepEqual(await allPages({ limit: 1, kind: 'call' }), numbers(await read({ limit: 1000, kind: 'call' })));
  });
});

describe('the live tail', () => {
  const isMark = (record) => Object.values(record).every((value) => !value || value === '0');

  test('has an empty record between the past and the live ones, and keeps to the filters', async (t) => {
    const text = freshMark();
    await call(admin, 'one__echo', { text: `past ${text}` });
    const stream = await admin.follow(t, READ, { follow: true, markLive: true, text, outcome: 'ok' });
    await stream.find('the mark', isMark);
    await call(admin, 'one-more__fail', { text });
    await call(admin, 'one-more__echo', { text: 'another' });
    await call(admin, 'one-more__echo', { text: `live ${text}` });
    await stream.find('the live record', ({ result }) => result.startsWith('live'));
    const shown = stream.results.map((record) => (isMark(record) ? 'mark' : record.result));
    assert.deepEqual(shown, [`past ${text}`, 'mark', `live ${text}`]);
  });

  test('has the mark when there is no past, and none unless it is asked for', async (t) => {
    const text = freshMark();
    const [marked, plain] = await Promise.all(
      [true, false].map((markLive) => admin.follow(t, READ, { follow: true, markLive, text })),
    );
    assert.ok(isMark(await marked.find('the mark')));
    await call(admin, 'one__echo', { text });
    assert.equal((await plain.find('the record')).result, text);
    assert.deepEqual((await read({ markLive: true, text })).map(isMark), [false]);
  });

  test('gives a member only their own', async (t) => {
    const text = freshMark();
    const stream = await dana.follow(t, READ, { follow: true, markLive: true, text });
    await stream.find('the mark');
    for (const caller of [admin, dana]) await call(caller, 'one__echo', { text });
    assert.equal((await stream.find('a record', (record) => !isMark(record))).user, 'dana');
  });
});

test('text is found in arguments however their JSON spells it', async () => {
  const spelled = String.raw`{"ms":0,"a":"C:\\Users says \"hi\"","b":"caf\u00e9 at ex.example\/p"}`;
  const { call: id } = await admin.call('GatewayService/CallTool', { name: 'one-more__sleep', arguments: spelled });
  for (const text of ['c:\\users', 'says "hi"', 'CAFÉ', 'ex.example/p', '"ms":0,"a"']) {
    const calls = (await read({ text })).map((record) => record.call);
    assert.deepEqual(calls, [id], text);
  }
});

test('a new user gets none of the records of a removed one of the same name', async () => {
  const { call: id } = await call(await newUser(hub, 'temp'), 'one__echo', { text: 'private' });
  await hub.cli(['user', 'remove', 'temp', '--yes']);
  await hub.cli(['user', 'add', 'temp']);
  const successor = withToken(hub, await hub.token('laptop', '--user', 'temp', '--scope', 'api'));
  assert.deepEqual([await read({}, successor), await read({ call: id }, successor)], [[], []]);
  const own = await call(successor, 'one__echo', { text: 'mine' });
  const calls = (await read({}, successor)).map((record) => record.call);
  assert.deepEqual(calls, [own.call]);
  assert.equal((await read({ call: id })).length, 1);
});

test("a damaged record hides neither older ones nor its call's intent", async (t) => {
  const own = await startHub(t);
  await own.addFixture('fx');
  for (const ms of [0, 1, 2]) await own.cli(['call', 'fx__sleep', JSON.stringify({ ms })]);
  const lines = (await own.cli(['audit', 'export'])).split('\n');
  const [, second, third] = lines.filter((line) => line.includes('fx__sleep') && !line.includes('"intent"'));
  await own.down();
  for (const [line, damaged] of [
    [second, second.replace('"time"', '"tyme"')],
    [third, third.slice(0, -100)],
  ]) {
    const key = `r${JSON.parse(line).seq.toString(16).padStart(16, '0')}`;
    execFileSync('ldb', [`--db=${join(own.home, 'audit')}`, 'put', key, damaged]);
  }
  await own.up();
  const outcomes = (await read({ kind: 'call', since: '1h' }, await apiOf(own))).map(({ outcome }) => outcome);
  assert.deepEqual(outcomes, ['ok', 'pending', 'pending']);
});
