import type { ResourceRecord } from '../lifecycle/index.ts';
import { bodiesOf, OPEN_STATES, overdueAt, stateOf } from '../lifecycle/index.ts';
import { bodyList } from './bodies.ts';
import { expectFormat } from './format.ts';
import type { Item } from './item-table.ts';
import { dueShard, resourceKey } from './keys.ts';

/** The record as one JSON attribute, beside the attributes that conditions, indexes and expiry need. */
export function toItem(record: ResourceRecord): Item {
  const key = resourceKey(record);
  const state = stateOf(record);
  const open = OPEN_STATES.some((openState) => openState === state);
  const overdue = overdueAt(record);
  return {
    ...key,
    version: record.version,
    record: JSON.stringify(record),
    bodies: bodyList(bodiesOf(record)),
    dueShard: overdue === undefined ? undefined : dueShard(key),
    overdueAt: overdue,
    openState: open ? state : undefined,
    openSince: open ? (record.operation?.startedAt ?? 0) : undefined,
    expiresAtSeconds: record.expiresAt === undefined ? undefined : Math.ceil(record.expiresAt / 1000),
  };
}

export function fromItem(item: Item): ResourceRecord {
  const record = JSON.parse(String(item.record)) as ResourceRecord;
  expectFormat('The record', record.format);
  return record;
}
