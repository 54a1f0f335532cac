import { once } from 'node:events';
import { createServer, request as forward } from 'node:http';
import { connect } from 'node:net';

/**
 * An HTTP proxy until the test `t` ends. Whatever it is asked for, it connects only to the `remotes` of that test:
 * to the one with that port, or whose `standsFor` is that origin.
 */
export async function startProxy(t, ...remotes) {
  const targets = [];
  const sockets = new Set();
  const portOf = (target) => {
    targets.push(target);
    const asked = new URL(target);
    return remotes.find(({ port, standsFor }) => String(port) === asked.port || standsFor === asked.origin)?.port;
  };

  const server = createServer((request, response) => {
    const port = portOf(request.url);
    if (!port) return response.writeHead(502).end();
    const { method, headers } = request;
    const path = new URL(request.url).pathname;
    const onward = forward({ host: '127.0.0.1', port, method, path, headers, agent: false }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', () => response.destroy()).pipe(response);
    });
    request.pipe(onward.on('error', () => response.destroy()));
    response.on('close', () => onward.destroy());
  });
  server.on('connection', (socket) => sockets.add(socket));
  server.on('connect', (request, socket) => {
    const port = portOf(`https://${request.url}`);
    if (!port) return socket.destroy();
    const onward = connect(port, '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    for (const [from, to] of [[socket, onward], [onward, socket]]) {
      from.on('error', () => {}).on('close', () => to.destroy()).pipe(to);
    }
  });

  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  });
  return { url: `http://127.0.0.1:${server.address().port}`, targets };
}
