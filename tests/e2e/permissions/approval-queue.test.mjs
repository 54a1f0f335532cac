// Calls that wait in the queue for a person, and the answers to them.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { textOf } from '../support/hosts.mjs';
import { startHub } from '../support/hub.mjs';
import { ERAS } from '../support/revisions.mjs';
import { waitFor } from '../support/wait.mjs';
import {
  addListing,
  addRule,
  addUser,
  GUARDED,
  listApprovals,
  tryCall,
  verdictOf,
  watchQueue,
} from './support/callers.mjs';
import {
  dev,
  files,
  find,
  fresh,
  hub,
  idIn,
  lead,
  ops,
  otherLead,
  queue,
  sentWith,
  TOOLS,
  write,
  WRITE,
} from './support/queue.mjs';

async function setWait(t, duration) {
  t.after(() => hub.configure({ 'approval-wait': '10m' }));
  await hub.configure({ 'approval-wait': duration });
}

for (const era of ERAS) {
  describe(`the call of a ${era} host without forms`, () => {
    const hostOf = () => hub.host(era, { token: dev.token });

    test('with nobody watching says at once how to approve it, and then passes once', async () => {
      const [host, args] = [await hostOf(), fresh()];
      const result = await host.call(WRITE, args);
      assert.deepEqual([result.isError, verdictOf({ result }), sentWith(args)], [true, 'pending', 0]);
      assert.match(textOf(result), /person/);
      const id = idIn(textOf(result));
      const { tool, user, client, arguments: shown, risk, rule, state, mayApprove } = await find(id);
      assert.deepEqual(
        [tool, user, client, JSON.parse(shown), risk, rule, state, mayApprove],
        [WRITE, 'dev', 'ide', args, 'write', 'default', 'pending', true],
      );
      assert.match(await hub.cli(['approvals']), new RegExp(`${id}[^]*${args.path}`));

      await hub.cli(['approve', id]);
      assert.deepEqual([await find(id), sentWith(args)], [undefined, 0]);
      assert.deepEqual([await write(host, args), await write(host, args)], ['ok', 'pending']);
    });

    test('waits while someone watches, and goes on when they approve', async (t) => {
      const [watcher, host, args] = [await watchQueue(t, hub), await hostOf(), fresh()];
      const exchange = host.sendCall(WRITE, args);
      const { id } = await watcher.request(args.path);
      assert.deepEqual([exchange.response, sentWith(args)], [undefined, 0]);
      await hub.cli(['approve', id]);
      assert.equal(textOf(await exchange.result()), 'write_file');
      await waitFor('the request to leave the queue', () => watcher.pending().every((approval) => approval.id !== id));
      await watcher.stop();
      assert.equal(await write(host, args), 'pending');
      assert.equal(sentWith(args), 1);
    });

    test('is refused with the reason when they reject it', async (t) => {
      const [watcher, args] = [await watchQueue(t, hub), fresh()];
      const exchange = (await hostOf()).sendCall(WRITE, args);
      await hub.cli(['reject', (await watcher.request(args.path)).id, '--reason', 'not on a Friday']);
      const result = await exchange.result();
      assert.deepEqual([verdictOf({ result }), sentWith(args)], ['refused', 0]);
      assert.match(textOf(result), /not on a Friday/);
    });

    test('is kept alive by progress for approval-wait, and can be approved after it', async (t) => {
      await setWait(t, '1s');
      await watchQueue(t, hub);
      const [host, args, start] = [await hostOf(), fresh(), performance.now()];
      const [exchange, quiet] = [host.sendCall(WRITE, args, { progressToken: 'wait' }), host.sendCall(WRITE, fresh())];
      const result = await exchange.result();
      assert.ok(performance.now() - start >= 1000);
      assert.equal(verdictOf({ result }), 'pending');
      const progress = exchange.all('notifications/progress').map(({ params }) => params);
      assert.ok(progress.length >= 2 && progress.every(({ progressToken }) => progressToken === 'wait'));
      assert.ok(progress.slice(1).every((step, at) => step.progress > progress[at].progress));
      assert.deepEqual((await quiet.finished()).all('notifications/progress'), []);

      await hub.cli(['approve', idIn(textOf(result))]);
      assert.equal(await write(host, args), 'ok');
    });

    test('that is cancelled while it waits is not sent by a later approval', async (t) => {
      const [watcher, host, args] = [await watchQueue(t, hub), await hostOf(), fresh()];
      const exchange = host.sendCall(WRITE, args, { id: 'impatient' });
      const { id } = await watcher.request(args.path);
      await host.cancel(exchange, 'impatient');
      await waitFor('the record of the cancellation', async () =>
        (await hub.cli(['audit', '--json']))
          .split('\n')
          .some((line) => line.includes(args.path) && line.includes('"cancelled"')),
      );
      await hub.cli(['approve', id]);
      assert.equal(await tryCall(files, host, 'files__read_file'), 'ok');
      assert.equal(sentWith(args), 0);
    });

    test('is not sent if its token was revoked during the wait', async (t) => {
      const [watcher, args] = [await watchQueue(t, hub), fresh()];
      const host = await hub.host(era, { token: await hub.token(`leaving-${era}`, '--user', 'dev') });
      const exchange = host.sendCall(WRITE, args);
      const { id } = await watcher.request(args.path);
      await hub.cli(['token', 'revoke', `leaving-${era}`, '--user', 'dev']);
      await hub.cli(['approve', id]);
      await exchange.finished();
      assert.equal(await tryCall(files, dev.host, 'files__read_file'), 'ok');
      assert.equal(sentWith(args), 0);
    });

    test('waits through the bridge too', async (t) => {
      const [watcher, bridge, args] = [await watchQueue(t, hub), await hub.bridge(era).open(), fresh()];
      const call = bridge.sendCall(WRITE, args);
      const { id, client } = await watcher.request(args.path);
      assert.equal(client, 'stdio');
      await hub.cli(['approve', id]);
      assert.deepEqual([verdictOf(await bridge.response(call)), sentWith(args)], ['ok', 1]);
    });
  });

  test(`progress carries the official ${era} client past its own timeout`, async (t) => {
    await setWait(t, '2400ms');
    await watchQueue(t, hub);
    const client = await hub.sdk(era, { token: dev.token });
    const params = { name: WRITE, arguments: fresh() };
    const options = { timeout: 2000, resetTimeoutOnProgress: true, onprogress: () => {} };
    const call = () =>
      era === 'legacy' ? client.callTool(params, undefined, options) : client.callTool(params, options);
    await hub.cli(['approve', idIn(textOf(await call()))]);
    assert.equal(textOf(await call()), 'write_file');
  });
}

