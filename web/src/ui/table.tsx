import type { ComponentChildren } from 'preact';
import { Pager, useOffset } from './pager';
import { Untrusted } from './text';

export interface Column<Row> {
  header: string;
  /** A string is shown as untrusted text. */
  cell: (row: Row) => ComponentChildren;
  align?: 'right';
  width?: string;
  hideHeader?: boolean;
  hideOnPhone?: boolean;
}

interface TableProps<Row> {
  label: string;
  columns: (Column<Row> | false)[];
  rows: readonly Row[];
  rowKey: (row: Row) => string;
  /** In place of a table without rows. */
  empty?: ComponentChildren;
  pageSize?: number;
  /** When it changes, as a filter does, the table goes back to its first page. */
  resetKey?: string;
  /** For the pointer. The keyboard needs a link or a button in the row that does the same. */
  onRowClick?: (row: Row) => void;
}

const meansRow = ({ target }: MouseEvent) =>
  target instanceof Element &&
  !target.closest('a, button, input, select, label, summary, dialog') &&
  !getSelection()?.toString();

/** On a phone each row becomes a block, headed by its first cell. The roles keep it a table to a screen reader. */
export function Table<Row>(props: TableProps<Row>) {
  const { label, rows, rowKey, empty, pageSize = 50, resetKey = '', onRowClick } = props;
  const [offset, setOffset] = useOffset(resetKey, pageSize, rows.length);
  if (!rows.length && empty) return <>{empty}</>;
  const columns = props.columns.filter((column) => column !== false);
  const classOf = ({ align, hideOnPhone }: Column<Row>) =>
    `${align ? 'align-right' : ''} ${hideOnPhone ? 'wide-only' : ''}`;

  const drawCell = (row: Row, column: Column<Row>) => {
    const content = column.cell(row);
    return (
      <td
        key={column.header}
        role="cell"
        class={classOf(column)}
        data-label={column.hideHeader ? undefined : column.header}
      >
        <div>{content && typeof content === 'string' ? <Untrusted text={content} /> : content}</div>
      </td>
    );
  };

  return (
    <div class="table">
      <div class="table-scroll">
        <table role="table" aria-label={label}>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column.header} scope="col" class={classOf(column)} style={{ width: column.width }}>
                  <span class={column.hideHeader ? 'visually-hidden' : undefined}>{column.header}</span>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(offset, offset + pageSize).map((row) => (
              <tr
                key={rowKey(row)}
                role="row"
                class={onRowClick && 'clickable'}
                onClick={(event) => {
                  if (meansRow(event)) onRowClick?.(row);
                }}
              >
                {columns.map((column) => drawCell(row, column))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <Pager offset={offset} pageSize={pageSize} total={rows.length} onChange={setOffset} />
    </div>
  );
}
