// What `connect` writes, as judged by the hosts' own programs.
import assert from 'node:assert/strict';
import { after, afterEach, before, describe, test } from 'node:test';
import { OfflineDesk } from './support/offline-desk.mjs';
import { claudeCode, codex, gemini, openCode } from './support/real-hosts.mjs';

const desk = new OfflineDesk();
const project = desk.folder('../project');
before(async () => (await desk.start()).addFixture('fx', []));
afterEach(() => desk.clear());
after(() => desk.close());

/** `settings` is the user file of someone who has used the host before, and trusts the project. */
const REAL = {
  'claude-code': {
    ask: claudeCode,
    settings: { projects: { [project]: { hasTrustDialogAccepted: true, enabledMcpjsonServers: ['mcphub'] } } },
  },
  gemini: { ask: gemini, settings: '{\n  // Easier on the eyes\n  "ui": { "theme": "Default Light" }\n}\n' },
  opencode: { ask: openCode, settings: '{\n  // Updated by hand\n  "autoupdate": false,\n}\n' },
  codex: { ask: codex, settings: `# Mine\n[projects."${project}"]\ntrust_level = "trusted"\n` },
};

for (const [host, { ask, settings }] of Object.entries(REAL)) {
  describe(host, () => {
    test('connects over HTTP from a new file, fails once its token is revoked, and forgets the hub', async () => {
      await desk.connect(host);
      assert.equal(await ask(desk, project), 'connected');
      await desk.cli(['token', 'revoke', host]);
      assert.match(await ask(desk, project), /mcphub/);
      await desk.disconnect(host);
      assert.equal(await ask(desk, project), 'absent');
    });

    test('connects through the bridge, from a file with settings of its own', async () => {
      desk.put(desk.fileOf(host), settings);
      await desk.connect(host, '--stdio');
      assert.equal(await ask(desk, project), 'connected');
    });

    test("connects from a project's file, in search mode", async (t) => {
      desk.put(desk.fileOf(host), settings);
      t.after(() => desk.disconnect(host, '--project', project));
      assert.equal((await desk.connect(host, '--project', project, '--tool-budget', '5')).searchMode, true);
      assert.equal(await ask(desk, project), 'connected');
    });
  });
}
