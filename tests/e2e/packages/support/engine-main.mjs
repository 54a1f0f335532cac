// Stands in for docker and podman. A container is a child process and a file. As with a real engine, a container
// whose client is killed stays until it is removed.
import { spawn } from 'node:child_process';
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readProc, signal } from '../../support/processes.mjs';

const [state, program, ...args] = process.argv.slice(2);
appendFileSync(join(state, 'calls'), `${JSON.stringify({ program, args })}\n`);

const SWITCHES = ['-i', '--interactive', '--rm', '--init', '--read-only'];
const fileOf = (part, name) => join(state, part, encodeURIComponent(name));
const read = (part, name) =>
  existsSync(fileOf(part, name)) ? JSON.parse(readFileSync(fileOf(part, name))) : undefined;

function fail(message, status = 1) {
  console.error(`Error response from daemon: ${message}`);
  process.exit(status);
}

function pull(reference) {
  const image = read('published', reference) ?? fail(`manifest for ${reference} not found: manifest unknown`);
  for (const name of [reference, image.Id, ...image.RepoDigests])
    writeFileSync(fileOf('pulled', name), JSON.stringify(image));
  console.log(`Status: Downloaded newer image for ${reference}`);
}

function inspect(reference) {
  const { Id, RepoDigests } = read('pulled', reference) ?? fail(`No such image: ${reference}`);
  console.log(JSON.stringify([{ Id, RepoDigests }], null, 4));
}

/** Takes the options off the front of `words`, and returns a function that gives the values of some. */
function takeOptions(words) {
  const options = [];
  while (words[0]?.startsWith('-')) {
    const [, flag, attached] = words.shift().match(/^([^=]*)(?:=(.*))?$/s);
    options.push([flag, attached ?? (SWITCHES.includes(flag) ? '' : words.shift())]);
  }
  return (...flags) => options.filter(([flag]) => flags.includes(flag)).map(([, value]) => value);
}

function run(words) {
  const valuesOf = takeOptions(words);
  const reference = words.shift();
  const image = read('pulled', reference) ?? fail(`No such image: ${reference}`, 125);
  const [name] = valuesOf('--name');
  if (read('containers', name)) fail(`Conflict. The container name "/${name}" is already in use`, 125);

  const variable = (text) => (text.includes('=') ? text.match(/^([^=]*)=(.*)$/s).slice(1) : [text, process.env[text]]);
  const env = Object.fromEntries(valuesOf('-e', '--env').map(variable));
  const child = spawn(process.execPath, [join(image.root, 'server.mjs'), ...words], { env, stdio: 'inherit' });
  writeFileSync(fileOf('containers', name), JSON.stringify({ labels: valuesOf('--label'), pid: child.pid }));
  process.on('SIGTERM', () => child.kill('SIGTERM'));
  child.on('exit', (status) => {
    if (status !== null && valuesOf('--rm').length > 0) rmSync(fileOf('containers', name), { force: true });
    process.exit(status ?? 137);
  });
}

function remove(names) {
  for (const name of names) {
    const { pid } = read('containers', name) ?? {};
    if (pid && readProc(pid, 'cmdline').includes(state)) signal(pid, 'SIGKILL');
    rmSync(fileOf('containers', name), { force: true });
  }
}

function list(filter) {
  const label = filter.replace(/^label=/, '');
  for (const name of readdirSync(join(state, 'containers'))) {
    if (read('containers', name)?.labels.includes(label)) console.log(name);
  }
}

const begins = (...words) => words.every((word, index) => args[index] === word);
if (begins('pull')) pull(args.at(-1));
else if (begins('image', 'inspect')) inspect(args.at(-1));
else if (begins('run')) run(args.slice(1));
else if (begins('rm', '-f')) remove(args.slice(2));
else if (begins('ps', '-aq', '--filter')) list(args[3]);
else fail(`the stand-in does not know: ${args.join(' ')}`);
