// Where the hub may listen. A hub that is given an address beyond loopback has a network with only loopback in it.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { OfflineDesk } from '../hosts/support/offline-desk.mjs';
import { Admin } from '../packages/support/admin.mjs';
import { makeAuthority } from '../support/certificates.mjs';
import { newHub } from '../support/hub.mjs';
import { occupyPort } from '../support/ports.mjs';
import { CODES, LOCAL, newLaptop, savePair, setting } from './support/team.mjs';

const EVERYWHERE = '0.0.0.0:0';

describe('beyond loopback', () => {
  const hub = new OfflineDesk();
  const authority = makeAuthority(hub.dir, 'company');
  // The kernel connects this address to loopback, but a hub that is bound to 127.0.0.1 does not get it.
  const files = savePair(hub.dir, authority.issue(`${LOCAL},IP:127.0.0.2`));
  before(() => hub.start());
  after(() => hub.close());

  test('config set refuses an address without TLS', async () => {
    for (const pair of [`listen=${EVERYWHERE}`, `admin-listen=${EVERYWHERE}`, 'listen=[::]:7450'])
      assert.match(await hub.fails(['config', 'set', pair]), /TLS[^]*tls-proxy/);
  });

  test('up refuses an address without TLS, and --no-auth with or without, and stores nothing', async () => {
    const stored = await hub.cli(['config', 'get']);
    await hub.down();
    for (const [flags, message] of [
      [['--listen', EVERYWHERE], /TLS[^]*tls-proxy/],
      [setting({ 'admin-listen': EVERYWHERE }), /TLS[^]*tls-proxy/],
      [['--no-auth', '--listen', EVERYWHERE, ...setting(files)], /--no-auth/],
      [['--no-auth', ...setting({ 'tls-proxy': 'on' })], /--no-auth/],
      [['--no-auth', ...setting({ 'public-url': 'https://hub.example.test' })], /--no-auth/],
      [setting({ 'tls-cert': files['tls-cert'] }), /tls-key/],
      [setting({ 'max-depth': 100, 'no-such-key': 1 }), /no-such-key/],
    ])
      assert.match(await hub.fails(['up', ...flags]), message);
    await hub.up([]);
    assert.equal(await hub.cli(['config', 'get']), stored);
  });

  test('with TLS both listeners serve, and TLS cannot be taken away', async () => {
    await hub.down();
    await hub.up(['--listen', EVERYWHERE, ...setting({ ...files, 'admin-listen': EVERYWHERE })]);
    assert.match(hub.endpoint, /^https:\/\/127\.0\.0\.1:\d+\/mcp$/);
    const login = ['login', `https://127.0.0.2:${new URL(hub.endpoint).port}`, '--as', 'team', '--ca', authority.file];
    const input = await hub.token('laptop', '--scope', 'api');
    assert.equal((await hub.json(login, { input })).role, 'admin');
    assert.match(await hub.fails(['config', 'unset', 'tls-cert', 'tls-key']), /TLS/);
  });

  test('with tls-proxy=on it serves without TLS, and that setting cannot be taken away', async () => {
    await hub.down();
    await hub.up(setting({ 'tls-cert': '', 'tls-key': '', 'tls-proxy': 'on' }));
    assert.match(hub.endpoint, /^http:\/\/127\.0\.0\.1:\d+\/mcp$/);
    assert.match(await hub.fails(['config', 'unset', 'tls-proxy']), /TLS/);
    assert.match(await hub.fails(['config', 'set', 'tls-proxy=off']), /TLS/);
  });

  test('login sends no token over plain HTTP', async () => {
    const { status, stderr } = await hub.run(['login', 'http://hub.example.test', '--as', 'plain'], { input: 'any' });
    assert.notEqual(status, 0);
    assert.match(stderr, /https/);
  });
});

test("public-url is the endpoint, and its host is accepted", async (t) => {
  const hub = await newHub(t).up();
  const [local, host] = [hub.endpoint, await hub.host('modern')];
  const statusFor = async (name) => (await host.send('tools/list', {}, { headers: { host: name } }).finished()).status;
  assert.equal(await statusFor('hub.example.test'), 403);
  for (const url of ['hub.example.test', 'http://hub.example.test', 'https://hub.example.test/hub', 'ftp://localhost'])
    assert.match(await hub.fails(['config', 'set', `public-url=${url}`]), /public-url/);

  await hub.configure({ 'public-url': 'https://hub.example.test' });
  assert.equal((await hub.json(['status'])).endpoint, 'https://hub.example.test/mcp');
  assert.equal(hub.endpoint, local);
  assert.deepEqual([await statusFor('hub.example.test'), await statusFor('other.example.test')], [200, 403]);
});

test('on loopback the admin listener needs no TLS, but still a token, even with --no-auth', async (t) => {
  const hub = await newHub(t).up(['--listen', '127.0.0.1:0', '--no-auth', '--set', 'admin-listen=127.0.0.1:0']);
  const admin = new Admin(await hub.status(), { remote: true });
  const { code } = await admin.send('mcphub.v1.HubService/Ping', Buffer.alloc(0)).finally(() => admin.close());
  assert.equal(code, CODES.unauthenticated);
  const token = await hub.token('laptop', '--scope', 'api');
  assert.equal((await newLaptop(t, hub).login(token, { url: hub.endpoint, ca: null })).endpoint, hub.endpoint);
});

test('a hub with --no-auth takes no setting that says it is reached from elsewhere', async (t) => {
  const hub = await newHub(t).up(['--listen', '127.0.0.1:0', '--no-auth']);
  for (const pair of ['tls-proxy=on', 'public-url=https://hub.example.test'])
    assert.match(await hub.fails(['config', 'set', pair]), /--no-auth/);
});

test("an admin port that is taken fails the start and is not kept, and the endpoint's is refused", async (t) => {
  const { port, release } = await occupyPort();
  t.after(release);
  const hub = newHub(t);
  const stderr = await hub.fails(['up', '--listen', '127.0.0.1:0', '--set', `admin-listen=127.0.0.1:${port}`]);
  assert.ok(stderr.includes(port), stderr);
  assert.equal((await (await hub.up()).status()).adminAddress, '');
  assert.match(await hub.fails(['config', 'set', `admin-listen=${new URL(hub.endpoint).host}`]), /admin-listen/);
});
