import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it, type TestContext } from 'vitest';
import { sweep } from '../../../functions/sweeper/sweep.ts';
import { runTask } from '../../../functions/worker/run-task.ts';
import { eventually, startGuard, storedRecord, storedState, tempFolder } from '../../harness/index.ts';
import { BROKER_OPERATION, FIXTURES, type Manifest, outlastUs, type Resource } from './fixture/format.ts';

const PATIENCE_MS = 50_000;

async function open(name: string, { onTestFinished }: TestContext) {
  const manifest: Manifest = JSON.parse(readFileSync(join(FIXTURES, name, 'manifest.json'), 'utf8'));
  const dataDir = tempFolder(onTestFinished);
  cpSync(join(FIXTURES, name, 'data'), dataDir, { recursive: true });
  const guard = await startGuard(
    manifest.config,
    { dataDir, sweepEveryMs: false, beforeServing: async ({ config }) => outlastUs(config) },
    onTestFinished,
  );
  const brokers = Object.values(guard.brokers);
  for (const [brokerName, broker] of Object.entries(guard.brokers)) {
    for (const copy of manifest.held[brokerName] ?? []) broker.seed(copy, copy);
    broker.always('any', ({ query }) =>
      query.operation === BROKER_OPERATION ? { status: 200, body: { state: 'succeeded' } } : undefined,
    );
  }
  const idAndState = async (resource: Resource) =>
    `${(await storedRecord(guard.services, resource))?.instanceId} ${await storedState(guard.services, resource)}`;
  const states = () => Promise.all(manifest.resources.map(idAndState));
  const expected = (field: 'state' | 'rests') => manifest.resources.map((each) => `${each.instanceId} ${each[field]}`);
  return { manifest, guard, brokers, states, expected };
}

const names = readdirSync(FIXTURES).filter((name) => name.startsWith('data-folder'));

describe.concurrent.for(names)('the fixture %s', { timeout: 3 * PATIENCE_MS }, (name) => {
  it('gives back its states, replies, fingerprints, catalog and pause, with no broker to ask', async (context) => {
    const { expect } = context;
    const { manifest, guard, brokers, states, expected } = await open(name, context);
    for (const broker of brokers) await broker.close();

    expect(await states()).toEqual(expected('state'));
    for (const resource of manifest.resources.filter(({ put }) => put)) {
      const platform = guard.client('cf', resource.broker);
      const put = (body: object | undefined) =>
        platform[resource.bindingId ? 'bind' : 'provision'](resource, { body: { ...body } });
      const { status, json } = await put(resource.put?.body);
      expect({ status, json }).toEqual({ status: resource.put?.status, json: resource.put?.json });
      if (status === 200) expect((await put({ parameters: { size: 4 } })).status).toBe(409);
    }
    expect((await guard.client('cf', 'holding').poll('held')).json.description).toContain('disk full');
    expect(await guard.platform.catalog()).toMatchObject({
      json: manifest.catalog,
      headers: { 'x-osb-guard-stale': 'true' },
    });
    expect(await guard.services.store.pauseOf(manifest.paused)).toMatchObject({ by: 'operator' });
  });

  it('has task payloads that the worker still takes as its own', async (context) => {
    const { manifest, guard } = await open(name, context);

    // One by one, so that none has to wait for a place at the broker.
    const runs = [];
    for (const payload of manifest.payloads) runs.push(await runTask(guard.services, payload));

    context.expect(runs).not.toEqual([]);
    for (const [index, { next, ...carried }] of runs.entries()) {
      const { broker, instanceId, execution, tasks = 0 } = manifest.payloads[index]?.run ?? {};
      context.expect(carried).toMatchObject({ broker, instanceId, execution, tasks: tasks + 1 });
      context.expect(next, instanceId).not.toBe('replaced');
    }
    context.expect(guard.broker.holds('claimed')).toBe(1);
  });

  it('has its work finished unasked, and then every resource can be deleted', async (context) => {
    const { expect } = context;
    const { manifest, guard, brokers, states, expected } = await open(name, context);

    await eventually(async () => {
      await sweep(guard.services);
      expect(await states()).toEqual(expected('rests'));
    }, PATIENCE_MS);

    expect(guard.brokers[manifest.paused]?.calls('changing')).toEqual([]);
    for (const resource of manifest.resources.filter(({ rests }) => rests === 'ready')) {
      expect(guard.brokers[resource.broker]?.holds(resource), resource.instanceId).toBe(1);
    }
    // Its call was in flight, and the broker did the work: nothing is sent again, and nothing deleted.
    expect(guard.broker.calls('changing', 'marked')).toEqual([]);
    expect(guard.broker.calls('update', 'updating')[0]?.json.parameters).toEqual({
      text: expect.stringMatching(/^(large ){1500}$/),
    });

    await guard.services.store.resume(manifest.paused);
    for (const each of manifest.resources) {
      expect((await guard.client('cf', each.broker).deprovision(each)).status).toBeOneOf([200, 202, 410]);
    }
    await eventually(async () => {
      await sweep(guard.services);
      expect((await states()).filter((state) => !state.endsWith(' deleted'))).toEqual([]);
      expect(brokers.flatMap((broker) => broker.held())).toEqual([]);
    }, PATIENCE_MS);
    expect(guard.logs('error')).toEqual([]);
  });
});
