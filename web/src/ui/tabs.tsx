import type { ComponentChildren } from 'preact';
import { useEffect, useId, useRef } from 'preact/hooks';
import { href, navigate, useRoute } from '../lib';

export interface Choice<Id extends string = string> {
  id: Id;
  label: string;
  count?: number;
}

interface ChoiceProps<Id extends string> {
  label: string;
  value: Id;
  onChange: (id: Id) => void;
}

/** The tab that `?tab=` names, or else the first. Changing it drops the page's other parameters. */
export function useTab<Id extends string>(tabs: readonly Choice<Id>[]): [Id, (id: Id) => void] {
  const { path, params } = useRoute();
  const current = tabs.find(({ id }) => id === params.get('tab')) ?? tabs[0];
  if (!current) throw new Error('there are no tabs');
  return [current.id, (tab) => navigate(href(path, { tab }))];
}

/** `children` is the content of the chosen tab. */
export function Tabs<Id extends string>(
  props: ChoiceProps<Id> & { tabs: readonly Choice<Id>[]; children?: ComponentChildren },
) {
  const { label, tabs, value, onChange, children } = props;
  const prefix = useId();
  const list = useRef<HTMLDivElement>(null);
  const at = tabs.findIndex(({ id }) => id === value);

  useEffect(() => {
    const chosen = list.current?.children[at];
    if (!list.current || !(chosen instanceof HTMLElement)) return;
    const observer = new ResizeObserver(() => list.current?.scrollTo({ left: chosen.offsetLeft - 96 }));
    observer.observe(list.current);
    return () => observer.disconnect();
  }, [at]);

  const onKeyDown = (event: KeyboardEvent) => {
    const to = { ArrowLeft: at + tabs.length - 1, ArrowRight: at + 1, Home: 0, End: tabs.length - 1 }[event.key];
    const tab = to === undefined || event.altKey ? undefined : tabs[to % tabs.length];
    if (!tab) return;
    event.preventDefault();
    onChange(tab.id);
    document.getElementById(`${prefix}-${tab.id}`)?.focus();
  };

  return (
    <div class="stack">
      <div class="tabs" role="tablist" aria-label={label} ref={list} onKeyDown={onKeyDown}>
        {tabs.map((tab) => (
          <button
            key={tab.id}
            id={`${prefix}-${tab.id}`}
            type="button"
            role="tab"
            aria-selected={tab.id === value}
            aria-controls={prefix}
            tabIndex={tab.id === value ? 0 : -1}
            onClick={() => onChange(tab.id)}
          >
            {tab.label}
            {tab.count ? <span class="count">{tab.count}</span> : null}
          </button>
        ))}
      </div>
      <div key={value} id={prefix} class="stack" role="tabpanel" aria-labelledby={`${prefix}-${value}`}>
        {children}
      </div>
    </div>
  );
}

/** A few choices side by side, as radio buttons. */
export function Segmented<Id extends string>({
  label,
  options,
  value,
  onChange,
}: ChoiceProps<Id> & { options: readonly Choice<Id>[] }) {
  const name = useId();
  return (
    <div class="segmented" role="radiogroup" aria-label={label}>
      {options.map((option) => (
        <label key={option.id}>
          <input type="radio" name={name} checked={option.id === value} onChange={() => onChange(option.id)} />
          {option.label}
        </label>
      ))}
    </div>
  );
}
