// A team's hub whose users sign in at a real identity provider.
import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { Exchange } from '../../support/exchange.mjs';
import { Browser } from './browser.mjs';
import { Provider } from './provider.mjs';
import { TeamHub } from './team.mjs';

/** The one group that may sign in. */
export const STAFF = 'staff';

export class SignOnHub extends TeamHub {
  /** The options are those of `Provider`. A `secure` one has a certificate from the hub's own authority. */
  constructor({ secure = false, ...options } = {}) {
    super();
    this.provider = new Provider({ ...options, tls: secure ? this.pair : undefined });
  }

  /** Starts the provider and the hub, and turns sign-on on. */
  async start(settings) {
    await this.provider.listen();
    await this.up();
    await this.configure({ 'oidc-issuer': this.provider.url, 'oidc-groups': STAFF, 'oidc-scopes': 'mcp', ...settings });
    return this;
  }

  /** The claims of a good token of `name`, whose subject is `id-NAME`. */
  claims(name) {
    return { sub: `id-${name}`, preferred_username: name, groups: [STAFF], aud: this.endpoint, client_id: 'ide' };
  }

  /** A token of the provider's, good but for what `claims` replace. The options are those of `Provider.sign`. */
  jwt(name, claims, options) {
    return this.provider.sign({ ...this.claims(name), ...claims }, options);
  }

  /** A browser of someone who has an account at the provider. */
  browser(name, claims) {
    this.provider.account(name, { groups: [STAFF], ...claims });
    return new Browser(name, this.tls);
  }

  /** One request to a path of the hub. The options are those of `Exchange`. */
  request(path, options) {
    return new Exchange(new URL(path, this.url), { tls: this.tls, ...options }).finished();
  }

  /** The finished exchange of a `tools/list` with that token. */
  async knock(token, path) {
    return (await this.host('modern', { token, path })).send('tools/list').finished();
  }

  async statusOf(token, path) {
    return (await this.knock(token, path)).status;
  }

  /** A user's entry in `user list`, or undefined. */
  async listed(name) {
    return (await this.json(['user', 'list'])).users.find((user) => user.name === name);
  }

  /** Sets settings, and puts back their present values when the test `t` ends. */
  async changeDuring(t, settings) {
    const present = (await this.json(['config', 'get'])).settings.filter(({ key }) => key in settings);
    t.after(async () => {
      const [unset, set] = [true, false].map((wanted) => present.filter(({ isDefault }) => isDefault === wanted));
      if (set.length > 0) await this.configure(Object.fromEntries(set.map(({ key, value }) => [key, value])));
      if (unset.length > 0) await this.cli(['config', 'unset', ...unset.map(({ key }) => key)]);
    });
    await this.configure(settings);
  }

  async close() {
    await super.close().finally(() => this.provider.stop());
  }
}

/** The parameters of a reply's Bearer challenge. */
export function challengeOf({ headers }) {
  const challenge = headers['www-authenticate'];
  assert.match(challenge, /^Bearer\b/);
  return Object.fromEntries([...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, value]) => [name, value]));
}

/** A hub that is not started yet, and is closed when the test `t` ends. */
export function newSignOnHub(t, options) {
  const hub = new SignOnHub(options);
  t.after(() => hub.close());
  return hub;
}

/** A hub that runs for all tests of a file. `prepare` runs once it is up. */
export function sharedSignOnHub(prepare = () => {}, options = {}) {
  const hub = new SignOnHub(options);
  before(async () => prepare(await hub.start()));
  after(() => hub.close());
  return hub;
}
