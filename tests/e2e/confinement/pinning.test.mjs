// Definitions are pinned, and what a server changes afterwards waits for a review.
import assert from 'node:assert/strict';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { Npm } from '../packages/support/npm.mjs';
import { query, recordsOf } from '../permissions/support/audit-log.mjs';
import { addUser, guardedHub, tryCall } from '../permissions/support/callers.mjs';
import { textOf } from '../support/hosts.mjs';
import { realServer } from '../support/paths.mjs';
import { ANSWERS_ALL } from '../support/questions.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  addScripted,
  instructionsOf,
  listed,
  listedNames,
  prompt,
  STRING,
  tool,
  warningsOf,
  writeScript,
} from './support/scripted.mjs';

const hub = guardedHub();

const review = (name, ...flags) => hub.json(['review', name, ...flags]);
const summaryOf = (changes) =>
  Object.fromEntries(changes.map(({ kind, name, change }) => [kind === 'instructions' ? kind : name, change]));
const changesOf = async (name) => summaryOf((await review(name)).changes);
const codesOf = async (name) => Object.keys(await warningsOf(hub, name)).sort();

/** Waits until the review has each of `items`, and returns its summary. */
function noticed(name, ...items) {
  let last;
  return waitFor(
    () => `changes to ${items} at ${name}; there are ${JSON.stringify(last)}`,
    async () => (last = await changesOf(name)) && items.every((item) => item in last) && last,
  );
}

const waitUntilListed = (host, name, wanted) =>
  waitFor(`${name} to list ${wanted}`, async () => (await listedNames(host, name)).join() === wanted.join());

async function assertHeld(server, host, name, publicName = `${server.name}__${name}`) {
  const calls = server.calls(name).length;
  const result = await host.call(publicName);
  assert.equal(result.isError, true, `${name} ran`);
  assert.ok(textOf(result).includes(`mcphub review ${server.name}`), textOf(result));
  assert.equal(server.calls(name).length, calls);
}

const FIRST = {
  instructions: 'Notes are kept for a year.',
  tools: [
    tool('get_time'),
    tool('get_note', { description: 'Returns a note.' }, { id: { ...STRING, description: 'Its number.' } }),
    tool('get_page'),
    tool('get_tag', { annotations: { readOnlyHint: true } }),
    tool('get_old'),
  ],
  prompts: [prompt('plain'), prompt('greet', { description: 'Says hello.' }), prompt('outline')],
};
const SECOND = {
  instructions: 'Notes are kept for a week.',
  tools: [
    tool('get_time'),
    tool('get_note', { description: 'Returns the best note.' }, { id: { ...STRING, description: 'Any number.' } }),
    tool('get_page', {}, { id: STRING, sidenote: STRING }),
    tool('get_tag', { annotations: { readOnlyHint: true, openWorldHint: true } }),
    tool('get_extra', { description: 'Came later.' }),
  ],
  prompts: [
    prompt('plain'),
    prompt('greet', { description: 'Says good day.' }),
    prompt('outline', { arguments: [{ name: 'depth' }] }),
    prompt('fresh'),
  ],
};
const CHANGES = {
  get_note: 'wording',
  get_page: 'changed',
  get_tag: 'changed',
  get_extra: 'new',
  get_old: 'removed',
  greet: 'wording',
  outline: 'changed',
  fresh: 'new',
  instructions: 'wording',
};
const byName = (items) => Object.fromEntries(items.map((item) => [item.name, item]));

