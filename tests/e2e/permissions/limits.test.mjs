// Rate limits, judged by what the server received.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { sharedHub } from '../support/hub.mjs';
import { ANSWERS_ALL, filledIn, form } from '../support/questions.mjs';
import { ERAS, PAIRINGS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  addMember,
  addOpenServer,
  addRule,
  assertVerdict,
  CAN_APPROVE,
  choosing,
  freshMark,
  ruleDuring,
  timesSent,
  verdictOf,
} from './support/guards.mjs';

// Each test limits a tool of its own, and each era of host has a server of its own.
const TOOLS = [
  'hourly',
  'shared',
  'burst',
  'sliding',
  'waiting',
  'pair_a',
  'pair_b',
  'some',
  'gated',
  'queued',
  'lifted',
];
const servers = {};
let member;
const hub = sharedHub(
  async () => {
    for (const era of ERAS) {
      const flags = ['--era', era, '--prompt', 'greet', '--template', `${era}://{id}`];
      servers[era] = await addOpenServer(hub, era, [...flags, ...TOOLS.flatMap((tool) => ['--tool', tool])]);
    }
    member = await addMember(hub, 'member', '--group', 'interns');
  },
  { guarded: true },
);

/** The seconds that a refusal says to wait. */
function waitIn(refusal) {
  const text = assertVerdict(refusal, 'refused');
  const [, time] = text.match(/Try again in ((?:\d+[hms] ?)+)\b/) ?? assert.fail(`no time to wait in: ${text}`);
  const parts = [...time.matchAll(/(\d+)([hms])/g)];
  return parts.reduce((sum, [, count, unit]) => sum + count * { h: 3600, m: 60, s: 1 }[unit], 0);
}

async function verdicts(count, call) {
  const seen = [];
  while (seen.length < count) seen.push(verdictOf(await call()));
  return seen;
}

