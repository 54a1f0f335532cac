import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { wordMatcher } from '../../lib';
import { EmptyState, Icon, Pager, SearchBox, Untrusted, useOffset } from '../../ui';

/** A tool, a resource or a prompt. */
export interface Item {
  key: string;
  name: string;
  description: string;
  /** Stands in the closed row in place of the description. */
  brief?: string;
  badges?: ComponentChildren;
  /** Drawn only while the item is open. */
  detail: () => ComponentChildren;
}

const pageSize = 50;

/** The server's own part of a public name. */
export const ownName = (server: string, name: string) =>
  name.startsWith(`${server}__`) ? name.slice(server.length + 2) : name;

function Row({ item: { name, description, brief = description, badges, detail } }: { item: Item }) {
  const [open, setOpen] = useState(false);
  return (
    <li>
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary>
          <Icon name={open ? 'down' : 'right'} size={14} />
          <span class="server-item-name">
            <Untrusted text={name} mono />
          </span>
          <span class="server-item-text muted">{!open && <Untrusted text={brief} clamp={1} />}</span>
          <span class="row">{badges}</span>
        </summary>
        {open && (
          <div class="stack server-item-detail">
            {description && (
              <p>
                <Untrusted text={description} multiline />
              </p>
            )}
            {detail()}
          </div>
        )}
      </details>
    </li>
  );
}

interface ListProps {
  /** In the plural. */
  noun: string;
  items: Item[];
  /** Beside the search. */
  children?: ComponentChildren;
}

/** Items that can be searched and opened, a page at a time. */
export function ItemList({ noun, items, children }: ListProps) {
  const [search, setSearch] = useState('');
  const matches = wordMatcher(search);
  const found = items.filter(({ name, description, brief = '' }) => matches(`${name} ${description} ${brief}`));
  const [offset, setOffset] = useOffset(search, pageSize, found.length);
  return (
    <>
      <div class="row spread">
        <SearchBox label={`Search ${noun}`} value={search} onChange={setSearch} />
        {children}
      </div>
      {found.length ? (
        <div>
          <ul class="card server-items" aria-label={noun}>
            {found.slice(offset, offset + pageSize).map((item) => (
              <Row key={item.key} item={item} />
            ))}
          </ul>
          <Pager offset={offset} pageSize={pageSize} total={found.length} onChange={setOffset} />
        </div>
      ) : (
        <EmptyState icon="search" title={`No ${noun} match`} />
      )}
    </>
  );
}
