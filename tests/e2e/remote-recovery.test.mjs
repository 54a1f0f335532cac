// Remote servers that restart, refuse or break off. These tests mostly wait, so they run at once.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { outcomeOf, textOf } from './support/hosts.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { REMOTE_KINDS } from './support/remote.mjs';
import { waitFor } from './support/wait.mjs';

let host;
const hub = sharedHub(async () => (host = await hub.host('modern')));
const isCall = ({ message }) => message?.method === 'tools/call';
const EVENTS = { 'content-type': 'text/event-stream' };
const overHttp = { transport: 'http' };
const refuse = (response, status, id, error) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, error }));

describe('a legacy session', { concurrency: true }, () => {
  test('that the server has forgotten costs one handshake and one retry', async () => {
    const server = await hub.addFixture('restarted', [], overHttp);
    await host.text('restarted__echo');
    const handshakes = server.posts('initialize').length;
    server.transport.forgetSessions();

    assert.equal(await host.text('restarted__echo', { text: 'again' }), 'again');
    assert.equal(server.posts('initialize').length, handshakes + 1);
    assert.equal(server.posts('initialize').at(-1).headers['mcp-session-id'], undefined);
    assert.equal(server.posts('tools/call').length, 3);
  });

  test('is opened again once for many calls that find it gone', async () => {
    const server = await hub.addFixture('crowded', [], overHttp);
    await host.text('crowded__echo');
    const handshakes = server.posts('initialize').length;
    server.transport.forgetSessions();

    const texts = ['a', 'b', 'c', 'd', 'e'];
    assert.deepEqual(await Promise.all(texts.map((text) => host.text('crowded__echo', { text }))), texts);
    assert.equal(server.posts('initialize').length, handshakes + 1);
  });

  test('that is lost at every call is not retried twice', async () => {
    const server = await hub.addFixture('amnesiac', [], overHttp);
    server.intercept = (request, response) => isCall(request) && response.writeHead(404).end();
    assert.equal(outcomeOf(await host.call('amnesiac__echo')), 'error');
    assert.equal(server.posts('tools/call').length, 2);
  });

  for (const status of [400, 404]) {
    test(`outlasts an HTTP ${status} whose error is about the request, which is delivered`, async () => {
      const name = `picky-${status}`;
      const server = await hub.addFixture(name, [], overHttp);
      const bystander = host.sendCall(`${name}__hold`);
      await server.waitForCall('hold');
      const handshakes = server.posts('initialize').length;
      const error = { code: -32602, message: 'Invalid params: session_name is too long' };
      server.intercept = ({ message }, response) =>
        message?.params?.name === 'echo' && refuse(response, status, message.id, error);

      assert.deepEqual(await host.error('tools/call', { name: `${name}__echo` }), error);
      await host.text(`${name}__release`);
      assert.equal(textOf(await bystander.result()), 'released');
      const called = server.posts('tools/call').map(({ message }) => message.params.name);
      assert.deepEqual(called, ['hold', 'echo', 'release']);
      assert.equal(server.posts('initialize').length, handshakes);
    });
  }

  test("whose loss is told in an HTTP 400 with the request's id costs one handshake and one retry", async () => {
    const server = await hub.addFixture('disowning', [], overHttp);
    await host.text('disowning__echo');
    const handshakes = server.posts('initialize').length;
    const lost = server.posts('tools/call')[0].headers['mcp-session-id'];
    const error = { code: -32000, message: 'Bad Request: No valid session ID provided' };
    server.intercept = ({ headers, message }, response) =>
      headers['mcp-session-id'] === lost && refuse(response, 400, message?.id ?? null, error);

    assert.equal(await host.text('disowning__echo', { text: 'again' }), 'again');
    assert.equal(server.posts('initialize').length, handshakes + 1);
    assert.equal(server.posts('tools/call').length, 3);
  });

  test("resumes a call's stream from its last event", async () => {
    const server = await hub.addFixture('polled', ['--cut-streams'], overHttp);
    const call = host.sendCall('polled__progress', { steps: 2, text: 'whole' }, { progressToken: 1 });
    assert.equal(textOf(await call.result()), 'whole');
    assert.equal(call.all('notifications/progress').length, 2);
    assert.equal(server.posts('tools/call').length, 1);
    assert.deepEqual(server.requests.map(({ headers }) => headers['last-event-id']).filter(Boolean), ['event-1']);
  });

  test('opens its GET stream again when that is dropped', async () => {
    const server = await hub.addFixture('dropped', [], { ...overHttp, settings: { changes: 'accept' } });
    const streams = () =>
      server.requests.filter(({ method, abandoned }) => method === 'GET' && abandoned === undefined);
    const stream = await waitFor('a GET stream', () => streams().at(-1));
    stream.socket.destroy();
    await waitFor('another GET stream', () => streams().some((other) => other !== stream));
    await host.text('dropped__grow', { tool: 'new' });
    await waitFor('the new tool', async () => (await host.toolNames()).includes('dropped__new'));
  });
});

