import { useQuery, useServers, useUser, type ServerStatus } from '../../api';
import { href } from '../../lib';
import { EmptyState, LinkButton, Loaded, PageHeader, StateBadge, Tabs, Untrusted, useTab, type Choice } from '../../ui';
import { Actions } from './actions';
import { Changes } from './changes';
import { Facts } from './facts';
import { Findings } from './findings';
import { Logs } from './logs';
import { Notices } from './notices';
import { Prompts, Resources } from './offers';
import { Sandbox } from './sandbox';
import { Settings } from './settings';
import { Tools } from './tools';
import './server.css';

const back = { href: href('/'), label: 'All servers' };

function Server({ server }: { server: ServerStatus }) {
  const { admin } = useUser();
  const { name, source, version } = server;
  // A removed definition leaves no trace in the status, so these are polled.
  const polled = { pollMs: 4000 };
  const changes = useQuery('TrustService/GetChanges', admin ? { server: name } : null, polled);
  const scan = useQuery('TrustService/Scan', admin ? { server: name } : null, polled);
  const forAdmins: Choice[] = [
    { id: 'logs', label: 'Logs' },
    { id: 'settings', label: 'Settings' },
    { id: 'sandbox', label: 'Sandbox' },
    { id: 'findings', label: 'Findings', count: scan.data?.findings.length },
    { id: 'changes', label: 'Changes', count: changes.data?.changes.length },
  ];
  const tabs: Choice[] = [
    { id: 'tools', label: 'Tools', count: server.toolCount },
    { id: 'resources', label: 'Resources' },
    { id: 'prompts', label: 'Prompts' },
    ...(admin ? forAdmins : []),
  ];
  const [tab, setTab] = useTab(tabs);

  return (
    <>
      <PageHeader
        title={name}
        back={back}
        badges={<StateBadge value={server.state} />}
        description={source && <Untrusted text={`${source} ${version}`} />}
        actions={<Actions server={server} />}
      />
      <Notices server={server} tab={tab} />
      <Facts server={server} />
      <Tabs label="Server" tabs={tabs} value={tab} onChange={setTab}>
        {tab === 'tools' && <Tools server={server} />}
        {tab === 'resources' && <Resources server={server} />}
        {tab === 'prompts' && <Prompts server={server} />}
        {tab === 'logs' && <Logs name={name} />}
        {tab === 'settings' && <Settings name={name} remote={server.confinement === 'remote'} />}
        {tab === 'sandbox' && <Sandbox server={server} />}
        {tab === 'findings' && <Findings name={name} query={scan} />}
        {tab === 'changes' && <Changes name={name} query={changes} />}
      </Tabs>
    </>
  );
}

export function ServerPage({ name }: { name: string }) {
  const servers = useServers();
  const listed = servers.data?.byName.get(name);
  // The stream may not have told yet of a server that was just installed.
  const probe = useQuery('ActivityService/GetActivity', servers.data && !listed ? { server: name } : null, {
    pollMs: 2000,
  });
  if (listed) return <Server server={listed} />;
  return (
    <>
      <PageHeader title={name} back={back} />
      {probe.error?.code === 'not-found' ? (
        <EmptyState
          icon="search"
          title="There is no such server"
          action={<LinkButton href={back.href}>Go to the overview</LinkButton>}
        >
          It may have been removed, or it is not one that you may use.
        </EmptyState>
      ) : (
        <Loaded query={{ ...servers, data: undefined }}>{() => null}</Loaded>
      )}
    </>
  );
}
