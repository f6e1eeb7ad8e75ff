import type { Location } from '../../osb/location.ts';
import { type Caller, ownHistory } from '../admission/access.ts';
import { blank, EARLIER_OPERATIONS, forPolls } from '../admission/begin.ts';
import { noteUse } from '../goals/unheard.ts';
import { addEvidence, weighNamesakes } from '../origin.ts';
import type { Context, Records } from '../record/context.ts';
import type { Pending } from '../record/observed.ts';
import { isKnown, isObserving, isReady } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { stillOpen, withObserved } from './state.ts';

/** A PUT, PATCH or DELETE that is only relayed. */
export interface Observation {
  caller: Caller;
  change: Pending;
  location?: Location;
}

/** Stored before the request goes out, so that its id has an owner and is not forgotten if the api dies. */
export function beforeObserved(
  { record: found, namesakes }: Records,
  observation: Observation,
  context: Context,
): ResourceRecord {
  const { change } = observation;
  const record = weighNamesakes(startingPoint(found, observation, context), namesakes);
  const observed = stillOpen(record, context);
  return withObserved(record, { ...observed, pending: [...observed.pending, change] }, context);
}

export function startingPoint(
  found: ResourceRecord | undefined,
  { caller, change, location }: Observation,
  context: Context,
): ResourceRecord {
  const { kind, id, serviceId, planId } = change;
  const goesOn = isObserving(found) || isReady(found) || found?.status.is === 'leaked';
  const own = ownHistory({ record: found }, caller);
  const base =
    found && (goesOn || (isKnown(found) && kind !== 'create'))
      ? found
      : {
          ...blank(found, caller.resource, caller.platform),
          observed: own?.observed,
          review: caller.adopter ? undefined : found?.review,
          creation: kind === 'create' ? undefined : own?.creation,
        };
  const record = withoutOperation(kind === 'delete' ? base : noteObservedUse(base, context));
  if (kind !== 'create' || isReady(record)) return record;
  return {
    ...addEvidence(record, 'observedCreate'),
    status: record.status.is === 'leaked' ? record.status : { is: 'unknown' },
    serviceId,
    planId,
    location: location ?? record.location,
    creation: { operationId: id, acceptsIncomplete: false, reached: record.creation?.reached },
    // An earlier life's DELETE must not let an operator's `retry` delete what this request makes.
    deleteAskedFor: undefined,
  };
}

/** The guard's last operation no longer says how things stand, so it may answer its own polls and nothing else. */
function withoutOperation(record: ResourceRecord): ResourceRecord {
  const { operation, earlier, status } = record;
  // What an operator may do with a leak depends on its operation.
  if (!operation || status.is === 'leaked') return record;
  return { ...record, operation: undefined, earlier: [forPolls(operation), ...earlier].slice(0, EARLIER_OPERATIONS) };
}

/** The owner has used a ready resource, so it has it. Gives the same record if that was known. */
export function noteObservedUse(record: ResourceRecord, context: Context): ResourceRecord {
  if (!isObserving(record)) return noteUse(record, context);
  const { pending = [], doubt } = record.observed ?? {};
  const open = stillOpen(record, context);
  const current = pending.filter(({ overdueAt }) => context.now < overdueAt);
  if (!isReady(record) || (!doubt && current.length === pending.length)) return record;
  return withObserved(record, { ...open, pending: current, doubt: undefined }, context);
}

/** Whether the guard would have answered this request without the broker. */
export function isDuplicate(record: ResourceRecord | undefined, change: Pending, context: Context): boolean {
  if (!record) return false;
  const { kind, fingerprint, requestIdentity } = change;
  if (kind !== 'delete' && fingerprint === undefined) return false;
  const { pending, succeeded } = stillOpen(record, context);
  if (pending.some((each) => each.kind === kind && each.fingerprint === fingerprint)) return true;
  if (kind === 'delete') return record.status.is === 'deleted';
  if (kind === 'create') return isReady(record) && (record.creation ?? succeeded?.create)?.fingerprint === fingerprint;
  const last = succeeded?.update;
  const recent = last !== undefined && context.now < last.at + context.policy.replayWindowMs;
  return recent && last.fingerprint === fingerprint && last.requestIdentity === requestIdentity;
}
