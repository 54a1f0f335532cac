// The servers and providers that the stored homes name.
import { Provider } from '../team/support/provider.mjs';
import { Gate, perAccount } from '../team/support/upstream-hub.mjs';
import { UpstreamProvider } from '../team/support/upstream-provider.mjs';
import { makeAuthority } from './certificates.mjs';
import { startProxy } from './proxy.mjs';
import { saved } from './stored.mjs';

const LISTS = JSON.parse(saved(1, 'lists.json'));

/** Gives the stored server `notes` an address, at which it lists what it did. */
export async function serveNotes(hub, flags) {
  const notes = await hub.remote('notes', ['--prompt', 'greet', ...flags]);
  notes.intercept = ({ message: { id, method } = {} }, response) => {
    if (!(method in LISTS)) return false;
    response.writeHead(200, { 'content-type': 'application/json' });
    return response.end(JSON.stringify({ jsonrpc: '2.0', id, result: LISTS[method] }));
  };
  await hub.setSecret('notes-address', `127.0.0.1:${notes.port}`);
  return notes;
}

/** Makes a loopback server go by a fixed origin, under which only the proxy of `startOutside` reaches it. */
const standingFor = (origin, server, field = 'url') =>
  Object.defineProperties(server, { standsFor: { value: origin }, [field]: { value: origin } });

/**
 * The server `wiki`, its OAuth provider and the provider of single sign-on, until `t` ends, for a hub that is not
 * started yet. Logins and users are bound to their addresses, so those are fixed, and a proxy leads to the real ports.
 */
export async function startOutside(t, hub) {
  const authority = makeAuthority(hub.dir, 'company');
  const signOn = standingFor('https://id.test', new Provider({ tls: authority.issue('DNS:id.test') }));
  const oauth = standingFor('http://127.0.0.1:2', new UpstreamProvider());
  const wiki = standingFor('http://127.0.0.1:1', await hub.remote('wiki', [], { transport: perAccount([]) }), 'origin');
  for (const provider of [signOn, oauth]) {
    await provider.listen();
    t.after(() => provider.stop());
  }
  const proxy = await startProxy(t, signOn, oauth, wiki);
  Object.assign(hub.env, { https_proxy: proxy.url, no_proxy: '', NO_PROXY: '' });
  return {
    signOn,
    oauth,
    wiki: new Gate(wiki, oauth),
    proxy,
    ca: authority.file,
    /** Tells the running hub where the proxy of `wiki` is. */
    route: () => hub.setSecret('wiki-proxy', new URL(proxy.url).host),
  };
}
