// Reading a host's file with parsers other than the hub's, and using its entry as the host would.
import assert from 'node:assert/strict';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { sdkClient } from '../../support/sdk.mjs';
import { HOSTS } from './known-hosts.mjs';

export const TOKEN = /mcphub_[0-9a-f]{64}/;

/** The value that the text of a host's file has. Comments and trailing commas are let pass. */
export function parse(host, content) {
  const text = content.replace(/^\uFEFF/, '');
  if (host === 'codex') return structuredClone(parseToml(text));
  const errors = [];
  const value = parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  assert.deepEqual(errors, [], `this is not JSON:\n${content}`);
  return value ?? {};
}

export const serversIn = (host, text) => parse(host, text)[HOSTS[host].key] ?? {};

/** The hub's entry in a host's user file, or in its file of `project`. */
export const entryOf = (desk, host, project) => serversIn(host, desk.read(desk.fileOf(host, project))).mcphub;

export const tokenIn = (entry) => JSON.stringify(entry).match(TOKEN)?.[0] ?? assert.fail('the entry has no token');

export const bearer = (token) => ({ Authorization: `Bearer ${token}` });

/** The entry that a host's user file should get. */
export function expectedEntry(desk, host, token, transport = HOSTS[host].http ? 'http' : 'stdio') {
  if (transport === 'http') return HOSTS[host].http(desk.endpoint, bearer(token));
  const args = ['stdio', '--home', desk.home, '--client', host];
  return HOSTS[host].stdio(desk.command, args, { MCPHUB_HOST_TOKEN: token });
}

function transportOf(desk, entry) {
  if (entry.command === undefined) {
    const requestInit = { headers: entry.headers ?? entry.http_headers };
    return new StreamableHTTPClientTransport(new URL(entry.url ?? entry.serverUrl), { requestInit, fetch: desk.fetch });
  }
  // A host has neither the variables nor the directory that `connect` had.
  const [command, ...args] = [entry.command, entry.args ?? []].flat();
  const env = { ...desk.env, MCPHUB_HOME: undefined, ...(entry.env ?? entry.environment) };
  return new StdioClientTransport({ command, args, env, cwd: '/', stderr: 'ignore' });
}

/** Runs `action` with an official client that knows only `entry`, and returns what it gives. */
export async function through(desk, entry, action) {
  const client = sdkClient('legacy');
  try {
    await client.connect(transportOf(desk, entry));
    return await action(client);
  } finally {
    await client.close();
  }
}

export const toolsThrough = (desk, entry) =>
  through(desk, entry, async (client) => (await client.listTools()).tools.map(({ name }) => name));

export const callThrough = (desk, entry, name, args = {}) =>
  through(desk, entry, (client) => client.callTool({ name, arguments: args }));

export function assertRefused(desk, entry) {
  const expected = entry.command === undefined ? { code: 401 } : /Connection closed|token/;
  return assert.rejects(toolsThrough(desk, entry), expected);
}
