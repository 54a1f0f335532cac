// What a host sees and reaches through a profile.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { tryCall } from '../permissions/support/callers.mjs';
import { ruleDuring } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { sharedHub } from '../support/hub.mjs';
import { ERAS, META } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { namesOf, newToken, officialClient, replyAbout, ROUTES, SEARCH_TOOLS, toolsOf } from './support/views.mjs';

const LONG_NAME = `get.${'very_'.repeat(12)}long`;
const PART = ['files__big', 'files__echo'];
const pageOf = (server) => `${server}://docs/a`;

const servers = {};
const tokens = {};
const hub = sharedHub(async () => {
  for (const [name, era] of Object.entries({ files: 'legacy', mail: 'modern' })) {
    const library = ['--prompt', 'greet', '--prompt', 'part', '--resource', pageOf(name)];
    const rest = ['--template', `${name}://docs/{name}`, '--instructions', `About ${name}.`, '--tool', LONG_NAME];
    const options = { transport: 'http', settings: { instances: 'shared', changes: 'accept' } };
    servers[name] = await hub.addFixture(name, ['--era', era, '--tasks', ...library, ...rest], options);
  }
  await create('part', ...PART, 'files__greet');
  await create('whole', 'files');
  for (const name of ['part', 'whole']) tokens[name] = (await newToken(hub, '--profile', name)).token;
});

const create = (...args) => hub.cli(['profile', 'create', ...args]);
const edit = (...args) => hub.cli(['profile', 'edit', ...args]);
const at = (profile) => ({ path: `/profiles/${profile}/mcp` });
const statusOf = async (options) => (await (await hub.host('modern', options)).send('tools/list').finished()).status;

for (const route of ROUTES) {
  test(`the official ${route[0]} client on ${route[1]} gets the tools and prompts of its profile`, async () => {
    const client = await officialClient(hub, route, ['--profile', 'part']);
    assert.deepEqual(namesOf((await client.listTools()).tools), PART);
    assert.deepEqual(namesOf((await client.listPrompts()).prompts), ['files__greet']);
    assert.deepEqual((await client.listResources()).resources, []);
    assert.equal(textOf(await client.callTool({ name: 'files__echo', arguments: { text: 'inside' } })), 'inside');
    await assert.rejects(client.callTool({ name: 'mail__echo', arguments: {} }), { code: -32602 });
    assert.deepEqual(servers.mail.calls('echo'), []);
  });
}

describe('a target', () => {
  test('that fits the start of every name, but no whole one, lists no tool', async () => {
    await create('starts', '*s_?');
    assert.deepEqual(await toolsOf(await hub.host('modern', at('starts'))), []);
  });

  test('covers resources only if it covers their server whole', async () => {
    await create('targets', 'files');
    const host = await hub.host('modern', at('targets'));
    for (const [target, shown] of [
      ['files', ['files']],
      ['files__*', ['files']],
      ['*', ['files', 'mail']],
      ['files__e*', []],
      ['*__echo', []],
    ]) {
      await edit('targets', target);
      assert.deepEqual(await host.uris(), shown.map(pageOf), target);
      assert.equal((await host.templates()).length, shown.length, target);
    }
    assert.deepEqual(await toolsOf(host), ['files__echo', 'mail__echo']);
  });

  test('covers a tool by its own name or by the shortened one that hosts see', async () => {
    const shortened = (await (await hub.host('modern')).toolNames('files')).find((name) => name.includes('very'));
    for (const [name, target] of Object.entries({ own: `files__${LONG_NAME}`, shortened })) {
      await create(name, target);
      const host = await hub.host('modern', at(name));
      assert.deepEqual(await toolsOf(host), [shortened]);
      assert.equal(await host.text(shortened), LONG_NAME);
    }
  });

  test('grants nothing that a rule denies or asks about', async (t) => {
    await ruleDuring(t, hub, 'deny', 'files__big');
    await ruleDuring(t, hub, 'ask', 'files__echo');
    const host = await hub.host('modern', { token: tokens.part });
    assert.deepEqual(await toolsOf(host), ['files__echo']);
    assert.equal(await tryCall(servers.files, host, 'files__big', { bytes: 1 }), 'absent');
    assert.equal(await tryCall(servers.files, host, 'files__echo'), 'pending');
  });
});

