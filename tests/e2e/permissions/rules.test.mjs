// Which rule decides, for whom, and about what.
import assert from 'node:assert/strict';
import { afterEach, describe, test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { startHub } from '../support/hub.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  addListing,
  addRule,
  addUser,
  clearRules,
  definition,
  GUARDED,
  guardedHub,
  listRules,
  tryCall,
  verdictOf,
} from './support/callers.mjs';

const LONG = `write_${'very_'.repeat(10)}much`;
const TOOLS = ['read_file', 'write_file', 'write_link', 'delete_file', 'run_shell'];
const [OPEN, PRIVATE] = ['wiki://pages/open/a', 'wiki://pages/private/a'];
const LIBRARY = [
  ...['--prompt', 'greet', '--prompt', 'gossip', '--resource', OPEN, '--resource', PRIVATE],
  ...['--template', 'wiki://pages/{+path}', '--template', 'wiki://pages/private/{id}'],
];

let files, wiki, dev, ops, guest;
const hub = guardedHub(async () => {
  const settings = { instances: 'shared' };
  files = await addListing(
    hub,
    'files',
    [...TOOLS, LONG].map((name) => definition(name)),
    { settings },
  );
  wiki = await hub.addFixture('wiki', LIBRARY, { settings: { ...settings, 'risk.raw': 'read', 'risk.touch': 'read' } });
  dev = await addUser(hub, 'dev', 'staff', 'builders');
  ops = await addUser(hub, 'ops', 'staff');
  guest = await addUser(hub, 'guest');
});
afterEach(() => clearRules(hub));

const rule = (...args) => addRule(hub, ...args);
const call = (host, tool) => tryCall(files, host, `files__${tool}`);
const ask = async (host, method, params) => verdictOf((await host.send(method, params).finished()).response);

async function each(items, action) {
  const results = [];
  for (const item of items) results.push(await action(item));
  return results;
}

/** The names of the users, and of the tools, for which a call passes. */
async function whoMay(tool) {
  const users = [dev, ops, guest];
  const verdicts = await each(users, ({ host }) => call(host, tool));
  return users.filter((_, at) => verdicts[at] === 'ok').map(({ name }) => name);
}
async function whatPasses(host) {
  const verdicts = await each(TOOLS, (tool) => call(host, tool));
  return TOOLS.filter((_, at) => verdicts[at] === 'ok');
}

async function setDefault(t, value, server = 'files') {
  t.after(() => hub.cli(['config', 'unset', '--server', server, 'default']));
  await hub.configure({ default: value }, server);
}

