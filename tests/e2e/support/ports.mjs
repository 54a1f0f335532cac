import { once } from 'node:events';
import { createServer } from 'node:net';

/** Holds a loopback port that the system chose, until `release`. */
export async function occupyPort() {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  return { port: server.address().port, release: () => new Promise((resolve) => server.close(resolve)) };
}

/** A loopback address that was free a moment ago. */
export async function freeAddress() {
  const { port, release } = await occupyPort();
  await release();
  return `127.0.0.1:${port}`;
}
