// The arguments while they are edited. What the form has not touched stays the JSON text that it was.
import { isJson } from '../../lib';
import { elementsOf, membersOf } from './json-parts';
import { anyShape, type Property, type Shape } from './shape';

/** What is in a number's or a JSON field, and need not be valid yet. */
export interface Typed {
  as: 'number' | 'json';
  text: string;
}

export type Members = ReadonlyMap<string, Draft>;

/** A string is valid JSON. */
export type Draft = string | Typed | Draft[] | Members;

export const isTyped = (draft: Draft | undefined): draft is Typed => typeof draft === 'object' && 'as' in draft;

export const isNumber = (text: string) => /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/.test(text.trim());

export function itemsIn(draft: Draft | undefined): Draft[] | undefined {
  if (typeof draft === 'string') return elementsOf(draft);
  return Array.isArray(draft) ? draft : undefined;
}

export function membersIn(draft: Draft | undefined): Members | undefined {
  if (typeof draft === 'string') return membersOf(draft);
  return isTyped(draft) || Array.isArray(draft) ? undefined : draft;
}

export function withMember(members: Members, name: string, value: Draft | undefined): Members {
  const changed = new Map(members);
  if (value === undefined) changed.delete(name);
  else changed.set(name, value);
  return changed;
}

export function toJson(draft: Draft): string {
  if (typeof draft === 'string') return draft;
  if (isTyped(draft)) return draft.text.trim();
  if (Array.isArray(draft)) return `[${draft.map(toJson).join(',')}]`;
  return `{${Array.from(draft, ([name, value]) => `${JSON.stringify(name)}:${toJson(value)}`).join(',')}}`;
}

/** Why the text is not JSON, in the browser's words. */
export function jsonFault(text: string): string | undefined {
  try {
    JSON.parse(text);
    return undefined;
  } catch (error) {
    return error instanceof Error ? error.message : 'This is not JSON.';
  }
}

/** What is wrong with a value itself, leaving aside those within it. The rest of the schema is the hub's to check. */
export function faultOf(draft: Draft | undefined, required: boolean): string | undefined {
  if (draft === undefined) return required ? 'This is required.' : undefined;
  if (!isTyped(draft)) return undefined;
  if (draft.as === 'number') return isNumber(draft.text) ? undefined : 'Write a number, such as 12 or 0.5.';
  return isJson(draft.text) ? undefined : 'This is not JSON. Text needs double quotes.';
}

/** Whether `toJson` gives what the fields say. */
export function isWellFormed(draft: Draft): boolean {
  if (typeof draft === 'string' || isTyped(draft)) return !faultOf(draft, false);
  return [...draft.values()].every(isWellFormed);
}

export const deepestForm = 8;

/** Whether every required field has a value. */
export function isComplete(properties: Property[], members: Members, depth = 0): boolean {
  const check = (shape: Shape, draft: Draft, at: number): boolean => {
    if (at >= deepestForm) return true;
    if (shape.kind === 'array') return itemsIn(draft)?.every((item) => check(shape.item(), item, at + 1)) ?? true;
    const inner = shape.kind === 'object' && membersIn(draft);
    return !inner || isComplete(shape.properties, inner, at + 1);
  };
  return properties.every(({ name, required, shape }) => {
    const draft = members.get(name);
    return draft === undefined ? !required : check(shape(), draft, depth);
  });
}

/** A new object has only what is required. An optional default is the server's to apply, and is not sent. */
export function newMembers(properties: Property[], levels = 3, budget = { left: 100 }): Members {
  const members = new Map<string, Draft>();
  for (const property of properties) {
    if (!property.required || budget.left-- <= 0) continue;
    const shape = property.shape();
    let value: Draft | undefined = shape.default;
    if (shape.kind === 'array') value ??= [];
    if (shape.kind === 'choice' && shape.choices.length === 1) value ??= shape.choices[0]?.json;
    if (shape.kind === 'object' && levels > 0) value ??= newMembers(shape.properties, levels - 1, budget);
    if (value !== undefined) members.set(property.name, value);
  }
  return members;
}

/** An item of an array cannot be left out, so an empty field still stands for something. */
export function newItem(shape: Shape): Draft {
  switch (shape.kind) {
    case 'string':
      return '""';
    case 'choice':
      return shape.choices[0]?.json ?? 'null';
    case 'array':
      return [];
    case 'object':
      return newMembers(shape.properties);
    default:
      return { as: shape.kind, text: '' };
  }
}

/** The members that the schema does not name. */
export function extrasOf(properties: Property[], members: Members): Property[] {
  const known = new Set(properties.map(({ name }) => name));
  return [...members.keys()]
    .filter((name) => !known.has(name))
    .map((name) => ({ name, required: false, shape: () => anyShape }));
}
