// The Team page: users, groups, tokens and secrets.
/* global document */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub } from '../support/hub.mjs';
import { newSignOnHub, STAFF } from '../team/support/sign-on.mjs';
import { apiOf, newUser, withToken } from './support/api.mjs';
import { checkLook, sharedBrowser } from './support/browser.mjs';
import { assertInert, assertShownAsText, hostile, MARKUP } from './support/hostile.mjs';
import { tabTo } from './support/keyboard.mjs';

let api, owner;
const hub = sharedHub(async () => {
  api = await apiOf(hub);
  owner = (await api.call('HubService/Ping')).user;
  await api.call('ProfileService/CreateProfile', { name: 'review', targets: ['*'] });
});
const browser = sharedBrowser();

const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const field = (page, name) => page.getByRole('dialog').getByLabel(name, { exact: true });
const row = (page, hasText) => page.getByRole('row').filter({ hasText });
const openTab = (t, tab, options) => browser.open(t, hub, { route: `/team?tab=${tab}`, ...options });
const userNamed = async (name) =>
  (await api.call('IdentityService/ListUsers')).users.find((user) => user.name === name);
const tokenNamed = async (client) =>
  (await api.call('IdentityService/ListTokens')).tokens.find((token) => token.client === client);
const secretNamed = async (name) =>
  (await api.call('SecretService/ListSecrets')).secrets.find((secret) => secret.name === name);

/** Presses a dialog's button, and waits until the dialog has gone. */
async function confirm(page, name) {
  const pressed = button(page.getByRole('dialog'), name);
  await pressed.click();
  await pressed.waitFor({ state: 'detached' });
}

/** The same where the hub refuses. It then cancels. */
async function refused(page, name, reason) {
  await button(page.getByRole('dialog'), name).click();
  await page.getByRole('dialog').getByRole('alert').getByText(reason).waitFor();
  await assertInert(page);
  await confirm(page, 'Cancel');
}

async function assertForgotten(page, value) {
  const kept = await page.evaluate(() => {
    const values = [...document.querySelectorAll('input, textarea')].map((input) => input.value);
    return JSON.stringify([document.body.outerHTML, document.URL, values, { ...localStorage }, { ...sessionStorage }]);
  });
  assert.ok(!kept.includes(value));
}

test('a new hub has no groups and no secrets', async (t) => {
  const page = await openTab(t, 'groups');
  await page.getByText('No groups yet').waitFor();
  await page.getByRole('tab', { name: 'Secrets' }).click();
  await page.getByText('No secrets yet').waitFor();
  await checkLook(page, 'team-empty');
});

test('a user is added by keyboard, edited and removed, but the owner stays an admin', async (t) => {
  const page = await openTab(t, 'users');
  await tabTo(button(page, 'Add user'));
  await page.keyboard.press('Enter');
  await page.locator('dialog input:focus').waitFor();
  await page.keyboard.type('dev');
  await tabTo(field(page, 'Groups'));
  await page.keyboard.type('eng, hr');
  await checkLook(page, 'team-add-user');
  await page.keyboard.press('Enter');
  await row(page, /dev.*Member.*eng.*hr/).waitFor();

  await button(page, 'Edit dev').click();
  await field(page, 'Role').selectOption('admin');
  await field(page, 'Groups').fill('eng leads');
  await confirm(page, 'Save');
  await row(page, /dev.*Admin.*eng.*leads/).waitFor();
  const { role, groups } = await userNamed('dev');
  assert.deepEqual([role, groups], ['admin', ['eng', 'leads']]);

  await button(page, `Edit ${owner}`).click();
  await field(page, 'Role').selectOption('member');
  await refused(page, 'Save', 'stays an admin');
  await button(page, `Remove ${owner}`).click();
  await refused(page, 'Remove user', 'cannot be removed');

  await button(page, 'Remove dev').click();
  assert.ok(await userNamed('dev'));
  await confirm(page, 'Remove user');
  await button(page, 'Edit dev').waitFor({ state: 'detached' });
  assert.equal(await userNamed('dev'), undefined);
});

