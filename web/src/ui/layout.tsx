import type { ComponentChildren } from 'preact';
import { useId } from 'preact/hooks';
import { useTitle } from '../lib';
import { Icon } from './icon';
import { revealPlain, Untrusted } from './text';

interface Heading {
  description?: ComponentChildren;
  actions?: ComponentChildren;
}

interface PageHeaderProps extends Heading {
  title: string;
  badges?: ComponentChildren;
  back?: { href: string; label: string };
}

/** Each page has one. It names the browser's tab too. */
export function PageHeader({ title, badges, back, description, actions }: PageHeaderProps) {
  useTitle(revealPlain(title));
  return (
    <header class="heading page-header">
      <div class="heading-text">
        {back && (
          <a class="back" href={back.href}>
            <Icon name="left" size={14} />
            {back.label}
          </a>
        )}
        <div class="row">
          <h1>
            <Untrusted text={title} />
          </h1>
          {badges}
        </div>
        {description && <div class="muted">{description}</div>}
      </div>
      {actions && <div class="row">{actions}</div>}
    </header>
  );
}

interface SectionProps extends Heading {
  title: string;
  children?: ComponentChildren;
}

function Titled({ kind, title, description, actions, children }: SectionProps & { kind: string }) {
  const id = useId();
  return (
    <section class={kind} aria-labelledby={id}>
      <div class="heading">
        <div class="heading-text">
          <h2 id={id}>{title}</h2>
          {description && <div class="muted">{description}</div>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </div>
      {children}
    </section>
  );
}

export const Section = (props: SectionProps) => <Titled kind="section" {...props} />;
export const Card = (props: SectionProps) => <Titled kind="section card" {...props} />;

/** A pair whose value is undefined, null, false or empty is left out. */
export function KeyValues({ items }: { items: [string, ComponentChildren][] }) {
  return (
    <dl class="key-values">
      {items
        .filter(([, value]) => value === 0 || Boolean(value))
        .map(([key, value], index) => (
          <div key={index}>
            <dt>
              <Untrusted text={key} />
            </dt>
            <dd>{typeof value === 'string' ? <Untrusted text={value} /> : value}</dd>
          </div>
        ))}
    </dl>
  );
}
