// The Connect page, held to what `mcphub connect` itself writes.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { sharedDesk } from '../hosts/support/desk.mjs';
import { callThrough, parse, serversIn, TOKEN, toolsThrough } from '../hosts/support/entries.mjs';
import { textOf } from '../support/hosts.mjs';
import { newSignOnHub } from '../team/support/sign-on.mjs';
import { apiOf, newUser } from './support/api.mjs';
import { addressOf, checkLook, sharedBrowser } from './support/browser.mjs';
import { assertInert, hostile } from './support/hostile.mjs';
import { tabTo } from './support/keyboard.mjs';

let api;
const desk = sharedDesk(async () => {
  api = await apiOf(desk);
  for (const name of ['fx', 'other']) await desk.addFixture(name);
  await api.call('ProfileService/CreateProfile', { name: 'review', targets: ['fx__echo'] });
});
const browser = sharedBrowser();

const MAKE = 'Make a token and fill it in';
const button = (page, name) => page.getByRole('button', { name, exact: true });
const code = (page, name) => page.getByRole('group', { name, exact: true }).locator('pre').innerText();
const entryIn = async (page, host) => Object.values(serversIn(host, await code(page, 'Snippet')))[0];
const tokenNamed = async (client) =>
  (await api.call('IdentityService/ListTokens')).tokens.find((token) => token.client === client);
const filledIn = (page) => page.getByText('The token is filled in').waitFor();

async function makeToken(page) {
  await button(page, MAKE).click();
  await filledIn(page);
}

/** A dry run masks the token, so this puts one word in its place on both sides. */
const withoutToken = (file) =>
  JSON.parse(JSON.stringify(file, (key, value) => (/^(Authorization|MCPHUB_HOST_TOKEN)$/.test(key) ? 'token' : value)));

test('each host of mcphub connect has the file, the entry and the budget that it would get, and the entry works', async (t) => {
  const { stderr } = await desk.run(['connect', 'nothing']);
  const names = stderr.match(/the hosts are (.*)/)[1].split(', ');
  const { hosts: reports } = await desk.json(['connect', ...names, '--dry-run']);
  const page = await browser.open(t, desk, { route: '/connect' });
  await button(page, MAKE).waitFor();
  await checkLook(page, 'connect');

  const shown = [];
  for (const radio of await page.getByRole('radio').all()) {
    await radio.check();
    const [, host] = (await code(page, 'Command')).match(/^mcphub connect (\S+)$/);
    shown.push(host);
    const report = reports.find((each) => each.host === host);
    if (report.transport === 'stdio') {
      await page.getByLabel('Path of mcphub').fill(desk.command);
      await page.getByLabel('Home of mcphub').fill(desk.home);
    }
    await makeToken(page);
    const written = report.difference.filter((line) => line.startsWith('+')).map((line) => line.slice(1));
    assert.deepEqual(
      withoutToken(parse(host, await code(page, 'Snippet'))),
      withoutToken(parse(host, written.join('\n'))),
    );
    assert.equal((await page.getByLabel('File', { exact: true }).innerText()).replace('~', desk.userHome), report.file);
    const { scope, toolBudget } = await tokenNamed(host);
    assert.deepEqual([scope, toolBudget], ['mcp', report.toolBudget]);
    assert.equal(textOf(await callThrough(desk, await entryIn(page, host), 'fx__echo', { text: host })), host);
    if (['claude-desktop', 'codex'].includes(host)) await checkLook(page, `connect-${host}`);
  }
  assert.deepEqual(shown.sort(), names.sort());
});

test('a member narrows a host to a profile or a server, by keyboard, and is asked before a token is replaced', async (t) => {
  await newUser(desk, 'dana');
  const page = await browser.open(t, desk, { route: '/connect?host=codex', user: 'dana' });
  const { keyboard } = page;
  await tabTo(page.getByRole('radio', { name: 'Codex' }));
  await keyboard.press('ArrowDown');
  await tabTo(page.getByLabel('What Cursor sees'));
  await keyboard.press('ArrowDown');
  await tabTo(button(page, MAKE));
  await keyboard.press('Enter');
  await filledIn(page);
  assert.equal(await code(page, 'Command'), 'mcphub connect cursor --hub team --profile review');
  const narrow = await entryIn(page, 'cursor');
  assert.deepEqual(await toolsThrough(desk, narrow), ['fx__echo']);

  await page.getByLabel('What Cursor sees').selectOption('server other');
  await button(page, MAKE).click();
  await button(page, 'Replace token').waitFor();
  assert.doesNotMatch(await code(page, 'Snippet'), TOKEN);
  assert.deepEqual(await toolsThrough(desk, narrow), ['fx__echo']);
  await button(page, 'Replace token').click();
  await filledIn(page);
  const single = await entryIn(page, 'cursor');
  assert.match(single.url, /\/servers\/other\/mcp$/);
  assert.equal(textOf(await callThrough(desk, single, 'echo', { text: 'alone' })), 'alone');
  await assert.rejects(toolsThrough(desk, narrow), { code: 401 });

  await page.reload();
  await button(page, MAKE).waitFor();
  assert.doesNotMatch(await page.content(), TOKEN);
});

test('text in a field is escaped, and text in a link gets into no snippet or command', async (t) => {
  const link = new URLSearchParams({ host: hostile('host'), profile: '$(id)', server: hostile('server') });
  const page = await browser.open(t, desk, { route: `/connect?${link}` });
  assert.equal(await code(page, 'Command'), 'mcphub connect claude-code');
  assert.equal((await entryIn(page, 'claude-code')).url, desk.endpoint);

  await page.goto(addressOf(desk, '/connect?host=claude-desktop&server=fx'));
  const program = 'C:\\My "Programs"\\<img data-x src=x>\\mcphub';
  await page.getByLabel('Path of mcphub').fill('~/bin/mcphub');
  await page.getByRole('alert').getByText('Write the path in full').waitFor();
  await page.getByLabel('Path of mcphub').fill(`${program} `);
  const { command, args } = await entryIn(page, 'claude-desktop');
  assert.deepEqual([command, args], [program, ['stdio', '--client', 'claude-desktop', '--server', 'fx']]);
  await assertInert(page);
});

test('with single sign-on an entry has only the address', async (t) => {
  const team = await newSignOnHub(t).start();
  await team.cli(['profile', 'create', 'review', '*']);
  const page = await browser.open(t, team, { route: '/connect?host=opencode&profile=review' });
  const url = `${team.url}/profiles/review/mcp`;
  assert.deepEqual(serversIn('opencode', await code(page, 'Snippet')), { 'mcphub-team': { type: 'remote', url } });
  assert.equal(await code(page, 'Address'), url);
  assert.equal(await code(page, 'Sign-in command'), `mcphub login ${team.url} --as team`);
  assert.equal(await team.statusOf(await team.jwt('dev'), new URL(url).pathname), 200);
  const [saved] = await Promise.all([page.waitForEvent('download'), button(page, 'Save hub.crt').click()]);
  const { certificate } = await (await apiOf(team)).call('HubService/Ping');
  assert.equal(readFileSync(await saved.path(), 'utf8'), certificate);
  await checkLook(page, 'connect-sign-on');
  await page.getByRole('radio', { name: 'Token' }).check();
  await makeToken(page);
  assert.deepEqual(await toolsThrough(team, await entryIn(page, 'opencode')), []);
});
