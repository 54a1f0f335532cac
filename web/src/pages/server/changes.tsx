import { useState } from 'preact/hooks';
import { call, type ChangesResponse, type Query } from '../../api';
import { plural } from '../../lib';
import { Button, EmptyState, ErrorNotice, Loaded, Notice, Section, toast, useAction } from '../../ui';
import { ChangeList } from './difference';

interface ReviewProps {
  name: string;
  latest: ChangesResponse;
  reload: () => void;
}

/** What is being read is never replaced unasked, and only that can be accepted. */
function Review({ name, latest, reload }: ReviewProps) {
  const [shown, setShown] = useState(latest);
  const accept = useAction(async () => {
    await call('TrustService/AcceptChanges', { server: name, digest: shown.digest }).finally(reload);
    toast(`Accepted the changes of ${name}`);
  });
  const showLatest = () => {
    setShown(latest);
    accept.reset();
  };
  const held = shown.changes.filter((change) => change.held).length;
  return (
    <Section
      title={`${plural(shown.changes.length, 'definition differs', 'definitions differ')} from what was pinned`}
      description={
        held
          ? `${plural(held, 'is', 'are')} held back from hosts until you accept.`
          : 'Hosts see the pinned words until you accept.'
      }
      actions={
        <Button variant="primary" icon="check" busy={accept.busy} onClick={() => accept.run()}>
          Accept these changes
        </Button>
      }
    >
      <ErrorNotice error={accept.error} />
      {latest.digest !== shown.digest && (
        <Notice
          tone="warning"
          title="What you see is out of date"
          action={
            <Button small onClick={showLatest}>
              Show the latest
            </Button>
          }
        />
      )}
      <ChangeList changes={shown.changes} />
    </Section>
  );
}

export function Changes({ name, query }: { name: string; query: Query<ChangesResponse> }) {
  return (
    <Loaded query={query}>
      {(latest) =>
        latest.changes.length ? (
          <Review name={name} latest={latest} reload={query.reload} />
        ) : (
          <EmptyState icon="success" title="No changes">
            Its definitions are as they were pinned. If it changes one, the difference waits here for your review.
          </EmptyState>
        )
      }
    </Loaded>
  );
}
