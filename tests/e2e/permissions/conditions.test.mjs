// Rules that look at arguments.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { ERAS } from '../support/revisions.mjs';
import {
  addListing,
  addRule,
  addUser,
  clearRules,
  definition,
  guardedHub,
  listRules,
  tryCall,
  verdictOf,
} from './support/callers.mjs';

/** Arguments are JSON text here. A call `holds` or `fails` its condition, or leaves it `unclear`. */
const CASES = {
  'v == 5': {
    holds: ['5', '5.0', '0.5e1', '[5,5]'],
    fails: ['6', '-5', '5.000001', '[6,7]'],
    unclear: ['5.000000000000000000001', '"5"', 'null', 'true', '{"v":5}', '[]', '[5,6]', '[5,"5"]'],
  },
  'v == 9007199254740993': { holds: ['9007199254740993'], fails: ['9007199254740992'] },
  'v == main': { holds: ['"main"', '"m\\u0061in"'], fails: ['"Main"', '"main "'], unclear: ['1', '"main\\u0000"'] },
  "v == 'two words'": { holds: ['"two words"'], fails: ['"two"'] },
  'v == "5"': { holds: ['"5"'], fails: ['"6"'], unclear: ['5'] },
  'v == true': { holds: ['true'], fails: ['false'], unclear: ['"true"', '1'] },
  'v != main': { holds: ['"draft"'], fails: ['"main"'], unclear: ['7', 'null', '["draft","main"]'] },
  'v < 100': { holds: ['99.99', '-1e400'], fails: ['100', '1e2', '1e400'], unclear: ['"99"', '[1,101]'] },
  'v <= 100': { holds: ['100'], fails: ['100.01'] },
  'v > -1': { holds: ['-0'], fails: ['-1'] },
  'v >= 0.5': { holds: ['5e-1'], fails: ['0.49'] },
  'v in red,green': {
    holds: ['"red"', '["green","red"]'],
    fails: ['"re"', '"red,green"'],
    unclear: ['["red","blue"]', '3'],
  },
  'v in [1, 2]': { holds: ['2', '1.0'], fails: ['3'], unclear: ['"1"'] },
  'v matches [a-z]+@example\\.com|nobody': {
    holds: ['"dev@example.com"', '"nobody"'],
    fails: ['"dev@example.com.invalid"', '"1dev@example.com"', '"dev@example.com\\n"', '"x\\nnobody"'],
    unclear: ['5'],
  },
  'v under /srv/docs': {
    holds: ['"/srv/docs"', '"/srv/docs/a/b"', '"/srv//docs/./a"', '"/srv/other/../docs/a"', '"/../srv/docs/..a"'],
    fails: [
      '"/srv/docs-old/a"',
      '"/srv/docs/../keys"',
      '"/srv/docs/a/../.."',
      '"/srv/docs/\\u002e\\u002e/keys"',
      '"/srv"',
    ],
    unclear: ['"srv/docs/a"', '"../a"', '"~/a"', '""', '5', '["/srv/docs/a","/srv/keys"]'],
  },
  'v == $user': { holds: ['"dev.one"'], fails: ['"other"', '"$user"'] },
  'v under /home/$user': { holds: ['"/home/dev.one/a"'], fails: ['"/home/dev.one/../other/a"', '"/home/$user/a"'] },
  'v matches $user-\\d+': { holds: ['"dev.one-7"'], fails: ['"devXone-7"', '"other-7"'] },
  'v.to.name == a': {
    holds: ['{"to":{"name":"a"}}', '{"to":[{"name":"a"},{"name":"a"}]}'],
    fails: ['{"to":{"name":"b"}}'],
    unclear: [
      '{"to":{}}',
      '{"to":"a"}',
      '{"to.name":"a"}',
      '{"to":[{"name":"a"},{"name":"b"}]}',
      '{"to":[{"name":"a"},{}]}',
    ],
  },
  'v.1 == a': { holds: ['["b","a"]'], fails: ['["a","b"]'], unclear: ['["a"]'] },
};

/** Each way to use a condition has a tool of its own, with its verdicts for holds, fails and unclear. */
const USES = [
  { rule: ['deny', 'get_when', '--when'], holds: 'refused', fails: 'ok', unclear: 'refused' },
  { rule: ['deny', 'get_unless', '--unless'], holds: 'ok', fails: 'refused', unclear: 'refused' },
  { rule: ['allow', 'set_when', '--when'], holds: 'ok', fails: 'pending', unclear: 'pending' },
];

