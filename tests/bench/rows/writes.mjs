// Write-class calls that a rule allows. The hub syncs a record of each before it sends it on.
import { closeSync, fdatasyncSync, openSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { interleave, median, round } from '../harness/load.mjs';
import { fileSystem, micros, millis, whole } from '../harness/report.mjs';

/** What this disk takes to append a record and sync it. */
function syncMs() {
  const file = openSync(join(tmpdir(), 'sync-probe'), 'a');
  const samples = Array.from({ length: 200 }, () => {
    const began = performance.now();
    writeSync(file, Buffer.alloc(512, 'x'));
    fdatasyncSync(file);
    return performance.now() - began;
  });
  closeSync(file);
  return median(samples);
}

export async function* measure(stage) {
  const hubs = await interleave(Object.values(await stage.hub()), (host) => round(host, { tool: 'create_note' }));
  const disk = fileSystem();
  for (const [index, { name, rate, cpuMs, medianMs }] of hubs.entries()) {
    yield {
      measure: `Write-class calls a second, each synced, 32 connections, ${name}`,
      hub: `${whole(rate)} (CPU ${micros(cpuMs)}, median ${millis(medianMs)})`,
      beside: index === 0 ? `one append and sync on ${disk} ${millis(syncMs())}` : '',
      target: 'at least 5,000',
      met: ['tmpfs', 'ramfs'].includes(disk) ? undefined : rate >= 5000,
    };
  }
}
