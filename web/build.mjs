// Usage: node build.mjs OUT_DIR. Needs only the package's `dependencies`, and runs on Node 18.
import { copyFile, mkdir } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

if (process.argv.length !== 3) {
  console.error('usage: node build.mjs OUT_DIR');
  process.exit(2);
}
const root = dirname(fileURLToPath(import.meta.url));
const out = resolve(process.argv[2]);

await mkdir(out, { recursive: true });
try {
  await build({
    absWorkingDir: root,
    entryPoints: { app: 'src/main.tsx' },
    outdir: out,
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome123', 'firefox121', 'safari17.5'],
    logLevel: 'warning',
  });
} catch (error) {
  // esbuild has printed its own errors.
  if (!error.errors) throw error;
  process.exit(1);
}
await Promise.all(['index.html', 'icon.svg'].map((name) => copyFile(join(root, name), join(out, name))));
