// Once-only calls, judged by what the server received.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { sharedHub, startHub } from '../support/hub.mjs';
import { signal } from '../support/processes.mjs';
import { ANSWERS_ALL, filledIn, form } from '../support/questions.mjs';
import { ERAS, META, PAIRINGS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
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
  verdictOf,
} from './support/guards.mjs';

const NOTE = /not (been )?(run|sent) again/;
const CLASSES = ['read', 'write', 'destructive', 'exec', 'message', 'money'];
const toolFlags = (...names) => names.flatMap((name) => ['--tool', name]);

// Every tool of `ruled` and of `asking` is under a once rule. `plain` has only the default window.
let ruled, plain, member;
const asking = {};
const hub = sharedHub(
  async () => {
    ruled = await addOpenServer(hub, 'ruled', toolFlags('gated'), { risks: { hold: 'write', echo: 'write' } });
    plain = await addOpenServer(hub, 'plain', toolFlags('complain', 'brief', 'send_email', ...CLASSES), {
      risks: { ...Object.fromEntries(CLASSES.map((risk) => [risk, risk])), fail: 'message', hold: 'write' },
    });
    for (const era of ERAS) asking[era] = await addOpenServer(hub, `asking-${era}`, ['--era', era, '--tasks']);
    for (const target of ['ruled', 'asking-*']) await addRule(hub, 'once', target, '--within', '1h');
    await addRule(hub, 'once', 'plain__complain', '--within', '1h', '--key', 'about,case.number');
    await addRule(hub, 'once', 'plain__brief', '--within', '1s');
    await addRule(hub, 'ask', 'ruled__gated');
    member = await addMember(hub, 'member');
  },
  { guarded: true },
);

const sendKeyed = (host, key, name, args) =>
  host.send('tools/call', { name, arguments: args, _meta: { 'mcphub/idempotencyKey': key } });
const keyed = (...request) => sendKeyed(...request).result();
const arrival = (server, mark, count = 1) =>
  waitFor(`${mark} at ${server.name}`, () => timesSent(server, mark) >= count);

/** Ends the calls of `hold`. The mark keeps a once rule from taking this for a repeat. */
const release = (host, server) => host.text(`${server.name}__release`, { mark: freshMark() });

function assertRepeats(repeat, first) {
  assertVerdict(repeat, 'duplicate');
  assert.deepEqual(repeat.content.slice(0, -1), first.content);
  assert.match(repeat.content.at(-1).text, NOTE);
  assert.equal(repeat.isError ?? false, first.isError ?? false);
}

/** Returns the id that a person needs to clear it. */
function assertUnknown(result) {
  assert.equal(result.isError, true);
  const text = assertVerdict(result, 'unknown');
  return text.match(/mcphub repeats clear ([\w-]+)/)?.[1] ?? assert.fail(`no way to clear it in: ${text}`);
}

