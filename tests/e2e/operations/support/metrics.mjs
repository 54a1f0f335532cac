// Reading /metrics.
import assert from 'node:assert/strict';
import { request } from '../../console/support/api.mjs';
import { launch } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';

const SAMPLE = /^(\w+)(?:\{(.*)\})? (\S+)$/;
const LABEL = /(\w+)="((?:[^"\\]|\\.)*)"/g;

export const getMetrics = (hub, token) =>
  request(hub, '/metrics', { headers: { authorization: token && `Bearer ${token}` } }).finished();

/** Runs Prometheus's own checker, which must find nothing. */
export async function promtool(args, options) {
  const { status, stdout, stderr } = await launch('promtool', args, options).done;
  assert.equal(status, 0, stdout + stderr);
}

class Scrape {
  constructor(text) {
    this.text = text;
    /** Maps each metric's name to its type. */
    this.types = Object.fromEntries([...text.matchAll(/^# TYPE (\w+) (\w+)$/gm)].map((match) => match.slice(1)));
    this.samples = text.match(/^[^#\n].*/gm).map((line) => {
      const [, name, labels = '', value] = line.match(SAMPLE) ?? assert.fail(`not a sample: ${line}`);
      const pairs = [...labels.matchAll(LABEL)].map((match) => match.slice(1));
      return { name, labels: Object.fromEntries(pairs), value: Number(value) };
    });
  }

  /** The series of that name which have these labels, among others. */
  series(name, labels = {}) {
    const fits = (sample) => Object.entries(labels).every(([key, value]) => sample.labels[key] === value);
    return this.samples.filter((sample) => sample.name === name && fits(sample));
  }

  /** The sum of those series. */
  value(...args) {
    return this.series(...args).reduce((sum, { value }) => sum + value, 0);
  }
}

export class Scraper {
  #hub;
  #token;

  constructor(hub) {
    this.#hub = hub;
  }

  async scrape() {
    this.#token ??= this.#hub.token('scraper', '--scope', 'metrics');
    const { status, text } = await getMetrics(this.#hub, await this.#token);
    assert.equal(status, 200, text);
    return new Scrape(text);
  }

  /** Runs `action`, and returns a scrape whose values are by how much they grew, without those that did not. */
  async growthDuring(action) {
    const before = await this.scrape();
    await action();
    const after = await this.scrape();
    for (const sample of after.samples) sample.value -= before.value(sample.name, sample.labels);
    after.samples = after.samples.filter(({ value }) => value !== 0);
    return after;
  }

  /** Waits until a metric has that value, or satisfies it if it is a function. */
  waitFor(name, wanted, labels) {
    let last;
    return waitFor(
      () => `${name} to be ${wanted}; it is ${last}`,
      async () => {
        last = (await this.scrape()).value(name, labels);
        return typeof wanted === 'function' ? wanted(last) : last === wanted;
      },
    );
  }
}
