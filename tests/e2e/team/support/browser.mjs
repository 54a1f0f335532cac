// As much of a browser as signing in at `Provider` takes. It goes nowhere but to loopback.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

const MOST_REDIRECTS = 20;

export class Browser {
  /** Every address that it has asked for, as a `URL`. */
  visited = [];

  #account;
  #ca;
  #cookies = new Map();

  /** `account` is a name or a `sub` at the provider, which answers `access_denied` to any other. `ca` is PEM text. */
  constructor(account, { ca } = {}) {
    this.#account = account;
    this.#ca = ca;
  }

  /**
   * Follows a link to its last page, signing in on the way, and returns `{url, status, headers, text}`.
   * If `stopAt` holds for the `URL` that comes next, that is not asked for, and only `{url}` is returned.
   */
  async open(link, { stopAt = () => false } = {}) {
    let url = new URL(link);
    for (let redirects = 0; redirects < MOST_REDIRECTS; redirects++) {
      if (stopAt(url)) return { url };
      let page = await this.#load(url);
      if (page.text.includes('<input name=account>')) {
        page = await this.#load(url, new URLSearchParams({ account: this.#account }).toString());
      }
      if (!page.headers.location) return page;
      url = new URL(page.headers.location, url);
    }
    throw new Error(`too many redirects: ${this.visited.join('\n')}`);
  }

  /** Follows a link until the next address starts with `prefix`, and returns that `URL` without asking for it. */
  async openUntil(link, prefix) {
    const page = await this.open(link, { stopAt: (url) => url.href.startsWith(prefix) });
    assert.equal(page.status, undefined, `the browser never came to ${prefix}, but to ${page.url}:\n${page.text}`);
    return page.url;
  }

  async #load(url, form) {
    assert.ok(['127.0.0.1', 'localhost'].includes(url.hostname), `${url} is not on loopback`);
    this.visited.push(url);
    const cookie = [...this.#cookies.values()]
      .filter(({ host, path }) => host === url.hostname && url.pathname.startsWith(path))
      .map(({ pair }) => pair)
      .join('; ');
    const headers = {
      accept: 'text/html,*/*',
      ...(cookie && { cookie }),
      ...(form && { 'content-type': 'application/x-www-form-urlencoded' }),
    };
    const options = { method: form ? 'POST' : 'GET', headers, agent: false, ca: this.#ca };
    const [reply] = await once((url.protocol === 'https:' ? https : http).request(url, options).end(form), 'response');
    for (const line of reply.headers['set-cookie'] ?? []) this.#keep(url.hostname, line);
    return { url, status: reply.statusCode, headers: reply.headers, text: await text(reply) };
  }

  #keep(host, line) {
    const [pair] = line.split(';');
    const path = line.match(/;\s*path=([^;]*)/i)?.[1] ?? '/';
    const key = `${host} ${path} ${pair.split('=')[0]}`;
    if (pair.endsWith('=')) this.#cookies.delete(key);
    else this.#cookies.set(key, { host, path, pair });
  }
}
