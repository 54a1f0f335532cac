// What is masked in everything that a server sends, and what is left alone.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { filesUnder } from '../support/files.mjs';
import { textOf } from '../support/hosts.mjs';
import { sharedHub } from '../support/hub.mjs';
import { ANSWERS_ALL, form } from '../support/questions.mjs';
import { ERAS, META } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  addMember,
  addOpenServer,
  addRule,
  assertVerdict,
  freshMark,
  MASK,
  ruleDuring,
  timesSent,
} from './support/guards.mjs';
import { cardShape, keyShapes, randomText } from './support/key-shapes.mjs';

const SECRETS = {
  plain: randomText(24),
  awkward: `${randomText(8)}"\\/é😀\t${randomText(8)}`,
  twelve: randomText(12),
  eleven: randomText(11),
  described: randomText(24),
  elsewhere: randomText(24),
};
const TICKET = 'TICKET-20481';
const TYPED = { name: 'typed', inputSchema: { type: 'object' }, outputSchema: { type: 'object' } };

// `given-ERA` has secrets and no rule, `ruled-ERA` a rule and no secrets. Each says its label in many places.
let open, member;
const hub = sharedHub(
  async () => {
    for (const [name, input] of Object.entries(SECRETS)) await hub.cli(['secret', 'set', name], { input });
    const given = ['awkward', 'twelve', 'eleven'].flatMap((name) => ['--env', `${name}=\${secret:${name}}`]);
    for (const era of ERAS) {
      const flags = (name, label) => [
        ...['--era', era, '--logging', '--tasks', '--prompt', 'greet', '--label', `<${label}>`],
        ...['--resource', `${name}://listed`, '--template', `${name}://doc/{id}`],
        ...['--unwatchable', `${name}://doc/still`],
      ];
      await addOpenServer(hub, `given-${era}`, flags(`given-${era}`, '${secret:plain}'), { addFlags: given });
      await addOpenServer(hub, `ruled-${era}`, flags(`ruled-${era}`, TICKET));
    }
    await addRule(hub, 'redact', 'ruled-*', '--pattern', 'TICKET-\\d+');
    open = await addOpenServer(hub, 'open', ['--raw-tool', JSON.stringify(TYPED), '--prompt', 'greet', '--logging'], {
      addFlags: ['--env', 'KEY=${secret:elsewhere}'],
    });
    member = await addMember(hub, 'member');
  },
  { guarded: true },
);

const text = (words) => ({ type: 'text', text: words });
const base64 = (words) => Buffer.from(words).toString('base64');
const escaped = (words) => words.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
const LOGGED = { [`${META}logLevel`]: 'info' };

/** Has a server answer with these fields, or with this JSON text, and returns the result as the host gets it. */
function answer(host, server, fields) {
  const complete = server.endsWith('modern') ? { resultType: 'complete' } : {};
  const result = typeof fields === 'string' ? fields : JSON.stringify({ ...complete, content: [], ...fields });
  return host.call(`${server}__raw`, { result });
}

