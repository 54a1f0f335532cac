// What the permissions page is made of: the grid, and trying a rule before it is saved.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertHas, query } from '../permissions/support/audit-log.mjs';
import { addListing, definition, guardedHub } from '../permissions/support/callers.mjs';
import { addIdleServers, apiOf, newUser, withToken } from './support/api.mjs';

const USERS = ['dana', 'dev', 'guest'];
const TOOLS = {
  files: ['delete_file', 'read_file', 'write_file'],
  mail: ['get_inbox', 'send_email'],
  vault: ['get_entry', 'get_index'],
};
const RULES = [
  { kind: 'allow', target: 'files', groups: ['eng'], risks: ['write', 'destructive'] },
  { kind: 'deny', target: 'files__delete_file', exceptUsers: ['dev'] },
  { kind: 'ask', target: 'mail__get_inbox', users: ['guest'] },
  { kind: 'allow', target: 'mail__send_email', clients: ['deployer'] },
  { kind: 'allow', target: 'vault__get_entry', groups: ['hr'] },
  { kind: 'ask', target: 'vault', users: ['dana', 'guest'] },
];

let admin;
let dana;
const ids = [];
const hub = guardedHub(async () => {
  admin = await apiOf(hub);
  for (const [server, names] of Object.entries(TOOLS)) {
    await addListing(
      hub,
      server,
      names.map((name) => definition(name, { path: { type: 'string' } })),
    );
  }
  await hub.configure({ default: 'deny' }, 'vault');
  dana = await newUser(hub, 'dana', { groups: ['hr'] });
  await newUser(hub, 'dev', { groups: ['eng'] });
  await newUser(hub, 'guest');
  for (const rule of RULES) ids.push((await admin.call('RuleService/AddRule', { rule })).rule.id);
});

const access = (fields, caller = admin) => caller.call('RuleService/GetAccess', fields);
const rowNames = async (...args) => (await access(...args)).rows.map(({ name }) => name);
const explain = (fields) => admin.call('RuleService/Explain', fields);
const DECISIONS = ['allow', 'ask', 'deny'];

/** Adds a rule until the test `t` ends. */
async function addRule(t, rule) {
  const { id } = (await admin.call('RuleService/AddRule', { rule })).rule;
  t.after(() => admin.call('RuleService/RemoveRule', { id }));
}

/** The rows of every server's tools, for all of USERS. */
async function toolRows(fields) {
  const grids = await Promise.all(Object.keys(TOOLS).map((server) => access({ server, users: USERS, ...fields })));
  return grids.flatMap(({ rows }) => rows);
}

/** Maps each tool to its decisions for USERS. */
async function decisions(fields) {
  const decisionOf = (cell) => DECISIONS.flatMap((decision) => Array(cell[decision]).fill(decision)).join('+');
  return Object.fromEntries((await toolRows(fields)).map(({ name, cells }) => [name, cells.map(decisionOf).join(' ')]));
}

async function assertAgreesWithExplain(fields) {
  for (const { name, risk, cells } of await toolRows(fields)) {
    const explained = await Promise.all(USERS.map((user) => explain({ name, user, ...fields })));
    assert.deepEqual(
      cells.map((cell) => [name, risk, cell.rule, DECISIONS.find((decision) => cell[decision] === 1)]),
      explained.map((answer) => [name, answer.risk, answer.rule, answer.decision]),
    );
  }
}

