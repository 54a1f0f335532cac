// Each limit at its default value and one past it. Other files try the same limits with lower settings.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { afterEach, test } from 'node:test';
import { outcomeOf, textOf } from '../support/hosts.mjs';
import { sharedHub } from '../support/hub.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import { fillTo, nested, responseTo } from './support/measured.mjs';
import { PooledHost, responsesOf } from './support/pooled.mjs';
import { rawCall, RawConnection } from './support/raw.mjs';
import { MB } from './support/usage.mjs';

const [MESSAGE, DEPTH, HEADERS, TOOLS, CALLS] = [64 * MB, 256, 64 << 10, 10_000, 1024];

const MEASURED = join(import.meta.dirname, 'support/measured-main.mjs');
const measured = (tools) => ['--', process.execPath, MEASURED, `${tools}`];

let fixture;
let bystander;
const hub = sharedHub(async () => {
  fixture = await hub.addFixture('fx');
  await hub.cli(['add', 'local', ...measured(1)]);
  const remote = await hub.addFixture('remote', ['--tool', 't1'], { transport: 'http' });
  remote.intercept = ({ message }, response) =>
    message?.method === 'tools/call' &&
    response.writeHead(200, { 'content-type': 'application/json' }).end(responseTo(message));
  bystander = await hub.host('legacy', { token: await hub.token('bystander') });
});

const assertOthersServed = async () => assert.equal(await bystander.text('fx__echo', { text: 'served' }), 'served');
afterEach(assertOthersServed);

/** Waits for the end of a long exchange, during which another client keeps calling. */
async function besideOthers(exchange) {
  await waitFor('the end of a reply', () => assertOthersServed().then(() => exchange.ended), 120_000);
  return exchange;
}

test('a request of 64MB reaches its server whole, and one of a byte more is refused', async () => {
  const host = await hub.host('modern');
  let args;
  const sendOf = (bytes, headers) => {
    const edit = (text) => fillTo(bytes, (filling) => text.replace('{"text":""}', (args = `{"text":"${filling}"}`)));
    return besideOthers(host.sendCall('local__t1', { text: '' }, { edit, headers }));
  };
  // The bridge, below, sends one with a declared length.
  const chunked = { 'transfer-encoding': 'chunked' };
  assert.equal(textOf(await (await sendOf(MESSAGE, chunked)).result()), `got ${args.length} bytes`);
  for (const headers of [{}, chunked]) {
    const { status, response } = await sendOf(MESSAGE + 1, headers);
    assert.equal(status, 413);
    assert.match(response.error.message, /64MB \(max-message\)/);
  }
});

for (const [server, era] of [['local', 'legacy'], ['remote', 'modern']]) {
  const resultOf = async (args) => {
    const host = await hub.host(era, { validate: false });
    const result = await (await besideOthers(host.sendCall(`${server}__t1`, args))).result();
    host.close();
    return result;
  };

  test(`a ${server} server's reply of 64MB reaches its host whole, and one of a byte more fails its call`, async () => {
    const text = textOf(await resultOf({ bytes: MESSAGE }));
    assert.ok(text.length > MESSAGE - 100 && text === fillTo(text.length, (filling) => filling), text.slice(0, 400));
    const refusal = await resultOf({ bytes: MESSAGE + 1 });
    assert.equal(outcomeOf(refusal), 'unknown');
    assert.match(textOf(refusal), /limit of 64MB/);
    assert.equal(textOf(await resultOf({})), 'got 2 bytes');
  });

  test(`a ${server} server's reply of 256 levels passes, and one of 257 fails its call`, async () => {
    assert.equal(JSON.stringify((await resultOf({ levels: DEPTH })).structuredContent.deep), nested(DEPTH - 3));
    const refusal = await resultOf({ levels: DEPTH + 1 });
    assert.equal(outcomeOf(refusal), 'unknown');
    assert.match(textOf(refusal), /limit of 256 levels/);
    assert.equal(textOf(await resultOf({})), 'got 2 bytes');
  });
}

for (const era of ERAS) {
  test(`a ${era} host's request of 256 levels passes, and one of 257 is refused`, async () => {
    const host = await hub.host(era);
    // The message, its params and their arguments are three of the levels.
    const argsOf = (levels) => `{"deep":${nested(levels - 3)}}`;
    assert.ok((await host.text('fx__request', argsOf(DEPTH))).includes(argsOf(DEPTH)));
    const { status, response } = await host.sendCall('fx__request', argsOf(DEPTH + 1)).finished();
    assert.equal(status, 400);
    assert.match(response.error.message, /limit of 256 levels/);
  });
}

