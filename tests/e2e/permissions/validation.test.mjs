// Arguments are checked against the tool's input schema.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { realServer, TEST_DATA } from '../support/paths.mjs';
import { ERAS } from '../support/revisions.mjs';
import {
  addListing,
  addRule,
  definition,
  ELICITS,
  guardedHub,
  listApprovals,
  needsData,
  tryCall,
  verdictOf,
  writeListing,
} from './support/callers.mjs';

const DRAFT_07 = 'http://json-schema.org/draft-07/schema#';
const ORDER = {
  type: 'object',
  properties: {
    items: { type: 'array', items: { $ref: '#/$defs/item' } },
    speed: { enum: ['standard', 'express'] },
    contact: { type: 'string', format: 'email' },
  },
  required: ['items'],
  additionalProperties: false,
  $defs: {
    item: {
      type: 'object',
      properties: { sku: { type: 'string', pattern: '^[A-Z]+$' }, qty: { type: 'integer', minimum: 1 } },
      required: ['sku'],
    },
  },
};
const GOOD = { items: [{ sku: 'A', qty: 1 }] };
const BAD = { items: [{ sku: 'A' }, { sku: 'B' }, { sku: 'C', qty: 0 }] };
const FAULT = /arguments\.items\[2\]\.qty must be at least 1/;
const withSchema = (name, schema) => ({ name, inputSchema: { type: 'object', ...schema } });
const OPEN = { settings: { default: 'allow', 'repeat-window': 'off' } };

let shop, host;
const hub = guardedHub(async () => {
  shop = await addListing(
    hub,
    'shop',
    ['get_quote', 'update_cart', 'get_limited'].map((name) => withSchema(name, ORDER)),
  );
  host = await hub.host('modern');
});

function assertRefused(result, fault = FAULT) {
  assert.deepEqual([result.isError, verdictOf({ result })], [true, 'refused']);
  assert.match(textOf(result), fault);
}

/** Runs `action`, during which the shop must get no call. */
async function unsent(action) {
  const before = shop.calls().length;
  await action();
  assert.equal(shop.calls().length, before);
}

for (const era of ERAS) {
  test(`a ${era} host is told the path and the fault, and the corrected call passes`, async () => {
    const own = await hub.host(era);
    for (const [args, fault] of [
      [BAD, FAULT],
      [{}, /arguments.*items.*(required|missing)|(required|missing|must have).*items/],
      [{ items: 'A' }, /arguments\.items .*array/],
      [{ items: [{ qty: 1 }] }, /arguments\.items\[0\].*sku/],
      [{ items: [{ sku: 'a' }] }, /arguments\.items\[0\]\.sku .*\^\[A-Z\]\+\$/],
      [{ items: [{ sku: 'A', qty: 1.5 }] }, /arguments\.items\[0\]\.qty .*integer/],
      [{ ...GOOD, speed: 'warp' }, /arguments\.speed .*standard.*express/],
      [{ ...GOOD, colour: 'red' }, /colour/],
    ])
      await unsent(async () => assertRefused(await own.call('shop__get_quote', args), fault));
    assert.equal(await tryCall(shop, own, 'shop__get_quote', GOOD), 'ok');
  });

  test(`the official ${era} client and a ${era} bridge get the refusal as a result`, () =>
    unsent(async () => {
      const params = { name: 'shop__get_quote', arguments: BAD };
      assertRefused(await (await hub.sdk(era)).callTool(params));
      assertRefused(await (await hub.bridge(era).open()).result('tools/call', params));
    }));

  test(`no person is asked about the invalid call of a ${era} host`, () =>
    unsent(async () => {
      for (const capabilities of [ELICITS, {}]) {
        const own = await hub.host(era, { capabilities });
        const { result, questions } = await own.converse('tools/call', { name: 'shop__update_cart', arguments: BAD });
        assertRefused(result);
        assert.deepEqual(questions, []);
      }
      assert.deepEqual(await listApprovals(hub), []);
    }));
}

test('the CLI prints the fault and exits with 1, also with --yes', () =>
  unsent(async () => {
    const { status, stdout, stderr } = await hub.run(['call', 'shop__update_cart', JSON.stringify(BAD), '--yes']);
    assert.equal(status, 1);
    assert.match(stdout + stderr, FAULT);
  }));

