// Tasks, which are relayed within an era and belong to the client that made them.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { filledIn, form } from './support/questions.mjs';
import { ERAS, META } from './support/revisions.mjs';

const EXTENSION = `${META}tasks`;
const CAPABILITIES = { legacy: {}, modern: { elicitation: {}, extensions: { [EXTENSION]: {} } } };
const METHODS = { legacy: ['get', 'result', 'cancel'], modern: ['get', 'update', 'cancel'] };
const TRANSPORTS = ['stdio', 'http'];

const servers = {};
const hub = sharedHub(async () => {
  for (const era of ERAS) {
    for (const transport of TRANSPORTS) {
      const name = `${era}-${transport}`;
      servers[name] = await hub.addFixture(name, ['--era', era, '--tasks'], {
        transport,
        settings: { instances: 'shared' },
      });
    }
  }
});

const hostOf = (era, options) => hub.host(era, { capabilities: CAPABILITIES[era], ...options });
const request = (host, verb, taskId, more) => host.send(`tasks/${verb}`, { taskId, ...more }).result();

/** Calls the fixture's tool `job` as a task, and returns the task's id. */
async function start(host, server, args = {}) {
  const task = host.session ? { ttl: 60_000 } : undefined;
  const result = await host.send('tools/call', { name: `${server}__job`, arguments: args, task }).result();
  if (!host.session) assert.equal(result.resultType, 'task');
  return (result.task ?? result).taskId;
}

async function outputOf(host, taskId) {
  return textOf(host.session ? await request(host, 'result', taskId) : (await request(host, 'get', taskId)).result);
}

for (const era of ERAS) {
  describe(`a ${era} task`, () => {
    test("is followed to its result under an id of the hub's, on each server", async () => {
      const host = await hostOf(era);
      const names = TRANSPORTS.map((transport) => `${era}-${transport}`);
      const ids = await Promise.all(names.map((name) => start(host, name, { text: name })));
      assert.equal(new Set([...ids, 'task-1']).size, 3);
      for (const [index, id] of ids.entries()) {
        const { taskId, status } = await request(host, 'get', id);
        assert.deepEqual([taskId, status], [id, 'working']);
        await host.text(`${names[index]}__release`);
        assert.equal((await request(host, 'get', id)).status, 'completed');
        assert.equal(await outputOf(host, id), names[index]);
      }
    });

    test('is cancelled', async () => {
      const host = await hostOf(era);
      const id = await start(host, `${era}-http`);
      assert.equal((await request(host, 'cancel', id)).taskId, era === 'legacy' ? id : undefined);
      assert.equal((await request(host, 'get', id)).status, 'cancelled');
    });

    test('is unknown to another user or client, and under the id that the server gave it', async () => {
      const server = servers[`${era}-stdio`];
      const host = await hostOf(era);
      const id = await start(host, server.name);
      await hub.cli(['user', 'add', `stranger-${era}`]);
      const tokens = [await hub.token('test-host', '--user', `stranger-${era}`), await hub.token(`other-${era}`)];
      const others = await Promise.all(tokens.map((token) => hostOf(era, { token })));
      const heard = () => server.received().filter(({ method }) => method?.startsWith('tasks/')).length;
      const before = heard();

      for (const [caller, taskId] of [...others.map((other) => [other, id]), [host, 'task-1']]) {
        for (const verb of METHODS[era]) {
          const params = { taskId, inputResponses: verb === 'update' ? {} : undefined };
          assert.equal((await caller.error(`tasks/${verb}`, params)).code, -32602, verb);
        }
      }
      assert.equal(heard(), before);
      assert.equal((await request(await hostOf(era), 'get', id)).status, 'working');
    });

    test('is not made by a server of the other era', async () => {
      const name = `${ERAS.find((other) => other !== era)}-stdio__job`;
      const host = await hostOf(era);
      assert.equal(await host.text(name), 'no task');
    });

    test('is not offered by a tool of the other era', async () => {
      const name = `${ERAS.find((other) => other !== era)}-stdio__job`;
      const host = await hostOf(era);
      const { execution } = (await host.tools()).find((tool) => tool.name === name);
      assert.equal(execution?.taskSupport ?? 'forbidden', 'forbidden');
    });

    test('is not made for a host that did not ask for one', async () => {
      assert.equal(await (await hub.host(era)).text(`${era}-stdio__job`), 'no task');
    });
  });
}

