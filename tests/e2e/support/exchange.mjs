import http from 'node:http';
import https from 'node:https';
import { BodyReader } from './body-reader.mjs';
import { waitFor } from './wait.mjs';

/** One HTTP request, on a connection of its own, and as much of the reply as has arrived. */
export class Exchange {
  status = null;
  headers = {};
  /** The body, exactly as it came. */
  text = '';
  messages = [];
  ended = false;
  /** Why the connection broke, if it did. */
  failure = null;

  #request;

  /** `onMessage` gets the text of each message. With `stalled`, the reply's body is never read. `tls` is for https. */
  constructor(url, { method = 'GET', headers = {}, body, onMessage = () => {}, stalled = false, tls } = {}) {
    const { request } = new URL(url).protocol === 'https:' ? https : http;
    const present = Object.entries(headers).filter(([, value]) => value !== undefined);
    this.#request = request(url, { method, headers: Object.fromEntries(present), agent: false, ...tls }, (reply) => {
      this.status = reply.statusCode;
      this.headers = reply.headers;
      reply.on('error', (error) => (this.failure = error)).on('close', () => (this.ended = true));
      if (!stalled) this.#read(reply, onMessage);
    });
    this.#request.on('error', (error) => {
      this.failure = error;
      if (this.status === null) this.ended = true;
    });
    this.#request.end(body);
  }

  /** The JSON-RPC response, if one has arrived. */
  get response() {
    return this.messages.find((message) => message.method === undefined);
  }

  /** The requests and notifications so far that have this method. */
  all(method) {
    return this.messages.filter((message) => message.method === method);
  }

  async opened() {
    await waitFor('the head of a reply', () => this.status !== null || this.ended);
    if (this.status === null) throw this.failure;
    return this;
  }

  async finished() {
    await waitFor(
      () => `the end of a reply; so far ${this.status} ${this.text.slice(0, 400)}`,
      () => this.ended,
    );
    return this.opened();
  }

  /** Waits for the end, and returns the result or throws. */
  async result() {
    await this.finished();
    if (!this.response?.result) throw new Error(`no result in: ${this.status} ${this.text.slice(0, 400)}`);
    return this.response.result;
  }

  /** Waits for the `count`th message with this method. */
  received(method, count = 1) {
    return waitFor(
      () => `${method}; so far ${this.status} ${this.text.slice(0, 400)}`,
      () => this.all(method)[count - 1],
    );
  }

  close() {
    this.#request.destroy();
  }

  #read(reply, onMessage) {
    const reader = new BodyReader(this.status, this.headers['content-type'], (text) => {
      onMessage(text);
      this.messages.push(...[JSON.parse(text)].flat());
    });
    reply.setEncoding('utf8');
    reply.on('end', () => reader.end());
    reply.on('data', (text) => {
      this.text += text;
      reader.push(text);
    });
  }
}