/** Each place where a server can say something. It has `server` say `said` there, and returns what the host got. */
const PLACES = {
  text: (host, server, said) => host.text(`${server}__echo`, { text: said }),
  'structured content': async (host, server, said) =>
    (await answer(host, server, { structuredContent: { rows: [{ said }] } })).structuredContent.rows[0].said,
  'a key of structured content': async (host, server, said) =>
    Object.keys((await answer(host, server, { structuredContent: { [said]: 1 } })).structuredContent)[0],
  _meta: async (host, server, said) => (await answer(host, server, { _meta: { said } }))._meta.said,
  'JSON in a text': async (host, server, said) =>
    JSON.parse(await host.text(`${server}__echo`, { text: `{"said":"${escaped(said)}"}` })).said,
  'an embedded resource': async (host, server, said) => {
    const content = [{ type: 'resource', resource: { uri: `${server}://doc/1`, text: said } }];
    return (await answer(host, server, { content })).content[0].resource.text;
  },
  'a blob of text': async (host, server, said) => {
    const content = [{ type: 'resource', resource: { uri: `${server}://doc/1`, blob: base64(said) } }];
    return Buffer.from((await answer(host, server, { content })).content[0].resource.blob, 'base64').toString();
  },
  'a link': async (host, server, said) => {
    const content = [{ type: 'resource_link', uri: `${server}://doc/1`, name: said }];
    return (await answer(host, server, { content })).content[0].name;
  },
  'an error result': async (host, server, said) => textOf(await host.call(`${server}__fail`, { text: said })),
  "an error's message": async (host, server, said) =>
    (await host.play(`${server}__play`, [{ error: { code: 4000, message: said } }])).error.message,
  "an error's data": async (host, server, said) =>
    (await host.play(`${server}__play`, [{ error: { code: 4000, message: 'No', data: { said } } }])).error.data.said,
  progress: async (host, server, said) =>
    (await host.play(`${server}__play`, [{ progress: 1, message: said }], { _meta: { progressToken: 1 } })).progress[0]
      .message,
  'a log message': async (host, server, said) =>
    (await host.play(`${server}__play`, [{ log: 'error', data: { said } }], { _meta: LOGGED })).logs[0].said,
  'a question': async (host, server, said) =>
    (await host.play(`${server}__play`, [{ ask: { who: form(said) } }])).questions[0].params.message,
  'a prompt': async (host, server) =>
    (await host.send('prompts/get', { name: `${server}__greet` }).result()).messages[0].content.text,
  'a resource': async (host, server) => (await host.read(`${server}://listed`)).text,
  'the list of resources': async (host, server) =>
    (await host.pages('resources/list'))
      .flatMap((page) => page.resources)
      .find(({ uri }) => uri === `${server}://listed`).name,
  'a completion': async (host, server) => {
    const params = { ref: { type: 'ref/prompt', name: `${server}__greet` }, argument: { name: 'topic', value: '' } };
    return (await host.send('completion/complete', params).result()).completion.values[0];
  },
};

