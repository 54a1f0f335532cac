// The tools of real servers from npm. Each runs in a network namespace with only loopback, and a throwaway HOME.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { INFO } from '../../e2e/support/hosts.mjs';
import { launch } from '../../e2e/support/processes.mjs';
import { LEGACY } from '../../e2e/support/revisions.mjs';

const PATH = `${dirname(process.execPath)}:${process.env.PATH}:/usr/sbin:/sbin`;
const LIST_TIMEOUT_MS = 120_000;
// With a process namespace too, whatever the server has started ends with `unshare`.
const NAMESPACES = ['--map-root-user', '--net', '--pid', '--kill-child'];
const WITH_LOOPBACK = ['sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];

/** Installs a server without running scripts, and returns the path of its program. */
async function install({ package: spec, pins = [] }, directory) {
  const args = ['install', '--prefix', directory, '--ignore-scripts', '--no-audit', '--no-fund', spec, ...pins];
  const { status, stderr } = await launch('npm', args, { env: { ...process.env, PATH }, timeout: 600_000 }).done;
  assert.equal(status, 0, `${spec} could not be installed:\n${stderr}`);
  const root = join(directory, 'node_modules', spec.slice(0, spec.lastIndexOf('@')));
  const { bin } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  return join(root, typeof bin === 'string' ? bin : Object.values(bin)[0]);
}

async function listTools(program, { args, env }, home) {
  const options = { cwd: home, env: { ...env, PATH, HOME: home }, timeout: LIST_TIMEOUT_MS, killSignal: 'SIGKILL' };
  const child = spawn('unshare', [...NAMESPACES, ...WITH_LOOPBACK, process.execPath, program, ...args], options);
  const ended = once(child, 'close');
  let stderr = '';
  child.stderr.on('data', (text) => (stderr += text));
  child.stdin.on('error', () => {});
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const send = (fields) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...fields })}\n`);

  let id = 0;
  async function request(method, params) {
    send({ id: ++id, method, params });
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      const message = line.value.startsWith('{') ? JSON.parse(line.value) : {};
      if (message.id === id && !message.method) return message.result ?? assert.fail(`${program}: ${line.value}`);
    }
    assert.fail(`${program} did not answer ${method}:\n${stderr}`);
  }

  try {
    await request('initialize', { protocolVersion: LEGACY, capabilities: {}, clientInfo: INFO });
    send({ method: 'notifications/initialized' });
    const pages = [];
    do pages.push(await request('tools/list', { cursor: pages.at(-1)?.nextCursor }));
    while (pages.at(-1).nextCursor);
    return pages.flatMap(({ tools }) => tools);
  } finally {
    child.kill('SIGKILL');
    await ended;
  }
}

/**
 * Maps each name in `servers` to that server's tools. A server is `{package, args, env, pins, files}`. `package` is
 * NAME@VERSION, as are `pins`: dependencies whose newest version would break it. `files` maps names in its working
 * directory to JSON values.
 */
export async function listFromNpm(servers) {
  const directory = mkdtempSync(join(tmpdir(), 'mcphub-toolsets-'));
  const toolsets = {};
  try {
    for (const [name, server] of Object.entries(servers)) {
      console.error(`Installing and listing ${server.package}`);
      const home = join(directory, name, 'home');
      mkdirSync(home, { recursive: true });
      for (const [file, value] of Object.entries(server.files ?? {}))
        writeFileSync(join(home, file), JSON.stringify(value));
      toolsets[name] = await listTools(await install(server, join(directory, name)), server, home);
    }
    return toolsets;
  } finally {
    rmSync(directory, { recursive: true, force: true });
  }
}
