import { mustNotProvokeDelete } from '../goals/stand-in.ts';
import { noteEndHeard, noteOutcomeTold, noteUse } from '../goals/unheard.ts';
import { whoseTurn } from '../observe/turn.ts';
import type { Sealed } from '../record/cause.ts';
import type { Context, Records } from '../record/context.ts';
import { withStoredReply } from '../record/edit.ts';
import { type EndedOperation, isGuardOperationId, type Operation, type RunningOperation } from '../record/operation.ts';
import {
  deleteFailed,
  findOperation,
  hasSucceeded,
  isKnown,
  isOwedCredentials,
  isOwedOutcome,
  isReady,
  isRunning,
  isUnusable,
  operationsOf,
  outcomeOf,
  running,
} from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { isSeenExisting } from '../warrant.ts';
import { type Caller, denyAccess, isOutOfReach, ownHistory } from './access.ts';
import type { Refusal } from './answer.ts';

/** Who answers a poll. `record`, where given, must be stored before the answer goes out. */
export type PollSource =
  | { is: 'refusal'; refusal: Refusal }
  | { is: 'record'; operation: RunningOperation | EndedOperation; record: ResourceRecord }
  /** The guard has stopped following the broker's job, which the broker knows by this name. */
  | { is: 'job'; brokerOperation?: Sealed; record: ResourceRecord }
  /** It names an operation of the guard's that has no record, as after a restore. The broker can't know it either. */
  | { is: 'lost'; record?: ResourceRecord }
  | { is: 'broker'; record?: ResourceRecord };

export function admitPoll(
  records: Records,
  caller: Caller,
  operationId: string | undefined,
  context: Context,
): PollSource {
  if (whoseTurn(records, { action: 'poll', operationId }, context) === 'observe')
    return { is: 'refusal', refusal: 'Observed' };
  const refusal = denyAccess(records, caller, false);
  const found = isKnown(records.record) ? records.record : ownHistory(records, caller);
  // Even a platform that may not touch an unknown id may learn what became of its own request for it.
  if (refusal && !(refusal === 'NotAdopter' && found?.operation)) return { is: 'refusal', refusal };
  const operation = found && polledOperation(found, operationId, context);
  // The poll of a mitigating DELETE is no use of a create that succeeded too late.
  const record = found && (operation?.kind === 'delete' ? noteEndHeard(found) : noteUse(found, context));
  if (record && operation && operation.is !== 'relayed' && operation.told.is !== 'relayed') {
    if (wouldProvokeDelete(record, operation))
      return { is: 'job', brokerOperation: record.job?.brokerOperation, record };
    // Once a poll has shown a delete's failure, the next DELETE begins anew.
    const showsFailure = operation === found?.operation && deleteFailed(record);
    return { is: 'record', operation, record: showsFailure ? noteOutcomeTold(record) : record };
  }
  if (operationId !== undefined && isGuardOperationId(operationId)) return { is: 'lost', record };
  return refusal ? { is: 'refusal', refusal } : { is: 'broker', record };
}

/** service-catalog deletes an id after a polled `failed`, so for live data only the broker may say that. */
function wouldProvokeDelete(record: ResourceRecord, operation: Operation): boolean {
  const failed = operation.id === record.operation?.id && outcomeOf(operation)?.state === 'failed';
  // A later job is that of a bind's repeat for its credentials, and its `succeeded` would keep Korifi waiting for ever.
  const wasFollowed = record.job !== undefined && record.job.at <= (operation.acceptedAt ?? -1);
  return failed && wasFollowed && mustNotProvokeDelete(record, operation);
}

/** A poll that names none of the guard's operations may be about a job that was begun directly at the broker. */
function polledOperation(
  record: ResourceRecord,
  operationId: string | undefined,
  { now }: Context,
): Operation | undefined {
  const named = operationId === undefined ? undefined : findOperation(record, operationId);
  if (named || (operationId !== undefined && isGuardOperationId(operationId))) return named;
  const awaited = isRunning(record) || now < (record.unheardUntil ?? 0);
  return awaited || (operationId === undefined && !isSeenExisting(record)) ? latestOperation(record) : undefined;
}

/** An unbind that the guard began by itself must not pass for the success of a bind that failed. */
function latestOperation(record: ResourceRecord): Operation | undefined {
  const asked = operationsOf(record).find((each) => each.deprovisionId === undefined || isOwedOutcome(each));
  return asked?.kind === 'create' && !hasSucceeded(asked) ? asked : record.operation;
}

/** Why a fetch is not passed to the broker, if it is not. */
export function denyFetch(records: Records, caller: Caller): Refusal | undefined {
  const refusal = denyAccess(records, caller, false);
  const { record } = records;
  if (refusal) return refusal === 'NotAdopter' && ownHistory(records, caller)?.creation ? 'NotFound' : refusal;
  const kind = running(record)?.kind;
  if (kind === 'update') return 'Busy';
  if (kind === 'create' && !isReady(record)) return 'NotFound';
  return isUnusable(record) || isOutOfReach(records, caller) ? 'NotFound' : undefined;
}

/** The broker outranks the record, so what a fetch showed of a ready resource is kept. */
export function afterFetched(record: ResourceRecord, shown: { reply?: Sealed; planId?: string }): ResourceRecord {
  if (isRunning(record)) return record;
  const told = isOwedCredentials(record) ? noteOutcomeTold(record) : record;
  const merged = shown.reply ? withStoredReply(told, shown.reply) : told;
  const moved = record.bindingId === undefined && shown.planId !== undefined && shown.planId !== record.planId;
  return moved ? { ...merged, planId: shown.planId } : merged;
}

/** The broker lacks it, or denies its credentials. So the record answers no repeat of its PUT any more. */
export function afterFetchDenied(record: ResourceRecord): ResourceRecord {
  const { creation } = record;
  if (creation?.fingerprint === undefined || isRunning(record) || isOwedCredentials(record)) return record;
  return { ...record, creation: { ...creation, fingerprint: undefined, reply: undefined, updateReply: undefined } };
}
