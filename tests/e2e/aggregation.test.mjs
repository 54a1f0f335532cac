// Many servers behind one tool list.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';

let host;
let standardTools;
const hub = sharedHub(async () => {
  await hub.addFixture('good');
  host = await hub.host('modern');
  standardTools = await ownNames('good');
});
const ownNames = async (server) => (await host.toolNames(server)).map((name) => name.slice(`${server}__`.length));
const repeated = (flag, values) => values.flatMap((value) => [flag, value]);

test('a good server is served beside one whose program is missing', async () => {
  await hub.cli(['add', 'missing', '--no-check', '--', join(hub.dir, 'no-such-program')]);
  assert.match(await hub.fails(['start', 'missing']), /no-such-program/);
  assert.ok((await host.toolNames()).includes('good__echo'));
  assert.equal(await host.text('good__echo', { text: 'served' }), 'served');
  assert.match((await hub.server('missing')).lastError, /no-such-program/);
});

for (const era of ERAS) {
  test(`all pages of a ${era} server are followed`, async () => {
    await hub.addFixture(`paged-${era}`, ['--era', era, '--page-size', '1']);
    assert.ok(standardTools.length > 1);
    assert.deepEqual(await ownNames(`paged-${era}`), standardTools);
  });
}

test('a list that never ends is given up, with an error or a warning', async () => {
  const server = hub.fixture('endless', ['--endless-pages']);
  const { status, stderr } = await hub.run(['add', 'endless', '--', ...server.command]);
  if (status === 0) assert.notDeepEqual((await hub.server('endless')).warnings, []);
  else assert.match(stderr, /page|cursor/);
});

test('no more than max-tools tools of a server are served', async (t) => {
  await hub.configureDuring(t, { 'max-tools': 3 });
  const { status, stderr } = await hub.run(['add', 'many', '--', ...hub.fixture('many').command]);
  assert.ok((await host.tools('many')).length <= 3);
  assert.match(status === 0 ? JSON.stringify((await hub.server('many')).warnings) : stderr, /max-tools/);
});

test('awkward names become legal, distinct and stable, and each reaches its own tool', async () => {
  const odd = ['a.b', 'a_b', 'a b', 'größe', 'l'.repeat(70), `${'l'.repeat(69)}m`];
  const routes = async () => {
    const names = (await ownNames('odd')).filter((name) => !standardTools.includes(name)).map((name) => `odd__${name}`);
    return Object.fromEntries(await Promise.all(names.map(async (name) => [await host.text(name), name])));
  };
  await hub.addFixture('odd', repeated('--tool', odd));
  const first = await routes();
  assert.deepEqual(Object.keys(first).sort(), odd.toSorted());
  for (const name of Object.values(first)) assert.match(name, /^[A-Za-z0-9_-]{1,50}$/);
  assert.equal(first.a_b, 'odd__a_b');
  assert.match(first[odd[4]], /_[0-9a-f]{8}$/);

  // A name does not depend on the tools beside it.
  await hub.cli(['remove', 'odd']);
  await hub.cli(['add', 'odd', '--', ...hub.fixture('fewer', repeated('--tool', [odd[5], 'a.b'])).command]);
  assert.deepEqual(await routes(), { 'a.b': first['a.b'], [odd[5]]: first[odd[5]] });
});

test('the order of the list depends neither on the era nor on the order of installation', async () => {
  await hub.addFixture('order-a');
  await hub.addFixture('order-b');
  const names = await host.toolNames();
  await hub.cli(['remove', 'order-a']);
  await hub.cli(['add', 'order-a', '--', ...hub.fixture('order-again').command]);
  assert.deepEqual(await host.toolNames(), names);
  assert.deepEqual(await (await hub.host('legacy')).toolNames(), names);
});

test('a tool that is not valid is left out with a warning, and the rest are served', async () => {
  const definitions = [
    '{"name":"no_schema"}',
    '{"name":"text_schema","inputSchema":"object"}',
    '{"name":"array_schema","inputSchema":{"type":"array"}}',
    '{"name":"bad_properties","inputSchema":{"type":"object","properties":7}}',
  ];
  await hub.addFixture('mixed', repeated('--raw-tool', definitions));
  assert.deepEqual(await ownNames('mixed'), standardTools);
  const { warnings, toolCount } = await hub.server('mixed');
  assert.equal(toolCount, standardTools.length);
  assert.ok(warnings.every(({ code }) => code !== ''));
  for (const { name } of definitions.map((text) => JSON.parse(text))) {
    assert.ok(warnings.some(({ message }) => message.includes(name)), `${name}: ${JSON.stringify(warnings)}`);
  }
});

test('a name that a server lists twice is served once', async () => {
  await hub.addFixture('twice', ['--raw-tool', '{"name":"echo","inputSchema":{"type":"object"}}']);
  assert.deepEqual(await ownNames('twice'), standardTools);
});
