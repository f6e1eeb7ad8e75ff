import { pollDelayMs, wakeAt } from './due.ts';
import type { Context } from './edit.ts';
import type { Execution, ResourceRecord, Step, Work } from './record.ts';
import { findOperation } from './state.ts';
import { describeCause } from './words.ts';

/** The Task states. A clean-up's have names of their own, so that an execution's graph shows what is being done. */
export type Task =
  | 'lookUp'
  | 'send'
  | 'ask'
  | 'poll'
  | 'fetch'
  | 'checkCreate'
  | 'unbind'
  | 'expire'
  | 'cleanUp'
  | 'askCleanUp'
  | 'pollCleanUp'
  | 'handOver';

/** What a state machine branches on. */
export type Next =
  | Exclude<Task, 'ask' | 'askCleanUp' | 'expire'>
  | Extract<Step, 'hold' | 'awaitClaim' | 'awaitDelete'>
  | 'backOff'
  | 'awaitCall'
  | 'settle'
  | 'settleCleanUp'
  | 'succeeded'
  | 'failed'
  | 'replaced';

export interface Directions {
  next: Next;
  waitSeconds: number;
  /** For a failed execution. Neither holds a broker's text. */
  error?: string;
  cause?: string;
}

export type Fence = Pick<Execution, 'name' | 'operationId'>;

/** A state machine waits in whole seconds, and a task sleeps through what is left if it is no more than this. */
export const NAP_MS = 1000;

export function taskFor({ goal, step }: Work): Task {
  if (step === 'hold' || step === 'awaitClaim' || step === 'awaitDelete') return 'expire';
  if (goal !== 'cleanUp' || step === 'checkCreate') return step;
  return step === 'send' ? 'cleanUp' : step === 'ask' ? 'askCleanUp' : 'pollCleanUp';
}

/** Where an execution goes from here. */
export function directions(record: ResourceRecord, execution: Fence, moment: Context): Directions {
  const { now } = moment;
  const { work } = record;
  if (record.execution?.name !== execution.name || !work) return ending(record, execution);
  const waitMs = Math.max(0, nextLookAt(record, moment) - now);
  return { next: route(record, work, waitMs, now), waitSeconds: waitMs < NAP_MS / 2 ? 0 : Math.round(waitMs / 1000) };
}

/** Another's call may end at any moment, so it is watched like a poll. */
export function nextLookAt(record: ResourceRecord, { now, policy }: Context): number {
  const at = wakeAt(record) ?? now;
  return record.call ? Math.min(at, now + Math.min(pollDelayMs(now - record.call.sentAt, policy), 5000)) : at;
}

function route(record: ResourceRecord, work: Work, waitMs: number, now: number): Next {
  if (record.call) return 'awaitCall';
  const task = taskFor(work);
  switch (task) {
    case 'send':
      if (now < (record.quietUntil ?? 0)) return 'settle';
      return waitMs > 0 ? 'backOff' : 'send';
    case 'lookUp':
    case 'checkCreate':
      return waitMs > NAP_MS ? 'backOff' : task;
    case 'ask':
      return 'settle';
    case 'askCleanUp':
      return 'settleCleanUp';
    case 'expire':
      return work.step === 'hold' || work.step === 'awaitClaim' ? work.step : 'awaitDelete';
    default:
      return task;
  }
}

function ending(record: ResourceRecord, execution: Fence): Directions {
  const operation = execution.operationId === undefined ? undefined : findOperation(record, execution.operationId);
  const outcome = operation?.outcome;
  if (operation && outcome && outcome.state !== 'succeeded') {
    const causes = [operation.firstCause, operation.lastCause, outcome.reason && { reason: outcome.reason }];
    const given = causes.filter((cause) => cause !== undefined);
    const error = (operation.lastCause ?? operation.firstCause)?.reason ?? outcome.reason ?? 'Failed';
    return { next: 'failed', waitSeconds: 0, error, cause: given.map((cause) => describeCause(cause)).join(' ') };
  }
  if (record.execution?.name !== execution.name) return { next: outcome ? 'succeeded' : 'replaced', waitSeconds: 0 };
  if (!record.leak) return { next: 'succeeded', waitSeconds: 0 };
  return { next: 'failed', waitSeconds: 0, error: 'Leaked', cause: describeCause(record.leak) };
}
