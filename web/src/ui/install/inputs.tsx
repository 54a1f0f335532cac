import { useState } from 'preact/hooks';
import type { Input } from '../../api';
import { Button } from '../button';
import { Checkbox, Select, TextField } from '../fields';
import { revealPlain } from '../text';

/** What was typed for each input, by its name. */
export type Answers = ReadonlyMap<string, string[]>;

/** An empty field is left out, so that the manifest's default holds. */
export const answersFor = (inputs: Input[], answers: Answers) =>
  inputs.flatMap(({ name, format }) =>
    (answers.get(name) ?? [])
      .map((value) => ({ key: name, value: format === 'filepath' ? value.trim() : value }))
      .filter(({ value }) => value),
  );

export const withNeeded = (inputs: Input[], needed: Input[]) => [
  ...inputs,
  ...needed.filter(({ name }) => !inputs.some((input) => input.name === name)),
];

function helpFor({ description, secret, format }: Input): string {
  const note = secret
    ? 'Stored encrypted, and never shown again.'
    : format === 'filepath' && 'A path on the hub’s machine.';
  return [note && description ? description.replace(/\.?\s*$/, '.') : description, note].filter(Boolean).join(' ');
}

interface InputProps {
  input: Input;
  values: string[];
  onChange: (values: string[]) => void;
}

function InputField({ input, values, onChange }: InputProps) {
  const { name, required, secret, defaultValue, format } = input;
  const [added, setAdded] = useState(false);
  const choices = input.choices.length || format !== 'boolean' ? input.choices : ['true', 'false'];
  const unset = defaultValue ? `Default: ${defaultValue}` : required ? 'Choose…' : 'Not set';
  const fields = values.map((value, at) => {
    const field = {
      label: at ? `${name} ${at + 1}` : name,
      hideLabel: at > 0,
      required: required && at === 0,
      help: at === values.length - 1 ? helpFor(input) : undefined,
      value,
      onChange: (text: string) => onChange(values.map((other, index) => (index === at ? text : other))),
    };
    if (choices.length) return <Select key={at} {...field} options={[{ value: '', label: unset }, ...choices]} />;
    return (
      <TextField
        key={at}
        {...field}
        type={secret ? 'password' : format === 'number' ? 'number' : 'text'}
        step={format === 'number' ? 'any' : undefined}
        autocomplete={secret ? 'new-password' : 'off'}
        mono={format === 'filepath'}
        placeholder={revealPlain(defaultValue)}
      />
    );
  });
  return (
    <div
      class="stack tight"
      ref={(element) => {
        if (!added || !element) return;
        [...element.querySelectorAll<HTMLElement>('.input')].at(-1)?.focus();
        setAdded(false);
      }}
    >
      {fields}
      {input.multiple && (
        <div>
          <Button
            small
            icon="plus"
            label={`Add another ${revealPlain(name)}`}
            onClick={() => {
              onChange([...values, '']);
              setAdded(true);
            }}
          >
            Add another
          </Button>
        </div>
      )}
    </div>
  );
}

interface InputsProps {
  inputs: Input[];
  answers: Answers;
  onChange: (answers: Answers) => void;
}

/** A field for each of a manifest's inputs, the required ones first. */
export function InputFields({ inputs, answers, onChange }: InputsProps) {
  return (
    <>
      {[...inputs]
        .sort((a, b) => Number(b.required) - Number(a.required))
        .map((input) => (
          <InputField
            key={input.name}
            input={input}
            values={answers.get(input.name) ?? ['']}
            onChange={(values) => onChange(new Map(answers).set(input.name, values))}
          />
        ))}
    </>
  );
}

export function ScriptsField(props: { checked: boolean; onChange: (checked: boolean) => void }) {
  return (
    <Checkbox
      label="Allow install scripts"
      help="Runs the scripts and builds of the package and its dependencies."
      {...props}
    />
  );
}
