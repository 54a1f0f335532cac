// Real servers, installed from the registry that npm is configured with, used by the official clients.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { before, describe, test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { pinnedVersion } from './support/paths.mjs';
import { signal, waitUntilReaped } from './support/processes.mjs';
import { ERAS } from './support/revisions.mjs';

const PACKAGES = {
  files: '@modelcontextprotocol/server-filesystem',
  everything: '@modelcontextprotocol/server-everything',
};

const install = (name, ...rest) =>
  hub.cli(['install', `npm:${PACKAGES[name]}@${pinnedVersion(PACKAGES[name])}`, '--as', name, ...rest], {
    env: { npm_config_prefer_offline: 'true' },
    timeout: 300_000,
  });

const hub = sharedHub(async () => {
  mkdirSync(docs);
  writeFileSync(join(docs, 'welcome.txt'), 'welcome');
  await install('files', '--write', docs, '--', docs);
  await install('everything');
});
const docs = join(hub.dir, 'docs');

test('both servers are ready, at their exact versions', async () => {
  for (const [name, packageName] of Object.entries(PACKAGES)) {
    const { state, version, source, toolCount, warnings } = await hub.server(name);
    assert.deepEqual([state, version, warnings], ['ready', pinnedVersion(packageName), []]);
    assert.ok(source.includes(packageName), source);
    assert.ok(toolCount >= 10);
    assert.ok(existsSync(join(hub.home, 'packages', name, version)));
  }
  assert.deepEqual((await hub.server('files')).grants.write, [docs]);
});

test('the CLI lists a directory', async () => {
  assert.match(await hub.cli(['call', 'files__list_directory', JSON.stringify({ path: docs })]), /welcome\.txt/);
});

for (const era of ERAS) {
  describe(`the official ${era} client`, () => {
    let client;
    before(async () => (client = await hub.sdk(era)));
    const call = (name, args) => client.callTool({ name, arguments: args });

    test('lists the tools of both servers', async () => {
      const names = (await client.listTools()).tools.map(({ name }) => name);
      assert.ok(names.includes('files__read_text_file') && names.includes('everything__echo'), names.join());
      assert.equal(names.length, (await hub.status()).servers.reduce((sum, { toolCount }) => sum + toolCount, 0));
    });

    test('writes and reads a file', async () => {
      const path = join(docs, `${era}.txt`);
      await call('files__write_file', { path, content: `from a ${era} host` });
      assert.equal(readFileSync(path, 'utf8'), `from a ${era} host`);
      assert.equal(textOf(await call('files__read_text_file', { path })), `from a ${era} host`);
    });

    test("gets the server's own refusal of a path outside its directory", async () => {
      const result = await call('files__list_directory', { path: hub.dir });
      assert.equal(result.isError, true);
      assert.match(textOf(result), /Access denied/);
    });

    test('gets text, an image and structured content', async () => {
      assert.match(textOf(await call('everything__get-sum', { a: 19, b: 23 })), /\b42\b/);
      const image = (await call('everything__get-tiny-image', {})).content.find(({ type }) => type === 'image');
      assert.equal(Buffer.from(image.data, 'base64').toString('latin1', 1, 4), 'PNG');
      const { structuredContent } = await call('everything__get-structured-content', { location: 'Chicago' });
      assert.equal(typeof structuredContent.temperature, 'number');
    });

    test('hears progress', async () => {
      const steps = [];
      const params = { name: 'everything__trigger-long-running-operation', arguments: { duration: 1, steps: 4 } };
      const options = { onprogress: ({ progress }) => steps.push(progress) };
      await (era === 'legacy' ? client.callTool(params, undefined, options) : client.callTool(params, options));
      // A client may drop the last report when it arrives together with the result.
      assert.deepEqual(steps.slice(0, 3), [1, 2, 3]);
    });

    test('is told of an unknown tool', async () => {
      await assert.rejects(call('files__nothing', {}), { code: -32602 });
    });
  });
}

test('a real server comes back after SIGKILL, and both do after kill -9 of the hub', async () => {
  const host = await hub.host('legacy');
  const read = () => host.text('files__read_text_file', { path: join(docs, 'welcome.txt') });
  const { pid } = await hub.server('files');
  signal(pid, 'SIGKILL');
  await waitUntilReaped(pid);
  await hub.waitForServer('files', ({ restarts }) => restarts === 1);
  assert.equal(await read(), 'welcome');

  await hub.kill();
  await hub.up();
  assert.equal(await read(), 'welcome');
  assert.match(await host.text('everything__echo', { message: 'still here' }), /still here/);
});
