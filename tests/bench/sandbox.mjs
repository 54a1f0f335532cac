// Measures what the sandbox adds to the start of a server: a call that has to start it, with and without one.
// usage: MCPHUB_BUILD_DIR=build/release node tests/bench/sandbox.mjs [RUNS]
import assert from 'node:assert/strict';
import { HomeHub } from '../e2e/confinement/support/home-hub.mjs';

const RUNS = Number(process.argv[2] ?? 40);
const BUDGET_MS = 100;

const hub = await new HomeHub().start();
try {
  for (let i = 0; i < 50; i++) hub.put(`folder-${i}/project/file`);
  const kinds = {
    'no sandbox': [],
    '--net host': ['--sandbox', '--net', 'host'],
    '--net none': ['--sandbox', '--net', 'none'],
    '--net public': ['--sandbox', '--net', 'public'],
    '--net LIST': ['--sandbox', '--net', 'api.example.test:443,*.example.test,localhost:5432'],
    '--net public --write ~': ['--sandbox', '--net', 'public', '--write', hub.userHome],
  };
  const series = [];
  for (const [kind, flags] of Object.entries(kinds)) {
    const server = await hub.addProwler(`server-${series.length}`, ...flags);
    await server.can('self');
    await hub.configure({ 'idle-stop': '100ms' }, server.name);
    series.push({ kind, server, times: [] });
  }

  // In turns, so that a change in the machine's load falls on all alike.
  for (let run = 0; run < RUNS; run++) {
    for (const { server, times } of series) {
      await hub.waitForServer(server.name, 'idle');
      const began = performance.now();
      await server.can('self');
      times.push(performance.now() - began);
      await hub.waitForServer(server.name, 'idle');
    }
  }

  const at = ({ times }, share) => times.toSorted((a, b) => a - b)[Math.floor(share * (times.length - 1))];
  const added = (each) => at(each, 0.5) - at(series[0], 0.5);
  const row = (each) => ({
    'median ms': at(each, 0.5).toFixed(1),
    'p90 ms': at(each, 0.9).toFixed(1),
    'added ms': added(each).toFixed(1),
  });
  console.log(`From a call to an idle server until its answer, ${RUNS} times each:`);
  console.table(Object.fromEntries(series.map((each) => [each.kind, row(each)])));
  for (const each of series) assert.ok(added(each) < BUDGET_MS, `${each.kind} adds ${BUDGET_MS} ms or more`);
} finally {
  await hub.close();
}