test('the stdio bridge passes a request at each limit, refuses one past it, and goes on', async () => {
  const bridge = await hub.bridge('legacy').open();
  const ask = (id, args) => bridge.response(bridge.sendCall('local__t1', args, id));
  const askLarge = (id, bytes) => {
    const params = { name: 'local__t1', arguments: { text: '' } };
    const room = bytes - JSON.stringify({ jsonrpc: '2.0', id, method: 'tools/call', params }).length;
    return ask(id, { text: fillTo(room, (filling) => filling) });
  };
  const askDeep = (id, levels) => ask(id, { deep: JSON.parse(nested(levels - 3)) });
  assert.match(textOf((await askLarge('large', MESSAGE)).result), /^got \d{8} bytes$/);
  assert.match((await askLarge('too large', MESSAGE + 1)).error.message, /64MB/);
  assert.match(textOf((await askDeep('deep', DEPTH)).result), /^got \d{3} bytes$/);
  assert.match((await askDeep('too deep', DEPTH + 1)).error.message, /limit of 256 levels/);
  assert.equal(await bridge.text('local__t1'), 'got 2 bytes');
  await bridge.close();
});

test('the command line prints a reply at each limit, and says why it has none past it', async () => {
  const call = (args) => ['call', 'local__t1', JSON.stringify(args)];
  assert.ok((await hub.cli(call({ bytes: MESSAGE }))).length > MESSAGE - 100);
  assert.match(await hub.cli(call({ levels: DEPTH })), /deep/);
  for (const [args, cause] of [
    [{ bytes: MESSAGE + 1 }, /limit of 64MB/],
    [{ levels: DEPTH + 1 }, /limit of 256 levels/],
  ]) {
    const { status, stdout, stderr } = await hub.run(call(args));
    assert.equal(status, 1);
    assert.match(stdout + stderr, cause);
  }
});

test('headers of 64KB pass, and a byte more is refused, in one header or in many', async (t) => {
  const host = await hub.host('modern');
  const many = Object.fromEntries(Array.from({ length: 400 }, (_, at) => [`x-part-${at}`, 'p'.repeat(140)]));
  for (const others of [{}, many]) {
    const callWith = (filling) =>
      rawCall(host, 'fx__echo', { text: 'fits' }, { headers: { ...others, 'x-filling': `<${filling}>` } });
    const connection = new RawConnection(hub);
    t.after(() => connection.close());
    const replyTo = (bytes) => connection.ask(fillTo(bytes, (filling) => callWith(filling).head) + callWith('').body);
    assert.match((await replyTo(HEADERS)).body, /"fits"/);
    const { status, body } = await replyTo(HEADERS + 1);
    assert.equal(status, 431);
    assert.match(body, /64KB \(max-headers\)/);
  }
});

test('a client has 1,024 calls in flight over both eras, and the next is refused', async (t) => {
  const token = await hub.token('busy');
  const hosts = await Promise.all(ERAS.map((era) => new PooledHost(hub, era, token).open()));
  t.after(() => hosts.forEach((host) => host.close()));
  const held = Array.from({ length: CALLS }, (_, at) => hosts[at % 2].call('fx__hold', { text: `held ${at}` }).reply);
  await fixture.waitForCall('hold', CALLS);

  const resultOf = async (reply) => responsesOf(await reply)[0].result;
  for (const host of hosts) {
    const refusal = await resultOf(host.call('fx__hold', {}).reply);
    assert.equal(outcomeOf(refusal), 'refused');
    assert.match(textOf(refusal), /max-calls is 1024/);
  }
  await bystander.text('fx__release');
  for (const [at, reply] of held.entries()) assert.equal(textOf(await resultOf(reply)), `held ${at}`);
  assert.equal(fixture.calls('hold').length, CALLS);
  for (const host of hosts) assert.equal(textOf(await resultOf(host.call('fx__echo', { text: 'room' }).reply)), 'room');
});

test('a server with 10,000 tools is served whole, and one with 10,001 is not added', async () => {
  assert.match(await hub.fails(['add', 'over', ...measured(TOOLS + 1)]), /limit of 10000[^]*max-tools/);
  assert.equal(await hub.server('over'), undefined);
  await hub.cli(['add', 'full', ...measured(TOOLS)]);
  const host = await hub.host('modern');
  assert.equal(new Set(await host.toolNames('full')).size, TOOLS);
  assert.equal(await host.text(`full__t${TOOLS}`), 'got 2 bytes');
});
