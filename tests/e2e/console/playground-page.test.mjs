// The playground: picking a tool, the form made from its schema, running it, and its result.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { crc32, deflateSync } from 'node:zlib';
import { addScripted, STRING, tool } from '../confinement/support/scripted.mjs';
import { guardedHub } from '../permissions/support/callers.mjs';
import { addOpenServer, ruleDuring } from '../permissions/support/guards.mjs';
import { startHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { apiOf, newUser, tokenOf } from './support/api.mjs';
import { addressOf, checkLook, sharedBrowser } from './support/browser.mjs';
import { addHostile, assertRevealed, assertShownAsText } from './support/hostile.mjs';
import { hasFocus, tabTo } from './support/keyboard.mjs';

const object = (properties, required = []) => ({ type: 'object', properties, required });

const SEARCH = {
  ...object(
    {
      query: { type: 'string', description: 'Words to look for in the title and the body.' },
      limit: { type: 'integer', minimum: 1, default: 20 },
      price: { type: 'number' },
      state: { enum: ['open', 'closed', 7] },
      archived: { type: 'boolean', description: 'Whether to look in archived projects too.' },
      since: { type: 'string', format: 'date' },
      milestone: { anyOf: [STRING, { type: 'null' }] },
      labels: { type: 'array', items: STRING },
      author: { $ref: '#/$defs/person' },
      extra: { oneOf: [STRING, { type: 'object' }] },
      page: { type: 'integer', default: 1 },
    },
    ['query', 'page'],
  ),
  $defs: { person: object({ name: STRING, team: STRING }, ['name']) },
};
const TREE = { ...object({ name: STRING, child: { $ref: '#' }, loop: { $ref: '#/$defs/a' } }, ['child']) };
TREE.$defs = { a: { $ref: '#/$defs/b' }, b: { $ref: '#/$defs/a' } };
const numbered = (count, make) => Array.from({ length: count }, (_, at) => make(at));

function png(width, height) {
  const number = (value) => Buffer.from(value.toString(16).padStart(8, '0'), 'hex');
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    return Buffer.concat([number(data.length), body, number(crc32(body))]);
  };
  const header = Buffer.concat([number(width), number(height), Buffer.from([8, 0, 0, 0, 0])]);
  const rows = Buffer.from(numbered(height, () => [0, ...numbered(width, (x) => x)]).flat());
  const chunks = [chunk('IHDR', header), chunk('IDAT', deflateSync(rows)), chunk('IEND', Buffer.alloc(0))];
  return Buffer.concat([Buffer.from('89504e470d0a1a0a', 'hex'), ...chunks]).toString('base64');
}

/** A tenth of a second of silence: 8 kHz, 8 bits, one channel. */
const WAV = Buffer.concat([
  Buffer.from('524946464403000057415645666d74201000000001000100401f0000401f0000010008006461746120030000', 'hex'),
  Buffer.alloc(800, 128),
]).toString('base64');

const REPORT = {
  content: [
    { type: 'text', text: 'Three issues were closed this week.' },
    { type: 'text', text: '{"id":12345678901234567890}' },
    { type: 'image', mimeType: 'image/png', data: png(240, 60) },
    { type: 'audio', mimeType: 'audio/wav', data: WAV },
    { type: 'resource', resource: { uri: 'file:///notes.txt', text: 'The notes of the week.' } },
    { type: 'resource_link', uri: 'https://example.com/report', name: 'The whole report' },
  ],
  structuredContent: { closed: 3 },
};

let fx;
let issues;
const hub = guardedHub(async () => {
  const tools = [
    tool('get_issues', { description: 'Finds issues by their words, state and author.', inputSchema: SEARCH }),
    tool('get_tree', { inputSchema: TREE }),
    tool('get_wide', {}, Object.fromEntries(numbered(400, (at) => [`field${at}`, STRING]))),
    tool('get_people', {}, { people: { type: 'array', items: SEARCH.$defs.person } }),
    tool('get_report', {}, {}),
    ...['close_issue', 'delete_issue', 'move_issue'].map((name) => tool(name)),
  ];
  [fx, issues] = await Promise.all([
    addOpenServer(hub, 'fx'),
    addScripted(hub, 'issues', { tools, replies: { get_report: { result: REPORT } } }),
    addHostile(hub, 'hostile', { settings: { default: 'allow' } }),
    newUser(hub, 'dana'),
  ]);
});
const browser = sharedBrowser();

