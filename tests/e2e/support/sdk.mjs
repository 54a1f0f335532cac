// The official TypeScript clients of both eras, with everything they receive checked against the schemas.
import * as modern from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import * as types from '@modelcontextprotocol/sdk/types.js';
import { BodyReader } from './body-reader.mjs';
import { MODERN } from './revisions.mjs';

const INFO = { name: 'sdk-host', version: '1.0.0' };

const checkedFetch = (schemas, send) => async (url, init) => {
  const reply = await send(url, init);
  if (!reply.body) return reply;
  const check = schemas.forReplyTo(init?.body, new Headers(init?.headers).get('mcp-protocol-version') ?? undefined);
  const reader = new BodyReader(reply.status, reply.headers.get('content-type'), check);
  const decoder = new TextDecoder();
  const tap = new TransformStream({
    transform(bytes, output) {
      reader.push(decoder.decode(bytes, { stream: true }));
      output.enqueue(bytes);
    },
    flush: () => reader.end(),
  });
  return new Response(reply.body.pipeThrough(tap), reply);
};

const QUESTIONS = [
  ['elicitation', 'elicitation/create', types.ElicitRequestSchema],
  ['sampling', 'sampling/createMessage', types.CreateMessageRequestSchema],
  ['roots', 'roots/list', types.ListRootsRequestSchema],
];

/** A client that is not connected yet. `answer` gets the questions that its capabilities allow. */
export function sdkClient(era, { answer, ...options } = {}) {
  const client =
    era === 'legacy'
      ? new Client(INFO, options)
      : new modern.Client(INFO, { versionNegotiation: { mode: { pin: MODERN } }, ...options });
  for (const [capability, method, schema] of QUESTIONS) {
    if (answer && options.capabilities[capability])
      client.setRequestHandler(era === 'legacy' ? schema : method, answer);
  }
  return client;
}

/** Returns a connected client. Other options go to `sdkClient`. */
export async function connectSdk(hub, era, { token, path = '/mcp', ...options }) {
  const url = new URL(path, hub.endpoint);
  const headers = { authorization: `Bearer ${token}` };
  const transport = { fetch: checkedFetch(hub.schemas, hub.fetch ?? fetch), requestInit: { headers } };
  const Transport = era === 'legacy' ? StreamableHTTPClientTransport : modern.StreamableHTTPClientTransport;
  const client = sdkClient(era, options);
  await client.connect(new Transport(url, transport));
  return client;
}
