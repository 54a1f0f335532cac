// Judges a plan, or a refusal, by the manifest alone.
const OWN_PLACEHOLDER = /\$\{(secret:[\w.-]+|hub:(home|package|port|instance))\}/g;
const VARIABLE = /\{([\w-]+)\}/g;
const KINDS = ['npm', 'pypi', 'oci', 'mcpb', 'remote'];

const keyOf = (name = '') =>
  name
    .replace(/^-+|=$/g, '')
    .replaceAll('_', '-')
    .toLowerCase();
const count = (words, word) => words.filter((other) => other === word).length;
const withoutTag = (image) => image.replace(/@.*$/, '').replace(/:[^/]*$/, '');

/** Each package and remote, in today's spelling and with its `kind`. */
export function optionsOf(manifest) {
  const camelCase = (key) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  const renamed = (key, value) =>
    value?.constructor === Object && key !== 'variables'
      ? Object.fromEntries(Object.entries(value).map(([name, member]) => [camelCase(name), member]))
      : value;
  const { packages, remotes } = JSON.parse(JSON.stringify(manifest), renamed);
  return [
    ...(packages ?? []).map((entry) => ({
      identifier: entry.downloadUrl ?? entry.name,
      ...entry,
      kind: (entry.registryType ?? entry.registryName).replace('docker', 'oci'),
      headers: entry.transport?.headers,
    })),
    ...(remotes ?? []).map((entry) => ({ ...entry, kind: 'remote' })),
  ].map((option) => {
    for (const list of ['runtimeArguments', 'packageArguments', 'environmentVariables', 'headers']) option[list] ??= [];
    return option;
  });
}

const fieldsOf = (option) => [
  ...option.runtimeArguments,
  ...option.packageArguments,
  ...option.environmentVariables,
  ...option.headers,
  { value: option.url ?? option.transport?.url, variables: option.variables, isRequired: true },
];

/** The declarations of the input `key`. */
function inputsNamed(option, key) {
  return fieldsOf(option).flatMap((field) => {
    const used = [...`${field.value ?? field.default}`.matchAll(VARIABLE)].map(([, name]) => name);
    const variables = used.map((name) => ({
      ...field,
      value: undefined,
      default: undefined,
      ...field.variables?.[name],
      name,
    }));
    return [field, ...variables].filter((input) => keyOf(input.name || input.valueHint) === keyOf(key));
  });
}

/** A value that the input `key` should accept, or undefined if the manifest has no such input to fill. */
export function sampleValue(manifest, key, directory) {
  const inputs = optionsOf(manifest).flatMap((option) => inputsNamed(option, key));
  const input = inputs.find(({ value }) => !value);
  if (!input) return undefined;
  const word = `${input.isSecret ? 'hidden' : 'given'}-${keyOf(key).replace(/[^a-z0-9]/g, '-')}`;
  const isPath = input.format === 'filepath' || (/path|workspace/i.test(key) && !input.isSecret);
  const byFormat = { number: '4242', boolean: 'true' }[input.format];
  return input.choices?.[0] ?? byFormat ?? (isPath ? `${directory}/${word}` : word);
}

/** Whether `text` is the template with something in the place of each variable. */
function fits(template, text) {
  const pieces = template.split(/\{[\w-]+\}/).map((piece) => piece.replace(/[^\w]/g, '\\$&'));
  return new RegExp(`^${pieces.join('.+')}$`, 's').test(text);
}

function* identityFaults(option, plan) {
  if (option.kind === 'remote') {
    if (!fits(option.url, plan.url)) yield `the URL is not ${option.url}`;
    return;
  }
  const name = option.kind === 'oci' ? withoutTag(option.identifier) : option.identifier;
  const version = option.identifier.slice(name.length + 1) || option.version || 'latest';
  if (plan.package.toLowerCase() !== name.toLowerCase()) yield `the package is not ${name}`;
  if (option.kind !== 'mcpb' && (plan.version || 'latest') !== version) yield `the version is not ${version}`;
}

/** `<your-key>` asks for a value, and is none. */
const unlessPrompt = (text) => (/^<[\w -]*>$/.test(text) ? undefined : text);

/** `actual` maps names to values, `declared` are the manifest's variables or headers, and `home` is a default's `~`. */
function* valueFaults(declared, actual, given, home = '~') {
  const isGiven = (name) => Object.keys(given).some((key) => keyOf(key) === keyOf(name));
  for (const { name, isRequired, isSecret, ...texts } of declared) {
    const [value, preset] = [unlessPrompt(texts.value), unlessPrompt(texts.default)];
    const due = value || (isGiven(name) ? undefined : preset?.replace(/^~(?=\/)/, home));
    if (actual[name] === undefined) {
      if (isRequired || (value && !value.includes('{'))) yield `${name} is left out`;
    } else if (due && !fits(due, actual[name]) && actual[name] !== '${hub:port}') {
      yield `${name} is not ${due}`;
    } else if (!due && !isGiven(name) && !actual[name].startsWith('${hub:')) {
      yield `${name} has a value from nowhere`;
    } else if (isSecret && !due && !actual[name].includes('${secret:')) {
      yield `${name} is no secret`;
    }
  }
}

