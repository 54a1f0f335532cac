// Messages of an exact size or depth.

const WORDS = 'plain words ';

/** What `textWith(filling)` gives when that is exactly `bytes` long. */
export function fillTo(bytes, textWith) {
  const room = bytes - textWith('').length;
  return textWith(WORDS.repeat(Math.ceil(room / WORDS.length)).slice(0, room));
}

export const nested = (levels) => `${'['.repeat(levels)}${']'.repeat(levels)}`;

/** A legacy server's response to a call whose arguments ask for a message of so many `bytes` or `levels`. */
export function responseTo({ id, params: { arguments: args } }) {
  const around = (text, extra = '') =>
    `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":{"content":[{"type":"text","text":"${text}"}]${extra}}}`;
  if (args.bytes) return fillTo(args.bytes, around);
  // The message, its result and `structuredContent` are three of the levels.
  if (args.levels) return around('deep', `,"structuredContent":{"deep":${nested(args.levels - 3)}}`);
  return around(`got ${JSON.stringify(args).length} bytes`);
}
