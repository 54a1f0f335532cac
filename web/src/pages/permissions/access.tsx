import { useRef, useState } from 'preact/hooks';
import { call, useLoad, useUser } from '../../api';
import { href, plural, serverHref, useDebounced } from '../../lib';
import { Button, EmptyState, LinkButton, Loaded, offsetWithin, Pager, SearchBox, Untrusted, useOffset } from '../../ui';
import { Legend } from './cell';
import { ClientSelect, type Callers } from './choices';
import { ExplainDialog, type Question } from './explain';
import { formerCell, Grid, type Access } from './grid';
import { pollMs, type Trial } from './rules';

interface AccessProps {
  callers: Callers;
  /** Empty for the list of servers. */
  server: string;
  onServer: (server: string) => void;
  trial?: Trial;
  firstSearch?: string;
  firstClient?: string;
}

function NoRows({ server, search }: { server: string; search: string }) {
  const { admin } = useUser();
  if (search) return <EmptyState icon="search" title={`No ${server ? 'tool' : 'server'} matches`} />;
  if (server) {
    return (
      <EmptyState
        icon="server"
        title="No tools"
        action={<LinkButton href={serverHref(server)}>Open server</LinkButton>}
      >
        This server has listed none{admin ? '' : ' that you may use'}.
      </EmptyState>
    );
  }
  const browse = admin && <LinkButton href={href('/catalog')}>Browse the catalog</LinkButton>;
  return (
    <EmptyState icon="shield" title="No servers yet" action={browse}>
      {admin ? 'Install one, and this shows who may call its tools.' : 'Those that you may use will show here.'}
    </EmptyState>
  );
}

function ChangeCount({ access }: { access: Access }) {
  const changed = access.shown.rows.flatMap(({ cells }, row) => cells.filter((_, at) => formerCell(access, row, at)));
  return (
    <p class="muted" role="status">
      {changed.length ? plural(changed.length, 'cell changes', 'cells change') : 'No cell changes'} on this page.
    </p>
  );
}

/** Who may call what, a page of rows and of users at a time. With a trial, as it would be. */
export function AccessView({ callers, server, onServer, trial, firstSearch = '', firstClient = '' }: AccessProps) {
  const [rowsAtOnce, usersAtOnce] = trial ? [10, 4] : [25, 7];
  const frame = useRef<HTMLDivElement>(null);
  const [typed, setTyped] = useState({ server, text: firstSearch });
  const settled = useDebounced(typed);
  const search = settled.server === server ? settled.text : '';
  const [who, setWho] = useState('');
  const [client, setClient] = useState(firstClient);
  const [question, setQuestion] = useState<Question>();

  const sought = useDebounced(who).trim().toLowerCase();
  const users = callers.users
    .filter(({ name, groups }) => [name, ...groups].some((word) => word.toLowerCase().includes(sought)))
    .map(({ name }) => name);
  const [offset, setOffset] = useOffset(`${server} ${search}`, rowsAtOnce);
  const [firstUser, setFirstUser] = useOffset(sought, usersAtOnce, users.length);
  const columns = users.slice(firstUser, firstUser + usersAtOnce);

  const request = { server, search, offset, limit: rowsAtOnce, users: columns, client };
  const load = async (signal: AbortSignal, from = offset): Promise<Access> => {
    const page = { ...request, offset: from };
    const [shown, present] = await Promise.all([
      call('RuleService/GetAccess', { ...page, ...trial }, signal),
      trial && call('RuleService/GetAccess', page, signal),
    ]);
    // Only the answer tells that the page is gone. The last one takes its place, with no empty grid in between.
    const within = offsetWithin(from, rowsAtOnce, shown.totalRows);
    return within < from ? load(signal, within) : { server, shown, present };
  };
  const query = useLoad(users.length ? JSON.stringify([request, trial]) : null, load, { keep: true, pollMs });
  const answered = query.data && !query.loading ? offsetWithin(offset, rowsAtOnce, query.data.shown.totalRows) : offset;
  if (answered !== offset) setOffset(answered);

  // The button that was pressed is about to go.
  const enter = (name: string) => {
    frame.current?.focus({ preventScroll: true });
    onServer(name);
  };

  const drawAccess = (access: Access) => {
    if (access.shown.rows.length === 0) return <NoRows server={access.server} search={search} />;
    const open = (name: string, user = columns[0]) =>
      access.server ? setQuestion({ name, user, client }) : enter(name);
    return (
      <>
        {trial && <ChangeCount access={access} />}
        <Grid key={access.server} access={access} onOpen={open} />
        <div class="row spread">
          <Legend />
          <div class="permissions-pager" role="group" aria-label="Rows">
            <Pager offset={offset} pageSize={rowsAtOnce} total={access.shown.totalRows} onChange={setOffset} />
          </div>
        </div>
      </>
    );
  };

  return (
    <div class="stack">
      <div class="row permissions-filters">
        <SearchBox
          label={server ? 'Search tools' : 'Search servers'}
          value={typed.server === server ? typed.text : ''}
          onChange={(text) => setTyped({ server, text })}
        />
        {callers.users.length > 1 && <SearchBox label="Search users and groups" value={who} onChange={setWho} />}
        <ClientSelect hideLabel clients={callers.clients} value={client} onChange={setClient} />
      </div>
      <div class="permissions-frame stack" ref={frame} tabIndex={-1} aria-busy={query.loading}>
        {(server || users.length > usersAtOnce) && (
          <div class="row spread">
            <div class="row">
              {server && (
                <>
                  <Button small icon="left" onClick={() => enter('')}>
                    All servers
                  </Button>
                  <strong>
                    <Untrusted text={server} />
                  </strong>
                </>
              )}
            </div>
            {users.length > usersAtOnce && (
              <div class="permissions-pager" role="group" aria-label="Columns">
                <span class="muted">Users</span>
                <Pager offset={firstUser} pageSize={usersAtOnce} total={users.length} onChange={setFirstUser} />
              </div>
            )}
          </div>
        )}
        {users.length ? (
          <Loaded query={query}>{drawAccess}</Loaded>
        ) : (
          <EmptyState icon="search" title="No user or group matches" />
        )}
      </div>
      {question && (
        <ExplainDialog question={question} callers={callers} trial={trial} onClose={() => setQuestion(undefined)} />
      )}
    </div>
  );
}
