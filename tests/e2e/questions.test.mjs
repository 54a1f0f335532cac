// Elicitation and sampling, in every pairing of eras.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { outcomeOf, textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { ANSWERS_ALL, answerTo, filledIn, form, link, sample, SAMPLED } from './support/questions.mjs';
import { ERAS } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const SERVERS = [...ERAS.flatMap((era) => [[era, 'stdio'], [era, 'http']]), ['legacy', 'sse']];
const servers = {};
const hub = sharedHub(async () => {
  for (const [era, transport] of SERVERS) {
    const name = `${era}-${transport}`;
    servers[name] = await hub.addFixture(name, ['--era', era, '--prompt', 'play'], { transport });
  }
});
const able = (era) => hub.host(era, { capabilities: ANSWERS_ALL });

for (const [serverEra, transport] of SERVERS) {
  const name = `${serverEra}-${transport}`;
  const tool = `${name}__play`;

  for (const era of ERAS) {
    describe(`a ${serverEra} server on ${transport} and a ${era} host`, () => {
      test("a form is asked under the server's name, and its answer returned", async () => {
        const { questions, answers } = await (await able(era)).play(tool, [{ ask: { who: form('Who?') } }]);
        assert.deepEqual(questions.map(({ params }) => params), [form(`[${name}] Who?`).params]);
        assert.deepEqual(answers, { who: filledIn() });
      });

      test('a link is asked in the form of the revision', async () => {
        const { questions, answers } = await (await able(era)).play(tool, [{ ask: { login: link(serverEra) } }]);
        const { mode, message, url } = questions[0].params;
        assert.deepEqual([mode, message, url], ['url', `[${name}] Sign in`, link().params.url]);
        assert.deepEqual(answers, { login: { action: 'accept' } });
      });

      test('questions that come together or in turn each get their own answer, in one call', async () => {
        const answer = (question) => (question.params.message ? filledIn(question.params.message.at(-1)) : SAMPLED);
        const steps = [{ ask: { a: form('a'), b: form('b'), model: sample() } }, { ask: { c: form('c') } }];
        const calls = servers[name].calls().length;
        const { questions, answers } = await (await able(era)).play(tool, steps, { answer });
        assert.deepEqual(answers, { a: filledIn('a'), b: filledIn('b'), c: filledIn('c'), model: SAMPLED });
        assert.deepEqual(questions.find(({ method }) => method === sample().method).params, sample().params);
        assert.equal(questions.length, 4);
        assert.equal(servers[name].calls().length - calls, serverEra === 'legacy' ? 1 : 3);
      });

      test('a refusal by the user is passed on, also for a prompt', async () => {
        const params = { name: tool, arguments: { steps: JSON.stringify([{ ask: { who: form() } }]) } };
        const { result } = await (await able(era)).converse('prompts/get', params, () => ({ action: 'decline' }));
        assert.deepEqual(JSON.parse(result.messages[0].content.text), { who: { action: 'decline' } });
      });

      test('the official client answers', async () => {
        const client = await hub.sdk(era, { capabilities: ANSWERS_ALL, answer: answerTo });
        const steps = [{ ask: { who: form(), login: link(serverEra) } }, { ask: { model: sample() } }];
        const answers = JSON.parse(textOf(await client.callTool({ name: tool, arguments: { steps } })));
        assert.deepEqual(answers, { who: filledIn(), login: { action: 'accept' }, model: SAMPLED });
      });

      test('a question that the host cannot take is not asked, and the call fails', async () => {
        for (const [capabilities, question, lacking] of [
          [{}, form(), 'elicitation'],
          [{ elicitation: {} }, link(serverEra), 'elicitation'],
          [{ elicitation: { url: {} } }, form(), 'elicitation'],
          [{ elicitation: {} }, sample(), 'sampling'],
        ]) {
          const { questions, failed, error } = await (
            await hub.host(era, { capabilities })
          ).play(tool, [{ ask: { question } }]);
          assert.deepEqual({ questions, failed }, { questions: [], failed: true }, JSON.stringify(capabilities));
          if (era === 'legacy') assert.notEqual(error?.code, -32021);
          else
            assert.deepEqual([error?.code, Object.keys(error?.data?.requiredCapabilities ?? {})], [-32021, [lacking]]);
        }
      });

      if (serverEra === 'legacy') {
        test('a call that does without the refused question succeeds', async () => {
          const { answers } = await (await hub.host(era)).play(tool, [{ ask: { who: form() }, optional: true }]);
          assert.deepEqual(answers, { who: 'refused' });
        });
      }
    });
  }
}

test('a modern server is offered what the host can take', async () => {
  for (const era of ERAS) {
    for (const capabilities of [{}, { sampling: {} }]) {
      await (await hub.host(era, { capabilities })).text('modern-stdio__echo');
      const { _meta } = servers['modern-stdio'].calls('echo').at(-1).params;
      assert.deepEqual(_meta['io.modelcontextprotocol/clientCapabilities'], capabilities);
    }
  }
});

test('a host is not asked in a way that its revision lacks', async () => {
  for (const [revision, question] of [['2025-03-26', () => form()], ['2025-06-18', link]]) {
    const host = await hub.host('legacy', { revision, capabilities: ANSWERS_ALL });
    for (const era of ERAS) {
      const { questions, failed } = await host.play(`${era}-stdio__play`, [{ ask: { question: question(era) } }]);
      assert.deepEqual({ questions, failed }, { questions: [], failed: true }, `${revision} ${era}`);
    }
  }
});

