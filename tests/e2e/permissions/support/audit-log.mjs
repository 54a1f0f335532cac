// Reading a hub's audit log, and checking its chain without the hub's help.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';

export const linesOf = (text) => text.split('\n').slice(0, -1);
export const recordsOf = (text) => linesOf(text).map((line) => JSON.parse(line));

/** What `mcphub audit` shows. */
export const query = async (hub, flags = [], options = undefined) =>
  recordsOf(await hub.cli(['audit', ...flags, '--json'], options));

/** The records of the last hour that have `mark` in them. */
export const recordsWith = async (hub, mark) =>
  (await query(hub, ['--since', '1h'])).filter((record) => JSON.stringify(record).includes(mark));

const bodyOf = (line) => line.slice(0, line.lastIndexOf(',"hash":'));
const hashOf = (line) => createHash('sha256').update(bodyOf(line)).digest('hex');

/** The line with the hash that its present contents have. */
export const resealed = (line) => `${bodyOf(line)},"hash":"${hashOf(line)}"}`;

/** Exports the log, checks its chain as docs/audit.md defines it, and has the hub verify it too. */
export async function verifiedLog(hub) {
  const lines = linesOf(await hub.cli(['audit', 'export']));
  const records = lines.map((line) => JSON.parse(line));
  for (const [at, { seq, previous, hash }] of records.entries()) {
    assert.equal(hash, hashOf(lines[at]), lines[at]);
    if (at > 0) assert.deepEqual([Number(seq), previous], [Number(records[at - 1].seq) + 1, records[at - 1].hash]);
  }
  assert.equal((await hub.json(['audit', 'verify'])).intact, true);
  return records;
}

/** Asserts that `record` has these fields, whatever else it has. */
export function assertHas(record, expected) {
  const actual = Object.fromEntries(Object.keys(expected).map((key) => [key, record?.[key]]));
  assert.deepEqual(actual, expected);
}
