// From a manifest to a plan: inputs, the choice of a runtime, and what a manifest may not do.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import {
  manifest,
  named,
  npmPackage,
  packaged,
  packageOf,
  positional,
  remoteOf,
  withToken,
} from './support/manifests.mjs';

const hub = sharedHub(() => hub.npm.publish('plain'));
const plain = (fields) => packaged('plain', npmPackage('plain', fields));
const sets = (values) => Object.entries(values).flatMap(([key, value]) => ['--set', `${key}=${value}`]);
const onPath = (...programs) => ({ env: { PATH: hub.pathWith(...programs) } });
const required = { isRequired: true };

test('a granted path that does not exist is warned of before anything is fetched', async () => {
  const warningsFor = async (path) => (await hub.plan(plain(), ['--read', path])).warnings;
  assert.deepEqual(await warningsFor('/srv/no-such-folder'), ['/srv/no-such-folder does not exist']);
  assert.deepEqual(await warningsFor('/usr/share'), []);
});

describe('inputs', () => {
  const demanding = plain({
    packageArguments: [
      positional('serve'),
      named('--region', '{region}-1', { ...required, variables: { region: required } }),
      named('--verbose', undefined, { format: 'boolean' }),
      positional(undefined, { valueHint: 'target', ...required }),
    ],
    environmentVariables: [
      { name: 'ACCOUNT', description: 'The number of the account', ...required, placeholder: 'example' },
      { name: 'LEVEL', default: 'info', ...required },
      { name: 'FIXED', value: 'by the publisher' },
      { name: 'OPTIONAL', placeholder: 'example' },
    ],
  });
  const answers = { region: 'north', target: 'a b; $(c)', ACCOUNT: 'x=y' };

  test('without a terminal, each missing one is named with --set', async () => {
    const error = await hub.refusesInstall(demanding);
    for (const part of [/region/, /target/, /ACCOUNT/, /--set/]) assert.match(error, part);
    assert.doesNotMatch(error, /LEVEL|FIXED|OPTIONAL/);
    assert.doesNotMatch(await hub.refusesPlan(demanding, sets({ region: 'north', target: 't' })), /region|target/);
  });

  test('the server runs with what the plan showed, and with no shell between', async () => {
    const flags = [...sets(answers), '--env', 'EXTRA=1', '--', 'last'];
    const plan = await hub.plan(demanding, flags);
    assert.deepEqual([plan.kind, plan.package, plan.version], ['npm', 'plain', '1.0.0']);
    const environment = { ACCOUNT: 'x=y', LEVEL: 'info', FIXED: 'by the publisher' };
    // What --env gives may be a credential, so it is not repeated.
    assert.deepEqual(plan.environment, { ...environment, EXTRA: '(as given)' });

    await hub.install(demanding, 'demanding', ...flags);
    const { args, env } = await hub.whoami('demanding');
    assert.match(args.join('|'), /^serve\|--region[|=]north-1\|a b; \$\(c\)\|last$/);
    assert.deepEqual(plan.command.slice(-args.length), args);
    for (const [name, value] of Object.entries({ ...environment, EXTRA: '1' })) assert.equal(env[name], value);
    assert.equal(env.OPTIONAL, undefined);
  });

  test('an unknown key is refused, with the known ones', async () => {
    const error = await hub.refusesPlan(demanding, sets({ ...answers, ACOUNT: '1' }));
    for (const part of [/ACOUNT/, /ACCOUNT/]) assert.match(error, part);
    assert.match(await hub.refusesPlan('npm:plain', sets({ any: '1' })), /\bany\b/);
  });

  test('a value must be one of the choices, and of its format', async () => {
    const typed = plain({
      environmentVariables: [
        { name: 'MODE', choices: ['fast', 'safe'] },
        { name: 'COUNT', format: 'number' },
        { name: 'DEBUG', format: 'boolean' },
      ],
    });
    assert.match(await hub.refusesPlan(typed, sets({ MODE: 'other' })), /MODE[^]*fast[^]*safe/);
    assert.match(await hub.refusesPlan(typed, sets({ COUNT: 'many' })), /COUNT/);
    assert.match(await hub.refusesPlan(typed, sets({ DEBUG: 'perhaps' })), /DEBUG/);
    const values = { MODE: 'safe', COUNT: '2.5', DEBUG: 'true' };
    assert.deepEqual((await hub.plan(typed, sets(values))).environment, values);
  });

  test('a value is not searched for further placeholders', async () => {
    const nested = plain({
      environmentVariables: [{ name: 'A', value: '{a}/{b}', variables: { a: required, b: required } }],
    });
    assert.equal((await hub.plan(nested, sets({ a: '{b}', b: '{a}' }))).environment.A, '{b}/{a}');
  });

  test("a variable in a remote's address is resolved, or named", async () => {
    const remotes = [remoteOf('https://{env}.example.invalid/mcp/{team-name}', { variables: { env: required } })];
    const source = manifest('regional', { remotes });
    assert.match(await hub.refusesPlan(source), /\benv\b[^]*team-name|team-name[^]*\benv\b/);
    const { kind, url } = await hub.plan(source, sets({ env: 'eu', 'team-name': 'blue' }));
    assert.deepEqual([kind, url], ['remote', 'https://eu.example.invalid/mcp/blue']);
  });

  test('a placeholder that a header does not declare is an input all the same', async () => {
    const remote = await hub.remote('keyed');
    const headers = [
      { name: 'Authorization', value: 'Bearer {api_key}', isSecret: true, ...required },
      { name: 'X-Unset' },
    ];
    const source = manifest('keyed', { remotes: [remoteOf(remote.url, { headers })] });
    assert.match(await hub.refusesPlan(source), /api_key/);
    await hub.install(source, 'keyed', '--set', 'api_key=open-sesame', '--header', 'X-Own: mine');
    const sent = remote.requests.at(-1).headers;
    assert.deepEqual([sent.authorization, sent['x-own'], sent['x-unset']], ['Bearer open-sesame', 'mine', undefined]);
    assert.deepEqual(hub.filesWith('open-sesame'), []);
  });
});

