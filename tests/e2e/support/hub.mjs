// A hub in a home of its own, driven through the real CLI.
import assert from 'node:assert/strict';
import { chownSync, existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before } from 'node:test';
import { Bridge } from './bridge.mjs';
import { filesUnder } from './files.mjs';
import { Fixture } from './fixture.mjs';
import { LegacyHost, ModernHost } from './hosts.mjs';
import { BUILD_DIR } from './paths.mjs';
import { isRunning, launch, signal, waitUntilEnded } from './processes.mjs';
import { Remote } from './remote.mjs';
import { SchemaCheck } from './schemas.mjs';
import { waitFor } from './wait.mjs';

const SANITIZER_REPORT = /(ERROR|SUMMARY): \w+Sanitizer|: runtime error: /;

export class Hub {
  schemas = new SchemaCheck();
  /** Known once the hub is up. */
  endpoint;
  pid;

  #uid;
  /** Unless a hub is `guarded`, its first `up` allows every call, so that nothing asks for approval. */
  #needsAllowing;
  #fixtures = [];
  #remotes = [];
  #peers = [];
  #defaultToken;

  /** `home` is relative to a new temporary directory. `bin` holds the programs, and `uid` runs them. */
  constructor({ home = 'home', bin = join(BUILD_DIR, 'bin'), env = {}, uid, asanOptions, guarded = false } = {}) {
    this.#needsAllowing = !guarded;
    this.dir = realpathSync(mkdtempSync(join(tmpdir(), 'mcphub-')));
    this.home = join(this.dir, home);
    this.bin = bin;
    this.#uid = uid;
    const reports = join(this.dir, 'reports');
    mkdirSync(reports);
    if (uid !== undefined) [this.dir, reports].forEach((directory) => chownSync(directory, uid, uid));
    const report = `log_path=${join(reports, 'sanitizer')}`;
    const joined = (...options) => options.filter(Boolean).join(':');
    this.env = {
      ...process.env,
      MCPHUB_HOME: this.home,
      ASAN_OPTIONS: joined(process.env.ASAN_OPTIONS, asanOptions, report),
      UBSAN_OPTIONS: joined(process.env.UBSAN_OPTIONS, 'print_stacktrace=1', report),
      TSAN_OPTIONS: joined(process.env.TSAN_OPTIONS, report),
      // No hub of a test may ask the official registry, and nothing listens here.
      MCPHUB_REGISTRY_URL: 'http://127.0.0.1:1',
      ...env,
    };
  }

