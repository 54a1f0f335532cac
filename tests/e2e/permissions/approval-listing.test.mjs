// Which requests the queue holds and lists, and how a person is shown them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { addListing, addRule, addUser, clearRules, definition, listApprovals, verdictOf } from './support/callers.mjs';
import { dev, find, fresh, hub, idIn, ops, queue, write, WRITE } from './support/queue.mjs';

test("a user's 101st request is refused, and other users' are not", async () => {
  const flooder = await addUser(hub, 'flooder');
  const results = await Promise.all(Array.from({ length: 101 }, () => flooder.host.call(WRITE, fresh())));
  assert.deepEqual(results.map((result) => verdictOf({ result })).sort(), [...Array(100).fill('pending'), 'refused']);
  await queue(ops.host, fresh());
  await hub.cli(['user', 'remove', 'flooder']);
});

test('huge arguments are shown shortened, and approved whole', async () => {
  const args = { body: 'x'.repeat(2 << 20), ...fresh() };
  const id = await queue(dev.host, args);
  const { arguments: shown } = await find(id);
  assert.ok(shown.length < 300_000 && shown.includes(args.path));
  await hub.cli(['approve', id]);
  assert.equal(await write(dev.host, { ...args, body: `${args.body.slice(1)}y` }), 'pending');
  assert.equal(await write(dev.host, args), 'ok');
});

test('every key of huge arguments is shown, also after a flood of small values or of space', async () => {
  const args = { rows: Array(200_000).fill(1), ...fresh(), force: true };
  const shown = JSON.parse((await find(await queue(dev.host, args))).arguments);
  assert.deepEqual({ ...shown, rows: args.rows }, args);
  const spaced = await queue(dev.host, `{"path":"/spaced",${' '.repeat(300_000)}"force":true}`);
  assert.equal((await find(spaced)).arguments, '{"path":"/spaced","force":true}');
});

test("an argument's invisible characters are shown as escapes", async () => {
  const { arguments: shown } = await find(await queue(dev.host, { path: '\u00e9\u200b\u202e\u{e0041}' }));
  assert.equal(shown, '{"path":"\u00e9\\u200b\\u202e\\udb40\\udc41"}');
});

test("an argument's control characters never reach the approver's terminal", async () => {
  await queue(dev.host, { path: 'before\u001b[2J\u009b2J\u202e\rafter' });
  const text = await hub.cli(['approvals']);
  assert.match(text, /before.*after/);
  assert.doesNotMatch(text, /[^\P{Cc}\n\t]|\u202e/u);
});

test('a request is listed only while its call would be put to a person', async () => {
  const [host, args] = [await hub.host('modern', { token: dev.token }), fresh()];
  const SAVE = 'fleeting__save_file';
  await addListing(hub, 'fleeting', [definition('save_file', { path: { type: 'string' } })]);
  const id = await queue(host, args, SAVE);
  const isListedUnder = async (...rule) => {
    await addRule(hub, ...rule);
    const isListed = (await find(id)) !== undefined;
    await clearRules(hub);
    return isListed;
  };
  assert.equal(await isListedUnder('allow', SAVE), false);
  assert.equal(await isListedUnder('deny', 'fleeting', '--client', 'ide'), false);
  assert.equal(await isListedUnder('allow', SAVE, '--when', `path == ${args.path}`), false);
  assert.equal(await isListedUnder('allow', SAVE, '--unless', `path == ${args.path}`), true);
  assert.equal(await isListedUnder('allow', SAVE, '--user', 'ops'), true);
  assert.equal(await isListedUnder('ask', SAVE, '--approver', 'leads'), true);
  assert.ok(await find(id));
  await hub.cli(['remove', 'fleeting']);
  assert.equal(await find(id), undefined);
});

test('the command line speaks to a person, where a host is told what to pass on', async () => {
  const [host, args] = [await hub.host('modern', { token: dev.token }), fresh()];
  const call = () => hub.fails(['call', WRITE, JSON.stringify(args)]);
  assert.match(textOf(await host.call(WRITE, args)), /Tell the user to run `mcphub approve \w+`/);
  const pending = await call();
  assert.match(pending, /Please run `mcphub approve \w+`/);
  await hub.cli(['reject', idIn(pending)]);
  const rejected = await call();
  assert.match(rejected, /rejected it\.$/m);
  await addRule(hub, 'deny', WRITE, '--when', `path == ${args.path}`);
  assert.match(textOf(await host.call(WRITE, args)), /denied.*tell the user/);
  const denied = await call();
  assert.match(denied, /it is denied/);
  for (const text of [pending, rejected, denied]) assert.doesNotMatch(text, /the user/);
});

test('the request for a read is hidden by a rule on its URI, unless that was too long to keep', async () => {
  await hub.addFixture('pages', ['--template', 'pages://doc/{id}']);
  await addRule(hub, 'ask', 'pages', '--resource', '*.key');
  const request = async (name) => idIn(await hub.fails(['read', `pages://doc/${name}.key`]));
  const [short, long] = [await request('a'), await request('a'.repeat(8300))];
  const areListed = async () => [Boolean(await find(short)), Boolean(await find(long))];
  assert.deepEqual(await areListed(), [true, true]);
  await addRule(hub, 'deny', 'pages');
  assert.deepEqual(await areListed(), [false, true]);
});

test('requests that no longer wait give way when their user has no room left', async () => {
  const host = await hub.host('modern', { token: (await addUser(hub, 'busy')).token });
  for (let count = 0; count < 100; count++) await queue(host, fresh());
  assert.match(textOf(await host.call('files__delete_file', fresh())), /100 calls of this user/);
  await addRule(hub, 'allow', WRITE);
  assert.ok(await find(await queue(host, fresh(), 'files__delete_file')));
  await clearRules(hub);
  assert.equal((await listApprovals(hub)).filter(({ user }) => user === 'busy').length, 100);
});
