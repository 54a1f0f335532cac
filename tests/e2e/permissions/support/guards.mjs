// What the tests of once-only calls, limits, redaction and the audit share.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { textOf } from '../../support/hosts.mjs';
import { addRule, chosen, ELICITS } from './callers.mjs';

export const MASK = '[mcphub:redacted]';

/** A word that no other call has, by which a call is found at the server and in the audit. */
export const freshMark = () =>
  `mark${randomBytes(6)
    .toString('hex')
    .replace(/\d/g, (digit) => 'ghijklmnop'[digit])}`;

/** How many requests with `mark` in them the server has received. */
export const timesSent = (server, mark) =>
  server.received().filter((message) => message.method && JSON.stringify(message).includes(mark)).length;

/** What the hub says of a result or a JSON-RPC error; `ran` if it is the server's own. */
export const verdictOf = (reply) => (reply._meta ?? reply.data)?.['mcphub/outcome'] ?? 'ran';

export function assertVerdict(reply, expected) {
  assert.equal(verdictOf(reply), expected, `not ${expected}: ${JSON.stringify(reply).slice(0, 600)}`);
  return reply.content ? textOf(reply) : reply.message;
}

export { addRule };

/** Adds a rule until the test `t` ends, and returns its id. */
export async function ruleDuring(t, hub, ...words) {
  const id = await addRule(hub, ...words);
  t.after(() => hub.cli(['rules', 'remove', id]));
  return id;
}

/** Adds a fixture server whose calls need no approval. `risks` maps its tools to their classes. */
export function addOpenServer(hub, name, flags = [], { risks = {}, settings, ...options } = {}) {
  const classes = Object.fromEntries(Object.entries(risks).map(([tool, risk]) => [`risk.${tool}`, risk]));
  return hub.addFixture(name, flags, { ...options, settings: { default: 'allow', ...classes, ...settings } });
}

/** Adds a user. Returns their token, and the options with which a command acts as them. */
export async function addMember(hub, name, ...flags) {
  await hub.cli(['user', 'add', name, ...flags]);
  const token = await hub.token('ide', '--user', name, '--scope', 'api');
  return { token, cli: { env: { MCPHUB_TOKEN: token } } };
}

/** The options of a host that can be asked for approval, and an answer of its user. */
export const CAN_APPROVE = { capabilities: ELICITS };
export const choosing = (choice) => () => chosen(choice);