  /** Starts the CLI, or another `program` of the hub, without waiting for it. */
  launch(args, { program = 'mcphub', env, ...options } = {}) {
    const user = { uid: this.#uid, gid: this.#uid };
    return launch(join(this.bin, program), args, { cwd: this.dir, env: { ...this.env, ...env }, ...user, ...options });
  }

  /** Runs the CLI to its end, whatever its exit status. */
  async run(args, options) {
    const result = await this.launch(args, options).done;
    assert.doesNotMatch(result.stderr, SANITIZER_REPORT);
    return result;
  }

  /** Runs a command that must succeed, and returns its stdout. */
  async cli(args, options) {
    const { status, stdout, stderr } = await this.run(args, options);
    assert.equal(status, 0, `mcphub ${args.join(' ')} exited with ${status}:\n${stderr}`);
    return stdout;
  }

  /** Runs a command that must fail with an error on stderr and nothing on stdout, and returns its stderr. */
  async fails(args, options) {
    const { status, stdout, stderr } = await this.run(args, options);
    assert.equal(status, 1, `mcphub ${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`);
    assert.match(stderr, /^error: \S/m);
    assert.equal(stdout, '');
    return stderr;
  }

  async json(args, options) {
    return JSON.parse(await this.cli([...args, '--json'], options));
  }

  async up(flags = ['--listen', '127.0.0.1:0']) {
    await this.cli(['up', ...flags]);
    if (this.#needsAllowing) await this.cli(['allow', '*']);
    this.#needsAllowing = false;
    await this.status();
    return this;
  }

  async down() {
    await this.cli(['down']);
    await waitUntilEnded(this.pid);
    this.pid = undefined;
  }

  async kill() {
    signal(this.pid, 'SIGKILL');
    await waitUntilEnded(this.pid);
    this.pid = undefined;
  }

  async status() {
    const status = await this.json(['status']);
    this.endpoint = status.endpoint;
    this.pid = status.pid;
    return status;
  }

  /** A server's entry in `status`, or undefined. */
  async server(name) {
    return (await this.status()).servers.find((server) => server.name === name);
  }

  /** Waits until a server is in the state `wanted`, or satisfies it if it is a function, and returns its entry. */
  waitForServer(name, wanted) {
    let last;
    return waitFor(
      () => `${name} to be ${wanted}; it is ${JSON.stringify(last)}`,
      async () => {
        last = await this.server(name);
        return (typeof wanted === 'string' ? last.state === wanted : wanted(last)) && last;
      },
    );
  }

  /** Sets settings of the hub, or of `server`. */
  configure(settings, server) {
    const pairs = Object.entries(settings).map(([key, value]) => `${key}=${value}`);
    return this.cli(['config', 'set', ...(server ? ['--server', server] : []), ...pairs]);
  }

  /** Sets settings of the hub until the test `t` ends. */
  configureDuring(t, settings) {
    t.after(async () => {
      for (const key of Object.keys(settings)) await this.cli(['config', 'unset', key]);
    });
    return this.configure(settings);
  }

  async token(client, ...flags) {
    return (await this.cli(['token', 'create', client, ...flags])).trim();
  }

  /** What a fixture server's process really has. It answers in hex, or the hub would mask its secrets. */
  async whoami(server) {
    const hex = await this.cli(['call', `${server}__whoami`, '{"hex":true}']);
    return JSON.parse(Buffer.from(hex.trim(), 'hex'));
  }

  setSecret(name, value) {
    return this.cli(['secret', 'set', name], { input: value });
  }

  async secrets() {
    return (await this.json(['secret', 'list'])).secrets.map(({ name }) => name);
  }

  /** The files of the home that hold `text`. */
  filesWith(text) {
    return filesUnder(this.home).filter((file) => existsSync(file) && readFileSync(file).includes(text));
  }

  /** A fixture server that is not added yet. With `validate: false` what it receives is not checked. */
  fixture(name, flags, { validate = true, script } = {}) {
    const fixture = new Fixture(this.dir, name, flags, script);
    this.#fixtures.push({ fixture, validate });
    return fixture;
  }

  /** A fixture server that listens on loopback, and is not added yet. The options are those of `Remote`. */
  remote(name, flags, options) {
    const remote = new Remote(this.dir, name, flags, options);
    this.#fixtures.push({ fixture: remote, validate: true });
    this.#remotes.push(remote);
    return remote.listen();
  }

  /** Adds a fixture server, by default on stdio. `flags` are the fixture's and `addFlags` those of `mcphub add`. */
  async addFixture(name, flags, { addFlags = [], settings, ...options } = {}) {
    const local = (options.transport ?? 'stdio') === 'stdio';
    const fixture = local ? this.fixture(name, flags, options) : await this.remote(name, flags, options);
    await this.cli(['add', name, ...addFlags, ...(local ? ['--', ...fixture.command] : ['--url', fixture.url])]);
    if (settings) await this.configure(settings, name);
    return fixture;
  }

  /** Adds a user, and returns a token of theirs. */
  async user(name) {
    await this.cli(['user', 'add', name]);
    return this.token('ide', '--user', name);
  }

  /** A running `mcphub stdio` that has been sent nothing yet. The options are those of `Bridge`. */
  bridge(era, options) {
    const bridge = new Bridge(this, era, options);
    this.#peers.push(bridge);
    return bridge;
  }

  /** A plain HTTP host of an era, ready to call. Hosts share one token unless they are given their own. */
  async host(era, options = {}) {
    const host = new (era === 'modern' ? ModernHost : LegacyHost)(this, await this.#withToken(options));
    this.#peers.push(host);
    return host.open();
  }

  /** A connected official client of an era. */
  async sdk(era, options = {}) {
    // Loaded on demand: the SDKs take a while to import, and most test files do without.
    const { connectSdk } = await import('./sdk.mjs');
    const client = await connectSdk(this, era, await this.#withToken(options));
    this.#peers.push(client);
    return client;
  }

  /** Stops the hub and removes its files. Fails on a sanitizer report, an invalid message or a leftover process. */
  async close() {
    const faults = [];
    const note = (error) => faults.push(error.message);
    for (const peer of this.#peers) await Promise.resolve(peer.close()).catch(note);
    await this.#stop().catch(note);
    for (const remote of this.#remotes) {
      await remote.stop();
      faults.push(...remote.headerFaults());
    }
    for (const { fixture, validate } of this.#fixtures) {
      if (validate) fixture.events('message').forEach((message) => this.schemas.toServer(message));
      await waitUntilEnded(...fixture.runningPids()).catch(() => {
        faults.push(`${fixture.name} outlived the hub`);
        fixture.runningPids().forEach((pid) => signal(pid, 'SIGKILL'));
      });
    }
    faults.push(...this.schemas.takeFaults(), ...this.#sanitizerReports());
    if (faults.length > 0) assert.fail(`${faults.join('\n')}\nThe hub's files are kept in ${this.dir}`);
    rmSync(this.dir, { recursive: true, force: true });
  }

  async #withToken(options) {
    if ('token' in options) return options;
    this.#defaultToken ??= this.token('test-host');
    return { ...options, token: await this.#defaultToken };
  }

  async #stop() {
    const expected = this.pid;
    try {
      // A command may have started the hub by itself, so ask rather than trust `pid`.
      const { status, stdout } = await this.run(['status', '--json']);
      if (status !== 0) return assert.equal(expected, undefined, 'the hub ended or stopped answering by itself');
      this.pid = JSON.parse(stdout).pid;
      await this.down();
    } finally {
      if (this.pid && isRunning(this.pid)) signal(this.pid, 'SIGKILL');
    }
  }

  /** A process that the hub starts with a clean environment reports to its stderr, which is a log. */
  #sanitizerReports() {
    const read = (directory) => filesUnder(directory).map((file) => readFileSync(file, 'utf8'));
    const logged = read(join(this.home, 'logs')).filter((text) => SANITIZER_REPORT.test(text));
    return [...read(join(this.dir, 'reports')), ...logged.map((text) => text.slice(-8000))];
  }
}

/** A hub that is not started yet, and is closed when the test `t` ends. */
export function newHub(t, options) {
  const hub = new Hub(options);
  t.after(() => hub.close());
  return hub;
}

/** A running hub for the test `t` alone. */
export const startHub = (t, options) => newHub(t, options).up();

/** A hub that runs for all tests of a file. `prepare` runs once it is up. */
export function sharedHub(prepare = () => {}, options = {}) {
  const hub = new Hub(options);
  before(async () => prepare(await hub.up()));
  after(() => hub.close());
  return hub;
}
