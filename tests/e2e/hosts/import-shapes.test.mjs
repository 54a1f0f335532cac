// Where `import` looks, and how it reads each host's entries.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  imported,
  importDesk,
  importServers,
  local,
  outcomes,
  putServer,
  putServers,
  serverNames,
} from './support/importing.mjs';
import { HOST_NAMES, HOSTS } from './support/known-hosts.mjs';

const desk = importDesk();
const PROJECT_HOSTS = HOST_NAMES.filter((host) => HOSTS[host].projectFile);
const entryOf = (host, word) => HOSTS[host].stdio('node', [desk.program, word, 'two words', ''], { WHO: word });
const namesIn = ({ entries }) => entries.map(({ name }) => name).sort();

async function assertReceived(server, word = server) {
  const { args, env } = await desk.whoami(server);
  assert.deepEqual([args, env.WHO], [[word, 'two words', ''], word]);
}

describe('entries', () => {
  test("every host's command reaches its process with its arguments and environment", async () => {
    const files = HOST_NAMES.map((host) => putServers(desk, host, { [host]: entryOf(host, host) }));
    const before = files.map((file) => desk.read(file));
    const { named, entries } = await imported(desk);

    assert.equal(entries.length, HOST_NAMES.length);
    for (const [at, host] of HOST_NAMES.entries()) {
      const { file, server, outcome, stopped, secrets } = named[host];
      assert.deepEqual([file, server, outcome, stopped, secrets], [files[at], host, 'imported', false, []]);
      await assertReceived(host);
    }
    assert.deepEqual(
      files.map((file) => desk.read(file)),
      before,
    );
  });

  test("every host's remote entry reaches its server with its headers", async () => {
    const remote = await desk.remote('remote');
    const hosts = HOST_NAMES.filter((host) => HOSTS[host].http);
    for (const host of hosts) putServers(desk, host, { [host]: HOSTS[host].http(remote.url, { 'X-From': host }) });
    await imported(desk);
    for (const host of hosts) {
      assert.equal(await desk.cli(['call', `${host}__echo`, '{"text":"hi"}']), 'hi\n');
      assert.equal(remote.posts('tools/call').at(-1).headers['x-from'], host);
    }
  });

  test('the rarer spellings work too', async () => {
    const [remote, old] = [
      await desk.remote('new'),
      await desk.remote('old', ['--revision', '2024-11-05'], { transport: 'sse' }),
    ];
    const headers = (name) => ({ 'X-From': name });
    const { command, args, env } = entryOf('zed', 'zed-nested');
    putServers(desk, 'zed', { 'zed-nested': { source: 'custom', command: { path: command, args, env } } });
    putServers(desk, 'gemini', { 'http-url': { httpUrl: remote.url, headers: headers('http-url') } });
    putServers(desk, 'claude-code', { sse: { type: 'sse', url: old.url, headers: headers('sse') } });
    putServers(desk, 'cline', {
      'cline-nested': { transport: { type: 'stdio', ...entryOf('cline', 'cline-nested') } },
      nested: { transport: HOSTS.cline.http(remote.url, headers('nested')) },
      untyped: { url: old.url, headers: headers('untyped') },
    });
    await imported(desk);

    for (const server of ['zed-nested', 'cline-nested']) await assertReceived(server);
    for (const [name, server] of Object.entries({ 'http-url': remote, nested: remote, sse: old, untyped: old })) {
      await desk.cli(['call', `${name}__echo`, '{"text":"hi"}']);
      assert.equal(server.posts('tools/call').at(-1).headers['x-from'], name);
    }
  });

  test('numbers and booleans are passed as their text', async () => {
    await importServers(desk, { typed: local(desk, ['--port', 8080], { env: { RETRIES: 3, DEBUG: true } }) });
    const { args, env } = await desk.whoami('typed');
    assert.deepEqual([args, env.RETRIES, env.DEBUG], [['--port', '8080'], '3', 'true']);
  });

  test("a command runs as under its host: with no sandbox, and the user's HOME unless it sets one", async () => {
    const elsewhere = desk.folder('elsewhere');
    await importServers(desk, { plain: local(desk), moved: local(desk, [], { env: { HOME: elsewhere } }) });
    assert.equal((await desk.server('plain')).confinement, 'none');
    assert.equal((await desk.whoami('plain')).env.HOME, desk.userHome);
    assert.equal((await desk.whoami('moved')).env.HOME, elsewhere);
  });

  test('a disabled entry is added stopped, and is not run until it is started', async () => {
    const fixtures = ['cline', 'codex', 'opencode'].map((host) => desk.fixture(host));
    for (const { name: host, command } of fixtures) {
      const off = host === 'cline' ? { disabled: true } : { enabled: false };
      putServers(desk, host, { [host]: { ...HOSTS[host].stdio(command[0], command.slice(1)), ...off } });
    }
    putServers(desk, 'kiro', { on: local(desk, [], { disabled: false }) });
    const { named } = await imported(desk);

    assert.equal(named.on.stopped, false);
    for (const fixture of fixtures) {
      const { state } = await desk.server(fixture.name);
      assert.deepEqual([named[fixture.name].stopped, state, fixture.pids()], [true, 'stopped', []]);
    }
    await desk.cli(['start', 'cline']);
    assert.equal(await desk.cli(['call', 'cline__echo', '{"text":"awake"}']), 'awake\n');
  });

  test('tools that a host had turned off stay off', async () => {
    const lists = { kiro: 'disabledTools', gemini: 'excludeTools', codex: 'disabled_tools' };
    const only = { gemini: 'includeTools', codex: 'enabled_tools' };
    for (const [host, key] of Object.entries(lists)) {
      putServers(desk, host, {
        [`${host}-less`]: local(desk, [host], { [key]: ['exit', 'spawn'] }),
        ...(only[host] && { [`${host}-only`]: local(desk, [host, 'only'], { [only[host]]: ['echo', 'whoami'] }) }),
      });
    }
    await imported(desk);

    const host = await desk.host('modern');
    const toolsOf = async (server) => (await host.toolNames(server)).map((name) => name.split('__')[1]).sort();
    for (const name of Object.keys(lists)) {
      const tools = await toolsOf(`${name}-less`);
      assert.deepEqual(
        ['echo', 'exit', 'spawn'].filter((tool) => tools.includes(tool)),
        ['echo'],
      );
    }
    for (const name of Object.keys(only)) assert.deepEqual(await toolsOf(`${name}-only`), ['echo', 'whoami']);
    const { rules } = await desk.json(['rules', 'list']);
    assert.equal(rules.find(({ target }) => target === 'kiro-less__exit').kind, 'deny');
  });
});

