import { backoffMs } from './due.ts';
import { amend, type Context, note, pursue } from './edit.ts';
import type { Reason, ResourceRecord } from './record.ts';

/** Decides what remains to do for a record whose operation has ended. */
export function rest(ended: ResourceRecord, moment: Context): ResourceRecord {
  const { now, policy } = moment;
  const record = { ...ended, work: undefined };
  if (record.orphaned && record.standing !== 'deleted' && record.standing !== 'leaked') {
    return rest({ ...record, standing: 'deleted', leftover: record.leftover ?? {}, unclaimedAt: undefined }, moment);
  }
  switch (record.standing) {
    case 'ready':
      if (record.unclaimedAt === undefined) return { ...record, forwarded: undefined };
      return pursue(record, 'aftercare', 'awaitClaim', record.unclaimedAt + policy.retryForMs, now);
    case 'failed':
      if (record.leftover) return cleanUpFailed(record, moment);
      return wasRejected(record) ? forget({ ...record, standing: 'unknown' }, moment) : record;
    case 'deleted':
      if (record.bindingsLeft) return pursue(record, 'aftercare', 'unbind', now, now);
      if (record.leftover) return cleanUp(record, record.orphaned ? now : nextCleanUpAt(record, moment), moment);
      return forget(record, moment);
    case 'unknown':
      return forget(record, moment);
    case 'leaked':
      return record;
  }
}

/** No harm: the one gate for every DELETE that no platform is waiting for. */
export function mayCleanUp(record: ResourceRecord): boolean {
  if (record.standing === 'ready' || !record.leftover) return false;
  return record.deleteAsked === true || !record.older;
}

export function cleanUp(record: ResourceRecord, dueAt: number, { now, policy }: Context): ResourceRecord {
  const leftover = { ...record.leftover, cleanUntil: record.leftover?.cleanUntil ?? now + policy.cleanForMs };
  return note(pursue({ ...record, leftover }, 'cleanUp', 'send', dueAt, now), { event: 'cleaning' }, now);
}

/** The first moment at which another "gone" can be final. */
export function nextCleanUpAt(record: ResourceRecord, moment: Context): number {
  const settledAt = (record.leftover?.doubtAt ?? 0) + moment.policy.settleForMs;
  return settledAt > moment.now ? settledAt : moment.now + backoffMs(1, moment);
}

export function leak(record: ResourceRecord, reason: Reason, now: number): ResourceRecord {
  const released = record.standing === 'deleted' || record.leak?.released;
  const known = record.standing === 'leaked' && reason !== 'Abandoned' ? record.leak : undefined;
  const leaked: ResourceRecord = {
    ...record,
    standing: 'leaked',
    work: undefined,
    unclaimedAt: undefined,
    leftover: { doubtAt: record.leftover?.doubtAt },
    leak: { at: now, reason, ...known, released, cause: record.work?.cause },
  };
  return note(leaked, { event: 'leaked', cause: { reason } }, now);
}

/** Ends a leak. A resource that its platform still lists stays `failed` until that platform deletes it. */
export function strike(record: ResourceRecord, moment: Context): ResourceRecord {
  const cleared = { ...record, leak: undefined, leftover: undefined, unfinished: undefined };
  if (!record.leak?.released && record.leak?.reason !== 'Abandoned') {
    return rest({ ...cleared, standing: 'failed' }, moment);
  }
  return rest({ ...cleared, standing: 'deleted', bindingsLeft: record.bindingId === undefined }, moment);
}

function cleanUpFailed(record: ResourceRecord, moment: Context): ResourceRecord {
  const { now, policy } = moment;
  if (!mayCleanUp(record)) return leak(record, 'MayBeOlder', now);
  if (policy.cleanup === 'immediate' || record.deleteAsked) return cleanUp(record, now, moment);
  return pursue(record, 'aftercare', 'awaitDelete', now + policy.cleanForMs, now);
}

function wasRejected({ operation }: ResourceRecord): boolean {
  return operation?.kind === 'create' && operation.outcome?.state === 'rejected';
}

/** Drops every body but a rejection, and lets the record expire once nothing depends on it. */
function forget(record: ResourceRecord, { now, policy }: Context): ResourceRecord {
  const { creation, quietUntil = 0, overtakenUntil = 0 } = record;
  return {
    ...amend(record, { reply: undefined }),
    creation: creation && { ...creation, reply: undefined, updateReply: undefined },
    forwarded: undefined,
    unfinished: undefined,
    stray: record.unfinished?.kind ?? record.stray,
    expiresAt: Math.max(now + policy.keepForMs, quietUntil, overtakenUntil),
  };
}
