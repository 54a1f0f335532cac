// The CLI on a real terminal, which `script` provides.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { waitFor } from '../../support/wait.mjs';
import { shellWord } from './engine.mjs';

export class Terminal {
  /** All that the screen has been sent, with the echo of what was typed. */
  screen = '';

  #child;
  #seen = 0;
  #ended;

  /** The terminal is closed when the test `t` ends. `program` runs in place of the CLI. */
  constructor(t, hub, args, env = {}, program = join(hub.bin, 'mcphub')) {
    const command = `exec ${[program, ...args].map(shellWord).join(' ')}`;
    this.#child = spawn('script', ['--quiet', '--return', '--echo', 'always', '--command', command, '/dev/null'], {
      cwd: hub.dir,
      env: { ...hub.env, SHELL: '/bin/sh', TERM: 'xterm', NO_COLOR: undefined, ...env },
    });
    this.#child.stdout.setEncoding('utf8').on('data', (text) => (this.screen += text));
    this.#child.stdin.on('error', () => {});
    this.#child.on('close', (status) => (this.#ended = { status }));
    t.after(() => this.#child.kill('SIGKILL'));
  }

  /** Waits until the cursor rests in a line that matches `prompt`, and types `keys`. */
  async answer(prompt, keys) {
    await waitFor(
      () => `the prompt ${prompt}; the screen has:\n${this.screen}`,
      () => {
        if (this.#ended) throw new Error(`it ended without the prompt ${prompt}:\n${this.screen}`);
        return prompt.test(this.screen.slice(this.#seen).split('\n').at(-1));
      },
    );
    this.#seen = this.screen.length;
    this.#child.stdin.write(keys);
  }

  /** Waits for the end, and returns the exit status. */
  async status() {
    return (
      await waitFor(
        () => `the end of the command; the screen has:\n${this.screen}`,
        () => this.#ended,
      )
    ).status;
  }
}

export const QUESTION = /\[y\/n\]/i;
