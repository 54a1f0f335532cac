// What the audit log records, and how it is read.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { filesUnder } from '../support/files.mjs';
import { sharedHub } from '../support/hub.mjs';
import { ANSWERS_ALL, form } from '../support/questions.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { assertHas, linesOf, query, recordsOf, recordsWith, verifiedLog } from './support/audit-log.mjs';
import {
  addMember,
  addOpenServer,
  addRule,
  assertVerdict,
  CAN_APPROVE,
  choosing,
  freshMark,
  MASK,
  ruleDuring,
  timesSent,
} from './support/guards.mjs';
import { keyShapes, randomText } from './support/key-shapes.mjs';

const SECRET = randomText(24);
const RISKS = { echo: 'read', sleep: 'write', hold: 'write', exit: 'write', notify: 'message' };

let server, owner, member, lead;
const rules = {};
const hub = sharedHub(
  async () => {
    owner = (await hub.json(['user', 'list'])).users[0].name;
    await hub.cli(['secret', 'set', 'marker'], { input: SECRET });
    const tools = ['notify', 'gated', 'reviewed', 'hidden', 'scarce'].flatMap((tool) => ['--tool', tool]);
    server = await addOpenServer(hub, 'fx', [...tools, '--prompt', 'greet', '--template', 'fx://{id}'], {
      risks: RISKS,
      addFlags: ['--env', 'KEY=${secret:marker}'],
    });
    member = await addMember(hub, 'member');
    lead = await addMember(hub, 'lead', '--group', 'leads');
    rules.allow = await addRule(hub, 'allow', 'fx__sleep');
    rules.deny = await addRule(hub, 'deny', 'fx__sleep', '--when', 'ms > 1000');
    rules.hide = await addRule(hub, 'deny', 'fx__hidden');
    rules.ask = await addRule(hub, 'ask', 'fx__gated');
    rules.review = await addRule(hub, 'ask', 'fx__reviewed', '--approver', 'leads');
  },
  { guarded: true },
);

const outcomes = (records) => records.map(({ outcome }) => outcome);

