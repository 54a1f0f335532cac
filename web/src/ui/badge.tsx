import type { ComponentChildren } from 'preact';
import type { LiveState } from '../api';
import { reveal } from './text';

export type Tone = 'neutral' | 'info' | 'success' | 'warning' | 'danger';

interface BadgeProps {
  tone?: Tone;
  dot?: boolean;
  title?: string;
  children: ComponentChildren;
}

export function Badge({ tone = 'neutral', dot, title, children }: BadgeProps) {
  return (
    <span class={`badge tone-${tone}`} title={title}>
      {dot && <span class="dot" />}
      {children}
    </span>
  );
}

/** A badge that shows one of the hub's words as the CLI prints it. A word without a tone is neutral. */
function wordBadge(tones: Partial<Record<Tone, string[]>>, dot = false) {
  const toneOf = (word: string) => (Object.keys(tones) as Tone[]).find((tone) => tones[tone]?.includes(word));
  return ({ value }: { value: string }) =>
    value ? (
      <Badge tone={toneOf(value)} dot={dot}>
        {reveal(value)}
      </Badge>
    ) : null;
}

export const StateBadge = wordBadge(
  { success: ['ready'], info: ['starting'], warning: ['unhealthy', 'restarting', 'needs-login'], danger: ['failed'] },
  true,
);
export const RiskBadge = wordBadge({ warning: ['write', 'message'], danger: ['destructive', 'money', 'exec'] });
export const DecisionBadge = wordBadge({ success: ['allow'], warning: ['ask', 'ask-writes'], danger: ['deny'] });
export const OutcomeBadge = wordBadge({
  success: ['ok', 'approved'],
  info: ['pending'],
  warning: ['refused', 'rejected', 'unknown'],
  danger: ['error'],
});

const liveStates: Record<LiveState, [Tone, string]> = {
  connecting: ['neutral', 'Connecting'],
  live: ['success', 'Live'],
  reconnecting: ['warning', 'Reconnecting'],
  paused: ['neutral', 'Paused'],
  failed: ['danger', 'Disconnected'],
};

export function LiveIndicator({ state }: { state: LiveState }) {
  const [tone, text] = liveStates[state];
  return (
    <span class={`live tone-${tone}`} role="status">
      <span class="dot" />
      {text}
    </span>
  );
}
