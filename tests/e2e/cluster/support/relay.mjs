import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Passes TCP on to a loopback port, and can be cut as a network can: without a word to either end. */
export class Relay {
  #port;
  #isCut = false;
  #sockets = new Set();
  #server = createServer({ noDelay: true }, (socket) => this.#accept(socket));

  constructor(url) {
    this.#port = new URL(url).port;
  }

  get url() {
    return `http://127.0.0.1:${this.#server.address().port}`;
  }

  async listen() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    return this;
  }

  /** From now on all that is sent is lost. */
  cut() {
    this.#isCut = true;
    for (const socket of this.#sockets) socket.unpipe().resume();
  }

  /** New connections work again. The old ones stay open and silent. */
  mend() {
    this.#isCut = false;
  }

  close() {
    for (const socket of this.#sockets) socket.destroy();
    this.#server.close();
  }

  #accept(near) {
    this.#keep(near);
    if (this.#isCut) return near.resume();
    const far = this.#keep(connect({ port: this.#port, host: '127.0.0.1', noDelay: true }));
    far.on('error', () => near.destroy());
    near.on('error', () => far.destroy());
    near.pipe(far).pipe(near);
  }

  #keep(socket) {
    this.#sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket));
  }
}
