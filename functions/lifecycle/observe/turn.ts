import type { Mode } from '../../config/config.ts';
import type { OperationKind } from '../../osb/terms.ts';
import { isGuardOperationId } from '../admission/begin.ts';
import type { Context, Records } from '../record/context.ts';
import {
  findOperation,
  hasSucceeded,
  isObserving,
  isOwedCredentials,
  isOwedOutcome,
  isReady,
} from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';

export interface Asking {
  action: OperationKind | 'poll' | 'fetch';
  /** The operation that a poll names. */
  operationId?: string;
}

/** What was begun in one mode is finished in it. Gives nothing where the broker's mode decides. */
export function whoseTurn({ record, instance }: Records, asking: Asking, context: Context): Mode | undefined {
  const began = asking.action === 'poll' ? whoBegan(record, asking.operationId) : undefined;
  if (began) return began;
  if (record && (hasWork(record, context) || owesAnswer(record, asking, context))) return 'guard';
  if (isObserving(record)) return 'observe';
  if (instance && hasWork(instance, context)) return 'guard';
  return isObserving(instance) ? 'observe' : undefined;
}

/** A broker does not know the guard's operations, nor the guard a broker's, however long ago they ended. */
function whoBegan(record: ResourceRecord | undefined, operationId: string | undefined): Mode | undefined {
  const { operation, observed } = record ?? {};
  if (operationId === undefined) {
    if (operation && isOwedOutcome(operation)) return 'guard';
  } else {
    if (isGuardOperationId(operationId) || findOperation(record, operationId)) return 'guard';
    if (observed?.pending.some(({ job }) => job)) return 'observe';
  }
  return observed && !operation && !record?.work ? 'observe' : undefined;
}

/** Work, a call in flight, or an end after the guard's 202 that the platform has yet to poll. */
function hasWork(record: ResourceRecord, { now }: Context): boolean {
  const { work, call, unheardUntil = 0 } = record;
  return work !== undefined || now < (call?.until ?? 0) || now < unheardUntil;
}

/** After the guard's 202, a platform may come for a bind's credentials or a delete's failure by repeating its request. */
function owesAnswer(record: ResourceRecord, { action }: Asking, { now, policy }: Context): boolean {
  if (isReady(record) && isOwedCredentials(record)) return action === 'fetch' || action === 'create';
  const { operation } = record;
  if (operation?.is !== 'ended' || operation.kind !== 'delete' || action !== 'delete') return false;
  return !hasSucceeded(operation) && isOwedOutcome(operation) && now < operation.outcome.at + policy.retryForMs;
}
