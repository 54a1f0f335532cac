import { call, useLoad, useQuery, type Prompt, type Resource, type ServerStatus } from '../../api';
import { Badge, EmptyState, KeyValues, Loaded, Untrusted } from '../../ui';
import { Definition, descriptionIn } from './definition';
import { ItemList, ownName, type Item } from './item-list';
import { offerKey } from './tools';

const resourceItem = ({ uri, name, isTemplate, mimeType, definition }: Resource): Item => ({
  key: uri,
  name: name || uri,
  description: descriptionIn(definition),
  brief: uri,
  badges: isTemplate && <Badge tone="info">template</Badge>,
  detail: () => (
    <>
      <KeyValues
        items={[
          ['URI', <Untrusted text={uri} mono />],
          ['Type', mimeType],
        ]}
      />
      <Definition text={definition} />
    </>
  ),
});

const promptItem = ({ name, server, description, definition }: Prompt): Item => ({
  key: name,
  name: ownName(server, name),
  description,
  detail: () => <Definition text={definition} />,
});

/** Listing them may start the server, so they are not asked for again when its state changes. */
export function Resources({ server }: { server: ServerStatus }) {
  return (
    <Loaded query={useQuery('GatewayService/ListResources', { server: server.name })}>
      {({ resources }) =>
        resources.length ? (
          <ItemList noun="resources" items={resources.map(resourceItem)} />
        ) : (
          <EmptyState icon="catalog" title="No resources">
            Resources are documents and data that a host can read. This server offers you none.
          </EmptyState>
        )
      }
    </Loaded>
  );
}

export function Prompts({ server }: { server: ServerStatus }) {
  const load = (signal: AbortSignal) => call('GatewayService/ListPrompts', { server: server.name }, signal);
  return (
    <Loaded query={useLoad(offerKey(server), load, { keep: true })}>
      {({ prompts }) =>
        prompts.length ? (
          <ItemList noun="prompts" items={prompts.map(promptItem)} />
        ) : (
          <EmptyState icon="edit" title="No prompts">
            Prompts are ready-made messages that a host can fill in. This server offers you none.
          </EmptyState>
        )
      }
    </Loaded>
  );
}
