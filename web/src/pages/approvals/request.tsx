import { useEffect, useId, useMemo, useRef, useState } from 'preact/hooks';
import { call, toApiError, useUser, type Approval } from '../../api';
import { prettyJson } from '../../lib';
import {
  Button,
  ConfirmDialog,
  Icon,
  JsonView,
  KeyValues,
  Notice,
  RelativeTime,
  RiskBadge,
  RuleLink,
  TextField,
  toast,
  Untrusted,
  useAction,
  type IconName,
  type Tone,
} from '../../ui';
import type { Ending, Entry } from './inbox';

const endings: Record<Ending, [Tone, IconName, string]> = {
  approved: ['success', 'success', 'You approved it. The call may run once.'],
  rejected: ['danger', 'error', 'You rejected it.'],
  expired: ['neutral', 'clock', 'It expired without an answer.'],
  elsewhere: ['neutral', 'info', 'It was answered elsewhere.'],
};

const shownInCard = 4000;

function whyNot({ user, approvers }: Approval, me: string): string {
  const groups = approvers.join(', ');
  if (user === me) return `You cannot approve your own call. It needs someone else in ${groups}.`;
  return `You cannot approve this call. It needs someone in ${groups}.`;
}

function Facts({ approval, ended }: { approval: Approval; ended: boolean }) {
  const { user, client, rule, approvers, expires, id } = approval;
  return (
    <KeyValues
      items={[
        ['User', user],
        ['Client', client],
        ['Rule', <RuleLink id={rule} />],
        ['Approvers', approvers.join(', ') || 'The caller or an admin'],
        ['Expires', ended ? '–' : <RelativeTime time={expires} />],
        ['Id', <Untrusted text={id} mono />],
      ]}
    />
  );
}

function RejectDialog({
  approval,
  onRejected,
  onClose,
}: {
  approval: Approval;
  onRejected: () => void;
  onClose: () => void;
}) {
  const [reason, setReason] = useState('');
  const reject = async () => {
    await call('ApprovalService/Reject', { id: approval.id, reason: reason.trim() });
    onRejected();
  };
  return (
    <ConfirmDialog title="Reject this call?" confirm="Reject" danger onConfirm={reject} onClose={onClose}>
      <p>
        <Untrusted text={approval.tool} mono /> will not run for <Untrusted text={approval.user} />.
      </p>
      <TextField
        label="Reason"
        help="Optional. The caller and their model will read it."
        maxLength={1000}
        value={reason}
        onChange={setReason}
      />
    </ConfirmDialog>
  );
}

/** It keeps its size when it ends, so that the requests below it stay where they are. */
export function Request({ approval, ending, onEnd }: Entry & { onEnd: (ending: Ending) => void }) {
  const me = useUser().user;
  const heading = useId();
  const [dialog, setDialog] = useState<'reject' | 'unseen'>();
  const close = () => setDialog(undefined);
  const json = approval.arguments || '{}';
  // A caller could put what matters behind a harmless beginning, so one click approves only what the card shows whole.
  const fits = useMemo(() => json.length <= shownInCard && prettyJson(json).length <= shownInCard, [json]);

  const approve = async () => {
    await call('ApprovalService/Approve', { id: approval.id });
    onEnd('approved');
  };
  const approving = useAction(() => approve().catch((error: unknown) => toast(toApiError(error).message, 'danger')));

  // The buttons go when it ends. The focus must not be lost with them, nor pass to another request's.
  const status = useRef<HTMLParagraphElement>(null);
  const visited = useRef(false);
  useEffect(() => {
    if (ending && !dialog && visited.current && document.activeElement === document.body)
      status.current?.focus({ preventScroll: true });
  }, [ending, dialog]);

  const [tone, icon, words] = ending ? endings[ending] : [];
  return (
    <article
      class="approvals-request"
      aria-labelledby={heading}
      data-ended={Boolean(ending)}
      onFocusIn={() => (visited.current = true)}
    >
      <header>
        <div class="row grow">
          <h2 id={heading}>
            <Untrusted text={approval.tool} />
          </h2>
          <RiskBadge value={approval.risk} />
        </div>
        <span class="muted small approvals-age">
          <RelativeTime time={approval.created} />
        </span>
      </header>
      <div class="approvals-body">
        <div class="stack tight">
          <h3 class="muted">Arguments</h3>
          {approval.shortened && (
            <Notice tone="warning" title="These are not all of the arguments">
              They are too long to show whole. An approval also covers the part that is left out.
            </Notice>
          )}
          <JsonView text={json} label="Arguments" limit={shownInCard} />
          {!approval.mayApprove && (
            <p class="muted approvals-why">
              <Untrusted text={whyNot(approval, me)} />
            </p>
          )}
        </div>
        <Facts approval={approval} ended={Boolean(ending)} />
      </div>
      <footer>
        <p class={`tone-${tone ?? 'neutral'}`} role="status" ref={status} tabIndex={-1}>
          {icon && <Icon name={icon} />}
          {words}
        </p>
        {!ending && <Button onClick={() => setDialog('reject')}>Reject…</Button>}
        {!ending && approval.mayApprove && (
          <Button
            variant="primary"
            icon="check"
            busy={approving.busy}
            onClick={() => (fits && !approval.shortened ? approving.run() : setDialog('unseen'))}
          >
            Approve
          </Button>
        )}
      </footer>
      {dialog === 'reject' && <RejectDialog approval={approval} onRejected={() => onEnd('rejected')} onClose={close} />}
      {dialog === 'unseen' && !approval.shortened && (
        <ConfirmDialog
          title="Approve with all of these arguments?"
          confirm="Approve"
          size="wide"
          onConfirm={approve}
          onClose={close}
        >
          <JsonView text={json} label="Arguments" limit={Infinity} />
        </ConfirmDialog>
      )}
      {dialog === 'unseen' && approval.shortened && (
        <ConfirmDialog
          title="Approve without seeing it all?"
          confirm="Approve anyway"
          danger
          onConfirm={approve}
          onClose={close}
        >
          <p>The call will run with all of its arguments, and only a part of them could be shown.</p>
        </ConfirmDialog>
      )}
    </article>
  );
}
