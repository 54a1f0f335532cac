import { useRef } from 'preact/hooks';
import { call, useLoad, useServers, useUser, type Servers, type Tool } from '../../api';
import { href, useParam } from '../../lib';
import { EmptyState, Icon, LinkButton, Loaded, PageHeader, Untrusted } from '../../ui';
import { Picker } from './picker';
import { Workbench } from './workbench';
import './playground.css';

/** A name mostly begins with its server's. One that does not is left to the search. */
async function findTool(name: string, servers: Servers, signal: AbortSignal): Promise<Tool | null> {
  const [server = ''] = name.split('__');
  for (const request of [...(servers.byName.has(server) ? [{ server }] : []), { search: name, limit: 50 }]) {
    const { tools } = await call('GatewayService/ListTools', request, signal);
    const tool = tools.find((candidate) => candidate.name === name);
    if (tool) return tool;
  }
  return null;
}

function Chosen({ name, servers }: { name: string; servers: Servers }) {
  const found = useLoad(name, (signal) => findTool(name, servers, signal));
  return (
    <Loaded query={found} lines={6}>
      {(tool) =>
        tool ? (
          <Workbench tool={tool} onConsent={found.reload} />
        ) : (
          <EmptyState icon="search" title="No such tool">
            <Untrusted text={name} mono /> is not offered, or is not yours to call.
          </EmptyState>
        )
      }
    </Loaded>
  );
}

function NoTools() {
  const { admin } = useUser();
  const action = admin && (
    <LinkButton variant="primary" href={href('/catalog')}>
      Browse the catalog
    </LinkButton>
  );
  return (
    <EmptyState icon="play" title="No tools to call" action={action}>
      {admin
        ? 'Install a server, and its tools appear here.'
        : 'Tools appear here once an admin lets you use a server.'}
    </EmptyState>
  );
}

export function PlaygroundPage() {
  const [name] = useParam('tool');
  const bench = useRef<HTMLDivElement>(null);
  const draw = (servers: Servers) =>
    !name && !servers.list.some(({ toolCount }) => toolCount > 0) ? (
      <NoTools />
    ) : (
      <div class="playground" data-chosen={name !== ''}>
        <Picker servers={servers.list} chosen={name} onPick={() => bench.current?.focus({ preventScroll: true })} />
        <div class="stack playground-bench" ref={bench} tabIndex={-1}>
          {name ? (
            <>
              <a class="back" href={href('/playground')}>
                <Icon name="left" size={14} />
                All tools
              </a>
              <Chosen key={name} name={name} servers={servers} />
            </>
          ) : (
            <EmptyState icon="play" title="Pick a tool">
              Its schema becomes a form. A run is a real call: the rules apply, and it is audited.
            </EmptyState>
          )}
        </div>
      </div>
    );
  return (
    <>
      <PageHeader title="Playground" description="Call a tool by hand, through the same path as any host." />
      <Loaded query={useServers()}>{draw}</Loaded>
    </>
  );
}
