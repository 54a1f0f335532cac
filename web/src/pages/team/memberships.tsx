import type { User } from '../../api';
import { Badge, Untrusted } from '../../ui';

/** A user may be in a group both ways. The hub can end only the first. */
export interface Membership {
  user: string;
  group: string;
  byHand: boolean;
  bySignOn: boolean;
}

export const membershipsOf = ({ name, groups, signOnGroups }: User): Membership[] =>
  [...new Set([...groups, ...signOnGroups])].sort().map((group) => ({
    user: name,
    group,
    byHand: groups.includes(group),
    bySignOn: signOnGroups.includes(group),
  }));

export function MembershipBadge({ text, membership }: { text: string; membership: Membership }) {
  return (
    <Badge
      tone={membership.bySignOn ? 'info' : 'neutral'}
      title={membership.bySignOn ? 'From single sign-on' : undefined}
    >
      <Untrusted text={membership.bySignOn ? `${text} · SSO` : text} />
    </Badge>
  );
}
