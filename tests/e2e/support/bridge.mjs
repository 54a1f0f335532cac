// A host that starts `mcphub stdio`. Every line that the bridge writes is checked against the schemas.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { INFO, textOf } from './hosts.mjs';
import { LEGACY, META, MODERN } from './revisions.mjs';
import { waitFor } from './wait.mjs';

export class Bridge {
  messages = [];
  stderr = '';
  /** `{status, signal}`, once the process has ended and its output is closed. */
  ending;

  #requests = new Map();
  #nextId = 1;
  #onMessage = ({ id, method }) => method === 'ping' && this.write({ id, result: {} });

  /** `args` follow `stdio`. `wrapper` is a command that runs the rest. Other options are those of `spawn`. */
  constructor(hub, era, { args = [], wrapper = [], capabilities = {}, revision = LEGACY, ...options } = {}) {
    Object.assign(this, { era, capabilities, revision: era === 'modern' ? MODERN : revision });
    const [program, ...rest] = [...wrapper, join(hub.bin, 'mcphub'), 'stdio', ...args];
    this.child = spawn(program, rest, { cwd: hub.dir, env: hub.env, ...options });
    this.child.on('close', (status, signal) => (this.ending = { status, signal }));
    this.child.stdin.on('error', () => {});
    this.child.stderr.setEncoding('utf8').on('data', (text) => (this.stderr += text));
    createInterface({ input: this.child.stdout }).on('line', (line) => {
      const message = JSON.parse(line);
      const request = message.method === undefined ? this.#requests.get(message.id) : undefined;
      hub.schemas.forReplyTo(request, this.revision)(line);
      this.messages.push(message);
      this.#onMessage(message);
    });
  }

  write(message) {
    const text = JSON.stringify({ jsonrpc: '2.0', ...message });
    if (message.method !== undefined && message.id !== undefined) this.#requests.set(message.id, text);
    this.child.stdin.write(`${text}\n`);
  }

  /** Starts a request, and returns its id. */
  send(method, params = {}, id = this.#nextId++) {
    const modern = { [`${META}protocolVersion`]: MODERN, [`${META}clientCapabilities`]: this.capabilities };
    const _meta = this.era === 'modern' ? { ...modern, ...params._meta } : params._meta;
    this.write({ id, method, params: { ...params, _meta } });
    return id;
  }

  sendCall(name, args = {}, id = undefined) {
    return this.send('tools/call', { name, arguments: args }, id);
  }

  responses(id) {
    return this.messages.filter((message) => message.method === undefined && message.id === id);
  }

  response(id) {
    return this.#waitFor(`the response to request ${id}`, () => this.responses(id)[0]);
  }

  async result(method, params) {
    const { result, error } = await this.response(this.send(method, params));
    assert.ok(result, `${method} failed: ${JSON.stringify(error)}`);
    return result;
  }

  /** The text of a call that must succeed. */
  async text(name, args = {}) {
    const result = await this.result('tools/call', { name, arguments: args });
    assert.ok(!result.isError, `${name} failed: ${textOf(result).slice(0, 400)}`);
    return textOf(result);
  }

  all(method) {
    return this.messages.filter((message) => message.method === method);
  }

  received(method, count = 1) {
    return this.#waitFor(method, () => this.all(method)[count - 1]);
  }

  /** Begins as a host of its era does, and keeps the answer as `greeting`. */
  async open() {
    const params = { protocolVersion: this.revision, capabilities: this.capabilities, clientInfo: INFO };
    this.greeting = await (this.era === 'modern' ? this.result('server/discover') : this.result('initialize', params));
    if (this.era === 'legacy') this.write({ method: 'notifications/initialized' });
    return this;
  }

  /** Asks for changes of the tool list and of one resource. Returns the id of the request. */
  async watch(uri) {
    if (this.era === 'legacy') return (await this.response(this.send('resources/subscribe', { uri }))).id;
    const notifications = { toolsListChanged: true, resourceSubscriptions: [uri] };
    const id = this.send('subscriptions/listen', { notifications });
    await this.received('notifications/subscriptions/acknowledged');
    return id;
  }

  /** The bridge as a transport for the official clients. */
  transport() {
    const transport = {
      start: async () => {},
      send: async (message) => this.write(message),
      close: () => this.close().then(() => transport.onclose?.()),
    };
    this.#onMessage = (message) => transport.onmessage?.(message);
    return transport;
  }

  ended() {
    return waitFor('the end of the bridge', () => this.ending);
  }

  /** Ends the bridge's input, which must end the bridge. */
  async close() {
    if (this.ending) return;
    this.child.stdin.end();
    try {
      assert.deepEqual(await this.ended(), { status: 0, signal: null }, this.stderr);
    } finally {
      this.child.kill('SIGKILL');
    }
  }

  #waitFor(what, find) {
    const context = () => `${what}; so far ${JSON.stringify(this.messages.slice(-3)).slice(0, 600)} ${this.stderr}`;
    return waitFor(context, () => find() ?? (this.ending && assert.fail(`the bridge ended before ${context()}`)));
  }
}