const open = (t, name, options) => browser.open(t, hub, { route: `/playground?tool=${name}`, ...options });
const button = (page, name) => page.getByRole('button', { name, exact: true });
const field = (page, name) => page.getByLabel(name, { exact: true });
const resultOf = (page) => page.getByRole('region', { name: 'Result' });
const outcome = (page, word) => resultOf(page).locator('.badge').getByText(word, { exact: true }).waitFor();

/** Runs the tool, and returns the text of the arguments that the page sent. */
async function run(page) {
  const [sent] = await Promise.all([page.waitForRequest(/CallTool$/), button(page, 'Run').click()]);
  return sent.postDataJSON().arguments;
}

test('by keyboard alone a tool is found, filled in and run, and its messages and record are at hand', async (t) => {
  const page = await open(t, '');
  await page.getByRole('link', { name: 'fx__echo' }).waitFor();
  await checkLook(page, 'playground-start');
  await page.keyboard.press('/');
  await page.keyboard.type('fx__ech');
  await page.getByRole('link', { name: 'fx__sleep' }).waitFor({ state: 'detached' });
  await page.keyboard.press('Enter');
  await page.getByText('Returns its text.', { exact: true }).waitFor();
  await tabTo(field(page, 'text'));
  await page.keyboard.type('one\ntwo');
  await page.keyboard.press('Control+Enter');
  await outcome(page, 'ok');
  assert.equal(await resultOf(page).locator('pre').innerText(), 'one\ntwo');
  assert.equal(fx.calls('echo').length, 1);

  await tabTo(page.getByRole('tab', { name: 'Content' }));
  await page.keyboard.press('ArrowRight');
  assert.match(await page.getByRole('group', { name: 'Request' }).innerText(), /"method": "tools\/call"/);
  assert.match(await page.getByRole('group', { name: 'Response' }).innerText(), /"text": "one\\ntwo"/);
  await checkLook(page, 'playground-messages');
  const [record] = await (await apiOf(hub)).collect('AuditService/ReadAudit', { tool: 'fx__echo', limit: 1 });
  assert.equal(
    await page.getByRole('link', { name: 'Audit record' }).getAttribute('href'),
    `#/audit?call=${record.call}`,
  );
});

test('the form sends what was typed, and nothing for what was left alone', async (t) => {
  const page = await open(t, 'issues__get_issues');
  await field(page, 'price').fill('1,5');
  await button(page, 'Run').click();
  await page.getByText('This is required.').waitFor();
  await page.getByText('Write a number').waitFor();
  await waitFor('the first fault to have the focus', () => hasFocus(field(page, 'query')));
  assert.equal(issues.calls('get_issues').length, 0);

  await field(page, 'query').fill('crash "at" start');
  await field(page, 'price').fill('12345678901234567890.10');
  assert.equal(await run(page), '{"page":1,"price":12345678901234567890.10,"query":"crash \\"at\\" start"}');
  await outcome(page, 'ok');

  await field(page, 'price').fill('');
  await field(page, 'state').selectOption({ label: '7' });
  await field(page, 'archived').selectOption('false');
  await field(page, 'since').fill('2026-01-31');
  await field(page, 'Send milestone as null').check();
  for (const label of ['bug', 'stale', 'urgent']) {
    await button(page, 'Add item to labels').click();
    await page.keyboard.type(label);
  }
  await button(page, 'Remove labels 2').click();
  await button(page, 'Fill in author').click();
  await page.keyboard.type('dana');
  await field(page, 'extra').fill('{"a": [1]}');
  await run(page);
  const expected = { page: 1, query: 'crash "at" start', state: 7, archived: false, since: '2026-01-31' };
  Object.assign(expected, { milestone: null, labels: ['bug', 'urgent'], author: { name: 'dana' }, extra: { a: [1] } });
  await outcome(page, 'ok');
  assert.deepEqual(issues.calls('get_issues')[1].params.arguments, expected);
  await checkLook(page, 'playground-form');

  await field(page, 'archived').selectOption({ label: 'Not set' });
  await button(page, 'Leave out author').click();
  await field(page, 'query').fill('');
  const emptied = await run(page);
  assert.doesNotMatch(emptied, /archived|author/);
  assert.equal(JSON.parse(emptied).query, '');
});

