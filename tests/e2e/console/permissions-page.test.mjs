// The Permissions page: the grid, Explain, the list of rules, and the editor with its preview.
import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { addScripted, tool } from '../confinement/support/scripted.mjs';
import { clearRules, guardedHub } from '../permissions/support/callers.mjs';
import { addIdleServers, apiOf, newUser } from './support/api.mjs';
import { addressOf, checkLook, sharedBrowser } from './support/browser.mjs';
import { addHostile, assertShownAsText, hostile } from './support/hostile.mjs';
import { tabTo } from './support/keyboard.mjs';

let api, dana;
const hub = guardedHub(async () => (api = await apiOf(hub)));
const browser = sharedBrowser();

const button = (scope, name) => scope.getByRole('button', { name, exact: true });
const field = (scope, name) => scope.getByLabel(name, { exact: true });
const addRule = async (rule, lifetime) => (await api.call('RuleService/AddRule', { rule, lifetime })).rule;
const storedRules = async () => (await api.call('RuleService/ListRules')).rules;
const storedTexts = async () => (await storedRules()).map(({ text }) => text);
const previewed = (page, text) => field(page, 'Text of the rule').getByText(text, { exact: true }).waitFor();
const decided = (page, word) => field(page, 'Answer').locator('dd .badge').getByText(word, { exact: true }).waitFor();

async function open(t, route, { rules = [], ...options } = {}) {
  await clearRules(hub);
  const added = [];
  for (const rule of rules) added.push(await addRule(rule));
  return [await browser.open(t, hub, { route: `/permissions${route}`, ...options }), ...added];
}

async function save(page) {
  await button(page, 'Save rule').click();
  await page.getByRole('table', { name: 'Rules' }).waitFor();
}

test('a new hub has no servers and no rules', async (t) => {
  const [page] = await open(t, '');
  await page.getByText('No servers yet').waitFor();
  await checkLook(page, 'permissions-empty');
  await page.getByRole('tab', { name: 'Rules' }).click();
  await page.getByText('No rules yet').waitFor();
  await page.getByRole('link', { name: 'New rule' }).click();
  await page.getByText('Name a target').waitFor();
  assert.ok(await button(page, 'Save rule').isDisabled());
  await checkLook(page, 'permissions-editor-empty');
});

const RULES = [
  { kind: 'allow', target: 'files', risks: ['write'], groups: ['dev'] },
  { kind: 'deny', target: 'files__write_file', unless: ['path under /srv/docs'] },
  { kind: 'deny', target: 'files__delete_file', exceptGroups: ['dev'] },
  { kind: 'ask', target: '*', risks: ['money', 'exec'], approvers: ['leads'] },
  { kind: 'deny', target: 'orders', clients: ['console'], users: ['support'] },
  { kind: 'limit', target: 'orders', rate: '100/1h' },
];

