import { npmPackage, packaged } from './manifests.mjs';

/**
 * Publishes a version of the fixture server to npm and to the registry, and returns its name there. `flags` are the
 * fixture's, and the other fields go into the manifest's package.
 */
export function release(hub, name, version, { flags, identifier = name, ...fields } = {}) {
  hub.npm.publish(identifier, version, { flags });
  return hub.registry.publish(packaged(name, npmPackage(identifier, { version, ...fields }), { version }));
}
