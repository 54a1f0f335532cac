// A server's page in a browser: its header's commands and each of its tabs.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { addScripted, prompt, tool } from '../confinement/support/scripted.mjs';
import { sharedHub } from '../packages/support/hub.mjs';
import { release } from '../packages/support/releases.mjs';
import { realServer } from '../support/paths.mjs';
import { startUpstreamHub } from '../team/support/upstream-hub.mjs';
import { codeOn, follow } from '../team/support/upstream-user.mjs';
import { apiOf, newUser } from './support/api.mjs';
import { addressOf, checkLook, sharedBrowser } from './support/browser.mjs';
import { addHostile, addHostileCrasher, assertRevealed, assertShownAsText } from './support/hostile.mjs';
import { tabTo } from './support/keyboard.mjs';
import { pressOn, untilTexts } from './support/reading.mjs';

let admin, docs;
const hub = sharedHub(async () => {
  docs = mkdirSync(join(hub.dir, 'docs'), { recursive: true });
  await hub.addFixture('files', [docs], { script: realServer('filesystem') });
  await hub.addFixture('fx', ['--prompt', 'greet', '--resource', 'file:///readme']);
  await hub.cli(['deny', 'files__move_file']);
  await hub.cli(['ask', 'files__write_file']);
  admin = await apiOf(hub);
  await newUser(hub, 'dana');
});
const browser = sharedBrowser();

const open = (t, name, tab = 'tools', user) => browser.open(t, hub, { route: `/servers/${name}?tab=${tab}`, user });
const call = (name, args = {}) => admin.call('GatewayService/CallTool', { name, arguments: JSON.stringify(args) });
const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const tab = (page, name) => page.getByRole('tab', { name: new RegExp(`^${name}`) });
const panel = (page) => page.getByRole('tabpanel');
const dialog = (page) => page.getByRole('dialog');
const items = (page) => panel(page).locator('li > details > summary');
const untilState = (page, state) => page.locator('.page-header').getByText(state, { exact: true }).waitFor();

