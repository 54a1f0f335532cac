import { useState } from 'preact/hooks';
import { call, useLoad, useUser, type ExplainResponse, type ExplainResponse_Finding as Finding } from '../../api';
import { isJson, plural, useDebounced } from '../../lib';
import {
  Badge,
  DecisionBadge,
  Dialog,
  KeyValues,
  Loaded,
  Notice,
  RiskBadge,
  Select,
  TextArea,
  Untrusted,
} from '../../ui';
import { ClientSelect, NameField, type Callers } from './choices';
import type { Trial } from './rules';

export interface Question {
  name?: string;
  user?: string;
  client?: string;
}

// Given no client, Explain takes the caller's. No rule can name this one, so the answer is that of the grid.
const unnamedClient = '*';
const mostFindings = 100;

function Answer({ answer, present }: { answer: ExplainResponse; present?: ExplainResponse }) {
  const decision = (
    <div class="row">
      <DecisionBadge value={answer.decision} />
      {present && (
        <span class="muted">{present.decision === answer.decision ? 'as it is now' : `now ${present.decision}`}</span>
      )}
    </div>
  );
  const risk = (
    <div class="row">
      <RiskBadge value={answer.risk} />
      <span class="muted">
        <Untrusted text={answer.riskReason} />
      </span>
    </div>
  );
  const weightOf = ({ rule, applies }: Finding) => Number(applies) + Number(rule?.id === answer.rule);
  const findings = [...answer.rules].sort((a, b) => weightOf(b) - weightOf(a));
  return (
    <>
      {answer.invalid && (
        <Notice tone="warning" title="These arguments are refused before any rule sees them">
          <Untrusted text={answer.invalid} multiline />
        </Notice>
      )}
      <div class="card">
        <KeyValues
          items={[
            ['Decision', decision],
            ['Why', answer.reason],
            ['Risk', risk],
            ['Listed', answer.hidden && 'No. To this caller it looks unknown.'],
          ]}
        />
      </div>
      <h3>Rules that cover it</h3>
      {findings.length === 0 && <p class="muted">None, so the server’s default decides.</p>}
      <ul class="permissions-findings">
        {findings.slice(0, mostFindings).map(({ rule, applies, reason }) => (
          <li key={rule?.id}>
            <div class="stack tight grow">
              <Untrusted text={rule?.text ?? ''} mono />
              <span class="muted small">
                <Untrusted text={reason} />
              </span>
            </div>
            <Badge tone={applies ? 'info' : 'neutral'}>
              {rule?.id === answer.rule ? 'Decides' : applies ? 'Applies' : 'Does not apply'}
            </Badge>
          </li>
        ))}
      </ul>
      {findings.length > mostFindings && <p class="muted">And {plural(findings.length - mostFindings, 'other')}.</p>}
    </>
  );
}

interface ExplainProps {
  question: Question;
  callers: Callers;
  trial?: Trial;
  onClose: () => void;
}

/** What would become of one call, and why. It calls nothing. */
export function ExplainDialog({ question, callers, trial, onClose }: ExplainProps) {
  const me = useUser();
  const [form, setForm] = useState({
    name: '',
    client: '',
    ...question,
    user: question.user ?? me.user,
    arguments: '',
  });
  const bind = (key: keyof typeof form) => ({
    value: form[key],
    onChange: (value: string) => setForm((last) => ({ ...last, [key]: value })),
  });
  const asked = useDebounced(form, 300);
  const malformed = asked.arguments.trim() !== '' && !isJson(asked.arguments);
  const request = { ...asked, name: asked.name.trim(), client: asked.client || unnamedClient };
  const ready = request.name !== '' && !malformed;
  const query = useLoad(ready ? JSON.stringify([request, trial]) : null, (signal) =>
    Promise.all([
      call('RuleService/Explain', { ...request, ...trial }, signal),
      trial && call('RuleService/Explain', request, signal),
    ]),
  );

  return (
    <Dialog title={trial ? 'Explain a call with this rule' : 'Explain a call'} size="side" onClose={onClose}>
      <NameField label="Tool, prompt or resource" placeholder="files__write_file" {...bind('name')} />
      <div class="columns permissions-pair">
        {me.admin && <Select label="User" options={callers.users.map(({ name }) => name)} {...bind('user')} />}
        <ClientSelect clients={callers.clients} {...bind('client')} />
      </div>
      <TextArea
        label="Arguments"
        mono
        rows={3}
        help="Optional, as JSON. A condition on a missing argument takes the stricter outcome."
        error={malformed ? 'This is not JSON.' : undefined}
        {...bind('arguments')}
      />
      <section class="stack" aria-label="Answer" aria-live="polite">
        {ready && query.error?.code !== 'not-found' ? (
          <Loaded query={query}>{([answer, present]) => <Answer answer={answer} present={present} />}</Loaded>
        ) : (
          <Notice tone="neutral">
            <Untrusted
              text={query.error ? `Not found: ${query.error.message}.` : 'The answer shows here. Nothing is called.'}
            />
          </Notice>
        )}
      </section>
    </Dialog>
  );
}