test('JSON survives a visit to the form, also where it does not fit the schema', async (t) => {
  const page = await open(t, 'issues__get_issues');
  const [form, json] = ['Form', 'JSON'].map((name) => page.getByRole('radio', { name }));
  const text = field(page, 'Arguments as JSON');
  await json.click();
  for (const [wrong, fault] of [
    ['{"query":', /JSON/],
    ['{"a":1,"a":2}', /no key twice/],
  ]) {
    await text.fill(wrong);
    await form.click();
    await page.getByRole('alert').getByText(fault).waitFor();
    assert.ok(await json.isChecked());
  }
  await checkLook(page, 'playground-json');

  const exact =
    '{"9":1e400,"query":"\\u00e9\\r\\n","__proto__":{"x":1,"x":2},"page":1.0,"limit":"ten","since":"",' +
    '"state":"other","labels":["a",5,null],"author":{"name":"dana","age":-0.10},"milestone":null,"price":[]}';
  await text.fill(exact);
  await form.click();
  assert.equal(await field(page, 'limit').inputValue(), '"ten"');
  await field(page, 'name').fill('Dana');
  await json.click();
  assert.equal((await text.inputValue()).replace(/\s/g, ''), exact.replace('dana', 'Dana'));
});

test('a recursive schema unfolds on request, and a huge one in parts', async (t) => {
  const page = await open(t, 'issues__get_tree');
  await button(page, 'Fill in child').waitFor();
  assert.equal(await field(page, 'name').count(), 4);
  assert.equal(await field(page, 'loop').first().getAttribute('placeholder'), 'JSON');
  await button(page, 'Fill in child').click();
  await field(page, 'name').nth(7).waitFor();
  await button(page, 'Fill in child').click();
  assert.match(await field(page, 'child').inputValue(), /"child"/);

  await page.getByRole('link', { name: 'issues__get_wide' }).click();
  await page.getByText('350 fields not shown').waitFor();
  await button(page, 'Show more fields').click();
  await field(page, 'field99').fill('last');
  assert.equal(await run(page), '{"field99":"last"}');

  // So many items are edited as JSON, where no field can be marked as missing.
  await page.getByRole('link', { name: 'issues__get_people' }).click();
  await button(page, 'Add item to people').waitFor();
  await page.getByRole('radio', { name: 'JSON' }).click();
  await field(page, 'Arguments as JSON').fill(JSON.stringify({ people: numbered(51, () => ({})) }));
  await page.getByRole('radio', { name: 'Form' }).click();
  await button(page, 'Run').click();
  await page.getByRole('alert').getByText('A value is missing').waitFor();
});

test('text, JSON, images, audio, resources and structured content are each shown as what they are', async (t) => {
  const page = await open(t, 'issues__get_report');
  assert.equal(await run(page), '{}');
  const result = resultOf(page);
  await waitFor('the image', () => result.getByRole('img').evaluate((image) => image.naturalWidth === 240));
  await waitFor('the audio', () => result.locator('audio').evaluate((audio) => audio.duration > 0));
  const shown = await result.innerText();
  for (const part of ['"id": 12345678901234567890', 'notes of the week', 'https://example.com/report', '"closed": 3'])
    assert.ok(shown.includes(part), part);
  assert.deepEqual(await result.getByRole('link').allInnerTexts(), ['Audit record']);
  await checkLook(page, 'playground-result');
  const [saved] = await Promise.all([page.waitForEvent('download'), button(result, 'Save').first().click()]);
  assert.equal(saved.suggestedFilename(), 'result.png');
});

test('cancelling a run reaches the server, and a run that loses its answer may have been carried out', async (t) => {
  const page = await open(t, 'fx__hold');
  await run(page);
  await waitFor('the call to arrive', () => fx.calls('hold').length === 1);
  await button(page, 'Cancel').click();
  await page.getByText('You cancelled the call').waitFor();
  await waitFor('the cancellation', () => fx.received('notifications/cancelled').length === 1);
  assert.ok(await hasFocus(button(page, 'Run')));

  await page.route(/CallTool$/, (route) => route.abort());
  await run(page);
  await page.getByText('No answer came').waitFor();
});

