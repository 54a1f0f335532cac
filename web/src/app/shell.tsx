import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { usePendingApprovals, useUser } from '../api';
import { useApprovalsPoll } from '../api/approvals';
import { reachable } from '../api/http';
import { href, useRoute } from '../lib';
import { useStore } from '../lib/store';
import { Button, Icon } from '../ui';
import { Brand } from './brand';
import { CurrentPage, pages } from './pages';
import { UserMenu } from './user-menu';

function PendingCount() {
  useApprovalsPoll();
  const count = usePendingApprovals();
  if (!count) return null;
  return (
    <span class="count count-urgent">
      {count}
      <span class="visually-hidden"> pending</span>
    </span>
  );
}

function TopBar() {
  const { admin } = useUser();
  const { path, segments } = useRoute();
  const [open, setOpen] = useState(false);
  const pending = usePendingApprovals();
  const current = segments[0] === 'servers' ? '/' : path;
  return (
    <header class="top">
      <div class="top-bar">
        <a class="top-home" href={href('/')}>
          <Brand />
        </a>
        <UserMenu />
        <span class="nav-toggle" data-pending={pending > 0}>
          <Button
            variant="ghost"
            icon={open ? 'close' : 'menu'}
            label="Menu"
            aria-expanded={open}
            aria-controls="nav"
            onClick={() => setOpen(!open)}
          />
        </span>
      </div>
      <nav id="nav" class="nav" aria-label="Main" data-open={open}>
        {pages
          .filter((page) => admin || !page.adminOnly)
          .map((page) => (
            <a
              key={page.path}
              href={href(page.path)}
              aria-current={page.path === current ? 'page' : undefined}
              onClick={() => setOpen(false)}
            >
              <Icon name={page.icon} />
              {page.label}
              {page.path === '/approvals' && <PendingCount />}
            </a>
          ))}
      </nav>
    </header>
  );
}

function OfflineBanner() {
  if (useStore(reachable)) return null;
  return (
    <div class="banner tone-warning" role="alert">
      <Icon name="warning" />
      The hub is unreachable, so what you see may be out of date. Trying again…
    </div>
  );
}

function focusSearch(event: KeyboardEvent): void {
  if (event.key !== '/' || event.ctrlKey || event.metaKey) return;
  if (event.target instanceof Element && event.target.closest('input, textarea, select, dialog')) return;
  const search = document.querySelector<HTMLElement>('input[type=search]');
  if (!search) return;
  event.preventDefault();
  search.focus();
}

export function Shell() {
  const { path } = useRoute();
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);

  useLayoutEffect(() => {
    if (shown.current === path) return;
    shown.current = path;
    scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [path]);

  useEffect(() => {
    addEventListener('keydown', focusSearch);
    return () => removeEventListener('keydown', focusSearch);
  }, []);

  // The fragment is the route, so the link must not be followed.
  const skip = (event: Event) => {
    event.preventDefault();
    main.current?.focus();
  };

  return (
    <>
      <a class="skip" href={href(path)} onClick={skip}>
        Skip to content
      </a>
      <TopBar />
      <OfflineBanner />
      <main class="page" ref={main} tabIndex={-1}>
        <CurrentPage />
      </main>
    </>
  );
}
