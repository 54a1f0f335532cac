// Mcp-Param-* and Mcp-Name: checked against the body coming in, and made from it going out.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { toBase64Form } from './support/remote.mjs';

const mirrored = (type, header) => ({ type, 'x-mcp-header': header });
const toolWith = (name, properties) => [
  '--raw-tool',
  JSON.stringify({ name, inputSchema: { type: 'object', properties } }),
];
const QUERY = toolWith('query', {
  region: mirrored('string', 'Region'),
  limit: mirrored('integer', 'Limit'),
  dry: mirrored('boolean', 'Dry'),
  owner: { type: 'object', properties: { team: mirrored('string', 'Team') } },
  sql: { type: 'string' },
});

/** Arguments, and the headers that mirror them. */
const MIRRORS = [
  [{ region: 'us west', limit: -7, dry: false, sql: 'x' }, { region: 'us west', limit: '-7', dry: 'false' }],
  [{ owner: { team: 'blue' } }, { team: 'blue' }],
  [{ region: null }, {}],
  [{ region: '' }, { region: '' }],
  ...['Hello, 世界', ' padded ', 'a\r\nX-Injected: 1', '=?base64?literal?='].map((region) => [
    { region },
    { region: toBase64Form(region) },
  ]),
];

const asHeaders = (values) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [`mcp-param-${name}`, value]));
const paramsOf = ({ headers }) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith('mcp-param-')));

let modern;
let remote;
let local;
const hub = sharedHub(async () => {
  const flags = ['--era', 'modern', '--tool', 'größe', '--prompt', 'größe', '--template', 'docs://all/{id}', ...QUERY];
  // A mirrored argument may be null, which the tool's schema would refuse.
  const settings = { validate: 'off' };
  remote = await hub.addFixture('remote', flags, { transport: 'http', settings });
  local = await hub.addFixture('local', QUERY, { settings });
  modern = await hub.host('modern');
});

async function assertMismatch(exchange, what) {
  const { status, response } = await exchange.finished();
  assert.deepEqual([status, response?.error?.code], [400, -32020], JSON.stringify(what));
}

describe('coming in', () => {
  test('headers that mirror the arguments are accepted, plain or in Base64', async () => {
    for (const [args, values] of [...MIRRORS, [{ region: 'plain' }, { region: toBase64Form('plain') }]]) {
      assert.equal(await modern.text('local__query', args, { headers: asHeaders(values) }), 'query');
    }
  });

  test('one that differs, is missing, has no argument or is malformed is refused, and nothing is sent', async () => {
    const sent = local.calls().length;
    for (const [args, values] of [
      [{ region: 'east' }, { region: 'west' }],
      [{ region: 'east' }, { region: 'East' }],
      [{ region: 'east' }, { region: toBase64Form('west') }],
      [{ region: 'east' }, { region: '=?base64?ZWFzdA?=' }],
      [{ region: 'east' }, { region: '=?base64?ZW!FzdA==?=' }],
      [{ region: 'east' }, { region: '=?BASE64?ZWFzdA==?=' }],
      [{ region: 'east' }, { region: ['east', 'west'] }],
      [{ region: 'east' }, {}],
      [{}, { region: 'east' }],
      [{ region: 'é' }, { region: Buffer.from('é').toString('latin1') }],
      [{ limit: 7 }, { limit: '8' }],
      [{ dry: true }, { dry: 'True' }],
      [{ owner: { team: 'blue' } }, { team: 'red' }],
    ]) {
      await assertMismatch(modern.sendCall('local__query', args, { headers: asHeaders(values) }), [args, values]);
    }
    assert.equal(local.calls().length, sent);
  });

  test('a value is compared after unescaping, and an integer by its value', async () => {
    const headers = asHeaders({ region: 'east', limit: '42' });
    assert.equal(await modern.text('local__query', '{"region":"e\\u0061st","limit":42.0}', { headers }), 'query');
  });

  test('they are checked on the route of one server too', async () => {
    const host = await hub.host('modern', { path: '/servers/local/mcp' });
    await assertMismatch(host.sendCall('query', { region: 'east' }, { headers: asHeaders({ region: 'west' }) }));
  });

  test('Mcp-Name must match for a prompt and a resource, and may be in Base64', async () => {
    const host = await hub.host('modern', { path: '/servers/remote/mcp' });
    for (const [method, params] of [
      ['tools/call', { name: 'größe' }],
      ['prompts/get', { name: 'größe' }],
      ['resources/read', { uri: 'docs://all/1' }],
    ]) {
      const named = (value) => host.send(method, params, { headers: { 'mcp-name': value } });
      await named(toBase64Form(params.name ?? params.uri)).result();
      for (const value of [undefined, 'other', toBase64Form('other')])
        await assertMismatch(named(value), [method, value]);
    }
  });
});

describe('going out', () => {
  test('a modern server gets headers made from the arguments, from a host of either era', async () => {
    const legacy = await hub.host('legacy');
    for (const [args, values] of MIRRORS) {
      for (const [host, headers] of [[legacy, {}], [modern, asHeaders(values)]]) {
        await host.text('remote__query', args, { headers });
        const post = remote.posts('tools/call').at(-1);
        assert.deepEqual([post.headers['mcp-name'], paramsOf(post)], ['query', asHeaders(values)]);
      }
    }
  });

  test("a legacy host's own headers are not passed on", async () => {
    const host = await hub.host('legacy');
    await host
      .sendCall('remote__query', { region: 'east', sql: 'own' }, { headers: asHeaders({ region: 'west', limit: '1' }) })
      .finished();
    for (const post of remote.posts('tools/call').filter(({ message }) => message.params.arguments?.sql === 'own')) {
      assert.deepEqual(paramsOf(post), asHeaders({ region: 'east' }));
    }
  });

  test('a name that is not ASCII goes in Base64', async () => {
    await (await hub.host('legacy', { path: '/servers/remote/mcp' })).text('größe');
    assert.equal(remote.posts('tools/call').at(-1).headers['mcp-name'], toBase64Form('größe'));
  });

  test('a tool whose header cannot be sent is left out with a warning', async () => {
    const invalid = {
      empty: { a: mirrored('string', '') },
      spaced: { a: mirrored('string', 'My Header') },
      broken: { a: mirrored('string', 'A\r\nB') },
      twice: { a: mirrored('string', 'Same'), b: mirrored('string', 'same') },
      fraction: { a: mirrored('number', 'A') },
      listed: { a: { type: 'array', items: mirrored('string', 'A') } },
    };
    const flags = Object.entries(invalid).flatMap(([name, properties]) => toolWith(name, properties));
    await hub.addFixture('sloppy', ['--era', 'modern', ...QUERY, ...flags], { transport: 'http' });
    const names = await modern.toolNames('sloppy');
    assert.deepEqual(['query', ...Object.keys(invalid)].filter((name) => names.includes(`sloppy__${name}`)), ['query']);
    assert.notDeepEqual((await hub.server('sloppy')).warnings, []);
  });
});
