import { useMemo } from 'preact/hooks';
import { useUser, type GetActivityResponse, type GetActivityResponse_Server, type ServerStatus } from '../../api';
import { formatNumber, navigate, plural, serverHref, setParams, useParam, wordMatcher } from '../../lib';
import { Badge, Button, EmptyState, SearchBox, Section, Select, StateBadge, Table, Untrusted } from '../../ui';
import { latencyText } from './activity';
import { Sparkline } from './plot';

interface Row {
  server: ServerStatus;
  used?: GetActivityResponse_Server;
}

/** By how much each needs attention. */
const states = ['failed', 'unhealthy', 'needs-login', 'restarting', 'starting', 'ready', 'idle', 'stopped'];

/** The highest rank comes first, and equals stay in the order of their names. */
const orders: { value: string; label: string; rank: (row: Row) => number }[] = [
  { value: '', label: 'Sort by name', rank: () => 0 },
  { value: 'state', label: 'Sort by state', rank: ({ server }) => -states.indexOf(server.state) },
  { value: 'calls', label: 'Most calls', rank: ({ used }) => used?.total?.calls ?? 0 },
  { value: 'errors', label: 'Most errors', rank: ({ used }) => used?.total?.errors ?? 0 },
  { value: 'latency', label: 'Slowest', rank: ({ used }) => used?.total?.p95Ms ?? 0 },
  { value: 'tools', label: 'Most tools', rank: ({ server }) => server.toolCount },
];

function stateOptions(servers: ServerStatus[], chosen: string) {
  const options = states
    .map((value) => ({ value, count: servers.filter(({ state }) => state === value).length }))
    .filter(({ value, count }) => count > 0 || value === chosen)
    .map(({ value, count }) => ({ value, label: `${value} (${formatNumber(count)})` }));
  return [{ value: '', label: 'All states' }, ...options];
}

const none = () => <span class="muted">–</span>;

function NameCell({ server: { name, source, version } }: Row) {
  return (
    <>
      <a class="overview-name" href={serverHref(name)}>
        {name}
      </a>
      {source && (
        <div class="muted small">
          <Untrusted text={`${source} ${version}`} clamp={1} />
        </div>
      )}
    </>
  );
}

function StateCell({ server: { state, warnings } }: Row) {
  const others = warnings.filter(({ code }) => code !== state).length;
  return (
    <div class="row">
      <StateBadge value={state} />
      {others > 0 && <Badge tone="warning">{plural(others, 'warning')}</Badge>}
    </div>
  );
}

function CallsCell({ used }: Row) {
  if (!used) return none();
  return (
    <div class="row">
      <Sparkline values={used.calls} />
      <span class="overview-calls">{formatNumber(used.total?.calls ?? 0)}</span>
    </div>
  );
}

function ErrorsCell({ used }: Row) {
  const errors = used?.total?.errors;
  return errors ? <span class="overview-errors">{formatNumber(errors)}</span> : none();
}

export function ServerList({ servers, activity }: { servers: ServerStatus[]; activity?: GetActivityResponse }) {
  const { admin } = useUser();
  const [search, setSearch] = useParam('q');
  const [state, setState] = useParam('state');
  const [sort, setSort] = useParam('sort');

  const rows = useMemo(() => {
    const matches = wordMatcher(search);
    const usage = new Map(activity?.servers.map((used) => [used.name, used]));
    const rank = orders.find(({ value }) => value === sort)?.rank ?? (() => 0);
    return servers
      .filter((server) => !state || server.state === state)
      .filter(({ name, source }) => matches(`${name} ${source}`))
      .map((server): Row => ({ server, used: usage.get(server.name) }))
      .sort((a, b) => rank(b) - rank(a));
  }, [servers, activity, search, state, sort]);

  return (
    <Section title="Servers">
      <div class="row overview-filters">
        <SearchBox
          label="Search servers"
          placeholder={admin ? 'Search by name or source' : 'Search by name'}
          value={search}
          onChange={setSearch}
        />
        <Select label="State" hideLabel value={state} onChange={setState} options={stateOptions(servers, state)} />
        <Select label="Order" hideLabel value={sort} onChange={setSort} options={orders} />
      </div>
      <Table
        label="Servers"
        rows={rows}
        rowKey={({ server }) => server.name}
        pageSize={25}
        resetKey={`${search}/${state}/${sort}`}
        onRowClick={({ server }) => navigate(serverHref(server.name))}
        empty={
          <EmptyState
            icon="search"
            title="No server matches"
            action={<Button onClick={() => setParams({ q: undefined, state: undefined })}>Clear the filters</Button>}
          />
        }
        columns={[
          { header: 'Server', cell: NameCell },
          { header: 'State', width: '20%', cell: StateCell },
          { header: 'Tools', width: '8%', align: 'right', cell: ({ server }) => <>{formatNumber(server.toolCount)}</> },
          { header: 'Calls', width: '17%', align: 'right', cell: CallsCell },
          { header: 'Errors', width: '9%', align: 'right', hideOnPhone: true, cell: ErrorsCell },
          {
            header: '95th percentile',
            width: '12%',
            align: 'right',
            hideOnPhone: true,
            cell: ({ used }) => (used?.total?.p95Ms ? <>{latencyText(used.total.p95Ms)}</> : none()),
          },
        ]}
      />
    </Section>
  );
}
