// 10,000 open streams, half of each era: the hub's memory, and how long a list change takes to reach them all.
import { connect } from 'node:net';
import { apiOf } from '../../e2e/console/support/api.mjs';
import { waitFor } from '../../e2e/support/wait.mjs';
import { compose, openSession } from '../harness/client.mjs';
import { configuredHub, hostsOf, SMALL } from '../harness/hubs.mjs';
import { interleave } from '../harness/load.mjs';
import { MB, megabytes, millis } from '../harness/report.mjs';
import { memoryOf, settle, withCpu } from '../harness/usage.mjs';

const STREAMS = 10_000;
/** So that each stays below `max-calls`. */
const CLIENTS = 20;
const CHANGE = 'notifications/tools/list_changed';

/** A bare socket, since an HTTP client's own work on 10,000 replies would be most of the time. */
class Stream {
  /** When the change was heard, if it was. */
  heardAt;
  #socket;
  #text = '';

  /** Resolves once the hub has sent `greeting`. */
  open(url, method, { headers, body }, greeting) {
    const { host, hostname, port, pathname } = new URL(url);
    const fields = Object.entries({ ...headers, host, 'content-length': Buffer.byteLength(body) });
    const head = [`${method} ${pathname} HTTP/1.1`, ...fields.map((field) => field.join(': '))].join('\r\n');
    this.#socket = connect(port, hostname).setEncoding('latin1');
    this.#socket.write(`${head}\r\n\r\n${body}`);
    return new Promise((resolve, reject) => {
      const fail = () => reject(new Error(`a stream did not open: ${this.#text}`));
      this.#socket.setTimeout(30_000, fail).on('error', reject).on('close', fail);
      this.#socket.on('data', (text) => {
        this.#text += text;
        if (this.#text.includes(CHANGE)) this.heardAt ??= performance.now();
        if (!this.#text.startsWith('HTTP/1.1 200') || !this.#text.includes(greeting)) return;
        this.#socket.setTimeout(0);
        resolve(this);
      });
    });
  }

  forget() {
    this.heardAt = undefined;
    this.#text = '';
  }

  close() {
    this.#socket.destroy();
  }
}

async function openLegacy(host) {
  const { headers } = compose(await openSession(host));
  return new Stream().open(host.url, 'GET', { headers, body: '' }, '\r\n\r\n');
}

function openModern(host) {
  const request = compose(host, 'subscriptions/listen', { notifications: { toolsListChanged: true } });
  return new Stream().open(host.url, 'POST', request, 'notifications/subscriptions/acknowledged');
}

async function openAll(hub) {
  const clients = [];
  while (clients.length < CLIENTS) clients.push(await hostsOf(hub, `client-${clients.length}`));
  const openShare = async ({ legacy, modern }) => {
    const streams = [];
    while (streams.length < STREAMS / CLIENTS) streams.push(await openLegacy(legacy), await openModern(modern));
    return streams;
  };
  return (await Promise.all(clients.map(openShare))).flat();
}

/** From the admin's request to the last stream's notification. */
async function timeChange(api, streams) {
  for (const stream of streams) stream.forget();
  const began = performance.now();
  const values = { 'description.echo': `Returns its text, as of ${began}.` };
  await api.call('HubService/UpdateSettings', { server: 'echo', values });
  const unreached = () => streams.filter(({ heardAt }) => heardAt === undefined).length;
  await waitFor(
    () => `a list change to reach ${unreached()} more streams`,
    () => unreached() === 0,
  );
  return { correct: 1, ms: Math.max(...streams.map(({ heardAt }) => heardAt)) - began };
}

export async function* measure() {
  const hub = await configuredHub(SMALL);
  const api = await apiOf(hub);
  const without = memoryOf(hub.pid);
  const streams = await openAll(hub);
  await settle(hub.pid);
  const opened = memoryOf(hub.pid);
  const [{ ms, cpuMs }] = await interleave([hub], ({ pid }) => withCpu(pid, () => timeChange(api, streams)));
  const bytes = Math.max(opened, memoryOf(hub.pid));
  for (const stream of streams) stream.close();
  await hub.close();

  yield {
    measure: '10,000 open streams: resident memory',
    hub: megabytes(bytes),
    beside: `with none ${megabytes(without)}`,
    target: 'under 250 MB',
    met: bytes < 250 * MB,
  };
  yield {
    measure: '10,000 open streams: until a list change has reached all',
    hub: `${millis(ms)} (CPU ${millis(cpuMs)})`,
    target: 'at most 1 s',
    met: ms <= 1000,
  };
}
