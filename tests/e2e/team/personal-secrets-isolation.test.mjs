// Two users of one remote server, each with a credential of their own: a personal secret, or a login.
import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { query } from '../permissions/support/audit-log.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { ERAS, META } from '../support/revisions.mjs';
import { setMine } from './support/personal.mjs';
import { bearerOf, perAccount, sharedUpstreamHub } from './support/upstream-hub.mjs';
import { signIn } from './support/upstream-user.mjs';

const CALLS = 40;
const TAKES_TASKS = { legacy: {}, modern: { extensions: { [`${META}tasks`]: {} } } };

const users = [];
const hub = sharedUpstreamHub(async () => users.push(await addUser(hub, 'alice'), await addUser(hub, 'bob')));

/** Each adds a server, gives both users their credential, and returns the remote. */
const WAYS = {
  async secret(name, flags) {
    const remote = await hub.remote(name, [], { transport: perAccount(flags) });
    remote.intercept = (request) => void (request.account = bearerOf(request).replace('the-key-of-', ''));
    await hub.cli(['secret', 'personal', name]);
    await hub.cli(['add', name, '--url', remote.url, '--header', `Authorization: Bearer \${secret:${name}}`]);
    await Promise.all(users.map((user) => setMine(hub, user, name, `the-key-of-${user.name}`)));
    return remote;
  },
  async login(name, flags) {
    const { remote } = await hub.addProtected(name, { flags });
    await Promise.all(users.map((user) => signIn(hub, name, user)));
    return remote;
  },
};

for (const [way, era] of Object.keys(WAYS).flatMap((key) => ERAS.map((other) => [key, other]))) {
  describe(`with a ${way} each, at a ${era} server that is set to be shared`, () => {
    const name = `${way}-${era}`;
    let remote, hosts;

    before(async () => {
      remote = await WAYS[way](name, ['--era', era, '--tasks', '--resource', `${name}://inbox`]);
      await hub.configure({ instances: 'shared' }, name);
      hosts = await Promise.all(users.map(({ token }) => hub.host(era, { token, capabilities: TAKES_TASKS[era] })));
    });

    test("calls at the same time each arrive with their caller's credential, and return to that caller", async () => {
      const callsOf = (host, index) =>
        Array.from({ length: CALLS }, async (_, count) => {
          const text = `${users[index].name} ${count}`;
          assert.equal(await host.text(`${name}__sleep`, { ms: (count * 7) % 30, text }), text);
        });
      await Promise.all(hosts.flatMap(callsOf));
      const arrived = remote.posts('tools/call').filter(({ message }) => message.params.name === 'sleep');
      assert.equal(arrived.length, 2 * CALLS);
      for (const { account, message } of arrived) assert.equal(account, message.params.arguments.text.split(' ')[0]);
    });

    test('one resource reads as each account has it', async () => {
      const read = await Promise.all(hosts.map((host) => host.read(`${name}://inbox`)));
      assert.deepEqual(
        read.map(({ text }) => text.match(/alice|bob/g)),
        [['alice'], ['bob']],
      );
    });

    test('a task is unknown to the other user, who has one with the same id at the server', async () => {
      const start = async (host, index) => {
        const params = { name: `${name}__job`, arguments: { text: users[index].name }, task: host.session && {} };
        const result = await host.send('tools/call', params).result();
        return (result.task ?? result).taskId;
      };
      const ids = await Promise.all(hosts.map(start));
      const fetching = era === 'legacy' ? 'tasks/result' : 'tasks/get';
      for (const [index, host] of hosts.entries()) {
        for (const method of [fetching, 'tasks/cancel'])
          assert.equal((await host.error(method, { taskId: ids[1 - index] })).code, -32602);
        await host.text(`${name}__release`);
        const fetched = await host.send(fetching, { taskId: ids[index] }).result();
        assert.equal(textOf(fetched.result ?? fetched), users[index].name);
      }
    });

    test("neither is shown the other's audit records or credential, or the server's log", async () => {
      const marks = users.map(freshMark);
      await Promise.all(hosts.map((host, index) => host.text(`${name}__echo`, { text: marks[index] })));
      const credentials = new Set(remote.requests.filter(({ account }) => account).map(bearerOf));
      assert.equal(credentials.size, 2);
      for (const [index, { name: user, as }] of users.entries()) {
        const records = await query(hub, ['--since', '1h'], as);
        assert.deepEqual([...new Set(records.map((record) => record.user))], [user]);
        const shown = JSON.stringify(records) + (await hub.cli(['secret', 'list', '--json'], as));
        assert.deepEqual(
          [...marks, ...credentials].filter((text) => shown.includes(text)),
          [marks[index]],
        );
      }
      await hub.fails(['logs', name], users[0].as);
    });

    test("no token of a host's reaches the server", () => {
      const sent = JSON.stringify(remote.requests.map(({ url, headers, body }) => [url, headers, body]));
      assert.deepEqual(
        users.filter(({ token }) => sent.includes(token)),
        [],
      );
    });
  });
}

test("the rest of a long result is its caller's alone", async () => {
  await WAYS.secret('long', []);
  await hub.configure({ 'max-text': '1KB' }, 'long');
  const { id, page } = (await users[0].host.call('long__big', { bytes: 5000 }))._meta['mcphub/more'];
  const [own, foreign] = await Promise.all(users.map(({ host }) => host.call('mcphub_read_more', { id, page })));
  assert.match(textOf(own), /^xxx/);
  assert.equal(foreign.isError, true);
  assert.doesNotMatch(textOf(foreign), /xxx/);
});
