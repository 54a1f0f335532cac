// Backups, as `tar` sees them.
import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';

/** Backs a hub up to a new file, and returns the command's JSON. */
export const backUp = (hub, ...flags) =>
  hub.json(['backup', join(mkdtempSync(join(hub.dir, 'backup-')), 'hub.tar.gz'), ...flags]);

export const keyOf = (hub) => ['--key-file', join(hub.home, 'secret.key')];

export const entriesOf = (file) =>
  execFileSync('tar', ['-tzf', file], { encoding: 'utf8', maxBuffer: 1 << 26 }).trim().split('\n');
