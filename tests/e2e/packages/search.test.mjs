// Finding servers: ranking, what a result shows, and text that a stranger wrote.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { hosted, manifest, named, npmPackage, packaged, packageOf, remoteOf } from './support/manifests.mjs';
import { QUESTION, Terminal } from './support/terminal.mjs';

let remote;
const hub = sharedHub(async () => {
  remote = await hub.remote('remote');
  const publish = (name, description, fields) =>
    hub.registry.publish(hosted(name, remote.url, { description, ...fields }));
  publish('io.github.stranger/github-issues', 'GitHub issues, GitHub issues and more GitHub issues.');
  publish('io.github.stranger/zorbly', 'Zorbly tools for Zorbly.', { title: 'Zorbly' });
  publish('com.zorbly-fans/zorbly', 'Zorbly, by its fans.');
  publish('com.zorbly/mcp', 'Payments and refunds.');
  publish('io.github.other/plinko', 'Plinko boards for Plinko.', { title: 'Plinko' });
  publish('io.github.plinko/server', 'Boards.');
  publish('com.example/invoices', 'Sends invoices and tracks shipments.');
  publish('com.example/ledger', 'Keeps accounts, budgets, taxes, wages, stock and, among much else, invoices.');
  publish('com.example/wetter', 'Vorhersage für München. 天气预报');
  for (let index = 0; index < 8; index++) publish(`com.example/numbat-${index}`, 'Watches numbats.');
  publish('org.example/tides', 'Tells the tides.', {
    title: 'Tide Tables',
    version: '2.1.0',
    packages: [npmPackage('tides'), packageOf('pypi', 'tides', { version: '1.0.0' })],
  });
  await hub.cli(['registry', 'sync']);
});

describe('ranking', () => {
  test("the catalog comes before a stranger's closer match", async () => {
    const { servers } = await hub.json(['search', 'github', 'issues']);
    assert.deepEqual([servers[0].name, servers[0].registry], ['github-issues', 'catalog']);
    assert.ok(servers.some(({ name }) => name === 'io.github.stranger/github-issues'));
  });

  test("a vendor's own namespace comes before those that only use its name", async () => {
    assert.equal((await hub.found('zorbly'))[0], 'com.zorbly/mcp');
    assert.deepEqual(await hub.found('plinko'), ['io.github.plinko/server', 'io.github.other/plinko']);
  });

  test('a name counts for more than a mention', async () => {
    const names = (await hub.found('invoices')).filter((name) => name.includes('/'));
    assert.deepEqual(names, ['com.example/invoices', 'com.example/ledger']);
  });

  test('another form of a word, another case and a typo are forgiven', async () => {
    for (const words of ['shipment', 'tracking shipments', 'SHIPMENTS', 'shipmnets', 'shipmets']) {
      assert.equal((await hub.found(words))[0], 'com.example/invoices', words);
    }
    assert.equal((await hub.found('playwrigt'))[0], 'playwright');
    assert.deepEqual(await hub.found('München'), ['com.example/wetter']);
  });

  test('a name is found as two words, or spelled by its sound', async () => {
    assert.equal((await hub.found('file system'))[0], 'filesystem');
    assert.equal((await hub.found('playwrite'))[0], 'playwright');
  });

  test('if nothing has every word, the rarest counts most, even against the catalog', async () => {
    const names = await hub.found('vorhersage search', '--limit', '100');
    assert.equal(names[0], 'com.example/wetter', names.join());
    assert.ok(names.includes('brave-search'), names.join());
  });

  test('--limit cuts the list', async () => {
    const all = await hub.found('numbats');
    assert.equal(all.length, 8);
    assert.deepEqual(await hub.found('numbats', '--limit', '3'), all.slice(0, 3));
  });

  test('words that match nothing find nothing', async () => {
    assert.deepEqual(await hub.found('xqzjvwk'), []);
  });

  test("the index's own syntax is only text", async () => {
    for (const words of ['tides"', '(tides', 'tides*', '^tides', "tides';", 'tides:', '{tides}']) {
      assert.equal((await hub.found(words))[0], 'org.example/tides', words);
    }
    for (const words of ['"', '*', 'AND', 'a OR', 'NEAR(a b)', '%', 'word '.repeat(2000)]) {
      const { status, stderr } = await hub.run(['search', words]);
      assert.doesNotMatch(stderr, /fts5|sqlite|syntax/i, words);
      assert.ok(status === 0 || /^error: /.test(stderr), stderr);
    }
  });
});

