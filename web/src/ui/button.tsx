import type { ButtonHTMLAttributes, ComponentChildren } from 'preact';
import { Icon, type IconName } from './icon';

interface Look {
  variant?: 'default' | 'primary' | 'danger' | 'ghost';
  small?: boolean;
  icon?: IconName;
  children?: ComponentChildren;
}

type ButtonProps = Look & { busy?: boolean; disabled?: boolean; label?: string } & Omit<
    ButtonHTMLAttributes,
    'class' | 'icon' | 'disabled'
  >;

const classOf = ({ variant = 'default', small, children }: Look) =>
  `button button-${variant}${small ? ' button-small' : ''}${children ? '' : ' button-icon'}`;

/**
 * One without text needs a `label`. A busy or disabled one ignores clicks, and Enter in its form, but can have the
 * focus, which the browser's own `disabled` would drop. A primary or dangerous one ignores the second half of a double
 * click, which was aimed at whatever stood there before.
 */
export function Button({ variant, small, icon, busy, disabled, label, children, onClick, ...rest }: ButtonProps) {
  const commits = variant === 'primary' || variant === 'danger';
  const ignores = busy === true || disabled === true;
  return (
    <button
      type="button"
      class={`${classOf({ variant, small, children })}${disabled ? ' button-disabled' : ''}`}
      aria-label={label}
      title={children ? undefined : label}
      aria-disabled={ignores || undefined}
      onClick={(event) => {
        if (ignores || (commits && event.detail > 1)) event.preventDefault();
        else onClick?.(event);
      }}
      {...rest}
    >
      {busy ? <span class="spinner" /> : icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

/** For a page of the console. */
export function LinkButton({ href, ...look }: Look & { href: string }) {
  return (
    <a class={classOf(look)} href={href}>
      {look.icon && <Icon name={look.icon} />}
      {look.children}
    </a>
  );
}
