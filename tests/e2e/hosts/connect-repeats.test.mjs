// Connecting a host again: what is kept, what is mended, and whose token it is.
import assert from 'node:assert/strict';
import { readdirSync, rmSync, statSync } from 'node:fs';
import { afterEach, describe, test } from 'node:test';
import { assertHas } from '../permissions/support/audit-log.mjs';
import { fingerprint } from '../support/files.mjs';
import { freeAddress } from '../support/ports.mjs';
import { sharedDesk, startDesk } from './support/desk.mjs';
import { assertRefused, bearer, entryOf, expectedEntry, TOKEN, tokenIn, toolsThrough } from './support/entries.mjs';
import { HOST_NAMES } from './support/known-hosts.mjs';

const desk = sharedDesk(() => desk.addFixture('fx', []));
afterEach(() => desk.clear());

const ORIGINAL = '{\n\t"mcpServers": {\n\t\t"other": { "command": "other" }\n\t}\n}';
const cursorFile = desk.fileOf('cursor');
const assertWorks = async (entry) => assert.ok((await toolsThrough(desk, entry)).includes('fx__echo'));

describe('a repeat', () => {
  for (const flags of [[], ['--stdio']]) {
    test(`of '${['connect', ...flags].join(' ')}' touches no host's file or token`, async () => {
      const state = async () => [
        fingerprint(desk.userHome),
        HOST_NAMES.map((host) => statSync(desk.fileOf(host)).mtimeMs),
        await desk.tokens(),
      ];
      await desk.cli(['connect', ...HOST_NAMES, ...flags]);
      const before = await state();
      const { hosts } = await desk.json(['connect', ...HOST_NAMES, ...flags]);
      for (const report of hosts) assertHas(report, { changed: false, backup: '', error: '' });
      assert.deepEqual(await state(), before);
    });
  }

  test('keeps what the user added to the entry, and their layout', async () => {
    await desk.connect('kiro');
    const entry = entryOf(desk, 'kiro');
    const edited = { autoApprove: ['fx__echo'], ...entry, headers: { 'X-Team': 'blue', ...entry.headers } };
    const text = JSON.stringify({ mcpServers: { mcphub: edited } });
    const file = desk.put(desk.fileOf('kiro'), text);
    assert.equal((await desk.connect('kiro')).changed, false);
    assert.equal(desk.read(file), text);

    await desk.connect('kiro', '--stdio');
    const expected = expectedEntry(desk, 'kiro', tokenIn(entry), 'stdio');
    assert.deepEqual(entryOf(desk, 'kiro'), { ...expected, autoApprove: ['fx__echo'] });
  });

  test("keeps the keys and tables that the user added to Codex's entry", async () => {
    await desk.connect('codex');
    const token = tokenIn(entryOf(desk, 'codex'));
    const file = desk.fileOf('codex');
    const text = desk.read(file).replace('[mcp_servers.mcphub]\n', '$&tool_timeout_sec = 600\n');
    desk.put(file, `${text}\n[mcp_servers.mcphub.tools.fx__echo]\napproval_mode = "approve"\n`);
    await desk.connect('codex', '--stdio');
    assert.deepEqual(entryOf(desk, 'codex'), {
      ...expectedEntry(desk, 'codex', token, 'stdio'),
      tool_timeout_sec: 600,
      tools: { fx__echo: { approval_mode: 'approve' } },
    });
  });

  test('enables an entry that was disabled', async () => {
    await desk.connect('kiro');
    const entry = entryOf(desk, 'kiro');
    desk.put(desk.fileOf('kiro'), { mcpServers: { mcphub: { ...entry, disabled: true } } });
    await desk.connect('kiro');
    assert.deepEqual(entryOf(desk, 'kiro'), entry);
  });

  test('on the other transport keeps the token, and disconnect still gives the first bytes', async () => {
    desk.put(cursorFile, ORIGINAL);
    await desk.connect('cursor');
    const token = tokenIn(entryOf(desk, 'cursor'));
    await desk.connect('cursor', '--stdio');
    assert.deepEqual(entryOf(desk, 'cursor'), expectedEntry(desk, 'cursor', token, 'stdio'));
    await desk.disconnect('cursor');
    assert.equal(desk.read(cursorFile), ORIGINAL);
  });

  test('after an edit does not make disconnect lose that edit', async () => {
    desk.put(cursorFile, ORIGINAL);
    await desk.connect('cursor');
    const edit = (text) => text.replace('"command": "other"', '"command": "changed"');
    desk.put(cursorFile, edit(desk.read(cursorFile)));
    await desk.connect('cursor', '--stdio');
    await desk.disconnect('cursor');
    assert.equal(desk.read(cursorFile), edit(ORIGINAL));
  });

  test('follows the hub to a new address', async (t) => {
    const moving = await startDesk(t);
    await moving.connect('zed');
    const token = tokenIn(entryOf(moving, 'zed'));
    await moving.down();
    await moving.up(['--listen', await freeAddress()]);
    await moving.connect('zed');
    assert.deepEqual(entryOf(moving, 'zed'), expectedEntry(moving, 'zed', token));
    await moving.disconnect('zed');
    assert.deepEqual(readdirSync(moving.userHome), []);
  });

  for (const [loss, lose] of [
    ['the file was deleted', () => rmSync(cursorFile)],
    ['the entry was deleted', () => desk.put(cursorFile, ORIGINAL)],
    ['the token was revoked', () => desk.cli(['token', 'revoke', 'cursor'])],
  ]) {
    test(`makes a new token if ${loss}`, async () => {
      await desk.connect('cursor');
      const old = entryOf(desk, 'cursor');
      await lose();
      await desk.connect('cursor');
      await assertWorks(entryOf(desk, 'cursor'));
      await assertRefused(desk, old);
      await desk.disconnect('cursor');
      assert.deepEqual(await desk.tokens(), []);
    });
  }

  test('at the same moment leaves one entry that works', async () => {
    desk.put(cursorFile, ORIGINAL);
    const results = await Promise.all([1, 2, 3, 4].map(() => desk.run(['connect', 'cursor'])));
    assert.ok(results.some(({ status }) => status === 0));
    await assertWorks(entryOf(desk, 'cursor'));
    await desk.disconnect('cursor');
    assert.equal(desk.read(cursorFile), ORIGINAL);
  });
});