for (const era of ERAS) {
  describe(`under a once rule, for a ${era} host,`, () => {
    test('a repeat gets the first result and a note, and is not sent', async () => {
      const [host, mark] = [await hub.host(era), freshMark()];
      // This tool's result has the id of the request, and so is never the same twice.
      const first = await host.call('ruled__request', { mark });
      assert.doesNotMatch(assertVerdict(first, 'ran'), NOTE);
      for (let repeat = 0; repeat < 2; repeat++) assertRepeats(await host.call('ruled__request', { mark }), first);
      assert.equal(timesSent(ruled, mark), 1);
    });

    test('arguments are compared by their meaning', async () => {
      const [host, mark] = [await hub.host(era), freshMark()];
      const large = '123456789012345678901234567890';
      for (const [fields, expected] of [
        ['"to":{"a":"é/","b":[1,2]},"sum":100', 'ran'],
        ['"sum":100, "to":{ "b":[1, 2], "a":"é/" }', 'duplicate'],
        ['"to":{"a":"\\u00e9\\/","b":[1,2]},"sum":1.0e2', 'duplicate'],
        ['"to":{"a":"é/","b":[2,1]},"sum":100', 'ran'],
        ['"to":{"a":"é/","b":[1,2]},"sum":"100"', 'ran'],
        [`"sum":${large}`, 'ran'],
        [`"sum":${large.slice(0, -1)}1`, 'ran'],
      ]) {
        assert.equal(verdictOf(await host.call('ruled__echo', `{"mark":"${mark}",${fields}}`)), expected, fields);
      }
      assertVerdict(await host.call('ruled__request', { mark, to: { a: 'é/', b: [1, 2] }, sum: 100 }), 'ran');
      assert.equal(timesSent(ruled, mark), 6);
    });

    test("the user's other clients and routes repeat it, and another user does not", async () => {
      const args = { text: freshMark() };
      const first = await (await hub.host(era)).call('ruled__echo', args);
      const options = { token: await hub.token(`second-${era}`), path: '/servers/ruled/mcp' };
      assertRepeats(
        await (
          await hub.host(
            ERAS.find((other) => other !== era),
            options,
          )
        ).call('echo', args),
        first,
      );
      assert.equal((await hub.json(['call', 'ruled__echo', JSON.stringify(args)])).outcome, 'duplicate');
      assert.equal(timesSent(ruled, args.text), 1);

      assertVerdict(await (await hub.host(era, { token: member.token })).call('ruled__echo', args), 'ran');
      assert.equal(timesSent(ruled, args.text), 2);
    });

    test('--key names the arguments that make two calls the same', async () => {
      const [host, about] = [await hub.host(era), freshMark()];
      for (const [args, expected] of [
        [{ about, case: { number: 1 }, words: 'rude in a review' }, 'ran'],
        [{ about, case: { number: 1, urgent: true }, words: 'impolite comments' }, 'duplicate'],
        [{ about: ` ${about.toUpperCase()}\n`, case: { number: 1 }, words: 'shouting' }, 'duplicate'],
        [{ about, case: { number: 2 }, words: 'rude in a review' }, 'ran'],
        [{ about: `${about}-else`, case: { number: 1 }, words: 'rude in a review' }, 'ran'],
        [{ about, words: 'no case' }, 'ran'],
        [{ about, words: 'no case either' }, 'duplicate'],
      ]) {
        assert.equal(verdictOf(await host.call('plain__complain', args)), expected, JSON.stringify(args));
      }
      assert.equal(timesSent(plain, about), 4);
    });

    test('the call runs again when the window ends, which repeats do not prolong', async () => {
      const [host, mark, start] = [await hub.host(era), freshMark(), performance.now()];
      await host.text('plain__brief', { mark });
      await waitFor('the window to end', async () => verdictOf(await host.call('plain__brief', { mark })) === 'ran');
      assert.ok(performance.now() - start >= 990);
      assert.equal(timesSent(plain, mark), 2);
    });

    test('50 concurrent repeats wait for the first, and run once', async () => {
      const [host, text] = [await hub.host(era), freshMark()];
      const calls = Array.from({ length: 50 }, () => host.sendCall('ruled__hold', { text }));
      await arrival(ruled, text);
      const { repeats } = await hub.json(['repeats', 'list', '--all']);
      assert.equal(repeats.filter(({ tool, state }) => tool === 'ruled__hold' && state === 'running').length, 1);
      assert.deepEqual(
        calls.filter(({ response }) => response),
        [],
      );

      await release(host, ruled);
      const results = await Promise.all(calls.map((call) => call.result()));
      const first = results.find((result) => verdictOf(result) === 'ran');
      assert.equal(textOf(first), text);
      for (const result of results) if (result !== first) assertRepeats(result, first);
      assert.equal(timesSent(ruled, text), 1);
    });

    test('an error result counts', async () => {
      const [host, text] = [await hub.host(era), freshMark()];
      const first = await host.call('ruled__fail', { text });
      assert.equal(first.isError, true);
      assertRepeats(await host.call('ruled__fail', { text }), first);
      assert.equal(timesSent(ruled, text), 1);
    });

    test('a result too large to keep is repeated as the note alone', async () => {
      const [host, args] = [await hub.host(era), { bytes: 300_000, mark: freshMark() }];
      assert.equal((await host.text('ruled__big', args)).length, args.bytes);
      assertRepeats(await host.call('ruled__big', args), { content: [] });
      assert.equal(timesSent(ruled, args.mark), 1);
    });

    test('a task is not made twice', async () => {
      const host = await hub.host(era, {
        capabilities: era === 'modern' ? { extensions: { [`${META}tasks`]: {} } } : {},
      });
      const text = freshMark();
      const params = { name: `asking-${era}__job`, arguments: { text }, task: host.session && { ttl: 60_000 } };
      const first = await host.send('tools/call', params).result();
      assert.ok((first.task ?? first).taskId);
      assertRepeats(await host.send('tools/call', params).result(), { content: [] });
      assert.equal(timesSent(asking[era], text), 1);
    });

    test('a repeat is held to the rules that came after the first call', async (t) => {
      const [host, text] = [await hub.host(era), freshMark()];
      await host.text('ruled__echo', { text });
      await ruleDuring(t, hub, 'redact', 'ruled__echo', '--pattern', text);
      assertRepeats(await host.call('ruled__echo', { text }), { content: [{ type: 'text', text: MASK }] });
      await ruleDuring(t, hub, 'deny', 'ruled__echo', '--when', `text == ${text}`);
      assertVerdict(await host.call('ruled__echo', { text }), 'refused');
    });

    test('a call that the user declined does not count, and nobody is asked about a repeat', async () => {
      const [host, mark] = [await hub.host(era, CAN_APPROVE), freshMark()];
      const call = (choice) =>
        host.converse('tools/call', { name: 'ruled__gated', arguments: { mark } }, choosing(choice));
      assertVerdict((await call('no')).result, 'refused');
      const first = await call('once');
      assert.deepEqual([verdictOf(first.result), first.questions.length], ['ran', 1]);

      const repeat = await call('once');
      assertRepeats(repeat.result, first.result);
      assert.deepEqual(repeat.questions, []);
      assertRepeats(await (await hub.host(era)).call('ruled__gated', { mark }), first.result);
      assert.deepEqual((await hub.json(['approvals'])).approvals, []);
      assert.equal(timesSent(ruled, mark), 1);
    });

    test('two calls that were both approved before either was sent run once', async () => {
      const [host, mark] = [await hub.host(era, CAN_APPROVE), freshMark()];
      const answer = async () => {
        // A command's time, in which the other call gets as far as it can.
        await hub.status();
        return choosing('once')();
      };
      const call = () => host.converse('tools/call', { name: 'ruled__gated', arguments: { mark } }, answer);
      const replies = await Promise.all([call(), call()]);
      assert.deepEqual(replies.map(({ result }) => verdictOf(result)).sort(), ['duplicate', 'ran']);
      assert.equal(timesSent(ruled, mark), 1);
    });

    test('a call that waits in the queue does not count', async () => {
      const [host, mark] = [await hub.host(era), freshMark()];
      assertVerdict(await host.call('ruled__gated', { mark }), 'pending');
      await hub.cli(['approve', (await hub.json(['approvals'])).approvals[0].id]);
      assertVerdict(await host.call('ruled__gated', { mark }), 'ran');
      assertVerdict(await host.call('ruled__gated', { mark }), 'duplicate');
      assert.equal(timesSent(ruled, mark), 1);
    });

    test('a call that a rule refused, or that could not be sent, does not count', async () => {
      const [host, text] = [await hub.host(era), freshMark()];
      const rule = await addRule(hub, 'deny', 'ruled__echo', '--when', `text == ${text}`);
      assertVerdict(await host.call('ruled__echo', { text }), 'refused');
      await hub.cli(['rules', 'remove', rule]);
      await hub.cli(['stop', 'ruled']);
      const unsent = await host.call('ruled__echo', { text });
      await hub.cli(['start', 'ruled']);
      assertVerdict(unsent, 'error');
      assertVerdict(await host.call('ruled__echo', { text }), 'ran');
      assert.equal(timesSent(ruled, text), 1);
    });

    test("after the server's crash the outcome is unknown, until its user or an admin clears it", async () => {
      const [host, text] = [await hub.host(era), freshMark()];
      const first = host.sendCall('ruled__hold', { text });
      await arrival(ruled, text);
      const waiting = host.sendCall('ruled__hold', { text });
      signal(ruled.events('message').find((event) => event.text.includes(text)).pid, 'SIGKILL');
      assertVerdict(await first.result(), 'unknown');
      const id = assertUnknown(await waiting.result());

      const listed = async (options) => (await hub.json(['repeats', 'list'], options)).repeats;
      assert.deepEqual(
        (await listed()).map((repeat) => [repeat.id, repeat.tool, repeat.state]),
        [[id, 'ruled__hold', 'unknown']],
      );
      assert.deepEqual(await listed(member.cli), []);
      await hub.fails(['repeats', 'clear', id], member.cli);
      assert.equal(assertUnknown(await host.call('ruled__hold', { text })), id);
      assert.equal(timesSent(ruled, text), 1);

      await hub.cli(['repeats', 'clear', id]);
      const again = host.sendCall('ruled__hold', { text });
      await arrival(ruled, text, 2);
      await release(host, ruled);
      assertVerdict(await again.result(), 'ran');
    });

    test('a call that was cancelled after it was sent has an unknown outcome', async () => {
      const [host, text] = [await hub.host(era, { token: member.token }), freshMark()];
      const first = host.sendCall('ruled__hold', { text }, { id: 'first' });
      await arrival(ruled, text);
      await host.cancel(first, 'first');
      const id = assertUnknown(await host.call('ruled__hold', { text }));
      assert.equal(timesSent(ruled, text), 1);
      await hub.cli(['repeats', 'clear', id], member.cli);
    });
  });

  describe(`with no rule, for a ${era} host,`, () => {
    test('only message and money tools are held to once', async () => {
      const host = await hub.host(era);
      const sent = {};
      for (const tool of [...CLASSES, 'send_email']) {
        const mark = freshMark();
        for (const words of ['same', 'same', 'other']) await host.text(`plain__${tool}`, { mark, words });
        sent[tool] = timesSent(plain, mark);
      }
      assert.deepEqual(sent, { read: 3, write: 3, destructive: 3, exec: 3, message: 2, money: 2, send_email: 2 });
    });

    test('an error result does not count', async () => {
      const [host, text] = [await hub.host(era), freshMark()];
      for (let call = 0; call < 2; call++) assertVerdict(await host.call('plain__fail', { text }), 'ran');
      assert.equal(timesSent(plain, text), 2);
    });

    test('repeat-window=off lets repeats through', async (t) => {
      const [host, mark] = [await hub.host(era), freshMark()];
      await hub.configure({ 'repeat-window': 'off' }, 'plain');
      t.after(() => hub.cli(['config', 'unset', '--server', 'plain', 'repeat-window']));
      for (let call = 0; call < 2; call++) await host.text('plain__money', { mark });
      assert.equal(timesSent(plain, mark), 2);
    });
  });

  describe(`an idempotency key of a ${era} host`, () => {
    test('makes any call once-only, for that key and user', async () => {
      const [host, key, mark] = [await hub.host(era), freshMark(), freshMark()];
      const first = await keyed(host, key, 'plain__write', { mark });
      assertRepeats(await keyed(host, key, 'plain__write', { mark }), first);
      assert.equal(timesSent(plain, mark), 1);
      assertVerdict(await keyed(host, freshMark(), 'plain__write', { mark }), 'ran');
      assertVerdict(await keyed(await hub.host(era, { token: member.token }), key, 'plain__write', { mark }), 'ran');
      assert.equal(timesSent(plain, mark), 3);
    });

    test('is refused with other arguments or another tool, and then still repeats the first', async () => {
      const [host, key, mark] = [await hub.host(era), freshMark(), freshMark()];
      const first = await keyed(host, key, 'plain__write', { mark });
      assert.match(assertVerdict(await keyed(host, key, 'plain__write', { mark, more: 1 }), 'refused'), /idempotency/i);
      assertVerdict(await keyed(host, key, 'plain__exec', { mark }), 'refused');
      assertRepeats(await keyed(host, key, 'plain__write', { mark }), first);
      assert.equal(timesSent(plain, mark), 1);
    });

    test('that is new does not get round a once rule', async () => {
      const [host, text] = [await hub.host(era), freshMark()];
      const first = await keyed(host, freshMark(), 'ruled__echo', { text });
      assertRepeats(await keyed(host, freshMark(), 'ruled__echo', { text }), first);
      assert.equal(timesSent(ruled, text), 1);
    });

    test('on 50 concurrent calls lets one run', async () => {
      const [host, key, mark] = [await hub.host(era), freshMark(), freshMark()];
      const results = await Promise.all(Array.from({ length: 50 }, () => keyed(host, key, 'plain__write', { mark })));
      assert.equal(results.filter((result) => verdictOf(result) === 'duplicate').length, 49);
      assert.equal(timesSent(plain, mark), 1);
    });

    test('must be a string of up to 256 bytes', async () => {
      const [host, mark] = [await hub.host(era), freshMark()];
      for (const key of [7, { a: 1 }, mark.padEnd(257, 'x')])
        assertVerdict(await keyed(host, key, 'plain__write', { mark }), 'refused');
      assertVerdict(await keyed(host, mark.padEnd(256, 'x'), 'plain__write', { mark }), 'ran');
      assert.equal(timesSent(plain, mark), 1);
    });
  });
}

