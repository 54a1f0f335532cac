// What only an admin may do. Both read the whole log, so they wait to be asked and can be called off.
import { useState } from 'preact/hooks';
import { call, stream, type VerifyAuditResponse } from '../../api';
import { bytesOf, download, formatNumber, formatTime, plural } from '../../lib';
import { Button, ErrorNotice, Notice, toast, Untrusted, useCancellable } from '../../ui';

type Report = VerifyAuditResponse & { at: number };

function Verdict({ intact, records, first, last, head, fault, at }: Report) {
  if (!intact)
    return (
      <Notice tone="danger" title="The chain is broken">
        <p>
          <Untrusted text={`Cause: ${fault}`} multiline />
        </p>
        <p>The log was damaged or changed. Export it now, and compare it with an earlier export.</p>
      </Notice>
    );
  return (
    <Notice tone="success" title="The chain is intact">
      <p>
        {plural(Number(records), 'record')}
        {records !== '0' && `, from ${formatNumber(first)} to ${formatNumber(last)}`}, checked {formatTime(at)}.
      </p>
      <p>
        Last hash: <Untrusted text={head} mono />
      </p>
    </Notice>
  );
}

/** The file is offered only once the hub has said that it is whole. */
async function exportLog(signal: AbortSignal, onProgress: (records: number) => void): Promise<void> {
  // As blobs the pages need not stay in the script's memory.
  const pages: Blob[] = [];
  let records = 0;
  for await (const { lines } of stream('AuditService/ExportAudit', {}, signal)) {
    pages.push(new Blob([bytesOf(lines.map((line) => `${atob(line)}\n`).join(''))]));
    onProgress((records += lines.length));
  }
  download(`mcphub-audit-${new Date().toISOString().slice(0, 10)}.jsonl`, pages, 'application/jsonl');
  toast(`Exported ${plural(records, 'record')}.`);
}

const CancelButton = ({ onClick }: { onClick: () => void }) => (
  <Button small onClick={onClick}>
    Cancel
  </Button>
);

/** The buttons for the page's header, and the notices that go below it. */
export function useChain() {
  const [report, setReport] = useState<Report>();
  const [exported, setExported] = useState(0);
  const verifying = useCancellable(async (signal) => {
    setReport(undefined);
    setReport({ ...(await call('AuditService/VerifyAudit', {}, signal)), at: Date.now() });
  });
  const exporting = useCancellable((signal) => {
    setExported(0);
    return exportLog(signal, setExported);
  });

  const buttons = (
    <>
      <Button icon="shield" busy={verifying.busy} onClick={() => verifying.run()}>
        Verify the chain
      </Button>
      <Button icon="download" busy={exporting.busy} onClick={() => exporting.run()}>
        Export all
      </Button>
    </>
  );
  const notices = (
    <div class="stack audit-notices" aria-live="polite">
      {verifying.busy && (
        <Notice title="Checking every record's hash…" action={<CancelButton onClick={verifying.cancel} />} />
      )}
      <ErrorNotice error={verifying.error} onRetry={verifying.run} />
      {report && <Verdict {...report} />}
      {exporting.busy && (
        <Notice title="Exporting the whole log…" action={<CancelButton onClick={exporting.cancel} />}>
          <span aria-live="off">{plural(exported, 'record')} so far. Leaving this page cancels it.</span>
        </Notice>
      )}
      {exporting.error && (
        <Notice tone="danger" title="The export did not finish, so no file was saved">
          <Untrusted text={exporting.error.summary} />
        </Notice>
      )}
    </div>
  );
  return { buttons, notices };
}
