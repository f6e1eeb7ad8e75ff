import { noteTold, noteUse } from '../goals/unheard.ts';
import type { Context } from '../record/context.ts';
import { withOperation } from '../record/edit.ts';
import type { EndedOperation, Operation, RunningOperation } from '../record/operation.ts';
import { findOperation, isOwedOutcome, isReady } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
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

export function answerWaiter(record: ResourceRecord, waiter: Waiter, context: Context): WaiterResult {
  const operation = findOperation(record, waiter.operationId);
  if (!operation) return { record, answer: refuse('Busy') };
  if (operation.is === 'running') return whileRunning(record, operation, waiter, context.now);
  if (operation.outcome.state === 'succeeded') return afterSuccess(record, operation, waiter, context);
  return afterFailure(record, operation, waiter, context);
}

function whileRunning(record: ResourceRecord, operation: RunningOperation, waiter: Waiter, now: number): WaiterResult {
  const answerBy = answerByOf(operation);
  const ownDeadline = waiter.since + waiter.answerWithinMs;

  if (waiter.acceptsIncomplete && operation.pollable) {
    const until = Math.min(ownDeadline, operation.startedAt + waiter.answerWithinMs);
    if (!earns202(record, operation) && now < until)
      return { record: moveDeadline(record, operation, waiter, now), until };
    // A 202 to any copy of the request removes the deadline of a copy that could not take one.
    const told = isOwedOutcome(operation) ? record : withOperation(record, { told: { is: 'accepted', at: now } });
    return { record: told, answer: { kind: 'accepted', operationId: operation.id, reply: operation.reply } };
  }

  const moved = moveDeadline(record, operation, waiter, now);
  const until = moved === record ? Math.min(ownDeadline, answerBy ?? ownDeadline) : ownDeadline;
  if (now < until) return { record: moved, until };
  // This write and the worker's exclude each other, so a success that races the deadline is delivered or unclaimed.
  const timesOut = operation.told.is === 'nothing' && answerBy !== undefined && answerBy <= ownDeadline;
  return {
    record: timesOut ? withOperation(record, { told: { is: 'timeout', answerBy } }) : record,
    answer: { kind: 'timeout', cause: operation.lastCause ?? operation.firstCause },
  };
}

/**
 * Platforms retry a 5xx by themselves, but take a polled `failed` as final. So while the broker is refusing with errors
 * of its own, the request stays open, and may yet get the failure itself.
 */
function earns202({ work }: ResourceRecord, operation: RunningOperation): boolean {
  if (operation.acceptedAt !== undefined || isOwedOutcome(operation) || work?.step.is === 'hold') return true;
  return operation.firstCause !== undefined && !operation.errorsInARow;
}

/** A repeat moves the deadline on. One that comes right after the first shares its deadline, which saves a write. */
function moveDeadline(record: ResourceRecord, operation: Operation, waiter: Waiter, now: number): ResourceRecord {
  const answerBy = answerByOf(operation);
  const ownDeadline = waiter.since + waiter.answerWithinMs;
  if (answerBy === undefined || now >= ownDeadline || ownDeadline - answerBy < waiter.answerWithinMs / 10)
    return record;
  return withOperation(record, { told: { is: 'nothing', answerBy: ownDeadline } });
}

function answerByOf({ told }: Operation): number | undefined {
  return told.is === 'nothing' || told.is === 'timeout' ? told.answerBy : undefined;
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

function afterFailure(
  record: ResourceRecord,
  operation: EndedOperation,
  waiter: Waiter,
  context: Context,
): WaiterResult {
  const { outcome } = operation;
  if (outcome.state === 'rejected') {
    // The broker may have minded only the other request's `accepts_incomplete`.
    const owedToThis = operation.kind === 'delete' && isOwedOutcome(operation);
    if (operation.acceptsIncomplete !== waiter.acceptsIncomplete && !owedToThis) return { record, answer: 'again' };
    return {
      record: heardFailure(record, operation, context),
      answer: { kind: 'failure', status: outcome.status, operation },
    };
  }
  const answer = answerFailure(operation, waiter.acceptsIncomplete);
  const timedOut = answer.kind === 'failure' && outcome.reason === 'AnswerDeadline';
  return {
    record: answer.kind === 'accepted' ? record : heardFailure(record, operation, context),
    answer: timedOut ? { ...answer, status: 504 } : answer,
  };
}

/** A copy of a DELETE that gets the failure itself tells the platform as much as a poll would. */
function heardFailure(record: ResourceRecord, operation: Operation, context: Context): ResourceRecord {
  return operation.kind === 'delete' && operation === record.operation
    ? noteTold(noteUse(record, context), 'outcome')
    : record;
}
