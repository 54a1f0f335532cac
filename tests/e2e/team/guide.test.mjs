// The commands of docs/team.md, in a network that has only loopback.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { OfflineDesk } from '../hosts/support/offline-desk.mjs';
import { commandsUnder } from '../permissions/support/company.mjs';
import { realServer } from '../support/paths.mjs';

const SECTIONS = [
  ['Start the hub', 'admin'],
  ['Add a server and a teammate', 'admin'],
  ["The teammate's first call", 'teammate'],
  ['Connect an IDE', 'teammate'],
  ['Keep the set-up', 'admin'],
  ['Take access away', 'admin'],
  ['TLS', 'admin'],
];

/** That network has no name server and no npm registry, so the same server is added from the tests' packages. */
const offline = (command) =>
  command
    .replaceAll('hub.example.com', 'localhost')
    .replace(/install filesystem --as (\w+) --set path=/, `add $1 -- node ${realServer('filesystem')} `);

test('the guide leads from nothing to a first call', async (t) => {
  const desk = new OfflineDesk({ guarded: true });
  t.after(() => desk.close());
  await desk.start();
  await desk.down();
  const PATH = [desk.bin, desk.programs, process.env.PATH].join(':');
  const laptop = desk.folder('../laptop');
  const envs = { admin: { PATH }, teammate: { PATH, HOME: laptop, MCPHUB_HOME: join(laptop, 'state') } };

  let token = '';
  for (const [heading, who] of SECTIONS) {
    const env = { ...desk.env, ...envs[who] };
    if (who === 'teammate') desk.put(join(laptop, 'hub.crt'), desk.read('tls/hub.crt'));
    for (const { command, prints } of commandsUnder(heading, 'team.md')) {
      const running = desk.launchInside(['sh', '-c', offline(command)], { cwd: env.HOME, env, input: token });
      const { status, stdout, stderr } = await running.done;
      assert.equal(status, 0, `${command}\n${stderr}`);
      for (const text of prints) assert.ok(stdout.includes(text), `${command}\nprinted no "${text}":\n${stdout}`);
      if (command.startsWith('mcphub token create')) token = stdout;
    }
  }
});