describe('relative paths', () => {
  const relative = (fields) => ({ command: 'node', args: ['tool/server.mjs'], ...fields });
  const cwdOf = async (server) => (await desk.whoami(server)).cwd;

  test("start at the entry's cwd, which starts at the project", async () => {
    putServer(desk, 'work/shop/backend/tool');
    const servers = { script: relative({ cwd: 'backend' }), program: { command: './tool/server.mjs', cwd: 'backend' } };
    putServers(desk, 'cursor', servers, { project: 'work/shop' });
    await imported(desk, ['--project', 'user/work/shop']);
    for (const server of Object.keys(servers)) assert.equal(await cwdOf(server), desk.path('work/shop/backend'));
  });

  test("start at the project, at a named file's folder, or at HOME", async () => {
    for (const folder of ['shop', 'lists', '.']) putServer(desk, `${folder}/tool`);
    putServers(desk, 'vscode', { project: relative() }, { project: 'shop' });
    putServers(desk, 'claude-desktop', { user: relative() });
    await imported(desk);
    await imported(desk, ['vscode', '--project', desk.path('shop')]);
    await importServers(desk, { file: relative() });
    for (const [server, folder] of Object.entries({ project: 'shop', file: 'lists', user: '.' }))
      assert.equal(await cwdOf(server), desk.path(folder));
  });

  test("start at the project for a project's file that is named, and for Claude Code's own projects", async () => {
    for (const folder of ['shop', 'blog']) putServer(desk, `${folder}/tool`);
    await imported(desk, [putServers(desk, 'vscode', { shop: relative() }, { project: 'shop' })]);
    putServers(desk, 'claude-code', {}, { projects: { [desk.path('blog')]: { mcpServers: { blog: relative() } } } });
    await imported(desk);
    for (const server of ['shop', 'blog']) assert.equal(await cwdOf(server), desk.path(server));
  });
});

