// The admin API as JSON: its encoding, errors and streams. `team/authorization.test.mjs` has who may call what.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { assertHas, recordsWith } from '../permissions/support/audit-log.mjs';
import { freshMark } from '../permissions/support/guards.mjs';
import { sharedHub, startHub } from '../support/hub.mjs';
import { waitFor } from '../support/wait.mjs';
import { Api, apiOf, CLIENT, errorOf, newUser, request, withToken } from './support/api.mjs';

const PING = 'HubService/Ping';
const WRONG = `mcphub_${'0'.repeat(64)}`;

let api;
let fx;
const hub = sharedHub(async () => {
  fx = await hub.addFixture('fx');
  api = await apiOf(hub);
});

const callTool = (name, args) => api.send('GatewayService/CallTool', { name, arguments: JSON.stringify(args) });

describe('encoding', () => {
  test('a response is JSON in lowerCamel with its empty fields, and is not to be stored or sniffed', async () => {
    const exchange = await api.send('HubService/GetStatus').finished();
    assert.match(exchange.headers['content-type'], /^application\/json\b/);
    assertHas(exchange.headers, { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
    const status = JSON.parse(exchange.text);
    assertHas(status, { endpoint: hub.endpoint, pid: hub.pid, noAuth: false, auditError: '' });
    assertHas(status.servers[0], { name: 'fx', restarts: 0, lastError: '', warnings: [] });
  });

  test('a message that is not set is left out', async () => {
    const response = await api.call('GatewayService/CallTool', { name: 'fx__echo' });
    assertHas(response, { outcome: 'ok', mayApprove: false, messages: [], question: undefined });
  });

  test('64-bit numbers are strings, and bytes are Base64', async () => {
    assert.match((await api.call('AuditService/VerifyAudit')).records, /^[1-9]\d*$/);
    const [{ lines }] = await api.collect('AuditService/ExportAudit');
    assert.equal(Number(JSON.parse(Buffer.from(lines[0], 'base64')).seq), 1);
  });

  test('any text makes the round trip', async () => {
    const text = 'a"\\\n\r\t\u0000</script>\u2028é😀';
    const { result } = await api.call('GatewayService/CallTool', {
      name: 'fx__echo',
      arguments: JSON.stringify({ text }),
    });
    assert.equal(JSON.parse(result).content[0].text, text);
  });

  test('a ping says who the caller is', async () => {
    const member = await newUser(hub, 'dana', { groups: ['eng', 'hr'] });
    const { version } = await hub.status();
    assertHas(await member.call(PING), { user: 'dana', role: 'member', groups: ['eng', 'hr'], version });
  });

  test('an update mask is the standard string, or a list of paths', async () => {
    const update = (fields) => api.call('HubService/UpdateSettings', fields);
    const valueOf = async (key, server) =>
      (await api.call('HubService/GetSettings', { key, server })).settings[0].value;
    await update({ values: { 'drain-timeout': '7s', 'list-timeout': '8s' } });
    await update({ updateMask: 'drainTimeout' });
    assert.deepEqual([await valueOf('drain-timeout'), await valueOf('list-timeout')], ['10s', '8s']);

    await update({ server: 'fx', values: { 'risk.echo': 'money' } });
    assert.equal(await valueOf('risk.echo', 'fx'), 'money');
    await update({ server: 'fx', updateMask: { paths: ['risk.echo'] } });
    const { settings } = await api.call('HubService/GetSettings', { server: 'fx' });
    assert.ok(!settings.some(({ value }) => value === 'money'));
  });

  test('a change is audited as over gRPC, without the value of a secret', async () => {
    const [name, value] = [freshMark(), freshMark()];
    await api.call('SecretService/SetSecret', { name, value: Buffer.from(value).toString('base64') });
    const expected = { kind: 'admin', method: 'SecretService.SetSecret', client: CLIENT, outcome: 'ok' };
    assertHas((await recordsWith(hub, name)).at(-1), expected);
    assert.deepEqual(hub.filesWith(value), []);
    assert.deepEqual(hub.filesWith(Buffer.from(value).toString('base64')), []);
  });
});

describe('a bad request', () => {
  const statusOf = async (rpc, options) => errorOf(await api.send(rpc, {}, options).finished()).status;

  test('of another method or content type is refused, and changes nothing', async () => {
    const body = JSON.stringify({ name: 'uninvited' });
    for (const method of ['GET', 'PUT', 'DELETE', 'OPTIONS']) {
      const given = method === 'PUT' ? body : undefined;
      assert.equal(await statusOf('IdentityService/AddUser', { method, body: given }), 405, method);
    }
    for (const type of [undefined, 'text/plain', 'application/x-www-form-urlencoded', 'text/plain; application/json']) {
      assert.equal(await statusOf('IdentityService/AddUser', { body, headers: { 'content-type': type } }), 415, type);
    }
    assert.ok(!(await api.call('IdentityService/ListUsers')).users.some(({ name }) => name === 'uninvited'));
    assert.equal(await api.pingStatus({ headers: { 'content-type': 'application/json; charset=utf-8' } }), 200);
  });

  test('for an unknown RPC is not found', async () => {
    for (const rpc of ['HubService/Pong', 'NoService/Ping', 'HubService', 'HubService/Ping/', 'HubService/ping']) {
      assert.equal(await statusOf(rpc), 404, rpc);
    }
  });

  test('that is not the JSON of its message is invalid', async () => {
    const deep = `{"server":${'['.repeat(100_000)}`;
    const notUtf8 = Buffer.from('{"server":"\xff"}', 'latin1');
    for (const body of ['{', '[]', '"fx"', '{} {}', '{"sever":"fx"}', '{"server":{"a":1}}', deep, notUtf8]) {
      const error = await api.error('HubService/GetStatus', {}, { body });
      assert.deepEqual([error.status, error.code], [400, 'invalid'], String(body).slice(0, 40));
    }
    assert.match(JSON.stringify(await api.error('HubService/GetStatus', { sever: 'fx' })), /sever/);
  });

  test('that is too large is refused', async (t) => {
    await hub.configureDuring(t, { 'max-message': '4KB' });
    assert.equal(await statusOf(PING, { headers: { 'content-length': 2 << 20 } }), 413);
    assert.equal(errorOf(await callTool('fx__echo', { text: 'x'.repeat(8000) }).finished()).code, 'invalid');
  });
});

test('each kind of failure has its code and status', async () => {
  const member = await newUser(hub, 'limited');
  const broken = { name: 'broken', command: hub.fixture('broken', ['--exit-at-start']).command, cwd: hub.dir };
  for (const [caller, rpc, fields, code, status] of [
    [api, 'IdentityService/AddUser', { name: 'no spaces' }, 'invalid', 400],
    [new Api(hub), PING, {}, 'unauthenticated', 401],
    [member, 'HubService/GetStatus', {}, 'denied', 403],
    [api, 'ServerService/StartServer', { name: 'absent' }, 'not-found', 404],
    [api, 'IdentityService/AddUser', { name: 'limited' }, 'exists', 409],
    [api, 'ServerService/AddServer', broken, 'unavailable', 503],
  ])
    assertHas(await caller.error(rpc, fields), { code, status });
});

test('an error has the message, the cause and the hint that the CLI prints', async () => {
  await hub.addFixture('failing', ['--exit-at-start'], { addFlags: ['--no-check'] });
  assert.match((await api.error('ServerService/StartServer', { name: 'failing' })).cause, /FIXTURE_TOKEN is not set/);
  await hub.cli(['remove', 'failing']);
  const { message, hint } = await api.error('RuleService/Explain', { name: 'absent' });
  assert.equal(await hub.fails(['rules', 'explain', 'absent']), `error: ${message}\n  hint: ${hint}\n`);
});

test("a remote server's 401 is not taken for the end of the caller's sign-in", async () => {
  const remote = await hub.remote('locked');
  remote.intercept = (_, response) => response.writeHead(401).end();
  const headers = [{ name: 'Authorization', value: 'Bearer stale' }];
  const { status } = await api.error('ServerService/AddServer', {
    name: 'locked',
    remote: { url: remote.url, headers },
  });
  assert.equal(status, 422);
});

describe('a stream', () => {
  const READ_LOGS = 'ServerService/ReadLogs';

  test('is of events with one result each, and ends with done', async () => {
    const text = freshMark();
    await callTool('fx__print', { text: `${text}\n` }).finished();
    const isThere = async () => (await api.collect(READ_LOGS, { name: 'fx' })).some((line) => line.text === text);
    await waitFor('the line in the log', isThere);
    const { headers, messages } = await api.send(READ_LOGS, { name: 'fx', lines: 2 }).finished();
    assert.match(headers['content-type'], /^text\/event-stream\b/);
    assert.deepEqual(messages.map(Object.keys), [['result'], ['result'], ['done']]);
  });

  test('is refused with a status, and fails later with an event', async () => {
    const member = await newUser(hub, 'reader');
    assertHas(await new Api(hub).error(READ_LOGS, { name: 'fx' }), { status: 401 });
    assertHas(await member.error(READ_LOGS, { name: 'fx' }), { status: 403 });
    assertHas(await api.error(READ_LOGS, { name: 'absent' }), { status: 200, code: 'not-found' });
  });

  test('opens before it has anything to say, and gives each message as it comes', async (t) => {
    const stream = await api.follow(t, 'AuditService/ReadAudit', { follow: true, tool: 'fx__sleep' });
    for (const text of [freshMark(), freshMark()]) {
      await callTool('fx__sleep', { ms: 0, text }).finished();
      await stream.find('the record', ({ result }) => result === text);
    }
  });

  test('ends when its token is revoked, or its user is no longer an admin', async (t) => {
    const [revoked, demoted] = await Promise.all(['ops', 'lead'].map((name) => newUser(hub, name, { role: 'admin' })));
    const follow = (caller) => caller.follow(t, READ_LOGS, { name: 'fx', follow: true });
    const streams = [await follow(revoked), await follow(demoted)];
    await api.call('IdentityService/RevokeToken', { user: 'ops', client: CLIENT });
    await api.call('IdentityService/EditUser', { name: 'lead', role: 'member' });
    const ends = await Promise.all(streams.map(async ({ exchange }) => errorOf(await exchange.finished()).code));
    assert.deepEqual(ends, ['unauthenticated', 'denied']);
  });

  test('does not keep the hub from stopping', async (t) => {
    const own = await startHub(t);
    const ownApi = await apiOf(own);
    const streams = [
      await ownApi.follow(t, 'AuditService/ReadAudit', { follow: true }),
      await ownApi.follow(t, 'ApprovalService/ListApprovals', { follow: true }),
      await ownApi.follow(t, 'ActivityService/WatchServers'),
    ];
    await own.down();
    for (const { exchange } of streams) await exchange.finished();
  });
});

test('closing the connection cancels a call at its server', async () => {
  const text = freshMark();
  const exchange = callTool('fx__hold', { text });
  const { id } = await fx.waitForCall('hold');
  exchange.close();
  assert.equal((await fx.waitForMessage('notifications/cancelled')).params.requestId, id);
  await waitFor('the record', async () => (await recordsWith(hub, text)).at(-1)?.outcome === 'cancelled');
});

describe('credentials', () => {
  test('are needed even with --no-auth, which opens only MCP', async (t) => {
    const own = await startHub(t);
    await own.down();
    await own.up(['--no-auth']);
    assert.equal(await new Api(own).pingStatus(), 401);
    assert.equal((await request(own, '/metrics').finished()).status, 401);
  });

  test('are not taken from the address', async () => {
    const token = await hub.token('query', '--scope', 'api');
    assert.equal((await new Api(hub).send(`${PING}?access_token=${token}`).finished()).status, 401);
  });

  test('that are wrong are answered late after ten, also at sign-in', async () => {
    const tries = {
      bearer: () => withToken(hub, WRONG).send(PING),
      'sign-in': () => request(hub, '/api/session', { json: { token: WRONG } }),
    };
    for (let round = 0; round < 5; round++) {
      for (const send of Object.values(tries)) assert.equal((await send().finished()).status, 401);
    }
    for (const [step, [kind, send]] of [...Object.entries(tries), ...Object.entries(tries)].entries()) {
      const start = performance.now();
      await send().finished();
      assert.ok(performance.now() - start >= 100 << step, `wrong token ${11 + step}, as ${kind}, was not slowed`);
    }
    assert.equal(await api.pingStatus(), 200);
  });
});