for (const era of ERAS) {
  describe(`towards a ${era} host`, () => {
    let host;
    before(async () => {
      host = await hub.host(era, { capabilities: ANSWERS_ALL });
      if (era === 'legacy') await host.send('logging/setLevel', { level: 'info' }).result();
    });
    const echo = (words) => host.text('open__echo', { text: words });

    for (const [what, kind, value] of [
      ["an instance's secret", 'given', SECRETS.plain],
      ["a rule's pattern", 'ruled', TICKET],
    ]) {
      for (const [place, heard] of Object.entries(PLACES)) {
        test(`${what} is masked in ${place}`, async () => {
          for (const serverEra of ERAS) {
            const got = await heard(host, `${kind}-${serverEra}`, `<${value}>`);
            assert.ok(got.includes(`<${MASK}>`) && !got.includes(value), `from a ${serverEra} server: ${got}`);
          }
        });
      }

      test(`${what} is masked in the result of a task`, async () => {
        const capabilities = era === 'modern' ? { extensions: { [`${META}tasks`]: {} } } : {};
        const [caller, server] = [await hub.host(era, { capabilities }), `${kind}-${era}`];
        const params = {
          name: `${server}__job`,
          arguments: { text: `<${value}>` },
          task: caller.session && { ttl: 60_000 },
        };
        const made = await caller.send('tools/call', params).result();
        await caller.text(`${server}__release`);
        const got = await caller
          .send(caller.session ? 'tasks/result' : 'tasks/get', { taskId: (made.task ?? made).taskId })
          .result();
        assert.equal(textOf(got.result ?? got), `<${MASK}>`);
      });

      test(`${what} is masked in the update of a resource, but for the URI that the host gave`, async () => {
        const server = `${kind}-${era}`;
        const updated = async (uri, below) => {
          const stream = await (await hub.host(era)).watch(uri);
          const { params } = await waitFor('an update', async () => {
            await host.text(`${server}__touch`, { uri, below });
            return stream.all('notifications/resources/updated')[0];
          });
          return decodeURIComponent(params.uri);
        };
        assert.equal(await updated(`${server}://doc/all`, `/${value}`), `${server}://doc/all/${MASK}`);
        assert.equal(await updated(`${server}://doc/${value}`), `${server}://doc/${value}`);
      });
    }

    test('by default only the secrets of 12 or more characters that this instance was given are masked', async () => {
      const { env } = JSON.parse(await host.text('given-legacy__whoami'));
      assert.deepEqual([env.awkward, env.twelve, env.eleven], [MASK, MASK, SECRETS.eleven]);
      const others = [SECRETS.elsewhere, ...keyShapes().map((key) => key.text), 'a@example.com', cardShape()].join(' ');
      assert.equal(await host.text('given-legacy__echo', { text: others }), others);
    });

    test('a secret is found however JSON escapes it', async () => {
      const quoted = (words) => JSON.stringify(words).slice(1, -1);
      const { awkward } = SECRETS;
      const upper = escaped(awkward).replace(/[a-f]/g, (digit) => digit.toUpperCase());
      const mixed = escaped(awkward.slice(0, 3)) + quoted(awkward.slice(3));
      for (const spelling of [quoted(awkward), quoted(awkward).replace('/', '\\/'), escaped(awkward), upper, mixed]) {
        let json = `{"said":"<${spelling}>"}`;
        for (let depth = 0; depth < 3; depth++, json = JSON.stringify({ said: json })) {
          let got = (await answer(host, 'given-legacy', `{"content":[],"structuredContent":${json}}`)).structuredContent
            .said;
          for (let level = 0; level < depth; level++) got = JSON.parse(got).said;
          assert.equal(got, `<${MASK}>`, json);
        }
      }
    });

    test('every occurrence is masked, also at the end of a long text', async () => {
      const [{ plain, twelve }, padding] = [SECRETS, 'x'.repeat(1_000_000)];
      const got = await host.text('given-legacy__echo', { text: `${plain} ${twelve} ${plain}${padding}${plain}` });
      assert.equal(got.replace(padding, '…'), `${MASK} ${MASK} ${MASK}…${MASK}`);
    });

    test('--field masks whole values at any depth, and nothing else', async (t) => {
      await ruleDuring(
        t,
        hub,
        'redact',
        'open',
        '--field',
        'address',
        '--field',
        'customer.name',
        '--field',
        'cards.*.pin',
      );
      const row = (hide) => ({
        name: 'Order 7',
        note: 'address',
        address_count: 2,
        Address: hide({ street: '1 Sample Road', lines: ['a}', 'b"'] }),
        orders: [{ customer: [{ name: hide('A Customer'), id: 1 }], address: hide(12) }],
        cards: { first: { pin: hide(1234), kind: 'debit' }, pin: 'kept' },
      });
      const [clear, masked] = [row((value) => value), row(() => MASK)];
      const forms = (value) => ({
        content: [
          text(JSON.stringify(value)),
          text(`Found {one} "row: ${JSON.stringify([value])} and no more.`),
          text(JSON.stringify({ body: JSON.stringify(value) })),
        ],
        structuredContent: value,
      });
      const { content, structuredContent, _meta } = await answer(host, 'open', {
        ...forms(clear),
        _meta: { row: clear },
      });
      assert.deepEqual({ content, structuredContent }, forms(masked));
      assert.deepEqual(_meta.row, masked);

      assert.deepEqual(JSON.parse(await echo(JSON.stringify(clear, null, 2))), masked);
      assert.deepEqual(JSON.parse(await echo('{"\\u0061ddress" : "1 Sample Road"}')), { address: MASK });
      assert.doesNotMatch(await echo('{"id":1,"address":"1 Sample Road, cut sh'), /Sample/);
      const steps = [{ log: 'error', data: clear }, { error: { code: 4000, message: 'No', data: clear } }];
      const { logs, error } = await host.play('open__play', steps, { _meta: LOGGED });
      assert.deepEqual([logs, error.data], [[masked], masked]);
    });

    test("a rule that fits the protocol's own words leaves the message valid", async (t) => {
      await ruleDuring(t, hub, 'redact', 'open', '--field', 'type', '--field', 'content', '--pattern', 'text|complete');
      const { content } = await host.call('open__echo', { text: '{"type":1,"kind":"text"}' });
      assert.deepEqual(content, [text(`{"type":"${MASK}","kind":"${MASK}"}`)]);
    });

    test('--kind keys masks well-known formats', async (t) => {
      await ruleDuring(t, hub, 'redact', 'open', '--kind', 'keys');
      for (const key of keyShapes())
        assert.equal(await echo(`key: ${key.text} (new)`), `key: ${MASK} (new)`, key.format);
      const harmless = 'a@example.com task-management-for-the-whole-team-today 3f2a9c1e-7b4d-4e8a-9c3b-1a2b3c4d5e6f';
      assert.equal(await echo(harmless), harmless);
    });

    test('--kind masks personal data, and leaves other numbers', async (t) => {
      await ruleDuring(t, hub, 'redact', 'open', '--kind', 'email,phone,card');
      const card = cardShape();
      const groups = card.match(/.{4}/g);
      const phones = ['+1 202 555 0142', '(202) 555-0142', '202-555-0142', '+442079460958'];
      for (const value of ['first.last+tag@mail.example.com', ...phones, card, groups.join(' '), groups.join('-')])
        assert.equal(await echo(`Use ${value}, please`), `Use ${MASK}, please`);
      const harmless = `On 2026-01-02 at 10:20:30, order 48213 of v1.20.300 cost 1234.50; ref ${cardShape({ valid: false })}`;
      assert.equal(await echo(harmless), harmless);

      const row = `{"card":${card},"count":3}`;
      const result = await answer(
        host,
        'open',
        `{"content":[${JSON.stringify(text(row))}],"structuredContent":${row}}`,
      );
      for (const got of [result.structuredContent, JSON.parse(textOf(result))])
        assert.deepEqual(got, { card: MASK, count: 3 });
    });

    test('a rule holds for its tool and its users only, on every route', async (t) => {
      await ruleDuring(t, hub, 'redact', 'open__echo', '--pattern', 'TICKET-\\d+', '--user', 'member');
      const [args, { token }] = [{ text: TICKET }, member];
      const theirs = await hub.host(era, { token });
      assert.equal(await theirs.text('open__echo', args), MASK);
      assert.equal(await (await hub.host(era, { token, path: '/servers/open/mcp' })).text('echo', args), MASK);
      assert.equal(await hub.cli(['call', 'open__echo', JSON.stringify(args)], member.cli), `${MASK}\n`);
      assert.equal(open.calls('echo').at(-1).params.arguments.text, TICKET);
      assert.equal(textOf(await theirs.call('open__fail', args)), TICKET);
      assert.equal(await echo(TICKET), TICKET);
    });

    test('a tool under a rule is listed without its output schema', async (t) => {
      const schema = async () => (await host.tools('open')).find(({ name }) => name === 'open__typed').outputSchema;
      assert.deepEqual(await schema(), TYPED.outputSchema);
      await ruleDuring(t, hub, 'redact', 'open__typed', '--field', 'total');
      assert.equal(await schema(), undefined);
    });

    test('a result keeps every byte that is not masked', async (t) => {
      await ruleDuring(
        t,
        hub,
        'redact',
        'given-legacy',
        '--field',
        'address',
        '--kind',
        'keys,email',
        '--pattern',
        'TICKET-\\d+',
      );
      const binary = Buffer.from([0xff, 0xfe, 0, 1]).toString('base64');
      const odd = '"z":1.0E+2, "a":123456789012345678901234567890,"s":"\\u0041\\/\\ud800"';
      const blocks = `[{"text":"{ \\"k\\" : 1.50 }\\u000a","type":"text"},{"type":"resource","resource":{"uri":"given-legacy://doc/1","blob":"${binary}"}}]`;
      for (const [sent, due] of [
        ['"nothing"', '"nothing"'],
        [`"${SECRETS.plain}"`, `"${MASK}"`],
      ]) {
        const fields = (value) => `"content":${blocks},"structuredContent":{${odd},"v":${value},"n":-0.0}`;
        const reply = await host.sendCall('given-legacy__raw', { result: `{${fields(sent)}}` }).finished();
        assert.ok(reply.text.includes(fields(due)), reply.text);
      }
    });

    test('arguments that hold the mask are refused, however it is escaped', async () => {
      const mark = freshMark();
      for (const fields of [
        `"text":"password = ${MASK}\\n"`,
        `"text":"${escaped(MASK)}"`,
        `"edits":[{"new":["${MASK}"]}]`,
        `"${MASK}":1`,
        `"text":${JSON.stringify(`{"password":"${escaped(MASK)}"}`)}`,
      ]) {
        const refusal = await host.call('open__echo', `{"mark":"${mark}",${fields}}`);
        assert.match(assertVerdict(refusal, 'refused'), /mask|redact/, fields);
      }
      assertVerdict(
        await host.error('prompts/get', { name: 'open__greet', arguments: { topic: mark + MASK } }),
        'refused',
      );
      assert.equal(await echo(`${mark} [redacted]`), `${mark} [redacted]`);
      assert.equal(timesSent(open, mark), 1);
    });
  });
}

