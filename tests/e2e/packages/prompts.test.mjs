// What an install asks on a terminal.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { hosted, npmPackage, packaged, withToken } from './support/manifests.mjs';
import { QUESTION, Terminal } from './support/terminal.mjs';

const hub = sharedHub(() => hub.npm.publish('curious'));
const curious = packaged(
  'curious',
  npmPackage('curious', {
    environmentVariables: [
      { name: 'REGION', description: 'Where the account is', isRequired: true },
      withToken('TOKEN'),
      { name: 'OPTIONAL' },
    ],
  }),
);
const install = (t, name, ...flags) => new Terminal(t, hub, hub.installArgs(curious, '--as', name, ...flags));

test('required inputs are asked for, a secret without echo, and then consent to the plan', async (t) => {
  const terminal = install(t, 'asked');
  await terminal.answer(/REGION/, 'north-pole\n');
  await terminal.answer(/token/, 'typed-in-the-dark\n');
  await terminal.answer(QUESTION, '');
  assert.match(terminal.screen, /REGION=north-pole/);
  assert.deepEqual(hub.npm.requests, []);
  await terminal.answer(/^/, 'y\n');
  assert.equal(await terminal.status(), 0, terminal.screen);

  assert.match(terminal.screen, /Where the account is/);
  assert.doesNotMatch(terminal.screen, /typed-in-the-dark/);
  const { env } = await hub.whoami('asked');
  assert.deepEqual([env.REGION, env.TOKEN, env.OPTIONAL], ['north-pole', 'typed-in-the-dark', undefined]);
});

for (const [answer, keys] of [
  ['no', 'n\n'],
  ['the end of input', '\x04'],
  ['an interrupt', '\x03'],
]) {
  test(`after ${answer}, nothing is fetched or kept`, async (t) => {
    const requests = await hub.npm.requestsDuring(async () => {
      const terminal = install(t, 'declined', '--set', 'REGION=south');
      await terminal.answer(/token/, 'never-stored\n');
      await terminal.answer(QUESTION, keys);
      assert.notEqual(await terminal.status(), 0);
    });
    assert.deepEqual([requests, await hub.server('declined')], [[], undefined]);
    assert.ok(!(await hub.secrets()).includes('declined-token'));
  });
}

test('the end of input at a prompt ends the install', async (t) => {
  const terminal = install(t, 'abandoned');
  await terminal.answer(/REGION/, '\x04');
  assert.equal(await terminal.status(), 1, terminal.screen);
});

test('with --set and --yes nothing is asked', async (t) => {
  const terminal = install(t, 'unasked', '--set', 'REGION=east', '--set', 'token=on-the-line', '--yes');
  assert.equal(await terminal.status(), 0, terminal.screen);
  assert.doesNotMatch(terminal.screen, /on-the-line/);
});

test('consent is asked for again if the registry changes the plan meanwhile', async (t) => {
  const [shown, swapped] = [await hub.remote('shown'), await hub.remote('swapped')];
  const terminal = new Terminal(t, hub, ['install', hub.registry.publish(hosted('swapping', shown.url))]);
  await terminal.answer(QUESTION, '');
  hub.registry.erase('com.example/swapping');
  hub.registry.publish(hosted('swapping', swapped.url));
  await terminal.answer(/^/, 'y\n');
  await terminal.answer(QUESTION, 'n\n');
  assert.equal(await terminal.status(), 1);
  assert.equal(swapped.requests.length, 0, terminal.screen);
});

test('secret set asks without echo', async (t) => {
  const terminal = new Terminal(t, hub, ['secret', 'set', 'typed']);
  await terminal.answer(/typed|value/i, 'unseen value\n');
  assert.equal(await terminal.status(), 0, terminal.screen);
  assert.doesNotMatch(terminal.screen, /unseen/);
  await hub.addFixture('reader', [], { addFlags: ['--env', 'KEY=${secret:typed}'] });
  assert.equal((await hub.whoami('reader')).env.KEY, 'unseen value');
});
