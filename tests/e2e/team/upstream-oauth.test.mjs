// Authorizing the hub at a remote server: the command, the link that a call gives, and the callback page.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { HttpWithSse, StreamableHttp } from '../../fixtures/server/http.mjs';
import { parseOptions } from '../../fixtures/server/options.mjs';
import { listedNames, warningsOf } from '../confinement/support/scripted.mjs';
import { sendJson } from '../packages/support/loopback.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { ruleDuring } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { REMOTE_KINDS } from '../support/remote.mjs';
import { outlast, waitFor } from '../support/wait.mjs';
import { sharedUpstreamHub } from './support/upstream-hub.mjs';
import { isTokenRequest } from './support/upstream-provider.mjs';
import {
  authorizationLink,
  callbackOf,
  follow,
  linkIn,
  queryOf,
  signIn,
  startAuthorize,
} from './support/upstream-user.mjs';

let host, alice;
const hub = sharedUpstreamHub(async () => {
  [host, alice] = [await hub.host('modern'), await addUser(hub, 'alice')];
});

/** A program of that name, which notes the link that it is given. */
function fakeBrowser(name) {
  const folder = join(hub.dir, `bin-${name}`);
  const [program, note] = [join(folder, name), join(folder, 'link')];
  mkdirSync(folder);
  writeFileSync(program, `#!/bin/sh\nprintf %s "$1" > '${note}'\n`, { mode: 0o755 });
  return { folder, program, opened: () => existsSync(note) && readFileSync(note, 'utf8') };
}

async function assertRefused(link, reason) {
  const { status, text } = await follow(link);
  assert.equal(status, 400, text);
  assert.match(text, reason);
  return text;
}

test('add succeeds without a login, and says what to do', async () => {
  const { remote, provider } = await hub.gate('added');
  const { status, stdout, stderr } = await hub.run(['add', 'added', '--url', remote.url]);
  assert.equal(status, 0, stderr);
  assert.match(stdout + stderr, /mcphub authorize added/);
  assert.equal((await hub.server('added')).state, 'needs-login');
  assert.match((await warningsOf(hub, 'added'))['needs-login'], /mcphub authorize added/);
  const { tools } = await hub.json(['tools', 'added']);
  assert.deepEqual(
    tools.map(({ name, risk }) => [name, risk]),
    [['added__authorize', 'read']],
  );
  assert.deepEqual(provider.exchanges, []);
});

for (const [kind, flags] of REMOTE_KINDS) {
  test(`the link that a call gives opens a ${kind} server to that user alone`, async () => {
    const transport = kind === 'sse' ? (record) => new HttpWithSse(parseOptions(flags), record) : undefined;
    const gate = await hub.addProtected(kind, { flags, transport });
    const stream = await alice.host.listen();
    linkIn(await alice.host.call(`${kind}__echo`));
    const link = linkIn(await alice.host.call(`${kind}__authorize`));
    assert.ok(link.startsWith(`${gate.provider.url}/authorize?`), link);
    assert.equal((await follow(`${link}&account=alice`)).status, 200);

    const names = await listedNames(alice.host, kind);
    assert.deepEqual([names.includes('echo'), names.includes('authorize')], [true, false]);
    await stream.received('notifications/tools/list_changed');
    assert.equal(await alice.host.text(`${kind}__echo`, { text: 'in' }), 'in');
    assert.deepEqual(await listedNames(host, kind), ['authorize']);
    linkIn(await host.call(`${kind}__echo`));
    assert.deepEqual(gate.callers(), ['alice']);
  });
}

test('both requests have PKCE, the resource and the redirect URI, and each link has its own state', async () => {
  const { remote, provider } = await hub.addProtected('exact');
  const [link, other] = [await authorizationLink(hub, 'exact'), await authorizationLink(hub, 'exact', alice.as)];
  const { state, code_challenge: challenge, ...fixed } = queryOf(link);
  const common = { redirect_uri: new URL('/oauth/callback', hub.endpoint).href, resource: remote.url };
  const [{ client_id: id }] = provider.registrations;
  assert.deepEqual(fixed, { response_type: 'code', client_id: id, code_challenge_method: 'S256', ...common });
  assert.ok(state.length >= 22);
  assert.notEqual(queryOf(other).state, state);
  assert.notEqual(queryOf(other).code_challenge, challenge);

  assert.equal((await follow(link)).status, 200);
  const [{ redirect_uri, resource, code_verifier: verifier }] = provider.exchanges;
  assert.deepEqual({ redirect_uri, resource }, common);
  assert.match(verifier, /^[\w.~-]{43,128}$/);
});

