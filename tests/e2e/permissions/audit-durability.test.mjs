// No reply leaves, and nothing that could change something is sent, before its record is in the log.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { newHub, startHub } from '../support/hub.mjs';
import { launch, waitUntilEnded } from '../support/processes.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { query, verifiedLog } from './support/audit-log.mjs';
import { addOpenServer, assertVerdict, freshMark, timesSent, verdictOf } from './support/guards.mjs';
import { SmallDiskHub } from './support/small-disk.mjs';

// `echo` reads and `sleep` writes. Each call is known by its text.
const addServer = (hub, options) =>
  addOpenServer(hub, 'fx', [], { risks: { echo: 'read', sleep: 'write', hold: 'write' }, ...options });
const markOf = (record) => record.arguments?.match(/mark[a-p]{12}/)?.[0];
const writesAt = (server) => server.calls('sleep').map(({ params }) => params.arguments.text);

/** Asserts that the log has the end of every call in `answered`, and every write that reached the server. */
function assertRecorded(log, server, answered) {
  const marks = (wanted) => new Set(log.filter(wanted).map(markOf));
  const [ended, intended] = [marks(({ outcome }) => outcome === 'ok'), marks(({ intent }) => intent)];
  assert.deepEqual(
    answered.filter((mark) => !ended.has(mark)),
    [],
    'these replies have no record',
  );
  assert.deepEqual(
    writesAt(server).filter((mark) => !intended.has(mark)),
    [],
    'these calls have no intent',
  );
}

test('after kill -9 under load, the log has every reply and every write, and verifies', async (t) => {
  const hub = await startHub(t, { guarded: true });
  const server = await addServer(hub);
  const hosts = await Promise.all(ERAS.map((era) => hub.host(era)));
  const [answered, held] = [[], []];

  for (let round = 1; round <= 3; round++) {
    held.push(freshMark());
    hosts[round % 2].sendCall('fx__hold', { text: held.at(-1) });
    await server.waitForCall('hold', round);

    // The hub is killed from the handler of a reply, which is as soon after one as a host can.
    const target = answered.length + 150;
    let killed;
    const keepCalling = async (_, worker) => {
      while (!killed) {
        const text = freshMark();
        const onMessage = ({ result }) => {
          if (result && textOf(result) === text) answered.push(text);
          if (answered.length >= target) killed ??= hub.kill();
        };
        const call = hosts[worker % 2].sendCall(
          worker % 4 < 2 ? 'fx__sleep' : 'fx__echo',
          { ms: 0, text },
          { onMessage },
        );
        await waitFor('the end of a call', () => call.ended);
        assert.ok(killed || answered.includes(text), call.text);
      }
    };
    await Promise.all(Array.from({ length: 32 }, keepCalling));
    await killed;
    await waitUntilEnded(...server.runningPids());
    await hub.up();
    assertRecorded(await verifiedLog(hub), server, answered);
  }

  const shown = new Map((await query(hub, ['--since', '1h'])).map((record) => [markOf(record), record.outcome]));
  assert.deepEqual(
    held.map((mark) => shown.get(mark)),
    ['unknown', 'unknown', 'unknown'],
  );
  assert.deepEqual(
    writesAt(server).filter((mark) => !['ok', 'unknown'].includes(shown.get(mark))),
    [],
  );
  assert.equal(new Set(writesAt(server)).size, writesAt(server).length);
});

