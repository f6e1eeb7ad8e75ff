import { takes } from '../origin.ts';
import type { Context, Verdict } from '../record/context.ts';
import { schedule } from '../record/edit.ts';
import type { Failure } from '../record/operation.ts';
import { isOperating, isUnusable, running } from '../record/queries.ts';
import type { Operating, ResourceRecord, Running } from '../record/record.ts';
import { backoffMs, platformTimedOut } from '../record/timing.ts';
import { fail, failWith, reject } from './ending.ts';
import type { Calling } from './rules.ts';

// Rules about changing calls that several goals have in their tables.

/** Waits, and then makes the operation's next attempt. */
export function backOff(record: Operating, answer: { retryAfterMs?: number }, context: Context): ResourceRecord {
  if (isOutOfAttempts(record, context.now)) return fail(record, context, { reason: 'AnswerDeadline' });
  const dueAt = context.now + backoffMs(record.operation.attempts, context, answer.retryAfterMs);
  // Once an attempt may have been applied, a look-up could find what that attempt made.
  if (isOperating(record, 'create') && takes(record, 'lookUp') && !record.operation.doubted)
    return schedule(record, { is: 'lookUp' }, dueAt);
  return schedule(record, { is: 'send' }, dueAt);
}

export function sendNow(record: Calling, _: unknown, { now }: Context): ResourceRecord {
  return schedule(record, { is: 'send' }, now);
}

/** Waits until a silent call can't be running any more, and then asks what became of it. */
export function settle(record: Calling, verdict: Verdict, { now, policy }: Context): Calling {
  const { retryAfterMs = 0, mayBeAccepted, status } = verdict;
  const about = !mayBeAccepted ? 'silentCall' : status === 202 ? 'broken202' : 'lost202';
  const askAt = Math.max(record.settlesAt ?? now, now + Math.min(retryAfterMs, policy.backoff.maxMs));
  return schedule(record, { is: 'ask', about }, askAt);
}

export function passOnRejection(record: Operating, verdict: Verdict, context: Context): ResourceRecord {
  return failWith(record, rejectionOf(verdict), context);
}

export function rejectionOf({ status = 400, reply, instanceUsable, updateRepeatable }: Verdict): Failure {
  return { state: 'rejected', status, rejection: reply, instanceUsable, updateRepeatable };
}

/** Past the time by which its platform needed an answer, a create or update gets no more attempts. */
export function isOutOfAttempts({ operation }: Running, now: number): boolean {
  return operation.kind !== 'delete' && !operation.retried && platformTimedOut(operation, now);
}

/** What ends a create or an update just before its call: nobody waits for it any more, or its instance is going. */
export function stopOrRefuse(
  record: Operating,
  instance: ResourceRecord | undefined,
  context: Context,
): ResourceRecord | undefined {
  if (isOutOfAttempts(record, context.now)) return fail(record, context, { reason: 'AnswerDeadline' });
  return refuseUnderDeprovision(record, instance, context);
}

/** A bind reads its instance after writing itself, and a deprovision does the reverse, so one sees the other. */
export function refuseUnderDeprovision(
  record: Operating,
  instance: ResourceRecord | undefined,
  context: Context,
): ResourceRecord | undefined {
  if (running(instance)?.kind === 'delete') return reject(record, { reason: 'InstanceBusy' }, 422, context);
  return isUnusable(instance) ? reject(record, { reason: 'InstanceGone' }, 404, context) : undefined;
}
