import type { ComponentChildren, FunctionComponent } from 'preact';
import { useErrorBoundary } from 'preact/hooks';
import { toApiError, useUser } from '../api';
import { href, useRoute } from '../lib';
import { ApprovalsPage } from '../pages/approvals';
import { AuditPage } from '../pages/audit';
import { CatalogPage } from '../pages/catalog';
import { ConnectPage } from '../pages/connect';
import { OverviewPage } from '../pages/overview';
import { PermissionsPage } from '../pages/permissions';
import { PlaygroundPage } from '../pages/playground';
import { ServerPage } from '../pages/server';
import { TeamPage } from '../pages/team';
import { EmptyState, ErrorNotice, LinkButton, PageHeader, type IconName } from '../ui';

interface Page {
  path: string;
  label: string;
  icon: IconName;
  View: FunctionComponent;
  adminOnly?: boolean;
}

/** In the order of the navigation. */
export const pages: Page[] = [
  { path: '/', label: 'Overview', icon: 'overview', View: OverviewPage },
  { path: '/catalog', label: 'Catalog', icon: 'catalog', View: CatalogPage, adminOnly: true },
  { path: '/playground', label: 'Playground', icon: 'play', View: PlaygroundPage },
  { path: '/approvals', label: 'Approvals', icon: 'inbox', View: ApprovalsPage },
  { path: '/permissions', label: 'Permissions', icon: 'shield', View: PermissionsPage },
  { path: '/audit', label: 'Audit', icon: 'list', View: AuditPage },
  { path: '/team', label: 'Team', icon: 'user', View: TeamPage },
  { path: '/connect', label: 'Connect', icon: 'plug', View: ConnectPage },
];

function DeadEnd({ title, reason }: { title: string; reason: string }) {
  return (
    <>
      <PageHeader title={title} />
      <EmptyState icon="search" title={reason} action={<LinkButton href={href('/')}>Go to the overview</LinkButton>} />
    </>
  );
}

function Boundary({ children }: { children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary((thrown) => console.error(thrown)) as [unknown, () => void];
  if (!error) return <>{children}</>;
  return (
    <>
      <PageHeader title="This page could not be shown" />
      <ErrorNotice error={toApiError(error)} onRetry={reset} />
    </>
  );
}

function RoutedPage() {
  const { path, segments } = useRoute();
  const { admin } = useUser();
  const [section, name] = segments;
  if (section === 'servers' && name && segments.length === 2) return <ServerPage name={name} />;
  const page = pages.find((each) => each.path === path);
  if (!page) return <DeadEnd title="Page not found" reason="The console has no page at this address" />;
  if (page.adminOnly && !admin) return <DeadEnd title={page.label} reason="Only an admin may use this page" />;
  return <page.View />;
}

export function CurrentPage() {
  return (
    <Boundary key={useRoute().path}>
      <RoutedPage />
    </Boundary>
  );
}
