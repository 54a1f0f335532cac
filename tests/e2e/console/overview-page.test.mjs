// The overview in a browser: the plots, what needs attention, and the list of servers.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { test } from 'node:test';
import { addScripted, tool } from '../confinement/support/scripted.mjs';
import { SmallDiskHub } from '../permissions/support/small-disk.mjs';
import { newHub, sharedHub, startHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { addIdleServers, apiOf, newUser } from './support/api.mjs';
import { checkLook, sharedBrowser } from './support/browser.mjs';
import { addHostileCrasher, assertShownAsText } from './support/hostile.mjs';
import { tabTo } from './support/keyboard.mjs';
import { untilTexts } from './support/reading.mjs';

let admin;
const call = (api, name) => api.send('GatewayService/CallTool', { name, arguments: '{}' }).finished();
const hub = sharedHub(async () => {
  await hub.addFixture('notes');
  await hub.addFixture('payroll');
  const wiki = await addScripted(hub, 'wiki', { tools: [tool('get_page')] });
  admin = await apiOf(hub);
  const member = await newUser(hub, 'dana');
  await hub.cli(['deny', 'payroll', '--user', 'dana']);
  await hub.cli(['deny', 'notes__print']);
  for (const name of ['echo', 'echo', 'echo', 'fail', 'print']) await call(admin, `notes__${name}`);
  for (let count = 0; count < 2; count++) await call(admin, 'payroll__fail');
  await call(member, 'notes__echo');
  wiki.change({ tools: [tool('get_page'), tool('get_history')] });
  await hub.cli(['restart', 'wiki']);
  await addHostileCrasher(hub);
});
const browser = sharedBrowser();

const concern = (page, hasText) =>
  page.getByRole('region', { name: 'Needs attention' }).getByRole('listitem').filter({ hasText });
const table = (page) => page.getByRole('table', { name: 'Servers' });
const untilListed = (page, names) => untilTexts(table(page).getByRole('link'), names);
const totals = (page) => page.getByRole('region', { name: /activity/i }).getByRole('definition');
const duration = /^[\d.]+ m?s$/;

test('a hub without servers welcomes an admin, and tells a member to wait', async (t) => {
  const empty = await startHub(t);
  await newUser(empty, 'dana');
  const page = await browser.open(t, empty);
  await page.getByText('Welcome to mcphub').waitFor();
  await checkLook(page, 'overview-empty');
  assert.equal(await page.getByRole('link', { name: 'Browse the catalog' }).getAttribute('href'), '#/catalog');
  const members = await browser.open(t, empty, { user: 'dana' });
  await members.getByText('No servers for you yet').waitFor();

  await empty.addFixture('first');
  await untilListed(page, ['first']);
  await untilTexts(totals(page), ['0', '0', '0', '–', '–']);
  assert.equal(await page.getByRole('region', { name: 'Needs attention' }).count(), 0);
  await checkLook(page, 'overview-quiet');
});

test('the totals and plots count the calls, and can be read by pointer, by keyboard and as a table', async (t) => {
  const page = await browser.open(t, hub);
  await untilTexts(totals(page), ['8', '3', '1', duration, duration]);
  const plot = page.getByRole('slider', { name: 'Errors and refusals over 1 hour' });
  await plot.hover({ position: { x: 50, y: 50 } });
  await plot.getByText('Refused').waitFor();
  assert.match(await plot.getAttribute('aria-valuetext'), /: Errors 0, Refused 0$/);
  await checkLook(page, 'overview');
  await page.mouse.move(0, 0);

  await tabTo(page.getByRole('radio', { name: '1 hour' }));
  await page.keyboard.press('ArrowRight');
  const calls = page.getByRole('slider', { name: 'Calls over 24 hours' });
  await tabTo(calls);
  const reading = async (key) => {
    await page.keyboard.press(key);
    return Number((await calls.getAttribute('aria-valuetext')).match(/Calls (\d+)$/)[1]);
  };
  assert.equal(await reading('Home'), 0);
  // The calls may lie on both sides of the last step's start.
  assert.equal((await reading('End')) + (await reading('ArrowLeft')), 8);
  assert.match(page.url(), /window=24h/);

  await page.getByRole('button', { name: 'Show as a table' }).click();
  await page.getByRole('table', { name: 'Calls by time' }).waitFor();
  const cells = await page.getByRole('dialog').locator('td:nth-child(2)').allInnerTexts();
  assert.equal(
    cells.reduce((sum, text) => sum + Number(text), 0),
    8,
  );
  await page.keyboard.press('Escape');

  await page.getByRole('radio', { name: '5 min' }).check();
  await page.getByRole('slider', { name: 'Calls over 5 min' }).waitFor();
  await call(admin, 'notes__echo');
  await untilTexts(totals(page).first(), ['9']);
});

test('servers are searched, filtered and sorted, follow their state, and open by keyboard', async (t) => {
  const page = await browser.open(t, hub);
  await untilListed(page, ['crasher', 'notes', 'payroll', 'wiki']);
  await page.getByLabel('Order').selectOption('Most errors');
  await untilListed(page, ['payroll', 'notes', 'crasher', 'wiki']);
  assert.equal(await table(page).locator('svg').count(), 2, 'a sparkline for each server that had calls');

  await hub.cli(['stop', 'payroll']);
  t.after(() => hub.cli(['start', 'payroll']));
  await page.getByLabel('State', { exact: true }).selectOption('stopped (1)');
  await untilListed(page, ['payroll']);
  await page.getByLabel('Search servers').fill('notes');
  await page.getByRole('button', { name: 'Clear the filters' }).click();

  await page.keyboard.press('/');
  await page.keyboard.type('WIK');
  await untilListed(page, ['wiki']);
  await tabTo(table(page).getByRole('link'));
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'wiki', level: 1 }).waitFor();
});

