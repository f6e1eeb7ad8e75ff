import { alwaysRepeats } from '../../config/platform-facts.ts';
import type { Cause } from '../record/cause.ts';
import type { Context } from '../record/context.ts';
import { addCause } from '../record/edit.ts';
import { isRunning, isWorking } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { heldBackUntil, isSettling, stepDueAt } from '../record/timing.ts';
import { isAsGoodAsHeld } from './create.ts';
import { fail } from './ending.ts';
import { comesTooLate } from './stand-in.ts';

const SETTLING: Cause = { reason: 'NotApplied', detail: 'an earlier call got no answer, and may still be running' };

/** The steps that lead to another attempt. Any other follows what the broker has already taken on. */
const BEFORE_ATTEMPT = ['lookUp', 'send', 'ask'];

/**
 * Fails an operation that gets no more attempts: the broker has refused it `errorAttempts` times in a row, or the next
 * would come too late. Every rule that schedules one is followed by this. Gives the same record otherwise.
 */
export function unlessGivenUp(found: ResourceRecord, context: Context): ResourceRecord {
  const { now, policy } = context;
  if (!isRunning(found) || !isWorking(found) || found.call || !BEFORE_ATTEMPT.includes(found.work.step.is))
    return found;
  if (isAsGoodAsHeld(found, policy)) return found;
  if (found.operation.errorsInARow >= policy.errorAttempts) return fail(found, context);
  const record = isSettling(found, now) && !found.operation.firstCause ? addCause(found, SETTLING) : found;
  const dueAt = Math.max(now, stepDueAt(record), heldBackUntil(record));
  if (!comesTooLate(record.operation, dueAt)) return found;
  // A platform that tries again has not run out of time: it is only answered.
  const answered = alwaysRepeats(record.operation.sender) && record.operation.firstCause;
  return fail(record, context, { reason: answered ? undefined : 'AnswerDeadline' });
}
