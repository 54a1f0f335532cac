// Completion, as a person gets it from the Tab key in each shell.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { Terminal } from './packages/support/terminal.mjs';
import { newHub, sharedHub } from './support/hub.mjs';
import { readJsonLines } from './support/files.mjs';
import { waitFor } from './support/wait.mjs';

const hub = sharedHub(async () => {
  await hub.addFixture('notes', ['--tool', 'archive_page', '--prompt', 'summarise']);
  await hub.addFixture('notes-old');
  await hub.addFixture('weather');
  await hub.cli(['profile', 'create', 'writing', 'notes']);
  writeFileSync(join(hub.dir, 'servers.json'), '{}');
});

/** For each shell: its flags, the file that it reads at the start, and what a person puts there. */
const SHELLS = {
  bash: [['--noprofile', '-i'], '.bashrc', `PS1='ready> '; source <(mcphub completion bash)`],
  zsh: [
    ['--no-globalrcs', '-i'],
    '.zshrc',
    `PS1='ready> '; bindkey -e; autoload -U compinit; compinit -u -D; source <(mcphub completion zsh)`,
  ],
  fish: [
    ['-i'],
    '.config/fish/config.fish',
    `function fish_prompt; echo 'ready> '; end; set fish_autosuggestion_enabled 0; mcphub completion fish | source`,
  ],
};

/** Starts an interactive shell. Returns a function that types keys after `mcphub`, and gives the line that results. */
function openShell(t, shell, own = hub) {
  const [flags, startFile, commands] = SHELLS[shell];
  const home = join(own.dir, `${shell}-home`);
  // Without the second, fish starts to read every manual page.
  for (const folder of ['.config/fish', '.local/share/fish/generated_completions'])
    mkdirSync(join(home, folder), { recursive: true });
  writeFileSync(join(home, startFile), `${commands}\n`);
  const heard = join(home, 'heard');
  writeFileSync(heard, '');
  writeFileSync(join(home, 'hear'), `#!/bin/sh\necho "\\"$*\\"" >>"$HOME/heard"\n`, { mode: 0o755 });
  const unset = { XDG_CONFIG_HOME: undefined, XDG_DATA_HOME: undefined, XDG_CACHE_HOME: undefined, ZDOTDIR: undefined };
  const env = { ...unset, HOME: home, PATH: `${home}:${own.bin}:${process.env.PATH}` };
  const terminal = new Terminal(t, own, flags, env, shell);

  return async (keys) => {
    const before = readJsonLines(heard).length;
    // Control-A goes to the line's start, so that `hear` gets the words and the command never runs.
    await terminal.answer(/ready>/, `mcphub ${keys}\x01hear \r`);
    const line = await waitFor(
      () => `the line; the screen has:\n${terminal.screen}`,
      () => readJsonLines(heard)[before],
    );
    assert.doesNotMatch(terminal.screen, /error:|not found|Unknown command/);
    return line.replace(/^mcphub /, '');
  };
}

const CASES = {
  commands: { 'doc\t': 'doctor', 'prof\tcr\t': 'profile create', '--json stat\t': '--json status' },
  flags: { 'connect --dr\t': 'connect --dry-run', 'token create x --tool\t': 'token create x --tool-budget' },
  servers: {
    'restart we\t': 'restart weather',
    'logs no\t': 'logs notes',
    'logs -n 5 notes-\t': 'logs -n 5 notes-old',
    'config get --server w\t': 'config get --server weather',
  },
  tools: { 'call notes__ar\t': 'call notes__archive_page' },
  targets: { 'deny notes__ar\t': 'deny notes__archive_page', 'profile create p we\t': 'profile create p weather' },
  prompts: { 'prompt no\t': 'prompt notes__summarise' },
  profiles: { 'profile remove w\t': 'profile remove writing', 'tools --profile w\t': 'tools --profile writing' },
  hosts: { 'connect cu\tvs\t': 'connect cursor vscode', 'disconnect claude-d\t': 'disconnect claude-desktop' },
  settings: { 'config get tool-\t': 'config get tool-budget', 'config get otlp-e\t': 'config get otlp-endpoint' },
  choices: { 'token create x --scope me\t': 'token create x --scope metrics' },
  files: { 'import serv\t': 'import servers.json' },
  'nothing where nothing fits': { 'restart zz\t': 'restart zz' },
};

for (const shell of Object.keys(SHELLS)) {
  describe(shell, () => {
    test('Tab completes each kind of word', async (t) => {
      const type = openShell(t, shell);
      for (const [kind, cases] of Object.entries(CASES)) {
        await t.test(kind, async () => {
          for (const [keys, line] of Object.entries(cases)) assert.equal(await type(keys), line);
        });
      }
      await t.test('a value can follow the key of a setting', async () => {
        const line = await type('config set --server notes max-te\t1KB');
        assert.equal(line, 'config set --server notes max-text=1KB');
      });
    });

    test('with no hub running it completes what it can, and starts none', async (t) => {
      const absent = newHub(t);
      const type = openShell(t, shell, absent);
      assert.equal(await type('conn\tcu\t'), 'connect cursor');
      assert.equal(await type('restart we\t'), 'restart we');
      assert.ok(!existsSync(join(absent.home, 'store')));
    });
  });
}

/** The words that are offered for the last of `words`. */
const offered = async (words, options) =>
  (await hub.cli(['__complete', ...words], options)).split('\n').flatMap((line) => line.split('\t')[0] || []);

test('all that fits is offered, and nothing else', async () => {
  assert.deepEqual(await offered(['restart', '']), ['notes', 'notes-old', 'weather']);
  assert.deepEqual((await offered(['token', ''])).sort(), ['create', 'edit', 'list', 'revoke']);
  assert.deepEqual((await offered(['completion', ''])).sort(), ['bash', 'fish', 'zsh']);
  assert.equal((await offered(['connect', ''])).length, 11);
  assert.ok(!(await offered([''])).includes('__complete'));
});

test('a member is offered only the tools that they may see', async () => {
  await hub.cli(['user', 'add', 'guest']);
  await hub.cli(['deny', 'notes__archive_page', '--user', 'guest']);
  const env = { MCPHUB_TOKEN: await hub.token('shell', '--user', 'guest', '--scope', 'api') };
  const tools = await offered(['call', 'notes__'], { env });
  assert.ok(tools.includes('notes__echo'));
  assert.ok(!tools.includes('notes__archive_page'));
});

test('a line that makes no sense is no error', async () => {
  for (const words of [[], ['frobnicate', ''], ['status', '--frobnicate', 'x', 'y', ''], ['add', 'x', '--', 'no']]) {
    const { status, stderr } = await hub.run(['__complete', ...words]);
    assert.deepEqual({ words, status, stderr }, { words, status: 0, stderr: '' });
  }
});

test('an unknown shell is bad usage, and the known ones are named', async () => {
  const { status, stdout, stderr } = await hub.run(['completion', 'tcsh']);
  assert.deepEqual([status, stdout], [2, '']);
  for (const shell of Object.keys(SHELLS)) assert.ok(stderr.includes(shell), stderr);
});
