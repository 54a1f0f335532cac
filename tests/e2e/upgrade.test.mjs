// Homes that the releases of each store format wrote, opened by this build.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { linesOf, verifiedLog } from './permissions/support/audit-log.mjs';
import { actingAs, GUARDED, listRules, tryCall } from './permissions/support/callers.mjs';
import { MASK } from './permissions/support/guards.mjs';
import { fingerprint } from './support/files.mjs';
import { Hub, newHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';
import { credentialsOf, entriesOf, formatFile, ldb, recordsIn, restore, rowsOf, saved } from './support/stored.mjs';
import { serveNotes } from './support/stored-servers.mjs';

const PRESENT = 3;
const [OPEN_PAGE, PRIVATE_PAGE] = ['wiki://pages/open', 'wiki://pages/private'];

for (const format of [1, 2, 3]) {
  test(`opening a home of format ${format} gives the present one, and changes no record but the address`, async (t) => {
    const hub = await restore(newHub(t, GUARDED), format).up();
    await hub.down();
    assert.equal(readFileSync(formatFile(hub), 'utf8'), `${PRESENT}\n`);
    const [old, now] = [saved(format, 'store.dump'), ldb(hub, 'store', ['dump', '--hex'])].map(entriesOf);
    const changed = Object.keys({ ...old, ...now }).filter((name) => old[name] !== now[name]);
    assert.deepEqual(changed, ['!version', 'config/hub']);
  });

  test(`with the next format in place of ${format}, the home is refused and left untouched`, async (t) => {
    const hub = restore(newHub(t, GUARDED), format);
    writeFileSync(formatFile(hub), `${PRESENT + 1}\n`);
    const files = () => ['store', 'audit'].map((folder) => fingerprint(join(hub.home, folder)));
    const untouched = files();
    const error = await hub.fails(['up', '--listen', '127.0.0.1:0']);
    assert.match(error, new RegExp(`format is ${PRESENT + 1}\\b.*format ${PRESENT}\\b`));
    assert.deepEqual(files(), untouched);
  });

  test(`a home of format ${format} continues its audit log, and its export is a plan of nothing`, async (t) => {
    const hub = await restore(newHub(t, GUARDED), format).up();
    await hub.cli(['user', 'add', 'after-the-upgrade']);
    const old = recordsIn(saved(format, 'audit.dump'));
    const records = await verifiedLog(hub);
    assert.deepEqual(records.slice(0, old.length), old);
    assert.ok(records.slice(old.length).some((record) => record.arguments?.includes('after-the-upgrade')));
    await hub.cli(['export']);
    assert.match(await hub.cli(['apply', '.', '--prune', '--dry-run']), /Nothing to change/);
  });
}

describe('the hub upgraded from format 1', () => {
  const { secret, tokens } = credentialsOf(1);
  const hub = new Hub(GUARDED);
  const rows = rowsOf(hub);
  let notes, member, lead;
  before(async () => {
    await restore(hub, 1).up();
    const pages = ['--resource', OPEN_PAGE, '--resource', PRIVATE_PAGE, '--template', 'wiki://pages/{name}'];
    notes = await serveNotes(hub, [...pages, '--instructions', 'Keep notes short.', '--tool', 'added_later']);
    [member, lead] = await Promise.all([tokens.member, tokens.lead].map((token) => hub.host('modern', { token })));
  });
  after(() => hub.close());

  for (const era of ERAS) {
    test(`lists the stored tools to an old token of a ${era} host, without asking the server`, async () => {
      const { tools } = await (await hub.sdk(era, { token: tokens.member })).listTools();
      assert.deepEqual(
        tools.map(({ name }) => name),
        ['big', 'echo', 'raw', 'release', 'request', 'sleep'].map((name) => `notes__${name}`),
      );
      assert.deepEqual(notes.requests, []);
    });
  }

  test('has the users, tokens, secrets and registries', async () => {
    assert.deepEqual(await rows('user', 'users', 'name', 'role', 'groups'), [
      'lead admin leads,staff',
      'member member staff',
      'root admin ',
    ]);
    assert.deepEqual(await rows('token', 'tokens', 'user', 'client', 'scope'), ['lead laptop api', 'member ide mcp']);
    assert.deepEqual(await rows('secret', 'secrets', 'name', 'servers'), ['notes-address notes', 'notes-key notes']);
    assert.deepEqual(await rows('registry', 'registries', 'name'), ['official', 'team']);
  });

  test("has the settings, and a stopped server's grants", async () => {
    const values = async (...flags) => linesOf(await hub.cli(['config', 'get', ...flags]));
    const all = [...(await values()), ...(await values('--server', 'notes'))].join('\n');
    for (const setting of [
      /max-calls\W+77/,
      /allowed-hosts\W+hub\.example\.com/,
      /timeout\W+90s/,
      /instances\W+shared/,
    ])
      assert.match(all, setting);
    const { state, grants } = await hub.server('parked');
    assert.equal(state, 'stopped');
    assert.deepEqual(grants, { read: ['/usr/share'], write: [], net: 'api.example.com:443', sandbox: true });
  });

  test('keeps each scope, and does not bring a revoked token back', async () => {
    await hub.cli(['user', 'list'], actingAs(tokens.lead));
    await hub.fails(['tools'], actingAs(tokens.member));
    const revoked = await hub.host('modern', { token: tokens.revoked });
    assert.equal((await revoked.send('tools/list').finished()).status, 401);
  });

  test('gives the server its secret', async () => {
    assert.equal(await lead.text('notes__echo', { text: 'hello' }), 'hello');
    assert.equal(notes.posts('tools/call').at(-1).headers['x-key'], secret);
  });

  test('decides as the rules, the consent and the pinned definitions did', async () => {
    const kinds = (await listRules(hub)).map(({ kind }) => kind);
    assert.deepEqual(kinds, ['allow', 'ask', 'deny', 'deny', 'deny', 'limit', 'once', 'redact', 'consent']);
    for (const [host, tool, args, verdict] of [
      [member, 'echo', { path: '/srv/docs/a' }, 'ok'],
      [member, 'echo', { path: '/srv/docs/../b' }, 'refused'],
      [member, 'fail', {}, 'absent'],
      [lead, 'fail', {}, 'pending'],
      [member, 'big', { bytes: 1 }, 'pending'],
      [member, 'sleep', { ms: 1 }, 'ok'],
      [lead, 'sleep', { ms: 1 }, 'pending'],
      [member, 'added_later', {}, 'refused'],
    ])
      assert.equal(await tryCall(notes, host, `notes__${tool}`, args), verdict, tool);
    assert.deepEqual(await member.uris(), [OPEN_PAGE]);
    assert.match((await member.error('resources/read', { uri: PRIVATE_PAGE })).message, /not found/i);
  });

  test('keeps the guards', async () => {
    const twice = async (...call) => [await tryCall(notes, member, ...call), await tryCall(notes, member, ...call)];
    assert.deepEqual(await twice('notes__request'), ['ok', 'refused']);
    assert.deepEqual(await twice('notes__raw', { result: '{"content":[]}' }), ['ok', 'duplicate']);
    assert.equal(await lead.text('notes__echo', { text: 'PIN-1234' }), MASK);
  });

  test('leaves the server its origin when another shows the same', async () => {
    await hub.addFixture('later', ['--resource', OPEN_PAGE], { transport: 'http' });
    assert.deepEqual(await member.uris(), [`mcphub://later/${OPEN_PAGE}`, OPEN_PAGE]);
  });

  test('can bind an old token to a profile', async () => {
    await hub.cli(['profile', 'create', 'narrow', 'notes__echo']);
    await hub.cli(['token', 'edit', 'ide', '--user', 'member', '--profile', 'narrow']);
    await hub.down();
    await hub.up();
    assert.deepEqual(await member.toolNames(), ['notes__echo']);
  });
});

describe('the hub upgraded from format 2', () => {
  const { secret, tokens } = credentialsOf(2);
  const hub = new Hub(GUARDED);
  const rows = rowsOf(hub);
  let notes;
  before(async () => {
    // Its public-url would send the hosts elsewhere.
    await restore(hub, 2).up(['--listen', '127.0.0.1:0', '--set', 'public-url=']);
    notes = await serveNotes(hub, []);
  });
  after(() => hub.close());

  test('has the users, tokens, profiles and shared secrets', async () => {
    assert.deepEqual(await rows('user', 'users', 'name', 'role', 'groups'), ['member member staff', 'root admin ']);
    assert.deepEqual(await rows('token', 'tokens', 'client', 'scope', 'profile', 'toolBudget'), [
      'chat mcp  2',
      'ide mcp narrow 0',
      'laptop api  0',
    ]);
    assert.deepEqual(await rows('profile', 'profiles', 'name', 'mode'), ['finder search', 'narrow all']);
    assert.deepEqual(await rows('secret', 'secrets', 'name', 'personal'), ['notes-address false', 'notes-key false']);
    assert.match(await hub.cli(['config', 'get', 'tool-budget']), /\b40\b/);
  });

  test("lists by each token's profile and budget, without asking the server", async () => {
    const [narrow, budgeted] = await Promise.all(
      [tokens.narrow, tokens.budgeted].map((token) => hub.host('modern', { token })),
    );
    assert.deepEqual(await narrow.toolNames('notes'), ['notes__big', 'notes__echo']);
    assert.equal((await narrow.tools('notes')).at(-1).description, 'Repeats.');
    assert.ok((await budgeted.toolNames()).includes('find_tools'));
    assert.deepEqual(notes.requests, []);
  });

  test('calls the installed server with the secret from its input, under its settings', async () => {
    const text = await hub.cli(['call', 'notes__big', '{"bytes":5000}'], actingAs(tokens.api));
    assert.ok(text.length < 2000, 'max-text was not applied');
    assert.equal(notes.posts('tools/call').at(-1).headers['x-key'], secret);
    const { updatable, version } = await hub.server('notes');
    assert.deepEqual([updatable, version], [true, '1.2.0']);
  });

  test('can make an old secret personal', async () => {
    await hub.cli(['secret', 'personal', 'notes-key', '--yes']);
    await hub.cli(['secret', 'set', 'notes-key', '--mine'], { ...actingAs(tokens.api), input: 'the-members-own' });
    await hub.cli(['call', 'notes__echo'], actingAs(tokens.api));
    assert.equal(notes.posts('tools/call').at(-1).headers['x-key'], 'the-members-own');
  });
});
