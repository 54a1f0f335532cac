// The official TypeScript clients of both eras, with everything they receive checked against the schemas.
import * as modern from '@modelcontextprotocol/client';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { BodyReader } from './body-reader.mjs';
import { MODERN } from './revisions.mjs';

const INFO = { name: 'sdk-host', version: '1.0.0' };

const checkedFetch = (schemas) => async (url, init) => {
  const reply = await fetch(url, init);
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

/** Returns a connected client. Other options go to the client's constructor. */
export async function connectSdk(hub, era, { token, path = '/mcp', ...options }) {
  const url = new URL(path, hub.endpoint);
  const headers = { authorization: `Bearer ${token}` };
  const transport = { fetch: checkedFetch(hub.schemas), requestInit: { headers } };
  if (era === 'legacy') {
    const client = new Client(INFO, options);
    await client.connect(new StreamableHTTPClientTransport(url, transport));
    return client;
  }
  const client = new modern.Client(INFO, { versionNegotiation: { mode: { pin: MODERN } }, ...options });
  await client.connect(new modern.StreamableHTTPClientTransport(url, transport));
  return client;
}
