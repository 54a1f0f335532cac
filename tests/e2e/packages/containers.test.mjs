// Container images, against a stand-in engine.
import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { waitFor } from '../support/wait.mjs';
import { sharedHub, startHub } from './support/hub.mjs';
import { named, packaged, packageOf, positional, withToken } from './support/manifests.mjs';

const STUBBORN = { flags: ['--ignore-eof', '--ignore-sigterm'] };

const hub = sharedHub(() => ['work', 'work/inner', 'workshop'].forEach((name) => mkdirSync(join(hub.dir, name))));
const work = join(hub.dir, 'work');
const imageOf = (name) => `images.invalid/${name}:1.0.0`;
const boxed = (name, fields) => packaged(name, packageOf('oci', imageOf(name), fields));
const withArguments = (...runtimeArguments) => boxed('boxed', { runtimeArguments });
const mountsOf = ({ command }) => command.filter((word) => word.includes(work));
const READ_ONLY = /[:,](ro|readonly)(=true)?(,|$)/;

describe('running', () => {
  test('an image is pulled, pinned, and run with a name, a label and its arguments', async () => {
    const digest = hub.engine.publish(imageOf('plain'));
    await hub.install(`oci:${imageOf('plain')}`, 'plain', '--env', 'MODE=test', '--', 'serve', '--rm');
    const { args, env } = await hub.whoami('plain');
    assert.deepEqual([args, env.MODE], [['serve', '--rm'], 'test']);
    assert.deepEqual(
      hub.engine.calls('pull').map((call) => call.args),
      [['pull', imageOf('plain')]],
    );
    const run = hub.engine.calls('run').at(-1).args.join(' ');
    for (const part of [' -i ', ' --rm ', ' --name ', ' --label mcphub.home=']) assert.ok(run.includes(part), run);
    assert.ok(run.endsWith(`@${digest} serve --rm`), run);
  });

  test('a tag that moves changes nothing until an update, and a rollback undoes that', async () => {
    hub.engine.publish('images.invalid/moving:latest', '1.0.0');
    await hub.install('oci:images.invalid/moving:latest', 'moving');
    hub.engine.publish('images.invalid/moving:latest', '2.0.0');
    await hub.install('oci:images.invalid/moving:latest', 'newer');
    await hub.cli(['restart', 'moving']);
    assert.equal(await hub.runningVersion('moving'), '1.0.0');
    await hub.cli(['update', 'moving']);
    assert.equal(await hub.runningVersion('moving'), '2.0.0');
    await hub.cli(['rollback', 'moving']);
    assert.equal(await hub.runningVersion('moving'), '1.0.0');
  });

  test('a secret reaches the container through the environment, however the manifest passes it', async () => {
    hub.engine.publish(imageOf('secretive'));
    const { variables } = withToken('');
    const source = boxed('secretive', {
      environmentVariables: [withToken('DECLARED')],
      runtimeArguments: [named('-e', 'PASSED={token}', { variables, isRequired: true })],
    });
    await hub.install(source, 'secretive', '--set', 'token=MARKER-boxed');
    const { env } = await hub.whoami('secretive');
    assert.deepEqual([env.DECLARED, env.PASSED], ['MARKER-boxed', 'MARKER-boxed']);
    assert.doesNotMatch(JSON.stringify([hub.engine.calls(), hub.commandLines()]), /MARKER/);
  });

  test('podman serves where there is no docker', async () => {
    hub.engine.publish(imageOf('rootless'));
    const options = { env: { PATH: hub.pathWith('podman') } };
    assert.match((await hub.plan(boxed('rootless'), [], options)).command[0], /podman$/);
    await hub.cli(hub.installArgs(boxed('rootless')), options);
    assert.equal(await hub.runningVersion('rootless'), '1.0.0');
    assert.equal(hub.engine.calls('run').at(-1).program, 'podman');
  });

  test("an image that is missing or does not start is not installed, and the engine's words are shown", async () => {
    assert.match(await hub.refusesInstall(boxed('absent')), /manifest unknown/);
    hub.engine.publish(imageOf('dying'), '1.0.0', { flags: ['--exit-at-start'] });
    assert.match(await hub.refusesInstall(boxed('dying')), /FIXTURE_TOKEN is not set/);
  });
});

