// The suite's server scenarios, against any endpoint or against a hub with the fixture behind it.
import assert from 'node:assert/strict';
import { newHub } from '../../e2e/support/hub.mjs';
import { LEGACY, MODERN } from '../../e2e/support/revisions.mjs';
import { startHttpFixture, stdioCommand } from './fixture.mjs';
import { failures, runSuite, scoredScenarios, withStatus } from './suite.mjs';

const SERVER = 'fixture';
const SCORED = { [LEGACY]: 30, [MODERN]: 37 };
const HEADER_SCENARIOS = ['http-header-validation', 'http-custom-header-server-validation'];

/** Both name the key of a question in advance, and a legacy server's request has none. */
const BEYOND_A_BRIDGE = {
  failing: ['input-required-result-basic-elicitation'],
  warning: ['input-required-result-ignore-extra-params'],
};

/** Asserts that `reasonsOf` has something to say about the `expected` scenarios and no others. */
function assertOnly(expected, scenarios, reasonsOf) {
  const found = scenarios.filter((scenario) => reasonsOf(scenario).length > 0);
  const lines = [
    ...found.filter((name) => !expected.includes(name)).map((name) => [name, ...reasonsOf(name)].join('\n  ')),
    ...expected.filter((name) => !found.includes(name)).map((name) => `${name} was not expected to pass`),
  ];
  if (lines.length > 0) assert.fail(lines.join('\n'));
}

/** Runs a revision's scenarios against `url`, and judges them in subtests of `t`. */
export async function judgeEndpoint(t, url, revision, { failing = [], warning = [] } = {}) {
  const scored = scoredScenarios(revision, 'server');
  assert.equal(scored.length, SCORED[revision]);
  const unscored = revision === MODERN ? HEADER_SCENARIOS : [];
  const { checks } = await runSuite('server', ['--url', url, '--requirements', revision]);
  const failuresOf = (scenario) => failures(checks.get(scenario));

  await t.test(`${scored.length - failing.length} of ${scored.length} scenarios pass`, () =>
    assertOnly(failing, scored, failuresOf),
  );
  for (const scenario of unscored) await t.test(`${scenario} passes`, () => assertOnly([], [scenario], failuresOf));
  // A broken SHOULD is only a warning to the suite, and some scenarios have no other way to object.
  await t.test('the recommendations are followed', () =>
    assertOnly(warning, [...scored, ...unscored], (scenario) => withStatus(checks.get(scenario) ?? [], 'WARNING')),
  );
  // The suite skips what a server does not advertise, and the fixture advertises everything.
  await t.test('no check is skipped', () =>
    assertOnly([], [...scored, ...unscored], (scenario) => withStatus(checks.get(scenario) ?? [], 'SKIPPED')),
  );
}

/** Judges a hub by the scenarios of `revision`, with the fixture behind it in `era` and on `transport`. */
export async function judgeHub(t, { revision, era, transport }) {
  // The fixture comes first, because a hub that fails to close would keep later clean-ups from running.
  const source = transport === 'http' ? ['--url', await startHttpFixture(t, era)] : ['--', ...stdioCommand(era)];
  const hub = await newHub(t).up(['--listen', '127.0.0.1:0', '--no-auth']);
  await hub.cli(['add', SERVER, ...source]);
  // Only the modern scenarios change the lists, and ask for roots, which reach no other kind of instance.
  const modern = revision === MODERN && { changes: 'accept', instances: 'per-session' };
  await hub.configure({ default: 'allow', ...modern }, SERVER);
  const url = new URL(`/servers/${SERVER}/mcp`, hub.endpoint).href;
  await judgeEndpoint(t, url, revision, revision === MODERN && era === 'legacy' ? BEYOND_A_BRIDGE : {});
}
