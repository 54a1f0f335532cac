// The manual, against itself and against the programs.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { sharedHub } from './support/hub.mjs';
import { CHECKOUT } from './support/paths.mjs';

const FENCED = /^ *```(\w*)\n(.*?)^ *```$/gms;
const FLAG = /(?<![\w-])--?[a-z][a-z-]*/g;

const read = (path) => readFileSync(join(CHECKOUT, path), 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(join(CHECKOUT, folder)).flatMap((name) => (name.endsWith(ending) ? join(folder, name) : []));
const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1] ?? match[0]);
const codeIn = (text) => matches(text, /`([^`]+)`/g);
const proseOf = (text) => text.replace(FENCED, '');

const PAGES = ['README.md', 'CONTRIBUTING.md', ...filesIn('docs', '.md')];
const REFERENCE = 'docs/reference.md';

/** Maps each command and group to its `flags`, and says whether it `isGroup`. The program itself is ''. */
const commands = new Map();

async function readHelp(path) {
  const help = await hub.cli([...path, '--help']);
  const names = matches(help.split('\nSubcommands:\n')[1]?.split('\n\n')[0] ?? '', /^ {2}(\S+)/gm);
  const flags = matches(help, /^ {2}(-\S+)/gm).flatMap((forms) => forms.split(','));
  commands.set(path.join(' '), { flags, isGroup: names.length > 0 });
  for (const name of names) await readHelp([...path, name]);
}

const hub = sharedHub(() => readHelp([]));

/** As GitHub makes them. */
function anchorsOf(page) {
  const seen = {};
  return matches(proseOf(read(page)), /^#+ (.*)/gm).map((heading) => {
    const anchor = heading.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-');
    seen[anchor] = (seen[anchor] ?? -1) + 1;
    return seen[anchor] === 0 ? anchor : `${anchor}-${seen[anchor]}`;
  });
}

const linksIn = (text) =>
  matches(proseOf(text).replace(/`[^`]+`/g, ''), /\]\(([^)]+)\)/g).filter((link) => !/^https?:/.test(link));

function isBroken(link, page) {
  const [path, anchor] = link.split('#');
  const target = path === '' ? page : join(dirname(page), path);
  return !existsSync(join(CHECKOUT, target)) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
}

/** What may stand before the program in a command line. */
const LEAD = /^(?:\$ |\w+=\S* |sudo |docker (?:compose )?exec \S+ |kubectl .*? -- )*/;

