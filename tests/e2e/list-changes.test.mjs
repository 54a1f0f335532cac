// Hosts hear when the tool list changes.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { ERAS, META } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const CHANGED = 'notifications/tools/list_changed';
const hub = sharedHub();

/** Runs `change` and waits for one more announcement on `stream`. */
async function announced(stream, change) {
  const count = stream.all(CHANGED).length;
  await change();
  await stream.received(CHANGED, count + 1);
}

for (const era of ERAS) {
  test(`a ${era} host hears of an added and a removed server`, async () => {
    const host = await hub.host(era);
    const stream = await host.listen();
    await announced(stream, () => hub.addFixture('passing'));
    assert.ok((await host.toolNames()).includes('passing__echo'));
    await announced(stream, () => hub.cli(['remove', 'passing']));
    assert.deepEqual(await host.tools('passing'), []);
  });

  test(`a ${era} server's new tool is announced to hosts of both eras and can be called`, async () => {
    const name = `growing-${era}`;
    const server = await hub.addFixture(name, ['--era', era], { settings: { changes: 'accept' } });
    if (era === 'modern') await server.waitForMessage('subscriptions/listen');
    for (const hostEra of ERAS) {
      const host = await hub.host(hostEra);
      await announced(await host.listen(), () => host.text(`${name}__grow`, { tool: hostEra }));
      assert.ok((await host.toolNames()).includes(`${name}__${hostEra}`));
      assert.equal(await host.text(`${name}__${hostEra}`), hostEra);
    }
  });

  test(`the official ${era} client follows a change`, async () => {
    let latest = [];
    const onChanged = (_, tools) => (latest = tools ?? latest);
    const client = await hub.sdk(era, { listChanged: { tools: { onChanged, debounceMs: 0 } } });
    await hub.addFixture(`followed-${era}`);
    await waitFor('the new list', () => latest.some(({ name }) => name === `followed-${era}__echo`));
    await client.close();
  });
}

test('a listen stream is acknowledged first, and carries only what was asked for, under its id', async () => {
  const host = await hub.host('modern');
  const uninterested = await host.listen({ notifications: {} });
  const stream = await host.listen({ id: 'watch' });
  await announced(stream, () => hub.addFixture('watched'));
  await host.tools();

  assert.equal(stream.messages[0].method, 'notifications/subscriptions/acknowledged');
  assert.deepEqual(stream.messages[0].params.notifications, { toolsListChanged: true });
  for (const { params } of stream.messages) assert.equal(params._meta[`${META}subscriptionId`], 'watch');
  assert.deepEqual(uninterested.all(CHANGED), []);
});

test('a crash and restart with the same tools announces nothing', async () => {
  await hub.addFixture('steady');
  const host = await hub.host('legacy');
  const stream = await host.listen();
  await host.call('steady__exit');
  await host.text('steady__echo');
  await hub.waitForServer('steady', 'ready');
  assert.deepEqual(stream.all(CHANGED), []);
});
