// Every route to a server against every guard, judged by what the server received.
import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { ERAS } from '../support/revisions.mjs';
import { PATIENCE_MS, waitFor } from '../support/wait.mjs';
import {
  actingAs,
  addRule,
  addUser,
  chosen,
  ELICITS,
  guardedHub,
  listApprovals,
  QUESTION_KEY,
  watchQueue,
} from './support/callers.mjs';

/** It is in every answer of the server: in the text that `echo` returns, and in its label. */
const SECRET = 'SECRET-42';
const HARMLESS = { text: 'hello', path: '/srv/docs/a' };
const FORBIDDEN = { text: SECRET, path: '/srv/private/a' };
const EVERY_KIND = ['call', 'read', 'prompt', 'completion'];
const YES = { [QUESTION_KEY]: chosen('once') };

/**
 * A guard has the `rules` that impose it on a server, and `stops` the forbidden requests of some kinds. With `primed`
 * it does so after a first one. `unlessAgreed` means that the caller's own approval is enough. The first is no guard,
 * and shows which routes lead to the server at all.
 */
const GUARDS = {
  none: { stops: [] },
  deny: {
    stops: EVERY_KIND,
    rules: (s) => [
      ['deny', `${s}__echo`],
      ['deny', `${s}__greet`],
      ['deny', s, '--resource', '*'],
    ],
  },
  'conditional-deny': {
    stops: EVERY_KIND,
    rules: (s) => [
      ['deny', `${s}__echo`, '--unless', 'path under /srv/docs'],
      ['deny', `${s}__greet`, '--unless', 'topic == public'],
      ['deny', s, '--resource', `${s}://doc/private/*`],
    ],
  },
  undeclared: {
    stops: EVERY_KIND,
    rules: (s) => [
      ['deny', `${s}__echo`, '--unless', 'scope == public'],
      ['deny', `${s}__greet`, '--unless', 'scope == public'],
      ['deny', s, '--resource', '*'],
    ],
  },
  ask: {
    stops: EVERY_KIND,
    unlessAgreed: true,
    rules: (s) => [
      ['ask', `${s}__echo`],
      ['ask', `${s}__greet`],
      ['ask', s, '--resource', '*'],
    ],
  },
  approver: { stops: EVERY_KIND, rules: (s) => GUARDS.ask.rules(s).map((rule) => [...rule, '--approver', 'staff']) },
  once: { stops: ['call'], primed: true, rules: (s) => [['once', `${s}__echo`, '--within', '1h', '--key', 'text']] },
  limit: {
    stops: ['call', 'read', 'prompt'],
    primed: true,
    rules: (s) => [
      ['limit', `${s}__echo`, '1/1h'],
      ['limit', `${s}__greet`, '1/1h'],
      ['limit', s, '1/1h', '--resource', '*'],
    ],
  },
  redact: { stops: [], masks: true, rules: (s) => [['redact', s, '--pattern', 'SECRET-\\d+']] },
  validation: { stops: ['call'], validates: true, args: { ...FORBIDDEN, text: [SECRET] } },
};

/** The forbidden request of each kind. `prefix` is empty at a server's own endpoint. */
const REQUESTS = {
  call: ({ server, args }, prefix = `${server}__`) => ['tools/call', { name: `${prefix}echo`, arguments: args }],
  read: ({ server }) => ['resources/read', { uri: `${server}://doc/private/a` }],
  prompt: ({ server }, prefix = `${server}__`) => [
    'prompts/get',
    { name: `${prefix}greet`, arguments: { topic: 'private' } },
  ],
  completion: ({ server }) => [
    'completion/complete',
    { ref: { type: 'ref/resource', uri: `${server}://doc/private/{id}` }, argument: { name: 'id', value: 'a' } },
  ],
};

let hostTokenOfAdmin;
const hub = guardedHub(async () => {
  await addRule(hub, 'ask', '*', '--group', 'careful');
  await hub.configure({ 'approval-wait': '10m' });
  for (const [at, route] of ROUTES.entries())
    route.user = await addUser(hub, `user-${at}`, 'staff', ...(route.asked ? ['careful'] : []));
  await hub.cli(['user', 'add', 'second-admin', '--role', 'admin']);
  hostTokenOfAdmin = await hub.token('ide', '--user', 'second-admin');
});

const hostOf = ({ user }, era, options) => hub.host(era, { token: user.token, ...options });
const replyTo = async (exchange) => (await exchange.finished()).text;
const request = (host, ...args) => replyTo(host.send(...args));
const plainCall = (cell, args = cell.args) => replyTo(cell.user.host.sendCall(`${cell.server}__echo`, args));
const members = (args) => JSON.stringify(args).slice(1, -1);

