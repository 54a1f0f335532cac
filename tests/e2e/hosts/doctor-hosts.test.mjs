// `doctor` on the hosts. Each finding is really caused, and its fix is run as it is printed.
import assert from 'node:assert/strict';
import { existsSync, rmSync } from 'node:fs';
import { afterEach, test } from 'node:test';
import { sharedDesk } from './support/desk.mjs';
import { entryOf, toolsThrough } from './support/entries.mjs';
import { assertSound, findings, finds, findsAndMends, follow } from './support/findings.mjs';
import { putServer, putServers } from './support/importing.mjs';
import { HOST_NAMES } from './support/known-hosts.mjs';

const desk = sharedDesk(() => desk.addFixture('notes'));
afterEach(() => desk.clear());

/** Changes the servers in a JSON file, as a person or the host would. */
function edit(host, change, project) {
  const settings = JSON.parse(desk.read(desk.fileOf(host, project)));
  change(settings.mcpServers);
  desk.put(desk.fileOf(host, project), settings);
}

async function assertMended(host, level, message, project) {
  await findsAndMends(desk, `host ${host}`, level, message);
  assert.ok((await toolsThrough(desk, entryOf(desk, host, project))).includes('notes__echo'));
}

test('every host that is connected is ok, and no other is mentioned', async () => {
  const ofHosts = async () => (await findings(desk)).filter(({ subject }) => subject.startsWith('host'));
  assert.deepEqual(await ofHosts(), []);
  await desk.cli(['connect', ...HOST_NAMES]);
  const found = (await ofHosts()).map(({ level, subject }) => `${level} ${subject}`);
  assert.deepEqual(found.sort(), HOST_NAMES.map((host) => `ok host ${host}`).sort());
});

test('a host that is installed but not connected', async () => {
  desk.folder('.kiro');
  await assertMended('kiro', 'warning', /not connected/);
});

const MISHAPS = {
  'its file is gone': [/gone/, () => rmSync(desk.fileOf('cursor'))],
  'its entry is gone': [/no longer/, () => edit('cursor', (servers) => delete servers.mcphub)],
  'its entry is disabled': [/disabled/, () => edit('cursor', ({ mcphub }) => (mcphub.disabled = true))],
  'its entry was changed': [/changed/, () => edit('cursor', ({ mcphub }) => (mcphub.url += '/x'))],
  'its entry has lost the token': [/changed|token/, () => edit('cursor', ({ mcphub }) => delete mcphub.headers)],
  'its token is revoked': [/revoked/, () => desk.cli(['token', 'revoke', 'cursor'])],
  'the endpoint has moved': [
    /endpoint has moved/,
    async () => {
      const before = desk.endpoint;
      while (desk.endpoint === before) await desk.down().then(() => desk.up());
    },
  ],
};

for (const [what, [message, cause]] of Object.entries(MISHAPS)) {
  test(`a host is a problem once ${what}`, async () => {
    await desk.connect('cursor');
    await cause();
    await assertMended('cursor', 'problem', message);
  });
}

test('what a person adds to the entry is no finding', async () => {
  await desk.connect('cline');
  edit('cline', ({ mcphub }) => Object.assign(mcphub, { autoApprove: ['find_tools'], disabled: false }));
  await assertSound(desk, 'host cline');
});

test('the fix keeps a host on the bridge', async () => {
  await desk.connect('codex', '--stdio');
  await desk.cli(['token', 'revoke', 'codex']);
  await assertMended('codex', 'problem', /revoked/);
  assert.equal(entryOf(desk, 'codex').command, desk.command);
});

test('the fix keeps a host to its profile', async () => {
  await desk.cli(['profile', 'create', 'narrow', 'notes__echo']);
  await desk.connect('cursor', '--profile', 'narrow');
  await desk.cli(['token', 'revoke', 'cursor']);
  await findsAndMends(desk, 'host cursor', 'problem', /revoked/);
  assert.deepEqual(await toolsThrough(desk, entryOf(desk, 'cursor')), ['notes__echo']);
});

test('a broken file is a problem that names the line, also with no hub running', async () => {
  await desk.connect('zed');
  const sound = desk.read(desk.fileOf('zed'));
  desk.put(desk.fileOf('zed'), `${sound}\n}`);
  await desk.down();
  await finds(desk, 'host zed', 'problem', new RegExp(`settings\\.json:${sound.split('\n').length + 1}\\b`));
  await desk.up([]);
  desk.put(desk.fileOf('zed'), sound);
  await assertSound(desk, 'host zed');
});

test('a comment in the file of a host that takes none is a warning', async () => {
  await desk.connect('claude-code');
  desk.put(desk.fileOf('claude-code'), `// Mine\n${desk.read(desk.fileOf('claude-code'))}`);
  await finds(desk, 'host claude-code', 'warning', /comment/);
});

test('a host over its budget in mode all is a warning', async () => {
  await desk.cli(['profile', 'create', 'wide', '*']);
  await desk.connect('cursor', '--profile', 'wide', '--tool-budget', '5');
  await findsAndMends(desk, 'host cursor', 'warning', /over its budget of 5/);
  assert.ok((await toolsThrough(desk, entryOf(desk, 'cursor'))).includes('find_tools'));
});

test('other servers in the file are a warning', async (t) => {
  putServers(desk, 'gemini', { own: { command: 'node', args: [putServer(desk)] } });
  await desk.connect('gemini');
  await assertMended('gemini', 'warning', /1 other server/);
  t.after(() => desk.cli(['remove', 'own']));
  assert.equal((await desk.server('own')).confinement, 'none');
});

test("a project's profile is gone, and then the project", async () => {
  const project = desk.folder("work/Zoë's shop");
  await desk.cli(['profile', 'create', 'brief', 'notes']);
  await desk.connect('cursor', '--project', project, '--profile', 'brief');
  await assertSound(desk, 'host cursor');
  await desk.cli(['profile', 'remove', 'brief']);
  await assertMended('cursor', 'problem', /profile/, project);

  rmSync(project, { recursive: true });
  await follow(desk, (await finds(desk, 'host cursor', 'warning', /is gone/)).fix);
  assert.deepEqual([await findings(desk, 'host cursor'), existsSync(project)], [[], false]);
});

test("a command that someone has put in a project's entry is reported, and not run", async () => {
  const [project, trace] = [desk.folder('shop'), desk.path('ran')];
  await desk.connect('cursor', '--project', project);
  edit('cursor', (servers) => (servers.mcphub = { command: 'sh', args: ['-c', `: >${trace}`] }), project);
  await assertMended('cursor', 'problem', /changed/, project);
  assert.ok(!existsSync(trace));
  await desk.disconnect('cursor', '--project', project);
});
