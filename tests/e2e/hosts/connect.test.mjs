// Connecting each of the hosts: the entry, its token, and where the file is.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { afterEach, describe, test } from 'node:test';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { addRule, freshMark } from '../permissions/support/guards.mjs';
import { filesUnder } from '../support/files.mjs';
import { textOf } from '../support/hosts.mjs';
import { sharedDesk } from './support/desk.mjs';
import {
  assertRefused,
  bearer,
  callThrough,
  entryOf,
  expectedEntry,
  parse,
  serversIn,
  TOKEN,
  tokenIn,
  toolsThrough,
} from './support/entries.mjs';
import { HOST_NAMES, HOSTS } from './support/known-hosts.mjs';

let toolCount;
const desk = sharedDesk(async () => {
  await desk.addFixture('fx', []);
  ({ toolCount } = await desk.server('fx'));
});
afterEach(() => desk.clear());

const connectedBy = async (args, options) => (await desk.json(['connect', ...args], options)).hosts;

for (const [host, { key, budget, http }] of Object.entries(HOSTS)) {
  for (const flags of http ? [[], ['--stdio']] : [[]]) {
    const transport = http && flags.length === 0 ? 'http' : 'stdio';

    test(`${host} gets a working entry on ${transport}, and nothing is left after disconnect`, async () => {
      const file = desk.fileOf(host);
      const report = await desk.connect(host, ...flags);
      assertHas(report, { host, file, transport, changed: true, toolBudget: budget, backup: '', error: '' });
      assertHas(report, { toolCount, listedCount: toolCount, searchMode: false });

      const entry = entryOf(desk, host);
      const expected = { [key]: { mcphub: expectedEntry(desk, host, tokenIn(entry), transport) } };
      assert.deepEqual(host === 'codex' ? parse(host, desk.read(file)) : JSON.parse(desk.read(file)), expected);
      assert.deepEqual(filesUnder(desk.userHome), [file]);
      assert.equal(statSync(file).mode & 0o777, 0o600);
      assertHas((await desk.tokens())[0], { client: host, scope: 'mcp', toolBudget: budget, host: true });

      const text = freshMark();
      assert.equal(textOf(await callThrough(desk, entry, 'fx__echo', { text })), text);
      assertHas((await recordsWith(desk, text)).at(-1), { client: host, tool: 'fx__echo', outcome: 'ok' });

      await desk.disconnect(host);
      assert.deepEqual(readdirSync(desk.userHome), []);
      assert.deepEqual(await desk.tokens(), []);
      await assertRefused(desk, entry);
    });
  }
}

test('a rule for one host leaves the others alone, on either transport', async (t) => {
  await desk.cli(['connect', 'cursor', 'zed']);
  await desk.cli(['connect', 'codex', 'kiro', '--stdio']);
  for (const client of ['cursor', 'codex']) {
    const id = await addRule(desk, 'deny', 'fx__echo', '--client', client);
    t.after(() => desk.cli(['rules', 'remove', id]));
  }
  const sees = {};
  for (const host of ['cursor', 'zed', 'codex', 'kiro'])
    sees[host] = (await toolsThrough(desk, entryOf(desk, host))).includes('fx__echo');
  assert.deepEqual(sees, { cursor: false, zed: true, codex: false, kiro: true });
});

test('disconnecting one host leaves the others connected', async () => {
  await desk.cli(['connect', 'zed', 'vscode']);
  await desk.disconnect('zed');
  assert.equal((await toolsThrough(desk, entryOf(desk, 'vscode'))).length, toolCount);
});

test('the report names the file, the tools and the budget, and no output or log has the token', async () => {
  const { stdout, stderr } = await desk.run(['connect', 'cursor']);
  assert.match(stdout, /\.cursor\/mcp\.json/);
  assert.match(stdout, new RegExp(`\\b${toolCount} tools`));
  assert.match(stdout, /\b40\b/);
  const repeat = await desk.cli(['connect', 'cursor', '--stdio', '--json']);
  const logs = filesUnder(join(desk.home, 'logs')).map((file) => desk.read(file));
  const shown = [stdout, stderr, repeat, await desk.disconnect('cursor'), await desk.cli(['audit', 'export']), ...logs];
  assert.doesNotMatch(shown.join('\n'), TOKEN);
});

