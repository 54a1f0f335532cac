// Project files, which get committed and so hold no token.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { afterEach, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { filesUnder } from '../support/files.mjs';
import { textOf } from '../support/hosts.mjs';
import { ROOTS } from '../support/questions.mjs';
import { sharedDesk } from './support/desk.mjs';
import { callThrough, entryOf, toolsThrough } from './support/entries.mjs';
import { HOST_NAMES, HOSTS } from './support/known-hosts.mjs';

const desk = sharedDesk(async () => {
  await desk.addFixture('fx', [], { settings: { instances: 'per-session' } });
  await desk.cli(['profile', 'create', 'echoes', 'fx__echo']);
});
afterEach(() => desk.clear());

const newProject = (name = 'project') => desk.folder(`../${freshMark()}/${name}`);

for (const host of HOST_NAMES.filter((name) => HOSTS[name].projectFile)) {
  test(`${host} runs the bridge under its own name`, async () => {
    const project = newProject();
    const file = desk.fileOf(host, project);
    const report = await desk.connect(host, '--project', project);
    assertHas(report, { host, file, project, transport: 'stdio', toolBudget: HOSTS[host].budget, error: '' });
    assert.equal(statSync(file).mode & 0o777, 0o644);
    assert.deepEqual([filesUnder(project), readdirSync(desk.userHome), await desk.tokens()], [[file], [], []]);

    const entry = entryOf(desk, host, project);
    const own = ['--project', project, '--tool-budget', String(HOSTS[host].budget)];
    assert.deepEqual(entry, HOSTS[host].stdio(desk.command, ['stdio', '--home', desk.home, '--client', host, ...own]));
    const text = freshMark();
    await callThrough(desk, entry, 'fx__echo', { text });
    assertHas((await recordsWith(desk, text)).at(-1), { client: host, outcome: 'ok' });

    await desk.disconnect(host, '--project', project);
    assert.deepEqual(readdirSync(project), []);
  });
}

test('each project is the root and the directory of its own instance', async () => {
  const projects = [newProject(), newProject('two wörds')];
  for (const project of projects) await desk.cli(['connect', 'cursor', '--project', '.'], { cwd: project });
  for (const project of projects) {
    const entry = entryOf(desk, 'cursor', project);
    const ask = async (...call) => JSON.parse(textOf(await callThrough(desk, entry, ...call)));
    assert.equal((await ask('fx__whoami')).cwd, project);
    const answers = await ask('fx__play', { steps: [{ ask: { roots: ROOTS } }] });
    assert.deepEqual(answers.roots.roots.map(({ uri }) => uri), [pathToFileURL(project).href]);
  }
});

test("a project and the user's file are disconnected apart", async () => {
  const [first, second] = [newProject(), newProject()];
  await desk.connect('cursor');
  for (const project of [first, second]) await desk.connect('cursor', '--project', project);
  await desk.disconnect('cursor', '--project', `${first}/`);
  assert.deepEqual(readdirSync(first), []);
  assert.ok((await toolsThrough(desk, entryOf(desk, 'cursor'))).includes('fx__echo'));
  await desk.disconnect('cursor');
  assert.ok((await toolsThrough(desk, entryOf(desk, 'cursor', second))).includes('fx__echo'));
});

test('the profile and the budget are in the entry, and a repeat keeps them', async () => {
  const project = newProject();
  await desk.connect('zed', '--project', project, '--profile', 'echoes', '--tool-budget', '9');
  assertHas(await desk.connect('zed', '--project', project), { changed: false, profile: 'echoes', toolBudget: 9 });
  assert.deepEqual(await toolsThrough(desk, entryOf(desk, 'zed', project)), ['fx__echo']);
  assertHas(await desk.connect('zed', '--project', project, '--no-profile'), { profile: '', searchMode: true });
});

test('a host without project files is an error, which --all skips', async () => {
  const project = newProject();
  const { status, stderr } = await desk.run(['connect', 'claude-desktop', '--project', project]);
  assert.equal(status, 1);
  assert.match(stderr, /project/);
  for (const folder of ['.config/Claude', '.cursor']) desk.folder(folder);
  await desk.cli(['connect', '--all', '--project', project]);
  assert.deepEqual([filesUnder(project), filesUnder(desk.userHome)], [[desk.fileOf('cursor', project)], []]);
  await desk.cli(['disconnect', '--all', '--project', project]);
  assert.deepEqual(readdirSync(project), []);
});

test('a project that does not exist is not made', async () => {
  assert.match(await desk.fails(['connect', 'cursor', '--project', desk.path('typo')]), /typo/);
  assert.ok(!existsSync(desk.path('typo')));
});

test("the user's home is no project, since the two files would be one", async () => {
  assert.match(await desk.fails(['connect', 'cursor', '--project', desk.userHome]), /own file/);
  assert.deepEqual(readdirSync(desk.userHome), []);
});
