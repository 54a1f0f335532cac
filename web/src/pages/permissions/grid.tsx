import { useState } from 'preact/hooks';
import type { GetAccessResponse } from '../../api';
import { Icon, revealPlain, RiskBadge, Untrusted } from '../../ui';
import { CellMarks, describeCell, differs } from './cell';

/** The grid, and for a trial the same page of it under the present rules. */
export interface Access {
  server: string;
  shown: GetAccessResponse;
  present?: GetAccessResponse;
}

/** What a cell is under the present rules, if that is something else. */
export function formerCell({ shown, present }: Access, row: number, column: number) {
  const [now, then] = [shown.rows[row], present?.rows[row]];
  const [cell, former] = [now?.cells[column], then?.cells[column]];
  return cell && former && now?.name === then?.name && differs(cell, former) ? former : undefined;
}

const steps: Record<string, [number, number]> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  Home: [0, -Infinity],
  End: [0, Infinity],
  PageUp: [-Infinity, 0],
  PageDown: [Infinity, 0],
};

const within = (value: number, last: number) => Math.max(0, Math.min(value, last));

interface GridProps {
  access: Access;
  /** There is no user for a row's heading. */
  onOpen: (row: string, user?: string) => void;
}

/** It is one stop for the Tab key, and the arrow keys move within it. Column 0 holds the rows' headings. */
export function Grid({ access, onOpen }: GridProps) {
  const { rows, users } = access.shown;
  const [focused, setFocused] = useState({ row: 0, column: 0 });
  const at = { row: within(focused.row, rows.length - 1), column: within(focused.column, users.length) };
  const stop = (row: number, column: number) => ({
    tabIndex: row === at.row && column === at.column ? 0 : -1,
    onFocus: () => setFocused({ row, column }),
  });
  const move = (event: KeyboardEvent, table: HTMLTableElement) => {
    const step = steps[event.key];
    if (!step || event.altKey) return;
    event.preventDefault();
    const row = table.tBodies[0]?.rows[within(at.row + step[0], rows.length - 1)];
    row?.cells[within(at.column + step[1], users.length)]?.querySelector('button')?.focus();
  };

  return (
    <div class="permissions-grid">
      <table role="grid" aria-label="Access" onKeyDown={(event) => move(event, event.currentTarget)}>
        <thead>
          <tr>
            <th scope="col">{access.server ? 'Tool' : 'Server'}</th>
            {users.map((user) => (
              <th key={user} scope="col" title={user}>
                <div class="truncate">{user}</div>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ name, risk, cells }, row) => (
            <tr key={name}>
              <th scope="row">
                <button type="button" {...stop(row, 0)} onClick={() => onOpen(name)}>
                  <Untrusted text={access.server ? name.replace(`${access.server}__`, '') : name} />
                  {access.server ? <RiskBadge value={risk} /> : <Icon name="right" size={13} />}
                </button>
              </th>
              {cells.map((cell, column) => {
                const former = formerCell(access, row, column);
                const change = former ? `; changed from ${describeCell(former)}` : '';
                const label = revealPlain(`${users[column]}, ${name}: ${describeCell(cell)}${change}`);
                return (
                  <td key={users[column]} class={former && 'permissions-changed'}>
                    <button
                      type="button"
                      title={label}
                      {...stop(row, column + 1)}
                      onClick={() => onOpen(name, users[column])}
                    >
                      <span class="visually-hidden">{label}</span>
                      <CellMarks cell={cell} />
                      {former && (
                        <span class="permissions-former" aria-hidden="true">
                          was <CellMarks cell={former} />
                        </span>
                      )}
                    </button>
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
