import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { call, useQuery, useUser, type CreateTokenResponse, type Token } from '../../api';
import { formatTime } from '../../lib';
import {
  Button,
  CodeBlock,
  ConfirmDialog,
  Dialog,
  ErrorNotice,
  KeyValues,
  Notice,
  Select,
  TextField,
  toast,
} from '../../ui';
import type { DialogProps } from './parts';

const scopes = [
  { value: 'mcp', label: 'mcp', help: 'For an IDE or an agent. It reaches only tools, resources and prompts.' },
  { value: 'api', label: 'api', help: 'For a person. It also reaches the command line, this console and approvals.' },
  { value: 'metrics', label: 'metrics', help: 'For Prometheus. It reaches only /metrics.' },
];

const lifetimes = [
  { value: '1h', label: 'In 1 hour' },
  { value: '1d', label: 'In 1 day' },
  { value: '7d', label: 'In 7 days' },
  { value: '30d', label: 'In 30 days' },
  { value: '90d', label: 'In 90 days' },
  { value: '365d', label: 'In 1 year' },
  { value: '', label: 'Never' },
];

/** What a token sees: the two things about it that can be changed later. */
function useView(token?: Token) {
  const profiles = useQuery('ProfileService/ListProfiles', {});
  const [profile, setProfile] = useState(token?.profile ?? '');
  const [budget, setBudget] = useState(token?.toolBudget ? String(token.toolBudget) : '');
  const fields = (
    <>
      <ErrorNotice error={profiles.error} onRetry={profiles.reload} />
      <div class="columns team-pair">
        <Select
          label="Profile"
          help="Narrows what the token sees."
          options={[{ value: '', label: 'None' }, ...(profiles.data?.profiles ?? []).map(({ name }) => name)]}
          value={profile}
          onChange={setProfile}
        />
        <TextField
          label="Tool budget"
          help="Above it, search mode is on."
          type="number"
          min={1}
          max={1_000_000}
          placeholder="None"
          value={budget}
          onChange={setBudget}
        />
      </div>
    </>
  );
  return { fields, view: { profile, toolBudget: Number(budget) } };
}

export function NewTokenDialog({
  made: { token, details },
  onClose,
}: {
  made: CreateTokenResponse;
  onClose: () => void;
}) {
  // The focus would be on Close, where a second Enter from the form before would lose the token.
  const block = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => block.current?.querySelector('button')?.focus(), []);
  const done = (
    <Button variant="primary" onClick={onClose}>
      Done
    </Button>
  );
  return (
    <Dialog title="Your new token" onClose={onClose} footer={done}>
      <Notice tone="warning">Copy it now. The hub cannot show it again.</Notice>
      <div ref={block}>
        <CodeBlock text={token} label="Token" />
      </div>
      <KeyValues
        items={[
          ['Name', details?.client],
          ['User', details?.user],
          ['Scope', details?.scope],
          ['Profile', details?.profile],
          ['Expires', details?.expires ? formatTime(details.expires) : 'Never'],
        ]}
      />
    </Dialog>
  );
}

export function CreateTokenDialog({
  onMade,
  onChanged,
  onClose,
}: DialogProps & { onMade: (made: CreateTokenResponse) => void }) {
  const me = useUser();
  const users = useQuery('IdentityService/ListUsers', me.admin ? {} : null);
  const userNames = users.data?.users.map(({ name }) => name) ?? [];
  const [client, setClient] = useState('');
  const [user, setUser] = useState(me.user);
  const [scope, setScope] = useState('mcp');
  const [expires, setExpires] = useState('90d');
  const { fields, view } = useView();
  const create = async () => {
    const request = { client: client.trim(), user, scope, expires, ...(scope !== 'metrics' && view) };
    onMade(await call('IdentityService/CreateToken', request).finally(onChanged));
  };
  return (
    <ConfirmDialog title="Create a token" confirm="Create token" onConfirm={create} onClose={onClose}>
      <TextField
        label="Name"
        required
        help="Rules and the audit log know it as the client."
        value={client}
        onChange={setClient}
      />
      <ErrorNotice error={users.error} onRetry={users.reload} />
      {me.admin && <Select label="User" options={userNames} value={user} onChange={setUser} />}
      <Select
        label="Scope"
        help={scopes.find(({ value }) => value === scope)?.help}
        options={scopes.filter(({ value }) => me.admin || value !== 'metrics')}
        value={scope}
        onChange={setScope}
      />
      <Select label="Expires" options={lifetimes} value={expires} onChange={setExpires} />
      {scope !== 'metrics' && fields}
    </ConfirmDialog>
  );
}

export function EditTokenDialog({ token, onChanged, onClose }: DialogProps & { token: Token }) {
  const { client, user } = token;
  const { fields, view } = useView(token);
  const save = async () => {
    await call('IdentityService/EditToken', { client, user, ...view }).finally(onChanged);
    toast(`Saved ${client}`);
  };
  return (
    <ConfirmDialog title={`Edit ${client} of ${user}`} confirm="Save" onConfirm={save} onClose={onClose}>
      {fields}
    </ConfirmDialog>
  );
}

export function RevokeTokenDialog({ token, onChanged, onClose }: DialogProps & { token: Token }) {
  const { client, user } = token;
  const isOwn = useUser().user === user;
  const revoke = async () => {
    await call('IdentityService/RevokeToken', { client, user }).finally(onChanged);
    toast(`Revoked ${client}`);
  };
  return (
    <ConfirmDialog title={`Revoke ${client} of ${user}?`} confirm="Revoke" danger onConfirm={revoke} onClose={onClose}>
      <p>
        {token.console
          ? 'That browser is signed out at once.'
          : 'It stops working at once, and its calls are cancelled.'}
        {token.scope === 'api' && !token.console && ' Sign-ins to the console that began with it end too.'}
        {token.scope === 'api' && isOwn && ' That may be this one.'}
      </p>
      {token.scope === 'api' && <p class="muted">Tokens that were made with it keep working.</p>}
    </ConfirmDialog>
  );
}