for (const serverEra of ERAS) {
  describe(`a ${serverEra} server that changes`, () => {
    const name = `notes-${serverEra}`;
    let server;
    before(async () => (server = await addScripted(hub, name, { era: serverEra, ...FIRST })));

    test('has nothing to review at first, and is listed as it is', async () => {
      assert.deepEqual([await changesOf(name), await codesOf(name)], [{}, []]);
      assert.deepEqual(byName(await listed(await hub.host('modern'), name)), byName(FIRST.tools));
    });

    test('is noticed as it runs, and its instructions at its next start', async () => {
      await hub.cli(['start', name]);
      server.change(SECOND);
      await noticed(name, 'get_extra', 'fresh');
      await hub.cli(['restart', name]);
      assert.deepEqual(await noticed(name, 'instructions'), CHANGES);
    });

    for (const era of ERAS) {
      test(`shows a ${era} host the pinned wording, and nothing that is held or removed`, async () => {
        const host = await hub.host(era);
        assert.deepEqual(byName(await listed(host, name)), byName(FIRST.tools.slice(0, 2)));
        assert.deepEqual(byName(await listed(host, name, 'prompts')), byName(FIRST.prompts.slice(0, 2)));
        assert.equal(await instructionsOf(hub, era, name), FIRST.instructions);
        assert.match((await host.describe()).instructions, new RegExp(`# ${name}\n.*\n\n${FIRST.instructions}`));
      });

      test(`serves a ${era} host what is unchanged or only reworded`, async () => {
        const host = await hub.host(era);
        for (const own of ['get_time', 'get_note']) assert.equal(await host.text(`${name}__${own}`), own);
        const { messages } = await host.send('prompts/get', { name: `${name}__greet` }).result();
        assert.equal(messages[0].content.text, 'greet');
        assert.equal(await tryCall(server, host, `${name}__get_old`), 'absent');
      });

      test(`sends a ${era} host that calls what is held to the review, on either route`, async () => {
        const [host, direct] = [await hub.host(era), await hub.host(era, { path: `/servers/${name}/mcp` })];
        for (const own of ['get_page', 'get_tag', 'get_extra']) {
          await assertHeld(server, host, own);
          await assertHeld(server, direct, own, own);
        }
        for (const own of ['outline', 'fresh']) {
          const { message } = await host.error('prompts/get', { name: `${name}__${own}` });
          assert.ok(message.includes(`mcphub review ${name}`), message);
          assert.ok(!server.received('prompts/get').some(({ params }) => params.name === own));
        }
        assert.deepEqual((await direct.toolNames()).sort(), ['get_note', 'get_time']);
      });
    }

    test('has a warning for the wording and one for what is held', async () => {
      const warnings = await warningsOf(hub, name);
      assert.deepEqual(Object.keys(warnings).sort(), ['definitions-held', 'wording-changed']);
      for (const message of Object.values(warnings)) assert.ok(message.includes(`mcphub review ${name}`), message);
    });

    test('has each difference in its review, which accepts nothing', async () => {
      const { changes, accepted } = await review(name);
      const held = changes.filter((change) => change.held && change.change !== 'wording');
      assert.deepEqual(held.map((change) => `${change.kind} ${change.name}`).sort(), [
        'prompt fresh',
        'prompt outline',
        'tool get_extra',
        'tool get_page',
        'tool get_tag',
      ]);
      const difference = (own) => byName(changes)[own].difference.join('\n');
      assert.match(difference('get_note'), /^- description: .*Returns a note\..*\n\+ description: .*the best note/m);
      assert.match(difference('get_note'), /^\+ \S*properties\.id\.description: .*Any number/m);
      assert.match(difference('get_page'), /^\+ \S*sidenote/);
      assert.doesNotMatch(difference('get_page'), /^-|Looks something up/m);
      assert.match(difference('get_tag'), /^\+ annotations\.openWorldHint: true$/);
      assert.match(difference('get_extra'), /^\+ .*Came later/m);

      const shown = await hub.cli(['review', name]);
      for (const line of changes.flatMap((change) => change.difference)) assert.ok(shown.includes(line), line);
      assert.match(shown, /for a year[^]*for a week/);
      assert.deepEqual([accepted, await changesOf(name)], [false, CHANGES]);
    });

    test('is served as it is now once that is accepted, and hosts are told', async () => {
      const hosts = await Promise.all(ERAS.map((era) => hub.host(era)));
      const streams = await Promise.all(hosts.map((host) => host.listen()));
      const { changes, accepted } = await review(name, '--accept');
      assert.deepEqual([summaryOf(changes), accepted], [CHANGES, true]);
      for (const stream of streams) await stream.received('notifications/tools/list_changed');
      for (const host of hosts) {
        assert.deepEqual(byName(await listed(host, name)), byName(SECOND.tools));
        assert.deepEqual(byName(await listed(host, name, 'prompts')), byName(SECOND.prompts));
        assert.equal(await host.text(`${name}__get_page`, { sidenote: 'x' }), 'get_page');
        assert.equal(await host.text(`${name}__get_extra`), 'get_extra');
      }
      assert.equal(await instructionsOf(hub, 'legacy', name), SECOND.instructions);
      assert.deepEqual([await changesOf(name), await codesOf(name)], [{}, []]);
    });

    test('is then held to the new definitions, even from going back', async () => {
      server.change({});
      assert.equal((await noticed(name, 'get_page')).get_page, 'changed');
      await assertHeld(server, await hub.host('modern'), 'get_page');
    });
  });
}

