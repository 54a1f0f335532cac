// How a page looks: whether it fits its window and meets WCAG, and its screenshots.
/* global document, requestAnimationFrame, window */
import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import axe from 'axe-core';

export const WIDE = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 740 };

const SCREENSHOTS = process.env.MCPHUB_SCREENSHOTS;
const WCAG = ['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa', 'wcag22aa'];
/** How much of a long page the contact sheet shows. */
const SHEET_ROW_HEIGHT = 1100;

/** Two of the four are enough to try each theme and each layout. */
const LOOKS = [
  { name: 'light-wide', colorScheme: 'light', viewport: WIDE, checked: true },
  { name: 'light-phone', colorScheme: 'light', viewport: PHONE },
  { name: 'dark-wide', colorScheme: 'dark', viewport: WIDE },
  { name: 'dark-phone', colorScheme: 'dark', viewport: PHONE, checked: true },
];

async function change(page, { colorScheme, viewport }) {
  await page.emulateMedia({ colorScheme });
  await page.setViewportSize(viewport);
  await page.evaluate(async () => {
    // What depends on a measured size is drawn a frame later.
    for (let frames = 0; frames < 2; frames++) await new Promise(requestAnimationFrame);
    const ends = (animation) => animation.effect.getComputedTiming().endTime !== Infinity;
    for (const animation of document.getAnimations().filter(ends)) animation.finish();
  });
}

function overflowInPage() {
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth <= clientWidth) return [];
  const sticksOut = (element) => element.getBoundingClientRect().right > clientWidth;
  const culprits = [...document.body.querySelectorAll('*')]
    .filter((element) => sticksOut(element) && !sticksOut(element.parentElement))
    .map((element) => element.outerHTML.slice(0, 100));
  return [`the page is ${scrollWidth}px wide in a window of ${clientWidth}px; see ${culprits.slice(0, 5).join(', ')}`];
}

async function violationsOf(page) {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const options = { runOnly: WCAG, preload: false, resultTypes: ['violations'] };
  const violations = await page.evaluate(async (given) => (await window.axe.run(given)).violations, options);
  return violations.flatMap(({ id, nodes }) =>
    nodes.slice(0, 5).map(({ html, failureSummary }) => `${id}: ${html.slice(0, 200)}\n${failureSummary}`),
  );
}

async function writeSheet(browser, images, path) {
  const page = await browser.newPage({ viewport: { width: WIDE.width + PHONE.width + 36, height: 100 } });
  const cell = (image) =>
    `<div style="max-height: ${SHEET_ROW_HEIGHT}px; overflow: hidden">
      <img style="display: block" src="data:image/png;base64,${image.toString('base64')}"></div>`;
  const grid = `display: grid; grid-template-columns: ${WIDE.width}px ${PHONE.width}px; gap: 12px`;
  const body = `<body style="margin: 12px; background: gray; ${grid}">${images.map(cell).join('')}`;
  await page.setContent(`<!doctype html>${body}`);
  await page.screenshot({ path, fullPage: true });
  await page.close();
}

/**
 * Asserts that the page as it is now does not scroll sideways and meets WCAG A and AA. If MCPHUB_SCREENSHOTS names a
 * folder, it first writes `NAME-LOOK.png` there for each look, and `NAME.png` with all four.
 */
export async function checkLook(page, name) {
  const dark = await page.evaluate(() => window.matchMedia('(prefers-color-scheme: dark)').matches);
  const initial = { colorScheme: dark ? 'dark' : 'light', viewport: page.viewportSize() };
  const [faults, images] = [[], []];
  if (SCREENSHOTS) mkdirSync(SCREENSHOTS, { recursive: true });
  for (const look of LOOKS.filter(({ checked }) => checked || SCREENSHOTS)) {
    await change(page, look);
    if (SCREENSHOTS) {
      images.push(await page.screenshot({ path: join(SCREENSHOTS, `${name}-${look.name}.png`), fullPage: true }));
    }
    if (!look.checked) continue;
    const found = [...(await page.evaluate(overflowInPage)), ...(await violationsOf(page))];
    faults.push(...found.map((fault) => `${name}, ${look.name}: ${fault}`));
  }
  if (SCREENSHOTS) await writeSheet(page.context().browser(), images, join(SCREENSHOTS, `${name}.png`));
  await change(page, initial);
  assert.ok(faults.length === 0, faults.join('\n'));
}
