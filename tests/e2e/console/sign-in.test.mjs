// Signing in and out in a real browser, and what a page of another origin can do there.
/* global document, window */
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Loopback } from '../packages/support/loopback.mjs';
import { sharedHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { sharedSignOnHub, STAFF } from '../team/support/sign-on.mjs';
import { Api, apiOf, CLIENT, linkFor, newUser, routeParameters, signIn, tokenOf } from './support/api.mjs';
import { addressOf, checkLook, originOf, sharedBrowser, signedIn } from './support/browser.mjs';
import { assertInert, assertShownAsText, hostile } from './support/hostile.mjs';

let admin;
const hub = sharedHub(async () => {
  admin = await apiOf(hub);
  await newUser(hub, 'dana');
});
const browser = sharedBrowser();

const tokenField = (page) => page.getByLabel(/token/i).and(page.locator('input'));
const signOnControl = (page) =>
  page
    .getByRole('button')
    .or(page.getByRole('link'))
    .filter({ hasText: /single sign-on/i });
const storedIn = (page) => page.evaluate(() => JSON.stringify([window.localStorage, window.sessionStorage]));
const sessionCount = async (name) =>
  (await admin.call('IdentityService/ListTokens')).tokens.filter((token) => token.console && token.user === name)
    .length;

/** Loads a page that is signed in again, and returns whom the hub takes it for. */
async function userOf(page) {
  const [ping] = await Promise.all([page.waitForResponse(/HubService\/Ping$/), page.reload()]);
  await signedIn(page);
  return (await ping.json()).user;
}

test('a link signs in, and its code leaves the address and the history', async (t) => {
  const [page, link] = [await browser.blank(t, hub), await linkFor(hub, await tokenOf(hub, 'dana'))];
  await page.goto(link);
  await signedIn(page);
  assert.equal(await userOf(page), 'dana');
  const { entries } = await (await page.context().newCDPSession(page)).send('Page.getNavigationHistory');
  assert.ok(!entries.some(({ url }) => url.includes(routeParameters(link).code)), JSON.stringify(entries));

  const [cookie, ...others] = await page.context().cookies();
  assert.deepEqual([cookie.httpOnly, cookie.sameSite, others], [true, 'Strict', []]);
  assert.equal(await page.evaluate(() => document.cookie), '');
  assert.ok(!(await storedIn(page)).includes(cookie.value));

  const tab = await page.context().newPage();
  await tab.goto(addressOf(hub));
  await signedIn(tab);
  assert.equal(await userOf(tab), 'dana');
});

test('a link that was used says so, and offers the other ways in', async (t) => {
  const [page, link] = [await browser.blank(t, hub), await linkFor(hub, await tokenOf(hub))];
  await signIn(hub, routeParameters(link));
  await page.goto(link);
  assert.match(await page.getByRole('alert').innerText(), /used|expired/);
  await tokenField(page).waitFor();
  assert.doesNotMatch(page.url(), /code=/);
  await checkLook(page, 'sign-in-used-link');
});

test('a token signs in by keyboard and is not kept, and a wrong one is explained', async (t) => {
  const [page, token] = [await browser.blank(t, hub), await tokenOf(hub, 'dana')];
  await page.goto(addressOf(hub, '/audit'));
  await tokenField(page).waitFor();
  assert.equal(await signOnControl(page).count(), 0);
  await checkLook(page, 'sign-in');

  await tokenField(page).fill(await hub.token('ide'));
  await page.keyboard.press('Enter');
  assert.match(await page.getByRole('alert').innerText(), /scope|only MCP/);
  await tokenField(page).fill(token);
  await page.keyboard.press('Enter');
  await signedIn(page);
  assert.equal(page.url(), addressOf(hub, '/audit'));
  assert.ok(!(await storedIn(page)).includes(token));
  assert.equal(await userOf(page), 'dana');
});

test('signing out ends the session at the hub, and leaves no cookie', async (t) => {
  await newUser(hub, 'leaver');
  const page = await browser.open(t, hub, { user: 'leaver' });
  assert.equal(await sessionCount('leaver'), 1);
  await page.getByRole('button', { name: 'Account: leaver' }).click();
  await page.getByRole('button', { name: 'Sign out' }).click();
  await tokenField(page).waitFor();
  assert.deepEqual([await sessionCount('leaver'), await page.context().cookies()], [0, []]);
  await page.reload();
  await tokenField(page).waitFor();
});

test('an open page asks for a sign-in once its token is revoked', async (t) => {
  await newUser(hub, 'revoked');
  const page = await browser.open(t, hub, { user: 'revoked' });
  await admin.call('IdentityService/RevokeToken', { user: 'revoked', client: CLIENT });
  await tokenField(page).waitFor();
  assert.equal(await page.locator('nav').count(), 0);
});

test('a tab stays at its page when another one signs in anew, and follows it out and in again', async (t) => {
  await newUser(hub, 'twice');
  const page = await browser.open(t, hub, { user: 'twice', route: '/connect' });
  const other = await page.context().newPage();
  const proofs = new Set();
  page.on('request', (sent) => proofs.add(sent.headers()['x-mcphub-proof']));
  const signInThere = async () => {
    await other.goto(await linkFor(hub, await tokenOf(hub, 'twice')));
    await signedIn(other);
    const proof = await other.evaluate(() => window.localStorage.getItem('mcphub.proof'));
    await waitFor('the first tab to use the new session', () => proofs.has(proof));
    await page.getByRole('heading', { name: 'Connect', level: 1 }).waitFor();
  };
  await signInThere();
  await other.getByRole('button', { name: 'Account: twice' }).click();
  await other.getByRole('button', { name: 'Sign out' }).click();
  await tokenField(page).waitFor();
  await signInThere();
});

test("another user's link replaces a session only once the person agrees", async (t) => {
  await newUser(hub, 'present');
  const page = await browser.open(t, hub, { user: 'present' });
  await page.goto(await linkFor(hub, await tokenOf(hub, 'dana')));
  const agree = page.getByRole('button', { name: /sign out and/i });
  await agree.waitFor();
  assert.equal(await sessionCount('present'), 1);
  await checkLook(page, 'sign-in-another-user');
  await agree.click();
  await signedIn(page);
  assert.deepEqual([await userOf(page), await sessionCount('present')], ['dana', 0]);
});

test('an error in the address is not shown unless the page began a sign-on', async (t) => {
  const page = await browser.blank(t, hub);
  await page.goto(addressOf(hub, `/sign-in?${new URLSearchParams({ error: hostile('forged'), hint: 'forged' })}`));
  await tokenField(page).waitFor();
  assert.doesNotMatch(await page.locator('body').innerText(), /forged/);
  await assertInert(page);
});

describe('single sign-on', () => {
  const team = sharedSignOnHub();

  async function signInPage(t) {
    const page = await browser.blank(t, team, { origins: [team.provider.url] });
    await page.goto(addressOf(team));
    await signOnControl(page).waitFor();
    return page;
  }

  test('goes to the provider and comes back signed in', async (t) => {
    team.provider.account('dev', { groups: [STAFF] });
    const page = await signInPage(t);
    await checkLook(page, 'sign-in-sign-on');
    await signOnControl(page).click();
    await page.locator('input[name=account]').fill('dev');
    await page.keyboard.press('Enter');
    await signedIn(page);
    assert.equal(await userOf(page), 'dev');
    assert.equal((await page.context().cookies()).find(({ name }) => name.startsWith('mcphub_')).secure, true);
  });

  test("shows the provider's refusal as text", async (t) => {
    t.after(() => (team.provider.intercept = undefined));
    team.provider.intercept = ({ path, query }, response) => {
      if (path !== '/auth') return false;
      const { state, redirect_uri } = query;
      const answer = { state, iss: team.provider.url, error: 'access_denied', error_description: hostile('refusal') };
      return response.writeHead(303, { location: `${redirect_uri}?${new URLSearchParams(answer)}` }).end();
    };
    const page = await signInPage(t);
    await signOnControl(page).click();
    await assertShownAsText(page.getByRole('alert'), 'refusal');
  });
});

describe('a page on another loopback port', () => {
  /** Serves an empty page. Cookies are not separated by port, so it is sent the hub's. */
  class Neighbour extends Loopback {
    cookie;

    serve(_, response) {
      this.cookie ??= response.req.headers.cookie;
      response.writeHead(200, { 'content-type': 'text/html' }).end('<!doctype html><title>Neighbour</title><body>');
    }
  }

  /** The neighbour's page, in a browser where the owner is signed in to the console. */
  async function visit(t) {
    const neighbour = await new Neighbour().listen();
    t.after(() => neighbour.stop());
    const own = await browser.open(t, hub, { origins: [neighbour.url] });
    const page = await own.context().newPage();
    await page.goto(neighbour.url);
    return { neighbour, own, page };
  }

  test('cannot frame the console', async (t) => {
    const { page } = await visit(t);
    const failure = page.waitForEvent('requestfailed');
    await page.evaluate(
      (src) => document.body.append(Object.assign(document.createElement('iframe'), { src })),
      addressOf(hub),
    );
    assert.match((await failure).failure().errorText, /BLOCKED_BY_RESPONSE/);
    assert.equal(await page.frameLocator('iframe').locator('nav, #app').count(), 0);
  });

  test('cannot call the API, by script or by form, nor use the cookie that its server gets', async (t) => {
    const { neighbour, own, page } = await visit(t);
    const url = `${originOf(hub)}/api/mcphub.v1.IdentityService/AddUser`;
    const fetched = (init) =>
      page.evaluate(
        ([address, options]) =>
          fetch(address, options).then(
            ({ type }) => type,
            () => 'blocked',
          ),
        [url, { method: 'POST', credentials: 'include', body: '{"name":"intruder"}', ...init }],
      );
    assert.equal(await fetched({ headers: { 'content-type': 'application/json' } }), 'blocked');
    assert.match(await fetched({ mode: 'no-cors' }), /^(blocked|opaque)$/);

    const answer = page.waitForResponse(url);
    await page.evaluate((action) => {
      const form = Object.assign(document.createElement('form'), { action, method: 'post', enctype: 'text/plain' });
      document.body.appendChild(form).submit();
    }, url);
    assert.equal((await answer).status(), 403);

    assert.match(await waitFor('the cookie', () => neighbour.cookie), /^mcphub_/);
    assert.equal(await new Api(hub, { cookie: neighbour.cookie }).pingStatus(), 401);
    assert.ok(!(await admin.call('IdentityService/ListUsers')).users.some(({ name }) => name === 'intruder'));
    assert.equal(await userOf(own), (await admin.call('HubService/Ping')).user);
  });
});
