// Servers whose definitions and replies a test writes, and what the hub says of them.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

export const SCRIPTED = join(import.meta.dirname, 'scripted-main.mjs');
export const STRING = { type: 'string' };

/** A definition that lacks nothing. A name that begins with `get_` needs no approval. */
export const tool = (name, fields = {}, properties = { id: STRING }) => ({
  name,
  description: 'Looks something up.',
  inputSchema: { type: 'object', properties },
  ...fields,
});

export const prompt = (name, fields = {}) => ({ name, description: 'Starts a conversation.', ...fields });

/** Sets what a server offers, whether it runs or not, and returns the file. `scripted-main.mjs` has the fields. */
export function writeScript(hub, name, script) {
  const file = join(hub.dir, 'scripts', `${name}.json`);
  mkdirSync(join(hub.dir, 'scripts'), { recursive: true });
  writeFileSync(`${file}.new`, JSON.stringify(script));
  renameSync(`${file}.new`, file);
  return file;
}

/** Adds a server. The options are those of `addFixture`. Its `change(fields)` replaces those of the first script. */
export async function addScripted(hub, name, script, options) {
  const server = await hub.addFixture(name, [writeScript(hub, name, script)], { script: SCRIPTED, ...options });
  return Object.assign(server, { change: (fields) => writeScript(hub, name, { ...script, ...fields }) });
}

/** Maps the code of each of a server's warnings to their messages. */
export async function warningsOf(hub, name) {
  const found = {};
  for (const { code, message } of (await hub.server(name)).warnings) found[code] = `${found[code] ?? ''}${message}\n`;
  return found;
}

/** What a host is listed of a server's tools or prompts, under the server's own names. */
export async function listed(host, server, kind = 'tools') {
  const items = (await host[kind]()).filter(({ name }) => name.startsWith(`${server}__`));
  return items.map((item) => ({ ...item, name: item.name.slice(server.length + 2) }));
}

export const listedNames = async (...args) => (await listed(...args)).map(({ name }) => name).sort();

/** The instructions that a new host of an era gets with one server. */
export async function instructionsOf(hub, era, server) {
  const host = await hub.host(era, { path: `/servers/${server}/mcp` });
  return (await host.describe()).instructions;
}
