// The key that secrets are encrypted with.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { newHub } from './support/hub.mjs';

const LISTEN = ['--listen', '127.0.0.1:0'];
const ownKey = (hub) => join(hub.home, 'secret.key');
const newKey = (hub, name) => hub.write(name, randomBytes(32), 0o600);

/** Starts the hub, gives it a secret and a server that uses it, and stops it. */
async function storeSecret(hub, flags = []) {
  await hub.up([...LISTEN, ...flags]);
  await hub.setSecret('kept', 'open-sesame');
  await hub.addFixture('user', [], { addFlags: ['--env', 'KEY=${secret:kept}'] });
  await hub.down();
}

async function assertReadable(hub) {
  await hub.up();
  assert.equal((await hub.whoami('user')).env.KEY, 'open-sesame');
}

const refusedStart = (hub, ...flags) => hub.fails(['up', ...LISTEN, ...flags]);

describe('the key', { concurrency: 2 }, () => {
  test("is by default the home's own, private, and never made anew while secrets need it", async (t) => {
    const hub = await newHub(t);
    await storeSecret(hub);
    const { mode, size } = statSync(ownKey(hub));
    assert.deepEqual([mode & 0o777, size], [0o600, 32]);

    renameSync(ownKey(hub), join(hub.dir, 'aside'));
    const error = await refusedStart(hub);
    for (const part of [/secret\.key/, /--forget-secrets/]) assert.match(error, part);
    assert.equal(existsSync(ownKey(hub)), false);
    renameSync(join(hub.dir, 'aside'), ownKey(hub));
    await assertReadable(hub);
  });

  test('comes from --key-file, which is remembered and not copied', async (t) => {
    const hub = await newHub(t);
    const key = readFileSync(newKey(hub, 'outside.key'));
    await storeSecret(hub, ['--key-file', 'outside.key']);
    assert.deepEqual([existsSync(ownKey(hub)), hub.filesWith(key)], [false, []]);
    await assertReadable(hub);
  });

  test('if wrong or missing, refuses the start and is not remembered', async (t) => {
    const hub = await newHub(t);
    await storeSecret(hub, ['--key-file', newKey(hub, 'right.key')]);
    assert.match(await refusedStart(hub, '--key-file', newKey(hub, 'wrong.key')), /wrong\.key/);
    assert.match(await refusedStart(hub, '--key-file', 'absent.key'), /absent\.key/);
    await assertReadable(hub);
  });

  test('must have 32 bytes that no one else can read', async (t) => {
    const hub = await newHub(t);
    for (const size of [0, 31, 64]) {
      assert.match(await refusedStart(hub, '--key-file', hub.write('odd.key', randomBytes(size), 0o600)), /\b32\b/);
    }
    const open = newKey(hub, 'open.key');
    chmodSync(open, 0o644);
    assert.match(await refusedStart(hub, '--key-file', open), /600/);
  });

  test('comes from a systemd credential, wherever that is mounted', async (t) => {
    const hub = await newHub(t);
    const [first, second] = [join(hub.dir, 'first'), join(hub.dir, 'second')];
    mkdirSync(first);
    writeFileSync(join(first, 'mcphub-key'), randomBytes(32), { mode: 0o400 });
    hub.env.CREDENTIALS_DIRECTORY = first;
    await storeSecret(hub);
    assert.equal(existsSync(ownKey(hub)), false);

    hub.env.CREDENTIALS_DIRECTORY = undefined;
    await refusedStart(hub);
    renameSync(first, second);
    hub.env.CREDENTIALS_DIRECTORY = second;
    await assertReadable(hub);
  });

  test('may change while no secret is stored', async (t) => {
    const hub = await newHub(t);
    await hub.up();
    await hub.setSecret('brief', 'some-value');
    await hub.cli(['secret', 'remove', 'brief']);
    await hub.down();
    await storeSecret(hub, ['--key-file', newKey(hub, 'later.key')]);
    await assertReadable(hub);
  });

  test('once lost, is got past with --forget-secrets, which keeps the servers', async (t) => {
    const hub = await newHub(t);
    await storeSecret(hub);
    rmSync(ownKey(hub));
    await hub.up([...LISTEN, '--forget-secrets']);
    assert.deepEqual(await hub.secrets(), []);
    const { status, stdout, stderr } = await hub.run(['call', 'user__whoami']);
    assert.equal(status, 1);
    assert.match(stdout + stderr, /\bkept\b/);

    await hub.setSecret('kept', 'open-sesame');
    assert.equal((await hub.whoami('user')).env.KEY, 'open-sesame');
    await hub.down();
    await assertReadable(hub);
  });
});