for (const [era, serverEra] of PAIRINGS) {
  test(`the later rounds of a ${era} host's call to a ${serverEra} server are not repeats`, async () => {
    const [host, server, mark] = [await hub.host(era, { capabilities: ANSWERS_ALL }), asking[serverEra], freshMark()];
    const steps = [{ ask: { one: form(mark) } }, { ask: { two: form(mark) } }];
    const play = (answer) => host.play(`${server.name}__play`, steps, { answer });
    let during;
    const first = await play(async () => {
      during ??= play();
      await hub.status();
      return filledIn();
    });
    assert.deepEqual(first.answers, { one: filledIn(), two: filledIn() });

    for (const repeat of [await during, await play()]) {
      assertRepeats(repeat.result, first.result);
      assert.deepEqual(repeat.questions, []);
    }
    assert.equal(timesSent(server, mark), serverEra === 'modern' ? 3 : 1);
  });
}

test('the default window is 10 minutes', async () => {
  await (await hub.host('modern')).text('plain__message', { mark: freshMark() });
  const { repeats } = await hub.json(['repeats', 'list', '--all']);
  const { first, expires, state } = repeats.find(({ tool }) => tool === 'plain__message');
  assert.deepEqual([state, Math.round((Date.parse(expires) - Date.parse(first)) / 60_000)], ['done', 10]);
});

