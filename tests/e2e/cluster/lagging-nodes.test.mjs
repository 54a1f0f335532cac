// A node that has not heard what the others know. It is c, which keeps its lease while it is cut off from etcd.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, test } from 'node:test';
import { addressOf, sharedBrowser } from '../console/support/browser.mjs';
import { Admin } from '../packages/support/admin.mjs';
import { addRule, addUser } from '../permissions/support/callers.mjs';
import { waitUntilEnded } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { instanceOf, verdict, via, waitForInstance } from './support/calls.mjs';
import { sharedCluster } from './support/cluster.mjs';

let user;
const cluster = sharedCluster(
  async () => {
    await cluster.addFixture('local', ['--tool', 'ruled']);
    [user] = await cluster.residents(c);
  },
  { relayed: true },
);
const [a, b, c] = cluster.nodes;
const browser = sharedBrowser();

/** A change through c ends only once c has all that came before it. */
async function catchUp() {
  await cluster.whole();
  await waitFor('c to catch up', async () => (await c.run(['config', 'set', 'stale-limit=20m'])).status === 0);
}
afterEach(catchUp);

/** Writes a file in the data of a user's instance, and returns its path. */
async function leaveFile({ host }, server) {
  const file = join((await instanceOf(via(a, host), server)).data, 'private.txt');
  writeFileSync(file, 'mine');
  return file;
}

test('doctor finds no fault with a server whose instance is on another node', async () => {
  // The command would also look at the hosts of whoever runs the tests.
  for (const node of cluster.nodes) {
    const admin = new Admin(node);
    const { responses } = await admin.call('HubService', 'Diagnose', {}).finally(() => admin.close());
    const findings = responses.filter(({ subject }) => subject === 'server local');
    assert.deepEqual(findings.map(({ level }) => level), ['ok'], JSON.stringify(findings));
  }
});

test("a new rule holds through the other nodes for that node's sessions too", async () => {
  const host = await c.host('legacy', { token: user.token });
  assert.equal(await verdict(via(a, host), 'local__ruled'), 'ok');
  cluster.relay.cut();
  await addRule(a, 'deny', 'local__ruled');
  for (const node of [a, b]) assert.equal(await verdict(via(node, host), 'local__ruled'), 'absent');
});

test('the namesake of a removed user gets neither their process nor their files', async () => {
  const [earlier] = await cluster.residents(c);
  const [file, { pid }] = [await leaveFile(earlier, 'local'), await instanceOf(earlier.host, 'local')];
  cluster.relay.cut();
  await a.cli(['user', 'remove', earlier.name]);
  const { host } = await addUser(a, earlier.name);
  await catchUp();
  const instance = await waitForInstance(via(c, host), 'local');
  assert.notEqual(instance.pid, pid);
  assert.deepEqual([join(instance.data, 'private.txt'), existsSync(file)], [file, false]);
  await waitUntilEnded(pid);
});

test('a purge fails while data is left on it, and can be repeated', async () => {
  await cluster.addFixture('purged');
  const [file, purge] = [await leaveFile(user, 'purged'), ['remove', 'purged', '--purge', '--yes']];
  cluster.relay.cut();
  assert.match(await a.fails(purge), /node 'c'/);
  assert.equal(existsSync(file), true);
  await catchUp();
  await a.cli(purge);
  assert.equal(existsSync(file), false);
});

test('an add that fails leaves the data of a server that another node has added meanwhile', async () => {
  const [begun, over] = ['begun', 'over'].map((name) => join(cluster.dir, name));
  const script = 'touch "$0"; until [ -e "$1" ]; do sleep 0.1; done';
  const failing = c.launch(['add', 'contested', '--', '/bin/sh', '-c', script, begun, over]);
  await waitFor('the first trial to begin', () => existsSync(begun));
  await cluster.addFixture('contested');
  const file = await leaveFile(user, 'contested');
  writeFileSync(over, '');
  assert.deepEqual([(await failing.done).status, existsSync(file)], [1, true]);
});

test("the console's audit pages through the records of all nodes, and names one that is missing", async (t) => {
  const numbers = Array.from({ length: 110 }, (_, index) => 109 - index);
  for (const number of numbers.toReversed()) {
    await via(cluster.nodes[number % 3], user.host).text('local__echo', { text: `bulk ${number}` });
    const now = Date.now();
    await waitFor('the clock to move on', () => Date.now() > now);
  }
  const page = await browser.open(t, a, { route: '/audit?text=bulk' });
  const shows = (expected, shown) =>
    waitFor(
      () => `the rows ${expected}, and not ${shown}`,
      async () => {
        shown = (await page.locator('tbody tr').allInnerTexts()).map((row) => /"bulk (\d+)"/.exec(row)?.[1]);
        return shown.join() === expected.join();
      },
    );
  const older = page.getByRole('button', { name: 'Older', exact: true });
  const notice = page.getByText('Records of a node are missing');
  await shows(numbers.slice(0, 50));
  await older.click();
  await shows(numbers.slice(50, 100));
  await older.click();
  await shows(numbers.slice(100));
  assert.deepEqual([await older.isDisabled(), await notice.count()], [true, 0]);

  await c.down();
  await page.goto('about:blank');
  await page.goto(addressOf(a, '/audit?text=bulk'));
  await shows(numbers.filter((number) => number % 3 !== 2).slice(0, 50));
  await notice.waitFor();
  await page.getByText("the node 'c'").waitFor();
});
