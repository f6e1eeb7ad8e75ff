import { mayCleanUp } from '../origin.ts';
import type { Context } from '../record/context.ts';
import { addCause } from '../record/edit.ts';
import { isRunning, pollCauseOf } from '../record/queries.ts';
import type { ResourceRecord, Running } from '../record/record.ts';
import { deadlineOf, MARK_GRACE_MS, pollingUntil } from '../record/timing.ts';
import { afterCall } from './calls.ts';
import { isAsGoodAsHeld } from './create.ts';
import { fail, failAndLeak } from './ending.ts';
import { markLeaked } from './follow-up.ts';
import { failUnclaimed, keepAfterAll, takeUpDelete } from './unheard.ts';

/** What the passing of time alone does to a record. Gives the same record if nothing. */
export function applyDeadlines(record: ResourceRecord, context: Context): ResourceRecord {
  const { now } = context;
  const { call, work } = record;
  if (call) {
    if (now < call.until + MARK_GRACE_MS) return record;
    return afterCall(record, call, { kind: 'silent', problem: 'the worker that called it was lost' }, context);
  }
  if (!work) return record;
  if (work.step.is === 'awaitClaim') return now < work.dueAt ? record : failUnclaimed(record, context);
  if (work.step.is === 'awaitPoll') return now < work.dueAt ? record : takeUpDelete(record, context);
  if (work.step.is === 'awaitDelete') return now < work.dueAt ? record : markLeaked(record, 'CleanDeadline', now);
  if (now < (deadlineOf(record) ?? Number.POSITIVE_INFINITY)) return record;
  if (record.status.is === 'unwanted' && !mayCleanUp(record)) return keepAfterAll(record, context);
  return isRunning(record) ? failAtDeadline(record, context) : markLeaked(record, 'CleanDeadline', now);
}

function failAtDeadline(record: Running, context: Context): ResourceRecord {
  if (pollingUntil(record) !== undefined) {
    const cause = pollCauseOf(record);
    return fail(cause ? addCause(record, cause) : record, context, { reason: 'PollDeadline' });
  }
  if (!isAsGoodAsHeld(record, context.policy))
    return fail(record, context, {
      reason: context.now < record.operation.retryUntil ? 'PollDeadline' : 'RetryDeadline',
    });
  return failAndLeak(record, { state: 'failed', status: 502, reason: 'HoldDeadline' }, 'HoldDeadline', context.now);
}
