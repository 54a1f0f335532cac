// An MCP registry on loopback, with the paging and the quirks of the official one.
import { Loopback, sendJson } from './loopback.mjs';

export const OFFICIAL = 'io.modelcontextprotocol.registry/official';

const metaOf = (element) => element._meta[OFFICIAL];
const keyOf = ({ server }) => `${server.name}\0${server.version}`;
const cursorOf = (element) => `${element.server.name}:${element.server.version}&+`;
const now = () => new Date().toISOString();

export const isList = ({ path }) => path === '/v0.1/servers';

export class Registry extends Loopback {
  /** At most this many a page, whatever is asked for. */
  pageSize = 100;

  #elements = [];

  /** Adds elements of the API's list as they are. */
  load(elements) {
    this.#elements.push(...elements);
    this.#elements.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1));
  }

  /** Adds a version. The one that it replaces as the latest keeps its time, so no delta mentions that one. */
  publish(server, { latest = true, time = now() } = {}) {
    if (latest) this.#versions(server.name).forEach((element) => (metaOf(element).isLatest = false));
    const meta = { status: 'active', publishedAt: time, updatedAt: time, isLatest: latest };
    this.load([{ server, _meta: { [OFFICIAL]: meta } }]);
    return server.name;
  }

  /** Changes the status of a version. The newest publication that is not deleted is then the latest. */
  setStatus(name, version, status, statusMessage) {
    const versions = this.#versions(name);
    const changed = versions.find(({ server }) => server.version === version);
    Object.assign(metaOf(changed), { status, statusMessage, updatedAt: now(), statusChangedAt: now() });
    const standing = versions.filter((element) => metaOf(element).status !== 'deleted');
    const byTime = (a, b) => Date.parse(metaOf(a).publishedAt) - Date.parse(metaOf(b).publishedAt);
    const latest = (standing.length > 0 ? standing : versions).sort(byTime).at(-1);
    for (const element of versions) metaOf(element).isLatest = element === latest;
  }

  /** Drops a server without a trace, which only a full sync can notice. */
  erase(name) {
    this.#elements = this.#elements.filter(({ server }) => server.name !== name);
  }

  serve(request, response) {
    const { path, query } = request;
    const withDeleted = query.include_deleted === 'true' || query.updated_since !== undefined;
    const visible = (element) => withDeleted || metaOf(element).status !== 'deleted';
    const hasVersion = (element, version) =>
      version === undefined || (version === 'latest' ? metaOf(element).isLatest : element.server.version === version);
    if (isList(request)) {
      return this.#list(query, response, (element) => visible(element) && hasVersion(element, query.version));
    }

    const [, name, version] = path.match(/^\/v0\.1\/servers\/([^/]+)\/versions(?:\/([^/]+))?$/) ?? [];
    const found = this.#versions(name && decodeURIComponent(name)).filter(
      (element) => visible(element) && hasVersion(element, version && decodeURIComponent(version)),
    );
    if (found.length === 0) return sendJson(response, 404, { title: 'Not Found', status: 404 });
    sendJson(response, 200, version ? found[0] : { servers: found, metadata: { count: found.length } });
  }

  #versions(name) {
    return this.#elements.filter(({ server }) => server.name === name);
  }

  #list({ limit = '30', cursor, updated_since: since, include_deleted: deleted }, response, wanted) {
    const start = cursor === undefined ? 0 : this.#elements.findIndex((element) => cursorOf(element) === cursor) + 1;
    const badTime = since !== undefined && !/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/.test(since);
    if (badTime || (since && deleted === 'false') || !(limit >= 1 && limit <= 100) || (cursor && start === 0)) {
      return sendJson(response, 400, { title: 'Bad Request', status: 400 });
    }
    const isNew = (element) => since === undefined || Date.parse(metaOf(element).updatedAt) > Date.parse(since);
    const size = Math.min(limit, this.pageSize);
    const servers = this.#elements.slice(start).filter(wanted).filter(isNew).slice(0, size);
    // Every full page has a cursor, so the last page may be empty.
    const nextCursor = servers.length === size ? cursorOf(servers.at(-1)) : undefined;
    sendJson(response, 200, { servers, metadata: { count: servers.length, nextCursor } });
  }
}
