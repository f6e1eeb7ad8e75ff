import { givesUp } from '../../config/platform-facts.ts';
import type { OperationKind } from '../../osb/terms.ts';
import { endRelayed } from '../observe/open.ts';
import { whoseTurn } from '../observe/turn.ts';
import type { Context, Records } from '../record/context.ts';
import type { Operation } from '../record/operation.ts';
import { hasSucceeded, olderJobOf, running, stateOf } from '../record/queries.ts';
import { isHeldUnderOtherName } from '../warrant.ts';
import { denyAccess, isOutOfReach, ownHistory } from './access.ts';
import { DELETE, GONE } from './delete.ts';
import { PATCH } from './patch.ts';
import { PUT } from './put.ts';
import { type Admission, type AdmissionTable, type Change, deny } from './request.ts';

export const ADMISSIONS: Record<OperationKind, AdmissionTable> = { create: PUT, update: PATCH, delete: DELETE };

/** What a request gets: first by who asks, then for a bind by its instance, and then by the table of its method. */
export function admit(records: Records, change: Change, context: Context): Admission {
  if (whoseTurn(records, { action: change.kind }, context) === 'observe') return deny('Observed');
  const { kind, resource } = change;
  const history = ownHistory(records, change);
  const refusal = denyAccess(records, change, kind === 'create');
  // Its own provision was refused, so for this platform there is nothing to delete.
  const neverMade = history?.creation && !resource.bindingId && !isHeldUnderOtherName(resource, records.namesakes);
  if (refusal === 'NotAdopter' && kind === 'delete' && neverMade) return GONE;
  if (refusal) return deny(refusal);

  const parent = kind === 'create' ? records.instance : undefined;
  if (parent && isOutOfReach(records, change)) return deny(running(parent) ? 'InstanceBusy' : 'InstanceGone');
  const repeated = change.sameAsLatest && history?.operation?.kind === kind ? history.operation : undefined;
  if (repeated && hasYetToHear(repeated, change, context)) return { join: repeated };
  const record = records.record && endRelayed(records.record);
  // Only the broker knows whether a job from before the guard is still running.
  const state = record && (olderJobOf(record) && !running(record) ? 'ready' : stateOf(record));
  const guarded = repeated?.told.is === 'relayed' ? undefined : repeated;
  const admission = state
    ? ADMISSIONS[kind][state]({ ...records, record, change, repeated: guarded, context })
    : 'begin';
  const parentBusy = running(parent) !== undefined && running(parent)?.kind !== 'update';
  return admission === 'begin' && parentBusy ? deny('InstanceBusy') : admission;
}

/** Its call outlasted the request, and this repeat comes for the broker's answer. A ready resource has a row of its own. */
function hasYetToHear(operation: Operation, { sender }: Change, { now, policy }: Context): boolean {
  if (operation.is !== 'ended' || operation.told.is !== 'timeout' || givesUp(sender)) return false;
  const { status, at } = operation.outcome;
  return status !== 429 && now < at + policy.retryForMs && !(operation.kind === 'create' && hasSucceeded(operation));
}
