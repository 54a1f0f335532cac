// Resident memory with a server running: before any load, and after the rows so far and one more round.
import { callsServed, round } from '../harness/load.mjs';
import { each, MB, megabytes, whole } from '../harness/report.mjs';
import { memoryOf } from '../harness/usage.mjs';

export async function* measure(stage) {
  const results = [];
  for (const contender of [(await stage.hub()).legacy, ...(await stage.peers())]) {
    await round(contender);
    results.push({ ...contender, loadedBytes: memoryOf(contender.pid) });
  }
  const [hub, ...peers] = results;
  yield {
    measure: 'Resident memory, idle',
    hub: megabytes(hub.idleBytes),
    beside: each(peers, ({ idleBytes }) => megabytes(idleBytes)),
    target: 'at most 45 MB',
    met: hub.idleBytes <= 45 * MB,
  };
  yield {
    measure: 'Resident memory, after load',
    hub: `${megabytes(hub.loadedBytes)} after ${whole(callsServed.get(hub.pid))} calls`,
    beside: each(peers, ({ loadedBytes }) => megabytes(loadedBytes)),
    target: 'at most 100 MB',
    met: hub.loadedBytes <= 100 * MB,
  };
}
