// nginx and the npm peers, each in front of echo servers of its own and set up to be as fast as it can.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { join } from 'node:path';
import { freeAddress } from '../../e2e/support/ports.mjs';
import { waitFor } from '../../e2e/support/wait.mjs';
import { openSession } from './client.mjs';
import { ECHO } from './usage.mjs';

const PEERS = join(import.meta.dirname, '../peers/node_modules/.bin');

const newDirectory = (name) => mkdtempSync(join(tmpdir(), `${name}-`));
const portOf = (address) => address.split(':')[1];

/** Tries `attempt` until the program has begun to listen. */
const whenListening = (name, attempt) =>
  waitFor(`${name} to serve`, () =>
    attempt().catch((error) => {
      if ((error.cause ?? error).code !== 'ECONNREFUSED') throw error;
    }),
  );

const nginxConfiguration = (address, upstreamPort) => `
  daemon off;
  worker_processes 1;
  pid nginx.pid;
  events { worker_connections 1024; }
  http {
    access_log off;
    ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((kind) => `${kind}_temp_path temp;`).join(' ')}
    keepalive_requests 1000000000;
    upstream echo { server 127.0.0.1:${upstreamPort}; keepalive 64; keepalive_requests 1000000000; }
    server {
      listen ${address};
      location / {
        proxy_pass http://echo;
        proxy_http_version 1.1;
        proxy_set_header Connection "";
        proxy_max_temp_file_size 0;
      }
    }
  }`;

export async function startNginx() {
  const upstream = spawn(ECHO, ['--http', '0'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const [port] = await once(upstream.stdout, 'data');
  const [directory, address] = [newDirectory('nginx'), await freeAddress()];
  writeFileSync(join(directory, 'nginx.conf'), nginxConfiguration(address, Number(port)));
  const { pid } = spawn('nginx', ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr'], { stdio: ['ignore', 2, 2] });
  return whenListening('nginx', () => openSession({ name: 'nginx', pid, url: `http://${address}/mcp`, prefix: '' }));
}

/** Returns the process's id. */
function startPeer(name, args, home = newDirectory(name)) {
  const addresses = Object.values(networkInterfaces()).flat();
  assert.ok(
    addresses.every(({ internal }) => internal),
    `${name} may run only where there is nothing but loopback; use tests/bench/run`,
  );
  const env = { PATH: process.env.PATH, HOME: home, NODE_ENV: 'production' };
  // supergateway ends when its stdin does.
  const stdio = ['pipe', 'ignore', 'ignore'];
  return spawn(process.execPath, [join(PEERS, name), ...args], { cwd: home, env, stdio }).pid;
}

/** These two get a legacy session, for which they keep one server running. */
async function startBridge(name, args) {
  const address = await freeAddress();
  const pid = startPeer(name, ['--port', portOf(address), ...args]);
  return whenListening(name, () => openSession({ name, pid, url: `http://${address}/mcp`, prefix: '' }));
}

/**
 * `commands` are by the servers' names. mcp-hub's MCP endpoint, `sseUrl`, answers on a second connection, which wrk
 * cannot follow. So calls go to its REST API, which is the shorter path.
 */
export async function startMcpHub(commands) {
  const [name, home, address] = ['mcp-hub', newDirectory('mcp-hub'), await freeAddress()];
  const servers = Object.entries(commands).map(([server, [command, ...args]]) => [server, { command, args }]);
  writeFileSync(join(home, 'servers.json'), JSON.stringify({ mcpServers: Object.fromEntries(servers) }));
  const pid = startPeer(name, ['--port', portOf(address), '--config', 'servers.json'], home);
  const origin = `http://${address}`;
  await whenListening(name, async () => (await (await fetch(`${origin}/api/health`)).json()).state === 'ready');
  return { name, pid, url: `${origin}/api/servers/tools`, rest: 'echo', prefix: '', sseUrl: `${origin}/mcp` };
}

export const PEER_STARTERS = [
  () =>
    startBridge('supergateway', [
      ...['--stdio', `exec '${ECHO}'`, '--outputTransport', 'streamableHttp'],
      ...['--stateful', '--logLevel', 'none'],
    ]),
  () => startBridge('mcp-proxy', ['--server', 'stream', '--no-eventStore', '--', ECHO]),
  () => startMcpHub({ echo: [ECHO] }),
];
