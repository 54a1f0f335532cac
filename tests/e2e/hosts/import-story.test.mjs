// The same servers are pasted into four IDEs, with their tokens in the clear. Two commands end that.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { query } from '../permissions/support/audit-log.mjs';
import { randomText } from '../permissions/support/key-shapes.mjs';
import { filesUnder } from '../support/files.mjs';
import { textOf } from '../support/hosts.mjs';
import { newDesk } from './support/desk.mjs';
import { entryOf, serversIn, tokenIn } from './support/entries.mjs';
import { imported, putServer, putServers, serverNames } from './support/importing.mjs';
import { HOSTS } from './support/known-hosts.mjs';

const IDES = ['claude-code', 'codex', 'cursor', 'vscode'];

test('import --replace and connect --all leave each IDE one entry, and no credential', async (t) => {
  const desk = await newDesk(t, { guarded: true }).up();
  const [token, bearer] = [`ghp_${randomText(36)}`, randomText(20)];
  const tools = Array.from({ length: 40 }, (_, at) => `get_report_${at}`).concat('list_invoices');
  const program = putServer(desk, '../server', { flags: tools.flatMap((tool) => ['--tool', tool]) });
  const wiki = await desk.remote('wiki', ['--tool', 'get_page']);
  wiki.intercept = ({ headers }, response) =>
    headers.authorization !== `Bearer ${bearer}` && response.writeHead(401).end();
  for (const ide of IDES) {
    const { stdio, http } = HOSTS[ide];
    const servers = {
      Billing: stdio('node', [program], { GITHUB_TOKEN: token }),
      wiki: http(wiki.url, { Authorization: `Bearer ${bearer}` }),
    };
    putServers(desk, ide, servers, { theme: 'dark' });
  }

  await desk.cli(['import', '--replace']);
  const { hosts } = await desk.json(['connect', '--all']);

  assert.deepEqual(await serverNames(desk), ['billing', 'wiki']);
  assert.deepEqual(hosts.map(({ host }) => host).sort(), IDES);
  for (const file of filesUnder(desk.userHome)) {
    const text = desk.read(file);
    assert.ok(![token, bearer, program, wiki.url].some((part) => text.includes(part)), text);
    assert.match(text, /dark/);
  }

  for (const { host: ide, searchMode } of hosts) {
    assert.deepEqual(Object.keys(serversIn(ide, desk.read(desk.fileOf(ide)))), ['mcphub']);
    const host = await desk.host('legacy', { token: tokenIn(entryOf(desk, ide)) });
    assert.equal(searchMode, ide === 'cursor');
    assert.ok((await host.tools()).length <= HOSTS[ide].budget);
    if (searchMode) {
      const [{ name }] = (await host.call('find_tools', { query: 'show my invoices' })).structuredContent.tools;
      assert.equal(textOf(await host.call('call_read_tool', { name })), 'list_invoices');
    } else assert.equal(await host.text('billing__list_invoices'), 'list_invoices');
    assert.equal(await host.text('wiki__get_page'), 'get_page');
  }
  const records = await query(desk, ['--tool', 'billing__list_invoices']);
  assert.deepEqual(records.map(({ client }) => client).sort(), IDES);
  assert.equal((await desk.server('billing')).instances.length, 1);

  assert.deepEqual((await imported(desk, ['--replace'])).entries, []);
  const { findings } = await desk.json(['doctor']);
  const ofHosts = findings.filter(({ subject }) => subject.startsWith('host '));
  assert.deepEqual(
    ofHosts.map(({ subject, level }) => `${level} ${subject}`).sort(),
    IDES.map((ide) => `ok host ${ide}`),
  );
});
