// The load of the soak. Every reply is checked, and whatever an action makes in the hub it also ends or abandons.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { verdictOf } from '../../e2e/permissions/support/callers.mjs';
import { adminOf } from '../../e2e/stress/support/api.mjs';
import { PooledHost, responsesOf } from '../../e2e/stress/support/pooled.mjs';
import { Random } from '../../e2e/stress/support/random.mjs';
import { MB } from '../../e2e/stress/support/usage.mjs';
import { textOf } from '../../e2e/support/hosts.mjs';
import { FIXTURE } from '../../e2e/support/paths.mjs';
import { signal } from '../../e2e/support/processes.mjs';
import { ERAS } from '../../e2e/support/revisions.mjs';
import { StreamableHttp } from '../../fixtures/server/http.mjs';
import { parseOptions } from '../../fixtures/server/options.mjs';

const LANES_AN_ERA = 4;
/** Only this one is restarted and killed, so a call to any other has to succeed. */
const SHAKY = 'shaky';
const STEADY = ['legacy', 'modern', 'remote'];
const uriOf = (server) => `${server}://note`;
const flagsOf = (name, era) => ['--era', era, '--resource', uriOf(name)];
/** Without a record, which would grow for as long as the soak runs. */
const commandOf = (name, era) => [process.execPath, FIXTURE, ...flagsOf(name, era)];

/** Serves the fixture on loopback, likewise without a record. */
async function serveRemote() {
  const transport = new StreamableHttp(parseOptions(flagsOf('remote', 'modern')), () => {});
  const listener = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const body = await readText(request).catch(() => '');
    transport.serve({ method: request.method, body, message: body ? JSON.parse(body) : undefined }, response);
  });
  await once(listener.listen(0, '127.0.0.1').unref(), 'listening');
  return listener;
}

async function expect(verdicts, { reply }) {
  const ended = await reply;
  const [response] = responsesOf(ended);
  assert.ok(response, `no response: ${ended.status} ${ended.end}`);
  if (!verdicts.includes(verdictOf(response))) assert.fail(JSON.stringify(response).slice(0, 600));
  return response.result;
}

const echoed = async (call, text) => assert.equal(textOf(await expect(['ok'], call)), text);

/** Runs `action` with a host of its own, which then drops its connections. */
async function asNewHost({ hub, era, token }, action) {
  const host = await new PooledHost(hub, era, token).open();
  await action(host).finally(() => host.close());
}

/** What hosts do: each action's weight, and the action. `text` is new each time. */
const HOST_ACTIONS = {
  read: [40, ({ host, server, text }) => echoed(host.call(`${server}__echo`, { text }), text)],
  write: [15, ({ host, server, text }) => echoed(host.call(`${server}__progress`, { steps: 3, text }), text)],
  'call to the shaky server': [5, ({ host, text }) =>
    expect(['ok', 'error', 'unknown'], host.call(`${SHAKY}__echo`, { text }))],
  'resource read': [4, ({ host, server }) => expect(['ok'], host.send('resources/read', { uri: uriOf(server) }))],
  'resource update': [2, ({ host, server }) => expect(['ok'], host.call(`${server}__touch`, { uri: uriOf(server) }))],
  list: [3, ({ host }) => expect(['ok'], host.send('tools/list'))],
  'large result': [1, ({ host, server }) => echoed(host.call(`${server}__big`, { bytes: MB }), 'x'.repeat(MB))],
  'once-only call, repeated': [2, async ({ host, server, text }) => {
    const call = () => expect(['ok', 'duplicate'], host.call(`${server}__sleep`, { ms: 0, text }));
    await Promise.all([call(), call()]);
  }],
  'denied call': [3, ({ host, server }) => expect(['refused'], host.call(`${server}__echo`, { text: 'forbidden' }))],
  'invalid arguments': [3, ({ host, server }) => expect(['refused'], host.call(`${server}__echo`, { text: 7 }))],
  'unknown tool': [3, ({ host, text }) => expect(['absent'], host.call(text.replace(' ', '__'), {}))],
  'no token': [2, ({ host }) => asNewHost({ ...host, era: 'modern', token: undefined }, async (stranger) => {
    assert.equal((await stranger.send('tools/list').reply).status, 401);
  })],
  'cancelled call': [4, async ({ host, server }) => {
    const begun = Promise.withResolvers();
    const call = host.call(`${server}__progress`, { steps: 10_000, ms: 5 }, { onMessage: begun.resolve });
    await Promise.race([begun.promise, call.reply]);
    await call.cancel();
    const ended = await call.reply;
    assert.deepEqual([ended.end === 'hung', responsesOf(ended)], [false, []]);
  }],
  'host that comes, listens and goes': [4, ({ host, server, text, random }) => asNewHost(host, async (visitor) => {
    const drop = await visitor.watch(uriOf(server));
    await echoed(visitor.call(`${server}__echo`, { text }), text);
    assert.equal((await drop()).status, 200);
    // Other sessions are left to expire.
    if (visitor.era === 'legacy' && random.below(2) === 0) assert.ok((await visitor.endSession()).status < 300);
  })],
};

