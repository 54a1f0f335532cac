// What `cmake --install` puts under a prefix works alone, for any user.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, mkdtempSync, readlinkSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { startHub } from './support/hub.mjs';
import { BUILD_DIR, CHECKOUT, FIXTURE_DIR } from './support/paths.mjs';
import { readProc } from './support/processes.mjs';

const NOBODY = 65534;

const prefix = realpathSync(mkdtempSync(join(tmpdir(), 'mcphub-prefix-')));
const bin = join(prefix, 'bin');

before(() => {
  execFileSync('cmake', ['--install', BUILD_DIR, '--prefix', prefix]);
  cpSync(FIXTURE_DIR, join(prefix, 'fixture'), { recursive: true });
  execFileSync('chmod', ['-R', 'a+rX', prefix]);
});
after(() => rmSync(prefix, { recursive: true, force: true }));

/** Adds the copy of the fixture server, and returns what it says of itself through the endpoint. */
async function serveFixture(hub, node) {
  await hub.cli(['add', 'copy', '--', node, join(prefix, 'fixture/main.mjs')]);
  return JSON.parse(await (await hub.host('modern')).text('copy__whoami'));
}

test('the installed programs serve a call with nothing from the checkout', async (t) => {
  const hub = await startHub(t, { bin });
  const { parent: keeper } = await serveFixture(hub, process.execPath);
  for (const pid of [hub.pid, keeper]) {
    assert.ok(readlinkSync(`/proc/${pid}/exe`).startsWith(`${prefix}/`));
    const mapped = readProc(pid, 'maps').split('\n');
    assert.deepEqual(mapped.filter((line) => line.includes(` ${CHECKOUT}/`) || line.includes(` ${BUILD_DIR}/`)), []);
  }
});

test('a plain user runs a hub', { skip: process.getuid() !== 0 && 'all tests already run as one' }, async (t) => {
  // The Node that runs the tests may be in a directory that only root can enter.
  const node = [process.execPath, '/usr/local/bin/node', '/usr/bin/node'].find(
    (path) => spawnSync(path, ['--version'], { uid: NOBODY, gid: NOBODY, cwd: prefix }).status === 0,
  );
  assert.ok(node, 'there is no Node that a plain user can run');
  const env = { HOME: '/nonexistent', USER: 'nobody', LOGNAME: 'nobody', PATH: '/usr/local/bin:/usr/bin:/bin' };
  const hub = await startHub(t, { bin, uid: NOBODY, env });

  assert.equal((await serveFixture(hub, node)).uid, NOBODY);
  assert.equal(statSync(hub.home).uid, NOBODY);
  await hub.cli(['restart', 'copy']);
  assert.equal(await hub.cli(['call', 'copy__echo', '{"text":"unprivileged"}']), 'unprivileged\n');
});
