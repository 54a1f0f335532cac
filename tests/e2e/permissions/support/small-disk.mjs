// A hub with a small file system of its own, which exists only in a user and mount namespace that the test makes.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Hub } from '../../support/hub.mjs';
import { launch } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';

const MOUNT = 'mount -t tmpfs -o size=32m,mode=700 small "$0" && echo mounted && exec sleep 600';

export class SmallDiskHub extends Hub {
  #holder;
  #filler;

  /** Mounts the disk on `folder` of the home. Every command of the hub then runs where it can be seen. */
  async mount(folder) {
    const point = join(this.home, folder);
    mkdirSync(point, { recursive: true, mode: 0o700 });
    this.#holder = launch('unshare', ['--map-root-user', '--mount', 'sh', '-c', MOUNT, point], { timeout: 600_000 });
    await waitFor('the small disk', () => this.#holder.stdout || this.#holder.stderr);
    assert.equal(this.#holder.stdout, 'mounted\n', `this test needs user namespaces: ${this.#holder.stderr}`);
    this.#filler = `/proc/${this.#holder.child.pid}/root${point}/filler`;
    return this;
  }

  launch(args, { env, ...options } = {}) {
    const enter = ['--target', String(this.#holder.child.pid), '--user', '--mount', '--preserve-credentials'];
    return launch('nsenter', [...enter, join(this.bin, 'mcphub'), ...args], {
      env: { ...this.env, ...env },
      ...options,
    });
  }

  /** Takes all the space that is free. */
  fill() {
    assert.throws(() => appendFileSync(this.#filler, Buffer.alloc(33 << 20)), { code: 'ENOSPC' });
  }

  free() {
    rmSync(this.#filler, { force: true });
  }

  async close() {
    try {
      await super.close();
    } finally {
      this.#holder?.child.kill();
      await this.#holder?.done;
    }
  }
}
