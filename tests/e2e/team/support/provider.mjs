// The real `oidc-provider` on loopback, set up as a company's identity provider.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { createServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { createLocalJWKSet, jwtVerify, SignJWT } from 'jose';
import OidcProvider from 'oidc-provider';
import { createMemoryAdapter } from 'oidc-provider/lib/adapters/memory_adapter.js';
import { Loopback } from '../../packages/support/loopback.mjs';

const HOUR = 3600;
const CURVES = { ES256: 'P-256', ES384: 'P-384', ES512: 'P-521' };

export const now = () => Math.floor(Date.now() / 1000);

/** A private key for a JWS algorithm, as a JWK with a new `kid`. */
export function newKey(alg = 'RS256') {
  const kind = alg === 'EdDSA' ? 'ed25519' : alg in CURVES ? 'ec' : 'rsa';
  const { privateKey } = generateKeyPairSync(kind, { modulusLength: 2048, namedCurve: CURVES[alg] });
  return { ...privateKey.export({ format: 'jwk' }), alg, use: 'sig', kid: randomUUID() };
}

/**
 * Anyone may register a client. A request that names a `resource` gets a JWT for it; one that asks for no scope at all
 * is denied. Each refresh replaces the refresh token, and using an old one revokes the whole grant.
 * `requests`, `intercept`, `hold`, `stop` and `listen` are those of `Loopback`.
 */
export class Provider extends Loopback {
  /** The claims of each account, by its `sub`. A change shows in the next token. */
  accounts = new Map();
  /** The published keys. The first signs, and must be for RS256. */
  keys;
  /** How long the access tokens that are issued from now on last, in seconds. */
  tokenSeconds = HOUR;
  /** Each request for a token that was granted, as `{params, body}`, where `body` is the answer. */
  grants = [];
  /** The metadata of each client that registered itself. */
  registrations = [];

  #options;
  #adapter = createMemoryAdapter();
  #cookieKey = randomUUID();
  #oidc;

  /**
   * `scopes` are those of the resources. `clients` are registered beforehand. With `claimsInIdToken: false` the groups
   * and names are only in the answer of userinfo. `tls` is a key and a certificate, for HTTPS.
   */
  constructor({ keys = [newKey()], ...options } = {}) {
    super();
    this.keys = keys;
    this.#options = { scopes: ['mcp'], clients: [], registration: true, claimsInIdToken: true, ...options };
    if (options.tls) this.server = createServer(options.tls, this.server.listeners('request')[0]);
  }

  /** The issuer. Known once it listens. */
  get url() {
    return `${this.#options.tls ? 'https' : 'http'}://127.0.0.1:${this.port}`;
  }

  /** Makes an account, or replaces its claims. Its `sub` is `id-NAME`, unless `claims` has one. Returns the `sub`. */
  account(name, { sub = `id-${name}`, ...claims } = {}) {
    this.accounts.set(sub, { preferred_username: name, groups: [], ...claims });
    return sub;
  }