describe('the grid', () => {
  test("has each user's decision for each tool, as Explain gives it", async () => {
    assert.deepEqual(await decisions(), {
      files__delete_file: 'deny allow deny',
      files__read_file: 'allow allow allow',
      files__write_file: 'ask allow ask',
      mail__get_inbox: 'allow allow ask',
      mail__send_email: 'ask ask ask',
      vault__get_entry: 'ask deny deny',
      vault__get_index: 'deny deny deny',
    });
    await assertAgreesWithExplain();
  });

  test('can be had for a client', async () => {
    assertHas(await decisions({ client: 'deployer' }), { mail__send_email: 'allow allow allow' });
    await assertAgreesWithExplain({ client: 'deployer' });
  });

  test('counts the tools whose arguments may change the decision', async (t) => {
    await addRule(t, { kind: 'deny', target: 'files__read_file', unless: ['path under /srv'], users: ['guest'] });
    const conditional = ({ cells }) => cells.map((cell) => cell.conditional);
    const { rows } = await access({ server: 'files', users: USERS });
    assert.deepEqual(rows.map(conditional), [
      [0, 0, 0],
      [0, 0, 1],
      [0, 0, 0],
    ]);
    assert.deepEqual(conditional((await access({ users: USERS })).rows[0]), [0, 0, 1]);
  });

  test("without a server has a row for each, which adds up its tools' rows", async () => {
    const [{ users, rows, totalRows }, tools] = [await access({ users: USERS }), await toolRows()];
    assert.deepEqual([users, rows.map(({ name }) => name), totalRows], [USERS, Object.keys(TOOLS), 3]);
    for (const { name, cells } of rows) {
      const own = tools.filter((tool) => tool.name.startsWith(`${name}__`));
      const total = (at, decision) => own.reduce((sum, tool) => sum + tool.cells[at][decision], 0);
      for (const [at, cell] of cells.entries()) {
        assert.deepEqual(
          DECISIONS.map((key) => cell[key]),
          DECISIONS.map((key) => total(at, key)),
          name,
        );
      }
    }
  });

  test('refuses an unknown server or user, and over 50 columns', async () => {
    const codeOf = async (fields) => (await admin.error('RuleService/GetAccess', fields)).code;
    assert.equal(await codeOf({ server: 'absent' }), 'not-found');
    assert.equal(await codeOf({ users: ['dana', 'absent'] }), 'not-found');
    assert.equal(await codeOf({ users: Array(51).fill('dana') }), 'invalid');
  });
});

describe('a proposed change', () => {
  const proposed = { kind: 'allow', target: 'vault__get_index', exceptGroups: ['eng'] };

  test('shows in the grid and in Explain just as it does once it is made', async (t) => {
    const present = await decisions();
    const change = { proposed, without: [ids[0]] };
    const foreseen = await toolRows(change);
    assert.deepEqual(await decisions(change), {
      ...present,
      files__delete_file: 'deny ask deny',
      files__write_file: 'ask ask ask',
      vault__get_index: 'ask deny ask',
    });
    await assertAgreesWithExplain(change);
    assert.deepEqual(await decisions(), present);

    await addRule(t, proposed);
    await admin.call('RuleService/RemoveRule', { id: ids[0] });
    t.after(() => admin.call('RuleService/AddRule', { rule: RULES[0] }));
    assert.deepEqual(await toolRows(), foreseen);
  });

  test("is among Explain's findings, is judged by the arguments, and can hide a tool", async () => {
    const ask = (rule, path) =>
      explain({ name: 'files__read_file', user: 'dana', arguments: JSON.stringify({ path }), proposed: rule });
    const rule = { kind: 'deny', target: 'files', when: ['path under /etc'] };
    const denied = await ask(rule, '/etc/hosts');
    assertHas(denied, { decision: 'deny', hidden: false });
    assert.deepEqual(denied.rules.find((finding) => finding.rule.id === denied.rule).rule.when, rule.when);
    assertHas(await ask(rule, '/srv/a'), { decision: 'allow' });
    assertHas(await ask({ kind: 'deny', target: 'files' }, '/srv/a'), { decision: 'deny', hidden: true });
  });

  test('that is malformed, or leaves out a rule that does not exist, is refused', async () => {
    for (const [rpc, fields] of Object.entries({ GetAccess: {}, Explain: { name: 'files__read_file' } })) {
      const codeOf = async (change) => (await admin.error(`RuleService/${rpc}`, { ...fields, ...change })).code;
      assert.equal(await codeOf({ proposed: { kind: 'deny', target: 'files', when: ['path near /etc'] } }), 'invalid');
      assert.equal(await codeOf({ without: ['absent'] }), 'not-found');
    }
  });
});

