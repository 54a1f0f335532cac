// Moving about a page as someone without a pointer does.
/* global document */
import assert from 'node:assert/strict';

const MOST_STOPS = 80;

export const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement);

/** Presses Tab until the locator has the focus. */
export async function tabTo(locator) {
  await locator.waitFor();
  for (let stops = 0; !(await hasFocus(locator)); stops++) {
    assert.ok(stops < MOST_STOPS, `Tab does not reach ${locator}`);
    await locator.page().keyboard.press('Tab');
  }
}
