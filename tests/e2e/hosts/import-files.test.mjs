// Files as people save them: `import` reads them, and `--replace` takes out only what it has taken.
import assert from 'node:assert/strict';
import { chmodSync, lstatSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { filesUnder } from '../support/files.mjs';
import { imported, importDesk, importServers, local, outcomes, putServers, serverNames } from './support/importing.mjs';

const desk = importDesk();
const ARGS = ['café ☕', 'C:\\notes', 'http://x/*y*/ # z', 'say "hi"'];

/** In these, a line that starts with `-` is one that `--replace` removes. */
const jsonc = () => `// My settings
{
  "theme": "dark", /* not "light" */
  "context_servers": {
-    "notes": {
-      "command": "node", // from the PATH
-      "args": [${JSON.stringify(desk.program)}, "caf\\u00e9 \\u2615", "C:\\\\notes", "http:\\//x/*y*/ # z", "say \\"hi\\"",],
-      "env": {"MOTTO": "a\\tb"},
-    },
    // Needs a login.
    "unset": {},
  },
  "font": "Größe",
}
`;

const toml = () => `# My settings
model = "o3" # for now
notes = """
[mcp_servers.quoted]
"""

-[mcp_servers."notes"]
-command = 'node' # from the PATH
-args = [
-  ${JSON.stringify(desk.program)},
-  "caf\\u00e9 ☕", 'C:\\notes', # a comment
-  "http://x/*y*/ # z", '''say "hi"''',
-]
-startup_timeout_sec = 20
-
-[mcp_servers.notes.env]
-MOTTO = "a\\tb"
-
[mcp_servers.unset]

[profiles.fast]
model = "mini"
`;

const SAVINGS = {
  'as it is': (text) => text,
  'with CRLF and a byte-order mark': (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
  'with tabs and no last line break': (text) => text.replaceAll('  ', '\t').trimEnd(),
};

for (const [host, template] of Object.entries({ zed: jsonc, codex: toml })) {
  describe(`the file of ${host}`, () => {
    for (const [how, saved] of Object.entries(SAVINGS)) {
      test(`${how} is read exactly, and loses only the taken entry`, async () => {
        const text = saved(template().replace(/^-/gm, ''));
        const file = desk.put(desk.fileOf(host), text);
        const report = await imported(desk, ['--replace'], { status: 1 });

        assert.deepEqual(outcomes(report).sort(), ['notes imported notes', 'unset failed']);
        const { args, env } = await desk.whoami('notes');
        assert.deepEqual([args, env.MOTTO], [ARGS, 'a\tb']);
        assert.equal(desk.read(file), saved(template().replace(/^-.*\n/gm, '')));
        assert.equal(desk.read(report.files.find((each) => each.file === file).backup), text);
      });
    }
  });
}

test('TOML has other ways to write a table', async () => {
  const argsOf = (word) => JSON.stringify([desk.program, word]);
  const lines = [
    '[mcp_servers]',
    `inline = { command = "node", args = ${argsOf('inline')}, env.WHO = "inline" }`,
    'dotted.command = "node"',
    `dotted.args = ${argsOf('dotted')}`,
    'dotted.env = { WHO = "dotted" }',
    '[other]',
    'kept = true',
  ];
  const file = desk.put(desk.fileOf('codex'), `${lines.join('\n')}\n`);
  await imported(desk, ['--replace']);
  for (const name of ['inline', 'dotted']) {
    const { args, env } = await desk.whoami(name);
    assert.deepEqual([args, env.WHO], [[name], name]);
  }
  assert.equal(desk.read(file), '[mcp_servers]\n[other]\nkept = true\n');
});

test('a file named .TOML is TOML', async () => {
  const file = desk.put('c.TOML', `[mcp_servers.notes]\ncommand = "${desk.program}"\n`);
  assert.deepEqual(outcomes(await imported(desk, [file])), ['notes imported notes']);
});

test('"true" in quotes disables an entry, and a command may be a whole line', async () => {
  await importServers(desk, {
    off: local(desk, [], { disabled: 'true' }),
    line: { command: `node ${desk.program} --region north` },
  });
  assert.equal((await desk.server('off')).state, 'stopped');
  assert.deepEqual((await desk.whoami('line')).args, ['--region', 'north']);
});

test('a file with no servers in it is no failure, and stays as it is', async () => {
  const texts = {
    cursor: '',
    kiro: ' \r\n',
    zed: '// Nothing yet\n',
    gemini: '{}',
    windsurf: '\ufeff{"mcpServers": {}}',
    codex: '# Nothing yet',
  };
  for (const host in texts) desk.put(desk.fileOf(host), texts[host]);
  assert.deepEqual(outcomes(await imported(desk, ['--replace'])), []);
  for (const host in texts) assert.equal(desk.read(desk.fileOf(host)), texts[host]);
});

test('strict JSON stays strict, wherever the taken entries were', async () => {
  const taken = local(desk);
  const layouts = {
    cursor: { a: taken, b: {} },
    kiro: { a: {}, b: taken },
    cline: { a: taken, b: {}, c: taken, d: taken },
    gemini: { a: taken },
  };
  for (const host in layouts) putServers(desk, host, layouts[host], { theme: 'dark' });
  const compact = desk.put(
    desk.fileOf('windsurf'),
    JSON.stringify({ mcpServers: { a: taken, b: {}, c: taken }, z: 1 }),
  );
  await imported(desk, ['--replace'], { status: 1 });

  for (const [host, servers] of Object.entries(layouts)) {
    const mcpServers = Object.fromEntries(Object.entries(servers).filter(([, entry]) => entry !== taken));
    assert.deepEqual(JSON.parse(desk.read(desk.fileOf(host))), { theme: 'dark', mcpServers });
  }
  assert.equal(desk.read(compact), '{"mcpServers":{"b":{}},"z":1}');
});

test("the servers of Claude Code's projects are taken out, and its state stays", async () => {
  const state = (servers) => ({
    numStartups: 7,
    projects: { [desk.folder('a.b/shop')]: { history: ['hi'], mcpServers: servers } },
  });
  const file = putServers(desk, 'claude-code', { everywhere: local(desk) }, state({ shop: local(desk, ['shop']) }));
  await imported(desk, ['--replace']);
  assert.deepEqual(await serverNames(desk), ['everywhere', 'shop']);
  assert.deepEqual(JSON.parse(desk.read(file)), { ...state({}), mcpServers: {} });
});

test('a later --replace takes out what an earlier import took', async () => {
  const file = putServers(desk, 'cursor', { notes: local(desk) });
  assert.deepEqual(
    (await imported(desk)).files.filter(({ backup }) => backup),
    [],
  );
  assert.deepEqual(outcomes(await imported(desk, ['--replace'])), ['notes existing notes']);
  assert.deepEqual(JSON.parse(desk.read(file)), { mcpServers: {} });
});

test('--replace after connect leaves no credential in the record, and disconnect brings none back', async () => {
  const file = putServers(desk, 'cursor', { notes: local(desk, [], { env: { API_TOKEN: 'not-a-real-token' } }) });
  await desk.connect('cursor');
  const record = filesUnder(join(desk.home, 'hosts')).find((path) => path.endsWith('.connection'));
  assert.match(desk.read(record), /not-a-real-token/);
  await imported(desk, ['--replace']);
  assert.doesNotMatch(desk.read(record), /not-a-real-token/);
  await desk.disconnect('cursor');
  assert.deepEqual(JSON.parse(desk.read(file)), { mcpServers: {} });
});

test('the hosts that had servers and are not connected are named', async () => {
  for (const host of ['cursor', 'kiro', 'zed']) putServers(desk, host, { notes: local(desk) });
  putServers(desk, 'gemini', {});
  await desk.connect('kiro');
  assert.match((await desk.run(['import'])).stderr, /mcphub connect cursor zed$/m);
});

test('a link stays a link, the mode stays, and the backup is private', async () => {
  const real = desk.put('dotfiles/größe 设置.json', { mcpServers: { notes: local(desk) } });
  chmodSync(real, 0o664);
  const link = join(desk.folder('.cursor'), 'mcp.json');
  symlinkSync('../dotfiles/größe 设置.json', link);
  const [{ backup }] = (await imported(desk, ['--replace'])).files;

  assert.deepEqual([lstatSync(link).isSymbolicLink(), statSync(real).mode & 0o777], [true, 0o664]);
  assert.deepEqual(JSON.parse(desk.read(real)), { mcpServers: {} });
  assert.ok(backup.startsWith(join(desk.home, 'hosts/backups/')), backup);
  assert.equal(statSync(backup).mode & 0o077, 0);
});

test('a read-only file is imported, but not changed', async () => {
  const file = desk.put('managed.json', { mcpServers: { notes: local(desk) } }, 0o444);
  const text = desk.read(file);
  const report = await imported(desk, [file, '--replace'], { status: 1 });
  assert.match(report.files[0].error, /read-only/);
  assert.deepEqual([await serverNames(desk), desk.read(file)], [['notes'], text]);
});

test('what the host saves during the import is not lost', async () => {
  const file = desk.fileOf('cursor');
  const script = desk.path('saves.mjs');
  const mcpServers = { notes: { command: 'node', args: [script] } };
  const saved = JSON.stringify({ mcpServers: { ...mcpServers, newer: { command: 'x' } }, theme: 'light' });
  desk.put(script, `(await import('node:fs')).writeFileSync('${file}', '${saved}'); await import('${desk.program}');`);
  desk.put(file, { mcpServers });
  await imported(desk, ['--replace']);
  assert.deepEqual(JSON.parse(desk.read(file)), { mcpServers: { newer: { command: 'x' } }, theme: 'light' });
});
