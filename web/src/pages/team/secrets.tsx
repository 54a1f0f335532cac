import { useQuery, useServers, useUser, type Secret } from '../../api';
import { serverHref } from '../../lib';
import { actionsColumn, Badge, Button, EmptyState, Loaded, RelativeTime, Table, Untrusted } from '../../ui';
import { NoMatch, polled, Some, Toolbar, useDialog, useSearch } from './parts';
import {
  AddSecretDialog,
  ChangeSecretDialog,
  ManageSecretDialog,
  SetSecretDialog,
  type Change,
} from './secret-dialogs';

const drawName = ({ name }: Secret) => (
  <strong>
    <Untrusted text={name} />
  </strong>
);

const drawKind = ({ personal }: Secret) => (personal ? <Badge tone="info">Personal</Badge> : <Badge>Shared</Badge>);

const drawValue = ({ set, updated, personal, servers }: Secret) =>
  set ? (
    <span>
      {personal ? 'Yours was set' : 'Set'} <RelativeTime time={updated} />
    </span>
  ) : (
    <Badge tone={servers.length ? 'warning' : 'neutral'}>You have not set one</Badge>
  );

export function SecretsTab() {
  const { admin } = useUser();
  const servers = useServers().data?.byName;
  const query = useQuery('SecretService/ListSecrets', {}, polled);
  const search = useSearch();
  const { dialog, show } = useDialog(query.reload);
  const add = (secrets: Secret[]) => show((props) => <AddSecretDialog secrets={secrets} {...props} />);
  const set = (secret: Secret, share = false) =>
    show((props) => <SetSecretDialog secret={secret} share={share} {...props} />);
  const change = (secret: Secret, choice: Change) =>
    show((props) => <ChangeSecretDialog secret={secret} change={choice} {...props} />);
  const manage = (secret: Secret) => {
    const choose = (choice: Change | 'share') => (choice === 'share' ? set(secret, true) : change(secret, choice));
    show((props) => <ManageSecretDialog secret={secret} onChoose={choose} {...props} />);
  };

  // A setting of the hub's may use one too.
  const drawUses = (secret: Secret) => (
    <Some of={secret.servers} none="Nothing">
      {(name) =>
        servers?.has(name) ? (
          <a key={name} href={serverHref(name)}>
            {name}
          </a>
        ) : (
          <Untrusted key={name} text={name} />
        )
      }
    </Some>
  );
  const drawActions = (secret: Secret) => {
    const verb = secret.set ? 'Replace' : 'Set';
    return (
      <>
        <Button small label={`${verb} ${secret.name}`} onClick={() => set(secret)}>
          {verb}
        </Button>
        {admin && (
          <Button small label={`Manage ${secret.name}`} onClick={() => manage(secret)}>
            Manage
          </Button>
        )}
        {!admin && secret.set && (
          <Button small label={`Remove ${secret.name}`} onClick={() => change(secret, 'forget')}>
            Remove
          </Button>
        )}
      </>
    );
  };
  const none = (
    <EmptyState icon="key" title={admin ? 'No secrets yet' : 'No personal secrets'}>
      {admin
        ? 'The hub stores a secret encrypted, and gives it only to the servers that refer to it.'
        : 'When a server needs a credential of your own, it shows here for you to set.'}
    </EmptyState>
  );

  return (
    <>
      <Loaded query={query}>
        {({ secrets }) => (
          <>
            <Toolbar things="secrets" add="Add secret" onAdd={() => add(secrets)} />
            <Table
              label="Secrets"
              rows={secrets.filter((secret) => search.matches(secret.name, ...secret.servers))}
              rowKey={({ name }) => name}
              resetKey={search.text}
              empty={secrets.length ? <NoMatch /> : none}
              columns={[
                { header: 'Name', cell: drawName },
                admin && { header: 'Kind', cell: drawKind },
                { header: 'Value', cell: drawValue },
                { header: 'Used by', cell: drawUses },
                actionsColumn(drawActions),
              ]}
            />
          </>
        )}
      </Loaded>
      {dialog}
    </>
  );
}