test('a group is made, changed and removed', async (t) => {
  for (const name of ['hr-lead', 'support']) await newUser(hub, name, { groups: ['staff'] });
  const page = await openTab(t, 'groups');
  const groupsOf = async (...names) => Promise.all(names.map(async (name) => (await userNamed(name)).groups));
  await button(page, 'Add group').click();
  await field(page, 'hr-lead').check();
  await field(page, 'Name').fill('staff');
  await page.getByText('There is a group of this name').waitFor();
  assert.ok(await button(page.getByRole('dialog'), 'Add group').isDisabled());
  await field(page, 'Name').fill('hr');
  await checkLook(page, 'team-add-group');
  await confirm(page, 'Add group');
  assert.deepEqual(await groupsOf('hr-lead', 'support'), [['hr', 'staff'], ['staff']]);

  await button(page, 'Edit hr').click();
  await field(page, 'hr-lead').uncheck();
  await field(page, 'Find a user').fill('sup');
  await field(page, 'support').check();
  await confirm(page, 'Save');
  assert.deepEqual(await groupsOf('hr-lead', 'support'), [['staff'], ['hr', 'staff']]);

  await button(page, 'Remove staff').click();
  await confirm(page, 'Remove group');
  assert.deepEqual(await groupsOf('hr-lead', 'support'), [[], ['hr']]);
});

test('what comes from single sign-on is marked, stays text, and cannot be taken away here', async (t) => {
  const team = await newSignOnHub(t).start();
  const claims = { sub: hostile('subject'), groups: [STAFF, `group ${MARKUP}`] };
  assert.equal(await team.statusOf(await team.jwt('dev', claims)), 200);
  await newUser(team, 'support', { groups: [STAFF, 'hr'] });
  const page = await browser.open(t, team, { route: '/team' });
  await row(page, /dev.*Single sign-on.*staff · SSO/).waitFor();
  await assertShownAsText(page, 'group');
  await checkLook(page, 'team-users');
  await button(page, 'Edit dev').click();
  await assertShownAsText(page.getByRole('dialog'), 'subject');
  // A changed subject would end the user's sign-ins and delete their secrets.
  await field(page, 'Subject').fill(`${await field(page, 'Subject').inputValue()} `);
  const [edit] = await Promise.all([page.waitForRequest(/EditUser$/), confirm(page, 'Save')]);
  assert.equal(edit.postDataJSON().subject, undefined);

  await page.getByRole('tab', { name: 'Groups' }).click();
  await row(page, /staff.*Single sign-on.*dev · SSO.*support/).waitFor();
  await assertShownAsText(page, 'group');
  await checkLook(page, 'team-groups');
  assert.equal(await button(page, 'Remove staff').count(), 0);
  await button(page, 'Edit staff').click();
  assert.deepEqual([await field(page, 'dev').isDisabled(), await field(page, 'support').isDisabled()], [true, false]);
});

test('a token is shown once, edited and revoked', async (t) => {
  await newUser(hub, 'review-agent');
  const page = await openTab(t, 'tokens', { permissions: ['clipboard-read', 'clipboard-write'] });
  await button(page, 'Create token').click();
  await field(page, 'Name').fill('ci');
  const choices = { User: 'review-agent', Scope: 'api', Expires: '7d', Profile: 'review' };
  for (const [label, value] of Object.entries(choices)) await field(page, label).selectOption(value);
  await field(page, 'Tool budget').fill('40');
  await checkLook(page, 'team-create-token');
  await confirm(page, 'Create token');
  await field(page, 'Token').locator(':focus').waitFor();
  await page.keyboard.press('Enter');
  await button(page, 'Copied').waitFor();
  const token = await page.evaluate(() => navigator.clipboard.readText());
  assert.equal((await withToken(hub, token).call('HubService/Ping')).user, 'review-agent');
  const made = await tokenNamed('ci');
  const days = Math.round((Date.parse(made.expires) - Date.parse(made.created)) / 86_400_000);
  assert.deepEqual([made.profile, made.toolBudget, days], ['review', 40, 7]);
  await checkLook(page, 'team-new-token');
  await confirm(page, 'Done');
  await row(page, 'Profile review').waitFor();
  await assertForgotten(page, token);
  assert.equal(await row(page, 'Console sign-in').getByRole('button', { name: /^Edit/ }).count(), 0);
  await row(page, 'Console sign-in').first().waitFor();
  await checkLook(page, 'team-tokens');

  await button(page, 'Edit ci of review-agent').click();
  await field(page, 'Profile').selectOption('');
  await field(page, 'Tool budget').fill('');
  await confirm(page, 'Save');
  assert.deepEqual(await tokenNamed('ci'), { ...made, profile: '', toolBudget: 0 });
  await button(page, 'Revoke ci of review-agent').click();
  await confirm(page, 'Revoke');
  assert.equal(await withToken(hub, token).pingStatus(), 401);
});

