import { useEffect } from 'preact/hooks';
import { createStore, useStore } from './store';

export interface Route {
  /** Still encoded, such as `/servers/git`. */
  path: string;
  segments: string[];
  params: URLSearchParams;
}

/** Empty and undefined values are left out of the address. */
export type Params = Record<string, string | undefined>;

/** What is not validly percent-encoded comes back as it is. */
export function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function readRoute(): Route {
  const [path = '', ...query] = location.hash.slice(1).split('?');
  const segments = path.split('/').filter(Boolean);
  return {
    path: `/${segments.join('/')}`,
    segments: segments.map(decodeSegment),
    params: new URLSearchParams(query.join('?')),
  };
}

const route = createStore(readRoute());
addEventListener('hashchange', () => route.set(readRoute()));

export const useRoute = () => useStore(route);

export function href(path: string, params: Params = {}): string {
  const query = new URLSearchParams();
  for (const [key, value] of Object.entries(params)) if (value) query.set(key, value);
  return `#${path}${query.size ? `?${query.toString()}` : ''}`;
}

export const serverHref = (name: string, tab?: string) => href(`/servers/${encodeURIComponent(name)}`, { tab });

/** `to` is what `href` gives. */
export function navigate(to: string, { replace = false } = {}): void {
  if (replace || to === location.hash) history.replaceState(null, '', to);
  else history.pushState(null, '', to);
  route.set(readRoute());
}

/** Changes some parameters of the present page. Only with `push` does Back undo it. */
export function setParams(changes: Params, { push = false } = {}): void {
  const { path, params } = route.get();
  navigate(href(path, { ...Object.fromEntries(params), ...changes }), { replace: !push });
}

export function useParam(name: string): [string, (value: string) => void] {
  return [useRoute().params.get(name) ?? '', (value) => setParams({ [name]: value })];
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · mcphub`;
  }, [title]);
}
