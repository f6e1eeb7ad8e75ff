import type { Location } from '../../osb/location.ts';
import type { ResourceId } from '../../osb/terms.ts';
import { blank } from '../admission/begin.ts';
import { adopt } from '../origin.ts';
import { addEvent } from '../record/edit.ts';
import { isKnown } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import type { Decision, Signature } from './decision.ts';

export interface Import {
  resource: ResourceId;
  platform: string;
  serviceId?: string;
  planId?: string;
  location?: Location;
}

/** Adopts an instance that is older than the guard. A live record is never overwritten. */
export function importInstance(
  record: ResourceRecord | undefined,
  found: Import,
  signature: Signature,
  now: number,
): Decision {
  if (record && isKnown(record) && !saysNothingOfBroker(record)) return { refused: 'the guard knows it already' };
  const { resource, platform, serviceId, planId, location } = found;
  const base = { ...blank(record, resource, platform), operation: undefined, earlier: [], serviceId, planId, location };
  return addEvent(adopt(base), { event: 'imported', ...signature }, now);
}

/** A leak that was resolved, or a create that never reached the broker: neither says what the broker holds now. */
function saysNothingOfBroker({ status, work, call, creation }: ResourceRecord): boolean {
  if (work || call || (status.is !== 'failed' && status.is !== 'deleted')) return false;
  return status.resolvedAt !== undefined || (status.is === 'failed' && !creation?.reached);
}

export function changeOwner(record: ResourceRecord, owner: string, signature: Signature, now: number): ResourceRecord {
  return record.owner === owner ? record : addEvent({ ...record, owner }, { event: 'reassigned', ...signature }, now);
}