test('what needs attention says why, and leads to where it is dealt with', async (t) => {
  await hub.cli(['ask', 'notes__sleep']);
  await admin.call('GatewayService/CallTool', { name: 'notes__sleep', arguments: '{}' });
  const page = await browser.open(t, hub);
  const target = (text) => concern(page, text).getByRole('link').getAttribute('href');
  assert.equal(await target('1 call waits for approval'), '#/approvals');
  assert.equal(await target('wiki has changed its definitions'), '#/servers/wiki?tab=changes');
  assert.equal(await target('crasher has failed'), '#/servers/crasher?tab=logs');
  await assertShownAsText(concern(page, 'crasher'), 'crash');
  await hub.cli(['review', 'wiki', '--accept']);
  await concern(page, 'wiki').waitFor({ state: 'detached' });
});

test('a failed server is restarted from the overview', async (t) => {
  const mended = await addScripted(hub, 'mended', { tools: [tool('get_page')] });
  t.after(() => hub.cli(['remove', 'mended']));
  await hub.cli(['stop', 'mended']);
  const script = mended.change({});
  writeFileSync(script, 'not JSON');
  await hub.run(['start', 'mended']);
  const page = await browser.open(t, hub);
  await concern(page, 'mended has failed').waitFor();
  mended.change({});
  await concern(page, 'mended').getByRole('button', { name: 'Restart' }).click();
  await table(page)
    .getByRole('row', { name: /^mended.* ready / })
    .waitFor();
  await concern(page, 'mended').waitFor({ state: 'detached' });
});

test("a member sees their own servers and calls, and none of an admin's controls", async (t) => {
  const page = await browser.open(t, hub, { user: 'dana' });
  await untilTexts(totals(page), ['1', '0', '0', duration, duration]);
  await table(page).getByRole('link', { name: 'notes' }).waitFor();
  assert.doesNotMatch(await page.locator('main').innerText(), /payroll|Install a server|Restart|See logs|onerror/);
  await checkLook(page, 'overview-member');
});

test('a stream that has gone silent is opened again', async (t) => {
  const page = await browser.open(t, hub);
  await page.clock.install();
  await page.reload();
  await table(page).waitFor();
  await Promise.all([page.waitForRequest(/WatchServers$/), page.clock.fastForward(60_000)]);
});

test('a hub that asks for no token says so', async (t) => {
  const open = await newHub(t).up(['--listen', '127.0.0.1:0', '--no-auth']);
  await concern(await browser.open(t, open), 'The hub asks hosts for no token').waitFor();
});

test('an audit log that cannot be written is shown until it can', async (t) => {
  const small = new SmallDiskHub();
  t.after(() => small.close());
  await (await small.mount('audit')).up();
  await small.addFixture('notes');
  const [page, api] = [await browser.open(t, small), await apiOf(small)];
  const item = concern(page, 'The audit log cannot be written');
  small.fill();
  await waitFor('the fault to be shown', () => call(api, 'notes__echo').then(() => item.isVisible()));
  small.free();
  await waitFor('the fault to go', () => call(api, 'notes__echo').then(() => item.isHidden()));
});

test('a long list comes a page at a time, and is searched as a whole', async (t) => {
  const names = await addIdleServers(hub, 60, hub.fixture('bulk').command);
  const page = await browser.open(t, hub, { route: '/?q=bulk-' });
  await untilListed(page, names.slice(0, 25));
  await page.getByRole('button', { name: 'Next page' }).click();
  await untilListed(page, names.slice(25, 50));
  await page.getByLabel('Search servers').fill('bulk-0059');
  await untilListed(page, ['bulk-0059']);
});
