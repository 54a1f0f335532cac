import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { formatNumber, useParam } from '../../lib';
import { Button, EmptyState, SearchBox } from '../../ui';

export interface DialogProps {
  /** After any attempt, since one that failed may have done a part, or have met a list that was old. */
  onChanged: () => void;
  onClose: () => void;
}

/** A tab's one open dialog. `show` takes a function that draws it from the props that every dialog has. */
export function useDialog(onChanged: () => void) {
  type Draw = (props: DialogProps) => ComponentChildren;
  const [draw, setDraw] = useState<Draw>();
  return {
    dialog: draw?.({ onChanged, onClose: () => setDraw(undefined) }),
    show: (next: Draw) => setDraw(() => next),
  };
}

/** Others change the lists, also from the command line, while the page is open. */
export const polled = { pollMs: 15_000 };

export function useSearch() {
  const [text, setText] = useParam('search');
  const sought = text.trim().toLowerCase();
  return { text, setText, matches: (...words: string[]) => words.some((word) => word.toLowerCase().includes(sought)) };
}

interface ToolbarProps {
  /** Such as `users`. */
  things: string;
  add: string;
  onAdd: () => void;
}

export function Toolbar({ things, add, onAdd }: ToolbarProps) {
  const { text, setText } = useSearch();
  return (
    <div class="row spread team-toolbar">
      <SearchBox label={`Search ${things}`} value={text} onChange={setText} />
      <Button variant="primary" icon="plus" onClick={onAdd}>
        {add}
      </Button>
    </div>
  );
}

export const NoMatch = () => <EmptyState icon="search" title="Nothing matches" />;

const mostItems = 8;

/** The first few of a list that may be long. */
export function Some<Item>(props: { of: Item[]; none: string; children: (item: Item) => ComponentChildren }) {
  const { of, none, children } = props;
  if (of.length === 0) return <span class="muted">{none}</span>;
  return (
    <div class="row team-some">
      {of.slice(0, mostItems).map(children)}
      {of.length > mostItems && <span class="muted small">and {formatNumber(of.length - mostItems)} more</span>}
    </div>
  );
}

export const nameHelp = 'Up to 64 letters, digits and . _ @ -';
