// The way to a remote server: TLS, proxies, redirects and credentials.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { makeAuthority } from './support/certificates.mjs';
import { filesUnder } from './support/files.mjs';
import { textOf } from './support/hosts.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { startProxy } from './support/proxy.mjs';
import { REMOTE_KINDS } from './support/remote.mjs';

const NO_PROXIES = Object.fromEntries(
  ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy'].flatMap((name) => [[name], [name.toUpperCase()]]),
);

let host;
const hub = sharedHub(async () => (host = await hub.host('modern')), { env: NO_PROXIES });
const authority = makeAuthority(hub.dir, 'authority');
const tls = authority.issue('IP:127.0.0.1');
const assertServed = async (name, caller = host) =>
  assert.equal(await caller.text(`${name}__echo`, { text: name }), name);

describe('TLS', () => {
  for (const [kind, flags, transport] of REMOTE_KINDS) {
    test(`a ${kind} server is trusted through --ca`, async () => {
      await hub.addFixture(`tls-${kind}`, flags, { transport, tls, addFlags: ['--ca', authority.file] });
      await assertServed(`tls-${kind}`);
    });
  }

  test('a relative --ca is found from where the command ran', async () => {
    await hub.addFixture('relative', [], { transport: 'http', tls, addFlags: ['--ca', 'authority.pem'] });
    await assertServed('relative');
  });

  test("an unknown authority is refused, also on another server's trusted connection", async () => {
    const server = await hub.addFixture('trusted', [], { transport: 'http', tls, addFlags: ['--ca', authority.file] });
    for (const flags of [[], ['--ca', makeAuthority(hub.dir, 'stranger').file]]) {
      const error = await hub.fails(['add', 'untrusted', '--url', `${server.url}?untrusted`, ...flags]);
      assert.match(error, /certificate/i);
    }
    assert.ok(!server.requests.some(({ url }) => url.includes('untrusted')));
  });

  test('a certificate for another name is refused', async () => {
    const server = await hub.remote('misnamed', [], { tls: authority.issue('DNS:other.invalid') });
    assert.match(await hub.fails(['add', 'misnamed', '--url', server.url, '--ca', authority.file]), /certificate/i);
    assert.equal(server.requests.length, 0);
  });

  test('a missing --ca file is named', async () => {
    const server = await hub.remote('no-ca', [], { tls });
    const { status, stderr } = await hub.run(['add', 'no-ca', '--url', server.url, '--ca', 'absent.pem']);
    assert.notEqual(status, 0);
    assert.match(stderr, /absent\.pem/);
  });
});

describe('proxies', () => {
  test('--proxy applies even to loopback, and tunnels TLS', async (t) => {
    const [plain, secure] = [await hub.remote('proxied'), await hub.remote('tunnelled', [], { tls })];
    const proxy = await startProxy(t, plain, secure);
    await hub.cli(['add', 'proxied', '--url', plain.url, '--proxy', proxy.url]);
    await hub.cli(['add', 'tunnelled', '--url', secure.url, '--proxy', proxy.url, '--ca', authority.file]);
    for (const name of ['proxied', 'tunnelled']) {
      await assertServed(name);
      await hub.cli(['remove', name]);
    }
    assert.deepEqual(new Set(proxy.targets), new Set([plain.url, secure.origin]));
  });

  test("the hub's environment applies, except to loopback and with --proxy none", async (t) => {
    const server = await hub.remote('target', ['--era', 'modern']);
    const proxy = await startProxy(t, server);
    const own = await startHub(t, { env: { ...NO_PROXIES, http_proxy: proxy.url } });
    const caller = await own.host('modern');
    // Not a loopback address by its spelling, but the kernel connects it to loopback, and no name is looked up.
    const elsewhere = `http://0.0.0.0:${server.port}/mcp`;

    for (const [name, ...flags] of [
      ['numeric', '--url', server.url],
      ['named', '--url', `http://localhost:${server.port}/mcp`],
      ['direct', '--url', elsewhere, '--proxy', 'none'],
    ]) {
      await own.cli(['add', name, ...flags]);
      await assertServed(name, caller);
      assert.deepEqual(proxy.targets, [], name);
    }
    await own.cli(['add', 'far', '--url', elsewhere]);
    await assertServed('far', caller);
    assert.deepEqual(new Set(proxy.targets), new Set([elsewhere]));
  });

  test('no_proxy does not override --proxy', async (t) => {
    const server = await hub.remote('insisted');
    const proxy = await startProxy(t, server);
    const own = await startHub(t, { env: { ...NO_PROXIES, no_proxy: '*' } });
    await own.cli(['add', 'insisted', '--url', server.url, '--proxy', proxy.url]);
    assert.notDeepEqual(proxy.targets, []);
  });
});

