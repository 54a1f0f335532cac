import type { ComponentChildren } from 'preact';
import './actions-column.css';
import type { Column } from './table';

/** A table's last column, with a row's buttons. On a phone those that are only icons go beside the row's heading. */
export const actionsColumn = <Row,>(draw: (row: Row) => ComponentChildren): Column<Row> => ({
  header: 'Actions',
  hideHeader: true,
  align: 'right',
  width: '1%',
  cell: (row) => <div class="row row-actions">{draw(row)}</div>,
});
