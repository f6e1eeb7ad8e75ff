import type { OperationKind } from '../../osb/terms.ts';
import { whoseTurn } from '../observe/turn.ts';
import { isHeldUnderOtherName } from '../origin.ts';
import type { Context, Records } from '../record/context.ts';
import { isUnusable, olderJobOf, running, stateOf } from '../record/queries.ts';
import { denyAccess, ownHistory } from './access.ts';
import { DELETE, GONE } from './delete.ts';
import { PATCH } from './patch.ts';
import { PUT } from './put.ts';
import { type Admission, type AdmissionTable, type Change, deny } from './request.ts';

export const ADMISSIONS: Record<OperationKind, AdmissionTable> = { create: PUT, update: PATCH, delete: DELETE };

/** What a request gets: first by who asks, then for a bind by its instance, and then by the table of its method. */
export function admit(records: Records, change: Change, context: Context): Admission {
  if (whoseTurn(records, { action: change.kind }, context) === 'observe') return deny('Observed');
  const { record, instance } = records;
  const { kind, resource } = change;
  const history = ownHistory(records, change);
  const refusal = denyAccess(records, change, kind === 'create');
  // Its own provision was refused, so for this platform there is nothing to delete.
  const neverMade = history?.creation && !resource.bindingId && !isHeldUnderOtherName(resource, records.namesakes);
  if (refusal === 'NotAdopter' && kind === 'delete' && neverMade) return GONE;
  if (refusal) return deny(refusal);

  const parent = kind === 'create' ? instance : undefined;
  if (isUnusable(parent))
    return deny(running(parent) || parent?.status.is === 'unwanted' ? 'InstanceBusy' : 'InstanceGone');
  const repeated = change.sameAsLatest && history?.operation?.kind === kind ? history.operation : undefined;
  // Only the broker knows whether a job from before the guard is still running.
  const state = record && (olderJobOf(record) && !running(record) ? 'ready' : stateOf(record));
  const admission = state ? ADMISSIONS[kind][state]({ record, change, repeated, context }) : 'begin';
  const parentBusy = running(parent) !== undefined && running(parent)?.kind !== 'update';
  return admission === 'begin' && parentBusy ? deny('InstanceBusy') : admission;
}
