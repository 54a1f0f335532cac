// Credentials in hosts' files become secrets: the server gets them, and nothing else shows them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { keyShapes, randomText } from '../permissions/support/key-shapes.mjs';
import { imported, importDesk, importServers, local, putServers, serverNames } from './support/importing.mjs';

const desk = importDesk();

/** A value that is too short and plain to pass for a key, so that only its place can give it away. */
const marker = () => `mark${randomText(10, 'abcdefghijklmnopqrstuvwxyz')}`;
/** A key of no known format. */
const generated = () => Array.from({ length: 8 }, (_, at) => randomText(4) + at).join('');
const markersFor = (names) => Object.fromEntries(names.map((name) => [name, marker()]));

/** Imports the user's files, first as dry runs. Returns all that was printed. */
async function importAloud(flags = [], { status = 0, ...options } = {}) {
  let printed = '';
  for (const mode of [['--dry-run'], ['--dry-run', '--json'], [], ['--json']]) {
    const result = await desk.run(['import', ...flags, ...mode], options);
    printed += result.stdout + result.stderr;
    if (!mode.includes('--dry-run')) assert.equal(result.status, status, printed);
  }
  return printed;
}

/** Asserts that no value is in `printed`, in what the hub shows of itself and its servers, or in any of its files. */
async function assertHidden(values, printed) {
  const ofServer = (name) => ['status', 'info', 'logs', 'scan'].map((command) => [command, name, '--json']);
  const commands = [['audit', 'export'], ['secret', 'list', '--json'], ...(await serverNames(desk)).flatMap(ofServer)];
  for (const args of commands) printed += await desk.cli(args);
  assert.match(printed, /ImportServers|import/);
  for (const value of values) {
    assert.deepEqual(
      printed.split('\n').filter((line) => line.includes(value)),
      [],
    );
    assert.deepEqual(desk.filesWith(value), [], value);
  }
}

test('variables and flags whose names say so', async () => {
  await desk.configure({ 'log-level': 'debug' });
  const env = markersFor([
    'GITHUB_PERSONAL_ACCESS_TOKEN',
    'API_KEY',
    'apiKey',
    'CLIENT_SECRET',
    'PGPASSWORD',
    'DB_PASS',
  ]);
  const [key, password, header, passed] = [marker(), marker(), marker(), marker()];
  const args = [
    '--api-key',
    key,
    `--password=${password}`,
    '--header',
    `Authorization: Bearer ${header}`,
    '-e',
    `SLACK_TOKEN=${passed}`,
  ];
  putServers(desk, 'cursor', { 'My Tools': local(desk, args, { env }) });
  const printed = await importAloud();

  const received = await desk.whoami('my-tools');
  assert.deepEqual(received.args, args);
  for (const name in env) assert.equal(received.env[name], env[name]);
  await assertHidden([...Object.values(env), key, password, header, passed], printed);

  const { secrets } = await desk.json(['secret', 'list']);
  assert.equal(secrets.length, 10);
  for (const { name, servers } of secrets) {
    assert.deepEqual([name.slice(0, 9), servers], ['my-tools-', ['my-tools']]);
    assert.ok(printed.includes(name), name);
  }
});

test('known key formats, long random values and passwords in URLs, under any name', async () => {
  const [random, password] = [generated(), marker()];
  const shapes = keyShapes().filter(({ format }) => format !== 'mcphub');
  const values = [...shapes.map(({ text }) => text), random, `postgres://app:${password}@127.0.0.1:1/main`];
  const env = Object.fromEntries(values.map((value, at) => [`SETTING_${at}`, value]));
  putServers(desk, 'zed', { variables: local(desk, [], { env }), arguments: local(desk, values) });
  const printed = await importAloud();

  const received = await desk.whoami('variables');
  for (const name in env) assert.equal(received.env[name], env[name]);
  assert.deepEqual((await desk.whoami('arguments')).args, values);
  await assertHidden([...shapes.map(({ core }) => core), random, password], printed);
});

test('headers, query parameters and keys in the path of a remote server', async () => {
  const remote = await desk.remote('remote');
  const { bearer, key, cookie, query } = markersFor(['bearer', 'key', 'cookie', 'query']);
  const inPath = generated();
  const target = `/${inPath}/mcp?team=blue&access_token=${query}%2B1`;
  const headers = {
    authorization: `Bearer ${bearer}`,
    'x-api-key': key,
    cookie: `session=${cookie}`,
    'x-team': 'blue',
  };
  putServers(desk, 'cursor', { far: { url: remote.origin + target, headers } });
  const printed = await importAloud();

  const [request] = remote.posts('tools/list');
  assert.equal(request.url, target);
  for (const name in headers) assert.equal(request.headers[name], headers[name]);
  await assertHidden([bearer, key, cookie, query, inPath], printed);
});

