import { readdirSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { checkRecord } from '../../../functions/lifecycle/index.ts';
import { batchesOf } from '../../../functions/support/batches.ts';
import { sweep } from '../../../functions/sweeper/sweep.ts';
import { eventually } from '../../harness/index.ts';
import { ENDS, type End } from './fixture/ends.ts';
import { FIXTURES, type Resource } from './fixture/format.ts';
import { open } from './fixture/open.ts';

const PATIENCE_MS = 150_000;
/** A survey reads the whole table, and takes the CPU from the work that it waits for. */
const SURVEY_EVERY_MS = 1000;

const names = readdirSync(FIXTURES).filter((name) => name.startsWith('data-folder'));

describe.for(names)('the fixture %s', { timeout: 3 * PATIENCE_MS }, (name) => {
  it('gives back its states, replies, fingerprints, catalog and pause, with no broker to ask', async () => {
    const { manifest, guard, cli, platformOf, survey } = await open(name);
    for (const broker of Object.values(guard.brokers)) await broker.close();

    expect(await survey((_, { state }) => state)).toEqual(
      Object.fromEntries(
        manifest.resources.map(({ instanceId, state }) => [instanceId, ENDS[name]?.[instanceId]?.opens ?? state]),
      ),
    );
    for await (const record of guard.services.store.everyRecord()) checkRecord(record);
    for (const resource of manifest.resources.filter(({ put }) => put)) {
      const put = (body: object | undefined) =>
        platformOf(resource)[resource.bindingId ? 'bind' : 'provision'](resource, { body: { ...body } });
      const { status, json } = await put(resource.put?.body);
      expect({ status, json }).toEqual({ status: resource.put?.status, json: resource.put?.json });
      if (status === 200) expect((await put({ parameters: { size: 4 } })).status).toBe(409);
    }
    const held = manifest.resources.find(({ instanceId }) => instanceId === 'held') as Resource;
    expect((await platformOf(held).poll(held)).json.description).toContain('disk full');
    expect(await platformOf(held).catalog()).toMatchObject({
      json: manifest.catalog,
      headers: { 'x-osb-guard-stale': 'true' },
    });
    expect(await cli('status', '--broker', manifest.paused)).toMatchObject([{ paused: true }]);
  });

  // Every execution of the release that wrote it has ended.
  it('has its work restarted by the sweeper and finished, and then every resource can be deleted', async () => {
    const { manifest, guard, cli, brokerOf, platformOf, survey } = await open(name);
    const standing = (resource: Resource, { state = 'unlisted', next, review }) =>
      [state, next?.step, review?.reason, `holds ${brokerOf(resource).holds(resource)}`].filter(Boolean).join(', ');
    const sent = (resource: Resource) =>
      brokerOf(resource)
        .calls('changing', resource)
        .map(({ method }) => method)
        .filter((method, index, all) => method !== 'DELETE' || all[index - 1] !== method)
        .join(' ');
    const ends = <Value>(pick: (end: End) => Value) =>
      Object.fromEntries(Object.entries(ENDS[name] ?? {}).map(([id, end]) => [id, pick(end)]));
    const comesTo = (expected: object, look: Parameters<typeof survey>[0]) =>
      eventually(
        async () => {
          await sweep(guard.services);
          expect(await survey(look)).toEqual(expected);
        },
        PATIENCE_MS,
        SURVEY_EVERY_MS,
      );

    await comesTo(
      ends(({ rests }) => rests),
      standing,
    );
    expect(await survey((each) => sent(each) || undefined)).toEqual(ends((end) => end.sent));
    expect(guard.broker.calls('update', 'updating')[0]?.json.parameters).toEqual({
      text: expect.stringMatching(/^(large ){1500}$/),
    });

    const polled = {};
    for (const { operation, ...each } of manifest.resources.filter(({ operation }) => operation)) {
      const { status, json } = await platformOf(each).poll(each, { query: { operation } });
      polled[each.instanceId] = json.state ?? String(status);
    }
    expect(polled).toEqual(ends((end) => end.polled));

    await cli('resume', '--broker', manifest.paused);
    await comesTo(
      ends(({ resumed }) => resumed),
      (each, listed) => (each.broker === manifest.paused ? standing(each, listed) : undefined),
    );

    for (const batch of batchesOf(manifest.resources, 4))
      await Promise.all(batch.map((each) => platformOf(each).deprovision(each)));
    await comesTo(
      ends(({ left = 'deleted, holds 0' }) => left),
      standing,
    );
    // The instances of the bindings, and the bindings of the instances.
    const others = ({ instanceId }) => !ENDS[name]?.[instanceId]?.left;
    await eventually(() =>
      expect(Object.values(guard.brokers).flatMap((broker) => broker.held().filter(others))).toEqual([]),
    );
    expect(guard.logs('error')).toEqual([]);
  });
});

it('the fixture data-folder-2 gives back its history, filed or not, and its queue', async () => {
  const { guard, cli } = await open('data-folder-2');
  const refusals = async () =>
    (await cli('history', '--broker', 'usual'))
      .filter(({ cause }) => cause === 'Broker answered 400 (not like that).')
      .map(({ instanceId }) => instanceId);

  expect(await cli('status', '--broker', 'narrow')).toMatchObject([
    { places: { operations: { taken: 1 } }, queue: { length: 2 } },
  ]);
  expect(await refusals()).toEqual(['filed', 'rejected', 'changed-by-platform']);
  await sweep(guard.services);
  expect(await refusals()).toEqual(['filed', 'rejected', 'changed-by-platform']);
});
