// The parts of a server.json.
const STDIO = { type: 'stdio' };

/** A name without a namespace gets `com.example`. */
export const manifest = (name, fields = {}) => ({
  name: name.includes('/') ? name : `com.example/${name}`,
  description: 'A server of the tests.',
  version: '1.0.0',
  ...fields,
});

export const packageOf = (registryType, identifier, fields = {}) => ({
  registryType,
  identifier,
  transport: STDIO,
  ...fields,
});

export const npmPackage = (identifier, fields = {}) => packageOf('npm', identifier, { version: '1.0.0', ...fields });

export const remoteOf = (url, fields = {}) => ({ type: 'streamable-http', url, ...fields });

/** A manifest with one package. */
export const packaged = (name, entry, fields = {}) => manifest(name, { packages: [entry], ...fields });

/** A manifest with one remote. */
export const hosted = (name, url, fields = {}) => manifest(name, { remotes: [remoteOf(url)], ...fields });

export const named = (name, value, fields = {}) => ({ type: 'named', name, value, ...fields });
export const positional = (value, fields = {}) => ({ type: 'positional', value, ...fields });

/** An environment variable or a header whose value comes from the required secret input `token`. */
export const withToken = (name, value = '{token}') => ({
  name,
  value,
  isRequired: true,
  variables: { token: { description: 'The access token', isRequired: true, isSecret: true } },
});
