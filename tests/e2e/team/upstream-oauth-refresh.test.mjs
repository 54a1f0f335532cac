// The life of a login: refreshing it, losing it, and where its token may go.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sendJson } from '../packages/support/loopback.mjs';
import { addUser } from '../permissions/support/callers.mjs';
import { textOf } from '../support/hosts.mjs';
import { signal, waitUntilEnded } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { bearerOf, sharedUpstreamHub, startUpstreamHub } from './support/upstream-hub.mjs';
import { isTokenRequest } from './support/upstream-provider.mjs';
import { follow, linkIn, signIn } from './support/upstream-user.mjs';

const FIVE = ['one', 'two', 'three', 'four', 'five'];

let host;
const hub = sharedUpstreamHub(async () => (host = await hub.host('modern')));

/** Adds a server that no health check visits, and signs the owner in. `fields` are the provider's. */
async function signedIn(name, fields = {}, at = hub) {
  const gate = await at.addProtected(name, { flags: ['--era', 'modern'], settings: { 'health-interval': '1h' } });
  Object.assign(gate.provider, fields);
  await signIn(at, name);
  return gate;
}

/** Waits until the newest token has had over half of its short life. Later ones last long. */
function untilDue(provider) {
  provider.lifetime = 3600;
  const { time, expires_in: seconds } = provider.issued.at(-1);
  return waitFor('the token to be due', () => Date.now() > time + seconds * 600);
}

const tokensOfCalls = ({ remote }) => remote.posts('tools/call').map(bearerOf);

test('five calls at the moment a single-use refresh token is due share one refresh', async () => {
  const gate = await signedIn('due', { lifetime: 4 });
  const { provider, remote } = gate;
  await untilDue(provider);
  const [before, old] = [provider.refreshes.length, provider.issued.at(-1)];
  const hold = provider.hold(isTokenRequest);
  const calls = FIVE.map((text) => host.text('due__echo', { text }));
  await hold.reached();
  await hub.status();
  assert.deepEqual(tokensOfCalls(gate), []);
  hold.release();

  assert.deepEqual(await Promise.all(calls), FIVE);
  const refreshes = provider.refreshes.slice(before).map((form) => [form.refresh_token, form.resource]);
  assert.deepEqual(refreshes, [[old.refresh_token, remote.url]]);
  assert.deepEqual(tokensOfCalls(gate), Array(5).fill(provider.issued.at(-1).access_token));
});

test('that refresh is stored before use: a hub killed as the new token arrives still has the login', async (t) => {
  const own = await startUpstreamHub(t);
  const gate = await signedIn('wiki', { lifetime: 4 }, own);
  const [{ provider }, caller, { pid }] = [gate, await own.host('modern'), own];
  await untilDue(provider);
  const before = provider.refreshes.length;
  gate.intercept = () => {
    gate.intercept = undefined;
    signal(pid, 'SIGKILL');
  };
  await Promise.allSettled(FIVE.map((text) => caller.call('wiki__echo', { text })));
  await waitUntilEnded(pid);
  assert.equal(provider.refreshes.length, before + 1);

  const { refresh_token: newest } = provider.issued.at(-1);
  provider.revokeAccessTokens();
  await own.up();
  assert.equal(await caller.text('wiki__echo', { text: 'still in' }), 'still in');
  assert.deepEqual(
    provider.refreshes.slice(before + 1).map((form) => form.refresh_token),
    [newest],
  );
});

test('a token is not refreshed before half of its life, or if it has no end', async () => {
  const { provider } = await signedIn('early', { lifetime: 29 });
  await host.text('early__echo');
  provider.lifetime = undefined;
  provider.grantOf = () => ({ account: 'someone', scopes: [] });
  await signIn(hub, 'early');
  await host.text('early__echo');
  assert.deepEqual(provider.refreshes, []);
});

test('five calls that get a 401 share one refresh too, and each runs once', async () => {
  const gate = await signedIn('revoked');
  for (const round of [1, 2]) {
    gate.provider.revokeAccessTokens();
    assert.deepEqual(await Promise.all(FIVE.map((text) => host.text('revoked__echo', { text }))), FIVE);
    assert.deepEqual([gate.provider.refreshes.length, gate.callers().length], [round, round * 5]);
  }
});

test('a refresh token that the provider does not replace is kept', async () => {
  const { provider } = await signedIn('kept', { refreshTokens: 'kept' });
  for (const text of ['first', 'second']) {
    provider.revokeAccessTokens();
    assert.equal(await host.text('kept__echo', { text }), text);
  }
});

