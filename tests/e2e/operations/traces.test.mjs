// W3C trace context on its way to servers, and the hub's spans.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { freshMark, ruleDuring } from '../permissions/support/guards.mjs';
import { sharedHub } from '../support/hub.mjs';
import { ANSWERS_ALL, form } from '../support/questions.mjs';
import { Collector, SPAN_KIND_SERVER, STATUS_ERROR } from './support/collector.mjs';
import { newParent, tracedCall } from './support/traces.mjs';

const ERAS = ['legacy', 'modern'];
const STATE = 'one=a1,two=b2';
const [TRACE, SPAN] = ['0af7651916cd43dd8448eb211c80319c', '00f067aa0ba902b7'];
/** The value in the example of MCP's SEP-414, which puts trace context in `_meta`. */
const EXAMPLE = `00-${TRACE}-${SPAN}-01`;
const INVALID = [
  'none',
  `00-${'0'.repeat(32)}-${SPAN}-01`,
  `00-${TRACE}-${'0'.repeat(16)}-01`,
  `ff-${TRACE}-${SPAN}-01`,
  `${EXAMPLE}-more`,
  EXAMPLE.toUpperCase(),
  EXAMPLE.slice(0, -1),
];

const [servers, hosts] = [{}, {}];
const hub = sharedHub(async () => {
  const token = await hub.user('dana');
  for (const era of ERAS) {
    hosts[era] = await hub.host(era, { token, capabilities: ANSWERS_ALL });
    for (const transport of ['stdio', 'http']) {
      const flags = ['--era', era, '--prompt', 'greet', '--resource', `file:///${era}-${transport}`];
      servers[`${era}-${transport}`] = await hub.addFixture(`${era}-${transport}`, flags, { transport });
    }
  }
});

const contextIn = ({ traceparent, tracestate } = {}) => ({ traceparent, tracestate });
const NONE = contextIn();

/** Makes a call. Returns the context that the server got in `_meta`, and the one in its headers if it has any. */
async function received(host, name, _meta, headers) {
  const text = freshMark();
  await host.send('tools/call', { name: `${name}__echo`, arguments: { text }, _meta }, { headers }).result();
  const server = servers[name];
  const { params } = server.calls('echo').find((call) => call.params.arguments.text === text);
  const post = server.requests?.find(({ body }) => body.includes(text));
  return { inMeta: contextIn(params._meta), inHeaders: post && contextIn(post.headers), meta: params._meta };
}

/** Like `received`, where both must be the same. */
async function carried(...args) {
  const { inMeta, inHeaders = inMeta } = await received(...args);
  assert.deepEqual(inHeaders, inMeta);
  return inMeta;
}

/** Every host with every server. */
const pairs = () => Object.values(hosts).flatMap((host) => Object.keys(servers).map((name) => [host, name]));

describe('without a collector', () => {
  test("a host's context reaches each kind of server unchanged, from _meta or from headers", async () => {
    const context = { traceparent: EXAMPLE, tracestate: STATE };
    for (const pair of pairs()) {
      assert.deepEqual(await carried(...pair, context), context, pair[1]);
      assert.deepEqual(await carried(...pair, undefined, context), context, pair[1]);
      assert.deepEqual(await carried(...pair), NONE, pair[1]);
    }
  });

  test('_meta counts before headers, and its baggage is passed on', async () => {
    const headers = { traceparent: newParent().traceparent, tracestate: STATE };
    const got = await received(hosts.modern, 'modern-http', { traceparent: EXAMPLE, baggage: 'team=eng' }, headers);
    const expected = contextIn({ traceparent: EXAMPLE });
    assert.deepEqual([got.inMeta, got.inHeaders, got.meta.baggage], [expected, expected, 'team=eng']);
  });

  test('an invalid one fails no call, and is put in no header', async () => {
    for (const traceparent of INVALID) {
      assert.deepEqual(await carried(hosts.modern, 'modern-http', {}, { traceparent, tracestate: STATE }), NONE);
    }
    for (const traceparent of [...INVALID, `${EXAMPLE}\r\nX-Injected: 1`, 5]) {
      assert.deepEqual((await received(hosts.modern, 'modern-http', { traceparent })).inHeaders, NONE);
    }
    const broken = { traceparent: EXAMPLE, tracestate: 'one=a\r\nX-Injected: 1' };
    assert.deepEqual((await received(hosts.modern, 'modern-http', broken)).inHeaders, {
      ...NONE,
      traceparent: EXAMPLE,
    });
    assert.ok(!servers['modern-http'].requests.some(({ headers }) => 'x-injected' in headers));
  });
});

