// JSON is handled as text: parsing would round long numbers, reorder keys and drop duplicate ones.

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The tokens of valid JSON, each exactly as written. */
export function* jsonTokens(text: string): Generator<string, undefined> {
  const start = /["{}[\],:]|[^\s"{}[\],:]+/g;
  for (let match = start.exec(text); match; match = start.exec(text)) {
    if (match[0] === '"') {
      let end = match.index + 1;
      while (end < text.length && text[end] !== '"') end += text[end] === '\\' ? 2 : 1;
      start.lastIndex = end + 1;
    }
    yield text.slice(match.index, start.lastIndex);
  }
}

export interface JsonPiece {
  kind: 'key' | 'string' | 'literal' | 'layout';
  text: string;
}

// Without a bound, the indentation of deeply nested input would grow with the square of its length.
const deepestIndent = 32;
const opens = (token: string) => token === '{' || token === '[';
const closes = (token: string) => token === '}' || token === ']';

/** Valid JSON, indented. Only the white space between tokens changes. */
export function* jsonPieces(text: string): Generator<JsonPiece> {
  const nesting: string[] = [];
  const newLine = () => `\n${'  '.repeat(Math.min(nesting.length, deepestIndent))}`;
  let last = '';
  for (const token of jsonTokens(text)) {
    if (closes(token)) {
      nesting.pop();
      yield { kind: 'layout', text: opens(last) ? token : newLine() + token };
    } else {
      if (opens(last) || last === ',') yield { kind: 'layout', text: newLine() };
      if (opens(token)) nesting.push(token);
      if (opens(token) || token === ',') yield { kind: 'layout', text: token };
      else if (token === ':') yield { kind: 'layout', text: ': ' };
      else if (!token.startsWith('"')) yield { kind: 'literal', text: token };
      else yield { kind: nesting.at(-1) === '{' && last !== ':' ? 'key' : 'string', text: token };
    }
    last = token;
  }
}

/** What is not JSON comes back as it is. */
export const prettyJson = (text: string) =>
  isJson(text) ? Array.from(jsonPieces(text), (piece) => piece.text).join('') : text;
