import { describe, it, type TestContext } from 'vitest';
import { BODY_PREFIX, dueShard, resourceKey } from '../../../functions/store/keys.ts';
import { census } from '../../../functions/sweeper/gauges.ts';
import { runTask } from '../../../functions/worker/run-task.ts';
import {
  alterRecord,
  eventually,
  HASTY,
  itemWith,
  MANUAL,
  startWithManualSweeps,
  storedItem,
} from '../../harness/index.ts';

const hasty = { platforms: { cf: HASTY } };
const LATE_MS = 20_000;
const HOUR_MS = 3_600_000;

/** The broker has accepted a provision, the time for polling it is over, and no execution runs. */
async function pastPollingDeadline(context: TestContext, instanceId: string) {
  const scene = await startWithManualSweeps(context, hasty);
  const { services, broker, platform, recordOf, withoutExecutions } = scene;
  const id = { broker: 'demo', instanceId };
  broker.next('provision', MANUAL);
  await withoutExecutions(() => platform.provision(instanceId));
  const { execution } = await recordOf(instanceId);
  await runTask(services, { task: 'send', run: { format: 1, ...id, execution: execution.name, tasks: 0 } });
  const { work } = await recordOf(instanceId);
  await alterRecord(services, id, { work: { ...work, step: { ...work.step, until: Date.now() } } });
  return scene;
}

