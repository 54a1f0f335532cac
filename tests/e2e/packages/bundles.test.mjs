// MCPB bundles: their inputs, their hash, their size and entries that escape.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { filesUnder } from '../support/files.mjs';
import { sharedHub } from './support/hub.mjs';
import { packaged, packageOf } from './support/manifests.mjs';
import { bundle, executable, link, sha256, zip } from './support/zip.mjs';

const hub = sharedHub();
const fileOf = (name, options) => hub.write(`${name}.mcpb`, bundle(name, options));

/** A manifest that names the bundle `bytes` on the site. */
function offer(name, bytes, { fileSha256 = sha256(bytes), version = '1.0.0', chunked } = {}) {
  const url = hub.site.put(`/${name}-${version}.mcpb`, bytes, { chunked });
  return packaged(name, packageOf('mcpb', url, { fileSha256, version }), { version });
}

describe('a sound bundle', () => {
  test('installs from a path, an address or a manifest', async () => {
    const signed = Buffer.concat([
      bundle('signed'),
      Buffer.from('MCPB_SIG_V1'),
      randomBytes(600),
      Buffer.from('MCPB_SIG_END'),
    ]);
    fileOf('local');
    for (const [name, source] of [
      ['local', './local.mcpb'],
      ['linked', hub.site.put('/linked.mcpb', bundle('linked'))],
      ['signed', offer('signed', signed)],
    ]) {
      await hub.cli(hub.installArgs(source));
      assert.equal(await hub.runningVersion(name), '1.0.0');
    }
  });

  test('is followed through a redirect to another origin, as release downloads are', async (t) => {
    const source = offer('moved', bundle('moved'));
    source.packages[0].identifier = `${hub.npm.url}/release.mcpb`;
    t.after(() => (hub.npm.intercept = undefined));
    hub.npm.intercept = (_, response) =>
      response.writeHead(302, { location: `${hub.site.url}/moved-1.0.0.mcpb` }).end();
    await hub.install(source, 'moved');
  });

  test('has its user_config as inputs, and a sensitive one as a secret', async () => {
    const source = fileOf('configured', {
      config: {
        args: ['--limit=${user_config.limit}', '${user_config.folders}', '${user_config.unset}'],
        env: { TOKEN: '${user_config.token}', ROOT: '${__dirname}${/}server', WISH: '${secret:configured-token}' },
      },
      user_config: {
        token: { type: 'string', title: 'Token', required: true, sensitive: true },
        folders: { type: 'directory', title: 'Folders', required: true, multiple: true },
        limit: { type: 'number', title: 'Limit', default: 10 },
        unset: { type: 'string', title: 'Unset' },
      },
    });
    const error = await hub.refusesInstall(source);
    for (const part of [/token/, /folders/, /--set/]) assert.match(error, part);

    const folders = ['first', 'second'].map((name) => join(hub.dir, name));
    folders.forEach((folder) => mkdirSync(folder));
    const flags = folders.flatMap((folder) => ['--set', `folders=${folder}`]);
    await hub.install(source, 'configured', '--set', 'token=MARKER-bundled', ...flags);
    const { args, env } = await hub.whoami('configured');
    assert.deepEqual(args, ['--limit=10', ...folders]);
    assert.deepEqual([env.TOKEN, env.WISH], ['MARKER-bundled', '${secret:configured-token}']);
    assert.ok(env.ROOT.startsWith(hub.packages) && existsSync(join(env.ROOT, 'server.mjs')), env.ROOT);
    assert.ok((await hub.secrets()).includes('configured-token'));
    assert.deepEqual(hub.filesWith('MARKER'), []);
  });

  test("runs its own program, with this platform's overrides and no set-id bit", async () => {
    const script = '#!/bin/sh\nexec node "$(dirname "$0")/../server/server.mjs" "$@"\n';
    const overrides = { linux: { args: ['for-linux'] }, win32: { command: 'bin/start.exe' } };
    const server = {
      type: 'binary',
      entry_point: 'bin/start',
      mcp_config: { command: 'bin/start', args: ['for-all'], platform_overrides: overrides },
    };
    const files = { 'bin/start': executable(script), 'bin/raised': { content: script, mode: 0o106755 } };
    await hub.install(fileOf('binary', { server, files }), 'binary');
    assert.deepEqual((await hub.whoami('binary')).args, ['for-linux']);
    assert.deepEqual(
      filesUnder(join(hub.packages, 'binary')).filter((file) => statSync(file).mode & 0o6000),
      [],
    );
  });

  test('is updated through its registry entry', async () => {
    await hub.cli(['install', hub.registry.publish(offer('growing', bundle('growing')))]);
    hub.registry.publish(offer('growing', bundle('growing', { version: '2.0.0' }), { version: '2.0.0' }));
    await hub.cli(['update', 'growing']);
    assert.equal(await hub.runningVersion('growing'), '2.0.0');
  });

  test('needs --yes to move to another repository of the same origin', async () => {
    const publish = (repository, version) => {
      const bytes = bundle('forked', { version });
      const url = hub.site.put(`/${repository}/releases/download/v${version}/forked.mcpb`, bytes);
      const entry = packageOf('mcpb', url, { fileSha256: sha256(bytes), version });
      return hub.registry.publish(packaged('forked', entry, { version }));
    };
    await hub.install(publish('author/tool', '1.0.0'), 'forked');
    publish('author/tool', '2.0.0');
    await hub.cli(['update', 'forked']);
    for (const [repository, version] of [
      ['author/other', '3.0.0'],
      ['stranger/tool', '4.0.0'],
    ]) {
      publish(repository, version);
      const error = await hub.refuses(['update', 'forked']);
      for (const part of ['author/tool', repository, '--yes']) assert.ok(error.includes(part), error);
    }
    assert.equal(await hub.runningVersion('forked'), '2.0.0');
    await hub.cli(['update', 'forked', '--yes']);
    assert.equal(await hub.runningVersion('forked'), '4.0.0');
  });
});

