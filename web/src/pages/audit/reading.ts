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

/** Where a record stands among all. In a cluster each node numbers its own, and they are merged by time. */
export const placeOf = ({ time, node, seq }: AuditRecord) => (node ? `${time}/${node}/${seq.padStart(20, '0')}` : seq);

export const isPlace = (text: string) => /^([1-9]\d{0,17}|[\dT:.-]{23}Z\/[^/]+\/\d{20})$/.test(text);

/** It stands for a node that did not answer, and is in no log. */
export const isGap = ({ node, seq }: AuditRecord) => node !== '' && seq === '0';

/** A call's newer record takes the place of its older one, as in a fresh read, unless `whole`. */
function extend(tail: Tail | undefined, batch: AuditRecord[], whole: boolean): Tail {
  const fresh = batch.filter((record) => record.seq !== '0' || isGap(record));
  const newest = new Map<string, AuditRecord>();
  let count = 0;
  for (const record of [...fresh.toReversed(), ...(tail?.records ?? [])]) {
    const key = (!whole && record.call) || `#${record.node}/${record.seq}`;
    if (newest.has(key)) continue;
    if (isGap(record) || count++ < limit) newest.set(key, record);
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
  const page = before.includes('/') ? { beforePlace: before } : { before };
  const older = useLoad(before ? key : null, async (signal) =>
    (await collect('AuditService/ReadAudit', { ...filter, limit, ...page }, signal)).reverse(),
  );

  const tail = live.data && (live.data.caughtUp || live.data.records.length > 0) ? live.data.records : undefined;
  const togglePause = () => setFrozen(paused || !tail ? undefined : { key, records: tail });
  if (before) return { ...older, state: undefined, paused, togglePause };
  return { ...live, data: paused ? frozen.records : tail, paused, togglePause };
}
