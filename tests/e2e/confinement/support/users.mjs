// The accounts that a hub is tried under.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';

export const IS_ROOT = process.getuid() === 0;

/** Without a `uid`, a user is the one who runs the tests. */
export const ROOT = { title: 'as root', skip: !IS_ROOT && 'the tests do not run as root' };
export const PLAIN_USER = { title: 'as a plain user', uid: IS_ROOT ? 65534 : undefined };
export const USERS = [ROOT, PLAIN_USER];

export const canRun = (uid, program) => spawnSync(program, ['--version'], { uid, gid: uid, cwd: '/' }).status === 0;

/** The Node that runs the tests may be in a directory that only root can enter. */
export function nodeFor(uid) {
  const node = [process.execPath, '/usr/local/bin/node', '/usr/bin/node'].find((path) => canRun(uid, path));
  return node ?? assert.fail('there is no Node that a plain user can run');
}
