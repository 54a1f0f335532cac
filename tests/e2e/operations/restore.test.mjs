// What `restore` refuses, and what it does with the state that is there.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import {
  copyFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { gunzipSync, gzipSync } from 'node:zlib';
import { fingerprint } from '../support/files.mjs';
import { newHub, sharedHub } from '../support/hub.mjs';
import { backUp, keyOf } from './support/backups.mjs';
import { errorOf, fixtureCommand, serverNames, startBare } from './support/hubs.mjs';

const SECRET = 'open-sesame-for-all';
const MARK = 'a line that a server kept';

let file;
const hub = sharedHub(async () => {
  await hub.setSecret('key', SECRET);
  await hub.cli(['add', 'saved', '--env', 'KEY=${secret:key}', '--', ...fixtureCommand()]);
  writeFileSync(join((await hub.whoami('saved')).env.HOME, 'kept.txt'), MARK);
  ({ file } = await backUp(hub));
});

const replacedIn = (of) => readdirSync(of.home).filter((name) => name.startsWith('replaced-'));

describe('a home with state of its own', () => {
  const target = sharedHub(() => target.cli(['add', 'present', '--', ...fixtureCommand()]));
  const state = () => [readdirSync(target.home), fingerprint(target.home)];

  async function refusal(bytes, flags = keyOf(hub)) {
    const given = join(target.dir, 'given.tar.gz');
    writeFileSync(given, bytes);
    const initial = state();
    const error = await errorOf(target, ['restore', given, '--yes', ...flags]);
    assert.deepEqual(state(), initial);
    return error;
  }

  test('is not restored over while its hub runs', async () => {
    assert.match(await errorOf(target, ['restore', file, '--yes', ...keyOf(hub)]), /mcphub down/);
    assert.deepEqual(await serverNames(target), ['present']);
  });

  describe('whose hub is down', () => {
    let packed, plain;
    before(async () => {
      await target.down();
      packed = readFileSync(file);
      plain = gunzipSync(packed);
    });
    const edited = (from, to) => {
      const text = plain.toString('latin1');
      assert.ok(text.replace(from, to) !== text, `the backup has no ${from}`);
      return gzipSync(Buffer.from(text.replace(from, to), 'latin1'));
    };

    test('is not touched by a file that is cut', async () => {
      const lastEntry = plain.lastIndexOf('ustar') - 257;
      for (const bytes of [packed.subarray(0, packed.length >> 1), gzipSync(plain.subarray(0, lastEntry))])
        assert.match(await refusal(bytes), /cut|incomplete|damaged/);
    });

    test('is not touched by a file that was changed', async () => {
      assert.match(await refusal(edited(MARK, MARK.toUpperCase())), /changed|checksum|damaged/);
    });

    test('is not touched by a file that is no backup', async () => {
      const foreign = execFileSync('tar', ['-czf', '-', '-C', import.meta.dirname, 'support']);
      for (const bytes of ['', 'some text', foreign]) assert.match(await refusal(bytes), /not a.* backup/);
    });

    test('is not touched by a backup of a newer format', async () => {
      assert.match(await refusal(edited('"mcphubBackup":1', '"mcphubBackup":2')), /newer/);
    });

    test('is not touched by an entry that leads outside, and neither is that place', async () => {
      const stage = mkdtempSync(join(target.dir, 'stage-'));
      mkdirSync(join(stage, 'data'));
      writeFileSync(join(stage, 'manifest.json'), '{"mcphubBackup":1}');
      writeFileSync(join(stage, 'stray'), '');
      symlinkSync(target.dir, join(stage, 'data/link'));
      const stray = join(target.dir, 'stray');
      for (const name of ['../../stray', 'data/../../../stray', stray, 'data/link/stray', 'secret.key']) {
        const flags = ['--absolute-names', `--transform=s,^stray$,${name},`, '-C', stage];
        const bytes = execFileSync('tar', ['-czf', '-', ...flags, 'manifest.json', 'data', 'stray']);
        assert.match(await refusal(bytes), /outside/, name);
        assert.ok(!existsSync(stray), name);
      }
    });

    test('is not touched without the right key', async () => {
      const wrong = join(target.dir, 'wrong.key');
      writeFileSync(wrong, randomBytes(32), { mode: 0o600 });
      for (const flags of [[], ['--key-file', wrong]])
        assert.match(await refusal(packed, flags), /key[^]*--forget-secrets/);
      assert.match(await refusal(packed, ['--key-file', 'absent.key']), /absent\.key/);
    });

    test('is replaced only with --yes, and its old state is set aside whole', async () => {
      const [store, key] = [fingerprint(join(target.home, 'store')), readFileSync(keyOf(target)[1])];
      assert.match(await errorOf(target, ['restore', file, ...keyOf(hub)]), /--yes/);
      const output = await target.cli(['restore', file, '--yes', ...keyOf(hub)]);
      const [replaced] = replacedIn(target);
      assert.ok(output.includes(replaced), output);
      assert.deepEqual(Object.values(fingerprint(join(target.home, replaced, 'store'))), Object.values(store));
      assert.ok(target.filesWith(key).length > 0, "the old state's key is gone");

      await startBare(target);
      assert.deepEqual([await serverNames(target), (await target.whoami('saved')).env.KEY], [['saved'], SECRET]);
      assert.deepEqual(readdirSync(join(target.home, 'data')), ['saved']);
    });
  });
});

