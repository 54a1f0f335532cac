// A person is asked where the call is made: in a host's form, or on the CLI's terminal.
import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import { Terminal } from '../packages/support/terminal.mjs';
import { textOf } from '../support/hosts.mjs';
import { filledIn, form } from '../support/questions.mjs';
import { ERAS, PAIRINGS } from '../support/revisions.mjs';
import { sdkClient } from '../support/sdk.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  addListing,
  addRule,
  addUser,
  chosen,
  clearRules,
  definition,
  ELICITS,
  guardedHub,
  listApprovals,
  listRules,
  QUESTION_KEY,
  tryCall,
  verdictOf,
} from './support/callers.mjs';

const TOOLS = ['read_file', 'write_file', 'delete_file'].map((name) => definition(name));
const PAGE = 'wiki://pages/a';

let files, dev, ops;
const servers = {};
const hub = guardedHub(async () => {
  const settings = { instances: 'shared' };
  files = await addListing(hub, 'files', TOOLS, { settings });
  await addListing(hub, 'other', TOOLS, { settings });
  for (const era of ERAS) {
    const library = era === 'legacy' ? ['--prompt', 'greet', '--resource', PAGE] : [];
    servers[era] = await hub.addFixture(era, ['--era', era, ...library], { settings: { 'risk.play': 'write' } });
  }
  dev = await addUser(hub, 'dev');
  ops = await addUser(hub, 'ops', 'leads');
});
afterEach(() => clearRules(hub));

const rule = (...args) => addRule(hub, ...args);
const hostOf = (era, user = dev, options = {}) =>
  hub.host(era, { token: user.token, capabilities: ELICITS, ...options });
const choicesOf = ({ params }) => {
  const { enum: values, oneOf } = params.requestedSchema.properties.choice;
  return values ?? oneOf.map((option) => option.const);
};

let serial = 0;
/** Arguments that no earlier call had, so that no request left in the queue is about them. */
const fresh = () => ({ path: `/srv/${++serial}.txt` });

/** Calls a tool of `files`, and gives `answer` to any question. Sums up how often it was asked, and how it ended. */
async function attempt(host, tool, answer = chosen('no')) {
  const before = files.calls().length;
  const reply = await host.converse('tools/call', { name: `files__${tool}`, arguments: fresh() }, async (question) => {
    assert.equal(files.calls().length, before, 'the call was sent before the answer');
    return typeof answer === 'function' ? answer(question) : answer;
  });
  const verdict = verdictOf(reply);
  assert.equal(files.calls().length - before, verdict === 'ok' ? 1 : 0);
  return { questions: reply.questions, story: [...reply.questions.map(() => 'asked'), verdict].join(', ') };
}
const storyOf = async (...args) => (await attempt(...args)).story;

