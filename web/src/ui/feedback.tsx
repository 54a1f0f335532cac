import type { ComponentChildren } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { ApiError } from '../api';
import type { Tone } from './badge';
import { Button } from './button';
import { Icon, type IconName } from './icon';
import { Untrusted } from './text';

interface MessageProps {
  title?: ComponentChildren;
  action?: ComponentChildren;
  children?: ComponentChildren;
}

const icons: Record<Tone, IconName> = {
  neutral: 'info',
  info: 'info',
  success: 'success',
  warning: 'warning',
  danger: 'error',
};

/** The title's first letter becomes a capital, unless it is `verbatim`. */
export function Notice(props: MessageProps & { tone?: Tone; verbatim?: boolean }) {
  const { tone = 'info', title, verbatim, action, children } = props;
  const ref = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // A dialog's footer may cover the place where its error appears.
    if (tone === 'danger' && ref.current?.matches('dialog form > *')) ref.current.scrollIntoView({ block: 'nearest' });
  }, [tone]);
  return (
    <div ref={ref} class={`notice tone-${tone}`} role={tone === 'danger' ? 'alert' : undefined}>
      <Icon name={icons[tone]} />
      <div class="notice-text">
        {title && <div class={verbatim ? 'notice-title' : 'notice-title sentence'}>{title}</div>}
        {children}
      </div>
      {action}
    </div>
  );
}

export function Warnings({ texts }: { texts: string[] }) {
  return (
    <>
      {texts.map((text) => (
        <Notice key={text} tone="warning">
          <Untrusted text={text} />
        </Notice>
      ))}
    </>
  );
}

/** Nothing without an error. */
export function ErrorNotice({ error, onRetry }: { error: ApiError | undefined; onRetry?: () => void }) {
  if (!error) return null;
  const retry = onRetry && (
    <Button small onClick={() => onRetry()}>
      Try again
    </Button>
  );
  // It may begin with a path or a quoted name, whose case matters.
  const verbatim = !/^\p{L}+ /u.test(error.message);
  return (
    <Notice tone="danger" verbatim={verbatim} title={<Untrusted text={error.message} multiline />} action={retry}>
      {error.cause && (
        <p>
          <Untrusted text={`Cause: ${error.cause}`} multiline />
        </p>
      )}
      {error.hint && (
        <p>
          <Untrusted text={`Hint: ${error.hint}`} multiline />
        </p>
      )}
    </Notice>
  );
}

export function EmptyState({ icon = 'inbox', title, action, children }: MessageProps & { icon?: IconName }) {
  return (
    <div class="empty">
      <span class="empty-icon">
        <Icon name={icon} size={20} />
      </span>
      <p class="empty-title">{title}</p>
      {children && <div class="empty-text">{children}</div>}
      {action && <div class="row empty-action">{action}</div>}
    </div>
  );
}

export function Skeleton({ lines = 4 }: { lines?: number }) {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      {Array.from({ length: lines }, (_, index) => (
        <span key={index} />
      ))}
    </div>
  );
}

interface LoadedProps<T> {
  query: { data: T | undefined; error: ApiError | undefined; reload: () => void };
  lines?: number;
  children: (data: T) => ComponentChildren;
}

/** A skeleton, then the data or the error of a query or a live stream. Data stays under a later error. */
export function Loaded<T>({ query: { data, error, reload }, lines, children }: LoadedProps<T>) {
  // The shell's banner already says that what is shown may be old.
  const covered = data !== undefined && error?.code === 'unreachable';
  return (
    <>
      <ErrorNotice error={covered ? undefined : error} onRetry={reload} />
      {data === undefined ? !error && <Skeleton lines={lines} /> : children(data)}
    </>
  );
}
