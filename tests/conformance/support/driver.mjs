// The "client" that the suite runs, with the URL of its mock server: a new hub, and a host that acts through it.
import { basename } from 'node:path';
import { Hub } from '../../e2e/support/hub.mjs';
import { OAUTH_PLAYS } from './oauth-plays.mjs';
import { PLAYS } from './plays.mjs';

const SERVER = 'mock';
const { MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT: context = '{}' } = process.env;

/** It has the host send `null` for a boolean, against the tool's own schema, to see that no header is made of it. */
const BREAKS_ITS_SCHEMA = 'http-custom-headers';

const hub = new Hub();

async function drive(url) {
  await hub.up();
  if (scenario.startsWith('auth/')) return OAUTH_PLAYS[basename(scenario)](hub, url, JSON.parse(context));
  await hub.cli(['add', SERVER, '--url', url]);
  await hub.configure({ default: 'allow', ...(scenario === BREAKS_ITS_SCHEMA && { validate: 'off' }) }, SERVER);
  // A legacy host sends no routing headers and no request metadata, so all that the suite sees is the hub's work.
  const client = await hub.sdk('legacy', { path: `/servers/${SERVER}/mcp`, capabilities: { elicitation: {} } });
  await PLAYS[scenario](client, JSON.parse(context));
}

function fail(error) {
  console.error(error.message);
  process.exitCode = 1;
}

const outOfTime = new Promise((_, reject) => process.once('SIGTERM', () => reject(new Error('out of time'))));
await Promise.race([drive(process.argv.at(-1)), outOfTime]).catch(fail);
await hub.close().catch(fail);
process.exit();
