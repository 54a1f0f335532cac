// What outlives the hub's process.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { newHub, startHub } from './support/hub.mjs';
import { freeAddress } from './support/ports.mjs';
import { outlast } from './support/wait.mjs';

test('servers, settings, tokens and legacy sessions survive kill -9 of the hub', async (t) => {
  const hub = await newHub(t).up(['--listen', await freeAddress()]);
  await hub.addFixture('first', [], { settings: { timeout: '45s' } });
  await hub.addFixture('second', ['--era', 'modern']);
  const host = await hub.host('legacy', { revision: '2025-06-18' });
  const client = await hub.sdk('legacy');
  const revoked = await hub.host('modern', { token: await hub.token('revoked') });
  const tools = await host.tools();
  await hub.cli(['token', 'revoke', 'revoked']);

  await hub.kill();
  await hub.up([]);

  assert.deepEqual((await hub.status()).servers.map(({ name }) => name), ['first', 'second']);
  assert.equal((await hub.cli(['config', 'get', '--server', 'first', 'timeout'])).trim(), '45s');
  assert.deepEqual(await host.tools(), tools);
  assert.equal(await host.text('first__echo', { text: 'again' }), 'again');
  assert.equal(textOf(await client.callTool({ name: 'second__echo', arguments: { text: 'again' } })), 'again');
  assert.equal((await revoked.send('tools/list').finished()).status, 401);
});

test('after a restart only start=always servers run, and listing starts no other', async (t) => {
  const hub = await startHub(t);
  const lazy = await hub.addFixture('lazy');
  await hub.addFixture('eager', [], { settings: { start: 'always' } });
  await hub.addFixture('off', [], { settings: { start: 'always' } });
  await hub.cli(['stop', 'off']);
  await hub.down();
  await hub.up();

  await hub.waitForServer('eager', 'ready');
  const host = await hub.host('modern');
  assert.ok((await host.toolNames()).includes('lazy__echo'));
  const { state, pid } = await hub.server('lazy');
  assert.deepEqual({ state, pid }, { state: 'idle', pid: 0 });
  assert.equal(lazy.pids().length, 1);
  assert.equal((await hub.server('off')).state, 'stopped');

  assert.equal(await host.text('lazy__echo', { text: 'awake' }), 'awake');
  assert.equal(lazy.pids().length, 2);
});

test("a server's era is remembered, so one that exits on server/discover is not asked again", async (t) => {
  const hub = await startHub(t);
  const server = await hub.addFixture('touchy', ['--on-discover', 'exit']);
  await hub.down();
  await hub.up();
  assert.equal(await (await hub.host('modern')).text('touchy__echo', { text: 'hello' }), 'hello');
  assert.equal(server.received('server/discover').length, 1);
});

test('the data of a session that expired while the hub was down is deleted at the next start', async (t) => {
  const hub = await startHub(t);
  await hub.addFixture('private', [], { settings: { instances: 'per-session' } });
  const homeOf = async (era) => JSON.parse(await (await hub.host(era)).text('private__whoami')).env.HOME;
  const [ofClient, ofLiveSession] = [await homeOf('modern'), await homeOf('legacy')];
  await hub.down();
  await hub.up();
  assert.ok(existsSync(ofLiveSession));

  await hub.configure({ 'session-ttl': '3s' });
  const ofExpiredSession = await homeOf('legacy');
  await hub.kill();
  assert.ok(existsSync(ofExpiredSession));
  await outlast(3000);
  await hub.up();
  assert.deepEqual([existsSync(ofExpiredSession), existsSync(ofClient)], [false, true]);
});
