import type { Init, Rule } from '../../api';

/** Other rules than the hub's, to try out: with one more, and without those with these ids. */
export interface Trial {
  proposed?: Init<Rule>;
  without?: string[];
}

export const kinds = [
  { id: 'allow', label: 'Allow', help: 'Calls pass, unless a stricter rule matches.' },
  { id: 'ask', label: 'Ask', help: 'A person must approve each call.' },
  { id: 'deny', label: 'Deny', help: 'Calls are refused, whatever other rules say.' },
  { id: 'limit', label: 'Limit', help: 'Each user gets so many calls in a sliding window.' },
  { id: 'once', label: 'Once', help: 'A repeat is not sent, and gets the first result.' },
  { id: 'redact', label: 'Redact', help: 'Parts of each result are masked.' },
];

/** Rules expire, and others change them, while the page is open. */
export const pollMs = 15_000;

/** The others are guards, which constrain a call that passes. */
export const decides = (kind: string) => ['allow', 'ask', 'deny', 'consent'].includes(kind);

interface List {
  label: string;
  /** Its entries may hold commas, so each has a line. */
  lines?: boolean;
  onlyFor?: string;
}

const listsByName = {
  users: { label: 'Users' },
  groups: { label: 'Groups' },
  clients: { label: 'Clients' },
  exceptUsers: { label: 'Except users' },
  exceptGroups: { label: 'Except groups' },
  risks: { label: 'Risk classes' },
  resources: { label: 'Resources', lines: true },
  when: { label: 'When', lines: true },
  unless: { label: 'Unless', lines: true },
  approvers: { label: 'Approvers', onlyFor: 'ask' },
  keys: { label: 'Keys', onlyFor: 'once' },
  fields: { label: 'Fields', onlyFor: 'redact' },
  patterns: { label: 'Patterns', lines: true, onlyFor: 'redact' },
  kinds: { label: 'Kinds of data', onlyFor: 'redact' },
};

export type ListName = keyof typeof listsByName;
export const lists: Record<ListName, List> = listsByName;
export const listNames = Object.keys(lists) as ListName[];
export const callerLists: ListName[] = ['users', 'groups', 'clients', 'exceptUsers', 'exceptGroups'];

/** A rule as its form holds it. */
export type Draft = Record<ListName | 'kind' | 'target' | 'rate' | 'within' | 'lifetime', string>;

const joined = (name: ListName, entries: string[] = []) => entries.join(lists[name].lines ? '\n' : ', ');

/** A stray space would keep a glob from ever matching. Only in a pattern can one be meant. */
export const entriesOf = (name: ListName, text: string) =>
  text
    .split(lists[name].lines ? '\n' : ',')
    .filter((entry) => entry.trim())
    .map((entry) => (name === 'patterns' ? entry : entry.trim()));

export function draftOf(rule: Init<Rule>): Draft {
  const { kind = 'allow', target = '', rate = '', within = '' } = rule;
  const texts = Object.fromEntries(listNames.map((name) => [name, joined(name, rule[name])]));
  return { ...(texts as Record<ListName, string>), kind, target, rate, within, lifetime: '' };
}

/** A list that was not touched stays as `original` has it, even if an entry holds a line break. */
export function ruleOf(draft: Draft, original?: Rule): Init<Rule> {
  const rule: Init<Rule> = { kind: draft.kind, target: draft.target.trim() };
  if (draft.kind === 'limit') rule.rate = draft.rate.trim();
  if (draft.kind === 'once') rule.within = draft.within.trim();
  for (const name of listNames) {
    if ((lists[name].onlyFor ?? draft.kind) !== draft.kind) continue;
    rule[name] =
      original && draft[name] === joined(name, original[name]) ? original[name] : entriesOf(name, draft[name]);
  }
  return rule;
}

/** What must still be filled in before the hub is asked about it. */
export function missingFrom({ kind, target, rate, within, fields, patterns, kinds }: Init<Rule>): string | undefined {
  if (!target) return 'Name a target';
  if (kind === 'limit' && !rate) return 'Give a rate';
  if (kind === 'once' && !within) return 'Give a window';
  if (kind === 'redact' && ![fields, patterns, kinds].some((list) => list?.length)) return 'Say what to mask';
  return undefined;
}

/** The part of a target or a tool's name that is, or begins, a server's name. */
export const serverPart = (target: string) => target.split(/__|[*?]/)[0] ?? '';
