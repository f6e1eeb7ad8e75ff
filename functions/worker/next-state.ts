import { type Next, ROUTES, type Route, type Task } from '../../state-machines/steps.ts';
import {
  type Context,
  describeCause,
  type EndedOperation,
  type Execution,
  findOperation,
  isSettling,
  leakOf,
  nextReadAt,
  type ResourceRecord,
  stepAhead,
  type Work,
} from '../lifecycle/index.ts';
import type { NextState } from '../shared/executions.ts';

type Fence = Pick<Execution, 'name' | 'operationId'>;

/** A state machine waits in whole seconds, and a task sleeps through what is left if it is no more than this. */
export const MAX_SLEEP_MS = 1000;

/** A state machine is not deleted until each of its executions has moved, so `cdk destroy` waits this long at most. */
export const MAX_WAIT_MS = 600_000;

export function taskFor(work: Work): Task {
  return routeOf(work).task;
}

/** Where an execution goes from here, and how long it waits first. */
export function nextState(record: ResourceRecord, execution: Fence, context: Context): NextState {
  const { now } = context;
  const { work } = record;
  if (record.execution?.name !== execution.name || !work) return lastState(record, execution);
  const { queued } = routeOf(work);
  // A task's timeout can't be 0.
  if (work.step.is === 'queue' && queued)
    return { next: queued, waitSeconds: Math.max(1, Math.ceil(Math.min(work.step.lookAt - now, MAX_WAIT_MS) / 1000)) };
  const waitMs = Math.max(0, Math.min(nextReadAt(record, context) - now, MAX_WAIT_MS));
  return {
    next: nextFor(record, work, waitMs, now),
    waitSeconds: waitMs < MAX_SLEEP_MS / 2 ? 0 : Math.round(waitMs / 1000),
  };
}

function routeOf({ goal, step }: Work): Route {
  return (ROUTES[goal] as Record<Work['step']['is'], Route>)[stepAhead(step).is];
}

function nextFor(record: ResourceRecord, work: Work, waitMs: number, now: number): Next {
  if (record.call) return 'awaitCall';
  const { task, due, waiting } = routeOf(work);
  if (task !== 'send') return waitMs > MAX_SLEEP_MS ? waiting : due;
  // Any wait before an attempt shows in the graph, under its reason.
  if (isSettling(record, now)) return 'settle';
  return waitMs > 0 ? waiting : due;
}

function lastState(record: ResourceRecord, execution: Fence): NextState {
  const operation = execution.operationId === undefined ? undefined : findOperation(record, execution.operationId);
  if (operation?.is === 'ended' && operation.outcome.state !== 'succeeded') return failed(operation);
  if (record.execution?.name !== execution.name)
    return { next: operation?.is === 'ended' ? 'succeeded' : 'replaced', waitSeconds: 0 };
  const leak = leakOf(record);
  if (!leak) return { next: 'succeeded', waitSeconds: 0 };
  return { next: 'failed', waitSeconds: 0, error: 'Leaked', cause: describeCause(leak) };
}

function failed({ firstCause, lastCause, outcome: { reason } }: EndedOperation): NextState {
  const causes = [firstCause, lastCause, reason && { reason }].filter((cause) => cause !== undefined);
  const error = (lastCause ?? firstCause)?.reason ?? reason ?? 'Failed';
  return { next: 'failed', waitSeconds: 0, error, cause: causes.map((cause) => describeCause(cause)).join(' ') };
}