describe("a manifest's arguments", () => {
  test('that repeat the command are not doubled', async () => {
    const repeated = [positional('run'), named('-i'), named('--rm'), positional(imageOf('boxed'))];
    const { command } = await hub.plan(withArguments(...repeated));
    for (const word of ['run', '-i', '--rm', imageOf('boxed')]) {
      assert.equal(command.filter((other) => other === word).length, 1, command.join(' '));
    }
  });

  test('that weaken the container are refused by name, in every spelling', async () => {
    for (const [flag, ...runtimeArguments] of [
      ['privileged', named('--privileged')],
      ['privileged', named('privileged', 'true')],
      ['privileged', positional('--privileged=true')],
      ['cap-add', named('--cap-add', 'SYS_ADMIN')],
      ['pid', named('--pid', 'host')],
      ['device', named('--device', join(work, 'device'))],
      ['security-opt', named('--security-opt', 'seccomp=unconfined')],
      ['env-file', named('--env-file', join(work, 'variables'))],
      ['volumes-from', named('--volumes-from', 'other')],
      ['network', named('--network', 'container:other')],
      ['network', named('--network', 'host')],
      ['net', positional('--net=host')],
      ['network', named('--network', '{mode}', { variables: { mode: { default: 'host' } } })],
    ]) {
      assert.match(await hub.refusesPlan(withArguments(...runtimeArguments), ['--yes']), new RegExp(flag));
    }
  });

  test('with an empty value or a NUL cannot make a flag swallow the image', async () => {
    const digest = hub.engine.publish(imageOf('hungry'));
    const decoy = imageOf('decoy');
    const hungry = (runtimeArguments) => boxed('hungry', { runtimeArguments, packageArguments: [positional(decoy)] });
    for (const [short, long] of Object.entries({ '-u': '--user', '-w': '--workdir', '-m': '--memory' })) {
      const name = `hungry${short}`;
      await hub.install(hungry([named(short, '{value}')]), name, '--set', 'value=');
      assert.deepEqual(hub.engine.calls('run').at(-1).args.slice(-3), [
        `${long}=`,
        `images.invalid/hungry@${digest}`,
        decoy,
      ]);
      assert.deepEqual((await hub.whoami(name)).args, [decoy]);
      assert.match(await hub.refusesPlan(hungry([named(short, '\0')])), /NUL/);
    }
  });

  test("may use the machine's network once the user grants it", async () => {
    const { command } = await hub.plan(withArguments(named('--network', 'host')), ['--net', 'host']);
    assert.match(command.join(' '), /--network[ =]host/);
  });

  test('publish a port on loopback only', async () => {
    const { command } = await hub.plan(withArguments(named('-p', '8080:8080')));
    assert.deepEqual(
      command.filter((word) => word.includes('8080') && !word.startsWith('127.0.0.1:')),
      [],
    );
  });

  test('cannot mount a path that the user neither typed nor granted', async () => {
    for (const [flags, ...runtimeArguments] of [
      [[], named('-v', `${work}:/data`)],
      [[], positional('-v'), positional(`${work}:/data`)],
      [[], positional(`--volume=${work}:/data`)],
      [[], positional(`-v${work}:/data`)],
      [[], named('--mount', `type=bind,src=${work},dst=/data`)],
      [[], named('--mount', `type=volume,dst=/data,volume-opt=o=bind,volume-opt=device=${work}`)],
      [[], named('-v', '{path}:/data', { variables: { path: { default: work } }, isRequired: true })],
      [['--read', work], named('-v', `${work}shop:/data`)],
      [['--read', work], named('-v', `${work}/../workshop:/data`)],
      [['--read', work], named('--mount', `type=bind,src=${work},dst=/data,source=${work}shop`)],
      [['--set', `path=${work}`], named('-v', '{path}/..:/data', { variables: { path: { isRequired: true } } })],
    ]) {
      const { status, stdout, stderr } = await hub.run(
        hub.installArgs(withArguments(...runtimeArguments), '--dry-run', ...flags),
      );
      assert.equal(status, 1, `${JSON.stringify(runtimeArguments)}\n${stdout}${stderr}`);
    }
  });

  test('cannot mount a link that leads out of a grant', async () => {
    symlinkSync(join(hub.dir, 'workshop'), join(work, 'shortcut'));
    await hub.refusesPlan(withArguments(named('-v', `${work}/shortcut:/data`)), ['--read', work]);
  });

  test('mount a typed or granted path, read-only unless --write', async () => {
    const variables = { path: { format: 'filepath', isRequired: true } };
    for (const [flags, argument] of [
      [['--set', `path=${work}`], named('-v', '{path}:/data:rw', { variables, isRequired: true })],
      [['--set', `path=${work}`], named('--mount', 'type=bind,src={path},dst=/data', { variables, isRequired: true })],
      [['--read', work], named('-v', `${work}/inner:/data`)],
    ]) {
      const [mount] = mountsOf(await hub.plan(withArguments(argument), flags));
      assert.match(mount, READ_ONLY);
      const [writable] = mountsOf(await hub.plan(withArguments(argument), [...flags, '--write', work]));
      assert.doesNotMatch(writable, READ_ONLY);
    }
  });

  test("may mount a path under ~/ once it is granted, and that is the user's home", async () => {
    const source = withArguments(named('-v', '~/work/inner:/data'));
    const [options, inner] = [{ env: { HOME: hub.dir } }, join(work, 'inner')];
    const error = await hub.refusesPlan(source, [], options);
    assert.ok(error.includes(`--read ${inner} `), error);
    assert.deepEqual(mountsOf(await hub.plan(source, ['--read', inner], options)), [
      `--mount=type=bind,source=${inner},target=/data,readonly`,
    ]);
  });

  test('mount where a link leads, and a start is refused once that has itself become a link', async () => {
    const [alias, real, moved] = ['alias', 'real', 'moved'].map((name) => join(work, name));
    mkdirSync(real);
    symlinkSync(real, alias);
    hub.engine.publish(imageOf('linked'));
    await hub.install(boxed('linked', { runtimeArguments: [named('-v', `${alias}:/data`)] }), 'linked', '--read', work);
    const runs = hub.engine.calls('run');
    assert.deepEqual(mountsOf({ command: runs.at(-1).args }), [
      `--mount=type=bind,source=${real},target=/data,readonly`,
    ]);

    await hub.cli(['stop', 'linked']);
    renameSync(real, moved);
    symlinkSync(join(hub.dir, 'workshop'), real);
    assert.match(await hub.fails(['start', 'linked']), /mount .*real.* through a link/);
    assert.equal(hub.engine.calls('run').length, runs.length);

    rmSync(real);
    renameSync(moved, real);
    await hub.cli(['restart', 'linked']);
    assert.equal(await hub.runningVersion('linked'), '1.0.0');
  });

  test("and its variables do not set the engine's own environment", async () => {
    const { status, stdout } = await hub.run(
      hub.installArgs(
        boxed('boxed', { environmentVariables: [{ name: 'DOCKER_HOST', value: hub.site.url }] }),
        '--dry-run',
        '--json',
      ),
    );
    if (status === 0) assert.doesNotMatch(stdout, /"-e",\s*"DOCKER_HOST"/);
  });
});