test("a refresh outlives the call that began it, and does not hold up another user's", async () => {
  const { provider } = await signedIn('cancelled');
  const alice = await addUser(hub, 'alice');
  await signIn(hub, 'cancelled', alice);
  provider.revokeAccessTokens();
  const [first] = provider.issued;
  let resume;
  provider.intercept = (request, response) => {
    if (!isTokenRequest(request) || resume) return false;
    resume = () => provider.serve(request, response);
    return true;
  };
  const exchange = host.sendCall('cancelled__echo');
  await waitFor('the refresh', () => resume);
  await host.cancel(exchange);
  assert.equal(await alice.host.text('cancelled__of_alice'), 'of_alice');
  await resume();
  assert.equal(await host.text('cancelled__of_someone'), 'of_someone');
  assert.equal(provider.refreshes.filter((form) => form.refresh_token === first.refresh_token).length, 1);
  assert.equal(provider.refreshes.length, 2);
});

test('a login that is forgotten during its refresh does not come back', async () => {
  const { provider } = await signedIn('raced');
  provider.revokeAccessTokens();
  const hold = provider.hold(isTokenRequest);
  const call = host.call('raced__echo');
  await hold.reached();
  await hub.cli(['authorize', 'raced', '--forget']);
  hold.release();
  await call;
  linkIn(await host.call('raced__echo'));
});

test('invalid_grant asks for a new login, and the dead refresh token is not tried again', async () => {
  const { provider } = await signedIn('expired');
  provider.revokeAllTokens();
  linkIn(await host.call('expired__echo'));
  assert.equal((await hub.server('expired')).state, 'needs-login');
  assert.equal((await follow(linkIn(await host.call('expired__echo')))).status, 200);
  assert.equal(await host.text('expired__echo', { text: 'back' }), 'back');
  assert.equal(provider.refreshes.length, 1);
});

test('so does the end of a token that came with no refresh token', async () => {
  const { provider } = await signedIn('brief', { refreshTokens: 'none' });
  provider.revokeAccessTokens();
  linkIn(await host.call('brief__echo'));
  assert.deepEqual(provider.refreshes, []);
});

test('so does a server that refuses the refreshed token too, after one refresh', async () => {
  const { provider } = await signedIn('stubborn');
  provider.grantOf = () => undefined;
  linkIn(await host.call('stubborn__echo'));
  assert.equal(provider.refreshes.length, 1);
});

test('a provider that is down fails the call and keeps the login', async () => {
  const { provider } = await signedIn('outage');
  provider.revokeAccessTokens();
  for (const fail of [(response) => sendJson(response, 503, {}), (response) => response.destroy()]) {
    provider.intercept = (_, response) => fail(response);
    const result = await host.call('outage__echo');
    assert.equal(result.isError, true);
    assert.doesNotMatch(textOf(result), /^http/m);
  }
  provider.intercept = undefined;
  await waitFor('a call that works', async () => !(await host.call('outage__echo')).isError);
  assert.equal(provider.issued.length, 2);
});

test('a token that is due but still good is used while the provider is down', async () => {
  const { provider } = await signedIn('grace', { lifetime: 8 });
  await untilDue(provider);
  provider.intercept = (_, response) => sendJson(response, 503, {});
  assert.equal(await host.text('grace__echo', { text: 'in time' }), 'in time');
});

test('an access token that the server echoes is masked, also a refreshed one', async () => {
  const gate = await signedIn('echoing');
  gate.intercept = (request) => {
    request.body = request.body.replace('PLACE', bearerOf(request));
  };
  for (const round of [1, 2]) {
    assert.match(await host.text('echoing__echo', { text: 'got PLACE here' }), /^got (?!access-|PLACE).+ here$/);
    assert.equal(gate.provider.issued.length, round);
    gate.provider.revokeAccessTokens();
  }
  assert.deepEqual(hub.filesWith(gate.provider.issued.at(-1).access_token), []);
});

test('a login does not follow its server to another URL', async () => {
  const { provider } = await signedIn('moved');
  const { remote } = await hub.gate('new-home', { provider });
  const file = join(hub.dir, 'mcphub.toml');
  writeFileSync(file, `[servers.moved]\nurl = "${remote.url}"\n`);
  await hub.cli(['apply', file, '--yes']);
  linkIn(await host.call('moved__echo'));
  assert.deepEqual(
    remote.requests.flatMap((request) => bearerOf(request) ?? []),
    [],
  );
});