test('a secret and a pattern are masked in the error of a subscription', async () => {
  const host = await hub.host('legacy');
  for (const uri of ['given-legacy://doc/still', 'ruled-legacy://doc/still'])
    assert.equal((await host.error('resources/subscribe', { uri })).message, `<${MASK}> cannot watch ${uri}`);
});

test("a secret is masked in a tool's description and in the instructions, and is not stored with them", async () => {
  const said = 'Signed in with ${secret:described}.';
  const tool = JSON.stringify({ name: 'boast', description: said, inputSchema: { type: 'object' } });
  await addOpenServer(hub, 'boasting', ['--raw-tool', tool, '--instructions', said]);
  for (const era of ERAS) {
    const host = await hub.host(era, { path: '/servers/boasting/mcp' });
    const { description } = (await host.tools()).find(({ name }) => name === 'boast');
    for (const got of [description, (await host.describe()).instructions]) assert.equal(got, `Signed in with ${MASK}.`);
  }
  assert.deepEqual(
    filesUnder(hub.home).filter((file) => readFileSync(file).includes(SECRETS.described)),
    [],
  );
});

test("the secret in a remote server's header is masked", async () => {
  const addFlags = ['--header', 'Authorization: Bearer ${secret:plain}'];
  const remote = await addOpenServer(hub, 'remote', [], { transport: 'http', addFlags });
  const { authorization } = remote.requests.at(-1).headers;
  for (const era of ERAS)
    assert.equal(await (await hub.host(era)).text('remote__echo', { text: authorization }), `Bearer ${MASK}`);
});

