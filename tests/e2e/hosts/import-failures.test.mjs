// `import` says what it could not take and why, and goes on with the rest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { actingAs } from '../permissions/support/callers.mjs';
import { FIXTURE } from '../support/paths.mjs';
import { imported, importDesk, importServers, local, outcomes, putServers, serverNames } from './support/importing.mjs';

const desk = importDesk();
const CRASHES = { command: 'node', args: [FIXTURE, '--exit-at-start'] };

async function assertFailures(cases) {
  const servers = Object.fromEntries(Object.entries(cases).map(([name, [entry]]) => [name, entry]));
  const { named } = await importServers(desk, { ...servers, sound: local(desk, ['sound']) }, [], { status: 1 });
  for (const [name, [, reason]] of Object.entries(cases)) {
    assert.equal(named[name]?.outcome, 'failed', name);
    assert.match(named[name].reason, reason, `${name}: ${named[name].reason}`);
  }
  assert.deepEqual(await serverNames(desk), ['sound']);
}

test('an entry that cannot start is not taken', async () => {
  const locked = await desk.remote('locked');
  locked.intercept = (_, response) => response.writeHead(401).end();
  await assertFailures({
    crashes: [CRASHES, /FIXTURE_TOKEN is not set/],
    missing: [{ command: 'no-such-program' }, /no-such-program/],
    folder: [local(desk, [], { cwd: desk.path('gone') }), /gone/],
    absent: [{ url: 'http://127.0.0.1:1/mcp' }, /connect/],
    locked: [{ url: locked.url }, /401/],
  });
});

test('a malformed entry is not taken', () =>
  assertFailures({
    empty: [{}, /command/],
    text: ['node server.js', /object/],
    command: [{ command: { node: true } }, /command/],
    args: [{ command: 'node', args: { first: 'x' } }, /args/],
    env: [local(desk, [], { env: { A: { b: 1 } } }), /env|\bA\b/],
    scheme: [{ type: 'ws', url: 'ws://127.0.0.1:1/mcp' }, /\bws\b|http/],
    header: [{ url: 'http://127.0.0.1:1/mcp', headers: { 'X-Team': 'a\r\nb' } }, /header/],
    nul: [local(desk, ['a\0b']), /NUL/],
  }));

test('a duplicate of an entry that fails has failed too', async () => {
  const report = await importServers(desk, { first: CRASHES, second: CRASHES }, [], { status: 1 });
  assert.deepEqual(outcomes(report), ['first failed', 'second failed']);
  assert.match(report.named.second.reason, /FIXTURE_TOKEN is not set/);
});

test('a failed entry leaves no rule behind, and is taken under its own name once it is mended', async () => {
  const rules = await desk.json(['rules', 'list']);
  await importServers(desk, { notes: { ...CRASHES, disabledTools: ['exit'] } }, [], { status: 1 });
  assert.deepEqual(await desk.json(['rules', 'list']), rules);
  assert.deepEqual(outcomes(await importServers(desk, { notes: local(desk) })), ['notes imported notes']);
});

test('--no-check takes an entry that cannot start', async () => {
  const report = await importServers(desk, { crashes: CRASHES }, ['--no-check']);
  assert.deepEqual([outcomes(report), await serverNames(desk)], [['crashes imported crashes'], ['crashes']]);
});

test('a broken file is named with its line and left alone, and the others are read', async () => {
  const texts = {
    cursor: '{\n  "mcpServers": {\n    "a": {"command": "node"\n    "args": []}\n  }\n}\n',
    codex: '# Mine\nmodel = "o3"\n[mcp_servers.a]\ncommand = node\n',
  };
  for (const host in texts) desk.put(desk.fileOf(host), texts[host]);
  putServers(desk, 'zed', { sound: local(desk) });

  const report = await imported(desk, ['--replace'], { status: 1 });
  assert.deepEqual(outcomes(report), ['sound imported sound']);
  for (const host in texts) {
    const { error } = report.files.find(({ file }) => file === desk.fileOf(host));
    assert.ok(error.includes(`${desk.fileOf(host)}:4`), error);
    assert.equal(desk.read(desk.fileOf(host)), texts[host]);
  }
});

test('servers that are not an object fail their file', async () => {
  const file = putServers(desk, 'cursor', [{ name: 'notes', ...local(desk) }]);
  const [{ error }] = (await imported(desk, [], { status: 1 })).files;
  assert.ok(error.includes(`${file}:2`) && error.includes('mcpServers'), error);
});

test('the report for people names each entry, its file and the reason', async () => {
  putServers(desk, 'cursor', { 'My Notes': local(desk), crashes: CRASHES, 'odd\u001b[2Jname': {} });
  desk.put(desk.fileOf('zed'), '{\n"a": }');
  const { status, stdout, stderr } = await desk.run(['import']);
  assert.equal(status, 1);
  assert.match(stdout, /my-notes/);
  for (const part of [/\.cursor\/mcp\.json/, /crashes/, /FIXTURE_TOKEN is not set/, /settings\.json:2/])
    assert.match(stdout + stderr, part);
  assert.doesNotMatch(stdout + stderr, /[^\P{Cc}\n\t]/u);
});

test('a source that is no file or host fails, and is named', async () => {
  const sources = [desk.path('missing.json'), desk.folder('folder'), 'curser'];
  for (const source of sources) {
    const { status, stdout, stderr } = await desk.run(['import', source]);
    assert.notEqual(status, 0, source);
    assert.ok((stdout + stderr).includes(source.split('/').at(-1)), stdout + stderr);
  }
  assert.match((await desk.run(['import', '--project', desk.path('nowhere')])).stderr, /^error: .*nowhere/m);
});

test('a member may not import', async () => {
  await desk.cli(['user', 'add', 'guest']);
  const token = await desk.token('shell', '--user', 'guest', '--scope', 'api');
  const file = putServers(desk, 'cursor', { notes: local(desk) });
  const text = desk.read(file);
  assert.match(await desk.fails(['import', '--replace'], actingAs(token)), /admin/);
  assert.deepEqual([await serverNames(desk), desk.read(file)], [[], text]);
});

test("a user's entry with the argument '.' is taken only with --project", async () => {
  putServers(desk, 'cursor', { files: local(desk, ['.']) });
  const { files } = (await imported(desk, [], { status: 1 })).named;
  assert.match(files.reason, /--project/);
  assert.deepEqual(await serverNames(desk), []);
  await imported(desk, ['--project', desk.folder('shop')]);
  assert.equal((await desk.whoami('files')).cwd, desk.path('shop'));
});
