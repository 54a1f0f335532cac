import type { GetAccessResponse_Cell as Cell } from '../../api';
import { Icon } from '../../ui';

const decisions = [
  { name: 'allow', icon: 'check', tone: 'success' },
  { name: 'ask', icon: 'clock', tone: 'warning' },
  { name: 'deny', icon: 'close', tone: 'danger' },
] as const;

const presentIn = (cell: Cell) => decisions.filter(({ name }) => cell[name] > 0);

export const differs = (a: Cell, b: Cell) =>
  a.conditional !== b.conditional || decisions.some(({ name }) => a[name] !== b[name]);

export function describeCell(cell: Cell): string {
  const present = presentIn(cell);
  const words = present.map(({ name }) => (present.length === 1 ? name : `${cell[name]} ${name}`));
  return (words.join(', ') || 'no tools') + (cell.conditional ? ', depending on the arguments' : '');
}

/** One word if all tools agree, or else a count for each decision. A screen reader gets `describeCell` instead. */
export function CellMarks({ cell }: { cell: Cell }) {
  const present = presentIn(cell);
  return (
    <span class="permissions-marks" aria-hidden="true">
      {present.map(({ name, icon, tone }) => (
        <span key={name} class={`permissions-mark tone-${tone}`}>
          <Icon name={icon} size={13} />
          {present.length === 1 ? name : cell[name]}
        </span>
      ))}
      {present.length === 0 && <span class="muted">–</span>}
      {cell.conditional > 0 && <strong>*</strong>}
    </span>
  );
}

export function Legend() {
  return (
    <p class="permissions-legend muted small">
      {decisions.map(({ name, icon, tone }) => (
        <span key={name} class={`permissions-mark tone-${tone}`}>
          <Icon name={icon} size={13} />
          {name}
        </span>
      ))}
      <span>A number counts tools.</span>
      <span>* The arguments may change it.</span>
    </p>
  );
}
