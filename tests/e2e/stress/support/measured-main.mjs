// measured-main.mjs COUNT is a legacy stdio server with the tools `t1` to `tCOUNT`, which answer as `responseTo` does.
// It keeps no record, which would be as large as its messages.
import { createInterface } from 'node:readline';
import { LEGACY } from '../../support/revisions.mjs';
import { responseTo } from './measured.mjs';

const tools = Array.from({ length: Number(process.argv[2]) }, (_, at) => ({
  name: `t${at + 1}`,
  inputSchema: { type: 'object' },
}));
const RESULTS = {
  initialize: { protocolVersion: LEGACY, capabilities: { tools: {} }, serverInfo: { name: 'measured', version: '1' } },
  ping: {},
  'tools/list': { tools },
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const request = JSON.parse(line);
  const { id, method } = request;
  if (id === undefined) return;
  const reply = RESULTS[method] ? { result: RESULTS[method] } : { error: { code: -32601, message: 'Not found' } };
  const text = method === 'tools/call' ? responseTo(request) : JSON.stringify({ jsonrpc: '2.0', id, ...reply });
  process.stdout.write(`${text}\n`);
});
