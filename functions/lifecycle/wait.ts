import { type Answer, refuse } from './answer.ts';
import { amend, type Context } from './edit.ts';
import { claim } from './expire.ts';
import type { Operation, ResourceRecord } from './record.ts';
import { findOperation } from './state.ts';

/** A request that watches an operation for its answer. */
export interface Waiter {
  operationId: string;
  /** It began the operation, rather than joined it. */
  first: boolean;
  acceptsIncomplete: boolean;
  since: number;
  answerWithinMs: number;
}

/** The answer, if there is one, may be given only once `record` is stored. `again`: the request starts over. */
export interface Look {
  record: ResourceRecord;
  answer?: Answer | 'again';
  /** While there is no answer: when there must be one. */
  until?: number;
}

export function look(record: ResourceRecord, waiter: Waiter, moment: Context): Look {
  const operation = findOperation(record, waiter.operationId);
  if (!operation) return { record, answer: refuse('Busy') };
  const { outcome } = operation;
  if (!outcome) return lookAtRunning(record, operation, waiter, moment.now);
  if (outcome.state === 'succeeded') return lookAtSuccess(record, operation, waiter, moment);

  if (outcome.state === 'rejected') {
    // The broker may have minded only the other request's `accepts_incomplete`.
    if (operation.acceptsIncomplete !== waiter.acceptsIncomplete && !operation.promised)
      return { record, answer: 'again' };
    return {
      record: promise(record, operation, false),
      answer: { kind: 'failure', status: outcome.status, operation },
    };
  }
  const answer = answerFailure(operation, waiter.acceptsIncomplete);
  const timedOut = answer.kind === 'failure' && outcome.reason === 'AnswerDeadline';
  return {
    record: promise(record, operation, answer.kind === 'accepted'),
    answer: timedOut ? { ...answer, status: 504 } : answer,
  };
}

export function answerFailure(operation: Operation, acceptsIncomplete: boolean): Answer {
  if (acceptsIncomplete && operation.pollable)
    return { kind: 'accepted', operationId: operation.id, reply: operation.reply };
  return { kind: 'failure', status: 502, operation };
}

/** Notes of a delete whether its platform still has to learn how it ended. */
export function promise(record: ResourceRecord, operation: Operation, promised: boolean): ResourceRecord {
  const changes =
    operation.kind === 'delete' && operation === record.operation && promised !== (operation.promised ?? false);
  return changes ? amend(record, { promised: promised || undefined }) : record;
}

function lookAtRunning(record: ResourceRecord, operation: Operation, waiter: Waiter, now: number): Look {
  const { answerBy, lapsed } = operation;
  const ownDeadline = waiter.since + waiter.answerWithinMs;

  if (waiter.acceptsIncomplete && operation.pollable) {
    const until = Math.min(ownDeadline, operation.startedAt + waiter.answerWithinMs);
    if (operation.acceptedAt !== undefined || operation.firstCause || now >= until) {
      const told = promise(record, operation, true);
      const lifted = answerBy === undefined ? told : amend(told, { answerBy: undefined, lapsed: undefined });
      return { record: lifted, answer: { kind: 'accepted', operationId: operation.id, reply: operation.reply } };
    }
    return { record: moveDeadline(record, operation, waiter, now), until };
  }

  const moved = moveDeadline(record, operation, waiter, now);
  const until = Math.min(ownDeadline, moved.operation?.answerBy ?? ownDeadline);
  if (now < until) return { record: moved, until };
  // This write and the worker's exclude each other, so a success that races the deadline is delivered or unclaimed.
  const lapses = operation.kind === 'create' && answerBy !== undefined && answerBy <= ownDeadline && !lapsed;
  return { record: lapses ? amend(record, { lapsed: true }) : record, answer: { kind: 'timeout' } };
}

/** A repeat moves the deadline on. One that comes hard on the first shares its deadline, which saves a write each. */
function moveDeadline(record: ResourceRecord, { answerBy }: Operation, waiter: Waiter, now: number): ResourceRecord {
  const ownDeadline = waiter.since + waiter.answerWithinMs;
  if (answerBy === undefined || now >= ownDeadline || ownDeadline - answerBy < waiter.answerWithinMs / 10)
    return record;
  return amend(record, { answerBy: ownDeadline, lapsed: undefined });
}

function lookAtSuccess(record: ResourceRecord, operation: Operation, waiter: Waiter, moment: Context): Look {
  const status = operation.outcome?.status ?? 200;
  if (operation.kind !== 'create') return { record, answer: { kind: 'success', status, reply: operation.reply } };
  // Deleted between its success and this look.
  if (record.standing !== 'ready' || record.creation?.operationId !== operation.id)
    return { record, answer: refuse('Busy') };
  const answer: Answer = { kind: 'success', status: waiter.first ? status : 200, reply: record.creation.reply };
  return { record: claim(record, moment), answer };
}