describe('a call', { concurrency: true }, () => {
  for (const [kind, flags, transport] of REMOTE_KINDS) {
    test(`whose connection a ${kind} server drops is not sent again, and its outcome is unknown`, async () => {
      const name = `dropping-${kind}`;
      const server = await hub.addFixture(name, flags, { transport });
      // A connection that has been used is the one on which an HTTP library repeats a request by itself.
      await host.text(`${name}__echo`);
      server.intercept = (request) => isCall(request) && request.socket.destroy();
      assert.equal(outcomeOf(await host.call(`${name}__echo`, { text: 'acts' })), 'unknown');

      server.intercept = undefined;
      assert.equal(await host.text(`${name}__echo`, { text: 'next' }), 'next');
      assert.equal(server.posts('tools/call').filter(({ body }) => body.includes('acts')).length, 1);
    });

    test(`that is running when a ${kind} server goes away ends at once, with an unknown outcome`, async () => {
      const name = `leaving-${kind}`;
      const server = await hub.addFixture(name, flags, { transport });
      const call = host.sendCall(`${name}__play`, { steps: [{ progress: 1 }, { hold: true }] }, { progressToken: 1 });
      await call.received('notifications/progress');
      server.dropConnections();
      assert.equal(outcomeOf(await call.result()), 'unknown');
      assert.equal(server.posts('tools/call').length, 1);
    });

    test(`that cannot reach a ${kind} server is known not to have happened`, async () => {
      const name = `absent-${kind}`;
      const server = await hub.addFixture(name, flags, { transport, settings: { 'start-timeout': '3s' } });
      await server.stop();
      // Until the hub has seen its connections close, it cannot know that nothing was read from them.
      await hub.status();
      assert.equal(outcomeOf(await host.call(`${name}__echo`)), 'error');
    });
  }

  for (const [kind, flags] of REMOTE_KINDS.slice(0, 2)) {
    test(`fails, and is not repeated, when a ${kind} server answers it with something else`, async () => {
      const name = `odd-${kind}`;
      const server = await hub.addFixture(name, flags, overHttp);
      const json = { 'content-type': 'application/json' };
      const replies = [[500, {}, 'Oops'], [200, json, '{"jsonrpc":'], [200, json, ''], [200, EVENTS, ': nothing\n\n']];
      for (const [status, headers, body] of replies) {
        server.intercept = (request, response) => isCall(request) && response.writeHead(status, headers).end(body);
        assert.equal((await host.call(`${name}__echo`)).isError, true, `${status} ${body}`);
      }
      assert.equal(server.posts('tools/call').length, replies.length);
      server.intercept = undefined;
      assert.equal(await host.text(`${name}__echo`, { text: 'sane' }), 'sane');
    });

    for (const status of [408, 499]) {
      test(`that a ${kind} server answers with HTTP ${status} has an unknown outcome`, async () => {
        const name = `proxied-${kind}-${status}`;
        const server = await hub.addFixture(name, flags, overHttp);
        server.intercept = (request, response) => isCall(request) && response.writeHead(status).end();
        assert.equal(outcomeOf(await host.call(`${name}__echo`)), 'unknown');
        assert.equal(server.posts('tools/call').length, 1);
      });
    }

    test(`that a ${kind} server redirects with no Location is posted once`, async () => {
      const name = `aimless-${kind}`;
      const server = await hub.addFixture(name, flags, overHttp);
      server.intercept = (request, response) => isCall(request) && response.writeHead(307).end();
      const result = await host.call(`${name}__echo`);
      assert.equal(result.isError, true);
      assert.match(textOf(result), /307/);
      assert.equal(server.posts('tools/call').length, 1);
    });
  }

  test('is answered by an event on several lines, among comments, sent a byte at a time', async () => {
    const server = await hub.addFixture('trickle', [], overHttp);
    const trickle = async (response, id) => {
      const result = JSON.stringify({ content: [{ type: 'text', text: '世界' }] });
      const data = `data: {"jsonrpc":"2.0","id":${JSON.stringify(id)},\r\ndata:"result":${result}}`;
      response.writeHead(200, { 'content-type': 'text/event-stream; charset=utf-8' });
      for (const byte of Buffer.from(`: hello\r\n\r\nevent: message\r\n${data}\r\n\r\n`)) {
        await new Promise((resolve) => response.write(Buffer.of(byte), resolve));
      }
      response.end();
    };
    server.intercept = (request, response) => isCall(request) && trickle(response, request.message.id);
    assert.equal(await host.text('trickle__echo'), '世界');
  });

  test('whose result is past max-message fails, and the server is served afterwards', async (t) => {
    const own = await startHub(t);
    await own.configure({ 'max-message': '1MB' });
    const caller = await own.host('modern');
    for (const [kind, flags, transport] of REMOTE_KINDS) {
      await own.addFixture(kind, flags, { transport });
      assert.equal((await caller.call(`${kind}__big`, { bytes: 3_000_000 })).isError, true, kind);
      assert.equal(await caller.text(`${kind}__echo`, { text: 'small' }), 'small');
    }
  });
});

