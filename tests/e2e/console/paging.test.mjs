// Pagers at their ends: the keyboard's focus, and a last page whose rows go.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub } from '../support/hub.mjs';
import { addIdleServers, apiOf, newUser } from './support/api.mjs';
import { sharedBrowser } from './support/browser.mjs';
import { hasFocus } from './support/keyboard.mjs';

let api, servers;
const hub = sharedHub(async () => {
  api = await apiOf(hub);
  servers = await addIdleServers(hub, 51, hub.fixture('bulk').command);
});
const browser = sharedBrowser();

const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const pager = (page, name) => page.getByRole('group', { name, exact: true });

test("a pager's button keeps the focus on the last and the first page, and does nothing there", async (t) => {
  const page = await browser.open(t, hub);
  const [previous, next] = [button(page, 'Previous page'), button(page, 'Next page')];
  const pressToEnd = async (end, range) => {
    await page.keyboard.press('Enter');
    await page.getByText(range).waitFor();
    await page.keyboard.press('Enter');
    assert.deepEqual([await end.isDisabled(), await hasFocus(end)], [true, true]);
    assert.ok(await page.getByText(range).isVisible());
  };
  await next.click();
  await page.getByText('26–50 of 51').waitFor();
  await pressToEnd(next, '51–51 of 51');
  await page.keyboard.press('Shift+Tab');
  await page.keyboard.press('Enter');
  await page.getByText('26–50 of 51').waitFor();
  await pressToEnd(previous, '1–25 of 51');
});

test("when the rows of the grid's last page go, it shows the page before", async (t) => {
  const page = await browser.open(t, hub, { route: '/permissions' });
  const next = button(pager(page, 'Rows'), 'Next page');
  await next.click();
  await button(page, servers[25]).waitFor();
  await next.click();
  await button(page, servers[50]).waitFor();
  await api.call('ServerService/RemoveServer', { name: servers[50] });
  await page.getByText('26–50 of 50').waitFor();
  assert.deepEqual(await page.getByRole('rowheader').allInnerTexts(), servers.slice(25, 50));
  assert.ok(await hasFocus(next));
});

test("when the users of the grid's last page go, it shows the page before", async (t) => {
  const users = Array.from({ length: 7 }, (_, at) => `zz-${at}`);
  for (const name of users) await newUser(hub, name);
  const page = await browser.open(t, hub, { route: '/permissions' });
  await button(pager(page, 'Columns'), 'Next page').click();
  await page.getByRole('columnheader', { name: users[6] }).waitFor();
  await hub.cli(['user', 'remove', users[6]]);
  await page.getByRole('columnheader', { name: users[0] }).waitFor();
  assert.deepEqual((await page.getByRole('columnheader').allInnerTexts()).slice(2), users.slice(0, 6));
});