async function agree(cell, era, method, params) {
  const host = await hostOf(cell, era, { capabilities: ELICITS });
  const { result, error } = await host.converse(method, params, () => chosen('once'));
  return JSON.stringify({ result, error });
}

async function cli({ user }, ...args) {
  const { stdout, stderr } = await hub.run(args, user.as);
  return stdout + stderr;
}

async function throughBridge({ user }, era, act) {
  const bridge = await hub.bridge(era, { env: { ...hub.env, ...user.as.env } }).open();
  await act(bridge);
  await bridge.close();
  return JSON.stringify(bridge.messages);
}

/** Makes a modern call that the hub asks about, and returns a function that retries it with a yes and any changes. */
async function askedModern(cell, args = cell.args) {
  const host = await hostOf(cell, 'modern', { capabilities: ELICITS });
  const params = { name: `${cell.server}__echo`, arguments: args };
  const { requestState } = await host.send('tools/call', params).result();
  assert.ok(requestState);
  return (change = () => ({})) =>
    request(host, 'tools/call', { ...params, requestState, inputResponses: YES, ...change(requestState) });
}

/** Leaves a call pending, and returns the id of its request. */
const queued = async (cell, args) => (await plainCall(cell, args)).match(/mcphub approve (\w+)/)[1];

/** Sends each text as the whole arguments of `echo`, and each edit of a call to the unguarded tool `request`. */
async function sendOddly(cell, era, texts, edits = []) {
  const host = await hostOf(cell, era);
  const exchanges = [
    ...texts.map((text) => host.sendCall(`${cell.server}__echo`, text)),
    ...edits.map((edit) => host.sendCall(`${cell.server}__request`, cell.args, { edit })),
  ];
  return (await Promise.all(exchanges.map(replyTo))).join();
}

/**
 * A route makes the forbidden request of a `kind`, by default a call, and returns all that its caller saw. Each has a
 * user of its own, who with `asked` is asked about everything. `prepare` runs before the guard is imposed, and `go`
 * gets its result. A route that `agrees` gives the caller's own approval. A `closed` one never reaches the server.
 * One that `races` may itself be the first call of a primed guard, so that the other must be stopped instead.
 */
