import { useMemo, useState } from 'preact/hooks';
import { useServers, type Rule } from '../../api';
import { Button, Notice, Section } from '../../ui';
import { AccessView } from './access';
import type { Callers } from './choices';
import { ExplainDialog } from './explain';
import { Replay } from './replay';
import { decides, serverPart } from './rules';

interface PreviewProps {
  /** As the hub has read it. */
  rule: Rule;
  replaces?: Rule;
  callers: Callers;
}

/** Those whom a rule names come first, so that the first columns show what it does. */
function namedFirst(callers: Callers, rule: Rule): Callers {
  const isNamed = ({ name, groups }: Callers['users'][number]) =>
    [...rule.users, ...rule.exceptUsers].includes(name) ||
    [...rule.groups, ...rule.exceptGroups].some((group) => groups.includes(group));
  return {
    users: [...callers.users.filter(isNamed), ...callers.users.filter((user) => !isNamed(user))],
    clients: [...new Set([...rule.clients, ...callers.clients])],
  };
}

/** What would follow from saving a rule. Give it a new key when the target or the clients change. */
export function Preview({ rule, replaces, callers: all }: PreviewProps) {
  const start = serverPart(rule.target);
  const isOneServer = useServers().data?.byName.has(start) && (rule.target + '__').startsWith(`${start}__`);
  const [chosen, setChosen] = useState<string>();
  const [explaining, setExplaining] = useState(false);
  const callers = useMemo(() => namedFirst(all, rule), [all, rule]);

  const without = replaces ? [replaces.id] : [];
  // The hub stamps each reading with its time, which alone is no reason to ask again.
  const trial = { proposed: { ...rule, created: '', expires: '' }, without };
  const changesDecisions = decides(rule.kind) || decides(replaces?.kind ?? '');
  const question = {
    name: /^[^*?]+__[^*?]+$/.test(rule.target) ? rule.target : '',
    user: callers.users[0]?.name,
    client: rule.clients[0] ?? '',
  };

  return (
    <>
      <Section
        title="Access with this rule"
        actions={<Button onClick={() => setExplaining(true)}>Explain a call</Button>}
      >
        {changesDecisions ? (
          <AccessView
            callers={callers}
            server={chosen ?? (isOneServer ? start : '')}
            onServer={setChosen}
            trial={trial}
            firstSearch={isOneServer ? (rule.target.split('__')[1]?.split(/[*?]/)[0] ?? '') : start}
            firstClient={question.client}
          />
        ) : (
          <Notice tone="neutral">
            This is a guard. It changes nobody’s access, so there is nothing to replay. Explain shows whether it applies
            to a call.
          </Notice>
        )}
      </Section>
      {changesDecisions && <Replay trial={decides(rule.kind) ? trial : { without }} />}
      {explaining && (
        <ExplainDialog question={question} callers={callers} trial={trial} onClose={() => setExplaining(false)} />
      )}
    </>
  );
}
