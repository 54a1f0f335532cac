import { useState } from 'preact/hooks';
import { useQuery, useUser, type CreateTokenResponse, type Token } from '../../api';
import { plural, useClock } from '../../lib';
import { actionsColumn, Badge, Button, EmptyState, Loaded, RelativeTime, Table, Untrusted } from '../../ui';
import { NoMatch, polled, Toolbar, useDialog, useSearch } from './parts';
import { CreateTokenDialog, EditTokenDialog, NewTokenDialog, RevokeTokenDialog } from './token-dialogs';

function Expiry({ time }: { time: string }) {
  const over = useClock((now) => Date.parse(time) <= now);
  return over ? <Badge tone="danger">Expired</Badge> : <RelativeTime time={time} empty="Never" />;
}

const drawName = (token: Token) => (
  <div class="row">
    <strong>
      <Untrusted text={token.client} />
    </strong>
    {token.console && <Badge tone="info">Console sign-in</Badge>}
    {token.host && <Badge title="mcphub connect made it">Connected host</Badge>}
  </div>
);

function drawView({ profile, toolBudget }: Token) {
  const parts = [profile && `Profile ${profile}`, toolBudget > 0 && `Budget of ${plural(toolBudget, 'tool')}`];
  return parts.filter(Boolean).join(' · ') || <span class="muted">None</span>;
}

export function TokensTab() {
  const { admin } = useUser();
  const query = useQuery('IdentityService/ListTokens', {}, polled);
  const search = useSearch();
  const { dialog, show } = useDialog(query.reload);
  const [made, setMade] = useState<CreateTokenResponse>();
  const create = () => show((props) => <CreateTokenDialog onMade={setMade} {...props} />);
  const edit = (token: Token) => show((props) => <EditTokenDialog token={token} {...props} />);
  const revoke = (token: Token) => show((props) => <RevokeTokenDialog token={token} {...props} />);

  const drawActions = (token: Token) => {
    const name = `${token.client} of ${token.user}`;
    return (
      <>
        {!token.console && token.scope !== 'metrics' && (
          <Button small variant="ghost" icon="edit" label={`Edit ${name}`} onClick={() => edit(token)} />
        )}
        <Button small variant="ghost" icon="trash" label={`Revoke ${name}`} onClick={() => revoke(token)} />
      </>
    );
  };

  return (
    <>
      <Toolbar things="tokens" add="Create token" onAdd={create} />
      <Loaded query={query}>
        {({ tokens }) => (
          <Table
            label="Tokens"
            rows={tokens.filter(({ client, user, scope, profile }) => search.matches(client, user, scope, profile))}
            rowKey={({ user, client }) => `${user}/${client}`}
            resetKey={search.text}
            empty={tokens.length ? <NoMatch /> : <EmptyState icon="key" title="No tokens yet" />}
            columns={[
              { header: 'Name', cell: drawName },
              admin && { header: 'User', cell: ({ user }) => user },
              { header: 'Scope', cell: ({ scope }) => <Badge>{scope}</Badge> },
              { header: 'Limits', cell: drawView },
              { header: 'Created', hideOnPhone: true, cell: ({ created }) => <RelativeTime time={created} /> },
              { header: 'Expires', cell: ({ expires }) => <Expiry time={expires} /> },
              actionsColumn(drawActions),
            ]}
          />
        )}
      </Loaded>
      {dialog ?? (made && <NewTokenDialog made={made} onClose={() => setMade(undefined)} />)}
    </>
  );
}