for (const era of ERAS) {
  describe(`to a ${era} host, what is outside its profile`, () => {
    const argument = { name: 'topic', value: '' };

    test('gets the reply of a name that nothing has, and reaches no server', async () => {
      const host = await hub.host(era, { token: tokens.part });
      const heard = () =>
        Object.values(servers)
          .flatMap((server) => server.received())
          .filter(isUse).length;
      const isUse = ({ method }) => /call|get|read|complete|subscribe/.test(method);
      const untouched = heard();
      const requests = [
        ['tools/call', (name) => ({ name }), 'files__request', 'files__absent'],
        ['tools/call', (name) => ({ name }), 'mail__echo', 'none__echo'],
        ['prompts/get', (name) => ({ name }), 'files__part', 'files__absent'],
        ['completion/complete', (name) => ({ ref: { type: 'ref/prompt', name }, argument }), 'mail__greet', 'none__a'],
        ...['files', 'mail'].flatMap((name) => [
          ['resources/read', (uri) => ({ uri }), pageOf(name), pageOf('none')],
          ['resources/read', (uri) => ({ uri }), `mcphub://${name}/${pageOf(name)}`, 'mcphub://none/none://docs/a'],
          ['resources/subscribe', (uri) => ({ uri }), pageOf(name), pageOf('none')],
          [
            'completion/complete',
            (uri) => ({ ref: { type: 'ref/resource', uri }, argument }),
            `${name}://docs/{name}`,
            'none://docs/{name}',
          ],
        ]),
      ];
      for (const [method, params, hidden, unknown] of requests) {
        const reply = (name) => replyAbout(name, host.send(method, params(name)));
        assert.equal(await reply(hidden), await reply(unknown), `${method} of ${hidden}`);
      }
      assert.equal(heard(), untouched);
    });

    test('adds no instructions', async () => {
      const { instructions } = await (await hub.host(era, { token: tokens.whole })).describe();
      assert.match(instructions, /About files/);
      assert.doesNotMatch(instructions, /mail/);
    });

    test('sends no more updates of a resource that it had subscribed to', async () => {
      await create(`watched-${era}`, '*');
      const host = await hub.host(era, at(`watched-${era}`));
      const [mail, files] = ['mail', 'files'].map(pageOf);
      const stream = await host.watch(mail, files);
      const owner = await hub.host('modern');
      const updated = () => stream.all('notifications/resources/updated').map(({ params }) => params.uri);
      const touch = async (server, below) => {
        await owner.text(`${server}__touch`, { uri: pageOf(server), below });
        return updated().includes(pageOf(server) + below);
      };
      await waitFor('an update from mail', () => touch('mail', '/before'));
      await edit(`watched-${era}`, 'files');
      await touch('mail', '/after');
      await waitFor('an update from files', () => touch('files', '/after'));
      assert.ok(!updated().includes(`${mail}/after`));
    });

    test('includes a task that it made earlier', async () => {
      const [server, capabilities, task] =
        era === 'legacy' ? ['files', {}, { ttl: 60_000 }] : ['mail', { extensions: { [`${META}tasks`]: {} } }];
      await create(`tasks-${era}`, `${server}__job`);
      const host = await hub.host(era, { capabilities, ...(await newToken(hub, '--profile', `tasks-${era}`)) });
      const made = await host.send('tools/call', { name: `${server}__job`, arguments: {}, task }).result();
      const { taskId } = made.task ?? made;
      assert.equal((await host.send('tasks/get', { taskId }).result()).status, 'working');
      await edit(`tasks-${era}`, `${server}__echo`, `${server}__release`);
      for (const method of ['tasks/get', 'tasks/cancel'])
        assert.equal((await host.error(method, { taskId })).code, -32602, method);
      if (era === 'legacy') assert.deepEqual((await host.send('tasks/list').result()).tasks, []);
    });
  });

  describe(`a ${era} host is told that its lists changed`, () => {
    const notifications = { toolsListChanged: true, promptsListChanged: true, resourcesListChanged: true };

    test('when its profile is edited, and when its token is', async () => {
      await create(`live-${era}`, 'files__echo');
      const { client, token } = await newToken(hub, '--profile', `live-${era}`);
      const host = await hub.host(era, { token });
      const stream = await host.listen({ notifications });
      const told = async (change, ...lists) => {
        const methods = lists.map((list) => `notifications/${list}/list_changed`);
        const counts = methods.map((method) => stream.all(method).length);
        await change();
        for (const [index, method] of methods.entries()) await stream.received(method, counts[index] + 1);
      };
      await told(() => edit(`live-${era}`, '--add', 'mail'), 'tools', 'prompts', 'resources');
      assert.deepEqual(await host.uris(), [pageOf('mail')]);
      await told(() => edit(`live-${era}`, '--mode', 'search'), 'tools');
      assert.deepEqual(await toolsOf(host), SEARCH_TOOLS);
      await told(() => hub.cli(['token', 'edit', client, '--profile', 'part']), 'tools', 'prompts', 'resources');
      assert.deepEqual(await toolsOf(host), PART);
    });

    test('through the bridge', async () => {
      await create(`bridged-${era}`, 'files');
      const bridge = await hub.bridge(era, { args: ['--profile', `bridged-${era}`] }).open();
      await bridge.watch(pageOf('files'));
      await edit(`bridged-${era}`, 'mail__echo');
      await bridge.received('notifications/tools/list_changed');
      assert.deepEqual(await toolsOf(bridge), ['mail__echo']);
    });
  });

  describe(`a ${era} host with a profile's token`, () => {
    test("is narrowed at a server's own route", async () => {
      const host = await hub.host(era, { token: tokens.part, path: '/servers/files/mcp' });
      assert.deepEqual(await toolsOf(host), ['big', 'echo']);
      assert.deepEqual(await host.uris(), []);
      assert.equal(await tryCall(servers.files, host, 'request'), 'absent');
      assert.match((await host.error('resources/read', { uri: pageOf('files') })).message, /not found/i);
    });

    test("gets at another profile's route what both cover, in that profile's mode", async () => {
      await create(`echoes-${era}`, '*__echo', 'files__request', 'mail');
      const host = await hub.host(era, { token: tokens.part, ...at(`echoes-${era}`) });
      assert.deepEqual(await toolsOf(host), ['files__echo']);
      assert.deepEqual(await host.uris(), []);
      for (const name of ['files__big', 'files__request'])
        assert.equal(await tryCall(servers.files, host, name), 'absent');
      await edit(`echoes-${era}`, '--mode', 'search');
      assert.deepEqual(await toolsOf(host), SEARCH_TOOLS);
      assert.equal((await host.call('call_tool', { name: 'files__request' })).isError, true);
      assert.deepEqual(servers.files.calls('request'), []);
    });
  });
}