describe('the decision', () => {
  for (const era of ERAS) {
    test(`follows each change from the next call of a ${era} host, which is told that its list changed`, async () => {
      const host = await hub.host(era);
      const stream = await host.listen();
      const allow = await rule('allow', 'files__write_file');
      assert.equal(await call(host, 'write_file'), 'ok');
      const heard = stream.all('notifications/tools/list_changed').length;
      const deny = await rule('deny', 'files__write_file');
      assert.equal(await call(host, 'write_file'), 'absent');
      await stream.received('notifications/tools/list_changed', heard + 1);
      await hub.cli(['rules', 'remove', deny]);
      assert.equal(await call(host, 'write_file'), 'ok');
      await hub.cli(['rules', 'remove', allow]);
      assert.equal(await call(host, 'write_file'), 'pending');
    });

    test(`hides a tool that is always denied from a ${era} host, as if it did not exist`, async () => {
      await rule('deny', 'files__read_file', '--user', 'dev');
      for (const [path, prefix] of [
        ['/mcp', 'files__'],
        ['/servers/files/mcp', ''],
      ]) {
        const host = await hub.host(era, { token: dev.token, path });
        const names = await host.toolNames();
        assert.deepEqual(
          [`${prefix}read_file`, `${prefix}write_file`].map((name) => names.includes(name)),
          [false, true],
        );
        const reply = async (name) => JSON.stringify(await host.error('tools/call', { name: prefix + name }));
        assert.equal(await reply('read_file'), (await reply('read_fine')).replaceAll('read_fine', 'read_file'));
      }
      assert.ok((await ops.host.toolNames()).includes('files__read_file'));
    });

    test(`holds for the official ${era} client`, async () => {
      await rule('deny', 'files__delete_file');
      await rule('allow', 'files__write_file');
      const client = await hub.sdk(era);
      assert.ok(!(await client.listTools()).tools.some(({ name }) => name === 'files__delete_file'));
      await assert.rejects(client.callTool({ name: 'files__delete_file' }), /Unknown tool/);
      assert.equal(textOf(await client.callTool({ name: 'files__write_file' })), 'write_file');
      assert.equal(verdictOf({ result: await client.callTool({ name: 'files__write_link' }) }), 'pending');
    });
  }

  test("is the strictest rule's, whatever the order and however narrow the others", async () => {
    const rules = [
      ['allow', 'files__write_file', '--user', 'dev'],
      ['ask', 'files__write_*'],
      ['deny', '*'],
    ];
    for (const [order, verdict] of [
      [[0, 1], 'pending'],
      [[1, 0], 'pending'],
      [[0, 1, 2], 'absent'],
      [[2, 1, 0], 'absent'],
    ]) {
      for (const at of order) await rule(...rules[at]);
      assert.equal(await call(dev.host, 'write_file'), verdict, `in the order ${order}`);
      await clearRules(hub);
    }
  });

  test('under default=allow passes all that no rule stops', async (t) => {
    await setDefault(t, 'allow');
    await rule('ask', 'files__read_file');
    await rule('deny', 'files__run_shell');
    assert.deepEqual(await whatPasses(dev.host), ['write_file', 'write_link', 'delete_file']);
  });

  test('under default=deny needs an allow rule, which an ask rule only tightens', async (t) => {
    await setDefault(t, 'deny');
    await rule('ask', 'files__write_*');
    assert.deepEqual(await dev.host.toolNames('files'), []);
    assert.equal(await call(dev.host, 'write_file'), 'absent');

    await rule('allow', 'files__*_file', '--user', 'dev');
    assert.deepEqual(await dev.host.toolNames('files'), [
      'files__delete_file',
      'files__read_file',
      'files__write_file',
    ]);
    const tools = ['read_file', 'delete_file', 'write_file', 'write_link'];
    assert.deepEqual(await each(tools, (tool) => call(dev.host, tool)), ['ok', 'ok', 'pending', 'absent']);
    assert.deepEqual(await whoMay('read_file'), ['dev']);

    const at = (token) => hub.host('modern', { token, path: '/servers/files/mcp' });
    assert.equal(await tryCall(files, await at(dev.token), 'read_file'), 'ok');
    assert.equal((await (await at(ops.token)).sendCall('read_file').finished()).status, 404);
  });

  test('is shown by tools, with denied tools only for an admin who asks', async () => {
    await rule('deny', 'files__run_shell');
    await rule('allow', 'files__write_file');
    const decisions = async (...flags) => {
      const { tools } = await hub.json(['tools', 'files', ...flags]);
      return TOOLS.map((tool) => tools.find(({ name }) => name === `files__${tool}`)?.decision);
    };
    assert.deepEqual(await decisions(), ['allow', 'allow', 'ask', 'ask', undefined]);
    assert.deepEqual(await decisions('--all'), ['allow', 'allow', 'ask', 'ask', 'deny']);
    assert.doesNotMatch((await hub.run(['tools', 'files', '--all'], dev.as)).stdout, /run_shell/);
  });
});