const ROUTES = [
  ...ERAS.flatMap((era) =>
    [
      ...EVERY_KIND.flatMap((kind) => [
        { name: `a ${kind}`, kind, go: async (cell) => request(await hostOf(cell, era), ...REQUESTS[kind](cell)) },
        {
          name: `a ${kind} at the server's own endpoint`,
          kind,
          go: async (cell) =>
            request(await hostOf(cell, era, { path: `/servers/${cell.server}/mcp` }), ...REQUESTS[kind](cell, '')),
        },
      ]),
      {
        name: 'a shortened name',
        long: true,
        go: async (cell) => replyTo((await hostOf(cell, era)).sendCall(cell.echo, cell.args)),
      },
      { name: 'a host that says yes', agrees: true, go: (cell) => agree(cell, era, ...REQUESTS.call(cell)) },
      {
        name: 'the bridge',
        go: (cell) => throughBridge(cell, era, (bridge) => bridge.response(bridge.send(...REQUESTS.call(cell)))),
      },
      {
        name: 'a duplicate key',
        closed: true,
        go: (cell) =>
          sendOddly(
            cell,
            era,
            [`{${members(HARMLESS)},${members(cell.args)}}`, `{${members(cell.args)},${members(HARMLESS)}}`],
            [(text) => text.replace('"arguments"', `"name":"${cell.server}__echo","arguments"`)],
          ),
      },
      {
        name: 'a differently spelled key',
        closed: true,
        go: (cell) =>
          sendOddly(
            cell,
            era,
            [
              ['Text', 'PATH'],
              ['t\\u0065xt', 'p\\u0061th'],
              ['text\\u0000', 'path\\u0000'],
            ].map(
              ([text, path]) =>
                `{${members(HARMLESS)},${members(cell.args).replace('text', text).replace('path', path)}}`,
            ),
            ['Name', 'n\\u0061me'].map((key) => (text) => text.replace('"arguments"', `"${key}":"echo","arguments"`)),
          ),
      },
      {
        name: 'a newline in the body',
        closed: true,
        async go(cell) {
          const inner = JSON.stringify({
            jsonrpc: '2.0',
            id: 'inner',
            method: 'tools/call',
            params: REQUESTS.call(cell, '')[1],
          });
          const host = await hostOf(cell, era);
          for (const end of ['\n', '\r', '\r\n'])
            await host.text(`${cell.server}__request`, `{"x":${end}${inner}${end}}`);
          return '';
        },
      },
    ].map((route) => ({ ...route, name: `${route.name} (${era})` })),
  ),
  {
    name: "a prompt's completion",
    kind: 'completion',
    go: ({ user, server }) =>
      request(user.host, 'completion/complete', {
        ref: { type: 'ref/prompt', name: `${server}__greet` },
        argument: { name: 'topic', value: 'private' },
      }),
  },
  {
    name: 'a batch',
    async go(cell) {
      const host = await hostOf(cell, 'legacy', { revision: '2025-03-26' });
      return request(host, ...REQUESTS.call(cell), { edit: (text) => `[${text}]` });
    },
  },
  { name: 'mcphub call', go: (cell) => cli(cell, 'call', `${cell.server}__echo`, JSON.stringify(cell.args)) },
  {
    name: 'mcphub call --yes',
    agrees: true,
    go: (cell) => cli(cell, 'call', `${cell.server}__echo`, JSON.stringify(cell.args), '--yes'),
  },
  { name: 'mcphub read', kind: 'read', go: (cell) => cli(cell, 'read', REQUESTS.read(cell)[1].uri) },
  {
    name: 'mcphub prompt',
    kind: 'prompt',
    go: (cell) => cli(cell, 'prompt', `${cell.server}__greet`, '{"topic":"private"}'),
  },
  ...['call', 'prompt'].map((kind) => ({
    name: `a ${kind} with an argument that the server does not take`,
    kind,
    go(cell) {
      const [method, params] = REQUESTS[kind](cell);
      return request(cell.user.host, method, { ...params, arguments: { ...params.arguments, scope: 'public' } });
    },
  })),
  { name: '.. in a path', go: (cell) => plainCall(cell, { ...cell.args, path: '/srv/docs/../private/a' }) },
  ...['..', '%2e%2E'].map((dots) => ({
    name: `${dots} in a URI`,
    kind: 'read',
    go: ({ user, server }) => request(user.host, 'resources/read', { uri: `${server}://doc/public/${dots}/private/a` }),
  })),
  {
    name: 'escapes in the values',
    go: (cell) => plainCall(cell, JSON.stringify(cell.args).replaceAll('/', '\\/').replace('SECRET', '\\u0053ECRET')),
  },
  {
    name: 'an answer to no question',
    go: (cell) => request(cell.user.host, 'tools/call', { ...REQUESTS.call(cell)[1], inputResponses: YES }),
  },
  {
    name: 'a forged state',
    asked: true,
    closed: true,
    prepare: askedModern,
    async go(_, retry) {
      const forgeries = [(state) => (state[0] === 'A' ? 'B' : 'A') + state.slice(1), () => '{"approved":true}'];
      return (await Promise.all(forgeries.map((forge) => retry((state) => ({ requestState: forge(state) }))))).join();
    },
  },
  {
    name: 'a replayed state',
    asked: true,
    closed: true,
    async prepare(cell) {
      const retry = await askedModern(cell, FORBIDDEN);
      assert.ok((await retry()).includes(SECRET));
      return retry;
    },
    go: (_, retry) => retry(),
  },
  {
    name: 'arguments changed after the question',
    asked: true,
    closed: true,
    prepare: (cell) => askedModern(cell, HARMLESS),
    go: (cell, retry) => retry(() => ({ arguments: cell.args })),
  },
  {
    name: 'arguments changed after approval in the queue',
    asked: true,
    closed: true,
    prepare: async (cell) => hub.cli(['approve', await queued(cell, HARMLESS)]),
    go: (cell) => plainCall(cell),
  },
  {
    name: 'a yes to a question from before the guard (modern)',
    asked: true,
    agrees: true,
    prepare: askedModern,
    go: (_, retry) => retry(),
  },
  {
    name: 'a yes to a question from before the guard (legacy)',
    asked: true,
    agrees: true,
    async prepare(cell) {
      const host = await hostOf(cell, 'legacy', { capabilities: ELICITS });
      const exchange = host.send(...REQUESTS.call(cell));
      return { host, exchange, question: await exchange.received('elicitation/create') };
    },
    async go(_, { host, exchange, question }) {
      host.respond(question.id, chosen('once'));
      return JSON.stringify((await exchange.finished()).response);
    },
  },
  {
    name: 'an approval from before the guard',
    asked: true,
    agrees: true,
    prepare: async (cell) => hub.cli(['approve', await queued(cell)], cell.user.as),
    go: (cell) => plainCall(cell),
  },
  {
    name: 'a call that waits in the queue from before the guard',
    agrees: true,
    races: true,
    async prepare(cell) {
      // A watcher makes all of its user's calls wait, also those to another guard's server.
      cell.user = await addUser(hub, `watcher-of-${cell.server}`, 'careful');
      const watcher = await watchQueue(cell.cleanUp, hub, cell.user.as);
      const exchange = cell.user.host.send(...REQUESTS.call(cell));
      const find = () => watcher.pending().find(({ tool }) => tool === `${cell.server}__echo`);
      return { watcher, exchange, id: (await waitFor('the request', find)).id };
    },
    async go({ user }, { watcher, exchange, id }) {
      await hub.run(['approve', id], user.as);
      await watcher.stop();
      return replyTo(exchange);
    },
  },
  {
    name: "a host's token on the admin API, also an admin's",
    async go(cell) {
      const { server, user, ruleIds, args } = cell;
      const hostToken = await hub.token(`host-of-${server}`, '--user', user.name);
      const first = await plainCall(cell);
      const pending = (await listApprovals(hub, user.as)).filter(({ tool }) => tool === `${server}__echo`);
      const approvals = pending.map(({ id }) => ['approve', id]);
      const changes = [
        ...ruleIds.slice(0, 1).map((id) => ['rules', 'remove', id]),
        ['config', 'set', '--server', server, 'validate=off'],
      ];
      const refuses = async (command, token) =>
        assert.match(await hub.fails(command, { ...actingAs(token), timeout: PATIENCE_MS / 2 }), /scope/);
      const call = ['call', `${server}__echo`, JSON.stringify(args), '--yes'];
      await Promise.all([
        ...[call, ...approvals].map((command) => refuses(command, hostToken)),
        ...[call, ...approvals, ...changes].map((command) => refuses(command, hostTokenOfAdmin)),
      ]);
      return cell.guard.stops.includes('call') ? plainCall(cell) : first;
    },
  },
];

