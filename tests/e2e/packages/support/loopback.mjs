// The HTTP server that the stand-in registries and download sites are made of.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { waitFor } from '../../support/wait.mjs';

export const sendJson = (response, status, body, headers = {}) =>
  response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));

export class Loopback {
  /** Every request so far, as `{path, query, time}`. The path is not decoded. */
  requests = [];
  /** If set, sees each request first, with its response. It returns something truthy if it has dealt with it. */
  intercept;
  port = 0;
  server = createServer((incoming, response) => this.#receive(incoming, response));

  #hold;

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  /** After `stop`, it listens on the same port again. */
  async listen() {
    await once(this.server.listen(this.port, '127.0.0.1'), 'listening');
    this.port = this.server.address().port;
    return this;
  }

  async stop() {
    const closed = new Promise((resolve) => this.server.close(resolve));
    this.server.closeAllConnections();
    await closed;
  }

  /** Leaves the requests that are `wanted` unanswered until `release`. */
  hold(wanted = () => true) {
    const { promise, resolve } = Promise.withResolvers();
    const hold = (this.#hold = { wanted, released: promise, count: 0 });
    return {
      reached: () => waitFor('a request to hold back', () => hold.count > 0),
      release: () => {
        this.#hold = undefined;
        resolve();
      },
    };
  }

  /** Runs `action`, and returns the requests that came meanwhile. */
  async requestsDuring(action) {
    const before = this.requests.length;
    await action();
    return this.requests.slice(before);
  }

  async #receive(incoming, response) {
    const url = new URL(incoming.url, this.url);
    const request = { path: url.pathname, query: Object.fromEntries(url.searchParams), time: Date.now() };
    this.requests.push(request);
    if (this.#hold?.wanted(request)) {
      this.#hold.count++;
      await this.#hold.released;
    }
    if (!this.intercept?.(request, response)) await this.serve(request, response);
  }
}

/** Serves files by path. */
export class Site extends Loopback {
  #files = new Map();

  /** Returns the file's address. A `chunked` one comes without its length. */
  put(path, bytes, { chunked = false } = {}) {
    this.#files.set(path, { bytes: Buffer.from(bytes), chunked });
    return this.url + path;
  }

  serve({ path }, response) {
    const file = this.#files.get(path);
    if (!file) return sendJson(response, 404, { error: 'Not found' });
    response.writeHead(200, file.chunked ? {} : { 'content-length': file.bytes.length }).end(file.bytes);
  }
}

/** A proxy that forwards nothing, and notes what it was asked for. */
export class DeadEnd extends Loopback {
  targets = [];

  constructor() {
    super();
    this.server.on('request', ({ url }) => this.targets.push(url));
    this.server.on('connect', ({ url }, socket) => {
      this.targets.push(url);
      socket.on('error', () => {}).end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
    });
  }

  get env() {
    const variables = {
      http_proxy: this.url,
      https_proxy: this.url,
      all_proxy: this.url,
      no_proxy: '127.0.0.1,localhost',
    };
    const inBothCases = ([name, value]) => [
      [name, value],
      [name.toUpperCase(), value],
    ];
    return Object.fromEntries(Object.entries(variables).flatMap(inBothCases));
  }

  serve(_, response) {
    response.writeHead(502).end();
  }
}
