// A legacy server on stdio does not say which call a question belongs to, so the hub has to guess.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { textOf } from './support/hosts.mjs';
import { sharedHub } from './support/hub.mjs';
import { ANSWERS_ALL, filledIn, form } from './support/questions.mjs';
import { ERAS } from './support/revisions.mjs';
import { outlast, waitFor } from './support/wait.mjs';

const hub = sharedHub();

/** A step of `play` that waits until `open` is called. A call of `release` would itself be the newest call. */
function gate(name) {
  const until = join(hub.dir, `${name}.gate`);
  return { step: { until }, open: () => writeFileSync(until, '') };
}

for (const era of ERAS) {
  describe(`the question to a ${era} host`, () => {
    const able = () => hub.host(era, { capabilities: ANSWERS_ALL });

    test('is asked once, and survives a parallel call that returns while it is open', async () => {
      const name = `overtaken-${era}`;
      const server = await hub.addFixture(name);
      const host = await able();
      const [asking, working] = [gate(`${name}-ask`), gate(`${name}-work`)];
      const answer = async () => {
        working.open();
        const { id } = server.calls('play')[1];
        await waitFor('the work to return', () => server.events('finished').some((event) => event.id === id));
        // The hub has read that result once it has read a later one.
        await host.text(`${name}__echo`);
        return filledIn();
      };
      const ask = host.play(`${name}__play`, [asking.step, { ask: { who: form() } }], { answer });
      await server.waitForCall('play');
      const work = host.play(`${name}__play`, [working.step], { answer });
      await server.waitForCall('play', 2);
      asking.open();

      const calls = await Promise.all([ask, work]);
      assert.deepEqual(calls.map(({ answers }) => answers), [{ who: filledIn() }, {}]);
      assert.equal(calls.flatMap(({ questions }) => questions).length, 1);
    });

    test('keeps the timeout from both of two parallel calls that ask', async () => {
      const name = `patient-${era}`;
      const server = await hub.addFixture(name, [], { settings: { timeout: '2s' } });
      const host = await able();
      const asking = gate(name);
      const answer = ({ params }) => outlast(2000).then(() => filledIn(params.message.at(-1)));
      const calls = Promise.all(
        ['a', 'b'].map((text) => host.play(`${name}__play`, [asking.step, { ask: { who: form(text) } }], { answer })),
      );
      await server.waitForCall('play', 2);
      asking.open();
      assert.deepEqual((await calls).map(({ answers }) => answers), [{ who: filledIn('a') }, { who: filledIn('b') }]);
    });

    test("is not refused for a newer call from the same user's host that takes no questions", async () => {
      const name = `shadowed-${era}`;
      const server = await hub.addFixture(name);
      const [host, unable] = [await able(), await hub.host(era)];
      const asking = gate(name);
      const ask = host.play(`${name}__play`, [asking.step, { ask: { who: form() } }]);
      await server.waitForCall('play');
      const newer = unable.sendCall(`${name}__hold`);
      await server.waitForCall('hold');
      asking.open();

      assert.deepEqual((await ask).answers, { who: filledIn() });
      await host.text(`${name}__release`);
      assert.equal(textOf(await newer.result()), 'released');
      assert.deepEqual(newer.all('elicitation/create'), []);
    });
  });
}
