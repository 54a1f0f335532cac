// What `doctor` finds, and following its advice.
import assert from 'node:assert/strict';
import { launch } from '../../support/processes.mjs';

/** Runs `doctor`, and checks what holds for every report. Returns the findings on `subject`, or all. */
export async function findings(hub, subject, { flags = ['--quick'], ...options } = {}) {
  const { status, stdout, stderr } = await hub.run(['doctor', ...flags, '--json'], options);
  const all = JSON.parse(stdout).findings;
  assert.equal(status, all.some(({ level }) => level === 'problem') ? 1 : 0, stdout + stderr);
  for (const { level, message, fix } of all) assert.equal(fix === '', level === 'ok', message);
  assert.doesNotMatch(stdout + stderr, /mcphub_[0-9a-f]{64}/);
  return all.filter((finding) => subject === undefined || finding.subject === subject);
}

/** Asserts that the only finding on `subject` that is not ok has this level and message, and returns it. */
export async function finds(hub, subject, level, message, options) {
  const found = (await findings(hub, subject, options)).filter((finding) => finding.level !== 'ok');
  assert.deepEqual(
    found.map((finding) => finding.level),
    [level],
    JSON.stringify(found),
  );
  assert.match(found[0].message, message);
  return found[0];
}

export async function assertSound(hub, subject, options) {
  const found = await findings(hub, subject, options);
  assert.deepEqual(
    found.map(({ level }) => level),
    ['ok'],
    JSON.stringify(found),
  );
}

/** Has a shell run a fix as it was printed. */
export async function follow(desk, fix) {
  const env = { ...desk.env, PATH: `${desk.bin}:${desk.env.PATH}` };
  const { status, stderr } = await launch('sh', ['-c', fix], { cwd: desk.dir, env }).done;
  assert.equal(status, 0, `${fix}: ${stderr}`);
}

/** Asserts a finding, runs its fix, and asserts that all is then well with its subject. */
export async function findsAndMends(desk, subject, level, message) {
  await follow(desk, (await finds(desk, subject, level, message)).fix);
  await assertSound(desk, subject);
}
