import { useRef, useState } from 'preact/hooks';
import { useUser, type AuditRecord } from '../../api';
import { formatDuration, formatNumber, formatTime, plural, setParams } from '../../lib';
import {
  Button,
  DecisionBadge,
  EmptyState,
  LiveIndicator,
  Loaded,
  Notice,
  OutcomeBadge,
  Table,
  Untrusted,
} from '../../ui';
import { Detail, subjectOf } from './detail';
import type { Filter } from './filters';
import { isGap, pageSize, placeOf, useRecords } from './reading';

const shortTime = new Intl.DateTimeFormat(undefined, {
  month: 'short',
  day: 'numeric',
  hour: '2-digit',
  minute: '2-digit',
  second: '2-digit',
  hourCycle: 'h23',
});

function Time({ time }: { time: string }) {
  const date = Date.parse(time);
  return (
    <time class="nowrap numeric muted" dateTime={time} title={formatTime(time)}>
      {Number.isNaN(date) ? time : shortTime.format(date)}
    </time>
  );
}

function Subject({ record, onOpen }: { record: AuditRecord; onOpen: () => void }) {
  return (
    <div class="audit-subject">
      <button type="button" class="link-button" aria-haspopup="dialog" onClick={onOpen}>
        <Untrusted text={subjectOf(record).slice(0, 200)} />
      </button>
      {record.arguments !== '{}' && (
        <span class="muted truncate">
          <Untrusted text={record.arguments.slice(0, 160)} mono />
        </span>
      )}
    </div>
  );
}

const Nothing = ({ filtered }: { filtered: boolean }) =>
  filtered ? (
    <EmptyState icon="search" title="No records match">
      Server, user, client and call must match exactly.
    </EmptyState>
  ) : (
    <EmptyState icon="list" title="No records yet">
      Calls and changes appear here as they happen.
    </EmptyState>
  );

const describePlace = (place: string) =>
  place.includes('/') ? formatTime(place.slice(0, place.indexOf('/'))) : `record ${formatNumber(place)}`;

export function Records({ filter, before }: { filter: Filter; before: string }) {
  const { admin } = useUser();
  const reading = useRecords(filter, before);
  const [opened, setOpened] = useState<AuditRecord>();
  /** For each older page that was reached from here, the page that came before it. */
  const [newer] = useState(new Map<string, string>());

  const records = reading.data?.filter((record) => !isGap(record)) ?? [];
  const rows = records.slice(0, pageSize);
  // An entry stands for all the records of its call.
  const entries = plural(rows.length, 'entry', 'entries');
  const last = rows.at(-1);
  const next = last && records.length > pageSize ? placeOf(last) : undefined;
  const top = useRef<HTMLDivElement>(null);
  const go = (to: string | undefined) => {
    // The button that was pressed is about to scroll out of sight, or to go.
    top.current?.focus({ preventScroll: true });
    setParams({ before: to }, { push: true });
    scrollTo(0, 0);
  };
  const goOlder = () => {
    if (next) newer.set(next, before);
    go(next);
  };
  const pager = (before || next) && (
    <div class="row audit-pager">
      <Button small icon="left" disabled={!before} onClick={() => go(newer.get(before))}>
        Newer
      </Button>
      <Button small icon="right" disabled={!next} onClick={goOlder}>
        Older
      </Button>
    </div>
  );

  return (
    <div class="stack audit-records" ref={top} tabIndex={-1}>
      <div class="row spread">
        {reading.state ? (
          <div class="row">
            <Button
              small
              icon={reading.paused ? 'play' : 'pause'}
              disabled={!reading.data}
              onClick={reading.togglePause}
            >
              {reading.paused ? 'Resume' : 'Pause'}
            </Button>
            <LiveIndicator state={reading.state} />
          </div>
        ) : (
          <Button small icon="play" onClick={() => go(undefined)}>
            Back to live
          </Button>
        )}
        {rows.length > 0 && (
          <span class="muted small">
            {before ? `${entries} before ${describePlace(before)}` : next ? `The newest ${entries}` : entries}
          </span>
        )}
      </div>
      {reading.data?.filter(isGap).map(({ node, result }) => (
        <Notice key={node} tone="warning" title="Records of a node are missing">
          <Untrusted text={result} />
        </Notice>
      ))}
      <Loaded query={reading} lines={8}>
        {() => (
          <Table
            label="Audit records"
            rows={rows}
            rowKey={placeOf}
            pageSize={Infinity}
            onRowClick={setOpened}
            empty={<Nothing filtered={Object.keys(filter).length > 0 || before !== ''} />}
            columns={[
              { header: 'What', cell: (record) => <Subject record={record} onOpen={() => setOpened(record)} /> },
              { header: 'Time', width: '156px', cell: ({ time }) => <Time time={time} /> },
              admin && { header: 'User', width: '11%', cell: ({ user }) => user },
              { header: 'Client', width: '11%', hideOnPhone: admin, cell: ({ client }) => client },
              {
                header: 'Decision',
                width: '84px',
                hideOnPhone: true,
                cell: ({ decision }) =>
                  decision === 'allow' ? <span class="muted">allow</span> : <DecisionBadge value={decision} />,
              },
              { header: 'Outcome', width: '96px', cell: ({ outcome }) => <OutcomeBadge value={outcome} /> },
              {
                header: 'Took',
                width: '72px',
                align: 'right',
                hideOnPhone: true,
                cell: ({ durationMs }) =>
                  durationMs > 0 && <span class="muted nowrap">{formatDuration(durationMs)}</span>,
              },
            ]}
          />
        )}
      </Loaded>
      {pager}
      {opened && <Detail record={opened} onOpen={setOpened} onClose={() => setOpened(undefined)} />}
    </div>
  );
}
