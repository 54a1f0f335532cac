import type { ComponentChildren } from 'preact';
import { useQuery, type ServerStatus } from '../../api';
import { formatCompact, href, plural } from '../../lib';
import { RiskCounts } from '../../ui';

export const confinementNames: Partial<Record<string, string>> = {
  sandbox: 'In a sandbox',
  container: 'In a container',
  remote: 'Elsewhere',
  none: 'Without a sandbox',
};

function processText({ instances, pid, restarts }: ServerStatus): string {
  const running = instances.length > 1 ? plural(instances.length, 'instance') : pid ? `pid ${pid}` : 'Not running';
  return restarts ? `${running}, ${plural(restarts, 'restart')}` : running;
}

/** A member's status has few of these, and the others are left out. */
export function Facts({ server }: { server: ServerStatus }) {
  const { name, confinement, definitionTokens } = server;
  const total = useQuery('ActivityService/GetActivity', { server: name }, { pollMs: 5000 }).data?.total;
  const calls = total && (
    <a href={href('/audit', { server: name })}>
      {plural(total.calls, 'call')}
      {total.errors > 0 && `, ${plural(total.errors, 'error')}`}
    </a>
  );
  const facts: [string, ComponentChildren][] = [
    ['Last hour', calls ?? '…'],
    ['Tools by risk', server.toolCount > 0 && <RiskCounts risks={server.risks} />],
    ['Runs', confinementNames[confinement]],
    ['Process', confinement && confinement !== 'remote' && processText(server)],
    ['Context', definitionTokens > 0 && `About ${formatCompact(definitionTokens)} tokens`],
    ['Protocol', server.revision],
    ['Credential', server.personal && 'Each user’s own'],
  ];
  return (
    <dl class="server-facts">
      {facts
        .filter(([, value]) => value)
        .map(([label, value]) => (
          <div key={label}>
            <dt class="muted small">{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
