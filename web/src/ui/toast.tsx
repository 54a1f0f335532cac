import { useLayoutEffect } from 'preact/hooks';
import { createStore, useStore } from '../lib/store';
import { Button } from './button';
import { Icon } from './icon';
import { Untrusted } from './text';

interface Toast {
  id: number;
  text: string;
  tone: 'success' | 'danger';
}

const toasts = createStore<Toast[]>([]);
let lastId = 0;

const dismiss = (id: number) => toasts.set(toasts.get().filter((each) => each.id !== id));

export function toast(text: string, tone: Toast['tone'] = 'success'): void {
  const id = ++lastId;
  toasts.set([...toasts.get().slice(-2), { id, text, tone }]);
  setTimeout(() => dismiss(id), tone === 'danger' ? 12_000 : 5000);
}

/** It begins empty, so that nothing of one session shows in the next. */
export function Toasts() {
  useLayoutEffect(() => toasts.set([]), []);
  return (
    <div class="toasts" aria-live="polite">
      {useStore(toasts).map(({ id, text, tone }) => (
        <div key={id} class={`toast tone-${tone}`}>
          <Icon name={tone === 'danger' ? 'error' : 'success'} />
          <Untrusted text={text} />
          <Button small variant="ghost" icon="close" label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}
