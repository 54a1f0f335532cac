import type { ComponentChildren } from 'preact';
import { Checkbox, riskClasses, Segmented, TextArea, TextField } from '../../ui';
import { NameField } from './choices';
import { entriesOf, kinds, lists, type Draft, type ListName } from './rules';

const kindsOfData = ['keys', 'email', 'phone', 'card'];

interface RuleFieldsProps {
  draft: Draft;
  onChange: (changes: Partial<Draft>) => void;
}

function Group({ title, help, children }: { title: string; help: string; children: ComponentChildren }) {
  return (
    <fieldset class="permissions-group stack">
      <legend>
        <h2>{title}</h2>
        <p class="muted small">{help}</p>
      </legend>
      {children}
    </fieldset>
  );
}

/** Every field of a rule but its lifetime. Those of another kind keep their text, and are left out of the rule. */
export function RuleFields({ draft, onChange }: RuleFieldsProps) {
  const bind = (key: keyof Draft) => ({ value: draft[key], onChange: (value: string) => onChange({ [key]: value }) });
  const list = (name: ListName, help?: string) =>
    lists[name].lines ? (
      <TextArea label={lists[name].label} help={help} mono rows={2} {...bind(name)} />
    ) : (
      <TextField label={lists[name].label} help={help} {...bind(name)} />
    );
  const boxes = (name: ListName, words: string[]) => {
    const chosen = entriesOf(name, draft[name]);
    const toggle = (word: string, on: boolean) =>
      onChange({ [name]: words.filter((each) => (each === word ? on : chosen.includes(each))).join(', ') });
    return (
      <fieldset class="permissions-boxes">
        <legend class="field-label">{lists[name].label}</legend>
        {words.map((word) => (
          <Checkbox key={word} label={word} checked={chosen.includes(word)} onChange={(on) => toggle(word, on)} />
        ))}
      </fieldset>
    );
  };

  return (
    <>
      <div class="stack tight">
        <Segmented label="Kind" options={kinds} {...bind('kind')} />
        <p class="muted small">{kinds.find(({ id }) => id === draft.kind)?.help}</p>
      </div>
      <NameField label="Target" help="A server, SERVER__TOOL, or a glob such as files__write_*" {...bind('target')} />
      {draft.kind === 'ask' && list('approvers', 'Groups. Then only a member other than the caller may approve.')}
      {draft.kind === 'limit' && <TextField label="Rate" mono help="Such as 100/1h" {...bind('rate')} />}
      {draft.kind === 'once' && (
        <>
          <TextField label="Within" mono help="How long a repeat counts as one, such as 30d" {...bind('within')} />
          {list('keys', 'The arguments that make two calls the same. Empty for all.')}
        </>
      )}
      {draft.kind === 'redact' && (
        <>
          {list('fields', 'Key paths such as customer.address, with commas between')}
          {list('patterns', 'One RE2 pattern on each line')}
          {boxes('kinds', kindsOfData)}
        </>
      )}
      <Group title="For whom" help="Names with commas between. Empty means everyone.">
        <div class="columns permissions-pair">
          {list('users')}
          {list('groups')}
          {list('exceptUsers')}
          {list('exceptGroups')}
        </div>
        {list('clients', 'Names of tokens, such as cursor or cli')}
      </Group>
      <Group title="Which calls" help="Empty means all that the target covers.">
        {boxes('risks', riskClasses)}
        {list('when', 'One on each line, such as amount > 100. All must hold.')}
        {list('unless', 'Such as path under /srv/docs, or requesterId == $user')}
        {list('resources', 'One glob of URIs on each line. The rule is then for no tool.')}
      </Group>
    </>
  );
}