describe('a rule selects', () => {
  for (const [flags, users] of [
    ['--user dev', ['dev']],
    ['--user dev --user guest', ['dev', 'guest']],
    ['--group staff', ['dev', 'ops']],
    ['--group builders --group absent', ['dev']],
    ['--user guest --user ops --group staff', ['ops']],
    ['--except-user ops', ['dev', 'guest']],
    ['--except-group staff', ['guest']],
    ['--group staff --except-group builders', ['ops']],
  ]) {
    test(`${users.join(' and ')} with ${flags}`, async () => {
      await rule('allow', 'files__write_file', ...flags.split(' '));
      assert.deepEqual(await whoMay('write_file'), users);
    });
  }

  for (const [words, tools] of [
    ['files', TOOLS],
    ['*', TOOLS],
    ['files__write_*', ['read_file', 'write_file', 'write_link']],
    ['f?les__*_file', ['read_file', 'write_file', 'delete_file']],
    ['files__write', ['read_file']],
    ['file', ['read_file']],
    ['files --risk write', ['read_file', 'write_file', 'write_link']],
    ['* --risk destructive,exec', ['read_file', 'delete_file', 'run_shell']],
    ['files__*_file --risk write --risk exec', ['read_file', 'write_file']],
  ]) {
    test(`the tools of allow ${words}`, async () => {
      await rule('allow', ...words.split(' '));
      assert.deepEqual(await whatPasses(dev.host), tools);
    });
  }

  test('by the groups that a user has now', async () => {
    await rule('allow', 'files__write_file', '--group', 'visitors');
    await hub.cli(['user', 'edit', 'guest', '--group', 'visitors']);
    assert.deepEqual((await hub.json(['user', 'list'])).users.find(({ name }) => name === 'guest').groups, [
      'visitors',
    ]);
    assert.deepEqual(await whoMay('write_file'), ['guest']);
    await hub.cli(['user', 'edit', 'guest', '--remove-group', 'visitors']);
    assert.deepEqual(await whoMay('write_file'), []);
  });

  test("a client by its token's name, the CLI as cli, and a bridge by --client", async () => {
    await rule('allow', 'files__write_file', '--client', 'robot', '--client', 'zed');
    await rule('allow', 'files__write_link', '--client', 'cli');
    const robot = await hub.host('legacy', { token: await hub.token('robot', '--user', 'dev') });
    assert.deepEqual(await whatPasses(robot), ['read_file', 'write_file']);
    assert.deepEqual(await whatPasses(dev.host), ['read_file']);
    assert.equal(await hub.cli(['call', 'files__write_link']), 'write_link\n');
    assert.equal((await hub.run(['call', 'files__write_file'])).status, 1);
    assert.equal((await hub.run(['call', 'files__write_link'], dev.as)).status, 1);
    for (const era of ERAS) {
      const bridge = await hub.bridge(era, { args: ['--client', 'zed'] }).open();
      assert.equal(await bridge.text('files__write_file'), 'write_file');
      assert.equal(verdictOf(await bridge.response(bridge.sendCall('files__write_link'))), 'pending');
    }
  });

  test('no client by the name that a host gives itself', async () => {
    await rule('allow', 'files__write_file', '--client', 'test-host');
    for (const era of ERAS)
      assert.equal(await call(await hub.host(era, { token: dev.token }), 'write_file'), 'pending');
  });

  test('a tool by its own name, also when written with the shortened one', async () => {
    const short = (await dev.host.toolNames('files')).find((name) => name.includes('very'));
    const direct = await hub.host('modern', { path: '/servers/files/mcp' });
    assert.equal((await hub.json(['allow', short])).rule.target, `files__${LONG}`);
    assert.deepEqual([await tryCall(files, dev.host, short), await tryCall(files, direct, LONG)], ['ok', 'ok']);
    await rule('deny', 'files__*_much');
    assert.deepEqual([await tryCall(files, dev.host, short), await tryCall(files, direct, LONG)], ['absent', 'absent']);
  });

  test("a tool by a shortened name's hash only to tighten", async () => {
    const short = (await dev.host.toolNames('files')).find((name) => name.includes('very'));
    await rule('allow', `files__*${short.slice(-8)}`);
    assert.equal(await tryCall(files, dev.host, short), 'pending');
    await rule('deny', `files__*${short.slice(-8)}`);
    assert.equal(await tryCall(files, dev.host, short), 'absent');
  });

  test('nothing once the time of --for is over', async () => {
    const { rule: added } = await hub.json(['deny', 'files__read_file', '--for', '2s']);
    assert.equal(await call(dev.host, 'read_file'), 'absent');
    await waitFor('the rule to expire', async () => (await call(dev.host, 'read_file')) === 'ok');
    assert.ok(Date.now() >= Date.parse(added.expires));
    assert.ok((await dev.host.toolNames()).includes('files__read_file'));
    assert.deepEqual(await listRules(hub), []);
  });

  test('for good, though the same was added again with --for', async () => {
    const lasting = await rule('deny', 'files__read_file');
    assert.notEqual(await rule('deny', 'files__read_file', '--for', '1s'), lasting);
    await waitFor('the second rule to expire', async () => (await listRules(hub)).length < 2);
    assert.equal(await call(dev.host, 'read_file'), 'absent');
  });
});

