// A hub at its usual place in a user's home directory, which the test makes. Packages come only from `site`.
import { execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { after, before } from 'node:test';
import { Site } from '../../packages/support/loopback.mjs';
import { Hub } from '../../support/hub.mjs';
import { BUILD_DIR } from '../../support/paths.mjs';
import { Prowler, PROWLER } from './prowler.mjs';
import { canRun, nodeFor } from './users.mjs';

export class HomeHub extends Hub {
  site = new Site();
  #host;

  constructor({ uid } = {}) {
    super({ uid, home: 'user/.local/state/mcphub' });
    this.uid = uid;
    this.userHome = join(this.dir, 'user');
    this.node = nodeFor(uid);
  }

  async start(flags = []) {
    await this.site.listen();
    if (!canRun(this.uid, join(this.bin, 'mcphub'))) this.#copyPrograms();
    for (const name of Object.keys(this.env)) if (/^(npm|uv|pip|xdg)_|_proxy$/i.test(name)) delete this.env[name];
    Object.assign(this.env, {
      HOME: this.folder('.'),
      PATH: `${dirname(this.node)}:/usr/local/bin:/usr/bin:/bin`,
      npm_config_registry: this.site.url,
      npm_config_prefer_online: 'true',
      npm_config_update_notifier: 'false',
      npm_config_fetch_retries: '0',
    });
    this.script = this.put('../fixture/prowler.mjs', readFileSync(PROWLER));
    return this.up(['--listen', '127.0.0.1:0', ...flags]);
  }

  /** Makes a folder of the user's, and returns its path. A relative one starts at their home. */
  folder(name) {
    const path = resolve(this.userHome, name);
    if (existsSync(path)) return path;
    this.folder(dirname(path));
    mkdirSync(path);
    return this.#own(path);
  }

  /** Likewise for a file. */
  put(name, content = 'private', mode = 0o644) {
    const path = resolve(this.userHome, name);
    this.folder(dirname(path));
    writeFileSync(path, content, { mode });
    return this.#own(path);
  }

  addArgs(name, ...flags) {
    return ['add', name, ...flags, '--', this.node, this.script];
  }

  async addProwler(name, ...flags) {
    await this.cli(this.addArgs(name, ...flags));
    return new Prowler(this, name);
  }

  async installProwler(source, name, ...flags) {
    await this.cli(['install', source, '--as', name, ...flags]);
    return new Prowler(this, name);
  }

  /** The text of a call that must succeed. */
  async text(tool, args) {
    return (await (this.#host ??= this.host('modern'))).text(tool, args);
  }

  async close() {
    await this.site.stop();
    await super.close();
  }

  #own(path) {
    if (this.uid !== undefined) chownSync(path, this.uid, this.uid);
    return path;
  }

  #copyPrograms() {
    const prefix = this.folder('../prefix');
    execFileSync('cp', ['-r', '--parents', 'bin/mcphub', 'bin/mcphubd', 'libexec', prefix], { cwd: BUILD_DIR });
    execFileSync('chmod', ['-R', 'a+rX', prefix]);
    this.bin = join(prefix, 'bin');
  }
}

/** Runs `hub` for all tests of a file or suite. `prepare` runs once it is up. */
export function share(hub, prepare = () => {}) {
  before(async () => prepare(await hub.start()));
  after(() => hub.close());
  return hub;
}
