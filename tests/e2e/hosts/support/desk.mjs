// A hub on the machine of a user who has nothing installed: an empty HOME, and no host's program or variable.
import assert from 'node:assert/strict';
import {
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { after, before } from 'node:test';
import { filesUnder } from '../../support/files.mjs';
import { Hub } from '../../support/hub.mjs';
import { HOSTS } from './known-hosts.mjs';

const KEPT_VARIABLES = /^(MCPHUB_(HOME|REGISTRY_URL)|\w+SAN_\w+|TMPDIR)$/;
const PROGRAMS = ['sh', 'env', 'script', 'bwrap', 'nft', 'unshare', 'nsenter', 'ip'];

function findProgram(name) {
  const folders = [...process.env.PATH.split(':'), '/usr/sbin', '/sbin'];
  return folders.map((folder) => resolve(folder, name)).find((path) => existsSync(path));
}

export class Desk extends Hub {
  #uid;

  /** The options are those of `Hub`. PATH is the one folder `programs`, with Node and a few system programs. */
  constructor({ env, ...options } = {}) {
    super(options);
    this.#uid = options.uid;
    this.userHome = join(this.dir, 'user');
    this.programs = this.folder('../programs');
    const kept = Object.entries(this.env).filter(([name]) => KEPT_VARIABLES.test(name));
    this.env = { ...Object.fromEntries(kept), HOME: this.folder('.'), PATH: this.programs, LANG: 'C.UTF-8', ...env };
    symlinkSync(process.execPath, join(this.programs, 'node'));
    for (const name of PROGRAMS.filter(findProgram)) symlinkSync(findProgram(name), join(this.programs, name));
  }

  /** The CLI, as an entry names it. */
  get command() {
    return realpathSync(join(this.bin, 'mcphub'));
  }

  /** An absolute path. A relative one starts at the user's home, here and below. */
  path(name) {
    return resolve(this.userHome, name);
  }

  /** Makes a folder, and returns its path. */
  folder(name) {
    const path = this.path(name);
    if (existsSync(path)) return path;
    this.folder(dirname(path));
    mkdirSync(path);
    return this.#own(path);
  }

  /** Writes a file, and returns its path. `content` is text, bytes, or a value to save as JSON. */
  put(name, content, mode = 0o600) {
    const path = this.path(name);
    this.folder(dirname(path));
    const ready = typeof content === 'string' || Buffer.isBuffer(content);
    writeFileSync(path, ready ? content : `${JSON.stringify(content, null, 2)}\n`, { mode });
    return this.#own(path);
  }

  read(name) {
    return readFileSync(this.path(name), 'utf8');
  }

  /** The path of a host's user file, or of its file in the folder `project`. */
  fileOf(host, project) {
    return project ? join(this.path(project), HOSTS[host].projectFile) : this.path(HOSTS[host].file);
  }

  /** Runs a `connect` of one host that must succeed, and returns its report on that host. */
  async connect(host, ...flags) {
    const { hosts } = await this.json(['connect', host, ...flags]);
    assert.equal(hosts.length, 1);
    return hosts[0];
  }

  disconnect(host, ...flags) {
    return this.cli(['disconnect', host, ...flags]);
  }

  /** What `token list` shows. */
  async tokens() {
    return (await this.json(['token', 'list'])).tokens;
  }

  /** Disconnects every host, and empties the user's home. */
  async clear() {
    const isConnected = filesUnder(join(this.home, 'hosts')).some((file) => file.endsWith('.connection'));
    if (isConnected) await this.run(['disconnect', '--all']);
    for (const name of readdirSync(this.userHome)) rmSync(this.path(name), { recursive: true });
  }

  #own(path) {
    if (this.#uid !== undefined) chownSync(path, this.#uid, this.#uid);
    return path;
  }
}

/** A desk whose hub is not started yet, and is closed when the test `t` ends. */
export function newDesk(t, options) {
  const desk = new Desk(options);
  t.after(() => desk.close());
  return desk;
}

export const startDesk = (t, options) => newDesk(t, options).up();

/** A desk whose hub runs for all tests of a file. `prepare` runs once it is up. */
export function sharedDesk(prepare = () => {}, options = {}) {
  const desk = new Desk(options);
  before(async () => prepare(await desk.up()));
  after(() => desk.close());
  return desk;
}