describe('with a collector', () => {
  const collector = new Collector();
  before(async () => hub.configure({ 'otlp-endpoint': (await collector.listen()).url }));
  after(() => collector.stop());

  const spanOf = async (traceId) => (await collector.spansOf(traceId))[0];
  /** Waits until the span of every call so far has come. */
  const settled = async () => spanOf(await tracedCall(hosts.modern, 'modern-stdio__echo'));

  test("the hub's span is the child of the host's, and the parent that each kind of server sees", async () => {
    const check = async (pair, inHeaders) => {
      const { traceId, spanId, traceparent } = newParent();
      const given = { traceparent, tracestate: STATE };
      const context = await carried(...pair, ...(inHeaders ? [undefined, given] : [given]));
      const span = await spanOf(traceId);
      assertHas(span, { parentSpanId: spanId, traceState: STATE });
      assert.notEqual(span.spanId, spanId);
      assert.deepEqual(context, { traceparent: `00-${traceId}-${span.spanId}-01`, tracestate: STATE });
    };
    await Promise.all(pairs().flatMap((pair) => [check(pair, false), check(pair, true)]));
  });

  test('a call with no context, or an invalid one, begins a trace', async () => {
    const check = async (traceparent) => {
      const context = await carried(hosts.legacy, 'legacy-http', traceparent && { traceparent, tracestate: STATE });
      const [, traceId, spanId] = context.traceparent.split('-');
      const span = await spanOf(traceId);
      assert.deepEqual([span.spanId, span.parentSpanId || '', context.tracestate], [spanId, '', undefined]);
      return traceId;
    };
    const traces = await Promise.all([undefined, undefined, ...INVALID].map(check));
    assert.equal(new Set([TRACE, ...traces]).size, traces.length + 1);
  });

  test('a parent that is not sampled is carried, and neither it nor a list gives a span', async () => {
    const [unsampled, listing] = [newParent('00'), newParent()];
    const context = contextIn(unsampled);
    assert.deepEqual(await carried(hosts.modern, 'modern-http', context), context);
    await hosts.modern.send('tools/list', { _meta: contextIn(listing) }).result();
    await settled();
    assert.ok(!collector.spans.some(({ traceId }) => [unsampled.traceId, listing.traceId].includes(traceId)));
  });

  test('a span says who called what, when and how it ended, and has neither arguments nor result', async () => {
    const [text, start] = [freshMark(), Date.now()];
    const traceId = await tracedCall(hosts.legacy, 'legacy-stdio__sleep', { ms: 200, text });
    const end = Date.now();
    const span = await spanOf(traceId);
    const { 'mcphub.server_duration_ms': atServer, ...attributes } = span.attributes;
    assertHas(span, {
      name: 'tools/call legacy-stdio__sleep',
      kind: SPAN_KIND_SERVER,
      resource: { 'service.name': 'mcphub', 'service.version': (await hub.status()).version },
    });
    assert.deepEqual(attributes, {
      'mcp.method.name': 'tools/call',
      'gen_ai.tool.name': 'legacy-stdio__sleep',
      'user.name': 'dana',
      'mcphub.client': 'ide',
      'mcphub.server': 'legacy-stdio',
      'mcphub.call': (await recordsWith(hub, text)).at(-1).call,
      'mcphub.decision': 'allow',
      'mcphub.outcome': 'ok',
    });
    assert.notEqual(span.status?.code, STATUS_ERROR);
    const [began, ended] = [span.startTimeUnixNano, span.endTimeUnixNano].map((time) => Number(time) / 1e6);
    assert.ok(start - 1 <= began && ended <= end + 1, `${began} to ${ended} is not within ${start} to ${end}`);
    assert.ok(195 <= atServer && atServer <= ended - began + 1, `${atServer}ms of ${ended - began}ms`);
    assert.ok(!JSON.stringify(collector.batches).includes(text));
  });

  test('prompts and reads have spans, and their servers get the context', async () => {
    const uri = (await hosts.modern.uris()).find((each) => each.includes('legacy-stdio'));
    for (const [method, params, name, prompt] of [
      ['prompts/get', { name: 'legacy-stdio__greet' }, 'prompts/get legacy-stdio__greet', 'legacy-stdio__greet'],
      ['resources/read', { uri }, 'resources/read', undefined],
    ]) {
      const parent = newParent();
      await hosts.modern.send(method, { ...params, _meta: contextIn(parent) }).result();
      const span = await spanOf(parent.traceId);
      assert.equal(span.name, name);
      assertHas(span.attributes, { 'gen_ai.prompt.name': prompt, 'gen_ai.tool.name': undefined });
      const { _meta } = servers['legacy-stdio'].received(method).at(-1).params;
      assert.equal(_meta.traceparent, `00-${parent.traceId}-${span.spanId}-01`);
    }
  });

  test('an error and an unknown outcome have the status ERROR, and a refusal has not', async (t) => {
    await ruleDuring(t, hub, 'deny', 'modern-stdio__big');
    const text = freshMark();
    const traces = [];
    for (const tool of ['fail', 'exit', 'big'])
      traces.push(await tracedCall(hosts.modern, `modern-stdio__${tool}`, { text }));
    const spans = await Promise.all(traces.map(spanOf));
    const summary = ({ status, attributes }) => [attributes['mcphub.outcome'], status?.code === STATUS_ERROR];
    assert.deepEqual(spans.map(summary), [
      ['error', true],
      ['unknown', true],
      ['refused', false],
    ]);
    assert.deepEqual(
      spans.map(({ attributes }) => attributes['error.type']),
      ['tool_error', 'outcome_unknown', undefined],
    );
    assertHas(spans[2].attributes, { 'mcphub.server_duration_ms': undefined });
    assert.ok(!JSON.stringify(collector.batches).includes(text));
  });

  test("a span's name has no text that a caller made up", async () => {
    const mark = freshMark();
    const { name, attributes } = await spanOf(await tracedCall(hosts.modern, mark));
    assert.deepEqual([name, attributes['mcphub.outcome']], ['tools/call', 'refused']);
  });

  test('each round of a call with a question has a span, and they share its id', async () => {
    const traceId = await tracedCall(hosts.modern, 'modern-stdio__play', { steps: [{ ask: { name: form() } }] });
    const [first, second] = await collector.spansOf(traceId, 2);
    assert.deepEqual([first.attributes['mcphub.outcome'], second.attributes['mcphub.outcome']], ['pending', 'ok']);
    assert.equal(first.attributes['mcphub.call'], second.attributes['mcphub.call']);
    const parents = servers['modern-stdio'].calls('play').map(({ params }) => params._meta.traceparent.split('-')[2]);
    assert.deepEqual(parents, [first.spanId, second.spanId]);
    assert.notEqual(first.spanId, second.spanId);
  });
});
