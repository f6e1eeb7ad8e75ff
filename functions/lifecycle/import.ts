import { blank } from './begin.ts';
import { note } from './edit.ts';
import { adopted } from './end.ts';
import type { Decision, Signature } from './operator.ts';
import type { Location, ResourceId, ResourceRecord } from './record.ts';
import { isKnown } from './state.ts';

export interface Import {
  resource: ResourceId;
  platform: string;
  serviceId?: string;
  planId?: string;
  place?: Location;
}

/** Adopts an instance that is older than the guard. A live record is never overwritten. */
export function importInstance(
  record: ResourceRecord | undefined,
  found: Import,
  signature: Signature,
  now: number,
): Decision {
  if (record && isKnown(record) && !isSpent(record)) return { refused: 'the guard knows it already' };
  const { resource, platform, serviceId, planId, place } = found;
  const base = { ...blank(record, resource, platform), operation: undefined, earlier: [], serviceId, planId, place };
  return note(adopted(base), { event: 'imported', ...signature }, now);
}

/** A leak that was struck, or a create that never reached the broker: neither says what the broker holds now. */
function isSpent(record: ResourceRecord): boolean {
  if (record.work || record.call) return false;
  return record.timeline.at(-1)?.event === 'resolved' || (record.standing === 'failed' && !record.creation?.reached);
}

export function changeOwner(record: ResourceRecord, owner: string, signature: Signature, now: number): ResourceRecord {
  return record.owner === owner ? record : note({ ...record, owner }, { event: 'reassigned', ...signature }, now);
}
