// Hubs with every default on, in front of echo servers.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { outcomeOf, textOf } from '../../e2e/support/hosts.mjs';
import { Hub } from '../../e2e/support/hub.mjs';
import { waitFor } from '../../e2e/support/wait.mjs';
import { openSession, resultOf, send, sendCall } from './client.mjs';
import { ECHO } from './usage.mjs';

const SECRET = 'c2VjcmV0-of-the-benchmark-7f3a9d41';
const SETUP_PATIENCE_MS = 3_600_000;

export const TOOLS_EACH = 30;

/** Servers with different seeds have different definitions. */
export const echoCommand = (seed, tools = TOOLS_EACH) => [ECHO, '--tools', String(tools), '--seed', String(seed)];

/** Each server has a secret, so each result is searched for it. */
export const serverOf = (command) => ({ command, env: { API_KEY: '${secret:api-key}' } });

/** The small case, as mcphub.toml has it. Every measured call has a condition to pass. */
export const SMALL = {
  groups: { leads: ['lead'] },
  servers: { echo: serverOf(echoCommand(0)), modern: serverOf([...echoCommand(1), '--modern']) },
  rules: [
    { kind: 'allow', target: 'echo', risks: 'write' },
    { kind: 'deny', target: 'echo__*', when: 'text matches (?i).*drop table.*' },
    { kind: 'deny', target: 'modern__*', when: 'text matches (?i).*drop table.*' },
    { kind: 'ask', target: '*__delete_*' },
    { kind: 'ask', target: '*', risks: ['money', 'exec'], approvers: 'leads' },
  ],
};

/** A hub that is not started, and has none of the tests' allowances. */
export const newHub = () => new Hub({ guarded: true });

/** Starts a hub with that configuration. */
export async function configuredHub(configuration) {
  const hub = await newHub().up();
  await hub.setSecret('api-key', SECRET);
  const file = join(hub.dir, 'mcphub.toml');
  writeFileSync(file, stringify(configuration));
  await hub.cli(['apply', file], { timeout: SETUP_PATIENCE_MS });
  return hub;
}

/** The hub as a contender for a host of each era, with a new token. */
export async function hostsOf(hub, client = 'bench') {
  const common = { isHub: true, pid: hub.pid, url: hub.endpoint, token: await hub.token(client), prefix: 'echo__' };
  return {
    legacy: await openSession({ ...common, name: 'legacy host' }),
    modern: { ...common, name: 'modern host', era: 'modern' },
  };
}

/** Shows that the calls which are measured pass a token check, rules, validation, redaction and the audit. */
export async function checkGuards(hub, host) {
  const call = async (args) => resultOf(await sendCall(host, 'echo', args));
  assert.equal(textOf(await call({ text: 'hello' })), 'hello');
  assert.equal((await send({ ...host, token: undefined }, 'tools/list')).status, 401);
  assert.equal(outcomeOf(await call({ text: 'Drop table users' })), 'refused');
  assert.equal(outcomeOf(await call({ text: 'hello', bytes: -1 })), 'refused');
  assert.equal(textOf(await call({ text: SECRET })), '[mcphub:redacted]');
  await waitFor('a record of the calls', async () => (await hub.cli(['audit', '--limit', '5'])).includes('echo__echo'));
  assert.match(await hub.cli(['config', 'get', '--server', 'echo', 'screen']), /\bwarn\b/);
}