describe('a bundle is refused, and nothing of it runs,', () => {
  const record = join(hub.dir, 'started');
  const flags = ['--record', record];

  async function refusal(source) {
    const error = await hub.refusesInstall(source, ['--write', hub.dir]);
    assert.equal(existsSync(record), false);
    return error;
  }

  test('if its hash differs or is not given', async () => {
    const bytes = bundle('altered', { flags });
    assert.match(await refusal(offer('altered', bytes, { fileSha256: sha256('other') })), /hash|sha-?256/i);
    assert.match(await refusal(offer('altered', bytes, { fileSha256: '' })), /hash|sha-?256/i);
  });

  test("if its manifest's URL has dot segments, however they are spelled", async () => {
    const source = offer('dotted', bundle('dotted', { flags }));
    for (const up of ['..', '%2e%2e', '%2E%2E', '.%2e']) {
      source.packages[0].identifier = `${hub.site.url}/author/tool/releases/${up}/${up}/${up}/dotted-1.0.0.mcpb`;
      assert.match(await refusal(source), /URL has dot segments/, up);
    }
  });

  test('if an entry leaves its folder', async () => {
    const outside = join(hub.dir, 'outside');
    mkdirSync(outside);
    for (const files of [
      { '../escaped': 'x' },
      { 'server/../../../escaped': 'x' },
      { [join(outside, 'escaped')]: 'x' },
      { door: link(outside), 'door/escaped': 'x' },
      { door: link('../..'), 'door/escaped': 'x' },
      { here: link('.'), 'here/door': link('..'), 'door/escaped': 'x' },
      { window: link(outside) },
    ]) {
      assert.match(await refusal(fileOf('escaping', { flags, files })), /escaped|door|here|window/);
    }
    assert.deepEqual(readdirSync(outside), []);
    assert.deepEqual(
      filesUnder(hub.dir).filter((file) => file.endsWith('/escaped')),
      [],
    );
  });

  test('if its version would lead out of its folder', async () => {
    await hub.run(['install', fileOf('climbing', { version: '../../climbed' })]);
    assert.equal(existsSync(join(hub.home, 'climbed')), false);
  });

  test('if it is past max-bundle, packed or unpacked, whatever it claims', async (t) => {
    assert.match(await hub.cli(['config', 'get', 'max-bundle']), /\b1GB\b/);
    await hub.configureDuring(t, { 'max-bundle': '1MB' });
    const heavy = Buffer.concat([bundle('heavy', { flags }), randomBytes(2 << 20)]);
    const zeros = (size, claimedSize) => ({ content: Buffer.alloc(size), claimedSize });
    for (const source of [
      offer('heavy', heavy),
      offer('endless', heavy, { chunked: true }),
      fileOf('swelling', { flags, files: { zeros: zeros(8 << 20) } }),
      fileOf('many', { flags, files: { a: zeros(400 << 10), b: zeros(400 << 10), c: zeros(400 << 10) } }),
    ]) {
      assert.match(await refusal(source), /max-bundle/);
    }
    await refusal(fileOf('lying', { flags, files: { zeros: zeros(8 << 20, 10) } }));
    await hub.install(fileOf('light'), 'light');
  });

  test('if the folders that its entries imply are past max-bundle', async (t) => {
    await hub.configureDuring(t, { 'max-bundle': '1MB' });
    const files = Object.fromEntries(['a', 'b', 'c', 'd'].map((top) => [`${top}/${'x/'.repeat(100)}file`, 'x']));
    assert.match(await refusal(fileOf('deep', { flags, files })), /max-bundle/);
  });

  test('if it has a huge number of placeholders, and soon', async () => {
    const one = { type: 'string', default: 'x', description: 'x'.repeat(200_000) };
    const choices = { type: 'string', multiple: true, default: Array(64).fill('${/}'.repeat(500)) };
    for (const [word, user_config] of [
      ['${user_config.one}'.repeat(20_000), { one }],
      ['${user_config.choices}'.repeat(1000), { choices }],
    ]) {
      const source = fileOf('riddled', { flags, config: { args: [word] }, user_config });
      const began = performance.now();
      assert.match(await refusal(source), /more than 2000 placeholders/);
      assert.ok(performance.now() - began < 10_000, `it took ${performance.now() - began} ms`);
    }
  });

  test('if it is no archive, is cut short, lacks its manifest or is for another platform', async () => {
    const whole = bundle('cut', { flags });
    await refusal(hub.write('text.mcpb', 'not an archive'));
    await refusal(hub.write('cut.mcpb', whole.subarray(0, whole.length >> 1)));
    assert.match(await refusal(hub.write('bare.mcpb', zip({ readme: 'x' }))), /manifest\.json/);
    assert.match(await refusal(fileOf('foreign', { flags, compatibility: { platforms: ['win32'] } })), /win32|linux/i);
  });
});
