import { PageHeader } from '../../ui';

export function CatalogPage() {
  return <PageHeader title="Catalog" />;
}
