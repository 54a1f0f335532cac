// No descendant of a server outlives it or the hub.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { startHub } from './support/hub.mjs';
import { isRunning, readProc, signal, waitUntilEnded, waitUntilReaped } from './support/processes.mjs';

const STUBBORN = ['--ignore-eof', '--ignore-sigterm'];

/** Starts a hub with a stubborn server that has a child from its shell and a child in a session of its own. */
async function startFamily(t) {
  const hub = await startHub(t);
  const server = hub.fixture('family', STUBBORN);
  const pidFile = join(hub.dir, 'background.pid');
  const script = 'sleep 999 & echo $! > "$0"; exec "$@"';
  await hub.cli(['add', 'family', '--', 'sh', '-c', script, pidFile, ...server.command]);
  const host = await hub.host('modern');
  const { pid, parent: keeper } = JSON.parse(await host.text('family__whoami'));
  const children = [Number(readFileSync(pidFile, 'utf8')), Number(await host.text('family__spawn'))];
  t.after(() => {
    const left = children.filter((child) => readProc(child, 'cmdline') === 'sleep\u0000999\u0000');
    left.forEach((child) => signal(child, 'SIGKILL'));
  });
  const family = [pid, ...children];
  assert.deepEqual(family.filter(isRunning), family);
  return { hub, host, server, pid, keeper, family };
}

describe('no process is left', { concurrency: 2 }, () => {
  test('after stop, which closes stdin, then sends TERM, then KILL, and reaps', async (t) => {
    const { hub, server, keeper, family } = await startFamily(t);
    await hub.cli(['stop', 'family']);
    await waitUntilReaped(keeper, ...family);
    const steps = server.events().map(({ event }) => event).filter((event) => /end-of-input|sigterm/.test(event));
    assert.deepEqual([...new Set(steps)], ['end-of-input', 'sigterm']);
  });

  test('after down', async (t) => {
    const { hub, keeper, family } = await startFamily(t);
    await hub.down();
    assert.deepEqual([keeper, ...family].filter(isRunning), []);
  });

  test('after kill -9 of the hub', async (t) => {
    const { hub, keeper, family } = await startFamily(t);
    await hub.kill();
    await waitUntilEnded(keeper, ...family);
  });

  test('after the server exits by itself', async (t) => {
    const { host, keeper, family } = await startFamily(t);
    assert.equal((await host.call('family__exit')).isError, true);
    await waitUntilReaped(keeper, ...family);
  });

  test('after kill -9 of the keeper', async (t) => {
    const { host, keeper, family } = await startFamily(t);
    assert.equal(readProc(keeper, 'comm'), 'mcp-keeper\n');
    signal(keeper, 'SIGKILL');
    await waitUntilEnded(...family);
    assert.equal(await host.text('family__echo', { text: 'replaced' }), 'replaced');
  });
});

test('a server that exits at the end of its input gets no signal', async (t) => {
  const hub = await startHub(t);
  const server = await hub.addFixture('polite');
  await hub.cli(['stop', 'polite']);
  await waitUntilReaped(...server.pids());
  assert.equal(server.events('end-of-input').length, 1);
  assert.deepEqual(server.events('sigterm'), []);
});
