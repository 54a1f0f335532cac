// Answers that come late, break off or fail while the user goes on in the console.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub } from '../support/hub.mjs';
import { apiOf, newUser, tokenOf } from './support/api.mjs';
import { sharedBrowser, signedIn } from './support/browser.mjs';

const hub = sharedHub(async () => {
  await hub.addFixture('fx');
  await hub.cli(['allow', 'fx']);
  await newUser(hub, 'dana');
});
const browser = sharedBrowser();

const open = (t, route) => browser.open(t, hub, { route });
const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const link = (page, name) => page.getByRole('navigation').getByRole('link', { name });
const heading = (page, name) => page.getByRole('heading', { name, level: 1 });
const errorToast = (page) => page.locator('.toast.tone-danger');

const refuse = (route) =>
  route.fulfill({ status: 503, json: { error: { code: 'unavailable', message: 'no store', cause: 'disk full' } } });

/** Gives the route of the request for `rpc` that `act` makes, still unanswered. */
async function held(page, rpc, act) {
  const sent = Promise.withResolvers();
  await page.route(`**/${rpc}`, (route) => sent.resolve(route), { times: 1 });
  await act();
  return sent.promise;
}

test("a command's failure is told on the page that the user has gone to, and not in the next session", async (t) => {
  const token = await tokenOf(hub, 'dana');
  const page = await open(t, '/servers/fx');
  const route = await held(page, 'StopServer', () => button(page, 'Stop').click());
  await link(page, 'Team').click();
  await heading(page, 'Team').waitFor();
  await refuse(route);
  await errorToast(page).getByText('no store: disk full').waitFor();

  await page.getByRole('button', { name: /^Account/ }).click();
  await button(page, 'Sign out').click();
  await page.getByLabel('API token').fill(token);
  await button(page, 'Sign in').click();
  await signedIn(page);
  assert.equal(await errorToast(page).count(), 0);
});

test("a dialog's failure is told after Back has closed it", async (t) => {
  const page = await open(t, '/team');
  await button(page, 'Remove dana').click();
  const route = await held(page, 'RemoveUser', () => button(page, 'Remove user').click());
  await page.goBack();
  await heading(page, 'Overview').waitFor();
  await refuse(route);
  await errorToast(page).getByText('no store').waitFor();
});

test('a failure is told above an open dialog, can be dismissed there, and outlasts the dialog', async (t) => {
  const page = await open(t, '/servers/fx');
  const stop = await held(page, 'StopServer', () => button(page, 'Stop').click());
  await link(page, 'Team').click();
  await button(page, 'Remove dana').click();
  await page.getByRole('dialog').waitFor();

  // A click reaches only what is on top and not inert.
  await refuse(stop);
  const dismiss = button(errorToast(page), 'Dismiss');
  await dismiss.click({ trial: true });
  await button(page, 'Cancel').click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await dismiss.click({ trial: true });
  await button(page, 'Remove dana').click();
  await dismiss.click();
  assert.deepEqual([await errorToast(page).count(), await page.getByRole('dialog').count()], [0, 1]);
});

test('a run whose answer breaks off may have been carried out', async (t) => {
  const page = await open(t, '/playground?tool=fx__echo');
  await page.getByRole('radio', { name: 'JSON' }).check();
  const route = await held(page, 'CallTool', () => button(page, 'Run').click());
  await route.fulfill({ contentType: 'application/json', body: '{"outcome":"ok","res' });
  await page.getByText('The server may have acted on it already').waitFor();
});

test('what is typed and focused while a setting is saved stays', async (t) => {
  const page = await open(t, '/servers/fx?tab=settings');
  const timeout = page.getByLabel('timeout', { exact: true });
  await timeout.fill('90s');
  const route = await held(page, 'UpdateSettings', () => timeout.press('Enter'));
  await timeout.fill('95s');
  await page.getByLabel('validate', { exact: true }).focus();
  await route.continue();
  await page.locator('form', { has: timeout }).getByText('changed', { exact: true }).waitFor();
  assert.equal(await timeout.inputValue(), '95s');
  assert.equal(await page.getByLabel('validate', { exact: true }).and(page.locator(':focus')).count(), 1);
});

test("a token's form says when its users or profiles could not be listed", async (t) => {
  const page = await open(t, '/team?tab=tokens');
  await page.route(/List(Users|Profiles)$/, refuse, { times: 2 });
  await button(page, 'Create token').click();
  const retries = button(page.getByRole('dialog'), 'Try again');
  await retries.nth(1).click();
  await retries.first().click();
  await page.getByRole('dialog').getByLabel('User', { exact: true }).selectOption('dana');
  await retries.first().waitFor({ state: 'detached' });
});

test("a server's page says when it could not find out how one logs in", async (t) => {
  await (await apiOf(hub)).call('SecretService/MakePersonal', { name: 'own-key' });
  await hub.addFixture('keyed', [], { addFlags: ['--no-check', '--env', 'KEY=${secret:own-key}'] });
  const page = await open(t, '/');
  await refuse(await held(page, 'ListSecrets', () => page.getByRole('link', { name: 'keyed', exact: true }).click()));
  await button(page, 'Try again').click();
  await page.getByRole('link', { name: 'Set your credential' }).waitFor();
});
