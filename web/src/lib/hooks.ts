import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { createStore, useStore } from './store';

/** Lets an effect use the newest value without running again for it. */
export function useLatest<T>(value: T): { readonly current: T } {
  const ref = useRef(value);
  ref.current = value;
  return ref;
}

/** For work that outlasts a render: whether the component is still there. */
export function useMounted(): { readonly current: boolean } {
  const mounted = useRef(true);
  useLayoutEffect(
    () => () => {
      mounted.current = false;
    },
    [],
  );
  return mounted;
}

export function useDebounced<T>(value: T, ms = 200): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(() => value), ms);
    return () => clearTimeout(timer);
  }, [value, ms]);
  return settled;
}

const visible = createStore(!document.hidden);
document.addEventListener('visibilitychange', () => visible.set(!document.hidden));

export const useVisible = () => useStore(visible);

const seconds = createStore(0);
setInterval(() => {
  if (!document.hidden) seconds.set(seconds.get() + 1);
}, 1000);

/** What `read` makes of the time. It is asked each second, and the component renders only when the answer changes. */
export function useClock<T>(read: (now: number) => T): T {
  const latest = useLatest(read);
  const value = read(Date.now());
  const [, setSeen] = useState(value);
  useEffect(() => seconds.subscribe(() => setSeen(() => latest.current(Date.now()))), [latest]);
  return value;
}