describe("a token of the host's name that was made by hand", () => {
  async function handMade(t, ...flags) {
    const token = await desk.token('cursor', ...flags);
    t.after(() => desk.run(['token', 'revoke', 'cursor']));
    return { url: desk.endpoint, headers: bearer(token) };
  }

  test('is adopted if the entry holds it', async (t) => {
    const mcphub = await handMade(t);
    desk.put(cursorFile, { mcpServers: { mcphub } });
    assert.equal((await desk.connect('cursor')).toolBudget, 40);
    assert.deepEqual(entryOf(desk, 'cursor'), mcphub);
    await assertWorks(mcphub);
  });

  test('is replaced only with --yes otherwise', async (t) => {
    const elsewhere = await handMade(t);
    const { status, stderr } = await desk.run(['connect', 'cursor']);
    assert.equal(status, 1);
    assert.match(stderr, /--yes/);
    assert.deepEqual(readdirSync(desk.userHome), []);
    await assertWorks(elsewhere);

    await desk.connect('cursor', '--yes');
    await assertWorks(entryOf(desk, 'cursor'));
    await assertRefused(desk, elsewhere);
  });

  test('is not adopted if it reaches the admin API', async (t) => {
    desk.put(cursorFile, { mcpServers: { mcphub: await handMade(t, '--scope', 'api') } });
    assert.equal((await desk.run(['connect', 'cursor'])).status, 1);
    await desk.connect('cursor', '--yes');
    assertHas((await desk.tokens())[0], { client: 'cursor', scope: 'mcp', host: true });
  });

  test('is not revoked by disconnect', async (t) => {
    const elsewhere = await handMade(t);
    await desk.disconnect('cursor');
    await assertWorks(elsewhere);
  });
});

