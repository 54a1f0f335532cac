import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { PingResponse } from '../generated/api';
import { toApiError } from './error';
import { keepProof, send, sendForJson } from './http';
import { useLoad } from './query';

export type Credential = { token: string } | { code: string; verifier?: string };

async function offersSignOn(signal: AbortSignal): Promise<boolean> {
  return ((await sendForJson('GET', 'session', undefined, signal)) as { signOn: boolean }).signOn;
}

export const useOffersSignOn = () => useLoad('sign-on', offersSignOn);

export async function signIn(credential: Credential): Promise<void> {
  keepProof(((await sendForJson('POST', 'session', credential)) as { proof: string }).proof);
}

/** Fails, and stays signed in, unless the hub has ended the session. */
export async function signOut(): Promise<void> {
  await send('DELETE', 'session').catch((error: unknown) => {
    if (toApiError(error).code !== 'unauthenticated') throw error;
  });
  keepProof('');
}

const verifierKey = 'mcphub.verifier';

/** Leaves for the identity provider. The verifier ties the code that comes back to this tab. */
export function beginSignOn(): void {
  const bytes = crypto.getRandomValues(new Uint8Array(32));
  const verifier = Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
  sessionStorage.setItem(verifierKey, verifier);
  location.assign(`/oauth/login?console=${verifier}&from=${encodeURIComponent(location.origin)}`);
}

/** The verifier of the single sign-on that this tab began, once. */
export function takeVerifier(): string | undefined {
  const verifier = sessionStorage.getItem(verifierKey) ?? undefined;
  sessionStorage.removeItem(verifierKey);
  return verifier;
}

export const UserContext = createContext<PingResponse | undefined>(undefined);

/** Who is signed in, and the hub's endpoint and version. Only inside the shell. */
export function useUser(): PingResponse & { admin: boolean } {
  const user = useContext(UserContext);
  if (!user) throw new Error('nobody is signed in');
  return { ...user, admin: user.role === 'admin' };
}