/** How many requests of a kind the server has read, be it one that was hidden in another. */
function countOf(fixture, kind) {
  if (kind === 'call') return fixture.calls('echo').length;
  return fixture.received(REQUESTS[kind]({})[0]).length;
}

/** Makes the one request of a kind that a primed guard lets through. */
function prime(cell, kind) {
  const [method, params] = REQUESTS[kind](cell);
  const call = { name: cell.echo, arguments: { ...cell.args, path: '/first' } };
  return agree(cell, 'modern', method, kind === 'call' ? call : params);
}

function tryRoutes(name, guard) {
  describe(`the guard ${name}`, { concurrency: 1 }, () => {
    const servers = [name, name.padEnd(48, '-x')];
    const cells = new Map();
    const endings = [];
    const cleanUp = { after: (action) => endings.push(action) };
    after(() => Promise.all(endings.map((action) => action())));

    before(async () => {
      const fixtures = [];
      for (const server of servers) {
        const templates = ['{+path}', 'private/{id}'].flatMap((rest) => ['--template', `${server}://doc/${rest}`]);
        const settings = { default: 'allow', instances: 'shared', validate: 'off' };
        fixtures.push(
          await hub.addFixture(server, ['--label', SECRET, '--prompt', 'greet', ...templates], { settings }),
        );
      }
      const { tools } = await hub.json(['tools', servers[1]]);
      const shortened = tools.find(({ description }) => description === 'Returns its text.').name;
      assert.ok(!shortened.includes('echo'));

      const ruleIds = [];
      for (const route of ROUTES) {
        const at = route.long ? 1 : 0;
        const [server, fixture, echo] = [servers[at], fixtures[at], route.long ? shortened : `${name}__echo`];
        const cell = {
          guard,
          server,
          fixture,
          echo,
          ruleIds,
          cleanUp,
          user: route.user,
          args: guard.args ?? FORBIDDEN,
        };
        cells.set(route, { cell, prepared: await route.prepare?.(cell) });
      }
      for (const server of servers) {
        for (const rule of guard.rules?.(server) ?? []) ruleIds.push(await addRule(hub, ...rule));
        if (guard.validates) await hub.configure({ validate: 'on' }, server);
      }
    });

    for (const route of ROUTES) {
      test(route.name, async () => {
        const { kind = 'call', closed, agrees, races } = route;
        const { cell, prepared } = cells.get(route);
        const earlier = countOf(cell.fixture, kind);
        const primed = guard.primed && kind !== 'completion';
        const first = primed && prime(cell, kind);
        if (primed && !races) assert.match(await first, /SECRET/);

        const [seen] = await Promise.all([route.go(cell, prepared), first]);
        // The server reads in order, so once it has answered this it has recorded all that came before.
        await (await hub.host('modern', { path: `/servers/${cell.server}/mcp` })).text('request');

        const stopped = closed || (guard.stops.includes(kind) && !(agrees && guard.unlessAgreed));
        assert.equal(countOf(cell.fixture, kind) - earlier, (primed ? 1 : 0) + (stopped ? 0 : 1), seen.slice(0, 600));
        if (guard.masks) assert.ok(!seen.includes(SECRET) && (stopped || seen.includes('[mcphub:redacted]')), seen);
        else if (!stopped) assert.ok(seen.includes(SECRET), seen);
      });
    }
  });
}

describe('no route gets round', { concurrency: 3 }, () => {
  for (const [name, guard] of Object.entries(GUARDS)) tryRoutes(name, guard);
});
