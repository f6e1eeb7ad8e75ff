import type { Context } from '../record/context.ts';
import { addEvent, withOperation } from '../record/edit.ts';
import type { Operation } from '../record/operation.ts';
import {
  acceptedForPlatformAt,
  hasSucceeded,
  isOwedOutcome,
  isRunning,
  isUnclaimed,
  lastingReview,
} from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { followUp, mayTakeUpDelete } from './follow-up.ts';

// Outcomes that a platform may not have heard: a create that succeeded after its 504, and any end after a 202.

/** The owner has polled or used the resource, so it knows that the resource is there. Gives the same record if it knew. */
export function noteUse(record: ResourceRecord, context: Context): ResourceRecord {
  const { operation, review, status } = record;
  const unpolledDelete = operation?.kind === 'delete' && operation.told.is === 'accepted' && !hasSucceeded(operation);
  const unheard = review?.reason === 'createUnheard' || review?.reason === 'deleteUnheard';
  if (!isUnclaimed(record) && !unpolledDelete && !unheard && record.unheardUntil === undefined) return record;

  const told = unpolledDelete ? noteTold(record, 'attending') : record;
  const heard = { ...told, unheardUntil: undefined, review: unheard ? undefined : review };
  if (status.is === 'unwanted') return callOff(heard, context);
  // It was listed as leaked only because the delete that was taken up did not succeed either.
  if (unpolledDelete && status.is === 'leaked' && status.leak.reason === 'CleanDeadline' && !record.deleteAskedFor)
    return callOff({ ...heard, status: { is: 'unwanted', leftover: status.leftover } }, context);
  if (status.is !== 'ready') return heard;
  const claimed = isUnclaimed(record) ? addEvent(heard, { event: 'claimed' }, context.now) : heard;
  const ready: ResourceRecord = { ...claimed, status: { is: 'ready' } };
  return isRunning(record) ? ready : followUp(ready, context);
}

/** Moves on what the platform has been told of an operation that got a 202. */
export function noteTold(record: ResourceRecord, is: 'attending' | 'outcome'): ResourceRecord {
  const { operation } = record;
  if (!operation || !isOwedOutcome(operation) || operation.told.is === is) return record;
  return withOperation(record, { told: { is, at: acceptedForPlatformAt(operation) ?? operation.startedAt } });
}

/** Nobody polled the failed delete for `retryFor`, so its platform takes the resource for deleted. */
export function takeUpDelete(record: ResourceRecord, context: Context): ResourceRecord {
  if (!mayTakeUpDelete(record)) return followUp(record, context);
  return followUp({ ...record, status: { is: 'unwanted', leftover: {} }, review: undefined }, context);
}

/** A DELETE that the broker may have is seen through. The gate lets no further one out, and `keepAfterAll` follows. */
function callOff(record: ResourceRecord, context: Context): ResourceRecord {
  const noted = addEvent(record, { event: 'calledOff' }, context.now);
  const atBroker = record.call !== undefined || (record.work !== undefined && record.work.step.is !== 'send');
  return atBroker ? noted : keepAfterAll(noted, context);
}

export function keepAfterAll(record: ResourceRecord, context: Context): ResourceRecord {
  return followUp({ ...record, status: { is: 'ready' } }, context);
}

/** The delete that was taken up has succeeded after all, on the broker's word. */
export function afterUnwantedIsGone(record: ResourceRecord, context: Context): ResourceRecord {
  const outcome = { state: 'succeeded', status: 200, at: context.now } as const;
  const operation: Operation | undefined = record.operation && { ...record.operation, is: 'ended', outcome };
  return followUp({ ...record, operation, status: { is: 'deleted' } }, context);
}

/** Nobody claimed it for `retryFor`, so the create turns into the failure that its platform took it for. */
export function failUnclaimed(record: ResourceRecord, context: Context): ResourceRecord {
  const { now } = context;
  const { creation } = record;
  const revoke = (operation: Operation): Operation =>
    operation.id === creation?.operationId
      ? { ...operation, is: 'ended', outcome: { state: 'failed', status: 502, reason: 'Unclaimed', at: now } }
      : operation;
  const failed: ResourceRecord = {
    ...record,
    status: { is: 'failed', leftover: {} },
    review: lastingReview(record),
    operation: record.operation && revoke(record.operation),
    earlier: record.earlier.map(revoke),
    creation: creation && { ...creation, reply: undefined },
  };
  const event = { event: 'ended', goal: 'create', outcome: 'failed', cause: { reason: 'Unclaimed' } } as const;
  return followUp(addEvent(failed, event, now), context);
}
