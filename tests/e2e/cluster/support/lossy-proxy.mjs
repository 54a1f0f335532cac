import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { Loopback } from '../../packages/support/loopback.mjs';

/** Passes requests on to an etcd, and can lose the answer to a commit that etcd has made. */
export class LossyProxy extends Loopback {
  /** The next commit that writes a key with this text in it gets no answer. It is then cleared. */
  loseAnswerFor;

  #etcd;

  constructor(etcd) {
    super();
    this.#etcd = etcd;
  }

  async serve({ path }, response) {
    const body = await text(response.req).catch(() => null);
    if (body === null) return;
    const writes = path.endsWith('/kv/txn') ? JSON.parse(body).success : [];
    const isLost = this.loseAnswerFor && writes.some(({ request_put: put }) => put && this.#isWanted(put.key));
    if (isLost) this.loseAnswerFor = undefined;
    const onward = request(this.#etcd.urls + path, { method: 'POST', agent: false }, (reply) => {
      reply.on('error', () => response.destroy());
      if (isLost) return response.destroy();
      response.writeHead(reply.statusCode, { 'content-type': 'application/json' }).flushHeaders();
      reply.pipe(response);
    });
    response.on('close', () => onward.destroy());
    onward.on('error', () => response.destroy()).end(body);
  }

  #isWanted(key) {
    return atob(key).includes(this.loseAnswerFor);
  }
}
