import { PageHeader } from '../../ui';

export function PermissionsPage() {
  return <PageHeader title="Permissions" />;
}
