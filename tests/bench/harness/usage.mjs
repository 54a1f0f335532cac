// The CPU time and memory of a contender: a process and all below it, except the echo servers.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { CHECKOUT } from '../../e2e/support/paths.mjs';
import { descendantsOf, readProc, residentBytes } from '../../e2e/support/processes.mjs';

export const ECHO = join(CHECKOUT, 'build/bench/echo');

const TICK_MS = 10;
const QUIET = { windowMs: 50, cpuMs: 1, patienceMs: 3000 };

const isEcho = (pid) => readProc(pid, 'cmdline').startsWith(`${ECHO}\0`);
const ownProcesses = (pid) => [pid, ...descendantsOf(pid).filter((child) => !isEcho(child))];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

export const echoServersOf = (pid) => descendantsOf(pid).filter(isEcho);

export const memoryOf = (pid) => sum(ownProcesses(pid).map((own) => residentBytes(own) || 0));

function readClocks(pid) {
  const threads = new Map();
  let ticks = 0;
  for (const own of ownProcesses(pid)) {
    const fields = readProc(own, 'stat').split(') ').at(-1).split(' ');
    if (fields.length < 13) continue;
    ticks += Number(fields[11]) + Number(fields[12]);
    for (const thread of readdirSync(`/proc/${own}/task`)) {
      threads.set(thread, Number(readProc(own, `task/${thread}/schedstat`).split(' ')[0]) / 1e6);
    }
  }
  return { threads, ticks };
}

/** Threads' clocks are exact, but go with a thread that ends. A process's clocks keep that time, to within a tick. */
function cpuMsBetween(before, after) {
  const exact = sum([...after.threads].map(([thread, ms]) => Math.max(0, ms - (before.threads.get(thread) ?? 0))));
  return Math.max(exact, (after.ticks - before.ticks - 2) * TICK_MS);
}

/** Waits until the contender has done the work that it put off, such as writing its log or collecting garbage. */
export async function settle(pid) {
  const deadline = performance.now() + QUIET.patienceMs;
  for (let before = readClocks(pid); ; ) {
    await delay(QUIET.windowMs);
    const after = readClocks(pid);
    if (cpuMsBetween(before, after) < QUIET.cpuMs || performance.now() > deadline) return after;
    before = after;
  }
}

/** Returns what `work` does, and as `cpuMs` the CPU time for each of its `correct` replies, put-off work included. */
export async function withCpu(pid, work) {
  const before = readClocks(pid);
  const result = await work();
  return { ...result, cpuMs: cpuMsBetween(before, await settle(pid)) / result.correct };
}
