// The callers of the chaos run. They judge nothing: they write down what they sent and what came back.
import { setTimeout as delay } from 'node:timers/promises';
import { verdictOf } from '../../permissions/support/callers.mjs';
import { waitFor } from '../../support/wait.mjs';
import { PooledHost, responsesOf } from './pooled.mjs';

/** The fixture's tools that the load calls. Each returns the argument `text`. */
export const READ = 'echo';
export const WRITE = 'progress';
export const ONCE = 'sleep';

export class Load {
  /** `{mark, text, era, server, tool, id, cancelled, metKill, status, end, messages, verdict}` of each ended call. */
  calls = [];
  succeeded = 0;

  #run;
  #lanes = [];
  #count = 0;
  #onceTexts = new Map();
  #stopping = false;

  /** `run` is the `Chaos`. */
  constructor(run) {
    this.#run = run;
  }

  /**
   * Starts a host that makes one call after another to the server that `serverOf()` names. A lane keeps to its server,
   * so that a frozen one does not soon hold them all. All lanes number their requests from 1.
   */
  async addLane(era, token, serverOf, tools = [READ, READ, WRITE, ONCE]) {
    const host = await new PooledHost(this.#run.hub, era, token).open();
    const lane = { host, succeeded: 0, random: this.#run.random(`lane ${this.#lanes.length}`) };
    this.#lanes.push(lane);
    lane.done = (async () => {
      while (!this.#stopping) {
        const { verdict } = await this.#callAtRandom(lane, serverOf(), lane.random.pick(tools));
        if (verdict === 'ok') lane.succeeded++;
        // As a real host would, so that an absent hub or server is not asked thousands of times.
        else if (verdict !== 'duplicate') await delay(20);
      }
    })();
  }

  /** Makes a call beside those of the lanes. Its result must be the argument `text`, or else `expected`. */
  call(random, server, tool, args, expected) {
    return this.#call(random.pick(this.#lanes).host, server, tool, args, { expected });
  }

  waitForSuccesses(count) {
    const target = this.succeeded + count;
    return waitFor(`${count} more calls to succeed`, () => this.succeeded >= target);
  }

  /** Waits until every lane has been served again. */
  waitForRecovery() {
    const before = this.#lanes.map(({ succeeded }) => succeeded);
    const starved = () => this.#lanes.flatMap(({ succeeded }, at) => (succeeded > before[at] ? [] : at));
    return waitFor(
      () => `lanes ${starved()} to be served again`,
      () => starved().length === 0,
    );
  }

  async stop() {
    this.#stopping = true;
    await Promise.all(this.#lanes.map(({ done }) => done));
    for (const { host } of this.#lanes) host.close();
  }

  #callAtRandom({ host, random }, server, tool) {
    const cancelAfter = random.below(25) === 0 ? random.below(10) : undefined;
    if (tool === READ) return this.#call(host, server, tool, {}, { cancelAfter });
    if (tool === WRITE) return this.#call(host, server, tool, { steps: random.below(4), ms: 2 }, { cancelAfter });

    // A repeat is of a call that may still be running, or of any before, also from before the hub was killed.
    const texts = this.#onceTexts.get(server) ?? [];
    this.#onceTexts.set(server, texts);
    const repeated = random.pick([undefined, undefined, texts.at(-1), random.pick(texts)]);
    if (repeated === undefined) texts.push(`once-${server}-${texts.length}`);
    return this.#call(host, server, tool, { ms: random.below(30), text: repeated ?? texts.at(-1) }, { cancelAfter });
  }

  async #call(host, server, tool, args, { cancelAfter, expected }) {
    const mark = `call-${++this.#count}`;
    const call = { mark, text: expected ?? args.text ?? mark, era: host.era, server, tool, cancelled: false };
    const life = this.#run.life;
    const { id, reply, cancel } = host.call(`${server}__${tool}`, { text: mark, ...args, mark });
    const giveUp = () => {
      call.cancelled = true;
      cancel();
    };
    const timer = cancelAfter === undefined ? undefined : setTimeout(giveUp, cancelAfter);
    const { status, end, messages } = await reply;
    clearTimeout(timer);
    const [response] = responsesOf({ messages });
    const metKill = life === undefined || life !== this.#run.life;
    Object.assign(call, { id, status, end, messages, metKill, verdict: response && verdictOf(response) });
    this.calls.push(call);
    if (call.verdict === 'ok') this.succeeded++;
    return call;
  }
}
