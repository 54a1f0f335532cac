// A test's view of the stand-in container engine.
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readJsonLines } from '../../support/files.mjs';
import { serverFiles } from './programs.mjs';
import { sha256 } from './zip.mjs';

export const shellWord = (word) => `'${word.replaceAll("'", "'\\''")}'`;

export class Engine {
  #dir;

  constructor(directory) {
    this.#dir = directory;
    for (const part of ['published', 'pulled', 'containers']) mkdirSync(join(directory, part), { recursive: true });
  }

  /** Puts the engine into the directory `bin` under the name `program`. */
  installAs(program, bin) {
    const command = [process.execPath, join(import.meta.dirname, 'engine-main.mjs'), this.#dir, program];
    writeFileSync(join(bin, program), `#!/bin/sh\nexec ${command.map(shellWord).join(' ')} "$@"\n`, { mode: 0o755 });
  }

  /** Makes `reference` an image of the fixture server, and returns its digest. A tag can be moved in this way. */
  publish(reference, version = '1.0.0', options = {}) {
    const digest = `sha256:${sha256(`${reference} ${version}`)}`;
    const root = join(this.#dir, digest.slice(7));
    mkdirSync(root);
    for (const [file, content] of Object.entries(serverFiles(version, options)))
      writeFileSync(join(root, file), content);
    const repoDigest = `${reference.replace(/:[^/]*$/, '')}@${digest}`;
    const image = JSON.stringify({ Id: `sha256:${sha256(digest)}`, RepoDigests: [repoDigest], root });
    for (const name of [reference, repoDigest])
      writeFileSync(join(this.#dir, 'published', encodeURIComponent(name)), image);
    return digest;
  }

  /** Leaves a container that no process stands behind. */
  plant(name, labels) {
    writeFileSync(join(this.#dir, 'containers', name), JSON.stringify({ labels }));
  }

  /** The names of the containers that exist. */
  containers() {
    return readdirSync(join(this.#dir, 'containers'));
  }

  /** Every use so far, as `{program, args}`; with `verb`, only those. */
  calls(verb) {
    return readJsonLines(join(this.#dir, 'calls')).filter(({ args }) => verb === undefined || args[0] === verb);
  }
}
