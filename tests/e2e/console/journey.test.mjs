// From an empty hub to an audited call, with nothing but the browser and a host.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readJson } from '../packages/support/corpus.mjs';
import { sharedHub } from '../packages/support/hub.mjs';
import { manifest } from '../packages/support/manifests.mjs';
import { clearRules } from '../permissions/support/callers.mjs';
import { CHECKOUT } from '../support/paths.mjs';
import { checkLook, sharedBrowser } from './support/browser.mjs';
import { untilTexts } from './support/reading.mjs';

const hub = sharedHub(async () => {
  await clearRules(hub);
  hub.npm.mirrorTestPackages();
  const { packages } = readJson(join(CHECKOUT, 'registry/catalog/filesystem.json'));
  hub.registry.publish(manifest('handbook', { title: 'Handbook', packages }));
  mkdirSync(join(hub.dir, 'docs'));
});
const browser = sharedBrowser();

test('the real filesystem server is installed, called, approved for a host, and found in the audit', async (t) => {
  const welcome = hub.write('docs/welcome.txt', 'Welcome aboard.');
  const notes = join(hub.dir, 'docs/notes.txt');
  const page = await browser.open(t, hub);
  const visit = (name) => page.getByRole('navigation', { name: 'Main' }).getByRole('link', { name }).click();
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  const fill = (label, text) => page.getByLabel(label, { exact: true }).fill(text);

  await visit('Catalog');
  await fill('Search the catalog', 'handbook');
  await page.getByRole('link', { name: 'Handbook' }).click();
  await fill('path', join(hub.dir, 'docs'));
  await page.getByText('Sandbox and grants').click();
  await fill('May write', join(hub.dir, 'docs'));
  await press('Review the plan');
  await press('Install');
  await page.getByRole('link', { name: 'Open handbook' }).click({ timeout: 120_000 });

  await visit('Playground');
  await page.getByRole('link', { name: 'handbook__read_text_file' }).click();
  await fill('path', welcome);
  await press('Run');
  await page.getByRole('region', { name: 'Result' }).getByText('Welcome aboard.', { exact: true }).waitFor();
  await checkLook(page, 'journey-playground');

  await visit('Approvals');
  await page.getByText('No calls are waiting').waitFor();
  const host = await hub.host('modern', { token: await hub.token('cursor') });
  const call = host.sendCall('handbook__write_file', { path: notes, content: 'Written with approval.' });
  await page.getByRole('article', { name: 'handbook__write_file' }).getByText('Written with approval.').waitFor();
  assert.equal(existsSync(notes), false);
  await press('Approve');
  assert.ok(!(await call.result()).isError);
  assert.equal(readFileSync(notes, 'utf8'), 'Written with approval.');

  await visit('Audit');
  await page.getByLabel('Kind').selectOption('call');
  await untilTexts(page.locator('tbody tr'), [
    /^handbook__write_file.+cursor\s+ask\s+ok/s,
    /^handbook__read_text_file.+console\s+allow\s+ok/s,
  ]);
  await press('handbook__write_file');
  assert.match(await page.getByRole('dialog').innerText(), /User\s+(\S+).+Approver\s+\1.+Written with approval/s);
  await page.keyboard.press('Escape');
  await press('Verify the chain');
  await page.getByText('The chain is intact').waitFor();
});
