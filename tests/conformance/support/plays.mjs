// What a host does in each of the suite's client scenarios. A play gets a connected client and the scenario's context.
import assert from 'node:assert/strict';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';

async function call(client, name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, `${name} failed: ${JSON.stringify(result.content)}`);
  return result.content[0].text;
}

const toolNames = async (client) => (await client.listTools()).tools.map(({ name }) => name);

function acceptDefaults({ params }) {
  const fields = Object.entries(params.requestedSchema.properties);
  return { action: 'accept', content: Object.fromEntries(fields.map(([name, field]) => [name, field.default])) };
}

/** These servers offer nothing. What counts is how the hub opened the conversation when the server was added. */
const onlyConnect = () => {};

export const PLAYS = {
  initialize: onlyConnect,
  'request-metadata': onlyConnect,

  async tools_call(client) {
    assert.match(await call(client, 'add_numbers', { a: 2, b: 3 }), /\b5$/);
  },

  async 'elicitation-sep1034-client-defaults'(client) {
    client.setRequestHandler(ElicitRequestSchema, acceptDefaults);
    assert.match(await call(client, 'test_client_elicitation_defaults'), /John Doe/);
  },

  async 'sse-retry'(client) {
    assert.match(await call(client, 'test_reconnection'), /completed/);
  },

  async 'sep-2322-client-request-state'(client) {
    client.setRequestHandler(ElicitRequestSchema, async () => {
      // While one call waits for its answer, another must carry nothing of it.
      await call(client, 'test_mrtr_unrelated');
      return { action: 'accept', content: { confirmed: true } };
    });
    assert.equal(await call(client, 'test_mrtr_echo_state'), 'echo-state-ok');
    assert.equal(await call(client, 'test_mrtr_no_state'), 'no-state-ok');
    assert.equal(await call(client, 'test_mrtr_no_result_type'), 'no-result-type-test-ok');
  },

  async 'http-standard-headers'(client) {
    // The suite looks only at the first request of each method.
    await call(client, 'my-hyphenated-tool');
    const { resources } = await client.listResources();
    await client.readResource({ uri: resources[0].uri });
    const { prompts } = await client.listPrompts();
    await client.getPrompt({ name: prompts[0].name });
  },

  async 'http-custom-headers'(client, { toolCalls }) {
    for (const { name, arguments: args } of toolCalls) await call(client, name, args);
  },

  async 'http-invalid-tool-headers'(client) {
    assert.deepEqual(await toolNames(client), ['valid_tool']);
    await call(client, 'valid_tool', { region: 'north' });
    await assert.rejects(call(client, 'invalid_space_in_name', { value: 'north' }));
  },

  async 'json-schema-ref-no-deref'(client) {
    assert.deepEqual(await toolNames(client), ['lookup_user']);
    // The server cannot run its tool. The call is there to tempt the hub into checking `profile` against the `$ref`.
    await assert.rejects(call(client, 'lookup_user', { id: 'ada', profile: {} }));
  },

  async 'json-schema-2020-12-preservation'(client) {
    const { tools } = await client.listTools();
    const { inputSchema } = tools.find(({ name }) => name === 'json_schema_2020_12_tool');
    await call(client, 'json_schema_echo', { schema: inputSchema });
  },
};
