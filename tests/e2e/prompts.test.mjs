// Prompts, completions and instructions of several servers.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub, startHub } from './support/hub.mjs';
import { ERAS } from './support/revisions.mjs';

const LONG = 'p'.repeat(70);
const servers = {};
const hub = sharedHub(async () => {
  for (const era of ERAS) {
    const prompts = ['greet', 'a.b', 'a_b', LONG].flatMap((name) => ['--prompt', name]);
    const flags = ['--era', era, '--label', era, '--page-size', '3', '--instructions', `Use the ${era} way.`];
    servers[era] = await hub.addFixture(era, [...flags, ...prompts, '--template', `${era}://notes/{id}`]);
  }
  await hub.addFixture('bare');
});

const said = ({ messages }) => messages[0].content.text;
const completion = (ref) => ({ ref, argument: { name: 'topic', value: 'ca' }, context: { arguments: { x: 'y' } } });

for (const era of ERAS) {
  describe(`a ${era} host`, () => {
    test('is offered prompts, resources and completions', async () => {
      const { prompts, resources, completions } = (await (await hub.host(era)).describe()).capabilities;
      assert.deepEqual(
        [prompts, resources, completions],
        [{ listChanged: true }, { listChanged: true, subscribe: true }, {}],
      );
    });

    test('lists the prompts on all pages, under legal and distinct names that each reach their own', async () => {
      const host = await hub.host(era);
      const reached = [];
      for (const { name, arguments: args } of await host.prompts()) {
        assert.match(name, /^(legacy|modern)__[\w-]{1,42}$/);
        assert.equal(args[0].name, 'topic');
        reached.push(said(await host.send('prompts/get', { name }).result()));
      }
      const expected = ERAS.flatMap((server) =>
        ['greet', 'a.b', 'a_b', LONG].map((name) => `${server} ${name} on nothing`),
      );
      assert.deepEqual(reached.sort(), expected.sort());
    });

    for (const server of ERAS) {
      test(`gets a prompt and completions from a ${server} server, with the official client`, async () => {
        const client = await hub.sdk(era);
        const name = `${server}__greet`;
        assert.equal(said(await client.getPrompt({ name, arguments: { topic: 'cats' } })), `${server} greet on cats`);

        const complete = async (ref) => (await client.complete(completion(ref))).completion.values;
        assert.deepEqual(await complete({ type: 'ref/prompt', name }), [`${server} greet ca`]);
        const uri = `${server}://notes/{id}`;
        assert.deepEqual(await complete({ type: 'ref/resource', uri }), [`${server} ${uri} ca`]);
        assert.deepEqual(servers[server].received('completion/complete').at(-1).params.context, {
          arguments: { x: 'y' },
        });
      });
    }

    test('is told of an unknown prompt, also when completing', async () => {
      const host = await hub.host(era);
      for (const name of ['greet', 'legacy__nothing', 'bare__greet', 'legacy__echo']) {
        const { code, message } = await host.error('prompts/get', { name });
        assert.deepEqual([code, message.includes(name)], [-32602, true], message);
        assert.equal((await host.error('completion/complete', completion({ type: 'ref/prompt', name }))).code, -32602);
      }
    });

    test("gets a server's own error for a prompt", async () => {
      const error = { code: -32602, message: 'No such topic', data: { hint: 1 } };
      const params = { name: 'legacy__greet', arguments: { steps: JSON.stringify([{ error }]) } };
      assert.deepEqual(await (await hub.host(era)).error('prompts/get', params), error);
    });

    test("gets every server's instructions under its name", async () => {
      const { instructions } = await (await hub.host(era)).describe();
      assert.match(instructions, /^# legacy\n[^#]*Use the legacy way\.\s+# modern\n[^#]*Use the modern way\.$/);
      assert.doesNotMatch(instructions, /bare/);
    });
  });
}

test('the CLI lists prompts and gets one', async () => {
  assert.match(await hub.cli(['prompts']), /legacy__greet[^]*modern__greet/);
  assert.doesNotMatch(await hub.cli(['prompts', 'modern']), /legacy__/);
  assert.ok((await hub.json(['prompts'])).prompts.some(({ name }) => name === 'legacy__greet'));
  assert.match(await hub.cli(['prompt', 'modern__greet', '{"topic":"cats"}']), /modern greet on cats/);
  assert.match(await hub.cli(['prompt', 'legacy__greet']), /legacy greet on nothing/);
  assert.match(await hub.fails(['prompt', 'legacy__nothing']), /legacy__nothing/);
  assert.match(await hub.fails(['prompts', 'nobody']), /nobody/);
});

test('a server is not asked for lists that it does not offer', async () => {
  const server = await hub.addFixture('tools-only');
  const host = await hub.host('modern');
  await Promise.all([host.prompts(), host.templates(), host.uris()]);
  assert.deepEqual(server.received().filter(({ method }) => /^(prompts|resources)\//.test(method)), []);
});

test('prompts, templates and instructions are served after a restart, with no process', async (t) => {
  const own = await startHub(t);
  const server = await own.addFixture('kept', [
    '--prompt',
    'greet',
    '--template',
    'kept://{id}',
    '--instructions',
    'Stay.',
  ]);
  await own.down();
  await own.up();
  const starts = server.pids().length;

  const host = await own.host('legacy');
  assert.deepEqual((await host.prompts()).map(({ name }) => name), ['kept__greet']);
  assert.deepEqual(await host.templates(), ['kept://{id}']);
  assert.match(host.greeting.instructions, /Stay\./);
  assert.equal(server.pids().length, starts);
});

test('instructions are cut to 32KB in all, and a long one does not crowd out the rest', async (t) => {
  const own = await startHub(t);
  await own.addFixture('a-wordy', ['--instructions', '世'.repeat(20_000)]);
  await own.addFixture('b-brief', ['--instructions', 'Be brief.']);
  const { instructions } = await (await own.host('modern')).describe();
  assert.ok(Buffer.byteLength(instructions) <= 32 * 1024, `${Buffer.byteLength(instructions)} bytes`);
  assert.match(instructions, /# a-wordy\n[^#]*世{1000}/);
  assert.match(instructions, /# b-brief\n[^#]*Be brief\./);
  assert.doesNotMatch(instructions, /\ufffd/);
});