describe.concurrent('with no request from the platform, the sweeper', () => {
  it('starts an execution that never started', async (context) => {
    const { expect } = context;
    const { guard, broker, platform, stateOf, sweepAhead, withoutExecutions } = await startWithManualSweeps(
      context,
      hasty,
    );
    expect((await withoutExecutions(() => platform.provision('lost'))).status).toBe(202);
    expect(broker.calls('changing')).toEqual([]);

    expect(await sweepAhead(LATE_MS)).toEqual({ overdue: 1 });

    await eventually(async () => (await stateOf('lost')) === 'ready');
    expect(broker.calls('changing')).toHaveLength(1);
    expect(guard.logs('restart', { instanceId: 'lost' })).toHaveLength(1);
  });

  it('replaces an execution that was stopped by hand, under a new name', async (context) => {
    const { expect } = context;
    const { guard, broker, polling, stateOf, sweepAhead } = await startWithManualSweeps(context);
    await polling('stopped');
    for (const execution of await guard.backstage.executions('stopped')) await guard.backstage.stop(execution);

    // A task that was running when its execution stopped may still win one race with the sweeper.
    await eventually(async () => (await sweepAhead(LATE_MS)).overdue === 1);
    broker.finish('stopped');

    await eventually(async () => {
      expect((await guard.backstage.executions('stopped')).map(({ status }) => status)).toEqual([
        'ABORTED',
        'SUCCEEDED',
      ]);
    });
    expect(await stateOf('stopped')).toBe('ready');
    expect(broker.calls('changing')).toHaveLength(1);
  });

  it('polls once more where the deadline passed while no execution ran', async (context) => {
    const { broker, recordOf, stateOf, sweepAhead } = await pastPollingDeadline(context, 'late');
    broker.finish('late');

    context.expect(await sweepAhead(LATE_MS)).toEqual({ overdue: 1 });

    await eventually(async () => !(await recordOf('late')).work);
    context.expect([await stateOf('late'), broker.holds('late')]).toEqual(['ready', 1]);
  });

  it('ends an operation whose last poll cannot be made', async (context) => {
    const { services, recordOf, sweepAhead } = await pastPollingDeadline(context, 'broken');
    services.vault.open = () => Promise.reject(new Error('The key is gone.'));

    await sweepAhead(LATE_MS);

    await eventually(async () => (await recordOf('broken')).operation.outcome?.reason === 'PollDeadline');
  });

  it('treats the call of a worker that died as silent, and asks before it destroys', async (context) => {
    const { expect } = context;
    const config = { ...hasty, policy: { callTimeout: '8s' } };
    const { guard, services, broker, platform, recordOf, stateOf, sweepAhead } = await startWithManualSweeps(
      context,
      config,
    );
    const { call } = services.brokerClient;
    services.brokerClient.call = async (...args) => {
      const exchange = await call(...args);
      return args[1].method === 'PUT' ? new Promise(() => {}) : exchange;
    };
    await platform.provision('crashed');
    await eventually(() => broker.holds('crashed') === 1);
    for (const execution of await guard.backstage.executions('crashed')) await guard.backstage.stop(execution);

    expect(await sweepAhead(LATE_MS)).toEqual({ overdue: 1 });

    await eventually(async () => (await stateOf('crashed')) === 'ready');
    expect((await recordOf('crashed')).operation?.firstCause?.reason).toBe('Silent');
    expect(broker.calls('changing')).toHaveLength(1);
  });

  it('leaves a slow execution alone, until it has done nothing for minutes', async (context) => {
    const { expect } = context;
    const { broker, platform, stateOf, sweepAhead } = await startWithManualSweeps(context, {
      ...hasty,
      policy: { callTimeout: '1m' },
    });
    const gate = broker.gate('provision');
    await platform.provision('slow');
    await gate.reached;

    expect(await sweepAhead(60_000 + LATE_MS)).toEqual({ overdue: 0 });
    expect(await sweepAhead(300_000)).toEqual({ overdue: 1 });

    // The replaced worker still holds the sending mark, so its verdict counts.
    gate.release();
    await eventually(async () => (await stateOf('slow')) === 'ready');
    expect(broker.calls('changing')).toHaveLength(1);
  });

  it('pages through a backlog, in which no bad record stops another', async (context) => {
    const { expect } = context;
    const { guard, services, broker, platform, sweepAhead, withoutExecutions, gauge } = await startWithManualSweeps(
      context,
      hasty,
    );
    const { table } = services;
    const ids = Array.from({ length: 24 }, (_, index) => `good-${index}`);
    await withoutExecutions(() => Promise.all(ids.map((id) => platform.provision(id))));

    const model = await storedItem(services, { broker: 'demo', instanceId: 'good-0' });
    const spoilt = (instanceId: string, change: object) => ({
      ...itemWith(model, { instanceId, ...change }),
      overdueAt: 1,
    });
    const foreign = { pk: 'foreign', sk: 'foreign' };
    const bad = [
      { ...spoilt('garbage', {}), record: '{"format' },
      { ...spoilt('null', {}), record: 'null' },
      spoilt('later', { format: 3 }),
      spoilt('homeless', { broker: 'retired' }),
      { ...foreign, dueShard: dueShard(foreign), overdueAt: 1 },
    ];
    for (const item of bad) await table.put(item);
    const { queryIndex } = table;
    table.queryIndex = (query) => queryIndex({ ...query, limit: 2 });

    await sweepAhead(LATE_MS);

    await eventually(() => expect(ids.map((id) => broker.holds(id))).toEqual(ids.map(() => 1)));
    expect(broker.calls('changing')).toHaveLength(ids.length);
    expect(Object.fromEntries(guard.logs('error').map(({ instanceId, reason }) => [instanceId, reason]))).toMatchObject(
      {
        garbage: 'SyntaxError',
        later: 'UnknownFormatError',
        homeless: 'UnknownBrokerError',
      },
    );
    // What it can't work on, it leaves as it is, and keeps counting.
    for (const item of bad) expect(item).toMatchObject((await table.get([item]))[0] ?? { deleted: true });
    expect([gauge('Overdue'), gauge('Overdue', 'retired')]).toEqual([ids.length + 3, 1]);
  });

  it('removes the chunks that no record points to, and keeps those in use', async (context) => {
    const { expect } = context;
    const { guard, services, broker, platform, sweepAhead } = await startWithManualSweeps(context, {
      platforms: { cf: { answerWithin: '40s' } },
    });
    const chunks = async () => (await guard.backstage.scan()).filter(({ sk }) => sk?.S?.startsWith(BODY_PREFIX));
    const credentials = { certificate: 'c'.repeat(20_000) };
    broker.next('bind', { apply: true, status: 201, body: { credentials } });
    const binding = await platform.bind(await platform.provision());
    // What a writer leaves that dies before its record points to the body.
    for (const owner of [binding, { instanceId: 'never-claimed' }]) {
      await services.vault.seal(resourceKey({ ...owner, broker: 'demo' }), 'x'.repeat(20_000));
    }

    await sweepAhead(HOUR_MS / 2);
    expect(await chunks()).toHaveLength(3);
    await sweepAhead(2 * HOUR_MS);

    expect(await chunks()).toHaveLength(1);
    expect(await platform.bind(binding)).toMatchObject({ status: 200, json: { credentials } });
    await platform.unbind(binding);
    await eventually(async () => expect(await chunks()).toEqual([]));
  });

  it('reports leaked, held, overdue and open work for each broker', async (context) => {
    const { expect } = context;
    const brokers = {
      demo: { policy: { onDoubt: 'hold' } },
      leaky: { policy: { onDoubt: 'clean-and-fail', cleanFor: '100ms' } },
    };
    const { guard, services, broker, platform, stateOf, polling, sweepAhead, withoutExecutions, gauge } =
      await startWithManualSweeps(context, { ...hasty, brokers });
    await polling('slow');
    broker.always('provision', { status: 500 });
    guard.brokers.leaky?.always('provision', { status: 500 }).always('deprovision', { status: 500 });
    await Promise.all([
      platform.provision('held-1'),
      platform.provision('held-2'),
      guard.client('cf', 'leaky').provision('leak'),
    ]);
    await eventually(async () => {
      const states = await Promise.all([stateOf('held-1'), stateOf('held-2'), stateOf('leak', 'leaky')]);
      expect(states).toEqual(['held', 'held', 'leaked']);
    });

    await withoutExecutions(async () => {
      await platform.provision('lost');
      await sweepAhead(LATE_MS);
    });
    await census(services);

    const gauges = (of: string) => ['Leaked', 'Held', 'Overdue', 'OpenWork'].map((name) => gauge(name, of));
    expect(gauges('demo')).toEqual([undefined, 2, 1, 4]);
    expect(gauges('leaky')).toEqual([1, undefined, undefined, undefined]);
    expect(guard.metric('Sweeps')).toBe(1);
  });
});
