// Connections on which a test chooses every byte, and when it is sent or read.
import { connect } from 'node:net';
import { waitFor } from '../../support/wait.mjs';

const callBody = (host, name, args = {}, id = 1) =>
  JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params: host.params({ name, arguments: args }) });

/** The head of a POST of `host`, with its empty line. A header set to undefined is left out. */
function headOf(host, headers) {
  const all = {
    host: new URL(host.hub.endpoint).host,
    authorization: `Bearer ${host.token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    ...host.headers(),
    ...headers,
  };
  const present = Object.entries(all).filter(([, value]) => value !== undefined);
  return ['POST /mcp HTTP/1.1', ...present.map((pair) => pair.join(': ')), '', ''].join('\r\n');
}

/** The parts of a tool call of `host`, and as `text` all of it. */
export function rawCall(host, name, args, { id, headers } = {}) {
  const body = callBody(host, name, args, id);
  const head = headOf(host, { ...host.routing('tools/call', { name }), 'content-length': body.length, ...headers });
  return { head, body, text: head + body };
}

/** The request with which a modern `host` opens a stream of `notifications`. */
export function rawListen(host, notifications) {
  const method = 'subscriptions/listen';
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: host.params({ notifications }) });
  return headOf(host, { 'mcp-method': method, 'content-length': body.length }) + body;
}

export class RawConnection {
  /** Each reply whose head has come, as `{status, head, body}`. One of a stated length is here once it is whole. */
  replies = [];
  bytesRead = 0;
  /** The hub has ended its side, or the connection is gone. */
  closed = false;

  #pending = '';

  /** A `deaf` connection reads nothing until `listen`. */
  constructor(hub, { deaf = false } = {}) {
    const { hostname: host, port } = new URL(hub.endpoint);
    this.socket = connect({ host, port, noDelay: true }).on('error', () => {});
    this.connected = new Promise((resolve) => this.socket.on('connect', resolve).on('close', resolve));
    for (const event of ['end', 'close']) this.socket.on(event, () => (this.closed = true));
    if (deaf) this.socket.pause();
    else this.listen();
  }

  listen() {
    this.socket.setEncoding('latin1').on('data', (text) => this.#take(text));
    this.socket.resume();
  }

  write(text) {
    this.socket.write(text);
    return this;
  }

  /** Waits for the `count`th reply, which must come before the connection ends. */
  async reply(count = 1, patience = undefined) {
    await waitFor(`reply ${count}`, () => this.replies.length >= count || this.closed, patience);
    if (this.replies.length < count) throw new Error(`the connection was closed before reply ${count}`);
    return this.replies[count - 1];
  }

  /** Sends a request, and waits for the next reply. */
  ask(text, patience) {
    return this.write(text).reply(this.replies.length + 1, patience);
  }

  waitUntilClosed(patience) {
    return waitFor('the hub to close a connection', () => this.closed, patience);
  }

  close() {
    this.socket.destroy();
  }

  #take(text) {
    this.bytesRead += text.length;
    this.#pending += text;
    for (let end; (end = this.#pending.indexOf('\r\n\r\n')) >= 0 && this.#pending.startsWith('HTTP/'); ) {
      const head = this.#pending.slice(0, end);
      const next = end + 4 + Number(head.match(/^content-length: (\d+)/im)?.[1] ?? 0);
      if (this.#pending.length < next) return;
      this.replies.push({ status: Number(head.split(' ')[1]), head, body: this.#pending.slice(end + 4, next) });
      this.#pending = this.#pending.slice(next);
    }
  }
}

/** Opens `count` connections until the test `t` ends, a few at a time so that the listener's backlog holds them. */
export async function openMany(t, hub, count, textOf = () => '') {
  const connections = [];
  t.after(() => connections.forEach((connection) => connection.close()));
  while (connections.length < count) {
    connections.push(new RawConnection(hub).write(textOf(connections.length)));
    if (connections.length % 50 === 0 || connections.length === count) await connections.at(-1).connected;
  }
  return connections;
}