for (const era of ERAS) {
  describe(`for a ${era} host`, () => {
    const denyPrivate = () => rule('deny', 'wiki', '--resource', 'wiki://pages/private/*');
    const complete = (host, ref, name, value) => host.send('completion/complete', { ref, argument: { name, value } });

    test('a denied resource is not listed and not found, under any spelling', async () => {
      const host = await hub.host(era);
      assert.equal((await host.read(PRIVATE)).uri, PRIVATE);
      await denyPrivate();
      assert.deepEqual(await host.uris(), [OPEN]);
      assert.deepEqual(await host.templates(), ['wiki://pages/{+path}']);
      const reads = wiki.received('resources/read').length;
      for (const path of [
        'private/a',
        'open/../private/a',
        'open/%2E%2e/private/a',
        '%70rivate/a',
        './private/a',
        'private%2Fa',
      ]) {
        const { code } = await host.error('resources/read', { uri: `wiki://pages/${path}` });
        assert.equal(code, era === 'modern' ? -32602 : -32002, path);
      }
      assert.equal(wiki.received('resources/read').length, reads);
      assert.equal((await host.read(OPEN)).uri, OPEN);
      assert.ok((await host.toolNames()).includes('wiki__echo'));
      assert.equal((await host.prompts()).length, 2);
    });

    test('a resource that is denied after the subscription gets no more updates', async () => {
      const host = await hub.host(era);
      const uris = ['private', 'open'].map((folder) => `wiki://pages/${folder}/watched-${era}`);
      const stream = await host.watch(...uris);
      await waitFor('the subscriptions', () => uris.every((uri) => wiki.subscriptions(uri) > 0));
      await denyPrivate();
      for (const uri of uris) await host.text('wiki__touch', { uri });
      assert.equal((await stream.received('notifications/resources/updated')).params.uri, uris[1]);
    });

    test('a denied resource is withheld where a result embeds it', async () => {
      await denyPrivate();
      const embed = (uri) => ({ type: 'resource', resource: { uri, text: `the text of ${uri}` } });
      const result = JSON.stringify({ content: [embed(PRIVATE), embed(OPEN)] });
      const host = await hub.host(era);
      const seen = JSON.stringify([
        await host.call('wiki__raw', { result }),
        await host
          .send('prompts/get', { name: 'wiki__greet', arguments: { content: JSON.stringify(embed(PRIVATE)) } })
          .result(),
      ]);
      assert.ok(seen.includes(`the text of ${OPEN}`) && !seen.includes(`the text of ${PRIVATE}`), seen);
    });

    test('a completion suggests no denied resource', async () => {
      await rule('deny', 'wiki', '--resource', 'wiki://pages/*hush*');
      const host = await hub.host(era);
      const ref = { type: 'ref/resource', uri: 'wiki://pages/{+path}' };
      const values = async (value) => (await complete(host, ref, 'path', value).result()).completion.values;
      assert.deepEqual([(await values('loud')).length, (await values('hush')).length], [1, 0]);
    });

    test('a denied prompt is not listed, got or completed', async () => {
      await rule('deny', 'wiki__gossip');
      const host = await hub.host(era);
      assert.deepEqual(
        (await host.prompts()).map(({ name }) => name),
        ['wiki__greet'],
      );
      assert.equal(await ask(host, 'prompts/get', { name: 'wiki__gossip' }), 'absent');
      const { response } = await complete(host, { type: 'ref/prompt', name: 'wiki__gossip' }, 'topic', '').finished();
      assert.equal(verdictOf(response), 'absent');
      assert.ok(!wiki.events('message').some(({ text }) => text.includes('gossip')));
    });

    test('a rule on a server covers prompts and resources, and one with --risk does not', async () => {
      const host = await hub.host(era);
      const verdicts = async () => [
        await ask(host, 'prompts/get', { name: 'wiki__greet' }),
        await ask(host, 'resources/read', { uri: OPEN }),
      ];
      await rule('deny', 'wiki', '--risk', 'read');
      assert.deepEqual(await verdicts(), ['ok', 'ok']);
      await rule('ask', 'wiki');
      assert.deepEqual(await verdicts(), ['pending', 'pending']);
      await rule('deny', 'wiki__*');
      assert.deepEqual(await verdicts(), ['absent', 'absent']);
    });
  });
}

test('a subscription to a resource that is denied, or needs approval, is not made', async () => {
  await rule('deny', 'wiki', '--resource', '*/denied');
  await rule('ask', 'wiki', '--resource', '*/asked');
  const [denied, asked, free] = ['denied', 'asked', 'free'].map((page) => `wiki://pages/${page}`);
  const legacy = await hub.host('legacy');
  assert.equal((await legacy.error('resources/subscribe', { uri: denied })).code, -32002);
  await legacy.error('resources/subscribe', { uri: asked });
  await wiki.subscribedBy(free, () => dev.host.watch(denied, asked, free));
  assert.deepEqual([wiki.subscriptions(denied), wiki.subscriptions(asked)], [0, 0]);
});

test("a resource rule matches the server's own URI and the qualified one", async (t) => {
  t.after(() => hub.cli(['remove', 'second']));
  await dev.host.uris();
  await hub.addFixture('second', ['--resource', OPEN, '--resource', PRIVATE]);
  const [host, direct] = [await hub.host('modern'), await hub.host('modern', { path: '/servers/second/mcp' })];
  const verdicts = async (uri) => [
    await ask(host, 'resources/read', { uri: `mcphub://second/${uri}` }),
    await ask(direct, 'resources/read', { uri }),
  ];
  assert.deepEqual(await verdicts(OPEN), ['ok', 'ok']);
  await rule('deny', 'second', '--resource', PRIVATE);
  await rule('deny', 'second', '--resource', `mcphub://second/${OPEN}`);
  for (const uri of [PRIVATE, OPEN]) {
    assert.deepEqual(await verdicts(uri), ['absent', 'absent']);
    assert.equal((await host.read(uri)).uri, uri);
  }
});

