// `rules explain` and `rules replay`, which judge calls without making them.
import assert from 'node:assert/strict';
import { afterEach, before, describe, test } from 'node:test';
import { startHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  addListing,
  addRule,
  addUser,
  clearRules,
  definition,
  GUARDED,
  guardedHub,
  listApprovals,
  listRules,
  tryCall,
} from './support/callers.mjs';

const TOOLS = ['read_file', 'write_file'].map((name) => definition(name, { path: { type: 'string' } }));

let files, dev, ops;
const hub = guardedHub(async () => {
  files = await addListing(hub, 'files', TOOLS, { settings: { instances: 'shared' } });
  await hub.addFixture('wiki', ['--prompt', 'greet', '--template', 'wiki://pages/{+path}']);
  dev = await addUser(hub, 'dev', 'staff');
  ops = await addUser(hub, 'ops');
});
afterEach(() => clearRules(hub));

const rule = (...args) => addRule(hub, ...args);

describe('explain', () => {
  const explain = (...args) => hub.json(['rules', 'explain', ...args]);
  const decided = async (...args) => {
    const explanation = await explain(...args);
    return [explanation.decision, explanation.rule];
  };

  test("names the server's default and the risk class when no rule matches", async () => {
    assert.deepEqual(await decided('files__read_file'), ['allow', 'default']);
    const { decision, rule: id, reason, risk, riskReason } = await explain('files__write_file');
    assert.deepEqual([decision, id, risk], ['ask', 'default', 'write']);
    assert.match(reason, /ask-writes|default/);
    assert.match(riskReason, /name/);
  });

  test('names the rule that decided, and says of the others why they did not', async () => {
    const allow = await rule('allow', 'files');
    const deny = await rule('deny', 'files__write_file', '--unless', 'path under /srv/docs');
    const others = await rule('ask', 'files', '--user', 'ops');
    const outside = ['files__write_file', '{"path":"/srv/docs/../keys"}'];
    const explanation = await explain(...outside);
    assert.deepEqual([explanation.decision, explanation.rule, explanation.hidden], ['deny', deny, false]);
    assert.match(explanation.reason, /path under \/srv\/docs/);
    const about = (id) => explanation.rules.find((entry) => entry.rule.id === id);
    assert.deepEqual(
      [allow, deny, others].map((id) => about(id).applies),
      [true, true, false],
    );
    assert.match(about(others).reason, /user|ops/);
    assert.deepEqual(await decided('files__write_file', '{"path":"/srv/docs/a"}'), ['allow', allow]);

    const text = await hub.cli(['rules', 'explain', ...outside]);
    for (const part of ['deny', deny, 'path under /srv/docs']) assert.ok(text.includes(part), text);
  });

  test('says that an argument is missing when that made a rule apply', async () => {
    await rule('deny', 'files__read_file', '--when', 'path under /srv/keys');
    const { decision, reason } = await explain('files__read_file', '{}');
    assert.equal(decision, 'deny');
    assert.match(reason, /missing/);
  });

  test('judges for another user and client, as their calls are judged', async () => {
    const allow = await rule('allow', 'files__write_file', '--group', 'staff', '--client', 'ide');
    const deny = await rule('deny', 'files__write_file', '--user', 'ops');
    assert.deepEqual(await decided('files__write_file', '--user', 'dev', '--client', 'ide'), ['allow', allow]);
    assert.deepEqual(await decided('files__write_file', '--user', 'dev', '--client', 'robot'), ['ask', 'default']);
    const { rule: id, hidden } = await explain('files__write_file', '--user', 'ops');
    assert.deepEqual([id, hidden], [deny, true]);
    assert.match(await hub.fails(['rules', 'explain', 'files__write_file', '--user', 'nobody-here']), /nobody-here/);
  });

  test('takes a prompt or a URI', async () => {
    const ask = await rule('ask', 'wiki__greet');
    const deny = await rule('deny', 'wiki', '--resource', 'wiki://pages/private/*');
    assert.deepEqual(await decided('wiki__greet'), ['ask', ask]);
    assert.deepEqual(await decided('wiki://pages/open/../private/a'), ['deny', deny]);
    assert.deepEqual(await decided('wiki://pages/open/a'), ['allow', 'default']);
  });

  test('reports arguments that the schema refuses', async () => {
    assert.match((await explain('files__read_file', '{"path":5}')).invalid, /arguments\.path/);
    assert.equal((await explain('files__read_file', '{"path":"/a"}')).invalid, '');
  });

  test('fails for an unknown tool and for arguments that are not JSON', async () => {
    assert.match(await hub.fails(['rules', 'explain', 'files__nothing']), /files__nothing/);
    assert.match(await hub.fails(['rules', 'explain', 'files__read_file', '{"path":']), /JSON/);
  });

  test('shows a member nothing of a tool that is hidden from them, or of another user', async () => {
    const id = await rule('deny', 'files__write_file', '--user', 'dev');
    for (const args of [['files__write_file'], ['files__read_file', '--user', 'ops']])
      assert.ok(!(await hub.fails(['rules', 'explain', ...args], dev.as)).includes(id));
  });

  test('sends nothing, queues nothing and uses up no limit', async () => {
    await rule('limit', 'files__read_file', '1/1h');
    for (const tool of ['files__read_file', 'files__write_file']) await explain(tool, '{}', '--user', 'ops');
    assert.deepEqual([files.calls(), await listApprovals(hub)], [[], []]);
    assert.equal(await tryCall(files, ops.host, 'files__read_file'), 'ok');
  });
});

