// Servers and registries whose every field is hostile, and the assertions that a page kept it all as text.
/* global document, location */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { hostile, ICONS, MARKUP, SCRIPT_URL } from '../../../fixtures/hostile/texts.mjs';
import { manifest, npmPackage, packageOf, remoteOf } from '../../packages/support/manifests.mjs';
import { CHECKOUT } from '../../support/paths.mjs';
import { waitFor } from '../../support/wait.mjs';

export * from '../../../fixtures/hostile/texts.mjs';

const SERVER = join(CHECKOUT, 'tests/fixtures/hostile/main.mjs');
const MISLEADING = /[\u200B\u202A-\u202E\u2060\u2066-\u2069\u{E0000}-\u{E007F}]/u;

/**
 * Adds the hostile server. Its tools are `show`, `write` (which is not read-class), `fail` (a tool error), `reject`
 * (a JSON-RPC error), `change` (which changes the definitions) and one with a hostile name.
 */
export const addHostile = (hub, name = 'hostile', options = {}) =>
  hub.addFixture(name, [], { script: SERVER, ...options });

/** Adds a server whose start has failed, with `hostile('crash')` as its last words. */
export async function addHostileCrasher(hub, name = 'crasher') {
  await hub.addFixture(name, ['--crash'], { script: SERVER, addFlags: ['--no-check'] });
  await hub.run(['start', name]);
}

const input = (kind) => ({
  description: hostile(`${kind}-description`),
  placeholder: hostile(`${kind}-placeholder`),
  default: hostile(`${kind}-default`),
});

/** A manifest whose npm package is `hostile-server`, and whose remote is on the hub's stand-in site. */
export const hostileManifest = (hub, name = 'com.example/hostile') =>
  manifest(name, {
    title: hostile('listing-title'),
    description: hostile('listing-description'),
    websiteUrl: SCRIPT_URL,
    repository: { url: SCRIPT_URL, source: hostile('repository-source') },
    icons: ICONS,
    packages: [
      npmPackage('hostile-server', {
        environmentVariables: [
          { name: 'NOTE', ...input('variable') },
          { name: 'MODE', description: hostile('mode-description'), choices: [hostile('input-choice'), SCRIPT_URL] },
          { name: 'KEY', description: hostile('secret-description'), isSecret: true },
        ],
        packageArguments: [{ type: 'positional', valueHint: hostile('value-hint'), ...input('argument') }],
      }),
      packageOf(hostile('package-kind'), hostile('package-identifier'), { version: hostile('package-version') }),
    ],
    remotes: [remoteOf(`${hub.site.url}/mcp`, { headers: [{ name: 'X-Note', ...input('header') }] })],
  });

/**
 * Fills and syncs the registry of a hub from `packages/support/hub.mjs`. A search for `hostile` then finds
 * `com.example/hostile`, which can be installed, and `com.example/hostile-deprecated`.
 */
export async function publishHostile(hub) {
  hub.npm.publish('hostile-server');
  const name = hub.registry.publish(hostileManifest(hub));
  const deprecated = { ...hostileManifest(hub, `${name}-deprecated`), version: `1.0.0 ${MARKUP}` };
  hub.registry.publish(deprecated);
  hub.registry.setStatus(deprecated.name, deprecated.version, 'deprecated', hostile('status-message'));
  await hub.cli(['registry', 'sync']);
  return name;
}

function activePartsInPage() {
  const found = [];
  const mayHave = (element, { protocol, origin }) => {
    if (element.matches('a[download]')) return protocol === 'blob:';
    if (element.matches('a')) return ['http:', 'https:'].includes(protocol);
    const isMedia = element.matches('img, audio, video, source') && ['data:', 'blob:'].includes(protocol);
    return isMedia || (origin === location.origin && protocol !== 'blob:');
  };
  const forbidden = '[data-x], body script, body style, iframe, frame, object, embed, base';
  for (const element of document.querySelectorAll('*')) {
    const isActive = ({ localName, value }) =>
      localName.startsWith('on') ||
      (['href', 'src', 'action', 'formaction'].includes(localName) &&
        !mayHave(element, URL.parse(value, location.href) ?? {}));
    if (element.matches(forbidden) || [...element.attributes].some(isActive)) found.push(element);
  }
  return found.map(({ outerHTML }) => outerHTML.slice(0, 200));
}

/** Asserts that the page has no element or handler that was made of a text, and no link that is not http(s). */
export async function assertInert(page) {
  assert.deepEqual(await page.evaluate(activePartsInPage), []);
}

/** What a person can read in a page or a locator, with the values and choices of its fields. */
const readableIn = (scope) =>
  (scope.page ? scope : scope.locator('body')).evaluate((root) => {
    const fields = [...root.querySelectorAll('input, textarea, option')];
    const texts = [root.innerText, ...fields.flatMap(({ value, placeholder, label }) => [value, placeholder, label])];
    return texts.join(' ').replace(/[ \n\t]+/g, ' ');
  });

/** Waits until a page or a locator shows the markup of `hostile(label)` for each label, and asserts it is inert. */
export async function assertShownAsText(scope, ...labels) {
  let missing;
  await waitFor(
    () => `these to be shown as text: ${missing.join(', ')}`,
    async () => {
      const text = await readableIn(scope);
      missing = labels.filter((label) => !text.includes(`${label} ${MARKUP}`));
      return missing.length === 0;
    },
  );
  await assertInert(scope.page?.() ?? scope);
}

/** Asserts that a locator shows the words of BIDI and INVISIBLE, with a mark in place of each hidden character. */
export async function assertRevealed(locator) {
  const text = await locator.innerText();
  assert.doesNotMatch(text, MISLEADING);
  assert.match(text, /report.+gnp\.exe.+pay.+pal/s);
}
