// The Debian package of the build under test, unpacked in a temporary directory.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { BUILD_DIR } from '../../support/paths.mjs';

/** Runs a program that must succeed, and returns its stdout. */
export const output = (program, args, options) =>
  execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 26, ...options });

export class Package {
  dir = realpathSync(mkdtempSync(join(tmpdir(), 'mcphub-deb-')));
  /** Stands for `/`. */
  root = join(this.dir, 'root');
  bin = join(this.root, 'usr/bin');
  file;

  build() {
    chmodSync(this.dir, 0o755);
    // zstd, since xz takes minutes over programs with sanitizers. The umask must not show in the package.
    const cpack = ['cpack', '--config', join(BUILD_DIR, 'CPackConfig.cmake'), '-B', this.dir];
    output('sh', ['-c', 'umask 077 && exec "$@"', 'sh', ...cpack, '-D', 'CPACK_DEBIAN_COMPRESSION_TYPE=zstd']);
    this.file = join(this.dir, readdirSync(this.dir).find((name) => name.endsWith('.deb')));
    output('dpkg-deb', ['--extract', this.file, this.root]);
  }

  path(installed) {
    return join(this.root, installed);
  }

  read(installed) {
    return readFileSync(this.path(installed), 'utf8');
  }

  field(name) {
    return output('dpkg-deb', ['--field', this.file, name]).trim();
  }

  /** The words of every `key=` line of a unit. */
  unitWords(unit, key) {
    return [...this.read(unit).matchAll(new RegExp(`^${key}=(.*)$`, 'gm'))].flatMap(([, words]) => words.split(' '));
  }

  remove() {
    rmSync(this.dir, { recursive: true, force: true });
  }
}
