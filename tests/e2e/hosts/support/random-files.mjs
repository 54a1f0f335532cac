// Hosts' files made from a seed. Each has the setting `marker` with the value "before", for a test to edit.
import { createHash } from 'node:crypto';
import { HOSTS } from './known-hosts.mjs';

class Dice {
  #seed;
  #throws = 0;

  constructor(seed) {
    this.#seed = seed;
  }

  below(limit) {
    return createHash('sha256').update(`${this.#seed} ${this.#throws++}`).digest().readUInt32BE() % limit;
  }

  pick(...choices) {
    return choices[this.below(choices.length)];
  }

  /** Up to `most` results of `make(index)`. */
  some(most, make) {
    return Array.from({ length: this.below(most + 1) }, (_, index) => make(index));
  }

  shuffled(items) {
    const rest = [...items];
    return items.map(() => rest.splice(this.below(rest.length), 1)[0]);
  }

  /** The text as an editor might save it. */
  saved(text) {
    const whole = this.pick('', '', '', '\uFEFF') + text + this.pick('', '\n', '\n', '\n\n');
    return whole.replaceAll('\n', this.pick('\n', '\n', '\r\n'));
  }
}

const WORDS = ['a', 'é 日本 😀', '// no', '/* no', '# no', '},', '[mcp_servers.mcphub]', '"mcphub": {', 'a\\', ''];

function randomJson(dice, key) {
  const indent = dice.pick('  ', '    ', '\t', '');
  const commented = dice.pick(false, true);
  const comment = () => (commented ? dice.pick('', '', '', '', ' /* a, "b": } */', ' // c, {"d\n') : '');
  const gap = (depth) => comment() + (indent && `\n${dice.pick('', '', '', '\n')}${indent.repeat(depth)}`);
  const list = ([open, close], items, depth) => {
    const comma = items.length > 0 && commented ? dice.pick('', ',') : '';
    const body = items.map((item) => gap(depth + 1) + item + comment()).join(',');
    return open + body + comma + (items.length > 0 ? gap(depth) : dice.pick('', ' ', gap(depth))) + close;
  };
  const member = (name, text) => `"${name}"${dice.pick(':', ': ', ' : ')}${comment()}${text}`;
  const value = (depth) => {
    const kind = dice.below(depth > 3 ? 2 : 4);
    if (kind === 0) return JSON.stringify(dice.pick(...WORDS));
    if (kind === 1) return dice.pick('null', 'true', '1.50', '-2e+3', '0');
    if (kind === 2) return list('[]', dice.some(2, () => value(depth + 1)), depth);
    return list('{}', dice.some(3, (index) => member([key, 'mcphub', 'x'][index], value(depth + 1))), depth);
  };
  const servers = dice.some(3, (index) => member(`server-${index}`, list('{}', [member('command', '"x"')], 2)));
  const members = [
    member('marker', '"before"'),
    ...dice.some(3, (index) => member(`setting-${index}`, value(1))),
    ...(dice.below(4) > 0 ? [member(key, list('{}', servers, 1))] : []),
  ];
  return dice.saved(comment() + list('{}', dice.shuffled(members), 0) + comment());
}

function randomToml(dice) {
  const line = (text) =>
    dice.pick('', '', '\n', '# [a] "b\n') + dice.pick('', '', '  ') + text + dice.pick('', '', ' # c');
  const value = () =>
    dice.pick(
      JSON.stringify(dice.pick(...WORDS)),
      `'${dice.pick(...WORDS)}'`,
      `'''\n${dice.pick(...WORDS)}\n'''`,
      '[\n  1, # ]\n  [2],\n]',
      '{ a = 1, b.c = "}" }',
      '2026-01-02T03:04:05Z',
    );
  const pairs = () => dice.some(2, (index) => line(`key_${index}${dice.pick('=', ' = ')}${value()}`));
  const table = (header, body = pairs()) => [line(header), ...body].join('\n');

  const top = [line('marker = "before"'), ...pairs()];
  const tables = dice.some(3, (index) => table(dice.pick(`[table_${index}]`, '[[hooks]]', `[p."/a.${index}"]`)));
  const names = dice.some(3, (index) => dice.pick(`server-${index}`, `"server ${index}"`));
  const inline = names.map((name) => `${name} = { command = "x" }`);
  const style = dice.pick('tables', 'tables', 'one table', 'dotted', 'inline');
  if (style === 'tables') tables.push(...names.map((name) => table(`[mcp_servers.${name}]`)));
  if (style === 'one table') tables.push(table('[mcp_servers]', inline.map(line)));
  if (style === 'dotted') top.push(...names.map((name) => line(`mcp_servers.${name}.command = "x"`)));
  if (style === 'inline') top.push(line(`mcp_servers = { ${inline.join(', ')} }`));
  return dice.saved([...dice.shuffled(top), ...dice.shuffled(tables)].join('\n'));
}

export function randomFile(host, seed) {
  const dice = new Dice(`${host} ${seed}`);
  return host === 'codex' ? randomToml(dice) : randomJson(dice, HOSTS[host].key);
}
