import type { Cause, Sealed } from '../record/cause.ts';
import type { EndedOperation } from '../record/operation.ts';
import { acceptedForPlatformAt } from '../record/queries.ts';

/** The guard's own refusals. `api/http/errors.ts` gives each its status and words. */
export type Refusal =
  | 'NotOwner'
  | 'NotAdopter'
  | 'OtherLetterCase'
  | 'Conflict'
  | 'Incomplete'
  | 'Busy'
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
  | { kind: 'timeout'; cause?: Cause };

export function refuse(refusal: Refusal): Answer {
  return { kind: 'refusal', refusal };
}

/** A 202 is a promise, so a failure gets one only if the platform has had one for this operation, and will poll it. */
export function answerFailure(operation: EndedOperation, acceptsIncomplete: boolean): Answer {
  if (acceptsIncomplete && acceptedForPlatformAt(operation) !== undefined)
    return { kind: 'accepted', operationId: operation.id, reply: operation.reply };
  return { kind: 'failure', status: 502, operation };
}