test("a legacy host's error reaches a legacy server, and fails a modern server's call", async () => {
  const host = await able('legacy');
  const error = { code: -1, message: 'The user said no' };
  const onMessage = ({ id, method }) => method && host.http('POST', JSON.stringify({ jsonrpc: '2.0', id, error }));
  const told = JSON.parse(await host.text('legacy-stdio__ask', sample(), { onMessage }));
  assert.deepEqual(told.error, error);

  const { response } = await host
    .sendCall('modern-stdio__play', { steps: [{ ask: { model: sample() } }] }, { onMessage })
    .finished();
  assert.ok(response.error || response.result.isError, JSON.stringify(response));
});

for (const serverEra of ERAS) {
  test(`only the session that was asked can answer a ${serverEra} server`, async () => {
    const [host, other] = [await able('legacy'), await able('legacy')];
    const answer = async ({ id }) => {
      await other.respond(id, filledIn('Mallory')).finished();
      return filledIn();
    };
    const { answers } = await host.play(`${serverEra}-stdio__play`, [{ ask: { who: form() } }], { answer });
    assert.deepEqual(answers, { who: filledIn() });
  });

  test(`the time that a person takes does not count against a ${serverEra} server's timeout`, async () => {
    const name = `hasty-${serverEra}`;
    await hub.addFixture(name, ['--era', serverEra], { settings: { timeout: '1s' } });
    const answer = async () => {
      const start = performance.now();
      await waitFor('the timeout to pass', () => performance.now() - start > 1500);
      return filledIn();
    };
    await Promise.all(
      ERAS.map(async (era) => {
        const host = await hub.host(era, { capabilities: ANSWERS_ALL, token: await hub.user(`${name}-${era}`) });
        assert.deepEqual((await host.play(`${name}__play`, [{ ask: { who: form() } }], { answer })).answers, {
          who: filledIn(),
        });
      }),
    );
  });
}

test('a legacy host that cancels while it is asked cancels the call at a legacy server', async () => {
  const server = await hub.addFixture('interrupted');
  const host = await able('legacy');
  const call = host.sendCall('interrupted__play', { steps: [{ ask: { who: form() } }] }, { id: 'asked' });
  await call.received('elicitation/create');
  await host.cancel(call, 'asked');
  assert.equal((await server.waitForMessage('notifications/cancelled')).params.requestId, server.calls()[0].id);
  await call.finished();
});

describe("a legacy server's demand for a link", () => {
  const error = { code: -32042, message: 'Sign in first', data: { elicitations: [link('legacy').params] } };
  const params = { name: 'legacy-stdio__play', arguments: { steps: [{ error }] } };

  test('reaches a legacy host as that error', async () => {
    const { code, data } = await (await able('legacy')).error('tools/call', params);
    assert.deepEqual([code, data.elicitations[0].url], [-32042, link().params.url]);
  });

  test('reaches a modern host as a question, and the retry calls the server again', async () => {
    const host = await able('modern');
    const { resultType, inputRequests, requestState } = await host.send('tools/call', params).result();
    const [[key, { method, params: asked }]] = Object.entries(inputRequests);
    assert.deepEqual(
      [resultType, method, asked.mode, asked.url],
      ['input_required', 'elicitation/create', 'url', link().params.url],
    );

    const calls = servers['legacy-stdio'].calls().length;
    await host
      .send('tools/call', { ...params, requestState, inputResponses: { [key]: { action: 'accept' } } })
      .finished();
    const [again] = servers['legacy-stdio'].calls().slice(calls);
    assert.deepEqual([again.params.requestState, again.params.inputResponses], [undefined, undefined]);
  });

  test('is a missing capability for a modern host that takes no links', async () => {
    assert.equal((await (await hub.host('modern')).error('tools/call', params)).code, -32021);
  });
});

for (const era of ERAS) {
  test(`a ${era} host is asked 64 questions at once, and more fail the call`, async () => {
    const host = await able(era);
    const ask = (length) => Object.fromEntries(Array.from({ length }, (_, index) => [`q${index}`, form()]));
    assert.equal(Object.keys((await host.play('modern-stdio__play', [{ ask: ask(64) }])).answers).length, 64);

    const { questions, failed, result } = await host.play('modern-stdio__play', [{ ask: ask(65) }]);
    assert.deepEqual([questions.length, failed], [0, true]);
    assert.match(textOf(result), /more than 64 questions/);
  });
}

for (const serverEra of ERAS) {
  test(`removing a remote ${serverEra} server while it asks gives a legacy host an unknown outcome`, async () => {
    const name = `removed-${serverEra}`;
    await hub.addFixture(name, ['--era', serverEra], { transport: 'http' });
    const host = await able('legacy');
    const call = host.sendCall(`${name}__play`, { steps: [{ ask: { who: form() } }] });
    const { id } = await call.received('elicitation/create');
    await hub.cli(['remove', name]);
    // No request is open at a modern server, so only the answer finds it gone.
    if (serverEra === 'modern') await host.respond(id, filledIn()).finished();
    assert.equal(outcomeOf(await call.result()), 'unknown');
    assert.doesNotMatch(call.text, /Unknown tool/);
  });
}
