// The profile and the tool budget of a connected host.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { afterEach, describe, test } from 'node:test';
import { assertHas } from '../permissions/support/audit-log.mjs';
import { addListing, definition } from '../permissions/support/callers.mjs';
import { textOf } from '../support/hosts.mjs';
import { sharedDesk } from './support/desk.mjs';
import { callThrough, entryOf, toolsThrough } from './support/entries.mjs';

const SEARCH_TOOLS = ['call_read_tool', 'call_tool', 'describe_tool', 'find_tools'];
const numbered = (count) => Array.from({ length: count }, (_, index) => definition(`get_${index}`));

// Fifty tools in all: over Cursor's budget, and exactly Kiro's.
const desk = sharedDesk(async () => {
  await addListing(desk, 'few', numbered(2));
  await addListing(desk, 'many', numbered(48));
  await desk.cli(['profile', 'create', 'small', 'few']);
  await desk.cli(['profile', 'create', 'everything', '*']);
});
afterEach(() => desk.clear());

const toolsOf = async (host) => (await toolsThrough(desk, entryOf(desk, host))).sort();

test('a dry run tells of a new profile or budget, which the file would not show', async () => {
  await desk.connect('zed');
  assert.doesNotMatch(await desk.cli(['connect', 'zed', '--dry-run']), /would become/);
  const output = await desk.cli(['connect', 'zed', '--profile', 'small', '--tool-budget', '7', '--dry-run']);
  assert.match(output, /stay as it is\nIts profile would become small\nIts tool budget would become 7\n/);
  assertHas(await desk.connect('zed'), { profile: '' });
});

test('a repeat says whether it changed what the host is shown', async () => {
  await desk.connect('zed');
  const narrow = () => desk.cli(['connect', 'zed', '--profile', 'small']);
  assert.match(await narrow(), /^Changed what zed is shown/);
  assert.match(await narrow(), /^zed is already connected/);
});

for (const flags of [[], ['--stdio']]) {
  const connect = (host, ...more) => desk.connect(host, ...flags, ...more);

  describe(flags.length > 0 ? 'through the bridge' : 'over HTTP', () => {
    test('a host over its budget gets search mode, and one at its budget every tool', async () => {
      assertHas(await connect('cursor'), { toolBudget: 40, toolCount: 50, listedCount: 4, searchMode: true });
      assertHas(await connect('kiro'), { toolBudget: 50, toolCount: 50, listedCount: 50, searchMode: false });
      assert.deepEqual(await toolsOf('cursor'), SEARCH_TOOLS);
      assert.equal((await toolsOf('kiro')).length, 50);
      const found = await callThrough(desk, entryOf(desk, 'cursor'), 'find_tools', { query: '', server: 'few' });
      assert.match(textOf(found), /few__get_1/);
    });

    test('a profile narrows the host until --no-profile, without a change to its file', async () => {
      assertHas(await connect('zed', '--profile', 'small'), { profile: 'small', toolCount: 2 });
      assertHas(await connect('zed'), { profile: 'small', toolCount: 2, changed: false });
      assert.deepEqual(await toolsOf('zed'), ['few__get_0', 'few__get_1']);
      const entry = entryOf(desk, 'zed');
      assertHas(await connect('zed', '--no-profile'), { profile: '', toolCount: 50 });
      assert.deepEqual(entryOf(desk, 'zed'), entry);
      assert.equal((await toolsOf('zed')).length, 50);
    });

    test('a budget stays until another is given, and so does "off"', async () => {
      assertHas(await connect('zed', '--tool-budget', '49'), { toolBudget: 49, searchMode: true });
      assertHas(await connect('zed'), { toolBudget: 49, searchMode: true });
      assertHas(await connect('cursor', '--tool-budget', 'off'), { toolBudget: 0, listedCount: 50 });
      assertHas(await connect('cursor'), { toolBudget: 0, listedCount: 50 });
    });
  });
}

test('the report says in words that search mode is on', async () => {
  assert.match(await desk.cli(['connect', 'cursor']), /search mode/i);
});

test('a profile in mode "all" lists every tool, whatever the budget', async () => {
  assertHas(await desk.connect('cursor', '--profile', 'everything'), { listedCount: 50, searchMode: false });
});

test('a token that replaces a lost one has its profile and budget', async () => {
  await desk.connect('zed', '--profile', 'small', '--tool-budget', '7');
  desk.put(desk.fileOf('zed'), {});
  assertHas(await desk.connect('zed'), { profile: 'small', toolBudget: 7, toolCount: 2 });
});

test('a repeat keeps what `token edit` has set', async () => {
  await desk.connect('zed');
  await desk.cli(['token', 'edit', 'zed', '--profile', 'small', '--tool-budget', '9']);
  assertHas(await desk.connect('zed'), { profile: 'small', toolBudget: 9, toolCount: 2 });
});

test('a token that replaces a revoked one has what `token edit` had set', async () => {
  await desk.connect('cursor');
  await desk.cli(['token', 'edit', 'cursor', '--profile', 'small']);
  await desk.cli(['token', 'revoke', 'cursor']);
  assertHas(await desk.connect('cursor'), { profile: 'small', toolBudget: 40 });
  assert.deepEqual(await toolsOf('cursor'), ['few__get_0', 'few__get_1']);
});

test("a project starts out with its host's profile, and then keeps its own", async (t) => {
  const project = desk.folder('../shop');
  t.after(() => desk.disconnect('cursor', '--project', project));
  const connect = (...flags) => desk.connect('cursor', '--project', project, ...flags);
  await desk.connect('cursor', '--profile', 'small');
  assertHas(await connect(), { profile: 'small' });
  assert.deepEqual((await toolsThrough(desk, entryOf(desk, 'cursor', project))).sort(), ['few__get_0', 'few__get_1']);
  await connect('--no-profile');
  assertHas(await connect(), { profile: '' });
});

for (const [flags, named] of [
  [['--profile', 'nowhere'], /nowhere/],
  [['--profile', 'nowhere', '--dry-run'], /nowhere/],
  [['--profile', 'nowhere', '--project', '.'], /nowhere/],
  [['--profile', 'small', '--no-profile'], /--no-profile/],
  [['--tool-budget', 'plenty'], /budget/],
  [['--tool-budget=-1'], /budget/],
]) {
  test(`${flags.join(' ')} is refused, and changes nothing`, async () => {
    const { status, stderr } = await desk.run(['connect', 'cursor', ...flags]);
    assert.notEqual(status, 0);
    assert.match(stderr, named);
    assert.deepEqual([readdirSync(desk.userHome), await desk.tokens()], [[], []]);
  });
}