for (const era of ERAS) {
  describe(`the record of a ${era} host's call`, () => {
    const hostOf = (options) => hub.host(era, { token: member.token, ...options });

    test('says who called what, why it passed, and how it ended', async () => {
      const [host, args, start] = [await hostOf(), { ms: 120, text: freshMark() }, Date.now()];
      await host.text('fx__sleep', args);
      const end = Date.now();
      const [record, ...others] = await recordsWith(hub, args.text);
      assert.deepEqual(others, []);
      assertHas(record, { kind: 'call', user: 'member', client: 'ide', method: 'tools/call', risk: 'write' });
      assertHas(record, { server: 'fx', name: 'sleep', tool: 'fx__sleep', arguments: JSON.stringify(args) });
      assertHas(record, { decision: 'allow', rule: rules.allow, approver: '', outcome: 'ok', argumentsAltered: false });
      assert.ok(record.result.includes(args.text), record.result);
      assert.ok(record.durationMs >= 119 && record.durationMs <= end - start + 1, `${record.durationMs}`);
      assert.ok(Date.parse(record.time) >= start && Date.parse(record.time) <= end, record.time);
    });

    test('is made for every outcome', async () => {
      const [host, text] = [await hostOf(), freshMark()];
      await host.call('fx__fail', { text });
      await host.play('fx__play', [{ error: { code: 4000, message: text } }]);
      await host.call('fx__sleep', { ms: 5000, text });
      await host.error('tools/call', { name: 'fx__hidden', arguments: { text } });
      await host.call('fx__sleep', { ms: -1, text: [text] });
      await host.error('tools/call', { name: 'fx__absent', arguments: { text } });
      for (let call = 0; call < 2; call++) await host.call('fx__notify', { text });
      await host.call('fx__exit', { text });
      const sent = timesSent(server, text);
      const held = host.sendCall('fx__hold', { text }, { id: 'held' });
      await waitFor('the call to arrive', () => timesSent(server, text) > sent);
      await host.cancel(held, 'held');

      const records = await waitFor('the end of the cancelled call', async () => {
        const found = await recordsWith(hub, text);
        return found.at(-1).outcome !== 'pending' && found;
      });
      assert.deepEqual(
        records.map(({ tool, outcome }) => `${tool} ${outcome}`),
        [
          ...['fx__fail error', 'fx__play error'],
          ...['fx__sleep refused', 'fx__hidden refused', 'fx__sleep refused', 'fx__absent refused'],
          ...['fx__notify ok', 'fx__notify duplicate', 'fx__exit unknown', 'fx__hold cancelled'],
        ],
      );
      assertHas(records[0], { decision: 'allow', rule: 'default' });
      assertHas(records[2], { decision: 'deny', rule: rules.deny });
      assertHas(records[3], { decision: 'deny', rule: rules.hide });
    });

    test('names the limit that refused it', async (t) => {
      const rule = await ruleDuring(t, hub, 'limit', 'fx__scarce', `1/${ERAS.indexOf(era) + 1}h`);
      const [host, mark] = [await hostOf(), freshMark()];
      for (let call = 0; call < 2; call++) await host.call('fx__scarce', { mark });
      assertHas((await recordsWith(hub, mark))[1], { outcome: 'refused', rule });
    });

    test('names the user who approved in place', async () => {
      const [host, mark] = [await hostOf(CAN_APPROVE), freshMark()];
      for (const choice of ['no', 'once'])
        await host.converse('tools/call', { name: 'fx__gated', arguments: { mark } }, choosing(choice));
      const records = await recordsWith(hub, mark);
      assert.deepEqual(outcomes(records), ['refused', 'ok']);
      assertHas(records[1], { decision: 'ask', rule: rules.ask, approver: 'member' });
    });

    test('names the approver from the queue, whose approval is recorded too', async () => {
      const [host, mark] = [await hostOf(), freshMark()];
      await host.call('fx__reviewed', { mark });
      const [{ id }] = (await hub.json(['approvals'], lead.cli)).approvals;
      await hub.cli(['approve', id], lead.cli);
      await host.text('fx__reviewed', { mark });
      const records = (await recordsWith(hub, mark)).filter(({ kind }) => kind === 'call');
      assert.deepEqual(outcomes(records), ['pending', 'ok']);
      assertHas(records[1], { user: 'member', decision: 'ask', rule: rules.review, approver: 'lead' });
      assertHas(
        (await recordsWith(hub, id)).find(({ kind }) => kind === 'admin'),
        { user: 'lead', outcome: 'ok' },
      );
    });

    test('is one, however many rounds the call has', async () => {
      const [host, mark] = [await hostOf({ capabilities: ANSWERS_ALL }), freshMark()];
      const { questions } = await host.play('fx__play', [{ ask: { one: form(mark) } }, { ask: { two: form() } }]);
      assert.equal(questions.length, 2);
      assert.deepEqual(outcomes(await recordsWith(hub, mark)), ['ok']);
    });

    test('is made for prompts, reads, completions and the per-server endpoint, and not for lists', async () => {
      const [host, direct, mark] = [await hostOf(), await hostOf({ path: '/servers/fx/mcp' }), freshMark()];
      await host.send('prompts/get', { name: 'fx__greet', arguments: { topic: mark } }).result();
      await host.read(`fx://${mark}`);
      const ref = { type: 'ref/prompt', name: 'fx__greet' };
      await host.send('completion/complete', { ref, argument: { name: 'topic', value: mark } }).result();
      await direct.text('echo', { text: mark });
      await Promise.all([host.tools(), host.prompts(), host.uris(), host.templates()]);
      const [prompt, read, completion, call] = await query(hub, ['--limit', '4']);
      assertHas(prompt, { method: 'prompts/get', server: 'fx', name: 'greet', outcome: 'ok' });
      assertHas(read, { method: 'resources/read', server: 'fx', uri: `fx://${mark}`, outcome: 'ok' });
      assertHas(completion, { method: 'completion/complete', server: 'fx', outcome: 'ok' });
      assertHas(call, { method: 'tools/call', server: 'fx', name: 'echo', tool: 'fx__echo', outcome: 'ok' });
    });

    test('is bounded, and stays one valid line whatever the call holds', async () => {
      const [host, mark] = [await hostOf(), freshMark()];
      for (const pad of ['', 'x', 'xx', 'xxx']) await host.text('fx__echo', { text: mark + pad + '😀'.repeat(50_000) });
      await host.call('fx__echo', `{"text":"${mark}\\n\\u0000\\ud800\\u001b[2J",\n"hash":"0"}`);
      const unknown = await hub.host('legacy');
      await unknown.error('tools/call', { name: `${mark}\n\u001b[2J${'n'.repeat(50_000)}` });
      const records = await recordsWith(hub, mark);
      assert.equal(records.length, 6);
      for (const record of records.slice(0, 4)) {
        assert.ok(Buffer.byteLength(record.arguments) <= 8192 && Buffer.byteLength(record.result) <= 512);
        assert.ok(record.argumentsAltered && record.arguments.includes(mark) && record.result.includes(mark));
      }
      assert.ok(JSON.stringify(records[5]).length < 16_384);
      assert.ok(!(await hub.cli(['audit', '--limit', '2'])).includes('\u001b'));
      await verifiedLog(hub);
    });
  });
}

