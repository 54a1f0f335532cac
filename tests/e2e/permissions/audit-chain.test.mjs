// What `audit verify` finds, in an export and in the store, and what retention leaves of the chain.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { startHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { assertHas, linesOf, recordsWith, resealed, verifiedLog } from './support/audit-log.mjs';
import { guardedHub } from './support/callers.mjs';
import { addOpenServer, freshMark } from './support/guards.mjs';

const hub = guardedHub(() => addOpenServer(hub, 'fx'));

/** Asserts that `audit verify` fails, and names one of these records. */
async function assertBroken(on, args, ...suspects) {
  const { status, stdout } = await on.run(['audit', 'verify', ...args, '--json']);
  const { intact, fault } = JSON.parse(stdout);
  assert.deepEqual([status, intact], [1, false]);
  assert.match(fault, suspects.length > 0 ? new RegExp(`\\b(${suspects.join('|')})\\b`) : /\S/);
}

const otherUser = (line) => line.replace(/"user":"/, '$&x').replace(/"time":"2/, '"time":"1');

describe('in an export, audit verify', () => {
  let lines;
  const file = join(hub.dir, 'export.jsonl');
  const save = (changed) => writeFileSync(file, changed.map((line) => `${line}\n`).join(''));
  before(async () => {
    const host = await hub.host('modern');
    for (let call = 0; call < 30; call++) await host.text('fx__echo');
    lines = linesOf(await hub.cli(['audit', 'export']));
  });

  test('passes what is unchanged, with no hub', async () => {
    save(lines);
    const home = join(hub.dir, 'no-home');
    const report = await hub.json(['audit', 'verify', file], { env: { MCPHUB_HOME: home } });
    assertHas(report, { intact: true, head: JSON.parse(lines.at(-1)).hash, fault: '' });
    assert.deepEqual([report.records, report.first, report.last].map(Number), [lines.length, 1, lines.length]);
    assert.ok(!existsSync(home));
  });

  test('passes CRLF, a byte order mark and a missing last newline', async () => {
    writeFileSync(file, `\ufeff${lines.join('\r\n')}\r\n`);
    await hub.cli(['audit', 'verify', file]);
    writeFileSync(file, lines.join('\n'));
    await hub.cli(['audit', 'verify', file]);
  });

  const CHANGES = {
    edited: (at) => lines.with(at, otherUser(lines[at])),
    removed: (at) => lines.toSpliced(at, 1),
    doubled: (at) => lines.toSpliced(at, 0, lines[at]),
    'cut short': (at) => lines.with(at, lines[at].slice(0, -20)),
    'given a field after its hash': (at) => lines.with(at, `${lines[at].slice(0, -1)},"user":"other"}`),
    'swapped with its neighbour': (at) => {
      const low = Math.min(at, lines.length - 2);
      return lines.toSpliced(low, 2, lines[low + 1], lines[low]);
    },
  };
  for (const [what, change] of Object.entries(CHANGES)) {
    test(`finds a record that was ${what}: the first, a middle one or the last`, async () => {
      for (const at of [0, 20, lines.length - 1]) {
        save(change(at));
        await assertBroken(hub, [file], at || 'first', at + 1, at + 2);
      }
    });
  }

  test('finds an edit whose own hash was made anew', async () => {
    save(lines.with(20, resealed(otherUser(lines[20]))));
    await assertBroken(hub, [file], 21, 22);
    const { status, stderr } = await hub.run(['audit', 'verify', file]);
    assert.equal(status, 1);
    assert.match(stderr, /^error: [^]*\b2[12]\b/);
  });

  test('fails a file that is empty, missing or something else', async () => {
    for (const content of [[], ['not a record'], ['{}']]) {
      save(content);
      await assertBroken(hub, [file]);
    }
    await hub.fails(['audit', 'verify', join(hub.dir, 'absent.jsonl')]);
  });
});

