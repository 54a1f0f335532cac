// A host's file as a file: links, modes, owners, backups, and those that cannot be edited.
import assert from 'node:assert/strict';
import * as fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { afterEach, describe, test } from 'node:test';
import { ROOT } from '../confinement/support/users.mjs';
import { filesUnder } from '../support/files.mjs';
import { sharedDesk, startDesk } from './support/desk.mjs';
import { assertRefused, entryOf, serversIn, TOKEN } from './support/entries.mjs';

const desk = sharedDesk();
afterEach(() => desk.clear());

const ORIGINAL = '{\n  "mcpServers": {}\n}\n';
const file = desk.fileOf('cursor');
const modeOf = (path) => fs.statSync(path).mode & 0o7777;

/** Asserts that `holds` after a connect of Cursor, and again after its disconnect. */
async function assertKept(holds) {
  await desk.connect('cursor');
  assert.ok(entryOf(desk, 'cursor'));
  holds();
  await desk.disconnect('cursor');
  holds();
}

/** Asserts that connecting `host` fails and makes no token, and returns stderr. */
async function refusal(host = 'cursor') {
  const { status, stderr } = await desk.run(['connect', host]);
  assert.equal(status, 1, stderr);
  assert.deepEqual(await desk.tokens(), []);
  return stderr;
}

describe('links', () => {
  function link(target, path = file) {
    desk.folder(dirname(path));
    fs.symlinkSync(target, path);
  }

  test('a chain of relative links stays, and its target is edited', async () => {
    const target = desk.put('dotfiles/real.json', ORIGINAL);
    link('real.json', desk.path('dotfiles/cursor.json'));
    link('../dotfiles/cursor.json');
    await assertKept(() => {
      assert.equal(fs.readlinkSync(file), '../dotfiles/cursor.json');
      assert.deepEqual(filesUnder(desk.userHome), [target]);
    });
    assert.equal(desk.read(target), ORIGINAL);
  });

  test('a relative link in a linked folder is followed from where it really is', async () => {
    const target = desk.put('dotfiles/shared.json', ORIGINAL);
    link('../shared.json', desk.path('dotfiles/cursor/mcp.json'));
    link('dotfiles/cursor', desk.path('.cursor'));
    await assertKept(() => assert.deepEqual(filesUnder(desk.userHome), [target]));
  });

  test('a dangling link gets its target, and dangles again afterwards', async () => {
    const target = join(desk.folder('dotfiles'), 'cursor.json');
    link(target);
    await assertKept(() => assert.equal(fs.readlinkSync(file), target));
    assert.deepEqual(fs.readdirSync(dirname(target)), []);
  });

  test('the second of two hosts that share a file is refused', async () => {
    link(desk.put(file, ORIGINAL), desk.fileOf('kiro'));
    await desk.connect('cursor');
    const before = [desk.read(file), await desk.tokens()];
    const { status, stderr } = await desk.run(['connect', 'kiro']);
    assert.equal(status, 1);
    assert.match(stderr, /kiro shares its file with cursor/);
    assert.deepEqual([desk.read(file), await desk.tokens()], before);
  });

  test('a loop is refused', async () => {
    link(basename(file));
    assert.match(await refusal(), /mcp\.json/);
  });
});

describe('permissions', () => {
  for (const mode of [0o600, 0o640, 0o664]) {
    test(`mode ${mode.toString(8)} stays`, async () => {
      fs.chmodSync(desk.put(file, ORIGINAL), mode);
      await assertKept(() => assert.equal(modeOf(file), mode));
    });
  }

  test('the owner stays', { skip: ROOT.skip }, async () => {
    fs.chownSync(desk.put(file, ORIGINAL), 65534, 65533);
    await assertKept(() => assert.deepEqual([fs.statSync(file).uid, fs.statSync(file).gid], [65534, 65533]));
  });

  test('a token in a file that others can read brings a warning', async () => {
    fs.chmodSync(desk.put(file, ORIGINAL), 0o644);
    desk.put(desk.fileOf('kiro'), ORIGINAL);
    assert.match((await desk.run(['connect', 'cursor'])).stderr, /^warning: .*(read|chmod)/m);
    assert.doesNotMatch((await desk.run(['connect', 'kiro'])).stderr, /chmod|readable|can read/);
  });

  test('a read-only file is refused', async () => {
    desk.put(file, ORIGINAL, 0o444);
    assert.match(await refusal(), /read-only/);
    assert.equal(desk.read(file), ORIGINAL);
  });
});

