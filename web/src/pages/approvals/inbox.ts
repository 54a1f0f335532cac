import type { Approval } from '../../api';

export type Ending = 'approved' | 'rejected' | 'expired' | 'elsewhere';

export interface Entry {
  approval: Approval;
  /** Undefined while it waits. */
  ending?: Ending;
}

const mostEnded = 200;
/** The hub's clock and the browser's need not agree. */
const clockSlackMs = 1000;

/**
 * The inbox after a new list. Nothing changes place, or a click meant for one request could approve another: one that
 * has left the list stays as ended, and new ones go last.
 */
export function withList(entries: Entry[], waiting: Approval[], now: number): Entry[] {
  const unplaced = new Map(waiting.map((approval) => [approval.id, approval]));
  const kept = entries.map((entry): Entry => {
    const { id, expires } = entry.approval;
    const listed = unplaced.get(id);
    unplaced.delete(id);
    if (entry.ending) return entry;
    if (listed) return { approval: listed };
    return { ...entry, ending: Date.parse(expires) <= now + clockSlackMs ? 'expired' : 'elsewhere' };
  });
  const dropped = new Set(kept.filter(({ ending }) => ending).slice(0, -mostEnded));
  return [
    ...kept.filter((entry) => !dropped.has(entry)),
    ...Array.from(unplaced.values(), (approval) => ({ approval })),
  ];
}

export const withEnding = (entries: Entry[], id: string, ending: Ending) =>
  entries.map((entry) => (entry.approval.id === id ? { ...entry, ending } : entry));

export const stillWaiting = (entries: Entry[]) => entries.filter(({ ending }) => !ending);
