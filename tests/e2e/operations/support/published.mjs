// Publishing to a hub's own registry, and reading that as a client of the registry API does.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import Ajv2020 from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { parse } from 'yaml';
import { NEEDS_DATA } from '../../packages/support/corpus.mjs';
import { npmPackage, packaged } from '../../packages/support/manifests.mjs';
import { OFFICIAL } from '../../packages/support/registry.mjs';
import { TEST_DATA } from '../../support/paths.mjs';

const CORS = {
  'access-control-allow-origin': '*',
  'access-control-allow-methods': 'GET, OPTIONS',
  'access-control-allow-headers': 'Authorization, Content-Type',
};

function loadApi() {
  const { components } = parse(readFileSync(join(TEST_DATA, 'registry/openapi.yaml'), 'utf8'));
  return addFormats(new Ajv2020({ strict: false })).addSchema({ components }, 'api');
}

const api = NEEDS_DATA.skip ? undefined : loadApi();

function assertFits(type, value) {
  const validate = api?.getSchema(`api#/components/schemas/${type}`);
  if (validate) assert.ok(validate(value), api.errorsText(validate.errors, { dataVar: type }));
}

export const originOf = (hub) => new URL(hub.endpoint).origin;
export const metaOf = (element) => element._meta[OFFICIAL];
export const idOf = ({ server }) => `${server.name}@${server.version}`;

export const publish = (hub, manifest) => hub.cli(['registry', 'publish', hub.file(manifest)]);

/** Publishes a version of the fixture server to npm and to the hub, and returns its name there. */
export async function publishPackage(hub, name, version = '1.0.0') {
  const manifest = packaged(name, npmPackage(hub.npm.publish(name, version), { version }), { version });
  await publish(hub, manifest);
  return manifest.name;
}

/** Asks the API, and checks what every answer must have. `path` follows /v0.1/servers. */
export async function ask(hub, path, init = {}) {
  const response = await fetch(`${originOf(hub)}/v0.1/servers${path}`, init);
  const { status, headers } = response;
  for (const [name, value] of Object.entries(CORS)) assert.equal(headers.get(name), value, `${name} of ${path}`);
  const text = await response.text();
  if (init.method === 'OPTIONS') return { status };
  assert.match(headers.get('content-type'), /^application\/(problem\+)?json/);
  const body = JSON.parse(text);
  if (status !== 200) return { status, headers, body };

  const single = /\/versions\/./.test(path);
  assertFits(single ? 'ServerResponse' : 'ServerList', body);
  for (const element of single ? [body] : body.servers) assert.equal(typeof metaOf(element).isLatest, 'boolean');
  if (!single) assert.equal(body.metadata.count, body.servers.length);
  return { status, body, text };
}

/** The entries of a list, as NAME@VERSION. */
export async function listed(hub, path) {
  const { status, body } = await ask(hub, path);
  assert.equal(status, 200, JSON.stringify(body));
  return body.servers.map(idOf);
}
