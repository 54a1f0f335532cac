// Reading a page, and moving through it, as a person does.
import { waitFor } from '../../support/wait.mjs';
import { tabTo } from './keyboard.mjs';

/** Waits until the elements of a locator have these texts in this order. One may be a regular expression. */
export async function untilTexts(locator, wanted) {
  let found;
  const fits = (text, at) => (wanted[at] instanceof RegExp ? wanted[at].test(text) : wanted[at] === text);
  await waitFor(
    () => `the texts ${wanted.join(', ')}; they are ${JSON.stringify(found)}`,
    async () => (found = await locator.allInnerTexts()).length === wanted.length && found.every(fits),
  );
}

/** Activates a button or a link by keyboard alone. */
export async function pressOn(locator) {
  await tabTo(locator);
  await locator.page().keyboard.press('Enter');
}
