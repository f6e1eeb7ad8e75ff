import { inheritedOrigin, outlivesRecord } from '../origin.ts';
import type { ResourceRecord } from '../record/record.ts';

/** What is left of a record at its expiry: nothing, unless it is up for review or knows something of the id's origin. */
export function afterExpiry(record: ResourceRecord, now: number): ResourceRecord | undefined {
  if (record.expiresAt === undefined || now < record.expiresAt || record.review) return record;
  if (!outlivesRecord(record)) return undefined;
  const { version, writes, broker, instanceId, bindingId, owner } = record;
  const remains = { version, writes, broker, instanceId, bindingId, owner, earlier: [], timeline: [] };
  return { ...remains, status: { is: 'unknown' }, origin: inheritedOrigin(record) };
}

/** When the table may drop the record whole. */
export function removableAt(record: ResourceRecord): number | undefined {
  return record.review || outlivesRecord(record) ? undefined : record.expiresAt;
}