describe('a watcher', () => {
  test('sees what was pending before, and as text each new request once', async (t) => {
    const [early, late] = [fresh(), fresh()];
    const id = await queue(dev.host, early);
    const running = hub.launch(['approvals', '-f']);
    t.after(() => running.child.kill('SIGTERM') && running.done);
    await waitFor('the early request', () => running.stdout.includes(early.path));
    const exchange = dev.host.sendCall(WRITE, late);
    await waitFor('the late request', () => running.stdout.includes(late.path));
    assert.equal(running.stdout.split(early.path).length, 2);
    assert.ok(running.stdout.includes(id));
    exchange.close();
  });

  test('who may not approve a call does not make it wait', async (t) => {
    await watchQueue(t, hub, ops.as);
    await queue(dev.host, fresh());
    await addRule(hub, 'ask', WRITE, '--approver', 'leads');
    await watchQueue(t, hub);
    await watchQueue(t, hub, lead.as);
    await queue(lead.host, fresh());
  });

  test('who leaves ends the wait, and the request stays', async (t) => {
    const [watcher, args] = [await watchQueue(t, hub), fresh()];
    const exchange = dev.host.sendCall(WRITE, args);
    const { id } = await watcher.request(args.path);
    await watcher.stop();
    assert.equal(idIn(textOf(await exchange.result())), id);
    assert.ok(await find(id));
  });

  test("can approve the CLI's waiting call", async (t) => {
    const [watcher, args] = [await watchQueue(t, hub), fresh()];
    const running = hub.launch(['call', WRITE, JSON.stringify(args)], dev.as);
    await hub.cli(['approve', (await watcher.request(args.path)).id]);
    const { status, stdout } = await running.done;
    assert.deepEqual([status, stdout], [0, 'write_file\n']);
  });
});

