import { useOffersSignOn, useQuery, useServers, useUser } from '../../api';
import { download, href, setParams, useParam } from '../../lib';
import { Button, Card, CodeBlock, ErrorNotice, PageHeader, Select, Skeleton } from '../../ui';
import { ByHand } from './by-hand';
import './connect.css';
import { hosts, type Host } from './hosts';
import { connectCommand, loginCommand, type Connection } from './snippet';

/** Without `--hub`, the command line acts as the owner of a hub on its own machine. */
const isOwnHub = (endpoint: string, admin: boolean) =>
  admin && /^http:\/\/(127\.|localhost[:/]|\[::1\])/.test(endpoint);

function HostPicker({ value, onChange }: { value: Host; onChange: (name: string) => void }) {
  return (
    <div class="connect-hosts" role="radiogroup" aria-label="Host">
      {hosts.map(({ name, label }) => (
        <label key={name}>
          <input type="radio" name="host" checked={name === value.name} onChange={() => onChange(name)} />
          {label}
        </label>
      ))}
    </div>
  );
}

/** Only for a hub that ends TLS itself, whose certificate may be self-signed. */
function Certificate({ pem, host }: { pem: string; host: Host }) {
  const save = (
    <Button icon="download" onClick={() => download('hub.crt', [pem], 'application/x-pem-file')}>
      Save hub.crt
    </Button>
  );
  return (
    <Card title="If the certificate is not trusted" actions={save}>
      <p class="muted">
        Add <code class="nowrap">--ca hub.crt</code> to <code>mcphub login</code>.
        {host.urlKey !== undefined && (
          <>
            {' '}
            {host.label} must trust it too, unless you add <code class="nowrap">--stdio</code> to{' '}
            <code>mcphub connect</code>.
          </>
        )}
      </p>
    </Card>
  );
}

function ByCommand({ connection, offersSignOn }: { connection: Connection; offersSignOn: boolean }) {
  const { host, hub, server } = connection;
  if (server) {
    return (
      <Card title="With the command line">
        <p class="muted">
          <code>mcphub connect</code> gives a host everything or a profile. For one server, add the entry by hand.
        </p>
      </Card>
    );
  }
  return (
    <Card
      title="With the command line"
      description={`Run this where ${host.label} is. It makes a token, edits the file and checks the connection.`}
    >
      <CodeBlock label="Command" text={connectCommand(connection)} />
      {hub && (
        <>
          <p class="muted">If that machine is not yet signed in to this hub, first run:</p>
          <CodeBlock label="Sign-in command" text={loginCommand(connection)} />
          {!offersSignOn && (
            <p class="muted">
              It asks for a token of scope api, which you can{' '}
              <a href={href('/team', { tab: 'tokens' })}>create in Team</a>.
            </p>
          )}
        </>
      )}
    </Card>
  );
}

export function ConnectPage() {
  const { endpoint, admin, certificate } = useUser();
  const [hostName, setHostName] = useParam('host');
  const [wantedProfile] = useParam('profile');
  const [wantedServer] = useParam('server');
  const servers = useServers().data;
  const profiles = useQuery('ProfileService/ListProfiles', {});
  const signOn = useOffersSignOn();

  // Only names that the hub has listed get into a snippet, whatever a link to this page says.
  const profileNames = profiles.data?.profiles.map(({ name }) => name) ?? [];
  const server = servers?.byName.has(wantedServer) ? wantedServer : '';
  const profile = !server && profileNames.includes(wantedProfile) ? wantedProfile : '';
  const host = hosts.find(({ name }) => name === hostName) ?? hosts[0];
  const connection = { host, endpoint, hub: isOwnHub(endpoint, admin) ? '' : 'team', profile, server };

  const views = [
    { value: '', label: 'Everything that the rules allow' },
    ...profileNames.map((name) => ({ value: `profile ${name}`, label: `The profile ${name}` })),
    ...(servers?.list ?? []).map(({ name }) => ({ value: `server ${name}`, label: `Only the server ${name}` })),
  ];
  const chooseView = (view: string) => {
    const [kind, name] = view.split(' ');
    setParams({ profile: kind === 'profile' ? name : '', server: kind === 'server' ? name : '' });
  };

  return (
    <>
      <PageHeader
        title="Connect"
        description="Point an IDE or an agent at this hub. One that is running needs a restart afterwards."
      />
      <ErrorNotice error={profiles.error} onRetry={profiles.reload} />
      <div class="connect-layout">
        <HostPicker value={host} onChange={setHostName} />
        {profiles.loading || signOn.loading || (wantedServer && !servers) ? (
          <Skeleton lines={6} />
        ) : (
          <div class="stack">
            <div class="connect-view">
              <Select
                label={`What ${host.label} sees`}
                options={views}
                value={server ? `server ${server}` : profile && `profile ${profile}`}
                onChange={chooseView}
              />
            </div>
            <ByCommand connection={connection} offersSignOn={signOn.data ?? false} />
            <ByHand connection={connection} offersSignOn={signOn.data ?? false} />
            {certificate !== '' && <Certificate pem={certificate} host={host} />}
          </div>
        )}
      </div>
    </>
  );
}
