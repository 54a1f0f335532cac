// Runs a walk-through of docs/permissions.md, whose servers are in tests/fixtures/company.
import assert from 'node:assert/strict';
import { mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readJsonLines } from '../../support/files.mjs';
import { CHECKOUT } from '../../support/paths.mjs';
import { launch } from '../../support/processes.mjs';

/** The commands in the `sh` blocks under a heading. A line `#> TEXT` says that the command above it prints TEXT. */
export function commandsUnder(heading, page = 'permissions.md') {
  const sections = readFileSync(join(CHECKOUT, 'docs', page), 'utf8').split(/^## /m);
  const section = sections.find((text) => text.startsWith(`${heading}\n`)) ?? assert.fail(`no section "${heading}"`);
  const commands = [];
  for (const [, block] of section.matchAll(/^```sh\n(.*?)^```$/gms)) {
    for (const line of block.split(/(?<!\\)\n/).filter(Boolean)) {
      if (line.startsWith('#> ')) commands.at(-1).prints.push(line.slice(3));
      else commands.push({ command: line, prints: [] });
    }
  }
  return commands;
}

/**
 * Runs the commands under `heading` in one shell, from the checkout, and checks what they are said to print. Returns
 * for each `{command, status, output, ran}`, where `ran` has the calls that the server had run by its end. The
 * walk-through must keep the name of the server's record in `$ran`.
 */
export async function walkThrough(hub, heading) {
  const commands = commandsUnder(heading);
  const results = join(hub.dir, 'steps');
  mkdirSync(results);
  const script = commands.map(
    ({ command }, step) => `{ ${command}\n} >"$1/${step}.out" 2>&1; echo $? >"$1/${step}.status"
      if [ -n "$ran" ]; then cp "$ran" "$1/${step}.ran"; fi`,
  );
  const PATH = [hub.bin, dirname(process.execPath), process.env.PATH].join(':');
  const env = { ...hub.env, PATH, TMPDIR: hub.dir, ran: '' };
  const { stderr } = await launch('/bin/sh', ['-c', script.join('\n'), 'sh', results], { cwd: CHECKOUT, env }).done;
  assert.equal(stderr, '');

  return commands.map(({ command, prints }, step) => {
    const [output, status] = ['out', 'status'].map((kind) => readFileSync(join(results, `${step}.${kind}`), 'utf8'));
    for (const text of prints) assert.ok(output.includes(text), `${command}\nprinted no "${text}":\n${output}`);
    return { command, status: Number(status), output, ran: readJsonLines(join(results, `${step}.ran`)) };
  });
}
