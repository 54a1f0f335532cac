// A hub with more callers than file descriptors. It must never use the last one: UBSan then reports a false "invalid
// vptr", for want of a pipe.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { verifiedLog } from '../permissions/support/audit-log.mjs';
import { textOf } from '../support/hosts.mjs';
import { Hub } from '../support/hub.mjs';
import { launch } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { openMany, rawCall, RawConnection, rawListen } from './support/raw.mjs';
import { descriptorCount } from './support/usage.mjs';

const LIMIT = 256;
const SERVERS = ['running', 'idle', 'remote'];
/** Less than the 30s after which the hub closes stalled peers, which would make room for one that was left to hang. */
const PATIENCE = 20_000;

class CrampedHub extends Hub {
  launch(args, options) {
    if (args[0] !== 'up') return super.launch(args, options);
    return launch('prlimit', [`--nofile=${LIMIT}:${LIMIT}`, join(this.bin, 'mcphub'), ...args], { env: this.env });
  }
}

/** Starts a hub with a running server, an idle one and a remote one, and a caller that is connected already. */
async function setUp(t) {
  const hub = new CrampedHub();
  const crowd = [];
  t.after(() => {
    crowd.forEach((connection) => connection.close());
    return hub.close();
  });
  await hub.up();
  await hub.addFixture('running');
  await hub.addFixture('idle', [], { settings: { 'idle-stop': '100ms' } });
  const remote = await hub.addFixture('remote', ['--era', 'modern'], { transport: 'http' });
  await hub.waitForServer('idle', 'idle');
  const [host, early] = [await hub.host('modern'), new RawConnection(hub)];
  crowd.push(early);
  const earlyCall = async (tool, args) =>
    textOf(JSON.parse((await early.ask(rawCall(host, tool, args).text, PATIENCE)).body).result);
  await earlyCall('running__echo');
  const gather = async (count, textFor) => crowd.slice(crowd.push(...(await openMany(t, hub, count, textFor))) - count);
  return { hub, host, remote, earlyCall, gather, initial: descriptorCount(hub.pid) };
}

function assertTurnedAway({ status, head, body }) {
  assert.equal(status, 503, body);
  assert.match(head, /^retry-after: \d+/im);
  assert.match(body, /connections|descriptors|open files/i);
}

async function assertStillWorks({ hub, earlyCall }) {
  for (const server of SERVERS)
    assert.equal(await earlyCall(`${server}__sleep`, { ms: 0, text: `crowded ${server}` }), `crowded ${server}`);
  await hub.cli(['user', 'add', 'crowded'], { timeout: PATIENCE });
  assert.equal((await hub.status()).auditError, '');
  const ended = (await verifiedLog(hub)).filter(({ outcome }) => outcome === 'ok');
  assert.equal(ended.filter((record) => record.arguments?.includes('crowded')).length, 4);
}

async function assertRecovers({ hub, host, initial }, crowd) {
  const { pid } = hub;
  crowd.forEach((connection) => connection.close());
  await waitFor('the descriptors to be given back', () => descriptorCount(pid) < initial + LIMIT / 4);
  for (const server of SERVERS) assert.equal(await host.text(`${server}__echo`, { text: 'a' }), 'a');
  await (await hub.host('legacy')).text('running__echo');
  assert.equal((await hub.status()).pid, pid);
}

test('when streams take all the room, newcomers get 503 and everything else goes on', async (t) => {
  const scene = await setUp(t);
  const listen = rawListen(scene.host, { toolsListChanged: true });

  // One at a time, so that each is a stream before the next comes.
  const crowd = [];
  do crowd.push(...(await scene.gather(1, () => listen)));
  while ((await crowd.at(-1).reply(1, PATIENCE)).status === 200 && crowd.length <= LIMIT);
  assert.ok(crowd.length > LIMIT / 4, `only ${crowd.length} connections fit`);
  assertTurnedAway(crowd.at(-1).replies[0]);
  for (const newcomer of await scene.gather(LIMIT, () => listen)) {
    assertTurnedAway(await newcomer.reply(1, PATIENCE));
    crowd.push(newcomer);
  }

  await assertStillWorks(scene);
  assert.deepEqual(crowd.filter(({ replies, closed }) => replies[0].status === 200 && closed), []);
  await assertRecovers(scene, crowd);
});

test('when strangers that say nothing take all the room, a newcomer is not left to hang', async (t) => {
  const scene = await setUp(t);
  const crowd = await scene.gather(2 * LIMIT);
  const [newcomer] = await scene.gather(1, () => rawCall(scene.host, 'running__echo', { text: 'new' }).text);
  const reply = await newcomer.reply(1, PATIENCE);
  if (reply.status === 200) assert.match(reply.body, /"new"/);
  else assertTurnedAway(reply);
  await assertStillWorks(scene);
  await assertRecovers(scene, [...crowd, newcomer]);
});

test('when calls to a remote server need more connections than fit, each is sent or refused', async (t) => {
  const scene = await setUp(t);
  const { hub, host, remote, earlyCall } = scene;
  const crowd = await scene.gather(LIMIT, (at) => rawCall(host, 'remote__hold', { text: `held ${at}` }).text);
  const sent = () => new Set(remote.calls('hold').map(({ params }) => params.arguments.text));
  // A call that waits long enough gets the head of a stream, which is no refusal.
  const answered = () => crowd.filter(({ replies }) => replies[0]?.body);
  await waitFor(
    () => `${LIMIT} calls to be sent or refused, not ${sent().size} and ${answered().length}`,
    () => sent().size + answered().length >= LIMIT,
    PATIENCE,
  );
  assert.ok(sent().size > LIMIT / 8, `only ${sent().size} calls were sent`);
  for (const { replies } of answered()) {
    if (replies[0].status !== 200) assertTurnedAway(replies[0]);
    else assert.match(replies[0].body, /(connections|descriptors|open files).*"mcphub\/outcome":"(error|refused)"/i);
  }

  assert.equal(await earlyCall('running__sleep', { ms: 0, text: 'crowded' }), 'crowded');
  await hub.cli(['user', 'add', 'crowded'], { timeout: PATIENCE });
  await verifiedLog(hub);
  await assertRecovers(scene, crowd);
});
