import { call, useLoad, useUser, type ServerStatus, type Tool } from '../../api';
import { href } from '../../lib';
import { Badge, DecisionBadge, EmptyState, LinkButton, Loaded, RiskBadge } from '../../ui';
import { Definition } from './definition';
import { ItemList, ownName, type Item } from './item-list';

/** Changes whenever the status hints that the server offers something else. */
export const offerKey = ({ name, state, risks, warnings, definitionTokens, defaultDecision }: ServerStatus) =>
  JSON.stringify([name, state, Object.entries(risks).sort(), warnings, definitionTokens, defaultDecision]);

/** `offered` is whether the user's hosts are shown it. */
function itemOf(tool: Tool, offered: boolean): Item {
  const { name, server, risk, decision, conditional } = tool;
  return {
    key: name,
    name: ownName(server, name),
    description: tool.description,
    badges: (
      <>
        {conditional && <Badge title="The arguments may change the decision">conditional</Badge>}
        <span class="server-risk">
          <RiskBadge value={risk} />
        </span>
        <span class="server-decision">
          {offered || decision === 'deny' ? <DecisionBadge value={decision} /> : <Badge tone="danger">held</Badge>}
        </span>
      </>
    ),
    detail: () => (
      <>
        <Definition text={tool.definition} />
        <div class="row">
          {offered && (
            <LinkButton small icon="play" href={href('/playground', { tool: name })}>
              Try in the playground
            </LinkButton>
          )}
          <LinkButton small icon="list" href={href('/audit', { server, tool: name })}>
            See its calls
          </LinkButton>
        </div>
      </>
    ),
  };
}

export function Tools({ server }: { server: ServerStatus }) {
  const { admin } = useUser();
  const load = async (signal: AbortSignal) => {
    const list = async (all: boolean) =>
      (await call('GatewayService/ListTools', { server: server.name, all }, signal)).tools;
    const [own, all] = await Promise.all([list(false), admin ? list(true) : undefined]);
    const offered = new Set(own.map(({ name }) => name));
    return (all ?? own).map((tool) => itemOf(tool, offered.has(tool.name)));
  };
  // A change of the rules leaves no trace in the status.
  const query = useLoad(offerKey(server), load, { keep: true, pollMs: 10_000 });
  return (
    <Loaded query={query}>
      {(items) =>
        items.length ? (
          <ItemList noun="tools" items={items}>
            <p class="muted small">
              Each with its risk, and the decision for you.{' '}
              <a href={href('/permissions', { server: server.name })}>Permissions</a>
            </p>
          </ItemList>
        ) : (
          <EmptyState icon="server" title="No tools">
            {admin && !server.revision
              ? 'It has not listed its tools yet. They appear once it has started.'
              : 'This server offers you no tools.'}
          </EmptyState>
        )
      }
    </Loaded>
  );
}
