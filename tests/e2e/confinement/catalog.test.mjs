// The catalog's npm entries that need no account, installed from the registry that npm is configured with, each make
// a real call in a sandbox. None may reach more than a loopback port of the test, as some would call their makers.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, statfsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { after, describe, test } from 'node:test';
import { Site } from '../packages/support/loopback.mjs';
import { sharedHub } from '../support/hub.mjs';
import { CHECKOUT } from '../support/paths.mjs';
import { HomeHub } from './support/home-hub.mjs';
import { startPostgres } from './support/postgres.mjs';
import { IS_ROOT, PLAIN_USER } from './support/users.mjs';

const BROWSER = '/usr/bin/chromium';
const EARLIER_MEMORY = '2026.7.4';

// On some disks, syncing and deleting these packages' many files takes minutes.
const { bavail, bsize } = statfsSync('/dev/shm');
const isNoexec = / \/dev\/shm .*noexec/.test(readFileSync('/proc/mounts', 'utf8'));
if (bavail * bsize > 4 * 2 ** 30 && !isNoexec) process.env.TMPDIR = '/dev/shm';

const site = await new Site().listen();
after(() => site.stop());
site.intercept = ({ path }, response) =>
  path === '/page' && response.writeHead(200, { 'content-type': 'text/html' }).end('<title>Opened inside</title>');

let host;
const hub = sharedHub(async () => (host = await hub.host('modern')), { env: { npm_config_prefer_offline: 'true' } });

function put(name, content) {
  const path = join(hub.dir, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** Installs an entry, uses it, and stops it. */
function entry(source, title, use) {
  const name = source.split('@')[0];
  test(`${name} ${title}`, async (t) => {
    async function install(net, ...flags) {
      await hub.cli(['install', source, '--net', net, ...flags], { timeout: 240_000 });
      t.after(() => hub.cli(['stop', name]));
      const { confinement, grants } = await hub.server(name);
      assert.deepEqual([confinement, grants.net], ['sandbox', net]);
    }
    await use({ t, install, call: (tool, args = {}) => host.text(`${name}__${tool}`, args) });
  });
}

describe('sandboxed', { concurrency: 2 }, () => {
  entry('playwright', 'opens a loopback page', async ({ install, call }) => {
    const asRoot = IS_ROOT ? ['--set', 'sandbox=false'] : [];
    await install(`127.0.0.1:${site.port}`, '--set', `browser=${BROWSER}`, ...asRoot);
    assert.match(await call('browser_navigate', { url: `${site.url}/page` }), /Opened inside/);
  });

  const skip = !IS_ROOT && 'all tests already run as one';
  test("playwright does so for a plain user, with the browser's own sandbox inside", { skip }, async (t) => {
    const own = new HomeHub(PLAIN_USER);
    t.after(() => own.close());
    await own.start();
    const env = { npm_config_registry: execFileSync('npm', ['config', 'get', 'registry']).toString().trim() };
    const flags = ['--net', `127.0.0.1:${site.port}`, '--set', `browser=${BROWSER}`, '--set', 'sandbox=true'];
    await own.cli(['install', 'playwright', ...flags], { env });
    assert.match(await own.text('playwright__browser_navigate', { url: `${site.url}/page` }), /Opened inside/);
  });

  entry('chrome-devtools', 'opens a loopback page', async ({ install, call }) => {
    const asRoot = IS_ROOT ? ['--set', 'flag=--no-sandbox'] : [];
    await install(`localhost:${site.port}`, '--set', `browser=${BROWSER}`, ...asRoot);
    const url = `http://localhost:${site.port}/page`;
    assert.match(await call('new_page', { url, timeout: 40_000 }), /Opened inside/);
  });

  entry('postgres', 'queries a real database', async ({ t, install, call }) => {
    const address = await startPostgres(t);
    await install(address, '--set', `url=postgres://tests:unchecked@${address}/postgres`);
    assert.match(await call('execute_sql', { sql: 'select 1234 * 1001 as product' }), /1235234/);
  });

  entry(`memory@${EARLIER_MEMORY}`, 'keeps its data across an update', async ({ install, call }) => {
    const [{ version }] = JSON.parse(readFileSync(join(CHECKOUT, 'registry/catalog/memory.json'))).packages;
    await install('none');
    await call('create_entities', { entities: [{ name: 'kettle', entityType: 'thing', observations: ['is blue'] }] });
    await hub.cli(['update', 'memory', '--to', version], { timeout: 240_000 });
    const updated = await hub.server('memory');
    assert.deepEqual([updated.version, updated.confinement, updated.grants.net], [version, 'sandbox', 'none']);
    assert.match(await call('read_graph'), /is blue/);
  });

  entry('filesystem', 'writes in the folder that it is given', async ({ install, call }) => {
    const path = put('docs/note.txt', 'old');
    await install('none', '--set', `path=${dirname(path)}`);
    await call('write_file', { path, content: 'new' });
    assert.equal(readFileSync(path, 'utf8'), 'new');
  });

  entry('everything', 'adds', async ({ install, call }) => {
    await install('none');
    assert.match(await call('get-sum', { a: 19, b: 23 }), /\b42\b/);
  });

  entry('sequential-thinking', 'takes a thought', async ({ install, call }) => {
    await install('none');
    const thought = { thought: 'One.', thoughtNumber: 1, totalThoughts: 1, nextThoughtNeeded: false };
    assert.equal(JSON.parse(await call('sequentialthinking', thought)).thoughtHistoryLength, 1);
  });

  entry('eslint', 'lints a granted project', async ({ install, call }) => {
    const file = put('project/index.js', 'debugger;\n');
    put('project/eslint.config.mjs', "export default [{ rules: { 'no-debugger': 'error' } }];\n");
    await install('none', '--read', dirname(file));
    assert.match(await call('lint-files', { filePaths: [file] }), /no-debugger/);
  });

  entry('kubernetes', 'reads the kubeconfig that it is given', async ({ install, call }) => {
    const kubeconfig = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'tests',
      clusters: [{ name: 'stand-in', cluster: { server: site.url } }],
      contexts: [{ name: 'tests', context: { cluster: 'stand-in', user: 'tests' } }],
      users: [{ name: 'tests', user: {} }],
    };
    await install(`127.0.0.1:${site.port}`, '--set', `kubeconfig=${put('kubeconfig', JSON.stringify(kubeconfig))}`);
    assert.match(await call('configuration_view'), /stand-in/);
  });

  entry('next-devtools', "lists a development server's tools", async ({ install, call }) => {
    const result = { tools: [{ name: 'get_routes_of_the_stand_in', inputSchema: { type: 'object' } }] };
    site.put('/_next/mcp', `data: ${JSON.stringify({ jsonrpc: '2.0', id: 1, result })}\n\n`);
    await install(`localhost:${site.port}`);
    assert.match(await call('nextjs_index', { port: String(site.port) }), /get_routes_of_the_stand_in/);
  });
});
