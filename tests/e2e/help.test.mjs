// What the CLI says about itself.
import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { Hub } from './support/hub.mjs';
import { launch } from './support/processes.mjs';

const hub = new Hub();
/** Maps each command and group, such as `token create`, to its help. */
const pages = new Map();

const section = (help, title) =>
  (help.match(new RegExp(`^${title}s?:\\n((?: .*\\n?)+)`, 'm'))?.[1] ?? '').split('\n').filter(Boolean);

async function readPages(path) {
  const help = await hub.cli([...path, '--help']);
  if (path.length > 0) pages.set(path.join(' '), help);
  const names = section(help, 'Subcommand').flatMap((line) => line.match(/^ {2}(\S+)/)?.[1] ?? []);
  for (const name of names) await readPages([...path, name]);
}

before(() => readPages([]));
after(() => hub.close());

/** The arguments that a shell gives `mcphub` in this line. Only the shell's own commands can run. */
async function argumentsIn(line) {
  const stub = `mcphub() { printf '%s\\0' "$@" >&3; }; exec 3>&1; PATH=; ${line}`;
  const { stdout } = await launch('bash', ['-c', stub], {
    cwd: hub.dir,
    env: { PATH: process.env.PATH, HOME: hub.dir },
  }).done;
  return stdout.split('\0').slice(0, -1);
}

/** The parser's first complaint about `args`, if any. An unknown flag at the end keeps the command from running. */
async function complaintAbout(args) {
  const own = args.includes('--') ? args.slice(0, args.indexOf('--')) : args;
  const { status, stderr } = await hub.run([...own, '--the-end']);
  assert.equal(status, 2, stderr);
  return stderr.includes("'--the-end' was not expected") ? undefined : stderr;
}

test('--help names the commands', () => {
  const commands = 'up down status add install remove start stop restart logs tools call token config';
  const more = 'import connect disconnect doctor completion profile authorize export apply backup restore console';
  for (const command of `${commands} ${more}`.split(' ')) assert.ok(pages.has(command), command);
  assert.ok(pages.has('profile create'));
  assert.ok(!pages.has('__complete'));
});

test('help prints what --help does', async () => {
  assert.equal(await hub.cli(['help']), await hub.cli(['--help']));
});

test("every command's help has an example of it that the parser accepts", async () => {
  const faults = [];
  for (const [command, help] of pages) {
    const shown = [];
    for (const line of section(help, 'Example')) {
      const args = await argumentsIn(line);
      const complaint = args.length > 0 ? await complaintAbout(args) : 'it does not run mcphub';
      if (complaint) faults.push(`${line}: ${complaint}`);
      shown.push(`${args.join(' ')} `);
    }
    if (!shown.some((words) => words.startsWith(`${command} `))) faults.push(`${command} has no example`);
  }
  assert.deepEqual(faults, []);
  assert.ok(!existsSync(hub.home), 'an example ran');
});

test('the check of examples notices a wrong flag, a missing argument and a wrong command', async () => {
  for (const line of ['mcphub status --verbose', 'mcphub token create', 'mcphub token make x', 'mcphub stop a b']) {
    assert.ok(await complaintAbout(await argumentsIn(line)), line);
  }
});
