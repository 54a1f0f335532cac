import type { ComponentChildren, InputHTMLAttributes, TextareaHTMLAttributes } from 'preact';
import { useId } from 'preact/hooks';
import { Icon } from './icon';
import { reveal, revealPlain } from './text';

interface FieldProps {
  label: string;
  /** Only a screen reader gets the label, as in a row of filters. */
  hideLabel?: boolean;
  help?: ComponentChildren;
  error?: string;
  required?: boolean;
}

interface Wiring {
  id: string;
  required?: boolean;
  'aria-describedby'?: string;
  'aria-invalid'?: boolean;
}

/** Gives any control a label, help and an error. The control takes the attributes that `children` is called with. */
function Field(props: FieldProps & { children: (wiring: Wiring) => ComponentChildren }) {
  const { label, hideLabel, help, error, required, children } = props;
  const id = useId();
  const notes = help || error ? `${id}-notes` : undefined;
  return (
    <div class="field">
      <div class={hideLabel ? 'visually-hidden' : 'field-label'}>
        <label for={id}>{reveal(label)}</label>
        {required && <span aria-hidden="true">required</span>}
      </div>
      {children({ id, required, 'aria-describedby': notes, 'aria-invalid': error ? true : undefined })}
      {notes && (
        <div id={notes} class="field-notes">
          {error && (
            <p class="field-error" role="alert">
              {reveal(error)}
            </p>
          )}
          {typeof help === 'string' ? reveal(help) : help}
        </div>
      )}
    </div>
  );
}

interface ValueProps extends FieldProps {
  value: string;
  onChange: (value: string) => void;
}

type TextProps<Native> = ValueProps & { mono?: boolean } & Omit<Native, keyof ValueProps | 'class'>;

const literal = { autocomplete: 'off', autocapitalize: 'off', spellcheck: false } as const;

export function TextField(props: TextProps<InputHTMLAttributes>) {
  const { label, hideLabel, help, error, required, mono, onChange, ...rest } = props;
  const own = { ...literal, ...rest, class: mono ? 'input mono' : 'input' } as InputHTMLAttributes;
  return (
    <Field {...{ label, hideLabel, help, error, required }}>
      {(wiring) => <input {...own} {...wiring} onInput={(event) => onChange(event.currentTarget.value)} />}
    </Field>
  );
}

export function TextArea(props: TextProps<TextareaHTMLAttributes>) {
  const { label, hideLabel, help, error, required, mono, onChange, ...rest } = props;
  const own = { ...literal, rows: 4, ...rest, class: mono ? 'input mono' : 'input' };
  return (
    <Field {...{ label, hideLabel, help, error, required }}>
      {(wiring) => <textarea {...own} {...wiring} onInput={(event) => onChange(event.currentTarget.value)} />}
    </Field>
  );
}

type SelectOption = string | { value: string; label: string };

export function Select({ value, onChange, options, ...field }: ValueProps & { options: readonly SelectOption[] }) {
  const choices = options.map((option) => (typeof option === 'string' ? { value: option, label: option } : option));
  // A value from the address may be none of the options, and is in force all the same.
  if (!choices.some((choice) => choice.value === value)) choices.unshift({ value, label: value });
  return (
    <Field {...field}>
      {(wiring) => (
        <span class="select">
          <select
            class="input"
            {...wiring}
            value={value}

            onChange={(event) => onChange(event.currentTarget.value)}
          >
            {choices.map((choice) => (
              <option key={choice.value} value={choice.value}>
                {revealPlain(choice.label)}
              </option>
            ))}
          </select>
          <Icon name="down" size={14} />
        </span>
      )}
    </Field>
  );
}

interface CheckboxProps {
  label: string;
  help?: ComponentChildren;
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
}

export function Checkbox({ label, help, onChange, ...state }: CheckboxProps) {
  const id = useId();
  return (
    <div class="checkbox">
      <input
        id={id}
        type="checkbox"
        aria-describedby={help ? `${id}-help` : undefined}
        {...state}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <label for={id}>{reveal(label)}</label>
      {help && (
        <div id={`${id}-help`} class="field-notes">
          {typeof help === 'string' ? reveal(help) : help}
        </div>
      )}
    </div>
  );
}

/** The key `/` moves the focus to the page's first one. */
export function SearchBox({
  label,
  placeholder = label,
  value,
  onChange,
}: Pick<ValueProps, 'label' | 'value' | 'onChange'> & { placeholder?: string }) {
  return (
    <div class="search">
      <Icon name="search" />
      <input
        class="input"
        type="search"
        aria-label={label}
        placeholder={placeholder}
        value={value}
        {...literal}
        onInput={(event) => onChange(event.currentTarget.value)}
      />
    </div>
  );
}

/** `onSubmit` runs once the browser's own checks have passed. */
export function Form({
  onSubmit,
  label,
  children,
}: {
  onSubmit: () => void;
  label?: string;
  children: ComponentChildren;
}) {
  return (
    <form
      class="stack"
      aria-label={label}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}
