// Single requests with exact times, where a reply is too large for wrk to check or to finish within a round.
import assert from 'node:assert/strict';
import { Agent, request } from 'node:http';
import { BodyReader } from '../../e2e/support/body-reader.mjs';
import { INFO, LegacyHost, ModernHost } from '../../e2e/support/hosts.mjs';
import { LEGACY } from '../../e2e/support/revisions.mjs';

const agent = new Agent({ keepAlive: true, timeout: 4000 });
let lastId = 0;

/** The headers and the body of a contender's request, in the era that it has. `id` is null for a notification. */
export function compose({ token, session, era }, method, params = {}, id = ++lastId) {
  const host = Object.assign(new (era === 'modern' ? ModernHost : LegacyHost)(undefined, {}), { session });
  const headers = {
    authorization: token && `Bearer ${token}`,
    accept: 'application/json, text/event-stream',
    'content-type': 'application/json',
    ...host.headers(),
    ...host.routing(method, params),
  };
  return {
    headers: Object.fromEntries(Object.entries(headers).filter(([, value]) => value !== undefined)),
    body: JSON.stringify({ jsonrpc: '2.0', id: id ?? undefined, method, params: host.params(params) }),
  };
}

/** Resolves at the last byte of the reply, with `ms` since the request. The body is left in `chunks`, unread. */
export function send(contender, ...message) {
  const { headers, body } = compose(contender, ...message);
  return new Promise((resolve, reject) => {
    const began = performance.now();
    const onReply = (reply) => {
      const chunks = [];
      reply.on('error', reject).on('data', (chunk) => chunks.push(chunk));
      reply.on('end', () => {
        resolve({ ms: performance.now() - began, status: reply.statusCode, headers: reply.headers, chunks });
      });
    };
    request(contender.url, { method: 'POST', agent, headers }, onReply).on('error', reject).end(body);
  });
}

/** The result in a reply, which must have one. */
export function resultOf({ status, headers, chunks }) {
  const text = Buffer.concat(chunks).toString();
  let result;
  const reader = new BodyReader(status, headers['content-type'], (message) => (result ??= JSON.parse(message).result));
  reader.push(text);
  reader.end();
  return result ?? assert.fail(`no result in: ${status} ${text.slice(0, 400)}`);
}

export const sendCall = (contender, tool, args) =>
  send(contender, 'tools/call', { name: contender.prefix + tool, arguments: args });

/** Returns the contender as a legacy host with a session of its own. */
export async function openSession(contender) {
  const stranger = { ...contender, era: 'legacy', session: undefined };
  const reply = await send(stranger, 'initialize', { protocolVersion: LEGACY, capabilities: {}, clientInfo: INFO });
  resultOf(reply);
  // The echo server has no sessions, but gets requests of the same length.
  const host = { ...stranger, session: reply.headers['mcp-session-id'] ?? crypto.randomUUID() };
  assert.equal((await send(host, 'notifications/initialized', {}, null)).status, 202);
  return host;
}
