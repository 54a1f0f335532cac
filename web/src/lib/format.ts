const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const dateTime = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

/** A string is a 64-bit integer, as the API gives it. */
export const formatNumber = (value: number | string) => whole.format(typeof value === 'string' ? BigInt(value) : value);

export const formatCompact = (value: number) => compact.format(value);

export const plural = (count: number, one: string, many = `${one}s`) =>
  `${formatNumber(count)} ${count === 1 ? one : many}`;

const rounded = (value: number) => (value < 10 ? Math.round(value * 10) / 10 : Math.round(value));

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${rounded(ms)} ms`;
  if (ms < 59_500) return `${rounded(ms / 1000)} s`;
  if (ms < 3_570_000) return `${rounded(ms / 60_000)} min`;
  if (ms < 86_400_000) return `${rounded(ms / 3_600_000)} h`;
  return `${rounded(ms / 86_400_000)} d`;
}

export function formatBytes(bytes: number): string {
  for (const unit of ['B', 'KiB', 'MiB', 'GiB']) {
    if (bytes < 1024) return `${rounded(bytes)} ${unit}`;
    bytes /= 1024;
  }
  return `${rounded(bytes)} TiB`;
}

/** In the browser's time zone. What is not a time comes back as it is. */
export function formatTime(time: string | number): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? String(time) : dateTime.format(date);
}

export function formatRelative(time: string, now: number): string {
  const ahead = (Date.parse(time) - now) / 1000;
  if (Number.isNaN(ahead)) return time;
  if (ahead > -10 && ahead < 1) return 'just now';
  const span = Math.abs(ahead);
  let text = plural(Math.round(span / 86_400), 'day');
  if (span < 59.5) text = `${Math.round(span)} s`;
  else if (span < 3570) text = `${Math.round(span / 60)} min`;
  else if (span < 86_400) text = `${Math.round(span / 3600)} h`;
  return ahead > 0 ? `in ${text}` : `${text} ago`;
}

const shellWord = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);

/** Quoted as a shell would need it, so that one can tell where each word ends. */
export const shellLine = (words: string[]) => words.map(shellWord).join(' ');
