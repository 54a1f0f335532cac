import { useRef, useState } from 'preact/hooks';
import { call, useQuery, type User } from '../../api';
import { href, plural } from '../../lib';
import {
  actionsColumn,
  Badge,
  Button,
  Checkbox,
  ConfirmDialog,
  EmptyState,
  Loaded,
  SearchBox,
  Table,
  TextField,
  toast,
  Untrusted,
} from '../../ui';
import { MembershipBadge, membershipsOf, type Membership } from './memberships';
import { nameHelp, NoMatch, polled, Some, Toolbar, useDialog, useSearch, type DialogProps } from './parts';

/** A group exists for as long as someone is in it. */
interface Group {
  name: string;
  members: Membership[];
}

function groupsOf(users: User[]): Group[] {
  const groups = new Map<string, Group>();
  for (const membership of users.flatMap(membershipsOf)) {
    const group = groups.get(membership.group) ?? { name: membership.group, members: [] };
    groups.set(group.name, group);
    group.members.push(membership);
  }
  return [...groups.values()].sort((a, b) => a.name.localeCompare(b.name));
}

const addedByHand = (group?: Group) => group?.members.filter(({ byHand }) => byHand).map(({ user }) => user) ?? [];

/** Gives a group exactly these members, one user at a time. After a failure it goes on from where it was. */
function useSetMembers(group?: Group) {
  const present = useRef(new Set(addedByHand(group))).current;
  return async (name: string, wanted: ReadonlySet<string>) => {
    for (const user of [...wanted].filter((each) => !present.has(each))) {
      await call('IdentityService/EditUser', { name: user, addGroups: [name] });
      present.add(user);
    }
    for (const user of [...present].filter((each) => !wanted.has(each))) {
      await call('IdentityService/EditUser', { name: user, removeGroups: [name] });
      present.delete(user);
    }
  };
}

const mostChoices = 100;

function GroupDialog({ group, users, onChanged, onClose }: DialogProps & { group?: Group; users: User[] }) {
  const [name, setName] = useState(group?.name ?? '');
  const [chosen, setChosen] = useState(() => new Set(addedByHand(group)));
  const [search, setSearch] = useState('');
  const setMembers = useSetMembers(group);
  const members = new Map(group?.members.map((member) => [member.user, member]));
  const names = [...new Set([...members.keys(), ...users.map((user) => user.name)])].filter((user) =>
    user.toLowerCase().includes(search.trim().toLowerCase()),
  );
  // The chosen users would join it, and get all that its rules allow.
  const taken = !group && users.some((user) => [...user.groups, ...user.signOnGroups].includes(name.trim()));
  const choose = (user: string, on: boolean) =>
    setChosen((last) => new Set(on ? [...last, user] : [...last].filter((each) => each !== user)));
  const save = async () => {
    await setMembers(group?.name ?? name.trim(), chosen).finally(onChanged);
    toast(`Saved ${name}`);
  };

  return (
    <ConfirmDialog
      title={group ? `Members of ${group.name}` : 'Add a group'}
      confirm={group ? 'Save' : 'Add group'}
      disabled={taken || (!group && chosen.size === 0)}
      onConfirm={save}
      onClose={onClose}
    >
      {!group && (
        <TextField
          label="Name"
          required
          help={nameHelp}
          error={taken ? 'There is a group of this name. Edit it in the list.' : undefined}
          value={name}
          onChange={setName}
        />
      )}
      <SearchBox label="Find a user" value={search} onChange={setSearch} />
      <div class="team-choices stack" role="group" aria-label="Members">
        {names.slice(0, mostChoices).map((user) => {
          const member = members.get(user);
          const fixed = member !== undefined && !member.byHand;
          return (
            <Checkbox
              key={user}
              label={user}
              help={member?.bySignOn && 'In it by single sign-on, which only the provider can change'}
              disabled={fixed}
              checked={fixed || chosen.has(user)}
              onChange={(on) => choose(user, on)}
            />
          );
        })}
        {names.length === 0 && <p class="muted">No user matches.</p>}
        {names.length > mostChoices && <p class="muted">Search to find the other {names.length - mostChoices}.</p>}
      </div>
      <p class="muted small">{plural(chosen.size, 'user')} chosen. A group exists for as long as someone is in it.</p>
    </ConfirmDialog>
  );
}

function RemoveDialog({ group, onChanged, onClose }: DialogProps & { group: Group }) {
  const setMembers = useSetMembers(group);
  const remove = async () => {
    await setMembers(group.name, new Set()).finally(onChanged);
    toast(`Removed ${group.name}`);
  };
  return (
    <ConfirmDialog title={`Remove ${group.name}?`} confirm="Remove group" danger onConfirm={remove} onClose={onClose}>
      <p>
        This takes {plural(addedByHand(group).length, 'user')} out of it. Rules for the group stay, but no longer apply
        to them, even those that deny.
      </p>
    </ConfirmDialog>
  );
}

export function GroupsTab() {
  const query = useQuery('IdentityService/ListUsers', {}, polled);
  const search = useSearch();
  const { dialog, show } = useDialog(query.reload);
  const users = query.data?.users ?? [];
  const groups = groupsOf(users);
  const edit = (group?: Group) => show((props) => <GroupDialog group={group} users={users} {...props} />);
  const remove = (group: Group) => show((props) => <RemoveDialog group={group} {...props} />);
  const isFromSignOn = ({ members }: Group) => members.some(({ bySignOn }) => bySignOn);

  const drawName = (group: Group) => (
    <div class="row">
      <strong>
        <Untrusted text={group.name} />
      </strong>
      {isFromSignOn(group) && <Badge tone="info">Single sign-on</Badge>}
    </div>
  );
  const drawMembers = ({ members }: Group) => (
    <Some of={members} none="None">
      {(each) => <MembershipBadge key={each.user} text={each.user} membership={each} />}
    </Some>
  );
  const drawRules = ({ name }: Group) => <a href={href('/permissions', { tab: 'rules', search: name })}>Rules</a>;
  const drawActions = (group: Group) => (
    <>
      <Button small variant="ghost" icon="edit" label={`Edit ${group.name}`} onClick={() => edit(group)} />
      {!isFromSignOn(group) && (
        <Button small variant="ghost" icon="trash" label={`Remove ${group.name}`} onClick={() => remove(group)} />
      )}
    </>
  );
  const none = (
    <EmptyState icon="user" title="No groups yet">
      Put users in a group, and one rule can allow or deny all of them, or make them approvers.
    </EmptyState>
  );

  return (
    <>
      <Loaded query={query}>
        {() => (
          <>
            <Toolbar things="groups" add="Add group" onAdd={() => edit()} />
            <Table
              label="Groups"
              rows={groups.filter(({ name, members }) => search.matches(name, ...members.map(({ user }) => user)))}
              rowKey={({ name }) => name}
              resetKey={search.text}
              empty={groups.length ? <NoMatch /> : none}
              columns={[
                { header: 'Group', width: '32%', cell: drawName },
                { header: 'Members', cell: drawMembers },
                { header: 'See', hideHeader: true, hideOnPhone: true, width: '70px', cell: drawRules },
                actionsColumn(drawActions),
              ]}
            />
          </>
        )}
      </Loaded>
      {dialog}
    </>
  );
}
