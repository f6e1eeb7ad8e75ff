import type { Context } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import type { Operation } from '../record/operation.ts';
import { isRunning, isUnclaimed } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { followUp } from './follow-up.ts';

// A create that succeeded after its platform was told 504. The platform believes that it failed.

/** The owner has used the resource, or asked about it, and so has it. */
export function claim(record: ResourceRecord, context: Context): ResourceRecord {
  if (!isUnclaimed(record)) return record;
  const claimed = addEvent<ResourceRecord>({ ...record, status: { is: 'ready' } }, { event: 'claimed' }, context.now);
  return isRunning(record) ? claimed : followUp(claimed, context);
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
    operation: record.operation && revoke(record.operation),
    earlier: record.earlier.map(revoke),
    creation: creation && { ...creation, reply: undefined },
  };
  const event = { event: 'ended', goal: 'create', outcome: 'failed', cause: { reason: 'Unclaimed' } } as const;
  return followUp(addEvent(failed, event, now), context);
}
