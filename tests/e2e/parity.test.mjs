// With the real `everything` server, a client through the hub gets what a direct client gets.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { realServer } from './support/paths.mjs';
import { ANSWERS_ALL, answerTo, link } from './support/questions.mjs';
import { ERAS, META } from './support/revisions.mjs';
import { everythingOverHttp, everythingOverSse } from './support/sdk-transports.mjs';
import { sdkClient } from './support/sdk.mjs';
import { waitFor } from './support/wait.mjs';

const script = realServer('everything');
const capabilities = { ...ANSWERS_ALL, roots: undefined };
const RESEARCH = 'simulate-research-query';

const CALLS = [
  ['echo', { message: 'é\n世界' }],
  ['get-annotated-message', { messageType: 'error', includeImage: true }],
  ['get-env', {}],
  ['get-resource-links', { count: 4 }],
  ['get-resource-reference', { resourceType: 'Blob', resourceId: 2 }],
  // This fits the schema, so it is the server that reports the failure.
  ['get-resource-reference', { resourceId: -1 }],
  ['get-structured-content', { location: 'Chicago' }],
  ['get-sum', { a: 19, b: 23.5 }],
  ['get-tiny-image', {}],
  // Without `data` this tool fetches a public URL.
  ['gzip-file-as-resource', { name: 'note.gz', data: 'data:text/plain,note', outputType: 'resourceLink' }],
  ...['toggle-simulated-logging', 'toggle-subscriber-updates'].flatMap((name) => [[name, {}], [name, {}]]),
  ['trigger-long-running-operation', { duration: 0.1, steps: 2 }],
  ['trigger-elicitation-request', {}],
  ['trigger-url-elicitation', { url: link().params.url, elicitationId: 'fixed' }],
  ['trigger-sampling-request', { prompt: 'Say something' }],
];

const PROMPTS = {
  'simple-prompt': {},
  'args-prompt': { city: 'Zürich' },
  'completable-prompt': { department: 'Sales', name: 'Eve' },
  'resource-prompt': { resourceType: 'Text', resourceId: '3' },
};

const byName = (a, b) => a.name.localeCompare(b.name);

/** Leaves out what differs from one run to the next, and what only one era has. */
function comparable(value) {
  const text = JSON.stringify(value, (key, field) => {
    if (['resultType', 'ttlMs', 'cacheScope', `${META}serverInfo`].includes(key)) return undefined;
    if (key === '_meta' && Object.keys(field).every((name) => name === `${META}serverInfo`)) return undefined;
    return key === 'blob' ? Buffer.from(field, 'base64').toString('latin1') : field;
  });
  return JSON.parse(
    text.replace(/created at [^"]+/g, 'created').replace(/session (undefined|[\da-f-]{36})/g, 'session'),
  );
}

/** Uses everything that the server has. `server` is its name, if the hub puts that in front of names. */
async function tour(connect, server) {
  const [prefix, label] = server ? [`${server}__`, `[${server}] `] : ['', ''];
  const questions = [];
  const answer = (question) => {
    const { message, requestedSchema, url, messages, systemPrompt, maxTokens } = question.params;
    questions.push({ message: message?.slice(label.length), requestedSchema, url, messages, systemPrompt, maxTokens });
    return answerTo(question);
  };
  const client = await connect({ capabilities, answer });
  const own = (entries) =>
    entries
      .filter(({ name }) => name.startsWith(prefix))
      .map((entry) => ({ ...entry, name: entry.name.slice(prefix.length) }))
      .sort(byName);
  const unqualified = (entries) =>
    entries.filter(({ uri, uriTemplate }) => !(uri ?? uriTemplate).startsWith('mcphub:'));

  const seen = { questions, results: [], contents: [], messages: [] };
  seen.tools = own((await client.listTools()).tools);
  seen.prompts = own((await client.listPrompts()).prompts);
  seen.resources = unqualified((await client.listResources()).resources);
  seen.templates = unqualified((await client.listResourceTemplates()).resourceTemplates).sort(byName);
  for (const [name, args] of CALLS) {
    const result = await client.callTool({ name: prefix + name, arguments: args });
    seen.results.push([name, name === 'get-env' ? typeof JSON.parse(textOf(result)) : result]);
  }
  const expanded = seen.templates.map(({ uriTemplate }) => uriTemplate.replace(/{.*}/, '5'));
  for (const uri of [...seen.resources.map((entry) => entry.uri), ...expanded, 'demo://resource/session/note.gz']) {
    seen.contents.push(await client.readResource({ uri }));
  }
  for (const [name, args] of Object.entries(PROMPTS)) {
    seen.messages.push(await client.getPrompt({ name: prefix + name, arguments: args }));
  }
  seen.completions = [
    await client.complete({
      ref: { type: 'ref/prompt', name: `${prefix}completable-prompt` },
      argument: { name: 'name', value: 'E' },
      context: { arguments: { department: 'Sales' } },
    }),
    await client.complete({
      ref: { type: 'ref/resource', uri: seen.templates[0].uriTemplate },
      argument: { name: 'resourceId', value: '3' },
    }),
  ];
  return comparable(seen);
}

/** Runs the tool that must be a task, and which asks a question half-way. */
async function research(connect, prefix = '') {
  const client = await connect({
    capabilities,
    answer: () => ({ action: 'accept', content: { interpretation: 'snake' } }),
  });
  const params = { name: prefix + RESEARCH, arguments: { topic: 'python', ambiguous: true } };
  const events = await Array.fromAsync(client.experimental.tasks.callToolStream(params, undefined, { task: {} }));
  assert.equal(events.at(-1).type, 'result', events.at(-1).error?.message);
  return textOf(events.at(-1).result);
}

const directClients = [];
after(() => Promise.all(directClients.map((client) => client.close())));

async function connectDirectly(options) {
  const client = sdkClient('legacy', options);
  directClients.push(client);
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [script, 'stdio'], stderr: 'ignore' }),
  );
  return client;
}

