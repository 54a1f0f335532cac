// One chaos run. The seed settles every choice, but not how the processes interleave.
import { verifiedLog } from '../../permissions/support/audit-log.mjs';
import { descendantsOf } from '../../support/processes.mjs';
import { ERAS } from '../../support/revisions.mjs';
import { waitFor } from '../../support/wait.mjs';
import { adminOf } from './api.mjs';
import { Changes } from './changes.mjs';
import { disturbancesOf } from './disturbances.mjs';
import { Load, ONCE, READ, WRITE } from './load.mjs';
import { Random } from './random.mjs';
import { Witness } from './witness.mjs';

const KINDS_OF_CHANGE = 6;
const SETTINGS = {
  // Short, so that a frozen server is replaced within the run.
  timeout: '1s',
  'health-interval': '200ms',
  [`risk.${READ}`]: 'read',
  [`risk.${WRITE}`]: 'write',
  [`risk.${ONCE}`]: 'write',
};

export class Chaos {
  /** Counts the starts of the hub. Undefined from just before a kill until the hub serves again. */
  life = 1;
  local = [];
  remote = [];

  #seed;
  #lives = 1;
  #witness = new Witness();
  #disturbed = [];

  /** `hub` is up, and is left down. */
  constructor(hub, seed) {
    this.hub = hub;
    this.#seed = seed;
    this.choices = this.random('disturbances');
    this.load = new Load(this);
    this.changes = new Changes(this);
  }

  random(purpose) {
    return new Random(`${this.#seed} ${purpose}`);
  }

  /** Each round has every disturbance once. Resolves to the evidence, which invariants.mjs judges. */
  async run(rounds) {
    try {
      await this.#setUp();
      for (let round = 0; round < rounds; round++) await this.#disturb();
      const kinds = () => new Set(this.changes.acknowledged.map(({ kind }) => kind));
      await waitFor('every kind of change', () => kinds().size === KINDS_OF_CHANGE);
    } finally {
      await Promise.all([this.load.stop(), this.changes.stop()]);
    }
    // What is read next has to come from the disk.
    await this.killHub();
    await this.startHub();
    await this.changes.compare();
    const log = await verifiedLog(this.hub);
    this.noteProcesses();
    await this.hub.down();
    await this.#noteSurvivors();
    return this.#evidence(log);
  }

  /** Notes the processes below the hub, which all have to end with it. */
  noteProcesses() {
    this.#witness.note(descendantsOf(this.hub.pid));
  }

  /** The signal is sent before this first waits. */
  async killHub() {
    this.noteProcesses();
    this.life = undefined;
    await this.hub.kill();
    // Before the next start, which would clear them away.
    await this.#noteSurvivors();
  }

  async startHub() {
    await this.hub.up([]);
    this.life = ++this.#lives;
  }

  async #setUp() {
    const { hub } = this;
    this.admin = await adminOf(hub);
    for (const era of ERAS) {
      const flags = ['--era', era, '--ignore-eof'];
      this.local.push(await hub.addFixture(`local-${era}`, flags, { settings: SETTINGS }));
      this.remote.push(await hub.addFixture(`remote-${era}`, flags, { settings: SETTINGS, transport: 'http' }));
    }
    await hub.cli(['once', `*__${ONCE}`, '--within', '1h', '--key', 'text']);
    await this.changes.start();
    const tokens = [await hub.token('first'), await hub.token('second')];
    for (const era of ERAS) {
      for (const token of tokens) for (const { name } of this.local) await this.load.addLane(era, token, () => name);
      for (const { name } of this.remote) await this.load.addLane(era, tokens[0], () => name);
      await this.load.addLane(era, tokens[0], () => this.changes.newestGuest, [READ]);
    }
  }

  async #disturb() {
    await this.load.waitForRecovery();
    for (const { name, apply } of this.random(`round ${this.#disturbed.length}`).shuffled(disturbancesOf(this))) {
      await apply();
      this.#disturbed.push(name);
      await this.load.waitForSuccesses(20 + this.choices.below(60));
    }
    await this.load.waitForRecovery();
  }

  get #servers() {
    return [...this.local, ...this.remote, ...this.changes.guests];
  }

  /** Both what the kernel showed below the hub, and every server that wrote to its journal that it had started. */
  #noteSurvivors() {
    this.#witness.note(this.#servers.flatMap((server) => server.runningPids()));
    return this.#witness.settle();
  }

  #evidence(log) {
    const ranAt = (server) =>
      server.calls().map(({ params }) => ({ server: server.name, tool: params.name, ...params.arguments }));
    return {
      calls: this.load.calls,
      journal: this.#servers.flatMap(ranAt),
      log,
      changes: this.changes.acknowledged,
      readings: this.changes.readings,
      survivors: this.#witness.survivors,
      witnessed: this.#witness.count,
      disturbed: this.#disturbed,
      starts: Object.fromEntries(this.local.map((server) => [server.name, server.pids().length])),
      lives: this.#lives,
    };
  }
}
