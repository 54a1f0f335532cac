// What is done to the hub and its servers during the chaos run. None waits for recovery, so their effects overlap.
import { isRunning, readProc, signal, waitUntilEnded } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';
import { READ, WRITE } from './load.mjs';

const isFrozen = (pid) => /^State:\s*T/m.test(readProc(pid, 'status'));

/** Signals a process that may just have ended. Returns whether it was there. */
function trySignal(pid, name) {
  try {
    signal(pid, name);
    return true;
  } catch (error) {
    if (error.code === 'ESRCH') return false;
    throw error;
  }
}

/** Sends a signal to the process of a server that is ready, and returns its id. */
function strike(run, server, name) {
  return waitFor(`a process of ${server.name}`, async () => {
    const { state, pid } = (await run.admin('HubService/GetStatus', { server: server.name }))?.servers[0] ?? {};
    if (state !== 'ready' || !readProc(pid, 'cmdline').includes(run.hub.dir) || isFrozen(pid)) return false;
    run.noteProcesses();
    return trySignal(pid, name) && pid;
  });
}

/** Repeats a call until it succeeds, since the server may be frozen or down from what went before. */
const insist = (run, server, ...call) =>
  waitFor(`${call[0]} of ${server.name} to succeed`, async () => {
    const { verdict } = await run.load.call(run.choices, server.name, ...call);
    return verdict === 'ok';
  });

async function killServer(run, server) {
  // It leaves a child that ignores SIGTERM, in a session of its own.
  await insist(run, server, 'spawn', {}, /^\d+$/);
  await waitUntilEnded(await strike(run, server, 'SIGKILL'));
}

/** The server stays frozen until the hub replaces it, or is killed itself. */
async function freezeServer(run, server) {
  const pid = await strike(run, server, 'SIGSTOP');
  await waitFor(`process ${pid} to stop`, () => isFrozen(pid) || !isRunning(pid));
  return pid;
}

/** The server then answers calls that their hosts have given up. */
async function freezeAndThaw(run, server) {
  const pid = await freezeServer(run, server);
  await run.load.waitForSuccesses(40);
  if (isFrozen(pid)) trySignal(pid, 'SIGCONT');
}

async function floodWithCalls(run, server) {
  await insist(run, server, READ, {});
  const call = (_, at) => run.load.call(run.choices, server.name, at % 2 ? READ : WRITE, { steps: 1 });
  await Promise.all(Array.from({ length: 150 }, call));
}

async function floodWithOutput(run, server) {
  const stray = 'noise\n{"jsonrpc":"2.0","id":987654321,"result":{"content":[]}}\n{"jsonrpc":\n';
  await Promise.all([
    insist(run, server, 'print', { stream: 'stdout', text: stray, repeat: 1000 }, 'printed'),
    insist(run, server, 'print', { stream: 'stderr', text: `${'e'.repeat(200)}\n`, repeat: 5000 }, 'printed'),
    insist(run, server, WRITE, { steps: 1000 }),
  ]);
}

async function cutConnections(run, server) {
  await insist(run, server, READ, {});
  server.dropConnections();
}

async function killHub(run) {
  await run.killHub();
  await run.startHub();
}

async function killHubAfterChange(run) {
  let killed;
  run.changes.onAcknowledged = () => (killed = run.killHub());
  await waitFor('a change to be acknowledged', () => killed !== undefined);
  await killed;
  await run.startHub();
}

/** Every disturbance once, as `{name, apply}`. `apply` resolves when it has taken place. */
export function disturbancesOf(run) {
  const each = (servers, actions) =>
    servers.flatMap((server) =>
      Object.entries(actions).map(([what, action]) => ({
        name: `${server.name} ${what}`,
        apply: () => action(run, server),
      })),
    );
  return [
    ...each(run.local, {
      killed: killServer,
      frozen: freezeServer,
      'frozen and thawed': freezeAndThaw,
      'flooded with calls': floodWithCalls,
      'floods the hub': floodWithOutput,
    }),
    ...each(run.remote, { 'cut off': cutConnections }),
    ...each([{ name: 'hub' }], { killed: killHub, 'killed just after a change': killHubAfterChange }),
  ];
}
