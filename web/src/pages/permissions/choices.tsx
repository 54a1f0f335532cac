import { useId, useMemo } from 'preact/hooks';
import { useQuery, useServers, useUser, type Rule, type User } from '../../api';
import { Select, TextField } from '../../ui';
import { pollMs, serverPart } from './rules';

/** Whom the page can ask about. */
export interface Callers {
  users: Pick<User, 'name' | 'groups'>[];
  clients: string[];
}

/** A member has only themselves, and their own clients. */
export function useCallers(rules: Rule[] | undefined) {
  const { admin, user } = useUser();
  const users = useQuery('IdentityService/ListUsers', admin ? {} : null, { pollMs });
  const tokens = useQuery('IdentityService/ListTokens', {}).data?.tokens;
  const data = useMemo((): Callers | undefined => {
    if (admin && !users.data) return undefined;
    const clients = new Set([
      'cli',
      'console',
      ...(rules ?? []).flatMap((rule) => rule.clients),
      ...(tokens ?? []).filter((token) => !token.console && token.scope !== 'metrics').map((token) => token.client),
    ]);
    const everyone = users.data?.users.map(({ name, groups, signOnGroups }) => ({
      name,
      groups: [...groups, ...signOnGroups],
    }));
    return { users: everyone ?? [{ name: user, groups: [] }], clients: [...clients].sort() };
  }, [admin, user, users.data, tokens, rules]);
  return { ...users, data };
}

interface ValueProps {
  value: string;
  onChange: (value: string) => void;
}

export function ClientSelect({ clients, ...field }: ValueProps & { clients: string[]; hideLabel?: boolean }) {
  return <Select label="Client" options={[{ value: '', label: 'Any other client' }, ...clients]} {...field} />;
}

const mostSuggestions = 50;

/** Suggests servers, and once one is named, its tools. */
export function NameField(props: ValueProps & { label: string; help?: string; placeholder?: string }) {
  const id = useId();
  const servers = useServers().data;
  const server = serverPart(props.value);
  const known = servers?.byName.has(server);
  const tools = useQuery('RuleService/GetAccess', known ? { server, limit: 200 } : null).data?.rows;
  const names = [...(tools ?? []), ...(servers?.list ?? [])]
    .map(({ name }) => name)
    .filter((name) => name.includes(props.value) && name !== props.value);
  return (
    <div>
      <TextField {...props} mono list={id} />
      <datalist id={id}>
        {names.slice(0, mostSuggestions).map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </div>
  );
}
