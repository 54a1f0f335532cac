import { useState } from 'preact/hooks';
import { formatNumber } from '../lib';
import { Button } from './button';

/** `offset`, or that of the last page if there are no longer so many rows. */
export const offsetWithin = (offset: number, pageSize: number, total: number) =>
  offset && Math.min(offset, Math.floor(Math.max(0, total - 1) / pageSize) * pageSize);

/** Where the page begins. It stays within `total`, and goes back to 0 when `resetKey` changes. */
export function useOffset(resetKey: string, pageSize: number, total = Infinity): [number, (offset: number) => void] {
  const [page, setPage] = useState({ resetKey, offset: 0 });
  const offset = page.resetKey === resetKey ? offsetWithin(page.offset, pageSize, total) : 0;
  if (page.resetKey !== resetKey || page.offset !== offset) setPage({ resetKey, offset });
  return [offset, (to) => setPage({ resetKey, offset: to })];
}

interface PagerProps {
  offset: number;
  pageSize: number;
  total: number;
  onChange: (offset: number) => void;
}

/** Nothing if all fits on one page. */
export function Pager({ offset, pageSize, total, onChange }: PagerProps) {
  if (total <= pageSize) return null;
  const end = Math.min(offset + pageSize, total);
  return (
    <div class="pager">
      <span class="muted" aria-live="polite">
        {formatNumber(offset + 1)}–{formatNumber(end)} of {formatNumber(total)}
      </span>
      <Button
        small
        icon="left"
        label="Previous page"
        disabled={offset === 0}
        onClick={() => onChange(Math.max(0, offset - pageSize))}
      />
      <Button small icon="right" label="Next page" disabled={end === total} onClick={() => onChange(end)} />
    </div>
  );
}
