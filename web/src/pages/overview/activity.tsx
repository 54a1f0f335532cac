import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import { useUser, type GetActivityResponse, type Query, type Tally } from '../../api';
import { formatCompact, formatDuration, formatNumber, formatTime } from '../../lib';
import { Button, Dialog, Loaded, Section, Segmented, Table, type Tone } from '../../ui';
import { Plot, type Series } from './plot';

const hour = { id: '1h', label: '1 hour', pollMs: 5000, ticks: ['1 h ago', '30 min ago', 'now'] };
const periods = [
  { id: '5m', label: '5 min', pollMs: 2500, ticks: ['5 min ago', 'now'] },
  hour,
  { id: '24h', label: '24 hours', pollMs: 15_000, ticks: ['24 h ago', '12 h ago', 'now'] },
];
type Period = typeof hour;

export const periodNamed = (id: string) => periods.find((period) => period.id === id) ?? hour;

/** A latency of 0 means that no call reached a server. */
export const latencyText = (ms: number | undefined) => (ms ? formatDuration(ms) : '–');

const countText = (count: number) => (count < 10_000 ? formatNumber(count) : formatCompact(count));

function stepTimes({ start, stepSeconds, steps }: GetActivityResponse): string[] {
  const clock = new Intl.DateTimeFormat(undefined, { timeStyle: stepSeconds < 60 ? 'medium' : 'short' });
  return steps.map((_, step) => clock.format(Date.parse(start) + step * stepSeconds * 1000));
}

interface Total {
  label: string;
  tone: Tone;
  text: string;
}

/** The totals are the plot's legend too. */
function Figure({ totals, children }: { totals: Total[]; children: ComponentChildren }) {
  return (
    <div class="card overview-figure">
      <dl>
        {totals.map(({ label, tone, text }) => (
          <div key={label}>
            <dt class={`tone-${tone}`}>
              <span class="dot" />
              {label}
            </dt>
            <dd>{text}</dd>
          </div>
        ))}
      </dl>
      {children}
    </div>
  );
}

type Measure = Omit<Series, 'values'> & { field: keyof Tally };

const figures: { label: string; kind: 'bars' | 'lines'; empty: string; measures: Measure[] }[] = [
  { label: 'Calls', kind: 'bars', empty: 'No calls', measures: [{ label: 'Calls', tone: 'info', field: 'calls' }] },
  {
    label: 'Errors and refusals',
    kind: 'bars',
    empty: 'No errors or refusals',
    measures: [
      { label: 'Errors', tone: 'danger', field: 'errors' },
      { label: 'Refused', tone: 'warning', field: 'refused' },
    ],
  },
  {
    label: 'Latency',
    kind: 'lines',
    empty: 'No call reached a server',
    measures: [
      { label: 'Median latency', tone: 'info', field: 'medianMs' },
      { label: '95th percentile', tone: 'neutral', field: 'p95Ms' },
    ],
  },
];

function Figures({ activity, period }: { activity: GetActivityResponse; period: Period }) {
  const times = stepTimes(activity);
  return (
    <div class="columns overview-figures">
      {figures.map(({ measures, label, ...plot }) => {
        const isCount = plot.kind === 'bars';
        const format = isCount ? countText : latencyText;
        const totals = measures.map((each) => ({ ...each, text: format(activity.total?.[each.field] ?? 0) }));
        const series = measures.map(({ field, ...each }) => ({
          ...each,
          values: activity.steps.map((step) => (isCount || step[field] ? step[field] : undefined)),
        }));
        return (
          <Figure key={label} totals={totals}>
            <Plot
              {...plot}
              label={`${label} over ${period.label}`}
              ticks={period.ticks}
              {...{ series, times, format }}
            />
          </Figure>
        );
      })}
    </div>
  );
}

function StepTable({ activity }: { activity: GetActivityResponse }) {
  const times = stepTimes(activity);
  const rows = activity.steps.map((step, at) => ({ ...step, time: times[at] ?? '' })).filter(({ calls }) => calls > 0);
  return (
    <Table
      label="Calls by time"
      rows={rows.reverse()}
      rowKey={({ time }) => time}
      pageSize={10}
      empty={<p class="muted">There were no calls in this time.</p>}
      columns={[
        { header: 'From', cell: ({ time }) => time },
        { header: 'Calls', align: 'right', cell: ({ calls }) => formatNumber(calls) },
        { header: 'Errors', align: 'right', cell: ({ errors }) => formatNumber(errors) },
        { header: 'Refused', align: 'right', cell: ({ refused }) => formatNumber(refused) },
        { header: 'Median', align: 'right', cell: ({ medianMs }) => latencyText(medianMs) },
        { header: '95th percentile', align: 'right', cell: ({ p95Ms }) => latencyText(p95Ms) },
      ]}
    />
  );
}

interface ActivityProps {
  query: Query<GetActivityResponse>;
  period: Period;
  onPeriod: (id: string) => void;
}

export function Activity({ query, period, onPeriod }: ActivityProps) {
  const { admin } = useUser();
  const [asTable, setAsTable] = useState(false);
  const { data } = query;
  const isPartial = data && Date.parse(data.countedSince) > Date.parse(data.start);
  return (
    <Section
      title={admin ? 'Activity' : 'Your activity'}
      description={isPartial && <span class="small">Since the hub started, {formatTime(data.countedSince)}</span>}
      actions={
        <>
          <Segmented label="Time span" options={periods} value={period.id} onChange={onPeriod} />
          <Button variant="ghost" icon="list" label="Show as a table" onClick={() => setAsTable(true)} />
        </>
      }
    >
      <Loaded query={query} lines={7}>
        {(activity) => <Figures activity={activity} period={period} />}
      </Loaded>
      {asTable && data && (
        <Dialog title={`Calls over ${period.label}`} size="wide" onClose={() => setAsTable(false)}>
          <StepTable activity={data} />
        </Dialog>
      )}
    </Section>
  );
}
