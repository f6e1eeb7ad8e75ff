import { isOurs, mayCleanUp } from '../origin.ts';
import type { Cause, Reason } from '../record/cause.ts';
import type { Context } from '../record/context.ts';
import { addEvent, startWork, withLeftover, withOperation } from '../record/edit.ts';
import { deleteFailed, lastingReview, leakOf, leftoverOf, outcomeOf } from '../record/queries.ts';
import type { Leak, ResourceRecord, Status } from '../record/record.ts';
import { backoffMs } from '../record/timing.ts';

type FollowUp = (record: ResourceRecord, context: Context) => ResourceRecord;

/** What remains to do once an operation has ended, by the status that it left. */
const FOLLOW_UPS: Record<Status['is'], FollowUp> = {
  ready: awaitPlatform,
  unwanted: (record, context) => startCleanUp(record, context.now, context),
  failed: cleanUpFailedCreate,
  deleted: unbindAndMakeSure,
  unknown: letExpire,
  leaked: (record) => record,
};

/** Decides the work of a record on which no operation is running. */
export function followUp(record: ResourceRecord, context: Context): ResourceRecord {
  const { is } = record.status;
  // A binding goes with its instance, however its own last operation ended.
  const orphaned = record.deleteAskedFor === 'instance' && is !== 'deleted' && is !== 'leaked';
  const status: Status = orphaned ? { is: 'deleted', leftover: leftoverOf(record) ?? {} } : record.status;
  return FOLLOW_UPS[status.is]({ ...record, status, work: undefined }, context);
}

/** Its platform may believe that it does not exist: its create timed out, or its delete was accepted and never polled. */
function awaitPlatform(record: ResourceRecord, { now, policy }: Context): ResourceRecord {
  const unclaimedAt = record.status.is === 'ready' ? record.status.unclaimedAt : undefined;
  if (unclaimedAt !== undefined)
    return startWork(record, 'followUp', { is: 'awaitClaim' }, unclaimedAt + policy.retryForMs, now);
  if (record.review && mayTakeUpDelete(record))
    return startWork(record, 'followUp', { is: 'awaitPoll' }, record.review.at, now);
  return { ...record, forwarded: undefined };
}

/** Cloud Foundry's orphan mitigation takes a 202 for the end, and never polls. What has bindings is no such orphan. */
export function mayTakeUpDelete(record: ResourceRecord): boolean {
  const { operation, bindingId } = record;
  // A deprovision that ran out of time before its first attempt may never have looked for bindings.
  const bindingsLeft = record.bindingsLeft || (bindingId === undefined && operation?.attempts === 0);
  return deleteFailed(record) && operation?.told.is === 'accepted' && isOurs(record) && !bindingsLeft;
}

function cleanUpFailedCreate(record: ResourceRecord, context: Context): ResourceRecord {
  const { now, policy } = context;
  if (!leftoverOf(record)) {
    const refused = record.operation?.kind === 'create' && outcomeOf(record.operation)?.state === 'rejected';
    return refused ? letExpire({ ...record, status: { is: 'unknown' } }, context) : record;
  }
  if (!mayCleanUp(record)) return markLeaked(record, 'MayBeOlder', now);
  if (policy.cleanup === 'immediate' || record.deleteAskedFor) return startCleanUp(record, now, context);
  return startWork(record, 'followUp', { is: 'awaitDelete' }, now + policy.cleanForMs, now);
}

/** A deleted instance's bindings go first. Then one more DELETE follows if a create in doubt may still have landed. */
function unbindAndMakeSure(record: ResourceRecord, context: Context): ResourceRecord {
  const { now } = context;
  if (record.bindingsLeft) return startWork(record, 'followUp', { is: 'unbind' }, now, now);
  if (!leftoverOf(record)) return letExpire(record, context);
  return startCleanUp(record, record.deleteAskedFor === 'instance' ? now : nextCleanUpAt(record, context), context);
}

/** Drops every body but a rejection, and lets the record expire once nothing depends on it. */
function letExpire(record: ResourceRecord, { now, policy }: Context): ResourceRecord {
  const { creation, settlesAt = 0, overtakenUntil = 0 } = record;
  return {
    ...withOperation(record, { reply: undefined }),
    creation: creation && { ...creation, reply: undefined, updateReply: undefined },
    forwarded: undefined,
    unfinishedJob: undefined,
    untrackedJob: record.unfinishedJob?.kind ?? record.untrackedJob,
    expiresAt: Math.max(now + policy.keepForMs, settlesAt, overtakenUntil),
  };
}

export function startCleanUp(record: ResourceRecord, dueAt: number, { now, policy }: Context): ResourceRecord {
  const leftover = leftoverOf(record);
  const timed = withLeftover(record, { ...leftover, cleanUntil: leftover?.cleanUntil ?? now + policy.cleanForMs });
  return addEvent(startWork(timed, 'cleanUp', { is: 'send' }, dueAt, now), { event: 'cleaning' }, now);
}

/** The first moment at which another "gone" can be final. */
export function nextCleanUpAt(record: ResourceRecord, context: Context): number {
  const settledAt = (leftoverOf(record)?.doubtAt ?? 0) + context.policy.settleForMs;
  return settledAt > context.now ? settledAt : context.now + backoffMs(1, context);
}

/** Stops all work, and lists the resource for an operator. A leak keeps its first reason, unless it is abandoned. */
export function markLeaked(record: ResourceRecord, why: Reason | Cause, now: number): ResourceRecord {
  const cause = typeof why === 'string' ? { reason: why } : why;
  const known = leakOf(record);
  const leak: Leak = {
    ...(known && cause.reason !== 'Abandoned' ? known : { at: now, ...cause }),
    atPlatform:
      record.status.is === 'deleted' || record.status.is === 'unwanted' ? 'deleted' : (known?.atPlatform ?? 'listed'),
    cause: record.work?.cause,
  };
  // Where there may be two, a later DELETE may remove only one, so that is kept and lists the id again.
  const { doubtAt, doubled } = leftoverOf(record) ?? {};
  const status: Status = { is: 'leaked', leak, leftover: { doubtAt, doubled } };
  return addEvent(
    { ...record, status, work: undefined, review: lastingReview(record) },
    { event: 'leaked', cause },
    now,
  );
}

/** Ends a leak. A resource that its platform still lists is `failed` until that platform deletes it. */
export function clearLeak(
  record: ResourceRecord,
  context: Context,
  { listed = isListed(leakOf(record)), resolvedAt }: { listed?: boolean; resolvedAt?: number } = {},
): ResourceRecord {
  const cleared = { ...record, unfinishedJob: undefined };
  if (listed) return followUp({ ...cleared, status: { is: 'failed', resolvedAt } }, context);
  const bindingsLeft = record.bindingId === undefined;
  return followUp({ ...cleared, status: { is: 'deleted', resolvedAt }, bindingsLeft }, context);
}

function isListed(leak: Leak | undefined): boolean {
  return leak?.atPlatform !== 'deleted' && leak?.reason !== 'Abandoned';
}
