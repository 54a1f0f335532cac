// A PostgreSQL cluster of the test's own, from Debian's programs.
import assert from 'node:assert/strict';
import { chownSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freeAddress } from '../../support/ports.mjs';
import { launch } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';
import { PLAIN_USER } from './users.mjs';

const VERSIONS = '/usr/lib/postgresql';

/** Runs until the test `t` ends, and lets the role `tests` in with any password. Returns its address. */
export async function startPostgres(t) {
  const bin = join(VERSIONS, readdirSync(VERSIONS).sort().at(-1), 'bin');
  const dir = mkdtempSync(join(tmpdir(), 'mcphub-postgres-'));
  // It refuses to run as root.
  const { uid } = PLAIN_USER;
  if (uid !== undefined) chownSync(dir, uid, uid);
  const options = { uid, gid: uid, cwd: dir, env: { LC_ALL: 'C' }, timeout: 300_000 };
  const made = await launch(join(bin, 'initdb'), ['-D', dir, '-U', 'tests', '-A', 'trust', '--no-sync'], options).done;
  assert.equal(made.status, 0, made.stderr);

  const address = await freeAddress();
  const [host, port] = address.split(':');
  const server = launch(join(bin, 'postgres'), ['-D', dir, '-F', '-h', host, '-p', port, '-k', ''], options);
  t.after(async () => {
    server.child.kill('SIGINT');
    await server.done;
    rmSync(dir, { recursive: true });
  });
  await waitFor(
    () => `PostgreSQL: ${server.stderr}`,
    () => server.stderr.includes('ready to accept connections'),
  );
  return address;
}