test("the home's own key is tried, and the key's file is remembered", async (t) => {
  const [keyed, named] = [newHub(t), newHub(t)];
  mkdirSync(keyed.home, { mode: 0o700 });
  copyFileSync(keyOf(hub)[1], keyOf(keyed)[1]);
  await keyed.cli(['restore', file]);
  copyFileSync(keyOf(hub)[1], join(named.dir, 'hub.key'));
  await named.cli(['restore', file, '--key-file', 'hub.key']);
  for (const restored of [keyed, named]) {
    await startBare(restored);
    assert.deepEqual([(await restored.whoami('saved')).env.KEY, replacedIn(restored)], [SECRET, []]);
  }
});

test('without the key, --forget-secrets restores the rest', async (t) => {
  const bare = newHub(t);
  assert.match(await errorOf(bare, ['restore', file]), /--key-file/);
  assert.ok(!existsSync(join(bare.home, 'store')));
  await bare.cli(['restore', file, '--forget-secrets']);
  await startBare(bare);
  assert.deepEqual([await bare.secrets(), await serverNames(bare)], [[], ['saved']]);
  await bare.setSecret('key', 'a-new-value');
  assert.equal((await bare.whoami('saved')).env.KEY, 'a-new-value');
});

test('a warning says that a folder which was a link has become a folder', async (t) => {
  const linked = newHub(t);
  await linked.cli(['restore', file, ...keyOf(hub)]);
  const [data, disk] = [join(linked.home, 'data'), join(linked.dir, 'disk')];
  renameSync(data, disk);
  symlinkSync(disk, data);
  const { stderr } = await linked.run(['restore', file, '--yes', ...keyOf(hub)]);
  assert.match(stderr, /^warning: data was a link/m);
  assert.deepEqual([lstatSync(data).isDirectory(), readdirSync(disk)], [true, ['saved']]);
});

test('a hub goes back to its own backup, at its own address', async () => {
  const { endpoint } = hub;
  await hub.cli(['remove', 'saved', '--purge', '--yes']);
  await hub.down();
  await hub.cli(['restore', file, '--yes']);
  await hub.up([]);
  const { env } = await hub.whoami('saved');
  assert.deepEqual([hub.endpoint, env.KEY, readFileSync(join(env.HOME, 'kept.txt'), 'utf8')], [endpoint, SECRET, MARK]);
});
