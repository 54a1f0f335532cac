// Tokens, users, and which of them share a process.
import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { filesUnder } from './support/files.mjs';
import { sharedHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const hub = sharedHub(async () => {
  await hub.cli(['user', 'add', 'alice']);
  await hub.cli(['user', 'add', 'bob']);
});
const statusOf = async (host) => (await host.send('tools/list').finished()).status;
const hostOf = async (era, client, user) => hub.host(era, { token: await hub.token(client, '--user', user) });
const whoami = async (host, server) => JSON.parse(await host.text(`${server}__whoami`));

test('token create prints only the token, which is never shown or stored again', async () => {
  const printed = await hub.cli(['token', 'create', 'editor', '--user', 'alice']);
  assert.match(printed, /^\S{32,}\n$/);
  const token = printed.trim();
  assert.equal(await statusOf(await hub.host('modern', { token })), 200);

  const listed = await hub.json(['token', 'list']);
  const { user, scope } = listed.tokens.find(({ client }) => client === 'editor');
  assert.deepEqual({ user, scope }, { user: 'alice', scope: 'mcp' });
  const secret = token.slice(-20);
  assert.ok(!JSON.stringify(listed).includes(secret));
  assert.deepEqual(filesUnder(hub.home).filter((file) => readFileSync(file).includes(secret)), []);
});

test('a token of scope api also reaches the endpoint', async () => {
  const token = await hub.token('script', '--scope', 'api');
  assert.equal((await hub.json(['token', 'list'])).tokens.find(({ client }) => client === 'script').scope, 'api');
  assert.equal(await statusOf(await hub.host('modern', { token })), 200);
});

test('a missing or wrong token gets 401 with a challenge, and nothing is sent', async () => {
  const server = await hub.addFixture('guarded');
  for (const era of ERAS) {
    const host = await hub.host(era);
    const altered = host.token.slice(0, -8) + (host.token.at(-8) === 'a' ? 'b' : 'a') + host.token.slice(-7);
    for (const authorization of [undefined, 'Bearer', 'Bearer wrong', `Bearer ${altered}`, `Basic ${host.token}`]) {
      const reply = await host.sendCall('guarded__echo', {}, { headers: { authorization } }).finished();
      assert.equal(reply.status, 401);
      assert.match(reply.headers['www-authenticate'], /^Bearer/);
    }
  }
  assert.deepEqual(server.calls(), []);
});

for (const era of ERAS) {
  test(`revoking the token of a ${era} host refuses it and closes its streams, and no one else's`, async () => {
    const host = await hostOf(era, `revoked-${era}`, 'alice');
    const namesake = await hostOf(era, `revoked-${era}`, 'bob');
    const [stream, otherStream] = [await host.listen(), await namesake.listen()];
    await hub.cli(['token', 'revoke', `revoked-${era}`, '--user', 'alice']);
    await stream.finished();
    assert.equal(await statusOf(host), 401);
    assert.equal(await statusOf(namesake), 200);
    assert.equal(otherStream.ended, false);
  });
}

test('a token expires', async () => {
  const host = await hub.host('modern', { token: await hub.token('brief', '--expires', '5s') });
  assert.equal(await statusOf(host), 200);
  await waitFor('the token to expire', async () => (await statusOf(host)) === 401);
});

test('an unknown user or client is named', async () => {
  assert.match(await hub.fails(['token', 'create', 'ide', '--user', 'nobody-here']), /nobody-here/);
  assert.match(await hub.fails(['token', 'revoke', 'no-such-client']), /no-such-client/);
});

test('removing a user ends their tokens, also for a new user of that name', async () => {
  await hub.cli(['user', 'add', 'carol', '--role', 'admin']);
  assert.match(await hub.cli(['user', 'list']), /carol\s.*admin/);
  const host = await hostOf('modern', 'ide', 'carol');
  assert.equal(await statusOf(host), 200);

  await hub.cli(['user', 'remove', 'carol', '--yes']);
  assert.doesNotMatch(await hub.cli(['user', 'list']), /carol/);
  assert.equal(await statusOf(host), 401);
  await hub.cli(['user', 'add', 'carol']);
  assert.equal(await statusOf(host), 401);
});

test("all of a user's hosts share one process, and another user gets their own, with its own home", async () => {
  await hub.addFixture('personal');
  const first = await whoami(await hostOf('legacy', 'first', 'alice'), 'personal');
  const second = await whoami(await hostOf('modern', 'second', 'alice'), 'personal');
  const other = await whoami(await hostOf('modern', 'first', 'bob'), 'personal');
  assert.equal(first.pid, second.pid);
  assert.notEqual(first.pid, other.pid);
  assert.equal(first.env.HOME, join(hub.home, 'data/personal/alice'));
  assert.equal(other.env.HOME, join(hub.home, 'data/personal/bob'));
});

test('with instances=shared two users get one process', async () => {
  await hub.addFixture('common', [], { settings: { instances: 'shared' } });
  const first = await whoami(await hostOf('legacy', 'sharing', 'alice'), 'common');
  const second = await whoami(await hostOf('modern', 'sharing', 'bob'), 'common');
  assert.equal(first.pid, second.pid);
});

test("a removed user's data is put aside, so a new user of that name starts empty", async () => {
  await hub.addFixture('diary');
  const homeOf = async (token) => (await whoami(await hub.host('modern', { token }), 'diary')).env.HOME;
  const [home, neighbour] = [await homeOf(await hub.user('dave')), await homeOf(await hub.user('dave2'))];
  for (const directory of [home, neighbour]) writeFileSync(join(directory, 'notes'), directory);

  await hub.cli(['user', 'remove', 'dave', '--yes']);
  assert.deepEqual(readdirSync(await homeOf(await hub.user('dave'))), []);
  const aside = readdirSync(dirname(home)).filter((name) => name.startsWith('_removed-'));
  assert.match(aside.join(), /^_removed-dave-\d+$/);
  assert.equal(readFileSync(join(dirname(home), aside[0], 'notes'), 'utf8'), home);
  assert.deepEqual(readdirSync(neighbour), ['notes']);
});
