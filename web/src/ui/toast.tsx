import { useLayoutEffect, useState } from 'preact/hooks';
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
/** The outlets of the page and of the open dialogs, the topmost last. */
const outlets = createStore<symbol[]>([]);

const dismiss = (id: number) => toasts.set(toasts.get().filter((each) => each.id !== id));

export function toast(text: string, tone: Toast['tone'] = 'success'): void {
  const id = ++lastId;
  toasts.set([...toasts.get().slice(-2), { id, text, tone }]);
  setTimeout(() => dismiss(id), tone === 'danger' ? 12_000 : 5000);
}

/** Shows the toasts while it is the topmost outlet. A modal dialog needs its own, since all outside it is inert. */
export function ToastOutlet({ modal = false }) {
  const [outlet] = useState(() => Symbol());
  useLayoutEffect(() => {
    outlets.set(modal ? [...outlets.get(), outlet] : [outlet, ...outlets.get()]);
    return () => outlets.set(outlets.get().filter((each) => each !== outlet));
  }, [outlet, modal]);
  const all = useStore(toasts);
  const shown = useStore(outlets).at(-1) === outlet ? all : [];
  return (
    <div class="toasts" aria-live="polite">
      {shown.map(({ id, text, tone }) => (
        <div key={id} class={`toast tone-${tone}`}>
          <Icon name={tone === 'danger' ? 'error' : 'success'} />
          <Untrusted text={text} />
          <Button small variant="ghost" icon="close" label="Dismiss" onClick={() => dismiss(id)} />
        </div>
      ))}
    </div>
  );
}

/** The page's outlet. It begins empty, so that nothing of one session shows in the next. */
export function Toasts() {
  useLayoutEffect(() => toasts.set([]), []);
  return <ToastOutlet />;
}
