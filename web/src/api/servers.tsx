import { createContext, type ComponentChildren } from 'preact';
import { useContext } from 'preact/hooks';
import type { ServerStatus, WatchServersResponse } from '../generated/api';
import { useLive, type Live } from './live';

export interface Servers {
  /** By name. A server that has not changed keeps its object. */
  list: ServerStatus[];
  byName: ReadonlyMap<string, ServerStatus>;
  auditError: string;
  noAuth: boolean;
}

function applyChanges(previous: Servers | undefined, batch: WatchServersResponse[]): Servers {
  const byName = new Map(previous?.byName);
  for (const { changed, removed } of batch) {
    for (const name of removed) byName.delete(name);
    for (const server of changed) byName.set(server.name, server);
  }
  const list = [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  const last = batch.at(-1);
  return { list, byName, auditError: last?.auditError ?? '', noAuth: last?.noAuth ?? false };
}

const ServersContext = createContext<Live<Servers> | undefined>(undefined);

/** Holds the one stream that all pages share. */
export function ServersProvider({ children }: { children: ComponentChildren }) {
  const servers = useLive('ActivityService/WatchServers', {}, applyChanges);
  return <ServersContext.Provider value={servers}>{children}</ServersContext.Provider>;
}

export function useServers(): Live<Servers> {
  const servers = useContext(ServersContext);
  if (!servers) throw new Error('the list of servers exists only inside the shell');
  return servers;
}
