import { givesUp, isController } from '../../config/platform-facts.ts';
import { failureStatus, hidesJob, mayPromise } from '../goals/stand-in.ts';
import { noteEndHeard, noteOutcomeTold, noteUse } from '../goals/unheard.ts';
import { isWaitingToDelete } from '../protection/waits.ts';
import type { Context } from '../record/context.ts';
import { withOperation } from '../record/edit.ts';
import type { EndedOperation, Operation, RunningOperation } from '../record/operation.ts';
import { findOperation, isOwedOutcome, isReady, latestCause } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { answerByOf, stepDueAt } from '../record/timing.ts';
import { type Answer, answerFailure, refuse } from './answer.ts';

/** A request that is open, and watches an operation for its answer. */
export interface Waiter {
  operationId: string;
  /** It began the operation, rather than joined it. */
  first: boolean;
  acceptsIncomplete: boolean;
  since: number;
  answerWithinMs: number;
}

/** The answer, if there is one, may be given only once `record` is stored. `again`: the request starts over. */
export interface WaiterResult {
  record: ResourceRecord;
  answer?: Answer | 'again';
  /** While there is no answer: when there must be one. */
  until?: number;
}

export function answerWaiter(found: ResourceRecord, waiter: Waiter, context: Context): WaiterResult {
  const operation = findOperation(found, waiter.operationId);
  if (!operation || operation.is === 'relayed') return { record: found, answer: refuse('Busy') };
  if (operation.is === 'running') return whileRunning(found, operation, waiter, context.now);
  const heardLate = operation === found.operation && operation.told.is === 'timeout' && !givesUp(operation.sender);
  const record = heardLate ? withOperation(found, { told: { is: 'afterTimeout' } }) : found;
  if (operation.outcome.state === 'succeeded') return afterSuccess(record, operation, waiter, context);
  return afterFailure(record, operation, waiter);
}

function whileRunning(record: ResourceRecord, operation: RunningOperation, waiter: Waiter, now: number): WaiterResult {
  const answerBy = answerByOf(operation);
  const ownDeadline = waiter.since + waiter.answerWithinMs;
  const moved = moveDeadline(record, operation, waiter, now);
  const takes202 = waiter.acceptsIncomplete && operation.pollable && !hidesJob(record, operation);
  const standsIn = takes202 && givesUp(operation.sender) && mayPromise(record, operation);
  const sharedDeadline = standsIn ? operation.startedAt + waiter.answerWithinMs : moved === record && answerBy;
  const until = Math.min(ownDeadline, sharedDeadline || ownDeadline);

  if (takes202 && earns202(record, operation, until, now)) {
    // A 202 to any copy of the request removes the deadline of a copy that could not take one.
    const told = isOwedOutcome(operation) ? record : withOperation(record, { told: { is: 'accepted', at: now } });
    return { record: told, answer: { kind: 'accepted', operationId: operation.id, reply: operation.reply } };
  }
  if (now < until) return { record: moved, until };
  // This write and the worker's exclude each other, so a success that races the deadline is delivered or noted as late.
  const timesOut = operation.told.is === 'nothing' && answerBy !== undefined && answerBy <= ownDeadline;
  return {
    record: timesOut ? withOperation(record, { told: { is: 'timeout', answerBy } }) : record,
    answer: { kind: 'timeout', status: timeoutStatus(record, operation), cause: latestCause(operation) },
  };
}

/** A 202 is the broker's, or the guard's promise to make all further attempts. `until` is when the request must be answered. */
function earns202(record: ResourceRecord, operation: RunningOperation, until: number, now: number): boolean {
  const { acceptedAt, firstCause, errorsInARow, sender } = operation;
  if (acceptedAt !== undefined || isOwedOutcome(operation)) return true;
  // Also for a platform that tries again, or there would be no delete for an operator to see and cancel.
  if (isWaitingToDelete(record)) return true;
  if (!mayPromise(record, operation)) return false;
  if (record.work?.step.is === 'hold') return true;
  if (!givesUp(sender)) return now >= until && (record.call !== undefined || !firstCause);
  // While the broker refuses with errors of its own, the request stays open and may yet get the failure itself.
  return Math.max(now, stepDueAt(record)) >= until || (firstCause !== undefined && errorsInARow === 0);
}

/** A platform that tries again shares a call in flight when it does. Any other is told of a timeout, and mitigates it. */
function timeoutStatus(record: ResourceRecord, operation: Operation): number {
  // service-catalog unbinds after a 504, and it may be the guard that is slow, with an older binding's repeated PUT.
  if (isController(operation.sender)) return 429;
  const cause = record.call || operation.acceptedAt ? ({ reason: 'TimedOut' } as const) : latestCause(operation);
  return failureStatus(record, operation, cause, 504) === 429 ? 429 : 504;
}

/** A repeat moves the deadline on. One that comes right after the first shares its deadline, which saves a write. */
function moveDeadline(record: ResourceRecord, operation: Operation, waiter: Waiter, now: number): ResourceRecord {
  const answerBy = answerByOf(operation);
  const ownDeadline = waiter.since + waiter.answerWithinMs;
  if (answerBy === undefined || now >= ownDeadline || ownDeadline - answerBy < waiter.answerWithinMs / 10)
    return record;
  return withOperation(record, { told: { is: 'nothing', answerBy: ownDeadline } });
}

function afterSuccess(
  record: ResourceRecord,
  operation: EndedOperation,
  waiter: Waiter,
  context: Context,
): WaiterResult {
  const { status } = operation.outcome;
  if (operation.kind !== 'create')
    return { record, answer: { kind: 'success', status, replies: [operation.extra, operation.reply] } };
  // It was deleted between its success and this read.
  if (!isReady(record) || record.creation?.operationId !== operation.id) return { record, answer: refuse('Busy') };
  const answer: Answer = { kind: 'success', status: waiter.first ? status : 200, replies: [record.creation.reply] };
  return { record: noteUse(record, context), answer };
}

function afterFailure(record: ResourceRecord, operation: EndedOperation, waiter: Waiter): WaiterResult {
  const { outcome } = operation;
  const rejected = outcome.state === 'rejected';
  // The broker may have minded only the other request's `accepts_incomplete`.
  const owedToThis = operation.kind === 'delete' && isOwedOutcome(operation);
  if (rejected && operation.acceptsIncomplete !== waiter.acceptsIncomplete && !owedToThis)
    return { record, answer: 'again' };
  const answer = answerFailure(record, operation, waiter.acceptsIncomplete && !rejected);
  // A copy of a DELETE that gets the failure itself tells the platform as much as a poll would.
  const heard = answer.kind === 'failure' && operation.kind === 'delete' && operation.id === record.operation?.id;
  return { record: heard ? noteOutcomeTold(noteEndHeard(record)) : record, answer };
}
