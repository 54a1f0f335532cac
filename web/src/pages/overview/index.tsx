import { useMemo } from 'preact/hooks';
import { useQuery, useServers, useUser, type Servers } from '../../api';
import { href, plural, useParam } from '../../lib';
import { LinkButton, LiveIndicator, Loaded, PageHeader } from '../../ui';
import { Activity, periodNamed } from './activity';
import { Attention } from './attention';
import { ServerList } from './server-list';
import { Welcome } from './welcome';
import './overview.css';

function Running({ servers }: { servers: Servers }) {
  const [chosen, choose] = useParam('window');
  const period = periodNamed(chosen);
  const activity = useQuery(
    'ActivityService/GetActivity',
    { window: period.id },
    { pollMs: period.pollMs, keep: true },
  );
  return (
    <>
      <Activity query={activity} period={period} onPeriod={choose} />
      <ServerList servers={servers.list} activity={activity.data} />
    </>
  );
}

export function OverviewPage() {
  const servers = useServers();
  const { admin } = useUser();
  const list = servers.data?.list;
  const tools = useMemo(() => list?.reduce((sum, { toolCount }) => sum + toolCount, 0) ?? 0, [list]);
  const summary = list?.length
    ? `${plural(list.length, 'server')} with ${plural(tools, 'tool')}${admin ? '' : ' that you may use'}.`
    : 'Your servers, and the calls that go through them.';
  return (
    <>
      <PageHeader
        title="Overview"
        badges={<LiveIndicator state={servers.state} />}
        description={summary}
        actions={
          admin &&
          Boolean(list?.length) && (
            <LinkButton href={href('/catalog')} variant="primary" icon="plus">
              Install a server
            </LinkButton>
          )
        }
      />
      <Loaded query={servers} lines={8}>
        {(data) => (
          <>
            <Attention servers={data} />
            {data.list.length ? <Running servers={data} /> : <Welcome />}
          </>
        )}
      </Loaded>
    </>
  );
}