test('what comes from a password input, a variable, an envFile, or JSON in a variable', async () => {
  const { input, shell, dotenv, nested } = markersFor(['input', 'shell', 'dotenv', 'nested']);
  const HEADERS = JSON.stringify({ Authorization: `Bearer ${nested}`, Version: '1' });
  const entry = local(desk, ['${input:door}', '${env:DEPLOY_TOKEN}'], {
    envFile: desk.put('.env', `API_KEY=${dotenv}\n`),
    env: { HEADERS },
  });
  putServers(desk, 'vscode', { indirect: entry }, { inputs: [{ id: 'door', type: 'promptString', password: true }] });
  const printed = await importAloud(['--set', `door=${input}`], { env: { DEPLOY_TOKEN: shell } });

  const { args, env } = await desk.whoami('indirect');
  assert.deepEqual([args, env.API_KEY, env.HEADERS], [[input, shell], dotenv, HEADERS]);
  await assertHidden([input, shell, dotenv, nested], printed);
});

test('a failure shows none either, and leaves no secret behind', async () => {
  const { said, query, unread, mistyped, broken } = markersFor(['said', 'query', 'unread', 'mistyped', 'broken']);
  const script = desk.put('tattler.mjs', 'console.error(`bad token ${process.env.API_TOKEN}`); process.exit(1);');
  putServers(desk, 'cursor', {
    tattler: { command: 'node', args: [script], env: { API_TOKEN: said } },
    absent: { url: `http://127.0.0.1:1/mcp?api_key=${query}` },
    unset: local(desk, [], { env: { API_TOKEN: `${unread}\${env:UNSET}` } }),
    mistyped: { url: `htp://app:${mistyped}@127.0.0.1:1/mcp` },
  });
  desk.put(desk.fileOf('kiro'), `{"mcpServers": {"a": {"env": {"API_TOKEN": ${broken}}}}}`);
  desk.put(desk.fileOf('codex'), `[mcp_servers.a]\nenv = { API_TOKEN = ${broken} }\n`);
  const printed = await importAloud([], { status: 1 });

  assert.match(printed, /bad token/);
  assert.deepEqual([await serverNames(desk), await desk.secrets()], [[], []]);
  await assertHidden([said, query, unread, mistyped, broken], printed);
});

test('ordinary settings do not become secrets', async () => {
  const plain = marker();
  const env = {
    REGION: plain,
    MAX_TOKENS: '4096',
    USE_AUTH: 'true',
    API_TOKEN: '',
    TOKEN_FILE: '/etc/notes/token',
    AUTHOR: 'nobody',
    BASE_URL: 'https://notes.example.com/api/v2?team=blue',
    MODEL: 'text-embedding-3-large-2024-01-25',
  };
  const args = [
    '--keyboard',
    'us',
    '@modelcontextprotocol/server-sequential-thinking@2025.7.1',
    desk.path('Projects/Shop2024/src'),
  ];
  const { named } = await importServers(desk, { plain: local(desk, args, { env }) });

  assert.deepEqual([named.plain.secrets, await desk.secrets()], [[], []]);
  assert.notDeepEqual(desk.filesWith(plain), [], 'the search of the home can find a value');
});

test('an imported secret replaces no other, can be set anew, and goes with its server', async () => {
  putServers(desk, 'cursor', { notes: local(desk, [], { env: { API_TOKEN: 'from-the-file' } }) });
  const [wanted] = (await imported(desk, ['--dry-run'])).named.notes.secrets;
  await desk.setSecret(wanted, 'there-before');
  await desk.cli(['add', 'other', '--env', `API_TOKEN=\${secret:${wanted}}`, '--', 'node', desk.program]);

  const [given] = (await imported(desk)).named.notes.secrets;
  const tokenOf = async (server) => (await desk.whoami(server)).env.API_TOKEN;
  await desk.cli(['restart', 'other']);
  assert.deepEqual([await tokenOf('other'), await tokenOf('notes')], ['there-before', 'from-the-file']);

  await desk.setSecret(given, 'rotated');
  assert.equal(await tokenOf('notes'), 'rotated');
  await desk.cli(['remove', 'notes']);
  assert.deepEqual(await desk.secrets(), [wanted]);
});
