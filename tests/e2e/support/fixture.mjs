import { join } from 'node:path';
import { readJsonLines } from './files.mjs';
import { FIXTURE } from './paths.mjs';
import { isRunning, readProc } from './processes.mjs';
import { waitFor } from './wait.mjs';

/** A test's view of one fixture server: its command line, and what all its instances have recorded. */
export class Fixture {
  #file;

  constructor(directory, name, flags = []) {
    this.name = name;
    this.#file = join(directory, `${name}.record`);
    this.command = [process.execPath, FIXTURE, '--record', this.#file, ...flags];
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

  waitForCall(tool, count = 1) {
    return waitFor(`call ${count} of ${tool} at ${this.name}`, () => this.calls(tool)[count - 1]);
  }
}
