// A user who authorizes the hub at a provider that asks nothing. `as` are the options that make the CLI act as them.
import assert from 'node:assert/strict';
import { textOf } from '../../support/hosts.mjs';
import { waitFor } from '../../support/wait.mjs';

/** Opens a link, follows its redirects, and returns the last page. */
export async function follow(link) {
  const reply = await fetch(link);
  return { status: reply.status, headers: reply.headers, text: await reply.text() };
}

/** Where the provider sends the browser, which has not gone there yet. */
export const callbackOf = async (link) => (await fetch(link, { redirect: 'manual' })).headers.get('location');

export const queryOf = (link) => Object.fromEntries(new URL(link).searchParams);

/** The link in the result of a call that needs a login. */
export function linkIn(result) {
  assert.equal(result.isError, true, textOf(result));
  return textOf(result).match(/^http\S+$/m)?.[0] ?? assert.fail(`no link in: ${textOf(result)}`);
}

export async function authorizationLink(hub, server, as) {
  const printed = await hub.cli(['authorize', server, '--print-url'], as);
  assert.match(printed, /^http\S+\n$/);
  return printed.trim();
}

/** Authorizes as the owner, or as a `user` of `addUser`, whose account at an `UpstreamProvider` has their name. */
export async function signIn(hub, server, user) {
  const link = await authorizationLink(hub, server, user?.as);
  const page = await follow(user ? `${link}&account=${user.name}` : link);
  assert.equal(page.status, 200, page.text);
  return page;
}

/** Starts an `authorize` that waits, until the test `t` ends. It gets `link` once it has shown that. */
export async function startAuthorize(t, hub, args, { env } = {}) {
  const running = hub.launch(['authorize', ...args], { env: { BROWSER: 'true', ...env } });
  t.after(() => running.child.kill());
  running.link = await waitFor(
    () => `a link in: ${running.stderr}`,
    () => running.stderr.match(/http\S+(?=\s)/)?.[0],
  );
  return running;
}

/** The code in the command that a callback page shows. */
export function codeOn({ text }, server) {
  const command = new RegExp(`mcphub authorize ${server} --code (\\w{4}-\\w{4}-\\w{4})`);
  return text.match(command)?.[1] ?? assert.fail(`no code in: ${text}`);
}
