// Forms of HTTP/1.1 that a server must accept, and that Node's own client never sends.
import assert from 'node:assert/strict';
import { connect } from 'node:net';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { waitFor } from './support/wait.mjs';

let host;
const hub = sharedHub(async () => (host = await hub.host('legacy')));

/** The text of a ping in the host's session. */
function ping(id, target = '/mcp') {
  const body = JSON.stringify({ jsonrpc: '2.0', id, method: 'ping' });
  const headers = Object.entries({
    host: new URL(hub.endpoint).host,
    authorization: `Bearer ${host.token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    'content-length': body.length,
    ...host.headers(),
  });
  return [`POST ${target} HTTP/1.1`, ...headers.map((pair) => pair.join(': ')), '', body].join('\r\n');
}

/** Opens one connection. Returns a function that writes a text to it and checks that `id` is answered. */
function openConnection(t) {
  const { hostname, port } = new URL(hub.endpoint);
  const socket = connect(port, hostname).setEncoding('utf8');
  t.after(() => socket.destroy());
  let reply = '';
  socket.on('data', (text) => (reply += text)).on('error', () => {});
  return async (text, id) => {
    reply = '';
    socket.write(text);
    await waitFor(`the reply to ${id}`, () => reply.endsWith('}') || socket.destroyed);
    assert.match(reply, /^HTTP\/1\.1 200 /);
    assert.deepEqual(JSON.parse(reply.split('\r\n\r\n')[1]), { jsonrpc: '2.0', id, result: {} });
  };
}

test('a stray CRLF between the requests of a connection is ignored', async (t) => {
  const assertAnswered = openConnection(t);
  await assertAnswered(`${ping('followed')}\r\n`, 'followed');
  await assertAnswered(ping('plain'), 'plain');
  await assertAnswered(`\r\n${ping('preceded')}`, 'preceded');
});

test('a request target in absolute form is served', async (t) => {
  await openConnection(t)(ping('absolute', hub.endpoint), 'absolute');
});