describe('naming hosts', () => {
  for (const args of [['connect'], ['disconnect'], ['connect', 'cursor', 'emacs'], ['disconnect', 'emacs']]) {
    test(`'${args.join(' ')}' is bad usage, and lists the hosts`, async () => {
      const { status, stderr } = await desk.run(args);
      assert.equal(status, 2);
      for (const host of HOST_NAMES) assert.ok(stderr.includes(host), stderr);
      assert.deepEqual(readdirSync(desk.userHome), []);
    });
  }

  test('a host named twice is connected once', async () => {
    await desk.cli(['connect', 'cursor', 'cursor']);
    assert.equal((await desk.tokens()).length, 1);
    await desk.disconnect('cursor');
    assert.deepEqual(readdirSync(desk.userHome), []);
  });

  test('disconnect of a host that is not connected says so, and succeeds', async () => {
    const file = desk.put(desk.fileOf('cursor'), '{ "mcpServers": {} }');
    const { status, stdout, stderr } = await desk.run(['disconnect', 'cursor']);
    assert.equal(status, 0);
    assert.match(stdout + stderr, /not connected/);
    assert.equal(desk.read(file), '{ "mcpServers": {} }');
  });
});

describe('--all', () => {
  test('finds every host by its folder, and disconnect leaves those folders', async () => {
    const folderOf = (host) => (host === 'claude-code' ? '.claude' : dirname(HOSTS[host].file));
    const folders = HOST_NAMES.map((host) => desk.folder(folderOf(host)));
    assert.deepEqual((await connectedBy(['--all'])).map(({ host }) => host).sort(), HOST_NAMES.toSorted());
    assert.equal(new Set(HOST_NAMES.map((host) => tokenIn(entryOf(desk, host)))).size, HOST_NAMES.length);
    await desk.cli(['disconnect', '--all']);
    assert.deepEqual([filesUnder(desk.userHome), await desk.tokens()], [[], []]);
    assert.ok(folders.every(existsSync));
  });

  test('finds a host by its file or its program, and no other', async () => {
    desk.put('.claude.json', {});
    desk.put('bin/gemini', '#!/bin/sh\n', 0o755);
    const hosts = await connectedBy(['--all'], { env: { PATH: `${desk.programs}:${desk.path('bin')}` } });
    assert.deepEqual(hosts.map(({ host }) => host).sort(), ['claude-code', 'gemini']);
  });

  test('says so when no host is installed', async () => {
    const { stdout, stderr } = await desk.run(['connect', '--all']);
    assert.match(stdout + stderr, /no (\w+ )?host|none/i);
    assert.deepEqual([readdirSync(desk.userHome), await desk.tokens()], [[], []]);
  });
});

describe('where the file is', () => {
  for (const [host, variable, file] of [
    ['claude-code', 'CLAUDE_CONFIG_DIR', '.claude.json'],
    ['codex', 'CODEX_HOME', 'config.toml'],
    ['gemini', 'GEMINI_CLI_HOME', '.gemini/settings.json'],
    ['claude-desktop', 'XDG_CONFIG_HOME', 'Claude/claude_desktop_config.json'],
    ['vscode', 'XDG_CONFIG_HOME', 'Code/User/mcp.json'],
    ['zed', 'XDG_CONFIG_HOME', 'zed/settings.json'],
    ['opencode', 'XDG_CONFIG_HOME', 'opencode/opencode.jsonc'],
    ['cline', 'CLINE_DIR', 'data/settings/cline_mcp_settings.json'],
  ]) {
    test(`${variable} moves that of ${host}, and disconnect finds it without the variable`, async () => {
      await desk.cli(['connect', host], { env: { [variable]: desk.folder('moved') } });
      assert.deepEqual(filesUnder(desk.userHome), [desk.path(join('moved', file))]);
      await desk.disconnect(host);
      assert.deepEqual(readdirSync(desk.path('moved')), []);
    });
  }

  test('an empty variable moves nothing', async () => {
    const hosts = await connectedBy(['zed', 'codex'], { env: { XDG_CONFIG_HOME: '', CODEX_HOME: '' } });
    assert.deepEqual(hosts.map(({ file }) => file).sort(), [desk.fileOf('codex'), desk.fileOf('zed')]);
  });

  test("OpenCode's .jsonc goes before its .json", async () => {
    const [plain, commented] = ['json', 'jsonc'].map((kind) => desk.put(`.config/opencode/opencode.${kind}`, '{}'));
    assert.equal((await desk.connect('opencode')).file, commented);
    assert.equal(desk.read(plain), '{}');
  });

  test("Windsurf's is in Devin's folder once that exists", async () => {
    desk.folder('.codeium/windsurf');
    const file = join(desk.folder('.config/devin'), 'mcp_config.json');
    assert.equal((await desk.connect('windsurf')).file, file);
    const entry = serversIn('windsurf', desk.read(file)).mcphub;
    assert.deepEqual(entry, { url: desk.endpoint, headers: bearer(tokenIn(entry)) });
  });
});
