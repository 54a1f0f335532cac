// The contenders that several rows share. Each is started and warmed up when a row first asks for it.
import { checkGuards, configuredHub, hostsOf, SMALL } from './hubs.mjs';
import { round } from './load.mjs';
import { options } from './options.mjs';
import { PEER_STARTERS, startNginx } from './rivals.mjs';
import { memoryOf, settle } from './usage.mjs';

/** Node's compiler takes some thousands of calls to finish. */
const PEER_WARM_UP_SECONDS = 6;

/** Notes its memory as `idleBytes` first. */
async function warmedUp(contender, seconds) {
  await settle(contender.pid);
  const idleBytes = memoryOf(contender.pid);
  await round(contender, { seconds });
  return { ...contender, idleBytes };
}

async function startSmallHub() {
  const hub = await configuredHub(SMALL);
  const { legacy, modern } = await hostsOf(hub);
  await checkGuards(hub, modern);
  return { legacy: await warmedUp(legacy, 1), modern };
}

async function startPeers() {
  const peers = [];
  for (const start of PEER_STARTERS) peers.push(await warmedUp(await start(), PEER_WARM_UP_SECONDS));
  return peers;
}

export class Stage {
  #hub;
  #nginx;
  #peers;

  /** The hub of the small case, as `{legacy, modern}`. */
  hub() {
    return (this.#hub ??= startSmallHub());
  }

  nginx() {
    return (this.#nginx ??= startNginx().then((nginx) => warmedUp(nginx, 1)));
  }

  async peers() {
    return options.peers ? (this.#peers ??= startPeers()) : [];
  }

  /** What `sideBySide` takes. */
  async all() {
    return { hubs: Object.values(await this.hub()), nginx: await this.nginx(), peers: await this.peers() };
  }
}
