// Payloads pass through as bytes, in all four pairings of eras.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { ERAS, PAIRINGS } from './support/revisions.mjs';

const AWKWARD = '{"z":9007199254740993,"a":"a\\ud83d","wide":123456789012345678901234567890,"f":1.50,"e":"\\u00e9\\/"}';
const SCHEMA =
  '{"type":"object","properties":{"z":{"$ref":"#/$defs/id"}},' +
  '"$defs":{"id":{"type":"integer","maximum":9007199254740993}}}';
const DEFINITION =
  `{"name":"rich","title":"Rich","inputSchema":${SCHEMA},"outputSchema":${SCHEMA},` +
  `"annotations":{"readOnlyHint":true},"_meta":{"example.com/tag":1},"x-unknown":${AWKWARD}}`;

const hub = sharedHub(async () => {
  for (const era of ERAS) await hub.addFixture(era, ['--era', era, '--raw-tool', DEFINITION]);
});

function assertHolds(text, part) {
  assert.ok(text.includes(part), `${part} is not in ${text.slice(0, 2000)}`);
}

for (const [era, server] of ERAS.flatMap((host) => ERAS.map((upstream) => [host, upstream]))) {
  describe(`between a ${era} host and a ${server} server`, () => {
    test('a definition keeps everything but its name', async () => {
      const list = (await hub.host(era)).send('tools/list');
      const name = `${server}__rich`;
      const { tools } = await list.result();
      assert.deepEqual(tools.find((tool) => tool.name === name), { ...JSON.parse(DEFINITION), name });
      assertHolds(list.text, SCHEMA);
      assertHolds(list.text, AWKWARD);
    });

    test('arguments arrive as the same bytes', async () => {
      assertHolds(await (await hub.host(era)).text(`${server}__request`, AWKWARD), AWKWARD);
    });

    test("a request keeps the host's own _meta and loses its token", async () => {
      const host = await hub.host(era);
      const params = { name: `${server}__request`, arguments: {}, _meta: { 'example.com/trace': 'abc' } };
      const [{ text }] = (await host.send('tools/call', params).result()).content;
      assert.equal(JSON.parse(text).params._meta['example.com/trace'], 'abc');
      assert.ok(!text.includes(host.token));
    });

    test('a result keeps its bytes, its structured content and keys that nobody knows', async () => {
      const content = '[{"type":"text","text":"a\\ud83d"}]';
      const type = server === 'modern' ? '"resultType":"complete",' : '';
      const result =
        `{${type}"content":${content},"structuredContent":${AWKWARD},` +
        '"x-unknown":[1e2],"_meta":{"example.com/tag":1}}';
      const call = (await hub.host(era)).sendCall(`${server}__raw`, { result });
      assert.equal((await call.result())._meta['example.com/tag'], 1);
      for (const part of [content, AWKWARD, '"x-unknown":[1e2]']) assertHolds(call.text, part);
    });
  });
}

for (const [era, server] of PAIRINGS) {
  test(`a ${server} server cannot give a ${era} host an outcome in the hub's name`, async () => {
    const host = await hub.host(era);
    for (const key of ['"mcphub/outcome"', '"mcphub\\/outcom\\u0065"']) {
      const type = server === 'modern' ? '"resultType":"complete",' : '';
      const result = `{${type}"content":[],"isError":true,"_meta":{${key}:"refused","example.com/tag":1}}`;
      const { isError, _meta } = await host.call(`${server}__raw`, { result });
      assert.deepEqual([isError, _meta['mcphub/outcome'], _meta['example.com/tag']], [true, undefined, 1], key);
    }
  });
}