test("the CLI's call is recorded as the owner's, with --yes as their approval", async () => {
  const mark = freshMark();
  await hub.cli(['call', 'fx__gated', JSON.stringify({ mark }), '--yes']);
  assertHas((await recordsWith(hub, mark))[0], { user: owner, client: 'cli', approver: owner, outcome: 'ok' });
});

test('every admin change is recorded with its subject, and no reading is', async () => {
  const rule = await addRule(hub, 'deny', 'extra');
  const [{ seq }] = await query(hub, ['--limit', '1']);
  const changes = [
    ['AddServer', 'extra', ['add', 'extra', '--', ...hub.fixture('extra').command]],
    ['StopServer', 'extra', ['stop', 'extra']],
    ['StartServer', 'extra', ['start', 'extra']],
    ['RestartServer', 'extra', ['restart', 'extra']],
    ['UpdateSettings', 'validate', ['config', 'set', '--server', 'extra', 'validate=off']],
    ['UpdateSettings', 'start-timeout', ['config', 'unset', '--server', 'extra', 'start-timeout']],
    ['AddRule', 'extra__echo', ['ask', 'extra__echo']],
    ['RemoveRule', rule, ['rules', 'remove', rule]],
    ['RemoveServer', 'extra', ['remove', 'extra']],
    ['AddUser', 'visitor', ['user', 'add', 'visitor']],
    ['User', 'guests', ['user', 'edit', 'visitor', '--group', 'guests']],
    ['CreateToken', 'laptop', ['token', 'create', 'laptop', '--user', 'visitor']],
    ['RevokeToken', 'laptop', ['token', 'revoke', 'laptop', '--user', 'visitor']],
    ['RemoveUser', 'visitor', ['user', 'remove', 'visitor']],
    ['SetSecret', 'spare', ['secret', 'set', 'spare']],
    ['RemoveSecret', 'spare', ['secret', 'remove', 'spare']],
    ['AddRegistry', 'local', ['registry', 'add', 'local', 'http://127.0.0.1:1']],
    ['RemoveRegistry', 'local', ['registry', 'remove', 'local']],
  ];
  for (const [, , command] of changes) await hub.cli(command, { input: 'a value' });
  for (const command of ['status', 'tools', 'rules list', 'user list', 'config get']) await hub.cli(command.split(' '));

  const records = (await query(hub)).filter((record) => Number(record.seq) > Number(seq));
  assert.equal(records.length, changes.length, records.map(({ method }) => method).join());
  for (const [at, [method, subject]] of changes.entries()) {
    assertHas(records[at], { kind: 'admin', user: owner, client: 'cli', outcome: 'ok' });
    assert.match(records[at].method, new RegExp(`^\\w+Service\\.\\w*${method}$`));
    assert.ok(records[at].arguments.includes(subject), JSON.stringify(records[at]));
  }
});