describe('disconnect leaves', () => {
  async function assertLeft(mcphub) {
    const text = desk.read(desk.put(cursorFile, { mcpServers: { mcphub } }));
    await desk.disconnect('cursor');
    assert.equal(desk.read(cursorFile), text);
  }

  test("an entry with another URL that was written in the hub's place", async () => {
    await desk.connect('cursor');
    await assertLeft({ url: 'http://127.0.0.1:1/mcp' });
    assert.deepEqual(await desk.tokens(), []);
  });

  test("another hub's entry in a file that was never connected", async () => {
    await assertLeft({ url: 'http://127.0.0.1:1/mcp', headers: bearer(`mcphub_${'0a'.repeat(32)}`) });
    await assertLeft({ command: desk.command, args: ['stdio', '--home', `${desk.home}-2`, '--client', 'cursor'] });
  });
});

describe('--dry-run', () => {
  const state = async () => [fingerprint(desk.userHome), fingerprint(`${desk.home}/hosts`), await desk.tokens()];

  async function dryRun(...args) {
    const before = await state();
    const output = await desk.cli([...args, '--dry-run']);
    const { hosts } = await desk.json([...args, '--dry-run']);
    assert.ok(hosts.every(({ difference }) => difference.length > 0));
    assert.doesNotMatch(output + JSON.stringify(hosts), TOKEN);
    assert.deepEqual(await state(), before);
    return output;
  }

  test('of connect shows the lines to add, and makes not even a folder', async () => {
    const output = await dryRun('connect', 'cursor', 'codex');
    assert.match(output, /^\s*\+.*"mcphub"/m);
    assert.match(output, /^\s*\+.*\[mcp_servers\.mcphub\]/m);
    assert.deepEqual(readdirSync(desk.userHome), []);
  });

  test('shows the lines that would go, without their token', async () => {
    await desk.connect('cursor');
    assert.match(await dryRun('connect', 'cursor', '--stdio', '--tool-budget', '7'), /^\s*-.*Authorization/m);
    assert.match(await dryRun('disconnect', 'cursor'), /^\s*-.*Authorization/m);
  });

  test("does not show another entry's key from a file of one line", async () => {
    const other = { command: 'x', env: { API_KEY: 'hunter2-hunter2' } };
    desk.put(cursorFile, JSON.stringify({ mcpServers: { other } }));
    assert.doesNotMatch(await dryRun('connect', 'cursor'), /hunter2/);
  });

  test("masks a neighbour's credential in a URL, a flag or a header, and shows the rest of its line", async () => {
    const mcpServers = {
      password: { url: 'http://me:hunter2-a@127.0.0.1:1/mcp' },
      flag: { command: 'x', args: ['--token=hunter2-b'] },
      header: { command: 'x', args: ['--header', 'Authorization: Bearer hunter2-c'] },
      query: { url: 'http://127.0.0.1:1/mcp?api_key=hunter2-d' },
    };
    desk.put(cursorFile, JSON.stringify({ mcpServers }));
    const output = await dryRun('connect', 'cursor');
    assert.doesNotMatch(output + (await desk.cli(['connect', 'cursor', '--dry-run', '--json'])), /hunter2/);
    for (const name in mcpServers) assert.ok(output.includes(`"${name}"`), output);
  });
});

test('a stdio entry starts the hub, whose home has spaces and quotes in its name', async (t) => {
  const odd = await startDesk(t, { home: `my "hub's" \\ é` });
  await odd.addFixture('fx', []);
  await odd.cli(['connect', 'codex', 'claude-desktop', '--stdio']);
  await odd.down();
  for (const host of ['codex', 'claude-desktop'])
    assert.ok((await toolsThrough(odd, entryOf(odd, host))).includes('fx__echo'));
});
