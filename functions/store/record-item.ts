import {
  bodiesOf,
  isEvidenceOnly,
  isOpen,
  overdueAt,
  type ResourceRecord,
  removableAt,
  stateOf,
} from '../lifecycle/index.ts';
import { bodyList } from './bodies.ts';
import { expectFormat } from './expect-format.ts';
import { fromFormat1 } from './format-1/read-record.ts';
import type { StoredRecord } from './format-1/shape.ts';
import type { Item } from './item-table.ts';
import { dueShard, resourceKey, resourceOfKey } from './keys.ts';
import { PROTECTED_FIRST, settledPartition } from './listing.ts';

export const RECORD_FORMATS = [1, 2];

type Stored = StoredRecord | (ResourceRecord & { format: 2 });

/** The record as one JSON attribute, beside the attributes that conditions, indexes and expiry need. */
export function toItem(record: ResourceRecord, storedAs = record.broker): Item {
  const key = resourceKey(record);
  // The sweeper comes for unfiled entries as it does for overdue work, and the record stays until it has.
  const times = [overdueAt(record) ?? [], record.unfiled?.map(({ at }) => at) ?? []].flat();
  const overdue = times.length > 0 ? Math.min(...times) : undefined;
  const removable = record.unfiled ? undefined : removableAt(record);
  return {
    ...key,
    version: record.version,
    record: JSON.stringify({ format: 2, ...record, broker: storedAs }),
    bodies: bodyList(bodiesOf(record)),
    dueShard: overdue === undefined ? undefined : dueShard(key),
    overdueAt: overdue,
    ...openEntry(record, storedAs),
    expiresAtSeconds: removable && Math.ceil(removable / 1000),
  };
}

/** The index is read up to a bound, so `unheard` is sorted by a negated time: those that have lapsed come last. */
function openEntry(record: ResourceRecord, storedAs: string): { openState?: string; openSince?: number } {
  const { operation, review, unheardUntil, protection } = record;
  const state = stateOf(record);
  if (isOpen(state)) return { openState: state, openSince: operation?.startedAt ?? 0 };
  if (review) return { openState: 'review', openSince: review.at };
  const first = protection?.is === 'protected' ? PROTECTED_FIRST : undefined;
  if (unheardUntil !== undefined) return { openState: 'unheard', openSince: first ?? -unheardUntil };
  return isEvidenceOnly(record) ? {} : { openState: settledPartition(storedAs), openSince: first ?? 0 };
}

export function fromItem(item: Item): ResourceRecord {
  const stored = JSON.parse(String(item.record)) as Stored;
  expectFormat('The record', stored.format, RECORD_FORMATS);
  const { format, ...record } = stored.format === 1 ? { format: 1, ...fromFormat1(stored) } : stored;
  // The key has the broker's present name.
  record.broker = resourceOfKey(item)?.broker ?? record.broker;
  return record;
}

export function isFormat1(item: Item): boolean {
  return (JSON.parse(String(item.record)) as Stored).format === 1;
}
