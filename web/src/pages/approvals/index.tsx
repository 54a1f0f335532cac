import { PageHeader } from '../../ui';

export function ApprovalsPage() {
  return <PageHeader title="Approvals" />;
}
