// An OpenTelemetry collector on loopback, which takes OTLP/HTTP with JSON. A real one passes over fields that it does
// not know; this one fails the test, so that a misspelt field is noticed.
import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { Loopback, sendJson } from '../../packages/support/loopback.mjs';
import { waitFor } from '../../support/wait.mjs';

const is = (test) => (value, path) => assert.ok(test(value), `${path} is ${JSON.stringify(value)}`);
const matching = (pattern) => is((value) => typeof value === 'string' && pattern.test(value));
const string = matching(/^/);
const integer = is(Number.isInteger);
const int64 = matching(/^-?\d+$/);

const list = (check) => (values, path) => values.forEach((value, at) => check(value, `${path}[${at}]`));
const message = (fields) => (value, path) => {
  for (const [key, field] of Object.entries(value)) {
    (fields[key] ?? assert.fail(`OTLP has no field ${path}.${key}`))(field, `${path}.${key}`);
  }
};

// The fields of ExportTraceServiceRequest that the hub has a use for. In OTLP's JSON, ids are hex and not Base64,
// enums are numbers, and 64-bit integers are strings.
const anyValue = message({
  stringValue: string,
  boolValue: is((value) => typeof value === 'boolean'),
  intValue: int64,
  doubleValue: is(Number.isFinite),
});
const attributes = list(message({ key: string, value: anyValue }));
const spanFields = message({
  traceId: matching(/^(?!0+$)[0-9a-f]{32}$/),
  spanId: matching(/^(?!0+$)[0-9a-f]{16}$/),
  parentSpanId: matching(/^([0-9a-f]{16})?$/),
  traceState: string,
  flags: integer,
  name: string,
  kind: integer,
  startTimeUnixNano: int64,
  endTimeUnixNano: int64,
  attributes,
  status: message({ code: integer, message: string }),
});
const scopeSpans = list(message({ scope: message({ name: string, version: string }), spans: list(spanFields) }));
const checkRequest = message({ resourceSpans: list(message({ resource: message({ attributes }), scopeSpans })) });

export const SPAN_KIND_SERVER = 2;
export const STATUS_ERROR = 2;

function valuesOf(pairs) {
  const plain = (value) => (value.intValue === undefined ? Object.values(value)[0] : Number(value.intValue));
  const values = Object.fromEntries(pairs.map(({ key, value }) => [key, plain(value)]));
  assert.equal(Object.keys(values).length, pairs.length, 'an attribute is repeated');
  return values;
}

const spansIn = ({ resourceSpans }) =>
  resourceSpans.flatMap(({ resource, scopeSpans: scopes }) =>
    scopes
      .flatMap(({ spans }) => spans)
      .map((span) => ({ ...span, attributes: valuesOf(span.attributes), resource: valuesOf(resource.attributes) })),
  );

export class Collector extends Loopback {
  /** Each request so far, as `{path, headers, status, spans}`. Attributes are plain objects. */
  batches = [];
  /** The statuses to answer the next requests with, before it goes back to 200. */
  statuses = [];

  #faults = [];

  /** The spans that were accepted. */
  get spans() {
    assert.deepEqual(this.#faults, []);
    return this.batches.filter(({ status }) => status === 200).flatMap(({ spans }) => spans);
  }

  /** Waits for at least `count` spans of a trace, and returns all of them. */
  async spansOf(traceId, count = 1) {
    const found = () => this.spans.filter((span) => span.traceId === traceId);
    await waitFor(`span ${count} of the trace ${traceId}`, () => found().length >= count);
    return found();
  }

  async serve({ path }, response) {
    const { method, headers } = response.req;
    const status = this.statuses.shift() ?? 200;
    try {
      assert.deepEqual([method, headers['content-type']], ['POST', 'application/json']);
      const body = await json(response.req);
      checkRequest(body, 'request');
      this.batches.push({ path, headers, status, spans: spansIn(body) });
    } catch (error) {
      // The hub may have given up on a request that was held back.
      if (error.code !== 'ECONNRESET') this.#faults.push(error.message);
    }
    sendJson(response, status, {});
  }
}

/** A collector that listens until the test `t` ends. */
export function startCollector(t) {
  const collector = new Collector();
  t.after(() => collector.stop());
  return collector.listen();
}
