// Hosts that speak plain HTTP, for tests that choose or inspect the bytes.
import assert from 'node:assert/strict';
import { Exchange } from './exchange.mjs';
import { LEGACY, META, MODERN } from './revisions.mjs';

const INFO = { name: 'test-host', version: '1.0.0' };
const RAW = '\u0001raw';

/** The text of a tool result. */
export const textOf = (result) => result.content.map((block) => block.text ?? '').join('');

/** What the hub says became of a call that failed in it. */
export const outcomeOf = (result) => (result.isError ? result._meta?.['mcphub/outcome'] : undefined);

class Host {
  #nextId = 1;
  #exchanges = [];

  /** `hub` gives `endpoint` and `schemas`. `validate: false` is for deliberately invalid payloads. */
  constructor(hub, { token, path = '/mcp', capabilities = {}, validate = true }) {
    Object.assign(this, { hub, token, path, capabilities, validate });
  }

  /** Starts an HTTP request. A header set to undefined is left out. */
  http(method, body, { headers = {}, onMessage = () => {}, stalled } = {}) {
    const check = this.validate ? this.hub.schemas.forReplyTo(body, this.revision) : () => {};
    const exchange = new Exchange(new URL(this.path, this.hub.endpoint), {
      method,
      body,
      stalled,
      headers: {
        authorization: this.token && `Bearer ${this.token}`,
        accept: method === 'GET' ? 'text/event-stream' : 'application/json, text/event-stream',
        'content-type': body === undefined ? undefined : 'application/json',
        ...this.headers(),
        ...headers,
      },
      onMessage: (text) => {
        check(text);
        onMessage(JSON.parse(text));
      },
    });
    this.#exchanges.push(exchange);
    return exchange;
  }

  /** Starts a request. `edit` may rewrite its text. */
  send(method, params = {}, { id = this.#nextId++, edit = (text) => text, headers, ...options } = {}) {
    const text = JSON.stringify({ jsonrpc: '2.0', id, method, params: this.params(params) });
    return this.http('POST', edit(text), { ...options, headers: { ...this.routing(method, params), ...headers } });
  }

  /** Starts a tool call. Arguments given as a string are JSON text, sent byte for byte. */
  sendCall(name, args = {}, { progressToken, edit = (text) => text, ...options } = {}) {
    const raw = typeof args === 'string';
    const _meta = progressToken === undefined ? undefined : { progressToken };
    const splice = (text) => edit(raw ? text.replace(JSON.stringify(RAW), () => args) : text);
    return this.send('tools/call', { name, arguments: raw ? RAW : args, _meta }, { ...options, edit: splice });
  }

  notify(method, params) {
    return this.http('POST', JSON.stringify({ jsonrpc: '2.0', method, params })).finished();
  }

  call(name, args, options) {
    return this.sendCall(name, args, options).result();
  }

  /** The text of a call that must succeed. */
  async text(name, args, options) {
    const result = await this.call(name, args, options);
    assert.ok(!result.isError, `${name} failed: ${textOf(result).slice(0, 400)}`);
    return textOf(result);
  }

  /** The tools on all pages; with `server`, only that server's. */
  async tools(server) {
    const tools = [];
    let cursor;
    do {
      const page = await this.send('tools/list', { cursor }).result();
      tools.push(...page.tools);
      cursor = page.nextCursor;
    } while (cursor !== undefined);
    return tools.filter(({ name }) => server === undefined || name.startsWith(`${server}__`));
  }

  async toolNames(server) {
    return (await this.tools(server)).map(({ name }) => name);
  }

  /** Drops every connection, without a word to the hub. */
  close() {
    for (const exchange of this.#exchanges.splice(0)) exchange.close();
  }
}

export class LegacyHost extends Host {
  session;

  constructor(hub, { revision = LEGACY, ...options }) {
    super(hub, options);
    this.revision = revision;
  }

  headers() {
    const versioned = this.session !== undefined && this.revision >= '2025-06-18';
    return { 'mcp-session-id': this.session, 'mcp-protocol-version': versioned ? this.revision : undefined };
  }

  routing() {
    return {};
  }

  params(params) {
    return params;
  }

  /** Opens a session, and keeps the result of `initialize` as `greeting`. */
  async open() {
    const params = { protocolVersion: this.revision, capabilities: this.capabilities, clientInfo: INFO };
    const exchange = this.send('initialize', params);
    this.greeting = await exchange.result();
    this.revision = this.greeting.protocolVersion;
    this.session = exchange.headers['mcp-session-id'];
    assert.equal((await this.notify('notifications/initialized')).status, 202);
    return this;
  }

  /** Opens the stream that carries list changes. */
  async listen({ answerPings = true } = {}) {
    const onMessage = ({ id, method }) => {
      if (method === 'ping' && answerPings) this.http('POST', JSON.stringify({ jsonrpc: '2.0', id, result: {} }));
    };
    const stream = await this.http('GET', undefined, { onMessage }).opened();
    assert.equal(stream.status, 200);
    return stream;
  }

  cancel(_exchange, requestId) {
    return this.notify('notifications/cancelled', { requestId });
  }
}

export class ModernHost extends Host {
  revision = MODERN;

  headers() {
    return { 'mcp-protocol-version': this.revision };
  }

  routing(method, params) {
    return { 'mcp-method': method, 'mcp-name': params.name ?? params.uri };
  }

  params(params) {
    const _meta = {
      [`${META}protocolVersion`]: this.revision,
      [`${META}clientInfo`]: INFO,
      [`${META}clientCapabilities`]: this.capabilities,
      ...params._meta,
    };
    return { ...params, _meta };
  }

  async open() {
    return this;
  }

  /** Opens the stream that carries list changes. */
  async listen({ notifications = { toolsListChanged: true }, id } = {}) {
    const stream = this.send('subscriptions/listen', { notifications }, { id });
    await stream.received('notifications/subscriptions/acknowledged');
    return stream;
  }

  async cancel(exchange) {
    exchange.close();
  }
}
