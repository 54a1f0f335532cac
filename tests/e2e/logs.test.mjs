// Log messages and progress.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { signal } from './support/processes.mjs';
import { ANSWERS_ALL, form } from './support/questions.mjs';
import { ERAS, META } from './support/revisions.mjs';

const LOG = 'notifications/message';
const EACH_LEVEL = ['debug', 'info', 'error'].map((level) => ({ log: level, data: level }));
const SERVERS = ERAS.flatMap((era) => ['stdio', 'http'].map((transport) => [`${era}-${transport}`, era, transport]));

const hub = sharedHub(async () => {
  for (const [name, era, transport] of SERVERS) {
    await hub.addFixture(name, ['--era', era, '--logging', '--prompt', 'play'], { transport });
  }
});
const atLevel = (level) => ({ _meta: { [`${META}logLevel`]: level } });

for (const [name, serverEra, transport] of SERVERS) {
  describe(`from a ${serverEra} server on ${transport}`, () => {
    const tool = `${name}__play`;

    test('a modern host gets logs only at the level that its request names', async () => {
      const host = await hub.host('modern');
      const stream = await host.listen();
      assert.deepEqual((await host.play(tool, EACH_LEVEL, atLevel('info'))).logs, ['info', 'error']);
      assert.deepEqual((await host.play(tool, EACH_LEVEL)).logs, []);
      assert.deepEqual((await host.play(tool, EACH_LEVEL, atLevel('debug'))).logs, ['debug', 'info', 'error']);
      assert.deepEqual(stream.all(LOG), []);
    });

    test('a legacy host gets all logs until it sets a level, which is its own', async () => {
      const [quiet, other] = [await hub.host('legacy'), await hub.host('legacy')];
      assert.deepEqual(await quiet.send('logging/setLevel', { level: 'error' }).result(), {});
      assert.deepEqual((await quiet.play(tool, EACH_LEVEL)).logs, ['error']);
      assert.deepEqual((await other.play(tool, EACH_LEVEL)).logs, ['debug', 'info', 'error']);
    });

    for (const era of ERAS) {
      test(`a ${era} host's progress rises within each request, across questions, under its own token`, async () => {
        const host = await hub.host(era, { capabilities: ANSWERS_ALL });
        // A modern server counts each round from the start, since each is a request of its own.
        const counts = serverEra === 'modern' ? [1, 2, 1, 2, 1] : [1, 2, 3, 4, 5];
        const reports = counts.map((progress, index) => ({ progress, message: `step ${index}` }));
        const steps = reports.toSpliced(4, 0, { ask: { second: form() } }).toSpliced(2, 0, { ask: { first: form() } });

        const { progress } = await host.play(tool, steps, { _meta: { progressToken: 'mine' } });
        const messages = (list) => list.map(({ message }) => message);
        assert.deepEqual(messages(progress), messages(reports));
        assert.ok(progress.every(({ progressToken }) => progressToken === 'mine'));
        const values = progress.map((report) => report.progress);
        // To a modern host too each round is a request of its own, so it gets what that server said.
        if (era === 'modern') assert.deepEqual(values, counts);
        else assert.ok(values.every((value, index) => index === 0 || value > values[index - 1]), values.join());
      });

      test(`a ${era} host gets the logs and progress of a prompt`, async () => {
        const steps = JSON.stringify([{ progress: 1 }, { log: 'error', data: { nested: [1] } }]);
        const _meta = { progressToken: 7, ...(era === 'modern' && atLevel('debug')._meta) };
        const { logs, progress } = await (
          await hub.host(era)
        ).converse('prompts/get', { name: tool, arguments: { steps }, _meta });
        assert.deepEqual([logs, progress], [[{ nested: [1] }], [{ progressToken: 7, progress: 1 }]]);
      });
    }
  });
}

test('logging is offered, and a level that does not exist is refused', async () => {
  const [legacy, modern] = [await hub.host('legacy'), await hub.host('modern')];
  for (const host of [legacy, modern]) assert.deepEqual((await host.describe()).capabilities.logging, {});
  assert.equal((await legacy.error('logging/setLevel', { level: 'loud' })).code, -32602);
  assert.equal((await modern.error('tools/call', { name: 'legacy-stdio__echo', ...atLevel('loud') })).code, -32602);
});

test("a legacy server's log outside a call goes to the stream of its newest caller", async () => {
  const server = await hub.addFixture('talkative', ['--logging']);
  const hosts = [await hub.host('legacy'), await hub.host('legacy')];
  const streams = await Promise.all(hosts.map((host) => host.listen()));
  for (const [index, host] of hosts.entries()) {
    await host.text('talkative__echo');
    signal(server.pids().at(-1), 'SIGUSR2');
    assert.equal((await streams[index].received(LOG)).params.data, 'unprompted');
  }
  assert.deepEqual(streams.map((stream) => stream.all(LOG).length), [1, 1]);
});

test("a legacy host's level outlasts a restart of the hub", async () => {
  const host = await hub.host('legacy');
  await host.send('logging/setLevel', { level: 'error' }).result();
  await hub.down();
  await hub.up();
  assert.deepEqual((await host.play('modern-stdio__play', EACH_LEVEL)).logs, ['error']);
});
