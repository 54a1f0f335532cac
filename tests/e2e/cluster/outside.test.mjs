// What each node gets from outside the cluster: packages, and the tokens of OAuth logins.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, afterEach, before, describe, test } from 'node:test';
import { DeadEnd, sendJson } from '../packages/support/loopback.mjs';
import { isTarball, Npm } from '../packages/support/npm.mjs';
import { filesUnder } from '../support/files.mjs';
import { textOf } from '../support/hosts.mjs';
import { NpmRegistry } from '../support/npm-registry.mjs';
import { waitFor } from '../support/wait.mjs';
import { bearerOf, Gate, perAccount } from '../team/support/upstream-hub.mjs';
import { isTokenRequest, UpstreamProvider } from '../team/support/upstream-provider.mjs';
import { authorizationLink, callbackOf, codeOn, follow, startAuthorize } from '../team/support/upstream-user.mjs';
import { assertRunsOn, instanceOf, verdict, via, waitForVerdict } from './support/calls.mjs';
import { Cluster } from './support/cluster.mjs';

const cluster = new Cluster();
const { nodes } = cluster;
const [a, b, c] = nodes;
const [npm, deadEnd, provider] = [new Npm(join(cluster.dir, 'npm')), new DeadEnd(), new UpstreamProvider()];

let user;
before(async () => {
  await Promise.all([npm, deadEnd, provider].map((standIn) => standIn.listen()));
  for (const { env, dir } of nodes) {
    for (const name of Object.keys(env)) if (/^npm_/i.test(name)) delete env[name];
    Object.assign(env, deadEnd.env, npm.env, { npm_config_cache: join(dir, 'npm-cache') });
  }
  await cluster.up();
  [user] = await cluster.residents(c);
});
afterEach(() => cluster.whole());
after(async () => {
  await cluster.close().finally(() => Promise.all([npm, deadEnd, provider].map((standIn) => standIn.stop())));
  assert.deepEqual(deadEnd.targets, [], 'something was bound for another host');
});

describe('a package', () => {
  function hasFiles({ home }, server) {
    const folder = join(home, 'packages', server);
    return existsSync(folder) && readdirSync(folder).some((name) => name.startsWith('1.0.0'));
  }
  const versionAt = async (node) => (await instanceOf(via(node, user.host), 'pinned')).env.PACKAGE_VERSION;
  async function waitForVersion(version) {
    for (const node of nodes)
      await waitFor(`${version} at ${node.name}`, async () => (await versionAt(node)) === version);
  }

  test('is installed by each node itself, at the pinned version also by one that was down', async () => {
    npm.publish('pinned', '1.0.0');
    await c.down();
    await a.cli(['install', 'npm:pinned', '--as', 'pinned', '--yes']);
    await a.configure({ placement: 'any' }, 'pinned');
    await waitFor('the package on a node that nobody has called', () => hasFiles(b, 'pinned'));
    npm.publish('pinned', '2.0.0');
    await cluster.whole();
    for (const node of nodes) {
      const instance = await instanceOf(via(node, user.host), 'pinned');
      assertRunsOn(node, instance);
      assert.equal(instance.env.PACKAGE_VERSION, '1.0.0');
    }
    assert.equal(npm.requests.filter(isTarball).length, 3);
  });

  test('is updated, rolled back and removed on all nodes through any', async () => {
    await b.cli(['update', 'pinned', '--yes']);
    await waitForVersion('2.0.0');
    await c.cli(['rollback', 'pinned']);
    await waitForVersion('1.0.0');
    await a.cli(['remove', 'pinned', '--yes']);
    await waitFor('its files to go', () => !nodes.some((node) => hasFiles(node, 'pinned')));
  });

  test('has the same dependencies on a node that installs it after they have a newer version', async (t) => {
    const families = await new NpmRegistry().start();
    t.after(() => families.close());
    npm.intercept = ({ path }, response) => response.writeHead(302, { location: families.url + path }).end();
    t.after(() => (npm.intercept = undefined));
    families.publish('leaf', '1.0.0', { bin: undefined });
    families.publish('family', '1.0.0', { dependencies: { leaf: '^1.0.0' } });
    await Promise.all([b.down(), c.down()]);
    await a.cli(['install', 'npm:family', '--as', 'family', '--yes']);
    families.publish('leaf', '1.1.0', { bin: undefined });
    await cluster.whole();
    assertRunsOn(c, await instanceOf(via(a, user.host), 'family'));
    await waitFor('the package on the second node', () => hasFiles(b, 'family'));
    const leaves = filesUnder(join(c.home, 'packages/family')).filter((file) => file.endsWith('/leaf/package.json'));
    assert.deepEqual(leaves.map((file) => JSON.parse(readFileSync(file)).version), ['1.0.0']);
    await a.cli(['remove', 'family', '--yes']);
  });

  test('that a node cannot install is a fault in cluster status, until it can', async (t) => {
    t.after(() => (npm.intercept = undefined));
    npm.publish('scarce');
    await c.down();
    await a.cli(['install', 'npm:scarce', '--as', 'scarce', '--yes']);
    await waitFor('the package on the second node', () => hasFiles(b, 'scarce'));
    npm.intercept = (request, response) => isTarball(request) && sendJson(response, 404, { error: 'Not found' });
    await cluster.whole();
    assert.match((await a.waitForNode(c, ({ faults }) => faults.length > 0)).faults.join(), /scarce/);
    await waitFor('a warning', async () => /^warning: .*scarce/m.test((await b.run(['cluster', 'status'])).stderr));
    assert.deepEqual((await a.viewOf(b)).faults, []);
    assert.equal(await verdict(via(a, user.host), 'scarce__echo'), 'error');

    npm.intercept = undefined;
    await waitForVerdict('ok', user.host, 'scarce__echo');
    assertRunsOn(c, await instanceOf(user.host, 'scarce'));
    await a.waitForNode(c, ({ faults }) => faults.length === 0);
  });
});

