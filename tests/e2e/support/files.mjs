import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The paths of all regular files under `directory`, which may be missing. */
export function filesUnder(directory) {
  if (!existsSync(directory)) return [];
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

/** Maps each file under `directory` to a hash of its content. */
export const fingerprint = (directory) =>
  Object.fromEntries(
    filesUnder(directory).map((file) => [file, createHash('sha256').update(readFileSync(file)).digest('hex')]),
  );

/** The complete lines of a JSON-lines file, which may be missing or still growing. */
export function readJsonLines(file) {
  if (!existsSync(file)) return [];
  return readFileSync(file, 'utf8').split('\n').slice(0, -1).map((line) => JSON.parse(line));
}
