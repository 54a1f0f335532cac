import { useState } from 'preact/hooks';
import { call, useOffersSignOn, useQuery, useUser, type User } from '../../api';
import { href } from '../../lib';
import {
  actionsColumn,
  Badge,
  Button,
  ConfirmDialog,
  Loaded,
  Select,
  Table,
  TextField,
  toast,
  Untrusted,
} from '../../ui';
import { membershipsOf, MembershipBadge } from './memberships';
import { nameHelp, NoMatch, polled, Some, Toolbar, useDialog, useSearch, type DialogProps } from './parts';

const roles = [
  { value: 'member', label: 'Member', help: 'Calls what the rules allow, and sees only what is theirs.' },
  { value: 'admin', label: 'Admin', help: 'Manages everything, and can run any command as the hub’s account.' },
];

function UserDialog({ user, signOn, onChanged, onClose }: DialogProps & { user?: User; signOn: boolean }) {
  const me = useUser();
  const [name, setName] = useState(user?.name ?? '');
  const [role, setRole] = useState(user?.role ?? 'member');
  const [groupText, setGroupText] = useState(user?.groups.join(', ') ?? '');
  const [subject, setSubject] = useState(user?.subject ?? '');
  const groups = [...new Set(groupText.split(/[\s,]+/).filter(Boolean))];

  const add = async () => {
    const added = await call('IdentityService/AddUser', { name: name.trim(), role, groups, subject: subject.trim() });
    toast(`Added ${added.user?.name}`);
  };
  const edit = async (was: User) => {
    await call('IdentityService/EditUser', {
      name,
      role: role === was.role ? '' : role,
      addGroups: groups.filter((group) => !was.groups.includes(group)),
      removeGroups: was.groups.filter((group) => !groups.includes(group)),
      subject: subject.trim() === was.subject.trim() ? undefined : subject.trim(),
    });
    toast(`Saved ${name}`);
    // Every page depends on one's own role.
    if (name === me.user && role !== me.role) location.reload();
  };

  return (
    <ConfirmDialog
      title={user ? `Edit ${user.name}` : 'Add a user'}
      confirm={user ? 'Save' : 'Add user'}
      onConfirm={() => (user ? edit(user) : add()).finally(onChanged)}
      onClose={onClose}
    >
      {!user && <TextField label="Name" required help={nameHelp} value={name} onChange={setName} />}
      <Select
        label="Role"
        options={roles}
        help={roles.find(({ value }) => value === role)?.help}
        value={role}
        onChange={setRole}
      />
      <TextField
        label="Groups"
        help="With commas between. Rules can name them."
        value={groupText}
        onChange={setGroupText}
      />
      {(signOn || user?.subject) && (
        <TextField
          label="Subject"
          mono
          help={`Who they are to single sign-on.${user?.subject ? ' A change ends their sign-ins, and deletes their personal secrets.' : ''}`}
          value={subject}
          onChange={setSubject}
        />
      )}
    </ConfirmDialog>
  );
}

function RemoveDialog({ user: { name }, onChanged, onClose }: DialogProps & { user: User }) {
  const remove = async () => {
    await call('IdentityService/RemoveUser', { name }).finally(onChanged);
    toast(`Removed ${name}`);
  };
  return (
    <ConfirmDialog title={`Remove ${name}?`} confirm="Remove user" danger onConfirm={remove} onClose={onClose}>
      <p>
        Their tokens stop working at once, and their running calls are cancelled. Their personal secrets and consents
        are deleted. The audit log keeps their records.
      </p>
    </ConfirmDialog>
  );
}

export function UsersTab() {
  const me = useUser();
  const query = useQuery('IdentityService/ListUsers', {}, polled);
  const signOn = useOffersSignOn().data ?? false;
  const search = useSearch();
  const { dialog, show } = useDialog(query.reload);
  const edit = (user?: User) => show((props) => <UserDialog user={user} signOn={signOn} {...props} />);
  const remove = (user: User) => show((props) => <RemoveDialog user={user} {...props} />);

  const drawName = ({ name, subject }: User) => (
    <div class="team-person">
      <span class="avatar" data-initial={name[0]} />
      <div class="row">
        <strong>
          <Untrusted text={name} />
        </strong>
        {name === me.user && <Badge>You</Badge>}
        {subject && <Badge tone="info">Single sign-on</Badge>}
      </div>
    </div>
  );
  const drawGroups = (user: User) => (
    <Some of={membershipsOf(user)} none="None">
      {(each) => <MembershipBadge key={each.group} text={each.group} membership={each} />}
    </Some>
  );
  const drawLinks = ({ name }: User) => (
    <div class="row team-links">
      <a href={href('/team', { tab: 'tokens', search: name })}>Tokens</a>
      <a href={href('/audit', { user: name })}>Audit</a>
    </div>
  );

  return (
    <>
      <Toolbar things="users" add="Add user" onAdd={() => edit()} />
      <Loaded query={query}>
        {({ users }) => (
          <Table
            label="Users"
            rows={users.filter((user) => search.matches(user.name, user.role, ...user.groups, ...user.signOnGroups))}
            rowKey={({ name }) => name}
            resetKey={search.text}
            empty={<NoMatch />}
            columns={[
              { header: 'User', width: '32%', cell: drawName },
              { header: 'Role', cell: ({ role }) => roles.find(({ value }) => value === role)?.label },
              { header: 'Groups', cell: drawGroups },
              { header: 'See', hideHeader: true, hideOnPhone: true, width: '130px', cell: drawLinks },
              actionsColumn((user: User) => (
                <>
                  <Button small variant="ghost" icon="edit" label={`Edit ${user.name}`} onClick={() => edit(user)} />
                  <Button
                    small
                    variant="ghost"
                    icon="trash"
                    label={`Remove ${user.name}`}
                    onClick={() => remove(user)}
                  />
                </>
              )),
            ]}
          />
        )}
      </Loaded>
      {dialog}
    </>
  );
}
