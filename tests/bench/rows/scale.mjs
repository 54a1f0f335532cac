// A hub of 1,000 servers: its start, the cost of a call, and calls while one server changes.
import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { apiOf } from '../../e2e/console/support/api.mjs';
import { textOf } from '../../e2e/support/hosts.mjs';
import { resultOf, send, sendCall } from '../harness/client.mjs';
import { checkGuards, configuredHub, echoCommand, hostsOf, SMALL } from '../harness/hubs.mjs';
import { largeHub, TOOLS } from '../harness/large-home.mjs';
import { interleave, round } from '../harness/load.mjs';
import { options } from '../harness/options.mjs';
import { megabytes, micros, millis, times, whole } from '../harness/report.mjs';
import { echoServersOf, memoryOf } from '../harness/usage.mjs';

/** How much longer the slowest call may take before it counts as stalled. */
const STALL_MS = 20;

const FIRST_REQUESTS = [
  {
    name: 'call, which starts its server',
    ask: (host) => sendCall(host, 'echo', { text: 'first' }),
    check: (result) => assert.equal(textOf(result), 'first'),
    children: 1,
  },
  {
    name: 'listing of all tools, with no child running',
    ask: (host) => send(host, 'tools/list'),
    check: (result) => assert.equal(result.tools.length, TOOLS),
    children: 0,
  },
];

/** From the start of the daemon to the last byte of its first answer. */
async function timeStart(hub, host, { ask, check, children }) {
  const began = performance.now();
  const { child, done } = hub.launch(['--listen', new URL(host.url).host], { program: 'mcphubd' });
  let reply;
  while (!reply) {
    reply = await ask(host).catch((error) => {
      if (error.code !== 'ECONNREFUSED' || child.exitCode !== null || child.signalCode !== null) throw error;
      return delay(2);
    });
  }
  const figures = { ms: performance.now() - began, bytes: memoryOf(child.pid) };
  check(resultOf(reply));
  assert.equal(echoServersOf(child.pid).length, children);
  child.kill('SIGTERM');
  await done;
  return figures;
}

async function* starts(hub) {
  const { modern } = await hostsOf(await hub.up(), 'first');
  await hub.down();
  for (const { name, ms, bytes } of await interleave(FIRST_REQUESTS, (first) => timeStart(hub, modern, first))) {
    yield {
      measure: `1,000 servers: from exec to the first ${name}`,
      hub: `${millis(ms)} (${megabytes(bytes)} resident)`,
      target: 'at most 1 s',
      met: ms <= 1000,
    };
  }
}

/** The small case is a hub as new as the large one, so that their audit logs are alike. */
async function* costOfCall(host) {
  const smallHub = await configuredHub(SMALL);
  const contenders = [host, (await hostsOf(smallHub)).modern];
  for (const contender of contenders) await round(contender, { seconds: 1 });
  const [large, small] = await interleave(contenders, round);
  await smallHub.close();
  yield {
    measure: '1,000 servers: CPU per call, 32 connections',
    hub: `${micros(large.cpuMs)} (${whole(large.rate)} a second), ${times(large.cpuMs / small.cpuMs)} the small case`,
    beside: `the small case ${micros(small.cpuMs)} (${whole(small.rate)} a second)`,
    target: 'at most 1.2 times',
    met: large.cpuMs <= 1.2 * small.cpuMs,
  };
}

/** Adds a server, changes it and removes it, over and over until `work` is done. */
async function whileChanging(api, afterEach, work) {
  const name = 'changing';
  let [changes, working] = [0, true];
  const change = async (...call) => {
    await api.call(...call);
    await afterEach();
    changes++;
  };
  const keepChanging = async () => {
    while (working) {
      await change('ServerService/AddServer', { name, command: echoCommand(changes) });
      await change('HubService/UpdateSettings', { server: name, values: { 'description.echo': 'Says it again.' } });
      await change('ServerService/RemoveServer', { name });
    }
  };
  const finished = work().then((figures) => ({ ...figures, changes }));
  return (await Promise.all([finished.finally(() => (working = false)), keepChanging()]))[0];
}

async function* stalls(hub, host) {
  const api = await apiOf(hub);
  const calls = () => round(host, { connections: 1, seconds: options.seconds });
  const relist = async () => assert.equal((await send(host, 'tools/list')).status, 200);
  const [calm, changing, relisting] = await interleave(
    [calls, () => whileChanging(api, () => {}, calls), () => whileChanging(api, relist, calls)].map((run) => ({ run })),
    ({ run }) => run(),
  );
  const describe = ({ worstMs, changes }) => `${millis(worstMs)} (${whole(changes)} changes a round)`;
  yield {
    measure: '1,000 servers: the slowest call of a round, while one server keeps changing',
    hub: describe(changing),
    beside: `with no change ${millis(calm.worstMs)}`,
    target: `no stall: at most ${STALL_MS} ms more`,
    met: changing.worstMs <= calm.worstMs + STALL_MS,
  };
  yield { measure: 'The same, and a host lists all tools after each change', hub: describe(relisting) };
}

export async function* measure() {
  const hub = await largeHub();
  yield* starts(hub);
  const { modern } = await hostsOf(await hub.up());
  await checkGuards(hub, modern);
  yield* costOfCall(modern);
  yield* stalls(hub, modern);
  await hub.close();
}
