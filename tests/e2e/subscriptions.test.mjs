// Updates of resources, and changes of the lists of prompts and resources.
import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { sharedHub, startHub } from './support/hub.mjs';
import { signal } from './support/processes.mjs';
import { ERAS, META, PAIRINGS } from './support/revisions.mjs';
import { waitFor } from './support/wait.mjs';

const UPDATED = 'notifications/resources/updated';
const SERVERS = [...ERAS.flatMap((era) => [[era, 'stdio'], [era, 'http']]), ['legacy', 'sse']];
const hub = sharedHub();

const updates = (stream) => stream.all(UPDATED).map(({ params }) => params.uri);
const flagsOf = (name, era) => ['--era', era, '--template', `${name}://doc/{id}`, '--prompt', 'first'];

for (const [serverEra, transport] of SERVERS) {
  describe(`a ${serverEra} server on ${transport}`, () => {
    const name = `${serverEra}-${transport}`;
    let server;
    const settings = { changes: 'accept' };
    before(async () => (server = await hub.addFixture(name, flagsOf(name, serverEra), { transport, settings })));

    for (const era of ERAS) {
      test(`updates a ${era} host, on only what that subscribed to`, async () => {
        const [mine, other] = [`${name}://doc/of-${era}`, `${name}://doc/beside-${era}`];
        const host = await hub.host(era);
        const neighbour = await server.subscribedBy(other, async () => (await hub.host(era)).watch(other));
        const stream = await server.subscribedBy(mine, () => host.watch(mine));
        for (const uri of [other, mine, mine, other]) await host.text(`${name}__touch`, { uri });
        await Promise.all([stream.received(UPDATED, 2), neighbour.received(UPDATED, 2)]);
        assert.deepEqual([updates(stream), updates(neighbour)], [[mine, mine], [other, other]]);
        const ids = new Set(stream.all(UPDATED).map(({ params }) => params._meta?.[`${META}subscriptionId`]));
        assert.deepEqual(ids, new Set([era === 'modern' ? 1 : undefined]));
      });

      test(`announces a new prompt and a new resource to a ${era} host`, async () => {
        const host = await hub.host(era);
        const stream = await host.listen({ notifications: { promptsListChanged: true, resourcesListChanged: true } });
        await host.text(`${name}__grow`, { prompt: era });
        await stream.received('notifications/prompts/list_changed');
        assert.ok((await host.prompts()).some((prompt) => prompt.name === `${name}__${era}`));

        await host.text(`${name}__grow`, { resource: `${name}://doc/new-${era}` });
        await stream.received('notifications/resources/list_changed');
        assert.ok((await host.uris()).includes(`${name}://doc/new-${era}`));
        assert.deepEqual(stream.all('notifications/tools/list_changed'), []);
      });
    }

    test('stays subscribed until the last host leaves', async () => {
      const uri = `${name}://doc/common`;
      const [legacy, modern] = [await hub.host('legacy'), await hub.host('modern')];
      const left = await server.subscribedBy(uri, () => legacy.watch(uri));
      const stream = await modern.watch(uri);
      await legacy.send('resources/unsubscribe', { uri }).result();
      await modern.text(`${name}__touch`, { uri });
      await stream.received(UPDATED);
      assert.deepEqual(updates(left), []);

      stream.close();
      // A legacy server has a set of URIs; a modern one has a stream for each URI.
      const due = () => (serverEra === 'legacy' ? 1 : server.subscriptions(uri));
      await waitFor('the end of the subscription', () => server.subscriptions(uri, 'unsubscribed') === due());
    });
  });
}

