// With no hub in between. If these fail, the fixture or the suite is at fault.
import { test } from 'node:test';
import { LEGACY, MODERN } from '../e2e/support/revisions.mjs';
import { startHttpFixture } from './support/fixture.mjs';
import { judgeEndpoint } from './support/server-scenarios.mjs';

for (const [era, revision] of Object.entries({ legacy: LEGACY, modern: MODERN })) {
  test(`the ${era} fixture conforms to ${revision}`, async (t) =>
    judgeEndpoint(t, await startHttpFixture(t, era), revision));
}
