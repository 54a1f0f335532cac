// The CPU time of one listing of 3,000 tools, which 30 servers have.
import assert from 'node:assert/strict';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { INFO } from '../../e2e/support/hosts.mjs';
import { signal } from '../../e2e/support/processes.mjs';
import { resultOf, send } from '../harness/client.mjs';
import { configuredHub, echoCommand, hostsOf, serverOf, SMALL } from '../harness/hubs.mjs';
import { interleave } from '../harness/load.mjs';
import { options } from '../harness/options.mjs';
import { each, millis, times } from '../harness/report.mjs';
import { startMcpHub } from '../harness/rivals.mjs';
import { withCpu } from '../harness/usage.mjs';

const SERVERS = 30;
const TOOLS = 3000;
const LISTINGS_A_ROUND = 10;

const commands = Object.fromEntries(
  Array.from({ length: SERVERS }, (_, index) => [`s${index}`, echoCommand(index, TOOLS / SERVERS)]),
);

async function connectToMcpHub() {
  const peer = await startMcpHub(commands);
  const client = new Client(INFO);
  await client.connect(new SSEClientTransport(new URL(peer.sseUrl)));
  const stop = () => client.close().then(() => signal(peer.pid, 'SIGTERM'));
  return { ...peer, list: () => client.listTools(), stop };
}

const listMany = ({ pid, list }) =>
  withCpu(pid, async () => {
    for (let done = 0; done < LISTINGS_A_ROUND; done++) assert.equal((await list()).tools.length, TOOLS);
    return { correct: LISTINGS_A_ROUND };
  });

export async function* measure() {
  const servers = Object.entries(commands).map(([name, command]) => [name, serverOf(command)]);
  const hub = await configuredHub({ ...SMALL, servers: Object.fromEntries(servers) });
  const withList = (host) => ({ ...host, list: async () => resultOf(await send(host, 'tools/list')) });
  const hosts = Object.values(await hostsOf(hub)).map(withList);
  const peers = options.peers ? [await connectToMcpHub()] : [];

  for (const contender of [...hosts, ...peers, ...peers]) await listMany(contender);
  const results = await interleave([...hosts, ...peers], listMany);
  const [peer] = results.splice(hosts.length);
  await peer?.stop();
  await hub.close();

  for (const [index, { name, cpuMs }] of results.entries()) {
    yield {
      measure: `CPU to list 3,000 tools, ${name}`,
      hub: millis(cpuMs) + (peer ? `, ${times(peer.cpuMs / cpuMs)} less` : ''),
      beside: peer && index === 0 ? each([peer], (other) => millis(other.cpuMs)) : '',
      target: 'at least 5 times less than mcp-hub',
      met: peer && 5 * cpuMs <= peer.cpuMs,
    };
  }
}
