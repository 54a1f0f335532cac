import { useState } from 'preact/hooks';
import { useQuery, type ReplayResponse, type ReplayResponse_Change as Change } from '../../api';
import { formatNumber, href, plural } from '../../lib';
import { Badge, DecisionBadge, Loaded, RelativeTime, Section, Select, Table, Untrusted, type Column } from '../../ui';
import type { Trial } from './rules';

const periods = [
  { value: '1h', label: 'Last hour' },
  { value: '1d', label: 'Last 24 hours' },
  { value: '7d', label: 'Last 7 days' },
  { value: '30d', label: 'Last 30 days' },
  { value: '', label: 'Whole log' },
];

const columns: Column<Change>[] = [
  {
    header: 'Call',
    cell: ({ record }) =>
      record && (
        <>
          <Untrusted text={record.tool || record.uri || record.name} />
          <div class="muted">
            <Untrusted text={record.arguments} mono clamp={2} />
          </div>
        </>
      ),
  },
  { header: 'User', cell: ({ record }) => record?.user },
  { header: 'Was', cell: ({ record }) => <DecisionBadge value={record?.decision ?? ''} /> },
  {
    header: 'Would be',
    cell: ({ decision, uncertain }) => (
      <div class="row">
        <DecisionBadge value={decision} />
        {uncertain && <Badge title="The log has masked or cut the arguments that a condition tests">uncertain</Badge>}
      </div>
    ),
  },
  {
    header: 'When',
    align: 'right',
    // Another tab, so that the rule that is being written stays.
    cell: ({ record }) =>
      record && (
        <a href={href('/audit', { call: record.call })} target="_blank" rel="noopener">
          <RelativeTime time={record.time} />
        </a>
      ),
  },
];

function summaryOf({ examined, changed, changes }: ReplayResponse): string {
  if (examined === 0) return 'No call was recorded in this time.';
  const calls = plural(examined, 'recorded call');
  if (changed === 0) return `${calls} would be decided as before.`;
  const cut = changes.length < changed ? ` These are the newest ${changes.length}.` : '';
  return `${formatNumber(changed)} of ${calls} would be decided differently.${cut}`;
}

/** The recorded calls that would be decided otherwise than they were. */
export function Replay({ trial }: { trial: Trial }) {
  const [since, setSince] = useState('7d');
  const query = useQuery('RuleService/Replay', { ...trial, since });
  return (
    <Section
      title="Replay"
      description="Recorded calls, decided again by all the rules as they would be."
      actions={<Select label="Period" hideLabel options={periods} value={since} onChange={setSince} />}
    >
      <Loaded query={query} lines={2}>
        {(replay) => (
          <>
            <p role="status">{summaryOf(replay)}</p>
            {replay.changes.length > 0 && (
              <Table
                label="Replayed calls"
                rows={replay.changes}
                rowKey={({ record }) => record?.seq ?? ''}
                columns={columns}
                pageSize={5}
              />
            )}
          </>
        )}
      </Loaded>
    </Section>
  );
}
