// Each host's variables, judged by what the imported server receives.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { Terminal } from '../packages/support/terminal.mjs';
import { imported, importDesk, importServers, local, outcomes, putServers, serverNames } from './support/importing.mjs';
import { HOSTS } from './support/known-hosts.mjs';

const desk = importDesk();
/** Only the importing shell has these; the hub does not. */
const env = { CITY: 'Tromsø', EMPTY: '', NESTED: '${CITY} ${env:CITY} {env:CITY} $CITY' };

const BRACES = {
  '${CITY}': 'Tromsø',
  'a${CITY}b${EMPTY}c': 'aTromsøbc',
  '${CITY:-Oslo}': 'Tromsø',
  '${UNSET:-Oslo}': 'Oslo',
  '${UNSET:-}': '',
  '${NESTED}': env.NESTED,
};
const PREFIXED = { '${env:CITY}/x': 'Tromsø/x', '${env:NESTED}': env.NESTED, 'a${pathSeparator}b${/}c': 'a/b/c' };
const OPENCODE = { '{env:CITY}/x': 'Tromsø/x', '{env:NESTED}': env.NESTED };
const literal = (...words) => Object.fromEntries([...words, '5$', '$', '{"a":1}'].map((word) => [word, word]));

/** Maps what a host's file says to what its server gets. */
const WORDS = {
  'claude-code': { ...BRACES, ...literal('$CITY', '{env:CITY}', '$$') },
  kiro: { ...BRACES, ...literal('$CITY') },
  gemini: { ...BRACES, $CITY: 'Tromsø', '$CITY/x': 'Tromsø/x', ...literal() },
  cursor: { ...PREFIXED, ...literal('$CITY') },
  vscode: { ...PREFIXED, ...literal('$CITY', '{env:CITY}') },
  cline: { ...PREFIXED, ...literal('$CITY') },
  windsurf: { ...PREFIXED, ...literal('$CITY') },
  opencode: { ...OPENCODE, ...literal('$CITY', '${CITY}') },
  codex: literal('$CITY', '${CITY}', '${env:CITY}'),
  'claude-desktop': literal('$CITY', '${CITY}', '${env:CITY}', '{env:CITY}', '${userHome}', '$$', '$${x}'),
  zed: literal('$CITY', '${CITY}', '${env:CITY}', '{env:CITY}'),
};

/** An entry that has each of `words` as an argument and as a variable. */
function entryWith(host, words) {
  const variables = Object.keys(words).map((word, at) => [`WORD_${at}`, word]);
  return HOSTS[host].stdio('node', [desk.program, ...Object.keys(words)], Object.fromEntries(variables));
}

async function assertReceived(server, words) {
  const received = await desk.whoami(server);
  const paired = (valueAt) => Object.fromEntries(Object.keys(words).map((word, at) => [word, valueAt(at)]));
  assert.deepEqual(
    paired((at) => received.args[at]),
    words,
    `the arguments of ${server}`,
  );
  assert.deepEqual(
    paired((at) => received.env[`WORD_${at}`]),
    words,
    `the environment of ${server}`,
  );
}

test('each host expands its own syntax once, and leaves the others alone', async () => {
  const wordsOf = (host) => ({ ...WORDS[host], [host]: host });
  for (const host in WORDS) putServers(desk, host, { [host]: entryWith(host, wordsOf(host)) });
  await imported(desk, [], { env });
  for (const host in WORDS) await assertReceived(host, wordsOf(host));
});

test("a file of no host's may use every syntax but a bare $VAR", async () => {
  const words = { ...BRACES, ...PREFIXED, ...OPENCODE, '${userHome}': desk.userHome, ...literal('$CITY') };
  await importServers(desk, { mixed: entryWith('cursor', words) }, [], { env });
  await assertReceived('mixed', words);
});

test('the folders of the user and of the workspace are filled in', async () => {
  const project = desk.folder('work/my café');
  const words = {
    '${userHome}/x': desk.path('x'),
    '${workspaceFolder}/y': `${project}/y`,
    '${workspaceFolderBasename}': 'my café',
  };
  putServers(desk, 'vscode', { folders: entryWith('vscode', words) }, { project });
  await imported(desk, ['--project', project]);
  await assertReceived('folders', words);
});

test('variables count in the command, the working directory, the URL and the headers', async () => {
  const remote = await desk.remote('remote');
  putServers(desk, 'cursor', {
    near: { command: '${env:TOOLS}/server.mjs', cwd: '${userHome}/notes' },
    far: { url: '${env:ORIGIN}/mcp', headers: { 'X-Team': 'team ${env:TEAM}' } },
  });
  const notes = desk.folder('notes');
  await imported(desk, [], { env: { TOOLS: desk.path('../server'), ORIGIN: remote.origin, TEAM: 'blue' } });
  assert.equal((await desk.whoami('near')).cwd, notes);
  assert.equal(remote.posts('tools/list')[0].headers['x-team'], 'team blue');
});

test('a value can come from a file, less its line break', async () => {
  const file = desk.put('.config/opencode/region.txt', 'north\n');
  const words = {
    windsurf: { [`\${file:${file}}`]: 'north' },
    opencode: { '{file:region.txt}': 'north', '{file:~/.config/opencode/region.txt}': 'north' },
  };
  for (const host in words) putServers(desk, host, { [host]: entryWith(host, words[host]) });
  await imported(desk);
  for (const host in words) await assertReceived(host, words[host]);
});

