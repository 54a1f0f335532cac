// Running programs, and looking at processes through /proc.
import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { waitFor } from './wait.mjs';

/**
 * Starts a program. `stdout` and `stderr` of the returned object grow as it writes, and `done` resolves to
 * `{status, stdout, stderr}`.
 */
export function launch(program, args, { input = '', timeout = 120_000, ...options } = {}) {
  const child = spawn(program, args, options);
  const running = { child, stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => (running[stream] += text));
  }
  child.stdin.on('error', () => {}).end(input);
  running.done = new Promise((resolve, reject) => {
    const timer = setTimeout(() => {
      child.kill('SIGKILL');
      child.stdout.destroy();
      child.stderr.destroy();
      reject(new Error(`${program} ${args.join(' ')} did not end, or left its output open:\n${running.stderr}`));
    }, timeout);
    child.on('error', reject).on('close', (status) => {
      clearTimeout(timer);
      resolve({ status, stdout: running.stdout, stderr: running.stderr });
    });
  });
  return running;
}

/** The text of /proc/PID/FILE, which is empty once the process is gone. */
export function readProc(pid, file) {
  try {
    return readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return '';
    throw error;
  }
}

const statusField = (pid, name) => readProc(pid, 'status').match(new RegExp(`^${name}:\\s*(\\S+)`, 'm'))?.[1];

/**
 * A zombie counts as ended, since a container's first process may never reap what it inherits. Its other threads
 * must have gone too: until then they keep its files and locks.
 */
export function isRunning(pid) {
  const state = statusField(pid, 'State');
  return state !== undefined && (state !== 'Z' || Number(statusField(pid, 'Threads')) > 1);
}

function threadsOf(pid) {
  try {
    return readdirSync(`/proc/${pid}/task`);
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return [];
    throw error;
  }
}

/** All processes below `pid`, each before its own children. */
export const descendantsOf = (pid) =>
  threadsOf(pid)
    .flatMap((thread) => readProc(pid, `task/${thread}/children`).split(' ').filter(Boolean))
    .flatMap((child) => [Number(child), ...descendantsOf(child)]);

/** The id that a process has in its own namespace. */
export const innerPid = (pid) => Number(readProc(pid, 'status').match(/^NSpid:.*\s(\d+)$/m)?.[1]);

export const residentBytes = (pid) => Number(statusField(pid, 'VmRSS')) * 1024;

export const waitUntilEnded = (...pids) =>
  waitFor(
    () => `the end of process ${pids.filter(isRunning).join(', ')}`,
    () => !pids.some(isRunning),
  );

/** Stricter than `waitUntilEnded`: no zombie may be left either. */
export const waitUntilReaped = (...pids) =>
  waitFor(`processes ${pids.join(', ')} to be reaped`, () => !pids.some((pid) => existsSync(`/proc/${pid}`)));

/** Sends a signal. Refuses 0, which `status` gives for "no process" and kill(2) reads as the whole group. */
export function signal(pid, name) {
  if (!Number.isInteger(pid) || pid <= 1) throw new Error(`${pid} is not the id of a process of this test`);
  process.kill(pid, name);
}
