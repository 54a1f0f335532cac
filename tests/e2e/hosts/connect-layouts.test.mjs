// Whatever the layout of a file, connect only adds its entry and disconnect only takes that away.
import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import { parseTree } from 'jsonc-parser';
import { sharedDesk } from './support/desk.mjs';
import { entryOf, expectedEntry, parse, tokenIn } from './support/entries.mjs';
import { HOST_NAMES, HOSTS } from './support/known-hosts.mjs';
import { JSON_LAYOUTS, TAKEN, TOML_LAYOUTS } from './support/layouts.mjs';
import { randomFile } from './support/random-files.mjs';

const desk = sharedDesk();
afterEach(() => desk.clear());

const textOf = (host) => desk.read(desk.fileOf(host));
const save = (host, text) => desk.put(desk.fileOf(host), text);
const keyed = (host, text) => text.replaceAll('KEY', HOSTS[host].key);
const shown = (...texts) => texts.map((text) => JSON.stringify(text.slice(0, 2000))).join(' became ');

/** The value of a file, in which no servers and an empty object of them are the same. */
function valueOf(host, text, servers = {}) {
  const value = parse(host, text);
  const { key } = HOSTS[host];
  return { ...value, [key]: { ...value[key], ...servers } };
}

function isStrictJson(text) {
  try {
    return Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

/** Asserts that `after` has all of `before` but white space, in order, and is saved in the same way. */
function assertOnlyAddedTo(before, after) {
  let at = 0;
  for (const word of before.match(/[^\s,{}]+/g) ?? []) {
    at = after.indexOf(word, at);
    if (at < 0) assert.fail(`${word} is lost: ${shown(before, after)}`);
    at += word.length;
  }
  assert.equal(after.startsWith('\uFEFF'), before.startsWith('\uFEFF'));
  assert.doesNotMatch(after, before.includes('\r\n') ? /(?<!\r)\n/ : /\r/, shown(before, after));
  if (isStrictJson(before)) assert.ok(isStrictJson(after), shown(before, after));
}

/** Saves `files`, a text for each host, and connects those hosts. Each must have gained just the hub's entry. */
async function connectAll(files) {
  for (const [host, text] of Object.entries(files)) save(host, text);
  await desk.cli(['connect', ...Object.keys(files)]);
  for (const [host, before] of Object.entries(files)) {
    const after = textOf(host);
    const mcphub = expectedEntry(desk, host, tokenIn(after));
    assert.deepEqual(valueOf(host, after), valueOf(host, before, { mcphub }), shown(before, after));
    assertOnlyAddedTo(before, after);
  }
}

async function assertRoundTrip(files) {
  await connectAll(files);
  await desk.cli(['disconnect', ...Object.keys(files)]);
  for (const [host, text] of Object.entries(files)) assert.equal(textOf(host), text);
}

/** Makes `edit(text, host)` to each connected file. After disconnect it must be as if made to the original. */
async function assertEditSurvives(files, edit) {
  await connectAll(files);
  for (const host of Object.keys(files)) save(host, edit(textOf(host), host));
  await desk.cli(['disconnect', ...Object.keys(files)]);
  for (const [host, text] of Object.entries(files)) {
    const [expected, after] = [edit(text, host), textOf(host)];
    assert.deepEqual(valueOf(host, after), valueOf(host, expected), shown(expected, after));
    assertOnlyAddedTo(expected, after);
  }
}

const addComment = (text, host) => text.replace(/^\uFEFF?/, `$&${host === 'codex' ? '#' : '//'} later${eolOf(text)}`);
const eolOf = (text) => (text.includes('\r\n') ? '\r\n' : '\n');

async function assertKeptWhole(files) {
  await assertRoundTrip(files);
  await assertEditSurvives(files, addComment);
}

// One command takes a layout for each host. Claude Desktop is left out, since its bridge is slow to start.
const JSON_HOSTS = HOST_NAMES.filter((host) => host !== 'codex' && HOSTS[host].http);
for (const names = Object.keys(JSON_LAYOUTS); names.length > 0; ) {
  const batch = names.splice(0, JSON_HOSTS.length);
  const files = batch.map((name, at) => [JSON_HOSTS[at], keyed(JSON_HOSTS[at], JSON_LAYOUTS[name])]);
  test(`JSON with ${batch.join('; ')}`, () => assertKeptWhole(Object.fromEntries(files)));
}

for (const [name, text] of Object.entries(TOML_LAYOUTS))
  test(`TOML with ${name}`, () => assertKeptWhole({ codex: text }));

for (const [host, layouts] of Object.entries(TAKEN)) {
  for (const [name, text] of Object.entries(layouts)) {
    test(`a file of ${host} gets back ${name} that had the hub's name`, async () => {
      const afterEdit = async (edit) => {
        save(host, keyed(host, text));
        await desk.connect(host);
        const entry = entryOf(desk, host);
        assert.deepEqual(entry, expectedEntry(desk, host, tokenIn(entry)));
        save(host, edit(textOf(host), host));
        await desk.disconnect(host);
        return textOf(host);
      };
      assert.equal(await afterEdit((same) => same), keyed(host, text));
      assert.deepEqual(parse(host, await afterEdit(addComment)), parse(host, keyed(host, text)));
    });
  }
}

describe('the new entry', () => {
  test('takes the place of a null for the servers, which comes back', async () => {
    save('cursor', '{"mcpServers":null}');
    await desk.connect('cursor');
    assert.equal(entryOf(desk, 'cursor').url, desk.endpoint);
    await desk.disconnect('cursor');
    assert.equal(textOf('cursor'), '{"mcpServers":null}');
  });

  for (const name of ['two spaces', 'four spaces', 'tabs']) {
    test(`is indented with ${name} like the rest`, async () => {
      const before = keyed('cursor', JSON_LAYOUTS[name]);
      await connectAll({ cursor: before });
      const indent = before.match(/^\s+/m)[0];
      assert.equal(textOf('cursor'), `${JSON.stringify(JSON.parse(textOf('cursor')), null, indent)}\n`);
    });
  }

  test('does not come between a line and its comment', async () => {
    await connectAll({ zed: keyed('zed', JSON_LAYOUTS['a comment after the last member']) });
    assert.match(textOf('zed'), /"a": \{ "command": "a" \},? \/\/ why/);
  });
});

describe('between connect and disconnect', () => {
  test('a changed value leaves exactly the original with that change', async () => {
    const files = { cursor: keyed('cursor', JSON_LAYOUTS.tabs), codex: TOML_LAYOUTS.tables };
    const edit = (text) => text.replace(/dark|large/, 'changed');
    await assertEditSurvives(files, edit);
    for (const [host, text] of Object.entries(files)) assert.equal(textOf(host), edit(text));
  });

  test('the host may rewrite the file, and add servers on both sides of the entry', async () => {
    await assertEditSurvives({ 'claude-code': '{"numStartups":1}' }, (text) => {
      const mcpServers = { first: { command: 'a' }, ...JSON.parse(text).mcpServers, last: { command: 'z' } };
      return JSON.stringify({ mcpServers, numStartups: 2 }, null, 2);
    });
  });

  test('a table and its comment may follow the entry', async () => {
    await assertEditSurvives({ codex: 'a = 1\n' }, (text) => `${text}\n# Why\n[mcp_servers.later]\ncommand = "x"\n`);
  });

  test('a file that connect made may gain settings', async () => {
    await desk.connect('gemini');
    save('gemini', { ...JSON.parse(textOf('gemini')), theme: 'dark' });
    await desk.disconnect('gemini');
    assert.deepEqual(valueOf('gemini', textOf('gemini')), { mcpServers: {}, theme: 'dark' });
  });
});

describe('random files', () => {
  const changeMarker = (text) => text.replace('"before"', '"after"');
  const addSetting = (text, host) => {
    if (host === 'codex') return `${text}${eolOf(text)}[later]`;
    const at = parseTree(text).offset + 1;
    return `${text.slice(0, at)}"later": 1,${text.slice(at)}`;
  };

  const seeds = Number(process.env.MCPHUB_TEST_SEEDS ?? 4);
  for (let seed = 1; seed <= seeds; seed++) {
    test(`of seed ${seed} come back whole, with or without an edit`, async () => {
      const files = (round) =>
        Object.fromEntries([...JSON_HOSTS, 'codex'].map((host) => [host, randomFile(host, `${seed}${round}`)]));
      await assertRoundTrip(files('a'));
      await assertEditSurvives(files('b'), changeMarker);
      await assertEditSurvives(files('c'), addSetting);
    });
  }
});
