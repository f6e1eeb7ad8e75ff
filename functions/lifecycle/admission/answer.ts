import type { Sealed } from '../record/cause.ts';
import type { EndedOperation } from '../record/operation.ts';

/** The guard's own refusals. `api/http/errors.ts` gives each its status and words. */
export type Refusal =
  | 'NotOwner'
  | 'NotAdopter'
  | 'OtherLetterCase'
  | 'Conflict'
  | 'Incomplete'
  | 'Busy'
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
  | { kind: 'success'; status: number; reply?: Sealed }
  | { kind: 'accepted'; operationId: string; reply?: Sealed }
  | { kind: 'failure'; status: number; operation: EndedOperation }
  | { kind: 'timeout' };

export function refuse(refusal: Refusal): Answer {
  return { kind: 'refusal', refusal };
}

/** A platform that takes 202 learns of a failure by polling. */
export function answerFailure(operation: EndedOperation, acceptsIncomplete: boolean): Answer {
  if (acceptsIncomplete && operation.pollable)
    return { kind: 'accepted', operationId: operation.id, reply: operation.reply };
  return { kind: 'failure', status: 502, operation };
}
