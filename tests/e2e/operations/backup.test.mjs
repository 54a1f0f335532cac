// A backup of a hub in use, restored in another home.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { sharedHub } from '../packages/support/hub.mjs';
import { withToken } from '../packages/support/manifests.mjs';
import { publishWheel } from '../packages/support/python.mjs';
import { release } from '../packages/support/releases.mjs';
import { verifiedLog } from '../permissions/support/audit-log.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { waitFor } from '../support/wait.mjs';
import { newLaptop, newTeamHub, TEAM } from '../team/support/team.mjs';
import { backUp, entriesOf, keyOf } from './support/backups.mjs';
import { configurationOf, errorOf, fixtureCommand, otherMachine, startBare } from './support/hubs.mjs';
import { listed, publishPackage } from './support/published.mjs';

const [SECRET, OWN_SECRET] = ['open-sesame-for-all', 'open-sesame-for-me'];
const ODD_NAME = `${'long '.repeat(30)}é\n.txt`;
const DATABASE = randomBytes(6 << 20);

let token, data;
const hub = sharedHub(async () => {
  const environmentVariables = [withToken('TOKEN')];
  await hub.install(release(hub, 'notes', '1.0.0', { environmentVariables }), 'notes', '--set', `token=${SECRET}`);
  release(hub, 'notes', '2.0.0', { environmentVariables });
  await hub.cli(['update', 'notes']);
  publishWheel(hub.wheels, 'py-tool');
  await hub.install('pypi:py-tool', 'python');
  await hub.cli(['secret', 'set', 'own', '--mine'], { input: OWN_SECRET });
  await hub.cli(['add', 'personal', '--env', 'KEY=${secret:own}', '--', ...fixtureCommand()]);
  await publishPackage(hub, 'published');
  token = await hub.user('dev');
  await hub.cli(['deny', 'notes__fail', '--user', 'dev']);

  data = (await hub.whoami('notes')).env.HOME;
  fs.mkdirSync(join(data, 'empty'));
  fs.writeFileSync(join(data, 'notes.db'), DATABASE);
  fs.writeFileSync(join(data, ODD_NAME), 'odd', { mode: 0o750 });
  fs.symlinkSync(hub.write('outside', 'not the hub’s to keep'), join(data, 'link'));
  for (const folder of ['hosts', 'hubs']) fs.mkdirSync(join(hub.home, folder), { recursive: true });
  fs.writeFileSync(join(hub.home, 'hubs/team.login'), '');
});

describe('a backup taken under calls', () => {
  const endings = [];
  let backup, finishedBefore, revoked, copy, restoring;
  before(async () => {
    const socket = createServer().listen(join(data, 'live.sock'));
    await once(socket, 'listening');
    revoked = await hub.token('lost-laptop');
    const host = await hub.host('modern', { token });
    let [calls, calling] = [0, true];
    const finished = [];
    const callers = Array.from({ length: 4 }, async () => {
      while (calling) finished.push(await host.text('notes__echo', { text: `call-${calls++}-of-dev` }));
    });
    await waitFor('some calls', () => finished.length > 20);
    finishedBefore = [...finished];
    backup = await backUp(hub).finally(() => {
      calling = false;
      socket.close();
    });
    await Promise.all(callers);
    await hub.cli(['token', 'revoke', 'lost-laptop']);

    copy = await otherMachine({ after: (ending) => endings.push(ending) }, hub);
    restoring = await copy.run(['restore', backup.file, ...keyOf(hub)]);
    assert.equal(restoring.status, 0, restoring.stderr);
    assert.ok(!fs.existsSync(join(copy.home, 'admin.sock')), 'the restore started the hub');
    await startBare(copy);
  });
  after(() => Promise.all(endings.map((ending) => ending())));

  test('is a private tar.gz of the state, without the key, a secret or what belongs to the machine', () => {
    const { mode, size } = fs.statSync(backup.file);
    assert.deepEqual([mode & 0o777, Number(backup.bytes), backup.keyFile], [0o600, size, keyOf(hub)[1]]);
    assert.equal(Number(backup.secrets), 2);
    const tops = [...new Set(entriesOf(backup.file).map((path) => path.split('/')[0]))];
    assert.deepEqual([tops[0], tops.slice(1, -1).sort()], ['manifest.json', ['audit', 'data', 'packages', 'store']]);
    const bytes = gunzipSync(fs.readFileSync(backup.file));
    for (const hidden of [fs.readFileSync(backup.keyFile), SECRET, OWN_SECRET, token, 'not the hub’s to keep'])
      assert.ok(!bytes.includes(hidden), `${hidden}`);
  });

  test('has the configuration and the registry', async () => {
    assert.deepEqual(await configurationOf(copy), await configurationOf(hub));
    assert.deepEqual(await listed(copy, ''), ['com.example/published@1.0.0']);
  });

  test('takes the old tokens, under the old rules', async () => {
    const host = await copy.host('legacy', { token });
    assert.equal(await host.text('notes__echo', { text: 'restored' }), 'restored');
    assert.ok(!(await host.toolNames()).includes('notes__fail'));
  });

  test('takes a token that was revoked since, as the restore warned', async () => {
    assert.match(restoring.stderr, /revoked/);
    assert.ok((await (await copy.host('modern', { token: revoked })).toolNames()).length > 0);
  });

  test('runs the servers from its own home with their secrets, and fetches nothing', async (t) => {
    fs.renameSync(hub.packages, `${hub.packages}.away`);
    t.after(() => fs.renameSync(`${hub.packages}.away`, hub.packages));
    const fetched = await hub.npm.requestsDuring(async () => {
      const { env } = await copy.whoami('notes');
      assert.deepEqual([env.TOKEN, env.PACKAGE_VERSION], [SECRET, '2.0.0']);
      assert.ok((await copy.whoami('python')).file.startsWith(copy.packages));
      assert.equal((await copy.whoami('personal')).env.KEY, OWN_SECRET);
      await copy.cli(['rollback', 'notes']);
      assert.equal(await copy.runningVersion('notes'), '1.0.0');
    });
    assert.deepEqual(fetched, []);
  });

  test("has the servers' data, with links as links and no socket", () => {
    const restored = (name = '') => join(data.replace(hub.home, copy.home), name);
    assert.deepEqual(fs.readdirSync(restored()).sort(), fs.readdirSync(data).sort());
    assert.ok(fs.readFileSync(restored('notes.db')).equals(DATABASE));
    assert.equal(fs.statSync(restored(ODD_NAME)).mode & 0o700, 0o700);
    assert.equal(fs.readlinkSync(restored('link')), join(hub.dir, 'outside'));
    assert.equal(fs.statSync(copy.home).mode & 0o777, 0o700);
  });

  test('has every earlier call in an audit log that verifies and goes on', async () => {
    const records = await verifiedLog(copy);
    const recorded = new Set(records.map((record) => record.arguments?.match(/call-\d+-of-dev|restored/)?.[0]));
    for (const text of [...finishedBefore, 'restored']) assert.ok(recorded.has(text), text);
  });
});

