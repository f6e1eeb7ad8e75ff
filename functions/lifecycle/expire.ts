import { afterCall } from './after-call.ts';
import { isAsGoodAsHeld } from './doubt.ts';
import { deadlineOf, isPolling, MARK_GRACE_MS } from './due.ts';
import { blame, type Context, note } from './edit.ts';
import { concludeBadly, fail } from './end.ts';
import type { Operation, ResourceRecord } from './record.ts';
import { leak, rest } from './rest.ts';
import { running } from './state.ts';

/** What the passing of time alone does to a record. Gives the same record if nothing. */
export function expire(record: ResourceRecord, moment: Context): ResourceRecord {
  const { now } = moment;
  const { call, work } = record;
  if (call) {
    if (now < call.until + MARK_GRACE_MS) return record;
    return afterCall(record, call, { kind: 'silent', problem: 'the worker that called it was lost' }, moment);
  }
  if (!work) return record;
  if (work.step === 'awaitClaim') return now < work.dueAt ? record : takeBack(record, moment);
  if (work.step === 'awaitDelete') return now < work.dueAt ? record : leak(record, 'CleanDeadline', now);
  if (now < (deadlineOf(record) ?? Number.POSITIVE_INFINITY)) return record;

  if (!running(record)) return leak(record, 'CleanDeadline', now);
  if (isPolling(record))
    return fail(work.pollCause ? blame(record, work.pollCause) : record, moment, { reason: 'PollDeadline' });
  if (!isAsGoodAsHeld(record, moment.policy)) return fail(record, moment, { reason: 'RetryDeadline' });
  return leak(
    concludeBadly(record, { state: 'failed', status: 502, reason: 'HoldDeadline' }, now),
    'HoldDeadline',
    now,
  );
}

/** The owner has learnt of a create that succeeded after it was told 504. */
export function claim(record: ResourceRecord, moment: Context): ResourceRecord {
  if (record.unclaimedAt === undefined) return record;
  const claimed = note({ ...record, unclaimedAt: undefined }, { event: 'claimed' }, moment.now);
  return running(record) ? claimed : rest(claimed, moment);
}

/** To its platform this create failed, so now it does. */
function takeBack(record: ResourceRecord, moment: Context): ResourceRecord {
  const { now } = moment;
  const { creation } = record;
  const revoke = (operation: Operation): Operation =>
    operation.id === creation?.operationId
      ? { ...operation, outcome: { state: 'failed', status: 502, reason: 'Unclaimed', at: now } }
      : operation;
  const failed: ResourceRecord = {
    ...record,
    standing: 'failed',
    operation: record.operation && revoke(record.operation),
    earlier: record.earlier.map(revoke),
    creation: creation && { ...creation, reply: undefined },
    leftover: {},
    unclaimedAt: undefined,
  };
  return rest(
    note(failed, { event: 'ended', goal: 'create', outcome: 'failed', cause: { reason: 'Unclaimed' } }, now),
    moment,
  );
}
