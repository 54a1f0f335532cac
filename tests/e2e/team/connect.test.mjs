// Hosts on a laptop that use a team's hub, alone and beside the laptop's own.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { assertRefused, callThrough, serversIn, TOKEN, toolsThrough } from '../hosts/support/entries.mjs';
import { findings, finds, follow } from '../hosts/support/findings.mjs';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { textOf } from '../support/hosts.mjs';
import { ANSWERS_ALL, answerTo, filledIn, form } from '../support/questions.mjs';
import { ERAS } from '../support/revisions.mjs';
import { sdkClient } from '../support/sdk.mjs';
import { newLaptop, sharedTeamHub, TEAM } from './support/team.mjs';

const hub = sharedTeamHub(() => hub.addFixture('fx'));

/** The laptop of a new member. `flags` are those of their token. */
async function laptopOf(t, user, ...flags) {
  const laptop = newLaptop(t, hub);
  await laptop.login(await hub.member(user, { flags }));
  return laptop;
}

const entriesOf = (laptop, host, project) => serversIn(host, laptop.read(laptop.fileOf(host, project)));
const teamEntry = (...args) => entriesOf(...args)['mcphub-team'];

async function assertCallsAs(laptop, entry, caller) {
  const text = freshMark();
  assert.equal(textOf(await callThrough(laptop, entry, 'fx__echo', { text })), text);
  assertHas((await recordsWith(hub, text)).at(-1), caller);
}

for (const [transport, flags] of Object.entries({ http: [], stdio: ['--stdio'] })) {
  test(`a member connects a host on ${transport}, and disconnect revokes its token`, async (t) => {
    const user = `on-${transport}`;
    const laptop = await laptopOf(t, user);
    const { toolCount } = await hub.server('fx');
    assertHas(await laptop.connect('cursor', ...TEAM, ...flags), { transport, changed: true, toolCount });
    assert.deepEqual(Object.keys(entriesOf(laptop, 'cursor')), ['mcphub-team']);
    const entry = teamEntry(laptop, 'cursor');
    assert.equal(entry.url, transport === 'http' ? hub.endpoint : undefined);
    await assertCallsAs(laptop, entry, { user, client: 'cursor' });
    assertHas(await laptop.connect('cursor', ...TEAM, ...flags), { changed: false });

    await laptop.disconnect('cursor', ...TEAM);
    assert.ok(!existsSync(laptop.fileOf('cursor')));
    await assertRefused(laptop, entry);
    assert.ok(!existsSync(join(laptop.home, 'store')), 'a local hub was started');
  });
}

test("a project's entry has no token, and calls as the user who is signed in", async (t) => {
  const laptop = await laptopOf(t, 'in-project');
  await laptop.connect('cursor', ...TEAM, '--project', laptop.folder('project'));
  const entry = teamEntry(laptop, 'cursor', 'project');
  assert.doesNotMatch(JSON.stringify(entry), TOKEN);
  await assertCallsAs(laptop, entry, { user: 'in-project' });
});

test("a member's profile holds for the hosts that they connect", async (t) => {
  await hub.cli(['profile', 'create', 'narrow', 'fx__echo']);
  const laptop = await laptopOf(t, 'bound', '--profile', 'narrow');
  for (const changed of [true, false]) assertHas(await laptop.connect('zed', ...TEAM), { profile: 'narrow', changed });
  assert.deepEqual(await toolsThrough(laptop, teamEntry(laptop, 'zed')), ['fx__echo']);
});

for (const era of ERAS) {
  test(`the official ${era} client calls and answers a question through stdio --hub`, async (t) => {
    const laptop = await laptopOf(t, `bridged-${era}`);
    const client = sdkClient(era, { capabilities: ANSWERS_ALL, answer: answerTo });
    await client.connect(laptop.bridge(era, { args: TEAM }).transport());
    const result = await client.callTool({ name: 'fx__play', arguments: { steps: [{ ask: { who: form() } }] } });
    assert.ok(textOf(result).includes(JSON.stringify(filledIn().content)), textOf(result));
    await client.close();
  });
}

test("a host has the laptop's hub and the team's, and any order of leaving restores its file", async (t) => {
  const laptop = await (await laptopOf(t, 'both')).up();
  await laptop.addFixture('local');
  const originals = { cursor: '{\n\t// mine\n\t"theme": "dark",\n}\n', codex: '# mine\nmodel = "any"' };
  const hosts = [...Object.keys(originals), 'zed'];
  for (const [host, text] of Object.entries(originals)) laptop.put(laptop.fileOf(host), text);

  for (const [first, second] of [
    [[], TEAM],
    [TEAM, []],
  ]) {
    for (const [leaves, stays] of [
      [first, second],
      [second, first],
    ]) {
      for (const flags of [first, second]) await laptop.cli(['connect', ...hosts, ...flags]);
      assert.deepEqual((await laptop.json(['import', '--dry-run'])).entries, []);
      await laptop.cli(['disconnect', ...hosts, ...leaves]);
      const [name, tool] = stays === TEAM ? ['mcphub-team', 'fx__echo'] : ['mcphub', 'local__echo'];
      for (const host of hosts) assert.deepEqual(Object.keys(entriesOf(laptop, host)), [name]);
      assert.ok((await toolsThrough(laptop, entriesOf(laptop, 'cursor')[name])).includes(tool));

      await laptop.cli(['disconnect', '--all', ...stays]);
      for (const [host, text] of Object.entries(originals)) assert.equal(laptop.read(laptop.fileOf(host)), text);
      assert.ok(!existsSync(laptop.fileOf('zed')));
    }
  }
});

test("a second machine takes a host's token over only with --yes", async (t) => {
  const [first, second] = [await laptopOf(t, 'roaming'), newLaptop(t, hub)];
  await second.login(await hub.token('desktop', '--user', 'roaming', '--scope', 'api'));
  await first.connect('cursor', ...TEAM);
  const { status, stderr } = await second.run(['connect', 'cursor', ...TEAM]);
  assert.equal(status, 1);
  assert.match(stderr, /--yes/);
  await assertCallsAs(first, teamEntry(first, 'cursor'), { user: 'roaming' });

  await second.connect('cursor', ...TEAM, '--yes');
  await assertRefused(first, teamEntry(first, 'cursor'));
  await first.disconnect('cursor', ...TEAM);
  await assertCallsAs(second, teamEntry(second, 'cursor'), { user: 'roaming' });
});

test("a member's doctor checks the sign-in and the hosts, and logout warns of those", async (t) => {
  const [laptop, options] = [await laptopOf(t, 'patient'), { flags: TEAM }];
  await laptop.connect('cursor', ...TEAM);
  const all = await findings(laptop, undefined, options);
  assert.deepEqual(
    all.map(({ subject, level }) => `${subject}: ${level}`),
    ['hub: ok', 'host cursor: ok'],
  );

  await hub.cli(['token', 'revoke', 'cursor', '--user', 'patient']);
  await follow(laptop, (await finds(laptop, 'host cursor', 'problem', /revoked/, options)).fix);
  await assertCallsAs(laptop, teamEntry(laptop, 'cursor'), { user: 'patient' });

  await hub.cli(['token', 'revoke', 'laptop', '--user', 'patient']);
  assert.match((await finds(laptop, 'hub', 'problem', /token/, options)).fix, /mcphub login/);
  const { status, stderr } = await laptop.run(['logout', 'team']);
  assert.equal(status, 0);
  assert.match(stderr, /^warning: .*cursor/m);
});
