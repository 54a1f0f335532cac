// The inbox of calls that wait for a person.
import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { addScripted, tool } from '../confinement/support/scripted.mjs';
import { addRule, guardedHub } from '../permissions/support/callers.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { waitFor } from '../support/wait.mjs';
import { apiOf, newUser } from './support/api.mjs';
import { checkLook, PHONE, sharedBrowser, WIDE } from './support/browser.mjs';
import { assertShownAsText, hostile } from './support/hostile.mjs';
import { hasFocus, tabTo } from './support/keyboard.mjs';

let admin;
let dana;
let host;
let rule;
let shop;
const hub = guardedHub(async () => {
  shop = await addScripted(hub, 'shop', { tools: ['update_order', 'delete_order'].map((name) => tool(name)) });
  rule = await addRule(hub, 'ask', 'shop__delete_order', '--approver', 'leads');
  [admin, dana] = [await apiOf(hub), await newUser(hub, 'dana')];
  await newUser(hub, 'lee', { groups: ['leads'] });
  host = await hub.host('modern', { token: await hub.token('cursor', '--user', 'dana') });
});
const browser = sharedBrowser();

const waiting = async () => (await admin.collect('ApprovalService/ListApprovals'))[0].approvals;
afterEach(async () => {
  for (const { id } of await waiting()) await admin.call('ApprovalService/Reject', { id });
});

/** Puts a call in the queue, before anybody watches it. */
const enqueue = (name, json, caller = dana) =>
  caller.call('GatewayService/CallTool', { name: `shop__${name}`, arguments: json });
const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const cardWith = (page, text) => page.getByRole('article').filter({ hasText: text });

async function open(t, options) {
  const page = await browser.open(t, hub, { route: '/approvals', ...options });
  await page.getByText(/calls? (are )?waiting/).waitFor();
  return page;
}

test("a host's call arrives in the empty inbox, and runs when it is approved by keyboard", async (t) => {
  const page = await open(t);
  await checkLook(page, 'approvals-empty');
  const call = host.sendCall('shop__update_order', { id: 'A-1042', status: 'shipped' });
  const card = page.getByRole('article', { name: 'shop__update_order' });
  await card.waitFor();
  assert.match(
    await card.innerText(),
    /write.+"id": "A-1042".+dana.+cursor.+default.+caller or an admin.+in (24 h|1 day)/s,
  );
  await page.getByRole('link', { name: 'Approvals 1 pending' }).waitFor();
  assert.equal(shop.calls().length, 0);

  await tabTo(button(card, 'Approve'));
  await page.keyboard.press('Enter');
  assert.equal((await call.result()).content[0].text, 'update_order');
  await card.getByText('You approved it').waitFor();
  await waitFor('the focus to stay with the request', () => hasFocus(card.getByRole('status')));
  await button(page, 'Clear finished').click();
  await page.getByText('appears here at once').waitFor();
});

test('a rejection tells the caller its reason', async (t) => {
  const page = await open(t);
  const id = freshMark();
  const call = host.sendCall('shop__update_order', { id });
  await tabTo(button(page, 'Reject…'));
  await page.keyboard.press('Enter');
  await page.getByLabel('Reason').waitFor();
  await page.keyboard.type('That order is already paid');
  await checkLook(page, 'approvals-reject');
  await page.keyboard.press('Enter');
  assert.match((await call.result()).content[0].text, /rejected it.+That order is already paid/);
  await page.getByText('You rejected it').waitFor();
  assert.ok(!JSON.stringify(shop.calls()).includes(id));
});

for (const [layout, viewport] of Object.entries({ wide: WIDE, phone: PHONE })) {
  test(`no arrival or departure moves a button or the focus, ${layout}`, async (t) => {
    const [first, second, third] = [freshMark(), freshMark(), freshMark()];
    for (const id of [first, second]) await enqueue('update_order', JSON.stringify({ id }));
    const page = await open(t, { viewport });
    const approve = button(cardWith(page, second), 'Approve');
    await approve.focus();
    // In the page, and not in the window, where the browser's scroll anchoring could hide a shift.
    const place = () => approve.evaluate((element) => [element.offsetLeft, element.offsetTop]);
    const before = await place();

    host.sendCall('shop__update_order', { id: third });
    await cardWith(page, third).waitFor();
    await admin.call('ApprovalService/Reject', { id: (await waiting())[0].id });
    await cardWith(page, first).getByText('It was answered elsewhere').waitFor();
    assert.equal(await button(cardWith(page, first), 'Approve').count(), 0);
    assert.deepEqual(await place(), before);
    assert.ok(await hasFocus(approve));
  });
}

