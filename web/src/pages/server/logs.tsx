import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { useLive, type ReadLogsResponse } from '../../api';
import { download, formatNumber, formatTime, plural } from '../../lib';
import { Button, ErrorNotice, LiveIndicator, SearchBox, Select, Untrusted } from '../../ui';

const mostLines = 1000;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' });
const streams = [{ value: '', label: 'All streams' }, 'stderr', 'stdout', 'hub'];

type Line = ReadLogsResponse & { id: number };

function append(previous: Line[] = [], batch: ReadLogsResponse[]): Line[] {
  const next = (previous.at(-1)?.id ?? 0) + 1;
  return [...previous, ...batch.map((line, at) => ({ ...line, id: next + at }))].slice(-mostLines);
}

function LogLine({ line }: { line: Line }) {
  // A line never changes, and there are many.
  return useMemo(
    () => (
      <div class={line.stream === 'hub' ? 'server-log-hub' : undefined}>
        <time class="muted" dateTime={line.time} title={formatTime(line.time)}>
          {clock.format(new Date(line.time))}
        </time>
        <span class="muted">{line.stream}</span>
        <Untrusted text={line.text} multiline />
      </div>
    ),
    [line],
  );
}

export function Logs({ name }: { name: string }) {
  const live = useLive('ServerService/ReadLogs', { name, follow: true, lines: mostLines }, append);
  const [frozen, setFrozen] = useState<Line[]>();
  const [search, setSearch] = useState('');
  const [stream, setStream] = useState('');
  const lines = frozen ?? live.data;
  const shown = useMemo(() => {
    const wanted = search.toLowerCase();
    return (lines ?? []).filter(
      (line) => (!stream || line.stream === stream) && line.text.toLowerCase().includes(wanted),
    );
  }, [lines, search, stream]);

  // It follows the end unless the reader has scrolled away from there.
  const view = useRef<HTMLDivElement>(null);
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) view.current?.scrollTo({ top: view.current.scrollHeight });
  }, [shown]);
  const toggle = () => {
    if (frozen) atEnd.current = true;
    setFrozen(frozen ? undefined : [...(live.data ?? [])]);
  };
  const save = () =>
    download(
      `${name}.log`,
      shown.map((line) => `${line.time} ${line.stream} ${line.text}\n`),
    );

  return (
    <>
      <div class="row spread">
        <div class="row server-log-filters">
          <SearchBox label="Filter the log" value={search} onChange={setSearch} />
          <Select label="Stream" hideLabel options={streams} value={stream} onChange={setStream} />
        </div>
        <div class="row">
          <LiveIndicator state={frozen ? 'paused' : live.state} />
          <Button icon={frozen ? 'play' : 'pause'} onClick={toggle}>
            {frozen ? 'Follow' : 'Pause'}
          </Button>
          <Button icon="download" label="Download these lines" disabled={!shown.length} onClick={save} />
        </div>
      </div>
      <ErrorNotice error={live.error} onRetry={live.reload} />
      <div
        ref={view}
        class="server-log mono"
        role="log"
        aria-label="Log"
        aria-live="off"
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          atEnd.current = scrollHeight - scrollTop - clientHeight < 24;
        }}
      >
        {shown.map((line) => (
          <LogLine key={line.id} line={line} />
        ))}
        {!shown.length && live.state !== 'connecting' && (
          <p class="muted">{lines?.length ? 'No line matches.' : 'Nothing has been logged yet.'}</p>
        )}
      </div>
      <p class="muted small">
        {plural(shown.length, 'line')}. The page keeps the last {formatNumber(mostLines)}.
      </p>
    </>
  );
}
