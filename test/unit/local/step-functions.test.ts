import { setTimeout } from 'node:timers/promises';
import {
  DescribeExecutionCommand,
  type DescribeExecutionOutput,
  ExecutionAlreadyExists,
  ExecutionDoesNotExist,
  GetExecutionHistoryCommand,
  type HistoryEvent,
  InvalidExecutionInput,
  InvalidName,
  ListExecutionsCommand,
  paginateGetExecutionHistory,
  paginateListExecutions,
  SFNClient,
  StartExecutionCommand,
  StateMachineDoesNotExist,
  StopExecutionCommand,
} from '@aws-sdk/client-sfn';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { clientOptions } from '../../../local/aws-account.ts';
import { startStepFunctions } from '../../../local/step-functions/endpoint.ts';
import type { Worker } from '../../../local/step-functions/execution.ts';
import { Executions, type Retention } from '../../../local/step-functions/executions.ts';
import { buildMachine, WORKER_ARN } from '../../../local/step-functions/machine.ts';
import { eventually } from '../../harness/eventually.ts';

/** Works, and then does as the worker said: ends, fails, or waits and works again. */
const machine = buildMachine(
  'loop',
  JSON.stringify({
    StartAt: 'Work',
    States: {
      Work: {
        Type: 'Task',
        // biome-ignore lint/suspicious/noTemplateCurlyInString: CloudFormation's placeholder
        Resource: '${WorkerArn}',
        Parameters: { 'input.$': '$$.Execution.Input', 'execution.$': '$$.Execution.Name' },
        Retry: [{ ErrorEquals: ['Transient'], IntervalSeconds: 3600 }],
        Next: 'Decide',
      },
      Decide: {
        Type: 'Choice',
        Choices: [
          { Variable: '$.next', StringEquals: 'wait', Next: 'Pause' },
          { Variable: '$.next', StringEquals: 'fail', Next: 'Failed' },
        ],
        Default: 'Done',
      },
      Pause: { Type: 'Wait', SecondsPath: '$.seconds', Next: 'Work' },
      Failed: { Type: 'Fail', ErrorPath: '$.error', CausePath: '$.cause' },
      Done: { Type: 'Succeed' },
    },
  }),
);

const done: Worker = async () => ({ next: 'done' });
const waiting: Worker = async () => ({ next: 'wait', seconds: 3600 });
const arnOf = (name: string): string => `arn:aws:states:us-east-1:000000000000:execution:loop:${name}`;

function looping(times: number): Worker {
  let calls = 0;
  return async () => ({ next: ++calls < times ? 'wait' : 'done', seconds: 0 });
}

async function endpoint(worker: Worker, retention?: Partial<Retention>) {
  const server = await startStepFunctions([machine], worker, retention);
  const client = new SFNClient(clientOptions(server.endpoint));
  onTestFinished(() => server.close());
  const describe = (name: string) => client.send(new DescribeExecutionCommand({ executionArn: arnOf(name) }));
  return {
    client,
    describe,
    start: (name: string, input = '{}', stateMachineArn = machine.arn) =>
      client.send(new StartExecutionCommand({ stateMachineArn, name, input })),
    async ended(name: string): Promise<DescribeExecutionOutput> {
      await eventually(async () => (await describe(name)).status !== 'RUNNING');
      return describe(name);
    },
    async history(name: string, pageSize = 1000, reverseOrder = false): Promise<HistoryEvent[]> {
      const events: HistoryEvent[] = [];
      const input = { executionArn: arnOf(name), reverseOrder };
      for await (const page of paginateGetExecutionHistory({ client, pageSize }, input)) {
        expect(page.events?.length).toBeLessThanOrEqual(pageSize);
        events.push(...(page.events ?? []));
      }
      return events;
    },
  };
}

