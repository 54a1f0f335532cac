import type { Query, ScanResponse, ScanResponse_Finding as Finding } from '../../api';
import { href, serverHref } from '../../lib';
import { Badge, CopyButton, EmptyState, LinkButton, Loaded, Table, Untrusted } from '../../ui';
import { ownName } from './item-list';

/** The tab that deals with a finding. For the others it takes a rule. */
const tabs: Partial<Record<string, string>> = {
  'no-sandbox': 'Sandbox',
  'open-network': 'Sandbox',
  'suspect-text': 'Settings',
  held: 'Changes',
};
const grave = ['suspect-text', 'catch-all', 'no-sandbox'];

function Remedy({ server, code }: Finding) {
  const tab = tabs[code];
  return (
    <LinkButton small href={tab ? serverHref(server, tab.toLowerCase()) : href('/permissions', { server })}>
      {tab ?? 'Permissions'}
    </LinkButton>
  );
}

function Explanation({ message, fix }: Finding) {
  return (
    <>
      <p class="sentence">
        <Untrusted text={message} />
      </p>
      <div class="server-fix muted">
        <Untrusted text={fix} mono />
        <CopyButton text={fix} label="Copy the command" />
      </div>
    </>
  );
}

export function Findings({ name, query }: { name: string; query: Query<ScanResponse> }) {
  return (
    <Loaded query={query}>
      {({ findings }) => (
        <Table
          label="Findings"
          rows={findings}
          rowKey={({ code, tool, message }) => `${code}/${tool}/${message}`}
          empty={
            <EmptyState icon="success" title="No findings">
              The scan looks at its confinement, its definitions and what runs without approval.
            </EmptyState>
          }
          columns={[
            {
              header: 'Finding',
              cell: ({ code }) => <Badge tone={grave.includes(code) ? 'danger' : 'warning'}>{code}</Badge>,
            },
            {
              header: 'About',
              cell: ({ tool }) => (tool ? <Untrusted text={ownName(name, tool)} mono /> : 'The server'),
            },
            { header: 'Why, and the fix', hideHeader: true, cell: Explanation },
            { header: 'Where to fix it', hideHeader: true, align: 'right', cell: Remedy },
          ]}
        />
      )}
    </Loaded>
  );
}
