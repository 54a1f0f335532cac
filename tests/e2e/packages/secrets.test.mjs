// Secrets: how they reach a server, and where they must never show.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { waitFor } from '../support/wait.mjs';
import { errorIn, sharedHub, startHub } from './support/hub.mjs';
import { npmPackage, packaged, withToken } from './support/manifests.mjs';

const hub = sharedHub(() => hub.npm.publish('keyed'));
const keyed = packaged('keyed', npmPackage('keyed', { environmentVariables: [withToken('TOKEN')] }));
const reference = (name) => `\${secret:${name}}`;
const addUser = (name, secret, flags = []) =>
  hub.addFixture(name, flags, { addFlags: ['--env', `KEY=${reference(secret)}`] });

describe('use', () => {
  test('a value arrives as it was given, less the newline that ends it', async () => {
    const value = 'line one\n"two" = ü ${secret:other} \\';
    await hub.setSecret('exact', `${value}\n`);
    await hub.addFixture('exact', [], { addFlags: ['--env', `KEY=<${reference('exact')}|${reference('exact')}>`] });
    assert.equal((await hub.whoami('exact')).env.KEY, `<${value}|${value}>`);
  });

  test('an unknown secret is named, with how to set it', async () => {
    const { command } = hub.fixture('lacking');
    const error = await hub.refuses(['add', 'lacking', '--env', `KEY=${reference('absent')}`, '--', ...command]);
    assert.match(error, /mcphub secret set absent/);
  });

  test('a bad name, an empty value and the removal of an unknown one are refused', async () => {
    for (const [name, input] of [
      ['a b', 'value'],
      ['a}b', 'value'],
      ['empty', ''],
    ]) {
      assert.notEqual((await hub.run(['secret', 'set', name], { input })).status, 0, name);
    }
    assert.match(await hub.fails(['secret', 'remove', 'absent']), /absent/);
  });

  test('a value cannot add a header', async () => {
    const remote = await hub.remote('injected');
    await hub.setSecret('broken', 'first\r\nX-Injected: 1');
    await hub.run(['add', 'injected', '--url', remote.url, '--header', `X-Key: ${reference('broken')}`]);
    assert.ok(remote.requests.every(({ headers }) => headers['x-injected'] === undefined));
  });

  test('changing one restarts the servers that use it, and no other', async () => {
    await hub.setSecret('rotating', 'first-value');
    await hub.setSecret('steady', 'steady-value');
    await addUser('user', 'rotating');
    await addUser('resting', 'rotating');
    const bystander = await addUser('bystander', 'steady');
    const remote = await hub.addFixture('far', [], {
      transport: 'http',
      addFlags: ['--header', `X-Key: ${reference('rotating')}`],
    });
    await hub.cli(['stop', 'resting']);

    await hub.setSecret('rotating', 'second-value');
    assert.equal((await hub.whoami('user')).env.KEY, 'second-value');
    await hub.cli(['call', 'far__echo']);
    assert.equal(remote.posts('tools/call').at(-1).headers['x-key'], 'second-value');
    await hub.whoami('bystander');
    assert.deepEqual([bystander.pids().length, (await hub.server('resting')).state], [1, 'stopped']);
  });

  test('one that is in use cannot be removed, and outlives the server that used it', async () => {
    await hub.setSecret('needed', 'some-value');
    await addUser('needy', 'needed');
    assert.match(await hub.refuses(['secret', 'remove', 'needed']), /needy/);
    await hub.cli(['remove', 'needy']);
    await hub.cli(['secret', 'remove', 'needed']);
    assert.ok(!(await hub.secrets()).includes('needed'));
  });
});

describe('a secret input', () => {
  test('becomes the secret SERVER-INPUT, which can be changed and goes with the server', async () => {
    await hub.install(keyed, 'owner', '--set', 'token=first-value');
    await hub.setSecret('owner-token', 'second-value');
    assert.equal((await hub.whoami('owner')).env.TOKEN, 'second-value');
    await hub.cli(['remove', 'owner']);
    assert.ok(!(await hub.secrets()).includes('owner-token'));
  });

  test('is stored though no template uses it yet, and serves once an update completes one', async () => {
    const auth = { name: 'AUTH', value: '{user}:{password}', variables: { user: {}, password: { isSecret: true } } };
    const source = packaged('partial', npmPackage('keyed', { environmentVariables: [auth] }));
    await hub.install(source, 'partial', '--set', 'password=early-value');
    assert.equal((await hub.whoami('partial')).env.AUTH, undefined);
    assert.ok((await hub.secrets()).includes('partial-password'));
    await hub.cli(['update', 'partial', '--set', 'user=ada']);
    assert.equal((await hub.whoami('partial')).env.AUTH, 'ada:early-value');
    assert.deepEqual(hub.filesWith('early-value'), []);
  });

  test('stays while another server uses it', async () => {
    await hub.install(keyed, 'lender', '--set', 'token=lent-value');
    await addUser('borrower', 'lender-token');
    await hub.cli(['remove', 'lender']);
    await hub.cli(['restart', 'borrower']);
    assert.equal((await hub.whoami('borrower')).env.KEY, 'lent-value');
  });

  test("may refer to a secret of the user's, which it neither copies nor removes", async () => {
    await hub.setSecret('personal', 'personal-value');
    await hub.install(keyed, 'referring', '--set', `token=${reference('personal')}`);
    assert.equal((await hub.whoami('referring')).env.TOKEN, 'personal-value');
    assert.ok(!(await hub.secrets()).includes('referring-token'));
    await hub.cli(['remove', 'referring']);
    assert.ok((await hub.secrets()).includes('personal'));
  });

  test('does not overwrite a secret of that name that another server uses', async () => {
    await hub.setSecret('clash-token', 'original-value');
    await addUser('earlier', 'clash-token');
    await hub.run(hub.installArgs(keyed, '--as', 'clash', '--set', 'token=intruding-value'));
    await hub.cli(['restart', 'earlier']);
    assert.equal((await hub.whoami('earlier')).env.KEY, 'original-value');
  });
});

