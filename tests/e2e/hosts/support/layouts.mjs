// Ways that people and programs save a host's file. In JSON, KEY stands for the host's key of servers.

const lines = (...parts) => `${parts.join('\n')}\n`;
const SETTINGS = { theme: 'dark', KEY: { other: { command: 'other', args: ['-v'] } }, zoom: 1 };
const pretty = (indent, value = SETTINGS) => `${JSON.stringify(value, null, indent)}\n`;
const crlf = (text) => text.replaceAll('\n', '\r\n');

export const JSON_LAYOUTS = {
  'no bytes': '',
  'only blank lines': '\n\n',
  'an empty object': '{}',
  'an empty object over two lines': '{\n}\n',
  'no servers yet': pretty(2, { theme: 'dark' }),
  'an empty object of servers': pretty(2, { KEY: {}, theme: 'dark' }),
  'the servers twice': '{"KEY":{"a":{"command":"a"}},"KEY":{"b":{"command":"b"}}}',
  'two spaces': pretty(2),
  'four spaces': pretty(4),
  tabs: pretty('\t'),
  'one line': JSON.stringify(SETTINGS),
  'no last line feed': pretty(2).trimEnd(),
  CRLF: crlf(pretty(2)),
  'a BOM and CRLF': `\uFEFF${crlf(pretty(4))}`,
  'only a BOM': '\uFEFF',
  'commas first': lines('{ "theme": "dark"', ', "KEY": { "other": { "command": "other" }', '  }', '}'),
  'numbers that a parser would respell': lines('{', '  "a": [1.0, 1E3, -0, 12345678901234567890]', '}'),
  'escapes and other scripts': lines('{', String.raw`  "a": "\u00e9\/\ud83d\ude00 \ud83d 日本語 \\",`, '  "": 1', '}'),
  'strings that look like syntax': pretty(2, { a: '// no', b: '/* no', c: '"KEY": {', d: '},' }),
  'the same names deeper down': pretty(2, { projects: { '/p': { KEY: { mcphub: { command: 'inner' } } } } }),
  'names that are almost ours': pretty(2, { KEY: { mcphub2: { command: 'a' }, 'my-mcphub': { command: 'b' } } }),
  'much state': pretty(2, { history: Array(2000).fill('an earlier prompt'.repeat(3)) }),
  'only a comment': '// Nothing yet',
  'comments around the object': lines('// Settings', '/* of mine */', '{', '  "theme": "dark"', '}', '// The end'),
  'only comments inside': lines('{', '  "KEY": {', '    // "mcphub": { "command": "old" },', '  }', '}'),
  'a comment after the last member': lines('{', '  "KEY": {', '    "a": { "command": "a" } // why, }', '  }', '}'),
  'comments between all tokens': '/*1*/{/*2*/"KEY"/*3*/:/*4*/{/*5*/"a"/*6*/:{"command":"a"}/*7*/}/*8*/}/*9*/',
  'trailing commas': lines('{', '  "KEY": {', '    "a": { "command": "a", },', '  },', '}'),
  'a trailing comma after a comment': lines('{', '  "theme": "dark" // mine', '  ,', '}'),
};

const CONFIG = lines('model = "large"', '', '[mcp_servers.other]', 'command = "other"', '', '[tui]', 'bell = true');

export const TOML_LAYOUTS = {
  'no bytes': '',
  'only a comment': '# Nothing yet',
  'only keys': 'model = "large"',
  tables: CONFIG,
  CRLF: crlf(CONFIG),
  'a BOM': `\uFEFF${CONFIG}`,
  'no last line feed': CONFIG.trimEnd(),
  'blank lines at the end': `${CONFIG}\n\n\n`,
  'a comment at the end': `${CONFIG}# [mcp_servers.mcphub]`,
  'an empty table of servers': lines('[mcp_servers]'),
  'inline entries': lines('[mcp_servers]', 'other = { command = "other" } # mine', '', '[tui]', 'bell = true'),
  'dotted keys at the top': lines('mcp_servers.other.command = "other"', '[tui]', 'bell = true'),
  'dotted keys in the table': lines('[mcp_servers]', 'other.command = "other"'),
  'all servers inline': lines('mcp_servers = { other = { command = "other" } }'),
  'an empty inline table of servers': lines('mcp_servers = {}'),
  'quoted and spaced headers': lines('  [ "mcp_servers" . \'my.server\' ] # mine', '  command = "other"'),
  'tables of an entry': lines('[mcp_servers.a]', 'command = "a"', '[tui]', '[mcp_servers.a.env]', 'A = "1"'),
  'arrays of tables': lines('[[hooks]]', 'run = "a"', '', '[[hooks]]', 'run = "b"'),
  'headers inside strings': lines('a = """', '[mcp_servers.mcphub]', '\\""""', "b = '''", '[mcp_servers]', "'''"),
  'arrays over several lines': lines('a = [', '  ["mcp_servers"], # ]', '  [1, 2],', ']'),
  'every kind of value': lines('a = 1979-05-27 07:32:00Z', 'b = 0xff', 'c = 1_000.5e-3', 'd = -inf', "e = 'C:\\'"),
};

/** Files that have another program's entry under the hub's name. */
export const TAKEN = {
  zed: {
    'a command': lines('{', '  "KEY": {', '    "mcphub": {"command": "npx", /* theirs */ "args": ["x"]}', '  }', '}'),
    'an escaped name': String.raw`{"KEY":{"mcp\u0068ub":{"command":"npx"},"z":{"command":"z"}}}`,
  },
  codex: {
    'tables apart': lines('[mcp_servers.mcphub]', 'command = "npx"', '[tui]', '[mcp_servers.mcphub.env]', 'A = "1"'),
    'an inline entry': lines('[mcp_servers]', 'mcphub = { command = "npx" }', 'z = { command = "z" }'),
    'dotted keys': lines('mcp_servers.mcphub.command = "npx"', 'model = "large"', 'mcp_servers.mcphub.args = ["x"]'),
  },
};