test('a call without arguments is judged as one with none', async () => {
  assertRefused(await host.send('tools/call', { name: 'shop__get_quote' }).result(), /items/);
});

test('valid arguments arrive byte for byte, and a format is not asserted', async () => {
  const args =
    '{"contact":"no address","items":[{"qty":1.0e0,"sku":"\\u0041"},{"sku":"B","qty":123456789012345678901234567890}]}';
  assert.equal(await tryCall(shop, host, 'shop__get_quote', args), 'ok');
  assert.ok(shop.events('message').some(({ text }) => text.includes(args)));
});

test('an invalid call comes before conditions and limits', async () => {
  await addRule(hub, 'limit', 'shop__get_limited', '1/1h');
  await addRule(hub, 'deny', 'shop__get_limited', '--unless', 'items.qty >= 1');
  assertRefused(await host.call('shop__get_limited', BAD));
  assert.equal(await tryCall(shop, host, 'shop__get_limited', GOOD), 'ok');
});

test("an invalid call does not give away a hidden tool's schema", async () => {
  await addRule(hub, 'deny', 'shop', '--client', 'outsider');
  const outsider = await hub.host('modern', { token: await hub.token('outsider') });
  assert.equal(await tryCall(shop, outsider, 'shop__get_quote', BAD), 'absent');
});

test('validate=off lets invalid arguments through, until it is on again', async () => {
  await hub.configure({ validate: 'off' }, 'shop');
  assert.equal(await tryCall(shop, host, 'shop__get_quote', BAD), 'ok');
  await hub.configure({ validate: 'on' }, 'shop');
  assert.equal(await tryCall(shop, host, 'shop__get_quote', BAD), 'refused');
});

test('a schema is 2020-12 unless it says that it is draft-07', async () => {
  const schema = {
    properties: { v: { $ref: '#/definitions/list', maxItems: 1 }, w: { prefixItems: [{ type: 'string' }] } },
    definitions: { list: { type: 'array' } },
  };
  const tools = [withSchema('plain', schema), withSchema('old', { $schema: DRAFT_07, ...schema })];
  const server = await addListing(hub, 'drafts', tools, OPEN);
  for (const args of [{ v: [1, 2] }, { w: [1] }]) {
    assert.equal(await tryCall(server, host, 'drafts__plain', args), 'refused');
    assert.equal(await tryCall(server, host, 'drafts__old', args), 'ok');
  }
  assert.equal(await tryCall(server, host, 'drafts__old', { v: 1 }), 'refused');
});

test('a new schema counts as soon as the server lists it, under changes=accept', async () => {
  const server = await addListing(hub, 'changing', [definition('take', { v: { type: 'string' } })], OPEN);
  await hub.configure({ changes: 'accept' }, 'changing');
  assert.equal(await tryCall(server, host, 'changing__take', { v: 1 }), 'refused');
  writeListing(hub, 'changing', [definition('take', { v: { type: 'number' } })]);
  await hub.cli(['restart', 'changing']);
  assert.equal(await tryCall(server, host, 'changing__take', { v: 1 }), 'ok');
  assert.equal(await tryCall(server, host, 'changing__take', { v: 'one' }), 'refused');
});

test('a remote reference is never fetched, and the rest of the schema holds', async (t) => {
  const fetched = [];
  const site = createServer((request, reply) => reply.end('false', () => fetched.push(request.url)));
  await once(site.listen(0, '127.0.0.1'), 'listening');
  t.after(() => site.close());
  const far = { $ref: `http://127.0.0.1:${site.address().port}/schema.json` };
  const server = await addListing(hub, 'referring', [definition('take', { far, near: { type: 'string' } })], OPEN);
  assert.equal(await tryCall(server, host, 'referring__take', { far: 1 }), 'ok');
  assert.equal(await tryCall(server, host, 'referring__take', { far: 1, near: 1 }), 'refused');
  assert.deepEqual(fetched, []);
});

