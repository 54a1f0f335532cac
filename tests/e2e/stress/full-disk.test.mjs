// A full disk under the store or the hub's own log, and at a start. permissions/audit-durability.test.mjs has the
// audit log's.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { verifiedLog } from '../permissions/support/audit-log.mjs';
import { assertVerdict, freshMark, timesSent } from '../permissions/support/guards.mjs';
import { SmallDiskHub } from '../permissions/support/small-disk.mjs';
import { INFO, LegacyHost } from '../support/hosts.mjs';
import { ERAS, LEGACY } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';

const NO_SPACE = /no space left|disk is full/i;

async function startOnSmallDisk(t, folder) {
  const hub = new SmallDiskHub();
  t.after(() => hub.close());
  await (await hub.mount(folder)).up();
  return { hub, server: await hub.addFixture('fx') };
}

const wordingOf = async (hub) =>
  (await hub.json(['config', 'get', '--server', 'fx', 'description.echo'])).settings[0].value;

test("while the store's disk is full, what needs it is refused with the cause, and other calls pass", async (t) => {
  const { hub, server } = await startOnSmallDisk(t, 'store');
  const { pid } = hub;
  await hub.cli(['once', 'fx__sleep', '--within', '1h']);
  await hub.configure({ 'description.echo': 'kept' }, 'fx');
  const hosts = await Promise.all(ERAS.map((era) => hub.host(era)));
  const { token } = hosts[0];

  // The change is larger than what is left of the last page of the store's log.
  hub.fill();
  const change = ['config', 'set', '--server', 'fx', 'description.echo=lost', `description.big=${'b'.repeat(4096)}`];
  assert.match(await hub.fails(change), NO_SPACE);
  assert.equal(await wordingOf(hub), 'kept');

  const once = { ms: 0, text: freshMark() };
  for (const host of hosts) {
    hub.fill();
    assert.equal(await host.text('fx__echo', { text: 'served' }), 'served');
    assert.match(assertVerdict(await host.call('fx__sleep', once), 'refused'), NO_SPACE);
  }
  assert.equal(timesSent(server, once.text), 0);
  const params = { protocolVersion: LEGACY, capabilities: {}, clientInfo: INFO };
  assert.match((await new LegacyHost(hub, { token }).error('initialize', params)).message, NO_SPACE);

  hub.free();
  await waitFor('a change to pass', async () => (await hub.run(['user', 'add', 'later'])).status === 0);
  assertVerdict(await (await hub.host('legacy')).call('fx__sleep', once), 'ran');
  assert.equal((await hub.status()).pid, pid);

  await hub.kill();
  await hub.up([]);
  assert.equal(await wordingOf(hub), 'kept');
  assert.match(await hub.cli(['user', 'list']), /later/);
  assertVerdict(await hosts[0].call('fx__sleep', once), 'duplicate');
});

test("while the disk of the hub's own log is full, calls and changes pass", async (t) => {
  const { hub } = await startOnSmallDisk(t, 'logs');
  const host = await hub.host('modern');
  await hub.configure({ 'log-level': 'debug' });
  hub.fill();
  const texts = Array.from({ length: 100 }, freshMark);
  assert.deepEqual(await Promise.all(texts.map((text) => host.text('fx__echo', { text }))), texts);
  await hub.cli(['restart', 'fx']);
  await verifiedLog(hub);
});

test('a hub that is killed on a full disk says why it cannot start, and then starts with nothing lost', async (t) => {
  const { hub } = await startOnSmallDisk(t, '.');
  const host = await hub.host('legacy');
  await hub.configure({ 'description.echo': 'kept' }, 'fx');
  const text = await host.text('fx__echo', { text: freshMark() });
  hub.fill();
  await hub.kill();
  hub.fill();
  assert.match(await hub.fails(['up']), NO_SPACE);

  hub.free();
  await hub.up([]);
  assert.equal(await wordingOf(hub), 'kept');
  assert.ok((await verifiedLog(hub)).some(({ result }) => result === text));
  assert.equal(await host.text('fx__echo', { text: 'same session' }), 'same session');
});
