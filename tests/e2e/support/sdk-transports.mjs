// Real servers behind the official SDKs' own HTTP transports. Each export is a `transport` for `Remote`.
import { randomUUID } from 'node:crypto';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { createServer as createEverything } from '@modelcontextprotocol/server-everything/dist/server/index.js';
import { createServer as createModern } from '../../fixtures/modern-sdk.mjs';
import { Transcript } from '../../fixtures/transcript.mjs';

/** The sessions of the `everything` server, whose own HTTP modes would listen on every interface. */
class Sessions {
  #all = [];
  #record;

  constructor(record) {
    this.#record = record;
  }

  async open(transport) {
    const transcript = new Transcript(this.#record);
    const send = transport.send.bind(transport);
    transport.send = (message, options) => {
      transcript.fromServer(message);
      return send(message, options);
    };
    const session = { transport, transcript, ...createEverything() };
    this.#all.push(session);
    await session.server.connect(transport);
    return session;
  }

  find(id) {
    return id ? this.#all.find(({ transport }) => transport.sessionId === id) : undefined;
  }

  async close() {
    for (const { transport, server, cleanup } of this.#all.splice(0)) {
      cleanup(transport.sessionId);
      await server.close();
    }
  }
}

export function everythingOverHttp(record) {
  const sessions = new Sessions(record);
  return {
    close: () => sessions.close(),
    async serve({ incoming, headers, body, message }, response) {
      const { transport, transcript } =
        sessions.find(headers['mcp-session-id']) ??
        (await sessions.open(new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID })));
      if (body) transcript.toServer(body);
      await transport.handleRequest(incoming, response, message);
    },
  };
}

export function everythingOverSse(record) {
  const sessions = new Sessions(record);
  return {
    close: () => sessions.close(),
    async serve({ incoming, method, url, body, message }, response) {
      if (method === 'GET') return sessions.open(new SSEServerTransport('/message', response));
      const session = sessions.find(new URLSearchParams(url.split('?')[1]).get('sessionId'));
      (session?.transcript ?? new Transcript(record)).toServer(body);
      if (!session) return response.writeHead(404, { 'content-type': 'text/html' }).end('Cannot POST');
      return session.transport.handlePostMessage(incoming, response, message);
    },
  };
}

export function modernOverHttp(record) {
  const handler = createMcpHandler(createModern, { legacy: 'reject' });
  return {
    close: () => handler.close(),
    async serve({ method, url, headers, body }, response) {
      if (body) record({ event: 'message', text: body });
      const request = new Request(`http://${headers.host}${url}`, { method, headers, body: body || undefined });
      const reply = await handler.fetch(request);
      response.writeHead(reply.status, Object.fromEntries(reply.headers));
      for await (const bytes of reply.body ?? []) response.write(bytes);
      response.end();
    },
  };
}
