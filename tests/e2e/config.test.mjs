// Settings of the hub and of a server.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub, startHub } from './support/hub.mjs';

const hub = sharedHub(async () => {
  await hub.addFixture('one');
  await hub.addFixture('two');
});
const get = async (...args) => (await hub.cli(['config', 'get', ...args])).trim();

test('a hub setting is set, read and unset', async () => {
  const initial = await get('drain-timeout');
  assert.equal(initial, '10s');
  await hub.configure({ 'drain-timeout': '7s' });
  assert.equal(await get('drain-timeout'), '7s');
  assert.match(await get(), /drain-timeout\W+7s/);
  await hub.cli(['config', 'unset', 'drain-timeout']);
  assert.equal(await get('drain-timeout'), initial);
});

test("a server's setting is its own", async () => {
  await hub.configure({ timeout: '45s', start: 'always' }, 'one');
  assert.equal(await get('--server', 'one', 'timeout'), '45s');
  assert.equal(await get('--server', 'one', 'start'), 'always');
  assert.equal(await get('--server', 'two', 'start'), 'on-demand');
});

test('a change with one bad part is refused whole', async () => {
  const settings = () => Promise.all([get(), get('--server', 'two')]);
  const initial = await settings();
  for (const [args, culprit] of [
    [['max-depth=100', 'no-such-key=1'], 'no-such-key'],
    [['max-depth=100', 'session-ttl=soon'], 'session-ttl'],
    [['max-message=-1'], 'max-message'],
    [['--server', 'two', 'timeout=5s', 'instances=many'], 'instances'],
    [['--server', 'nobody', 'timeout=5s'], 'nobody'],
  ]) {
    const { status, stderr } = await hub.run(['config', 'set', ...args]);
    assert.notEqual(status, 0, args.join(' '));
    assert.ok(stderr.includes(culprit), stderr);
  }
  assert.deepEqual(await settings(), initial);
});

test("under default=deny a server's tools are not listed, and calling one looks like an unknown tool", async (t) => {
  const own = await startHub(t, { guarded: true });
  const server = await own.addFixture('denied', [], { settings: { default: 'deny' } });
  const host = await own.host('modern');
  assert.deepEqual(await host.tools('denied'), []);
  const errorOf = async (name) => {
    const { error } = (await host.sendCall(name).finished()).response;
    return { code: error.code, message: error.message.replaceAll(name, 'NAME') };
  };
  assert.deepEqual(await errorOf('denied__echo'), await errorOf('denied__zzzzzzzz'));
  assert.deepEqual(server.calls(), []);

  await own.configure({ default: 'allow' }, 'denied');
  assert.equal(await host.text('denied__echo', { text: 'now' }), 'now');
});
