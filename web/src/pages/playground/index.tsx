import { PageHeader } from '../../ui';

export function PlaygroundPage() {
  return <PageHeader title="Playground" />;
}