for (const era of ERAS) {
  describe(`a ${era} host`, () => {
    test('is asked about the exact arguments, in a form whose one field is the choice', async () => {
      const args =
        '{"path":"/srv/é \\"a\\".txt","size":123456789012345678901234567890,"tail":"' + 'z'.repeat(5000) + '"}';
      const exchange = (await hostOf(era)).sendCall('files__write_file', args);
      const asked = era === 'modern' ? (await exchange.result()).inputRequests : undefined;
      if (asked) assert.deepEqual(Object.keys(asked), [QUESTION_KEY]);
      const question = asked?.[QUESTION_KEY] ?? (await exchange.received('elicitation/create'));
      exchange.close();
      const { message, requestedSchema } = question.params;
      for (const part of [
        'files',
        'write_file',
        '"/srv/é \\"a\\".txt"',
        '123456789012345678901234567890',
        'z'.repeat(5000),
      ])
        assert.ok(message.includes(part), `no ${part.slice(0, 40)} in ${message.slice(0, 400)}`);
      assert.deepEqual(Object.keys(requestedSchema.properties), ['choice']);
      assert.deepEqual(choicesOf(question), ['once', 'tool', 'server', 'no']);
    });

    test('is not asked about reading, or about what a rule allows', async () => {
      const host = await hostOf(era);
      await rule('allow', 'files__write_file');
      assert.deepEqual([await storyOf(host, 'read_file'), await storyOf(host, 'write_file')], ['ok', 'ok']);
    });

    test('that answers once gets one call, and is asked again about the same one', async () => {
      const host = await hostOf(era);
      const params = { name: 'files__write_file', arguments: fresh() };
      const first = await host.converse('tools/call', params, () => chosen('once'));
      assert.equal(textOf(first.result), 'write_file');
      const { arguments: sent, inputResponses, requestState } = files.calls().at(-1).params;
      assert.deepEqual([sent, inputResponses, requestState], [params.arguments, undefined, undefined]);
      const second = await host.converse('tools/call', params, () => chosen('no'));
      assert.deepEqual([second.questions.length, verdictOf(second)], [1, 'refused']);
      assert.deepEqual(await listRules(hub), []);
    });

    test('that says anything but yes gets a refusal, and nothing is queued', async () => {
      const host = await hostOf(era);
      const queued = await listApprovals(hub);
      for (const answer of [
        chosen('no'),
        { action: 'decline' },
        { action: 'cancel' },
        { ...chosen('once'), action: 'decline' },
      ])
        assert.equal(await storyOf(host, 'write_file', answer), 'asked, refused', JSON.stringify(answer));
      assert.deepEqual(await listApprovals(hub), queued);
    });

    test('cannot approve with an answer that was not offered', async () => {
      const host = await hostOf(era);
      for (const answer of [{ action: 'accept' }, chosen('yes'), chosen(true), chosen(['once'])])
        assert.match(await storyOf(host, 'write_file', answer), /^asked, (refused|pending)$/, JSON.stringify(answer));
    });

    test('that answers tool consents for its user and that tool, until the consent is removed', async () => {
      const host = await hostOf(era);
      assert.equal(await storyOf(host, 'write_file', chosen('tool')), 'asked, ok');
      assert.equal(await storyOf(host, 'write_file'), 'ok');
      assert.equal(await tryCall(files, dev.host, 'files__write_file'), 'ok');
      assert.equal(await storyOf(host, 'delete_file'), 'asked, refused');
      assert.equal(await storyOf(await hostOf(era, ops), 'write_file'), 'asked, refused');

      const [consent, ...others] = await listRules(hub, dev.as);
      assert.deepEqual(
        [consent.kind, consent.target, consent.users, others],
        ['consent', 'files__write_file', ['dev'], []],
      );
      assert.equal((await hub.json(['rules', 'explain', 'files__write_file', '--user', 'dev'])).rule, consent.id);
      assert.deepEqual(await listRules(hub, ops.as), []);
      await hub.fails(['rules', 'remove', consent.id], ops.as);
      await hub.cli(['rules', 'remove', consent.id], dev.as);
      assert.equal(await storyOf(host, 'write_file'), 'asked, refused');
    });

    test('that answers server consents for that server alone, which lifts no rule and no default=deny', async (t) => {
      const host = await hostOf(era);
      assert.equal(await storyOf(host, 'write_file', chosen('server')), 'asked, ok');
      assert.equal(await storyOf(host, 'delete_file'), 'ok');
      assert.equal(verdictOf({ result: await dev.host.call('other__write_file', fresh()) }), 'pending');

      await rule('ask', 'files__delete_file');
      assert.equal(await storyOf(host, 'delete_file'), 'asked, refused');
      await rule('deny', 'files__delete_file');
      assert.equal(await storyOf(host, 'delete_file'), 'absent');
      t.after(() => hub.cli(['config', 'unset', '--server', 'files', 'default']));
      await hub.configure({ default: 'deny' }, 'files');
      assert.equal(await storyOf(host, 'write_file'), 'absent');
    });

    test('has only once and no under an ask rule, and gains no consent by claiming more', async () => {
      await rule('ask', 'files__write_file');
      const host = await hostOf(era);
      const { story, questions } = await attempt(host, 'write_file', chosen('once'));
      assert.deepEqual([story, choicesOf(questions[0])], ['asked, ok', ['once', 'no']]);
      for (const choice of ['tool', 'server']) await attempt(host, 'write_file', chosen(choice));
      assert.deepEqual(
        (await listRules(hub)).map(({ kind }) => kind),
        ['ask'],
      );
    });

    test('is not asked when a rule names approvers, or when it has no forms', async () => {
      const linksOnly = await hostOf(era, dev, { capabilities: { elicitation: { url: {} }, sampling: {} } });
      assert.equal(await storyOf(linksOnly, 'write_file', chosen('once')), 'pending');
      await rule('ask', 'files__write_file', '--approver', 'leads');
      assert.equal(await storyOf(await hostOf(era, ops), 'write_file', chosen('once')), 'pending');
    });

    test('whose token is revoked while its person thinks gets nothing sent', async () => {
      const token = await hub.token(`leaving-${era}`, '--user', 'dev');
      const host = await hostOf(era, { token });
      const before = files.calls().length;
      const params = { name: 'files__write_file', arguments: fresh() };
      const exchange = host.send('tools/call', params);
      const asked = await (era === 'modern' ? exchange.result() : exchange.received('elicitation/create'));
      await hub.cli(['token', 'revoke', `leaving-${era}`, '--user', 'dev']);
      const answer =
        era === 'modern'
          ? host.send('tools/call', {
              ...params,
              requestState: asked.requestState,
              inputResponses: { [QUESTION_KEY]: chosen('once') },
            })
          : host.respond(asked.id, chosen('once'));
      assert.equal((await answer.finished()).status, 401);
      await exchange.finished();
      assert.equal(files.calls().length, before);
    });

    test('is asked about a prompt or a resource under an ask rule', async () => {
      await rule('ask', 'legacy');
      const host = await hostOf(era);
      for (const [method, params, shown] of [
        ['prompts/get', { name: 'legacy__greet', arguments: { topic: 'salaries' } }, 'salaries'],
        ['resources/read', { uri: PAGE }, PAGE],
      ]) {
        const before = servers.legacy.received(method).length;
        const refused = await host.converse(method, params, () => chosen('no'));
        assert.ok(refused.questions[0].params.message.includes(shown));
        assert.equal(refused.error.data['mcphub/outcome'], 'refused');
        assert.equal(verdictOf(await host.converse(method, params, () => chosen('once'))), 'ok');
        assert.equal(servers.legacy.received(method).length, before + 1);
      }
    });

    test('is asked at the endpoint of one server too', async () => {
      const host = await hostOf(era, dev, { path: '/servers/files/mcp' });
      const reply = await host.converse('tools/call', { name: 'write_file', arguments: fresh() }, () => chosen('tool'));
      assert.deepEqual([reply.questions.length, verdictOf(reply)], [1, 'ok']);
      assert.equal(await tryCall(files, dev.host, 'files__write_file'), 'ok');
    });
  });

  for (const route of ['HTTP', 'the bridge']) {
    test(`the official ${era} client asks its person, over ${route}`, async () => {
      const answers = ['no', 'once', 'tool'];
      const options = { capabilities: ELICITS, answer: () => chosen(answers.shift()) };
      const client = route === 'HTTP' ? await hub.sdk(era, options) : sdkClient(era, options);
      if (route !== 'HTTP') await client.connect(hub.bridge(era).transport());
      const before = files.calls().length;
      const verdicts = [];
      while (verdicts.length < 4)
        verdicts.push(verdictOf({ result: await client.callTool({ name: 'files__write_file', arguments: fresh() }) }));
      assert.deepEqual([verdicts, answers], [['refused', 'ok', 'ok', 'ok'], []]);
      assert.equal(files.calls().length, before + 3);
      await client.close();
    });
  }
}

