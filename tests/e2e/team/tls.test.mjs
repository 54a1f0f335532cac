// TLS on the two listeners, and changing the certificate while they serve.
import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, test } from 'node:test';
import { connect } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { findings } from '../hosts/support/findings.mjs';
import { Exchange } from '../support/exchange.mjs';
import { textOf } from '../support/hosts.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { CODES, LOCAL, savePair, setting, sharedTeamHub } from './support/team.mjs';

let token;
const hub = sharedTeamHub(async () => {
  await hub.addFixture('fx');
  token = await hub.member('dev');
});

const listeners = () => [new URL(hub.endpoint), new URL(`https://${hub.adminAddress}`)];

/** Resolves to the protocol and the certificate's serial number. */
async function handshake({ hostname, port }, options) {
  const socket = connect({ host: hostname, port, ALPNProtocols: ['h2', 'http/1.1'], ...hub.tls, ...options });
  try {
    await once(socket, 'secureConnect');
    return { protocol: socket.getProtocol(), serial: socket.getPeerX509Certificate().serialNumber };
  } finally {
    socket.destroy();
  }
}

async function isServed({ cert }) {
  const served = await Promise.all(listeners().map((listener) => handshake(listener)));
  return served.every(({ serial }) => serial === new X509Certificate(cert).serialNumber);
}

const waitUntilServed = (pair) => waitFor('the certificate on both listeners', () => isServed(pair));

const complaints = async () => (await findings(hub, 'certificate')).filter(({ level }) => level !== 'ok');

async function renew(days) {
  const pair = hub.authority.issue(LOCAL, days);
  savePair(hub.dir, pair);
  await waitUntilServed(pair);
  return pair;
}

describe('the listeners', () => {
  for (const era of ERAS) {
    test(`serve the official ${era} client`, async () => {
      assert.match(hub.endpoint, /^https:\/\/127\.0\.0\.1:\d+\/mcp$/);
      const client = await hub.sdk(era, { token });
      assert.equal(textOf(await client.callTool({ name: 'fx__echo', arguments: { text: era } })), era);
    });
  }

  test('carry a large call whole', async () => {
    const text = 'wide '.repeat(400_000);
    assert.ok((await (await hub.host('modern')).text('fx__echo', { text })) === text);
  });

  test('take TLS 1.2 and 1.3, and nothing older', async () => {
    for (const listener of listeners()) {
      for (const maxVersion of ['TLSv1.2', 'TLSv1.3'])
        assert.equal((await handshake(listener, { maxVersion })).protocol, maxVersion);
      const old = { minVersion: 'TLSv1', maxVersion: 'TLSv1.1', ciphers: 'DEFAULT@SECLEVEL=0' };
      await assert.rejects(handshake(listener, old), { code: /ALERT_PROTOCOL_VERSION|ECONNRESET/ });
    }
  });

  test('do not answer plain HTTP', async () => {
    for (const { host } of listeners())
      await assert.rejects(new Exchange(`http://${host}/.well-known/mcphub`).finished(), { code: /ECONNRESET|HPE_/ });
  });

  test('tell anyone the admin port', async () => {
    const reply = await hub.fetch(`${hub.url}/.well-known/mcphub`);
    assert.deepEqual(await reply.json(), { adminPort: Number(listeners()[1].port) });
  });

  test('take any Host, but no foreign Origin', async () => {
    const host = await hub.host('modern');
    const statusWith = async (headers) => (await host.send('tools/list', {}, { headers }).finished()).status;
    hub.tls.servername = 'localhost';
    assert.equal(await statusWith({ host: 'hub.example.test' }), 200);
    delete hub.tls.servername;
    assert.equal(await statusWith({ origin: 'https://elsewhere.example.test' }), 403);
  });
});

