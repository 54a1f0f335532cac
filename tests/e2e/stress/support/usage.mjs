// What a process holds, by the kernel's account.
import { readdirSync, readlinkSync } from 'node:fs';
import { readProc } from '../../support/processes.mjs';

export const MB = 1 << 20;

/** A number from /proc/PID/status. Sizes are in KB. */
export const statusNumber = (pid, name) =>
  Number(readProc(pid, 'status').match(new RegExp(`^${name}:\\s*(\\d+)`, 'm'))?.[1]);

export const descriptorCount = (pid) => readdirSync(`/proc/${pid}/fd`).length;

/** The names of the sockets that a process has open, such as `socket:[4711]`. */
export function socketsOf(pid) {
  const targetOf = (descriptor) => {
    try {
      return readlinkSync(`/proc/${pid}/fd/${descriptor}`);
    } catch (error) {
      if (error.code === 'ENOENT') return '';
      throw error;
    }
  };
  return readdirSync(`/proc/${pid}/fd`).map(targetOf).filter((target) => target.startsWith('socket:'));
}
