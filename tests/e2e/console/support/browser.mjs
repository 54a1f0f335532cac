// The console in Debian's Chromium. What a sound page never does fails the test that opened it.
/* global document, window */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after } from 'node:test';
import { chromium } from 'playwright-core';
import { PATIENCE_MS } from '../../support/wait.mjs';
import { linkFor, request, tokenOf } from './api.mjs';
import { WIDE } from './look.mjs';

export { checkLook, PHONE, WIDE } from './look.mjs';

const LAUNCH = {
  executablePath: '/usr/bin/chromium',
  args: [
    '--disable-background-networking',
    '--no-proxy-server',
    '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
  ],
};
const CONSOLE_DIR = process.env.MCPHUB_CONSOLE_DIR;

export const originOf = (hub) => new URL(hub.endpoint).origin;

/** The address of a route, such as `/team?tab=users`. */
export const addressOf = (hub, route = '/') => `${originOf(hub)}/#${route}`;

/** Gives the pages the files of MCPHUB_CONSOLE_DIR, under the headers that the hub has for its own. */
async function serveFromFolder(context, hub) {
  const isFile = ({ origin, pathname }) => origin === originOf(hub) && /^\/(assets\/[\w.]+)?$/.test(pathname);
  // Chromium takes a document that did not come over the network for a public one, and keeps that from loopback.
  await context.grantPermissions(['local-network-access']);
  await context.route(isFile, async (route) => {
    const { pathname } = new URL(route.request().url());
    const { status, headers } = await request(hub, pathname).finished();
    const kept = Object.entries(headers).filter(([name]) => !/^(content-(length|encoding)|etag)$/.test(name));
    const path = join(CONSOLE_DIR, pathname.split('/').at(-1) || 'index.html');
    await route.fulfill({ status, headers: Object.fromEntries(kept), path });
  });
}

async function watchForFaults(context, origins, faults) {
  context.on('weberror', (event) => faults.push(`an error in the page: ${event.error().stack}`));
  context.on('dialog', (dialog) => {
    faults.push(`a dialog: ${dialog.type()} ${dialog.message()}`);
    return dialog.dismiss();
  });
  context.on('request', (sent) => {
    const { protocol, origin, href } = new URL(sent.url());
    if (protocol !== 'data:' && !origins.includes(origin)) faults.push(`a request to another origin: ${href}`);
  });
  await context.exposeFunction('reportViolation', (text) => faults.push(`a violation of the policy: ${text}`));
  await context.addInitScript(() =>
    document.addEventListener('securitypolicyviolation', (event) =>
      window.reportViolation(`${event.effectiveDirective} ${event.blockedURI} ${event.sample} in ${event.sourceFile}`),
    ),
  );
}

class Browser {
  #launched;

  /**
   * A blank page in a profile of its own, until the test `t` ends. It may ask the hub and `origins`, and nobody else.
   * `page.faults` is what will fail the test. The other options are those of Playwright's `newContext`.
   */
  async blank(t, hub, { origins = [], ...options } = {}) {
    this.#launched ??= chromium.launch(LAUNCH);
    // The certificates of the tests' hubs are from authorities that the tests make.
    const defaults = { viewport: WIDE, locale: 'en-US', timezoneId: 'UTC', ignoreHTTPSErrors: Boolean(hub.tls) };
    const context = await (await this.#launched).newContext({ ...defaults, ...options });
    const faults = [];
    t.after(async () => {
      await context.unrouteAll({ behavior: 'ignoreErrors' });
      await context.close();
      assert.deepEqual(faults, []);
    });
    context.setDefaultTimeout(PATIENCE_MS);
    await watchForFaults(context, [originOf(hub), ...origins], faults);
    if (CONSOLE_DIR) await serveFromFolder(context, hub);
    return Object.assign(await context.newPage(), { faults });
  }

  /**
   * A page at `route`, signed in by a one-time link: as `user`, by default the owner, or with an API `token`.
   * The other options are those of `blank`.
   */
  async open(t, hub, { route, user, token, ...options } = {}) {
    const page = await this.blank(t, hub, options);
    await page.goto(await linkFor(hub, token ?? (await tokenOf(hub, user))));
    await signedIn(page);
    if (route) await page.goto(addressOf(hub, route));
    return page;
  }

  async close() {
    await (await this.#launched)?.close();
  }
}

/** Waits until the console has left its sign-in page, and shows its navigation. */
export async function signedIn(page) {
  await page.waitForURL(({ hash }) => hash.startsWith('#/') && !hash.startsWith('#/sign-in'));
  await page.locator('nav').first().waitFor({ state: 'attached' });
}

/** One Chromium for all tests of a file. It starts when the first page is opened. */
export function sharedBrowser() {
  const browser = new Browser();
  after(() => browser.close());
  return browser;
}
