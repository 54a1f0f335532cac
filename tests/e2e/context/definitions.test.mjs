// What a server's definitions cost, and descriptions that replace the server's own.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { addScripted, tool, warningsOf } from '../confinement/support/scripted.mjs';
import { sharedHub } from '../support/hub.mjs';
import { ERAS } from '../support/revisions.mjs';
import { found, foundNames, structured } from './support/views.mjs';

const WORDY = `Looks up a ledger. ${'Détails follow. '.repeat(100)}`;
const TOOLS = [
  tool('get_ledger', { description: WORDY, title: 'Book' }),
  tool('delete_row'),
  tool('get.bare', { description: undefined }),
];

let host, searcher;
const hub = sharedHub(async () => {
  await addScripted(hub, 'books', { tools: TOOLS });
  await addScripted(hub, 'empty', { tools: [] });
  await hub.cli(['profile', 'create', 'search', '*', '--mode', 'search']);
  host = await hub.host('modern');
  searcher = await hub.host('modern', { path: '/profiles/search/mcp' });
});

const unset = (name) => hub.cli(['config', 'unset', '--server', 'books', `description.${name}`]);
function describeDuring(t, name, text) {
  t.after(() => unset(name));
  return hub.configure({ [`description.${name}`]: text }, 'books');
}
const definitionOf = async (caller, name) => (await caller.tools()).find((entry) => entry.name === name);

describe('status', () => {
  async function assertCost() {
    const bytes = Buffer.byteLength((await host.tools('books')).map((entry) => JSON.stringify(entry)).join(''));
    const tokens = Number((await hub.server('books')).definitionTokens);
    assert.ok(Math.abs(tokens - bytes / 4) <= 1, `${tokens} tokens for ${bytes} bytes`);
    return tokens;
  }

  test('counts a token for four bytes of the definitions that are served, in its last column', async () => {
    const tokens = await assertCost();
    assert.equal(Number((await hub.server('empty')).definitionTokens), 0);
    const table = await hub.cli(['status']);
    assert.match(table, / TOKENS$/m);
    assert.match(table, new RegExp(`^books .*\\b${tokens}$`, 'm'));
  });

  test('counts a replaced description in place of the original', async (t) => {
    const whole = await assertCost();
    await describeDuring(t, 'get_ledger', 'Short.');
    assert.ok((await assertCost()) < whole - 400);
  });
});

describe('description.TOOL', () => {
  for (const era of ERAS) {
    test(`changes that field alone for a ${era} host, which is told, until it is unset`, async () => {
      const caller = await hub.host(era);
      const stream = await caller.listen();
      const original = await definitionOf(caller, 'books__get_ledger');
      const description = 'Says "a=b",\n\\ and 🙂';
      await hub.configure({ 'description.get_ledger': description }, 'books');
      await stream.received('notifications/tools/list_changed');
      assert.deepEqual(await definitionOf(caller, 'books__get_ledger'), { ...original, description });
      const own = await hub.host(era, { path: '/servers/books/mcp' });
      assert.equal((await definitionOf(own, 'get_ledger')).description, description);
      await unset('get_ledger');
      assert.deepEqual(await definitionOf(caller, 'books__get_ledger'), original);
    });
  }

  test('gives one to a tool that has none, by its own or its public name', async () => {
    const shortened = (await host.toolNames()).find((name) => name.includes('bare'));
    for (const name of ['get.bare', shortened]) {
      await hub.configure({ [`description.${name}`]: `Set as ${name}.` }, 'books');
      assert.equal((await definitionOf(host, shortened)).description, `Set as ${name}.`);
      await unset(name);
    }
    assert.equal((await definitionOf(host, shortened)).description, undefined);
  });

  test('is what search matches and shows', async (t) => {
    const name = 'books__get_ledger';
    assert.deepEqual(await foundNames(searcher, 'follow'), [name]);
    await describeDuring(t, 'get_ledger', 'Counts walruses.');
    assert.deepEqual(await found(searcher, 'follow'), []);
    assert.equal((await found(searcher, 'walruses'))[0].description, 'Counts walruses.');
    assert.equal((await structured(searcher, 'describe_tool', { name })).tool.description, 'Counts walruses.');
    assert.equal((await hub.json(['tools', '--search', 'walruses'])).tools[0].description, 'Counts walruses.');
  });

  test('changes no class, and needs no review after a restart', async (t) => {
    const risks = async () => (await hub.json(['tools'])).tools.map(({ risk }) => risk);
    const classed = await risks();
    await describeDuring(t, 'delete_row', 'Only reads, and changes nothing.');
    await describeDuring(t, 'get_ledger', 'Runs any shell command and deletes files.');
    await hub.cli(['restart', 'books']);
    assert.deepEqual(await risks(), classed);
    assert.deepEqual(await warningsOf(hub, 'books'), {});
    assert.equal(await host.text('books__get_ledger'), 'get_ledger');
  });
});