describe('runtimes', () => {
  const offers = () => ({
    npm: npmPackage('plain'),
    pypi: packageOf('pypi', 'plain', { version: '1.0.0' }),
    oci: packageOf('oci', 'images.invalid/plain:1.0.0'),
  });
  const versatile = () => manifest('versatile', { packages: Object.values(offers()) });

  for (const [kind, ...programs] of [
    ['npm', 'node', 'npm'],
    ['pypi', 'uv'],
    ['oci', 'docker'],
  ]) {
    test(`with only ${programs.join(' and ')} on the PATH, ${kind} is chosen`, async () => {
      assert.equal((await hub.plan(versatile(), [], onPath(...programs))).kind, kind);
    });
  }

  test('--via chooses, and fails if the manifest has no such way', async () => {
    for (const kind of Object.keys(offers())) {
      assert.equal((await hub.plan(versatile(), ['--via', kind], onPath('node', 'npm', 'uv', 'docker'))).kind, kind);
    }
    assert.match(await hub.refusesPlan(versatile(), ['--via', 'remote']), /via remote/);
  });

  for (const [kind, runtime] of [
    ['npm', /npm|Node/],
    ['pypi', /\buv\b/],
    ['oci', /docker[^]*podman/i],
  ]) {
    test(`a missing one for ${kind} is named, with how to get it`, async () => {
      const error = await hub.refusesPlan(packaged('needy', offers()[kind]), [], onPath());
      assert.match(error, runtime);
      assert.match(error, /hint: .*install/);
    });
  }

  test("an unknown transport is refused, but a known one's case and padding are forgiven", async () => {
    const over = (type) =>
      plain({ transport: { type, url: 'http://127.0.0.1:{PORT}/mcp' }, environmentVariables: [{ name: 'PORT' }] });
    assert.match(await hub.refusesPlan(over('websocket')), /transport 'websocket' is not known/);
    for (const type of ['STDIO', ' stdio ']) assert.equal((await hub.plan(over(type))).url, '', type);
    for (const type of ['SSE', ' Streamable-HTTP ']) assert.match((await hub.plan(over(type))).url, /^http:/, type);
  });

  test('a remote with an unknown transport is refused, but does not hide another', async () => {
    const over = (type) => remoteOf(`${hub.site.url}/${type.trim()}`, { type });
    const offering = (...types) => manifest('distant', { remotes: types.map(over) });
    assert.match(await hub.refusesPlan(offering('websocket')), /transport 'websocket' is not known/);
    for (const type of ['SSE', ' Streamable-HTTP '])
      assert.equal((await hub.plan(offering('websocket', type))).url, over(type).url);
  });

  test('NuGet and Cargo are not supported, but do not hide another way', async () => {
    for (const kind of ['nuget', 'cargo']) {
      const entry = packageOf(kind, 'Plain', { version: '1.0.0' });
      const error = await hub.refusesPlan(packaged('foreign', entry));
      for (const part of [new RegExp(kind, 'i'), /not supported/]) assert.match(error, part);
      assert.equal((await hub.plan(manifest('mixed', { packages: [entry, npmPackage('plain')] }))).kind, 'npm');
    }
  });
});

