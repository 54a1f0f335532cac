import { useUser } from '../../api';
import { href } from '../../lib';
import { EmptyState, LinkButton } from '../../ui';

const steps = [
  {
    title: 'Install a server',
    text: 'Pick one from the catalog or a registry. A package runs in a sandbox.',
    path: '/catalog',
    action: 'Browse the catalog',
  },
  {
    title: 'Connect your IDE',
    text: 'One entry in its configuration gives it every server of this hub.',
    path: '/connect',
    action: 'Get the snippet',
  },
  {
    title: 'Decide what may run',
    text: 'Reading is allowed. Anything else asks a person, until a rule says otherwise.',
    path: '/permissions',
    action: 'See the permissions',
  },
];

/** In place of the plots and the list while the user has no server. */
export function Welcome() {
  if (!useUser().admin)
    return (
      <EmptyState icon="server" title="No servers for you yet">
        Servers appear here as soon as an admin installs one that you may use.
      </EmptyState>
    );
  return (
    <>
      <EmptyState icon="server" title="Welcome to mcphub">
        The hub is running and has no servers yet. If your IDEs already have some, <code>mcphub import</code> brings
        them here.
      </EmptyState>
      <ol class="columns overview-steps">
        {steps.map(({ title, text, path, action }, index) => (
          <li key={path} class="card">
            <span class="overview-step tone-info">{index + 1}</span>
            <h2>{title}</h2>
            <p class="muted grow">{text}</p>
            <LinkButton href={href(path)} variant={index === 0 ? 'primary' : 'default'}>
              {action}
            </LinkButton>
          </li>
        ))}
      </ol>
    </>
  );
}
