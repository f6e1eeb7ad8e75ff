import { noteTold, noteUse } from '../goals/unheard.ts';
import { whoseTurn } from '../observe/turn.ts';
import { isOurs } from '../origin.ts';
import type { Sealed } from '../record/cause.ts';
import type { Context, Records } from '../record/context.ts';
import { withStoredReply } from '../record/edit.ts';
import type { Operation } from '../record/operation.ts';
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
  running,
  stateOf,
} from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { type Caller, denyAccess, ownHistory } from './access.ts';
import type { Refusal } from './answer.ts';
import { isGuardOperationId } from './begin.ts';

/** Who answers a poll. `record`, where given, must be stored before the answer goes out. */
export type PollSource =
  | { is: 'refusal'; refusal: Refusal }
  | { is: 'record'; operation: Operation; record: ResourceRecord }
  /** It names an operation that the guard has no record of, and that the broker can't know either. */
  | { is: 'lost'; record?: ResourceRecord }
  /** The guard does not know the id, or the operation is from before the guard. */
  | { is: 'broker'; record?: ResourceRecord }
  /** It names no operation. The guard knows that the resource exists, but only the broker knows of its operations. */
  | { is: 'imported' };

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
  const asked = found?.operation ?? findOperation(found, operationId);
  if (refusal && !(refusal === 'NotAdopter' && asked)) return { is: 'refusal', refusal };
  const record = found && noteUse(found, context);
  const operation =
    record && (operationId === undefined ? latestOperation(record) : findOperation(record, operationId));
  if (record && operation) return { is: 'record', operation, record: notePolled(record, operation) };
  if (operationId === undefined) return record && stateOf(record) === 'ready' ? { is: 'imported' } : { is: 'broker' };

  // As after a restore from a backup that is older than the operation. Another operation's success would be a lie.
  const madeByGuard = record !== undefined && isKnown(record) && isOurs(record) && record.creation !== undefined;
  if (isGuardOperationId(operationId) || madeByGuard) return { is: 'lost', record };
  return refusal ? { is: 'refusal', refusal } : { is: 'broker', record };
}

/** Once a poll has shown a delete's failure, the next DELETE begins anew. */
function notePolled(record: ResourceRecord, operation: Operation): ResourceRecord {
  const showsFailure = operation === record.operation && deleteFailed(record) && record.status.is !== 'unwanted';
  return showsFailure ? noteTold(record, 'outcome') : record;
}

/** An unbind that the guard began by itself must not pass for the success of a bind that failed. */
function latestOperation({ operation, earlier }: ResourceRecord): Operation | undefined {
  const asked = [operation, ...earlier].find((each) => each?.deprovisionId === undefined || isOwedOutcome(each));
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

/** The broker outranks the record, so what a fetch showed of a ready resource is kept. */
export function afterFetched(record: ResourceRecord, shown: { reply?: Sealed; planId?: string }): ResourceRecord {
  if (isRunning(record)) return record;
  const told = isOwedCredentials(record) ? noteTold(record, 'outcome') : record;
  const merged = shown.reply ? withStoredReply(told, shown.reply) : told;
  const moved = record.bindingId === undefined && shown.planId !== undefined && shown.planId !== record.planId;
  return moved ? { ...merged, planId: shown.planId } : merged;
}
