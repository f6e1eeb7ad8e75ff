import type { Services } from '../functions/shared/services.ts';
import { parseFingerprint } from '../functions/store/fingerprint.ts';
import { everyItem, type Item } from '../functions/store/item-table.ts';
import { checkValueKey } from '../functions/store/keys.ts';
import { type Keyed, keyedIn } from '../functions/store/sealed-in.ts';
import type { Count } from './history.ts';

export interface KeyUse {
  name: string;
  sealed: number;
  fingerprints: number;
  /** These are absent for whoever may not read the key ring. */
  current?: boolean;
  inRing?: boolean;
  safeToRemove?: boolean;
  /** Until then a function may still have the ring from before in its cache, and seal with this key. */
  mayBeUsedUntil?: number;
}

/** A function keeps a secret for five minutes, and a request may store what it has sealed a minute later. */
const STALE_RING_MS = 10 * 60_000;

/** Reads the whole table. */
export async function keyUses(services: Services, count: Count): Promise<KeyUse[]> {
  const { store, caches, clock } = services;
  const startedAt = clock.now();
  const current = await caches.ring.key().catch(unlessRefused);
  const ring = caches.ring.keys().map(({ name }) => name);
  const uses = new Map(ring.map((name) => [name, { name, sealed: 0, fingerprints: 0 }]));
  for await (const item of everyItem((cursor) => store.table.scan(cursor))) {
    for (const keyed of inUse(item)) {
      const name = keyOf(keyed);
      const use = uses.get(name) ?? { name, sealed: 0, fingerprints: 0 };
      use[typeof keyed === 'string' ? 'fingerprints' : 'sealed']++;
      uses.set(name, use);
    }
    count();
  }
  if (!current) return [...uses.values()];

  const [firstUse] = await store.table.get([checkValueKey(current.name)]);
  const staleUntil = Number(firstUse?.since ?? (firstUse ? 0 : startedAt)) + STALE_RING_MS;
  return [...uses.values()].map((use) => {
    const [isCurrent, inRing] = [use.name === current.name, ring.includes(use.name)];
    const mayBeUsedUntil = !isCurrent && startedAt < staleUntil ? staleUntil : undefined;
    const safeToRemove = inRing && !isCurrent && use.sealed + use.fingerprints === 0 && !mayBeUsedUntil;
    return { ...use, current: isCurrent, inRing, safeToRemove, mayBeUsedUntil };
  });
}

/** A record may still name a large body that it has given up. Nothing opens that, and its chunks are gone. */
export function inUse(item: Item): Keyed[] {
  const bodies = String(item.bodies).split(' ');
  return keyedIn(item).filter((keyed) => typeof keyed === 'string' || 'data' in keyed || bodies.includes(keyed.body));
}

export function keyOf(keyed: Keyed): string {
  return typeof keyed === 'string' ? parseFingerprint(keyed).key : keyed.key;
}

/** A ring that can be read and is faulty is worth an error. */
function unlessRefused(error: Error): undefined {
  if (error.name !== 'SecretError') throw error;
}
