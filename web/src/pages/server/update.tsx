import { useState } from 'preact/hooks';
import { call, stream, type Change, type Input, type Plan, type RequestOf, type ServerStatus } from '../../api';
import { plural } from '../../lib';
import { Button, Dialog, ErrorNotice, Form, Notice, TextField, Untrusted, useAction, Warnings } from '../../ui';
import {
  answersFor,
  exactVersion,
  Focused,
  InputFields,
  planChanged,
  PlanView,
  Progress,
  ScriptsField,
  useRun,
  withNeeded,
  type Answers,
  type Report,
} from '../../ui/install';
import { ChangeList } from './difference';

interface DialogProps {
  server: ServerStatus;
  onClose: () => void;
}

type Request = RequestOf<'ServerService/UpdateServer'>;

interface Review {
  at: 'review';
  /** The one that made the plan. */
  request: Request;
  plan: Plan;
  question: string;
  changed: boolean;
}

type Stage = { at: 'form'; upToDate?: boolean } | Review | { at: 'done'; server: ServerStatus; changes: Change[] };

function Switched({ verb, server, changes, onClose }: DialogProps & { verb: string; changes: Change[] }) {
  const title = `${verb} from ${server.previousVersion} to ${server.version}, with ${plural(server.toolCount, 'tool')}`;
  return (
    <Focused label="Result">
      <Notice tone="success" title={<Untrusted text={title} />}>
        {changes.length ? 'These definitions differ, and are now pinned.' : 'Its definitions are the same.'}
      </Notice>
      <Warnings texts={server.warnings.map(({ message }) => message)} />
      <ChangeList changes={changes} />
      <div class="dialog-footer">
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Focused>
  );
}

export function UpdateDialog({ server, onClose }: DialogProps) {
  const [stage, setStage] = useState<Stage>({ at: 'form' });
  const [version, setVersion] = useState('');
  const [allowScripts, setAllowScripts] = useState(false);
  const [inputs, setInputs] = useState<Input[]>([]);
  const [answers, setAnswers] = useState<Answers>(new Map());
  const run = useRun();

  const onEnd = (request: Request, reviewed?: Plan) => (report?: Report) => {
    setInputs(withNeeded(inputs, report?.needed ?? []));
    if (!report || report.unchanged || report.needed.length) setStage({ at: 'form', upToDate: report?.unchanged });
    else if (reviewed && report.server) setStage({ at: 'done', server: report.server, changes: report.changes });
    else if (report.plan) {
      const changed = reviewed !== undefined && reviewed.id !== report.plan.id;
      setStage({ at: 'review', request, plan: report.plan, question: report.question, changed });
    }
  };

  const check = () => {
    const choices = { inputs: answersFor(inputs, answers), interactive: true };
    const request = { name: server.name, version: version.trim(), allowScripts, choices };
    run.start((signal) => stream('ServerService/UpdateServer', { ...request, dryRun: true }, signal), onEnd(request));
  };

  // The plan is approved only in answer to the hub's question. Approving it sooner would keep that from being asked.
  const confirm = ({ request, plan, question }: Review) => {
    const choices = { ...request.choices, approvedPlan: question ? plan.id : '', expectedPlan: plan.id };
    const version = exactVersion(plan) ?? request.version;
    const open = (signal: AbortSignal) =>
      stream('ServerService/UpdateServer', { ...request, version, choices }, signal);
    run.start(open, onEnd(request, plan));
  };

  const review = ({ request, plan, question, changed }: Review, onConfirm: () => void) => (
    <Focused label={question ? 'Question' : changed ? 'Changed plan' : 'Review'}>
      {changed && <Warnings texts={[planChanged]} />}
      <p class="muted">It switches once the new version has listed its tools. Calls in flight finish on the old one.</p>
      <PlanView plan={plan} allowScripts={request.allowScripts} />
      {question && (
        <Notice tone="warning" title={<Untrusted text={question} />}>
          Its stored credentials would go there.
        </Notice>
      )}
      {run.busy && <Progress steps={run.report.steps} />}
      <div class="dialog-footer">
        <Button onClick={run.busy ? run.cancel : onClose}>Cancel</Button>
        <Button key={question} variant={question ? 'danger' : 'primary'} busy={run.busy} onClick={onConfirm}>
          {question ? 'Update anyway' : 'Update'}
        </Button>
      </div>
    </Focused>
  );

  return (
    <Dialog title={`Update ${server.name}`} size={stage.at === 'form' ? 'normal' : 'wide'} onClose={onClose}>
      {stage.at === 'done' && <Switched verb="Updated" {...stage} onClose={onClose} />}
      {stage.at === 'review' && review(stage, () => confirm(stage))}
      {stage.at === 'form' && (
        <Form onSubmit={check}>
          <TextField
            label="Version"
            placeholder="The newest"
            help={server.version && `It is at ${server.version}.`}
            value={version}
            onChange={setVersion}
          />
          <InputFields inputs={inputs} answers={answers} onChange={setAnswers} />
          {server.confinement !== 'remote' && <ScriptsField checked={allowScripts} onChange={setAllowScripts} />}
          {stage.upToDate && !run.busy && (
            <Focused label="Outcome">
              <Notice tone="success">It is up to date.</Notice>
            </Focused>
          )}
          <ErrorNotice error={run.error} />
          <div class="dialog-footer">
            <Button onClick={onClose}>Cancel</Button>
            <Button type="submit" variant="primary" busy={run.busy}>
              Check for an update
            </Button>
          </div>
        </Form>
      )}
    </Dialog>
  );
}

export function RollBackDialog({ server, onClose }: DialogProps) {
  const [result, setResult] = useState<{ server: ServerStatus; changes: Change[] }>();
  const rollBack = useAction(async () => {
    setResult({ server, ...(await call('ServerService/RollBackServer', { name: server.name })) });
  });
  return (
    <Dialog title={`Roll back ${server.name}`} size={result?.changes.length ? 'wide' : 'normal'} onClose={onClose}>
      {result ? (
        <Switched verb="Rolled back" {...result} onClose={onClose} />
      ) : (
        <>
          <p>
            This brings back <Untrusted text={server.previousVersion} /> with its inputs and grants. The server’s data
            and settings stay as they are.
          </p>
          <ErrorNotice error={rollBack.error} />
          <div class="dialog-footer">
            <Button onClick={onClose}>Cancel</Button>
            <Button variant="primary" busy={rollBack.busy} onClick={() => rollBack.run()}>
              Roll back
            </Button>
          </div>
        </>
      )}
    </Dialog>
  );
}