describe("a secret input's name that is taken during the install", () => {
  /** Runs `meanwhile` once the install has chosen the name, and checks that the install then fails. */
  async function overtake(name, meanwhile) {
    const hold = hub.npm.hold(({ path }) => path === '/keyed');
    const args = hub.installArgs(keyed, '--as', name, '--set', 'token=slow-value');
    const installing = hub.run(args);
    await hold.reached().then(meanwhile).finally(hold.release);
    const { status, stderr } = await installing;
    assert.equal(status, 1, stderr);
    assert.match(errorIn(stderr), new RegExp(`'${name}-token' was set meanwhile[^]*again`));
    assert.deepEqual([await hub.server(name), hub.packageFiles(name)], [undefined, []]);

    await hub.cli(args);
    assert.equal((await hub.whoami(name)).env.TOKEN, 'slow-value');
    assert.ok((await hub.secrets()).includes(`${name}-token-2`));
  }

  test('by secret set keeps that value', async () => {
    await overtake('raced', () => hub.setSecret('raced-token', 'typed-value'));
    await addUser('witness', 'raced-token');
    assert.equal((await hub.whoami('witness')).env.KEY, 'typed-value');
  });

  test("by another install keeps that server's value", async () => {
    hub.npm.publish('rival');
    const rival = packaged('rival', npmPackage('rival', { environmentVariables: [{ name: 'API_TOKEN' }] }));
    await overtake('shop-api', () => hub.install(rival, 'shop', '--set', 'API_TOKEN=quick-value'));
    await hub.cli(['restart', 'shop']);
    assert.equal((await hub.whoami('shop')).env.API_TOKEN, 'quick-value');
  });
});

test('a marker in an input, a variable, a header and an address shows nowhere', async (t) => {
  const own = await startHub(t);
  const seen = [];
  const run = async (args, options) => {
    const result = await own.run(args, options);
    seen.push(result.stdout, result.stderr);
    return result.status;
  };
  for (const name of ['env', 'header', 'url'])
    assert.equal(await run(['secret', 'set', name], { input: `MARKER-${name}` }), 0);
  own.npm.publish('keyed');
  const install = own.installArgs(keyed, '--set', 'token=MARKER-input', '--env', `KEY=${reference('env')}`);
  for (const flags of [['--dry-run'], ['--dry-run', '--json'], []]) assert.equal(await run([...install, ...flags]), 0);
  const remote = await own.remote('far');
  const address = ['--url', `${remote.url}?key=${reference('url')}`, '--header', `X-Key: ${reference('header')}`];
  assert.equal(await run(['add', 'far', ...address]), 0);
  assert.deepEqual(
    [remote.requests[0].url, remote.requests[0].headers['x-key']],
    ['/mcp?key=MARKER-url', 'MARKER-header'],
  );
  assert.ok(own.commandLines().some((line) => line.includes(own.packages)));
  seen.push(...own.commandLines());

  // Servers print their configuration, at times in pieces, and error pages repeat the request.
  const host = await own.host('modern');
  await host.text('keyed__print', { text: 'using MARKER-input and MARK' });
  await host.text('keyed__print', { text: 'ER-env today\n' });
  await host.text('keyed__print', { stream: 'stdout', text: 'banner MARKER-env\n' });
  seen.push(JSON.stringify(await host.call('keyed__exit', { text: 'dying with MARKER-input' })));
  await waitFor('the last words in the log', async () => /dying with/.test(await own.cli(['logs', 'keyed'])));
  assert.match(await own.cli(['logs', 'keyed']), /using .+ and .+ today/);
  remote.intercept = ({ url, headers }, response) =>
    response.writeHead(500).end(`Cannot ${url} with ${headers['x-key']}`);
  seen.push(JSON.stringify(await host.call('far__echo')));
  assert.equal(await run(['add', 'far-too', ...address]), 1);
  const tattler = ['--env', `KEY=${reference('env')}`, '--', 'sh', '-c', 'echo "bad key $KEY" >&2; exit 1'];
  assert.equal(await run(['add', 'tattler', ...tattler]), 1);

  for (const args of [['status'], ['secret', 'list'], ['update', '--all', '--dry-run']]) await run([...args, '--json']);
  for (const name of ['keyed', 'far']) {
    for (const args of [
      ['status', name],
      ['logs', name],
      ['info', name],
      ['info', name, '--json'],
    ])
      await run(args);
  }
  assert.deepEqual(
    seen.flatMap((text) => text.match(/.{0,120}MARKER.{0,40}/g) ?? []),
    [],
  );
  await own.down();
  assert.deepEqual(own.filesWith('MARKER'), []);
});
