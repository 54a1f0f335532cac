// Two users of one server never see each other's questions, progress or logs.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { signal } from './support/processes.mjs';
import { ANSWERS_ALL, filledIn, form } from './support/questions.mjs';
import { ERAS, META } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const USERS = ['alice', 'bob'];
const tokens = {};
const hub = sharedHub(async () => {
  for (const user of USERS) tokens[user] = await hub.user(user);
});

const hostOf = (user, era) => hub.host(era, { token: tokens[user], capabilities: ANSWERS_ALL });
const warningsOf = async (name) => (await hub.server(name)).warnings.map(({ code }) => code);

/** A call that reports, logs and asks, each under the user's name. Returns what the user saw and the server got. */
async function act(host, server, user, first = []) {
  const steps = [
    ...first,
    { progress: 1, message: user },
    { log: 'error', data: user },
    { ask: { who: form(user) }, optional: true },
  ];
  const _meta = { progressToken: 'same', [`${META}logLevel`]: host.session ? undefined : 'debug' };
  const { progress, logs, questions, answers } = await host.play(`${server}__play`, steps, {
    _meta,
    answer: () => filledIn(user),
  });
  const asked = questions.map(({ params }) => params.message.replace(`[${server}] `, ''));
  return { progress: progress.map(({ message }) => message), logs, asked, answer: answers.who };
}

const relayed = (user) => ({ progress: [user], logs: [user], asked: [user], answer: filledIn(user) });
const withheld = (user) => ({ progress: [user], logs: [], asked: [], answer: 'refused' });

/** Both users act while the other's call is running. */
async function overlap(server, era) {
  const hosts = await Promise.all(USERS.map((user) => hostOf(user, era)));
  const streams = await Promise.all(hosts.map((host) => host.listen()));
  const count = server.calls('play').length;
  const calls = Promise.all(hosts.map((host, index) => act(host, server.name, USERS[index], [{ hold: true }])));
  await Promise.race([calls, server.waitForCall('play', count + 2)]);
  await Promise.all(hosts.map((host) => host.text(`${server.name}__release`)));
  const seen = await calls;
  for (const [index, stream] of streams.entries()) assert.ok(!stream.text.includes(USERS[1 - index]), stream.text);
  return seen;
}

for (const era of ERAS) {
  describe(`two users with ${era} hosts`, () => {
    for (const [serverEra, transport, instances] of [
      ['legacy', 'stdio', 'per-user'],
      ['legacy', 'stdio', 'per-session'],
      ['legacy', 'http', 'per-user'],
      ['legacy', 'http', 'shared'],
      ['legacy', 'sse', 'per-user'],
      ['modern', 'http', 'shared'],
    ]) {
      test(`each see only their own of a ${instances} ${serverEra} server on ${transport}`, async () => {
        const name = `${era}-${serverEra}-${transport}-${instances}`;
        const server = await hub.addFixture(name, ['--era', serverEra, '--logging'], {
          transport,
          settings: { instances },
        });
        assert.deepEqual(await overlap(server, era), USERS.map(relayed));
        assert.deepEqual(await warningsOf(name), []);
      });
    }

    for (const transport of ['stdio', 'sse']) {
      test(`get only progress from a shared legacy server on ${transport}, and status says why`, async () => {
        const name = `${era}-shared-${transport}`;
        const server = await hub.addFixture(name, ['--logging'], { transport, settings: { instances: 'shared' } });
        assert.deepEqual(await overlap(server, era), USERS.map(withheld));
        assert.deepEqual(await warningsOf(name), ['unattributed']);
      });
    }

    test("get their own questions from a shared modern server on stdio, and never the other's logs", async () => {
      const name = `${era}-shared-modern`;
      const server = await hub.addFixture(name, ['--era', 'modern', '--logging'], {
        settings: { instances: 'shared' },
      });
      for (const [index, { logs, ...rest }] of (await overlap(server, era)).entries()) {
        const user = USERS[index];
        assert.deepEqual({ ...rest, logs: [user] }, relayed(user));
        assert.deepEqual(logs.filter((data) => data !== user), []);
      }
    });
  });
}

test('a shared legacy instance relays until a second user calls it, and again once it is replaced', async () => {
  const server = await hub.addFixture('common', ['--logging'], { settings: { instances: 'shared' } });
  const [alice, bob] = [await hostOf('alice', 'legacy'), await hostOf('bob', 'legacy')];
  const streams = [await alice.listen(), await bob.listen()];
  assert.deepEqual(await act(alice, 'common', 'alice'), relayed('alice'));
  assert.deepEqual(await warningsOf('common'), []);

  // No calls overlap, but the server may still be speaking of an earlier one.
  assert.deepEqual(await act(bob, 'common', 'bob'), withheld('bob'));
  signal(server.pids().at(-1), 'SIGUSR2');
  assert.deepEqual(await act(alice, 'common', 'alice'), withheld('alice'));
  assert.deepEqual(streams.flatMap((stream) => stream.all('notifications/message')), []);

  await hub.cli(['restart', 'common']);
  assert.deepEqual(await act(bob, 'common', 'bob'), relayed('bob'));
});

test("a question on a user's own instance goes to their newest call", async () => {
  const server = await hub.addFixture('own');
  const [older, newer] = [await hostOf('alice', 'legacy'), await hostOf('alice', 'modern')];
  const held = older.sendCall('own__hold');
  await server.waitForCall('hold');
  assert.deepEqual((await newer.play('own__play', [{ ask: { who: form() } }])).answers, { who: filledIn() });
  await newer.text('own__release');
  await held.result();
  assert.deepEqual(held.all('elicitation/create'), []);
});

test('each user has a session of their own with a remote server, unless it is shared', async () => {
  for (const [instances, expected] of [['per-user', 2], ['shared', 1], ['per-session', 4]]) {
    const server = await hub.addFixture(instances, [], { transport: 'http', settings: { instances } });
    const hosts = await Promise.all([...USERS, ...USERS].map((user) => hostOf(user, 'legacy')));
    for (const host of hosts) await host.text(`${instances}__echo`);
    const sessions = new Set(server.posts('tools/call').map(({ headers }) => headers['mcp-session-id']));
    assert.equal(sessions.size, expected, instances);
    if (instances !== 'per-session') continue;

    await Promise.all(hosts.map((host) => host.http('DELETE').finished()));
    const ended = () =>
      server.requests.filter(({ method }) => method === 'DELETE').map(({ headers }) => headers['mcp-session-id']);
    await waitFor('the sessions to end', () => [...sessions].every((session) => ended().includes(session)));
  }
});
