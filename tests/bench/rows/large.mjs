// Large results of prose: 1 MB beside the others, and how the time grows up to 50 MB.
import assert from 'node:assert/strict';
import { textOf } from '../../e2e/support/hosts.mjs';
import { resultOf, sendCall } from '../harness/client.mjs';
import { interleave, median, round, sideBySide } from '../harness/load.mjs';
import { each, MB, megabytes, millis, times } from '../harness/report.mjs';
import { memoryOf, withCpu } from '../harness/usage.mjs';

/** Megabytes, and the calls in a round. */
const SIZES = [
  [1, 9],
  [10, 3],
  [50, 1],
];
const LINEAR_WITHIN = 1.5;

const describe = ({ medianMs, cpuMs }) => `${millis(medianMs)} (CPU ${millis(cpuMs)})`;
const readProse = (contender, size) => sendCall(contender, 'read_prose', { bytes: size * MB, text: 'The end.' });

async function* oneMegabyte(contenders) {
  const load = { connections: 1, tool: 'read_prose', bytes: MB };
  for (const peer of contenders.peers) await round(peer, { ...load, seconds: 1 });
  const { hubs, nginx, peers } = await sideBySide(contenders, load);
  for (const [index, hub] of hubs.entries()) {
    yield {
      measure: `A 1 MB result, ${hub.name}`,
      hub: `${describe(hub)}, ${times(hub.medianMs / nginx.medianMs)} nginx`,
      beside: index === 0 ? each([nginx, ...peers], describe) : '',
      target: 'at most 3 times nginx',
      met: hub.medianMs <= 3 * nginx.medianMs,
    };
  }
}

/** Each reply is compared with the whole of what came through nginx, once the clock has stopped. */
async function timeSize(hub, nginx, size, calls) {
  const expected = textOf(resultOf(await readProse(nginx, size)));
  await readProse(hub, size);
  return interleave([hub, nginx], async (contender) => {
    const replies = [];
    const { cpuMs } = await withCpu(contender.pid, async () => {
      while (replies.length < calls) replies.push(await readProse(contender, size));
      return { correct: calls };
    });
    for (const reply of replies) assert.ok(textOf(resultOf(reply)) === expected, `${contender.name} changed the text`);
    return { cpuMs, medianMs: median(replies.map(({ ms }) => ms)) };
  });
}

export async function* measure(stage) {
  const contenders = await stage.all();
  yield* oneMegabyte(contenders);

  const { modern } = await stage.hub();
  let first;
  for (const [size, calls] of SIZES) {
    const [hub, nginx] = await timeSize(modern, contenders.nginx, size, calls);
    const line = { measure: `A ${size} MB result, read by Node`, hub: describe(hub), beside: each([nginx], describe) };
    const growth = first && hub.medianMs / size / first.medianMs;
    first ??= hub;
    yield growth === undefined
      ? line
      : {
          ...line,
          hub: `${line.hub}, for each MB ${times(growth)} that of 1 MB`,
          target: `linear: at most ${times(LINEAR_WITHIN)}`,
          met: growth <= LINEAR_WITHIN,
        };
  }
  yield { measure: 'Resident memory after those results', hub: megabytes(memoryOf(modern.pid)) };
}
