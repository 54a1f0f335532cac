// Every method of the admin API, called over gRPC and as JSON by every kind of caller.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Api, errorOf, signIn, withToken } from '../console/support/api.mjs';
import { encode } from '../packages/support/admin.mjs';
import { waitUntilEnded } from '../support/processes.mjs';
import { REFLECTION, reflectMethods } from './support/reflection.mjs';
import { sharedSignOnHub } from './support/sign-on.mjs';
import { ADMIN_ONLY, CODES } from './support/team.mjs';

/** The least role that may call each method. A new method needs a decision here. */
const TABLE = {
  ActivityService: { member: 'GetActivity WatchServers' },
  ApprovalService: { member: 'Approve ListApprovals Reject' },
  AuditService: { member: 'ReadAudit', admin: 'ExportAudit VerifyAudit' },
  BackupService: { admin: 'Backup' },
  ClusterService: { admin: 'ForgetNode GetClusterStatus Migrate' },
  ConfigService: { admin: 'Apply Export' },
  ConsoleService: { member: 'CreateConsoleLink' },
  GatewayService: { member: 'CallTool GetPrompt ListPrompts ListResources ListTools ReadResource Relay' },
  HubService: { member: 'Ping', admin: 'Diagnose GetSettings GetStatus Shutdown UpdateSettings' },
  IdentityService: {
    member: 'CreateToken EditToken ListTokens RevokeToken',
    admin: 'AddUser EditUser ListUsers RemoveUser',
  },
  OAuthService: { member: 'Authorize ConfirmAuthorization ForgetAuthorization' },
  ProfileService: { member: 'ListProfiles', admin: 'CreateProfile EditProfile RemoveProfile' },
  RegistryService: {
    admin: 'AddRegistry GetInfo ListPublished ListRegistries Publish RemoveRegistry Search SyncRegistries Withdraw',
  },
  RuleService: { member: 'ClearRepeat Explain GetAccess ListRepeats ListRules RemoveRule', admin: 'AddRule Replay' },
  SecretService: { member: 'ListSecrets RemoveSecret SetSecret', admin: 'MakePersonal' },
  ServerService: {
    admin: `AddServer ImportServers InstallServer ReadLogs RemoveServer RestartServer RollBackServer StartServer
      StopServer UpdateServer`,
  },
  TrustService: { admin: 'AcceptChanges ChangeGrants GetChanges Scan' },
};

const LEAST_ROLE = new Map([[REFLECTION, 'anyone']]);
for (const [service, roles] of Object.entries(TABLE)) {
  for (const [role, methods] of Object.entries(roles))
    for (const method of methods.split(/\s+/)) LEAST_ROLE.set(`mcphub.v1.${service}/${method}`, role);
}
const SHUTDOWN = 'mcphub.v1.HubService/Shutdown';

const mine = (number) => encode([{ name: 'mine', type: 'bool', number }], { mine: true });

/** A request is empty, unless that would open a stream with no end, or be about a shared secret. */
const REQUESTS = {
  'mcphub.v1.ActivityService/WatchServers': encode([{ name: 'server', type: 'string', number: 1 }], { server: 'none' }),
  'mcphub.v1.GatewayService/Relay': encode([{ name: 'message', type: 'bytes', number: 5 }], { message: '{}' }),
  'mcphub.v1.SecretService/SetSecret': mine(3),
  'mcphub.v1.SecretService/RemoveSecret': mine(2),
};

const JSON_REQUESTS = {
  'ActivityService/WatchServers': { server: 'none' },
  'GatewayService/Relay': { message: Buffer.from('{}').toString('base64') },
  'SecretService/SetSecret': { mine: true },
  'SecretService/RemoveSecret': { mine: true },
};

/** What each caller gets from a method of each least role. The admin is last, as one of the methods stops the hub. */
const EXPECTED = {
  'a caller without a token': { anyone: 'admitted', member: 'unauthenticated', admin: 'unauthenticated' },
  "an admin's token of scope mcp": { anyone: 'admitted', member: 'only MCP', admin: 'only MCP' },
  "an admin's token of scope metrics": { anyone: 'admitted', member: 'only metrics', admin: 'only metrics' },
  "an admin's JWT": { anyone: 'admitted', member: 'unauthenticated', admin: 'unauthenticated' },
  'a member': { anyone: 'admitted', member: 'admitted', admin: 'only an admin' },
  'an admin': { anyone: 'admitted', member: 'admitted', admin: 'admitted' },
};

const tokens = {};
const hub = sharedSignOnHub(async () => {
  tokens['a member'] = await hub.member('dev');
  tokens['an admin'] = await hub.member('ops', { role: 'admin' });
  tokens["an admin's token of scope mcp"] = await hub.token('ide', '--user', 'ops');
  tokens["an admin's token of scope metrics"] = await hub.token('prometheus', '--user', 'ops', '--scope', 'metrics');
  await hub.cli(['user', 'edit', 'ops', '--subject', 'id-ops']);
  tokens["an admin's JWT"] = await hub.jwt('ops');
  assert.equal(await hub.statusOf(tokens["an admin's JWT"]), 200);
});

