import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import {
  stream,
  type GetInfoResponse_Way as Way,
  type Input,
  type Plan,
  type RequestOf,
  type ServerStatus,
} from '../../api';
import { plural, serverHref } from '../../lib';
import { Button, ErrorNotice, Form, LinkButton, Notice, RiskCounts, TextField, Warnings } from '../../ui';
import {
  answersFor,
  exactVersion,
  Focused,
  InputFields,
  planChanged,
  PlanView,
  Progress,
  useRun,
  withNeeded,
  type Answers,
  type Report,
} from '../../ui/install';
import { defaultOptions, OptionFields, requestOf } from './options';

type Request = RequestOf<'ServerService/InstallServer'>;

interface Review {
  at: 'review';
  request: Request;
  plan: Plan;
  changed: boolean;
}

type Stage = { at: 'form'; note?: string } | Review | { at: 'done'; server: ServerStatus };

/** A bare package gets the plan's version. Updates look past that, but keep to a range or a tag, so those stay. */
function pinned(source: string, plan: Plan): string {
  const version = exactVersion(plan);
  return version && /^(npm:@?[^@]+|pypi:[^@=<>~!]+)$/.test(source) ? `${source}@${version}` : source;
}

function Installed({ server, onClose }: { server: ServerStatus; onClose: () => void }) {
  const asks = server.defaultDecision === 'ask-writes' && Object.keys(server.risks).some((risk) => risk !== 'read');
  return (
    <Focused label="Result">
      <Notice tone="success" title={`Installed ${server.name} with ${plural(server.toolCount, 'tool')}`}>
        {asks && 'Reading is allowed. Unless a rule says otherwise, the other tools ask a person first.'}
      </Notice>
      <RiskCounts risks={server.risks} />
      <Warnings texts={server.warnings.map(({ message }) => message)} />
      <div class="dialog-footer">
        <Button onClick={onClose}>Back to the catalog</Button>
        <LinkButton variant="primary" href={serverHref(server.name)}>
          Open {server.name}
        </LinkButton>
      </div>
    </Focused>
  );
}

interface InstallProps {
  source: string;
  registry?: string;
  /** Without one the hub chooses, and says which inputs it needs. */
  way?: Way;
  onClose: () => void;
  /** The top of the form. */
  children: ComponentChildren;
}

/** The form, then the plan, then the install. Whatever goes wrong leads back to the form as it was filled in. */
export function Install({ source, registry, way, onClose, children }: InstallProps) {
  const [stage, setStage] = useState<Stage>({ at: 'form' });
  const [name, setName] = useState('');
  const [answers, setAnswers] = useState<Answers>(new Map());
  const [options, setOptions] = useState(defaultOptions);
  const [asked, setAsked] = useState<{ by: string; inputs: Input[] }>();
  const run = useRun();
  const kind = way?.kind ?? '';
  const manifest = `${kind} ${source}`;
  const inputs = withNeeded(way?.inputs ?? [], asked?.by === manifest ? asked.inputs : []);

  const onEnd = (request: Request, confirmed: boolean, report?: Report) => {
    if (report?.needed.length) {
      // What was typed for one source is not offered to another.
      if (!way && asked?.by !== manifest) setAnswers(new Map());
      setAsked({ by: manifest, inputs: withNeeded(inputs, report.needed) });
      setStage({ at: 'form', note: 'The server needs more. Fill in the required fields.' });
    } else if (confirmed && report?.server) {
      setAnswers(new Map());
      setStage({ at: 'done', server: report.server });
    } else if (report?.plan) {
      setStage({ at: 'review', request, plan: report.plan, changed: confirmed });
    } else {
      setStage({ at: 'form', note: confirmed ? 'The install was cancelled.' : undefined });
    }
  };

  const review = () => {
    let request: Request = {};
    const open = (signal: AbortSignal) => {
      const { choices, ...rest } = requestOf(options, kind);
      const chosen = { ...choices, via: kind, registry, inputs: answersFor(inputs, answers), interactive: true };
      request = { ...rest, source, name: name.trim(), choices: chosen };
      return stream('ServerService/InstallServer', { ...request, dryRun: true }, signal);
    };
    setStage({ at: 'form' });
    run.start(open, (report) => onEnd(request, false, report));
  };

  /** The request is the one that made the plan, whatever was typed while that was being made. */
  const confirm = ({ request, plan }: Review) => {
    const choices = { ...request.choices, approvedPlan: plan.id, expectedPlan: plan.id };
    const source = pinned(request.source ?? '', plan);
    const open = (signal: AbortSignal) =>
      stream('ServerService/InstallServer', { ...request, source, choices }, signal);
    run.start(open, (report) => onEnd(request, true, report));
  };

  if (stage.at === 'done') return <Installed server={stage.server} onClose={onClose} />;
  if (stage.at === 'review')
    return (
      <Focused label={run.busy ? 'Installing' : 'Review'}>
        <h3>{run.busy ? `Installing ${stage.plan.name}` : 'This is what would run'}</h3>
        {stage.changed ? (
          <Warnings texts={[planChanged]} />
        ) : (
          <p class="muted">
            {run.busy ? 'Closing this cancels the install.' : 'None of the server’s code has run yet.'}
          </p>
        )}
        <PlanView plan={stage.plan} allowScripts={stage.request.allowScripts} />
        {run.busy && <Progress steps={run.report.steps} />}
        <div class="dialog-footer">
          <Button onClick={run.busy ? run.cancel : () => setStage({ at: 'form' })}>
            {run.busy ? 'Cancel' : 'Back'}
          </Button>
          <Button variant="primary" busy={run.busy} onClick={() => confirm(stage)}>
            Install
          </Button>
        </div>
      </Focused>
    );
  return (
    <Form label="Install" onSubmit={review}>
      {children}
      <InputFields inputs={inputs} answers={answers} onChange={setAnswers} />
      <TextField
        label="Name"
        placeholder="Made from the source"
        help="Its tools are named NAME__TOOL."
        value={name}
        onChange={setName}
      />
      <OptionFields kind={kind} value={options} onChange={setOptions} />
      {!run.busy && (run.error ?? stage.note) && (
        <Focused label="Outcome">
          {run.error ? <ErrorNotice error={run.error} /> : <Notice>{stage.note}</Notice>}
        </Focused>
      )}
      {run.busy && run.report.steps.length > 0 && <Progress steps={run.report.steps} />}
      <div class="dialog-footer">
        <Button onClick={run.busy ? run.cancel : onClose}>Cancel</Button>
        <Button type="submit" variant="primary" busy={run.busy}>
          Review the plan
        </Button>
      </div>
    </Form>
  );
}
