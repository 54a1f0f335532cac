import { useState } from 'preact/hooks';
import { call, toApiError, type CreateTokenResponse } from '../../api';
import { formatTime } from '../../lib';
import {
  Button,
  Card,
  CodeBlock,
  ConfirmDialog,
  ErrorNotice,
  JsonView,
  Notice,
  Segmented,
  TextField,
  useAction,
} from '../../ui';
import { loginCommand, snippetOf, urlOf, type Connection } from './snippet';

const placeholder = 'YOUR_TOKEN';

const signIns = [
  { id: 'sign-on', label: 'Single sign-on' },
  { id: 'token', label: 'Token' },
];

/** A token's name and profile are part of it, so it is filled in only for the choices that it was made for. */
const purposeOf = ({ host, profile }: Connection) => `${host.name} ${profile}`;

/** No shell stands between a host and the command. */
const faultOfPath = (path: string) =>
  /^\s*[~$"']/.test(path) ? 'Write the path in full, without ~, variables or quotes.' : undefined;

function MadeNotice({ made: { details } }: { made: CreateTokenResponse }) {
  return (
    <Notice tone="success" title="The token is filled in">
      Copy the snippet now, since the hub cannot show the token again.{' '}
      {details?.expires ? `It expires ${formatTime(details.expires)}.` : 'It works until you revoke it.'}
      {details?.profile && ` It is kept to the profile ${details.profile}.`}
    </Notice>
  );
}

/** The entry for a host's file. The tokens that it makes are held only for as long as the page is shown. */
export function ByHand({ connection, offersSignOn }: { connection: Connection; offersSignOn: boolean }) {
  const { host, hub, profile, server } = connection;
  const [signIn, setSignIn] = useState('sign-on');
  const [bridge, setBridge] = useState({ program: '', home: '' });
  const [tokens, setTokens] = useState<Record<string, { purpose: string; made: CreateTokenResponse }>>({});
  const [replacing, setReplacing] = useState<string>();
  const held = tokens[host.name];
  const made = held?.purpose === purposeOf(connection) ? held.made : undefined;
  const canSignOn = offersSignOn && host.urlKey !== undefined;
  const Snippet = host.file.endsWith('.toml') ? CodeBlock : JsonView;
  const signsOn = canSignOn && signIn === 'sign-on';

  const create = async (replace: boolean) => {
    const request = { client: host.name, profile, toolBudget: host.toolBudget, replace };
    const next = { purpose: purposeOf(connection), made: await call('IdentityService/CreateToken', request) };
    setTokens((last) => ({ ...last, [host.name]: next }));
  };
  const make = useAction(() =>
    create(false).catch((error: unknown) => {
      if (toApiError(error).code !== 'exists') throw error;
      setReplacing(host.name);
    }),
  );

  return (
    <Card
      title="By hand"
      description={`Add the entry to ${host.label}’s file, beside any servers that it has.`}
      actions={canSignOn && <Segmented label="Sign in with" options={signIns} value={signIn} onChange={setSignIn} />}
    >
      {!host.urlKey && (
        <>
          <p>
            {host.label} only starts commands, so mcphub must be installed on its machine
            {hub ? ', and signed in with ' : '.'}
            {hub && <code class="untrusted">{loginCommand(connection)}</code>}
          </p>
          <div class="columns">
            <TextField
              label="Path of mcphub"
              mono
              placeholder="mcphub"
              help="A desktop app has a short PATH, so give it in full."
              error={faultOfPath(bridge.program)}
              value={bridge.program}
              onChange={(program) => setBridge({ ...bridge, program })}
            />
            <TextField
              label="Home of mcphub"
              mono
              help="Only if you have set MCPHUB_HOME."
              error={faultOfPath(bridge.home)}
              value={bridge.home}
              onChange={(home) => setBridge({ ...bridge, home })}
            />
          </div>
        </>
      )}
      <div class="connect-file">
        <div class="connect-path">
          <code aria-label="File" role="note">
            {host.file}
          </code>
          <span class="muted small nowrap">on Linux</span>
        </div>
        <Snippet
          label="Snippet"
          text={snippetOf(connection, signsOn ? undefined : (made?.token ?? placeholder), bridge)}
        />
      </div>
      {signsOn ? (
        <>
          <p class="muted">
            It needs no token. A host that supports MCP’s authorization asks you to sign in, and needs only this
            address.
          </p>
          <CodeBlock label="Address" text={urlOf(connection, false)} />
        </>
      ) : (
        <>
          <div aria-live="polite" class="connect-made">
            {made && <MadeNotice made={made} />}
          </div>
          <ErrorNotice error={make.error} />
          <div class="row connect-make">
            <Button variant={made ? 'default' : 'primary'} icon="key" busy={make.busy} onClick={() => make.run()}>
              {made ? 'Make another token' : 'Make a token and fill it in'}
            </Button>
            <p class="muted small grow">
              The token is yours, and is named {host.name}
              {profile && `, with the profile ${profile}`}.
              {server && ' It works for other servers too; only the entry narrows the host.'}
            </p>
          </div>
        </>
      )}
      {replacing === host.name && (
        <ConfirmDialog
          title={`Replace your token for ${host.label}?`}
          confirm="Replace token"
          danger
          onConfirm={() => create(true)}
          onClose={() => setReplacing(undefined)}
        >
          <p>You have a token named {host.name} already. Whatever uses it, on any machine, is cut off at once.</p>
        </ConfirmDialog>
      )}
    </Card>
  );
}
