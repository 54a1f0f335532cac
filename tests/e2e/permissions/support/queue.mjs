// A hub whose calls go to the queue, and the people who make and answer them.
import assert from 'node:assert/strict';
import { afterEach } from 'node:test';
import { textOf } from '../../support/hosts.mjs';
import {
  addListing,
  addUser,
  clearRules,
  definition,
  guardedHub,
  listApprovals,
  tryCall,
  verdictOf,
} from './callers.mjs';

export const TOOLS = ['read_file', 'write_file', 'delete_file'].map((name) => definition(name));
export const WRITE = 'files__write_file';

export let files, dev, ops, lead, otherLead;
export const hub = guardedHub(async () => {
  const settings = { instances: 'shared' };
  files = await addListing(hub, 'files', TOOLS, { settings });
  await addListing(hub, 'other', TOOLS, { settings });
  // Longer than the tests' patience, so that a call which waits when it should not is a failure.
  await hub.configure({ 'approval-wait': '10m' });
  dev = await addUser(hub, 'dev');
  ops = await addUser(hub, 'ops');
  lead = await addUser(hub, 'lead', 'leads');
  otherLead = await addUser(hub, 'other-lead', 'leads', 'legal');
});
afterEach(() => clearRules(hub));

let serial = 0;
export const fresh = () => ({ path: `/srv/${++serial}.txt` });
export const write = (host, args) => tryCall(files, host, WRITE, args);
export const sentWith = ({ path }) => files.calls().filter(({ params }) => params.arguments?.path === path).length;
export const idIn = (text) => text.match(/mcphub approve (\w+)/)?.[1] ?? assert.fail(`no way to approve in: ${text}`);
export const find = async (id, options) =>
  (await listApprovals(hub, options)).find((approval) => approval.id === id);

/** Makes a call that must be left pending, and returns the id of its request. */
export async function queue(host, args, tool = WRITE) {
  const result = await host.call(tool, args);
  assert.equal(verdictOf({ result }), 'pending');
  return idIn(textOf(result));
}
