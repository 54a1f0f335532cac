import { useEffect, useRef, useState } from 'preact/hooks';
import { ApiError, call, toApiError, useLoad, type Rule } from '../../api';
import { formatTime, href, navigate, useDebounced } from '../../lib';
import {
  Button,
  Card,
  Checkbox,
  CodeBlock,
  EmptyState,
  ErrorNotice,
  LinkButton,
  Notice,
  PageHeader,
  Skeleton,
  TextField,
  toast,
  Untrusted,
  useAction,
} from '../../ui';
import type { Callers } from './choices';
import { Preview } from './preview';
import { RuleFields } from './rule-form';
import { draftOf, missingFrom, ruleOf } from './rules';

export const rulesHref = href('/permissions', { tab: 'rules' });

interface EditorProps {
  /** None for a new rule. */
  original?: Rule;
  firstTarget: string;
  rules: Rule[];
  callers: Callers;
  onChanged: () => void;
}

const timeLeft = (expires: string) => `${Math.max(1, Date.parse(expires) - Date.now())}ms`;

/** The new rule comes first, so that there is no moment with neither, and a refusal leaves the old one in force. */
async function store(rule: Rule, lifetime: string, replaces?: Rule): Promise<void> {
  const added = await call('RuleService/AddRule', { rule, lifetime });
  if (!replaces || replaces.id === added.rule?.id) return;
  await call('RuleService/RemoveRule', { id: replaces.id }).catch((thrown: unknown) => {
    const { code, message } = toApiError(thrown);
    if (code === 'not-found') return;
    throw new ApiError(code, 'the new rule is saved, but the old one is still in force', message, 'save again');
  });
}

/** Of the rules with one text, the hub keeps one that expires and one that does not. */
function Duplicate({ stored, shown }: { stored: Rule; shown: Rule }) {
  if (!shown.expires) return stored.expires ? null : <Notice>The hub has this rule already.</Notice>;
  return (
    <Notice tone="warning" title="The hub has this rule already">
      <p>
        {stored.expires
          ? `It expires ${formatTime(stored.expires)}. Saving gives it the new expiry instead.`
          : 'It never expires, so it stays in force when this one ends.'}
      </p>
    </Notice>
  );
}

export function RuleEditor({ original, firstTarget, rules, callers, onChanged }: EditorProps) {
  const [draft, setDraft] = useState(() => draftOf(original ?? { target: firstTarget }));
  const [keptExpiry, setKeptExpiry] = useState(original?.expires ?? '');
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => form.current?.querySelector<HTMLElement>(':checked')?.focus(), []);

  const rule = ruleOf(draft, original);
  const missing = missingFrom(rule);
  const lifetime = () => (keptExpiry ? timeLeft(keptExpiry) : draft.lifetime.trim());
  const key = missing ? null : JSON.stringify([rule, keptExpiry, draft.lifetime]);
  const settled = useDebounced(key, 300) === key;
  const check = useLoad(settled ? key : null, (signal) =>
    call('RuleService/AddRule', { rule, lifetime: lifetime(), dryRun: true }, signal),
  );
  // The last preview stays, dimmed, while the next is on its way. Only that of the present form can be saved.
  const last = useRef(check.data);
  if (check.data || check.error || missing) last.current = check.data;
  const { rule: shown, warnings = [] } = last.current ?? {};
  const previewed = check.data?.rule;

  const save = useAction(async () => {
    if (!previewed) return;
    await store(previewed, lifetime(), original).finally(onChanged);
    toast('Saved the rule');
    if (form.current) navigate(rulesHref, { replace: true });
  });
  const duplicates = rules.filter(({ id, text }) => text === shown?.text && id !== original?.id);

  return (
    <>
      <PageHeader
        title={original ? 'Edit rule' : 'New rule'}
        description="Nothing changes until you save."
        back={{ href: rulesHref, label: 'Rules' }}
      />
      <div class="permissions-editor">
        <form class="stack" aria-label="Rule" ref={form} onSubmit={(event) => event.preventDefault()}>
          <RuleFields draft={draft} onChange={(changes) => setDraft((before) => ({ ...before, ...changes }))} />
          {original?.expires && (
            <Checkbox
              label={`Keep its expiry, ${formatTime(original.expires)}`}
              checked={keptExpiry !== ''}
              onChange={(keep) => setKeptExpiry(keep ? original.expires : '')}
            />
          )}
          {!keptExpiry && (
            <TextField
              label="Expires after"
              help="Such as 8h or 30d. Empty for never."
              value={draft.lifetime}
              onChange={(text) => setDraft((before) => ({ ...before, lifetime: text }))}
            />
          )}
        </form>
        <div class="permissions-preview" aria-busy={!missing && !previewed && !check.error}>
          <Card title="Preview">
            {missing && (
              <EmptyState icon="shield" title={`${missing} to see what the rule would do`}>
                You will see whose access changes, and which recorded calls would have gone differently.
              </EmptyState>
            )}
            <ErrorNotice error={check.error} onRetry={check.error?.code === 'invalid' ? undefined : check.reload} />
            {!missing && !shown && !check.error && <Skeleton lines={2} />}
            {shown && <CodeBlock text={shown.text} label="Text of the rule" />}
            {shown?.expires && <p class="muted">It expires {formatTime(shown.expires)}.</p>}
            {shown && original && original.text !== shown.text && (
              <p class="muted">
                It replaces <Untrusted text={original.text} mono />
              </p>
            )}
            {shown && duplicates.map((stored) => <Duplicate key={stored.id} stored={stored} shown={shown} />)}
            {warnings.map((warning) => (
              <Notice key={warning} tone="warning" title={<Untrusted text={warning} />} />
            ))}
            <ErrorNotice error={save.error} />
            <div class="row permissions-buttons">
              <LinkButton href={rulesHref}>Cancel</LinkButton>
              <Button variant="primary" disabled={!previewed} busy={save.busy} onClick={() => save.run()}>
                Save rule
              </Button>
            </div>
          </Card>
          {shown && (
            <Preview
              key={[shown.target, ...shown.clients].join(' ')}
              rule={shown}
              replaces={original}
              callers={callers}
            />
          )}
        </div>
      </div>
    </>
  );
}
