import { setTimeout as delay } from 'node:timers/promises';

/** Far more than any step needs, even under sanitizers on a busy machine. It only turns a hang into a failure. */
export const PATIENCE_MS = 40_000;

/** Polls until `condition` gives something truthy, and returns that. `what` may be a function, asked at the end. */
export async function waitFor(what, condition, timeout = PATIENCE_MS) {
  const deadline = performance.now() + timeout;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (performance.now() > deadline) {
      throw new Error(`gave up waiting for ${typeof what === 'function' ? what() : what}`);
    }
    await delay(25);
  }
}

/** Lets a time limit of the hub run out, where nothing shows that it has. */
export const outlast = (limitMs) => delay(limitMs * 1.5);
