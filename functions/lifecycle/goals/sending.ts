import { isPatient } from '../../config/config.ts';
import { hasPrecaution } from '../origin.ts';
import type { Context, Verdict } from '../record/context.ts';
import { schedule } from '../record/edit.ts';
import type { Failure, RunningOperation } from '../record/operation.ts';
import { isOperating, isOwedOutcome, isUnusable, running } from '../record/queries.ts';
import type { Operating, ResourceRecord, Running } from '../record/record.ts';
import { backoffMs, platformTimedOut } from '../record/timing.ts';
import { fail, failWith, reject } from './ending.ts';
import type { Calling } from './rules.ts';

// Rules about changing calls that several goals have in their tables.

/** Waits, and then makes the operation's next attempt. */
export function backOff(record: Operating, answer: { retryAfterMs?: number }, context: Context): ResourceRecord {
  const stopped = stopAttempts(record, context);
  if (stopped) return stopped;
  const dueAt = context.now + backoffMs(record.operation.attempts, context, answer.retryAfterMs);
  // Once an attempt may have been applied, a look-up could find what that attempt made.
  if (isOperating(record, 'create') && hasPrecaution(record, 'lookUp') && !record.operation.doubted)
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

export function rejectionOf({ status = 400, reply }: Verdict): Failure {
  return { state: 'rejected', status, rejection: reply };
}

/**
 * Fails an operation that gets no more attempts: its platform has been told 504, or the broker has refused it
 * `errorAttempts` times in a row.
 */
export function stopAttempts(record: Running, context: Context): ResourceRecord | undefined {
  const { operation } = record;
  const tooManyOwnErrors = (operation.errorsInARow ?? 0) >= context.policy.errorAttempts;
  if (tooManyOwnErrors && !standsInForPlatform(operation)) return fail(record, context);
  const timedOut = !operation.retried && platformTimedOut(operation, context.now);
  return timedOut ? fail(record, context, { reason: 'AnswerDeadline' }) : undefined;
}

/** A patient platform would have sent its request again. After a 202 it does not, so the guard must. */
export function standsInForPlatform(operation: RunningOperation): boolean {
  return isPatient(operation.platformKind) && (isOwedOutcome(operation) || operation.deprovisionId !== undefined);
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
