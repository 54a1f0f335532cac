// Tokens and clients that see a part of a hub, or see it through the tools of search mode.
import assert from 'node:assert/strict';
import { textOf } from '../../support/hosts.mjs';
import { ERAS } from '../../support/revisions.mjs';
import { sdkClient } from '../../support/sdk.mjs';

/** The tools of search mode, sorted. */
export const SEARCH_TOOLS = ['call_read_tool', 'call_tool', 'describe_tool', 'find_tools'];

/** Each era with each way to reach the hub. */
export const ROUTES = ERAS.flatMap((era) => ['HTTP', 'the bridge'].map((route) => [era, route]));

let serial = 0;

/** A token for a client that did not exist, as `{client, token}`. */
export async function newToken(hub, ...flags) {
  const client = `client-${++serial}`;
  return { client, token: await hub.token(client, ...flags) };
}

/** A connected official client. `flags` go to `token create` or to `stdio`, and `options` to `sdkClient`. */
export async function officialClient(hub, [era, route], flags, options = {}) {
  if (route === 'HTTP') return hub.sdk(era, { token: (await newToken(hub, ...flags)).token, ...options });
  const client = sdkClient(era, options);
  await client.connect(hub.bridge(era, { args: flags }).transport());
  return client;
}

export const namesOf = (items) => items.map(({ name }) => name).sort();

/** The names of the tools that a plain host or a bridge is listed, sorted. */
export async function toolsOf(peer) {
  return namesOf(peer.tools ? await peer.tools() : (await peer.result('tools/list')).tools);
}

/** The structured content of a call that must succeed. */
export async function structured(host, name, args) {
  const result = await host.call(name, args);
  assert.ok(!result.isError, textOf(result));
  return result.structuredContent;
}

/** What `find_tools` gives. */
export const found = async (host, query, more) => (await structured(host, 'find_tools', { query, ...more })).tools;

export const foundNames = async (...args) => (await found(...args)).map(({ name }) => name);

/** The JSON text of a response without its id, and with `name` blanked, to compare it with one for another name. */
export async function replyAbout(name, exchange) {
  const { result, error } = (await exchange.finished()).response;
  return JSON.stringify({ result, error }).replaceAll(name, 'NAME');
}