test('it says where the key is, and replaces a file only with --yes', async () => {
  const file = hub.write('taken.tar.gz', 'an earlier one', 0o644);
  assert.match(await errorOf(hub, ['backup', 'taken.tar.gz']), /--yes/);
  assert.equal(fs.readFileSync(file, 'utf8'), 'an earlier one');
  const { status, stdout, stderr } = await hub.run(['backup', 'taken.tar.gz', '--yes']);
  assert.deepEqual([status, fs.statSync(file).mode & 0o777], [0, 0o600]);
  assert.ok((stdout + stderr).includes(keyOf(hub)[1]), stdout + stderr);
  assert.match(await errorOf(hub, ['backup', 'no-such-folder/hub.tar.gz']), /no-such-folder/);
});

test('installs are refused while it is packed, and one that is cut short leaves nothing', async (t) => {
  const ballast = join(data, 'ballast');
  fs.writeFileSync(ballast, '');
  fs.truncateSync(ballast, 4 * 2 ** 30);
  t.after(() => fs.rmSync(ballast));
  const folder = fs.mkdtempSync(join(hub.dir, 'cut-'));
  const inHome = fs.readdirSync(hub.home);
  const { child, done } = hub.launch(['backup', join(folder, 'hub.tar.gz')]);
  try {
    // An update that came first would have the backup refused instead.
    await waitFor('the packing', () => fs.existsSync(join(hub.home, 'cache/downloads/backup/archive')));
    assert.match(await errorOf(hub, ['update', 'python']), /backup/);
    assert.match(await errorOf(hub, ['install', 'npm:published', '--as', 'late']), /backup/);
    assert.equal(await hub.runningVersion('notes'), '2.0.0');
  } finally {
    child.kill('SIGINT');
  }
  assert.notEqual((await done).status, 0);
  await waitFor('an update to pass', async () => (await hub.run(['update', 'python'])).status === 0);
  assert.deepEqual([fs.readdirSync(folder), fs.readdirSync(hub.home)], [[], inHome]);
});

test('a member may not make one', async () => {
  const { as } = await addUser(hub, 'member');
  assert.match(await errorOf(hub, ['backup', 'theirs.tar.gz'], as), /only an admin/);
  assert.ok(!fs.readdirSync(hub.dir).some((name) => name.includes('theirs')));
});

test("with --hub the file is written on the laptop, where it can be restored but not to the team's hub", async (t) => {
  const team = await newTeamHub(t).up();
  const laptop = newLaptop(t, team);
  await laptop.login(await team.member('lead', { role: 'admin' }));
  const { file } = await backUp(laptop, ...TEAM);
  const { status, stderr } = await laptop.run(['restore', file, ...TEAM, '--yes']);
  assert.notEqual(status, 0);
  assert.match(stderr, /--hub/);

  await laptop.cli(['restore', file]);
  await laptop.cli(['up', '--listen', '127.0.0.1:0', '--set', 'admin-listen=']);
  for (const flags of [[], TEAM]) assert.match(await laptop.cli(['user', 'list', ...flags]), /^lead\b/m);
});
