import {
  beforeObserved,
  denyObserved,
  isDuplicate,
  isObserving,
  type Observation,
  type Records,
  running,
  whoseTurn,
} from '../../lifecycle/index.ts';
import { contextFor, type Services } from '../../shared/services.ts';
import type { Choice } from '../../shared/update-record.ts';
import type { Snapshot } from '../../store/store.ts';
import { refusalError } from '../http/errors.ts';
import { pausedError } from '../relay/call.ts';
import { type ObservedChange, reachesHiddenPlan } from './change-request.ts';
import { bindingsOf } from './note-end.ts';

export interface Admitted extends Records {
  duplicate?: boolean;
}

/** Decides whose turn it is and whether the request may go out, and gives the note that precedes it. */
export async function admitChange(
  services: Services,
  request: ObservedChange,
  observation: Observation,
  read: Snapshot,
): Promise<Choice<Admitted | 'guard' | 'gone'>> {
  const { broker, kind } = request;
  const { record, instance } = read;
  const context = contextFor(services, broker, request.planId ?? record?.planId);
  if ((whoseTurn(read, { action: kind }, context) ?? broker.mode) !== 'observe') return { result: 'guard' };
  const denial = denyObserved(read, observation.caller, { action: kind }, context);
  if (denial === 'gone') return { result: 'gone' };
  if (denial) throw refusalError(denial);
  if (reachesHiddenPlan(request, record)) throw refusalError('PlanHidden');
  if (kind === 'delete' && (await hasGuardedBinding(services, read))) {
    if (isObserving(record)) throw refusalError('Busy');
    return { result: 'guard' };
  }
  if (read.paused) throw pausedError();
  const duplicate = isDuplicate(record, observation.change, context);
  return { store: beforeObserved(read, observation, context), result: { record, instance, duplicate } };
}

/** The guard's operation on a binding would go on under an instance that is gone, and only its own deprovision ends that. */
async function hasGuardedBinding(services: Services, { record }: Records): Promise<boolean> {
  if (!record || record.bindingId !== undefined) return false;
  for await (const binding of bindingsOf(services, record)) if (running(binding)) return true;
  return false;
}
