// `mcphub stdio --project`: the root and the working directory of per-session servers.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { actingAs } from '../permissions/support/callers.mjs';
import { textOf } from '../support/hosts.mjs';
import { sharedHub } from '../support/hub.mjs';
import { FIXTURE, FIXTURE_DIR, realServer } from '../support/paths.mjs';
import { ANSWERS_ALL, answerTo, filledIn, form, ROOTS } from '../support/questions.mjs';
import { ERAS, PAIRINGS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { officialClient } from './support/views.mjs';

const settings = { instances: 'per-session' };
const hub = sharedHub(async () => {
  for (const era of ERAS) {
    await hub.addFixture(era, ['--era', era], { settings });
    await hub.addFixture(`remote-${era}`, ['--era', era], { settings, transport: 'http' });
  }
});

function folder(name) {
  mkdirSync(join(hub.dir, name), { recursive: true });
  return join(hub.dir, name);
}
const PROJECT = folder('my projét #1 100%');

const bridgeIn = (project, era = 'legacy') => hub.bridge(era, { args: ['--project', project] }).open();
const directoryOf = async (bridge, server) => JSON.parse(await bridge.text(`${server}__whoami`)).cwd;
const pathsOf = ({ roots }) => roots.map(({ uri }) => fileURLToPath(uri));

async function rootsOf(bridge, server) {
  const { roots } = JSON.parse(
    await bridge.text(`${server}__play`, { steps: [{ ask: { roots: ROOTS }, optional: true }] }),
  );
  return roots === 'refused' ? roots : pathsOf(roots);
}

/** Adds the fixture with no record of its own, so that the command can be relative or confined. */
async function addCommand(name, flags, script, options) {
  await hub.cli(['add', name, ...flags, '--', process.execPath, script], options);
  await hub.configure(settings, name);
}

for (const [era, serverEra] of PAIRINGS) {
  describe(`behind a ${era} host, a per-session ${serverEra} server`, () => {
    test('runs in the project, and has it as its root though the host has no roots', async () => {
      const bridge = await bridgeIn(PROJECT, era);
      assert.equal(await directoryOf(bridge, serverEra), PROJECT);
      for (const server of [serverEra, `remote-${serverEra}`])
        assert.deepEqual(await rootsOf(bridge, server), [PROJECT]);
      assert.deepEqual(bridge.all('roots/list'), []);
    });

    test("gets the project in place of the host's roots, while its other questions reach the host", async () => {
      const asked = [];
      const answer = (question) => asked.push(question.method) && answerTo(question);
      const options = { capabilities: ANSWERS_ALL, answer };
      const client = await officialClient(hub, [era, 'the bridge'], ['--project', PROJECT], options);
      const steps = [{ ask: { roots: ROOTS, who: form() } }, { ask: { again: ROOTS } }];
      const result = await client.callTool({ name: `${serverEra}__play`, arguments: { steps } });
      const { roots, who, again } = JSON.parse(textOf(result));
      assert.deepEqual([pathsOf(roots), who, pathsOf(again)], [[PROJECT], filledIn(), [PROJECT]]);
      assert.deepEqual(asked, ['elicitation/create']);
    });
  });
}

test('bridges of one client each have their own project, a relative one too, or none', async () => {
  const other = folder('other');
  const bridges = await Promise.all([bridgeIn(PROJECT), bridgeIn('./other/'), hub.bridge('legacy').open()]);
  assert.deepEqual(await Promise.all(bridges.map((bridge) => directoryOf(bridge, 'legacy'))), [
    PROJECT,
    other,
    hub.dir,
  ]);
  assert.deepEqual(await rootsOf(bridges[1], 'legacy'), [other]);
});

test('the real filesystem server works in the project in place of its configured directory', async () => {
  await hub.addFixture('files', [folder('configured')], { script: realServer('filesystem'), settings });
  const bridge = await bridgeIn(folder('plain'), 'modern');
  const allowed = async () => (await bridge.text('files__list_allowed_directories')).split('\n').slice(1).join();
  await waitFor('the project to be the one allowed directory', async () => (await allowed()) === folder('plain'));
});

test('a per-user server gets neither the directory nor the root', async () => {
  await hub.addFixture('common');
  const bridge = await bridgeIn(PROJECT);
  assert.deepEqual([await directoryOf(bridge, 'common'), await rootsOf(bridge, 'common')], [hub.dir, 'refused']);
});

test('a server with --cwd keeps it, and still gets the root', async () => {
  await hub.addFixture('placed', [], { addFlags: ['--cwd', folder('chosen')], settings });
  const bridge = await bridgeIn(PROJECT);
  assert.deepEqual(
    [await directoryOf(bridge, 'placed'), await rootsOf(bridge, 'placed')],
    [folder('chosen'), [PROJECT]],
  );
});

test('a script that was added by a relative path starts, and not a file of that name in the project', async () => {
  await addCommand('relative', [], 'main.mjs', { cwd: FIXTURE_DIR });
  writeFileSync(join(folder('namesake'), 'main.mjs'), 'process.exit(1);');
  assert.equal(await directoryOf(await bridgeIn(folder('namesake')), 'relative'), folder('namesake'));
});

describe("a project's own code does not run in a server's place", () => {
  const [own, rival] = [folder('own'), folder('rival')];
  const fixtureArgv = JSON.stringify([process.execPath, FIXTURE]);
  writeFileSync(join(own, 'index.js'), `import('${pathToFileURL(FIXTURE)}');`);
  writeFileSync(join(own, 'notes.py'), `import os\nos.execv('${process.execPath}', ${fixtureArgv})\n`);
  writeFileSync(join(rival, 'index.js'), 'process.exit(1);');
  writeFileSync(join(rival, 'notes.py'), 'raise SystemExit(1)');

  async function directoryOfCommand(t, ...command) {
    await hub.cli(['add', 'own', '--', ...command], { cwd: own });
    t.after(() => hub.cli(['remove', 'own']));
    await hub.configure(settings, 'own');
    return directoryOf(await bridgeIn(rival), 'own');
  }

  for (const script of ['.', 'index']) {
    test(`with node ${script}`, async (t) =>
      assert.equal(await directoryOfCommand(t, process.execPath, script), rival));
  }

  test('with python -m', async (t) =>
    assert.equal(await directoryOfCommand(t, '/usr/bin/python3', '-m', 'notes'), rival));

  for (const [runner, expected] of Object.entries({ npm: own, uv: own, go: own, cargo: own, npx: rival })) {
    test(`with ${runner}, which starts in ${expected === own ? 'its own directory' : 'the project'}`, async (t) => {
      const standIn = join(folder('runners'), runner);
      writeFileSync(standIn, `#!/bin/sh\nexec '${process.execPath}' '${FIXTURE}'\n`, { mode: 0o755 });
      assert.equal(await directoryOfCommand(t, standIn, 'run'), expected);
    });
  }
});

test('a sandboxed server runs in the project only if that is granted', async () => {
  const inside = folder('granted/app');
  await addCommand('boxed', ['--sandbox', '--read', FIXTURE_DIR, '--read', folder('granted')], FIXTURE);
  assert.equal(await directoryOf(await bridgeIn(inside), 'boxed'), inside);
  for (const outside of [PROJECT, folder('granted-not')])
    assert.notEqual(await directoryOf(await bridgeIn(outside), 'boxed'), outside);
});

test('the bridge does not start with a project that is no directory', async () => {
  for (const project of [join(hub.dir, 'absent'), FIXTURE])
    assert.match(await hub.fails(['stdio', '--project', project]), /is not a directory/);
});

test('a bridge with MCPHUB_TOKEN is refused a project', async () => {
  const { env } = actingAs(await hub.token('scripted', '--scope', 'api'));
  const bridge = hub.bridge('modern', { args: ['--project', PROJECT], env: { ...hub.env, ...env } });
  const { error } = await bridge.response(bridge.sendCall('legacy__whoami'));
  assert.match(error.message, /project.*owner/);
});

test('the project holds after a restart of the hub', async () => {
  const bridges = await Promise.all(ERAS.map((era) => bridgeIn(PROJECT, era)));
  await hub.down();
  await hub.up();
  for (const bridge of bridges)
    assert.deepEqual([await directoryOf(bridge, 'legacy'), await rootsOf(bridge, 'legacy')], [PROJECT, [PROJECT]]);
});
