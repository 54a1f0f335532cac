import { useEffect, useState } from 'preact/hooks';
import { reportApprovals, useLive, type Approval } from '../../api';
import { plural, useVisible } from '../../lib';
import { Button, EmptyState, LiveIndicator, Loaded, PageHeader } from '../../ui';
import { stillWaiting, withEnding, withList, type Entry } from './inbox';
import { Request } from './request';
import './approvals.css';

const waitingAtOnce = 20;

export function ApprovalsPage() {
  const [entries, setEntries] = useState<Entry[]>();
  const [shown, setShown] = useState(waitingAtOnce);
  const live = useLive(
    'ApprovalService/ListApprovals',
    { follow: true },
    (_: Approval[] | undefined, batch) => batch.at(-1)?.approvals ?? [],
  );
  useEffect(() => {
    const list = live.data;
    if (!list) return;
    reportApprovals(list);
    setEntries((last = []) => withList(last, list, Date.now()));
  }, [live.data]);

  // In a hidden tab nobody is about to click, so the gaps may close.
  const visible = useVisible();
  const clear = () => setEntries((last) => last && stillWaiting(last));
  useEffect(() => {
    if (!visible) clear();
  }, [visible]);

  const waiting = stillWaiting(entries ?? []);
  const firstHidden = waiting[shown];
  const draw = (all: Entry[]) =>
    all.length === 0 ? (
      <EmptyState title="No calls are waiting">
        A call that needs a person's approval appears here at once. While this page is open, its host waits a little for
        your answer.
      </EmptyState>
    ) : (
      <div class="stack">
        <div class="approvals-bar">
          <span class="muted" role="status">
            {waiting.length ? `${plural(waiting.length, 'call')} waiting` : 'No calls are waiting'}
          </span>
          <Button small disabled={waiting.length === all.length} onClick={clear}>
            Clear finished
          </Button>
        </div>
        {all.slice(0, firstHidden && all.indexOf(firstHidden)).map((entry) => (
          <Request
            key={entry.approval.id}
            {...entry}
            onEnd={(ending) => setEntries((last = []) => withEnding(last, entry.approval.id, ending))}
          />
        ))}
        {firstHidden && (
          <div class="row">
            <Button onClick={() => setShown(shown + waitingAtOnce)}>Show more</Button>
            <span class="muted">{plural(waiting.length - shown, 'newer call')} not shown</span>
          </div>
        )}
      </div>
    );

  return (
    <>
      <PageHeader
        title="Approvals"
        badges={<LiveIndicator state={live.state} />}
        description="Calls that wait for a person, the oldest first."
      />
      <Loaded query={{ ...live, data: entries }}>{draw}</Loaded>
    </>
  );
}