describe('health checks', { concurrency: true }, () => {
  const settings = { 'health-interval': '500ms' };

  for (const [kind, flags, transport] of REMOTE_KINDS) {
    test(`show that a ${kind} server refuses connections, and it recovers with no command`, async () => {
      const name = `refusing-${kind}`;
      const server = await hub.addFixture(name, flags, { transport, settings });
      await server.stop();
      await hub.waitForServer(name, ({ state, lastError }) => state !== 'ready' && lastError !== '');
      assert.ok((await host.toolNames()).includes(`${name}__echo`));

      await server.listen();
      await hub.waitForServer(name, 'ready');
      assert.equal(await host.text(`${name}__echo`, { text: 'back' }), 'back');
    });
  }

  test('back off from a server that answers 503, and do not give up on it', async () => {
    const server = await hub.addFixture('overloaded', ['--era', 'modern'], { ...overHttp, settings });
    const start = performance.now();
    const before = server.requests.length;
    server.intercept = (_, response) => response.writeHead(503).end();
    server.dropConnections();
    await hub.waitForServer('overloaded', ({ lastError }) => lastError.includes('503'));
    await waitFor('five seconds of refusals', () => performance.now() - start > 5000);
    const attempts = server.requests.length - before;
    assert.ok(attempts < 10 * ((performance.now() - start) / 1000), `${attempts} attempts`);

    server.intercept = undefined;
    await hub.waitForServer('overloaded', 'ready');
  });

  test('make nothing of one lost probe', async () => {
    const server = await hub.addFixture('blinking', [], { ...overHttp, settings });
    const handshakes = server.posts('initialize').length;
    let lost = 0;
    server.intercept = ({ message }, response) =>
      message?.method === 'ping' && lost++ === 0 && response.writeHead(503).end();
    await waitFor('four probes', () => lost >= 4);
    const { state, restarts } = await hub.server('blinking');
    assert.deepEqual([state, restarts, server.posts('initialize').length], ['ready', 0, handshakes]);
  });
});
