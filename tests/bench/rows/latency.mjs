// The median time of a call, on one connection.
import { sideBySide } from '../harness/load.mjs';
import { each, micros, millis, times } from '../harness/report.mjs';

export async function* measure(stage) {
  const { hubs, nginx, peers } = await sideBySide(await stage.all(), { connections: 1 });
  const describe = ({ medianMs, cpuMs }) => `${millis(medianMs)} (CPU ${micros(cpuMs)})`;
  for (const [index, hub] of hubs.entries()) {
    yield {
      measure: `Median latency, one connection, ${hub.name}`,
      hub: `${describe(hub)}, ${times(hub.medianMs / nginx.medianMs)} nginx`,
      beside: index === 0 ? each([nginx, ...peers], describe) : '',
      target: 'at most 1.25 times nginx',
      met: hub.medianMs <= 1.25 * nginx.medianMs,
    };
  }
}
