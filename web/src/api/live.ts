import { useCallback, useEffect, useState } from 'preact/hooks';
import { useLatest, useVisible } from '../lib/hooks';
import { stream, type RequestOf, type ResponseOf, type StreamRpc } from './client';
import { toApiError, unreachable, type ApiError } from './error';
import { reachable } from './http';

export type LiveState = 'connecting' | 'live' | 'reconnecting' | 'paused' | 'failed';

export interface Live<T> {
  /** Undefined until the first message. */
  data: T | undefined;
  state: LiveState;
  /** Why it has failed. What a new connection may cure is not an error. */
  error: ApiError | undefined;
  reload: () => void;
}

const batchMs = 60;
const firstRetryMs = 500;
const longestRetryMs = 15_000;
// Three of the hub's heartbeats. A connection that a sleep or a change of network has cut gives no other sign.
const silenceMs = 45_000;
const passing = new Set(['unreachable', 'unavailable', 'cancelled']);

/**
 * Follows a stream while the tab is visible and the request is not null. `reduce` folds each batch of messages into a
 * new value. A stream begins with the past, so on each new connection `previous` starts as undefined again.
 */
export function useLive<N extends StreamRpc, T>(
  name: N,
  request: RequestOf<N> | null,
  reduce: (previous: T | undefined, batch: ResponseOf<N>[]) => T,
): Live<T> {
  const key = request && name + JSON.stringify(request);
  const [seen, setSeen] = useState<{ key: string; state: LiveState; data?: T; error?: ApiError }>();
  const [round, setRound] = useState(0);
  const latest = useLatest({ name, request, reduce });
  const visible = useVisible();

  useEffect(() => {
    if (key === null || !visible) return;
    const abort = new AbortController();
    let retryMs = firstRetryMs;
    let retry: number | undefined;

    const show = (change: { state: LiveState; data?: T; error?: ApiError }) => {
      if (!abort.signal.aborted)
        setSeen((last) => ({ key, data: last?.key === key ? last.data : undefined, ...change }));
    };
    const connect = async () => {
      clearTimeout(retry);
      retry = undefined;
      const began = Date.now();
      const batch: ResponseOf<N>[] = [];
      let data: T | undefined;
      const flush = () => {
        if (!batch.length || abort.signal.aborted) return;
        data = latest.current.reduce(data, batch.splice(0));
        show({ state: 'live', data });
      };
      try {
        const { name, request } = latest.current;
        const options = { onOpen: () => show({ state: 'live' }), silenceMs };
        for await (const message of stream(name, request as RequestOf<N>, abort.signal, options))
          if (batch.push(message) === 1) setTimeout(flush, batchMs);
        // What is followed has no end. A log's stream ends all the same when the hub stops, or its server is replaced.
        throw unreachable();
      } catch (thrown) {
        if (abort.signal.aborted) return;
        flush();
        const error = toApiError(thrown);
        if (!passing.has(error.code)) {
          show({ state: 'failed', error });
          return;
        }
        show({ state: 'reconnecting' });
        if (Date.now() - began > longestRetryMs) retryMs = firstRetryMs;
        retry = setTimeout(() => void connect(), retryMs);
        retryMs = Math.min(retryMs * 2, longestRetryMs);
      }
    };
    const unsubscribe = reachable.subscribe(() => {
      if (reachable.get() && retry !== undefined) void connect();
    });
    show({ state: 'connecting' });
    void connect();
    return () => {
      abort.abort();
      clearTimeout(retry);
      unsubscribe();
    };
  }, [key, visible, round, latest]);

  const current = seen?.key === key ? seen : undefined;
  return {
    data: current?.data,
    state: key === null || !visible ? 'paused' : (current?.state ?? 'connecting'),
    error: current?.error,
    reload: useCallback(() => setRound((count) => count + 1), []),
  };
}
