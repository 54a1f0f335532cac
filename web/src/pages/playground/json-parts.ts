// One level of valid JSON at a time, with each value exactly as written.
import { jsonTokens } from '../../lib';

/** The keys and values that lie directly within the outer brackets. */
function parts(json: string): string[] {
  const found: string[] = [];
  let depth = 0;
  let part = '';
  for (const token of jsonTokens(json)) {
    if (token === '}' || token === ']') depth--;
    if (depth > 1 || (depth === 1 && token !== ',' && token !== ':')) {
      part += token;
    } else if (part) {
      found.push(part);
      part = '';
    }
    if (token === '{' || token === '[') depth++;
  }
  return found;
}

export const stringIn = (json: string | undefined) =>
  json?.startsWith('"') ? (JSON.parse(json) as string) : undefined;

/** Undefined for anything but an array. */
export const elementsOf = (json: string | undefined) => (json?.trimStart().startsWith('[') ? parts(json) : undefined);

/** Undefined for anything but an object, and for one that has a key twice, since a map would lose a value. */
export function membersOf(json: string | undefined): Map<string, string> | undefined {
  if (!json?.trimStart().startsWith('{')) return undefined;
  const flat = parts(json);
  const members = new Map<string, string>();
  for (let at = 0; at < flat.length; at += 2) members.set(stringIn(flat[at]) ?? '', flat[at + 1] ?? '');
  return members.size * 2 === flat.length ? members : undefined;
}

/** The member of an object that is a string, or else the empty string. */
export const textAt = (members: ReadonlyMap<string, string> | undefined, key: string) =>
  stringIn(members?.get(key)) ?? '';
