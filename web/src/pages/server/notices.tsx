import { useUser, type ServerStatus } from '../../api';
import { serverHref } from '../../lib';
import { concernsOf, LinkButton, Notice, Untrusted } from '../../ui';

/** What is wrong with the server. A link to the tab that is open already is left out. */
export function Notices({ server, tab }: { server: ServerStatus; tab: string }) {
  const { admin } = useUser();
  const concerns = concernsOf(server);
  if (!concerns.length) return null;
  return (
    <div class="stack tight">
      {concerns.map(({ code, tone, title, detail, tab: target, action }) => (
        <Notice
          key={code}
          tone={tone}
          title={`It ${title}`}
          action={
            admin &&
            target &&
            target !== tab && (
              <LinkButton small href={serverHref(server.name, target)}>
                {action}
              </LinkButton>
            )
          }
        >
          <p class="sentence">
            <Untrusted text={detail} multiline />
          </p>
        </Notice>
      ))}
    </div>
  );
}
