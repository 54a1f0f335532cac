import { createStore } from '../lib/store';
import { fromWire, unreachable, type WireError } from './error';

const proofKey = 'mcphub.proof';

/** The page's half of the session's secret, or empty. All tabs share it, as they share the cookie. */
export const proof = createStore(localStorage.getItem(proofKey) ?? '');
addEventListener('storage', ({ key }) => {
  if (key === proofKey || key === null) proof.set(localStorage.getItem(proofKey) ?? '');
});

export function keepProof(value: string): void {
  if (value) localStorage.setItem(proofKey, value);
  else localStorage.removeItem(proofKey);
  proof.set(value);
}

/** Whether the hub answered the last request. */
export const reachable = createStore(true);

/** Gives a successful response. Throws an ApiError, or the signal's reason. */
export async function send(method: string, path: string, body?: object, signal?: AbortSignal): Promise<Response> {
  const headers = new Headers({ 'Content-Type': 'application/json' });
  if (proof.get()) headers.set('X-Mcphub-Proof', proof.get());
  const response = await fetch(`/api/${path}`, { method, headers, body: body && JSON.stringify(body), signal }).catch(
    () => undefined,
  );
  signal?.throwIfAborted();
  // The hub itself sends neither of these: they come from a proxy in front of it.
  const answered = response !== undefined && response.status !== 502 && response.status !== 504;
  reachable.set(answered);
  if (!answered) throw unreachable();
  if (response.ok) return response;
  const failure = (await response.json().catch(() => null)) as { error?: WireError } | null;
  if (failure?.error?.message) throw fromWire(failure.error);
  const code = response.status >= 500 ? 'unavailable' : 'failed';
  throw fromWire({ code, message: `the hub answered with status ${response.status}` });
}

/** The same for an answer in JSON. One that breaks off is no answer, though the request may have been carried out. */
export async function sendForJson(method: string, path: string, body?: object, signal?: AbortSignal): Promise<unknown> {
  const response = await send(method, path, body, signal);
  return response.json().catch(() => {
    signal?.throwIfAborted();
    throw unreachable('its answer was incomplete');
  });
}

/**
 * The data of each server-sent event. Ends when the connection does, whether or not it broke, or once it has carried
 * nothing for `silenceMs`.
 */
export async function* events(body: NonNullable<Response['body']>, silenceMs?: number): AsyncGenerator<string> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  const close = () => void reader.cancel().catch(() => undefined);
  let partial = '';
  let data: string[] = [];
  try {
    for (;;) {
      const watchdog = silenceMs === undefined ? undefined : setTimeout(close, silenceMs);
      const chunk = await reader.read().catch(() => undefined);
      clearTimeout(watchdog);
      if (!chunk || chunk.done) return;
      const lines = chunk.value.split('\n');
      lines[0] = partial + (lines[0] ?? '');
      partial = lines.pop() ?? '';
      for (const line of lines) {
        if (line.startsWith('data:')) data.push(line.slice('data:'.length));
        else if (line.trim() === '' && data.length) {
          yield data.join('\n');
          data = [];
        }
      }
    }
  } finally {
    close();
  }
}
