import { useUser } from '../api';
import { href } from '../lib';
import { Untrusted } from './text';

/** The rule that decided a call, by its id. Only an admin can look one up. */
export function RuleLink({ id }: { id: string }) {
  const { admin } = useUser();
  if (id === 'default') return <>The server's default</>;
  const text = <Untrusted text={id} mono />;
  return admin ? <a href={href('/permissions', { tab: 'rules', search: id })}>{text}</a> : text;
}