test('an admin change that fails or is not permitted is recorded as such', async () => {
  const mark = freshMark();
  await hub.fails(['remove', mark]);
  await hub.fails(['allow', mark], member.cli);
  const [failed, refused] = await query(hub, ['--limit', '2']);
  assertHas(failed, { method: 'ServerService.RemoveServer', user: owner, outcome: 'error' });
  assertHas(refused, { method: 'RuleService.AddRule', user: 'member', client: 'ide', outcome: 'refused' });
});

test('no record holds a secret, a well-known key or what a rule masks', async (t) => {
  const keys = keyShapes();
  const typed = Object.fromEntries(
    ['env', 'word', 'header', 'query', 'field', 'password'].map((use) => [use, randomText(24)]),
  );
  const command = hub.fixture('typed', ['--label', typed.word]).command;
  await hub.cli(['add', 'typed', '--env', `KEY=${typed.env}`, '--', ...command]);
  const remote = await hub.remote('far');
  await hub.cli([
    'add',
    'far',
    '--url',
    `${remote.url}?key=${typed.query}`,
    '--header',
    `X-Key: ${typed.header}`,
    '--no-check',
  ]);
  const token = await hub.token('recorded');
  await ruleDuring(t, hub, 'redact', 'fx__request', '--field', 'address');

  const mark = freshMark();
  for (const era of ERAS) {
    const host = await hub.host(era, { token });
    for (const text of [SECRET, ...keys.map((key) => key.text)]) {
      await host.text('fx__echo', { text: `${mark} ${text}` });
      await host.call('fx__sleep', { ms: 5000, text });
      await host.play('fx__play', [{ error: { code: 4000, message: text } }]);
      await host.error('tools/call', { name: 'fx__absent', arguments: { text } });
    }
    await host.call('fx__fail', { text: 'No', login: { password: typed.password } });
    await host.read(`fx://${SECRET}`);
    await host.read(`fx://${keys[1].text}`);
    await host.call('fx__request', { customer: { address: typed.field } });
    // A key that the excerpt's end would cut in two.
    for (let pad = 440; pad < 512; pad += 8) await host.text('fx__echo', { text: `${' '.repeat(pad)}${keys[1].text}` });
  }
  const records = await recordsWith(hub, mark);
  assert.equal(records.length, 2 * (keys.length + 1));
  for (const record of records) {
    assertHas(record, { arguments: `{"text":"${mark} ${MASK}"}`, argumentsAltered: true });
    assert.ok(record.result.includes(`${mark} ${MASK}`), record.result);
  }

  const files = filesUnder(join(hub.home, 'audit')).map((file) => readFileSync(file, 'latin1'));
  const everything = [await hub.cli(['audit', 'export']), ...files].join('\n');
  const hidden = {
    SECRET,
    token: token.slice(7),
    ...typed,
    ...Object.fromEntries(keys.map((key) => [key.format, key.core])),
  };
  assert.deepEqual(
    Object.keys(hidden).filter((name) => everything.includes(hidden[name].slice(0, 12))),
    [],
  );
});

