// The arguments of tests/bench/run, which runs this file by itself to have them checked before it builds.
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

/** In the order in which they run. Each is a file in ../rows. */
const ROWS = ['calls', 'latency', 'writes', 'memory', 'large', 'listing', 'scale', 'streams'];

const USAGE = `usage: tests/bench/run [ROW...] [--seconds N] [--rounds N] [--no-peers] [--keep-home DIR]

  ROW              ${ROWS.join(', ')}; by default all
  --seconds N      the length of a round at 32 connections (2); one at a single connection takes half
  --rounds N       how many rounds each median is of (5)
  --no-peers       leaves out the npm peers; nginx stays
  --keep-home DIR  keeps the home of 1,000 servers there, and starts from a copy of it if it exists

MCPHUB_BUILD_DIR names a build to measure; without it build/release is built. The exit status is 1 if a row could not
be measured or the hub gave a wrong reply, and does not depend on the targets.`;

function count(name, text) {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${name} takes a whole number above 0`);
  return Number(text);
}

function read() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      seconds: { type: 'string', default: '2' },
      rounds: { type: 'string', default: '5' },
      'no-peers': { type: 'boolean' },
      'keep-home': { type: 'string' },
      help: { type: 'boolean', short: 'h' },
    },
  });
  if (values.help) console.log(USAGE);
  const unknown = positionals.find((name) => !ROWS.includes(name));
  if (unknown !== undefined) throw new Error(`there is no row '${unknown}'`);
  const seconds = count('seconds', values.seconds);
  return {
    rows: ROWS.filter((name) => positionals.length === 0 || positionals.includes(name)),
    seconds,
    shortSeconds: Math.ceil(seconds / 2),
    rounds: count('rounds', values.rounds),
    peers: !values['no-peers'],
    keptHome: values['keep-home'] && resolve(values['keep-home']),
  };
}

function readOrExit() {
  try {
    return read();
  } catch (error) {
    console.error(`error: ${error.message}\n${USAGE}`);
    return process.exit(2);
  }
}

export const options = readOrExit();
