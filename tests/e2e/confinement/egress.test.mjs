// Where a sandboxed server may connect. Every address here exists only in the test's own network namespaces.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { query } from '../permissions/support/audit-log.mjs';
import { waitFor } from '../support/wait.mjs';
import { share } from './support/home-hub.mjs';
import { IslandHub, NAME_SERVER, NEAR } from './support/island.mjs';
import { PLAIN_USER, ROOT } from './support/users.mjs';

const [WEB, DATABASE] = [80, 5432];
const PUBLIC = {
  'api.example.test': '203.0.113.10',
  'deep.eu.example.test': '203.0.113.11',
  'example.test': '203.0.113.12',
  'notexample.test': '203.0.113.13',
  'other.test': '198.51.100.7',
};
const INTERNAL = {
  'ten.example.test': '10.9.0.2',
  'office.example.test': '172.31.0.2',
  'home.example.test': '192.168.9.2',
  'link.example.test': '169.254.7.7',
  'carrier.example.test': '100.64.0.9',
};
const THIS_MACHINE = { 'loop.example.test': '127.0.0.1', 'self.example.test': NEAR };
const HOSTS = { ...PUBLIC, ...INTERNAL, ...THIS_MACHINE, 'zero.example.test': '0.0.0.0', 'six.example.test': '::1' };
const API = PUBLIC['api.example.test'];

/** A hub for a suite, with listeners on both ports of both sides, and a server that has no sandbox. */
function sharedIsland(user) {
  const hub = new IslandHub({ ...user, hosts: HOSTS, addresses: Object.values({ ...PUBLIC, ...INTERNAL }) });
  const island = { hub, listeners: [] };
  share(hub, async () => {
    for (const side of ['near', 'far']) {
      for (const port of [WEB, DATABASE]) island.listeners.push(await hub.listen(side, port));
    }
    island.free = await hub.addProwler('free');
  });
  const connections = () => island.listeners.reduce((sum, { reached }) => sum + reached.length, 0);
  const reachable = new Set();

  return Object.assign(island, {
    caged: (name, net) => hub.addProwler(name, '--sandbox', ...(net ? ['--net', net] : [])),

    /** With Node's fetch, which ignores proxy variables. */
    async fetches(server, ...hosts) {
      for (const host of hosts) assert.equal(await server.can('fetch', `http://${host}/`), HOSTS[host] ?? host);
    },

    /** Asserts that a server reaches no target, `HOST` or `HOST:PORT`, though one without a sandbox does. */
    async isKeptFrom(server, ...targets) {
      for (const target of targets) {
        const [host, port = WEB] = target.split(':');
        if (!reachable.has(target)) await island.free.can('exchange', host, Number(port));
        reachable.add(target);
        const before = connections();
        await server.cannot('exchange', host, Number(port));
        assert.equal(connections(), before, `${target} was reached`);
      }
    },
  });
}

function declareModes(island) {
  const { caged, fetches, isKeptFrom } = island;

  test('none reaches nothing but its own loopback', async () => {
    const server = await caged('none', 'none');
    await isKeptFrom(server, 'api.example.test', API, 'localhost');
    assert.equal(await server.can('talkToSelf'), 'itself');
  });

  test('public is the default, and reaches public names and addresses only', async () => {
    const server = await caged('public');
    assert.equal((await island.hub.server('public')).grants.net, 'public');
    await fetches(server, 'api.example.test', PUBLIC['other.test']);
    assert.equal(await server.can('exchange', 'other.test', DATABASE, 'plain TCP'), 'plain TCP');
    await isKeptFrom(server, 'localhost', NEAR, 'ten.example.test', INTERNAL['ten.example.test']);
  });

  test('a list reaches its hosts on their ports, and no others', async () => {
    const server = await caged('listed', `api.example.test:${WEB},ten.example.test:${DATABASE}`);
    await fetches(server, 'api.example.test');
    assert.equal(await server.can('exchange', 'ten.example.test', DATABASE, 'plain TCP'), 'plain TCP');
    await isKeptFrom(server, `api.example.test:${DATABASE}`, 'ten.example.test', 'other.test', API, 'localhost');
  });

  test("host is the machine's own network, with the files still confined", async () => {
    const server = await caged('host', 'host');
    await fetches(server, 'api.example.test', 'ten.example.test', '127.0.0.1');
    await server.cannot('read', island.hub.put('diary.txt'));
  });
}

describe(ROOT.title, { skip: ROOT.skip }, () => declareModes(sharedIsland(ROOT)));