describe('replay', () => {
  const replay = (...args) => hub.json(['rules', 'replay', ...args]);
  /** The changes, newest first, each as its user, path and new decision. */
  const changes = async (...args) =>
    (await replay(...args)).changes.map(
      ({ record, decision }) => `${record.user} ${JSON.parse(record.arguments).path} ${decision}`,
    );

  let earlier;
  before(async () => {
    earlier = (await replay()).examined;
    for (const [{ host }, tool, path, verdict] of [
      [dev, 'write_file', '/srv/docs/a', 'pending'],
      [ops, 'write_file', '/srv/keys/b', 'pending'],
      [dev, 'read_file', '/srv/keys/c', 'ok'],
    ])
      assert.equal(await tryCall(files, host, `files__${tool}`, { path }), verdict);
  });

  test('examines each call once, and finds no change under the rules of the time', async () => {
    const { examined, changed, changes: found } = await replay();
    assert.deepEqual([examined - earlier, changed, found], [3, 0, []]);
  });

  test('shows what the present rules would have changed, and by which rule', async () => {
    const id = await rule('allow', 'files__write_file', '--group', 'staff');
    assert.deepEqual(await changes(), ['dev /srv/docs/a allow']);
    const [{ record, rule: by, uncertain }] = (await replay()).changes;
    assert.deepEqual([record.tool, record.decision, by, uncertain], ['files__write_file', 'ask', id, false]);
    assert.match(await hub.cli(['rules', 'replay']), /dev.*files__write_file.*ask.*allow/);
    assert.deepEqual(await changes('--without', id), []);
    assert.equal((await listRules(hub)).length, 1);
  });

  test('tries a proposed rule beside the present ones, and stores and sends nothing', async () => {
    const sent = files.calls().length;
    const proposal = [
      'deny',
      'files',
      '--client',
      'ide',
      '--when',
      'path matches /srv/keys/.*',
      '--except-user',
      'ops',
    ];
    assert.deepEqual(await changes(...proposal), ['dev /srv/keys/c deny']);
    assert.deepEqual(await changes('allow', 'files', '--risk', 'write'), [
      'ops /srv/keys/b allow',
      'dev /srv/docs/a allow',
    ]);
    assert.deepEqual(await listRules(hub), []);
    await rule('ask', 'files__write_file', '--user', 'ops');
    assert.deepEqual(await changes('allow', 'files', '--risk', 'write'), ['dev /srv/docs/a allow']);
    assert.equal(files.calls().length, sent);
  });

  test('looks back only as far as --since', async () => {
    assert.equal((await replay('--since', '1h')).examined, earlier + 3);
    await waitFor('the calls to age', async () => (await replay('--since', '200ms')).examined === 0);
  });

  test('refuses a bad proposal, an unknown rule and a member', async () => {
    assert.match(await hub.fails(['rules', 'replay', 'deny', 'files', '--when', 'path']), /path/);
    assert.match(await hub.fails(['rules', 'replay', '--without', '0badc0de']), /0badc0de/);
    await hub.fails(['rules', 'replay'], dev.as);
  });

  test('covers denied calls, prompts and resources, and admits to what the record does not hold', async (t) => {
    const own = await startHub(t, GUARDED);
    const server = await addListing(own, 'files', TOOLS);
    await own.addFixture('wiki', ['--prompt', 'greet', '--template', 'wiki://pages/{+path}']);
    const host = await own.host('legacy');
    const found = async (...args) => (await own.json(['rules', 'replay', ...args])).changes;

    await host.read('wiki://pages/a');
    await host.send('prompts/get', { name: 'wiki__greet' }).result();
    assert.deepEqual(
      (await found('ask', 'wiki')).map(({ record }) => record.method),
      ['prompts/get', 'resources/read'],
    );
    assert.deepEqual(
      (await found('deny', '*', '--resource', 'wiki://*')).map(({ record }) => record.uri),
      ['wiki://pages/a'],
    );

    await host.text('files__read_file', { path: `/srv/docs/${'a'.repeat(20_000)}/../../keys` });
    const [cut] = await found('deny', 'files', '--unless', 'path under /srv/docs');
    assert.deepEqual([cut.record.argumentsAltered, cut.uncertain], [true, true]);

    const deny = await addRule(own, 'deny', 'files__write_file');
    assert.equal(await tryCall(server, host, 'files__write_file'), 'absent');
    const lifted = await found('--without', deny);
    assert.deepEqual(
      lifted.map(({ record, decision }) => [record.decision, decision]),
      [['deny', 'ask']],
    );
  });
});