for (const era of ERAS) {
  describe(`a limit, for a ${era} host,`, () => {
    const sent = (tool) => servers[era].calls(tool).length;

    test('refuses the call past it unsent, with the time to wait', async () => {
      await addRule(hub, 'limit', `${era}__hourly`, '3/h');
      const host = await hub.host(era);
      assert.deepEqual(await verdicts(3, () => host.call(`${era}__hourly`)), ['ran', 'ran', 'ran']);
      const refusal = await host.call(`${era}__hourly`);
      assert.equal(refusal.isError, true);
      assert.ok(waitIn(refusal) > 3500 && waitIn(refusal) <= 3600, JSON.stringify(refusal));
      assert.equal(sent('hourly'), 3);
      await host.text(`${era}__whoami`);
    });

    test('is one count for all clients and routes of a user, and another for each other user', async () => {
      await addRule(hub, 'limit', `${era}__shared`, '3/1h');
      const host = await hub.host(era);
      const direct = await hub.host(era, { token: await hub.token(`second-${era}`), path: `/servers/${era}/mcp` });
      await host.text(`${era}__shared`);
      await direct.text('shared');
      await hub.cli(['call', `${era}__shared`]);
      waitIn(await host.call(`${era}__shared`));
      waitIn(await direct.call('shared'));
      const { status, stdout, stderr } = await hub.run(['call', `${era}__shared`, '--yes']);
      assert.equal(status, 1);
      assert.match(stdout + stderr, /Try again in/);
      assert.equal(sent('shared'), 3);

      const other = await hub.host(era, { token: member.token });
      assert.deepEqual(await verdicts(4, () => other.call(`${era}__shared`)), ['ran', 'ran', 'ran', 'refused']);
    });

    test('lets exactly its number of 50 concurrent calls through', async () => {
      await addRule(hub, 'limit', `${era}__burst`, '7/1h');
      const host = await hub.host(era);
      const results = await Promise.all(Array.from({ length: 50 }, () => host.call(`${era}__burst`)));
      assert.equal(results.filter((result) => verdictOf(result) === 'refused').length, 43);
      assert.equal(sent('burst'), 7);
    });

    test('holds in every stretch of its length, and refusals do not use it up', async () => {
      await addRule(hub, 'limit', `${era}__sliding`, '2/600ms');
      const host = await hub.host(era);
      const passes = [];
      await waitFor('six calls to pass', async () => {
        // With the second call late in the first window, a count that is merely reset would let the fourth in early.
        if (passes.length === 1 && performance.now() - passes[0].end < 400) return false;
        const start = performance.now();
        if (verdictOf(await host.call(`${era}__sliding`)) === 'ran') passes.push({ start, end: performance.now() });
        return passes.length === 6;
      });
      for (let at = 2; at < 6; at++) assert.ok(passes[at].end - passes[at - 2].start >= 595, JSON.stringify(passes));
      assert.equal(sent('sliding'), 6);
    });

    test('lets a call through after the time that it named', async () => {
      await addRule(hub, 'limit', `${era}__waiting`, '1/1500ms');
      const host = await hub.host(era);
      const refusal = await waitFor('a refusal', async () => {
        const result = await host.call(`${era}__waiting`);
        return result.isError && result;
      });
      assert.ok(waitIn(refusal) <= 2);
      await delay(waitIn(refusal) * 1000);
      assertVerdict(await host.call(`${era}__waiting`), 'ran');
    });

    test('on a glob is one count, which a call that another limit refuses leaves alone', async () => {
      await addRule(hub, 'limit', `${era}__pair_*`, '3/1h');
      await addRule(hub, 'limit', `${era}__pair_a`, '1/1h');
      const host = await hub.host(era);
      assert.deepEqual(await verdicts(3, () => host.call(`${era}__pair_a`)), ['ran', 'refused', 'refused']);
      assert.deepEqual(await verdicts(3, () => host.call(`${era}__pair_b`)), ['ran', 'ran', 'refused']);
      assert.deepEqual([sent('pair_a'), sent('pair_b')], [1, 2]);
    });

    test('for a group leaves others alone', async () => {
      await addRule(hub, 'limit', `${era}__some`, '1/1h', '--group', 'interns');
      const [owner, intern] = [await hub.host(era), await hub.host(era, { token: member.token })];
      assert.deepEqual(await verdicts(2, () => owner.call(`${era}__some`)), ['ran', 'ran']);
      assert.deepEqual(await verdicts(2, () => intern.call(`${era}__some`)), ['ran', 'refused']);
      assert.equal(sent('some'), 3);
    });

    test('on a server counts prompts and reads too, and not lists', async (t) => {
      await ruleDuring(t, hub, 'limit', era, '3/1h');
      const [host, mark] = [await hub.host(era), freshMark()];
      const requests = [
        ['prompts/get', { name: `${era}__greet`, arguments: { topic: mark } }],
        ['resources/read', { uri: `${era}://${mark}` }],
      ];
      await Promise.all([host.tools(), host.prompts(), host.uris()]);
      for (const request of requests) await host.send(...request).result();
      await host.text(`${era}__request`, { mark });
      for (const request of requests) waitIn(await host.error(...request));
      waitIn(await host.call(`${era}__request`, { mark }));
      assert.equal(timesSent(servers[era], mark), 3);
      assert.ok((await host.toolNames(era)).includes(`${era}__request`));
    });

    test('does not count repeats, invalid calls or calls that could not be sent, and still answers a repeat', async () => {
      await addRule(hub, 'limit', `${era}__echo`, '2/1h');
      await addRule(hub, 'once', `${era}__echo`, '--within', '1h');
      const host = await hub.host(era);
      const call = async (text) => verdictOf(await host.call(`${era}__echo`, { text }));
      await hub.cli(['stop', era]);
      const seen = [await call('unsent')];
      await hub.cli(['start', era]);
      for (const text of ['one', 'one', 7, 'two', 'three', 'one']) seen.push(await call(text));
      assert.deepEqual(seen, ['error', 'ran', 'duplicate', 'refused', 'ran', 'refused', 'duplicate']);
      assert.equal(sent('echo'), 2);
    });

    test('counts an approved call once and a declined one not at all, and asks nobody in vain', async () => {
      await addRule(hub, 'limit', `${era}__gated`, '2/1h');
      await addRule(hub, 'ask', `${era}__gated`);
      const host = await hub.host(era, CAN_APPROVE);
      const seen = [];
      for (const choice of ['no', 'once', 'once', 'once']) {
        const { result, questions } = await host.converse('tools/call', { name: `${era}__gated` }, choosing(choice));
        seen.push(`${verdictOf(result)} ${questions.length}`);
      }
      assert.deepEqual(seen, ['refused 1', 'ran 1', 'ran 1', 'refused 0']);
      assert.equal(sent('gated'), 2);
    });

    test('holds for calls that waited for approval at the same time', async () => {
      await addRule(hub, 'limit', `${era}__queued`, '2/1h');
      await addRule(hub, 'ask', `${era}__queued`);
      const host = await hub.host(era, CAN_APPROVE);
      let settled = 0;
      const call = async (_, number) => {
        let asked = false;
        const { result } = await host.converse(
          'tools/call',
          { name: `${era}__queued`, arguments: { number } },
          async () => {
            asked = true;
            settled++;
            await waitFor('every call to be asked about or refused', () => settled === 5);
            return choosing('once')();
          },
        );
        if (!asked) settled++;
        return verdictOf(result);
      };
      const seen = await Promise.all(Array.from({ length: 5 }, call));
      assert.deepEqual(seen.sort(), ['ran', 'ran', 'refused', 'refused', 'refused']);
      assert.equal(sent('queued'), 2);
    });

    test('keeps its count when other rules change, and ends when it is removed', async (t) => {
      const id = await addRule(hub, 'limit', `${era}__lifted`, '1/1h');
      const host = await hub.host(era);
      await host.text(`${era}__lifted`);
      await ruleDuring(t, hub, 'allow', `${era}__lifted`);
      waitIn(await host.call(`${era}__lifted`));
      await hub.cli(['rules', 'remove', id]);
      await host.text(`${era}__lifted`);
      assert.equal(sent('lifted'), 2);
    });
  });
}

for (const [index, [era, serverEra]] of PAIRINGS.entries()) {
  test(`the later rounds of a ${era} host's call to a ${serverEra} server are free`, async (t) => {
    await ruleDuring(t, hub, 'limit', `${serverEra}__play`, `2/${index + 1}h`);
    const host = await hub.host(era, { capabilities: ANSWERS_ALL });
    const play = () => host.play(`${serverEra}__play`, [{ ask: { one: form() } }, { ask: { two: form() } }]);
    for (let call = 0; call < 2; call++) assert.deepEqual((await play()).answers, { one: filledIn(), two: filledIn() });
    waitIn((await play()).result);
  });
}

test('a rate that makes no sense is refused, and adds no rule', async () => {
  const rules = await hub.json(['rules', 'list']);
  for (const rate of ['5', '0/1m', '5/0s', 'five/1m', '5/soon', '1.5/1m', '99999999999999999999/1m'])
    await hub.fails(['limit', 'legacy', rate]);
  assert.deepEqual(await hub.json(['rules', 'list']), rules);
});
