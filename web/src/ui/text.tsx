import type { ComponentChildren } from 'preact';
import { formatRelative, formatTime, useClock } from '../lib';
import { Icon } from './icon';

// Controls apart from tab and line ends, and whatever draws nothing or reorders its neighbours. A lone variation
// selector after an emoji is ordinary writing.
const invisible =
  /((?:(?![\t\n]|\r\n|(?<=\p{Extended_Pictographic})\uFE0F)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]){1,64})/u;

const codePoints = (run: string) =>
  Array.from(run, (character) => `U+${(character.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, '0')}`);

/** The text, with a visible mark in place of each invisible character. */
export const reveal = (text: string): ComponentChildren =>
  text.split(invisible).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <span key={index} class="invisible-mark" title="An invisible character">
        {codePoints(part).join(' ')}
      </span>
    ),
  );

/** The same where only a string will do: an option, a title, a label. */
export const revealPlain = (text: string) =>
  text
    .split(invisible)
    .map((part, index) => (index % 2 === 0 ? part : `[${codePoints(part).join(' ')}]`))
    .join('');

interface UntrustedProps {
  text: string;
  mono?: boolean;
  /** Keeps line breaks and spaces. */
  multiline?: boolean;
  /** Shows at most so many lines. */
  clamp?: number;
}

/** Text from a server, a registry or a caller. */
export function Untrusted({ text, mono, multiline, clamp }: UntrustedProps) {
  const classes = ['untrusted', mono && 'mono', multiline && 'multiline', clamp && 'clamp'].filter(Boolean).join(' ');
  return (
    <span class={classes} style={clamp ? { '--lines': clamp } : undefined}>
      {reveal(text)}
    </span>
  );
}

/** The address if it is http(s) and has no user name, which could pass for the host. */
export function safeUrl(text: string): string | undefined {
  if (!URL.canParse(text)) return undefined;
  const url = new URL(text);
  return ['http:', 'https:'].includes(url.protocol) && !url.username && !url.password ? url.href : undefined;
}

/** Any other address than a safe one is shown as text. */
export function ExternalLink({ url, children }: { url: string; children?: ComponentChildren }) {
  const safe = safeUrl(url);
  if (!safe) return <Untrusted text={url} />;
  return (
    <a class="external" href={safe} title={safe} target="_blank" rel="noopener noreferrer">
      {children ?? <Untrusted text={url} />}
      <Icon name="external" size={12} />
    </a>
  );
}

/** `time` is RFC 3339. */
export function RelativeTime({ time, empty = '–' }: { time: string; empty?: string }) {
  const text = useClock((now) => formatRelative(time, now));
  if (!time) return <span class="muted">{empty}</span>;
  return (
    <time class="nowrap" dateTime={time} title={formatTime(time)}>
      {text}
    </time>
  );
}
