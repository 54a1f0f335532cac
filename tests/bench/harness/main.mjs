// Runs the chosen rows. tests/bench/run starts this, inside the namespaces.
import { faults, notes } from './load.mjs';
import { options } from './options.mjs';
import { describeSetting, table } from './report.mjs';
import { Stage } from './stage.mjs';

const began = performance.now();
const stage = new Stage();
const lines = [];
for (const row of options.rows) {
  console.error(`==> Measuring: ${row}`);
  const { measure } = await import(`../rows/${row}.mjs`);
  try {
    for await (const line of measure(stage)) lines.push(line);
  } catch (error) {
    console.error(error);
    faults.push(`The row \`${row}\` failed: ${error.message.split('\n')[0]}`);
  }
}

const remarks = [...faults, ...notes].map((text) => `- ${text}`).join('\n');
console.log([describeSetting(), table(lines), remarks].filter(Boolean).join('\n\n'));
console.error(`==> Took ${Math.round((performance.now() - began) / 1000)}s`);
// Whatever still runs ends with the PID namespace.
process.stdout.write('', () => process.exit(faults.length > 0 ? 1 : 0));
