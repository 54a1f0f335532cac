// The raw messages of a call, as the playground shows them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { freshMark, MASK, ruleDuring } from '../permissions/support/guards.mjs';
import { sharedHub } from '../support/hub.mjs';
import { apiOf } from './support/api.mjs';

const ERAS = ['legacy', 'modern'];

let api;
const hub = sharedHub(async () => {
  for (const era of ERAS) await hub.addFixture(era, ['--era', era, '--logging']);
  api = await apiOf(hub);
});

/** The response, with its messages parsed. */
async function call(name, args) {
  const fields = { name, arguments: JSON.stringify(args), withMessages: true };
  const response = await api.call('GatewayService/CallTool', fields);
  return { ...response, messages: response.messages.map((text) => JSON.parse(text)) };
}

for (const era of ERAS) {
  test(`they are the request, a ${era} server's progress and logs in their order, and the response`, async () => {
    const mark = freshMark();
    const steps = [{ progress: 1, message: mark }, { log: 'warning', data: 'careful' }, { progress: 2 }];
    const { messages, result, call: id } = await call(`${era}__play`, { steps });
    const [request, first, log, second, response, ...rest] = messages;
    assertHas(request, { jsonrpc: '2.0', method: 'tools/call' });
    assertHas(request.params, { name: `${era}__play`, arguments: { steps } });
    const { progressToken } = request.params._meta;
    assert.deepEqual([first.method, first.params], ['notifications/progress', { progressToken, ...steps[0] }]);
    assert.deepEqual([log.method, log.params.data, second.params.progress], ['notifications/message', 'careful', 2]);
    assert.deepEqual([response.id, rest], [request.id, []]);
    assertHas(response.result, { ...JSON.parse(result), resultType: 'complete' });
    assert.equal((await recordsWith(hub, mark)).at(-1).call, id);
  });
}

test('only the first 200 notifications are kept', async () => {
  const { messages } = await call('legacy__progress', { steps: 230, ms: 1 });
  assert.equal(messages.length, 202);
  assert.equal(messages[1].params.progress, 1);
  assert.ok(messages.at(-1).result);
});

test('a JSON-RPC error is among them, and fails the RPC only if they are not asked for', async () => {
  const args = { steps: [{ error: { code: 4001, message: 'out of stock' } }] };
  const { outcome, result, messages } = await call('legacy__play', args);
  assert.deepEqual([outcome, result, messages.at(-1).error], ['error', '', args.steps[0].error]);
  const error = await api.error('GatewayService/CallTool', { name: 'legacy__play', arguments: JSON.stringify(args) });
  assert.match(`${error.message} ${error.cause}`, /out of stock/);

  const unknown = await call('legacy__absent', {});
  assert.deepEqual([unknown.outcome, unknown.messages.at(-1).error.code], ['refused', -32602]);
});

test('what a rule masks is masked in them too', async (t) => {
  await ruleDuring(t, hub, 'redact', 'legacy', '--kind', 'email');
  const address = 'dana@example.com';
  const { messages } = await call('legacy__play', {
    steps: [
      { progress: 1, message: address },
      { log: 'error', data: address },
    ],
  });
  assert.deepEqual([messages[1].params.message, messages[2].params.data], [MASK, MASK]);
  assert.equal((await call('legacy__echo', { text: address })).messages[1].result.content[0].text, MASK);
});

test('numbers keep their digits', async () => {
  const fields = { name: 'legacy__request', arguments: '{"id":12345678901234567890,"price":1.10}', withMessages: true };
  const { messages } = await api.call('GatewayService/CallTool', fields);
  assert.ok(messages[0].includes(fields.arguments), messages[0]);
});