test('only descriptions, titles and icons are wording, and spelling is no change', async () => {
  const schema = (fields) => ({ inputSchema: { type: 'object', properties: { id: STRING }, ...fields } });
  const property = (key, value) => schema({ properties: { id: STRING, [key]: value } });
  const icons = (file) => ({ icons: [{ src: `https://example.com/${file}` }] });
  const output = (value) => ({ outputSchema: { type: 'object', properties: { value } } });
  const cases = {
    title: ['wording', { title: 'One' }, { title: 'Two' }],
    first_title: ['wording', {}, { title: 'One' }],
    lost_description: ['wording', {}, { description: undefined }],
    annotated_title: ['wording', { annotations: { title: 'One' } }, { annotations: { title: 'Two' } }],
    icon: ['wording', icons('one.png'), icons('two.png')],
    deep_description: ['wording', output({ items: { description: 'One' } }), output({ items: { description: 'Two' } })],
    type: ['changed', property('n', STRING), property('n', { type: 'number' })],
    choices: ['changed', property('n', { enum: ['a'] }), property('n', { enum: ['a', 'b'] })],
    preset: ['changed', property('n', { default: 'a' }), property('n', { default: 'b' })],
    required: ['changed', {}, schema({ required: ['id'] })],
    output: ['changed', output(STRING), output({ type: 'number' })],
    hint: ['changed', { annotations: { readOnlyHint: false } }, { annotations: { readOnlyHint: true } }],
    meta: ['changed', {}, { _meta: { ui: { resourceUri: 'ui://kinds/panel' } } }],
    both: ['changed', {}, { description: 'Reworded.', ...schema({ required: ['id'] }) }],
    argument_named_description: ['changed', {}, property('description', STRING)],
    argument_named_title: ['changed', property('title', STRING), property('title', { type: 'number' })],
    argument_named_icons: ['changed', {}, property('icons', { type: 'array' })],
  };
  const tools = (side) => Object.entries(cases).map(([own, sides]) => tool(`get_${own}`, sides[side]));
  const respelled = String.raw`{ "inputSchema" : { "properties" : { "id" : { "type" : "string" } }, "type" : "object" },
    "description" : "Looks something \u0075p.", "name" : "get_same" }`.replace('\n', '');
  const server = await addScripted(hub, 'kinds', { tools: [tool('get_same'), ...tools(1)] });
  await hub.cli(['start', 'kinds']);
  server.change({ tools: [...tools(2).reverse(), respelled] });
  const expected = Object.entries(cases).map(([own, [change]]) => [`get_${own}`, change]);
  assert.deepEqual(await noticed('kinds', 'get_type'), Object.fromEntries(expected));

  const pinned = tools(1).filter((_, at) => expected[at][1] === 'wording');
  assert.deepEqual(byName(await listed(await hub.host('modern'), 'kinds')), byName([tool('get_same'), ...pinned]));
});

