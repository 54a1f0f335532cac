// Rounds of wrk against contenders. A contender is `{name, pid, url, prefix}` and has what its requests need of
// `token`, `session` and `rest`; see ../calls.lua. `prefix` goes before the names of the echo server's tools.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { launch } from '../../e2e/support/processes.mjs';
import { options } from './options.mjs';
import { withCpu } from './usage.mjs';

const SCRIPT = join(import.meta.dirname, '../calls.lua');

/** What the hub did wrong, and what others did. Both are printed below the table. */
export const faults = [];
export const notes = [];

/** How many calls each process has answered under wrk. */
export const callsServed = new Map();

export function median(numbers) {
  const sorted = numbers.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

async function wrk({ name, pid, url, prefix, token, session, rest, isHub }, load) {
  const { connections = 32, seconds = connections > 1 ? options.seconds : options.shortSeconds } = load;
  const settings = Object.entries({ token, session, rest, tool: prefix + (load.tool ?? 'echo'), bytes: load.bytes });
  const args = ['-t1', `-c${connections}`, `-d${seconds}s`, '--timeout', '10s', '-s', SCRIPT, url, '--'];
  args.push(...settings.filter(([, value]) => value !== undefined).map((pair) => pair.join('=')));
  const { status, stdout, stderr } = await launch('wrk', args, { timeout: (seconds + 60) * 1000 }).done;
  assert.equal(status, 0, `wrk failed against ${name}: ${stderr}${stdout}`);

  const result = JSON.parse(stdout.trim().split('\n').at(-1));
  const { correct, wrong, broken } = result;
  assert.ok(correct > 0, `${name} gave no correct reply in ${seconds}s. ${stderr}`);
  if (wrong + broken > 0) {
    console.error(stderr);
    (isHub ? faults : notes).push(`${name}: ${wrong} wrong replies and ${broken} socket errors in a round.`);
  }
  callsServed.set(pid, (callsServed.get(pid) ?? 0) + correct);
  return { ...result, rate: correct / result.seconds };
}

/**
 * One round. `load` may have `connections`, `seconds`, `tool` and `bytes`. Returns `rate`, `cpuMs`, `medianMs`, `p99Ms`
 * and `worstMs`.
 */
export const round = (contender, load = {}) => withCpu(contender.pid, () => wrk(contender, load));

/**
 * Calls `run` for each contender in turn, round after round, so that a slow spell of the machine falls on all alike.
 * Returns each contender with the medians of its figures.
 */
export async function interleave(contenders, run) {
  const results = contenders.map(() => []);
  for (let done = 0; done < options.rounds; done++) {
    for (const [index, contender] of contenders.entries()) results[index].push(await run(contender));
  }
  return results.map((rounds, index) => {
    const medians = Object.keys(rounds[0]).map((key) => [key, median(rounds.map((figures) => figures[key]))]);
    return { ...contenders[index], ...Object.fromEntries(medians) };
  });
}

/** Puts the hub, nginx and the peers under one load, and returns their medians in those groups. */
export async function sideBySide({ hubs, nginx, peers }, load) {
  const results = await interleave([...hubs, nginx, ...peers], (contender) => round(contender, load));
  return { hubs: results.slice(0, hubs.length), nginx: results[hubs.length], peers: results.slice(hubs.length + 1) };
}
