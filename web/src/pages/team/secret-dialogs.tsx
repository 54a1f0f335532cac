import { useRef, useState } from 'preact/hooks';
import { ApiError, call, useUser, type Init, type Secret, type SetSecretRequest } from '../../api';
import { Button, ConfirmDialog, Dialog, Notice, Segmented, TextArea, TextField, toast } from '../../ui';
import type { DialogProps } from './parts';

type SecretProps = DialogProps & { secret: Secret };

/** As the command line does, it leaves out the line breaks at the end. */
async function setSecret(request: Init<SetSecretRequest>, text: string): Promise<void> {
  const bytes = new TextEncoder().encode(text.replace(/[\r\n]+$/, ''));
  const value = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
  const { warnings } = await call('SecretService/SetSecret', { ...request, value });
  toast(`Saved ${request.name}`);
  for (const warning of warnings) toast(warning, 'danger');
}

/** A password field would drop the line breaks of a pasted key, and the browser would offer to keep it. */
function ValueField(props: { label: string; required: boolean; value: string; onChange: (value: string) => void }) {
  return (
    <div class="team-masked">
      <TextArea {...props} mono rows={2} help="It is stored encrypted, and cannot be read back." />
    </div>
  );
}

const sharings = [
  { id: 'shared', label: 'Shared' },
  { id: 'personal', label: 'Personal' },
];

export function AddSecretDialog({ secrets, onChanged, onClose }: DialogProps & { secrets: Secret[] }) {
  const { admin } = useUser();
  const [typed, setTyped] = useState('');
  const [sharing, setSharing] = useState(admin ? 'shared' : 'personal');
  const [value, setValue] = useState('');
  const name = typed.trim();
  const mine = sharing === 'personal';
  const taken = secrets.some((secret) => secret.name === name);
  /** The name that an earlier attempt has added, before its value was refused. */
  const begun = useRef<string>();
  const add = async () => {
    // Setting replaces a value for good, and the list may be older than someone else's secret.
    const present = (await call('SecretService/ListSecrets', {})).secrets;
    if (name !== begun.current && present.some((secret) => secret.name === name))
      throw new ApiError(
        'exists',
        `the secret '${name}' has been added meanwhile`,
        '',
        'replace its value in the list',
      );
    if (admin && mine) {
      await call('SecretService/MakePersonal', { name });
      begun.current = name;
    }
    if (value) await setSecret({ name, mine }, value);
    else toast(`Added ${name}`);
  };
  return (
    <ConfirmDialog
      title={admin ? 'Add a secret' : 'Add a personal secret'}
      confirm="Add secret"
      disabled={taken}
      onConfirm={() => add().finally(onChanged)}
      onClose={onClose}
    >
      <TextField
        label="Name"
        required
        mono
        help={taken ? undefined : `A server refers to it as \${secret:${name || 'NAME'}}`}
        error={taken ? 'There is a secret of this name. Replace its value in the list.' : undefined}
        value={typed}
        onChange={setTyped}
      />
      {admin && (
        <div class="stack tight">
          <Segmented label="Kind" options={sharings} value={sharing} onChange={setSharing} />
          <p class="muted small">{mine ? 'Each user sets a value of their own.' : 'One value serves all users.'}</p>
        </div>
      )}
      <ValueField label={mine ? 'Your value' : 'Value'} required={!(admin && mine)} value={value} onChange={setValue} />
    </ConfirmDialog>
  );
}

/** With `share`, a personal secret becomes a shared one. */
export function SetSecretDialog({ secret, share = false, onChanged, onClose }: SecretProps & { share?: boolean }) {
  const [value, setValue] = useState('');
  const { name } = secret;
  const mine = secret.personal && !share;
  return (
    <ConfirmDialog
      title={share ? `Make ${name} shared?` : `${secret.set ? 'Replace' : 'Set'} ${name}`}
      confirm={share ? 'Make shared' : 'Save'}
      danger={share}
      onConfirm={() => setSecret({ name, mine, shared: share }, value).finally(onChanged)}
      onClose={onClose}
    >
      {share && <Notice tone="warning">Every user’s own value is deleted, and all get this one.</Notice>}
      <ValueField label={mine ? 'Your value' : 'Value'} required value={value} onChange={setValue} />
      {secret.servers.length > 0 && <p class="muted">The servers that use it restart{mine ? ' for you' : ''}.</p>}
    </ConfirmDialog>
  );
}

const changes = {
  personal: {
    verb: 'Make personal',
    effect: 'The shared value is deleted. Each user must then set their own.',
    perform: (name: string) => call('SecretService/MakePersonal', { name, replace: true }),
    done: 'is now personal',
  },
  forget: {
    verb: 'Remove my value',
    effect: 'The servers that use it stop working for you. Other users keep theirs.',
    perform: (name: string) => call('SecretService/RemoveSecret', { name, mine: true }),
    done: 'has no value of yours now',
  },
  remove: {
    verb: 'Remove secret',
    effect: 'The name and all its values are deleted. That is refused while a server uses it.',
    perform: (name: string) => call('SecretService/RemoveSecret', { name }),
    done: 'is removed',
  },
};
export type Change = keyof typeof changes;

export function ChangeSecretDialog({ secret: { name }, change, onChanged, onClose }: SecretProps & { change: Change }) {
  const { verb, effect, perform, done } = changes[change];
  const confirm = async () => {
    await perform(name).finally(onChanged);
    toast(`${name} ${done}`);
  };
  return (
    <ConfirmDialog title={`${verb}: ${name}`} confirm={verb} danger onConfirm={confirm} onClose={onClose}>
      <p>{effect}</p>
    </ConfirmDialog>
  );
}

const makeShared = { verb: 'Make shared', effect: 'One value takes the place of every user’s own.' };

/** An admin's rarer choices. Each leads to a dialog that asks. */
export function ManageSecretDialog(props: SecretProps & { onChoose: (choice: Change | 'share') => void }) {
  const { secret, onChoose, onClose } = props;
  const choices: (Change | 'share')[] = [secret.personal ? 'share' : 'personal', 'remove'];
  if (secret.personal && secret.set) choices.unshift('forget');
  return (
    <Dialog title={`Manage ${secret.name}`} onClose={onClose}>
      {choices.map((choice) => {
        const { verb, effect } = choice === 'share' ? makeShared : changes[choice];
        return (
          <div key={choice} class="team-option">
            <p class="muted">{effect}</p>
            <Button onClick={() => onChoose(choice)}>{verb}</Button>
          </div>
        );
      })}
    </Dialog>
  );
}
