// A hub that serves TLS on loopback, its users, and their laptops.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { after, before } from 'node:test';
import { Desk } from '../../hosts/support/desk.mjs';
import { Admin } from '../../packages/support/admin.mjs';
import { makeAuthority } from '../../support/certificates.mjs';
import { Hub } from '../../support/hub.mjs';

export const LOCAL = 'IP:127.0.0.1,DNS:localhost';
export const TEAM = ['--hub', 'team'];
export const ADMIN_ONLY = /only an admin may do this/;
export const CODES = { permissionDenied: 7, unimplemented: 12, unauthenticated: 16 };

/** The flags of `up` that store these settings. */
export const setting = (settings) => Object.entries(settings).flatMap(([key, value]) => ['--set', `${key}=${value}`]);

/** Puts a key and a certificate in a directory, each by a rename, and returns the settings that name them. */
export function savePair(directory, pair, stem = 'hub') {
  const save = (part) => {
    const file = join(directory, `${stem}.${part}.pem`);
    writeFileSync(`${file}.new`, pair[part], { mode: 0o600 });
    renameSync(`${file}.new`, file);
    return file;
  };
  return { 'tls-cert': save('cert'), 'tls-key': save('key') };
}

/** As much of `fetch` as the official clients use, with options for TLS. */
const fetchWith =
  (tls) =>
  (url, { method, headers, body, signal } = {}) =>
    new Promise((resolve, reject) => {
      const options = { method, headers: Object.fromEntries(new Headers(headers)), signal, agent: false, ...tls };
      const respond = (reply) =>
        resolve(new Response(Readable.toWeb(reply), { status: reply.statusCode, headers: reply.headers }));
      request(url, options, respond).on('error', reject).end(body);
    });

export class TeamHub extends Hub {
  authority = makeAuthority(this.dir, 'company');
  pair = this.authority.issue(LOCAL);
  files = savePair(this.dir, this.pair);
  tls = { ca: readFileSync(this.authority.file) };
  fetch = fetchWith(this.tls);
  /** Known once the hub is up. */
  adminAddress;

  up(flags = ['--listen', '127.0.0.1:0', ...setting({ ...this.files, 'admin-listen': '127.0.0.1:0' })]) {
    return super.up(flags);
  }

  async status() {
    const status = await super.status();
    this.adminAddress = status.adminAddress;
    return status;
  }

  get url() {
    return new URL(this.endpoint).origin;
  }

  /** Adds a user, and returns their token of scope `api` for the client `laptop`. `flags` are those of the token. */
  async member(name, { role = 'member', flags = [] } = {}) {
    await this.cli(['user', 'add', name, '--role', role]);
    return this.token('laptop', '--user', name, '--scope', 'api', ...flags);
  }

  /** A client of the admin listener, until the test `t` ends. */
  remoteAdmin(t) {
    const admin = new Admin(this, { remote: true });
    t.after(() => admin.close());
    return admin;
  }
}

/** Another home and another HOME, with no hub running. The hosts on it trust the authority of `hub`. */
export class Laptop extends Desk {
  #hub;

  constructor(hub) {
    super();
    this.#hub = hub;
    this.fetch = (url, init) => (new URL(url).protocol === 'https:' ? hub.fetch : fetch)(url, init);
  }

  loginArgs({ as = 'team', url = this.#hub.url, ca = this.#hub.authority.file } = {}) {
    return ['login', url, '--as', as, ...(ca ? ['--ca', ca] : [])];
  }

  /** Runs a `login` that must succeed, and returns its JSON. The options are those of `loginArgs`. */
  login(token, options) {
    return this.json(this.loginArgs(options), { input: `${token}\n` });
  }
}

export function newTeamHub(t) {
  const hub = new TeamHub();
  t.after(() => hub.close());
  return hub;
}

export function newLaptop(t, hub) {
  const laptop = new Laptop(hub);
  t.after(() => laptop.close());
  return laptop;
}

/** A hub that runs for all tests of a file. `prepare` runs once it is up. */
export function sharedTeamHub(prepare = () => {}) {
  const hub = new TeamHub();
  before(async () => prepare(await hub.up()));
  after(() => hub.close());
  return hub;
}
