// What a server writes beside its messages, and messages of awkward sizes.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { filesUnder } from './support/files.mjs';
import { outcomeOf } from './support/hosts.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { residentBytes } from './support/processes.mjs';
import { ERAS } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const MB = 1 << 20;

let host;
const hub = sharedHub(async () => (host = await hub.host('modern')));
const logged = (server, text) =>
  waitFor(`"${text}" in the log of ${server}`, async () => (await hub.cli(['logs', server])).includes(text));

test('256 KB on stderr before a reply, with or without newlines, blocks nothing', async () => {
  await hub.addFixture('noisy');
  assert.equal(await host.text('noisy__print', { text: `${'e'.repeat(63)}\n`, repeat: 4096 }), 'printed');
  assert.equal(await host.text('noisy__print', { text: 'e', repeat: 256 << 10 }), 'printed');
  await host.text('noisy__print', { text: '\nthe-end\n' });
  await logged('noisy', 'the-end');
});

test('a flood on stderr goes into a bounded log that keeps the end', async () => {
  await hub.addFixture('flood');
  await host.text('flood__print', { text: `${'f'.repeat(1023)}\n`, repeat: 48 << 10 });
  await host.text('flood__print', { text: 'the-end\n' });
  await logged('flood', 'the-end');
  const stored = filesUnder(join(hub.home, 'logs')).reduce((sum, file) => sum + statSync(file).size, 0);
  assert.ok(stored < 24 * MB, `the logs hold ${stored} bytes`);
});

for (const [name, ending] of [['with', '\n'], ['without', '']]) {
  test(`a banner on stdout ${name} its newline is logged and skipped`, async () => {
    // A modern server, because a legacy one would be found even if its first reply were lost.
    await hub.addFixture(name, ['--era', 'modern', '--banner', `Listening on stdio${ending}`]);
    await logged(name, 'Listening on stdio');
    const text = `debug {state: 1} [ok]${ending}`;
    assert.equal(await host.text(`${name}__print`, { stream: 'stdout', text }), 'printed');
    await logged(name, 'debug {state: 1}');
  });
}

test('blank lines, JSON that is no message and a reply to nothing are skipped', async () => {
  const server = await hub.addFixture('stray');
  const text = '\n\r\n{"level":"info"}\n42\n{"jsonrpc":"2.0","id":987654321,"result":{}}\n{"jsonrpc":\n';
  assert.equal(await host.text('stray__print', { stream: 'stdout', text }), 'printed');
  assert.equal(server.pids().length, 1);
});

for (const era of ERAS) {
  test(`a 5 MB result and a 5 MB argument arrive whole for a ${era} host`, async () => {
    await hub.addFixture(`large-${era}`, ['--era', era]);
    const caller = await hub.host(era);
    assert.ok((await caller.text(`large-${era}__big`, { bytes: 5 * MB })) === 'x'.repeat(5 * MB));
    // Characters of several bytes fall across the edges of every buffer.
    const text = 'aé€😀'.repeat(MB / 2);
    assert.ok((await caller.text(`large-${era}__echo`, { text })) === text);
  });
}

test('a result past max-message fails its call, and the server is served afterwards', async (t) => {
  await hub.configureDuring(t, { 'max-message': '1MB' });
  await hub.addFixture('huge', [], { settings: { timeout: '1h' } });
  assert.match(outcomeOf(await host.call('huge__big', { bytes: 3 * MB })), /^(unknown|error)$/);
  await waitFor('an answer', async () => !(await host.call('huge__echo')).isError);
});

test('a host that stops reading holds up no other caller, and memory stays bounded', async (t) => {
  // AddressSanitizer holds on to freed memory, by default more than this test allows.
  const own = await startHub(t, { asanOptions: 'quarantine_size_mb=8' });
  const server = await own.addFixture('gusher');
  const [deaf, other] = [await own.host('legacy'), await own.host('modern')];
  const initial = residentBytes(own.pid);
  let peak = initial;

  const args = { steps: 3000, text: 'z', repeat: 64 << 10 };
  await deaf.sendCall('gusher__progress', args, { progressToken: 1, stalled: true }).opened();
  const { id } = await server.waitForCall('progress');
  const floodIsOver = async () => {
    const over = server.events('finished').some((event) => event.id === id);
    assert.equal(await other.text('gusher__echo', { text: 'served' }), 'served');
    peak = Math.max(peak, residentBytes(own.pid));
    return over;
  };
  await waitFor('the end of 190 MB of progress', floodIsOver, 120_000);
  assert.ok(peak - initial < 120 * MB, `the hub grew by ${Math.round((peak - initial) / MB)} MB`);
});
