// Any number of servers of any size, with tools made from real ones, all behind one loopback listener.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { LEGACY } from '../../e2e/support/revisions.mjs';

const INFO = { name: 'many', version: '1.0.0' };
const WORD = /\b[a-z]{4,12}\b/g;
const CHANGED_SHARE = 0.25;
const SYLLABLES = [...'bdfgklmnprstvz'].flatMap((consonant) => [...'aeiou'].map((vowel) => consonant + vowel));

/**
 * Returns a function that makes a server's tools, the same ones in every run. Each is a real tool with two more words
 * in its name and a quarter of its description's words changed. A new word is either a real one, as common as it
 * really is, or a made-up one, so that the vocabulary grows with the number of tools.
 */
export function toolMaker(real) {
  const words = real.flatMap(({ description = '' }) => description.match(WORD) ?? []);
  let state = 1;
  const random = () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
  const pick = (list) => list[Math.floor(random() * list.length)];
  const madeUp = () => pick(SYLLABLES) + pick(SYLLABLES) + pick(SYLLABLES);
  const vary = (word) => (random() >= CHANGED_SHARE ? word : random() < 0.8 ? pick(words) : madeUp());

  return (count) => {
    const tools = new Map();
    while (tools.size < count) {
      const tool = pick(real);
      const name = `${tool.name}_${pick(words)}_${madeUp()}`;
      tools.set(name, { ...tool, name, description: tool.description?.replace(WORD, vary) });
    }
    return [...tools.values()];
  };
}

/** Serves `listings[N]` as a legacy server at `url(N)`. That spares a process for each of hundreds of servers. */
export async function serveListings(listings) {
  const listener = createServer(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    const result = {
      initialize: { protocolVersion: LEGACY, capabilities: { tools: {} }, serverInfo: INFO },
      'tools/list': { tools: listings[request.url.slice(1)] },
      ping: {},
      'tools/call': { content: [{ type: 'text', text: 'done' }] },
    }[method];
    const reply = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
  }).listen(0, '127.0.0.1');
  await once(listener, 'listening');
  return {
    url: (index) => `http://127.0.0.1:${listener.address().port}/${index}`,
    close: () => listener.close().closeAllConnections(),
  };
}
