import { launch } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';

const LIFETIME_MS = 3_600_000;

/** A program that runs beside the hubs. It ends with the test's process at the latest. */
export class Service {
  #command;
  #running;

  constructor(...command) {
    this.#command = command;
  }

  get pid() {
    return this.#running?.child.pid;
  }

  /** Starts it, unless it was started already. */
  start() {
    this.#running ??= launch('setpriv', ['--pdeathsig', 'KILL', ...this.#command], { timeout: LIFETIME_MS });
  }

  /** Waits until `probe` gives something truthy, and not an error. */
  until(probe) {
    const running = this.#running;
    const output = () => running.stderr.slice(-2000);
    return waitFor(
      () => `${this.#command[0]} to serve:\n${output()}`,
      () => {
        if (running.child.exitCode !== null) throw new Error(`${this.#command[0]} has ended:\n${output()}`);
        return probe().catch(() => false);
      },
    );
  }

  freeze() {
    this.#running.child.kill('SIGSTOP');
  }

  thaw() {
    this.#running.child.kill('SIGCONT');
  }

  async kill() {
    this.#running?.child.kill('SIGKILL');
    await this.#running?.done;
    this.#running = undefined;
  }
}
