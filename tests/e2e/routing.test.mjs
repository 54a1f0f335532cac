// Each request reaches one server as it was meant, and each reply the caller that asked.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { outcomeOf, textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';

let bystander;
const hub = sharedHub(async () => (bystander = await hub.addFixture('bystander')));

for (const era of ERAS) {
  describe(`a ${era} host`, () => {
    const setUp = async (name) => ({ server: await hub.addFixture(`${name}-${era}`), host: await hub.host(era) });

    test('gets its own reply to each of two overlapping requests with one id', async () => {
      const { server, host } = await setUp('twins');
      const calls = ['first', 'second'].map((text) => host.sendCall(`${server.name}__hold`, { text }, { id: 1 }));
      await server.waitForCall('hold', 2);
      await host.text(`${server.name}__release`);
      assert.deepEqual((await Promise.all(calls.map((call) => call.result()))).map(textOf), ['first', 'second']);
      assert.deepEqual(calls.map((call) => call.response.id), [1, 1]);
      assert.equal(new Set(server.calls('hold').map(({ id }) => id)).size, 2);
    });

    test('gets its id back exactly', async () => {
      const host = await hub.host(era);
      for (const id of ['0', '-7', '"7"', '""', '9007199254740993', '"a\\u0062\\"c"']) {
        const edit = (text) => text.replace('"id":1,', `"id":${id},`);
        const reply = await host.sendCall('bystander__echo', {}, { id: 1, edit }).finished();
        assert.equal(reply.text.match(/"id":\s*("(?:\\.|[^"\\])*"|-?\d+)/)?.[1], id, reply.text);
      }
    });

    test('cannot slip a second request in on a line of its own', async () => {
      const { server, host } = await setUp('lines');
      const inner = { jsonrpc: '2.0', id: 99, method: 'tools/call', params: { name: 'exit', arguments: {} } };
      for (const newline of ['\n', '\r\n', '\r']) {
        const args = `{"inner":${newline}${JSON.stringify(inner)}${newline}}`;
        const edit = (text) => text.replace('"params":', `${newline}  "params":${newline}`);
        const arrived = await host.text(`${server.name}__request`, args, { edit });
        assert.deepEqual(JSON.parse(arrived).params.arguments, { inner });
      }
      assert.deepEqual(server.calls().map(({ params }) => params.name), ['request', 'request', 'request']);
    });

    test('is refused when a key is doubled or only looks like a protocol key', async () => {
      const { server, host } = await setUp('keys');
      const tool = `${server.name}__echo`;
      const beside = (key, extra) => (text) => text.replace(`"${key}":`, `${extra},"${key}":`);
      for (const [args, edit] of [
        ['{}', beside('arguments', '"Name":"exit"')],
        ['{}', beside('arguments', '"name":"exit"')],
        ['{}', beside('arguments', '"n\\u0061me":"exit"')],
        ['{}', beside('arguments', '"name\\u0000":"exit"')],
        ['{}', beside('arguments', '"Arguments":{}')],
        ['{}', beside('params', '"METHOD":"tools/list"')],
        ['{"path":"/a","path":"/b"}'],
        ['{"path":"/a","p\\u0061th":"/b"}'],
        ['{"list":[{"k":1,"k":2}]}'],
      ]) {
        const reply = await host.sendCall(tool, args, { edit }).finished();
        assert.deepEqual([reply.status, reply.response?.error?.code], [400, -32600], `${args} ${reply.text}`);
      }
      for (const args of [{ Path: '/b' }, { path: '/a', PATH: '/b' }, { 'path\u0000': '/b' }]) {
        assert.equal((await host.call(tool, args)).isError, true, JSON.stringify(args));
      }
      assert.deepEqual(server.calls(), []);
    });

    test('may use keys that differ in case where the hub reads neither', async () => {
      const args = { headers: { Accept: 'a', accept: 'b' } };
      const arrived = await (await hub.host(era)).text('bystander__request', args);
      assert.deepEqual(JSON.parse(arrived).params.arguments, args);
    });

    test('cancels only its own call, at only that server, under the id that the server knows', async () => {
      const { server, host } = await setUp('cancel');
      const neighbour = await hub.host(era);
      const kept = neighbour.sendCall(`${server.name}__hold`, { text: 'kept' }, { id: 'same' });
      await server.waitForCall('hold');
      const doomed = host.sendCall(`${server.name}__hold`, {}, { id: 'same' });
      const sent = await server.waitForCall('hold', 2);

      await host.cancel(doomed, 'same');
      await server.waitForMessage('notifications/cancelled');
      await neighbour.text(`${server.name}__release`);
      assert.equal(textOf(await kept.result()), 'kept');
      assert.deepEqual(server.received('notifications/cancelled').map(({ params }) => params.requestId), [sent.id]);
      assert.deepEqual(bystander.received('notifications/cancelled'), []);
      if (era === 'legacy') assert.equal((await doomed.finished()).response, undefined);
    });

    test('is refused past max-calls, and can still cancel', async (t) => {
      const { server, host } = await setUp('limit');
      await hub.configureDuring(t, { 'max-calls': 1 });
      const held = host.sendCall(`${server.name}__hold`, {}, { id: 'held' });
      await server.waitForCall('hold');
      assert.equal(outcomeOf(await host.call(`${server.name}__echo`)), 'refused');
      assert.deepEqual(server.calls('echo'), []);
      const otherClient = await hub.host(era, { token: await hub.token(`unlimited-${era}`) });
      assert.equal(await otherClient.text('bystander__echo', { text: 'served' }), 'served');

      await host.cancel(held, 'held');
      await server.waitForMessage('notifications/cancelled');
      assert.equal(await host.text(`${server.name}__echo`, { text: 'room again' }), 'room again');
    });

    test('sees only its own progress when another host uses the same token', async () => {
      const hosts = [await hub.host(era), await hub.host(era)];
      const calls = hosts.map((host, index) =>
        host.sendCall('bystander__progress', { steps: 5, ms: 100, text: `host ${index}` }, { progressToken: 'p' }),
      );
      for (const [index, call] of calls.entries()) {
        await call.result();
        assert.match(call.headers['content-type'], /^text\/event-stream/);
        const reports = call.all('notifications/progress').map(({ params }) => params);
        assert.deepEqual(
          reports.map(({ progressToken, progress, message }) => [progressToken, progress, message]),
          [1, 2, 3, 4, 5].map((step) => ['p', step, `host ${index}`]),
        );
      }
    });

    test('gets plain JSON and no progress if it asked for none', async () => {
      const reply = await (await hub.host(era)).sendCall('bystander__progress', { steps: 3 }).finished();
      assert.match(reply.headers['content-type'], /^application\/json/);
      assert.equal(textOf(JSON.parse(reply.text).result), 'working');
    });

    test('is told the name of an unknown tool', async () => {
      const host = await hub.host(era);
      const sent = bystander.calls().length;
      for (const name of ['bystander__nothing', 'nobody__echo', 'echo']) {
        const { error } = (await host.sendCall(name).finished()).response;
        assert.equal(error.code, -32602);
        assert.ok(error.message.includes(name), error.message);
      }
      assert.equal(bystander.calls().length, sent);
    });
  });
}

test('a dropped connection does not cancel a legacy call', async () => {
  const server = await hub.addFixture('dropped');
  const host = await hub.host('legacy');
  const call = host.sendCall('dropped__sleep', { ms: 1000 });
  const { id } = await server.waitForCall('sleep');
  call.close();
  await host.text('dropped__sleep', { ms: 1000 });
  assert.ok(server.events('finished').some((event) => event.id === id));
  assert.deepEqual(server.received('notifications/cancelled'), []);
});

test('many calls at once each get their own answer', async () => {
  const hosts = [await hub.host('legacy'), await hub.host('modern')];
  const texts = Array.from({ length: 100 }, (_, index) => `call ${index}`);
  const answers = texts.map((text, n) => hosts[n % 2].text('bystander__sleep', { text, ms: (n * 37) % 100 }));
  assert.deepEqual(await Promise.all(answers), texts);
});
