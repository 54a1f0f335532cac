import { href, navigate } from '../lib';

// In sessionStorage, so that it outlasts the visit to an identity provider.
const key = 'mcphub.return';

export function goToSignIn(): void {
  if (!location.hash.startsWith(href('/sign-in'))) sessionStorage.setItem(key, location.hash);
  navigate(href('/sign-in'), { replace: true });
}

/** Back to the page that asked for a sign-in. */
export function leaveSignIn(): void {
  const to = sessionStorage.getItem(key);
  sessionStorage.removeItem(key);
  navigate(to?.startsWith('#/') ? to : href('/'), { replace: true });
}
