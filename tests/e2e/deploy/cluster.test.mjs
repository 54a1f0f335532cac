// The commands of the cluster's manifests, run on loopback with real etcd. Only addresses and folders are replaced.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { get as httpGet } from 'node:http';
import { get as httpsGet } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { fingerprint } from '../support/files.mjs';
import { Hub } from '../support/hub.mjs';
import { CHECKOUT } from '../support/paths.mjs';
import { occupyPort } from '../support/ports.mjs';
import { launch } from '../support/processes.mjs';
import { waitFor } from '../support/wait.mjs';
import { composeContainers, kubernetesContainers } from './support/manifests.mjs';

const HOST = 'localhost';
const MAKE_SECRETS = join(CHECKOUT, 'deploy/cluster/make-secrets');

const dir = mkdtempSync(join(tmpdir(), 'mcphub-manifests-'));
const secrets = join(dir, 'secrets');
before(() => execFileSync(MAKE_SECRETS, [HOST, secrets]));
after(() => rmSync(dir, { recursive: true, force: true }));

const statusOf = (url) =>
  new Promise((resolve) => {
    const get = /^https/i.test(url) ? httpsGet : httpGet;
    get(url, { rejectUnauthorized: false, agent: false }, (response) => resolve(response.resume().statusCode))
      .on('error', (error) => resolve(error.code));
  });

/** Gives each container ports of the system's and a folder of its own, and rewrites its words to suit. */
async function moveToLoopback(containers) {
  const held = new Map();
  for (const { name, args } of containers) {
    for (const [, port] of args.join(' ').matchAll(/0\.0\.0\.0:(\d+)/g))
      held.set(`${name}:${port}`, await occupyPort());
  }
  for (const { release } of held.values()) await release();
  const portOf = (name, port) => held.get(`${name}:${port}`)?.port ?? assert.fail(`${name} is not on ${port}`);

  for (const container of containers) {
    const own = mkdtempSync(join(dir, container.name));
    mkdirSync(join(own, 'secrets'));
    for (const file of container.files) copyFileSync(join(secrets, file), join(own, 'secrets', file));
    const moved = (word) =>
      word
        .replace(/(?:0\.0\.0\.0|127\.0\.0\.1):(\d+)/, (_, port) => `127.0.0.1:${portOf(container.name, port)}`)
        .replace(/(\w+-\d)\.(?:etcd|hub):(\d+)/g, (_, name, port) => `localhost:${portOf(name, port)}`)
        .replace(container.mount, join(own, 'secrets'))
        .replace('=/data/', `=${own}/`);
    container.args = container.args.map(moved);
    container.probes = container.probes.map(moved);
    container.env = Object.fromEntries(Object.entries(container.env).map(([key, value]) => [key, moved(value)]));
    container.url = (port) => `https://localhost:${portOf(container.name, port)}`;
  }
}

async function passesProbes({ name, probes, running }) {
  assert.ok(probes.length > 0);
  for (const probe of probes)
    await waitFor(() => `${probe} of ${name}:\n${running.stderr}`, async () => (await statusOf(probe)) === 200);
}

test('make-secrets keeps others out of its folder, and changes nothing when it runs again', () => {
  assert.equal(statSync(secrets).mode & 0o777, 0o700);
  const made = fingerprint(secrets);
  execFileSync(MAKE_SECRETS, [HOST, secrets]);
  assert.deepEqual(fingerprint(secrets), made);
});

test('make-secrets refuses a URL for the host', () => {
  const { status, stderr } = spawnSync(MAKE_SECRETS, ['https://localhost:7450', secrets], { encoding: 'utf8' });
  assert.equal(status, 1);
  assert.match(stderr, /is not a host's name/);
});

for (const [title, containersOf] of Object.entries({ Compose: composeContainers, Kubernetes: kubernetesContainers })) {
  test(`the commands for ${title} make a cluster of three that a teammate can use`, async (t) => {
    const members = containersOf('mcphub-etcd', HOST);
    const nodes = containersOf('mcphub', HOST);
    await moveToLoopback([...members, ...nodes]);
    const teammate = new Hub();
    t.after(async () => {
      // The nodes go first, while they can still give up their leases.
      for (const [group, signal] of [[nodes, 'SIGTERM'], [members, 'SIGKILL']]) {
        for (const { running } of group) running?.child.kill(signal);
        await Promise.all(group.map(({ running }) => running?.done));
      }
      await Promise.all([teammate, ...nodes.map(({ hub }) => hub)].map((hub) => hub?.close()));
    });

    for (const member of members)
      member.running = launch('etcd', member.args, { env: { PATH: process.env.PATH, ...member.env } });
    await Promise.all(members.map(passesProbes));
    for (const node of nodes) {
      node.hub = new Hub({ env: node.env });
      node.running = node.hub.launch(node.args, { program: 'mcphubd' });
    }
    await Promise.all(nodes.map(passesProbes));

    const [first, second, third] = nodes;
    const shown = await first.hub.cli(['cluster', 'status']);
    for (const { name } of nodes) assert.match(shown, new RegExp(`^${name}\\b.*\\blive\\b`, 'm'));
    assert.match(await statusOf(`${members[0].url(2379)}/version`), /^E/, 'etcd serves a client with no certificate');

    await first.hub.setSecret('shared', 'sealed on the first node');
    await second.hub.addFixture('notes', [], { addFlags: ['--env', 'KEY=${secret:shared}'] });
    await second.hub.cli(['allow', 'notes']);
    await second.hub.cli(['user', 'add', 'dev']);
    const input = await second.hub.token('laptop', '--user', 'dev', '--scope', 'api');
    await teammate.cli(['login', third.url(7450), '--as', 'team', '--ca', join(secrets, 'hub.crt')], { input });
    assert.equal(await teammate.cli(['call', '--hub', 'team', 'notes__echo', '{"text":"across"}']), 'across\n');
  });
}