let server, host;
const hub = guardedHub(async () => {
  const untyped = { v: {}, a: {}, b: {}, amount: {}, payee: {}, to: {} };
  const tools = ['get_when', 'get_unless', 'set_when'].map((name) => definition(name, untyped));
  const typed = definition('get_file', { path: { type: 'string' } });
  server = await addListing(hub, 'db', [...tools, typed], { settings: { instances: 'shared' } });
  ({ host } = await addUser(hub, 'dev.one'));
});
afterEach(() => clearRules(hub));

const call = (tool, args) => tryCall(server, host, `db__${tool}`, args);

for (const [condition, { holds, fails, unclear = [] }] of Object.entries(CASES)) {
  test(condition, async () => {
    await Promise.all(USES.map(({ rule: [kind, tool, flag] }) => addRule(hub, kind, `db__${tool}`, flag, condition)));
    const wrap = (values) => values.map((value) => `{"v":${value}}`);
    const truths = { holds: wrap(holds), fails: wrap(fails), unclear: [...wrap(unclear), '{}'] };
    const cases = USES.flatMap((use) =>
      Object.entries(truths).flatMap(([truth, all]) =>
        all.map((args) => ({ tool: use.rule[1], args, verdict: use[truth] })),
      ),
    );
    const before = server.calls().length;
    const judge = async ({ tool, args }) => {
      const { response } = await host.sendCall(`db__${tool}`, args).finished();
      return { tool, args, verdict: verdictOf(response) };
    };
    assert.deepEqual(await Promise.all(cases.map(judge)), cases);
    assert.equal(server.calls().length - before, cases.filter(({ verdict }) => verdict === 'ok').length);
  });
}

test('repeated conditions must all hold', async () => {
  await addRule(hub, 'deny', 'db__get_when', '--when', 'a == 1', '--when', 'b == 1');
  await addRule(hub, 'deny', 'db__get_unless', '--unless', 'a == 1', '--unless', 'b == 1');
  for (const [args, verdicts] of [
    [{ a: 1, b: 1 }, ['refused', 'ok']],
    [{ a: 1, b: 2 }, ['ok', 'refused']],
    [{ a: 1 }, ['refused', 'refused']],
  ])
    assert.deepEqual([await call('get_when', args), await call('get_unless', args)], verdicts, JSON.stringify(args));
});

test('an allow rule with --unless and an ask rule take the stricter outcome too', async () => {
  await addRule(hub, 'allow', 'db__set_when', '--unless', 'amount > 100');
  await addRule(hub, 'ask', 'db__get_when', '--when', 'amount > 100');
  for (const tool of ['set_when', 'get_when']) {
    assert.equal(await call(tool, { amount: 100 }), 'ok');
    for (const amount of [101, '1', undefined, [1, 101]]) assert.equal(await call(tool, { amount }), 'pending');
  }
});

test('--when and --unless combine in one rule', async () => {
  await addRule(hub, 'deny', 'db__get_when', '--when', 'amount > 100', '--unless', 'payee == $user');
  assert.equal(await call('get_when', { amount: 5, payee: 'other' }), 'ok');
  assert.equal(await call('get_when', { amount: 500, payee: 'dev.one' }), 'ok');
  assert.equal(await call('get_when', { amount: 500, payee: 'other' }), 'refused');
});

test('a call with no arguments at all leaves a condition unclear', async () => {
  await addRule(hub, 'deny', 'db__get_when', '--when', 'v == 1');
  const { response } = await host.send('tools/call', { name: 'db__get_when' }).finished();
  assert.equal(verdictOf(response), 'refused');
});

test("a look-alike of a rule's key is refused, though the schema does not have that key", async () => {
  await addRule(hub, 'deny', 'db__get_unless', '--unless', 'to.task == mine');
  assert.equal(await call('get_unless', '{"to":{"task":"mine","tasks":"theirs"}}'), 'ok');
  for (const key of ['Task', 'task\\u0000', 'tas\u212a', 'ta\u017fk'])
    assert.equal(await call('get_unless', `{"to":{"task":"mine","${key}":"theirs"}}`), 'refused', key);
  assert.equal(await call('get_unless', '{"to":{"t\\u0061sk":"mine"}}'), 'refused');
  assert.equal(await call('get_unless', '{"to":{"task":"mine"},"TO":{"task":"theirs"}}'), 'refused');
});

