import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Plan } from '../../api';
import { shellLine } from '../../lib';
import { Badge } from '../badge';
import { Warnings } from '../feedback';
import { Icon } from '../icon';
import { KeyValues } from '../layout';
import { Untrusted } from '../text';
import { networkText } from './grants';

/** Nothing if there are none, so that `KeyValues` leaves the pair out. */
export const monoLines = (lines: string[]) =>
  lines.length > 0 &&
  lines.map((line, at) => (
    <div key={at}>
      <Untrusted text={line.replaceAll('\n', '\\n')} mono multiline />
    </div>
  ));

const pairs = (values: Record<string, string>, between: string) =>
  monoLines(
    Object.entries(values)
      .map((pair) => pair.join(between))
      .sort(),
  );

export const planChanged = 'The plan has changed since you read it. This is the new one.';

/** What would be fetched and run. */
export function PlanView({ plan, allowScripts }: { plan: Plan; allowScripts?: boolean }) {
  const { kind, command, grants } = plan;
  const runs = command.length
    ? monoLines([shellLine(command)])
    : kind === 'mcpb' && 'What the bundle’s own manifest says';
  const sandbox = grants?.sandbox ? <Badge tone="success">on</Badge> : <Badge tone="danger">none: all rights</Badge>;
  return (
    <>
      <div class="card install-plan" role="group" aria-label="Plan">
        <KeyValues
          items={[
            ['Name', plan.name],
            ['Publisher', plan.publisher],
            ['Package', plan.package && monoLines([`${kind}:${plan.package} ${plan.version}`])],
            ['Pinned to', plan.integrity && monoLines([plan.integrity])],
            ['Extras', plan.extras],
            ['Python', plan.python],
            ['Install scripts', allowScripts && <Badge tone="warning">allowed</Badge>],
            ['Runs', runs],
            ['Environment', pairs(plan.environment, '=')],
            ['Connects to', plan.url && monoLines([plan.url])],
            ['Headers', pairs(plan.headers, ': ')],
            ['May read', monoLines(grants?.read ?? [])],
            ['May write', monoLines(grants?.write ?? [])],
            ['Network', kind !== 'remote' && networkText(grants?.net ?? '')],
            ['Sandbox', kind !== 'remote' && kind !== 'oci' && sandbox],
          ]}
        />
      </div>
      <Warnings texts={plan.warnings} />
    </>
  );
}

/** The last step is the one that is going on. */
export function Progress({ steps }: { steps: string[] }) {
  const shown = steps.length ? steps : ['Preparing'];
  return (
    <div class="install-progress" role="log" aria-label="Progress">
      {shown.map((step, at) => (
        <div key={at}>
          {at === shown.length - 1 ? <span class="spinner" /> : <Icon name="check" size={14} />}
          <Untrusted text={step} />
        </div>
      ))}
    </div>
  );
}

/** Takes the focus when it appears, since what had it is gone or is far from it. */
export function Focused({ label, children }: { label: string; children: ComponentChildren }) {
  const ref = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => ref.current?.focus(), [label]);
  return (
    <div ref={ref} class="stack install-focused" role="group" aria-label={label} tabIndex={-1}>
      {children}
    </div>
  );
}