describe('with servers and users', () => {
  before(async () => {
    const path = { path: { type: 'string' } };
    const files = ['get_file', 'write_file', 'create_folder', 'delete_file'].map((name) => tool(name, {}, path));
    await addScripted(hub, 'files', { tools: files });
    await addScripted(hub, 'orders', { tools: [tool('get_order'), tool('refund_order')] });
    dana = await newUser(hub, 'dana', { groups: ['dev'] });
    await newUser(hub, 'support');
    for (const file of ['/srv/docs/a', '/etc/a']) {
      await dana.call('GatewayService/CallTool', {
        name: 'files__get_file',
        arguments: JSON.stringify({ path: file }),
      });
    }
  });

  test('the grid leads from a server to its tools, and from a cell to its reason', async (t) => {
    const [page] = await open(t, '', { rules: RULES });
    await button(page, 'support, orders: 1 allow, 1 ask').waitFor();
    await checkLook(page, 'permissions-servers');
    await field(page, 'Client').selectOption('console');
    await button(page, 'support, orders: deny').waitFor();
    await field(page, 'Client').selectOption('');

    await page.getByRole('button', { name: /^dana, files:/ }).click();
    await button(page, 'support, files__delete_file: deny').waitFor();
    assert.match(page.url(), /server=files/);
    assert.equal(
      await button(page, 'dana, files__create_folder: allow').locator('.permissions-marks').innerText(),
      'allow',
    );
    await checkLook(page, 'permissions-tools');

    await page.getByRole('button', { name: /^dana, files__write_file: .*depending on the arguments/ }).click();
    await field(page, 'Arguments').fill('{"path":"/etc/passwd"}');
    await page.getByText("the condition 'path under /srv/docs' does not hold").first().waitFor();
    await decided(page, 'deny');
    await checkLook(page, 'permissions-explain');
    await field(page, 'Arguments').fill('{"path":"/srv/docs/a"}');
    await page.getByText('Does not apply').first().waitFor();
    await field(page, 'Arguments').fill('{"path":5}');
    await page.getByText('refused before any rule sees them').waitFor();
    await field(page, 'Arguments').fill('{');
    await page.getByText('This is not JSON').waitFor();
    await field(page, 'Arguments').fill('');

    // As in the grid, no choice of client is not the console's own.
    await field(page, 'Tool, prompt or resource').fill('orders__get_order');
    await field(page, 'User').selectOption('support');
    await decided(page, 'allow');
    await field(page.getByRole('dialog'), 'Client').selectOption('console');
    await decided(page, 'deny');
    await field(page, 'Tool, prompt or resource').fill('orders__absent');
    await page.getByText('there is no tool, prompt or resource').waitFor();
  });

  test('a rule is removed after its replay', async (t) => {
    const [page, allow] = await open(t, '?tab=rules', {
      rules: [{ kind: 'allow', target: 'files__get_file' }, ...RULES],
    });
    await hub.configure({ default: 'deny' }, 'files');
    t.after(() => hub.cli(['config', 'unset', '--server', 'files', 'default']));
    await page.getByText('path under /srv/docs').waitFor();
    await checkLook(page, 'permissions-rules');
    await button(page, `Remove rule ${allow.id}`).click();
    await page.getByText('2 of 2 recorded calls would be decided differently').waitFor();
    await checkLook(page, 'permissions-remove');
    assert.equal((await storedRules()).length, RULES.length + 1);
    await button(page, 'Remove').click();
    await button(page, `Remove rule ${allow.id}`).waitFor({ state: 'detached' });
    assert.ok(!(await storedTexts()).includes(allow.text));
  });

  test('a new rule shows its text, warnings, cells, reason and replay before it is stored', async (t) => {
    const [page] = await open(t, '?rule=new');
    await page.getByRole('radio', { name: 'Deny' }).check();
    await field(page, 'Target').fill('files__get_file');
    await field(page, 'Groups').fill('dev, interns');
    await field(page, 'Unless').fill('path under /srv/docs');
    const text = "deny files__get_file --group dev --group interns --unless 'path under /srv/docs'";
    await previewed(page, text);
    await page.getByText("nobody is in the group 'interns'").waitFor();
    await page.getByText('1 cell changes on this page').waitFor();
    await page.getByText('1 of 2 recorded calls would be decided differently').waitFor();
    assert.match(await field(page, 'Replayed calls').innerText(), /\/etc\/a.*dana.*allow.*deny/s);
    await checkLook(page, 'permissions-editor');

    await page.getByRole('button', { name: /^dana, files__get_file: .*changed from allow$/ }).click();
    await field(page, 'Arguments').fill('{"path":"/etc/a"}');
    await page.getByText('does not hold').first().waitFor();
    await decided(page, 'deny');
    await page.getByText('now allow').waitFor();
    await page.keyboard.press('Escape');
    assert.deepEqual(await storedTexts(), []);
    await save(page);
    assert.deepEqual(await storedTexts(), [text]);
  });

  test('only what has been previewed can be saved', async (t) => {
    const [page] = await open(t, '?rule=new&server=files');
    await previewed(page, 'allow files');
    const { promise: released, resolve: release } = Promise.withResolvers();
    await page.route('**/AddRule', (route) => released.then(() => route.continue()));
    await field(page, 'Target').fill('orders');
    assert.ok(await button(page, 'Save rule').isDisabled());
    release();
    await previewed(page, 'allow orders');
    await field(page, 'When').fill('nonsense');
    await page.getByRole('alert').waitFor();
    assert.ok(await button(page, 'Save rule').isDisabled());
    assert.equal(await field(page, 'Text of the rule').count(), 0);
  });

  test('the editor has every kind and field', async (t) => {
    const [page] = await open(t, '');
    const who = { Users: 'dana', Groups: 'dev', Clients: 'cli', 'Except users': 'support', 'Except groups': 'hr' };
    const cases = [
      [
        'Ask',
        { ...who, Approvers: 'leads', When: 'a in 1,2\nb > 1' },
        ['money'],
        "ask files --user dana --group dev --client cli --except-user support --except-group hr --risk money --when 'a in 1,2' --when 'b > 1' --approver leads",
      ],
      ['Deny', { Resources: ' file:///a,b/* \n' }, [], "deny files --resource 'file:///a,b/*'"],
      ['Limit', { Rate: '10/m', 'Expires after': '1h' }, [], 'limit files 10/1m'],
      ['Once', { Within: '30d', Keys: 'path, id' }, [], 'once files --within 30d --key id --key path'],
      [
        'Redact',
        { Fields: 'a.b', Patterns: '[a-z]{1,2}' },
        ['card'],
        "redact files --field a.b --pattern '[a-z]{1,2}' --kind card",
      ],
    ];
    for (const [kind, texts, boxes, text] of cases) {
      await page.goto(addressOf(hub, '/permissions?rule=new&server=files'));
      await page.getByRole('radio', { name: kind }).check();
      for (const [label, value] of Object.entries(texts)) await field(page, label).fill(value);
      for (const label of boxes) await field(page, label).check();
      await previewed(page, text);
      if (kind === 'Redact') await checkLook(page, 'permissions-editor-guard');
      await save(page);
    }
    const stored = await storedRules();
    assert.deepEqual(
      stored.map(({ text }) => text),
      cases.map((each) => each[3]),
    );
    assert.deepEqual(
      stored.filter(({ expires }) => expires).map(({ kind }) => kind),
      ['limit'],
    );
  });

  test('an edit adds the new rule before it removes the old, and keeps its expiry', async (t) => {
    const [page, same] = await open(t, '?tab=rules', { rules: [RULES[0]] });
    await button(page, `Edit rule ${same.id}`).click();
    await save(page);
    assert.deepEqual(await storedTexts(), [same.text]);

    const old = await addRule({ kind: 'deny', target: 'orders', users: ['dana'] }, '2h');
    await page.goto(addressOf(hub, `/permissions?rule=${old.id}`));
    await page.reload();
    await field(page, 'Users').fill('support');
    await button(page, 'dana, orders__get_order: allow; changed from deny').waitFor();
    await button(page, 'support, orders__get_order: deny; changed from allow').waitFor();
    await page.route('**/RemoveRule', (route) => route.abort(), { times: 1 });
    await button(page, 'Save rule').click();
    await page.getByText('the old one is still in force').waitFor();
    assert.deepEqual(await storedTexts(), [same.text, old.text, 'deny orders --user support']);
    await save(page);
    const [, edited, ...more] = await storedRules();
    assert.deepEqual([edited.text, more], ['deny orders --user support', []]);
    assert.ok(Math.abs(Date.parse(edited.expires) - Date.parse(old.expires)) < 60_000, edited.expires);

    await page.goto(addressOf(hub, '/permissions?rule=new&server=orders'));
    await page.getByRole('radio', { name: 'Deny' }).check();
    await field(page, 'Users').fill('support');
    await field(page, 'Expires after').fill('1m');
    await page.getByText('Saving gives it the new expiry').waitFor();
    await page.getByRole('radio', { name: 'Allow' }).check();
    for (const [label, value] of Object.entries({ Target: 'files', Users: '', Groups: 'dev' }))
      await field(page, label).fill(value);
    await field(page, 'write').check();
    await page.getByText('it stays in force when this one ends').waitFor();
  });

  test('the grid and the editor work by keyboard', async (t) => {
    const [page] = await open(t, '');
    const { keyboard } = page;
    await tabTo(button(page, 'files'));
    await keyboard.press('ArrowDown');
    await keyboard.press('Enter');
    await tabTo(page.getByRole('button', { name: /^get_order/ }));
    for (const key of ['ArrowDown', 'End', 'Enter']) await keyboard.press(key);
    await decided(page, 'ask');
    assert.equal(await field(page, 'Tool, prompt or resource').inputValue(), 'orders__refund_order');
    await keyboard.press('Escape');
    await page.locator('[title="support, orders__refund_order: ask"]:focus').waitFor();

    await tabTo(page.getByRole('link', { name: 'New rule' }));
    await keyboard.press('Enter');
    await page.locator('[type=radio]:focus').waitFor();
    await keyboard.press('ArrowRight');
    await previewed(page, 'ask orders');
    await tabTo(button(page, 'Save rule'));
    await keyboard.press('Enter');
    await page.getByRole('table', { name: 'Rules' }).waitFor();
    assert.deepEqual(await storedTexts(), ['ask orders']);
  });

  test('a member has their own column, Explain and their own consents', async (t) => {
    const [page] = await open(t, '', { rules: [RULES[0]], user: 'dana' });
    for (const caller of [dana, api]) {
      await caller.call('GatewayService/CallTool', { name: 'orders__refund_order', approval: { choice: 'tool' } });
    }
    await page.goto(addressOf(hub, '/permissions?rule=new&server=orders'));
    await page.reload();
    await button(page, 'dana, orders__refund_order: allow').click();
    await decided(page, 'allow');
    assert.equal(await field(page, 'User').count(), 0);
    await page.keyboard.press('Escape');
    assert.deepEqual(await page.getByRole('columnheader').allInnerTexts(), ['Tool', 'dana']);
    assert.equal(await page.getByText('New rule').count(), 0);

    await page.getByRole('tab', { name: 'Consents' }).click();
    await page.getByText('orders__refund_order').waitFor();
    await checkLook(page, 'permissions-member');
    await page.getByRole('button', { name: /^(Remove|Edit) rule/ }).click();
    await button(page, 'Remove').click();
    await page.getByText('No consents').waitFor();
    assert.equal((await storedRules()).filter(({ kind }) => kind === 'consent').length, 1);
  });
});

