// CPU time per call, and calls a second, at 32 connections.
import { sideBySide } from '../harness/load.mjs';
import { each, micros, times, whole } from '../harness/report.mjs';

export async function* measure(stage) {
  const contenders = await stage.all();
  contenders.hubs.push({ ...(await stage.hub()).modern, name: 'modern host and server', prefix: 'modern__' });
  const { hubs, nginx, peers } = await sideBySide(contenders, { connections: 32 });

  for (const [index, { name, cpuMs }] of hubs.entries()) {
    yield {
      measure: `CPU per call, 32 connections, ${name}`,
      hub: `${micros(cpuMs)}, ${times(cpuMs / nginx.cpuMs)} nginx`,
      beside: index === 0 ? each([nginx, ...peers], (other) => micros(other.cpuMs)) : '',
      target: 'at most 1.5 times nginx',
      met: cpuMs <= 1.5 * nginx.cpuMs,
    };
  }
  const best = peers.length > 0 ? Math.max(...peers.map(({ rate }) => rate)) : undefined;
  for (const [index, { name, rate }] of hubs.entries()) {
    yield {
      measure: `Calls a second, ${name}`,
      hub: whole(rate) + (best ? `, ${times(rate / best)} the best peer` : ''),
      beside: index === 0 ? each([nginx, ...peers], (other) => whole(other.rate)) : '',
      target: 'at least 10 times the best peer',
      met: best && rate >= 10 * best,
    };
  }
}