describe('an approval', () => {
  test('is bound to the user, the server, the tool and the arguments', async () => {
    const args = { ...fresh(), size: 1, lines: ['a', 'b'] };
    const id = await queue(dev.host, args);
    await hub.cli(['approve', id]);
    await queue(ops.host, args);
    await queue(dev.host, args, 'other__write_file');
    await queue(dev.host, args, 'files__delete_file');
    for (const change of [fresh(), { size: '1' }, { size: undefined }, { lines: ['b', 'a'] }, { force: null }])
      await queue(dev.host, { ...args, ...change });
    await queue(dev.host, JSON.stringify(args).replace('"size":1', '"size":1.00000000000000000001'));
    assert.equal(await write(dev.host, args), 'ok');
  });

  test('is one for all spellings of a call, and for all clients of its user', async () => {
    const spellings = ['{"path":"/same","size":10}', '{ "size": 1e1, "path": "\\/s\\u0061me" }'];
    const other = await hub.host('legacy', { token: await hub.token('robot', '--user', 'dev') });
    const id = await queue(dev.host, spellings[0]);
    assert.equal(await queue(other, spellings[1]), id);
    await hub.cli(['approve', id]);
    assert.deepEqual([await write(other, spellings[1]), await write(dev.host, spellings[0])], ['ok', 'pending']);
  });

  test('lets one of twenty concurrent calls through', async () => {
    const args = fresh();
    await hub.cli(['approve', await queue(dev.host, args)]);
    const results = await Promise.all(Array.from({ length: 20 }, () => dev.host.call(WRITE, args)));
    assert.deepEqual(results.map((result) => verdictOf({ result })).sort(), ['ok', ...Array(19).fill('pending')]);
    assert.equal(sentWith(args), 1);
  });

  test('lets one of five waiting calls through', async (t) => {
    const [watcher, args] = [await watchQueue(t, hub), fresh()];
    const exchanges = Array.from({ length: 5 }, () => dev.host.sendCall(WRITE, args, { progressToken: 1 }));
    await Promise.all(exchanges.map((exchange) => exchange.opened()));
    await hub.cli(['approve', (await watcher.request(args.path)).id]);
    await waitFor('the approved call', () =>
      exchanges.some(({ response }) => response?.result.isError !== true && response),
    );
    await watcher.stop();
    const results = await Promise.all(exchanges.map((exchange) => exchange.result()));
    assert.deepEqual([results.filter(({ isError }) => !isError).length, sentWith(args)], [1, 1]);
  });

  test('is given back by a call that could not be sent', async () => {
    const args = fresh();
    await hub.cli(['approve', await queue(dev.host, args)]);
    await hub.cli(['stop', 'files']);
    const unsent = await write(dev.host, args).finally(() => hub.cli(['start', 'files']));
    assert.deepEqual([unsent, await write(dev.host, args), await write(dev.host, args)], ['error', 'ok', 'pending']);
  });

  test('cannot be given twice, after use, or for an unknown request', async () => {
    const args = fresh();
    const id = await queue(dev.host, args);
    await hub.cli(['approve', id]);
    assert.equal(await write(dev.host, args), 'ok');
    for (const command of ['approve', 'reject']) assert.match(await hub.fails([command, id]), new RegExp(id));
    assert.notEqual(await queue(dev.host, args), id);
    await hub.fails(['approve', id]);
  });

  test('expires after approval-ttl, as does a request', async (t) => {
    await hub.configureDuring(t, { 'approval-ttl': '2s' });
    const args = fresh();
    await hub.cli(['approve', await queue(dev.host, args)]);
    const unanswered = await queue(dev.host, fresh());
    await waitFor('the later request to expire', async () => !(await find(unanswered)));
    await hub.fails(['approve', unanswered]);
    assert.equal(await write(dev.host, args), 'pending');
  });

  test('covers a prompt or a resource, whose error says how to get it', async () => {
    await hub.addFixture('wiki', ['--prompt', 'greet', '--resource', 'wiki://pages/a']);
    await addRule(hub, 'ask', 'wiki');
    await dev.host.uris();
    for (const [method, params] of [
      ['prompts/get', { name: 'wiki__greet' }],
      ['resources/read', { uri: 'wiki://pages/a' }],
    ]) {
      await hub.cli(['approve', idIn((await dev.host.error(method, params)).message)]);
      await dev.host.send(method, params).result();
      assert.equal((await dev.host.error(method, params)).data['mcphub/outcome'], 'pending');
    }
  });

  test('does not pass to a new server or user of the same name', async () => {
    await addListing(hub, 'passing', TOOLS);
    const [leaver, args] = [await addUser(hub, 'leaver'), fresh()];
    await hub.cli(['approve', await queue(dev.host, args, 'passing__write_file')]);
    await hub.cli(['approve', await queue(leaver.host, args)]);
    await hub.cli(['remove', 'passing']);
    await hub.cli(['user', 'remove', 'leaver']);
    await addListing(hub, 'passing', TOOLS);
    await queue(dev.host, args, 'passing__write_file');
    await queue((await addUser(hub, 'leaver')).host, args);
  });

  test('survives a crash, as do a request and the fact that one was used', async (t) => {
    const own = await startHub(t, GUARDED);
    const server = await addListing(own, 'files', TOOLS);
    const host = await own.host('modern');
    const [asked, approved, used] = [fresh(), fresh(), fresh()];
    const id = await queue(host, asked);
    for (const args of [approved, used]) await own.cli(['approve', await queue(host, args)]);
    assert.equal(await tryCall(server, host, WRITE, used), 'ok');
    await own.kill();
    await own.up();

    assert.deepEqual(
      (await listApprovals(own)).map((approval) => approval.id),
      [id],
    );
    await own.cli(['approve', id]);
    for (const [args, verdict] of [
      [asked, 'ok'],
      [approved, 'ok'],
      [used, 'pending'],
    ])
      assert.equal(await tryCall(server, host, WRITE, args), verdict);
  });
});

