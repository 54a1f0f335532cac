// Finding out which revision a stdio server speaks.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { MODERN_SDK_SERVER } from './support/paths.mjs';
import { ERAS, LEGACY, LEGACY_REVISIONS, MODERN } from './support/revisions.mjs';

const hub = sharedHub();

async function assertServed(name, revision) {
  assert.equal((await hub.server(name)).revision, revision);
  for (const era of ERAS) assert.equal(await (await hub.host(era)).text(`${name}__echo`, { text: era }), era);
}

for (const revision of LEGACY_REVISIONS) {
  test(`a ${revision} server is probed, then greeted on the same process`, async () => {
    const server = await hub.addFixture(`r${revision}`, ['--revision', revision]);
    await assertServed(server.name, revision);
    const opening = server.received().slice(0, 3).map(({ method }) => method);
    assert.deepEqual(opening, ['server/discover', 'initialize', 'notifications/initialized']);
    assert.equal(server.pids().length, 1);
  });
}

for (const era of ['modern', 'dual']) {
  test(`a ${era} server is spoken to in ${MODERN}, with no handshake`, async () => {
    const server = await hub.addFixture(era, ['--era', era]);
    await assertServed(era, MODERN);
    assert.deepEqual(server.received('initialize'), []);
  });
}

for (const reaction of ['silence', 'exit']) {
  test(`a legacy server that meets server/discover with ${reaction} is served`, async () => {
    await hub.addFixture(reaction, ['--on-discover', reaction]);
    await assertServed(reaction, LEGACY);
    assert.equal((await hub.server(reaction)).restarts, 0);
  });
}

for (const era of ['modern', 'dual']) {
  test(`a ${era} server that starts too slowly for the probe is still found to be modern`, async () => {
    await hub.addFixture(`late-${era}`, ['--era', era, '--start-delay', '3000']);
    await assertServed(`late-${era}`, MODERN);
  });
}

test('a server of an unknown revision is refused, and the revision is named', async () => {
  const { command } = hub.fixture('alien', ['--revision', '1999-01-01']);
  assert.match(await hub.fails(['add', 'alien', '--', ...command]), /1999-01-01/);
  assert.equal(await hub.server('alien'), undefined);
});

test("a legacy server's ping is answered, and a request that the hub does not know is refused", async () => {
  await hub.addFixture('curious');
  const host = await hub.host('modern');
  const ask = async (method) => JSON.parse(await host.text('curious__ask', { method }));
  assert.deepEqual((await ask('ping')).result, {});
  assert.equal((await ask('nothing/here')).error.code, -32601);
});

test('a modern-only server made with the official SDK serves the official clients of both eras', async () => {
  await hub.cli(['add', 'official', '--', process.execPath, MODERN_SDK_SERVER]);
  assert.equal((await hub.server('official')).revision, MODERN);
  for (const era of ERAS) {
    const client = await hub.sdk(era);
    assert.ok((await client.listTools()).tools.some(({ name }) => name === 'official__shout'));
    const result = await client.callTool({ name: 'official__shout', arguments: { text: era } });
    assert.equal(textOf(result), era.toUpperCase());
  }
});
