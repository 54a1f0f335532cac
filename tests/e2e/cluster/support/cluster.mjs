// Three hubs on etcd, behind nginx.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { addUser } from '../../permissions/support/callers.mjs';
import { Exchange } from '../../support/exchange.mjs';
import { Hub } from '../../support/hub.mjs';
import { signal } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';
import { setting } from '../../team/support/team.mjs';
import { newBalancer, upstreamOf } from './balancer.mjs';
import { Etcd } from './etcd.mjs';
import { Relay } from './relay.mjs';

/** A lease that ends within a test, and one that never does. */
export const SHORT_LEASE = { 'node-lease': '3s' };
export const LONG_LEASE = { 'node-lease': '10m' };

/** Writes a new key in a directory, and returns its path. */
export function newKey(directory) {
  const file = join(directory, `${randomBytes(4).toString('hex')}.key`);
  writeFileSync(file, randomBytes(32), { mode: 0o600 });
  return file;
}

/** A hub that keeps its port over restarts. Its hosts reach it directly, whatever `public-url` says. */
export class Node extends Hub {
  address;
  frozen = false;

  constructor(name) {
    super({ guarded: true });
    this.name = name;
  }

  upArgs(flags = []) {
    return ['up', '--listen', this.address ?? '127.0.0.1:0', ...flags];
  }

  up(flags) {
    return super.up(this.upArgs(flags).slice(1));
  }

  async status() {
    const status = await super.status();
    this.address ??= new URL(status.endpoint).host;
    this.endpoint = `http://${this.address}/mcp`;
    return status;
  }

  async readiness() {
    return (await new Exchange(`http://${this.address}/readyz`).finished()).status;
  }

  /** Its servers run on. */
  freeze() {
    signal(this.pid, 'SIGSTOP');
    this.frozen = true;
  }

  thaw() {
    if (this.frozen) signal(this.pid, 'SIGCONT');
    this.frozen = false;
  }

  /** A node's entry in this one's `cluster status`, or undefined. */
  async viewOf({ name }) {
    return (await this.json(['cluster', 'status'])).nodes.find((node) => node.name === name);
  }

  /** Waits until this node says that `other` is in the state `wanted`, or satisfies it, and returns its entry. */
  waitForNode(other, wanted) {
    let last;
    return waitFor(
      () => `${other.name} to be ${wanted}; ${this.name} has ${JSON.stringify(last)}`,
      async () => {
        last = await this.viewOf(other);
        return last && (typeof wanted === 'string' ? last.state === wanted : wanted(last)) && last;
      },
    );
  }

  close() {
    this.thaw();
    return super.close();
  }
}

/** The cluster as one hub: its hosts go through the balancer, and its commands to the first node that runs. */
export class Cluster extends Hub {
  nodes = ['a', 'b', 'c'].map((name) => new Node(name));
  keyFile = newKey(this.dir);
  /** With `relayed`, what the last node reaches etcd through. */
  relay;

  #options;
  #balancer;
  #guests = [];
  #users = 0;
  #closed = false;

  /** `settings` are the cluster's, and `etcd` has the options of `Etcd`. Unless `guarded`, it allows all calls. */
  constructor({ settings = LONG_LEASE, etcd, relayed = false, guarded = false } = {}) {
    super();
    this.#options = { settings, relayed, guarded };
    this.etcd = new Etcd(this.dir, etcd);
  }

  /** The flags of `up` that make a hub a node. `settings` go with them, and a `key` of null is left out. */
  joining({ name }, { etcd = this.etcd.urls, key = this.keyFile, ...settings } = {}) {
    return ['--etcd', etcd, ...(key ? ['--key-file', key] : []), ...setting({ 'node-name': name, ...settings })];
  }

  async up() {
    const { settings, relayed, guarded } = this.#options;
    const [a, b, c] = this.nodes;
    await this.etcd.start();
    if (relayed) this.relay = await new Relay(this.etcd.urls).listen();
    await a.up(this.joining(a, settings));
    await Promise.all([b.up(this.joining(b)), c.up(this.joining(c, { etcd: this.relay?.url }))]);
    await this.whole();
    if (!guarded) await this.cli(['allow', '*']);
    this.#balancer = await newBalancer(this.dir, this.nodes.map(({ address }) => address));
    this.#balancer.start();
    await this.#balancer.serving();
    this.endpoint = `${this.#balancer.url}/mcp`;
    return this;
  }

  /** Brings back whatever a test has stopped, and waits until each node reaches etcd and all the others. */
  async whole() {
    this.relay?.mend();
    for (const member of this.etcd.members) if (member.pid) member.thaw();
    await this.etcd.start();
    for (const node of this.nodes) node.thaw();
    for (const node of this.nodes) if (!node.pid) await node.up();
    const isWhole = ({ etcdError, nodes }) =>
      !etcdError && nodes.filter(({ state }) => state === 'live').length === this.nodes.length;
    const wait = (node, last) =>
      waitFor(
        () => `${node.name} to reach all; it has ${JSON.stringify(last)}`,
        async () => isWhole((last = await node.json(['cluster', 'status']))),
      );
    await Promise.all(this.nodes.map((node) => wait(node)));
  }

  /** One more hub, which is not started, and is closed with the cluster. */
  guest(name) {
    this.#guests.push(new Node(name));
    return this.#guests.at(-1);
  }

  launch(...args) {
    if (this.#closed) return super.launch(...args);
    return this.#front.launch(...args);
  }

  status() {
    return this.#front.status();
  }

  /** The node that the balancer gave a request to. */
  nodeOf(exchange) {
    return this.nodes.find(({ address }) => address === upstreamOf(exchange));
  }

  /** The node that is the home of a user, or with `servers` of a shared server. */
  async homeOf(name, kind = 'users') {
    const homes = (await this.json(['cluster', 'status'])).nodes.filter((node) => node[kind].includes(name));
    assert.equal(homes.length, 1, `the homes of ${name}: ${JSON.stringify(homes)}`);
    return this.nodes.find((node) => node.name === homes[0].name);
  }

  /** Adds users until each of these nodes is the home of one, and returns those as `addUser` does, with `home`. */
  async residents(...nodes) {
    const found = new Map();
    for (let tries = 0; nodes.some((node) => !found.has(node)); tries++) {
      assert.ok(tries < 60, 'a node becomes the home of nobody');
      const user = await addUser(this.#front, `user-${++this.#users}`);
      const home = await this.homeOf(user.name);
      found.set(home, { ...user, home });
    }
    return nodes.map((node) => found.get(node));
  }

  async close() {
    const failures = [];
    const note = (error) => failures.push(error.message);
    await this.#balancer?.kill();
    await Promise.all([...this.nodes, ...this.#guests].map((node) => node.close().catch(note)));
    this.relay?.close();
    await this.etcd.kill();
    this.#closed = true;
    await super.close().catch(note);
    if (failures.length > 0) assert.fail(failures.join('\n'));
  }

  get #front() {
    return this.nodes.find(({ pid, frozen }) => pid && !frozen) ?? assert.fail('no node runs');
  }
}

/** A cluster of which nothing is started, and which is closed when the test `t` ends. */
export function newCluster(t, options) {
  const cluster = new Cluster(options);
  t.after(() => cluster.close());
  return cluster;
}

/** A cluster that runs for all tests of a file or a suite. `prepare` runs once it is up. */
export function sharedCluster(prepare = () => {}, options = {}) {
  const cluster = new Cluster(options);
  before(async () => prepare(await cluster.up()));
  after(() => cluster.close());
  return cluster;
}