let direct;
const hub = sharedHub(async () => {
  direct = await tour(connectDirectly);
  await hub.addFixture('stdio', ['stdio'], { script });
  await hub.addFixture('http', [], { transport: everythingOverHttp });
  await hub.addFixture('sse', [], { transport: everythingOverSse });
});

/** The first server is used on /mcp, where it owns the URIs, and the others on their own routes. */
const ROUTES = [['stdio', '/mcp'], ['http', '/servers/http/mcp'], ['sse', '/servers/sse/mcp']];

test('the tour has every tool and prompt', () => {
  const names = (entries) => new Set(entries.map(({ name }) => name));
  assert.deepEqual(names(direct.tools), new Set([...CALLS.map(([name]) => name), RESEARCH]));
  assert.deepEqual(names(direct.prompts), new Set(Object.keys(PROMPTS)));
  assert.deepEqual([direct.questions.length, direct.resources.length > 3], [3, true]);
});

for (const [server, path] of ROUTES) {
  for (const era of ERAS) {
    describe(`the official ${era} client, with the server on ${server}`, () => {
      let seen;
      before(async () => {
        // A user of its own has an instance of its own, which no earlier tour has changed.
        const token = await hub.user(`${server}-${era}`);
        seen = await tour((options) => hub.sdk(era, { ...options, token, path }), path === '/mcp' ? server : undefined);
      });

      test('gets the same tools', () => {
        // Tasks do not cross eras.
        const shared = (tools) =>
          tools.filter(({ name }) => name !== RESEARCH).map((tool) => ({ ...tool, execution: null }));
        if (era === 'legacy') assert.deepEqual(seen.tools, direct.tools);
        else assert.deepEqual(shared(seen.tools), shared(direct.tools));
      });

      for (const part of [
        'results',
        'questions',
        'prompts',
        'messages',
        'resources',
        'templates',
        'contents',
        'completions',
      ]) {
        test(`gets the same ${part}`, () => assert.deepEqual(seen[part], direct[part]));
      }
    });
  }
}

test("the official legacy client runs the server's task, and answers its question", async () => {
  const through = async ([server, path]) => {
    const token = await hub.user(`${server}-researcher`);
    return research((options) => hub.sdk('legacy', { ...options, token, path }), path === '/mcp' ? `${server}__` : '');
  };
  const [expected, ...reports] = await Promise.all([research(connectDirectly), ...ROUTES.map(through)]);
  assert.match(expected, /python \(snake\)/);
  assert.deepEqual(reports, ROUTES.map(() => expected));
});

test("the server's demand for a link is met by the official modern client", async () => {
  const asked = [];
  const answer = ({ params }) => asked.push(params.mode) && { action: 'accept' };
  const client = await hub.sdk('modern', { capabilities, answer });
  const args = { url: link().params.url, errorPath: true };
  assert.match(
    textOf(await client.callTool({ name: 'stdio__trigger-url-elicitation', arguments: args })),
    /User completed/,
  );
  assert.deepEqual(asked, ['url', 'url']);
});

test('per-session, it has the tool that shows roots, and shows those of either client', async () => {
  await hub.addFixture('rooted', ['stdio'], { script, settings: { instances: 'per-session' } });
  const options = { capabilities: ANSWERS_ALL, answer: answerTo };
  const roots = async (client) => textOf(await client.callTool({ name: 'get-roots-list', arguments: {} }));
  const expected = await roots(await connectDirectly(options));
  for (const era of ERAS) {
    const client = await hub.sdk(era, { ...options, path: '/servers/rooted/mcp' });
    await client.callTool({ name: 'echo', arguments: { message: 'start' } });
    await waitFor('the tool', async () =>
      (await client.listTools()).tools.some(({ name }) => name === 'get-roots-list'),
    );
    assert.equal(await roots(client), expected);
  }
});
