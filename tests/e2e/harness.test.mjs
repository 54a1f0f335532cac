// The other tests trust the fixture server and the schema check, so outside judges test those here, with no hub.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { Client as ModernClient, StreamableHTTPClientTransport as ModernHttp } from '@modelcontextprotocol/client';
import { StdioClientTransport as ModernTransport } from '@modelcontextprotocol/client/stdio';
import { Client as LegacyClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as LegacyTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StreamableHTTPClientTransport as LegacyHttp } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { Fixture } from './support/fixture.mjs';
import { textOf } from './support/hosts.mjs';
import {
  ANSWERS_ALL,
  answerTo,
  filledIn,
  form,
  link,
  ROOTS,
  ROOTS_GIVEN,
  sample,
  SAMPLED,
} from './support/questions.mjs';
import { Remote } from './support/remote.mjs';
import { LEGACY, MODERN } from './support/revisions.mjs';
import { faultOf, HAVE_SCHEMAS, SchemaCheck } from './support/schemas.mjs';
import { sdkClient } from './support/sdk.mjs';
import { waitFor } from './support/wait.mjs';

const INFO = { name: 'judge', version: '1.0.0' };

for (const [era, serverEra] of [['legacy', 'legacy'], ['legacy', 'dual'], ['modern', 'modern'], ['modern', 'dual']]) {
  test(`the official ${era} client accepts the ${serverEra} fixture server`, async (t) => {
    const directory = mkdtempSync(join(tmpdir(), 'mcphub-fixture-'));
    const fixture = new Fixture(directory, 'judged', ['--era', serverEra]);
    const [command, ...args] = fixture.command;
    let latest = [];
    const options = { listChanged: { tools: { onChanged: (_, tools) => (latest = tools ?? latest), debounceMs: 0 } } };
    const [client, transport] =
      era === 'legacy'
        ? [new LegacyClient(INFO, options), new LegacyTransport({ command, args })]
        : [
            new ModernClient(INFO, { ...options, versionNegotiation: { mode: { pin: MODERN } } }),
            new ModernTransport({ command, args }),
          ];
    t.after(async () => {
      await client.close();
      rmSync(directory, { recursive: true });
    });

    await client.connect(transport);
    assert.equal(textOf(await client.callTool({ name: 'echo', arguments: { text: 'hello' } })), 'hello');
    await client.callTool({ name: 'grow', arguments: { tool: 'new' } });
    await waitFor('the new list', () => latest.some(({ name }) => name === 'new'));

    const schemas = new SchemaCheck();
    fixture.events('message').forEach((message) => schemas.toServer(message));
    assert.deepEqual(schemas.takeFaults(), []);
  });
}

for (const [name, era, transport, Transport, flags = []] of [
  ['Streamable HTTP', 'modern', 'http', ModernHttp],
  ['Streamable HTTP', 'legacy', 'http', LegacyHttp],
  ['streams that must be resumed', 'legacy', 'http', LegacyHttp, ['--cut-streams']],
  ['HTTP+SSE', 'legacy', 'sse', SSEClientTransport],
]) {
  test(`the official ${era} client accepts the fixture server's features over ${name}`, async (t) => {
    const uri = 'docs://all/1';
    const offers = ['--era', era, '--prompt', 'greet', '--resource', uri, ...flags];
    const remote = await new Remote(tmpdir(), 'judged', offers, { transport }).listen();
    const client = sdkClient(era, { capabilities: ANSWERS_ALL, answer: answerTo });
    t.after(() => client.close().then(() => remote.stop()));
    const heard = [];
    client.fallbackNotificationHandler = async ({ params }) => heard.push(params?.uri);
    await client.connect(new Transport(new URL(remote.url)));

    assert.equal((await client.getPrompt({ name: 'greet' })).messages[0].content.text, 'fixture greet on nothing');
    assert.equal((await client.listResources()).resources[0].uri, uri);
    assert.equal((await client.readResource({ uri })).contents[0].text, `fixture has ${uri}`);
    const steps = [{ ask: { who: form(), login: link(era) } }, { ask: { model: sample(), roots: ROOTS } }];
    const answers = JSON.parse(textOf(await client.callTool({ name: 'play', arguments: { steps } })));
    assert.deepEqual(answers, { who: filledIn(), login: { action: 'accept' }, model: SAMPLED, roots: ROOTS_GIVEN });
    await (era === 'legacy' ? client.subscribeResource({ uri }) : client.listen({ resourceSubscriptions: [uri] }));
    await client.callTool({ name: 'touch', arguments: { uri } });
    await waitFor('the update', () => heard.includes(uri));

    const schemas = new SchemaCheck();
    remote.events('message').forEach((message) => schemas.toServer(message));
    assert.deepEqual([...schemas.takeFaults(), ...remote.headerFaults()], []);
  });
}

test('the schema check tells valid messages from invalid ones', { skip: !HAVE_SCHEMAS && 'no schemas' }, () => {
  const error = { code: -32700, message: 'Parse error' };
  const task = { taskId: 'one', status: 'working', createdAt: 'now', lastUpdatedAt: 'now' };
  for (const [valid, revision, answers, fields] of [
    [true, LEGACY, 'tools/call', { id: 1, result: { content: [] } }],
    [false, MODERN, 'tools/call', { id: 1, result: { content: [] } }],
    [false, LEGACY, 'tools/list', { id: 1, result: { content: [] } }],
    [false, LEGACY, undefined, { id: 1, result: {} }],
    [false, '2024-11-05', 'tools/call', { id: 1, result: { content: [{ type: 'audio', data: '', mimeType: 'a/b' }] } }],
    [true, MODERN, 'tools/call', { id: 1, result: { resultType: 'task', ...task, ttlMs: null } }],
    [false, MODERN, 'tasks/get', { id: 1, result: { resultType: 'complete', ...task, ttlMs: 1, status: 'failed' } }],
    [true, LEGACY, 'tools/call', { id: 1, result: { task: { ...task, ttl: null } } }],
    [false, '2025-06-18', 'tools/call', { id: 1, result: { task: { ...task, ttl: null } } }],
    [true, '2025-03-26', undefined, { error }],
    [false, LEGACY, undefined, { id: null, error }],
    [true, LEGACY, undefined, { id: 1, method: 'ping' }],
    [false, MODERN, undefined, { id: 1, method: 'ping' }],
    [false, LEGACY, undefined, { method: 'notifications/progress', params: { progress: 1 } }],
  ]) {
    const fault = faultOf({ jsonrpc: '2.0', ...fields }, { revision, answers, role: 'Server' });
    assert.equal(fault === null, valid, `${revision} ${JSON.stringify(fields)}: ${fault}`);
  }
});
