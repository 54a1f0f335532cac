// Many servers behind one tool list.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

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

test('a tool with malformed icons or an unknown taskSupport is left out with a warning', async () => {
  const definitions = [
    { name: 'bare_icon', icons: ['a.png'] },
    { name: 'never_a_task', execution: { taskSupport: 'never' } },
  ].map((fields) => JSON.stringify({ inputSchema: { type: 'object' }, ...fields }));
  await hub.addFixture('adorned', repeated('--raw-tool', definitions));
  assert.deepEqual(await ownNames('adorned'), standardTools);
  const { warnings } = await hub.server('adorned');
  assert.deepEqual(warnings.map(({ code }) => code), ['definition-left-out', 'definition-left-out']);
  assert.match(warnings[0].message, /bare_icon.*icons/);
  assert.match(warnings[1].message, /never_a_task.*taskSupport/);
  assert.ok((await (await hub.sdk('legacy')).listTools()).tools.some(({ name }) => name === 'adorned__echo'));
});

/** Adds a server whose tools/list has failed, and goes on failing until `mend` is called. */
async function addUnlistable(name) {
  const file = join(hub.dir, `${name}-is-cold`);
  writeFileSync(file, '');
  const server = await hub.addFixture(name, ['--fail-list-if', file], { addFlags: ['--no-check'] });
  await hub.waitForServer(name, ({ warnings }) => warnings.some(({ code }) => code === 'listing-failed'));
  return { server, mend: () => rmSync(file) };
}

test('a tools/list that fails at first is tried again with no command', async () => {
  const { server, mend } = await addUnlistable('cold');
  assert.deepEqual(await ownNames('cold'), []);
  mend();
  await waitFor('the tools', async () => (await ownNames('cold')).length > 0);
  assert.deepEqual(await ownNames('cold'), standardTools);
  await hub.waitForServer('cold', ({ warnings }) => warnings.length === 0);
  assert.equal(server.pids().length, 1);
});

test('start asks again for a tools/list that has failed', async () => {
  const { server, mend } = await addUnlistable('prodded');
  // Each failure lengthens the pause before the hub would ask by itself.
  for (let attempt = 0; attempt < 3; attempt++) {
    const asked = server.received('tools/list').length;
    assert.match(await hub.fails(['start', 'prodded']), /Still warming up/);
    assert.ok(server.received('tools/list').length > asked);
  }
  mend();
  await hub.cli(['start', 'prodded']);
  assert.deepEqual(await ownNames('prodded'), standardTools);
  assert.equal(server.pids().length, 1);
});
