// A file that `apply` cannot take is refused with its name and line.
import assert from 'node:assert/strict';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from '../packages/support/hub.mjs';
import { configFile, configurationOf, errorOf, fixtureCommand, refusedApply } from './support/hubs.mjs';

let initial;
const hub = sharedHub(async () => (initial = await configurationOf(hub)));

const SOUND = ['[profiles.sound]', 'targets = ["*"]', ''];
const COMMAND = `command = ${JSON.stringify(fixtureCommand())}`;
const server = (...lines) => ['[servers.fx]', ...lines];
const rule = (...lines) => ['[[rules]]', ...lines];

/** What is wrong, the words due, and the lines. The error may name any line that is marked with `>`. */
const CASES = [
  ['a string without an end', /./, ['[settings]', '>log-level = "info']],
  ['a key that comes twice', /log-level/, ['[settings]', 'log-level = "info"', '>log-level = "warn"']],
  ['an unknown table', /server\b/, ['>[server.fx]', COMMAND]],
  ['an unknown setting', /aproval-wait/, ['[settings]', '>aproval-wait = "1s"']],
  ['a bad value', /soon/, ['[settings]', 'max-calls = 5', '>approval-wait = "soon"']],
  ['a setting without its partner', /oidc-groups/, ['>[settings]', '>oidc-issuer = "SITE"']],
  ...['listen', 'admin-listen', 'public-url', 'tls-cert', 'tls-key', 'tls-proxy', 'oidc-ca'].map((key) => [
    `the machine's own ${key}`,
    new RegExp(key),
    ['[settings]', `>${key} = "127.0.0.1:0"`],
  ]),
  ['a registry without TLS', /https/i, ['[registries]', '>team = "http://registry.invalid"']],
  ['an unknown role', /boss|role/, ['>[users.dev]', '>role = "boss"']],
  ['the owner as a member', /owner/, [`>[users."${userInfo().username}"]`, '>role = "member"']],
  ['a bad name of a member', /no one/, ['[groups]', '>eng = ["no one"]']],
  ['an unknown mode', /some|mode/, ['>[profiles.p]', 'targets = ["*"]', '>mode = "some"']],
  ['a bad name of a server', /My_Server/, ['>[servers.My_Server]', COMMAND]],
  ['a server of no kind', /source.*command.*url/, ['>[servers.fx]', 'stopped = true']],
  ['a server of two kinds', /command.*url/, ['>[servers.fx]', `>${COMMAND}`, '>url = "SITE"']],
  ['an unknown key of a server', /enviroment/, server(COMMAND, '>enviroment = { A = "1" }')],
  ['a key of another kind of server', /cwd/, server('url = "SITE"', '>cwd = "/"')],
  ['a wrong type', /stopped/, server(COMMAND, '>stopped = "yes"')],
  ['a number with a fraction', /VERSION/, server(COMMAND, '>env.VERSION = 1.10')],
  ['an empty command', /command/, ['>[servers.fx]', '>command = []']],
  ["a server's bad setting", /maybe/, server(COMMAND, '[servers.fx.settings]', '>default = "maybe"')],
  ['a bad network', /net/, ['>[servers.fx]', COMMAND, 'sandbox = true', '>net = "a b"']],
  ['a missing secret', /absent/, ['>[servers.fx]', COMMAND, '>env.KEY = "${secret:absent}"']],
  ['a program that is not there', /no-such-program/, ['>[servers.fx]', '>command = ["no-such-program"]']],
  ['a package that is not there', /no-such-package/, ['>[servers.fx]', '>source = "npm:no-such-package"']],
  ['an unknown kind of rule', /forbid/, ['>[[rules]]', '>kind = "forbid"', 'target = "*"']],
  ['a consent', /consent/, ['>[[rules]]', '>kind = "consent"', 'target = "fx__echo"']],
  ['a rule without a target', /target/, ['>[[rules]]', 'kind = "deny"']],
  ['a rule with a misspelt subject', /user\b/, rule('kind = "allow"', 'target = "*"', '>user = "dev"')],
  ['a bad condition', /path|condition/, ['>[[rules]]', 'kind = "deny"', 'target = "*"', '>when = ["path beside /"]']],
  ['a bad rate', /often|rate/, ['>[[rules]]', 'kind = "limit"', 'target = "*"', '>rate = "often"']],
  ['a bad time', /expires/, rule('kind = "allow"', 'target = "*"', '>expires = "tomorrow"')],
  ['a time without a zone', /expires/, rule('kind = "allow"', 'target = "*"', '>expires = 2999-01-01T00:00:00')],
];

for (const [what, words, marked] of CASES) {
  test(`${what} is refused at its line`, async () => {
    const lines = [...SOUND, ...marked];
    const file = configFile(hub, `${lines.join('\n').replace(/^>/gm, '').replace('SITE', hub.site.url)}\n`);
    const error = await errorOf(hub, ['apply', file]);
    const [, number] = error.match(/mcphub\.toml:(\d+): /) ?? assert.fail(error);
    assert.ok(lines[number - 1]?.startsWith('>'), error);
    assert.match(error.replaceAll(file, ''), words);
  });
}

test('none of those left a trace', async () => {
  assert.deepEqual(await configurationOf(hub), initial);
});

test('a newer format is refused before its keys are judged', async () => {
  const error = await refusedApply(hub, configFile(hub, 'format = 2\n[a-later-table]\n'));
  assert.match(error, /mcphub\.toml:1: .*format/);
});

test('an empty file prunes nothing', async () => {
  assert.match(await refusedApply(hub, configFile(hub, ''), '--prune'), /mcphub\.toml/);
});

test('a fault in the lock names that file', async () => {
  for (const [lock, words] of [
    ['\n[servers.fx\n', /mcphub\.lock:2: /],
    ['format = 2\n', /mcphub\.lock:1: .*format/],
  ])
    assert.match(await errorOf(hub, ['apply', configFile(hub, '', lock)]), words);
});

test('a file that is missing or over 8MB is refused', async () => {
  assert.match(await errorOf(hub, ['apply', join(hub.dir, 'absent.toml')]), /absent\.toml/);
  assert.match(await errorOf(hub, ['apply', hub.dir]), /mcphub\.toml/);
  const comments = (megabytes) => configFile(hub, `#${'-'.repeat(1022)}\n`.repeat(megabytes * 1024));
  assert.match(await errorOf(hub, ['apply', comments(9)]), /8 ?MB/);
  await hub.cli(['apply', comments(7)]);
});

test('keys that nest without end are refused, and the hub lives', async () => {
  for (const text of [`a = ${'['.repeat(100_000)}`, `${'a.'.repeat(100_000)}a = 1`, `[${'a.'.repeat(100_000)}a]`])
    assert.match(await errorOf(hub, ['apply', configFile(hub, text)]), /mcphub\.toml:1: /);
  const { pid } = hub;
  assert.equal((await hub.status()).pid, pid);
});