test('a secret is set, replaced, made personal and shared, and its value is not kept', async (t) => {
  const page = await openTab(t, 'secrets');
  const choose = async (name, verb) => {
    await button(page, `Manage ${name}`).click();
    await button(page, verb).click();
    await button(page, 'Cancel').waitFor();
  };
  await button(page, 'Add secret').click();
  await field(page, 'Name').fill('notes-key');
  await field(page, 'Value').fill('first-value');
  await checkLook(page, 'team-add-secret');
  await confirm(page, 'Add secret');
  await hub.addFixture('notes', [], { addFlags: ['--env', 'KEY=${secret:notes-key}'] });
  await page.reload();
  await row(page, 'notes-key').getByRole('link', { name: 'notes' }).waitFor();

  await button(page, 'Replace notes-key').click();
  await field(page, 'Value').fill('second-välue\nline ✓\n');
  await confirm(page, 'Save');
  assert.equal((await hub.whoami('notes')).env.KEY, 'second-välue\nline ✓');
  await assertForgotten(page, 'second-välue');
  await choose('notes-key', 'Remove secret');
  await refused(page, 'Remove secret', 'is in use');

  await button(page, 'Add secret').click();
  await field(page, 'Name').fill('notes-key');
  assert.ok(await button(page.getByRole('dialog'), 'Add secret').isDisabled());
  await field(page, 'Name').fill('wiki-token');
  await page.getByRole('radio', { name: 'Personal' }).check();
  await confirm(page, 'Add secret');
  await row(page, /wiki-token.*Personal.*You have not set one/).waitFor();
  await checkLook(page, 'team-secrets');
  await button(page, 'Manage wiki-token').click();
  await checkLook(page, 'team-manage-secret');
  await button(page, 'Make shared').click();
  await field(page, 'Value').fill('third-value');
  await confirm(page, 'Make shared');
  await row(page, /wiki-token.*Shared/).waitFor();

  await choose('notes-key', 'Make personal');
  await confirm(page, 'Make personal');
  const { personal, set } = await secretNamed('notes-key');
  assert.deepEqual([personal, set], [true, false]);
  await row(page, /notes-key.*Personal/).waitFor();
  await hub.cli(['remove', 'notes', '--yes']);
  await choose('notes-key', 'Remove secret');
  await confirm(page, 'Remove secret');
  assert.equal(await secretNamed('notes-key'), undefined);

  await button(page, 'Add secret').click();
  await field(page, 'Name').fill('late-key');
  await field(page, 'Value').fill('from-the-page');
  await hub.setSecret('late-key', 'from-elsewhere');
  const late = await secretNamed('late-key');
  await refused(page, 'Add secret', 'has been added meanwhile');
  assert.deepEqual(await secretNamed('late-key'), late);
});

test('a member has only their own tokens and personal secrets', async (t) => {
  const dana = await newUser(hub, 'dana');
  await hub.setSecret('shared-key', 'for-everyone');
  await api.call('SecretService/MakePersonal', { name: 'tracker-key' });
  await hub.addFixture('tracker', [], { addFlags: ['--env', 'KEY=${secret:tracker-key}'] });
  const page = await openTab(t, 'users', { user: 'dana' });
  await button(page, 'Revoke terminal of dana').waitFor();
  assert.deepEqual(await page.getByRole('tab').allInnerTexts(), ['Tokens', 'Secrets']);
  assert.equal(await page.getByRole('button', { name: /^Revoke/ }).count(), 2);
  await button(page, 'Create token').click();
  assert.deepEqual(await field(page, 'Scope').locator('option').allInnerTexts(), ['mcp', 'api']);
  assert.equal(await field(page, 'User').count(), 0);
  await field(page, 'Name').fill('laptop');
  await confirm(page, 'Create token');
  await confirm(page, 'Done');
  assert.equal((await tokenNamed('laptop')).user, 'dana');

  await page.getByRole('tab', { name: 'Secrets' }).click();
  await button(page, 'Set tracker-key').click();
  await field(page, 'Your value').fill('of-dana');
  await confirm(page, 'Save');
  await row(page, 'Yours was set').waitFor();
  assert.equal(await page.getByText(/shared-key|Manage/).count(), 0);
  assert.equal((await secretNamed('tracker-key')).set, false);
  await checkLook(page, 'team-member');
  await button(page, 'Remove tracker-key').click();
  await confirm(page, 'Remove my value');
  assert.equal((await dana.call('SecretService/ListSecrets')).secrets[0].set, false);
});

test('a hostile name is refused, and stays text in the refusal', async (t) => {
  const page = await openTab(t, 'users');
  for (const [tab, verb] of [
    ['Users', 'Add user'],
    ['Groups', 'Add group'],
    ['Tokens', 'Create token'],
    ['Secrets', 'Add secret'],
  ]) {
    await page.getByRole('tab', { name: tab }).click();
    await button(page, verb).click();
    await field(page, 'Name').fill(hostile('name'));
    if (tab === 'Groups') await field(page, owner).check();
    if (tab === 'Secrets') await field(page, 'Value').fill(hostile('value'));
    await refused(page, verb, '<img data-x');
  }
});
