// The other tests trust the fixture server and the schema check, so outside judges test those here, with no hub.
import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { Client as ModernClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as ModernTransport } from '@modelcontextprotocol/client/stdio';
import { Client as LegacyClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as LegacyTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { Fixture } from './support/fixture.mjs';
import { textOf } from './support/hosts.mjs';
import { LEGACY, MODERN } from './support/revisions.mjs';
import { faultOf, HAVE_SCHEMAS, SchemaCheck } from './support/schemas.mjs';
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

test('the schema check tells valid messages from invalid ones', { skip: !HAVE_SCHEMAS && 'no schemas' }, () => {
  const error = { code: -32700, message: 'Parse error' };
  for (const [valid, revision, answers, fields] of [
    [true, LEGACY, 'tools/call', { id: 1, result: { content: [] } }],
    [false, MODERN, 'tools/call', { id: 1, result: { content: [] } }],
    [false, LEGACY, 'tools/list', { id: 1, result: { content: [] } }],
    [false, LEGACY, undefined, { id: 1, result: {} }],
    [false, '2024-11-05', 'tools/call', { id: 1, result: { content: [{ type: 'audio', data: '', mimeType: 'a/b' }] } }],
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
