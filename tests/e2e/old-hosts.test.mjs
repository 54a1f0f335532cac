// A host gets content in a form that its revision knows.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { ANSWERS_ALL } from './support/questions.mjs';
import { ERAS, LEGACY_REVISIONS, MODERN } from './support/revisions.mjs';

const TEXT = { type: 'text', text: 'before' };
const AUDIO = { type: 'audio', data: 'UklGRg==', mimeType: 'audio/wav' };
const LINK = { type: 'resource_link', uri: 'docs://all/report', name: 'Report', mimeType: 'text/plain' };
const SCHEMAS = { listing: { type: 'array', items: { type: 'number' } }, record: { type: 'object' } };

const hub = sharedHub(() => {
  const tools = Object.entries(SCHEMAS).map(([name, outputSchema]) => ({
    name,
    inputSchema: { type: 'object' },
    outputSchema,
  }));
  const flags = tools.flatMap((tool) => ['--raw-tool', JSON.stringify(tool)]);
  return hub.addFixture('new', ['--era', 'modern', '--prompt', 'quote', '--resource', LINK.uri, ...flags]);
});

for (const revision of [...LEGACY_REVISIONS, MODERN]) {
  describe(`a ${revision} host`, () => {
    const modern = revision === MODERN;
    const open = () => (modern ? hub.host('modern') : hub.host('legacy', { revision }));
    const relay = async (result) =>
      (await open()).call('new__raw', { result: JSON.stringify({ resultType: 'complete', ...result }) });

    /** What becomes of a block in a tool's result, and in a prompt. */
    async function formsOf(block) {
      const { content } = await relay({ content: [TEXT, block, TEXT] });
      assert.deepEqual([content.length, content[0], content[2]], [3, TEXT, TEXT]);
      const params = { name: 'new__quote', arguments: { content: JSON.stringify(block) } };
      return [content[1], (await (await open()).send('prompts/get', params).result()).messages[0].content];
    }

    test(`gets audio ${revision < '2025-03-26' ? 'as an embedded blob' : 'as it is'}`, async () => {
      for (const block of await formsOf(AUDIO)) {
        if (revision >= '2025-03-26') assert.deepEqual(block, AUDIO);
        else
          assert.deepEqual(
            [block.type, block.resource.blob, block.resource.mimeType],
            ['resource', AUDIO.data, AUDIO.mimeType],
          );
      }
    });

    test(`gets a link ${revision < '2025-06-18' ? 'as text with its URI' : 'as it is'}`, async () => {
      for (const block of await formsOf(LINK)) {
        if (revision >= '2025-06-18') assert.deepEqual(block, LINK);
        else assert.deepEqual([block.type, block.text.includes(LINK.uri)], ['text', true]);
      }
    });

    test(`gets structured content that is no object ${modern ? 'as it is' : 'inside one'}`, async () => {
      assert.deepEqual((await relay({ content: [], structuredContent: { n: 1 } })).structuredContent, { n: 1 });
      for (const value of [[1, 2], 'word', 0, null]) {
        const beside = await relay({ content: [TEXT], structuredContent: value });
        assert.deepEqual([beside.content, beside.structuredContent], [[TEXT], modern ? value : { result: value }]);
        const alone = await relay({ content: [], structuredContent: value });
        assert.equal(textOf(alone), modern ? '' : JSON.stringify(value));
      }
    });

    test(`gets the output schema of such content ${modern ? 'as it is' : 'in the same form'}`, async () => {
      const tools = await (await open()).tools();
      const wrapped = { type: 'object', properties: { result: SCHEMAS.listing }, required: ['result'] };
      const schemaOf = (tool) => tools.find(({ name }) => name === `new__${tool}`).outputSchema;
      assert.deepEqual(
        [schemaOf('record'), schemaOf('listing')],
        [SCHEMAS.record, modern ? SCHEMAS.listing : wrapped],
      );
    });
  });
}

test('the official legacy client accepts such a list and such a result', async () => {
  const client = await hub.sdk('legacy');
  assert.ok((await client.listTools()).tools.some(({ name }) => name === 'new__listing'));
  const result = JSON.stringify({ resultType: 'complete', content: [], structuredContent: [1, 2] });
  assert.equal(textOf(await client.callTool({ name: 'new__raw', arguments: { result } })), '[1,2]');
});

test('a result that is rewritten keeps the bytes of the rest', async () => {
  const rest = '"x-kept":{"n":9007199254740993,"s":"a\\ud83d"}';
  const result = `{"resultType":"complete","content":[${JSON.stringify(AUDIO)}],${rest}}`;
  const host = await hub.host('legacy', { revision: '2024-11-05' });
  assert.ok((await host.sendCall('new__raw', { result }).finished()).text.includes(rest));
});

const withProperty = (value) => ({ type: 'object', properties: { value } });
const AWKWARD_SCHEMAS = {
  'an output that is no object': { outputSchema: { type: 'string' } },
  'true as the schema of a property': { inputSchema: withProperty(true), outputSchema: withProperty(true) },
  'a reference to nothing': { outputSchema: withProperty({ $ref: '#/$defs/missing' }) },
  "a pattern in Python's syntax": { outputSchema: withProperty({ type: 'string', pattern: '(?P<x>a+)' }) },
};

for (const [what, schemas] of Object.entries(AWKWARD_SCHEMAS)) {
  test(`the official legacy client lists a tool with ${what}`, async (t) => {
    const definition = JSON.stringify({ name: 'awkward', inputSchema: { type: 'object' }, ...schemas });
    const own = await startHub(t);
    for (const era of ERAS) await own.addFixture(era, ['--era', era, '--raw-tool', definition]);
    const names = (await (await own.sdk('legacy')).listTools()).tools.map(({ name }) => name);
    assert.deepEqual(names.filter((name) => name.endsWith('__awkward')), ['legacy__awkward', 'modern__awkward']);
  });
}

describe('a form with 20,000 titled choices reaches a 2025-06-18 host converted', () => {
  const values = Array.from({ length: 20_000 }, (_, index) => `v${index}`);
  const titleOf = (value) => value.toUpperCase();
  const titled = (some) => ({ type: 'string', oneOf: some.map((value) => ({ const: value, title: titleOf(value) })) });
  const converted = (some) => ({ type: 'string', enum: some, enumNames: some.map(titleOf) });

  for (const [where, fields] of [
    ['in one field', (field) => ({ choice: field(values) })],
    ['each in a field of its own', (field) => Object.fromEntries(values.map((value) => [value, field([value])]))],
  ]) {
    test(where, async () => {
      const host = await hub.host('legacy', { revision: '2025-06-18', capabilities: ANSWERS_ALL });
      const params = { message: 'Choose', requestedSchema: { type: 'object', properties: fields(titled) } };
      const steps = [{ ask: { choice: { method: 'elicitation/create', params } } }];
      const { questions, answers } = await host.play('new__play', steps, { answer: () => ({ action: 'decline' }) });
      assert.deepEqual(answers, { choice: { action: 'decline' } });
      assert.deepEqual(questions.map((question) => question.params.requestedSchema.properties), [fields(converted)]);
    });
  }
});