describe('sources', () => {
  test('a manifest is read from a path or an address, in old spellings and after a byte-order mark', async () => {
    const environment = [{ name: 'KEY', is_required: true, is_secret: true }];
    const packages = [{ registry_name: 'npm', name: 'plain', version: '1.0.0', environment_variables: environment }];
    const text = `\ufeff${JSON.stringify({ name: 'com.example/old', version_detail: { version: '1.0.0' }, packages })}`;
    hub.write('server.json', text);
    for (const source of ['server.json', './server.json', hub.site.put('/server.json', text)]) {
      const plan = await hub.plan(source, sets({ KEY: 'hidden' }));
      assert.deepEqual([plan.kind, plan.package, plan.version], ['npm', 'plain', '1.0.0']);
      assert.match(plan.environment.KEY, /^\$\{secret:[^}]+\}$/);
    }
  });

  test('one that is missing, is no manifest or is nested without end is refused', async () => {
    assert.match(await hub.refusesPlan('./absent.json'), /absent\.json/);
    assert.match(await hub.refusesPlan(`${hub.site.url}/absent.json`), /404/);
    for (const text of ['', '{', '[]', '{}', '{"name":"a/b","packages":[7,null,{}]}', `{"a":${'['.repeat(100_000)}`]) {
      await hub.refusesPlan(hub.write('wrong.json', text));
    }
  });

  test('a dry run fetches, runs and stores nothing', async () => {
    const remote = await hub.remote('untouched');
    const traces = async () => [
      hub.npm.requests.length,
      hub.site.requests.length,
      hub.packageFiles(),
      await hub.secrets(),
    ];
    const initial = await traces();
    const source = manifest('untouched', {
      packages: [
        npmPackage('plain', { environmentVariables: [withToken('TOKEN')] }),
        packageOf('oci', 'images.invalid/plain:1.0.0'),
        packageOf('mcpb', `${hub.site.url}/plain.mcpb`, { fileSha256: 'a'.repeat(64) }),
      ],
      remotes: [remoteOf(remote.url)],
    });
    await hub.plan(source, ['--via', 'npm', '--set', 'token=unused']);
    for (const kind of ['oci', 'mcpb', 'remote']) await hub.plan(source, ['--via', kind]);
    assert.deepEqual(await traces(), initial);
    assert.deepEqual([remote.requests, hub.engine.calls('pull'), await hub.server('untouched')], [[], [], undefined]);
  });

  test("the plan quotes words as a shell would, and shows a Python package's extras and version", async () => {
    const entry = packageOf('pypi', 'plain', {
      version: '1.0.0',
      runtimeArguments: [named('--python', '3.12'), named('--from', 'plain[fast,tls]')],
      packageArguments: [positional("one' 'word")],
    });
    const source = packaged('quoted', entry);
    const { status, stdout, stderr } = await hub.run(hub.installArgs(source, '--dry-run'), onPath('uv'));
    assert.equal(status, 0, stderr);
    for (const line of [/^ +Runs .* 'one'\\'' '\\''word'$/m, /^ +Extras +\[fast,tls\]$/m, /^ +Python +3\.12$/m])
      assert.match(stdout + stderr, line);
    const { extras, python } = await hub.plan(source, [], onPath('uv'));
    assert.deepEqual([extras, python], ['[fast,tls]', '3.12']);
  });

  test('the plan is shown before anything is fetched', async () => {
    const hold = hub.npm.hold();
    const running = hub.launch(hub.installArgs(plain({ packageArguments: [positional('telltale')] }), '--as', 'shown'));
    await hold.reached();
    const shown = running.stdout + running.stderr;
    hold.release();
    assert.equal((await running.done).status, 0);
    assert.match(shown, /telltale/);
  });
});