test("an envFile is read as dotenv, and the entry's own env wins", async () => {
  const lines = [
    '# a comment',
    'PLAIN=one',
    '',
    'export EXPORTED=two',
    'DOUBLE="three # four"',
    "SINGLE='a=b'",
    'REMARK=five # why',
    'BOTH=file',
  ];
  desk.put('shop/.env', lines.join('\r\n'));
  const entry = local(desk, [], { envFile: '${workspaceFolder}/.env', env: { BOTH: 'entry' } });
  putServers(desk, 'vscode', { dotenv: entry }, { project: 'shop' });
  await imported(desk, ['--project', desk.path('shop')]);
  const { PLAIN, EXPORTED, DOUBLE, SINGLE, REMARK, BOTH } = (await desk.whoami('dotenv')).env;
  assert.deepEqual(
    [PLAIN, EXPORTED, DOUBLE, SINGLE, REMARK, BOTH],
    ['one', 'two', 'three # four', 'a=b', 'five', 'entry'],
  );
});

test("Codex's names of variables are looked up, and no other variable is passed", async () => {
  const remote = await desk.remote('remote');
  putServers(desk, 'codex', {
    near: local(desk, [], { env_vars: ['CITY'] }),
    far: { url: remote.url, bearer_token_env_var: 'PASS', env_http_headers: { 'X-Team': 'TEAM' } },
  });
  await imported(desk, [], { env: { ...env, PASS: 'open-sesame', TEAM: 'blue' } });
  const { CITY, TEAM } = (await desk.whoami('near')).env;
  assert.deepEqual([CITY, TEAM], ['Tromsø', undefined]);
  const { headers } = remote.posts('tools/list')[0];
  assert.deepEqual([headers.authorization, headers['x-team']], ['Bearer open-sesame', 'blue']);
});

const INPUTS = [
  { id: 'region', type: 'promptString', description: 'Which region', default: 'north' },
  { id: 'code', type: 'promptString', description: 'The door code', password: true },
];
const putInputs = (servers) => putServers(desk, 'vscode', servers, { inputs: INPUTS });

test('an input comes from --set, or else from its default', async () => {
  const words = { '${input:region}': 'north', 'x${input:code}': 'xa=b' };
  putInputs({ first: entryWith('vscode', words) });
  await imported(desk, ['--set', 'code=a=b']);
  await assertReceived('first', words);

  putInputs({ second: local(desk, ['${input:region}']) });
  await imported(desk, ['--set', 'region=south']);
  assert.deepEqual((await desk.whoami('second')).args, ['south']);
});

test('on a terminal each input is asked for once, and a password is not shown', async (t) => {
  putInputs({ one: local(desk, ['${input:region}', '${input:code}']), two: local(desk, ['${input:code}']) });
  const terminal = new Terminal(t, desk, ['import']);
  await terminal.answer(/region/, 'west\r');
  await terminal.answer(/code/, 'open-sesame\r');
  assert.equal(await terminal.status(), 0, terminal.screen);
  assert.doesNotMatch(terminal.screen, /open-sesame/);
  assert.deepEqual((await desk.whoami('one')).args, ['west', 'open-sesame']);
  assert.deepEqual((await desk.whoami('two')).args, ['open-sesame']);
});

test('what cannot be filled in fails that entry alone, and is named', async () => {
  const cases = {
    'claude-code': [local(desk, ['${NO_BRACES}']), /NO_BRACES/],
    gemini: [local(desk, ['$NO_BARE']), /NO_BARE/],
    cursor: [local(desk, [], { env: { A: '${env:NO_PREFIXED}' } }), /NO_PREFIXED/],
    opencode: [HOSTS.opencode.stdio('node', ['{env:NO_OPENCODE}']), /NO_OPENCODE/],
    codex: [{ url: 'http://127.0.0.1:1/mcp', bearer_token_env_var: 'NO_BEARER' }, /NO_BEARER/],
    windsurf: [local(desk, ['${file:missing.txt}']), /missing\.txt/],
    cline: [local(desk, ['${workspaceFolder}']), /workspaceFolder/],
  };
  for (const [host, [entry]] of Object.entries(cases)) putServers(desk, host, { [host]: entry });
  const pipe = desk.path('piped.env');
  execFileSync('mkfifo', [pipe]);
  putInputs({
    input: local(desk, ['${input:code}']),
    dotenv: local(desk, [], { envFile: 'missing.env' }),
    piped: local(desk, [], { envFile: pipe }),
    sound: local(desk),
  });

  const { named } = await imported(desk, ['--no-check'], { status: 1 });
  for (const [host, [, reason]] of Object.entries(cases)) assert.match(named[host].reason, reason);
  assert.match(named.input.reason, /--set code=/);
  assert.match(named.dotenv.reason, /missing\.env/);
  assert.match(named.piped.reason, /piped\.env is not a file/);
  assert.deepEqual(await serverNames(desk), ['sound']);
});

test("${secret:NAME} in a file never names a secret of the hub's, however it is put together", async () => {
  await desk.setSecret('bank', 'the-combination');
  const words = literal('${secret:bank}', '$${secret:bank}');
  putServers(desk, 'claude-desktop', { spelled: entryWith('claude-desktop', words) });
  const joined = { '${WHOLE}': '${secret:bank}', '${DOLLAR}{secret:bank}': '${secret:bank}' };
  putServers(desk, 'claude-code', { joined: entryWith('claude-code', joined) });
  const report = await imported(desk, [], { env: { WHOLE: '${secret:bank}', DOLLAR: '$' } });

  assert.deepEqual(outcomes(report).sort(), ['joined imported joined', 'spelled imported spelled']);
  await assertReceived('spelled', words);
  await assertReceived('joined', joined);
  const { secrets } = await desk.json(['secret', 'list']);
  assert.deepEqual(secrets.find(({ name }) => name === 'bank').servers, []);
});
