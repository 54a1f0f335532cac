import { isJson } from '../../lib';
import { JsonView, Table, Untrusted } from '../../ui';

// A definition is the server's own JSON, so any part may be missing or of another type.
type Fields = Partial<Record<string, unknown>>;
const fieldsOf = (value: unknown): Fields => (typeof value === 'object' && value !== null ? value : {});
const textOf = (value: unknown) => (typeof value === 'string' ? value : '');
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const parse = (definition: string) => fieldsOf(isJson(definition) ? JSON.parse(definition) : undefined);

export const descriptionIn = (definition: string) => textOf(parse(definition).description);

interface Argument {
  name: string;
  type: string;
  required: boolean;
  description: string;
}

/** Those of a prompt, or the top level of a tool's schema. */
function argumentsIn(definition: string): Argument[] {
  const whole = parse(definition);
  const schema = fieldsOf(whole.inputSchema);
  const ofTool = Object.entries(fieldsOf(schema.properties)).map(([name, value]) => ({
    ...fieldsOf(value),
    name,
    required: listOf(schema.required).includes(name),
  }));
  return [...ofTool, ...listOf(whole.arguments)].map(fieldsOf).map(({ name, type, required, description }) => ({
    name: textOf(name),
    type: [type].flat().map(textOf).join(' or '),
    required: required === true,
    description: textOf(description),
  }));
}

export function Definition({ text }: { text: string }) {
  const rows = argumentsIn(text);
  const described = rows.some(({ description }) => description);
  return (
    <>
      {rows.length > 0 && (
        <Table
          label="Arguments"
          rows={rows}
          rowKey={({ name }) => name}
          columns={[
            { header: 'Argument', width: '22%', cell: ({ name }) => <Untrusted text={name} mono /> },
            {
              header: 'Type',
              width: described ? '18%' : undefined,
              cell: ({ type, required }) => [type, required ? 'required' : 'optional'].filter(Boolean).join(', '),
            },
            described && {
              header: 'Description',
              cell: ({ description }) => description,
            },
          ]}
        />
      )}
      <details class="server-definition">
        <summary class="muted">Definition as JSON</summary>
        <JsonView text={text} label="Definition" />
      </details>
    </>
  );
}