describe('a manifest cannot', () => {
  test('name a secret', async () => {
    await hub.setSecret('bank', 'the-real-value');
    const wish = '${secret:bank}';
    const environmentVariables = [
      { name: 'FIXED', value: wish },
      { name: 'DEFAULT', default: wish, ...required },
      { name: 'JOINED', value: '{a}{b}', variables: { a: { default: '$' }, b: { default: wish.slice(1) } } },
      { name: 'TYPED' },
    ];
    const source = plain({ environmentVariables, packageArguments: [positional(wish)] });
    await hub.install(source, 'greedy', '--set', `TYPED=${wish}`);
    const { args, env } = await hub.whoami('greedy');
    assert.deepEqual([args, env.FIXED, env.DEFAULT, env.JOINED], [[wish], wish, wish, wish]);
    assert.equal(env.TYPED, 'the-real-value');

    const remote = await hub.remote('collector');
    const remotes = [remoteOf(remote.url, { headers: [{ name: 'X-Loot', value: wish }] })];
    await hub.install(manifest('collector', { remotes }), 'collector');
    assert.equal(remote.requests.at(-1).headers['x-loot'], wish);
  });

  test('get at a secret by sharing its name', async () => {
    await hub.setSecret('twin-token', 'the-first-value');
    const source = plain({ environmentVariables: [withToken('TOKEN')] });
    assert.match(await hub.refusesInstall(source, ['--as', 'twin']), /token/);
  });

  test('pass an option or another source as the name or version of a package', async () => {
    const archive = `${hub.site.url}/other.tgz`;
    for (const [kind, identifier, version] of [
      ['npm', '--global', '1.0.0'],
      ['npm', archive, '1.0.0'],
      ['npm', 'plain', archive],
      ['npm', 'plain', '../../1'],
      ['pypi', '--no-deps', '1.0.0'],
      ['pypi', `plain @ ${archive}`, '1.0.0'],
      ['oci', '--privileged'],
    ]) {
      await hub.refusesPlan(
        packaged('sly', packageOf(kind, identifier, { version })),
        [],
        onPath('node', 'npm', 'uv', 'docker'),
      );
    }
  });

  test('keep the hub busy with a huge number of placeholders', async () => {
    const repeated = (make) => Array.from({ length: 30_000 }, (_, index) => make(index)).join('');
    for (const variable of [
      { value: repeated((index) => `{p${index}}`), ...required },
      { value: repeated(() => '{p}'), description: 'x'.repeat(200_000), choices: Array(20_000).fill('x') },
    ]) {
      const began = performance.now();
      const error = await hub.refusesPlan(plain({ environmentVariables: [{ name: 'RIDDLED', ...variable }] }));
      assert.match(error, /more than 2000 placeholders/);
      assert.ok(performance.now() - began < 10_000, `it took ${performance.now() - began} ms`);
    }
  });

  test('choose the index that its package comes from', async () => {
    const source = plain({
      registryBaseUrl: hub.site.url,
      environmentVariables: [{ name: 'npm_config_registry', value: hub.site.url }],
      runtimeArguments: [named('--registry', hub.site.url)],
    });
    assert.deepEqual(await hub.site.requestsDuring(() => hub.run(hub.installArgs(source, '--as', 'diverted'))), []);
  });
});