test('a rejection is told to the next same call, once', async () => {
  const args = fresh();
  const id = await queue(dev.host, args);
  await hub.cli(['reject', id, '--reason', 'wrong folder']);
  await hub.fails(['approve', id]);
  const result = await dev.host.call(WRITE, args);
  assert.equal(verdictOf({ result }), 'refused');
  assert.match(textOf(result), /wrong folder/);
  assert.notEqual(await queue(dev.host, args), id);
});

describe('who approves', () => {
  test('without --approver is the caller or an admin, and other members see nothing', async () => {
    const args = fresh();
    const id = await queue(dev.host, args);
    assert.equal(await find(id, ops.as), undefined);
    for (const command of ['approve', 'reject']) await hub.fails([command, id], ops.as);
    await hub.cli(['approve', id], dev.as);
    assert.equal(await write(dev.host, args), 'ok');
  });

  test('with --approver is another member of the group: not the caller, and no admin outside it', async () => {
    const rule = await addRule(hub, 'ask', WRITE, '--approver', 'leads');
    const args = fresh();
    assert.match(textOf(await lead.host.call(WRITE, args)), /leads/);
    const id = await queue(lead.host, args);
    const views = await Promise.all([lead.as, undefined, otherLead.as, dev.as].map((as) => find(id, as)));
    assert.deepEqual(
      views.map((view) => view?.mayApprove),
      [false, false, true, undefined],
    );
    assert.deepEqual([views[0].approvers, views[0].rule], [['leads'], rule]);

    assert.match(await hub.fails(['approve', id], lead.as), /own/);
    assert.match(await hub.fails(['approve', id]), /leads/);
    await hub.fails(['approve', id], dev.as);
    assert.equal(await write(lead.host, args), 'pending');
    await hub.cli(['approve', id], otherLead.as);
    assert.equal(await write(lead.host, args), 'ok');
  });

  test('must be in a group of every such rule', async () => {
    await addRule(hub, 'ask', WRITE, '--approver', 'leads', '--approver', 'founders');
    await addRule(hub, 'ask', 'files', '--approver', 'legal');
    const args = fresh();
    const id = await queue(dev.host, args);
    await hub.fails(['approve', id], lead.as);
    await hub.cli(['approve', id], otherLead.as);
    assert.equal(await write(dev.host, args), 'ok');
  });

  test('follows the rules as they are now, so a request or an approval from before counts for nothing', async () => {
    const [approved, asked] = [fresh(), fresh()];
    await hub.cli(['approve', await queue(dev.host, approved)], dev.as);
    const id = await queue(dev.host, asked);
    await addRule(hub, 'ask', WRITE, '--approver', 'leads');
    await hub.run(['approve', id], dev.as);
    for (const args of [approved, asked]) {
      await hub.cli(['approve', await queue(dev.host, args)], lead.as);
      assert.equal(await write(dev.host, args), 'ok');
    }
  });

  test("is not eased by queueing from a client that the approvers' rule does not cover", async () => {
    await addRule(hub, 'ask', WRITE, '--approver', 'leads', '--client', 'ide');
    const [side, args] = [await hub.host('modern', { token: await hub.token('side', '--user', 'dev') }), fresh()];
    await hub.cli(['approve', await queue(side, args)], dev.as);
    assert.equal(await write(dev.host, args), 'pending');
  });

  test('does not limit who rejects: the caller and any admin can', async () => {
    await addRule(hub, 'ask', WRITE, '--approver', 'leads');
    for (const as of [dev.as, undefined, lead.as]) {
      const args = fresh();
      await hub.cli(['reject', await queue(dev.host, args)], as);
      assert.equal(await write(dev.host, args), 'refused');
    }
  });
});