describe('a subscription', { concurrency: true }, () => {
  for (const [era, serverEra] of PAIRINGS) {
    test(`of a ${era} host outlasts a crash of a ${serverEra} server`, async () => {
      const name = `crashing-${era}-${serverEra}`;
      const uri = `${name}://doc/1`;
      const server = await hub.addFixture(name, flagsOf(name, serverEra));
      const host = await hub.host(era);
      const stream = await server.subscribedBy(uri, () => host.watch(uri));
      await server.subscribedBy(uri, () => signal(server.pids().at(-1), 'SIGKILL'));
      await host.text(`${name}__touch`, { uri });
      await stream.received(UPDATED);
    });
  }

  for (const serverEra of ERAS) {
    test(`to a ${serverEra} server is kept with a legacy session across kill -9 of the hub`, async (t) => {
      const own = await startHub(t);
      const uri = 'kept://doc/1';
      const server = await own.addFixture('kept', flagsOf('kept', serverEra));
      const host = await own.host('legacy');
      await server.subscribedBy(uri, () => host.watch(uri));
      await own.kill();
      const stream = await server.subscribedBy(uri, async () => {
        await own.up();
        return host.listen();
      });
      await host.text('kept__touch', { uri });
      await stream.received(UPDATED);
    });

    test(`outlasts a restart of a remote ${serverEra} server`, async () => {
      const name = `restarting-${serverEra}`;
      const uri = `${name}://doc/1`;
      const server = await hub.addFixture(name, flagsOf(name, serverEra), { transport: 'http' });
      const host = await hub.host('modern');
      const stream = await server.subscribedBy(uri, () => host.watch(uri));
      await server.subscribedBy(uri, () => {
        server.transport.forgetSessions();
        server.dropConnections();
      });
      await host.text(`${name}__touch`, { uri });
      await stream.received(UPDATED);
    });
  }

  test('that follows an unsubscribe is not undone by a remote server that is slow over that', async () => {
    const uri = 'sluggish://doc/1';
    const server = await hub.addFixture('sluggish', flagsOf('sluggish', 'legacy'), { transport: 'http' });
    server.intercept = (request, response) =>
      request.message?.method === 'resources/unsubscribe' &&
      delay(1000).then(() => server.transport.serve(request, response));
    const host = await hub.host('legacy');
    const stream = await server.subscribedBy(uri, () => host.watch(uri));
    await host.send('resources/unsubscribe', { uri }).result();
    await waitFor('the unsubscribe to arrive', () => server.posts('resources/unsubscribe').length > 0);
    await server.subscribedBy(uri, () => host.send('resources/subscribe', { uri }).result());
    await waitFor('the unsubscribe to be done', () => server.subscriptions(uri, 'unsubscribed') > 0);

    const changes = server.events().filter((entry) => entry.uri === uri);
    assert.deepEqual(changes.map(({ event }) => event), ['subscribed', 'unsubscribed', 'subscribed']);
    await host.text('sluggish__touch', { uri });
    await stream.received(UPDATED);
  });

  test('of several hosts to one URI takes one listen stream of a modern remote server', async () => {
    const uri = 'popular://doc/1';
    const server = await hub.addFixture('popular', flagsOf('popular', 'modern'), { transport: 'http' });
    const hosts = await Promise.all([...ERAS, ...ERAS].map((era) => hub.host(era)));
    const streams = await server.subscribedBy(uri, () => Promise.all(hosts.map((host) => host.watch(uri))));
    await hosts[0].text('popular__touch', { uri });
    await Promise.all(streams.map((stream) => stream.received(UPDATED)));
    assert.equal(server.posts('subscriptions/listen').filter(({ body }) => body.includes(uri)).length, 1);
    assert.deepEqual(streams.map(updates), hosts.map(() => [uri]));
  });

  test('ends with its session', async () => {
    const uri = 'ending://doc/1';
    const server = await hub.addFixture('ending', flagsOf('ending', 'legacy'));
    const host = await hub.host('legacy');
    await server.subscribedBy(uri, () => host.watch(uri));
    await host.http('DELETE').finished();
    assert.equal((await server.waitForMessage('resources/unsubscribe')).params.uri, uri);
  });

  test("is not told of another user's instance", async () => {
    const [uri, marker] = ['personal://doc/1', 'personal://doc/marker'];
    const server = await hub.addFixture('personal', flagsOf('personal', 'legacy'));
    const [mine, theirs] = [await hub.host('modern'), await hub.host('modern', { token: await hub.user('alice') })];
    const stream = await server.subscribedBy(marker, () => mine.watch(uri, marker));
    const theirStream = await server.subscribedBy(uri, () => theirs.watch(uri));
    await theirs.text('personal__touch', { uri });
    await theirStream.received(UPDATED);
    await mine.text('personal__touch', { uri: marker });
    assert.equal((await stream.received(UPDATED)).params.uri, marker);
  });
});

for (const era of ERAS) {
  test(`the official ${era} client gets an update`, async () => {
    const name = `official-${era}`;
    const uri = `${name}://doc/1`;
    const server = await hub.addFixture(name, flagsOf(name, ERAS.find((other) => other !== era)));
    const client = await hub.sdk(era);
    const heard = [];
    client.fallbackNotificationHandler = async ({ method, params }) => method === UPDATED && heard.push(params.uri);
    await server.subscribedBy(uri, () =>
      era === 'legacy' ? client.subscribeResource({ uri }) : client.listen({ resourceSubscriptions: [uri] }),
    );
    // The legacy client opens its stream in the background, so the first update may find none.
    await waitFor(
      'an update',
      async () => (await client.callTool({ name: `${name}__touch`, arguments: { uri } })) && heard[0],
    );
    assert.equal(heard[0], uri);
  });

  test(`a ${era} host hears that an added and a removed server changed every list`, async () => {
    const notifications = { promptsListChanged: true, resourcesListChanged: true };
    const stream = await (await hub.host(era)).listen({ notifications });
    const announced = async (change) => {
      const methods = ['prompts', 'resources'].map((list) => `notifications/${list}/list_changed`);
      const counts = methods.map((method) => stream.all(method).length);
      await change();
      await Promise.all(methods.map((method, index) => stream.received(method, counts[index] + 1)));
    };
    await announced(() => hub.addFixture('passing', ['--prompt', 'brief', '--resource', 'passing://doc/1']));
    await announced(() => hub.cli(['remove', 'passing']));
  });
}
