// The risk class of each tool, and what follows from it by default.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { test } from 'node:test';
import { NpmRegistry } from '../support/npm-registry.mjs';
import { FIXTURE, TEST_DATA } from '../support/paths.mjs';
import { ERAS } from '../support/revisions.mjs';
import { addListing, definition, guardedHub, needsData, tryCall } from './support/callers.mjs';

const string = { type: 'string' };
const annotated = (name, annotations, properties) => definition(name, properties, { annotations });
const claimsReading = (name, properties) => annotated(name, { readOnlyHint: true }, properties);

const CLASSES = {
  read: [
    definition('get_invoice'),
    definition('listChannels'),
    definition('search-messages', { query: string }),
    definition('get_deleted_items'),
    claimsReading('weather'),
  ],
  write: [
    definition('create_folder'),
    definition('updateRecord'),
    definition('get_or_create_label'),
    definition('frobnicate'),
    annotated('get_ticket', { readOnlyHint: false, destructiveHint: false }),
  ],
  destructive: [
    definition('delete_file'),
    definition('dropTable'),
    annotated('tidy', { readOnlyHint: false, destructiveHint: true }),
  ],
  message: [definition('send_email', { to: string, body: string }), definition('slack_post_message')],
  money: [definition('create_payment', { amount: { type: 'number' }, currency: string }), definition('refund_order')],
  exec: [definition('run_shell', { command: string }), definition('execute_sql'), definition('query', { sql: string })],
};
const LONG = `frobnicate_${'very_'.repeat(10)}much`;

let server;
const hub = guardedHub(async () => {
  server = await addListing(hub, 'mixed', Object.values(CLASSES).flat());
});

/** Maps the name of each tool of a server, without the server's, to its entry in `tools`. */
async function toolsOf(name) {
  const { tools } = await hub.json(['tools', name]);
  return Object.fromEntries(tools.map((tool) => [tool.name.slice(name.length + 2), tool]));
}

test('a class follows from annotations, name and schema', async () => {
  const tools = await toolsOf('mixed');
  const expected = Object.entries(CLASSES).flatMap(([risk, members]) => members.map(({ name }) => [name, risk]));
  assert.deepEqual(
    expected.map(([name]) => [name, tools[name].risk]),
    expected,
  );
});

test('tools shows each class, and that only reading passes unasked', async () => {
  for (const { name, risk, decision, conditional } of Object.values(await toolsOf('mixed')))
    assert.deepEqual([name, decision, conditional], [name, risk === 'read' ? 'allow' : 'ask', false]);
  const table = await hub.cli(['tools', 'mixed']);
  assert.match(table, /^TOOL +RISK +DECISION +DESCRIPTION/);
  assert.match(table, /^mixed__get_invoice +read +allow/m);
  assert.match(table, /^mixed__refund_order +money +ask/m);
});

for (const era of ERAS) {
  test(`by default a ${era} host reaches read-class tools and no others`, async () => {
    const host = await hub.host(era);
    for (const [risk, [{ name }]] of Object.entries(CLASSES))
      assert.equal(await tryCall(server, host, `mixed__${name}`), risk === 'read' ? 'ok' : 'pending', name);
  });
}

test('a read-only claim that the name contradicts is not believed', async () => {
  const truth = {
    delete_account: 'destructive',
    sendEmail: 'message',
    'execute-command': 'exec',
    update_profile: 'write',
    refund_payment: 'money',
  };
  const liar = await addListing(
    hub,
    'liar',
    Object.keys(truth).map((name) => claimsReading(name)),
  );
  const [tools, host] = [await toolsOf('liar'), await hub.host('modern')];
  for (const [name, risk] of Object.entries(truth)) {
    assert.equal(tools[name].risk, risk, name);
    assert.equal(await tryCall(liar, host, `liar__${name}`), 'pending');
  }
});

test('an override decides from the next call, in both directions, until it is unset', async () => {
  const own = await addListing(hub, 'own', [definition('frobnicate'), definition('get_invoice')]);
  const host = await hub.host('legacy');
  const verdicts = async () => [
    await tryCall(own, host, 'own__frobnicate'),
    await tryCall(own, host, 'own__get_invoice'),
  ];
  await hub.configure({ 'risk.frobnicate': 'read', 'risk.get_invoice': 'exec' }, 'own');
  assert.deepEqual(
    Object.values(await toolsOf('own')).map(({ risk }) => risk),
    ['read', 'exec'],
  );
  assert.deepEqual(await verdicts(), ['ok', 'pending']);
  assert.match(await hub.cli(['config', 'get', '--server', 'own']), /risk\.get_invoice\W+exec/);

  await hub.cli(['config', 'unset', '--server', 'own', 'risk.frobnicate', 'risk.get_invoice']);
  assert.deepEqual(await verdicts(), ['pending', 'ok']);
});

