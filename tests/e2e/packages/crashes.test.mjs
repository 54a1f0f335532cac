// kill -9 of the hub at each step of an install or an update.
import assert from 'node:assert/strict';
import { readdirSync, rmSync, watch } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { descendantsOf, waitUntilEnded } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { startHub } from './support/hub.mjs';
import { packaged, packageOf, withToken } from './support/manifests.mjs';
import { isTarball } from './support/npm.mjs';
import { release } from './support/releases.mjs';
import { bundle, sha256 } from './support/zip.mjs';

const environmentVariables = [withToken('TOKEN')];
// The fixture's record is in the directory that the command runs in.
const INSTALL = ['install', 'com.example/victim', '--set', 'token=open-sesame', '--write', '.'];
const UPDATE = ['update', 'victim'];

/** Each publishes a version and makes its install stall, and returns how to wait for that and how to end it. */
const STEPS = {
  'the registry is asked': (hub, version) => {
    release(hub, 'victim', version, { environmentVariables });
    return hub.registry.hold();
  },
  'the package is downloaded': (hub, version) => {
    release(hub, 'victim', version, { environmentVariables });
    return hub.npm.hold(isTarball);
  },
  'the new version is tried': (hub, version) => {
    const fixture = hub.fixture('victim', ['--hang-if', hub.write('hang', '')]);
    release(hub, 'victim', version, { environmentVariables, flags: fixture.command.slice(2) });
    let processes;
    return {
      reached: async () => {
        await waitFor('the trial', () => fixture.pids().length > 0);
        processes = descendantsOf(hub.pid);
      },
      release: async () => {
        await waitUntilEnded(...processes);
        rmSync(join(hub.dir, 'hang'));
      },
    };
  },
};

async function crashDuring(hub, args, stall) {
  const running = hub.launch(args);
  await stall.reached(running);
  await hub.kill();
  const { status } = await running.done;
  await stall.release?.();
  await hub.up();
  return status;
}

async function assertNothingInstalled(hub) {
  await waitFor(
    () => `the leftovers to go: ${hub.packageFiles().slice(0, 5)}`,
    () => hub.packageFiles().length === 0,
  );
  assert.deepEqual([(await hub.status()).servers, await hub.secrets()], [[], []]);
}

async function assertWorks(hub, version, folders) {
  const { env } = await hub.whoami('victim');
  assert.deepEqual([env.PACKAGE_VERSION, env.TOKEN], [version, 'open-sesame']);
  const left = () => readdirSync(join(hub.packages, 'victim')).join();
  await waitFor(
    () => `only ${folders} to be left, not ${left()}`,
    () => left() === folders.join(),
  );
}

describe('kill -9', { concurrency: 2 }, () => {
  for (const [step, stallAt] of Object.entries(STEPS)) {
    test(`while ${step} leaves nothing of an install, and the old version of an update`, async (t) => {
      const hub = await startHub(t);
      assert.equal(await crashDuring(hub, INSTALL, stallAt(hub, '1.0.0')), 1);
      await assertNothingInstalled(hub);

      release(hub, 'victim', '1.1.0', { environmentVariables });
      await hub.cli(INSTALL);
      rmSync(join(hub.dir, 'victim.record'), { force: true });
      assert.equal(await crashDuring(hub, UPDATE, stallAt(hub, '2.0.0')), 1);
      await assertWorks(hub, '1.1.0', ['1.1.0']);
      await hub.cli(UPDATE);
      await assertWorks(hub, '2.0.0', ['1.1.0', '2.0.0']);
    });
  }

  test('around the switch leaves one whole version', async (t) => {
    const hub = await startHub(t);
    const record = hub.write('record', '');
    function publish(version) {
      const bytes = bundle('victim', { version, flags: ['--record', record] });
      const url = hub.site.put(`/victim-${version}.mcpb`, bytes);
      const entry = packageOf('mcpb', url, { version, fileSha256: sha256(bytes), environmentVariables });
      hub.registry.publish(packaged('victim', entry, { version }));
    }
    /** The fixture records its start and each message, and the last of those comes just before the switch. */
    const afterRecords = (count) => ({
      reached: (running) =>
        new Promise((resolve) => {
          const watcher = watch(record, () => --count === 0 && resolve());
          running.done.then(resolve).finally(() => watcher.close());
        }),
    });

    let folders = ['1.0.0'];
    publish('1.0.0');
    await hub.cli(INSTALL);
    for (const count of [2, 3, 4, 5, 6, 7]) {
      const [old, next] = [folders.at(-1), `${count}.0.0`];
      publish(next);
      const status = await crashDuring(hub, UPDATE, afterRecords(count));
      const { version } = await hub.server('victim');
      assert.ok(version === next || (version === old && status !== 0), version);
      if (version === next) folders = [old, next];
      await assertWorks(hub, version, folders);
    }
  });

  test('of the command alone ends its install, and frees the name', async (t) => {
    const hub = await startHub(t);
    const stall = STEPS['the package is downloaded'](hub, '1.0.0');
    const running = hub.launch(INSTALL);
    await stall.reached();
    running.child.kill('SIGKILL');
    await running.done;
    await assertNothingInstalled(hub);
    stall.release();
    await hub.cli(INSTALL);
    await assertWorks(hub, '1.0.0', ['1.0.0']);
  });
});
