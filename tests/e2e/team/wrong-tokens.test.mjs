// Repeated wrong tokens. A busy machine only lengthens a delay, so each delay is checked from below.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { CODES, newTeamHub } from './support/team.mjs';

const WRONG = `mcphub_${'0'.repeat(64)}`;
const PING = ['mcphub.v1.HubService/Ping', Buffer.alloc(0)];

test('after ten wrong tokens on either listener further ones are answered late, and no other request is', async (t) => {
  const hub = await newTeamHub(t).up();
  const [right, admin] = [await hub.member('dev'), hub.remoteAdmin(t)];
  const overGrpc = async (token) => (await admin.send(...PING, token)).code === CODES.unauthenticated;
  const overHttp = async (token) =>
    (await (await hub.host('modern', { token })).send('tools/list').finished()).status === 401;

  for (let round = 0; round < 5; round++) assert.ok((await overHttp(WRONG)) && (await overGrpc(WRONG)));
  for (const [step, delay] of [100, 200, 400, 800, 1600].entries()) {
    const start = performance.now();
    assert.ok(await (step % 2 ? overHttp : overGrpc)(WRONG));
    assert.ok(performance.now() - start >= delay, `wrong token ${11 + step} was answered within ${delay}ms`);
  }

  const order = [];
  const late = [overHttp, overGrpc].map((over) => over(WRONG).then(() => order.push('wrong')));
  for (const over of [overHttp, overGrpc]) order.push(await over(right), await over(undefined));
  await Promise.all(late);
  assert.deepEqual(order, [false, true, false, true, 'wrong', 'wrong']);
});
