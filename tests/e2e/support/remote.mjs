// Remote servers. They run in the test's own process, on a loopback port.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { HttpWithSse, StreamableHttp } from '../../fixtures/server/http.mjs';
import { parseOptions } from '../../fixtures/server/options.mjs';
import { Fixture } from './fixture.mjs';
import { META } from './revisions.mjs';
import { waitFor } from './wait.mjs';

/** Each kind of remote server: its name, the fixture's flags and its transport. */
export const REMOTE_KINDS = [
  ['modern', ['--era', 'modern'], 'http'],
  ['legacy', [], 'http'],
  ['sse', ['--revision', '2024-11-05'], 'sse'],
];

export const toBase64Form = (value) => `=?base64?${Buffer.from(value).toString('base64')}?=`;
const decoded = (value) => value?.replace(/^=\?base64\?(.*)\?=$/, (_, data) => Buffer.from(data, 'base64').toString());

/** The headers that a POST must have, given its body. */
function headersDue({ headers, message }) {
  const version = message.params?._meta?.[`${META}protocolVersion`];
  if (version === undefined) return {};
  const { name, uri, taskId } = message.params;
  return {
    'mcp-protocol-version': version,
    'mcp-method': message.method,
    'mcp-name': name ?? uri ?? taskId,
    'mcp-session-id': undefined,
    accept: /json/.test(headers.accept) && /event-stream/.test(headers.accept) ? headers.accept : 'both types',
  };
}

export class Remote extends Fixture {
  /** Every HTTP request so far, as `{method, url, headers, body, message, socket, abandoned}`. */
  requests = [];
  /** If set, sees each request first, with its response. It returns something truthy if it has dealt with it. */
  intercept;
  port = 0;

  #events = [];
  #server;
  #scheme;

  /** `transport` is 'http', 'sse', or a function that makes one from `record`. `tls` has a key and a certificate. */
  constructor(directory, name, flags = [], { transport = 'http', tls } = {}) {
    super(directory, name);
    const record = (event) => this.#events.push(event);
    const Transport = { http: StreamableHttp, sse: HttpWithSse }[transport];
    this.transport = Transport ? new Transport(parseOptions(flags), record) : transport(record);
    this.#scheme = tls ? 'https' : 'http';
    this.#server = (tls ? createTlsServer(tls) : createServer()).on('request', (...pair) => this.#serve(...pair));
    // Otherwise Node closes idle connections, which a test could take for the hub's doing.
    this.#server.keepAliveTimeout = 0;
  }

  get origin() {
    return `${this.#scheme}://127.0.0.1:${this.port}`;
  }

  get url() {
    return `${this.origin}/mcp`;
  }

  events(kind) {
    return this.#events.filter(({ event }) => kind === undefined || event === kind);
  }

  /** After `stop`, it listens on the same port again. */
  async listen() {
    await once(this.#server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = this.#server.address().port;
    return this;
  }

  async stop() {
    const closed = new Promise((resolve) => this.#server.close(resolve));
    this.dropConnections();
    await closed;
    await this.transport.close?.();
  }

  dropConnections() {
    this.#server.closeAllConnections();
  }

  /** The POSTs that carried this method. */
  posts(method) {
    return this.requests.filter(({ message }) => message?.method === method);
  }

  waitForRequest(what, wanted) {
    return waitFor(`${what} at ${this.name}`, () => this.requests.find(wanted));
  }

  /** Where the standard headers of a modern request did not mirror its body. */
  headerFaults() {
    const faultsOf = (request) =>
      Object.entries(headersDue(request))
        .filter(([name, due]) => decoded(request.headers[name]) !== due)
        .map(([name, due]) => `${request.message.method} had ${name}: ${request.headers[name]}, not ${due}`);
    return this.requests.filter(({ message }) => message).flatMap(faultsOf);
  }

  async #serve(incoming, response) {
    const { method, url, headers, socket } = incoming;
    const body = await text(incoming).catch(() => null);
    if (body === null) return;
    const request = { method, url, headers, socket, incoming, body, message: body ? JSON.parse(body) : undefined };
    this.requests.push(request);
    response.on('close', () => (request.abandoned = !response.writableEnded));
    if (!this.intercept?.(request, response)) await this.transport.serve(request, response);
  }
}
