import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import { prettyJson, useLatest } from '../../lib';
import { Button, Card, Notice, Segmented, TextArea } from '../../ui';
import { isComplete, isWellFormed, jsonFault, newMembers, toJson, type Members } from './draft';
import { membersOf } from './json-parts';
import { SchemaForm, type Checks } from './schema-form';
import { argumentsOf } from './shape';

const modes = [
  { id: 'form', label: 'Form' },
  { id: 'json', label: 'JSON' },
] as const;

const orEmpty = (text: string) => text.trim() || '{}';

const faultOfText = (text: string) =>
  jsonFault(orEmpty(text)) ?? (membersOf(orEmpty(text)) ? undefined : 'Write one object, with no key twice.');

interface EditorProps {
  definition: string;
  /** JSON to begin with. */
  initial: string | undefined;
  busy: boolean;
  onRun: (json: string) => void;
  onCancel: () => void;
}

/** A tool's arguments, as a form or as JSON, and the button that runs it. */
export function Editor({ definition, initial, busy, onRun, onCancel }: EditorProps) {
  const properties = useMemo(() => argumentsOf(definition), [definition]);
  /** The form's members, or the JSON mode's text. */
  const [draft, setDraft] = useState<Members | string>(() => membersOf(initial) ?? newMembers(properties));
  const [objection, setObjection] = useState<{ checks: Checks }>({ checks: 'none' });
  const form = useRef<HTMLFormElement>(null);

  /** The arguments, or else undefined and the faults show. */
  const read = (checks: Checks): string | undefined => {
    const sound =
      typeof draft === 'string'
        ? !faultOfText(draft)
        : isWellFormed(draft) && (checks !== 'all' || isComplete(properties, draft));
    setObjection({ checks: sound ? 'none' : checks });
    if (!sound) return undefined;
    return typeof draft === 'string' ? orEmpty(draft) : toJson(draft);
  };
  const run = () => {
    const json = busy ? undefined : read('all');
    if (json) onRun(json);
  };
  const changeMode = (mode: 'form' | 'json') => {
    const json = read('syntax');
    if (json) setDraft(mode === 'json' ? prettyJson(json) : (membersOf(json) ?? json));
  };

  // A fault may lie where no field shows it: past the fields that are drawn, or within a value that is edited as JSON.
  const [unmarked, setUnmarked] = useState(false);
  useEffect(() => {
    const marked = form.current?.querySelector<HTMLElement>('[aria-invalid=true], [data-invalid] > footer button');
    marked?.focus();
    setUnmarked(objection.checks !== 'none' && !marked);
  }, [objection]);

  const cancel = () => {
    form.current?.querySelector<HTMLElement>('.playground-run button')?.focus();
    onCancel();
  };

  const latestRun = useLatest(run);
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey) || event.repeat) return;
      if (event.target instanceof Element && event.target.closest('dialog, a')) return;
      event.preventDefault();
      latestRun.current();
    };
    addEventListener('keydown', onKeyDown);
    return () => removeEventListener('keydown', onKeyDown);
  }, [latestRun]);

  const { checks } = objection;
  return (
    <Card
      title="Arguments"
      actions={
        <Segmented
          label="Edit as"
          options={modes}
          value={typeof draft === 'string' ? 'json' : 'form'}
          onChange={changeMode}
        />
      }
    >
      <form class="stack playground-form" ref={form} noValidate onSubmit={(event) => event.preventDefault()}>
        {typeof draft === 'string' ? (
          <TextArea
            label="Arguments as JSON"
            hideLabel
            mono
            rows={8}
            value={draft}
            onChange={setDraft}
            error={checks === 'none' ? undefined : faultOfText(draft)}
          />
        ) : properties.length || draft.size ? (
          <SchemaForm properties={properties} members={draft} onChange={setDraft} depth={0} checks={checks} />
        ) : (
          <p class="muted">This tool names no arguments. To send some anyway, switch to JSON.</p>
        )}
        {unmarked && (
          <Notice tone="danger" title="A value is missing or malformed">
            It is among the fields that are not shown, or within a value that is written as JSON.
          </Notice>
        )}
        <div class="row playground-run">
          <Button variant="primary" icon="play" busy={busy} onClick={run} aria-keyshortcuts="Control+Enter Meta+Enter">
            Run
          </Button>
          {busy ? <Button onClick={cancel}>Cancel</Button> : <span class="muted small wide-only">Ctrl+Enter</span>}
        </div>
      </form>
    </Card>
  );
}
