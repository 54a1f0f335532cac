// The files of a package that holds the fixture server.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FIXTURE_DIR } from '../../support/paths.mjs';

/** The fixture reads only the flags that were built in, so the package takes any arguments and `whoami` shows them. */
const overStdio = (flags) => `
const given = process.argv.splice(2, Infinity, ...${JSON.stringify(flags)});
await import('./main.mjs');
process.argv.splice(2, Infinity, ...given);
`;

/** Listens on the port of `--port`, PORT or BUILT_IN, and only after a while, as real servers do. */
const overHttp = (flags, transport) => `
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { HttpWithSse, StreamableHttp } from './http.mjs';
import { parseOptions } from './options.mjs';
const Transport = ${transport === 'sse' ? 'HttpWithSse' : 'StreamableHttp'};
const transport = new Transport(parseOptions(${JSON.stringify(flags)}), () => {});
const server = createServer(async (incoming, response) => {
  const { method, url, headers } = incoming;
  if (process.env.KEY && headers['x-key'] !== process.env.KEY) return response.writeHead(401).end();
  const body = await text(incoming);
  await transport.serve({ method, url, headers, body, message: body ? JSON.parse(body) : undefined }, response);
});
const port = process.argv.join(' ').match(/--port[ =](\\d+)/)?.[1] ?? process.env.PORT ?? process.env.BUILT_IN;
setTimeout(() => server.listen(Number(port), '127.0.0.1'), 300);
`;

/** Maps names to contents. The program is `server.mjs`, and its environment gets its version as PACKAGE_VERSION. */
export function serverFiles(version, { flags = [], transport = 'stdio' } = {}) {
  const fixture = readdirSync(FIXTURE_DIR).map((name) => [name, readFileSync(join(FIXTURE_DIR, name))]);
  const program = transport === 'stdio' ? overStdio(flags) : overHttp(flags, transport);
  return {
    ...Object.fromEntries(fixture),
    'server.mjs': `#!/usr/bin/env node\nprocess.env.PACKAGE_VERSION = ${JSON.stringify(version)};${program}`,
  };
}