test('each sees what is theirs, and why they cannot approve it', async (t) => {
  await enqueue('delete_order', '{"id":"A-1043","refund":12345678901234567890.10}');
  await enqueue('update_order', '{"id":"of the owner","note":"Leave it at the door."}', admin);
  const owner = await open(t);
  await cardWith(owner, 'A-1043').getByText('You cannot approve this call. It needs someone in leads.').waitFor();
  await checkLook(owner, 'approvals-full');
  const ruleLink = (page) => page.getByRole('link', { name: rule });
  assert.equal(await ruleLink(owner).getAttribute('href'), `#/permissions?tab=rules&search=${rule}`);

  const caller = await open(t, { user: 'dana' });
  await caller.getByText('You cannot approve your own call').waitFor();
  assert.deepEqual([await caller.getByRole('article').count(), await button(caller, 'Approve').count()], [1, 0]);

  const lead = await open(t, { user: 'lee' });
  assert.match(
    await lead.getByRole('article').innerText(),
    new RegExp(`12345678901234567890\\.10.+${rule}.+leads`, 's'),
  );
  assert.equal(await ruleLink(lead).count(), 0);
  await button(lead, 'Approve').click();
  await caller.getByText('It was answered elsewhere').waitFor();
  assert.equal((await enqueue('delete_order', '{"id":"A-1043","refund":12345678901234567890.10}')).outcome, 'ok');
  await checkLook(owner, 'approvals-ended');
});

test('hostile arguments stay text, and nothing in them is invisible', async (t) => {
  await enqueue('update_order', JSON.stringify({ [hostile('key')]: hostile('value') }));
  const page = await open(t);
  await assertShownAsText(page, 'key', 'value');
  assert.match(
    await page.getByRole('group', { name: 'Arguments' }).innerText(),
    /report\\u202egnp\.exe.+pay\\u200bpal/,
  );
  await button(page, 'Reject…').click();
  await page.getByLabel('Reason').fill(hostile('reason'));
  await assertShownAsText(page.getByRole('dialog'), 'reason');
});

test('arguments that are not shown whole come with a warning, and a second question', async (t) => {
  await enqueue('update_order', JSON.stringify({ id: 'x'.repeat(300_000) }));
  const page = await open(t);
  await page.getByText('These are not all of the arguments').waitFor();
  await button(page, 'Approve').click();
  const anyway = button(page.getByRole('dialog'), 'Approve anyway');
  await anyway.waitFor();
  await checkLook(page, 'approvals-shortened');
  assert.equal((await waiting()).length, 1);
  await anyway.click();
  await page.getByText('You approved it').waitFor();

  await button(page, 'Clear finished').click();
  const call = host.sendCall('shop__update_order', { id: 'harmless '.repeat(500), refund: 'everything' });
  await button(page, 'Approve').click();
  await page.getByRole('dialog').getByText('"everything"').waitFor();
  assert.equal((await waiting()).length, 1);
  await button(page.getByRole('dialog'), 'Approve').click();
  assert.equal((await call.result()).content[0].text, 'update_order');
});

test('a long queue is shown in parts, the oldest first', async (t) => {
  for (let at = 0; at < 22; at++) await enqueue('update_order', `{"id":"order ${at}"}`);
  const page = await open(t);
  await page.getByText('2 newer calls not shown').waitFor();
  await button(page, 'Show more').click();
  await page.getByRole('article').nth(21).waitFor();
  assert.match(await page.getByRole('article').first().innerText(), /"order 0"/);
});

test('a request that nobody answers is marked as expired', async (t) => {
  await hub.configure({ 'approval-ttl': '3s' });
  t.after(() => hub.configure({ 'approval-ttl': '24h' }));
  // She may not approve it, so her watching does not keep the call waiting.
  const page = await open(t, { user: 'dana' });
  await enqueue('delete_order', JSON.stringify({ id: freshMark() }));
  await page.getByText('It expired without an answer').waitFor();
  assert.equal(
    await page
      .getByRole('article')
      .getByRole('button', { name: /Reject/ })
      .count(),
    0,
  );
});
