// The catalog in a browser: search, details, and installs from the form to the running server.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from '../packages/support/hub.mjs';
import { manifest, npmPackage, packaged, remoteOf } from '../packages/support/manifests.mjs';
import { isTarball } from '../packages/support/npm.mjs';
import { isList } from '../packages/support/registry.mjs';
import { release } from '../packages/support/releases.mjs';
import { waitFor } from '../support/wait.mjs';
import { newUser } from './support/api.mjs';
import { addressOf, checkLook, sharedBrowser } from './support/browser.mjs';
import { assertRevealed, assertShownAsText, hostile, publishHostile } from './support/hostile.mjs';
import { tabTo } from './support/keyboard.mjs';
import { pressOn, untilTexts } from './support/reading.mjs';

const TOKEN = 'a-token-of-the-tests';
const VARIABLES = [
  { name: 'REGION', description: 'Where the boards are kept', choices: ['eu', 'us'], default: 'eu' },
  { name: 'ACCESS', description: 'An access token', isRequired: true, isSecret: true },
  { name: 'PAGE_SIZE', description: 'How many cards come at once', format: 'number', default: '20' },
  { name: 'ARCHIVED', description: 'Whether archived cards are listed', format: 'boolean' },
];

let remote;
const hub = sharedHub(async () => {
  remote = await hub.remote('hosted');
  hub.npm.publish('kanban');
  hub.registry.publish(
    manifest('kanban', {
      title: 'Kanban',
      description: 'Reads and moves the cards of a board.',
      websiteUrl: 'https://example.com/kanban',
      packages: [npmPackage('kanban', { environmentVariables: VARIABLES })],
      remotes: [remoteOf(remote.url)],
    }),
  );
});
const browser = sharedBrowser();

const hits = (page) => page.getByRole('list', { name: 'Servers' }).getByRole('link');
const button = (page, name) => page.getByRole('dialog').getByRole('button', { name, exact: true });
const field = (page, name) => page.getByRole('dialog').getByLabel(name, { exact: true });
const plan = (page) => page.getByRole('group', { name: 'Plan' });
const openEntry = (t, name) => browser.open(t, hub, { route: `/catalog?entry=${name}` });

async function openSource(t, source) {
  const page = await browser.open(t, hub, { route: '/catalog' });
  await page.getByRole('button', { name: 'Install from a source' }).click();
  if (source) await field(page, 'Source').fill(source);
  return page;
}

async function install(page, name) {
  await button(page, 'Review the plan').click();
  await button(page, 'Install').click();
  await page.getByRole('link', { name: `Open ${name}` }).waitFor();
}

test('the built-in servers show without a registry, and the first search says that it reads one', async (t) => {
  const page = await browser.open(t, hub, { route: '/catalog' });
  await page.getByText('30 built-in servers').waitFor();
  assert.equal(await hits(page).count(), 30);
  await checkLook(page, 'catalog');

  const hold = hub.registry.hold(isList);
  t.after(hold.release);
  await page.getByLabel('Search the catalog').fill('qqqqzzzz');
  await hold.reached();
  await page.getByText('Reading the registries for the first time').waitFor();
  await page.getByLabel('Search the catalog').fill('kanban');
  hold.release();
  await untilTexts(hits(page), ['Kanban']);
  assert.equal(await page.getByText('for the first time').count(), 0);

  await page.getByLabel('Search the catalog').fill('qqqqzzzz');
  await page.getByText('Nothing was found').waitFor();
  await checkLook(page, 'catalog-empty');
});

