// Hosts' files with servers in them, and what `import` reports of those.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { afterEach } from 'node:test';
import { serverFiles } from '../../packages/support/programs.mjs';
import { sharedDesk } from './desk.mjs';
import { HOSTS } from './known-hosts.mjs';

/** Puts a fixture server that takes any arguments into `folder`, and returns the path of its program. */
export function putServer(desk, folder = '../server', options = {}) {
  for (const [name, content] of Object.entries(serverFiles('1.0.0', options)))
    desk.put(join(folder, name), content, 0o755);
  return desk.path(join(folder, 'server.mjs'));
}

/** A shared desk, emptied after each test. `desk.program` is a server's. */
export function importDesk() {
  const desk = sharedDesk(() => (desk.program = putServer(desk)));
  afterEach(async () => {
    await desk.clear();
    await Promise.all((await serverNames(desk)).map((name) => desk.cli(['remove', name])));
    await Promise.all((await desk.secrets()).map((name) => desk.cli(['secret', 'remove', name])));
  });
  return desk;
}

/** An entry that runs `desk.program`, in the shape that most hosts have. */
export const local = (desk, args = [], fields = {}) => ({ command: 'node', args: [desk.program, ...args], ...fields });

const tomlPairs = (table) =>
  Object.entries(table)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key} = ${tomlValue(value)}`);
const tomlValue = (value) =>
  value.constructor === Object ? `{ ${tomlPairs(value).join(', ')} }` : JSON.stringify(value);

/** Writes a host's user file, or its file in `project`, and returns the path. `others` are its other settings. */
export function putServers(desk, host, servers, { project, ...others } = {}) {
  const file = desk.fileOf(host, project);
  if (host !== 'codex') return desk.put(file, { ...others, [HOSTS[host].key]: servers });
  const tables = Object.entries(servers).flatMap(([name, entry]) => ['', `[mcp_servers.${name}]`, ...tomlPairs(entry)]);
  return desk.put(file, `${[...tomlPairs(others), ...tables].join('\n')}\n`);
}

/** Runs `import --json`, which must exit with `status`. In the report, `named` has the first entry of each name. */
export async function imported(desk, args = [], { status = 0, ...options } = {}) {
  const result = await desk.run(['import', ...args, '--json'], options);
  assert.equal(result.status, status, result.stdout + result.stderr);
  const report = JSON.parse(result.stdout);
  return { ...report, named: Object.fromEntries(report.entries.toReversed().map((entry) => [entry.name, entry])) };
}

/** Imports `servers` from a file of no host's. */
export const importServers = (desk, servers, args = [], options = {}) =>
  imported(desk, [desk.put('lists/servers.json', { mcpServers: servers }), ...args], options);

/** Each entry of a report as `NAME OUTCOME SERVER`, without the server if it failed. */
export const outcomes = ({ entries }) =>
  entries.map(({ name, outcome, server }) =>
    outcome === 'failed' ? `${name} failed` : `${name} ${outcome} ${server}`,
  );

export const serverNames = async (desk) => (await desk.status()).servers.map(({ name }) => name);