function* argumentFaults(option, plan) {
  const words = plan.command.flatMap((word) => word.match(/^(--[^=]+)=(.*)$/s)?.slice(1) ?? word);
  const flagOf = ({ name }) => name && (name.startsWith('-') ? name : `${name.length === 1 ? '-' : '--'}${name}`);
  // What is meant for a runner, which the hub does not use.
  const forRunner = (value) =>
    value === '-y' ||
    value.startsWith(option.identifier) ||
    (option.runtimeHint === 'bun' && /^(run$|start)/.test(value));
  let from = 0;
  for (const argument of option.packageArguments) {
    const { value = '', isRequired, format } = argument;
    const isDue = isRequired || (value !== '' && !value.includes('{'));
    if (!isDue || forRunner(value)) continue;
    if (format === 'boolean' && (value || argument.default) === 'false') continue;
    const parts = [flagOf(argument), format === 'boolean' && argument.name ? '' : value].filter(Boolean);
    for (const part of parts.flatMap(
      (word) =>
        word
          .match(/^(--[^=]+)=(.*)$/s)
          ?.slice(1)
          .filter(Boolean) ?? word,
    )) {
      from = words.findIndex((word, index) => index >= from && (fits(part, word) || word === '${hub:port}')) + 1;
      if (from === 0) return yield `the argument ${part} is left out or out of order`;
    }
  }

  const written = [option.runtimeArguments, option.packageArguments].map((list) =>
    list.flatMap((argument) => [flagOf(argument), argument.value || argument.default]),
  );
  const mayRepeat = ['-e', '--env', '--label', '--mount', '4242', 'true', 'false'];
  for (const word of new Set(plan.command)) {
    const allowed = Math.max(1, ...written.map((list) => count(list, word)));
    if (count(plan.command, word) > allowed && !mayRepeat.includes(word)) yield `${word} is doubled`;
  }
  const isPackage = (word) => withoutTag(word.replace(/(.)(@|==).*/, '$1')) === withoutTag(option.identifier);
  if (plan.command.filter(isPackage).length > 1) yield 'the package is doubled';
  if (option.kind !== 'oci' && plan.command.some((word) => ['-y', '--yes'].includes(word)))
    yield "a runner's flag is left";
}

function* optionFaults(option, plan, given) {
  yield* identityFaults(option, plan);
  yield* valueFaults(option.headers, plan.headers, given);
  const passed = plan.command.map((word) => word.match(/^(?:--env=)?([\w.-]+)=(.*)$/s)?.slice(1)).filter(Boolean);
  const environment = { ...Object.fromEntries(option.kind === 'oci' ? passed : []), ...plan.environment };
  yield* valueFaults(option.environmentVariables, environment, given, option.kind === 'oci' ? '~' : '${hub:home}');
  const declared = JSON.stringify(fieldsOf(option));
  for (const name of Object.keys({ ...plan.environment, ...plan.headers })) {
    if (!declared.includes(name)) yield `${name} is not in the manifest`;
  }
  // A bundle's command is inside it, which a dry run does not fetch.
  if (['npm', 'pypi', 'oci'].includes(option.kind)) yield* argumentFaults(option, plan);
}

/** What is wrong with a plan. `given` maps the keys of `--set` to their values. */
export function planFaults(manifest, plan, given) {
  const texts = [
    plan.package,
    plan.version,
    plan.url,
    ...plan.command,
    ...Object.values({ ...plan.environment, ...plan.headers }),
  ];
  const faults = texts
    .filter((text) => /\{[^"{}]+\}|\$VERSION/.test(text.replace(OWN_PLACEHOLDER, '')))
    .map((text) => `a placeholder is left in ${text}`);
  for (const [key, value] of Object.entries(given)) {
    const isShown = texts.some((text) => text.includes(value));
    if (value.includes('hidden-') && isShown) faults.push(`the secret ${key} is shown`);
    if (value.includes('given-') && !isShown && !texts.some((text) => text.includes('${secret:')))
      faults.push(`${key} is lost`);
  }
  const candidates = optionsOf(manifest).filter(({ kind }) => kind === plan.kind);
  const verdicts = candidates
    .map((option) => [...optionFaults(option, plan, given)])
    .sort((a, b) => a.length - b.length);
  return [...faults, ...(verdicts[0] ?? [`the manifest has no ${plan.kind}`])];
}

/** Whether the error names something that really stands in the option's way. */
function explains(error, option) {
  if (!KINDS.includes(option.kind)) return new RegExp(`${option.kind}.* not supported`, 'i').test(error);
  const { identifier = '', version = '', transport, runtimeArguments, runtimeHint, fileSha256 = '' } = option;
  const address = option.url ?? transport?.url;
  const isLocal = /^http:\/\/(localhost|127\.0\.0\.1):/.test(address);
  const mount = ({ name, value }) => ['-v', '--volume', '--mount'].includes(name ?? value);
  const obstacles = [
    [/[${]/.test(identifier + version), /placeholder/],
    [option.kind === 'mcpb' && !/^[0-9a-f]{64}$/.test(fileSha256), /SHA-256/],
    [option.kind === 'mcpb' && /darwin|macos|windows|arm64|aarch64|\.exe/i.test(identifier), /another system/],
    [runtimeArguments.some(mount), /mounts? /],
    [runtimeArguments.some(({ name, value }) => name === '--network' && value === 'host'), /--network host/],
    [option.kind !== 'oci' && runtimeArguments.some(({ value }) => value === 'run'), /runtime argument/],
    [option.kind === 'oci' && runtimeArguments.some(({ name }) => name === '--tools-file'), /--tools-file/],
    [runtimeHint === 'bun' && address, /\bbun\b/],
    [option.kind !== 'remote' && address && !isLocal && error.includes(address), /this machine/],
  ];
  return obstacles.some(([stands, words]) => stands && words.test(error));
}

/** What is wrong with refusing the manifest in these words. */
export function refusalFaults(manifest, error) {
  const options = optionsOf(manifest);
  if (options.length === 0) return /no package/.test(error) ? [] : ['it does not say that there is nothing to run'];
  return options
    .filter((option) => !explains(error, option))
    .map(({ kind }) => `it gives no true reason against its ${kind}`);
}
