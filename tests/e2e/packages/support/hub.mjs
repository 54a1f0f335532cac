// A hub among stand-ins for all that it may fetch from. Whatever is bound for another host ends at a proxy on
// loopback, and fails the test.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { after, before } from 'node:test';
import { Hub } from '../../support/hub.mjs';
import { descendantsOf, innerPid, readProc } from '../../support/processes.mjs';
import { Engine } from './engine.mjs';
import { DeadEnd, Site } from './loopback.mjs';
import { Npm } from './npm.mjs';
import { Registry } from './registry.mjs';

export const jsonLines = (text) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** The error of a command's stderr, without the plan and the progress before it. */
export const errorIn = (stderr) => stderr.slice(stderr.search(/^error: /m));

class PackageHub extends Hub {
  registry = new Registry();
  site = new Site();
  #deadEnd = new DeadEnd();
  #outside = mkdtempSync(join(tmpdir(), 'mcphub-stand-ins-'));
  npm = new Npm(join(this.#outside, 'npm'));
  engine = new Engine(join(this.#outside, 'engine'));
  /** The only place where uv finds packages. */
  wheels = join(this.#outside, 'wheels');
  packages = join(this.home, 'packages');

  async startStandIns() {
    await Promise.all(this.#standIns().map((standIn) => standIn.listen()));
    mkdirSync(this.wheels);
    for (const name of Object.keys(this.env)) if (/^(npm|uv|pip|docker)_/i.test(name)) delete this.env[name];
    Object.assign(this.env, this.#deadEnd.env, this.npm.env, {
      MCPHUB_REGISTRY_URL: this.registry.url,
      CREDENTIALS_DIRECTORY: undefined,
      PATH: [this.pathWith('docker'), dirname(process.execPath), process.env.PATH].join(':'),
      UV_NO_CONFIG: '1',
      UV_DEFAULT_INDEX: `${this.site.url}/simple`,
      UV_FIND_LINKS: this.wheels,
      UV_PYTHON_DOWNLOADS: 'never',
      UV_CACHE_DIR: join(this.#outside, 'uv-cache'),
    });
    return this;
  }

  /** A directory with only these programs. The engines are stand-ins, and `uv` and `uvx` are there only to be found. */
  pathWith(...programs) {
    const bin = mkdtempSync(join(this.#outside, 'bin-'));
    for (const program of programs) {
      if (['docker', 'podman'].includes(program)) this.engine.installAs(program, bin);
      else if (program === 'node') symlinkSync(process.execPath, join(bin, program));
      else writeFileSync(join(bin, program), '#!/bin/sh\nexit 1\n', { mode: 0o755 });
    }
    return bin;
  }

  /** Writes a file beside the home, and returns its path. */
  write(name, content, mode) {
    writeFileSync(join(this.dir, name), content, { mode });
    return join(this.dir, name);
  }

  /** Writes a manifest, and returns its path. */
  file(manifest) {
    return this.write(`${basename(manifest.name)}.server.json`, JSON.stringify(manifest));
  }

  /** `source` is a manifest, or what the command line takes. */
  installArgs(source, ...flags) {
    return ['install', typeof source === 'string' ? source : this.file(source), ...flags];
  }

  install(source, name, ...flags) {
    return this.cli(this.installArgs(source, '--as', name, ...flags));
  }

  async plan(source, flags = [], options = {}) {
    const lines = jsonLines(await this.cli(this.installArgs(source, '--dry-run', '--json', ...flags), options));
    const plans = lines.filter(({ plan }) => plan);
    assert.equal(plans.length, 1, JSON.stringify(lines));
    return plans[0].plan;
  }

  /** Runs a command that must fail and change no server, package or secret, and returns its error. */
  async refuses(args, options) {
    const state = async () => {
      const [{ servers }, secrets] = await Promise.all([this.status(), this.secrets()]);
      return { servers: servers.map(({ name, version }) => [name, version]), secrets, files: this.packageFiles() };
    };
    const initial = await state();
    const { status, stdout, stderr } = await this.run(args, options);
    assert.equal(status, 1, `mcphub ${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`);
    assert.match(stderr, /^error: \S/m);
    assert.deepEqual(await state(), initial);
    return errorIn(stderr);
  }

  refusesInstall(source, flags = [], options = {}) {
    return this.refuses(this.installArgs(source, ...flags), options);
  }

  /** Runs a dry run that must fail, and returns its error. */
  async refusesPlan(source, flags = [], options = {}) {
    const { status, stdout, stderr } = await this.run(this.installArgs(source, '--dry-run', ...flags), options);
    assert.equal(status, 1, `the dry run with ${flags.join(' ')} exited with ${status}:\n${stdout}${stderr}`);
    assert.match(stderr, /^error: \S/m);
    return errorIn(stderr);
  }

  /** Every file and folder under packages/, or under one server's folder there. */
  packageFiles(server = '') {
    const directory = join(this.packages, server);
    return existsSync(directory) ? readdirSync(directory, { recursive: true }).sort() : [];
  }

  /** The process that answers for a sandboxed server. The pid that `whoami` gives means nothing outside. */
  async pidOf(server) {
    const { pid } = await this.whoami(server);
    const inside = descendantsOf((await this.server(server)).pid);
    return inside.find((other) => innerPid(other) === pid) ?? assert.fail(`no process of ${server} is its ${pid}`);
  }

  /** The version of the package that answers. */
  async runningVersion(server) {
    return (await this.whoami(server)).env.PACKAGE_VERSION;
  }

  /** The names that a search finds, best first. */
  async found(words, ...flags) {
    return (await this.json(['search', words, ...flags])).servers.map(({ name }) => name);
  }

  /** The command lines of the hub and its descendants. */
  commandLines() {
    return [this.pid, ...descendantsOf(this.pid)].map((pid) => readProc(pid, 'cmdline').replaceAll('\0', ' '));
  }

  async close() {
    try {
      await super.close();
    } finally {
      await Promise.all(this.#standIns().map((standIn) => standIn.stop()));
      rmSync(this.#outside, { recursive: true, force: true });
    }
    assert.deepEqual(this.#deadEnd.targets, [], 'something was bound for another host');
  }

  #standIns() {
    return [this.registry, this.site, this.npm, this.#deadEnd];
  }
}

/** A hub that is not started yet, and is closed when the test `t` ends. */
export async function newHub(t) {
  const hub = await new PackageHub().startStandIns();
  t.after(() => hub.close());
  return hub;
}

/** A running hub for the test `t` alone. */
export const startHub = async (t) => (await newHub(t)).up();

/** A hub that runs for all tests of a file. `prepare` runs once it is up. */
export function sharedHub(prepare = () => {}) {
  const hub = new PackageHub();
  before(async () => prepare(await (await hub.startStandIns()).up()));
  after(() => hub.close());
  return hub;
}
