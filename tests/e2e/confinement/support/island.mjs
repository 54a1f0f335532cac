// A hub in user, mount and network namespaces that the test makes. Its only link leads to a second network
// namespace, "far", which has no other. So nothing that it or its servers send can leave the test.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { launch } from '../../support/processes.mjs';
import { waitFor } from '../../support/wait.mjs';
import { HomeHub } from './home-hub.mjs';
import { Listener } from './listener.mjs';

export const NEAR = '203.0.113.1';
export const NAME_SERVER = '203.0.113.53';

/** Opens a socket where it runs, and hands it to the test. */
const OPEN_SOCKET = `
const [kind, port] = process.argv.slice(1);
const socket = kind === 'udp' ? dgram.createSocket('udp4').bind(+port) : net.createServer().listen(+port);
socket.on('listening', () => process.send('open', socket, () => process.once('message', () => process.exit())));
`;

export class IslandHub extends HomeHub {
  /** What the far side's name server has been sent, as text. It knows no name. */
  datagrams = [];

  #hosts;
  #addresses;
  #shell;
  #output = '';
  #sockets = [];

  /** `hosts` maps names to addresses for /etc/hosts, and `addresses` are those of the far side. */
  constructor({ hosts = {}, addresses = [], ...options } = {}) {
    super(options);
    this.#hosts = hosts;
    this.#addresses = [NAME_SERVER, ...addresses];
  }

  async start() {
    await this.#makeNamespaces();
    const nameServer = await this.#open('far', 'udp', 53);
    this.#sockets.push(nameServer);
    nameServer.on('message', (query, { address, port }) => {
      this.datagrams.push(query.toString('latin1'));
      const noSuchName = Buffer.concat([query.subarray(0, 2), Buffer.from([0x81, 0x83]), query.subarray(4)]);
      nameServer.send(noSuchName, port, address);
    });
    return super.start();
  }

  /** Runs shell commands with every capability in the namespaces. */
  async administer(commands) {
    this.#output = '';
    this.#shell.stdin.write(`(set -e\n${commands}\n) 2>&1; echo "status $?"\n`);
    await waitFor(commands, () => /status \d+\n$/.test(this.#output) || this.#shell.exitCode !== null);
    assert.equal(this.#output, 'status 0\n', `this test needs user namespaces and veth: ${this.#output}`);
  }

  /** A listener on every address of one side, 'near' or 'far'. */
  async listen(side, port) {
    const listener = await new Listener().listen(await this.#open(side, 'tcp', port));
    this.#sockets.push(listener);
    return listener;
  }

  launch(args, { env, ...options } = {}) {
    const command = [...this.#enter('near'), 'env', '-C', this.dir, join(this.bin, 'mcphub'), ...args];
    return launch('nsenter', command, { ...this.#spawnOptions(), env: { ...this.env, ...env }, ...options });
  }

  /** The endpoint is out of the test's reach. */
  async text(tool, args) {
    return (await this.cli(['call', tool, JSON.stringify(args)])).trim();
  }

  async close() {
    try {
      await super.close();
    } finally {
      for (const socket of this.#sockets) socket.close();
      this.#shell?.stdin.end();
    }
  }

  async #makeNamespaces() {
    const flags = ['--map-current-user', '--keep-caps', '--mount', '--net'];
    this.#shell = spawn('unshare', [...flags, 'sh'], this.#spawnOptions());
    this.#shell.stdin.on('error', () => {});
    for (const stream of [this.#shell.stdout, this.#shell.stderr]) stream.on('data', (text) => (this.#output += text));

    const hosts = Object.entries({ localhost: '127.0.0.1', ...this.#hosts });
    const etc = {
      hosts: hosts.map(([name, address]) => `${address} ${name}\n`).join(''),
      'resolv.conf': `nameserver ${NAME_SERVER}\n`,
      'nsswitch.conf': 'passwd: files\ngroup: files\nhosts: files dns\n',
    };
    const mounts = Object.entries(etc).map(
      ([name, text]) => `mount --bind ${this.put(`../etc/${name}`, text)} /etc/${name}`,
    );
    const far = this.put('../far', '');
    const bringUp = (link, addresses) => `
      echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
      ip link set lo up
      ip link set ${link} up
      for address in ${addresses.join(' ')}; do ip address add $address/32 dev ${link}; done
      ip route add default dev ${link}`;
    await this.administer(`
      PATH=$PATH:/usr/sbin:/sbin
      ${mounts.join('\n')}
      unshare --net=${far} true
      ip link add near type veth peer name far netns ${far}
      ${bringUp('near', [NEAR])}
      nsenter --net=${far} sh -ec '${bringUp('far', this.#addresses)}'`);
  }

  #spawnOptions() {
    return { uid: this.uid, gid: this.uid, cwd: this.dir };
  }

  #enter(side) {
    const { pid } = this.#shell;
    const net = side === 'far' ? `--net=/proc/${pid}/root${this.dir}/far` : '--net';
    return ['--target', String(pid), '--user', '--mount', net, '--preserve-credentials'];
  }

  async #open(side, kind, port) {
    const command = [...this.#enter(side), this.node, '-e', OPEN_SOCKET, kind, String(port)];
    const child = spawn('nsenter', command, { ...this.#spawnOptions(), stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
    const ended = once(child, 'exit');
    const [, socket] = await Promise.race([once(child, 'message'), ended.then(() => [])]);
    assert.ok(socket, `port ${port} could not be opened on the ${side} side`);
    child.send('taken');
    await ended;
    return socket;
  }
}
