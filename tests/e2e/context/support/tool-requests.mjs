// Real servers' tools, requests that are labelled with the right ones, and how well a hub's search does on them.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { addListing } from '../../permissions/support/callers.mjs';
import { CHECKOUT, TEST_DATA } from '../../support/paths.mjs';

const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

/** A file of tests/fixtures/tool-requests, such as `tuning`. */
export const readLabelled = (name) => readJson(CHECKOUT, 'tests/fixtures/tool-requests', `${name}.json`);

/** Maps the NAME of each NAME.json in a folder to the tools that it lists. */
export function readToolsets(directory = join(TEST_DATA, 'toolsets')) {
  const files = readdirSync(directory).filter((file) => file.endsWith('.json'));
  return Object.fromEntries(files.map((file) => [basename(file, '.json'), readJson(directory, file).tools]));
}

export async function addToolsets(hub, toolsets) {
  for (const [name, tools] of Object.entries(toolsets)) await addListing(hub, name, tools);
}

/** A host whose budget puts it in search mode. The options are those of `hub.host`. */
export async function searchingHost(hub, options) {
  return hub.host('modern', { token: await hub.token('searching', '--tool-budget', '10'), ...options });
}

/** The names that `find_tools` gives, best first. */
export async function findNames(host, query, limit) {
  const result = await host.call('find_tools', { query, limit });
  assert.ok(!result.isError, JSON.stringify(result));
  return result.structuredContent.tools.map(({ name }) => name);
}

/**
 * Searches for each request. Adds to it `found`, the first five names, and `place`, which is that of the first right
 * one among them, or Infinity. Fails if a label names a tool that the hub does not serve.
 */
export async function rankRequests(hub, host, requests) {
  const served = new Set((await hub.json(['tools'])).tools.map(({ name }) => name));
  const unknown = requests.flatMap(({ right }) => right).filter((name) => !served.has(name));
  assert.deepEqual(unknown, [], 'labels name tools that the hub does not serve');

  const ranked = [];
  for (const { request, right } of requests) {
    const found = await findNames(host, request, 5);
    ranked.push({ request, right, found, place: found.findIndex((name) => right.includes(name)) + 1 || Infinity });
  }
  return ranked;
}

export const countInTop = (ranked, top) => ranked.filter(({ place }) => place <= top).length;

/** A line for each request that has no right tool among the first five. */
export const describeMisses = (ranked) =>
  ranked
    .filter(({ place }) => place === Infinity)
    .map(({ request, right, found }) => `"${request}" wants ${right.join(' or ')}; got [${found.join(', ')}]`);
