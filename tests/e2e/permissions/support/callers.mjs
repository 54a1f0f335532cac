// Users, rules and servers for the tests of who may call what.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Admin } from '../../packages/support/admin.mjs';
import { sharedHub } from '../../support/hub.mjs';
import { TEST_DATA } from '../../support/paths.mjs';
import { waitFor } from '../../support/wait.mjs';

export const GUARDED = { guarded: true };
export const guardedHub = (prepare) => sharedHub(prepare, GUARDED);

/** The capabilities of a host that can be asked in place. */
export const ELICITS = { elicitation: { form: {} } };
export const QUESTION_KEY = 'mcphub-approval';
export const chosen = (choice) => ({ action: 'accept', content: { choice } });

/** The options of a test that needs this folder of the test data. */
export function needsData(folder) {
  const missing = !existsSync(join(TEST_DATA, folder));
  const skip = missing && `${join(TEST_DATA, folder)} is missing; MCPHUB_TEST_DATA names the folder that holds it`;
  if (skip && process.env.CI === 'true') throw new Error(skip);
  return { skip };
}

/** The options that make the CLI act as a token. */
export const actingAs = (token) => ({ env: { MCPHUB_TOKEN: token } });

/** Calls the admin API as the owner. For setting a test up, this is much quicker than starting the CLI. */
async function rpc(hub, service, method, request = {}) {
  const admin = new Admin(hub);
  const { responses, error } = await admin.call(service, method, request).finally(() => admin.close());
  assert.equal(error, undefined);
  return responses[0];
}

/** Adds a user with the client `ide`. `as` are the options that make the CLI act as it, and `host` has no forms. */
export async function addUser(hub, name, ...groups) {
  await rpc(hub, 'IdentityService', 'AddUser', { name, groups });
  const { token } = await rpc(hub, 'IdentityService', 'CreateToken', { client: 'ide', user: name, scope: 'api' });
  return { name, token, as: actingAs(token), host: await hub.host('modern', { token }) };
}

/** Adds a rule, and returns its id. */
export const addRule = async (hub, ...args) => (await hub.json(args)).rule.id;

export const listRules = async (hub, options) => (await hub.json(['rules', 'list'], options)).rules;

/** Removes every rule and consent. */
export async function clearRules(hub) {
  const { rules } = await rpc(hub, 'RuleService', 'ListRules');
  await Promise.all(rules.map(({ id }) => rpc(hub, 'RuleService', 'RemoveRule', { id })));
}

export const definition = (name, properties = {}, fields = {}) => ({
  name,
  inputSchema: { type: 'object', properties },
  ...fields,
});

/** Sets the tools that a server of `addListing` has from its next start, and returns the file that holds them. */
export function writeListing(hub, name, tools) {
  const file = join(hub.dir, `${name}.tools.json`);
  writeFileSync(file, JSON.stringify(tools));
  return file;
}

/** Adds a server that has exactly these tools. The options are those of `addFixture`. */
export function addListing(hub, name, tools, options) {
  const script = join(import.meta.dirname, 'listing-main.mjs');
  return hub.addFixture(name, [writeListing(hub, name, tools)], { script, ...options });
}

/** What a response says became of a request: `ok`, the hub's outcome, or `absent` for an unknown name. */
export function verdictOf({ result, error }) {
  if (result?.resultType === 'input_required') return 'asked';
  if (result) return result._meta?.['mcphub/outcome'] ?? (result.isError ? 'error' : 'ok');
  if (error.data?.['mcphub/outcome']) return error.data['mcphub/outcome'];
  return /unknown (tool|prompt)|not found/i.test(error.message) ? 'absent' : `${error.code} ${error.message}`;
}

/** Makes a tool call, and returns its verdict after checking that `server` got the call if and only if that is `ok`. */
export async function tryCall(server, host, name, args) {
  const before = server.calls().length;
  const verdict = verdictOf((await host.sendCall(name, args).finished()).response);
  assert.equal(server.calls().length - before, verdict === 'ok' ? 1 : 0, `calls of ${name} that ended as ${verdict}`);
  return verdict;
}

export const listApprovals = async (hub, options) => (await hub.json(['approvals'], options)).approvals;

/** Follows the queue until the test `t` ends. `pending()` gives the newest state that it has printed. */
export async function watchQueue(t, hub, options) {
  const running = hub.launch(['approvals', '-f', '--json'], options);
  const stop = () => {
    running.child.kill('SIGTERM');
    return running.done;
  };
  t.after(stop);
  const pending = () => JSON.parse(running.stdout.split('\n').at(-2)).approvals;
  await waitFor(
    () => `the first line of the queue; ${running.stderr}`,
    () => running.stdout.includes('\n'),
  );
  const find = (text) => pending().find((approval) => approval.arguments.includes(text));
  return { stop, pending, request: (text) => waitFor(`a request with ${text} in the queue`, () => find(text)) };
}