test('the text of a rule is quoted for a shell', async () => {
  const rule = { kind: 'redact', target: 'files', patterns: ['x{1,2}'] };
  const { id, text } = (await api.call('RuleService/AddRule', { rule, dryRun: true })).rule;
  // Stored rules have this id, which is of the text without those quotes.
  assert.equal(id, 'ec7ead36');
  assert.equal(text, "redact files --pattern 'x{1,2}'");
});

test('hostile names, conditions and arguments stay text', async (t) => {
  await addHostile(hub);
  await api.call('GatewayService/CallTool', {
    name: 'hostile__show',
    arguments: JSON.stringify({ note: hostile('argument') }),
  });
  const when = [`note == ${JSON.stringify(hostile('condition'))}`];
  const rules = [
    { kind: 'deny', target: 'hostile', when },
    { kind: 'deny', target: `hostile__${hostile('target')}` },
    { kind: 'deny', target: 'hostile', resources: [hostile('resource')] },
  ];
  const [page, rule] = await open(t, '?tab=rules', { rules });
  await assertShownAsText(page, 'condition', 'target', 'resource');
  await checkLook(page, 'permissions-hostile');
  await button(page, `Edit rule ${rule.id}`).click();
  await assertShownAsText(field(page, 'Text of the rule'), 'condition');
  await assertShownAsText(page.getByRole('region', { name: 'Replay' }), 'argument');
  await page.getByRole('button', { name: /^dana, hostile__show/ }).click();
  await assertShownAsText(field(page, 'Answer'), 'condition');
  await page.goto(addressOf(hub, `/permissions?${new URLSearchParams({ server: hostile('server') })}`));
  await page.getByRole('alert').waitFor();
  await assertShownAsText(page, 'server');
});