test('a path with a NUL does not count as under its folder', async () => {
  await addRule(hub, 'deny', 'db__get_file', '--unless', 'path under /srv/docs');
  assert.equal(await call('get_file', { path: '/srv/keys\0/../docs/a' }), 'refused');
});

test('a pattern that would backtrack for ever is judged at once', async () => {
  await addRule(hub, 'deny', 'db__get_unless', '--unless', 'v matches (a+)+b');
  assert.equal(await call('get_unless', { v: 'a'.repeat(100_000) }), 'refused');
  assert.equal(await call('get_unless', { v: `${'a'.repeat(100_000)}b` }), 'ok');
});

for (const era of ERAS) {
  test(`a tool that is denied only sometimes stays listed for a ${era} host, whose refusal says why`, async () => {
    await addRule(hub, 'deny', 'db__get_file', '--unless', 'path under /srv/docs');
    const own = await hub.host(era);
    assert.ok((await own.toolNames()).includes('db__get_file'));
    const result = await own.call('db__get_file', { path: '/srv/keys' });
    assert.deepEqual([result.isError, verdictOf({ result })], [true, 'refused']);
    assert.match(textOf(result), /path under \/srv\/docs/);
  });
}

test('tools marks the decisions that depend on arguments', async () => {
  await addRule(hub, 'allow', 'db__set_when', '--when', 'v == 1');
  const { tools } = await hub.json(['tools', 'db']);
  assert.deepEqual(
    tools.filter(({ conditional }) => conditional).map(({ name }) => name),
    ['db__set_when'],
  );
});

test("a condition applies to a prompt's arguments", async () => {
  const wiki = await hub.addFixture('wiki', ['--prompt', 'greet']);
  await addRule(hub, 'deny', 'wiki__greet', '--when', 'topic == salaries');
  const get = async (topic) =>
    verdictOf((await host.send('prompts/get', { name: 'wiki__greet', arguments: { topic } }).finished()).response);
  assert.deepEqual([await get('salaries'), await get('lunch')], ['refused', 'ok']);
  assert.deepEqual(
    wiki.received('prompts/get').map(({ params }) => params.arguments.topic),
    ['lunch'],
  );
});

test('arguments that are sent with a read satisfy no condition', async () => {
  const uri = 'vault://pages/a';
  const vault = await hub.addFixture('vault', ['--resource', uri]);
  const read = async () =>
    verdictOf((await host.send('resources/read', { uri, arguments: { scope: 'public' } }).finished()).response);
  await host.uris();
  assert.equal(await read(), 'ok');
  await addRule(hub, 'ask', 'vault', '--unless', 'scope == public');
  assert.deepEqual([await read(), vault.received('resources/read').length], ['pending', 1]);
});

test('a condition on an argument that the tool does not declare gets a warning', async () => {
  assert.deepEqual((await hub.json(['deny', 'db__get_file', '--when', 'path == /a'])).warnings, []);
  assert.match((await hub.json(['deny', 'db__get_file', '--when', 'pth == /a'])).warnings.join(), /pth/);
});

test('a condition that cannot be read is refused with its cause', async () => {
  for (const condition of ['v', 'v ==', 'v ~ 1', '== 1', 'v < many', 'v matches (', 'v under docs', 'v..w == 1'])
    assert.match(await hub.fails(['deny', 'db', '--when', condition]), /cause: \S/, condition);
  assert.deepEqual(await listRules(hub), []);
});

test('conditions that are joined in one flag are refused, and quoted text is not taken for that', async () => {
  for (const condition of ['a == 1 && b == 1', 'a == x or b == y', 'v matches a+ || b == 1', 'v under /a and b < 1'])
    assert.match(await hub.fails(['deny', 'db', '--when', condition]), /a flag of its own/, condition);
  assert.deepEqual(await listRules(hub), []);
  await addRule(hub, 'deny', 'db__get_unless', '--unless', "v == 'this && that'");
  assert.equal(await call('get_unless', { v: 'this && that' }), 'ok');
});
