// A home that the release of store format 1 wrote, opened by this build.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { linesOf, verifiedLog } from './permissions/support/audit-log.mjs';
import { actingAs, GUARDED, listRules, tryCall } from './permissions/support/callers.mjs';
import { MASK } from './permissions/support/guards.mjs';
import { fingerprint } from './support/files.mjs';
import { Hub, newHub } from './support/hub.mjs';
import { CHECKOUT } from './support/paths.mjs';
import { ERAS } from './support/revisions.mjs';

const saved = (name) => readFileSync(join(CHECKOUT, 'tests/fixtures/format-1', name), 'utf8');
const { key, secret, tokens } = JSON.parse(saved('credentials.json'));
const LISTS = JSON.parse(saved('lists.json'));
const [OPEN_PAGE, PRIVATE_PAGE] = ['wiki://pages/open', 'wiki://pages/private'];

const formatFile = (hub) => join(hub.home, 'store/FORMAT');
const ldb = (hub, database, args, input) =>
  execFileSync('ldb', [`--db=${join(hub.home, database)}`, ...args], { input, encoding: 'utf8' });

function restore(hub) {
  mkdirSync(hub.home, { mode: 0o700 });
  ldb(hub, 'store', ['load', '--create_if_missing', '--hex'], saved('store.dump'));
  ldb(hub, 'audit', ['load', '--create_if_missing'], saved('audit.dump'));
  writeFileSync(formatFile(hub), '1\n');
  writeFileSync(join(hub.home, 'secret.key'), Buffer.from(key, 'hex'), { mode: 0o600 });
  return hub;
}

/** Maps the keys of a dump in hex to their values. */
function entriesOf(dump) {
  const pairs = [...dump.matchAll(/^0x(\w+) ==> (\w+)$/gm)];
  return Object.fromEntries(pairs.map(([, name, value]) => [Buffer.from(name, 'hex').toString(), value]));
}

test('opening the home makes its format 2, and changes no record but that of the address', async (t) => {
  const hub = await restore(newHub(t, GUARDED)).up();
  await hub.down();
  assert.equal(readFileSync(formatFile(hub), 'utf8'), '2\n');
  const [old, now] = [saved('store.dump'), ldb(hub, 'store', ['dump', '--hex'])].map(entriesOf);
  const changed = Object.keys({ ...old, ...now }).filter((name) => old[name] !== now[name]);
  assert.deepEqual(changed, ['!version', 'config/hub']);
});

test('with the next format in place of 1, the home is refused and left untouched', async (t) => {
  const hub = restore(newHub(t, GUARDED));
  writeFileSync(formatFile(hub), '3\n');
  const files = () => ['store', 'audit'].map((folder) => fingerprint(join(hub.home, folder)));
  const untouched = files();
  assert.match(await hub.fails(['up', '--listen', '127.0.0.1:0']), /format is 3\b.*format 2\b/);
  assert.deepEqual(files(), untouched);
});

describe('the upgraded hub', () => {
  const hub = new Hub(GUARDED);
  let notes, member, lead;
  before(async () => {
    await restore(hub).up();
    const library = ['--prompt', 'greet', '--resource', OPEN_PAGE, '--resource', PRIVATE_PAGE];
    const rest = ['--template', 'wiki://pages/{name}', '--instructions', 'Keep notes short.', '--tool', 'added_later'];
    notes = await hub.remote('notes', [...library, ...rest]);
    notes.intercept = ({ message: { id, method } = {} }, response) => {
      if (!(method in LISTS)) return false;
      response.writeHead(200, { 'content-type': 'application/json' });
      return response.end(JSON.stringify({ jsonrpc: '2.0', id, result: LISTS[method] }));
    };
    await hub.cli(['secret', 'set', 'notes-address'], { input: `127.0.0.1:${notes.port}` });
    [member, lead] = await Promise.all([tokens.member, tokens.lead].map((token) => hub.host('modern', { token })));
  });
  after(() => hub.close());

  const rows = async (command, list, ...fields) =>
    (await hub.json([command, 'list']))[list].map((entry) => fields.map((field) => entry[field]).join(' '));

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

  test('continues the chain of the audit log', async () => {
    const old = [...saved('audit.dump').matchAll(/^r\w+ ==> (.*)$/gm)].map(([, line]) => JSON.parse(line));
    await lead.text('notes__echo', { text: 'after the upgrade' });
    const records = await verifiedLog(hub);
    assert.deepEqual(records.slice(0, old.length), old);
    assert.ok(records.slice(old.length).some((record) => record.arguments?.includes('after the upgrade')));
  });

  test('can bind an old token to a profile', async () => {
    await hub.cli(['profile', 'create', 'narrow', 'notes__echo']);
    await hub.cli(['token', 'edit', 'ide', '--user', 'member', '--profile', 'narrow']);
    await hub.down();
    await hub.up();
    assert.deepEqual(await member.toolNames(), ['notes__echo']);
  });
});
