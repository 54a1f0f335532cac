// Roots, which reach only an instance that one session has to itself.
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { realServer } from './support/paths.mjs';
import { ANSWERS_ALL, ROOTS, ROOTS_GIVEN } from './support/questions.mjs';
import { ERAS, META, PAIRINGS } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const TRANSPORTS = ['stdio', 'http'];
const settings = { instances: 'per-session' };
const servers = {};
const hub = sharedHub(async () => {
  for (const era of ERAS) {
    for (const transport of TRANSPORTS)
      await hub.addFixture(`${era}-${transport}`, ['--era', era], { transport, settings });
    for (const instances of ['per-user', 'shared']) {
      servers[`${era}-${instances}`] = await hub.addFixture(`${era}-${instances}`, ['--era', era], {
        settings: { instances },
      });
    }
  }
});
const able = (era) => hub.host(era, { capabilities: ANSWERS_ALL });

for (const [era, serverEra] of PAIRINGS) {
  describe(`a ${era} host's roots`, () => {
    for (const transport of TRANSPORTS) {
      test(`reach a per-session ${serverEra} server on ${transport}`, async () => {
        const { answers } = await (
          await able(era)
        ).play(`${serverEra}-${transport}__play`, [{ ask: { roots: ROOTS } }]);
        assert.deepEqual(answers, { roots: ROOTS_GIVEN });
      });
    }

    for (const instances of ['per-user', 'shared']) {
      test(`are neither offered nor given to a ${instances} ${serverEra} server`, async () => {
        const server = servers[`${serverEra}-${instances}`];
        const { questions } = await (
          await able(era)
        ).play(`${server.name}__play`, [{ ask: { roots: ROOTS }, optional: true }]);
        assert.deepEqual(questions, []);
        for (const { params } of server.received()) {
          assert.equal((params?.capabilities ?? params?._meta?.[`${META}clientCapabilities`])?.roots, undefined);
        }
      });
    }
  });
}

describe('the real filesystem server', () => {
  const directory = (name) => {
    mkdirSync(join(hub.dir, name), { recursive: true });
    return join(hub.dir, name);
  };
  const add = (name, options) =>
    hub.addFixture(name, [directory('configured')], { script: realServer('filesystem'), ...options });
  const allowed = async (client, name) =>
    textOf(await client.callTool({ name: `${name}__list_allowed_directories`, arguments: {} })).split('\n').slice(1);
  const waitUntilAllowed = (client, name, path) =>
    waitFor(`${name} to allow only ${path}`, async () => (await allowed(client, name)).join() === path);

  /** An official client whose one root is whatever `project.path` is at the time. */
  const open = (project) =>
    hub.sdk('legacy', {
      capabilities: ANSWERS_ALL,
      answer: () => ({ roots: [{ uri: pathToFileURL(project.path).href }] }),
    });

  test("works in each session's own roots when it is per-session, and follows a change", async () => {
    await add('files', { settings });
    const projects = [{ path: directory('one') }, { path: directory('two') }];
    const clients = await Promise.all(projects.map(open));
    await Promise.all(clients.map((client, index) => waitUntilAllowed(client, 'files', projects[index].path)));

    projects[0].path = directory('three');
    await clients[0].sendRootsListChanged();
    await waitUntilAllowed(clients[0], 'files', projects[0].path);
    assert.deepEqual(await allowed(clients[1], 'files'), [projects[1].path]);

    const rootless = await hub.sdk('legacy');
    assert.deepEqual(await allowed(rootless, 'files'), [directory('configured')]);
  });

  test('keeps its configured directory otherwise', async () => {
    const server = await add('fixed');
    const client = await open({ path: directory('one') });
    await allowed(client, 'fixed');
    await client.sendRootsListChanged();
    assert.deepEqual(await allowed(client, 'fixed'), [directory('configured')]);
    assert.doesNotMatch(JSON.stringify(server.received()), /roots/);
  });
});