test("tasks/result waits for the end, and names the task by the hub's id; no status is announced", async () => {
  const host = await hostOf('legacy');
  const stream = await host.listen();
  const taskId = await start(host, 'legacy-stdio', { text: 'late' });
  const count = servers['legacy-stdio'].received('tasks/result').length;
  const waiting = host.send('tasks/result', { taskId });
  await servers['legacy-stdio'].waitForMessage('tasks/result', count + 1);
  const release = await host.sendCall('legacy-stdio__release').finished();

  const result = await waiting.result();
  assert.deepEqual([textOf(result), result._meta[`${META}related-task`]], ['late', { taskId }]);
  for (const exchange of [stream, waiting, release]) assert.deepEqual(exchange.all('notifications/tasks/status'), []);
});

test("tasks/list has the client's tasks on all servers, and no others", async () => {
  const host = await hostOf('legacy', { token: await hub.user('lister') });
  const listed = async () => (await host.pages('tasks/list')).flatMap(({ tasks }) => tasks.map(({ taskId }) => taskId));
  await start(await hostOf('legacy'), 'legacy-stdio');
  assert.deepEqual(await listed(), []);
  const ids = [await start(host, 'legacy-stdio'), await start(host, 'legacy-http')];
  assert.deepEqual((await listed()).sort(), ids.sort());
});

test("a modern task's question is labelled, and answered with tasks/update", async () => {
  const host = await hostOf('modern');
  const id = await start(host, 'modern-http', { ask: { who: form('Who?') } });
  const { status, inputRequests } = await request(host, 'get', id);
  await request(host, 'update', id, { inputResponses: { who: filledIn() } });
  assert.deepEqual(JSON.parse(await outputOf(host, id)), { who: filledIn() });
  assert.deepEqual([status, inputRequests], ['input_required', { who: form('[modern-http] Who?') }]);
});

test('tasks are offered only where a server of that era has them', async (t) => {
  const own = await startHub(t);
  const offered = async (path) => {
    const [legacy, modern] = await Promise.all(
      ERAS.map(async (era) => (await (await own.host(era, { path })).describe()).capabilities),
    );
    assert.deepEqual([legacy.extensions?.[EXTENSION], modern.tasks], [undefined, undefined]);
    return [legacy.tasks?.requests.tools.call && 'legacy', modern.extensions?.[EXTENSION] && 'modern'].filter(Boolean);
  };
  await own.addFixture('plain');
  assert.deepEqual(await offered(), []);
  await own.addFixture('old', ['--tasks']);
  assert.deepEqual(await offered(), ['legacy']);
  assert.equal((await own.host('legacy', { revision: '2025-06-18' })).greeting.capabilities.tasks, undefined);
  await own.addFixture('new', ['--era', 'modern', '--tasks']);
  assert.deepEqual(await offered(), ERAS);
  assert.deepEqual(await offered('/servers/new/mcp'), ['modern']);
  assert.deepEqual(await offered('/servers/plain/mcp'), []);
});

test("a remote modern server's task outlasts a restart of the hub", async () => {
  const host = await hostOf('modern');
  const id = await start(host, 'modern-http', { text: 'kept' });
  await hub.down();
  await hub.up();
  await host.text('modern-http__release');
  assert.equal(await outputOf(host, id), 'kept');
});

test("a task that was lost with its process is not taken for another user's new one", async () => {
  await hub.addFixture('renumbering', ['--tasks'], { settings: { instances: 'shared' } });
  const [host, other] = [await hostOf('legacy'), await hostOf('legacy', { token: await hub.user('successor') })];
  const taskId = await start(host, 'renumbering');
  await hub.cli(['restart', 'renumbering']);
  await start(other, 'renumbering', { text: 'private' });
  await other.text('renumbering__release');
  await host.error('tasks/result', { taskId });
});