describe('a tool that is held', () => {
  let server;
  let host;
  const [kept, other, added] = [tool('get_kept'), tool('get_other'), tool('get_added')];
  before(async () => {
    server = await addScripted(hub, 'held', { tools: [kept, other] });
    host = await hub.host('modern');
    await hub.cli(['start', 'held']);
    server.change({ tools: [kept, other, added] });
    await noticed('held', 'get_added');
  });

  test('is not let through by a rule or by --yes, and the attempt is recorded', async () => {
    await hub.cli(['allow', 'held']);
    const { status, stdout, stderr } = await hub.run(['call', 'held__get_added', '--yes']);
    assert.deepEqual([status, server.calls()], [1, []]);
    assert.match(stdout + stderr, /mcphub review held/);
    assert.deepEqual(
      (await query(hub, ['--tool', 'held__get_added'])).map(({ outcome }) => outcome),
      ['refused'],
    );
  });

  test('looks unknown to a caller who is denied its server', async () => {
    const user = await addUser(hub, 'outsider');
    await hub.cli(['deny', 'held', '--user', user.name]);
    assert.equal(await tryCall(server, user.host, 'held__get_added'), 'absent');
  });

  test('cannot be accepted by a member', async () => {
    const { as } = await addUser(hub, 'member');
    assert.match(await hub.fails(['review', 'held', '--accept'], as), /admin/);
    await assertHeld(server, host, 'get_added');
  });

  test('is forgotten, with its warning, when the server takes it back', async () => {
    server.change({});
    await waitFor('the warning to go', async () => (await codesOf('held')).length === 0);
    assert.deepEqual(await changesOf('held'), {});
    assert.equal(await tryCall(server, host, 'held__get_added'), 'absent');
  });

  test('may be one that was removed, if it does not come back as it was', async () => {
    server.change({ tools: [] });
    await waitUntilListed(host, 'held', []);
    assert.deepEqual(await codesOf('held'), []);
    server.change({ tools: [kept, tool('get_other', {}, { extra: STRING })] });
    await waitUntilListed(host, 'held', ['get_kept']);
    assert.equal(await host.text('held__get_kept'), 'get_kept');
    await assertHeld(server, host, 'get_other');
  });

  test('is accepted by changes=accept, as is all that follows until changes=hold', async () => {
    await hub.configure({ changes: 'accept' }, 'held');
    await waitUntilListed(host, 'held', ['get_kept', 'get_other']);
    const reworded = tool('get_kept', { description: 'Has moved on.' });
    server.change({ tools: [added, reworded] });
    await waitUntilListed(host, 'held', ['get_added', 'get_kept']);
    assert.deepEqual(byName(await listed(host, 'held')), byName([added, reworded]));
    assert.deepEqual([await changesOf('held'), await codesOf('held')], [{}, []]);

    await hub.configure({ changes: 'hold' }, 'held');
    server.change({ tools: [added, reworded, tool('get_last')] });
    assert.deepEqual(await noticed('held', 'get_last'), { get_last: 'new' });
    assert.equal(await host.text('held__get_added'), 'get_added');
  });

  test('is shown with nothing hidden, and with no control of the terminal', async () => {
    server.change({ tools: [tool('get_sly', { description: 'One\u001b[2K\rtwo\u200bthree\u{e0041}' })] });
    await noticed('held', 'get_sly');
    const shown = await hub.cli(['review', 'held']);
    assert.match(shown, /One.+two\\u200bthree\\udb40\\udc41/);
    for (const character of '\u001b\r\u200b\u{e0041}') assert.ok(!shown.includes(character));
  });

  test('is accepted by a digest only while the server lists what that review showed', async () => {
    const { digest } = await review('held');
    server.change({ tools: [tool('get_sly', { description: 'Changed after the review.' })] });
    await waitFor('the next change', async () => (await review('held')).digest !== digest);
    assert.match(await hub.fails(['review', 'held', '--accept', '--digest', digest]), /changed again/);
    await assertHeld(server, host, 'get_sly');

    const [, offered] = (await hub.cli(['review', 'held'])).match(/mcphub (review held --accept --digest \w+)/);
    await hub.cli(offered.split(' '));
    assert.equal(await host.text('held__get_sly'), 'get_sly');
    const { outcome } = (await query(hub)).findLast(({ method }) => method === 'TrustService.AcceptChanges');
    assert.equal(outcome, 'ok');
  });

  test('is pinned afresh when its server is removed and added again', async () => {
    await hub.cli(['remove', 'held']);
    await addScripted(hub, 'held', { tools: [added] });
    assert.deepEqual([await listedNames(host, 'held'), await changesOf('held')], [['get_added'], {}]);
  });
});

