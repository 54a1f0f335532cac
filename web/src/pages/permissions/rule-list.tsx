import { useState } from 'preact/hooks';
import { call, useUser, type Rule } from '../../api';
import { href, navigate, useParam } from '../../lib';
import {
  actionsColumn,
  Button,
  CodeBlock,
  ConfirmDialog,
  DecisionBadge,
  EmptyState,
  RelativeTime,
  SearchBox,
  Select,
  Table,
  toast,
  Untrusted,
} from '../../ui';
import { Replay } from './replay';
import { callerLists, decides, kinds, listNames, lists, type ListName } from './rules';

export const editorHref = (rule: string, server?: string) => href('/permissions', { rule, server });

const kindOptions = [
  { value: '', label: 'All kinds' },
  ...kinds.map(({ id, label }) => ({ value: id, label })),
  { value: 'consent', label: 'Consent' },
];
const detailLists = listNames.filter((name) => !callerLists.includes(name));

const partsOf = (rule: Rule, names: ListName[]) =>
  names.flatMap((name) =>
    (lists[name].lines ? rule[name] : [rule[name].join(', ')]).map((text): Part => [lists[name].label, text]),
  );

type Part = [label: string, text: string];

function Parts({ parts, none }: { parts: Part[]; none: string }) {
  const given = parts.filter(([, text]) => text);
  if (given.length === 0) return <span class="muted">{none}</span>;
  return (
    <>
      {given.map(([label, text]) => (
        <div key={label + text}>
          <span class="muted">{label}</span> <Untrusted text={text} />
        </div>
      ))}
    </>
  );
}

function RemoveDialog({ rule, onRemoved, onClose }: { rule: Rule; onRemoved: () => void; onClose: () => void }) {
  const replays = useUser().admin && decides(rule.kind);
  const noun = rule.kind === 'consent' ? 'consent' : 'rule';
  const remove = async () => {
    await call('RuleService/RemoveRule', { id: rule.id }).finally(onRemoved);
    toast(`Removed the ${noun}`);
  };
  return (
    <ConfirmDialog
      title={`Remove this ${noun}?`}
      confirm="Remove"
      danger
      size={replays ? 'wide' : 'normal'}
      onConfirm={remove}
      onClose={onClose}
    >
      <CodeBlock text={rule.text} label="Rule" />
      <p>
        {noun === 'consent'
          ? 'The hub will ask again before these calls.'
          : 'It no longer applies from the next call on.'}
      </p>
      {replays && <Replay trial={{ without: [rule.id] }} />}
    </ConfirmDialog>
  );
}

function NoRules() {
  return useUser().admin ? (
    <EmptyState icon="shield" title="No rules yet">
      Each server’s default decides. Unless you have changed it, reads pass and other calls ask a person.
    </EmptyState>
  ) : (
    <EmptyState icon="shield" title="No consents">
      When you approve a tool or a server for good, it shows here, and you can take that back.
    </EmptyState>
  );
}

export function RuleList({ rules, reload }: { rules: Rule[]; reload: () => void }) {
  const { admin } = useUser();
  const [search, setSearch] = useParam('search');
  const [kind, setKind] = useParam('kind');
  const [removing, setRemoving] = useState<Rule>();
  const sought = search.trim().toLowerCase();
  const shown = rules
    .filter((rule) => (!kind || rule.kind === kind) && `${rule.id} ${rule.text}`.toLowerCase().includes(sought))
    .reverse();

  const drawRule = (rule: Rule) => (
    <div class="permissions-rule">
      <span>
        <DecisionBadge value={rule.kind} />
      </span>
      <Untrusted text={rule.target} mono />
    </div>
  );
  const drawDetails = (rule: Rule) => (
    <Parts parts={[['Rate', rule.rate], ['Within', rule.within], ...partsOf(rule, detailLists)]} none="Every call" />
  );
  const drawAdded = (rule: Rule) => (
    <div class="muted">
      <RelativeTime time={rule.created} /> by <Untrusted text={rule.createdBy} />
      {rule.expires && (
        <div>
          Expires <RelativeTime time={rule.expires} />
        </div>
      )}
    </div>
  );
  const drawActions = (rule: Rule) => (
    <>
      {rule.kind !== 'consent' && (
        <Button
          small
          variant="ghost"
          icon="edit"
          label={`Edit rule ${rule.id}`}
          onClick={() => navigate(editorHref(rule.id))}
        />
      )}
      <Button small variant="ghost" icon="trash" label={`Remove rule ${rule.id}`} onClick={() => setRemoving(rule)} />
    </>
  );

  return (
    <>
      {rules.length > 0 && (
        <div class="row">
          <SearchBox label={admin ? 'Search rules' : 'Search consents'} value={search} onChange={setSearch} />
          {admin && <Select label="Kind" hideLabel options={kindOptions} value={kind} onChange={setKind} />}
        </div>
      )}
      <Table
        label={admin ? 'Rules' : 'Consents'}
        rows={shown}
        rowKey={({ id }) => id}
        resetKey={kind + sought}
        empty={rules.length ? <EmptyState icon="search" title="Nothing matches" /> : <NoRules />}
        columns={[
          { header: admin ? 'Rule' : 'Consent', cell: drawRule },
          admin && { header: 'For', cell: (rule) => <Parts parts={partsOf(rule, callerLists)} none="Everyone" /> },
          admin && { header: 'Details', cell: drawDetails },
          { header: 'Added', cell: drawAdded },
          actionsColumn(drawActions),
        ]}
      />
      {removing && <RemoveDialog rule={removing} onRemoved={reload} onClose={() => setRemoving(undefined)} />}
    </>
  );
}
