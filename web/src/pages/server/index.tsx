import { PageHeader } from '../../ui';

export function ServerPage({ name }: { name: string }) {
  return <PageHeader title={name} />;
}
