import { useState } from 'preact/hooks';
import { useUser } from '../../api';
import { href, navigate, setParams } from '../../lib';
import { Button, SearchBox, Select, TextField } from '../../ui';

const names = ['text', 'since', 'kind', 'outcome', 'decision', 'server', 'tool', 'user', 'client', 'call'] as const;
type Name = (typeof names)[number];

/** Each has the same name in the address and in ReadAudit. */
export type Filter = Partial<Record<Name, string>>;

export function filterIn(params: URLSearchParams): Filter {
  return Object.fromEntries(
    names.map((name) => [name, params.get(name)?.trim() ?? ''] as const).filter(([, value]) => value),
  );
}

const clearFilters = () => navigate(href('/audit'));

const periods = [
  { value: '15m', label: 'Last 15 minutes' },
  { value: '1h', label: 'Last hour' },
  { value: '24h', label: 'Last 24 hours' },
  { value: '7d', label: 'Last 7 days' },
  { value: '30d', label: 'Last 30 days' },
];
const outcomes = ['ok', 'error', 'refused', 'pending', 'duplicate', 'cancelled', 'unknown'];
const further: Name[] = ['decision', 'server', 'tool', 'user', 'client', 'call'];

export function Filters({ params }: { params: URLSearchParams }) {
  const { admin } = useUser();
  const [opened, setOpened] = useState<boolean>();
  const filter = filterIn(params);
  const inForce = further.filter((name) => filter[name]).length;
  const open = opened ?? inForce > 0;
  const bind = (name: Name) => ({
    value: params.get(name) ?? '',
    onChange: (value: string) => {
      if (open) setOpened(true);
      setParams({ [name]: value, before: undefined });
    },
  });
  const any = (label: string) => ({ value: '', label });
  return (
    <div class="stack audit-filters" role="search" aria-label="Filters">
      <div class="row audit-main">
        <SearchBox label="Search records" placeholder="Search tools, arguments, results" {...bind('text')} />
        <Select label="Time" hideLabel options={[any('Any time'), ...periods]} {...bind('since')} />
        <Select label="Kind" hideLabel options={[any('Any kind'), 'call', 'admin', 'hub']} {...bind('kind')} />
        <Select label="Outcome" hideLabel options={[any('Any outcome'), ...outcomes]} {...bind('outcome')} />
        <Button aria-expanded={open} onClick={() => setOpened(!open)}>
          More filters
          {inForce > 0 && <span class="count">{inForce}</span>}
        </Button>
        {Object.keys(filter).length > 0 && (
          <Button variant="ghost" onClick={clearFilters}>
            Clear filters
          </Button>
        )}
      </div>
      {open && (
        <div class="audit-further">
          <TextField label="Server" {...bind('server')} />
          <TextField label="Tool" placeholder="A name or a glob" {...bind('tool')} />
          {admin && <TextField label="User" {...bind('user')} />}
          <TextField label="Client" {...bind('client')} />
          <Select label="Decision" options={[any('Any'), 'allow', 'ask', 'deny']} {...bind('decision')} />
          <TextField label="Call id" {...bind('call')} />
        </div>
      )}
    </div>
  );
}
