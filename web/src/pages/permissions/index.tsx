import { useState } from 'preact/hooks';
import { useQuery, useUser, type Rule } from '../../api';
import { setParams, useParam } from '../../lib';
import { Button, EmptyState, LinkButton, Loaded, PageHeader, Tabs, useTab } from '../../ui';
import { AccessView } from './access';
import { useCallers, type Callers } from './choices';
import { RuleEditor, rulesHref } from './editor';
import { ExplainDialog } from './explain';
import './permissions.css';
import { editorHref, RuleList } from './rule-list';
import { pollMs } from './rules';

interface EditProps {
  /** A rule's, or `new`. */
  id: string;
  server: string;
  rules: Rule[];
  callers: Callers;
  onChanged: () => void;
}

function EditPage({ id, server, ...rest }: EditProps) {
  // Saving removes it from the list while the editor is still shown.
  const [original] = useState(() => rest.rules.find((rule) => rule.id === id && rule.kind !== 'consent'));
  if (original || id === 'new') return <RuleEditor original={original} firstTarget={server} {...rest} />;
  return (
    <>
      <PageHeader title="Edit rule" back={{ href: rulesHref, label: 'Rules' }} />
      <EmptyState icon="search" title="There is no such rule">
        It may have expired, or someone has edited or removed it.
      </EmptyState>
    </>
  );
}

export function PermissionsPage() {
  const { admin } = useUser();
  const [server] = useParam('server');
  const [editing] = useParam('rule');
  const [explaining, setExplaining] = useState(false);
  const list = useQuery('RuleService/ListRules', {}, { pollMs });
  const rules = list.data?.rules;
  const callers = useCallers(rules);
  const tabs = [
    { id: 'access', label: 'Access' },
    { id: 'rules', label: admin ? 'Rules' : 'Consents', count: rules?.length },
  ];
  const [tab, setTab] = useTab(tabs);

  if (admin && editing) {
    const both = {
      data: rules && callers.data && { rules, callers: callers.data },
      error: list.error ?? callers.error,
      reload: list.error ? list.reload : callers.reload,
    };
    return (
      <Loaded query={both}>
        {(data) => <EditPage key={editing} id={editing} server={server} onChanged={list.reload} {...data} />}
      </Loaded>
    );
  }

  return (
    <>
      <PageHeader
        title="Permissions"
        description={
          admin
            ? 'Who may call what. The strictest matching rule wins: deny, then ask, then allow.'
            : 'What you may call, and what needs an approval first.'
        }
        actions={
          <>
            <Button onClick={() => setExplaining(true)}>Explain a call</Button>
            {admin && (
              <LinkButton variant="primary" icon="plus" href={editorHref('new', server)}>
                New rule
              </LinkButton>
            )}
          </>
        }
      />
      <Tabs label="Permissions" tabs={tabs} value={tab} onChange={setTab}>
        {tab === 'rules' ? (
          <Loaded query={list}>{(data) => <RuleList rules={data.rules} reload={list.reload} />}</Loaded>
        ) : (
          <Loaded query={callers}>
            {(data) => (
              <AccessView
                callers={data}
                server={server}
                onServer={(name) => setParams({ server: name }, { push: true })}
              />
            )}
          </Loaded>
        )}
      </Tabs>
      {explaining && callers.data && (
        <ExplainDialog question={{}} callers={callers.data} onClose={() => setExplaining(false)} />
      )}
    </>
  );
}
