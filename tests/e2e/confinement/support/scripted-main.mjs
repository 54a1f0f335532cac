// scripted-main.mjs FILE is a stdio server that offers what that JSON file says, and announces each change of it.
//
//   era            'legacy' (default) or 'modern'
//   instructions
//   tools, prompts Definitions. A string among them is listed byte for byte.
//   withRoots      Listed in place of `tools` to a client that has roots
//   replies        Maps a tool, a prompt or a URI to `{result}` or `{error}`. Any other answers with its own name.
//
// It imports no file, so that it runs in a sandbox.
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const META = 'io.modelcontextprotocol/';
const INFO = { name: 'scripted', version: '1.0.0' };
const CAPABILITIES = { tools: { listChanged: true }, prompts: { listChanged: true }, resources: {} };

const read = () => readFileSync(process.argv[2], 'utf8');
const send = (fields) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...fields })}\n`);
const text = (value) => ({ type: 'text', text: value });

let source = read();
const modern = JSON.parse(source).era === 'modern';
const complete = modern ? { resultType: 'complete' } : {};
const uncached = modern ? { ...complete, ttlMs: 0, cacheScope: 'private' } : {};
let offered;
let listener;

function list(id, key, definitions = []) {
  const items = definitions.map((item) => (typeof item === 'string' ? item : JSON.stringify(item)));
  const result = JSON.stringify({ [key]: [], ...uncached }).replace('[]', () => `[${items.join(',')}]`);
  process.stdout.write(`{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${result}}\n`);
}

function answer({ id, method, params = {} }) {
  const { instructions, tools, withRoots = tools, prompts, replies = {} } = JSON.parse(read());
  const { name, uri, _meta } = params;
  const reply = (fallback, fields) => {
    const { error, result = fallback } = replies[name ?? uri] ?? {};
    send(error ? { id, error } : { id, result: { ...fields, ...result } });
  };
  offered = params.capabilities ?? _meta?.[`${META}clientCapabilities`] ?? offered;
  const greeting = { capabilities: CAPABILITIES, instructions };

  if (method === 'initialize' && !modern) {
    listener = {};
    return reply({ protocolVersion: '2025-11-25', serverInfo: INFO, ...greeting });
  }
  if (method === 'server/discover' && modern)
    return reply({ supportedVersions: ['2026-07-28'], _meta: { [`${META}serverInfo`]: INFO }, ...greeting }, uncached);
  if (method === 'subscriptions/listen') {
    listener = { _meta: { [`${META}subscriptionId`]: id } };
    const { notifications } = params;
    return send({ method: 'notifications/subscriptions/acknowledged', params: { ...listener, notifications } });
  }
  if (method === 'ping') return reply({});
  if (method === 'tools/list') return list(id, 'tools', offered?.roots ? withRoots : tools);
  if (method === 'prompts/list') return list(id, 'prompts', prompts);
  if (method === 'resources/templates/list') return list(id, 'resourceTemplates');
  if (method === 'resources/list') {
    const uris = Object.keys(replies).filter((key) => key.includes('://'));
    return list(id, 'resources', uris.map((known) => ({ uri: known, name: 'page' })));
  }
  if (method === 'tools/call') return reply({ content: [text(name)] }, complete);
  if (method === 'prompts/get') return reply({ messages: [{ role: 'user', content: text(name) }] }, complete);
  if (method === 'resources/read') return reply({ contents: [{ uri, text: uri }] }, uncached);
  send({ id, error: { code: -32601, message: 'Method not found' } });
}

setInterval(() => {
  if (!listener || read() === source) return;
  source = read();
  for (const key of ['tools', 'prompts']) send({ method: `notifications/${key}/list_changed`, params: listener });
}, 50);

createInterface({ input: process.stdin })
  .on('close', () => process.exit(0))
  .on('line', (line) => {
    const message = JSON.parse(line);
    if (message.id !== undefined && message.method !== undefined) answer(message);
  });