test('authorize opens $BROWSER, waits, and counts the tools', async (t) => {
  await hub.addProtected('waited');
  const browser = fakeBrowser('browser');
  const running = await startAuthorize(t, hub, ['waited'], { env: { BROWSER: browser.program } });
  assert.equal(await waitFor('the browser', browser.opened), running.link);
  assert.equal(running.child.exitCode, null);
  await follow(running.link);
  const { status, stdout } = await running.done;
  assert.deepEqual([status, stdout], [0, `Authorized waited with ${(await host.tools('waited')).length} tools\n`]);
  assert.equal((await hub.server('waited')).state, 'ready');
});

test('without $BROWSER it is xdg-open, which --print-url and a call leave alone', async (t) => {
  const { provider } = await hub.addProtected('opened');
  const browser = fakeBrowser('xdg-open');
  const env = { BROWSER: undefined, PATH: browser.folder };
  assert.ok((await hub.json(['authorize', 'opened', '--print-url'], { env })).url.startsWith(provider.url));
  const { status, stdout, stderr } = await hub.run(['call', 'opened__echo'], { env });
  assert.equal(status, 1);
  assert.match(stdout + stderr, /^ *http\S+$/m);
  assert.equal(browser.opened(), false);

  const running = await startAuthorize(t, hub, ['opened'], { env });
  assert.equal(await waitFor('xdg-open', browser.opened), running.link);
});

test('a browser that cannot be started leaves the link to be opened by hand', async (t) => {
  await hub.addProtected('headless');
  const running = await startAuthorize(t, hub, ['headless'], { env: { BROWSER: undefined, PATH: hub.dir } });
  await follow(running.link);
  assert.equal((await running.done).status, 0);
});

