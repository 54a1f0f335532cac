// Listing and calling tools from the command line, and the conventions of its output.
import assert from 'node:assert/strict';
import { lstatSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { waitFor } from './support/wait.mjs';

const ESCAPES = 'before\u001b]0;title\u0007\u001b[2J\u009b31mafter';

let server;
const hub = sharedHub(async () => {
  server = await hub.addFixture('one');
  await hub.addFixture('two');
});

test('tools lists what a host sees, for all servers or one', async () => {
  const { tools } = await hub.json(['tools']);
  assert.deepEqual(tools.map(({ name }) => name), await (await hub.host('modern')).toolNames());
  const echo = tools.find(({ name }) => name === 'one__echo');
  assert.deepEqual([echo.server, echo.decision, echo.description], ['one', 'allow', 'Returns its text.']);
  assert.equal(typeof echo.risk, 'string');

  const text = await hub.cli(['tools', 'two']);
  assert.match(text, /two__echo/);
  assert.doesNotMatch(text, /one__echo/);
});

test('call prints the text of the result, with arguments from the command line or stdin', async () => {
  assert.equal(await hub.cli(['call', 'one__echo', '{"text":"héllo"}']), 'héllo\n');
  assert.equal(await hub.cli(['call', 'one__echo', '-'], { input: '{\n "text": "piped"\n}\n' }), 'piped\n');
  assert.equal(await hub.cli(['call', 'one__release']), 'released\n');
});

test('call --json gives the result as JSON text, and numbers keep their digits', async () => {
  const { result, outcome } = await hub.json(['call', 'one__request', '{"n":9007199254740993}']);
  assert.equal(outcome, 'ok');
  assert.match(textOf(JSON.parse(result)), /"n":9007199254740993/);
});

test('a 5 MB argument and result pass through the CLI', async () => {
  const text = 'y'.repeat(5 << 20);
  const printed = await hub.cli(['call', 'two__echo', '-'], { input: JSON.stringify({ text }) });
  assert.ok(printed === `${text}\n`, `got ${printed.length} characters`);
});

test("a tool's error makes call exit with 1", async () => {
  const { status, stdout, stderr } = await hub.run(['call', 'one__fail', '{"text":"no luck"}']);
  assert.equal(status, 1);
  assert.match(stdout + stderr, /no luck/);
});

test('an unknown tool and arguments that are not a JSON object are refused, and nothing is sent', async () => {
  const sent = server.calls().length;
  assert.match(await hub.fails(['call', 'one__nothing']), /one__nothing/);
  for (const text of ['{"text":', '[1]', '{"text":"a"},"name":"exit"']) {
    const { status, stderr } = await hub.run(['call', 'one__echo', text]);
    assert.notEqual(status, 0, text);
    assert.match(stderr, /^error: [^]*(JSON|argument)/m);
  }
  assert.equal(server.calls().length, sent);
});

test("a server's control characters never reach the terminal", async () => {
  const definition = JSON.stringify({ name: 'odd', description: ESCAPES, inputSchema: { type: 'object' } });
  await hub.addFixture('hostile', ['--raw-tool', definition]);
  const args = JSON.stringify({ text: ESCAPES });
  const outputs = [await hub.cli(['call', 'hostile__echo', args]), await hub.cli(['tools', 'hostile'])];
  const crash = await hub.run(['call', 'hostile__exit', args]);
  await hub.waitForServer('hostile', ({ lastError }) => lastError.includes('after'));
  await waitFor('the log', async () => (await hub.cli(['logs', 'hostile'])).includes('after'));
  outputs.push(await hub.cli(['logs', 'hostile']), await hub.cli(['status', 'hostile']), crash.stdout + crash.stderr);

  assert.match(outputs[0], /before.*after/);
  for (const output of outputs) assert.doesNotMatch(output, /[^\P{Cc}\n\t]/u);
});

test('bad usage exits with 2 and writes only to stderr', async () => {
  for (const args of [['frobnicate'], ['status', '--frobnicate'], ['call'], ['add', 'nameless'], ['token', 'create']]) {
    const { status, stdout, stderr } = await hub.run(args);
    assert.deepEqual({ args, status, stdout }, { args, status: 2, stdout: '' });
    assert.notEqual(stderr, '');
  }
});

test('read --output writes through a link, and neither it nor export touches a file beside its own', async () => {
  await hub.addFixture('pages', ['--resource', 'pages://first']);
  const at = (name) => join(hub.dir, name);
  const neighbours = ['copy.new', 'mcphub.toml.new'];
  for (const name of ['target', ...neighbours]) writeFileSync(at(name), 'mine'.repeat(100));
  symlinkSync('target', at('copy'));
  await hub.cli(['read', 'pages://first', '-o', 'copy']);
  await hub.cli(['export']);
  assert.ok(lstatSync(at('copy')).isSymbolicLink());
  assert.equal(readFileSync(at('target'), 'utf8').trim(), (await hub.cli(['read', 'pages://first'])).trim());
  for (const name of neighbours) assert.equal(readFileSync(at(name), 'utf8'), 'mine'.repeat(100));
});

test('a file that never ends is refused at its limit', async () => {
  assert.match(await hub.fails(['apply', '/dev/zero']), /over the limit of 8MB/);
  assert.match(await hub.fails(['registry', 'publish', '/dev/zero']), /over the limit of 1MB/);
  const remote = ['add', 'endless', '--url', 'https://127.0.0.1:1/mcp', '--ca', '/dev/zero'];
  assert.match(await hub.fails(remote), /over the limit of 4MB/);
});