test('a server is found, filled in, reviewed and installed by keyboard alone', async (t) => {
  const page = await browser.open(t, hub, { route: '/catalog' });
  await hits(page).first().waitFor();
  await page.keyboard.press('/');
  await page.keyboard.type('kanban');
  await untilTexts(hits(page), ['Kanban']);
  await pressOn(hits(page));
  await page.getByRole('link', { name: 'https://example.com/kanban' }).waitFor();
  await checkLook(page, 'catalog-form');
  assert.equal(await field(page, 'ACCESS').getAttribute('type'), 'password');
  assert.equal(await field(page, 'PAGE_SIZE').getAttribute('placeholder'), '20');

  await pressOn(button(page, 'Review the plan'));
  assert.equal(await field(page, 'ACCESS').evaluate((input) => input.matches(':focus:invalid')), true);
  await page.keyboard.type(TOKEN);
  for (const [name, keys] of Object.entries({ REGION: 'us', ARCHIVED: 'true', Name: 'boards' })) {
    await tabTo(field(page, name));
    await page.keyboard.type(keys);
  }
  await page.keyboard.press('Enter');
  const shown = await plan(page).innerText();
  assert.match(shown, /npm:kanban 1\.0\.0.*ACCESS=\$\{secret:boards-access\}.*REGION=us.*Sandbox\s+on/s);
  assert.equal(await hub.server('boards'), undefined);

  const hold = hub.npm.hold(isTarball);
  t.after(hold.release);
  await pressOn(button(page, 'Install'));
  await hold.reached();
  await page
    .getByRole('log', { name: 'Progress' })
    .getByText(/kanban/)
    .first()
    .waitFor();
  await checkLook(page, 'catalog-progress');
  hold.release();
  await page.getByText(/^Installed boards with \d+ tools$/).waitFor();
  await checkLook(page, 'catalog-done');
  await pressOn(page.getByRole('link', { name: 'Open boards' }));
  await page.getByRole('heading', { name: 'boards', level: 1 }).waitFor();

  const { ACCESS, REGION, ARCHIVED } = (await hub.whoami('boards')).env;
  assert.deepEqual([ACCESS, REGION, ARCHIVED], [TOKEN, 'us', 'true']);
  assert.deepEqual(hub.filesWith(TOKEN), []);
  await page.goBack();
  await page.getByRole('dialog').getByRole('link', { name: 'boards' }).waitFor();
});

test('another way is chosen, and a failure keeps what was typed', async (t) => {
  const page = await openEntry(t, 'com.example/kanban');
  await field(page, 'ACCESS').fill(TOKEN);
  await field(page, 'Name').fill('Not A Name');
  await button(page, 'Review the plan').click();
  await page
    .getByRole('alert')
    .getByText(/Not A Name/)
    .waitFor();
  assert.equal(await field(page, 'ACCESS').inputValue(), TOKEN);

  await page.getByRole('radio', { name: /Remote server/ }).check();
  assert.equal(await field(page, 'ACCESS').count(), 0);
  await field(page, 'Name').fill('far');
  await install(page, 'far');
  assert.equal((await hub.server('far')).confinement, 'remote');
});

test('a typed package gets its grants and environment, can be cancelled, and is at the version that was shown', async (t) => {
  hub.npm.publish('typed');
  const folder = join(hub.dir, 'granted');
  mkdirSync(folder);
  const page = await openSource(t, 'npm:typed');
  await page.getByText('Sandbox and grants').click();
  await field(page, 'May read').fill(folder);
  await field(page, 'Network').selectOption('None');
  await page.getByText('Advanced').click();
  await field(page, 'Environment').fill('no equals sign');
  await button(page, 'Review the plan').click();
  await page.getByRole('alert').getByText('is not KEY=VALUE').waitFor();
  await checkLook(page, 'catalog-source');
  await field(page, 'Environment').fill('COLOUR=a=b\nexport SHADE = "dark, warm"');
  await button(page, 'Review the plan').click();

  const hold = hub.npm.hold(isTarball);
  t.after(hold.release);
  await button(page, 'Install').click();
  await hold.reached();
  await button(page, 'Cancel').click();
  await page.getByText('The install was cancelled.').waitFor();
  await waitFor('the name to be free', async () => (await hub.run(['install', 'npm:typed', '--dry-run'])).status === 0);
  hold.release();
  assert.equal(await hub.server('typed'), undefined);

  // Neither a later release nor what is typed while the plan is made gets into the install.
  const resolving = hub.npm.hold(({ path }) => path === '/typed');
  t.after(resolving.release);
  await button(page, 'Review the plan').click();
  await resolving.reached();
  await field(page, 'Name').fill('unreviewed');
  resolving.release();
  await plan(page).getByText('npm:typed 1.0.0').waitFor();
  assert.equal(await page.getByRole('radio').count(), 0);
  hub.npm.publish('typed', '1.1.0');
  await button(page, 'Install').click();
  await page.getByRole('link', { name: 'Open typed' }).waitFor();
  assert.equal((await hub.server('typed')).version, '1.0.0');
  assert.deepEqual((await hub.server('typed')).grants, { read: [folder], write: [], net: 'none', sandbox: true });
  const { COLOUR, SHADE } = (await hub.whoami('typed')).env;
  assert.deepEqual([COLOUR, SHADE], ['a=b', 'dark, warm']);

  await page.getByRole('link', { name: 'Open typed' }).click();
  await page.getByRole('button', { name: 'Update' }).click();
  await button(page, 'Check for an update').click();
  await plan(page).getByText('npm:typed 1.1.0').waitFor();
  hub.npm.publish('typed', '1.2.0');
  await button(page, 'Update').click();
  await page.getByText('Updated from 1.0.0 to 1.1.0').waitFor();
});