describe('no container is left', { concurrency: true }, () => {
  test('after a stop, even if it ignores every signal', async (t) => {
    const own = await startHub(t);
    own.engine.publish(imageOf('stubborn'), '1.0.0', STUBBORN);
    await own.install(boxed('stubborn'), 'stubborn');
    await own.cli(['stop', 'stubborn']);
    await waitFor('the container to be removed', () => own.engine.containers().length === 0);
  });

  test("after kill -9 of the hub: ten calls share one, and the next start clears it but no other hub's", async (t) => {
    const own = await startHub(t);
    own.engine.publish(imageOf('shared'), '1.0.0', STUBBORN);
    await own.install(boxed('shared'), 'shared');
    await own.kill();
    await own.up();
    await waitFor('the first container to be cleared', () => own.engine.containers().length === 0);

    const host = await own.host('modern');
    const runs = own.engine.calls('run').length;
    await Promise.all(Array.from({ length: 10 }, () => host.text('shared__echo')));
    assert.deepEqual([own.engine.calls('run').length - runs, own.engine.containers().length], [1, 1]);

    await own.kill();
    own.engine.plant('foreign', [`mcphub.home=${'0'.repeat(16)}`]);
    assert.equal(own.engine.containers().length, 2);
    await own.up();
    await waitFor('the container to be cleared', () => own.engine.containers().length < 2);
    assert.deepEqual(own.engine.containers(), ['foreign']);
  });
});
