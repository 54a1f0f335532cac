import { useCallback, useEffect, useRef, useState } from 'preact/hooks';
import { toApiError, type ApiError } from '../api';
import { useLatest, useMounted } from '../lib';
import { toast } from './toast';

interface Action<Args extends unknown[]> {
  /** Does nothing while it is busy. */
  run: (...args: Args) => void;
  busy: boolean;
  error: ApiError | undefined;
  reset: () => void;
}

const isAbort = (thrown: unknown) => thrown instanceof Error && thrown.name === 'AbortError';

/** Something that the user sets off. It goes on when its component has gone, and its error is then a toast. */
export function useAction<Args extends unknown[]>(perform: (...args: Args) => Promise<unknown>): Action<Args> {
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });
  const running = useRef(false);
  const latest = useLatest(perform);
  const mounted = useMounted();
  const run = useCallback(
    (...args: Args) => {
      if (running.current) return;
      running.current = true;
      setState({ busy: true });
      const finish = (error?: ApiError) => {
        running.current = false;
        if (mounted.current) setState({ busy: false, error });
        else if (error) toast(error.summary, 'danger');
      };
      latest.current(...args).then(
        () => finish(),
        (thrown: unknown) => finish(isAbort(thrown) ? undefined : toApiError(thrown)),
      );
    },
    [latest, mounted],
  );
  const reset = useCallback(() => setState({ busy: running.current }), []);
  return { run, busy: state.busy, error: state.error, reset };
}

/**
 * An action that the user can call off. `perform` then sees its signal abort, which is no error. It is called off too
 * when its component goes, unless it `goesOn`.
 */
export function useCancellable<Args extends unknown[]>(
  perform: (signal: AbortSignal, ...args: Args) => Promise<unknown>,
  { goesOn = false } = {},
): Action<Args> & { cancel: () => void } {
  const abort = useRef<AbortController>();
  const action = useAction((...args: Args) => {
    abort.current = new AbortController();
    return perform(abort.current.signal, ...args);
  });
  const cancel = useCallback(() => abort.current?.abort(), []);
  useEffect(() => (goesOn ? undefined : cancel), [goesOn, cancel]);
  return { ...action, cancel };
}
