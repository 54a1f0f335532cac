import { createHash } from 'node:crypto';

/** Choices that follow from `seed`, which is any text. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = (createHash('sha256').update(seed).digest().readUInt32BE() % 2_147_483_646) + 1;
  }

  /** A whole number from 0 up to, and without, `bound`. */
  below(bound) {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return Math.floor((this.#state / 2_147_483_647) * bound);
  }

  pick(list) {
    return list[this.below(list.length)];
  }

  shuffled(list) {
    const rest = [...list];
    return list.map(() => rest.splice(this.below(rest.length), 1)[0]);
  }
}
