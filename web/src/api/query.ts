import { useCallback, useEffect, useState } from 'preact/hooks';
import { useLatest, useVisible } from '../lib/hooks';
import { useStore } from '../lib/store';
import { call, type RequestOf, type ResponseOf, type UnaryRpc } from './client';
import { toApiError, type ApiError } from './error';
import { reachable } from './http';

export interface Query<T> {
  /** It stays during a reload, and after one that failed. */
  data: T | undefined;
  error: ApiError | undefined;
  /** The present request has no answer yet. Polling does not set it. */
  loading: boolean;
  reload: () => void;
}

export interface QueryOptions {
  /** The pause between an answer and the next request, while the tab is visible. */
  pollMs?: number;
  /** Shows the previous request's data until the new one is answered. */
  keep?: boolean;
}

/** Runs `load` whenever `key` changes, and not at all while it is null. An overtaken answer is dropped. */
export function useLoad<T>(
  key: string | null,
  load: (signal: AbortSignal) => Promise<T>,
  { pollMs, keep = false }: QueryOptions = {},
): Query<T> {
  const [round, setRound] = useState(0);
  const [answer, setAnswer] = useState<{ key: string; round: number; data?: T; error?: ApiError }>();
  const latest = useLatest(load);
  const paused = !useVisible() && pollMs !== undefined && answer?.key === key;
  const reload = useCallback(() => setRound((count) => count + 1), []);

  useEffect(() => {
    if (key === null || paused) return;
    const abort = new AbortController();
    let timer: number | undefined;
    const ask = async () => {
      const outcome = await latest.current(abort.signal).then(
        (data) => ({ data }),
        (error: unknown) => ({ error: toApiError(error) }),
      );
      if (abort.signal.aborted) return;
      setAnswer((last) => ({ key, round, data: last?.key === key ? last.data : undefined, ...outcome }));
      if (pollMs !== undefined) timer = setTimeout(() => void ask(), pollMs);
    };
    void ask();
    return () => {
      abort.abort();
      clearTimeout(timer);
    };
  }, [key, round, pollMs, paused, latest]);

  const current = answer?.key === key ? answer : undefined;
  const cutOff = useLatest(current?.error?.code === 'unreachable');
  const hubAnswers = useStore(reachable);
  useEffect(() => {
    if (hubAnswers && cutOff.current) reload();
  }, [hubAnswers, cutOff, reload]);

  return {
    data: (keep && key !== null ? answer : current)?.data,
    error: current?.error,
    loading: key !== null && current?.round !== round,
    reload,
  };
}

/** Calls an RPC, and again when the request's content changes. A null request calls nothing. */
export function useQuery<N extends UnaryRpc>(
  name: N,
  request: RequestOf<N> | null,
  options?: QueryOptions,
): Query<ResponseOf<N>> {
  const key = request && name + JSON.stringify(request);
  return useLoad(key, (signal) => call(name, request as RequestOf<N>, signal), options);
}
