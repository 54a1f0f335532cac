import { collect, useLoad, useServers, type AuditRecord } from '../../api';
import { formatDuration, formatNumber, formatTime, href, serverHref } from '../../lib';
import {
  CodeBlock,
  CopyButton,
  DecisionBadge,
  Dialog,
  JsonView,
  KeyValues,
  Loaded,
  Notice,
  OutcomeBadge,
  RiskBadge,
  RuleLink,
  Untrusted,
} from '../../ui';
import { isGap, placeOf } from './reading';

const mostOfACall = 50;

export const subjectOf = ({ tool, uri, method }: AuditRecord) => tool || uri || method;

interface DetailProps {
  record: AuditRecord;
  onOpen: (record: AuditRecord) => void;
  onClose: () => void;
}

function Course({ record, onOpen }: Omit<DetailProps, 'onClose'>) {
  const { call } = record;
  const records = useLoad(call, (signal) => collect('AuditService/ReadAudit', { call, limit: mostOfACall }, signal));
  return (
    <section class="stack tight" aria-label="Records of this call">
      <h3>Records of this call</h3>
      <Loaded query={records} lines={2}>
        {(all) => (
          <div class="audit-course">
            {all
              .filter((other) => !isGap(other))
              .map((other) => (
                <button
                  key={placeOf(other)}
                  type="button"
                  aria-current={placeOf(other) === placeOf(record) || undefined}
                  onClick={() => onOpen(other)}
                >
                  <span class="numeric">Record {formatNumber(other.seq)}</span>
                  <span class="grow muted truncate">
                    {other.intent ? 'about to be carried out' : formatTime(other.time)}
                  </span>
                  <OutcomeBadge value={other.outcome} />
                </button>
              ))}
          </div>
        )}
      </Loaded>
    </section>
  );
}

const Hash = ({ text, label }: { text: string; label: string }) => (
  <div class="audit-hash">
    <Untrusted text={text} mono />
    <CopyButton text={text} label={label} />
  </div>
);

function Fields({ record, onClose }: Omit<DetailProps, 'onOpen'>) {
  const { server, call, decision, risk, outcome, time } = record;
  const installed = useServers().data?.byName.has(server);
  return (
    <KeyValues
      items={[
        ['Outcome', outcome && <OutcomeBadge value={outcome} />],
        [
          'Time',
          <time dateTime={time}>
            {formatTime(time)} <span class="muted mono nowrap">{time}</span>
          </time>,
        ],
        ['Took', record.durationMs > 0 && formatDuration(record.durationMs)],
        ['User', record.user],
        ['Client', record.client],
        ['Kind', record.intent ? `${record.kind}, an intent` : record.kind],
        ['Method', record.method],
        ['Server', installed ? <a href={serverHref(server)}>{server}</a> : server],
        ['Tool', record.tool],
        ['Own name', record.name],
        ['URI', record.uri],
        ['Risk', risk && <RiskBadge value={risk} />],
        ['Decision', decision && <DecisionBadge value={decision} />],
        ['Rule', record.rule && <RuleLink id={record.rule} />],
        ['Approver', record.approver],
        ['Consent', record.consent && `always for this ${record.consent}`],
        ['Screening found', record.screened],
        ['Removed through', record.prunedThrough !== '0' && `record ${formatNumber(record.prunedThrough)}`],
        [
          'Call',
          call && (
            <a href={href('/audit', { call })} onClick={onClose}>
              <Untrusted text={call} mono />
            </a>
          ),
        ],
      ]}
    />
  );
}

export function Detail({ record, onOpen, onClose }: DetailProps) {
  const hasOthers = record.intent || record.continues || record.outcome === 'pending';
  return (
    <Dialog title={subjectOf(record).slice(0, 120)} size="side" onClose={onClose}>
      <Fields record={record} onClose={onClose} />
      {record.arguments && (
        <div class="stack tight">
          <h3>Arguments</h3>
          {record.argumentsAltered && (
            <Notice tone="warning">Something in them is masked or cut, so they differ from what was sent.</Notice>
          )}
          <JsonView text={record.arguments} label="Arguments" />
        </div>
      )}
      {record.result && (
        <div class="stack tight">
          <h3>Excerpt of the result</h3>
          <CodeBlock text={record.result} label="Excerpt of the result" />
        </div>
      )}
      {record.call && hasOthers && <Course record={record} onOpen={onOpen} />}
      <div class="stack tight">
        <h3>In the chain</h3>
        <KeyValues
          items={[
            ['Node', record.node],
            ['Record', formatNumber(record.seq)],
            ['Hash', <Hash text={record.hash} label="Copy the hash" />],
            ['Previous', <Hash text={record.previous} label="Copy the previous hash" />],
          ]}
        />
      </div>
    </Dialog>
  );
}