// A killed process loses nothing that the kernel has, so only the order of system calls shows a missing sync.
const skip = spawnSync('strace', ['-V']).error && 'strace is not installed';
test('a write is sent only after its record is synced, and concurrent calls share syncs', { skip }, async (t) => {
  // LeakSanitizer cannot work in a traced process.
  const hub = newHub(t, { guarded: true, asanOptions: 'detect_leaks=0' });
  const file = join(hub.dir, 'trace');
  const flags = [
    ...['--follow-forks', '--seccomp-bpf', '--decode-fds=path', '--string-limit=200000', `--output=${file}`],
    ...['--trace=write,writev,pwrite64,sendto,sendmsg,fsync,fdatasync', '--inject=fsync,fdatasync:delay_enter=30ms'],
  ];
  const traced = launch('strace', [...flags, join(hub.bin, 'mcphubd'), '--listen', '127.0.0.1:0'], { env: hub.env });
  await waitFor('the hub', async () => (await hub.run(['status'])).status === 0);
  await hub.status();
  await addServer(hub, { transport: 'http' });
  const hosts = await Promise.all(ERAS.map((era) => hub.host(era)));
  const marks = Array.from({ length: 60 }, freshMark);
  await Promise.all(marks.map((text, at) => hosts[at % 2].text('fx__sleep', { ms: 0, text })));
  await hub.down();
  await traced.done;

  const [written, synced, sent, syncing] = [new Set(), new Set(), new Set(), new Map()];
  let syncsThatMattered = 0;
  for (const line of readFileSync(file, 'utf8').split('\n')) {
    const [thread, onLog] = [line.split(' ')[0], /^\d+ +\w+\(\d+<[^>]*\/audit\/\d+\.log>/.test(line)];
    const named = marks.filter((mark) => line.includes(mark));
    if (onLog && /^\d+ +f(data)?sync/.test(line)) syncing.set(thread, [...written]);
    else if (onLog) named.forEach((mark) => written.add(mark));
    else if (line.includes('tools/call')) {
      assert.deepEqual(
        named.filter((mark) => !synced.has(mark)),
        [],
        'sent before the sync',
      );
      named.forEach((mark) => sent.add(mark));
    }
    if (syncing.has(thread) && / = 0\b/.test(line)) {
      const before = synced.size;
      syncing.get(thread).forEach((mark) => synced.add(mark));
      syncing.delete(thread);
      if (synced.size > before) syncsThatMattered++;
    }
  }
  assert.equal(sent.size, marks.length);
  assert.ok(syncsThatMattered <= marks.length / 2, `${syncsThatMattered} syncs`);
});

for (const [what, folder] of [
  ["the log's disk", 'audit'],
  ["the whole home's disk", '.'],
]) {
  test(`while ${what} is full nothing passes unrecorded, and the hub recovers by itself`, async (t) => {
    const hub = new SmallDiskHub({ guarded: true });
    t.after(() => hub.close());
    await (await hub.mount(folder)).up();
    const { pid } = hub;
    const server = await addServer(hub);
    const hosts = await Promise.all(ERAS.map((era) => hub.host(era)));
    const answered = [];
    const call = async (host, tool) => {
      const text = freshMark();
      const result = await host.call(tool, { ms: 0, text, padding: 'x'.repeat(4000) });
      if (textOf(result) === text) answered.push(text);
      return { text, result };
    };
    const held = freshMark();
    const inFlight = hosts[0].sendCall('fx__hold', { text: held });
    await server.waitForCall('hold');

    // The log may have space in hand, so it takes some calls to use that up.
    hub.fill();
    await waitFor('the log to run out of space', async () => {
      const calls = await Promise.all([...hosts, ...hosts].map((host) => call(host, 'fx__sleep')));
      return calls.some(({ result }) => verdictOf(result) === 'refused');
    });
    for (const host of hosts) {
      hub.fill();
      const write = await call(host, 'fx__sleep');
      assert.match(assertVerdict(write.result, 'refused'), /audit/i);
      assert.equal(timesSent(server, write.text), 0);
      const read = await call(host, 'fx__echo');
      assert.ok(read.result.isError && !textOf(read.result).includes(read.text), JSON.stringify(read.result));
    }
    assert.match(await hub.fails(['user', 'add', 'unrecorded']), /audit/i);
    assert.equal((await hub.status()).pid, pid);

    // A call that was sent earlier must not be reported as if it had not run.
    await hub.cli(['stop', 'fx']);
    assertVerdict(await inFlight.result(), 'unknown');

    hub.free();
    await waitFor('an admin change to pass', async () => (await hub.run(['start', 'fx'])).status === 0);
    for (const host of hosts)
      for (const tool of ['fx__sleep', 'fx__echo']) assertVerdict((await call(host, tool)).result, 'ran');
    assert.equal((await hub.status()).pid, pid);
    assert.doesNotMatch(await hub.cli(['user', 'list']), /unrecorded/);
    assertRecorded(await verifiedLog(hub), server, answered);

    await hub.kill();
    await hub.up();
    assertRecorded(await verifiedLog(hub), server, answered);
    assert.equal((await query(hub, ['--tool', 'fx__hold'])).at(-1).outcome, 'unknown');
  });
}
