// What a call needs, when its host, its session and its instance are on different nodes.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { freshMark, timesSent } from '../permissions/support/guards.mjs';
import { outcomeOf, textOf } from '../support/hosts.mjs';
import { ANSWERS_ALL, answerTo, filledIn, form, sample, SAMPLED } from '../support/questions.mjs';
import { ERAS, META, PAIRINGS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { assertRunsOn, instanceOf, sendJob, TAKES_TASKS, verdict, via } from './support/calls.mjs';
import { sharedCluster } from './support/cluster.mjs';

const UPDATED = 'notifications/resources/updated';

// The user's home is c. The servers `home-ERA` run there, and `any-ERA` are remotes that each node reaches by itself.
let user;
const servers = {};
const cluster = sharedCluster(async () => {
  for (const era of ERAS) {
    for (const [name, transport] of [[`home-${era}`, 'stdio'], [`any-${era}`, 'http']]) {
      const flags = ['--era', era, '--tasks', '--logging', '--prompt', 'greet', '--template', `${name}://doc/{id}`];
      servers[name] = await cluster.addFixture(name, flags, { transport });
    }
  }
  await cluster.addFixture('cut', [], { transport: 'http', settings: { 'max-text': '64B' } });
  await cluster.addFixture('own', [], { settings: { instances: 'per-session', changes: 'accept' } });
  [user] = await cluster.residents(c);
});
const [a, b, c] = cluster.nodes;
const hostAt = (node, era, options) => node.host(era, { token: user.token, capabilities: ANSWERS_ALL, ...options });
const arrival = (server, text) =>
  waitFor(`${text} at ${server.name}`, () => server.calls().find(({ params }) => params.arguments?.text === text));

describe('a legacy session', () => {
  test('works on every node that the balancer picks, with one instance', async () => {
    const host = await hostAt(cluster, 'legacy');
    const [nodes, pids] = [new Set(), new Set()];
    for (let turn = 0; turn < 3; turn++) {
      const exchange = host.sendCall('own__whoami');
      pids.add(JSON.parse(textOf(await exchange.result())).pid);
      nodes.add(cluster.nodeOf(exchange).name);
    }
    assert.deepEqual([[...nodes].sort(), pids.size], [['a', 'b', 'c'], 1]);
    assertRunsOn(c, await instanceOf(host, 'own'));
    assert.ok(!pids.has((await instanceOf(await hostAt(cluster, 'legacy'), 'own')).pid));
  });

  test('is ended for all nodes through any, and is unknown on each to another token', async () => {
    const host = await hostAt(a, 'legacy');
    const stranger = Object.assign(await cluster.host('legacy'), { session: host.session });
    for (const node of cluster.nodes) assert.equal(await verdict(via(node, stranger), 'any-legacy__echo'), 404);
    assert.ok((await via(b, host).http('DELETE').finished()).status < 300);
    for (const node of cluster.nodes) assert.equal(await verdict(via(node, host), 'any-legacy__echo'), 404);
  });
});

for (const [era, serverEra] of PAIRINGS) {
  describe(`a ${era} host and a ${serverEra} server`, () => {
    const name = `home-${serverEra}`;

    for (const placement of ['home', 'any']) {
      test(`with placement=${placement}, each question is answered through another node`, async () => {
        const [server, host] = [servers[`${placement}-${serverEra}`], await hostAt(a, era)];
        const [route, calls] = [[b, c, a], server.calls('play').length];
        const answer = (question) => via(route.shift(), host) && answerTo(question);
        const steps = [{ ask: { first: form() } }, { ask: { model: sample() } }, { ask: { last: form() } }];
        const { answers } = await host.play(`${server.name}__play`, steps, { answer });
        assert.deepEqual(answers, { first: filledIn(), model: SAMPLED, last: filledIn() });
        assert.equal(server.calls('play').length - calls, serverEra === 'legacy' ? 1 : 4);
      });
    }

    test('the official client answers questions behind the balancer', async () => {
      const client = await cluster.sdk(era, { token: user.token, capabilities: ANSWERS_ALL, answer: answerTo });
      const steps = [{ ask: { who: form() } }, { ask: { model: sample() } }];
      for (const tool of [`${name}__play`, `any-${serverEra}__play`]) {
        const result = await client.callTool({ name: tool, arguments: { steps } });
        assert.deepEqual(JSON.parse(textOf(result)), { who: filledIn(), model: SAMPLED });
      }
      await client.close();
    });

    test('progress and logs arrive while the call runs', async () => {
      const host = await hostAt(a, era);
      if (era === 'legacy') await via(c, host).send('logging/setLevel', { level: 'info' }).result();
      const steps = [{ progress: 1, message: 'begun' }, { log: 'error', data: 'noted' }, { hold: true }];
      const _meta = { progressToken: 'mine', ...(era === 'modern' && { [`${META}logLevel`]: 'info' }) };
      const call = via(b, host).send('tools/call', { name: `${name}__play`, arguments: { steps }, _meta });
      const { params } = await call.received('notifications/progress');
      assert.deepEqual([params.progressToken, params.message], ['mine', 'begun']);
      assert.equal((await call.received('notifications/message')).params.data, 'noted');
      assert.equal(call.response, undefined);
      await via(a, host).text(`${name}__release`);
      assert.equal(textOf(await call.result()), '{}');
    });

    test('a cancellation reaches the server', async () => {
      const [server, host, text] = [servers[name], await hostAt(a, era), freshMark()];
      const call = via(b, host).sendCall(`${name}__hold`, { text }, { id: 'regretted' });
      const { id } = await arrival(server, text);
      await via(c, host).cancel(call, 'regretted');
      const isNamed = ({ params }) => params.requestId === id;
      await waitFor('the cancellation', () => server.received('notifications/cancelled').some(isNamed));
    });

    test('a subscription gets its updates, and ends with its last host', async () => {
      const [server, host, uri] = [servers[name], await hostAt(a, era), `${name}://doc/of-${era}`];
      const stream = await server.subscribedBy(uri, () => via(b, host).watch(uri));
      await via(c, user.host).text(`${name}__touch`, { uri });
      assert.equal((await stream.received(UPDATED)).params.uri, uri);
      if (era === 'legacy') await via(c, host).send('resources/unsubscribe', { uri }).result();
      else stream.close();
      await waitFor('the subscription to end', () => server.subscriptions(uri, 'unsubscribed') > 0);
    });

    test('prompts and resources are forwarded too', async () => {
      const [host, uri] = [await hostAt(a, era), `${name}://doc/1`];
      for (const request of [['resources/read', { uri }], ['prompts/get', { name: `${name}__greet` }]]) {
        const forwarded = await via(b, host).send(...request).result();
        assert.deepEqual(forwarded, await via(c, host).send(...request).result());
      }
    });
  });
}

for (const era of ERAS) {
  describe(`for a ${era} host`, () => {
    for (const name of [`home-${era}`, `any-${era}`]) {
      test(`a task of ${name} is followed on every node, and cancelled on another`, async () => {
        const host = await hostAt(a, era, { capabilities: TAKES_TASKS[era] });
        const request = (node, verb, taskId) => via(node, host).send(`tasks/${verb}`, { taskId }).result();
        const start = async (text) => {
          const result = await sendJob(via(a, host), name, { text }).result();
          return (result.task ?? result).taskId;
        };
        const [kept, dropped] = [await start('kept'), await start('dropped')];
        for (const node of cluster.nodes) assert.equal((await request(node, 'get', kept)).status, 'working');
        await request(b, 'cancel', dropped);
        assert.equal((await request(c, 'get', dropped)).status, 'cancelled');
        await via(a, host).text(`${name}__release`);
        const output = era === 'legacy' ? await request(b, 'result', kept) : (await request(b, 'get', kept)).result;
        assert.equal(textOf(output), 'kept');
      });
    }

    test('the pages of a cut text are read on any node, by its caller alone', async () => {
      const [host, text] = [await hostAt(a, era), Array.from({ length: 50 }, (_, index) => `word${index}`).join(' ')];
      const first = await host.call('cut__echo', { text });
      const [{ id, pages }, parts] = [first._meta['mcphub/more'], [first.content[0].text]];
      assert.ok(pages > 3);
      assert.equal((await via(b, await cluster.host(era)).call('mcphub_read_more', { id, page: 2 })).isError, true);
      for (let page = 2; page <= pages; page++) {
        const { content } = await via(cluster.nodes[page % 3], host).call('mcphub_read_more', { id, page });
        parts.push(content.at(-2).text);
      }
      assert.equal(parts.join(''), text);
    });

    test('a tool that an instance adds on its node is announced on another', async () => {
      const host = await hostAt(a, era);
      const stream = await via(b, host).listen();
      await via(c, host).text('own__grow', { tool: era });
      await stream.received('notifications/tools/list_changed');
      await waitFor('the new tool', async () => (await via(a, host).toolNames('own')).includes(`own__${era}`));
    });
  });
}

test('an answer is taken once, whichever nodes get it', async () => {
  const [host, mark] = [await hostAt(a, 'modern'), freshMark()];
  const params = { name: 'any-modern__play', arguments: { steps: [{ ask: { who: form() } }] } };
  const { requestState } = await host.send('tools/call', params).result();
  const retry = { ...params, requestState, inputResponses: { who: filledIn(mark) } };
  const replies = await Promise.all(cluster.nodes.map((node) => via(node, host).send('tools/call', retry).finished()));
  assert.deepEqual(replies.map(({ response }) => response.error?.code).sort(), [-32602, -32602, undefined]);
  assert.equal(timesSent(servers['any-modern'], mark), 1);
});

test('forwarding keeps the bytes of arguments and results, and takes large ones', async () => {
  const host = via(a, user.host);
  const args = '{"sum":1.10,"large":123456789012345678901234567890,"text":"\\u00e9"}';
  assert.ok((await host.text('home-modern__request', args)).includes(args));
  const raw = host.sendCall('home-legacy__raw', { result: `{"content":[],"structuredContent":${args}}` });
  assert.ok((await raw.finished()).text.includes(args), raw.text);
  const text = 'é'.repeat(3_000_000);
  assert.ok((await host.text('home-legacy__echo', { text })) === text);
});

test('large and small forwarded results that come together each reach their own call', async () => {
  const host = via(a, user.host);
  const texts = [600_000, 10, 262_000, 2_000_000, 100].map((size, index) => String(index).repeat(size));
  const echoes = await Promise.all(texts.map((text) => host.text('home-modern__echo', { text })));
  assert.ok(echoes.every((echo, index) => echo === texts[index]));
});

test('small notifications behind a large one are all forwarded, in order', async () => {
  const small = Array.from({ length: 60 }, (_, index) => `note-${index}`);
  const steps = ['x '.repeat(150_000), ...small].map((data) => ({ log: 'error', data }));
  const params = { name: 'home-modern__play', arguments: { steps }, _meta: { [`${META}logLevel`]: 'info' } };
  const { text } = await (await hostAt(a, 'modern')).send('tools/call', params).finished();
  assert.deepEqual(text.match(/note-\d+/g), small);
});

test('a crash during a forwarded call gives an unknown outcome, and the next call a new instance', async () => {
  const host = via(a, user.host);
  const { pid } = await instanceOf(host, 'home-legacy');
  assert.equal(outcomeOf(await host.call('home-legacy__exit')), 'unknown');
  const next = await instanceOf(host, 'home-legacy');
  assert.notEqual(next.pid, pid);
  assertRunsOn(c, next);
});