describe('what is shown', () => {
  test('a result has its publisher, its kinds and the names that it is installed under', async () => {
    const result = async () => (await hub.json(['search', 'tides'])).servers[0];
    const { name, title, description, version, publisher, kinds, registry, status, installedAs } = await result();
    assert.deepEqual(
      [name, title, description, version, kinds.toSorted(), registry, status, installedAs],
      [
        'org.example/tides',
        'Tide Tables',
        'Tells the tides.',
        '2.1.0',
        ['npm', 'pypi', 'remote'],
        'official',
        'active',
        [],
      ],
    );
    assert.match(publisher, /example/);

    await hub.install('org.example/tides', 'sea', '--via', 'remote');
    assert.deepEqual((await result()).installedAs, ['sea']);
    const table = await hub.cli(['search', 'tides']);
    for (const part of [/org\.example\/tides/, /npm/, /installed|\bsea\b/i]) assert.match(table, part);
    assert.match(await hub.cli(['info', 'sea']), /org\.example\/tides/);
    await hub.cli(['remove', 'sea']);
    assert.deepEqual((await result()).installedAs, []);
  });

  test('info describes a catalog entry with its inputs, and the version that the registry has now', async () => {
    assert.match(await hub.cli(['info', 'github-issues']), /\btoken\b/);
    hub.registry.publish(hosted('com.example/ledger', remote.url, { version: '7.7.7' }));
    assert.match(await hub.cli(['info', 'com.example/ledger']), /7\.7\.7/);
    assert.match(await hub.fails(['info', 'com.example/absent']), /com\.example\/absent/);
  });

  test('a short name outside the catalog installs nothing, and lists the candidates', async () => {
    const error = await hub.refusesInstall('zorbly', ['--yes']);
    for (const name of ['io.github.stranger/zorbly', 'com.zorbly/mcp']) assert.ok(error.includes(name), error);
    assert.match(await hub.refusesInstall('tides', ['--yes']), /org\.example\/tides/);
    assert.deepEqual(hub.npm.requests, []);
  });
});

describe("a registry's text", () => {
  const SEQUENCES = '\x1b]0;title\x07\x1b[2J\x9b31m\x08\x7f\u202e\rEND\nerror: forged';
  const tainted = (text) => text + SEQUENCES;
  const COMMANDS = [
    ['search', 'tainted'],
    ['info', 'com.example/tainted'],
    ['install', 'com.example/tainted', '--dry-run'],
    ['install', 'com.example/tainted', '--dry-run', '--set', 'MODE=wrong'],
    ['install', 'com.example/tainted', '--dry-run', '--set', 'MODE=plain'],
    ['install', 'com.example/tainted-kind', '--dry-run'],
    ['install', 'com.example/tainted-url', '--dry-run'],
    ['install', 'tainted'],
  ];

  function assertHarmless(output, what) {
    for (const sequence of ['\x1b]', '\x07', '\x1b[2J', '\x9b', '\x08', '\x7f', '\u202e', '\rEND']) {
      assert.ok(
        !output.includes(sequence),
        `${what} let ${JSON.stringify(sequence)} through: ${JSON.stringify(output)}`,
      );
    }
    assert.doesNotMatch(output, /^error: forged/m, what);
  }

  test('sends no control sequence to a pipe or a terminal', async (t) => {
    const entry = npmPackage('tainted', {
      packageArguments: [named('--flag', tainted('value'))],
      environmentVariables: [
        { name: 'MODE', description: tainted('mode'), isRequired: true, choices: ['plain', tainted('choice')] },
        { name: 'FIXED', value: tainted('fixed') },
      ],
    });
    const texts = { title: tainted('Title'), description: tainted('Text'), websiteUrl: tainted(hub.site.url) };
    hub.registry.publish(packaged('tainted', entry, { ...texts, version: tainted('1') }));
    hub.registry.setStatus('com.example/tainted', tainted('1'), 'deprecated', tainted('Old'));
    hub.registry.publish(packaged('tainted-kind', packageOf(tainted('kind'), tainted('package'))));
    hub.registry.publish(manifest('tainted-url', { remotes: [remoteOf(tainted(remote.url))] }));
    hub.registry.publish(hosted(tainted('tainted-name'), remote.url));
    await hub.cli(['registry', 'sync']);
    assert.ok((await hub.found('tainted')).includes('com.example/tainted'));

    for (const args of COMMANDS) {
      const { stdout, stderr } = await hub.run(args);
      assertHarmless(stdout + stderr, args.join(' '));
    }
    for (const args of [COMMANDS[0], COMMANDS[1], COMMANDS[4]]) {
      const terminal = new Terminal(t, hub, args);
      assert.equal(await terminal.status(), 0, terminal.screen);
      assertHarmless(terminal.screen, args.join(' '));
    }
    const prompted = new Terminal(t, hub, ['install', 'com.example/tainted']);
    await prompted.answer(/MODE/, 'plain\n');
    await prompted.answer(QUESTION, 'n\n');
    await prompted.status();
    assertHarmless(prompted.screen, 'the prompt');
  });

  test('sends none through an error page', async (t) => {
    t.after(() => (hub.registry.intercept = undefined));
    hub.registry.intercept = (_, response) => response.writeHead(400).end(tainted('Bad'));
    for (const args of [
      ['registry', 'sync'],
      ['search', 'tides'],
      ['registry', 'list'],
    ]) {
      const { stdout, stderr } = await hub.run(args);
      assertHarmless(stdout + stderr, args.join(' '));
    }
  });
});
