import { useEffect, useRef, useState } from 'preact/hooks';
import { call, useLoad, type ServerStatus, type Tool } from '../../api';
import { formatNumber, href, plural, useDebounced, wordMatcher } from '../../lib';
import { Icon, Loaded, RiskBadge, SearchBox, Untrusted } from '../../ui';

/** With more tools than this, only one server's definitions or the best of a search are fetched. */
const mostFetched = 200;
const mostShown = 100;
const mostFound = 30;

interface PickerProps {
  servers: ServerStatus[];
  chosen: string;
  onPick: () => void;
}

function moveFocus(event: KeyboardEvent & { currentTarget: HTMLElement }): void {
  const stops = [...event.currentTarget.querySelectorAll<HTMLElement>('input, .playground-choice')];
  const at = stops.findIndex((stop) => stop === event.target);
  if (event.key === 'Enter' && at === 0 && !event.ctrlKey && !event.metaKey) stops[1]?.click();
  else if (event.key === 'ArrowDown') stops[at + 1]?.focus();
  else if (event.key === 'ArrowUp') stops[at - 1]?.focus();
  else return;
  event.preventDefault();
}

/** Those with every word in their name, and then those with the rest in their description. */
function narrow(tools: Tool[], search: string): Tool[] {
  const has = wordMatcher(search);
  const fitting = tools.filter(({ name, description }) => has(`${name} ${description}`));
  return fitting.sort((a, b) => Number(has(b.name)) - Number(has(a.name)));
}

const Rest = ({ count, of }: { count: number; of: string }) =>
  count > mostShown ? (
    <p class="muted small playground-note">Search to find {plural(count - mostShown, `more ${of}`)}.</p>
  ) : null;

export function Picker({ servers, chosen, onPick }: PickerProps) {
  const [typed, setTyped] = useState('');
  const [server, setServer] = useState('');
  const words = typed.trim();
  const settled = useDebounced(words);
  const total = servers.reduce((sum, { toolCount }) => sum + toolCount, 0);
  const local = server !== '' || total <= mostFetched;
  const request = local ? { server } : words && settled ? { search: settled, limit: mostFound } : null;
  const found = useLoad(request && JSON.stringify([request, total]), (signal) =>
    call('GatewayService/ListTools', request ?? {}, signal),
  );
  const offered = local
    ? []
    : servers.filter(({ name, toolCount }) => toolCount > 0 && name.includes(words.toLowerCase()));

  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const current = list.current?.querySelector<HTMLElement>('[aria-current]');
    if (current) list.current?.scrollTo({ top: current.offsetTop - list.current.clientHeight / 2 });
  }, [found.data]);

  const enter = (name: string) => (event: { currentTarget: HTMLElement }) => {
    event.currentTarget.closest('section')?.querySelector('input')?.focus();
    setServer(name);
    setTyped('');
  };

  const drawTools = ({ tools }: { tools: Tool[] }) => {
    const fitting = local ? narrow(tools, words) : tools;
    return (
      <>
        {fitting.slice(0, mostShown).map((tool) => (
          <a
            key={tool.name}
            class="playground-choice"
            href={href('/playground', { tool: tool.name })}
            aria-current={tool.name === chosen || undefined}
            onClick={onPick}
          >
            <span class="grow">
              <Untrusted text={tool.name} clamp={2} />
            </span>
            {tool.risk !== 'read' && <RiskBadge value={tool.risk} />}
          </a>
        ))}
        <Rest count={fitting.length} of="tool" />
        {!fitting.length && !offered.length && <p class="muted playground-note">No tool matches.</p>}
      </>
    );
  };

  return (
    <section class="playground-picker" aria-label="Tools" onKeyDown={moveFocus}>
      <SearchBox label="Search tools" value={typed} onChange={setTyped} />
      {server && (
        <button type="button" class="link-button" onClick={enter('')}>
          <Icon name="left" size={14} /> All servers
        </button>
      )}
      <div class="playground-choices" ref={list}>
        {offered.slice(0, mostShown).map(({ name, toolCount }) => (
          <button key={name} type="button" class="playground-choice" onClick={enter(name)}>
            <Icon name="server" />
            <span class="grow truncate">{name}</span>
            <span class="muted small numeric">{formatNumber(toolCount)}</span>
            <Icon name="right" size={14} />
          </button>
        ))}
        <Rest count={offered.length} of="server" />
        {request && <Loaded query={found}>{drawTools}</Loaded>}
      </div>
    </section>
  );
}