for (const [hostEra, serverEra] of PAIRINGS) {
  test(`one approval by a ${hostEra} host covers all rounds of a ${serverEra} server's call`, async () => {
    const steps = [{ ask: { first: form() } }, { ask: { second: form() } }];
    const isApproval = ({ params }) => 'choice' in params.requestedSchema.properties;
    const answer = (question) => (isApproval(question) ? chosen('once') : filledIn());
    const reply = await (await hostOf(hostEra)).play(`${serverEra}__play`, steps, { answer });
    assert.deepEqual(reply.questions.map(isApproval), [true, false, false]);
    assert.deepEqual(reply.answers, { first: filledIn(), second: filledIn() });
  });
}

for (const serverEra of ERAS) {
  test(`a modern host's later round with a ${serverEra} server, under a new deny, ends as unknown`, async () => {
    const [server, tool] = [servers[serverEra], `${serverEra}__play`];
    await rule('allow', tool);
    const before = server.calls().length;
    const answer = () => rule('deny', tool).then(() => filledIn({ name: 'too late' }));
    const reply = await (await hostOf('modern')).play(tool, [{ ask: { only: form() } }], { answer });
    assert.deepEqual([verdictOf(reply), server.calls().length], ['unknown', before + 1]);
    assert.ok(!server.events('message').some(({ text }) => text.includes('too late')));
  });
}