describe('StartExecution', () => {
  it('runs the machine with its input and context', async () => {
    const worker = vi.fn(done);
    const sfn = await endpoint(worker);

    expect((await sfn.start('a', '{"id":1}')).executionArn).toBe(arnOf('a'));

    expect(await sfn.ended('a')).toMatchObject({ status: 'SUCCEEDED', input: '{"id":1}', output: '{"next":"done"}' });
    expect(worker.mock.calls).toEqual([[{ input: { id: 1 }, execution: 'a' }]]);
  });

  it('takes a repeat of a running execution, and refuses any other use of its name', async () => {
    const worker = vi.fn(waiting);
    const sfn = await endpoint(worker);
    const first = await sfn.start('a');

    expect((await sfn.start('a')).startDate).toEqual(first.startDate);
    await expect(sfn.start('a', '{"other":1}')).rejects.toThrow(ExecutionAlreadyExists);
    await sfn.client.send(new StopExecutionCommand({ executionArn: first.executionArn }));
    await expect(sfn.start('a')).rejects.toThrow(ExecutionAlreadyExists);
    expect(worker).toHaveBeenCalledTimes(1);
  });

  it('refuses what AWS refuses', async () => {
    const sfn = await endpoint(done);
    for (const name of ['', 'a b', 'a:b', 'a/b', 'x'.repeat(81)]) {
      await expect(sfn.start(name)).rejects.toThrow(InvalidName);
    }
    await expect(sfn.start('a', '{')).rejects.toThrow(InvalidExecutionInput);
    await expect(sfn.start('a', '{}', `${machine.arn}-2`)).rejects.toThrow(StateMachineDoesNotExist);
    await expect(sfn.describe('a')).rejects.toThrow(ExecutionDoesNotExist);
  });
});

describe('a failed execution', () => {
  it("has its Fail state's error and cause", async () => {
    const sfn = await endpoint(async () => ({ next: 'fail', error: 'Rejected', cause: 'HTTP 400' }));
    await sfn.start('a');

    expect(await sfn.ended('a')).toMatchObject({ status: 'FAILED', error: 'Rejected', cause: 'HTTP 400' });
    expect((await sfn.history('a')).slice(-2)).toMatchObject([
      { type: 'FailStateEntered' },
      { type: 'ExecutionFailed', executionFailedEventDetails: { error: 'Rejected', cause: 'HTTP 400' } },
    ]);
  });

  it("describes a worker's error as Lambda does", async () => {
    const sfn = await endpoint(() => Promise.reject(new RangeError('too far')));
    await sfn.start('a');

    const { error, cause = '' } = await sfn.ended('a');
    expect([error, JSON.parse(cause)]).toEqual(['RangeError', { errorType: 'RangeError', errorMessage: 'too far' }]);
    expect((await sfn.history('a')).at(-2)?.lambdaFunctionFailedEventDetails).toEqual({ error, cause });
  });

  it('ends at 25,000 events', async () => {
    const sfn = await endpoint(looping(Infinity));
    await sfn.start('a');

    expect(await sfn.ended('a')).toMatchObject({ status: 'FAILED', error: 'States.Runtime' });
    expect((await sfn.history('a')).at(-1)?.id).toBeGreaterThanOrEqual(25_000);
  });
});

describe('GetExecutionHistory', () => {
  it("gives AWS's events in AWS's order", async () => {
    const sfn = await endpoint(done);
    await sfn.start('a');
    await sfn.ended('a');

    const output = '{"next":"done"}';
    expect(await sfn.history('a')).toMatchObject([
      { id: 1, type: 'ExecutionStarted', timestamp: expect.any(Date), executionStartedEventDetails: { input: '{}' } },
      { id: 2, previousEventId: 1, type: 'TaskStateEntered', stateEnteredEventDetails: { name: 'Work', input: '{}' } },
      { type: 'LambdaFunctionScheduled', lambdaFunctionScheduledEventDetails: { resource: WORKER_ARN } },
      { type: 'LambdaFunctionStarted' },
      { type: 'LambdaFunctionSucceeded', lambdaFunctionSucceededEventDetails: { output } },
      { type: 'TaskStateExited', stateExitedEventDetails: { name: 'Work', output } },
      { type: 'ChoiceStateEntered' },
      { type: 'ChoiceStateExited' },
      { type: 'SucceedStateEntered' },
      { type: 'SucceedStateExited' },
      { id: 11, type: 'ExecutionSucceeded', executionSucceededEventDetails: { output } },
    ]);
  });

  it('pages in both directions, and can leave the data out', async () => {
    const sfn = await endpoint(looping(3));
    await sfn.start('a');
    await sfn.ended('a');
    const all = await sfn.history('a');

    expect(await sfn.history('a', 4)).toEqual(all);
    expect(await sfn.history('a', 4, true)).toEqual(all.toReversed());
    const bare = new GetExecutionHistoryCommand({ executionArn: arnOf('a'), includeExecutionData: false });
    expect((await sfn.client.send(bare)).events?.[1]?.stateEnteredEventDetails).toEqual({ name: 'Work' });
  });

  it('keeps the first event and the latest ones of a long execution', async () => {
    const sfn = await endpoint(looping(500));
    await sfn.start('a');
    await sfn.ended('a');

    const ids = (await sfn.history('a')).map(({ id }) => id);
    expect(ids.length).toBeLessThan(250);
    expect([ids[0], ...ids.slice(-2)]).toEqual([1, 4501, 4502]);
  });
});