test('after kill -9 a finished call is repeated from the store, and one in flight is unknown', async (t) => {
  const own = await startHub(t, { guarded: true });
  const server = await addOpenServer(own, 'fx', [], { risks: { hold: 'money', sleep: 'write', echo: 'write' } });
  await addRule(own, 'once', 'fx__request', '--within', '1h');
  await addRule(own, 'once', 'fx__sleep', '--within', '4s');
  const cases = [];
  for (const era of ERAS) {
    const [host, done, withKey, open, brief] = [await own.host(era), ...Array.from({ length: 4 }, freshMark)];
    const results = [await host.call('fx__request', { done }), await keyed(host, era, 'fx__echo', { text: withKey })];
    cases.push({ era, host, done, withKey, open, brief, results });
  }
  const start = performance.now();
  for (const { host, open, brief } of cases) {
    host.sendCall('fx__sleep', { ms: 600_000, text: brief });
    host.sendCall('fx__hold', { text: open });
  }
  for (const { open, brief } of cases) for (const mark of [open, brief]) await arrival(server, mark);
  await own.kill();
  await own.up();

  for (const { era, host, done, withKey, open, results } of cases) {
    assertRepeats(await host.call('fx__request', { done }), results[0]);
    assertRepeats(await keyed(host, era, 'fx__echo', { text: withKey }), results[1]);
    const repeats = await Promise.all(Array.from({ length: 50 }, () => host.call('fx__hold', { text: open })));
    const [id, ...others] = new Set(repeats.map(assertUnknown));
    assert.deepEqual(others, []);
    assert.deepEqual(
      [done, withKey, open].map((mark) => timesSent(server, mark)),
      [1, 1, 1],
    );

    await own.cli(['repeats', 'clear', id]);
    const again = host.sendCall('fx__hold', { text: open });
    await arrival(server, open, 2);
    await release(host, server);
    assertVerdict(await again.result(), 'ran');
  }

  for (const { host, brief } of cases) {
    await waitFor('the window of an unknown outcome to end', async () => {
      const call = host.sendCall('fx__sleep', { ms: 600_000, text: brief });
      await waitFor('an answer or the call', () => call.response || timesSent(server, brief) > 1);
      if (call.response) assertUnknown(call.response.result);
      return !call.response;
    });
    assert.ok(performance.now() - start >= 4000);
    assert.equal(timesSent(server, brief), 2);
  }
  await own.kill();
});
