import { useCallback, useRef } from 'preact/hooks';
import { useAction, type Action } from '../api';

/** An action that the user can call off. `perform` then sees its signal abort, which is no error. */
export function useCancellable<Args extends unknown[]>(
  perform: (signal: AbortSignal, ...args: Args) => Promise<unknown>,
): Action<Args> & { cancel: () => void } {
  const abort = useRef<AbortController>();
  const action = useAction((...args: Args) => {
    abort.current = new AbortController();
    return perform(abort.current.signal, ...args);
  });
  return { ...action, cancel: useCallback(() => abort.current?.abort(), []) };
}
