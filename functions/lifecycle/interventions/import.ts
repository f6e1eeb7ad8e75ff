import type { Location } from '../../osb/location.ts';
import type { ResourceId } from '../../osb/terms.ts';
import { sameSpelling } from '../admission/access.ts';
import { blank } from '../admission/begin.ts';
import { hasCallInFlight } from '../goals/bindings.ts';
import { fail } from '../goals/ending.ts';
import { noteUse } from '../goals/unheard.ts';
import { addEvidence, adopt, withAllBindings } from '../origin.ts';
import type { Context } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import {
  findOperation,
  isKnown,
  isReady,
  isRunning,
  leftoverOf,
  outcomeOf,
  type State,
  stateOf,
} from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { pollingUntil } from '../record/timing.ts';
import type { Decision, Signature } from './decision.ts';

export interface Import {
  resource: ResourceId;
  platform: string;
  serviceId?: string;
  planId?: string;
  location?: Location;
  /** The platform's inventory has it as ready. A plain list of ids does not say. */
  ready?: boolean;
  /** The table's generation, if every binding of this instance has a record by now. */
  bindingsKnown?: string;
}

type Effect = 'adopt' | 'keep' | 'protect';

/**
 * An import is the platform's word that something exists. By state, what it does if it is only that word, and if the
 * platform has the resource as ready. `adopt` replaces the record. `keep` only ends whatever waits for the platform.
 * `protect` changes no state, and sees to it that nothing under the id is cleaned up.
 */
export const IMPORTS: Record<State, [listed: Effect, ready: Effect]> = {
  ready: ['keep', 'keep'],
  updating: ['keep', 'keep'],
  creating: ['protect', 'adopt'],
  held: ['protect', 'adopt'],
  deleting: ['keep', 'adopt'],
  cleaning: ['keep', 'adopt'],
  failed: ['protect', 'adopt'],
  leaked: ['keep', 'adopt'],
  deleted: ['adopt', 'adopt'],
  rejected: ['adopt', 'adopt'],
};

/** Imports an instance or a binding. Another platform's record is overwritten only if it says nothing of the broker. */
export function importInstance(
  record: ResourceRecord | undefined,
  found: Import,
  signature: Signature,
  context: Context,
): Decision {
  const event = { event: 'imported', ...signature } as const;
  if (!record || saysNothingOfBroker(record)) return addEvent(adoptAnew(record, found), event, context.now);
  if (record.owner !== found.platform || !sameSpelling(record, found.resource)) return KNOWN;

  const used = noteUse(record, context);
  const [listed, ready] = IMPORTS[stateOf(used)];
  const effect = found.ready ? ready : wasUnclaimed(used) || used.status.is === 'deleted' ? 'adopt' : listed;
  const next =
    effect === 'adopt' ? adoptOver(used, found, context) : effect === 'protect' ? addEvidence(used, 'imported') : used;
  const complete =
    isReady(next) && found.bindingsKnown !== undefined ? withAllBindings(next, found.bindingsKnown) : next;
  return complete === record ? KNOWN : addEvent(complete, event, context.now);
}

const KNOWN = { refused: 'the guard knows it already' };

function adoptAnew(record: ResourceRecord | undefined, found: Import): ResourceRecord {
  const { resource, platform, serviceId, planId, location, bindingsKnown } = found;
  const base = { ...blank(record, resource, platform), operation: undefined, earlier: [], serviceId, planId, location };
  return adopt(base, bindingsKnown);
}

/** A restored table may hold work that was over long ago, or that would now delete what the platform uses. */
function adoptOver(record: ResourceRecord, found: Import, context: Context): ResourceRecord {
  const { serviceId = record.serviceId, planId = record.planId, location = record.location } = found;
  if (!isRunning(record)) return adoptAnew(record, { ...found, serviceId, planId, location });
  // A delete that the broker already has can't be called off, as when the inventory was made just before it.
  if (record.operation.kind === 'delete' && (hasCallInFlight(record, context.now) || pollingUntil(record)))
    return record;
  const adopted = { ...adopt(record, found.bindingsKnown), deleteAskedFor: undefined };
  // A create goes on as a PUT for an adopted resource. Its platform may be polling it, and would act on a failure.
  if (adopted.work?.goal === 'create' && adopted.work.step.is !== 'hold') return adopted;
  return fail({ ...adopted, work: undefined }, context, { reason: 'Abandoned' });
}

/** Its create had succeeded, and is being cleaned up only because nobody claimed it. */
function wasUnclaimed(record: ResourceRecord): boolean {
  const create = findOperation(record, record.creation?.operationId);
  return !record.deleteAskedFor && leftoverOf(record) !== undefined && outcomeOf(create)?.reason === 'Unclaimed';
}

/** It is unknown or deleted, its leak was resolved, or its create never reached the broker. */
function saysNothingOfBroker(record: ResourceRecord): boolean {
  const { status, work, call, creation } = record;
  if (!isKnown(record) || (status.is === 'deleted' && !work)) return true;
  return status.is === 'failed' && !work && !call && (status.resolvedAt !== undefined || !creation?.reached);
}

export function changeOwner(record: ResourceRecord, owner: string, signature: Signature, now: number): ResourceRecord {
  return record.owner === owner ? record : addEvent({ ...record, owner }, { event: 'reassigned', ...signature }, now);
}
