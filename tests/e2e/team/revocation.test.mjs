// What is running when a caller loses their access.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { actingAs } from '../permissions/support/callers.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { ADMIN_ONLY, newLaptop, sharedTeamHub, TEAM } from './support/team.mjs';

const hub = sharedTeamHub();

/** A server of one instance, which outlives any user. */
const addServer = (name) => hub.addFixture(name, ['--notice', 'a first line'], { settings: { instances: 'shared' } });

/** Starts a command that follows something, and waits for its first output. */
async function follow(t, home, args, options) {
  const running = home.launch([...args, '-f', '--json'], options);
  t.after(() => running.child.kill('SIGKILL'));
  await waitFor(
    () => `the first output of ${args[0]}; ${running.stderr}`,
    () => running.stdout,
  );
  return running;
}

async function assertFailed(running, message) {
  await waitFor(`the end of ${running.child.spawnargs.join(' ')}`, () => running.child.exitCode !== null);
  const { status, stderr } = await running.done;
  assert.equal(status, 1, stderr);
  assert.match(stderr, message);
}

/** Holds a call and opens a stream as a host of each era. */
function occupyHosts(server, token, text) {
  const occupy = async (era) => {
    const host = await hub.host(era, { token });
    return [await host.listen(), host.sendCall(`${server.name}__hold`, { text })];
  };
  return Promise.all(ERAS.map(occupy)).then((exchanges) => exchanges.flat());
}

async function heldCalls(server, text, count) {
  const held = () => server.calls('hold').filter(({ params }) => params.arguments.text === text);
  await waitFor(`${count} held calls`, () => held().length === count);
  return held().map(({ id }) => id);
}

async function assertCancelled(server, ids) {
  await server.waitForMessage('notifications/cancelled', ids.length);
  const cancelled = server.received('notifications/cancelled').map(({ params }) => params.requestId);
  assert.deepEqual(cancelled.sort(), ids.toSorted());
}

const ENDINGS = {
  'revoking a token': (user) => hub.cli(['token', 'revoke', 'laptop', '--user', user]),
  'removing a user': (user) => hub.cli(['user', 'remove', user, '--yes']),
};

for (const [ending, end] of Object.entries(ENDINGS)) {
  const user = ending.split(' ')[0];

  test(`${ending} ends every call and stream of theirs, and nobody else's`, async (t) => {
    const [server, token, text] = [await addServer(user), await hub.member(user, { role: 'admin' }), freshMark()];
    const laptop = newLaptop(t, hub);
    await laptop.login(token);
    const bystander = await hub.host('modern');
    const [otherStream, otherCall] = [await bystander.listen(), bystander.sendCall(`${user}__hold`, { text: 'kept' })];
    await heldCalls(server, 'kept', 1);

    const exchanges = await occupyHosts(server, token, text);
    const bridges = await Promise.all(ERAS.map((era) => laptop.bridge(era, { args: TEAM }).open()));
    const bridged = bridges.map((bridge) => bridge.sendCall(`${user}__hold`, { text }));
    const commands = [laptop.launch(['call', ...TEAM, `${user}__hold`, JSON.stringify({ text })])];
    for (const args of [['logs', user], ['audit'], ['approvals']])
      commands.push(await follow(t, laptop, [...args, ...TEAM]));
    commands.push(await follow(t, hub, ['audit'], actingAs(token)));
    const ids = await heldCalls(server, text, 5);

    await end(user);
    await assertCancelled(server, ids);
    for (const exchange of exchanges) await exchange.finished();
    for (const command of commands) await assertFailed(command, /^error: .*token/m);
    for (const [index, bridge] of bridges.entries()) {
      const { error, result } = await bridge.response(bridged[index]);
      assert.ok(error ?? result.isError);
      bridge.child.stdin.end();
      await bridge.ended();
    }

    await bystander.text(`${user}__release`);
    assert.equal((await otherCall.result()).content[0].text, 'kept');
    assert.equal(otherStream.ended, false);
    const seen = [exchanges.map((exchange) => exchange.text), bridges.map(({ messages }) => messages)];
    assert.ok(!JSON.stringify([seen, commands[0].stdout]).includes(text));
  });
}

describe('with nothing else going on', { concurrency: true }, () => {
  test("a token's expiry ends its calls and streams", async (t) => {
    const [server, text] = [await addServer('expiring'), freshMark()];
    const token = await hub.member('visitor', { flags: ['--expires', '8s'] });
    const exchanges = await occupyHosts(server, token, text);
    const queue = await follow(t, hub, ['approvals'], actingAs(token));
    await assertCancelled(server, await heldCalls(server, text, 2));
    for (const exchange of exchanges) assert.ok(!(await exchange.finished()).text.includes(text));
    await assertFailed(queue, /^error: .*token/m);
  });

  test("revoking a host's token ends the listen stream of its bridge", async () => {
    const env = { ...hub.env, MCPHUB_HOST_TOKEN: await hub.user('bridged') };
    const bridge = await hub.bridge('modern', { env }).open();
    const id = bridge.send('subscriptions/listen', { notifications: { toolsListChanged: true } });
    await bridge.received('notifications/subscriptions/acknowledged');
    await hub.cli(['token', 'revoke', 'ide', '--user', 'bridged']);
    await waitFor('the end of the stream', () => bridge.responses(id)[0] ?? bridge.ending);
    bridge.child.stdin.end();
    await bridge.ended();
  });
});

test("demoting an admin ends the streams that show more than a member's, and leaves their calls", async (t) => {
  const [server, token] = [await addServer('demoting'), await hub.member('demoted', { role: 'admin' })];
  const host = await hub.host('modern', { token });
  const call = host.sendCall('demoting__hold', { text: 'kept' });
  await heldCalls(server, 'kept', 1);
  const logs = await follow(t, hub, ['logs', 'demoting'], actingAs(token));
  const audit = await follow(t, hub, ['audit'], actingAs(token));

  await hub.cli(['user', 'edit', 'demoted', '--role', 'member']);
  await assertFailed(logs, ADMIN_ONLY);
  const [others, own] = [freshMark(), freshMark()];
  await hub.cli(['call', 'demoting__echo', JSON.stringify({ text: others })]);
  await host.text('demoting__echo', { text: own });
  await waitFor('the stream to end or catch up', () => audit.child.exitCode !== null || audit.stdout.includes(own));
  assert.ok(!audit.stdout.includes(others));
  await host.text('demoting__release');
  assert.equal((await call.result()).content[0].text, 'kept');
});
