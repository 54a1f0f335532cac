// The audit page: filters, the live tail, pages, a record's detail, the chain and export.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
import { recordsOf } from '../permissions/support/audit-log.mjs';
import { guardedHub } from '../permissions/support/callers.mjs';
import { addOpenServer, freshMark } from '../permissions/support/guards.mjs';
import { startHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { apiOf, newUser } from './support/api.mjs';
import { addressOf, checkLook, originOf, sharedBrowser } from './support/browser.mjs';
import { addHostile, assertRevealed, assertShownAsText, hostile } from './support/hostile.mjs';
import { hasFocus, tabTo } from './support/keyboard.mjs';

const BULK = 110;

let admin;
const call = (caller, name, args) =>
  caller.call('GatewayService/CallTool', { name, arguments: JSON.stringify(args), withMessages: true });
const echoMany = async (from, to, word) => {
  for (let at = from; at < to; at++) await call(admin, 'fx__echo', { text: `${word} ${at}` });
};

const hub = guardedHub(async () => {
  await addOpenServer(hub, 'fx', [], { risks: { echo: 'read' } });
  await addHostile(hub, 'hostile', { settings: { default: 'allow' } });
  admin = await apiOf(hub);
  await echoMany(0, BULK, 'bulk');
  await hub.cli(['deny', 'fx__echo', '--when', 'text == forbidden']);
  const dana = await newUser(hub, 'dana');
  const host = await hub.host('modern', { token: await hub.token('cursor', '--user', 'dana') });
  await host.call('fx__echo', { text: 'from the editor' });
  await call(dana, 'fx__echo', { text: 'forbidden' });
  await call(dana, 'fx__fail', { text: 'Größe' });
  const exact = '{"ms":0,"id":12345678901234567890,"password":"not for the log"}';
  await admin.call('GatewayService/CallTool', { name: 'fx__sleep', arguments: exact });
});
const browser = sharedBrowser();

const open = (t, query = '', options = {}) => browser.open(t, hub, { route: `/audit${query}`, ...options });
const button = (page, name) => page.getByRole('button', { name, exact: true });
const field = (page, name) => page.getByRole('search').getByLabel(name, { exact: true });
const rowsOf = (page) => page.locator('tbody tr');

/** Waits until the rows are of calls with exactly these texts, in this order. */
async function shows(page, texts) {
  let shown;
  await waitFor(
    () => `the rows ${texts}, and not ${shown}`,
    async () => {
      shown = (await rowsOf(page).allInnerTexts()).map((row) => /"text":"(.*?)"/.exec(row)?.[1]);
      return isDeepStrictEqual(shown, texts);
    },
  );
}
const countdown = (word, from, count) => Array.from({ length: count }, (_, at) => `${word} ${from - at}`);

test('each filter narrows the records, and is kept in the address', async (t) => {
  const page = await open(t);
  await page.getByText('The newest 50 entries').waitFor();
  await checkLook(page, 'audit-full');
  await button(page, 'More filters').click();
  await field(page, 'User').fill('dana');
  await field(page, 'Kind').selectOption('call');
  await shows(page, ['Größe', 'forbidden', 'from the editor']);
  for (const [label, value, expected] of [
    ['Client', 'cursor', ['from the editor']],
    ['Tool', 'fx__f*', ['Größe']],
    ['Server', 'hostile', []],
    ['Search records', 'EDITOR', ['from the editor']],
  ]) {
    await field(page, label).fill(value);
    await shows(page, expected);
    await field(page, label).fill('');
  }
  await field(page, 'Decision').selectOption('deny');
  await shows(page, ['forbidden']);
  await field(page, 'Decision').selectOption('');
  await field(page, 'Outcome').selectOption('error');
  await Promise.all([
    page.waitForRequest((sent) => sent.postData()?.includes('"since":"1h"')),
    field(page, 'Time').selectOption('1h'),
  ]);
  assert.equal(page.url(), addressOf(hub, '/audit?user=dana&kind=call&outcome=error&since=1h'));
  await page.reload();
  await shows(page, ['Größe']);
  assert.equal(await field(page, 'User').inputValue(), 'dana');

  await field(page, 'Client').fill('nobody');
  await page.getByText('No records match').waitFor();
  await checkLook(page, 'audit-empty');
  await button(page, 'Clear filters').click();
  await page.getByText('The newest 50 entries').waitFor();
});

test('older pages follow each other without a gap, and no read is unbounded', async (t) => {
  const page = await open(t, '', { route: '/approvals' });
  const reads = [];
  page.on('request', (sent) => sent.url().endsWith('/ReadAudit') && reads.push(sent.postDataJSON()));
  await page.goto(addressOf(hub, '/audit?text=bulk&since=30d'));
  await shows(page, countdown('bulk', BULK - 1, 50));
  await button(page, 'Older').click();
  await shows(page, countdown('bulk', BULK - 51, 50));
  await button(page, 'Older').click();
  await shows(page, countdown('bulk', 9, 10));
  assert.ok(await button(page, 'Older').isDisabled());
  await page.keyboard.press('Tab');
  assert.ok(await hasFocus(button(page, 'Back to live')));
  await checkLook(page, 'audit-older');
  await button(page, 'Newer').click();
  await shows(page, countdown('bulk', BULK - 51, 50));
  await button(page, 'Back to live').click();
  await shows(page, countdown('bulk', BULK - 1, 50));
  assert.deepEqual(new Set(reads.map(({ limit }) => limit)), new Set([51]));
});

test('the tail is live, stands still while paused, and stays bounded', async (t) => {
  const word = freshMark();
  const [page, witness] = [await open(t, `?text=${word}`), await open(t, `?text=${word}`)];
  await page.getByText('No records match').waitFor();
  await echoMany(0, 2, word);
  await shows(page, countdown(word, 1, 2));
  await button(page, 'Pause').click();
  await page.getByText('Paused').waitFor();
  await echoMany(2, 55, word);
  await shows(witness, countdown(word, 54, 50));
  await shows(page, countdown(word, 1, 2));
  await button(page, 'Resume').click();
  await shows(page, countdown(word, 54, 50));
});

test("by keyboard a record opens, with its exact arguments, its hashes and its call's other record", async (t) => {
  const [last] = await admin.collect('AuditService/ReadAudit', { tool: 'fx__sleep' });
  const page = await open(t, '?tool=fx__sleep');
  const row = button(page, 'fx__sleep');
  await tabTo(row);
  await page.keyboard.press('Enter');
  const dialog = page.getByRole('dialog', { name: 'fx__sleep' });
  const intent = dialog.getByRole('button', { name: 'about to be carried out' });
  await intent.waitFor();
  const shown = await dialog.innerText();
  for (const part of [
    '"id": 12345678901234567890',
    'masked or cut',
    'slept',
    last.hash,
    last.previous,
    last.call,
    last.user,
  ])
    assert.ok(shown.includes(part), part);
  assert.ok(!shown.includes('not for the log'));
  await checkLook(page, 'audit-detail');
  await tabTo(intent);
  await page.keyboard.press('Enter');
  await dialog.getByText('call, an intent').waitFor();
  await page.keyboard.press('Escape');
  await waitFor('the focus to come back', () => hasFocus(row));

  await page.keyboard.press('Enter');
  await dialog.getByRole('link', { name: last.call }).click();
  await page.getByText('2 entries', { exact: true }).waitFor();
  assert.equal(await field(page, 'Call id').inputValue(), last.call);
});

test("a member has only their own records, and none of the admin's controls", async (t) => {
  const page = await open(t, '?server=fx', { user: 'dana' });
  await shows(page, ['Größe', 'forbidden', 'from the editor']);
  assert.equal(await page.getByRole('button', { name: /Verify|Export/ }).count(), 0);
  assert.equal(await field(page, 'User').count(), 0);
  await checkLook(page, 'audit-member');
  await page.goto(addressOf(hub, '/audit?user=lee'));
  await page.getByRole('alert').getByText('only an admin may see the records of others').waitFor();
});

test("a caller's and a server's texts stay text", async (t) => {
  await call(admin, 'hostile__fail', { text: hostile('argument') });
  await call(admin, hostile('unknown'), {});
  const page = await open(t, `?kind=call&text=${encodeURIComponent('<img')}`);
  await assertShownAsText(page, 'argument', 'unknown');
  await checkLook(page, 'audit-hostile');
  await button(page, 'hostile__fail').click();
  await assertShownAsText(page.getByRole('dialog'), 'argument', 'failure');
  await assertRevealed(page.getByRole('dialog'));
});

test('an export is a file that audit verify accepts, and one that is cut short is not saved', async (t) => {
  const page = await open(t);
  const downloads = [];
  page.on('download', (download) => downloads.push(download));
  const cutShort = async (route) => {
    const { text } = await admin.send('AuditService/ExportAudit').finished();
    await route.fulfill({ contentType: 'text/event-stream', body: text.slice(0, text.lastIndexOf('data:')) });
  };
  await page.route(/ExportAudit$/, cutShort, { times: 1 });
  await button(page, 'Export all').click();
  await page.getByRole('alert').getByText('no file was saved').waitFor();

  await button(page, 'Export all').click();
  await page.getByText(/^Exported \d+ records/).waitFor();
  await waitFor('the download', () => downloads.length > 0);
  const file = await downloads[0].path();
  assert.equal((await hub.json(['audit', 'verify', file])).intact, true);
  assert.ok(recordsOf(readFileSync(file, 'utf8')).some((record) => record.arguments?.includes('Größe')));
  assert.equal(downloads.length, 1);
});

test('after a restart the tail has no record twice, and a changed record breaks the chain', async (t) => {
  const own = await startHub(t);
  const page = await browser.open(t, own, { route: '/audit' });
  await button(page, 'Verify the chain').click();
  await page.getByText('The chain is intact').waitFor();
  await page.getByText((await own.json(['audit', 'verify'])).head).waitFor();
  await checkLook(page, 'audit-intact');

  const [first] = (await own.cli(['audit', 'export'])).split('\n');
  const listen = new URL(originOf(own)).host;
  await own.down();
  await page.getByText('Reconnecting').waitFor();
  const changed = first.replace('"user":"', '"user":"not-');
  execFileSync('ldb', [`--db=${join(own.home, 'audit')}`, 'put', `r${'1'.padStart(16, '0')}`, changed]);
  await own.up(['--listen', listen]);
  await newUser(own, 'dana');
  await button(page, 'IdentityService.AddUser').waitFor();
  const records = await (await apiOf(own)).collect('AuditService/ReadAudit');
  await page.getByText(`${records.length} entries`).waitFor();
  assert.equal(await rowsOf(page).count(), records.length);

  await button(page, 'Verify the chain').click();
  await page.getByRole('alert').getByText('The chain is broken').waitFor();
  await page.getByText((await (await apiOf(own)).call('AuditService/VerifyAudit')).fault).waitFor();
  await checkLook(page, 'audit-broken');
});
