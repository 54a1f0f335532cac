import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that lives outside the component tree. */
export interface Store<T> {
  get: () => T;
  set: (value: T) => void;
  subscribe: (listener: () => void) => () => void;
}

export function createStore<T>(value: T): Store<T> {
  const listeners = new Set<() => void>();
  return {
    get: () => value,
    set(next) {
      if (Object.is(value, next)) return;
      value = next;
      for (const listener of [...listeners]) listener();
    },
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
  };
}

export function useStore<T>(store: Store<T>): T {
  const [, setSeen] = useState(store.get);
  useLayoutEffect(() => {
    const update = () => setSeen(store.get);
    update();
    return store.subscribe(update);
  }, [store]);
  return store.get();
}
