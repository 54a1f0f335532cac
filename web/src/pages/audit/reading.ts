// The records on the page. Every read has a limit, so the log's size does not matter to the browser.
import { useState } from 'preact/hooks';
import { collect, useLive, useLoad, type AuditRecord, type LiveState, type Query } from '../../api';
import type { Filter } from './filters';

export const pageSize = 50;
/** One more than is shown, which tells whether there is an older page. */
const limit = pageSize + 1;

interface Tail {
  /** Newest first. */
  records: AuditRecord[];
  /** The past has all come. */
  caughtUp: boolean;
}

/** A call's newer record takes the place of its older one, as in a fresh read, unless `whole`. */
function extend(tail: Tail | undefined, batch: AuditRecord[], whole: boolean): Tail {
  const fresh = batch.filter(({ seq }) => seq !== '0');
  const newest = new Map<string, AuditRecord>();
  for (const record of [...fresh.toReversed(), ...(tail?.records ?? [])]) {
    const key = (!whole && record.call) || `#${record.seq}`;
    if (newest.size < limit && !newest.has(key)) newest.set(key, record);
  }
  return { records: [...newest.values()], caughtUp: Boolean(tail?.caughtUp) || fresh.length < batch.length };
}

export interface Reading extends Omit<Query<AuditRecord[]>, 'loading'> {
  /** Undefined on an older page. */
  state: LiveState | undefined;
  paused: boolean;
  togglePause: () => void;
}

/** The newest records that pass, live, or with `before` an older page of them. */
export function useRecords(filter: Filter, before: string): Reading {
  const key = JSON.stringify([filter, before]);
  const [frozen, setFrozen] = useState<{ key: string; records: AuditRecord[] }>();
  if (frozen && frozen.key !== key) setFrozen(undefined);
  const paused = frozen?.key === key;

  const following = before || paused ? null : { ...filter, limit, follow: true, markLive: true };
  const live = useLive('AuditService/ReadAudit', following, (tail: Tail | undefined, batch) =>
    extend(tail, batch, Boolean(filter.call)),
  );
  const older = useLoad(before ? key : null, async (signal) =>
    (await collect('AuditService/ReadAudit', { ...filter, limit, before }, signal)).reverse(),
  );

  const tail = live.data && (live.data.caughtUp || live.data.records.length > 0) ? live.data.records : undefined;
  const togglePause = () => setFrozen(paused || !tail ? undefined : { key, records: tail });
  if (before) return { ...older, state: undefined, paused, togglePause };
  return { ...live, data: paused ? frozen.records : tail, paused, togglePause };
}