test("a server's question under the hub's key gains no consent", async () => {
  const questions = [chosen('once'), chosen('server')];
  const steps = [{ ask: { [QUESTION_KEY]: form() } }];
  const reply = await (await hostOf('modern')).play('modern__play', steps, { answer: () => questions.shift() });
  assert.deepEqual(reply.answers, { [QUESTION_KEY]: chosen('server') });
  assert.deepEqual(await listRules(hub), []);
});

test('a modern host that sends an answer before any question is still asked', async () => {
  const params = {
    name: 'files__write_file',
    arguments: fresh(),
    inputResponses: { [QUESTION_KEY]: chosen('server') },
  };
  assert.equal(verdictOf((await (await hostOf('modern')).send('tools/call', params).finished()).response), 'asked');
  assert.deepEqual(await listRules(hub), []);
});

test('a host of 2025-06-18 is asked, and an older one, which has no forms, is queued', async () => {
  const old = (revision) => hostOf('legacy', dev, { revision, capabilities: { elicitation: {} } });
  assert.equal(await storyOf(await old('2025-06-18'), 'write_file', chosen('once')), 'asked, ok');
  assert.equal(await storyOf(await old('2025-03-26'), 'write_file', chosen('once')), 'pending');
});

test('a legacy host that answers the question with an error is queued', async () => {
  const [host, args] = [await hostOf('legacy'), fresh()];
  const exchange = host.sendCall('files__write_file', args);
  const { id } = await exchange.received('elicitation/create');
  host.http('POST', JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32601, message: 'No forms after all' } }));
  assert.equal(verdictOf({ result: await exchange.result() }), 'pending');
  assert.ok((await listApprovals(hub)).some((approval) => approval.arguments.includes(args.path)));
});

test("a legacy host's question cannot be answered by another user, or after the call is cancelled", async () => {
  const host = await hostOf('legacy');
  const before = files.calls().length;
  const exchange = host.sendCall('files__write_file', fresh(), { id: 'doubtful' });
  const { id } = await exchange.received('elicitation/create');
  await (await hostOf('legacy', ops)).respond(id, chosen('tool')).finished();
  await host.cancel(exchange, 'doubtful');
  await exchange.finished();
  await host.respond(id, chosen('tool')).finished();
  assert.equal(await tryCall(files, host, 'files__read_file'), 'ok');
  assert.deepEqual([files.calls().length, await listRules(hub)], [before + 1, []]);
});