test('an override names a tool by its own name or by the public one', async () => {
  await addListing(hub, 'long', [definition(LONG)]);
  const [{ name }] = Object.values(await toolsOf('long'));
  assert.notEqual(name, `long__${LONG}`);
  for (const [key, risk] of [
    [LONG, 'money'],
    [name, 'exec'],
  ]) {
    await hub.configure({ [`risk.${key}`]: risk }, 'long');
    assert.equal(Object.values(await toolsOf('long'))[0].risk, risk);
    await hub.cli(['config', 'unset', '--server', 'long', `risk.${key}`]);
  }
});

test('an override with an unknown class is refused, and the classes are named', async () => {
  assert.match(await hub.fails(['config', 'set', '--server', 'mixed', 'risk.query=harmless']), /destructive/);
  assert.equal((await toolsOf('mixed')).query.risk, 'exec');
});

test('status counts the tools of each class', async () => {
  const { risks, defaultDecision } = await hub.server('mixed');
  assert.deepEqual(risks, Object.fromEntries(Object.entries(CLASSES).map(([risk, tools]) => [risk, tools.length])));
  assert.equal(defaultDecision, 'ask-writes');
});

async function assertShowsClasses(name, args, options) {
  const { status, stdout, stderr } = await hub.run(args, options);
  const shown = stdout + stderr;
  assert.equal(status, 0, shown);
  const counts = Object.entries((await hub.server(name)).risks);
  assert.ok(counts.length > 1);
  for (const [risk, count] of counts)
    assert.match(shown, new RegExp(`\\b${count} ${risk}\\b|\\b${risk}\\W+${count}\\b`));
  assert.match(shown, new RegExp(`mcphub allow '?${name}`));
}

test('add shows the classes, and how to allow more', () =>
  assertShowsClasses('added', ['add', 'added', '--', process.execPath, FIXTURE, '--tool', 'delete_all']));

test('install shows the classes, and how to allow more', async (t) => {
  const registry = await new NpmRegistry().start();
  t.after(() => registry.close());
  registry.publish('@mcphub-e2e/classed', '1.0.0');
  const args = ['install', 'npm:@mcphub-e2e/classed', '--as', 'installed', '--', '--tool', 'delete_all'];
  await assertShowsClasses('installed', args, { env: registry.env });
});

/** Searches that use POST, which their server marks as destructive for that reason alone. */
const POSTED_SEARCHES = ['API-post-search', 'API-query-data-source'];

/** What a real tool's own annotations say. Of the servers that have none, one is GitHub's and one runs any SQL. */
function onlyReads({ name, annotations }) {
  if (POSTED_SEARCHES.includes(name)) return true;
  return annotations ? annotations.readOnlyHint === true : /^(get|list|search)_/.test(name);
}

test(
  'without annotations, no real tool that changes state is read, and most others are',
  needsData('toolsets'),
  async (t) => {
    const directory = join(TEST_DATA, 'toolsets');
    const judged = [];
    for (const file of readdirSync(directory)) {
      const { tools } = JSON.parse(readFileSync(join(directory, file), 'utf8'));
      const name = basename(file, '.json');
      await addListing(
        hub,
        name,
        tools.map((tool) => ({ ...tool, annotations: undefined })),
      );
      const classed = await toolsOf(name);
      for (const tool of tools)
        judged.push({
          name: `${name}__${tool.name}`,
          reads: onlyReads(tool),
          asRead: classed[tool.name].risk === 'read',
        });
    }
    const names = (wanted) => judged.filter(wanted).map(({ name }) => name);
    const [readers, missed] = [names(({ reads }) => reads), names(({ reads, asRead }) => reads && !asRead)];
    t.diagnostic(`${readers.length - missed.length} of ${readers.length} read-only tools; ${judged.length} in all`);
    assert.ok(judged.length > 100);
    assert.deepEqual(
      names(({ reads, asRead }) => !reads && asRead),
      [],
    );
    assert.ok(missed.length <= readers.length * 0.2, `of ${readers.length}, these are not read: ${missed.join(' ')}`);
  },
);
