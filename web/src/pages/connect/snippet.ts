import { shellLine } from '../../lib';
import type { Host } from './hosts';

export interface Connection {
  host: Host;
  /** The hub's `/mcp`. */
  endpoint: string;
  /** The name under which the command line signs in to a team's hub. Empty for the user's own hub. */
  hub: string;
  /** At most one of these two. */
  profile: string;
  server: string;
}

/** How a host that only starts commands runs the bridge. */
export interface Bridge {
  program: string;
  home: string;
}

const flag = (name: string, value: string) => (value ? [name, value] : []);
const baseOf = (endpoint: string) => endpoint.replace(/\/mcp$/, '');

export const loginCommand = ({ endpoint, hub }: Connection) =>
  shellLine(['mcphub', 'login', baseOf(endpoint), '--as', hub]);

export const connectCommand = ({ host, hub, profile }: Connection) =>
  shellLine(['mcphub', 'connect', host.name, ...flag('--hub', hub), ...flag('--profile', profile)]);

/** A token of the hub's carries its profile. One from single sign-on cannot, so the path names it. */
export function urlOf({ endpoint, profile, server }: Connection, hasToken: boolean): string {
  if (server) return `${baseOf(endpoint)}/servers/${encodeURIComponent(server)}/mcp`;
  return profile && !hasToken ? `${baseOf(endpoint)}/profiles/${encodeURIComponent(profile)}/mcp` : endpoint;
}

function entryOf(connection: Connection, token: string | undefined, { program, home }: Bridge) {
  const { host, hub, server } = connection;
  if (!host.urlKey) {
    const flags = [
      flag('--home', home.trim()),
      flag('--client', host.name),
      flag('--hub', hub),
      flag('--server', server),
    ];
    return { command: program.trim() || 'mcphub', args: ['stdio', ...flags.flat()], env: { MCPHUB_HOST_TOKEN: token } };
  }
  return {
    ...(host.type && { type: host.type }),
    ...(token && host.triesOAuth && { oauth: false }),
    [host.urlKey]: urlOf(connection, token !== undefined),
    ...(token && { [host.headersKey]: { Authorization: `Bearer ${token}` } }),
  };
}

/** Every escape of JSON's is one of TOML's too, which also wants DEL escaped. Keys here need no quotes. */
function tomlValue(value: unknown): string {
  if (typeof value !== 'object' || value === null) return JSON.stringify(value).replaceAll('\x7f', '\\u007f');
  return `{ ${tomlPairs(value).join(', ')} }`;
}

const tomlPairs = (table: object) => Object.entries(table).map(([key, value]) => `${key} = ${tomlValue(value)}`);

/** What goes into the host's file. Without a token, the host signs in by single sign-on. */
export function snippetOf(connection: Connection, token: string | undefined, bridge: Bridge): string {
  const { host, hub, server } = connection;
  const name = ['mcphub', hub, server].filter(Boolean).join('-');
  const entry = entryOf(connection, token, bridge);
  if (host.file.endsWith('.toml')) return [`[${host.section}.${name}]`, ...tomlPairs(entry)].join('\n');
  return JSON.stringify({ [host.section]: { [name]: entry } }, null, 2);
}