/** The words after `mcphub` in each command line of a page, up to any `--`. Quoted text is one word. */
function commandLinesIn(text) {
  const blocks = [...text.matchAll(FENCED)].flatMap(([, language, block]) => (/^(sh)?$/.test(language) ? block : []));
  return [...blocks, ...codeIn(proseOf(text)).map((code) => code.replace(/\s+/g, ' '))]
    .map((code) => code.replaceAll('\\\n', ' ').replace(/'[^'\n]*'|"(?:\\.|[^"\\\n])*"/g, 'QUOTED'))
    .flatMap((code) => code.replace(/(^| )#.*/gm, '').split(/\n|[;()]|&&| \| /))
    .map((line) => line.trim().replace(LEAD, '').split(/ --(?: |$)/)[0].split(/ +/))
    .flatMap(([program, ...words]) => (/^mcphub(-admin)?$/.test(program) && words.length > 0 ? [words] : []));
}

/** The command or group that the words begin with. */
const commandOf = ([first, second]) => [`${first} ${second}`, first, ''].find((name) => commands.has(name));

function faultsOf(words) {
  const name = commandOf(words);
  const { flags, isGroup } = commands.get(name);
  const rest = words.slice(name === '' ? 0 : name.split(' ').length);
  // No group takes an argument.
  if (isGroup && /^[a-z]/.test(rest[0] ?? '')) return [`there is no command ${`${name} ${rest[0]}`.trim()}`];
  const given = rest.flatMap((word) => word.match(/^\[?(--?[a-z][a-z-]*)/)?.[1] ?? []);
  return given.filter((flag) => !flags.includes(flag)).map((flag) => `${name} has no ${flag}`);
}

/** The cells of the table under a heading of the reference. An empty first cell repeats the one above. */
function tableUnder(heading) {
  const section = read(REFERENCE).split(/^#+ /m).find((text) => text.startsWith(`${heading}\n`));
  const rows = matches(section, /^\|.*/gm).slice(2).map((row) => row.split(/(?<!\\)\|/).slice(1, -1));
  rows.forEach((row, index) => (row[0] = row[0].trim() || rows[index - 1][0]));
  return rows;
}

const sorted = (names) => [...new Set(names)].sort();

test('every link leads to a file, and to a heading that it has', () => {
  const links = PAGES.flatMap((page) => linksIn(read(page)).map((link) => [link, page]));
  assert.ok(links.length > 300, `only ${links.length} were found`);
  assert.deepEqual(links.filter(([link, page]) => isBroken(link, page)), []);
});

test("the README's index has every page", () => {
  const indexed = linksIn(read('README.md').split('\n## Documentation\n')[1]);
  assert.deepEqual(PAGES.filter((page) => !indexed.includes(page)), ['README.md']);
});

test('every command line names a real command and real flags', () => {
  const lines = PAGES.flatMap((page) => commandLinesIn(read(page)).map((words) => [page, words]));
  assert.ok(lines.length > 250, `only ${lines.length} were found`);
  assert.deepEqual(lines.flatMap(([page, words]) => faultsOf(words).map((fault) => `${page}: ${fault}`)), []);
});

test('the checks notice a wrong link, command or flag', () => {
  const links = linksIn('[a](nothing.md), [b](audit.md#nothing), [c](#nothing) and [d](audit.md#the-chain)');
  assert.deepEqual(links.map((link) => isBroken(link, REFERENCE)), [true, true, true, false]);
  const page = [
    'Run `mcphub begin`, or `mcphub token\nmake NAME`.',
    '```sh',
    'A=$(B=1 mcphub status --verbose) # --no-flag',
    "mcphub add a --env 'A=b --c' \\\n  --sand -- node --inspect",
    '```',
  ];
  assert.deepEqual(commandLinesIn(page.join('\n')).flatMap(faultsOf), [
    'status has no --verbose',
    'add has no --sand',
    'there is no command begin',
    'there is no command token make',
  ]);
});

test('the reference has every command with its flags, and no others', () => {
  const listed = tableUnder('Commands').flatMap(([usages]) =>
    codeIn(usages).flatMap((usage) => {
      const name = commandOf(usage.split(' ')) || usage;
      return [name, ...matches(usage, FLAG).map((flag) => `${name} ${flag}`)];
    }),
  );
  for (const [names, flags] of tableUnder('Flags'))
    listed.push(...codeIn(names).flatMap((name) => matches(flags, FLAG).map((flag) => `${name} ${flag}`)));

  const common = commands.get('').flags;
  const real = [...commands].flatMap(([name, { flags, isGroup }]) => {
    const own = flags.filter((flag) => !common.includes(flag)).map((flag) => `${name} ${flag}`);
    return isGroup && own.length === 0 ? [] : [name, ...own];
  });
  const isOwn = (entry) => !common.includes(entry.split(' ').at(-1));
  assert.deepEqual(sorted(listed.filter(isOwn)), sorted(real));
});

test('the reference has every setting, and no others', async () => {
  await hub.addFixture('fx', [], { settings: { 'risk.echo': 'read', 'description.echo': 'Echoes.' } });
  for (const [heading, flags] of [['Hub settings', []], ['Server settings', ['--server', 'fx']]]) {
    const { settings } = await hub.json(['config', 'get', ...flags]);
    assert.deepEqual(
      sorted(tableUnder(heading).flatMap(([keys]) => codeIn(keys))),
      sorted(settings.map(({ key }) => key.replace('.echo', '.TOOL'))),
    );
  }
});

test('the reference has every RPC, and no others', () => {
  const services = filesIn('proto/mcphub/v1', '.proto').flatMap((file) => [
    ...read(file).matchAll(/^service (\w+) \{(.*?)^\}/gms),
  ]);
  const real = services.flatMap(([, name, body]) => matches(body, /rpc (\w+)/g).map((method) => `${name}.${method}`));
  const listed = tableUnder('The gRPC API').flatMap(([service, methods]) =>
    codeIn(methods).map((method) => `${codeIn(service)[0]}.${method}`),
  );
  assert.deepEqual(sorted(listed), sorted(real));
});
