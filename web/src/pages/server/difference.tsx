import type { Change } from '../../api';
import { prettyJson } from '../../lib';
import { Badge, reveal, Untrusted, type Tone } from '../../ui';

const tones: Partial<Record<string, Tone>> = { new: 'info', changed: 'warning', removed: 'danger' };

const readable = (value: string) => (value.length > 80 && /^[[{]/.test(value) ? prettyJson(value) : value);

const wordsOf = (text: string) => text.split(/([\p{L}\p{N}_]+)/u);

/** The text in three parts: what `other` begins with too, what differs, and what it ends with too. */
function split(text: string, other: string): string[] {
  const [own, theirs] = [wordsOf(text), wordsOf(other)];
  const most = Math.min(own.length, theirs.length);
  let head = 0;
  while (head < most && own[head] === theirs[head]) head++;
  let tail = 0;
  while (head + tail < most && own.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const end = own.length - tail;
  return [own.slice(0, head), own.slice(head, end), own.slice(end)].map((words) => words.join(''));
}

/** A line is "- path: old" or "+ path: new". Where a path has both, what differs between them is marked. */
function Line({ lines, at }: { lines: string[]; at: number }) {
  const line = lines[at] ?? '';
  const added = line.startsWith('+');
  const path = line.slice(2, line.indexOf(': ') + 2);
  const valueOf = (text: string) => readable(text.slice(2 + path.length));
  const other = lines[added ? at - 1 : at + 1];
  const [before = '', middle, after = ''] = other?.startsWith(`${added ? '-' : '+'} ${path}`)
    ? split(valueOf(line), valueOf(other))
    : [valueOf(line)];
  const Mark = added ? 'ins' : 'del';
  return (
    <div class={added ? 'tone-success' : 'tone-danger'}>
      <span class="server-sign">{added ? '+' : '−'}</span>
      <span class="untrusted multiline">
        <strong>{reveal(path)}</strong>
        {reveal(before)}
        {middle && <Mark>{reveal(middle)}</Mark>}
        {reveal(after)}
      </span>
    </div>
  );
}

export function ChangeList({ changes }: { changes: Change[] }) {
  return (
    <>
      {changes.map(({ kind, name, change, user, difference }) => (
        <article key={`${kind}/${user}/${name}`} class="card server-change">
          <header class="row">
            <h3>{name ? <Untrusted text={name} mono /> : 'Its instructions'}</h3>
            <span class="muted grow">
              {name && kind}
              {user && <Untrusted text={` for ${user}`} />}
            </span>
            <Badge tone={tones[change]}>{change}</Badge>
          </header>
          {difference.length > 0 && (
            <div class="server-difference mono">
              {difference.map((_, at) => (
                <Line key={at} lines={difference} at={at} />
              ))}
            </div>
          )}
        </article>
      ))}
    </>
  );
}
