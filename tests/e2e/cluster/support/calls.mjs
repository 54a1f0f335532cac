// Calls that go to a node of the test's choice, and what they show.
import assert from 'node:assert/strict';
import { verdictOf } from '../../permissions/support/callers.mjs';
import { outcomeOf, textOf } from '../../support/hosts.mjs';
import { META } from '../../support/revisions.mjs';
import { waitFor } from '../../support/wait.mjs';

/** The capabilities of a host of each era that takes tasks. */
export const TAKES_TASKS = { legacy: {}, modern: { extensions: { [`${META}tasks`]: {} } } };

/** Sends a host's requests to that node from now on, as a balancer might. Its session stays. */
export const via = (node, host) => Object.assign(host, { hub: node });

/** What became of a call: a verdict, or the HTTP status of a request that got no further. */
export async function verdict(host, tool, args) {
  const { status, response } = await host.sendCall(tool, args).finished();
  return status === 200 ? verdictOf(response) : status;
}

/** Repeats a call until it has that verdict. */
export function waitForVerdict(expected, ...call) {
  let last;
  return waitFor(
    () => `${call[1]} to end as ${expected} at ${call[0].hub.name}, and not as ${last}`,
    async () => (last = await verdict(...call)) === expected,
  );
}

function factsIn(hex) {
  const facts = JSON.parse(Buffer.from(hex, 'hex'));
  return { ...facts, data: facts.env.HOME };
}

/** The fixture's process that answers a host: its `pid`, its `env`, and as `data` its data directory. */
export const instanceOf = async (host, server) => factsIn(await host.text(`${server}__whoami`, { hex: true }));

/** The same, as soon as one answers. A short lease whose renewal had to wait for etcd can end once more. */
export function waitForInstance(host, server) {
  let last;
  return waitFor(
    () => `an instance of ${server} at ${host.hub.name}; it says ${last.status} ${last.text}`,
    async () => {
      last = await host.sendCall(`${server}__whoami`, { hex: true }).finished();
      return last.status === 200 && verdictOf(last.response) === 'ok' && factsIn(textOf(last.response.result));
    },
  );
}

export const assertRunsOn = (node, { data }) =>
  assert.ok(data.startsWith(`${node.home}/`), `${data} is not in the home of ${node.name}`);

/** Asserts that a call was not sent because that node is down. */
export function assertUnavailable(result, { name }) {
  assert.equal(outcomeOf(result), 'error', JSON.stringify(result));
  assert.match(textOf(result), new RegExp(`node '?${name}\\b`));
}

/** Calls the fixture's tool `job` as a task. */
export function sendJob(host, server, args = {}) {
  const task = host.session ? { ttl: 60_000 } : undefined;
  return host.send('tools/call', { name: `${server}__job`, arguments: args, task });
}
