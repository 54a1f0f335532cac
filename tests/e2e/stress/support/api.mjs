import { PATIENCE_MS } from '../../support/wait.mjs';

/**
 * Returns a function that calls the admin API as JSON. Unlike the CLI, it costs no process and never starts the hub.
 * It throws if the hub refuses, and resolves to undefined if the connection breaks.
 */
export async function adminOf(hub) {
  const token = await hub.token('admin', '--scope', 'api');
  return async (method, request = {}) => {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const reply = await fetch(new URL(`/api/mcphub.v1.${method}`, hub.endpoint), {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: JSON.stringify(request),
      signal,
    })
      .then(async (response) => ({ status: response.status, text: await response.text() }))
      .catch(() => signal.throwIfAborted());
    if (reply && reply.status !== 200) throw new Error(`${method} ${JSON.stringify(request)}: ${reply.text}`);
    return reply && JSON.parse(reply.text);
  };
}