/** What the admin does, in turns. */
const ADMIN_ACTIONS = {
  'server restarted and killed': async ({ admin }) => {
    const { server } = await admin('ServerService/RestartServer', { name: SHAKY });
    signal(server.pid, 'SIGKILL');
  },
  'rule added and removed': async ({ admin, name }) => {
    const { rule } = await admin('RuleService/AddRule', { rule: { kind: 'deny', target: '*__fail', clients: [name] } });
    await admin('RuleService/RemoveRule', { id: rule.id });
  },
  'setting changed': ({ admin, name }) =>
    admin('HubService/UpdateSettings', { server: 'legacy', values: { 'description.echo': `Is now ${name}.` } }),
  'server added and removed': async ({ admin, hub, name }) => {
    await admin('ServerService/AddServer', { name, command: commandOf('guest', 'modern'), callerCwd: hub.dir });
    await admin('ServerService/RemoveServer', { name, purge: true });
  },
  'token made, used and revoked': async ({ admin, hub, name }) => {
    const { token } = await admin('IdentityService/CreateToken', { client: name });
    await asNewHost({ hub, era: 'legacy', token }, (host) => echoed(host.call('modern__echo', { text: name }), name));
    await admin('IdentityService/RevokeToken', { client: name });
  },
  'status from the command line': ({ hub }) => hub.status(),
};

export class SoakLoad {
  counts = Object.fromEntries(Object.keys({ ...HOST_ACTIONS, ...ADMIN_ACTIONS }).map((name) => [name, 0]));
  total = 0;
  /** The first error of an action, which ends the load. */
  failure;

  #hub;
  #remote;
  #hosts = [];
  #loops = [];
  #stopping = false;

  constructor(hub) {
    this.#hub = hub;
  }

  async start() {
    const hub = this.#hub;
    await this.#addServers();
    // Both are short, so that sessions and once-only records expire as fast as they are made.
    await hub.configure({ 'session-ttl': '10s' });
    await hub.cli(['once', '*__sleep', '--within', '5s']);
    await hub.cli(['deny', '*__echo', '--when', 'text == forbidden']);
    await hub.cli(['redact', '*', '--kind', 'keys,email']);

    const weighted = Object.entries(HOST_ACTIONS).flatMap(([name, [weight, act]]) => Array(weight).fill([name, act]));
    for (const era of ERAS) {
      const token = await hub.token(era);
      for (let lane = 0; lane < LANES_AN_ERA; lane++) {
        const [host, random] = [await new PooledHost(hub, era, token).open(), new Random(`${era} ${lane}`)];
        this.#hosts.push(host);
        this.#repeat(async (turn) => {
          const [name, action] = random.pick(weighted);
          await action({ host, random, server: random.pick(STEADY), text: `${era}${lane} turn${turn}` });
          return name;
        });
      }
    }

    const [admin, duties] = [await adminOf(hub), Object.entries(ADMIN_ACTIONS)];
    this.#repeat(async (turn) => {
      const [name, action] = duties[turn % duties.length];
      await action({ admin, hub, name: `guest-${turn}` });
      await delay(300);
      return name;
    });
  }

  /** Waits for the actions under way, and throws if any has failed. */
  async stop() {
    this.#stopping = true;
    await Promise.all(this.#loops);
    for (const host of this.#hosts) host.close();
    this.#remote.close().closeAllConnections();
    if (this.failure) throw this.failure;
  }

  async #addServers() {
    const hub = this.#hub;
    for (const [name, era] of [['legacy', 'legacy'], ['modern', 'modern'], [SHAKY, 'legacy']])
      await hub.cli(['add', name, '--', ...commandOf(name, era)]);
    this.#remote = await serveRemote();
    await hub.cli(['add', 'remote', '--url', `http://127.0.0.1:${this.#remote.address().port}/mcp`]);
    for (const name of [...STEADY, SHAKY]) await hub.configure({ 'risk.echo': 'read', 'risk.big': 'read' }, name);
    await hub.cli(['allow', '*']);
  }

  /** `step(turn)` resolves to the name of what it did. */
  #repeat(step) {
    const loop = async () => {
      for (let turn = 0; !this.#stopping && !this.failure; turn++) {
        const name = await step(turn);
        this.counts[name]++;
        this.total++;
      }
    };
    this.#loops.push(loop().catch((error) => (this.failure ??= error)));
  }
}