test("the provider's refusal is shown as text, and ends the command that waits", async (t) => {
  const { provider } = await hub.addProtected('denied');
  provider.redirect = { code: undefined, error: 'access_denied', error_description: 'ask <b>IT</b> first' };
  const running = await startAuthorize(t, hub, ['denied']);
  assert.doesNotMatch(await assertRefused(running.link, /ask &#60;b&#62;IT&#60;\/b&#62; first/), /<b>/);
  const { status, stderr } = await running.done;
  assert.equal(status, 1);
  assert.match(stderr, /^error: [^]*ask <b>IT<\/b> first/m);
  assert.deepEqual(provider.exchanges, []);
});

test('a wrong or missing iss is refused before the code or the error is used', async () => {
  const { provider } = await hub.addProtected('mixed-up');
  const error = { code: undefined, error: 'access_denied', error_description: 'words of a stranger' };
  for (const redirect of [
    { iss: undefined },
    { iss: `${provider.url}/` },
    { iss: `${provider.url}/other`, ...error },
  ]) {
    provider.redirect = redirect;
    assert.doesNotMatch(await assertRefused(await authorizationLink(hub, 'mixed-up'), /issuer/), /stranger/);
  }
  assert.deepEqual(provider.exchanges, []);
});

test('a link works once, also when it is opened twice at the same moment', async () => {
  const { provider } = await hub.addProtected('once');
  const link = await authorizationLink(hub, 'once');
  const callback = await callbackOf(link);
  const pages = await Promise.all([follow(callback), follow(callback)]);
  assert.deepEqual(pages.map(({ status }) => status).sort(), [200, 400]);
  await assertRefused(link, /link/);
  assert.equal(provider.exchanges.length, 1);
  assert.equal(await host.text('once__echo', { text: 'still in' }), 'still in');
  assert.match(pages[0].headers.get('cache-control'), /no-store/);
});

test('a callback that belongs to no link is refused', async () => {
  for (const query of ['', '?code=a', '?code=a&state=unknown', '?state=%zz&error=%ff'])
    await assertRefused(new URL(`/oauth/callback${query}`, hub.endpoint), /link/);
});

test('a failed or malformed answer of the token endpoint stores nothing', async () => {
  const { provider } = await hub.addProtected('faulty');
  for (const [status, body, reason] of [
    [400, { error: 'invalid_request', error_description: 'out of order' }, /out of order/],
    [200, { token_type: 'Bearer' }, /token/],
    [200, { token_type: 'DPoP', access_token: 'bound-to-a-key' }, /token/],
    [200, { token_type: 'Bearer', access_token: 'two\r\nlines: here' }, /token/],
  ]) {
    provider.intercept = (request, response) => isTokenRequest(request) && sendJson(response, status, body);
    await assertRefused(linkIn(await host.call('faulty__authorize')), reason);
  }
  assert.equal((await hub.server('faulty')).state, 'needs-login');
});

test('the link of a user or a server that has been removed is void', async () => {
  const gate = await hub.addProtected('gone');
  const visitor = await addUser(hub, 'visitor');
  const links = [await authorizationLink(hub, 'gone', visitor.as), await authorizationLink(hub, 'gone')];
  await hub.cli(['user', 'remove', 'visitor', '--yes']);
  const namesake = await addUser(hub, 'visitor');
  assert.equal((await follow(links[0])).status, 400);
  linkIn(await namesake.host.call('gone__echo'));
  await hub.cli(['remove', 'gone', '--yes']);
  await hub.addGate(gate);
  assert.equal((await follow(links[1])).status, 400);
  linkIn(await host.call('gone__echo'));
});

test("--forget deletes the caller's login only, and authorizing again changes the account", async () => {
  const gate = await hub.addProtected('forgotten');
  await signIn(hub, 'forgotten');
  await signIn(hub, 'forgotten', alice);
  await hub.cli(['authorize', 'forgotten', '--forget'], alice.as);
  linkIn(await alice.host.call('forgotten__echo'));
  await host.text('forgotten__echo');
  await signIn(hub, 'forgotten', { name: 'another' });
  assert.equal(await host.text('forgotten__of_another'), 'of_another');
  assert.deepEqual(gate.callers(), ['someone', 'another']);
});

test('authorize is refused for a server that needs no login, is unknown, or is hidden from the member', async (t) => {
  await hub.addFixture('local');
  await hub.addFixture('open', [], { transport: 'http' });
  await hub.addProtected('hidden');
  await ruleDuring(t, hub, 'deny', 'hidden', '--user', 'alice');
  const refusal = (name, as) => hub.fails(['authorize', name, '--print-url'], as);
  for (const name of ['local', 'open']) assert.match(await refusal(name), /OAuth|log ?in/);
  const unknown = await refusal('absent', alice.as);
  assert.equal(await refusal('hidden', alice.as), unknown.replaceAll('absent', 'hidden'));
});

test('a server that needs a login again is left in peace, even with start=always', async () => {
  const { remote, provider } = await hub.addProtected('patient');
  await signIn(hub, 'patient');
  await hub.configure({ start: 'always', 'health-interval': '200ms' }, 'patient');
  provider.revokeAllTokens();
  const { restarts } = await hub.waitForServer('patient', 'needs-login');
  const heard = () => remote.requests.length + provider.requests.length;
  const before = heard();
  await outlast(2000);
  assert.deepEqual([heard(), (await hub.server('patient')).restarts], [before, restarts]);
  assert.match(textOf(await host.call('patient__echo')), /^http/m);
});

test('a held tool stays held when its server begins to demand a login', async () => {
  const transport = (record) => new StreamableHttp(parseOptions(['--era', 'modern']), record);
  const gate = await hub.gate('turning', { transport });
  const demandLogin = gate.remote.intercept;
  gate.remote.intercept = undefined;
  await hub.addGate(gate);
  await host.text('turning__grow', { tool: 'unreviewed' });
  await hub.waitForServer('turning', ({ warnings }) => warnings.length > 0);

  gate.remote.intercept = demandLogin;
  linkIn(await alice.host.call('turning__echo'));
  await signIn(hub, 'turning', alice);
  const names = await listedNames(alice.host, 'turning');
  assert.deepEqual([names.includes('echo'), names.includes('unreviewed')], [true, false]);
  const { changes } = await hub.json(['review', 'turning']);
  assert.ok(changes.some(({ user, name }) => user === 'alice' && name === 'unreviewed'));
});

test("a login ends when its user's subject changes", async (t) => {
  const { provider } = await hub.addProtected('relinked');
  await hub.configure({ 'oidc-issuer': provider.url, 'oidc-groups': '*' });
  t.after(() => hub.cli(['config', 'unset', 'oidc-issuer', 'oidc-groups']));
  await hub.cli(['user', 'edit', 'alice', '--subject', 'first-person']);
  await signIn(hub, 'relinked', alice);
  await alice.host.text('relinked__echo');
  await hub.cli(['user', 'edit', 'alice', '--subject', 'second-person']);
  linkIn(await alice.host.call('relinked__echo'));
});
