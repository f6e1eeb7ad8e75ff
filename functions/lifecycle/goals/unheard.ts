import type { Context } from '../record/context.ts';
import { addEvent, withOperation } from '../record/edit.ts';
import type { Operation } from '../record/operation.ts';
import { acceptedForPlatformAt, isOwedOutcome, isRunning, isUnclaimed } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { withoutReview, withReview } from '../record/review.ts';
import { withoutWarrant } from '../warrant.ts';
import { followUp } from './follow-up.ts';

// Outcomes that a platform may not have heard: a create that succeeded after its 504, and any end after a 202.

/** The owner has polled or used the resource, so it knows that the resource is there. Gives the same record if it knew. */
export function noteUse(found: ResourceRecord, context: Context): ResourceRecord {
  return noteWanted(withoutReview(found, 'createUnheard'), context);
}

/** The owner has repeated its PUT. It knows that the resource is there only once that is answered with a success. */
export function noteWanted(found: ResourceRecord, context: Context): ResourceRecord {
  const record = noteEndHeard(found);
  if (!isUnclaimed(record)) return record;
  const ready: ResourceRecord = { ...withoutWarrant(record), status: { is: 'ready' } };
  const claimed = addEvent(ready, { event: 'claimed' }, context.now);
  return isRunning(record) ? claimed : followUp(claimed, context);
}

/** The owner knows how its latest request ended. A DELETE may be only a mitigation, so that is no use of the resource. */
export function noteEndHeard(found: ResourceRecord): ResourceRecord {
  const record = withoutReview(found, 'deleteUnheard', 'orphan');
  return record.unheardUntil === undefined ? record : { ...record, unheardUntil: undefined };
}

/** A platform that got a 202 has now had all that there was to tell: a delete's failure, or a bind's credentials. */
export function noteOutcomeTold(record: ResourceRecord): ResourceRecord {
  const { operation } = record;
  if (!operation || !isOwedOutcome(operation)) return record;
  return withOperation(record, {
    told: { is: 'outcome', at: acceptedForPlatformAt(operation) ?? operation.startedAt },
  });
}

/** Nobody claimed it for `retryFor`. One that was stored in format 1 may have no warrant, and is then kept. */
export function afterUnclaimed(record: ResourceRecord, context: Context): ResourceRecord {
  const { now } = context;
  if (record.warrant) return followUp(revokeUnclaimed(record, now), context);
  return followUp(withReview({ ...record, status: { is: 'ready' } }, 'createUnheard', now), context);
}

/** The create turns into the failure that its platform took it for. The caller says what follows. */
export function revokeUnclaimed(record: ResourceRecord, now: number): ResourceRecord {
  const { creation } = record;
  const revoke = (operation: Operation): Operation =>
    operation.id === creation?.operationId
      ? { ...operation, is: 'ended', outcome: { state: 'failed', status: 502, reason: 'Unclaimed', at: now } }
      : operation;
  const failed: ResourceRecord = {
    ...withoutReview(record, 'createUnheard'),
    status: { is: 'failed', leftover: { is: 'possible' } },
    operation: record.operation && revoke(record.operation),
    earlier: record.earlier.map(revoke),
    creation: creation && { ...creation, reply: undefined },
  };
  return addEvent(failed, { event: 'ended', goal: 'create', outcome: 'failed', cause: { reason: 'Unclaimed' } }, now);
}
