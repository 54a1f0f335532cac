// A home with 1,000 servers, 30,000 tools and 1,000 rules, of which the small case is a part.
import assert from 'node:assert/strict';
import { cpSync, existsSync } from 'node:fs';
import { configuredHub, echoCommand, newHub, serverOf, SMALL, TOOLS_EACH } from './hubs.mjs';
import { options } from './options.mjs';

const SERVERS = 1000;
const RULES = 1000;
const TEAMS = 20;

export const TOOLS = SERVERS * TOOLS_EACH;

const serverName = (index) => `s${String(index).padStart(4, '0')}`;

/** Of ten rules, two have a wildcard after a server's name and two have one in it. None hides a tool from the owner. */
function ruleOf(index) {
  const server = serverName(index);
  const groups = `team-${index % TEAMS}`;
  return [
    { kind: 'allow', target: server, risks: 'write', groups },
    { kind: 'allow', target: `${server}__create_note`, clients: 'cursor' },
    { kind: 'deny', target: server, groups },
    { kind: 'deny', target: `${server}__read_prose`, unless: 'text under /srv/docs' },
    { kind: 'limit', target: server, rate: '600/1m' },
    { kind: 'redact', target: server, kinds: ['email', 'keys'] },
    { kind: 'ask', target: `${server}__update_*`, approvers: 'leads' },
    { kind: 'deny', target: `${server}__delete_*`, when: 'limit > 10' },
    { kind: 'allow', target: `${server.slice(0, -1)}?__create_*`, groups },
    { kind: 'ask', target: `*__update_*_${Math.floor(index / 10)}`, 'except-groups': 'leads' },
  ][index % 10];
}

function configuration() {
  const numbers = (count) => Array.from({ length: count }, (_, index) => index);
  const others = numbers(SERVERS - Object.keys(SMALL.servers).length);
  return {
    groups: { ...SMALL.groups, ...Object.fromEntries(numbers(TEAMS).map((at) => [`team-${at}`, [`user-${at}`]])) },
    servers: {
      ...SMALL.servers,
      ...Object.fromEntries(others.map((index) => [serverName(index), serverOf(echoCommand(index + 2))])),
    },
    rules: [...SMALL.rules, ...numbers(RULES - SMALL.rules.length).map(ruleOf)],
  };
}

/** A hub with that home, which is not running. */
export async function largeHub() {
  const { keptHome } = options;
  if (keptHome && existsSync(keptHome)) {
    assert.ok(existsSync(`${keptHome}/store`), `${keptHome} exists, but is not a home that --keep-home made`);
    const hub = newHub();
    cpSync(keptHome, hub.home, { recursive: true });
    return hub;
  }
  const began = performance.now();
  const hub = await configuredHub(configuration());
  console.error(`    applying ${SERVERS} servers took ${Math.round((performance.now() - began) / 1000)}s`);
  assert.equal((await hub.json(['rules', 'list'])).rules.length, RULES);
  await hub.down();
  if (keptHome) cpSync(hub.home, keptHome, { recursive: true });
  return hub;
}
