// Real etcd on loopback.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { Exchange } from '../../support/exchange.mjs';
import { freeAddress } from '../../support/ports.mjs';
import { Service } from './service.mjs';

const base64 = (text) => Buffer.from(text).toString('base64');
const EVERYTHING = { key: base64('\0'), range_end: base64('\0') };

export class Etcd {
  /** A `Service` for each member, with its `url`. */
  members = [];

  #options;
  #token;

  /** `flags` are etcd's own. With `tls`, the options of the test's requests, it serves https. */
  constructor(directory, { size = 1, flags = [], tls } = {}) {
    this.#options = { directory, size, flags, tls };
  }

  get urls() {
    return this.members.map(({ url }) => url).join(',');
  }

  /** Starts the members that do not run, with the data that they had, and waits until all have a leader. */
  async start() {
    if (this.members.length === 0) await this.#plan();
    for (const member of this.members) member.start();
    const isHealthy = async ({ url }) => (await this.#send(`${url}/health`)).status === 200;
    for (const member of this.members) await member.until(() => isHealthy(member));
    return this;
  }

  async kill() {
    await Promise.all(this.members.map((member) => member.kill()));
  }

  /** Calls the JSON gateway. */
  async call(path, request = {}, { url } = this.members[0]) {
    const options = { method: 'POST', body: JSON.stringify(request), headers: { authorization: this.#token } };
    const { status, text } = await this.#send(`${url}/v3/${path}`, options);
    assert.equal(status, 200, `${path}: ${text}`);
    return JSON.parse(text);
  }

  /** All that it holds, as `{key, value}` with a text and bytes. */
  async entries() {
    const { kvs = [] } = await this.call('kv/range', EVERYTHING);
    return kvs.map(({ key, value = '' }) => ({ key: atob(key), value: Buffer.from(value, 'base64') }));
  }

  /** Drops all history. */
  async compact() {
    const { header } = await this.call('maintenance/status');
    await this.call('kv/compaction', { revision: header.revision, physical: true });
  }

  async leader() {
    const states = await Promise.all(this.members.map((member) => this.call('maintenance/status', {}, member)));
    return this.members[states.findIndex(({ header, leader }) => header.member_id === leader)];
  }

  /** Turns authentication on, with a user who may read and write below `prefix` and nowhere else. */
  async requireUser(name, password, prefix) {
    const end = prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1);
    const root = { name: 'root', password: crypto.randomUUID() };
    for (const user of [root, { name, password }]) {
      await this.call('auth/user/add', user);
      await this.call('auth/role/add', { name: user.name });
      await this.call('auth/user/grant', { user: user.name, role: user.name });
    }
    const perm = { permType: 'READWRITE', key: base64(prefix), range_end: base64(end) };
    await this.call('auth/role/grant', { name, perm });
    await this.call('auth/enable');
    this.#token = (await this.call('auth/authenticate', root)).token;
  }

  #send(url, options) {
    return new Exchange(url, { ...options, tls: this.#options.tls }).finished();
  }

  async #plan() {
    const { directory, size, flags, tls } = this.#options;
    const addresses = new Set();
    while (addresses.size < size * 2) addresses.add(await freeAddress());
    const peers = [...addresses].slice(size).map((address) => `http://${address}`);
    this.members = peers.map((peer, index) => {
      const url = `${tls ? 'https' : 'http'}://${[...addresses][index]}`;
      const member = new Service(
        ...['etcd', '--name', `m${index}`, '--data-dir', join(directory, `etcd-${index}`)],
        ...['--listen-client-urls', url, '--advertise-client-urls', url],
        ...['--listen-peer-urls', peer, '--initial-advertise-peer-urls', peer],
        ...['--initial-cluster', peers.map((other, at) => `m${at}=${other}`).join(','), ...flags],
      );
      return Object.assign(member, { url });
    });
  }
}