test("a manifest's URL asks for its inputs, and a failed start gives its cause", async (t) => {
  hub.npm.publish('broken', '1.0.0', { flags: ['--exit-at-start'] });
  const text = JSON.stringify(packaged('broken', npmPackage('broken', { environmentVariables: VARIABLES })));
  const page = await openSource(t, hub.site.put('/broken/server.json', text));
  await button(page, 'Review the plan').click();
  await field(page, 'ACCESS').fill(TOKEN);
  await button(page, 'Review the plan').click();
  await button(page, 'Install').click();
  await page
    .getByRole('alert')
    .getByText(/^Cause: .*exited/)
    .waitFor();
  assert.equal(await field(page, 'ACCESS').inputValue(), TOKEN);
  assert.equal(await hub.server('broken'), undefined);
});

test('a plan that changes after it was read is shown again, and not installed', async (t) => {
  const page = await openEntry(t, release(hub, 'moving', '1.0.0'));
  await button(page, 'Review the plan').click();
  await plan(page).getByText('npm:moving 1.0.0').waitFor();
  release(hub, 'moving', '2.0.0', { identifier: 'another' });
  await button(page, 'Install').click();
  await page.getByText('The plan has changed since you read it').waitFor();
  await plan(page).getByText('npm:another 2.0.0').waitFor();
  await button(page, 'Install').dispatchEvent('click', { detail: 2 });
  assert.equal(await button(page, 'Back').count(), 1, 'the rest of a double click confirms nothing');
  assert.equal(await hub.server('moving'), undefined);
});

test('an input that takes several values gets a field for each', async (t) => {
  const folders = ['docs', 'notes'].map((name) => mkdirSync(join(hub.dir, name), { recursive: true }));
  const page = await openEntry(t, 'filesystem');
  await field(page, 'path').fill(folders[0]);
  await button(page, 'Add another path').click();
  await page.keyboard.type(folders[1]);
  await button(page, 'Review the plan').click();
  assert.ok((await plan(page).innerText()).includes(folders.join(' ')));
});

test('the way that the hub would take is chosen at first', async (t) => {
  const page = await openEntry(t, 'github');
  await page.getByRole('radio', { name: /Remote server/, checked: true }).waitFor();
  await page.getByRole('radio', { name: /Container image/, checked: false }).waitFor();
});

test('a remote server is added by its URL', async (t) => {
  const page = await openSource(t);
  await page.getByRole('radio', { name: 'Remote server' }).check();
  await field(page, 'URL').fill(remote.url);
  await field(page, 'Name').fill('by-url ');
  await field(page, 'Headers').fill('X-Team: blue');
  await button(page, 'Add the server').click();
  await page.getByRole('tab', { name: /^Tools \d+/ }).waitFor();
  assert.ok(remote.requests.some(({ headers }) => headers['x-team'] === 'blue'));
});

test("a registry's text stays text", async (t) => {
  const name = await publishHostile(hub);
  const page = await browser.open(t, hub, { route: '/catalog?q=hostile' });
  await assertShownAsText(page, 'listing-title', 'listing-description');
  await assertRevealed(hits(page).first());
  await checkLook(page, 'catalog-hostile');
  const dialog = page.getByRole('dialog');
  await page.goto(addressOf(hub, `/catalog?entry=${name}-deprecated`));
  await assertShownAsText(dialog, 'status-message');
  await page.goto(addressOf(hub, `/catalog?entry=${name}`));
  const inputs = ['variable-description', 'variable-default', 'mode-description', 'input-choice', 'secret-description'];
  await assertShownAsText(dialog, 'listing-title', 'package-identifier', 'package-version', 'value-hint', ...inputs);
  await checkLook(page, 'catalog-hostile-form');
  await page.getByRole('radio', { name: /Remote server/ }).check();
  await assertShownAsText(dialog, 'header-description', 'header-default');
  await page.getByRole('radio', { name: /npm package/ }).check();
  await field(page, 'NOTE').fill(hostile('typed'));
  await button(page, 'Review the plan').click();
  await assertShownAsText(plan(page), 'typed');
});

test('a registry that cannot be reached is named, and its copy serves', async (t) => {
  await hub.registry.stop();
  t.after(() => hub.registry.listen());
  await hub.run(['registry', 'sync']);
  const page = await browser.open(t, hub, { route: '/catalog?q=kanban' });
  await untilTexts(hits(page), ['Kanban']);
  await page
    .locator('.notice')
    .getByText(/official/)
    .waitFor();
});

test('a member has no catalog', async (t) => {
  await newUser(hub, 'dana');
  const page = await browser.open(t, hub, { route: '/catalog', user: 'dana' });
  await page.getByText('Only an admin may use this page').waitFor();
});