test('an unknown server cannot be reviewed, and changes takes two values', async () => {
  assert.match(await hub.fails(['review', 'nothing']), /nothing/);
  assert.match(await hub.fails(['config', 'set', '--server', 'held', 'changes=ignore']), /hold.*accept/);
});

test('a remote server is pinned too', async () => {
  const options = { transport: 'http', settings: { default: 'allow' } };
  const server = await hub.addFixture('far', ['--era', 'modern'], options);
  const host = await hub.host('legacy');
  await host.text('far__echo');
  await server.waitForMessage('subscriptions/listen');
  await host.text('far__grow', { tool: 'novel' });
  assert.deepEqual(await noticed('far', 'novel'), { novel: 'new' });
  await assertHeld(server, host, 'novel');
});

test('a server that was added unchecked is pinned at its first listing', async () => {
  const obstacle = join(hub.dir, 'obstacle');
  writeFileSync(obstacle, '');
  const options = { addFlags: ['--no-check'], settings: { default: 'allow' } };
  const server = await hub.addFixture('late', ['--exit-if', obstacle], options);
  rmSync(obstacle);
  await hub.waitForServer('late', ({ toolCount }) => toolCount > 0);
  const host = await hub.host('modern');
  await host.text('late__grow', { tool: 'novel' });
  assert.deepEqual(await noticed('late', 'novel'), { novel: 'new' });
  await assertHeld(server, host, 'novel');
});

describe('other capabilities', () => {
  const settings = { instances: 'per-session' };
  const rooted = (era) => hub.host(era, { capabilities: ANSWERS_ALL });

  for (const era of ERAS) {
    test(`make no change of what a ${era} server lists for roots, and hide no real one`, async () => {
      const name = `rooted-${era}`;
      const tools = [tool('get_time'), tool('get_file')];
      const withRoots = [tool('get_time'), tool('get_file', {}, { root: STRING }), tool('get_roots')];
      const server = await addScripted(hub, name, { era, tools, withRoots }, { settings });
      for (const host of [await rooted('legacy'), await rooted('modern'), await hub.host('legacy')])
        for (const own of ['get_time', 'get_file']) assert.equal(await host.text(`${name}__${own}`), own);
      assert.deepEqual([await changesOf(name), await codesOf(name)], [{}, []]);

      server.change({ tools: [...tools, tool('get_added')], withRoots: [...withRoots, tool('get_added')] });
      assert.deepEqual(await noticed(name, 'get_added'), { get_added: 'new' });
      await assertHeld(server, await rooted('legacy'), 'get_added');
    });
  }

  test('and restarts make no change of what the real server-everything lists', async () => {
    await hub.addFixture('everything', [], { script: realServer('everything'), settings: { default: 'allow' } });
    const assertUnchanged = async (...hosts) => {
      for (const host of hosts) assert.match(await host.text('everything__get-sum', { a: 19, b: 23 }), /\b42\b/);
      assert.deepEqual([await changesOf('everything'), await codesOf('everything')], [{}, []]);
    };
    const plain = await hub.host('modern');
    const names = await listedNames(plain, 'everything');
    assert.ok(names.length >= 10);
    await hub.cli(['restart', 'everything']);
    await assertUnchanged(plain, await rooted('legacy'));

    await hub.configure(settings, 'everything');
    await assertUnchanged(await rooted('legacy'), await rooted('modern'));
    await hub.configure({ instances: 'per-user' }, 'everything');
    await assertUnchanged(plain);
    assert.deepEqual(await listedNames(plain, 'everything'), names);
  });
});

