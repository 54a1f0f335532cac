// Hubs that stand for several machines, and what can be seen of their configuration.
import assert from 'node:assert/strict';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { errorIn, jsonLines, newHub } from '../../packages/support/hub.mjs';
import { FIXTURE } from '../../support/paths.mjs';

export const NOTHING = /Nothing to change/;
export const MISMATCH = /does not match the lock/;

/** A hub that is not started yet. It finds the packages and images of `first`, but has caches of its own. */
export async function otherMachine(t, first) {
  const hub = await newHub(t);
  for (const name of ['npm_config_registry', 'UV_FIND_LINKS', 'MCPHUB_REGISTRY_URL', 'PATH'])
    hub.env[name] = first.env[name];
  return hub;
}

/** Starts a hub without the rule that the harness would add. */
export async function startBare(hub) {
  await hub.cli(['up', '--listen', '127.0.0.1:0']);
  await hub.status();
  return hub;
}

export const emptyHub = async (t, first) => startBare(await (first ? otherMachine(t, first) : newHub(t)));

/** The command of the fixture server, as a file has it. */
export const fixtureCommand = (...flags) => [process.execPath, FIXTURE, ...flags];

const tomlOf = (content) => (typeof content === 'string' ? content : stringify(content));

/** Writes mcphub.toml, and mcphub.lock if there is one, in a new folder. Each is text or an object. */
export function configFile(hub, config, lock) {
  const directory = mkdtempSync(join(hub.dir, 'config-'));
  writeFileSync(join(directory, 'mcphub.toml'), tomlOf(config));
  if (lock) writeFileSync(join(directory, 'mcphub.lock'), tomlOf(lock));
  return join(directory, 'mcphub.toml');
}

/** Exports to a new folder. `config` and `lock` are parsed, and `texts` holds both as they were written. */
export async function exported(hub, ...flags) {
  const directory = join(mkdtempSync(join(hub.dir, 'export-')), 'team');
  mkdirSync(directory);
  const { warnings } = await hub.json(['export', directory, ...flags]);
  const texts = ['mcphub.toml', 'mcphub.lock'].map((name) => readFileSync(join(directory, name), 'utf8'));
  const [config, lock] = texts.map((text) => structuredClone(parse(text)));
  return { directory, file: join(directory, 'mcphub.toml'), texts, config, lock, warnings };
}

/** Applies a file, and returns the plan as `ACTION KIND NAME`. */
export async function applied(hub, file, ...flags) {
  const lines = jsonLines(await hub.cli(['apply', file, '--json', ...flags]));
  const steps = lines.findLast((line) => line.steps?.length > 0)?.steps ?? [];
  if (steps.length > 0) assert.equal(lines.at(-1).applied, !flags.includes('--dry-run'));
  return steps.map(({ action, kind, name }) => `${action} ${kind} ${name}`);
}

export const serverNames = async (hub) => (await hub.status()).servers.map(({ name }) => name);

/** The settings that were set, of the hub or of `server`. */
export async function settingsOf(hub, server) {
  const { settings } = await hub.json(['config', 'get', ...(server ? ['--server', server] : [])]);
  const chosen = settings.filter(({ key, isDefault }) => !isDefault && key !== 'listen');
  return Object.fromEntries(chosen.map(({ key, value }) => [key, value]));
}

const listed = async (hub, command, field) => (await hub.json([command, 'list']))[field];

export const ruleTexts = async (hub) => (await listed(hub, 'rules', 'rules')).map(({ text }) => text).sort();

/** What `apply` can change, as commands other than `export` show it. */
export async function configurationOf(hub) {
  const [{ servers }, settings, rules, users, profiles, registries] = await Promise.all([
    hub.status(),
    settingsOf(hub),
    listed(hub, 'rules', 'rules'),
    listed(hub, 'user', 'users'),
    listed(hub, 'profile', 'profiles'),
    listed(hub, 'registry', 'registries'),
  ]);
  const describe = async ({ name, source, version, grants, state }) => {
    return { name, source, version, grants, stopped: state === 'stopped', settings: await settingsOf(hub, name) };
  };
  return {
    servers: await Promise.all(servers.map(describe)),
    settings,
    rules: Object.fromEntries(rules.map((rule) => [rule.id, { ...rule, created: '', createdBy: '' }])),
    users,
    profiles,
    registries: registries.map(({ name, url }) => [name, url]),
  };
}

/** Runs a command that must exit with 1, and returns its error. */
export async function errorOf(hub, args, options) {
  const { status, stdout, stderr } = await hub.run(args, options);
  assert.equal(status, 1, `mcphub ${args.join(' ')} exited with ${status}:\n${stdout}${stderr}`);
  assert.match(stderr, /^error: \S/m);
  return errorIn(stderr);
}

/** Applies a file that must be refused and change nothing, and returns the error. */
export async function refusedApply(hub, file, ...flags) {
  const state = async () => [await configurationOf(hub), await hub.secrets(), hub.packageFiles()];
  const initial = await state();
  const error = await errorOf(hub, ['apply', file, ...flags]);
  assert.deepEqual(await state(), initial);
  return error;
}
