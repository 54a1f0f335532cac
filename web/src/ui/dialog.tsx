import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { useMounted } from '../lib';
import { useAction } from './action';
import { Button } from './button';
import { ErrorNotice } from './feedback';
import { Form } from './fields';
import { Untrusted } from './text';
import { ToastOutlet } from './toast';

interface DialogProps {
  title: string;
  onClose: () => void;
  /** `side` is a sheet at the right edge, for a row's detail. */
  size?: 'normal' | 'wide' | 'side';
  footer?: ComponentChildren;
  children?: ComponentChildren;
}

/** Modal, and open for as long as it is rendered. The focus then goes back to where it was. */
export function Dialog({ title, onClose, size = 'normal', footer, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>('.input:enabled')?.focus();
    return () => dialog?.close();
  }, []);
  const onNativeClose = () => {
    if (ref.current?.isConnected) onClose();
  };
  return (
    <dialog ref={ref} class={`dialog dialog-${size}`} aria-labelledby={id} onClose={onNativeClose}>
      <div class="dialog-header">
        <h2 id={id}>
          <Untrusted text={title} clamp={3} />
        </h2>
        <Button small variant="ghost" icon="close" label="Close" onClick={onClose} />
      </div>
      <div class="dialog-body stack">
        {children}
        {footer && <div class="dialog-footer">{footer}</div>}
      </div>
      <ToastOutlet modal />
    </dialog>
  );
}

interface ConfirmProps extends Omit<DialogProps, 'footer'> {
  /** The verb on the button. */
  confirm: string;
  danger?: boolean;
  disabled?: boolean;
  onConfirm: () => Promise<unknown>;
}

/**
 * A question or a small form. It closes when `onConfirm` succeeds, and shows the error when it fails. Closing it does not
 * call off what was confirmed, whose error is then a toast.
 */
export function ConfirmDialog({ confirm, danger, disabled, onConfirm, children, ...dialog }: ConfirmProps) {
  const mounted = useMounted();
  const action = useAction(async () => {
    await onConfirm();
    // Another dialog may be open by now.
    if (mounted.current) dialog.onClose();
  });
  return (
    <Dialog {...dialog}>
      <Form onSubmit={action.run}>
        {children}
        <ErrorNotice error={action.error} />
        <div class="dialog-footer">
          <Button onClick={dialog.onClose}>{action.busy ? 'Close' : 'Cancel'}</Button>
          <Button type="submit" variant={danger ? 'danger' : 'primary'} busy={action.busy} disabled={disabled}>
            {confirm}
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