describe(PLAIN_USER.title, () => {
  const island = sharedIsland(PLAIN_USER);
  const { hub, caged, fetches, isKeptFrom } = island;
  declareModes(island);

  test('public reaches no private, link-local or local address, by name or by number', async () => {
    const closed = { ...INTERNAL, ...THIS_MACHINE };
    const others = ['zero.example.test', 'six.example.test', '0.0.0.0', '127.0.0.2'];
    await isKeptFrom(await caged('open', 'public'), ...Object.entries(closed).flat(), ...others);
  });

  test('a wildcard covers the public names below it, and no others', async () => {
    const server = await caged('wild', `*.example.test:${WEB}`);
    await fetches(server, 'api.example.test', 'deep.eu.example.test');
    await isKeptFrom(server, 'example.test', 'notexample.test', `api.example.test:${DATABASE}`);
    await isKeptFrom(server, 'ten.example.test', 'loop.example.test');
  });

  test('a host without a port has every port, and case makes no difference', async () => {
    const server = await caged('portless', 'API.example.test');
    await fetches(server, 'api.example.test');
    await server.can('exchange', 'api.EXAMPLE.test', DATABASE);
    await isKeptFrom(server, 'example.test');
  });

  test('private and local addresses are reached when listed by name or address, also beside public', async () => {
    const listed = ['link.example.test', 'loop.example.test', INTERNAL['home.example.test'], NEAR, '127.0.0.1'];
    const server = await caged('inside', ['public', ...listed.map((host) => `${host}:${WEB}`)].join());
    await fetches(server, ...listed, 'other.test');
    await isKeptFrom(server, 'ten.example.test', `127.0.0.1:${DATABASE}`, `link.example.test:${DATABASE}`);
  });

  test("localhost with a port is the machine's, and the rest of loopback stays the server's own", async () => {
    const server = await caged('local', `localhost:${DATABASE}`);
    for (const host of ['localhost', '127.0.0.1']) await server.can('exchange', host, DATABASE);
    assert.equal(await server.cannot('exchange', '127.0.0.1', WEB), 'ECONNREFUSED');
    assert.equal(await server.can('talkToSelf'), 'itself');
  });

  test("a listed name resolves to a local address, which is of no use in another server's sandbox", async () => {
    const [first, second] = [await caged('first', 'api.example.test'), await caged('second', 'other.test')];
    const [address, ...more] = await first.can('lookup', 'api.example.test');
    assert.deepEqual(more, []);
    assert.match(address, /^127\.(6[4-9]|[7-9]\d|1[01]\d|12[0-7])\./);
    await fetches(first, 'api.example.test');
    await second.cannot('exchange', address, WEB);
  });

  test('no query for an unlisted name leaves, nor any other datagram', async () => {
    const server = await caged('quiet', `api.example.test,${NAME_SERVER}`);
    await server.cannot('lookup', 'smuggled.other.test');
    await server.tries('datagram', NAME_SERVER, 53, 'smuggled');
    await island.free.cannot('lookup', 'control-query.other.test');
    await island.free.can('datagram', NAME_SERVER, 53, 'control-datagram');
    const seen = (text) => hub.datagrams.some((datagram) => datagram.includes(text));
    await waitFor('the controls', () => seen('control-query') && seen('control-datagram'));
    assert.ok(!seen('smuggled'));
  });

  test('large transfers and many connections at once arrive whole', async () => {
    const server = await caged('busy', 'api.example.test');
    assert.equal(await server.can('pour', 'api.example.test', DATABASE, 16 << 20), 16 << 20);
    const expected = Array.from({ length: 100 }, (_, i) => `${i}`);
    assert.deepEqual(await server.can('crowd', 'api.example.test', DATABASE, 100), expected);
  });

  test('a listed host that is down or unknown fails at once, and is no refusal', async () => {
    const server = await caged('unlucky', 'api.example.test,unknown.test');
    await server.cannot('exchange', 'api.example.test', 81);
    await server.cannot('exchange', 'unknown.test', WEB);
    await fetches(server, 'api.example.test');
    assert.deepEqual(await server.warnings('egress-refused'), []);
  });

  const refusalsOf = async (name) =>
    (await query(hub, ['--since', '1h', '--limit', '1000'])).filter(
      ({ method, server }) => method === 'egress.refused' && server === name,
    );
  const warningOf = (server) =>
    waitFor(`a warning of ${server.name}`, async () => (await server.warnings('egress-refused'))[0]);

  const refused = {
    'an unlisted name': ['api.example.test', 'other.test', WEB],
    'an unlisted port': [`api.example.test:${WEB}`, 'api.example.test', DATABASE],
    'an unlisted address': ['api.example.test', PUBLIC['other.test'], WEB],
    'a private address behind a wildcard': ['*.example.test', 'ten.example.test', DATABASE],
    'a private address under public': ['public', INTERNAL['home.example.test'], WEB],
    "a port of the machine's loopback": ['api.example.test', 'localhost', DATABASE],
  };
  for (const [index, [what, [net, host, port]]] of Object.entries(refused).entries()) {
    test(`an attempt at ${what} is recorded once, and the command in status allows it`, async () => {
      const server = await caged(`refused-${index}`, net);
      for (let i = 0; i < 2; i++) await server.cannot('exchange', host, port);
      const warning = await warningOf(server);
      const records = await refusalsOf(server.name);
      assert.deepEqual(
        records.map(({ kind, uri }) => [kind, uri.split(':')[0]]),
        [['hub', host]],
      );
      assert.ok((await hub.cli(['logs', server.name])).includes(host));

      const [command, quoted, bare] = warning.match(/mcphub grant \S+ --net (?:'([^']+)'|([\w.:,-]+))/);
      assert.ok((await hub.cli(['status'])).includes(command));
      await server.grant('--net', quoted ?? bare);
      await server.can('exchange', host, port);
      await fetches(server, 'api.example.test');
      assert.deepEqual(await server.warnings('egress-refused'), []);
    });
  }

  test('a server that tries many destinations leaves a bounded record', async () => {
    const server = await caged('sweeping', 'api.example.test');
    await server.can('sweep', API, 1000, 1100);
    await waitFor('the records', async () => (await refusalsOf('sweeping')).length >= 32);
    await fetches(server, 'api.example.test');
    assert.equal((await refusalsOf('sweeping')).length, 32);
  });

  test('grant --net replaces the list', async () => {
    const server = await caged('moved', 'api.example.test');
    await fetches(server, 'api.example.test');
    await server.grant('--net', 'other.test');
    await fetches(server, 'other.test');
    await isKeptFrom(server, 'api.example.test');
  });
});
