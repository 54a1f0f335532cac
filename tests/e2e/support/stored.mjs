// Loading what a release stored, from tests/fixtures/format-N. A `format` is N, or a folder below that as `N/FOLDER`.
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT } from './paths.mjs';

export const saved = (format, name) => readFileSync(join(CHECKOUT, `tests/fixtures/format-${format}`, name), 'utf8');
export const credentialsOf = (format) => JSON.parse(saved(format, 'credentials.json'));

export const formatFile = (hub) => join(hub.home, 'store/FORMAT');
export const ldb = (hub, database, args, input) =>
  execFileSync('ldb', [`--db=${join(hub.home, database)}`, ...args], { input, encoding: 'utf8' });

export function restore(hub, format) {
  mkdirSync(hub.home, { mode: 0o700 });
  ldb(hub, 'store', ['load', '--create_if_missing', '--hex'], saved(format, 'store.dump'));
  ldb(hub, 'audit', ['load', '--create_if_missing'], saved(format, 'audit.dump'));
  writeFileSync(formatFile(hub), `${parseInt(format)}\n`);
  writeFileSync(join(hub.home, 'secret.key'), Buffer.from(credentialsOf(format).key, 'hex'), { mode: 0o600 });
  return hub;
}

/** Maps the keys of a dump in hex to their values. */
export function entriesOf(dump) {
  const pairs = [...dump.matchAll(/^0x(\w+) ==> (\w+)$/gm)];
  return Object.fromEntries(pairs.map(([, name, value]) => [Buffer.from(name, 'hex').toString(), value]));
}

/** The records in a dump of the audit log. */
export const recordsIn = (dump) => [...dump.matchAll(/^r\w+ ==> (.*)$/gm)].map(([, line]) => JSON.parse(line));

/** Fills a running `Etcd`. */
export async function restoreEtcd(etcd, format) {
  const put = ([key, value]) => ({
    request_put: { key: btoa(key), value: Buffer.from(value.slice(2), 'hex').toString('base64') },
  });
  await etcd.call('kv/txn', { success: Object.entries(entriesOf(saved(format, 'etcd.dump'))).map(put) });
}

export const rowsOf =
  (hub) =>
  async (command, list, ...fields) =>
    (await hub.json([command, 'list']))[list].map((entry) => fields.map((field) => entry[field]).join(' '));
