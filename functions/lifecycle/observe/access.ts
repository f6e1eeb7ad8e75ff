import { type Caller, denyAccess, ownHistory } from '../admission/access.ts';
import type { Refusal } from '../admission/answer.ts';
import { hasSignOfOlder, isProvenOwner } from '../origin.ts';
import type { Context, Records } from '../record/context.ts';
import { isObserving, isReady } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { stillOpen } from './state.ts';
import type { Asking } from './turn.ts';

/** `gone` is a 410: the broker refused this platform's provision, so it has nothing to delete. */
type Denial = Refusal | 'gone' | undefined;

/** By action, what a platform that is no adopter may do with an instance that it has only sent a PUT for. */
const BEFORE_PROOF: Record<Asking['action'], (record: ResourceRecord, inFlight: boolean) => Denial> = {
  // Of two PUTs at once, the guard could not tell a 200 for its twin from one for an older instance.
  create: (_, inFlight) => (inFlight ? 'Busy' : undefined),
  delete(record, inFlight) {
    if (inFlight) return 'Busy';
    if (mayHaveMadeIt(record)) return undefined;
    return record.creation?.reached || isObserving(record) ? 'NotAdopter' : 'gone';
  },
  poll: (record) =>
    hasSignOfOlder(record) && !record.observed?.pending.some(({ job }) => job) ? 'NotAdopter' : undefined,
  update: (record) => (record.observed?.pending.length ? 'Busy' : 'InstanceGone'),
  fetch: () => 'NotFound',
};

/** Why a request is not relayed while observing, if it is not. Only ownership counts: the rest is the broker's affair. */
export function denyObserved(records: Records, caller: Caller, { action }: Asking, context: Context): Denial {
  const refusal = denyAccess(records, caller, action === 'create');
  if (caller.resource.bindingId !== undefined) return refusal ?? denyUnderUnproven(records.instance, caller, action);
  const own = ownHistory(records, caller);
  if (refusal && !(refusal === 'NotAdopter' && own?.creation)) return refusal;
  if (caller.adopter || !own || isProvenOwner(own)) return undefined;
  const inFlight = stillOpen(own, context).pending.some(({ kind, job }) => kind === 'create' && !job);
  return BEFORE_PROOF[action](own, inFlight);
}

/** Whether a 200 to this provision would give the platform an instance that it did not make. */
export function mayNotAdopt({ record }: Records, { adopter, resource }: Caller): boolean {
  return !adopter && resource.bindingId === undefined && !isReady(record) && !(record && mayHaveMadeIt(record));
}

function denyUnderUnproven(
  instance: ResourceRecord | undefined,
  { adopter }: Caller,
  action: Asking['action'],
): Denial {
  if (adopter || (instance && isProvenOwner(instance))) return undefined;
  if (action !== 'create') return 'NotAdopter';
  return instance?.observed?.pending.length ? 'InstanceBusy' : 'InstanceGone';
}

function mayHaveMadeIt(record: ResourceRecord): boolean {
  return record.creation?.reached === true && !hasSignOfOlder(record);
}