test('many servers, users and rules come a page at a time', async (t) => {
  await clearRules(hub);
  const numbers = (count) => Array.from({ length: count }, (_, at) => String(at).padStart(2, '0'));
  const file = [
    `[groups]\ncrowd = ${JSON.stringify(numbers(60).map((at) => `user-${at}`))}\nleads = ["user-07", "user-57"]`,
    ...numbers(1000).map((at) => `[[rules]]\nkind = "deny"\ntarget = "bulk-${at.padStart(4, '0')}"`),
  ].join('\n');
  await api.collect('ConfigService/Apply', { file: Buffer.from(file).toString('base64'), callerDirectory: hub.dir });
  await addIdleServers(hub, 1000, hub.fixture('bulk').command);
  const page = await browser.open(t, hub, { route: '/permissions' });
  const headers = () => page.getByRole('columnheader').allInnerTexts();
  await page.getByText('1–25 of 1,003').waitFor();
  assert.deepEqual([await page.getByRole('rowheader').count(), (await headers()).length], [25, 8]);
  await button(field(page, 'Rows'), 'Next page').click();
  await button(field(page, 'Columns'), 'Next page').click();
  await button(page, 'user-05, bulk-0025: no tools').waitFor();
  await field(page, 'Search servers').fill('E');
  await button(page, 'orders').waitFor();
  await checkLook(page, 'permissions-many');
  await field(page, 'Search users and groups').fill('leads');
  await page.getByRole('columnheader', { name: 'user-57' }).waitFor();
  assert.deepEqual(await headers(), ['Server', 'user-07', 'user-57']);

  await page.getByRole('tab', { name: 'Rules' }).click();
  await page.getByText('1–50 of 1,000').waitFor();
  await field(page, 'Search rules').fill('bulk-000');
  await page.getByText('1–50 of 1,000').waitFor({ state: 'detached' });
  assert.equal(await page.getByRole('button', { name: /^Remove rule/ }).count(), 10);
});
