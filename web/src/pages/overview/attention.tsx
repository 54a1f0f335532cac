import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { call, usePendingApprovals, useUser, type Servers } from '../../api';
import { href, plural, serverHref } from '../../lib';
import {
  Button,
  concernsOf,
  Icon,
  LinkButton,
  Section,
  toast,
  Untrusted,
  useAction,
  type Concern,
  type IconName,
  type Tone,
} from '../../ui';

const shownAtFirst = 5;
const shownMore = 25;
const icons: Partial<Record<Tone, IconName>> = { danger: 'error', warning: 'warning' };

interface ItemProps {
  tone: Tone;
  title: ComponentChildren;
  detail: string;
  children?: ComponentChildren;
}

function Item({ tone, title, detail, children }: ItemProps) {
  return (
    <li class={`tone-${tone}`}>
      <Icon name={icons[tone] ?? 'inbox'} />
      <div class="overview-concern">
        <strong>{title}</strong>
        <div class="muted small">
          <Untrusted text={detail} multiline clamp={2} />
        </div>
      </div>
      {children && <div class="row">{children}</div>}
    </li>
  );
}

function ServerItem({ name, concern }: { name: string; concern: Concern }) {
  const { admin } = useUser();
  const restart = useAction(async () => {
    await call('ServerService/RestartServer', { name });
    toast(`Restarted ${name}`);
  });
  const detail = restart.error?.summary ?? concern.detail;
  const mayAct = admin || !concern.tab;
  return (
    <Item
      tone={concern.tone}
      title={`${name} ${concern.title}`}
      detail={detail || (admin ? '' : 'Calls to it may fail. An admin can see why.')}
    >
      {admin && ['failed', 'unhealthy'].includes(concern.code) && (
        <Button small busy={restart.busy} onClick={() => restart.run()}>
          Restart
        </Button>
      )}
      {mayAct && (
        <LinkButton small href={serverHref(name, concern.tab)}>
          {concern.action}
        </LinkButton>
      )}
    </Item>
  );
}

/** The gravest first. Nothing while all is well. */
export function Attention({ servers: { list, auditError, noAuth } }: { servers: Servers }) {
  const approvals = usePendingApprovals();
  const [limit, setLimit] = useState(shownAtFirst);
  const concerns = useMemo(
    () =>
      list
        .flatMap((server) => concernsOf(server).map((concern) => ({ name: server.name, concern })))
        .sort((a, b) => Number(b.concern.tone === 'danger') - Number(a.concern.tone === 'danger')),
    [list],
  );
  if (!concerns.length && !approvals && !auditError && !noAuth) return null;
  return (
    <Section title="Needs attention">
      <ul class="card overview-attention">
        {auditError && (
          <Item
            tone="danger"
            title="The audit log cannot be written"
            detail={`${auditError}. Check the free space and the permissions of the hub’s home.`}
          >
            <LinkButton small href={href('/audit')}>
              Open the audit
            </LinkButton>
          </Item>
        )}
        {noAuth && (
          <Item
            tone="warning"
            title="The hub asks hosts for no token"
            detail="Any program on this machine can call its servers. Run mcphub down, then mcphub up without --no-auth."
          />
        )}
        {approvals > 0 && (
          <Item
            tone="info"
            title={`${plural(approvals, 'call waits', 'calls wait')} for approval`}
            detail="Nothing runs until a person has answered."
          >
            <LinkButton small href={href('/approvals')}>
              Open the inbox
            </LinkButton>
          </Item>
        )}
        {concerns.slice(0, limit).map((each) => (
          <ServerItem key={`${each.name}/${each.concern.code}`} {...each} />
        ))}
        {concerns.length > limit && (
          <li>
            <button type="button" class="link-button" onClick={() => setLimit(limit + shownMore)}>
              Show more ({plural(concerns.length - limit, 'other')})
            </button>
          </li>
        )}
      </ul>
    </Section>
  );
}
