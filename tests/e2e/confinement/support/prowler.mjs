// A test's view of the prowler fixture, and the npm package that holds it.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { zip } from '../../packages/support/zip.mjs';
import { CHECKOUT } from '../../support/paths.mjs';

export const PROWLER = join(CHECKOUT, 'tests/fixtures/prowler.mjs');

export class Prowler {
  constructor(hub, name) {
    Object.assign(this, { hub, name });
  }

  /** `words` are one of the fixture's actions and its arguments. Gives `{value}` or `{refused}`. */
  async tries(...words) {
    return JSON.parse(Buffer.from(await this.hub.text(`${this.name}__attempt`, { words }), 'hex'));
  }

  /** Returns the value of an action that must succeed. */
  async can(...words) {
    const { value, refused } = await this.tries(...words);
    assert.equal(refused, undefined, `${this.name} could not ${words.join(' ')}: ${refused}`);
    return value;
  }

  /** Returns the error code of an action that must fail. */
  async cannot(...words) {
    const { refused } = await this.tries(...words);
    assert.ok(refused, `${this.name} could ${words.join(' ')}`);
    return refused;
  }

  /** Changes its grants. */
  grant(...flags) {
    return this.hub.cli(['grant', this.name, ...flags]);
  }

  /** The messages of its warnings with a code. */
  async warnings(wanted) {
    const { warnings } = await this.hub.server(this.name);
    return warnings.filter(({ code }) => code === wanted).map(({ message }) => message);
  }
}

/** Packs the prowler, has `hub.site` serve it as npm's registry would, and makes it the package's only version. */
export function publishProwler(hub, name, { version = '1.0.0', attempts, ...fields } = {}) {
  const stage = mkdtempSync(join(hub.dir, 'stage-'));
  const scripts = attempts && { postinstall: 'node prowler.mjs --script' };
  const manifest = { name, version, bin: { [name]: 'prowler.mjs' }, scripts, ...fields };
  mkdirSync(join(stage, 'package'));
  copyFileSync(PROWLER, join(stage, 'package/prowler.mjs'));
  writeFileSync(join(stage, 'package/package.json'), JSON.stringify(manifest));
  if (attempts) writeFileSync(join(stage, 'package/attempts.json'), JSON.stringify(attempts));

  const bytes = execFileSync('tar', ['-czf', '-', '-C', stage, 'package']);
  const dist = {
    tarball: hub.site.put(`/${name}-${version}.tgz`, bytes),
    integrity: `sha512-${createHash('sha512').update(bytes).digest('base64')}`,
  };
  const versions = { [version]: { ...manifest, dist } };
  hub.site.put(`/${name}`, JSON.stringify({ name, versions, 'dist-tags': { latest: version } }));
  return `npm:${name}`;
}

/** The prowler as an MCP bundle, which installs without a network. */
export function prowlerBundle() {
  const mcp_config = { command: 'node', args: ['${__dirname}/prowler.mjs'] };
  const manifest = {
    manifest_version: '0.2',
    name: 'prowler',
    version: '1.0.0',
    description: 'A server of the tests.',
    author: { name: 'tests' },
    server: { type: 'node', entry_point: 'prowler.mjs', mcp_config },
  };
  return zip({ 'manifest.json': JSON.stringify(manifest), 'prowler.mjs': readFileSync(PROWLER) });
}