test("the hub's question is answered with no, once or always", async (t) => {
  const page = await open(t, 'issues__close_issue');
  const dialog = page.getByRole('dialog', { name: 'Approve this call?' });
  await field(page, 'id').fill('41');
  await run(page);
  await dialog.getByText('"41"').waitFor();
  await checkLook(page, 'playground-question');
  await page.keyboard.press('Escape');
  await outcome(page, 'refused');
  assert.equal(issues.calls('close_issue').length, 0);

  for (const choice of ['Run once', 'Always for this tool']) {
    await run(page);
    await button(dialog, choice).click();
    await outcome(page, 'ok');
  }
  await page.getByText('allow', { exact: true }).waitFor();
  await run(page);
  await waitFor('a run without a question', () => issues.calls('close_issue').length === 3);
});

test("a member is offered only their tools, and a call for another's approval leads to the inbox", async (t) => {
  await ruleDuring(t, hub, 'deny', 'issues__delete_issue', '--user', 'dana');
  await ruleDuring(t, hub, 'ask', 'issues__move_issue', '--approver', 'leads');
  const page = await open(t, 'issues__delete_issue', { user: 'dana' });
  await page.getByText('No such tool').waitFor();
  await page.getByRole('link', { name: 'issues__move_issue' }).click();
  assert.equal(await page.getByRole('link', { name: 'issues__delete_issue' }).count(), 0);
  await field(page, 'id').fill('42');
  await run(page);
  await outcome(page, 'pending');
  await checkLook(page, 'playground-pending');
  await page.getByRole('link', { name: 'Open Approvals' }).click();
  await page.getByRole('article', { name: 'issues__move_issue' }).waitFor();
  assert.equal(issues.calls('move_issue').length, 0);
  await page.goBack();
  assert.equal(await field(page, 'id').inputValue(), '42');

  await button(page, 'Account: dana').click();
  await button(page, 'Sign out').click();
  await page.getByLabel('API token').fill(await tokenOf(hub, 'dana'));
  await button(page, 'Sign in').click();
  await button(page, 'Account: dana').waitFor();
  await page.goto(addressOf(hub, '/playground?tool=issues__move_issue'));
  assert.equal(await field(page, 'id').inputValue(), '');
});

test("a server's texts stay text in the form, the result, the errors and the messages", async (t) => {
  const page = await open(t, 'hostile__show');
  await assertShownAsText(
    page,
    'tool-description',
    'property-name',
    'property-title',
    'property-description',
    'default',
    'choice',
  );
  await run(page);
  await assertShownAsText(
    resultOf(page),
    'result',
    'audio-type',
    'link-name',
    'link-description',
    'embedded',
    'key',
    'value',
  );
  await assertRevealed(resultOf(page));
  assert.equal(await resultOf(page).locator('img, audio').count(), 0);
  await checkLook(page, 'playground-hostile');
  await page.getByRole('tab', { name: 'Messages' }).click();
  await assertShownAsText(resultOf(page), 'log', 'progress');

  for (const [name, ...labels] of [
    ['fail', 'failure'],
    ['reject', 'error', 'error-data'],
  ]) {
    await page.goto(addressOf(hub, `/playground?tool=hostile__${name}`));
    await page.getByRole('heading', { name: `hostile__${name}` }).waitFor();
    await run(page);
    await outcome(page, 'error');
    await assertShownAsText(resultOf(page), ...labels);
  }
});

test('a hub without tools says so, and one with many is never asked for all of them', async (t) => {
  const own = await startHub(t);
  const page = await browser.open(t, own, { route: '/playground' });
  await page.getByText('No tools to call').waitFor();
  await checkLook(page, 'playground-empty');

  await page.goto(addressOf(own, '/approvals'));
  const needle = tool('get_forecast', { description: 'Tells the weather.' });
  await addScripted(own, 'big', { tools: [...numbered(300, (at) => tool(`get_item_${at}`)), needle] });
  const requests = [];
  page.on('request', (sent) => sent.url().endsWith('/ListTools') && requests.push(sent.postDataJSON()));
  await page.goto(addressOf(own, '/playground'));
  await page.getByRole('button', { name: 'big 301' }).click();
  await page.getByText('Search to find 201 more tools').waitFor();
  await button(page, 'All servers').click();
  await page.getByRole('searchbox').fill('weather');
  await page.getByRole('link', { name: 'big__get_forecast' }).click();
  await page.getByText('Tells the weather.').waitFor();
  assert.ok(requests.length > 0 && requests.every(({ server, search, limit }) => server || (search && limit)));
});