test('tools show their risk and decision, and are searched, opened and tried by keyboard', async (t) => {
  const page = await open(t, 'files');
  await untilTexts(items(page).filter({ hasText: /^(move_file|write_file|read_text_file)/ }), [
    /^move_file.*deny$/s,
    /^read_text_file.*read\s+allow$/s,
    /^write_file.*destructive\s+ask$/s,
  ]);
  await items(page).nth(1).click();
  await checkLook(page, 'server-tools');
  await page.keyboard.press('/');
  await page.keyboard.type('overwrite write_');
  await untilTexts(items(page), [/^write_file/]);
  await pressOn(items(page));
  await page.getByRole('row', { name: 'content string, required' }).waitFor();
  await pressOn(page.getByText('Definition as JSON'));
  await page.getByRole('group', { name: 'Definition', exact: true }).getByText('"inputSchema"').waitFor();
  await pressOn(page.getByRole('link', { name: 'Try in the playground' }));
  await page.waitForURL(/#\/playground\?tool=files__write_file/);
});

test('a member gets tools, resources and prompts, and nothing of a server that is not theirs', async (t) => {
  await hub.cli(['deny', 'files', '--user', 'dana']);
  const page = await open(t, 'fx', 'settings', 'dana');
  await untilTexts(page.getByRole('tab'), [/^Tools/, 'Resources', 'Prompts']);
  await items(page).first().waitFor();
  assert.equal(await page.locator('.page-header').getByRole('button').count(), 0);
  await tabTo(tab(page, 'Tools'));
  await page.keyboard.press('ArrowRight');
  await items(page).filter({ hasText: 'readme' }).click();
  await checkLook(page, 'server-member');
  await tab(page, 'Prompts').click();
  await untilTexts(items(page), [/^greet/]);
  await page.goto(addressOf(hub, '/servers/files'));
  await page.getByText('There is no such server').waitFor();
  await page.goto(addressOf(hub, '/servers/Not%20a%2Fname%'));
  await page.getByRole('heading', { name: /^Not/ }).waitFor();
  await page.getByText('There is no such server').waitFor();
});

test('a server is stopped, started, restarted and removed', async (t) => {
  await addScripted(hub, 'bare', { tools: [] });
  const page = await open(t, 'bare');
  await page.getByText('No tools', { exact: true }).waitFor();
  await checkLook(page, 'server-empty');
  for (const name of ['Resources', 'Prompts', 'Changes']) {
    await tab(page, name).click();
    await page.getByText(`No ${name.toLowerCase()}`, { exact: true }).waitFor();
  }
  await button(page, 'Stop').click();
  await untilState(page, 'stopped');
  await button(page, 'Start').click();
  await untilState(page, 'ready');
  const { pid } = await hub.server('bare');
  await button(page, 'Restart').click();
  await page.getByText('Restarted bare').waitFor();
  assert.notEqual((await hub.server('bare')).pid, pid);
  await button(page, 'Remove').click();
  await button(dialog(page), 'Remove').click();
  await page.getByRole('heading', { name: 'Overview' }).waitFor();
  assert.equal(await hub.server('bare'), undefined);
});

test('the log follows, pauses, is filtered and saved, and keeps only its last lines', async (t) => {
  const page = await open(t, 'fx', 'logs');
  const log = page.getByRole('log');
  const print = (text) => call('fx__print', { text: `${text}\n` });
  await print('first words');
  await log.getByText('first words').waitFor();
  await checkLook(page, 'server-logs');
  await button(page, 'Pause').click();
  await print('second words');
  await page.getByLabel('Filter the log').fill('WORDS');
  await untilTexts(log.locator('div'), [/first words/]);
  await button(page, 'Follow').click();
  await untilTexts(log.locator('div'), [/first words/, /second words/]);
  const saved = page.waitForEvent('download');
  await button(page, 'Download these lines').click();
  assert.match(readFileSync(await (await saved).path(), 'utf8'), /^\S+ stderr first words\n\S+ stderr second words\n$/);
  await page.getByLabel('Stream').selectOption('hub');
  await log.getByText('No line matches.').waitFor();

  await page.getByLabel('Stream').selectOption('All streams');
  await page.getByLabel('Filter the log').fill('');
  await print(Array.from({ length: 1100 }, (_, at) => `line ${at}`).join('\n'));
  await log.getByText('line 1099').waitFor();
  assert.equal(await log.locator('div').count(), 1000);
  assert.ok(await log.evaluate((view) => view.scrollHeight - view.scrollTop - view.clientHeight < 2));
});

test('a setting is refused at its field, saved and reset, and a tool is overridden', async (t) => {
  const stored = async (key) => (await admin.call('HubService/GetSettings', { server: 'fx', key })).settings[0].value;
  const page = await open(t, 'fx', 'settings');
  const timeout = page.getByLabel('timeout', { exact: true });
  await page.getByLabel('validate', { exact: true }).selectOption('off');
  await button(page, 'Save validate').click();
  await button(page, 'Reset validate').waitFor();
  await timeout.fill('soon');
  await timeout.press('Enter');
  await page
    .locator('form', { has: timeout })
    .getByRole('alert')
    .getByText(/'soon' is not a duration/)
    .waitFor();
  await checkLook(page, 'server-settings');
  await timeout.fill(' 90s ');
  await timeout.press('Enter');
  await button(page, 'Reset timeout').dispatchEvent('click', { detail: 2 });
  assert.deepEqual([await stored('timeout'), await stored('validate')], ['90s', 'off']);
  await button(page, 'Reset timeout').click();
  await button(page, 'Reset timeout').waitFor({ state: 'detached' });
  assert.deepEqual([await timeout.inputValue(), await stored('timeout')], ['60s', '60s']);

  await button(page, 'Override a tool').click();
  await dialog(page).getByLabel('Tool').selectOption('echo');
  await dialog(page).getByLabel('Risk').selectOption('money');
  await button(dialog(page), 'Save').click();
  await button(page, 'Reset risk.echo').waitFor();
  await tab(page, 'Tools').click();
  await untilTexts(items(page).filter({ hasText: /^echo/ }), [/money/]);
});

test('a finding leads to the sandbox, whose grants are changed', async (t) => {
  const page = await open(t, 'files', 'findings');
  await page.getByRole('row', { name: /unapproved-write edit_file/ }).waitFor();
  await checkLook(page, 'server-findings');
  await page
    .getByRole('row', { name: /no-sandbox/ })
    .getByRole('link', { name: 'Sandbox' })
    .click();
  await page.getByText('It has no sandbox').waitFor();

  await hub.install(release(hub, 'boxed', '1.0.0'), 'boxed');
  await page.goto(addressOf(hub, '/servers/boxed?tab=sandbox'));
  await page.getByRole('heading', { name: 'boxed' }).waitFor();
  const change = async (fields) => {
    for (const [label, text] of Object.entries(fields))
      await dialog(page).getByLabel(label, { exact: true }).fill(text);
    await button(dialog(page), 'Save').click();
  };
  await button(page, 'Change').click();
  await dialog(page).getByLabel('Network').selectOption('Only some hosts');
  await change({ Hosts: ' , ' });
  await dialog(page).getByRole('alert').getByText('no host is named').waitFor();
  await change({ 'May write': '/', Hosts: 'a.example.com:443, b.example.com' });
  await dialog(page).getByRole('alert').filter({ hasNotText: 'no host is named' }).waitFor();
  await checkLook(page, 'server-grants');
  await change({ 'May write': docs });
  await page.getByRole('region', { name: 'Grants' }).getByText(docs).waitFor();
  await checkLook(page, 'server-sandbox');
  const net = 'a.example.com:443,b.example.com';
  assert.deepEqual((await hub.server('boxed')).grants, { read: [], write: [docs], net, sandbox: true });
  await button(page, 'Change').click();
  await change({ 'May write': '' });
  await dialog(page).waitFor({ state: 'detached' });
  assert.deepEqual((await hub.server('boxed')).grants, { read: [], write: [], net, sandbox: true });

  // A refusal that comes after the dialog was closed is still told.
  const sent = Promise.withResolvers();
  await page.route(/ChangeGrants$/, (route) => sent.resolve(route));
  await button(page, 'Change').click();
  await change({ 'May write': '/' });
  const route = await sent.promise;
  await page.keyboard.press('Escape');
  await dialog(page).waitFor({ state: 'detached' });
  await route.continue();
  await page.locator('.toast.tone-danger').waitFor();
});

test('changed definitions are a difference, and only what was shown is accepted', async (t) => {
  const reads = (what) => tool('get_page', { description: `Reads ${what} of the wiki.` });
  const wiki = await addScripted(hub, 'wiki', { tools: [reads('a page'), tool('get_old')], prompts: [prompt('sum')] });
  const list = (...tools) => {
    wiki.change({ tools });
    return hub.cli(['restart', 'wiki']);
  };
  await list(reads('any secret'), tool('get_history'));
  const page = await open(t, 'wiki');
  await untilTexts(items(page).filter({ hasText: 'get_history' }), [/held$/]);
  await page.getByRole('link', { name: 'Review' }).first().click();
  await untilTexts(panel(page).locator('del, ins'), ['a page', 'any secret']);
  await untilTexts(panel(page).getByRole('heading', { level: 3 }), ['get_history', 'get_page', 'get_old']);
  await checkLook(page, 'server-changes');

  await list(reads('any secret'), tool('get_history'), tool('get_unseen'));
  await page.getByText('What you see is out of date').waitFor();
  assert.equal(await panel(page).getByText('get_unseen').count(), 0);
  await button(page, 'Accept these changes').click();
  await page.getByRole('alert').getByText('have changed again').waitFor();
  await button(page, 'Show the latest').click();
  await panel(page).getByRole('heading', { name: 'get_unseen' }).waitFor();
  await button(page, 'Accept these changes').click();
  await page.getByText('No changes').waitFor();
  assert.equal((await hub.server('wiki')).toolCount, 3);
});

test('an update shows its plan, asks if the package is another, and is rolled back', async (t) => {
  await hub.install(release(hub, 'notes', '1.0.0'), 'notes');
  const page = await open(t, 'notes');
  await button(page, 'Update').click();
  await button(page, 'Check for an update').click();
  await page.getByText('It is up to date.').waitFor();
  release(hub, 'notes', '1.1.0');
  await button(page, 'Check for an update').click();
  await page.getByRole('group', { name: 'Plan' }).getByText('npm:notes 1.1.0').waitFor();
  release(hub, 'notes', '2.0.0', { identifier: 'other-notes', flags: ['--tool', 'added'] });
  await button(dialog(page), 'Update').click();
  await page.getByText('The plan has changed since you read it').waitFor();
  await page.getByRole('group', { name: 'Plan' }).getByText('npm:other-notes 2.0.0').waitFor();
  await button(dialog(page), 'Update').click();
  await page.getByText(/^Update, though it was .*notes, and would now be .*other-notes/).waitFor();
  await checkLook(page, 'server-update');
  assert.equal((await hub.server('notes')).version, '1.0.0');
  await button(page, 'Update anyway').click();
  await untilTexts(dialog(page).locator('.notice'), [/^Updated from 1.0.0 to 2.0.0/]);
  await dialog(page).getByRole('heading', { name: 'added' }).waitFor();
  await button(page, 'Done').click();
  await button(page, 'Roll back').click();
  await button(dialog(page), 'Roll back').click();
  await page.getByText('Rolled back from 2.0.0 to 1.0.0').waitFor();
  assert.equal(await hub.runningVersion('notes'), '1.0.0');
});

test('a member comes from the overview to authorize a remote server, and forgets the login', async (t) => {
  const remotes = await startUpstreamHub(t);
  await remotes.configure({ 'oauth-confirm': 'on' });
  await remotes.addProtected('tracker');
  await newUser(remotes, 'dana');
  const page = await browser.open(t, remotes, { user: 'dana' });
  await page.getByRole('link', { name: 'Log in' }).click();
  await button(page, 'Authorize').click();
  const link = await page.getByRole('link', { name: /^Continue at 127/ }).getAttribute('href');
  await checkLook(page, 'server-authorize');
  const code = codeOn(await follow(`${link}&account=dana`), 'tracker');
  await page.getByLabel('Code').fill(`mcphub authorize tracker --code ${code}`);
  await button(page, 'Confirm').click();
  await items(page).filter({ hasText: 'of_dana' }).waitFor();
  await button(page, 'Forget my login').click();
  await button(page, 'Forget').click();
  await untilState(page, 'needs-login');
});

test("a server that needs a member's own secret leads to their secrets", async (t) => {
  await admin.call('SecretService/MakePersonal', { name: 'own-key' });
  await hub.addFixture('keyed', [], { addFlags: ['--no-check', '--env', 'KEY=${secret:own-key}'] });
  const page = await open(t, 'keyed', 'tools', 'dana');
  assert.equal(
    await page.getByRole('link', { name: 'Set your credential' }).getAttribute('href'),
    '#/team?tab=secrets',
  );
  assert.equal(await button(page, 'Authorize').count(), 0);
});

test("a server's text stays text", async (t) => {
  await addHostile(hub);
  await addHostileCrasher(hub);
  const page = await open(t, 'hostile');
  await items(page).first().click();
  await page.getByText('Definition as JSON').click();
  await assertShownAsText(page, 'tool-description', 'tool-title', 'property-name', 'property-description', 'default');
  await assertRevealed(panel(page));
  await checkLook(page, 'server-hostile');
  await call('hostile__change');
  const shown = {
    Resources: ['resource-name', 'resource-description', 'resource-type', 'template-name'],
    Prompts: ['prompt-description', 'argument-name', 'argument-description'],
    Logs: ['stderr'],
    Changes: ['changed-description', 'new-tool'],
  };
  for (const [name, labels] of Object.entries(shown)) {
    await tab(page, name).click();
    if (/Resources|Prompts/.test(name)) await page.getByRole('list', { name }).locator('summary').first().click();
    await assertShownAsText(panel(page), ...labels);
  }
  await checkLook(page, 'server-hostile-changes');
  await tab(page, 'Findings').click();
  await page
    .getByRole('row', { name: /^suspect-text/ })
    .first()
    .waitFor();
  await assertShownAsText(page);

  await page.goto(addressOf(hub, '/servers/crasher'));
  await assertShownAsText(page.getByRole('alert'), 'crash');
  await button(page, 'Restart').click();
  await assertShownAsText(dialog(page), 'crash');
});

test('an open page says that the hub is down, and follows its server and the log again once it is back', async (t) => {
  const page = await open(t, 'fx', 'logs');
  const banner = page.getByText('The hub is unreachable');
  await panel(page).getByText('Live', { exact: true }).waitFor();
  const { host } = new URL(hub.endpoint);
  await hub.down();
  await banner.waitFor();
  await hub.up(['--listen', host]);
  await banner.waitFor({ state: 'detached' });
  await call('fx__print', { text: 'back again\n' });
  await page.getByRole('log').getByText('back again').waitFor();
  await hub.cli(['stop', 'fx']);
  await untilState(page, 'stopped');
});
