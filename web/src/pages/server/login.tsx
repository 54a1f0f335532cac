import { useState } from 'preact/hooks';
import { call, stream, useLoad, useQuery, type AuthorizeResponse, type ServerStatus } from '../../api';
import { href, plural } from '../../lib';
import {
  Button,
  ConfirmDialog,
  Dialog,
  ErrorNotice,
  ExternalLink,
  Form,
  LinkButton,
  safeUrl,
  Skeleton,
  TextField,
  toast,
  useAction,
} from '../../ui';

interface DialogProps {
  name: string;
  onClose: () => void;
}

function AuthorizeDialog({ name, onClose }: DialogProps) {
  const [url, setUrl] = useState('');
  const [code, setCode] = useState('');
  const finish = ({ toolCount, warnings }: AuthorizeResponse) => {
    toast(`Authorized ${name} with ${plural(toolCount, 'tool')}`);
    for (const warning of warnings) toast(warning, 'danger');
    onClose();
  };
  // Unlike a live stream this one stays open while the tab is hidden, as it is during the login.
  const login = useLoad(name, async (signal) => {
    setUrl('');
    for await (const step of stream('OAuthService/Authorize', { server: name, wait: true }, signal)) {
      if (step.url) setUrl(step.url);
      if (step.authorized) finish(step);
      if (step.needsCode) return 'needs code';
    }
  });
  const confirm = useAction(async () => {
    // The whole command that the page shows may have been pasted.
    const typed = code.trim().split(' ').at(-1);
    finish(await call('OAuthService/ConfirmAuthorization', { server: name, code: typed }));
  });

  const body = () => {
    if (login.error && !login.loading) return <ErrorNotice error={login.error} onRetry={login.reload} />;
    if (login.data)
      return (
        <Form onSubmit={confirm.run}>
          <TextField
            label="Code"
            required
            mono
            help="The page that your login ended on shows it."
            value={code}
            onChange={setCode}
          />
          <ErrorNotice error={confirm.error} />
          <div class="dialog-footer">
            <Button type="submit" variant="primary" busy={confirm.busy}>
              Confirm
            </Button>
          </div>
        </Form>
      );
    if (!url) return <Skeleton lines={2} />;
    const safe = safeUrl(url);
    return (
      <>
        <p>Log in at the server’s provider, in a new tab. The login is yours alone.</p>
        <p>
          <ExternalLink url={url}>Continue at {safe && new URL(safe).host}</ExternalLink>
        </p>
        <p class="row muted" role="status">
          <span class="spinner" />
          Waiting for you to log in
        </p>
      </>
    );
  };
  return (
    <Dialog title={`Authorize ${name}`} onClose={onClose}>
      {body()}
    </Dialog>
  );
}

function ForgetDialog({ name, onClose }: DialogProps) {
  const forget = async () => {
    await call('OAuthService/ForgetAuthorization', { server: name });
    toast(`Forgot your login to ${name}`);
  };
  return (
    <ConfirmDialog title={`Forget your login to ${name}?`} confirm="Forget" danger onConfirm={forget} onClose={onClose}>
      <p>Your calls to it fail until you authorize it again.</p>
    </ConfirmDialog>
  );
}

/** For a server at which each user has their own credential: a personal secret, or else a login by OAuth. */
export function Login({ server: { name, personal, warnings } }: { server: ServerStatus }) {
  const [dialog, setDialog] = useState<'authorize' | 'forget'>();
  const needed = warnings.some(({ code }) => code === 'needs-login');
  const { data, error, reload } = useQuery('SecretService/ListSecrets', personal || needed ? {} : null);
  if (!data) return <ErrorNotice error={error} onRetry={reload} />;
  const variant = needed ? 'primary' : 'default';
  if (data.secrets.some((secret) => secret.personal && secret.servers.includes(name)))
    return (
      <LinkButton variant={variant} icon="key" href={href('/team', { tab: 'secrets' })}>
        Set your credential
      </LinkButton>
    );
  const onClose = () => setDialog(undefined);
  return (
    <>
      <Button variant={variant} icon="key" onClick={() => setDialog(needed ? 'authorize' : 'forget')}>
        {needed ? 'Authorize' : 'Forget my login'}
      </Button>
      {dialog === 'authorize' && <AuthorizeDialog name={name} onClose={onClose} />}
      {dialog === 'forget' && <ForgetDialog name={name} onClose={onClose} />}
    </>
  );
}
