import { prettyJson } from '../../lib';
import { Checkbox, Select, TextArea, TextField, Untrusted } from '../../ui';
import { isNumber, isTyped, toJson, type Draft } from './draft';
import { stringIn } from './json-parts';
import type { Shape } from './shape';

export interface FieldProps {
  label: string;
  shape: Shape;
  value: Draft | undefined;
  required: boolean;
  error?: string;
  onChange: (value: Draft | undefined) => void;
}

const examples = new Map([
  ['date', 'YYYY-MM-DD'],
  ['time', 'HH:MM:SSZ'],
  ['date-time', 'YYYY-MM-DDTHH:MM:SSZ'],
  ['duration', 'PT30M'],
  ['email', 'name@example.com'],
  ['hostname', 'example.com'],
  ['ipv4', '192.0.2.1'],
  ['ipv6', '2001:db8::1'],
  ['uri', 'https://example.com/'],
  ['uuid', '00000000-0000-0000-0000-000000000000'],
]);

const cut = (text: string, most: number) => (text.length > most ? `${text.slice(0, most)}…` : text);

export function Help({ shape, label }: { shape: Shape; label: string }) {
  // Schema generators make a title of each name.
  const plain = (text: string) => text.toLowerCase().replace(/[ _-]/g, '');
  const title = plain(shape.title) === plain(label) ? '' : shape.title;
  const words = [title, shape.description].filter(Boolean).join(': ');
  const facts = [
    !['string', 'array', 'object'].includes(shape.hint) && shape.hint,
    shape.default && `default ${shape.default}`,
  ].filter(Boolean);
  return (
    <>
      {words && (
        <p>
          <Untrusted text={cut(words, 2000)} />
        </p>
      )}
      {facts.length > 0 && (
        <p class="playground-facts">
          <Untrusted text={cut(facts.join(' · '), 400)} />
        </p>
      )}
    </>
  );
}

function Control({ label, shape, value, required, error, onChange }: FieldProps) {
  const field = { label, required, error, help: <Help shape={shape} label={label} /> };
  const json = typeof value === 'string' ? value : undefined;

  if (shape.kind === 'choice' && (value === undefined || json !== undefined)) {
    const listed = shape.choices.map((choice) => ({ value: choice.json, label: choice.label }));
    if (shape.nullable && !listed.some((choice) => choice.value === 'null'))
      listed.push({ value: 'null', label: 'null' });
    const options = [{ value: '', label: required ? 'Choose…' : 'Not set' }, ...listed];
    return (
      <Select {...field} options={options} value={json ?? ''} onChange={(chosen) => onChange(chosen || undefined)} />
    );
  }
  if (shape.nullable && json === 'null') return <TextField {...field} disabled value="null" onChange={onChange} />;

  const text = stringIn(json);
  if (shape.kind === 'string' && (value === undefined || text !== undefined)) {
    const example = examples.get(shape.format);
    const Input = example && !text?.includes('\n') ? TextField : TextArea;
    return (
      <Input
        {...field}
        {...(Input === TextArea && { rows: 1 })}
        placeholder={text === '' ? 'Empty text' : example}
        value={text ?? ''}
        // Leaving out a required text is never right, but an empty one may be, as for a file's content.
        onChange={(typed) => onChange(typed || required ? JSON.stringify(typed) : undefined)}
      />
    );
  }

  const written = isTyped(value) ? value.text : prettyJson(toJson(value ?? ''));
  // A field of type number would round what it is given.
  if (shape.kind === 'number' && (isTyped(value) ? value.as === 'number' : !written || isNumber(written)))
    return (
      <TextField
        {...field}
        mono
        value={written}
        onChange={(typed) => onChange(typed ? { as: 'number', text: typed } : undefined)}
      />
    );
  return (
    <TextArea
      {...field}
      mono
      rows={2}
      placeholder="JSON"
      value={written}
      onChange={(typed) => onChange(typed ? { as: 'json', text: typed } : undefined)}
    />
  );
}

export function NullSwitch({ label, shape, value, onChange }: FieldProps) {
  if (!shape.nullable || shape.kind === 'choice') return null;
  return (
    <div class="playground-null small muted">
      <Checkbox
        label={`Send ${label} as null`}
        checked={value === 'null'}
        onChange={(on) => onChange(on ? 'null' : undefined)}
      />
    </div>
  );
}

/** One control. A value that the schema's own control cannot hold is edited as JSON, so that nothing is lost. */
export function ScalarField(props: FieldProps) {
  return (
    <div class={`stack tight playground-${props.shape.kind}-field`}>
      <Control {...props} />
      <NullSwitch {...props} />
    </div>
  );
}