function groundOf(error) {
  if (/reaches only MCP/.test(error)) return 'only MCP';
  if (/reaches only .*metrics/.test(error)) return 'only metrics';
  if (/session|console/.test(error)) return 'not in a session';
  return ADMIN_ONLY.test(error) ? 'only an admin' : error;
}

/** The requests ask for nothing, so a method that admits its caller may well fail for another reason. */
function verdictOf({ code, messages, error }) {
  if (code === CODES.unimplemented || Number.isNaN(code)) return `not served: ${error}`;
  if (code !== CODES.unauthenticated && code !== CODES.permissionDenied) return 'admitted';
  if (messages.length > 0) return 'refused after an answer';
  if (code === CODES.unauthenticated) return 'unauthenticated';
  return groundOf(error);
}

/** As `verdictOf`, for a finished exchange. A stream must be refused by its status, before it begins. */
function jsonVerdictOf(exchange) {
  if (exchange.status === 200) {
    const code = exchange.messages.at(-1).error?.code;
    return ['unauthenticated', 'denied'].includes(code) ? 'refused after an answer' : 'admitted';
  }
  const { status, message } = errorOf(exchange);
  if (status === 401) return 'unauthenticated';
  return status === 403 ? groundOf(message) : 'admitted';
}

/** Calls each method as JSON. An admin's Shutdown is left to the last test. */
async function assertJsonFollowsTable(api, verdicts, exceptions = {}) {
  const [got, expected] = [{}, {}];
  const call = async ([method, role]) => {
    if (method === REFLECTION || (method === SHUTDOWN && verdicts[role] === 'admitted')) return;
    const rpc = method.replace('mcphub.v1.', '');
    expected[rpc] = exceptions[rpc] ?? verdicts[role];
    const exchange = await api.send(rpc, JSON_REQUESTS[rpc]).finished();
    const isServed = exchange.status !== 404 || exchange.text !== (await unknownRpc(api, rpc));
    got[rpc] = isServed ? jsonVerdictOf(exchange) : 'not served';
  };
  await Promise.all([...LEAST_ROLE].map(call));
  assert.deepEqual(got, expected);
}

/** What the hub would answer if it did not know `rpc`, since a method may well find nothing either. */
const unknownRpc = async (api, rpc) => (await api.send(`${rpc}Absent`).finished()).text.replaceAll('Absent', '');

test('the table has exactly the methods that reflection finds', async (t) => {
  assert.deepEqual((await reflectMethods(hub.remoteAdmin(t))).sort(), [...LEAST_ROLE.keys()].sort());
});

test('a member may not set or remove a shared secret', async (t) => {
  const admin = hub.remoteAdmin(t);
  for (const method of ['SetSecret', 'RemoveSecret']) {
    const reply = await admin.send(`mcphub.v1.SecretService/${method}`, Buffer.alloc(0), tokens['a member']);
    assert.equal(verdictOf(reply), 'only an admin', method);
    const exchange = await withToken(hub, tokens['a member']).send(`SecretService/${method}`).finished();
    assert.equal(jsonVerdictOf(exchange), 'only an admin', method);
  }
});

for (const [caller, verdicts] of Object.entries(EXPECTED)) {
  test(`as JSON, ${caller} gets from each method what the table says`, () =>
    assertJsonFollowsTable(tokens[caller] ? withToken(hub, tokens[caller]) : new Api(hub), verdicts));
}

for (const caller of ['a member', 'an admin']) {
  test(`in a session of the console, ${caller} gets the same, but no link to it`, async () => {
    const session = await signIn(hub, { token: tokens[caller] });
    await assertJsonFollowsTable(session, EXPECTED[caller], { 'ConsoleService/CreateConsoleLink': 'not in a session' });
  });
}

for (const [caller, verdicts] of Object.entries(EXPECTED)) {
  test(`${caller} gets from each method what the table says`, async (t) => {
    const admin = hub.remoteAdmin(t);
    const methods = (await reflectMethods(admin)).filter((method) => method !== SHUTDOWN);
    const [got, expected] = [{}, {}];
    const call = async (method) => {
      expected[method] = verdicts[LEAST_ROLE.get(method)] ?? 'a row in the table';
      got[method] = verdictOf(await admin.send(method, REQUESTS[method] ?? Buffer.alloc(0), tokens[caller]));
    };
    // All at once, since a JWT is a wrong token here, and those are answered late.
    await Promise.all(methods.map(call));
    await call(SHUTDOWN);
    if (got[SHUTDOWN] === 'admitted') {
      await waitUntilEnded(hub.pid);
      hub.pid = undefined;
    }
    assert.deepEqual(got, expected);
  });
}
