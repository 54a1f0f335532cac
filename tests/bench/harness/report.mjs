// Figures as text. A row yields lines of `{measure, hub, beside, target, met}`, where the last three are optional.
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism, cpus, release, tmpdir, totalmem } from 'node:os';
import { options } from './options.mjs';

export const MB = 2 ** 20;

export const figure = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });
export const whole = (value) => Math.round(value).toLocaleString('en-US');
export const micros = (ms) => `${figure(ms * 1000)} µs`;
export const millis = (ms) => `${figure(ms)} ms`;
export const megabytes = (bytes) => `${figure(bytes / MB)} MB`;
export const times = (ratio) => `${figure(ratio)} times`;

/** `NAME FIGURE` for each of the results. */
export const each = (results, describe) => results.map((result) => `${result.name} ${describe(result)}`).join('; ');

export const fileSystem = () =>
  execFileSync('findmnt', ['-no', 'FSTYPE', '-T', tmpdir()], { encoding: 'utf8' }).trim().split('\n').at(-1);

export function describeSetting() {
  const nginx = spawnSync('nginx', ['-v'], { encoding: 'utf8' }).stderr.match(/[\d.]+/)[0];
  const { devDependencies } = JSON.parse(readFileSync(new URL('../peers/package.json', import.meta.url)));
  const peers = options.peers ? Object.entries(devDependencies).map((entry) => entry.join(' ')) : [];
  return [
    `${availableParallelism()} cores of ${cpus()[0].model}, ${Math.round(totalmem() / MB / 1024)} GB of memory,`,
    `Linux ${release().match(/^\d+\.\d+/)}, ${fileSystem()}.`,
    `${[`nginx ${nginx}`, `Node ${process.versions.node}`, ...peers].join(', ')}.`,
    `Medians of ${options.rounds} interleaved rounds; --seconds ${options.seconds}.`,
  ].join(' ');
}

export function table(lines) {
  const verdict = (met) => (met === undefined ? '' : met ? 'met' : '**missed**');
  const row = (cells) => `| ${cells.join(' | ')} |`;
  return [
    row(['Measure', 'mcphub', 'Beside it', 'Target', 'Result']),
    '|---|---|---|---|---|',
    ...lines.map(({ measure, hub, beside, target, met }) => row([measure, hub, beside, target, verdict(met)])),
  ].join('\n');
}
