import { useLayoutEffect, useState } from 'preact/hooks';
import { ApiError, useOffersSignOn } from '../api';
import { proof } from '../api/http';
import { beginSignOn, signIn, signOut, takeVerifier, type Credential } from '../api/session';
import { href, navigate, useRoute, useTitle } from '../lib';
import { useStore } from '../lib/store';
import { Button, CodeBlock, ErrorNotice, Form, Notice, TextField, useAction } from '../ui';
import { Brand } from './brand';
import { leaveSignIn } from './return';

export function SignIn() {
  useTitle('Sign in');
  const { params } = useRoute();
  const [token, setToken] = useState('');
  const [tried, setTried] = useState<Credential>();
  const [signOnError, setSignOnError] = useState<ApiError>();
  const signOn = useOffersSignOn();
  const { run, busy, error } = useAction(async (credential: Credential, signOutFirst: boolean) => {
    setTried(credential);
    setSignOnError(undefined);
    if (signOutFirst) await signOut();
    await signIn(credential);
    leaveSignIn();
  });

  // Another tab may sign in while this one waits here.
  const session = useStore(proof);
  const untouched = !tried && !signOnError;
  useLayoutEffect(() => {
    if (!params.size) {
      if (untouched && session) leaveSignIn();
      return;
    }
    const code = params.get('code');
    const failure = params.get('error');
    const verifier = takeVerifier();
    if (code) run({ code, verifier }, false);
    // Anybody can make a link with an error in it, so it counts only if this tab began a sign-on.
    else if (failure && verifier) setSignOnError(new ApiError('failed', failure, '', params.get('hint') ?? ''));
    navigate(href('/sign-in'), { replace: true });
  }, [params, run, untouched, session]);

  const conflict = tried && (error?.code === 'conflict' || error?.code === 'exists');
  return (
    <main class="door">
      <Brand />
      <div class="section card">
        <h1>Sign in</h1>
        {conflict ? (
          <>
            <Notice tone="warning" title="This browser is signed in as another user">
              Go on only if you asked for this sign-in yourself.
            </Notice>
            <Button variant="primary" onClick={() => run(tried, true)}>
              Sign out and continue
            </Button>
            <Button onClick={leaveSignIn}>Stay signed in</Button>
          </>
        ) : busy && tried && 'code' in tried ? (
          <p class="row muted" role="status">
            <span class="spinner" /> Signing in…
          </p>
        ) : (
          <>
            <ErrorNotice error={error ?? signOnError ?? signOn.error} />
            {signOn.data && (
              <>
                <Button variant="primary" onClick={beginSignOn}>
                  Continue with single sign-on
                </Button>
                <p class="divider">or</p>
              </>
            )}
            <p class="muted">Run this in a terminal to open the console, signed in:</p>
            <CodeBlock text="mcphub console" />
            <p class="divider">or</p>
            <Form onSubmit={() => run({ token: token.trim() }, false)}>
              <TextField
                label="API token"
                type="password"
                mono
                value={token}
                onChange={setToken}
                help="A token with the scope api. The browser does not keep it."
              />
              <Button type="submit" variant={signOn.data ? 'default' : 'primary'} busy={busy} disabled={!token.trim()}>
                Sign in
              </Button>
            </Form>
          </>
        )}
      </div>
    </main>
  );
}
