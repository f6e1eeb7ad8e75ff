import { describe, it } from 'vitest';
import type { Run } from '../../../functions/shared/executions.ts';
import { runTask } from '../../../functions/worker/run-task.ts';
import type { Task } from '../../../state-machines/steps.ts';
import { eventually, HASTY, startWithManualSweeps } from '../../harness/index.ts';

const hasty = { platforms: { cf: HASTY } };

const TASKS = Object.keys({
  lookUp: true,
  send: true,
  ask: true,
  poll: true,
  fetch: true,
  checkCreate: true,
  unbind: true,
  expire: true,
  cleanUp: true,
  askCleanUp: true,
  pollCleanUp: true,
  handOver: true,
} satisfies Record<Task, true>) as Task[];

/** The input of the execution that a stored record names. */
function runOf({ broker, instanceId, execution }): Run {
  return { format: 1, broker, instanceId, execution: execution.name, operationId: execution.operationId, tasks: 0 };
}

describe.concurrent('a task', () => {
  it('of a replaced execution neither sends nor writes', async (context) => {
    const { expect } = context;
    const { services, broker, platform, recordOf, sweepAhead, withoutExecutions } = await startWithManualSweeps(
      context,
      hasty,
    );
    await withoutExecutions(() => platform.provision('instance'));
    const run = runOf(await recordOf('instance'));
    await withoutExecutions(() => sweepAhead(20_000));
    const before = await recordOf('instance');

    for (const task of TASKS) expect((await runTask(services, { task, run })).next).toBe('replaced');

    expect(await recordOf('instance')).toEqual(before);
    expect(broker.calls('any', 'instance')).toEqual([]);
  });

  it('of a redriven clean-up does not delete the next life of its id', async (context) => {
    const { expect } = context;
    const config = { policy: { onDoubt: 'clean-and-fail' }, platforms: { cf: { answerWithin: '40s' } } };
    const { services, broker, platform, recordOf, stateOf } = await startWithManualSweeps(context, config);
    broker.next('provision', { apply: true, status: 500 });
    await platform.provision('instance');
    await eventually(async () => (await stateOf('instance')) === 'failed');
    const run = runOf(await recordOf('instance'));
    expect((await platform.provision('instance', { body: { parameters: { life: 2 } } })).status).toBe(201);
    const before = [await recordOf('instance'), broker.calls().length];

    for (const task of TASKS) expect((await runTask(services, { task, run })).next).toBe('failed');

    expect([await recordOf('instance'), broker.calls().length]).toEqual(before);
    expect(broker.holds('instance')).toBe(1);
  });

  it('that is delivered many times at once makes one call', async (context) => {
    const { services, broker, platform, recordOf, stateOf, withoutExecutions } = await startWithManualSweeps(
      context,
      hasty,
    );
    await withoutExecutions(() => platform.provision('instance'));
    const run = runOf(await recordOf('instance'));

    await Promise.all(Array.from({ length: 8 }, () => runTask(services, { task: 'send', run })));

    context.expect(await stateOf('instance')).toBe('ready');
    context.expect(broker.calls('changing')).toHaveLength(1);
  });

  it('refuses a payload of an unknown format, and leaves the work to an execution that can read it', async (context) => {
    const { expect } = context;
    const { services, broker, platform, recordOf, withoutExecutions } = await startWithManualSweeps(context, hasty);
    await withoutExecutions(() => platform.provision('instance'));
    const before = await recordOf('instance');

    for (const format of [2, undefined]) {
      const run = { ...runOf(before), format: format as 1 };
      await expect(runTask(services, { task: 'send', run })).rejects.toMatchObject({ name: 'UnknownFormatError' });
    }

    expect(await recordOf('instance')).toEqual(before);
    expect(broker.calls('changing')).toEqual([]);
  });
});

it('hands over to a fresh execution before its history is full', async (context) => {
  const { expect } = context;
  const { guard, services, broker, platform, recordOf, withoutExecutions } = await startWithManualSweeps(
    context,
    hasty,
  );
  broker.next('provision', { async: { durationMs: 'manual' } });
  const accepted = await withoutExecutions(() => platform.provision('long'));
  const record = await recordOf('long');
  const tasks = 1497;

  await services.executions.start(record.execution, { ...runOf(record), tasks });
  await eventually(async () => (await guard.backstage.executions('long')).length === 2);
  broker.finish('long');

  expect((await platform.pollUntilDone(accepted)).json.state).toBe('succeeded');
  const [first, second] = await guard.backstage.executions('long');
  expect(first?.status).toBe('SUCCEEDED');
  expect(first?.states.slice(-3)).toEqual(['HandOver', 'Resume', 'Replaced']);
  expect(JSON.parse(second?.input ?? '').tasks).toBe(0);
  expect(broker.calls('changing')).toHaveLength(1);
  // Had it really run that many tasks, at the rate of these last ones, it would still have been within the limit.
  const ran = first?.history.filter(({ type }) => type === 'TaskStateEntered').length ?? 0;
  expect(((first?.history.length ?? Number.NaN) / ran) * (tasks + ran)).toBeLessThan(25_000);
});
