import { join } from 'node:path';
import { readJsonLines } from './files.mjs';
import { FIXTURE, TAP } from './paths.mjs';
import { isRunning, readProc } from './processes.mjs';
import { waitFor } from './wait.mjs';

/** A test's view of one fixture server: its command line, and what all its instances have recorded. */
export class Fixture {
  #file;

  /** With `script`, that real server runs in the fixture's place, and `flags` are its arguments. */
  constructor(directory, name, flags = [], script = undefined) {
    this.name = name;
    this.#file = join(directory, `${name}.record`);
    const program = script ? [TAP, this.#file, script] : [FIXTURE, '--record', this.#file];
    this.command = [process.execPath, ...program, ...flags];
  }

  events(kind) {
    return readJsonLines(this.#file).filter(({ event }) => kind === undefined || event === kind);
  }

  /** The pid of every instance so far, oldest first. */
  pids() {
    return this.events('start').map(({ pid }) => pid);
  }

  /** The instances that run now. The command line tells them from processes that got the same id later. */
  runningPids() {
    return this.pids().filter((pid) => isRunning(pid) && readProc(pid, 'cmdline').includes(this.#file));
  }

  /** The messages received; with `method`, only those. */
  received(method) {
    return this.events('message')
      .map(({ text }) => JSON.parse(text))
      .filter((message) => method === undefined || message.method === method);
  }

  /** The tool calls received; with `tool`, only those. */
  calls(tool) {
    return this.received('tools/call').filter(({ params }) => tool === undefined || params.name === tool);
  }

  waitForMessage(method, count = 1) {
    return waitFor(`${method} number ${count} at ${this.name}`, () => this.received(method)[count - 1]);
  }

  /** How many subscriptions to `uri` were ever made, or with `event` 'unsubscribed', ended. */
  subscriptions(uri, event = 'subscribed') {
    return this.events(event).filter((entry) => entry.uri === uri).length;
  }

  /** Runs `action`, and waits until the server has one more subscription to `uri`. Returns what `action` did. */
  async subscribedBy(uri, action) {
    const before = this.subscriptions(uri);
    const outcome = await action();
    await waitFor(`a subscription to ${uri} at ${this.name}`, () => this.subscriptions(uri) > before);
    return outcome;
  }

  waitForCall(tool, count = 1) {
    return waitFor(`call ${count} of ${tool} at ${this.name}`, () => this.calls(tool)[count - 1]);
  }
}
