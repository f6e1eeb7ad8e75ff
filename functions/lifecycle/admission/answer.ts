import { hidesJob, mustNotProvokeDelete } from '../goals/stand-in.ts';
import type { Cause, Sealed } from '../record/cause.ts';
import type { EndedOperation } from '../record/operation.ts';
import { acceptedForPlatformAt } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';

/** The guard's own refusals. `api/http/errors.ts` gives each its status and words. */
export type Refusal =
  | 'NotOwner'
  | 'NotAdopter'
  | 'OtherLetterCase'
  | 'Conflict'
  | 'NotTheirs'
  | 'Incomplete'
  | 'Busy'
  | 'AsyncRequired'
  /** Not for the guard's rules to answer. The api relays the request instead. */
  | 'Observed'
  | 'Overtaken'
  | 'StillCleaning'
  | 'InstanceBusy'
  | 'InstanceGone'
  | 'NotFound'
  | 'PlanHidden'
  | 'PlanRemoved';

/** What a platform is to be told, before any sealed part is opened. */
export type Answer =
  | { kind: 'refusal'; refusal: Refusal }
  /** Each of `replies` is laid over those before it. */
  | { kind: 'success'; status: number; replies: (Sealed | undefined)[] }
  | { kind: 'accepted'; operationId: string; reply?: Sealed }
  | { kind: 'failure'; status: number; operation: EndedOperation }
  | { kind: 'timeout'; status: number; cause?: Cause };

export function refuse(refusal: Refusal): Answer {
  return { kind: 'refusal', refusal };
}

/** A 202 is a promise, so a failure gets one only if the platform has had one for this operation, and will poll it. */
export function answerFailure(record: ResourceRecord, operation: EndedOperation, acceptsIncomplete: boolean): Answer {
  const { outcome, id, reply } = operation;
  // The resource may have been imported since the operation failed.
  const noJobToPoll = operation.acceptedAt === undefined || hidesJob(record, operation);
  if (outcome.state === 'failed' && mustNotProvokeDelete(record, operation) && noJobToPoll)
    return { kind: 'failure', status: 429, operation };
  if (acceptsIncomplete && acceptedForPlatformAt(operation) !== undefined)
    return { kind: 'accepted', operationId: id, reply };
  return { kind: 'failure', status: outcome.status, operation };
}