test('a dry run of AddRule answers as the real one would, and changes nothing', async (t) => {
  const rule = { kind: 'deny', target: 'later__*', groups: ['eng'] };
  const state = async () => [await admin.call('RuleService/ListRules'), await query(hub)];
  const before = await state();
  const tried = await admin.call('RuleService/AddRule', { rule, dryRun: true });
  assert.deepEqual(await state(), before);
  assertHas(await admin.error('RuleService/AddRule', { rule: { ...rule, risks: ['x'] }, dryRun: true }), {
    status: 400,
  });

  const added = await admin.call('RuleService/AddRule', { rule });
  t.after(() => admin.call('RuleService/RemoveRule', { id: added.rule.id }));
  assert.notDeepEqual(added.warnings, []);
  assert.deepEqual([tried.rule.id, tried.rule.text, tried.warnings], [added.rule.id, added.rule.text, added.warnings]);
});

describe('a member', () => {
  test('gets their own column, without what is hidden from them', async () => {
    const { users, rows, totalRows } = await access({ server: 'files' }, dana);
    assert.deepEqual([users, totalRows], [['dana'], 2]);
    assert.deepEqual(
      rows.map(({ name }) => name),
      ['files__read_file', 'files__write_file'],
    );
    assertHas((await access({}, dana)).rows[0].cells[0], { allow: 1, ask: 1, deny: 0 });

    const guest = await apiOf(hub, 'guest');
    assert.deepEqual(await rowNames({}, guest), ['files', 'mail']);
    const errorFor = async (server) => JSON.stringify(await guest.error('RuleService/GetAccess', { server }));
    assert.equal((await errorFor('vault')).replaceAll('vault', 'absent'), await errorFor('absent'));
  });

  test("gets only the tools of their token's profile", async () => {
    await hub.cli(['profile', 'create', 'inbox', 'mail__get_inbox']);
    const bound = withToken(hub, await hub.token('bound', '--user', 'dana', '--scope', 'api', '--profile', 'inbox'));
    assert.deepEqual(await rowNames({}, bound), ['mail']);
    assert.deepEqual(await rowNames({ server: 'mail' }, bound), ['mail__get_inbox']);
  });

  test('may ask neither about others nor about a change, which would show what is hidden', async () => {
    const changes = [{ proposed: { kind: 'allow', target: 'vault' } }, { without: [ids[1]] }];
    for (const fields of [{ users: ['dev'] }, { users: ['dana', 'absent'] }, ...changes]) {
      assertHas(await dana.error('RuleService/GetAccess', fields), { status: 403 });
    }
    for (const change of changes) {
      assertHas(await dana.error('RuleService/Explain', { name: 'files__read_file', ...change }), { status: 403 });
    }
  });
});

test('the rows can be searched, and come in pages of 50 or at most 200', async () => {
  assert.deepEqual(await rowNames({ server: 'files', search: 'te_f' }), ['files__delete_file', 'files__write_file']);
  const many = Array.from({ length: 230 }, (_, at) => `get_${String(at).padStart(3, '0')}`);
  await addListing(
    hub,
    'wide',
    many.map((name) => definition(name)),
  );
  const names = many.map((name) => `wide__${name}`);
  assert.deepEqual(await rowNames({ server: 'wide' }), names.slice(0, 50));
  assert.deepEqual(await rowNames({ server: 'wide', limit: 200, offset: 200 }), names.slice(200));
  assertHas(await admin.error('RuleService/GetAccess', { server: 'wide', limit: 201 }), { code: 'invalid' });
  assertHas(await access({ server: 'wide', offset: 4294967295 }), { rows: [], totalRows: 230 });

  const idle = await addIdleServers(hub, 3, hub.fixture('idle').command);
  assertHas(await access({ search: 'bulk', limit: 1 }), { totalRows: 3 });
  assert.deepEqual(await rowNames({ search: 'bulk', offset: 1 }), idle.slice(1));
});