test('in the store, audit verify finds a record that was edited, removed or reordered', async (t) => {
  const own = await startHub(t, { guarded: true });
  for (const name of ['one', 'two', 'three']) await own.cli(['user', 'add', name]);
  const lines = linesOf(await own.cli(['audit', 'export']));
  const ldb = (...args) => execFileSync('ldb', [`--db=${join(own.home, 'audit')}`, ...args], { encoding: 'utf8' });
  const write = (seq, line) => {
    const key = `r${seq.toString(16).padStart(16, '0')}`;
    return line === null ? ldb('delete', key) : ldb('put', key, line);
  };

  // Each change maps the numbers of records to their new lines, and is undone with the next.
  let undo = [];
  for (const [change, suspects] of [
    [{ 4: otherUser(lines[3]) }, [4]],
    [{ 4: resealed(otherUser(lines[3])) }, [4, 5]],
    [{ 4: null }, [4, 5]],
    [{ 1: null }, [1, 2]],
    [{ 4: lines[4], 5: lines[3] }, [4, 5]],
    [{}, null],
  ]) {
    await own.down();
    for (const seq of undo) write(seq, lines[seq - 1]);
    undo = Object.keys(change).map(Number);
    for (const seq of undo) write(seq, change[seq]);
    await own.up();
    await (suspects ? assertBroken(own, [], ...suspects) : verifiedLog(own));
  }

  await own.down();
  const newest = linesOf(ldb('scan', '--from=r', '--to=s'))
    .at(-1)
    .replace(/^\w+ : /, '');
  const seq = Number(JSON.parse(newest).seq);
  write(seq, otherUser(newest));
  await own.up();
  await assertBroken(own, [], seq);
  await own.down();
  write(seq, null);
  await own.up();
  await assertBroken(own, [], seq);
});

test('retention removes old records and says so, and what is left verifies', async (t) => {
  const own = await startHub(t, { guarded: true });
  assert.match(await own.cli(['config', 'get', 'audit-retention']), /\b90d\b/);
  const [old, kept] = [freshMark(), freshMark()];
  await own.cli(['user', 'add', old]);
  const [{ seq, time }] = await recordsWith(own, old);
  await own.configure({ 'audit-retention': '3s' });
  await waitFor('the record to go', async () => (await recordsWith(own, old)).length === 0);
  assert.ok(Date.now() - Date.parse(time) >= 3000);
  await own.cli(['config', 'unset', 'audit-retention']);
  await own.cli(['user', 'add', kept]);
  await own.down();
  await own.up();

  const log = await verifiedLog(own);
  const prunedThrough = Number(log.findLast((record) => Number(record.prunedThrough) > 0).prunedThrough);
  assert.ok(prunedThrough >= Number(seq));
  assert.equal(Number(log[0].seq), prunedThrough + 1);
  assert.ok(JSON.stringify(log).includes(kept) && !JSON.stringify(log).includes(old));

  // Removing the oldest record by hand does not pass for retention.
  const [file, lines] = [join(own.dir, 'export.jsonl'), linesOf(await own.cli(['audit', 'export']))];
  writeFileSync(file, `${lines.join('\n')}\n`);
  await own.cli(['audit', 'verify', file]);
  writeFileSync(file, `${lines.slice(1).join('\n')}\n`);
  await assertBroken(own, [file], prunedThrough + 1, prunedThrough + 2);
});

test('retention of many records takes them off the disk, and the hub starts again', async (t) => {
  const own = await startHub(t, { guarded: true });
  await addOpenServer(own, 'fx');
  const [host, old] = [await own.host('modern'), randomBytes(8).toString('hex')];
  for (let calls = 0; calls < 60; calls++) await host.text('fx__echo', { text: old });
  const folder = join(own.home, 'audit');
  // A file may go between the listing and the search, which is no match.
  const isOnDisk = () => spawnSync('grep', ['-rqsF', old, folder]).status === 0;
  assert.ok(isOnDisk());
  const [{ time }] = (await recordsWith(own, old)).slice(-1);
  await waitFor('the records to be old', () => Date.now() > Date.parse(time) + 1500);
  await own.configure({ 'audit-retention': '1s' });
  await waitFor('the records to leave the disk', () => !isOnDisk());
  await own.cli(['config', 'unset', 'audit-retention']);
  await own.down();
  await own.up();
  assert.ok(!JSON.stringify(await verifiedLog(own)).includes(old) && !isOnDisk());
});
