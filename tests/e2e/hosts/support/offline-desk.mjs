// A desk in a network namespace that has only loopback, for programs that would call their makers.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { launch } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';
import { Desk } from './desk.mjs';

export class OfflineDesk extends Desk {
  #holder;

  async start() {
    const script = 'ip link set lo up && ip -brief link && echo ready && read -r _';
    const flags = ['--map-current-user', '--keep-caps', '--net'];
    this.#holder = spawn('unshare', [...flags, 'sh', '-c', script], { env: this.env });
    let output = '';
    for (const stream of [this.#holder.stdout, this.#holder.stderr]) stream.on('data', (text) => (output += text));
    await waitFor('a network namespace', () => output.endsWith('ready\n') || this.#holder.exitCode !== null);
    assert.match(output, /^lo .*\n(.* DOWN .*\n)*ready\n$/, `this test needs user namespaces: ${output}`);
    return this.up();
  }

  /** The command line that runs `command` in the namespace. */
  inside(command) {
    return ['nsenter', '--target', String(this.#holder.pid), '--user', '--net', '--preserve-credentials', ...command];
  }

  /** Starts a command in the namespace. The options are those of `launch`. */
  launchInside(command, { env, ...options } = {}) {
    const [program, ...args] = this.inside(command);
    return launch(program, args, { cwd: this.dir, env: { ...this.env, ...env }, ...options });
  }

  launch(args, options) {
    return this.launchInside([join(this.bin, 'mcphub'), ...args], options);
  }

  async close() {
    try {
      await super.close();
    } finally {
      this.#holder?.stdin.end();
    }
  }
}
