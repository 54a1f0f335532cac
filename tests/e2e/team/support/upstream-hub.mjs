// A hub whose remote servers want an access token.
import { after, before } from 'node:test';
import { StreamableHttp } from '../../../fixtures/server/http.mjs';
import { parseOptions } from '../../../fixtures/server/options.mjs';
import { sendJson } from '../../packages/support/loopback.mjs';
import { Hub } from '../../support/hub.mjs';
import { UpstreamProvider } from './upstream-provider.mjs';

export const RESOURCE_METADATA = '/.well-known/oauth-protected-resource';
export const bearerOf = ({ headers }) => headers.authorization?.replace(/^Bearer /, '');

/** A transport that gives each `request.account` a fixture server of its own, with a tool and a prompt `of_ACCOUNT`. */
export const perAccount = (flags) => (record) => {
  const servers = {};
  return {
    serve(request, response) {
      const own = ['--label', request.account, '--tool', `of_${request.account}`, '--prompt', `of_${request.account}`];
      servers[request.account] ??= new StreamableHttp(parseOptions([...flags, ...own]), record);
      return servers[request.account].serve(request, response);
    },
  };
};

/** Stands before a remote server, and lets in the tokens of `provider`. Tests change its fields. */
export class Gate {
  /** Maps paths to the JSON that is served there. */
  documents;
  /** The parameters of WWW-Authenticate. */
  challenge;
  /** Maps a tool to the scope that its calls need. */
  scopes = {};
  /** If set, sees each request that got in, with its response. It returns something truthy if it has dealt with it. */
  intercept;

  constructor(remote, provider) {
    Object.assign(this, { name: remote.name, remote, provider });
    this.metadata = { resource: remote.url, authorization_servers: [provider.url] };
    this.documents = { [`${RESOURCE_METADATA}/mcp`]: this.metadata };
    this.challenge = { resource_metadata: `${remote.origin}${RESOURCE_METADATA}/mcp` };
    remote.intercept = (request, response) => this.#check(request, response);
  }

  /** The account that each call of a tool came with. */
  callers() {
    return this.remote.posts('tools/call').flatMap(({ account }) => account ?? []);
  }

  #check(request, response) {
    const document = this.documents[request.url];
    if (document) return sendJson(response, 200, document);
    if (request.url.startsWith('/.well-known/')) return sendJson(response, 404, {});
    const refuse = (status, more) => {
      const pairs = Object.entries({ ...this.challenge, ...more }).map(([key, value]) => `${key}="${value}"`);
      return sendJson(response, status, {}, { 'www-authenticate': `Bearer ${pairs.join(', ')}`.trim() });
    };
    const grant = this.provider.grantOf(bearerOf(request));
    if (!grant) return refuse(401);
    const scope = this.scopes[request.message?.params?.name];
    if (scope && !grant.scopes.includes(scope)) return refuse(403, { error: 'insufficient_scope', scope });
    request.account = grant.account;
    return this.intercept?.(request, response);
  }
}

class UpstreamHub extends Hub {
  #providers = [];

  async provider() {
    this.#providers.push(await new UpstreamProvider().listen());
    return this.#providers.at(-1);
  }

  /** A server that is not added yet. `provider` needs `url` and `grantOf`. With `transport` all accounts share one. */
  async gate(name, { provider, flags = [], transport = perAccount(flags) } = {}) {
    return new Gate(await this.remote(name, flags, { transport }), provider ?? (await this.provider()));
  }

  async addGate(gate, { addFlags = [], settings } = {}) {
    await this.cli(['add', gate.name, '--url', gate.remote.url, ...addFlags]);
    if (settings) await this.configure(settings, gate.name);
    return gate;
  }

  /** Adds a server that wants a token. The options are those of `gate` and `addGate`. */
  async addProtected(name, options) {
    return this.addGate(await this.gate(name, options), options);
  }

  async close() {
    await super.close().finally(() => Promise.all(this.#providers.map((provider) => provider.stop())));
  }
}

/** A running hub for the test `t` alone. */
export function startUpstreamHub(t) {
  const hub = new UpstreamHub();
  t.after(() => hub.close());
  return hub.up();
}

/** A hub that runs for all tests of a file. `prepare` runs once it is up. */
export function sharedUpstreamHub(prepare = () => {}) {
  const hub = new UpstreamHub();
  before(async () => prepare(await hub.up()));
  after(() => hub.close());
  return hub;
}