test('a schema that would take for ever is given up, while the hub serves others', async () => {
  const level = (at) => ({ allOf: [0, 1].map(() => ({ $ref: `#/$defs/${at + 1}` })) });
  const $defs = { ...Array.from({ length: 60 }, (_, at) => level(at)), 60: { type: 'string' } };
  const tools = [
    withSchema('doubling', { properties: { v: { $ref: '#/$defs/0' } }, $defs }),
    withSchema('circular', { properties: { v: { $ref: '#/properties/v' } } }),
    definition('backtracking', { v: { pattern: '^(a+)+$' } }),
    definition('looking_ahead', { v: { pattern: '^(?=(a+)+$)' } }),
  ];
  const server = await addListing(hub, 'costly', tools, OPEN);
  const start = performance.now();
  const slow = tools.map(({ name }) => host.sendCall(`costly__${name}`, { v: `${'a'.repeat(5000)}!` }));
  assert.equal(await tryCall(shop, host, 'shop__get_quote', GOOD), 'ok');
  const verdicts = await Promise.all(slow.map(async (exchange) => verdictOf((await exchange.finished()).response)));
  assert.ok(performance.now() - start < 15_000);
  assert.deepEqual(
    verdicts,
    tools.map(() => 'refused'),
  );
  assert.deepEqual(server.calls(), []);
});

test('a recursive schema is followed as deep as a message may nest', async () => {
  const server = await addListing(hub, 'deep', [definition('take', { next: { $ref: '#' } })], OPEN);
  const nested = (leaf) => `${'{"next":'.repeat(240)}${leaf}${'}'.repeat(240)}`;
  assert.equal(await tryCall(server, host, 'deep__take', nested('{}')), 'ok');
  assert.equal(await tryCall(server, host, 'deep__take', nested('1')), 'refused');
});

test("a real server's schema is enforced", async () => {
  const server = await hub.addFixture('everything', ['stdio'], { script: realServer('everything') });
  assertRefused(await host.call('everything__get-sum', { a: 1, b: '2' }), /arguments\.b .*number/);
  assert.match(await host.text('everything__get-sum', { a: 1, b: 2 }), /3/);
  assert.equal(server.calls().length, 1);
});

/**
 * The groups of the official suite that can stand under a property of a tool's schema. That leaves out those that name
 * another document, and in draft-07 those with a `$ref` at the top, which would hide the `$id` that they get here.
 */
function suiteGroups(draft) {
  const directory = join(TEST_DATA, 'json-schema-suite', draft);
  const keepDigits = (_, value, { source }) => (typeof value === 'number' ? JSON.rawJSON(source) : value);
  return readdirSync(directory)
    .flatMap((file) => JSON.parse(readFileSync(join(directory, file), 'utf8'), keepDigits))
    .filter(({ schema }) => !/localhost:1234|"\$ref":"https?:\/\/json-schema\.org/.test(JSON.stringify(schema)))
    .filter(({ schema }) => draft !== 'draft7' || schema.$ref === undefined);
}

for (const [draft, $schema] of [
  ['draft2020-12', undefined],
  ['draft7', DRAFT_07],
]) {
  test(`calls are judged as the official suite for ${draft} says`, needsData('json-schema-suite'), async () => {
    const groups = suiteGroups(draft);
    const embedded = (schema) => (typeof schema === 'boolean' ? schema : { $id: 'https://suite.invalid/', ...schema });
    const tools = groups.map(({ schema }, at) =>
      withSchema(`get_${at}`, { $schema, properties: { v: embedded(schema) } }),
    );
    const server = await addListing(hub, draft, tools, OPEN);
    const cases = groups.flatMap((group, at) => group.tests.map((one) => ({ ...one, group: group.description, at })));
    assert.ok(cases.length > 800);

    const wrong = [];
    const judge = async ({ group, description, at, data, valid }) => {
      const result = await host.call(`${draft}__get_${at}`, { v: data });
      if (verdictOf({ result }) !== (valid ? 'ok' : 'refused'))
        wrong.push(`${group}: ${description}: ${textOf(result)}`);
    };
    for (let from = 0; from < cases.length; from += 64) await Promise.all(cases.slice(from, from + 64).map(judge));
    assert.deepEqual(wrong, []);
    assert.equal(server.calls().length, cases.filter(({ valid }) => valid).length);
  });
}
