// An npm registry on loopback whose packages hold the fixture server.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { cpSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { FIXTURE_DIR } from './paths.mjs';

export class NpmRegistry {
  #dir = mkdtempSync(join(tmpdir(), 'mcphub-npm-'));
  #packages = new Map();
  #tarballs = new Map();
  #server = createServer((request, reply) => this.#serve(decodeURIComponent(request.url), reply));

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
    /** The environment that aims npm here. */
    this.env = {
      npm_config_registry: this.url,
      npm_config_noproxy: '127.0.0.1',
      npm_config_cache: join(this.#dir, 'cache'),
      npm_config_fetch_retries: '0',
    };
    return this;
  }

  /**
   * Publishes a version and makes it the latest. `fields` go into its package.json. `fault` spoils the download:
   * `missing`, `cut` (the connection drops half-way) or `altered` (other bytes than the hash promises).
   */
  publish(name, version, { fault, ...fields } = {}) {
    const manifest = { name, version, bin: { fixture: 'main.mjs' }, ...fields };
    const tarball = this.#pack(manifest);
    const path = `/tarballs/${this.#tarballs.size}.tgz`;
    const integrity = `sha512-${createHash('sha512').update(tarball).digest('base64')}`;
    const bytes = fault === 'altered' ? this.#pack({ ...manifest, description: 'altered' }) : tarball;
    this.#tarballs.set(path, { bytes, fault });
    const versions = {
      ...this.#packages.get(`/${name}`)?.versions,
      [version]: { ...manifest, dist: { tarball: this.url + path, integrity } },
    };
    this.#packages.set(`/${name}`, { name, versions, 'dist-tags': { latest: version } });
  }

  close() {
    this.#server.closeAllConnections();
    this.#server.close();
    rmSync(this.#dir, { recursive: true, force: true });
  }

  #pack(manifest) {
    const stage = mkdtempSync(join(this.#dir, 'stage-'));
    cpSync(FIXTURE_DIR, join(stage, 'package'), { recursive: true });
    writeFileSync(join(stage, 'package/package.json'), JSON.stringify(manifest));
    return execFileSync('tar', ['-czf', '-', '-C', stage, 'package']);
  }

  #serve(path, reply) {
    const json = (status, body) =>
      reply.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (this.#packages.has(path)) return json(200, this.#packages.get(path));
    const { bytes, fault } = this.#tarballs.get(path) ?? { fault: 'missing' };
    if (fault === 'missing') return json(404, { error: 'Not found' });
    reply.writeHead(200, { 'content-length': bytes.length });
    if (fault === 'cut') reply.write(bytes.subarray(0, bytes.length >> 1), () => reply.destroy());
    else reply.end(bytes);
  }
}
