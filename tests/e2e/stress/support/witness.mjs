import { isRunning, readProc, signal } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';

/** Tells a process from a later one with its id. */
const startTimeOf = (pid) => readProc(pid, 'stat').split(') ').at(-1).split(' ')[19];

/** Remembers processes that have to end, even once they have lost their parent. */
export class Witness {
  /** The id and command line of each process that did not end. */
  survivors = [];

  #started = new Map();

  get count() {
    return this.#started.size;
  }

  note(pids) {
    for (const pid of pids) this.#started.set(pid, startTimeOf(pid));
  }

  /** Waits for all to end. Those that do not are added to `survivors`, and killed. */
  async settle(patience = undefined) {
    const isAlive = ([pid, started]) => isRunning(pid) && startTimeOf(pid) === started;
    const left = () => [...this.#started].filter(isAlive).map(([pid]) => pid);
    await waitFor('the end of all processes', () => left().length === 0, patience).catch(() => {});
    for (const pid of left()) {
      this.survivors.push(`${pid} ${readProc(pid, 'cmdline').replaceAll('\0', ' ').trim()}`);
      signal(pid, 'SIGKILL');
    }
  }
}
