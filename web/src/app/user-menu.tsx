import { useUser } from '../api';
import { signOut } from '../api/session';
import { href, navigate } from '../lib';
import { useStore } from '../lib/store';
import { Button, ErrorNotice, Icon, Segmented, Untrusted, useAction } from '../ui';
import { theme, themes } from './theme';

export function UserMenu() {
  const { user, role, version } = useUser();
  const leave = useAction(async () => {
    await signOut();
    navigate(href('/sign-in'));
  });
  return (
    <>
      <button
        type="button"
        class="button button-ghost user-button"
        popovertarget="user-menu"
        aria-label={`Account: ${user}`}
      >
        <span class="avatar" data-initial={Array.from(user)[0]} />
        <span class="truncate">{user}</span>
        <Icon name="down" size={14} />
      </button>
      <div id="user-menu" class="user-menu" popover="auto">
        <div class="stack">
          <div>
            <strong>
              <Untrusted text={user} />
            </strong>
            <p class="muted small">
              {role} · mcphub {version}
            </p>
          </div>
          <Segmented label="Theme" options={themes} value={useStore(theme)} onChange={theme.set} />
          <ErrorNotice error={leave.error} />
          <Button icon="exit" busy={leave.busy} onClick={() => leave.run()}>
            Sign out
          </Button>
        </div>
      </div>
    </>
  );
}
