import { useMemo } from 'preact/hooks';
import { useServers, useUser } from '../../api';
import { useDebounced, useRoute } from '../../lib';
import { Notice, PageHeader, Untrusted } from '../../ui';
import { useChain } from './chain';
import { filterIn, Filters } from './filters';
import { isPlace } from './reading';
import { Records } from './records';
import './audit.css';

export function AuditPage() {
  const { admin } = useUser();
  const { params } = useRoute();
  const chain = useChain();
  const auditError = useServers().data?.auditError;
  // A search may read the whole log, so it waits for a pause in the typing.
  const settled = useDebounced(params);
  const records = useMemo(() => {
    const before = settled.get('before') ?? '';
    return <Records filter={filterIn(settled)} before={isPlace(before) ? before : ''} />;
  }, [settled]);
  return (
    <>
      <PageHeader
        title="Audit"
        description={
          admin ? 'Every call and every change, the newest first.' : 'Your calls and changes, the newest first.'
        }
        actions={admin && chain.buttons}
      />
      {auditError && (
        <Notice tone="danger" title="The audit log cannot be written, so calls are refused">
          <Untrusted text={auditError} />
        </Notice>
      )}
      {chain.notices}
      <Filters params={params} />
      {records}
    </>
  );
}
