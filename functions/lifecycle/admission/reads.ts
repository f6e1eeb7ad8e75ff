import { claim } from '../goals/unclaimed.ts';
import type { Context, Records } from '../record/context.ts';
import type { Operation } from '../record/operation.ts';
import {
  findOperation,
  hasSucceeded,
  isEvidenceOnly,
  isKnown,
  isReady,
  isUnusable,
  running,
} from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { type Caller, denyAccess, ownHistory } from './access.ts';
import type { Refusal } from './answer.ts';
import { noteTold } from './waiting.ts';

/** Who answers a poll. */
export type PollSource =
  | { is: 'refusal'; refusal: Refusal }
  /** `record` must be stored before the answer goes out. */
  | { is: 'record'; operation: Operation; record: ResourceRecord }
  /** The guard does not know the id. */
  | { is: 'broker' }
  /** The guard knows that the instance exists, but only the broker knows of its operations. */
  | { is: 'imported' };

export function admitPoll(
  records: Records,
  caller: Caller,
  operationId: string | undefined,
  context: Context,
): PollSource {
  const refusal = denyAccess(records, caller, false);
  const record = isKnown(records.record) ? records.record : ownHistory(records, caller);
  // Even a platform that may not touch an unknown id may learn what became of its own request for it.
  if (refusal && !(refusal === 'NotAdopter' && record?.operation)) return { is: 'refusal', refusal };
  if (!record || isEvidenceOnly(record)) return { is: 'broker' };
  const operation = findOperation(record, operationId ?? '') ?? latestOperation(record);
  if (!operation) return { is: 'imported' };
  if (operation.kind !== 'delete') return { is: 'record', operation, record: claim(record, context) };
  const reportsFailure = operation.is === 'ended' && !hasSucceeded(operation);
  return { is: 'record', operation, record: reportsFailure ? noteTold(record, operation, 'outcome') : record };
}

/** An unbind that the guard began by itself must not pass for the success of a bind that failed. */
function latestOperation({ operation, earlier }: ResourceRecord): Operation | undefined {
  const asked = [operation, ...earlier].find(
    (each) => each?.deprovisionId === undefined || each.told.is === 'accepted',
  );
  return asked?.kind === 'create' && !hasSucceeded(asked) ? asked : operation;
}

/** Why a fetch is not passed to the broker, if it is not. */
export function denyFetch(records: Records, caller: Caller): Refusal | undefined {
  const refusal = denyAccess(records, caller, false);
  const { record, instance } = records;
  if (refusal) return refusal === 'NotAdopter' && ownHistory(records, caller)?.creation ? 'NotFound' : refusal;
  const kind = running(record)?.kind;
  if (kind === 'update') return 'Busy';
  if (kind === 'create' && !isReady(record)) return 'NotFound';
  return isUnusable(record) || isUnusable(instance) ? 'NotFound' : undefined;
}