describe('a file that cannot be edited', () => {
  for (const [fault, host, text, line] of [
    ['a missing comma', 'cursor', '{\n  "a": 1\n  "b": 2\n}\n', 3],
    ['a missing comma, with CRLF', 'zed', '{\r\n  // one\r\n  "a": 1\r\n  "b": 2\r\n}', 4],
    ['an open string', 'cursor', '{\n  "a": "one\n}\n', 2],
    ['an open object', 'cursor', '{\n  "mcpServers": {', 2],
    ['an open comment', 'zed', '{}\n/* later', 2],
    ['single quotes', 'cursor', "{\n  'a': 1\n}", 2],
    ['a second document', 'cursor', '{}\n{}\n', 2],
    ['a merge conflict', 'vscode', '{\n<<<<<<< HEAD\n  "a": 1\n=======\n  "a": 2\n>>>>>>> main\n}\n', 2],
    ['an array at the top', 'cursor', '[]', 1],
    ['a list of servers', 'cursor', '{\n  "mcpServers": ["a"]\n}', 2],
    ['UTF-16', 'cursor', Buffer.from('\uFEFF{}', 'utf16le'), 1],
    ['nesting without end', 'cursor', `{"a":${'['.repeat(100_000)}`, 1],
    ['a TOML key without a value', 'codex', 'a = 1\nb =\n', 2],
    ['an open TOML header', 'codex', 'a = 1\n\n[mcp_servers.a\ncommand = "x"\n', 3],
    ['an open TOML string', 'codex', '# one\na = "open\n', 2],
    ['a TOML table defined twice', 'codex', '[a]\nb = 1\n[a]\nc = 2\n', 3],
    ['a TOML string for the servers', 'codex', 'a = 1\nmcp_servers = "none"\n', 2],
  ]) {
    test(`with ${fault} is left alone, and the error names the line`, async () => {
      const path = desk.put(desk.fileOf(host), text);
      assert.match(await refusal(host), new RegExp(`${path}:${line}\\b`));
      assert.deepEqual(fs.readFileSync(path), Buffer.from(text));
    });
  }

  test('because it has over 64MB is refused', async () => {
    fs.truncateSync(desk.put(file, ORIGINAL), 65 << 20);
    assert.match(await refusal(), /64 ?MB|too large/);
  });

  test('because it is a folder, or its folder is a file, is refused', async () => {
    desk.folder(file);
    desk.put('.kiro', '');
    assert.match(await refusal('cursor'), /\.cursor/);
    assert.match(await refusal('kiro'), /\.kiro/);
  });

  test('does not stop the other hosts', async () => {
    desk.put(file, '{');
    const { status, stdout } = await desk.run(['connect', 'zed', 'cursor', 'kiro', '--json']);
    assert.equal(status, 1);
    const failed = Object.fromEntries(JSON.parse(stdout).hosts.map(({ host, error }) => [host, error !== '']));
    assert.deepEqual(failed, { zed: false, cursor: true, kiro: false });
    assert.deepEqual((await desk.tokens()).map(({ client }) => client).sort(), ['kiro', 'zed']);
  });

  test('loses its token at disconnect all the same, and its entry once it is mended', async () => {
    await desk.connect('cursor');
    const [entry, text] = [entryOf(desk, 'cursor'), desk.read(file)];
    desk.put(file, `${text}}`);
    const { status, stderr } = await desk.run(['disconnect', 'cursor']);
    assert.equal(status, 1);
    assert.match(stderr, /mcp\.json:\d+/);
    assert.equal(desk.read(file), `${text}}`);
    await assertRefused(desk, entry);

    desk.put(file, `${text}\n`);
    await desk.disconnect('cursor');
    assert.deepEqual(fs.existsSync(file) ? serversIn('cursor', desk.read(file)) : {}, {});
  });
});

test('a file that is gone is not brought back by disconnect, and its token is revoked', async () => {
  desk.put(file, ORIGINAL);
  await desk.connect('cursor');
  fs.rmSync(file);
  await desk.disconnect('cursor');
  assert.deepEqual([filesUnder(desk.userHome), await desk.tokens()], [[], []]);
});

test('a folder that connect made stays if the host has put something in it', async () => {
  await desk.connect('cline');
  const state = desk.put('.cline/data/state.json', '{}');
  await desk.disconnect('cline');
  assert.deepEqual(fs.readdirSync(dirname(state)), ['state.json']);
});

test('comments bring a warning only for a host that takes none', async () => {
  for (const host of ['cline', 'zed']) desk.put(desk.fileOf(host), '// mine\n{}\n');
  assert.match((await desk.run(['connect', 'cline'])).stderr, /^warning: .*comments/m);
  assert.doesNotMatch((await desk.run(['connect', 'zed'])).stderr, /comments/);
});

describe('backups', () => {
  test("hold the bytes from before, privately, in the hub's home, and their path is printed", async () => {
    desk.put(file, ORIGINAL, 0o644);
    const backup = (await desk.cli(['connect', 'cursor'])).match(/\/\S+\/hosts\/backups\/\S+[^\s.)]/)?.[0];
    assert.ok(backup?.startsWith(desk.home));
    assert.equal(desk.read(backup), ORIGINAL);
    assert.equal(modeOf(backup), 0o600);
    assert.doesNotMatch(desk.read(backup), TOKEN);
    assert.deepEqual(filesUnder(desk.userHome), [file]);
  });

  test('are the last ten of each file, and disconnect does not depend on them', async (t) => {
    const own = await startDesk(t);
    for (const host of ['cursor', 'kiro']) own.put(own.fileOf(host), ORIGINAL);
    const other = (await own.connect('kiro')).backup;
    const made = [];
    for (let round = 0; round < 12; round++) {
      const flags = round % 2 === 0 ? [] : ['--stdio'];
      made.push((await own.connect('cursor', ...flags)).backup);
    }
    assert.deepEqual(filesUnder(join(own.home, 'hosts/backups')), [other, ...made.slice(-10)].sort());
    await own.disconnect('cursor');
    assert.equal(own.read(own.fileOf('cursor')), ORIGINAL);
  });
});
