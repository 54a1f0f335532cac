// Each kind of package is installed at one node, and then runs on another, which has to get the same by itself.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { sharedHub } from '../packages/support/hub.mjs';
import { publishWheel } from '../packages/support/python.mjs';
import { bundle } from '../packages/support/zip.mjs';
import { Cluster } from './support/cluster.mjs';

const cluster = new Cluster();
const [installer] = cluster.nodes;

// The first node is the owner's home. It is down during each install, so what it finds later is no longer the newest.
const home = sharedHub(async () => {
  await Promise.all([cluster.etcd.start(), home.down()]);
  await home.up(cluster.joining({ name: 'home' }));
  await home.cli(['allow', '*']);
});
after(() => cluster.close());

async function installWhileHomeIsDown(source, name, moveOn) {
  if (!installer.pid) {
    installer.env = { ...home.env, MCPHUB_HOME: installer.home };
    await installer.up(cluster.joining(installer));
  }
  await home.down();
  await installer.cli(['install', source, '--as', name, '--yes']);
  moveOn();
  await home.up();
}

test('a Python package and its dependency keep their versions', async () => {
  publishWheel(home.wheels, 'py-part', '1.0.0', { scripts: [] });
  publishWheel(home.wheels, 'py-whole', '1.0.0', { requires: ['py-part'] });
  await installWhileHomeIsDown('pypi:py-whole', 'python', () => {
    for (const name of ['py-part', 'py-whole']) publishWheel(home.wheels, name, '2.0.0');
  });
  const { file, env } = await home.whoami('python');
  assert.ok(file.startsWith(home.packages), file);
  assert.equal(env.PACKAGE_VERSION, '1.0.0');
  assert.ok(readdirSync(join(file, '..')).includes('py_part-1.0.0.dist-info'));
});

test('an image keeps its digest', async () => {
  const image = 'images.invalid/moving:latest';
  const digest = home.engine.publish(image, '1.0.0');
  await installWhileHomeIsDown(`oci:${image}`, 'image', () => home.engine.publish(image, '2.0.0'));
  assert.equal(await home.runningVersion('image'), '1.0.0');
  assert.ok(home.engine.calls('pull').some(({ args }) => args[1].endsWith(digest)));
});

test('a bundle is downloaded again', async () => {
  await installWhileHomeIsDown(home.site.put('/same.mcpb', bundle('same')), 'same', () => {});
  assert.equal(await home.runningVersion('same'), '1.0.0');
});

test('a bundle whose bytes have changed is not run', async () => {
  const url = home.site.put('/swapped.mcpb', bundle('swapped'));
  await installWhileHomeIsDown(url, 'swapped', () => home.site.put('/swapped.mcpb', bundle('another')));
  assert.match(await home.fails(['start', 'swapped']), /node 'home' could not install[^]*hash/);
});