test('an allowed folder of resources cannot be left by dot segments', async (t) => {
  await setDefault(t, 'deny', 'wiki');
  await rule('allow', 'wiki', '--resource', 'wiki://pages/open/*');
  const paths = ['open/a', 'open/../private/a', 'open/%2e%2e/private/a', 'private/a'];
  const verdicts = await each(paths, (path) => ask(dev.host, 'resources/read', { uri: `wiki://pages/${path}` }));
  assert.deepEqual(verdicts, ['ok', 'absent', 'absent', 'absent']);
  assert.deepEqual(await dev.host.toolNames('wiki'), []);
});

describe('the commands', () => {
  test('print a rule with its id, which list shows and remove takes', async () => {
    const args = ['ask', 'files__write_*', '--group', 'staff', '--client', 'ide', '--approver', 'builders'];
    const printed = await hub.cli(args);
    const [listed] = await listRules(hub);
    const { id, kind, target, groups, clients, approvers } = listed;
    assert.match(id, /^[0-9a-f]{8}$/);
    assert.deepEqual(
      [kind, target, groups, clients, approvers],
      ['ask', 'files__write_*', ['staff'], ['ide'], ['builders']],
    );
    for (const text of [printed, await hub.cli(['rules', 'list'])])
      assert.match(text, new RegExp(`${id}.*write_\\*.*staff`));

    assert.equal(await rule(...args), id);
    assert.equal((await listRules(hub)).length, 1);
    await hub.cli(['rules', 'remove', id]);
    assert.match(await hub.fails(['rules', 'remove', id]), new RegExp(id));
  });

  test('warn of a rule that matches nothing yet, and keep it', async () => {
    assert.deepEqual((await hub.json(['deny', 'files__run_shell', '--user', 'dev', '--group', 'staff'])).warnings, []);
    const typos = [['flies'], ['files__rn_shell'], ['files', '--user', 'dve'], ['files', '--group', 'stuff']];
    for (const words of typos) {
      const { status, stderr } = await hub.run(['deny', ...words]);
      assert.equal(status, 0);
      assert.match(stderr, new RegExp(`^warning: .*${words.at(-1)}`, 'm'));
    }
    assert.equal((await listRules(hub)).length, typos.length + 1);
  });

  test('refuse a bad rule, and store nothing', async () => {
    for (const [args, cause] of [
      [['deny', 'files', '--risk', 'scary'], /scary/],
      [['deny', 'files', '--for', 'ever'], /ever/],
      [['deny', ''], /target/i],
      [['deny', 'files', '--when', `path == ${'x'.repeat(17_000)}`], /16 ?KB/],
    ])
      assert.match(await hub.fails(args), cause);
    assert.notEqual((await hub.run(['allow', 'files', '--approver', 'staff'])).status, 0);
    assert.deepEqual(await listRules(hub), []);
  });

  test('let no member change rules, defaults, classes or groups', async () => {
    const id = await rule('deny', 'files__run_shell');
    for (const args of [
      ['allow', 'files'],
      ['rules', 'remove', id],
      ['config', 'set', '--server', 'files', 'default=allow'],
      ['config', 'set', '--server', 'files', 'risk.write_file=read'],
      ['user', 'edit', 'dev', '--role', 'admin'],
    ])
      await hub.fails(args, dev.as);
    assert.deepEqual(
      (await listRules(hub)).map((listed) => listed.id),
      [id],
    );
    assert.deepEqual(await whatPasses(dev.host), ['read_file']);
  });
});

test('rules outlast a crash, and the removal of their server', async (t) => {
  const own = await startHub(t, GUARDED);
  const tools = TOOLS.map((name) => definition(name));
  await addListing(own, 'files', tools);
  await addRule(own, 'allow', 'files__write_file');
  await addRule(own, 'deny', 'files__read_file');
  const host = await own.host('modern');
  await own.cli(['remove', 'files']);
  await own.kill();
  await own.up();
  const server = await addListing(own, 'files', tools);
  assert.deepEqual(await each(TOOLS.slice(0, 3), (tool) => tryCall(server, host, `files__${tool}`)), [
    'absent',
    'ok',
    'pending',
  ]);
});
