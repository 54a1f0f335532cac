// Changes the configuration during the chaos run, one change after another, and reads it back before each.
import { setTimeout as delay } from 'node:timers/promises';
import { READ } from './load.mjs';

const DESCRIPTION = 'description.hold';

export class Changes {
  /** `{kind, method, mark}` of each change that the hub acknowledged. `mark` is in its request. */
  acknowledged = [];
  /** `{key, found, possible}` of each thing at each reading. What is absent is undefined. */
  readings = [];
  /** Every server that was added here, or may have been. */
  guests = [];
  /** The one that was last acknowledged. */
  newestGuest;
  /** Called once, as soon as the next change is acknowledged. */
  onAcknowledged;

  #run;
  #random;
  #done;
  #stopping = false;
  #count = 0;
  #ruleIds = new Map();
  /** The values that each thing may have: one, or two after a change whose connection broke. */
  #possible = new Map();

  /** `run` is the `Chaos`. */
  constructor(run) {
    this.#run = run;
    this.#random = run.random('changes');
  }

  async start() {
    for (const [key, value] of await this.#read()) this.#possible.set(key, [value]);
    await this.#addServer();
    this.#done = this.#keepChanging();
    // `stop` reports the failure.
    this.#done.catch(() => {});
  }

  async stop() {
    this.#stopping = true;
    await this.#done;
  }

  /** Reads everything back. False if the hub is away. */
  async compare() {
    const state = await this.#read();
    if (!state) return false;
    for (const key of new Set([...this.#possible.keys(), ...state.keys()])) {
      this.readings.push({ key, found: state.get(key), possible: this.#possible.get(key) ?? [undefined] });
      this.#possible.set(key, [state.get(key)]);
    }
    return true;
  }

  async #keepChanging() {
    const kinds = [this.#changeRules, this.#changeRules, this.#setForHub, this.#setForServer, this.#changeServers];
    while (!this.#stopping) {
      for (const change of this.#random.shuffled(kinds)) {
        if (await this.compare()) await change.call(this);
        await delay(this.#random.below(100));
      }
    }
  }

  async #read() {
    const { admin, local } = this.#run;
    const parts = await Promise.all([
      admin('RuleService/ListRules'),
      admin('HubService/GetStatus'),
      admin('HubService/GetSettings', { key: 'approval-ttl' }),
      admin('HubService/GetSettings', { server: local[0].name }),
    ]);
    if (parts.includes(undefined)) return undefined;
    const [{ rules }, { servers }, ofHub, ofServer] = parts;
    const nameOf = (rule) => rule.clients.find((client) => client.startsWith('rule-')) ?? rule.text;
    this.#ruleIds = new Map(rules.map((rule) => [nameOf(rule), rule.id]));
    return new Map([
      ...[...this.#ruleIds.keys(), ...servers.map(({ name }) => name)].map((name) => [name, 'present']),
      ...[...ofHub.settings, ...ofServer.settings].map(({ key, value }) => [key, value]),
    ]);
  }

  /** Resolves to whether the hub acknowledged that `key` has `value` now. */
  async #change(kind, method, request, { key, value, mark = key }) {
    this.#possible.set(key, [...(this.#possible.get(key) ?? [undefined]), value]);
    if (!(await this.#run.admin(method, request))) return false;
    const notify = this.onAcknowledged;
    this.onAcknowledged = undefined;
    notify?.();
    this.#possible.set(key, [value]);
    this.acknowledged.push({ kind, method: method.replace('/', '.'), mark });
    return true;
  }

  #present(prefix) {
    return [...this.#possible].filter(([key, [value]]) => key.startsWith(prefix) && value).map(([key]) => key);
  }

  /** Each rule denies a tenth of one client's reads. The other client that it names is what it is known by. */
  #changeRules() {
    const [oldest, another] = this.#present('rule-');
    if (another) {
      const id = this.#ruleIds.get(oldest);
      return this.#change('rule removed', 'RuleService/RemoveRule', { id }, { key: oldest, mark: id });
    }
    const key = `rule-${++this.#count}`;
    const when = [`text matches .*${this.#random.below(10)}`];
    const rule = { kind: 'deny', target: `*__${READ}`, clients: ['first', key], when };
    return this.#change('rule added', 'RuleService/AddRule', { rule }, { key, value: 'present' });
  }

  #setForHub() {
    const [key, value] = ['approval-ttl', `${1000 * ++this.#count + 1}ms`];
    const request = { values: { [key]: value } };
    return this.#change('hub setting', 'HubService/UpdateSettings', request, { key, value, mark: value });
  }

  #setForServer() {
    const [key, value] = [DESCRIPTION, `wording-${++this.#count}`];
    const request = { server: this.#run.local[0].name, values: { [key]: value } };
    return this.#change('server setting', 'HubService/UpdateSettings', request, { key, value, mark: value });
  }

  /** Sometimes it is the server that is being called that goes. */
  #changeServers() {
    const guests = this.#present('guest-');
    if (guests.length < 2) return this.#addServer();
    const name = this.#random.pick(guests);
    return this.#change('server removed', 'ServerService/RemoveServer', { name, purge: true }, { key: name });
  }

  async #addServer() {
    const name = `guest-${++this.#count}`;
    const guest = this.#run.hub.fixture(name, ['--era', this.#random.pick(['legacy', 'modern']), '--ignore-eof']);
    this.guests.push(guest);
    const request = { name, command: guest.command, callerCwd: this.#run.hub.dir };
    if (await this.#change('server added', 'ServerService/AddServer', request, { key: name, value: 'present' }))
      this.newestGuest = name;
  }
}
