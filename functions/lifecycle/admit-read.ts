import { type Caller, denyAccess, type Family, ownHistory } from './access.ts';
import type { Refusal } from './answer.ts';
import type { Context } from './edit.ts';
import { claim } from './expire.ts';
import type { Operation, ResourceRecord } from './record.ts';
import { findOperation, isKnown, isSighting, running } from './state.ts';
import { promise } from './wait.ts';

/** `imported`: the guard knows that the instance exists, but only the broker knows of its operations. */
export type PollSource =
  { refusal: Refusal } | { operation: Operation; record: ResourceRecord } | 'broker' | 'imported';

/** Who answers a poll. A record that is given back changed must be stored before the answer goes out. */
export function admitPoll(
  family: Family,
  caller: Caller,
  operationId: string | undefined,
  moment: Context,
): PollSource {
  const refusal = denyAccess(family, caller, false);
  const record = isKnown(family.record) ? family.record : ownHistory(family, caller);
  // Even a platform that may not touch an unknown id may learn what became of its own request for it.
  if (refusal && !(refusal === 'NotAdopter' && record?.operation)) return { refusal };
  if (!record || isSighting(record)) return 'broker';
  const operation = findOperation(record, operationId ?? '') ?? latestOperation(record);
  if (!operation) return 'imported';
  if (operation.kind !== 'delete') return { operation, record: claim(record, moment) };
  const reportsFailure = operation.outcome !== undefined && operation.outcome.state !== 'succeeded';
  return { operation, record: reportsFailure ? promise(record, operation, false) : record };
}

/** The guard's own unbind must not pass for the success of a bind that failed. */
function latestOperation({ operation, earlier }: ResourceRecord): Operation | undefined {
  const asked = [operation, ...earlier].find((each) => each?.parentId === undefined || each.promised);
  return asked?.kind === 'create' && asked.outcome?.state !== 'succeeded' ? asked : operation;
}

/** Why a fetch is not passed to the broker, if it is not. */
export function denyFetch(family: Family, caller: Caller): Refusal | undefined {
  const refusal = denyAccess(family, caller, false);
  const { record, instance } = family;
  if (refusal) return refusal === 'NotAdopter' && ownHistory(family, caller)?.creation ? 'NotFound' : refusal;
  const kind = running(record)?.kind;
  if (kind === 'update') return 'Busy';
  if (kind === 'create' && record?.standing !== 'ready') return 'NotFound';
  return isOver(record) || isOver(instance) ? 'NotFound' : undefined;
}

function isOver(record: ResourceRecord | undefined): boolean {
  return record !== undefined && record.standing !== 'ready' && record.standing !== 'unknown';
}
