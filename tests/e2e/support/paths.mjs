// Where the programs, fixtures and outside data are.
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

const TESTS = resolve(import.meta.dirname, '../..');
export const CHECKOUT = resolve(TESTS, '..');
export const BUILD_DIR = resolve(process.env.MCPHUB_BUILD_DIR || join(CHECKOUT, 'build/sanitize'));
export const TEST_DATA = resolve(process.env.MCPHUB_TEST_DATA || join(CHECKOUT, '../shared/data'));
export const FIXTURE_DIR = join(TESTS, 'fixtures/server');
export const FIXTURE = join(FIXTURE_DIR, 'main.mjs');
export const MODERN_SDK_SERVER = join(TESTS, 'fixtures/modern-sdk-server.mjs');
export const TAP = join(TESTS, 'fixtures/tap.mjs');

/** The program of one of the official servers, such as `everything`. */
export const realServer = (name) => join(TESTS, `node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

/** The version of an npm package that tests/package.json pins. */
export const pinnedVersion = (name) =>
  JSON.parse(readFileSync(join(TESTS, 'package.json'), 'utf8')).devDependencies[name];
