// The admin API as JSON, with a bearer token or a session. An RPC is named as `SERVICE/METHOD`.
import assert from 'node:assert/strict';
import { Admin } from '../../packages/support/admin.mjs';
import { Exchange } from '../../support/exchange.mjs';
import { waitFor } from '../../support/wait.mjs';

/** The client name of the tokens that `tokenOf` makes. */
export const CLIENT = 'terminal';

const tokens = new WeakMap();

/** Starts a request to a path of the hub. `json` is the body, as a value. The other options are those of `Exchange`. */
export function request(hub, path, { json, headers, ...options } = {}) {
  const posting = json !== undefined && { method: 'POST', body: JSON.stringify(json) };
  return new Exchange(new URL(path, hub.endpoint), {
    tls: hub.tls,
    ...posting,
    ...options,
    headers: { ...(posting && { 'content-type': 'application/json' }), ...headers },
  });
}

/** The body of a finished exchange, which must be a success. */
export function bodyOf({ status, text }) {
  assert.equal(status, 200, text);
  return JSON.parse(text);
}

/** `{status, code, message, cause, hint}` of a finished exchange, which must be a failure or a stream that fails. */
export function errorOf({ status, text, messages }) {
  const error = status === 200 ? messages.at(-1)?.error : JSON.parse(text).error;
  assert.ok(error, `no error in: ${status} ${text.slice(0, 400)}`);
  return { status, ...error };
}

const resultsOf = ({ messages }) => messages.filter((event) => 'result' in event).map(({ result }) => result);

class Stream {
  constructor(exchange) {
    this.exchange = exchange;
  }

  /** The messages so far. */
  get results() {
    return resultsOf(this.exchange);
  }

  /** Waits for a message that is `wanted`, among those from number `from` on. */
  find(what, wanted = () => true, from = 0) {
    return waitFor(
      () => `${what}; so far ${this.exchange.text.slice(-1000)}`,
      () => this.results.slice(from).find(wanted),
    );
  }

  close() {
    this.exchange.close();
  }
}

export class Api {
  /** `headers` go with each request, and hold the credentials. */
  constructor(hub, headers = {}) {
    Object.assign(this, { hub, headers });
  }

  /** Starts a call, and returns its `Exchange`. A header set to undefined is left out. */
  send(rpc, json = {}, { headers, ...options } = {}) {
    return request(this.hub, `/api/mcphub.v1.${rpc}`, { json, ...options, headers: { ...this.headers, ...headers } });
  }

  /** The response of a unary call that must succeed. */
  async call(...args) {
    return bodyOf(await this.send(...args).finished());
  }

  /** The error of a call that must fail; see `errorOf`. */
  async error(...args) {
    return errorOf(await this.send(...args).finished());
  }

  /** All messages of a stream that must end well by itself. */
  async collect(...args) {
    const exchange = await this.send(...args).finished();
    assert.deepEqual(exchange.messages.at(-1), { done: true }, `${exchange.status} ${exchange.text.slice(-1000)}`);
    return resultsOf(exchange);
  }

  /** Opens a stream until the test `t` ends. */
  async follow(t, ...args) {
    const stream = new Stream(this.send(...args));
    t.after(() => stream.close());
    assert.equal((await stream.exchange.opened()).status, 200, stream.exchange.text);
    return stream;
  }

  /** The status of a ping: 200 while the credentials hold. */
  async pingStatus(options) {
    return (await this.send('HubService/Ping', {}, options).finished()).status;
  }
}

export const withToken = (hub, token) => new Api(hub, { authorization: `Bearer ${token}` });

async function overSocket(hub, ...call) {
  const admin = new Admin(hub);
  const { responses, error } = await admin.call(...call).finally(() => admin.close());
  assert.equal(error, undefined);
  return responses[0];
}

/** An API token of a user who exists, by default the owner. It is made once for each hub and user. */
export async function tokenOf(hub, user = '') {
  const known = tokens.get(hub) ?? tokens.set(hub, new Map()).get(hub);
  const fields = { client: CLIENT, user, scope: 'api' };
  if (!known.has(user)) known.set(user, overSocket(hub, 'IdentityService', 'CreateToken', fields));
  return (await known.get(user)).token;
}

/** The API as a user who exists, by default the owner. */
export const apiOf = async (hub, user) => withToken(hub, await tokenOf(hub, user));

/** Adds a user, and returns the API as them. `fields` are those of AddUser. */
export async function newUser(hub, name, fields = {}) {
  await overSocket(hub, 'IdentityService', 'AddUser', { name, ...fields });
  tokens.get(hub)?.delete(name);
  return apiOf(hub, name);
}

/** A one-time link that signs in with that API token. */
export const linkFor = async (hub, token) => (await withToken(hub, token).call('ConsoleService/CreateConsoleLink')).url;

/** The parameters that follow the route in a link to the console. */
export const routeParameters = (link) => Object.fromEntries(new URLSearchParams(new URL(link).hash.split('?')[1]));

/** A sign-in, as a browser and its page hold it. */
export class Session extends Api {
  /** `exchange` is the finished request that began it. */
  constructor(hub, exchange) {
    const { proof, user } = bodyOf(exchange);
    const [cookie, ...attributes] = exchange.headers['set-cookie'][0].split(/;\s*/);
    super(hub, { cookie, 'x-mcphub-proof': proof });
    Object.assign(this, { user, proof, cookie, attributes });
  }

  signOut({ headers } = {}) {
    return request(this.hub, '/api/session', { method: 'DELETE', headers: { ...this.headers, ...headers } }).finished();
  }
}

/** The finished exchange of a sign-in with `{token}`, `{code}` or `{code, verifier}`. */
export const trySignIn = (hub, json, headers) => request(hub, '/api/session', { json, headers }).finished();

/** Like `trySignIn`, but it must succeed. */
export const signIn = async (hub, json, headers) => new Session(hub, await trySignIn(hub, json, headers));

/**
 * Adds `count` servers named `PREFIX-0000` and so on, and returns the names. They are stopped, and so have no tools:
 * the hub would otherwise start a process for each, to list them.
 */
export async function addIdleServers(hub, count, command, prefix = 'bulk') {
  const names = Array.from({ length: count }, (_, at) => `${prefix}-${String(at).padStart(4, '0')}`);
  const file = names
    .map((name) => `[servers.${name}]\ncommand = ${JSON.stringify(command)}\nstopped = true\n`)
    .join('');
  const fields = { callerDirectory: hub.dir, callerPath: process.env.PATH, noCheck: true };
  await (await apiOf(hub)).collect('ConfigService/Apply', { file: Buffer.from(file).toString('base64'), ...fields });
  return names;
}
