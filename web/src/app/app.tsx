import { useLayoutEffect } from 'preact/hooks';
import { call, useLoad } from '../api';
import { proof } from '../api/http';
import { ServersProvider } from '../api/servers';
import { UserContext } from '../api/session';
import { useRoute } from '../lib';
import { useStore } from '../lib/store';
import { Loaded, Toasts } from '../ui';
import { Brand } from './brand';
import { goToSignIn } from './return';
import { Shell } from './shell';
import { SignIn } from './sign-in';
import './app.css';

function SignedIn() {
  // It is asked again because an admin may change the user's role.
  const user = useLoad('user', (signal) => call('HubService/Ping', {}, signal), { pollMs: 15_000 });
  if (!user.data)
    return (
      <main class="door">
        <Brand />
        <Loaded query={user}>{() => null}</Loaded>
      </main>
    );
  return (
    <UserContext.Provider value={user.data}>
      <ServersProvider key={user.data.role}>
        <Shell />
      </ServersProvider>
      <Toasts />
    </UserContext.Provider>
  );
}

export function App() {
  const session = useStore(proof);
  const signingIn = useRoute().path === '/sign-in';
  useLayoutEffect(() => {
    if (!session && !signingIn) goToSignIn();
  }, [session, signingIn]);
  if (signingIn) return <SignIn />;
  // The key keeps anything of one session from showing in the next.
  return session ? <SignedIn key={session} /> : null;
}
