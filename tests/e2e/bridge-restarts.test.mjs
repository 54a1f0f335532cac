// The bridge starts the hub, and rides out its restarts.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { startHub } from './support/hub.mjs';
import { ANSWERS_ALL, form } from './support/questions.mjs';
import { ERAS, META } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const URI = 'docs://all/1';
const UPDATED = 'notifications/resources/updated';

async function setUp(t) {
  const hub = await startHub(t);
  return { hub, server: await hub.addFixture('kept', ['--resource', URI], { settings: { changes: 'accept' } }) };
}

for (const era of ERAS) {
  describe(`the bridge of a ${era} host`, { concurrency: 2 }, () => {
    test('starts the hub, with no environment, and leaves it running', async (t) => {
      const { hub } = await setUp(t);
      await hub.down();
      const bridge = await hub.bridge(era, { env: {}, args: ['--home', hub.home] }).open();
      assert.equal(await bridge.text('kept__echo', { text: 'woken' }), 'woken');
      await bridge.close();
      assert.equal((await hub.server('kept')).state, 'ready');
    });

    test('shares one hub with others that start at the same moment', async (t) => {
      const { hub } = await setUp(t);
      await hub.down();
      const bridges = await Promise.all([1, 2, 3].map(() => hub.bridge(era).open()));
      const pids = await Promise.all(bridges.map(async (bridge) => JSON.parse(await bridge.text('kept__whoami')).pid));
      assert.equal(new Set(pids).size, 1);
    });

    test('carries on, with its subscriptions, when the hub comes back on another port', async (t) => {
      const { hub, server } = await setUp(t);
      const bridge = await hub.bridge(era).open();
      const id = await server.subscribedBy(URI, () => bridge.watch(URI));
      await server.subscribedBy(URI, async () => {
        await hub.down();
        await hub.up();
      });

      await bridge.text('kept__touch', { uri: URI });
      const { params } = await bridge.received(UPDATED);
      const changes = bridge.all('notifications/tools/list_changed').length;
      await bridge.text('kept__grow', { tool: 'new' });
      await bridge.received('notifications/tools/list_changed', changes + 1);
      if (era === 'legacy') return;
      assert.equal(params._meta[`${META}subscriptionId`], id);
      assert.deepEqual([bridge.responses(id), bridge.all('notifications/subscriptions/acknowledged').length], [[], 1]);
    });

    test('reports an unknown outcome at kill -9 of the hub, repeats nothing, and starts it again', async (t) => {
      const { hub, server } = await setUp(t);
      const bridge = await hub.bridge(era).open();
      await server.subscribedBy(URI, () => bridge.watch(URI));
      const id = bridge.sendCall('kept__hold');
      await server.waitForCall('hold');

      await server.subscribedBy(URI, async () => {
        await hub.kill();
        const { error, result } = await bridge.response(id);
        assert.match(JSON.stringify(error ?? (result.isError && result.content)), /unknown/i);
        assert.equal(await bridge.text('kept__echo', { text: 'next' }), 'next');
      });
      await bridge.text('kept__touch', { uri: URI });
      await bridge.received(UPDATED);
      assert.deepEqual([server.calls('hold').length, bridge.responses(id).length], [1, 1]);
    });

    test('ends with its input while the hub is down, and does not start it for that', async (t) => {
      const { hub } = await setUp(t);
      const bridge = await hub.bridge(era).open();
      await bridge.watch(URI);
      await hub.down();
      await bridge.close();
      assert.equal((await hub.run(['status'])).status, 1);
    });
  });
}

test("a legacy host's session is opened again if the hub has lost it", async (t) => {
  const { hub, server } = await setUp(t);
  await hub.configure({ 'session-ttl': '1s' });
  const bridge = await hub.bridge('legacy').open();
  await server.subscribedBy(URI, () => bridge.watch(URI));
  await hub.kill();
  const start = performance.now();
  await waitFor('the session to expire', () => performance.now() - start > 2100);

  await server.subscribedBy(URI, () => bridge.text('kept__echo'));
  await bridge.text('kept__touch', { uri: URI });
  await bridge.received(UPDATED);
});

test("a legacy host's open question is cancelled at kill -9 of the hub", async (t) => {
  const { hub } = await setUp(t);
  const bridge = await hub.bridge('legacy', { capabilities: ANSWERS_ALL }).open();
  const id = bridge.sendCall('kept__play', { steps: [{ ask: { who: form() } }] });
  const question = await bridge.received('elicitation/create');
  await hub.kill();
  assert.match((await bridge.response(id)).error.message, /outcome is unknown/);
  assert.deepEqual(bridge.all('notifications/cancelled').map(({ params }) => params.requestId), [question.id]);
});
