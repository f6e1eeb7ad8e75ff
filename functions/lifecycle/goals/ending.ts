import type { Cause, Reason } from '../record/cause.ts';
import type { Context } from '../record/context.ts';
import { addCause, addEvent } from '../record/edit.ts';
import type { EndedOperation, Ending, Failure, Operation } from '../record/operation.ts';
import {
  deleteFailed,
  hasReached,
  hasSucceeded,
  isOwedOutcome,
  isReady,
  latestCause,
  olderJobOf,
  outcomeOf,
} from '../record/queries.ts';
import type { Leftover, ResourceRecord, Running, Status } from '../record/record.ts';
import { withReview } from '../record/review.ts';
import { stepDueAt } from '../record/timing.ts';
import { followUp } from './follow-up.ts';
import { failureStatus } from './stand-in.ts';

/** Writes the running operation's outcome and drops its work. The caller says what becomes of the resource. */
export function endOperation(record: Running, ending: Ending, now: number): ResourceRecord {
  const { request, retrievable, maximumPollingMs, retryUntil, errorsInARow, hints, ...facts } = record.operation;
  const outcome = ending.state === 'succeeded' ? { ...ending, at: now } : { ...ending, ...hints, at: now };
  const operation: EndedOperation = { ...facts, is: 'ended', outcome };
  const cause = ending.reason && { reason: ending.reason };
  const event = { event: 'ended', goal: operation.kind, outcome: ending.state, cause } as const;
  // The broker would not have done this beside a job from before the guard, so that is over.
  const status: Status = olderJobOf(record) && ending.state === 'succeeded' ? { is: 'ready' } : record.status;
  return addEvent({ ...record, status, operation, work: undefined }, event, now);
}

/** A create that does not succeed leaves a failed resource. Any other operation leaves the resource as it was. */
export function endWithFailure(record: Running, failure: Failure, now: number): ResourceRecord {
  const { status, operation } = record;
  const ended = endOperation(record, failure, now);
  if (status.is !== 'unknown' || operation.kind !== 'create') return ended;
  const cleaned: Leftover | undefined = hasReached(record, 'undone') ? { is: 'deletedOnce' } : undefined;
  return { ...ended, status: { is: 'failed', leftover: status.leftover ?? cleaned } };
}

/** The platform has `retryFor` to come back for the end. If it doesn't, some ends matter enough to come up for review. */
export function noteUnheard(ended: ResourceRecord, context: Context): ResourceRecord {
  const { operation } = ended;
  if (!operation) return ended;
  if (!isOwedOutcome(operation)) return noteFailedRepeat(ended, operation, context);
  const at = context.now + context.policy.retryForMs;
  const record = { ...ended, unheardUntil: at };
  if (deleteFailed(record)) return withReview(record, 'deleteUnheard', at);
  return operation.kind === 'create' && hasSucceeded(operation) ? withReview(record, 'createUnheard', at) : record;
}

/** service-catalog sends no DELETE after a 429, so a user who gives up on a restored object leaves its instance behind. */
export function noteFailedRepeat(
  record: ResourceRecord,
  operation: Operation,
  { now, policy }: Context,
): ResourceRecord {
  const putFailed = operation.kind === 'create' && outcomeOf(operation)?.state === 'failed';
  // Korifi keeps a failed object, and sends its DELETE.
  const mayForget = operation.sender.triesAgain !== 'yes';
  return putFailed && mayForget && isReady(record)
    ? withReview(record, 'createUnheard', now + policy.retryForMs)
    : record;
}

export function failWith(record: Running, failure: Failure, context: Context): ResourceRecord {
  const next = followUp(noteUnheard(endWithFailure(record, failure, context.now), context), context);
  // A clean-up between two attempts goes on where it is, or a DELETE that the broker is running would be sent again.
  return record.work?.goal === 'cleanUp' && next.work?.goal === 'cleanUp' ? { ...next, work: record.work } : next;
}

export function fail(record: Running, context: Context, { reason }: { reason?: Reason } = {}): ResourceRecord {
  const { operation } = record;
  // Service Manager goes on deleting after a 5xx, and would stop at a 429 for what only the guard's retry met.
  const met5xx = operation.kind === 'delete' && operation.firstCause?.reason === 'InDoubt';
  const cause = met5xx ? operation.firstCause : latestCause(operation);
  const status = failureStatus(record, operation, cause, reason === 'AnswerDeadline' ? 504 : 502);
  const retryAt = status === 429 ? stepDueAt(record) : undefined;
  return failWith(record, { state: 'failed', status, reason, retryAt }, context);
}

/** The guard's own refusal of an operation that it had begun. */
export function reject(record: Running, cause: Cause, status: number, context: Context): ResourceRecord {
  return failWith(addCause(record, cause), { state: 'rejected', status }, context);
}
