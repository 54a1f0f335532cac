import { useState } from 'preact/hooks';
import type { Change, Input, InstallServerResponse, Plan, ServerStatus } from '../../api';
import { useCancellable } from '../action';

/** What the hub has said during one call of InstallServer or UpdateServer. */
export interface Report {
  steps: string[];
  /** The next progress takes the place of the last step. */
  transient: boolean;
  changes: Change[];
  needed: Input[];
  question: string;
  unchanged: boolean;
  plan?: Plan;
  server?: ServerStatus;
}

type Open = (signal: AbortSignal) => AsyncIterable<InstallServerResponse>;

const blank: Report = { steps: [], transient: false, changes: [], needed: [], question: '', unchanged: false };
const mostSteps = 50;

function fold(report: Report, message: InstallServerResponse): Report {
  const { progress, transient, needed, question, unchanged } = message;
  if (progress) {
    const kept = report.transient ? report.steps.slice(0, -1) : report.steps;
    return { ...report, transient, steps: [...kept, progress].slice(-mostSteps) };
  }
  const { plan = report.plan, server = report.server } = message;
  return { ...report, plan, server, needed, question, unchanged, changes: [...report.changes, ...message.changes] };
}

/** The plan's version, if asking for it gets just that: a registry's entry has versions apart from its package's. */
export const exactVersion = ({ kind, publisher, version }: Plan) =>
  ['npm', 'pypi'].includes(kind) && !publisher && /^\d+\./.test(version) ? version : undefined;

/** One install or update at a time, or its dry run. Leaving cancels it, and the hub then keeps what it had. */
export function useRun() {
  const [report, setReport] = useState(blank);
  /** `onEnd` gets nothing if the call failed or was cancelled. */
  const { run, ...action } = useCancellable(async (signal, open: Open, onEnd: (report?: Report) => void) => {
    let latest = blank;
    setReport(latest);
    try {
      for await (const message of open(signal)) setReport((latest = fold(latest, message)));
    } catch (error) {
      onEnd();
      throw error;
    }
    onEnd(latest);
  });
  return { ...action, report, start: run };
}
