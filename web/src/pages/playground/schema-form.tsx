import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { plural } from '../../lib';
import { Button, revealPlain, Untrusted } from '../../ui';
import {
  deepestForm,
  extrasOf,
  faultOf,
  itemsIn,
  membersIn,
  newItem,
  newMembers,
  withMember,
  type Draft,
  type Members,
} from './draft';
import { Help, NullSwitch, ScalarField, type FieldProps } from './scalar-field';
import type { Property, Shape } from './shape';

interface Place {
  depth: number;
  /** Which faults show: none while the user first types, then those that stood in the way. */
  checks: 'none' | 'syntax' | 'all';
}

export type Checks = Place['checks'];

const fieldsAtOnce = 50;
const mostItems = 50;

/** A group's buttons come and go, so after each the focus is put on the newest field, or else on the group's button. */
function useRefocus() {
  const group = useRef<HTMLFieldSetElement>(null);
  const wanted = useRef<string>();
  useLayoutEffect(() => {
    if (wanted.current) group.current?.querySelector<HTMLElement>(wanted.current)?.focus();
    wanted.current = undefined;
  });
  const after = (where: 'field' | 'button', change: () => void) => () => {
    wanted.current = `:scope > ${where === 'field' ? '.playground-nested:last-of-type :is(.input, button)' : 'footer button'}`;
    change();
  };
  return { group, after };
}

function Group(
  props: FieldProps & {
    group: ReturnType<typeof useRefocus>['group'];
    actions: ComponentChildren;
    children: ComponentChildren;
  },
) {
  const { label, shape, required, error, group, actions, children } = props;
  return (
    <fieldset class="playground-group" ref={group} data-invalid={error ? true : undefined}>
      <legend class="field-label">
        <Untrusted text={label} />
        {required && <span aria-hidden="true">required</span>}
      </legend>
      <header class="field-notes">
        {error && (
          <p class="field-error" role="alert">
            {error}
          </p>
        )}
        <Help shape={shape} label={label} />
      </header>
      {children}
      <footer class="row">
        {actions}
        <NullSwitch {...props} />
      </footer>
    </fieldset>
  );
}

function ArrayField({ item, items, depth, checks, ...field }: FieldProps & Place & { item: Shape; items: Draft[] }) {
  const { label, required, onChange } = field;
  const { group, after } = useRefocus();
  const remove = (index: number) => onChange(items.length > 1 || required ? items.toSpliced(index, 1) : undefined);
  const add = (
    <Button
      small
      icon="plus"
      label={`Add item to ${revealPlain(label)}`}
      onClick={after('field', () => onChange([...items, newItem(item)]))}
    >
      Add item
    </Button>
  );
  return (
    <Group {...field} group={group} actions={add}>
      {items.map((value, index) => (
        <div key={index} class="playground-nested playground-item">
          <ValueField
            label={`${label} ${index + 1}`}
            shape={item}
            value={value}
            required={false}
            isItem
            onChange={(changed) => onChange(items.with(index, changed ?? newItem(item)))}
            depth={depth + 1}
            checks={checks}
          />
          <Button
            small
            variant="ghost"
            icon="trash"
            label={`Remove ${revealPlain(label)} ${index + 1}`}
            onClick={after('button', () => remove(index))}
          />
        </div>
      ))}
    </Group>
  );
}

function ObjectField({
  properties,
  members,
  isItem,
  depth,
  checks,
  ...field
}: FieldProps & Place & { properties: Property[]; members: Members | undefined; isItem?: boolean }) {
  const { label, required, onChange } = field;
  const { group, after } = useRefocus();
  const name = revealPlain(label);
  const action = members ? (
    !required &&
    !isItem && (
      <Button small icon="close" label={`Leave out ${name}`} onClick={after('button', () => onChange(undefined))}>
        Leave out
      </Button>
    )
  ) : (
    <Button
      small
      icon="plus"
      label={`Fill in ${name}`}
      onClick={after('field', () => onChange(newMembers(properties)))}
    >
      Fill in
    </Button>
  );
  return (
    <Group {...field} group={group} actions={action}>
      {members && (
        <div class="playground-nested">
          <SchemaForm {...{ properties, members, onChange, checks }} depth={depth + 1} />
        </div>
      )}
    </Group>
  );
}

function ValueField(props: FieldProps & Place & { isItem?: boolean }) {
  const { shape, value, required, depth, checks } = props;
  const field = { ...props, error: checks === 'none' ? undefined : faultOf(value, required && checks === 'all') };
  const unset = value === undefined || (shape.nullable && value === 'null');
  if (shape.kind === 'array' && depth < deepestForm) {
    const items = unset ? [] : itemsIn(value);
    if (items && items.length <= mostItems) return <ArrayField {...field} item={shape.item()} items={items} />;
  }
  if (shape.kind === 'object' && depth < deepestForm) {
    const members = membersIn(value);
    if (members ?? unset) return <ObjectField {...field} properties={shape.properties} members={members} />;
  }
  return <ScalarField {...field} />;
}

interface FormProps extends Place {
  properties: Property[];
  members: Members;
  onChange: (members: Members) => void;
}

/** A field for each property, and for each member that the schema does not name. */
export function SchemaForm({ properties, members, onChange, ...place }: FormProps) {
  const [shown, setShown] = useState(fieldsAtOnce);
  // An unnamed member's field stays while its text is replaced.
  const [extras] = useState(() => extrasOf(properties, members).map(({ name }) => name));
  const named = new Map([...extras.map((name): [string, Draft] => [name, '']), ...members]);
  const all = [...properties, ...extrasOf(properties, named)];
  if (all.length > fieldsAtOnce) all.sort((a, b) => Number(b.required) - Number(a.required));
  return (
    <div class="stack">
      {all.slice(0, shown).map(({ name, required, shape }) => (
        <ValueField
          key={name}
          label={name}
          shape={shape()}
          required={required}
          value={members.get(name)}
          onChange={(value) => onChange(withMember(members, name, value))}
          {...place}
        />
      ))}
      {all.length > shown && (
        <div class="row">
          <Button small onClick={() => setShown(shown + fieldsAtOnce)}>
            Show more fields
          </Button>
          <span class="muted small">{plural(all.length - shown, 'field')} not shown</span>
        </div>
      )}
    </div>
  );
}
