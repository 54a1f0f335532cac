import { once } from 'node:events';
import { createServer } from 'node:net';

/** A TCP server that answers HTTP with the address that was reached, and echoes anything else once it has ended. */
export class Listener {
  /** The local address of each connection so far. */
  reached = [];

  #sockets = new Set();
  #server = createServer({ allowHalfOpen: true }, (socket) => this.#serve(socket));

  /** `where` is what `net.Server` listens on. */
  async listen(where = { host: '127.0.0.1', port: 0 }) {
    await once(this.#server.listen(where), 'listening');
    this.port = this.#server.address().port;
    return this;
  }

  /** Runs `action`, and returns the addresses that were reached meanwhile. */
  async reachedDuring(action) {
    const before = this.reached.length;
    await action();
    return this.reached.slice(before);
  }

  close() {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #serve(socket) {
    const address = socket.localAddress.replace('::ffff:', '');
    const chunks = [];
    this.reached.push(address);
    this.#sockets.add(socket);
    socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket));
    socket.on('data', (chunk) => {
      if (chunks.push(chunk) > 1 || !chunk.toString().startsWith('GET ')) return;
      socket.end(`HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: ${address.length}\r\n\r\n${address}`);
    });
    socket.on('end', () => socket.writable && socket.end(Buffer.concat(chunks)));
  }
}