test('removing a user or a server removes their consents', async () => {
  const leaver = await addUser(hub, 'leaver');
  await addListing(hub, 'passing', TOOLS);
  await attempt(await hostOf('modern', leaver), 'write_file', chosen('tool'));
  await (await hostOf('modern')).converse('tools/call', { name: 'passing__write_file' }, () => chosen('server'));
  assert.equal((await listRules(hub)).length, 2);
  await hub.cli(['user', 'remove', 'leaver']);
  await hub.cli(['remove', 'passing']);
  assert.deepEqual(await listRules(hub), []);
});

describe('the CLI', () => {
  const PROMPT = /[?:\]] ?\S*$/;
  const callArgs = (args = fresh()) => ['call', 'files__write_file', JSON.stringify(args)];

  test('takes --yes as approval of that one call, prompt or read', async () => {
    assert.equal(await hub.cli([...callArgs(), '--yes']), 'write_file\n');
    assert.deepEqual(await listRules(hub), []);
    await rule('ask', 'legacy');
    for (const args of [
      ['prompt', 'legacy__greet'],
      ['read', PAGE],
    ]) {
      assert.match(await hub.fails(args), /--yes/);
      assert.match(await hub.cli([...args, '--yes']), /^.*fixture /);
    }
  });

  test('without a terminal queues the call, and names both ways on', async () => {
    const [before, args] = [files.calls().length, fresh()];
    const { status, stdout, stderr } = await hub.run(callArgs(args), { input: 'once\ny\n' });
    const { id } = (await listApprovals(hub)).find((approval) => approval.arguments.includes(args.path));
    assert.equal(status, 1);
    for (const way of ['--yes', `mcphub approve ${id}`]) assert.ok((stdout + stderr).includes(way), stdout + stderr);
    assert.equal(JSON.parse((await hub.run([...callArgs(args), '--json'])).stdout).outcome, 'pending');
    assert.equal(files.calls().length, before);
  });

  for (const [keys, status, consents] of [
    ['once\n', 0, []],
    ['tool\n', 0, ['files__write_file']],
    ['server\n', 0, ['files']],
    ['no\n', 1, []],
    ['\n', 1, []],
    ['\u0004', 1, []],
  ]) {
    test(`on a terminal shows the call, and takes ${JSON.stringify(keys)} as ${status ? 'no' : 'yes'}`, async (t) => {
      const [before, args] = [files.calls().length, fresh()];
      const terminal = new Terminal(t, hub, callArgs(args));
      await waitFor('the arguments on the screen', () => terminal.screen.includes(args.path));
      await terminal.answer(PROMPT, keys);
      assert.equal(await terminal.status(), status, terminal.screen);
      assert.equal(files.calls().length - before, status ? 0 : 1);
      assert.deepEqual(
        (await listRules(hub)).map(({ target }) => target),
        consents,
      );
    });
  }

  test('lets no argument move the cursor or turn the text round in its question', async (t) => {
    const terminal = new Terminal(t, hub, callArgs({ path: 'a\u001b[2Jb\u009b2Jc\u202ed', last: 'the end' }));
    await waitFor('the arguments on the screen', () => terminal.screen.includes('the end'));
    await terminal.answer(PROMPT, 'no\n');
    await terminal.status();
    for (const control of ['\u001b[2J', '\u009b', '\u202e'])
      assert.ok(!terminal.screen.includes(control), JSON.stringify(control));
  });

  test('neither asks nor takes --yes when a rule names approvers', async (t) => {
    await rule('ask', 'files__write_file', '--approver', 'leads');
    const before = files.calls().length;
    const terminal = new Terminal(t, hub, callArgs());
    assert.equal(await terminal.status(), 1);
    assert.match(terminal.screen, /leads/);
    assert.equal((await hub.run([...callArgs(), '--yes'])).status, 1);
    assert.equal(files.calls().length, before);
  });
});
