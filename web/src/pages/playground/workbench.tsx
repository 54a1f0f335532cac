import { useState } from 'preact/hooks';
import { call, type Question, type Tool } from '../../api';
import { proof } from '../../api/http';
import { href, serverHref } from '../../lib';
import {
  Button,
  DecisionBadge,
  Dialog,
  ErrorNotice,
  JsonView,
  KeyValues,
  Notice,
  RiskBadge,
  Untrusted,
  useCancellable,
} from '../../ui';
import { Editor } from './editor';
import { Result, type Answer } from './result';

const longDescription = 320;

/** An approval holds only for the same arguments, so the last ones outlast a visit to another page. */
let lastRun: { tool: string; json: string } | undefined;
proof.subscribe(() => (lastRun = undefined));

function MayHaveRun({ title, tool }: { title: string; tool: Tool }) {
  return (
    <Notice tone="neutral" title={title}>
      <p>
        The server may have acted on it already. <a href={href('/audit', { tool: tool.name })}>The audit log</a> says
        how it ended.
      </p>
    </Notice>
  );
}

function About({ tool }: { tool: Tool }) {
  const [whole, setWhole] = useState(false);
  const long = tool.description.length > longDescription || tool.description.split('\n').length > 4;
  return (
    <div class="stack tight">
      <div class="row">
        <h2>
          <Untrusted text={tool.name} />
        </h2>
        <RiskBadge value={tool.risk} />
        <DecisionBadge value={tool.decision} />
        {tool.conditional && <span class="muted small">depends on the arguments</span>}
        <a class="playground-server wide-only" href={serverHref(tool.server)}>
          View server
        </a>
      </div>
      <div class="muted">
        <Untrusted text={tool.description} multiline clamp={long && !whole ? 3 : undefined} />
      </div>
      {long && (
        <div>
          <button type="button" class="link-button" aria-expanded={whole} onClick={() => setWhole(!whole)}>
            {whole ? 'Show less' : 'Show the whole description'}
          </button>
        </div>
      )}
    </div>
  );
}

interface Asked {
  question: Question;
  json: string;
}

function OwnApproval({ tool, question, json, onChoose }: Asked & { tool: Tool; onChoose: (choice: string) => void }) {
  const labels = new Map([
    ['no', 'Do not run'],
    ['server', 'Always for this server'],
    ['tool', 'Always for this tool'],
    ['once', 'Run once'],
  ]);
  const buttons = [...labels]
    .filter(([choice]) => question.choices.includes(choice))
    .map(([choice, label]) => (
      <Button key={choice} variant={choice === 'once' ? 'primary' : 'default'} onClick={() => onChoose(choice)}>
        {label}
      </Button>
    ));
  return (
    <Dialog title="Approve this call?" size="wide" onClose={() => onChoose('no')} footer={buttons}>
      <KeyValues
        items={[
          ['Tool', tool.name],
          ['Risk', <RiskBadge value={tool.risk} />],
        ]}
      />
      <JsonView text={json} label="Arguments" />
      {question.choices.includes('tool') && (
        <p class="muted">“Always” holds for your calls from every host, until you remove it in Permissions.</p>
      )}
    </Dialog>
  );
}

/** One tool: what it is, its arguments, and what became of the last run. `onConsent` follows an "always". */
export function Workbench({ tool, onConsent }: { tool: Tool; onConsent: () => void }) {
  const [last, setLast] = useState<Answer | Asked | 'cancelled'>();
  const callTool = async (signal: AbortSignal, json: string, choice?: string) => {
    setLast(undefined);
    lastRun = { tool: tool.name, json };
    signal.addEventListener('abort', () => setLast('cancelled'));
    const began = performance.now();
    const request = { name: tool.name, arguments: json, approval: { interactive: true, choice }, withMessages: true };
    const response = await call('GatewayService/CallTool', request, signal);
    setLast(response.question ? { question: response.question, json } : { response, ms: performance.now() - began });
    if (choice === 'tool' || choice === 'server') onConsent();
  };
  const running = useCancellable(callTool, { goesOn: true });
  const settled = typeof last === 'object' ? last : undefined;
  const answer = settled && 'response' in settled ? settled : undefined;
  return (
    <>
      <About tool={tool} />
      <Editor
        definition={tool.definition}
        initial={lastRun?.tool === tool.name ? lastRun.json : undefined}
        busy={running.busy}
        onRun={running.run}
        onCancel={running.cancel}
      />
      <ErrorNotice error={running.error} />
      <span class="visually-hidden" role="status">
        {running.busy ? 'Running' : answer && `Outcome: ${answer.response.outcome}`}
      </span>
      {last === 'cancelled' && <MayHaveRun title="You cancelled the call" tool={tool} />}
      {running.error?.code === 'unreachable' && <MayHaveRun title="No answer came" tool={tool} />}
      {answer && <Result {...answer} />}
      {settled && 'question' in settled && (
        <OwnApproval tool={tool} {...settled} onChoose={(choice) => running.run(settled.json, choice)} />
      )}
    </>
  );
}
