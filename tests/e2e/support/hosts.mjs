// Hosts that speak plain HTTP, for tests that choose or inspect the bytes.
import assert from 'node:assert/strict';
import { Exchange } from './exchange.mjs';
import { answerTo } from './questions.mjs';
import { LEGACY, META, MODERN } from './revisions.mjs';

export const INFO = { name: 'test-host', version: '1.0.0' };
const RAW = '\u0001raw';

/** The text of a tool result. */
export const textOf = (result) => result.content.map((block) => block.text ?? '').join('');

/** What the hub says became of a call that failed in it. */
export const outcomeOf = (result) => (result.isError ? result._meta?.['mcphub/outcome'] : undefined);

/** What a host saw of one request, over all its HTTP exchanges. */
function outcome(rounds, questions) {
  const heard = (method) => rounds.flatMap((round) => round.all(method)).map(({ params }) => params);
  const { result, error } = rounds.at(-1).response ?? assert.fail(`no response in: ${rounds.at(-1).text}`);
  return {
    result,
    error,
    questions,
    failed: error !== undefined || result.isError === true,
    progress: heard('notifications/progress'),
    logs: heard('notifications/message').map(({ data }) => data),
    /** What the fixture's tool `play` says it was told. */
    get answers() {
      assert.ok(!this.failed, JSON.stringify(error ?? result));
      return JSON.parse(textOf(result));
    },
  };
}

class Host {
  #nextId = 1;
  #exchanges = [];

  /** `hub` gives `endpoint`, `schemas` and any `tls`. `validate: false` is for deliberately invalid payloads. */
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
      tls: this.hub.tls,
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

  /** The error that a request must end in. */
  async error(method, params, options) {
    const { response, status, text } = await this.send(method, params, options).finished();
    assert.ok(response?.error, `no error in: ${status} ${text.slice(0, 400)}`);
    return response.error;
  }

  /** The contents of a resource that has one part. */
  async read(uri) {
    return (await this.send('resources/read', { uri }).result()).contents[0];
  }

  /** The results of a list method, page by page. */
  async pages(method) {
    const pages = [];
    do pages.push(await this.send(method, { cursor: pages.at(-1)?.nextCursor }).result());
    while (pages.at(-1).nextCursor !== undefined);
    return pages;
  }

  async uris() {
    return (await this.pages('resources/list')).flatMap(({ resources }) => resources.map(({ uri }) => uri));
  }

  async prompts() {
    return (await this.pages('prompts/list')).flatMap(({ prompts }) => prompts);
  }

  async templates() {
    const pages = await this.pages('resources/templates/list');
    return pages.flatMap(({ resourceTemplates }) => resourceTemplates.map(({ uriTemplate }) => uriTemplate));
  }

  /** Runs the fixture's tool `play` to its end, as `converse` does. */
  play(tool, steps, { _meta, answer } = {}) {
    return this.converse('tools/call', { name: tool, arguments: { steps }, _meta }, answer);
  }

  /** The tools on all pages; with `server`, only that server's. */
  async tools(server) {
    const tools = (await this.pages('tools/list')).flatMap((page) => page.tools);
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

  async describe() {
    return this.greeting;
  }

  respond(id, result) {
    return this.http('POST', JSON.stringify({ jsonrpc: '2.0', id, result }));
  }

  /** Makes a request, giving `answer(question)` to each question. Returns all that happened; see `outcome`. */
  async converse(method, params, answer = answerTo) {
    const questions = [];
    const onMessage = async (message) => {
      if (message.method === undefined || message.id === undefined) return;
      if (message.method === 'ping') return this.respond(message.id, {});
      questions.push(message);
      this.respond(message.id, await answer(message));
    };
    return outcome([await this.send(method, params, { onMessage }).finished()], questions);
  }

  /** Subscribes to resources, and returns the stream that carries their updates. */
  async watch(...uris) {
    for (const uri of uris) await this.send('resources/subscribe', { uri }).result();
    return this.listen();
  }

  /** Opens the stream that carries what belongs to no request. */
  async listen({ answerPings = true, answer } = {}) {
    const onMessage = (message) => {
      if (message.method === 'ping' && answerPings) this.respond(message.id, {});
      if (message.method !== 'ping' && message.id !== undefined && answer) this.respond(message.id, answer(message));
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
    return { 'mcp-method': method, 'mcp-name': params.name ?? params.uri ?? params.taskId };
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

  describe() {
    return this.send('server/discover').result();
  }

  /** Makes a request, giving `answer(question)` to each question. Returns all that happened; see `outcome`. */
  async converse(method, params, answer = answerTo) {
    const questions = [];
    const rounds = [await this.send(method, params).finished()];
    while (rounds.at(-1).response?.result?.resultType === 'input_required') {
      assert.ok(rounds.length < 20, 'the questions do not end');
      const { inputRequests = {}, requestState } = rounds.at(-1).response.result;
      const inputResponses = {};
      for (const [key, question] of Object.entries(inputRequests)) {
        questions.push(question);
        inputResponses[key] = await answer(question);
      }
      rounds.push(await this.send(method, { ...params, inputResponses, requestState }).finished());
    }
    return outcome(rounds, questions);
  }

  /** Subscribes to resources, and returns the stream that carries their updates. */
  watch(...uris) {
    return this.listen({ notifications: { resourceSubscriptions: uris } });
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
