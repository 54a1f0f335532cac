// Personal secrets, and servers that use them. A `user` is one of `addUser`, or `OWNER`.
import assert from 'node:assert/strict';
import { SCRIPTED, writeScript } from '../../confinement/support/scripted.mjs';
import { textOf } from '../../support/hosts.mjs';

export const OWNER = { name: 'owner', as: {} };

export const setMine = (hub, user, name, value) =>
  hub.json(['secret', 'set', name, '--mine'], { ...user.as, input: value });

export const secretsOf = async (hub, user) => (await hub.json(['secret', 'list'], user.as)).secrets;
export const secretOf = async (hub, user, name) => (await secretsOf(hub, user)).find((entry) => entry.name === name);

/** The options of `addFixture` that give a server the secret of this name as KEY. */
export const keyed = (name) => ({ addFlags: ['--env', `KEY=\${secret:${name}}`] });

/** Adds a fixture server whose KEY is a new personal secret with the server's name. */
export async function addPersonal(hub, name, flags = [], options = {}) {
  await hub.cli(['secret', 'personal', name]);
  return hub.addFixture(name, flags, { ...keyed(name), ...options });
}

/** Adds a scripted server, whose personal secret is the path of the script. So each user has a list of their own. */
export const addOwnLists = (hub, name) => addPersonal(hub, name, [`\${secret:${name}}`], { script: SCRIPTED });

/** Gives a user a script for a server of `addOwnLists`. A new `account` makes it a new credential. */
export const setScript = (hub, user, server, script, account = user.name) =>
  setMine(hub, user, server, writeScript(hub, `${server}-${account}`, script));

/** What the process that serves a host really has. */
export const instanceOf = async (host, server) =>
  JSON.parse(Buffer.from(await host.text(`${server}__whoami`, { hex: true }), 'hex'));

export async function assertToldToSet(host, tool, secret) {
  const result = await host.call(tool);
  assert.equal(result.isError, true, textOf(result));
  assert.ok(textOf(result).includes(`mcphub secret set ${secret} --mine`), textOf(result));
}