describe('a query', () => {
  const mark = freshMark();
  const texts = (records) => records.map((record) => JSON.parse(record.arguments).text);
  const numbered = (from, to) => Array.from({ length: to - from }, (_, at) => `${mark} ${from + at}`);
  before(async () => {
    const host = await hub.host('modern', { token: lead.token });
    for (const text of numbered(0, 60)) await host.text('fx__echo', { text });
    await (await hub.host('modern', { token: member.token })).call('fx__fail', { text: `${mark} 60` });
  });

  test('shows the newest 50, oldest first, or as many as --limit says', async () => {
    assert.deepEqual(texts(await query(hub)), numbered(11, 61));
    assert.deepEqual(texts(await query(hub, ['--limit', '3'])), numbered(58, 61));
  });

  test('filters by user and tool before it limits', async () => {
    assert.deepEqual(texts(await query(hub, ['--user', 'lead', '--limit', '2'])), numbered(58, 60));
    assert.deepEqual(texts(await query(hub, ['--tool', 'fx__ec*', '--limit', '2'])), numbered(58, 60));
    assert.deepEqual(texts(await query(hub, ['--tool', 'fx', '--limit', '2'])), numbered(59, 61));
    assert.deepEqual(await query(hub, ['--tool', 'fx__fail', '--user', 'lead']), []);
  });

  test('with --since shows all of that time, and nothing older', async () => {
    const all = await query(hub, ['--since', '1h']);
    assert.deepEqual(texts(all.slice(-61)), numbered(0, 61));
    const cut = Date.parse(all.at(-30).time);
    const recent = await query(hub, ['--since', `${Date.now() - cut}ms`]);
    assert.deepEqual(
      recent.filter(({ time }) => Date.parse(time) < cut),
      [],
    );
  });

  test('is a table without --json', async () => {
    const [heading, row, ...rest] = linesOf(await hub.cli(['audit', '--limit', '1']));
    assert.match(heading, /TIME.*USER.*OUTCOME/);
    assert.match(row, /member.*fx__fail.*error/);
    assert.deepEqual(rest, []);
  });

  test("shows a member only their own records, and the whole log is the admins'", async () => {
    const own = await query(hub, ['--since', '1h'], lead.cli);
    assert.deepEqual([...new Set(own.map(({ user }) => user))], ['lead']);
    assert.doesNotMatch((await hub.run(['audit', '--user', 'member', '--json'], lead.cli)).stdout, /member/);
    await hub.fails(['audit', 'export'], lead.cli);
  });
});

test('-f prints each call once as it ends, within its filters', async (t) => {
  const [first, mark] = [freshMark(), freshMark()];
  const [mine, theirs] = [await hub.host('modern', { token: member.token }), await hub.host('legacy')];
  await mine.text('fx__echo', { text: first });
  const followers = [
    hub.launch(['audit', '-f', '--json', '--user', 'member']),
    hub.launch(['audit', '-f', '--json'], member.cli),
  ];
  t.after(() => Promise.all(followers.map(({ child, done }) => child.kill() && done)));
  await waitFor('the past records', () => followers.every(({ stdout }) => stdout.includes(first)));

  await theirs.text('fx__sleep', { ms: 1, text: mark });
  await mine.text('fx__sleep', { ms: 1, text: mark });
  assertVerdict(await mine.call('fx__sleep', { ms: 5000, text: mark }), 'refused');
  for (const follower of followers) {
    const seen = () => recordsOf(follower.stdout).filter((record) => record.arguments.includes(mark));
    await waitFor('the refusal', () => outcomes(seen()).includes('refused'));
    assert.deepEqual(
      seen().map(({ user, outcome }) => `${user} ${outcome}`),
      ['member ok', 'member refused'],
    );
  }
});

test('a call that is not read-class has an intent before its record, which shows while it runs', async () => {
  const [host, held, read] = [await hub.host('modern'), freshMark(), freshMark()];
  const call = host.sendCall('fx__hold', { text: held });
  await waitFor('the call to arrive', () => timesSent(server, held));
  assert.deepEqual(outcomes(await recordsWith(hub, held)), ['pending']);
  await host.text('fx__release');
  await call.result();
  await host.text('fx__echo', { text: read });

  const log = await verifiedLog(hub);
  const of = (mark) => log.filter((record) => record.arguments?.includes(mark));
  assert.deepEqual(
    of(held).map(({ intent = false, outcome }) => [intent, outcome]),
    [
      [true, 'pending'],
      [false, 'ok'],
    ],
  );
  assert.equal(of(held)[0].call, of(held)[1].call);
  assert.deepEqual(outcomes(of(read)), ['ok']);
  assertHas(log.at(-1), { kind: 'hub', method: 'audit.export', user: owner });
});