describe('StopExecution', () => {
  it('drops the result of a task in flight, and runs no other', async () => {
    let finish = (_result: object): void => {};
    const worker = vi.fn(() => new Promise((resolve) => (finish = resolve)));
    const sfn = await endpoint(worker);
    const { executionArn } = await sfn.start('a');
    await eventually(() => expect(worker).toHaveBeenCalled());

    await sfn.client.send(new StopExecutionCommand({ executionArn, error: 'ByHand' }));
    finish({ next: 'wait', seconds: 0 });

    expect(await sfn.ended('a')).toMatchObject({ status: 'ABORTED', error: 'ByHand' });
    expect((await sfn.history('a')).slice(-2)).toMatchObject([
      { type: 'LambdaFunctionStarted' },
      { type: 'ExecutionAborted' },
    ]);
    expect(worker).toHaveBeenCalledTimes(1);
  });

  it.each<[string, Worker]>([
    ['a Wait', waiting],
    ['a Retry', () => Promise.reject(Object.assign(new Error(), { name: 'Transient' }))],
    ['a task', () => new Promise(() => {})],
  ])('frees the timer of %s', async (_, behaviour) => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const worker = vi.fn(behaviour);
    const execution = new Executions([machine], worker).start(machine.arn, 'a', '{}');
    await eventually(() => worker.mock.calls.length === 1 && vi.getTimerCount() === 1);

    execution.stop();
    await setTimeout(20);

    expect(vi.getTimerCount()).toBe(0);
    expect(worker).toHaveBeenCalledTimes(1);
  });
});

describe('ListExecutions', () => {
  it('pages from the newest, and filters by status', async () => {
    const sfn = await endpoint(waiting);
    for (const name of ['a', 'b', 'c']) await sfn.start(name);
    await sfn.client.send(new StopExecutionCommand({ executionArn: arnOf('b') }));

    const pages = [];
    const input = { stateMachineArn: machine.arn };
    for await (const page of paginateListExecutions({ client: sfn.client, pageSize: 2 }, input)) {
      pages.push(page.executions?.map(({ name }) => name));
    }
    expect(pages).toEqual([['c', 'b'], ['a']]);
    const running = new ListExecutionsCommand({ stateMachineArn: machine.arn, statusFilter: 'RUNNING' });
    expect((await sfn.client.send(running)).executions).toMatchObject([{ name: 'c' }, { name: 'a' }]);
  });

  it('forgets the oldest finished executions, and no running one', async () => {
    const sfn = await endpoint(waiting, { finished: 2 });
    for (const name of ['open', 'a', 'b', 'c']) await sfn.start(name);
    for (const name of ['a', 'b', 'c']) await sfn.client.send(new StopExecutionCommand({ executionArn: arnOf(name) }));

    const { executions } = await sfn.client.send(new ListExecutionsCommand({ stateMachineArn: machine.arn }));
    expect(executions?.map(({ name }) => name)).toEqual(['c', 'b', 'open']);
  });
});
