import type { Broker } from '../functions/config/config.ts';
import {
  failedCreateLeft,
  type OperationKind,
  type ResourceId,
  type ResourceRecord,
} from '../functions/lifecycle/index.ts';
import { contextOf, type Services } from '../functions/shared/services.ts';
import { HOUR_MS, readNotes } from '../functions/store/observations.ts';

export interface Duplicates extends ResourceId {
  kind: OperationKind;
  count: number;
  lastAt: number;
}

export interface FailedCreateLeft {
  record: ResourceRecord;
  at: number;
  cause: string;
}

/** What the guard would have stopped, and deleted, had it not only observed. */
export interface ObservedReport {
  /** From the first observed request that counts to the last. Absent if there was none. */
  period?: { from: number; until: number };
  duplicateCount: number;
  /** Most repeated first. */
  duplicates: Duplicates[];
  /** Oldest first. They stay until they are dealt with, so some may be from before `period`. */
  failedCreatesLeft: FailedCreateLeft[];
}

/** `open` holds the broker's records that are up for review. */
export async function observedAt(
  services: Services,
  broker: Broker,
  open: ResourceRecord[],
  since: number,
): Promise<ObservedReport> {
  const now = services.clock.now();
  // Older notes may or may not have been dropped by now.
  const start = Math.max(since, now - broker.policy.keepForMs);
  const duplicates = new Map<string, Duplicates>();
  let [from, until, duplicateCount] = [Infinity, -Infinity, 0];

  for await (const note of readNotes(services.store.table, broker.name)) {
    // A note of traffic stands for the rest of its hour.
    const end = note.is === 'traffic' ? (Math.floor(note.at / HOUR_MS) + 1) * HOUR_MS : note.at;
    if (end < start) continue;
    from = Math.min(from, Math.max(note.at, start));
    until = Math.max(until, Math.min(end, now));
    if (note.is !== 'duplicate') continue;
    const { instanceId, bindingId, kind, at } = note;
    const key = JSON.stringify([instanceId, bindingId, kind]);
    const { count = 0, lastAt = at } = duplicates.get(key) ?? {};
    duplicates.set(key, {
      broker: broker.name,
      instanceId,
      bindingId,
      kind,
      count: count + 1,
      lastAt: Math.max(lastAt, at),
    });
    duplicateCount++;
  }

  const left = open.flatMap((record) => {
    const failure = failedCreateLeft(record, contextOf(services, record));
    return failure && failure.at >= since ? [{ record, ...failure }] : [];
  });
  return {
    period: from <= until ? { from, until } : undefined,
    duplicateCount,
    duplicates: [...duplicates.values()].sort((a, b) => b.count - a.count || b.lastAt - a.lastAt),
    failedCreatesLeft: left.sort((a, b) => a.at - b.at),
  };
}
