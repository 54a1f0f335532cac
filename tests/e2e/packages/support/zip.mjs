// ZIP archives, for bundles and wheels. Names are written as given, however wrong.
import { createHash } from 'node:crypto';
import { crc32, deflateRawSync } from 'node:zlib';
import { serverFiles } from './programs.mjs';

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
export const link = (target) => ({ content: target, mode: 0o120777 });
export const executable = (content) => ({ content, mode: 0o100755 });

function littleEndian(...fields) {
  return Buffer.concat(
    fields.map(([width, value]) => {
      const bytes = Buffer.alloc(width);
      bytes.writeUIntLE(value, 0, width);
      return bytes;
    }),
  );
}

/** `files` maps a name to its content, or to `{content, mode, claimedSize}`. */
export function zip(files) {
  const [locals, directory] = [[], []];
  let offset = 0;
  for (const [path, file] of Object.entries(files)) {
    const { content, mode = 0o100644, claimedSize } = file.content === undefined ? { content: file } : file;
    const [name, plain] = [Buffer.from(path), Buffer.from(content)];
    const packed = deflateRawSync(plain);
    const [version, utf8, deflate, date] = [20, 0x800, 8, 0x5021];
    const shared = littleEndian(
      ...[version, utf8, deflate, 0, date].map((value) => [2, value]),
      ...[crc32(plain), packed.length, claimedSize ?? plain.length].map((value) => [4, value]),
      [2, name.length],
      [2, 0],
    );
    const local = Buffer.concat([littleEndian([4, 0x04034b50]), shared, name, packed]);
    const madeOnUnix = 0x0314;
    const place = littleEndian([6, 0], [4, mode * 0x10000], [4, offset]);
    directory.push(Buffer.concat([littleEndian([4, 0x02014b50], [2, madeOnUnix]), shared, place, name]));
    locals.push(local);
    offset += local.length;
  }
  const [count, size] = [directory.length, Buffer.concat(directory).length];
  const end = littleEndian([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, size], [4, offset], [2, 0]);
  return Buffer.concat([...locals, ...directory, end]);
}

/** An MCPB bundle of the fixture server. `config` goes into its mcp_config, and other fields into its manifest. */
export function bundle(name, { version = '1.0.0', flags, files = {}, config = {}, ...fields } = {}) {
  const args = ['${__dirname}/server/server.mjs', ...(config.args ?? [])];
  const manifest = {
    manifest_version: '0.3',
    name,
    version,
    description: 'A bundle of the tests.',
    author: { name: 'Example' },
    server: { type: 'node', entry_point: 'server/server.mjs', mcp_config: { command: 'node', ...config, args } },
    ...fields,
  };
  const server = Object.entries(serverFiles(version, { flags })).map(([file, content]) => [`server/${file}`, content]);
  return zip({ 'manifest.json': JSON.stringify(manifest), ...Object.fromEntries(server), ...files });
}