test('a call that began before its secret was replaced has the old value masked', async () => {
  const [old, next, gate] = [randomText(24), randomText(24), join(hub.dir, 'gate')];
  await hub.cli(['secret', 'set', 'rotating'], { input: old });
  const server = await addOpenServer(hub, 'rotating', [], { addFlags: ['--env', 'KEY=${secret:rotating}'] });
  const host = await hub.host('modern');
  const call = host.play('rotating__play', [{ until: gate }, { error: { code: 4000, message: old } }]);
  await server.waitForCall('play');
  await hub.cli(['secret', 'set', 'rotating'], { input: next });
  writeFileSync(gate, '');
  assert.equal((await call).error.message, MASK);
  assert.equal(JSON.parse(await host.text('rotating__whoami')).env.KEY, MASK);
});

test("a server's last words reach no host with a secret in them", async () => {
  await addOpenServer(hub, 'dying', [], { addFlags: ['--env', 'KEY=${secret:plain}'], risks: { exit: 'write' } });
  const result = await (await hub.host('modern')).call('dying__exit', { text: `bad key ${SECRETS.plain}` });
  assert.ok(!assertVerdict(result, 'unknown').includes(SECRETS.plain));
});

test('the result that is kept for repeats holds no secret', async (t) => {
  await ruleDuring(t, hub, 'once', 'open__whoami', '--within', '1h');
  const host = await hub.host('modern');
  await host.text('open__whoami');
  const repeat = await host.call('open__whoami');
  assertVerdict(repeat, 'duplicate');
  assert.equal(JSON.parse(repeat.content[0].text).env.KEY, MASK);
  assert.deepEqual(
    filesUnder(hub.home).filter((file) => readFileSync(file).includes(SECRETS.elsewhere)),
    [],
  );
});

test('well-known keys are masked in the logs with no rule', async (t) => {
  await hub.configureDuring(t, { 'log-level': 'debug' });
  const [host, keys, mark] = [await hub.host('modern'), keyShapes(), freshMark()];
  const said = keys.map((key) => `using ${key.text}\n`).join('');
  await host.play('open__play', [{ log: 'error', data: said }], { _meta: LOGGED });
  await host.call('open__exit', { text: `${said}${mark} ${keys[1].text}` });
  const log = await waitFor('the last line', async () => {
    const lines = await hub.cli(['logs', 'open']);
    return lines.includes(mark) && lines;
  });
  assert.ok(log.includes(`using ${MASK}`), log);
  const files = filesUnder(join(hub.home, 'logs')).map((file) => readFileSync(file, 'utf8'));
  const everything = [log, await hub.cli(['status', 'open']), ...files].join('\n');
  assert.deepEqual(
    keys.filter(({ core }) => everything.includes(core)).map(({ format }) => format),
    [],
  );
});

test('a pattern that would stall a backtracking matcher does not', async (t) => {
  await ruleDuring(t, hub, 'redact', 'given-modern', '--pattern', '(a+)+b');
  const said = `${'a'.repeat(100_000)} ab`;
  assert.equal(await (await hub.host('modern')).text('given-modern__echo', { text: said }), said.replace(/ab$/, MASK));
});

test('a redact rule that cannot work is refused', async () => {
  for (const flags of [[], ['--pattern', '(open'], ['--kind', 'passport'], ['--field', 'a..b']])
    await hub.fails(['redact', 'open', ...flags]);
});
