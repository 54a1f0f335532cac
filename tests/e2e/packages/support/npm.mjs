// An npm registry on loopback whose versions can each behave in their own way, and whose answers can be held back.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT } from '../../support/paths.mjs';
import { Loopback, sendJson } from './loopback.mjs';
import { serverFiles } from './programs.mjs';

export const isTarball = ({ path }) => path.endsWith('.tgz');

const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

/** Uncompressed, which npm accepts and which saves time. */
function pack(directory) {
  const flags = ['--exclude=./node_modules', '--transform=s,^\\.,package,'];
  return execFileSync('tar', ['-cf', '-', ...flags, '-C', directory, '.'], { maxBuffer: 1 << 28 });
}

export class Npm extends Loopback {
  /** If set, may change each package's listing before it is sent. */
  amend;

  #dir;
  #packages = new Map();
  #tarballs = new Map();

  constructor(directory) {
    super();
    this.#dir = directory;
    mkdirSync(directory);
  }

  get env() {
    return {
      npm_config_registry: this.url,
      npm_config_userconfig: join(this.#dir, 'npmrc'),
      npm_config_cache: join(this.#dir, 'cache'),
      npm_config_prefer_online: 'true',
      npm_config_fetch_retries: '0',
    };
  }

  /** Publishes the fixture server as the latest version of a package. The other options are those of `serverFiles`. */
  publish(name, version = '1.0.0', { dependencies, ...options } = {}) {
    const directory = mkdtempSync(join(this.#dir, 'package-'));
    const bin = { [name.split('/').at(-1)]: 'server.mjs' };
    const manifest = JSON.stringify({ name, version, bin, dependencies });
    const files = { ...serverFiles(version, options), 'package.json': manifest };
    for (const [file, content] of Object.entries(files)) writeFileSync(join(directory, file), content);
    this.#add(directory);
    return name;
  }

  /** Publishes every package that the tests have installed for themselves. */
  mirrorTestPackages() {
    const tests = join(CHECKOUT, 'tests');
    const paths = Object.keys(readJson(join(tests, 'package-lock.json')).packages).filter(Boolean);
    for (const path of paths) if (existsSync(join(tests, path))) this.#add(join(tests, path));
  }

  serve({ path }, response) {
    if (this.#tarballs.has(path)) return response.end(this.#tarballs.get(path));
    const directories = this.#packages.get(decodeURIComponent(path.slice(1)));
    if (!directories) return sendJson(response, 404, { error: 'Not found' });
    const versions = directories.map((directory) => this.#describe(directory));
    const listing = {
      name: versions[0].name,
      versions: Object.fromEntries(versions.map((entry) => [entry.version, entry])),
      'dist-tags': { latest: versions.at(-1).version },
    };
    this.amend?.(listing);
    sendJson(response, 200, listing);
  }

  #add(directory) {
    const { name } = readJson(join(directory, 'package.json'));
    this.#packages.set(name, [...(this.#packages.get(name) ?? []), directory]);
  }

  #describe(directory) {
    const path = `/-/${createHash('sha1').update(directory).digest('hex')}.tgz`;
    if (!this.#tarballs.has(path)) this.#tarballs.set(path, pack(directory));
    const integrity = `sha512-${createHash('sha512').update(this.#tarballs.get(path)).digest('base64')}`;
    return { ...readJson(join(directory, 'package.json')), dist: { tarball: this.url + path, integrity } };
  }
}
