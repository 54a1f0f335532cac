// An authorization server that asks nothing, and does what a real one cannot be made to do.
import { createHash, randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { Loopback, sendJson } from '../../packages/support/loopback.mjs';

const random = (kind) => `${kind}-${randomBytes(12).toString('hex')}`;
const scopesIn = (scope = '') => scope.split(' ').filter(Boolean);

export const isTokenRequest = ({ path }) => path === '/token';

export class UpstreamProvider extends Loopback {
  /** Replaces fields of its metadata. */
  metadata = {};
  /** Replaces parameters of the redirect to the hub. `undefined` leaves one out. */
  redirect = {};
  /** The seconds that new access tokens last. */
  lifetime = 3600;
  /** With `rotated` each refresh token works once, with `kept` there is only one, and with `none` there is none. */
  refreshTokens = 'rotated';
  /** What was asked for so far: the clients' metadata, and each token request's form with its `authorization`. */
  registrations = [];
  exchanges = [];
  /** The token responses so far, each with its `grant` and `time`. */
  issued = [];

  #codes = new Map();
  #access = new Map();
  #refresh = new Map();

  get refreshes() {
    return this.exchanges.filter((form) => form.grant_type === 'refresh_token');
  }

  describe(issuer = this.url) {
    return {
      issuer,
      authorization_endpoint: `${this.url}/authorize`,
      token_endpoint: `${this.url}/token`,
      registration_endpoint: `${this.url}/register`,
      response_types_supported: ['code'],
      code_challenge_methods_supported: ['S256'],
      token_endpoint_auth_methods_supported: ['none'],
      authorization_response_iss_parameter_supported: true,
      ...this.metadata,
    };
  }

  /** The `account` and `scopes` of an access token that is good now. */
  grantOf(token) {
    const { grant, time, expires_in: seconds } = this.#access.get(token) ?? {};
    return Date.now() < time + seconds * 1000 ? grant : undefined;
  }

  revokeAccessTokens() {
    this.#access.clear();
  }

  revokeAllTokens() {
    this.#access.clear();
    this.#refresh.clear();
  }

  async serve({ path, query }, response) {
    if (path === '/.well-known/oauth-authorization-server') return sendJson(response, 200, this.describe());
    if (path === '/authorize') return this.#authorize(query, response);
    const body = await text(response.req).catch(() => '');
    if (path === '/register') return this.#register(JSON.parse(body), response);
    if (path !== '/token') return sendJson(response, 404, {});
    const form = {
      ...Object.fromEntries(new URLSearchParams(body)),
      authorization: response.req.headers.authorization,
    };
    this.exchanges.push(form);
    const grant = this.#redeem(form);
    return grant
      ? sendJson(response, 200, this.#issue(grant, form))
      : sendJson(response, 400, { error: 'invalid_grant' });
  }

  #register(client, response) {
    const registered = { ...client, client_id: random('client') };
    if (client.token_endpoint_auth_method !== 'none') registered.client_secret = random('secret');
    this.registrations.push(registered);
    sendJson(response, 201, registered);
  }

  /** The parameter `account`, which a test adds to the link, stands for who is signed in to the provider. */
  #authorize(query, response) {
    const code = random('code');
    this.#codes.set(code, query);
    const target = new URL(query.redirect_uri);
    for (const [name, value] of Object.entries({ code, state: query.state, iss: this.url, ...this.redirect }))
      if (value !== undefined) target.searchParams.set(name, value);
    response.writeHead(302, { location: target.href }).end();
  }

  #redeem(form) {
    if (form.grant_type === 'client_credentials') return { account: 'service', scopes: scopesIn(form.scope) };
    if (form.grant_type === 'refresh_token') {
      const grant = this.#refresh.get(form.refresh_token);
      if (this.refreshTokens === 'rotated') this.#refresh.delete(form.refresh_token);
      return grant;
    }
    const asked = this.#codes.get(form.code);
    this.#codes.delete(form.code);
    const challenge = createHash('sha256').update(`${form.code_verifier}`).digest('base64url');
    if (asked?.code_challenge !== challenge || asked.redirect_uri !== form.redirect_uri) return undefined;
    return { account: asked.account ?? 'someone', scopes: scopesIn(asked.scope) };
  }

  #issue(grant, { grant_type: type }) {
    const tokens = { access_token: random('access'), token_type: 'Bearer', expires_in: this.lifetime };
    const kinds = { authorization_code: ['rotated', 'kept'], refresh_token: ['rotated'] }[type] ?? [];
    if (kinds.includes(this.refreshTokens)) this.#refresh.set((tokens.refresh_token = random('refresh')), grant);
    this.issued.push({ ...tokens, grant, time: Date.now() });
    this.#access.set(tokens.access_token, this.issued.at(-1));
    return tokens;
  }
}