describe('the certificate', () => {
  test('is read again when its files change, and open connections stay', async (t) => {
    const [admin, host] = [hub.remoteAdmin(t), await hub.host('legacy')];
    const ping = async () => assert.equal((await admin.call('HubService', 'Ping', {}, token)).error, undefined);
    await ping();
    const stream = await host.listen();
    await renew();
    await ping();
    await host.text('fx__grow', { tool: 'fresh' });
    await hub.cli(['review', 'fx', '--accept']);
    await stream.received('notifications/tools/list_changed');
  });

  test('follows a change of its paths', async () => {
    const pair = hub.authority.issue(LOCAL);
    await hub.configure(savePair(hub.dir, pair, 'moved'));
    await waitUntilServed(pair);
    await hub.configure(hub.files);
  });

  for (const [fault, spoil] of Object.entries({
    'does not match its key': (file) => writeFileSync(file, hub.authority.issue(LOCAL).cert),
    'is not PEM': (file) => writeFileSync(file, 'half a certificate'),
    'is gone': rmSync,
  })) {
    test(`stays in force, with a warning, when the new one ${fault}`, async () => {
      const pair = await renew();
      assert.deepEqual(await complaints(), []);
      spoil(hub.files['tls-cert']);
      const { level } = await waitFor('a warning', async () => (await complaints())[0]);
      assert.equal(level, 'warning');
      assert.ok(await isServed(pair));
    });
  }

  test('gets a warning 14 days before it expires', async () => {
    await renew(13);
    assert.match((await complaints()).map(({ level, message }) => `${level} ${message}`).join(), /^warning .*expire/);
    await renew(15);
    assert.deepEqual(await complaints(), []);
  });

  test('is checked when it is set', async () => {
    const other = savePair(hub.dir, hub.authority.issue(LOCAL), 'other');
    const before = await hub.cli(['config', 'get']);
    for (const [args, message] of [
      [['set', `tls-cert=${other['tls-cert']}`], /match|belong/],
      [['set', `tls-cert=${join(hub.dir, 'missing.pem')}`], /missing\.pem/],
      [['set', `tls-cert=${basename(hub.files['tls-cert'])}`], /absolute/],
      [['set', `tls-cert=${hub.files['tls-key']}`], /certificate/],
      [['unset', 'tls-key'], /tls-key/],
    ])
      assert.match(await hub.fails(['config', ...args]), message);
    assert.equal(await hub.cli(['config', 'get']), before);
  });
});

test('the admin listener takes no compressed message, which it would have to inflate for anyone', async (t) => {
  const body = gzipSync(Buffer.alloc(100 << 20));
  const admin = hub.remoteAdmin(t);
  const { code, error } = await admin.send('mcphub.v1.HubService/Ping', body, undefined, { encoding: 'gzip' });
  assert.equal(code, CODES.unimplemented, error);
});

describe('a restart', () => {
  test('keeps TLS and the ports that were picked', async () => {
    const before = listeners().map(String);
    await hub.down();
    await hub.up([]);
    assert.deepEqual(listeners().map(String), before);
    assert.ok(await handshake(listeners()[1]));
  });

  test('fails if the certificate has gone, until up --set turns TLS off', async () => {
    await hub.down();
    rmSync(hub.files['tls-cert']);
    assert.match(await hub.fails(['up']), /hub\.cert\.pem[^]*--set/);
    await hub.up(setting({ 'tls-cert': '', 'tls-key': '', 'admin-listen': '' }));
    assert.match(hub.endpoint, /^http:/);
    assert.equal(hub.adminAddress, '');
    assert.equal((await fetch(`${hub.url}/.well-known/mcphub`)).status, 404);
  });

  test('is needed to turn TLS on', async () => {
    await hub.configure(savePair(hub.dir, hub.pair));
    assert.match((await hub.status()).endpoint, /^http:/);
    assert.equal(await (await hub.host('modern')).text('fx__echo', { text: 'plain' }), 'plain');
    await hub.down();
    await hub.up([]);
    assert.match(hub.endpoint, /^https:/);
  });
});