describe('a route', () => {
  test('of an unknown profile is 404, but only with a token', async () => {
    assert.equal(await statusOf(at('absent')), 404);
    for (const name of ['absent', 'part']) assert.equal(await statusOf({ ...at(name), token: undefined }), 401);
  });

  test("of a server outside the token's profile is 404", async () => {
    assert.equal(await statusOf({ token: tokens.part, path: '/servers/mail/mcp' }), 404);
  });

  test('keeps its legacy sessions to itself, even where a profile and a server have one name', async () => {
    await create('files', 'files__echo');
    const paths = ['/mcp', '/profiles/files/mcp', '/profiles/part/mcp', '/servers/files/mcp'];
    for (const opened of paths) {
      const host = await hub.host('legacy', { path: opened });
      for (const path of paths) {
        host.path = path;
        const { status } = await host.send('tools/list').finished();
        assert.equal(status, path === opened ? 200 : 404, `opened at ${opened}, used at ${path}`);
      }
    }
  });

  test('whose profile is removed shows nothing more to a session or a bridge that was open', async () => {
    await create('gone', 'files__echo');
    const host = await hub.host('legacy', at('gone'));
    const bridge = await hub.bridge('legacy', { args: ['--profile', 'gone'] }).open();
    await hub.cli(['profile', 'remove', 'gone']);
    assert.equal((await host.send('tools/list').finished()).status, 404);
    const { result, error } = await bridge.response(bridge.sendCall('mail__echo'));
    assert.ok(error, JSON.stringify(result));
  });
});

describe('the bridge', () => {
  test('combines --profile with --server', async () => {
    const bridge = await hub.bridge('legacy', { args: ['--profile', 'part', '--server', 'files'] }).open();
    assert.deepEqual(await toolsOf(bridge), ['big', 'echo']);
  });

  test("stays within the profile of its host's token", async () => {
    const env = { ...hub.env, MCPHUB_HOST_TOKEN: tokens.part };
    for (const args of [[], ['--profile', 'whole']])
      assert.deepEqual(await toolsOf(await hub.bridge('legacy', { args, env }).open()), PART);
  });
});