describe('an OAuth login', () => {
  let gate;
  before(async () => {
    gate = new Gate(await cluster.remote('wiki', [], { transport: perAccount(['--era', 'modern']) }), provider);
    await a.configure({ 'public-url': new URL(cluster.endpoint).origin, 'oauth-confirm': 'off' });
    await a.cli(['add', 'wiki', '--url', gate.remote.url]);
    await a.configure({ 'health-interval': '1h', 'risk.echo': 'read' }, 'wiki');
  });

  /** Signs in at the provider, and takes its redirect to `node`, as the balancer might. */
  async function landOn(node, link, account) {
    const callback = new URL(await callbackOf(`${link}&account=${account}`));
    assert.equal(callback.origin, new URL(cluster.endpoint).origin);
    return follow(Object.assign(callback, { host: node.address }));
  }

  async function assertSignedIn(account) {
    for (const node of nodes) await waitForVerdict('ok', via(node, user.host), `wiki__of_${account}`);
  }

  test('ends for the command that waits on one node when its callback lands on another', async (t) => {
    const running = await startAuthorize(t, a, ['wiki'], user.as);
    const page = await landOn(b, running.link, 'first');
    assert.equal(page.status, 200, page.text);
    await waitFor('authorize to end', () => running.child.exitCode !== null);
    assert.equal((await running.done).status, 0, running.stderr);
    await assertSignedIn('first');
  });

  test('is confirmed on a third node', async () => {
    await a.configure({ 'oauth-confirm': 'on' });
    const page = await landOn(c, await authorizationLink(b, 'wiki', user.as), 'second');
    await a.cli(['authorize', 'wiki', '--code', codeOn(page, 'wiki')], user.as);
    await assertSignedIn('second');
  });

  test('is refreshed once when all nodes need that at the same moment', async () => {
    const [refreshes, calls] = [provider.refreshes.length, gate.remote.posts('tools/call').length];
    const sent = () => gate.remote.posts('tools/call').slice(calls);
    provider.revokeAccessTokens();
    const hold = provider.hold(isTokenRequest);
    const exchanges = nodes.map((node) => via(node, user.host).sendCall('wiki__echo', { text: node.name }));
    await hold.reached();
    await waitFor('each node to have been turned away', () => sent().length >= 3);
    await Promise.all(nodes.map((node) => node.status()));
    hold.release();

    assert.deepEqual((await Promise.all(exchanges.map((exchange) => exchange.result()))).map(textOf), ['a', 'b', 'c']);
    assert.equal(provider.refreshes.length, refreshes + 1);
    assert.deepEqual(sent().slice(3).map(bearerOf), Array(3).fill(provider.issued.at(-1).access_token));
  });

  test('is not refreshed without etcd, where the new token could not be kept, and so survives', async () => {
    const refreshes = provider.refreshes.length;
    await cluster.etcd.kill();
    assert.equal(await verdict(via(a, user.host), 'wiki__echo'), 'ok');
    provider.revokeAccessTokens();
    assert.equal(await verdict(user.host, 'wiki__echo'), 'error');
    assert.equal(provider.refreshes.length, refreshes);
    await cluster.whole();
    await assertSignedIn('second');
    assert.equal(provider.refreshes.length, refreshes + 1);
  });
});
