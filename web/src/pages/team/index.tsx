import { useUser } from '../../api';
import { PageHeader, Tabs, useTab } from '../../ui';
import { GroupsTab } from './groups';
import { SecretsTab } from './secrets';
import './team.css';
import { TokensTab } from './tokens';
import { UsersTab } from './users';

const allTabs = [
  { id: 'users', label: 'Users', View: UsersTab, adminOnly: true },
  { id: 'groups', label: 'Groups', View: GroupsTab, adminOnly: true },
  { id: 'tokens', label: 'Tokens', View: TokensTab },
  { id: 'secrets', label: 'Secrets', View: SecretsTab },
];

export function TeamPage() {
  const { admin } = useUser();
  const tabs = allTabs.filter(({ adminOnly }) => admin || !adminOnly);
  const [tab, setTab] = useTab(tabs);
  return (
    <>
      <PageHeader
        title="Team"
        description={
          admin ? 'The people who use this hub, and their credentials.' : 'Your tokens and personal secrets.'
        }
      />
      <Tabs label="Team" tabs={tabs} value={tab} onChange={setTab}>
        {tabs.map(({ id, View }) => id === tab && <View key={id} />)}
      </Tabs>
    </>
  );
}