describe('sources', () => {
  const preview = (args = [], options = {}) => imported(desk, [...args, '--dry-run'], options);

  test('with none, the other places of VS Code and OpenCode are read too', async () => {
    desk.put('.copilot/mcp-config.json', {
      mcpServers: { copilot: { type: 'local', ...entryOf('cursor', 'copilot') } },
    });
    desk.put('.config/Code/User/settings.json', { mcp: { servers: { settings: entryOf('vscode', 'settings') } } });
    desk.put('.config/opencode/opencode.jsonc', { mcp: { jsonc: entryOf('opencode', 'jsonc') } });
    assert.deepEqual(namesIn(await imported(desk)), ['copilot', 'jsonc', 'settings']);
    for (const server of ['copilot', 'jsonc', 'settings']) await assertReceived(server);
  });

  test('named hosts are the only ones read', async () => {
    for (const host of ['cursor', 'zed', 'codex']) putServers(desk, host, { [host]: entryOf(host, host) });
    assert.deepEqual(namesIn(await preview(['zed', 'codex'])), ['codex', 'zed']);
  });

  test("a project's files are read only with --project, even from within it", async () => {
    for (const host of PROJECT_HOSTS) putServers(desk, host, { [host]: entryOf(host, host) }, { project: 'shop' });
    assert.deepEqual(namesIn(await preview([], { cwd: desk.path('shop') })), []);
    assert.deepEqual(namesIn(await preview(['--project', '.'], { cwd: desk.path('shop') })), PROJECT_HOSTS.toSorted());
    assert.deepEqual(namesIn(await preview(['kiro', '--project', desk.path('shop')])), ['kiro']);
  });

  test('a file anywhere may have any shape, and is TOML by its extension', async () => {
    const hosts = ['cursor', 'vscode', 'zed', 'opencode', 'codex'];
    const files = hosts.map((host) => {
      const text = desk.read(putServers(desk, host, { [host]: entryOf(host, host) }));
      return desk.put(`copies/${host}.${host === 'codex' ? 'toml' : 'json'}`, text);
    });
    const { entries } = await imported(desk, files);
    assert.deepEqual(
      entries.map(({ file }) => file),
      files,
    );
    for (const host of hosts) await assertReceived(host);
  });

  test("the variables that move a host's files are honoured", async () => {
    const moved = {
      XDG_CONFIG_HOME: ['zed', 'zed/settings.json'],
      CLAUDE_CONFIG_DIR: ['claude-code', '.claude.json'],
      CODEX_HOME: ['codex', 'config.toml'],
      GEMINI_CLI_HOME: ['gemini', '.gemini/settings.json'],
    };
    const env = {};
    for (const [variable, [host, file]] of Object.entries(moved)) {
      env[variable] = desk.folder(variable);
      desk.put(`${variable}/${file}`, desk.read(putServers(desk, host, { [host]: entryOf(host, host) })));
      putServers(desk, host, { unused: entryOf(host, 'unused') });
    }
    assert.deepEqual(namesIn(await preview([], { env })), ['claude-code', 'codex', 'gemini', 'zed']);
  });

  test('--dry-run reports the same, and starts and stores nothing', async () => {
    const fixture = desk.fixture('untouched');
    const [command, ...args] = fixture.command;
    const entry = { command, args, env: { API_TOKEN: 'not-a-real-token' }, disabledTools: ['hangup'] };
    const file = putServers(desk, 'kiro', { 'My Notes': entry, again: entry });
    const [text, rules] = [desk.read(file), await desk.json(['rules', 'list'])];

    const report = await preview(['--replace']);
    assert.deepEqual([await serverNames(desk), await desk.secrets(), fixture.pids()], [[], [], []]);
    assert.deepEqual([desk.read(file), await desk.json(['rules', 'list'])], [text, rules]);
    assert.deepEqual(outcomes(report), ['My Notes imported my-notes', 'again merged my-notes']);
    assert.deepEqual((await imported(desk)).entries, report.entries);
  });

  test('finding nothing is no failure, and is said', async () => {
    const { status, stdout, stderr } = await desk.run(['import']);
    assert.equal(status, 0);
    assert.match(stdout + stderr, /\bno\b|nothing/i);
  });
});
