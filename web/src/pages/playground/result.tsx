import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { CallToolResponse } from '../../api';
import { formatDuration, href } from '../../lib';
import { Card, JsonView, LinkButton, Notice, OutcomeBadge, Tabs, Untrusted, type Tone } from '../../ui';
import { Content, RpcError } from './content';
import { membersOf, textAt } from './json-parts';

export interface Answer {
  response: CallToolResponse;
  /** As the browser saw it. */
  ms: number;
}

const notices = new Map<string, [Tone, string]>([
  ['error', ['danger', 'The call ended with an error']],
  ['refused', ['warning', 'The hub refused this call']],
  ['duplicate', ['info', 'This is a repeat, and was not run again']],
  ['unknown', ['warning', 'It is not known whether the server carried this out']],
]);

function Rendered({ response: { outcome, result, messages } }: { response: CallToolResponse }) {
  if (!result) return <RpcError response={messages.at(-1)} />;
  if (outcome === 'pending')
    return (
      <Notice title="This call waits for approval">
        <p>
          It has not run. Once it is approved, run it again with the same arguments.{' '}
          <a href={href('/approvals')}>Open Approvals</a>
        </p>
      </Notice>
    );
  const [tone, title] = notices.get(outcome) ?? [];
  return (
    <>
      {title && <Notice tone={tone} title={title} />}
      <Content result={result} />
    </>
  );
}

function Message({ json, sent }: { json: string; sent: boolean }) {
  const method = useMemo(() => textAt(membersOf(json), 'method'), [json]);
  const name = sent ? 'Request' : method ? 'Notification' : 'Response';
  return (
    <div class="stack tight">
      <div class="row">
        <h3>{name}</h3>
        <span class="muted">
          <Untrusted text={method} mono />
        </span>
      </div>
      <JsonView text={json} label={name} />
    </div>
  );
}

export function Result({ response, ms }: Answer) {
  const [tab, setTab] = useState<'result' | 'messages'>('result');
  const top = useRef<HTMLDivElement>(null);
  useEffect(() => top.current?.scrollIntoView({ block: 'nearest' }), []);
  // The form above renders at each key, and a result may be megabytes.
  const panel = useMemo(
    () =>
      tab === 'result' ? (
        <Rendered response={response} />
      ) : (
        response.messages.map((json, index) => <Message key={index} json={json} sent={index === 0} />)
      ),
    [tab, response],
  );
  const facts = (
    <div class="row playground-outcome" ref={top}>
      <OutcomeBadge value={response.outcome} />
      <span class="muted numeric">{formatDuration(ms)}</span>
      {response.call && (
        <LinkButton small href={href('/audit', { call: response.call })} icon="list">
          Audit record
        </LinkButton>
      )}
    </div>
  );
  const tabs = [
    { id: 'result', label: 'Content' },
    { id: 'messages', label: 'Messages', count: response.messages.length },
  ] as const;
  return (
    <Card title="Result" actions={facts}>
      <Tabs label="Views of the result" tabs={tabs} value={tab} onChange={setTab}>
        {panel}
      </Tabs>
    </Card>
  );
}