  /** Changes options of the constructor, except `keys` and `tls`. Clients, sessions and grants are kept. */
  configure(options) {
    Object.assign(this.#options, options);
    this.#oidc = undefined;
  }

  /** Signs with a new key from now on. The old ones stay published unless `retire`. */
  rotateKey({ retire = false } = {}) {
    this.keys = [newKey(), ...(retire ? [] : this.keys)];
    this.#oidc = undefined;
  }

  /** Ends every login so far, so that a refresh gets `invalid_grant`. */
  async revokeGrants() {
    for (const { body } of this.grants) {
      const token = await this.#instance().RefreshToken.find(body.refresh_token);
      await this.#adapter('Grant').destroy(token?.grantId);
    }
  }

  /** The claims of an access token, as a resource server checks it. Throws unless it is good for `audience`. */
  async verify(token, audience) {
    return (await jwtVerify(token, this.#publicKeys(), { issuer: this.url, audience })).payload;
  }

  /** A JWT with any claims, without a flow. A claim or a header given as `undefined` is left out. */
  sign(claims, { key = this.keys[0], header } = {}) {
    return new SignJWT({ iss: this.url, iat: now(), exp: now() + HOUR, ...claims })
      .setProtectedHeader({ alg: key.alg, kid: key.kid, typ: 'at+jwt', ...header })
      .sign({ ...key });
  }

  async serve({ path }, response) {
    if (path.startsWith('/interaction/')) {
      await this.#interact(response.req, response).catch((error) => response.writeHead(400).end(error.message));
    } else {
      await this.#instance().callback()(response.req, response);
    }
  }

  #publicKeys() {
    const secret = ['d', 'p', 'q', 'dp', 'dq', 'qi'];
    const published = (key) => Object.fromEntries(Object.entries(key).filter(([name]) => !secret.includes(name)));
    return createLocalJWKSet({ keys: this.keys.map(published) });
  }

  /** One page both signs in and consents. */
  async #interact(incoming, response) {
    const oidc = this.#instance();
    const { params } = await oidc.interactionDetails(incoming, response);
    if (incoming.method === 'GET') {
      return response
        .writeHead(200, { 'content-type': 'text/html' })
        .end('<form method=post><input name=account></form>');
    }
    const account = new URLSearchParams(await text(incoming)).get('account');
    const accountId = [account, `id-${account}`].find((sub) => this.accounts.has(sub));
    if (!accountId) {
      return oidc.interactionFinished(incoming, response, {
        error: 'access_denied',
        error_description: 'no such account',
      });
    }
    const grant = new oidc.Grant({ accountId, clientId: params.client_id });
    if (params.scope) grant.addOIDCScope(params.scope);
    if (params.scope && params.resource) grant.addResourceScope(params.resource, params.scope);
    return oidc.interactionFinished(incoming, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }

  #instance() {
    if (!this.#oidc) {
      this.#oidc = new OidcProvider(this.url, this.#configuration());
      this.#oidc.on('grant.success', ({ oidc, body }) => this.grants.push({ params: { ...oidc.params }, body }));
      this.#oidc.on('registration_create.success', (_, client) => this.registrations.push(client.metadata()));
    }
    return this.#oidc;
  }

  #configuration() {
    const { scopes, clients, registration, claimsInIdToken } = this.#options;
    const tokenSeconds = () => this.tokenSeconds;
    return {
      adapter: this.#adapter,
      clients,
      jwks: { keys: structuredClone(this.keys) },
      cookies: { keys: [this.#cookieKey] },
      scopes: ['openid', 'offline_access', ...scopes],
      claims: { openid: ['sub'], profile: ['preferred_username', 'groups'], email: ['email', 'email_verified'] },
      conformIdTokenClaims: !claimsInIdToken,
      features: {
        devInteractions: { enabled: false },
        clientCredentials: { enabled: true },
        registration: { enabled: registration, idFactory: () => randomUUID() },
        resourceIndicators: {
          getResourceServerInfo: (_, audience) => ({ audience, scope: scopes.join(' '), accessTokenFormat: 'jwt' }),
        },
      },
      findAccount: (_, sub) =>
        this.accounts.has(sub) ? { accountId: sub, claims: () => ({ sub, ...this.accounts.get(sub) }) } : undefined,
      extraTokenClaims: (_, token) => this.accounts.get(token.accountId),
      issueRefreshToken: (_, client) => client.grantTypeAllowed('refresh_token'),
      rotateRefreshToken: true,
      expiresWithSession: () => false,
      clientBasedCORS: () => false,
      ttl: {
        AccessToken: tokenSeconds,
        ClientCredentials: tokenSeconds,
        ...Object.fromEntries(
          ['Grant', 'IdToken', 'Interaction', 'RefreshToken', 'Session'].map((kind) => [kind, HOUR]),
        ),
      },
      renderError: (context, error) => {
        context.body = error;
      },
      fetch: (url) => Promise.reject(new Error(`the provider of a test may not fetch ${url}`)),
    };
  }
}

/** A provider that listens until the test `t` ends. */
export function startProvider(t, options) {
  const provider = new Provider(options);
  t.after(() => provider.stop());
  return provider.listen();
}
