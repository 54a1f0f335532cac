// `install github-issues`, against a stand-in for GitHub's remote server.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { sharedHub } from './support/hub.mjs';
import { sendJson } from './support/loopback.mjs';
import { Terminal } from './support/terminal.mjs';

const TOKEN = 'MARKER-first-token';
const TOOLS = ['list_issues', 'search_issues', 'issue_read', 'issue_write', 'add_issue_comment'];
const MIRRORED = ['owner', 'repo'];
const REPOSITORY = { owner: 'octo-org', repo: 'hello-world' };

const hub = sharedHub();

/** Refuses any token but its `token`, and any call whose headers do not mirror its arguments. */
async function startGitHub(name) {
  const properties = Object.fromEntries(MIRRORED.map((key) => [key, { type: 'string', 'x-mcp-header': key }]));
  const definition = (tool) => JSON.stringify({ name: tool, inputSchema: { type: 'object', properties } });
  const github = await hub.remote(name, [
    '--era',
    'modern',
    ...TOOLS.flatMap((tool) => ['--raw-tool', definition(tool)]),
  ]);
  github.token = TOKEN;
  github.intercept = ({ headers, message }, response) => {
    if (headers.authorization !== `Bearer ${github.token}`) {
      return response.writeHead(401, { 'www-authenticate': 'Bearer' }).end(`Bad credentials: ${headers.authorization}`);
    }
    if (MIRRORED.every((key) => headers[`mcp-param-${key}`] === message?.params?.arguments?.[key])) return false;
    return sendJson(response, 400, {
      jsonrpc: '2.0',
      id: message.id,
      error: { code: -32020, message: 'Header mismatch' },
    });
  };
  return github;
}

test("by default the plan is GitHub's issues toolset, with the token as a secret", async () => {
  const { kind, url, headers } = await hub.plan('github-issues', ['--set', `token=${TOKEN}`]);
  assert.deepEqual([kind, url], ['remote', 'https://api.githubcopilot.com/mcp/x/issues']);
  assert.deepEqual(headers, { Authorization: 'Bearer ${secret:github-issues-token}' });
});

test('without a terminal or a token, it says how to give one', async () => {
  const github = await startGitHub('unasked');
  assert.match(await hub.refusesInstall('github-issues', ['--set', `url=${github.url}`]), /--set token=/);
  assert.equal(github.requests.length, 0);
});

test('a rejected token is said to be, and nothing is kept', async () => {
  const github = await startGitHub('strict');
  const error = await hub.refusesInstall('github-issues', [
    '--set',
    `url=${github.url}`,
    '--set',
    'token=MARKER-wrong',
  ]);
  for (const part of [/token/i, /reject|refuse/i, /hint: /]) assert.match(error, part);
  assert.doesNotMatch(error, /MARKER/);
});

test('it asks for the token alone, and then serves the tools to hosts of both eras', async (t) => {
  const github = await startGitHub('github');
  const terminal = new Terminal(t, hub, ['install', 'github-issues', '--set', `url=${github.url}`]);
  await terminal.answer(/token/i, `${TOKEN}\n`);
  assert.equal(await terminal.status(), 0, terminal.screen);
  t.after(() => hub.cli(['remove', 'github-issues']));
  assert.doesNotMatch(terminal.screen, /MARKER/);
  assert.deepEqual(await hub.secrets(), ['github-issues-token']);
  assert.deepEqual([hub.filesWith('MARKER'), hub.registry.requests], [[], []]);

  for (const era of ERAS) {
    const host = await hub.host(era);
    const names = await host.toolNames('github-issues');
    assert.deepEqual(
      TOOLS.filter((tool) => !names.includes(`github-issues__${tool}`)),
      [],
    );
    const headers = era === 'modern' ? { 'mcp-param-owner': REPOSITORY.owner, 'mcp-param-repo': REPOSITORY.repo } : {};
    assert.equal(await host.text('github-issues__list_issues', REPOSITORY, { headers }), 'list_issues');
  }
  assert.equal(await hub.cli(['call', 'github-issues__list_issues', JSON.stringify(REPOSITORY)]), 'list_issues\n');
  assert.deepEqual((await hub.json(['search', 'github-issues', '--offline'])).servers[0].installedAs, [
    'github-issues',
  ]);
});

test('a token that is revoked later is said to be rejected, and a new one takes over', async () => {
  const github = await startGitHub('revoking');
  await hub.install('github-issues', 'work', '--set', `url=${github.url}`, '--set', `token=${TOKEN}`);
  const host = await hub.host('legacy');
  github.token = 'MARKER-second-token';
  const refusal = await host.call('work__list_issues', REPOSITORY);
  assert.equal(refusal.isError, true);
  for (const part of [/token|credential/i, /reject|refuse/i]) assert.match(textOf(refusal), part);
  assert.doesNotMatch(JSON.stringify([refusal, await hub.status(), await hub.run(['logs', 'work'])]), /MARKER/);

  await hub.setSecret('work-token', github.token);
  await waitFor('the new token to be used', async () => !(await host.call('work__list_issues', REPOSITORY)).isError);
});
