// Requests over kept connections, for load. Unlike a test host, this keeps nothing of a request and never polls.
import { Agent, request } from 'node:http';
import { BodyReader } from '../../support/body-reader.mjs';
import { INFO, LegacyHost, ModernHost } from '../../support/hosts.mjs';
import { PATIENCE_MS } from '../../support/wait.mjs';

/**
 * Never rejects. Resolves to `{status, headers, messages, end}`, where `end` is `whole`, `closed`, or `hung` if the
 * reply has not ended within `PATIENCE_MS`. `onOpen` is called at the head of the reply.
 */
export function exchange(url, { headers, body, onOpen, onMessage, ...options }) {
  return new Promise((resolve) => {
    const reply = { messages: [] };
    const finish = (end) => {
      clearTimeout(timer);
      resolve({ ...reply, end });
    };
    const present = Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined));
    const outgoing = request(url, { method: 'POST', ...options, headers: present }, (incoming) => {
      Object.assign(reply, { status: incoming.statusCode, headers: incoming.headers });
      const reader = new BodyReader(reply.status, reply.headers['content-type'], (text) => {
        reply.messages.push(JSON.parse(text));
        onMessage?.(reply.messages.at(-1));
      });
      incoming.setEncoding('utf8').on('data', (text) => reader.push(text));
      incoming.on('end', () => reader.end()).on('error', () => {});
      incoming.on('close', () => finish(incoming.complete ? 'whole' : 'closed'));
      onOpen?.();
    });
    const timer = setTimeout(() => {
      finish('hung');
      outgoing.destroy();
    }, PATIENCE_MS);
    outgoing.on('error', () => finish('closed')).end(body);
  });
}

export const responsesOf = ({ messages }) => messages.filter(({ method }) => method === undefined);

export class PooledHost {
  #agent = new Agent({ keepAlive: true });
  #form;
  #nextId = 1;

  constructor(hub, era, token) {
    Object.assign(this, { hub, era, token });
    this.#form = new (era === 'modern' ? ModernHost : LegacyHost)(hub, { token });
  }

  /** Opens a legacy host's session. */
  async open() {
    if (this.era === 'modern') return this;
    const params = { protocolVersion: this.#form.revision, capabilities: {}, clientInfo: INFO };
    const { status, headers, end } = await this.send('initialize', params).reply;
    if (status !== 200) throw new Error(`initialize ended as ${status ?? end}`);
    this.#form.session = headers['mcp-session-id'];
    await this.#notify('notifications/initialized');
    return this;
  }

  /** Returns the request's `id`, a promise of its `reply`, and `cancel`, which does that as the host's era does. */
  send(method, params = {}, options = {}) {
    const [id, abort] = [this.#nextId++, new AbortController()];
    const message = { id, method, params: this.#form.params(params) };
    const headers = this.#form.routing(method, params);
    const reply = this.#http('POST', message, { headers, signal: abort.signal, ...options });
    const cancel = () =>
      this.era === 'modern' ? abort.abort() : this.#notify('notifications/cancelled', { requestId: id });
    return { id, reply, cancel };
  }

  /** Every call has the same progress token, so only the hub keeps their progress apart. */
  call(name, args, options) {
    return this.send('tools/call', { name, arguments: args, _meta: { progressToken: 1 } }, options);
  }

  /** Opens a stream of list changes and of the updates of `uri`. Resolves to a function that drops it. */
  async watch(uri) {
    const [abort, opened] = [new AbortController(), Promise.withResolvers()];
    const options = { signal: abort.signal, onOpen: opened.resolve };
    const notifications = { toolsListChanged: true, resourceSubscriptions: [uri] };
    if (this.era === 'legacy') await this.send('resources/subscribe', { uri }).reply;
    const reply =
      this.era === 'modern'
        ? this.send('subscriptions/listen', { notifications }, options).reply
        : this.#http('GET', undefined, options);
    await Promise.race([opened.promise, reply]);
    return () => {
      abort.abort();
      return reply;
    };
  }

  endSession() {
    return this.#http('DELETE');
  }

  close() {
    this.#agent.destroy();
  }

  #notify(method, params) {
    return this.#http('POST', { method, params });
  }

  #http(method, message, { headers, ...options } = {}) {
    return exchange(this.hub.endpoint, {
      method,
      agent: this.#agent,
      body: message && JSON.stringify({ jsonrpc: '2.0', ...message }),
      headers: {
        authorization: this.token && `Bearer ${this.token}`,
        accept: 'application/json, text/event-stream',
        'content-type': message && 'application/json',
        ...this.#form.headers(),
        ...headers,
      },
      ...options,
    });
  }
}