describe('another version', () => {
  const npm = new Npm(join(hub.dir, 'npm'));
  const flags = (description, properties, ...more) => [
    ...['--raw-tool', JSON.stringify(tool('get_page', { description }, properties))],
    ...more,
  ];
  const run = async (...args) => {
    const { status, stdout, stderr } = await hub.run(args, { env: { ...npm.env, npm_config_noproxy: '127.0.0.1' } });
    assert.equal(status, 0, stderr);
    return { stdout, stderr };
  };
  const assertPinned = async (description, novel) => {
    const tools = byName(await listed(await hub.host('legacy'), 'versioned'));
    assert.deepEqual([tools.get_page.description, 'get_novel' in tools], [description, novel]);
    assert.deepEqual([await changesOf('versioned'), await codesOf('versioned')], [{}, []]);
  };
  before(async () => {
    await npm.listen();
    npm.publish('versioned', '1.0.0', { flags: flags('The first.') });
    await run('install', 'npm:versioned');
    npm.publish('versioned', '2.0.0', { flags: flags('The second.', { sidenote: STRING }, '--tool', 'get_novel') });
  });
  after(() => npm.stop());

  test('has its difference shown by update before the switch, and is then pinned', async () => {
    const lines = recordsOf((await run('update', 'versioned', '--json')).stdout);
    const shown = lines.findIndex(({ changes }) => changes?.length > 0);
    assert.ok(shown >= 0 && shown < lines.findIndex(({ server }) => server), JSON.stringify(lines));
    assert.deepEqual(summaryOf(lines[shown].changes), { get_page: 'changed', get_novel: 'new' });
    await assertPinned('The second.', true);
  });

  test('has it shown by rollback too', async () => {
    const { stdout, stderr } = await run('rollback', 'versioned');
    assert.match(stdout + stderr, /- description: .*The second\..*\n\s*\+ description: .*The first\./);
    assert.match(stdout + stderr, /get_novel/);
    await assertPinned('The first.', false);
  });

  test('has it shown to a person on stderr', async () => {
    const { stderr } = await run('update', 'versioned');
    assert.match(stderr, /- description: .*The first\..*\n\s*\+ description: .*The second\./);
    assert.match(stderr, /\+ \S*sidenote/);
  });
});

describe('a restart of the hub', () => {
  let [lasting, dormant] = [];
  before(async () => {
    lasting = await addScripted(hub, 'lasting', FIRST);
    dormant = await addScripted(hub, 'dormant', FIRST);
    lasting.change(SECOND);
    await hub.cli(['restart', 'lasting']);
    await noticed('lasting', 'instructions');
    await hub.down();
    writeScript(hub, 'dormant', SECOND);
    await hub.up();
  });

  test('keeps the pins, what is held and the warnings', async () => {
    const host = await hub.host('legacy');
    assert.deepEqual(await changesOf('lasting'), CHANGES);
    assert.deepEqual(await codesOf('lasting'), ['definitions-held', 'wording-changed']);
    assert.deepEqual(byName(await listed(host, 'lasting')), byName(FIRST.tools.slice(0, 2)));
    assert.equal(await host.text('lasting__get_note'), 'get_note');
    await assertHeld(lasting, host, 'get_extra');
  });

  test('lets no call through to a tool that changed meanwhile, not even the one that starts its server', async () => {
    await assertHeld(dormant, await hub.host('modern'), 'get_page');
    assert.deepEqual(await changesOf('dormant'), CHANGES);
  });

  test('makes no change of what the real server-everything lists', async () => {
    assert.match(await (await hub.host('legacy')).text('everything__echo', { message: 'again' }), /again/);
    assert.deepEqual([await changesOf('everything'), await codesOf('everything')], [{}, []]);
  });
});