describe('redirects', () => {
  const redirect = (status, location) => (request, response) =>
    request.url === '/mcp' && response.writeHead(status, { location }).end();

  for (const status of [307, 308]) {
    test(`a ${status} within the origin is followed, with the body and the headers`, async () => {
      const name = `moved-${status}`;
      const server = await hub.remote(name);
      server.intercept = redirect(status, status === 307 ? '/mcp/' : `${server.origin}/mcp/`);
      await hub.cli(['add', name, '--url', server.url, '--header', 'X-Key: kept']);
      await assertServed(name);
      const { url, headers } = server.posts('tools/call').at(-1);
      assert.deepEqual([url, headers['x-key']], ['/mcp/', 'kept']);
    });
  }

  test('one to another origin, one that would change the method, and a loop are not', async () => {
    const [server, other] = [await hub.remote('misleading'), await hub.remote('other')];
    for (const [status, location] of [
      [307, other.url],
      [308, other.url],
      [301, '/new'],
      [302, '/new'],
      [307, '/mcp'],
    ]) {
      server.intercept = redirect(status, location);
      assert.match(await hub.fails(['add', 'misleading', '--url', server.url]), /redirect/i, `${status} ${location}`);
    }
    assert.equal(other.requests.length, 0);
    assert.ok(server.requests.every(({ url }) => url === '/mcp'));
  });

  test('an SSE server cannot send the hub to another origin', async () => {
    const [server, other] = [await hub.remote('pointing', [], { transport: 'sse' }), await hub.remote('pointed-at')];
    server.transport.origin = other.origin;
    await hub.fails(['add', 'pointing', '--url', server.url, '--header', 'X-Key: private']);
    assert.equal(other.requests.length, 0);

    server.transport.origin = server.origin;
    await hub.cli(['add', 'pointing', '--url', server.url]);
    await assertServed('pointing');
  });
});

describe('credentials', () => {
  for (const status of [401, 403]) {
    test(`a ${status} is named, when the server is added and when it is called`, async () => {
      const name = `closed-${status}`;
      const server = await hub.remote(name);
      const refuse = (_, response) => response.writeHead(status, { 'www-authenticate': 'Bearer' }).end();
      server.intercept = refuse;
      const error = await hub.fails(['add', name, '--url', server.url]);
      assert.match(error, new RegExp(`\\b${status}\\b`));
      assert.match(error, /hint: /);

      server.intercept = undefined;
      await hub.cli(['add', name, '--url', server.url]);
      server.intercept = refuse;
      const result = await host.call(`${name}__echo`);
      assert.equal(result.isError, true);
      assert.match(textOf(result), new RegExp(`\\b${status}\\b`));
    });
  }

  test('a secret in a header or the URL is in no status, log or error', async () => {
    const server = await hub.remote('secretive');
    const url = `${server.origin}/MARKER-path/mcp?key=MARKER-query`;
    const flags = ['--url', url, '--header', 'X-Key: MARKER-header'];
    const seen = [];
    const run = async (...args) => seen.push(JSON.stringify(await hub.run(args)));
    const observe = async () => {
      seen.push(JSON.stringify(await host.call('secretive__echo')));
      await run('add', 'secretive-too', ...flags);
      await run('status', 'secretive');
      await run('status', '--json');
    };

    await run('add', 'secretive', ...flags, '--json');
    await hub.configure({ 'start-timeout': '3s' }, 'secretive');
    await assertServed('secretive');
    const { url: asked, headers } = server.posts('tools/call')[0];
    assert.deepEqual([server.origin + asked, headers['x-key']], [url, 'MARKER-header']);
    assert.ok((await hub.cli(['status', 'secretive'])).includes(server.origin));

    // Real error pages repeat what was asked for.
    server.intercept = (request, response) => response.writeHead(500).end(`Cannot ${request.method} ${request.url}`);
    await observe();
    server.intercept = (request, response) => response.writeHead(401).end(`Bad key ${request.headers['x-key']}`);
    await observe();
    server.intercept = (request, response) => response.writeHead(302, { location: `/login?then=${request.url}` }).end();
    await observe();
    await server.stop();
    await observe();
    await run('logs', 'secretive');
    await run('config', 'get', '--server', 'secretive');

    seen.push(...filesUnder(join(hub.home, 'logs')).map((file) => readFileSync(file, 'utf8')));
    assert.deepEqual(seen.flatMap((text) => text.match(/.{0,120}MARKER.{0,40}/g) ?? []), []);
  });
});
