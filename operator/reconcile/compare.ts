import {
  isGone,
  isReady,
  isUnclaimed,
  olderJobOf,
  type ResourceRecord,
  running,
  type State,
  stateOf,
} from '../../functions/lifecycle/index.ts';
import type { Location } from '../../functions/osb/location.ts';
import type { Services } from '../../functions/shared/services.ts';
import { isListedAsReady } from '../inventory/entry.ts';
import type { Listed } from '../inventory/inventory.ts';

export interface Difference extends Location {
  kind: 'unknown' | 'orphaned' | 'vanished' | 'planDiffers';
  instanceId: string;
  bindingId?: string;
  /** Of the guard's record, if it has one. */
  state?: State;
  /** For `planDiffers`: the plan as each has it, where it says. */
  plans?: { platform?: string; guard?: string; broker?: string };
  detail?: string;
  adopted?: boolean;
}

/** The little that is kept of each record, since a broker may have a hundred thousand. */
export interface Seen extends Listed {
  version: number;
  owner: string;
  state: State;
  /** `importedUnfinished`: it was imported in progress, and the guard has not seen the end. */
  standing: 'ready' | 'importedUnfinished' | 'unclaimed' | 'running' | 'failed' | 'gone';
}

export const keyOf = ({ instanceId, bindingId }: Listed): string => `${instanceId}/${bindingId ?? ''}`.toLowerCase();

export async function readRecords(
  services: Services,
  broker: string,
  onProgress: (count: number) => void,
): Promise<Map<string, Seen>> {
  const records = new Map<string, Seen>();
  for await (const record of services.store.everyRecord()) {
    if (record.broker !== broker) continue;
    const { instanceId, bindingId, version, owner, serviceId, planId, location } = record;
    const [state, standing] = [stateOf(record), standingOf(record)];
    const seen = { instanceId, bindingId, version, owner, serviceId, planId, location, state, standing };
    onProgress(records.set(keyOf(record), seen).size);
  }
  return records;
}

function standingOf(record: ResourceRecord): Seen['standing'] {
  if (running(record)) return 'running';
  if (isUnclaimed(record)) return 'unclaimed';
  if (isReady(record)) return olderJobOf(record) ? 'importedUnfinished' : 'ready';
  return record.status.is === 'deleted' || isGone(record) ? 'gone' : 'failed';
}

type Lacks = (listed: Listed, seen: Seen, paused: boolean) => boolean;

const listedAsReady: Lacks = ({ lastOperation }) => isListedAsReady(lastOperation);

/** By the record's standing: whether the guard lacks what the platform has. Platforms also list what has failed. */
const LACKS: Record<Seen['standing'], Lacks> = {
  ready: () => false,
  importedUnfinished: () => false,
  unclaimed: listedAsReady,
  failed: listedAsReady,
  gone: ({ lastOperation }) => lastOperation === undefined || isListedAsReady(lastOperation),
  // Work is a change under way, unless the broker is paused: in a restored table it may have ended long ago.
  running: (listed, seen, paused) => paused && seen.state !== 'updating' && listedAsReady(listed, seen, paused),
};

/** Gives the difference `unknown`, if the guard lacks this resource. */
export function unknownIn(
  listed: Listed,
  seen: Seen | undefined,
  { platform, paused }: { platform: string; paused: boolean },
): Difference | undefined {
  const unknown = (detail?: string): Difference => ({ ...differenceOf('unknown', listed, seen), detail });
  if (!seen) return unknown();
  if (seen.standing !== 'gone' && seen.owner !== platform)
    return unknown(`It belongs to platform ${seen.owner}. import --reassign changes that.`);
  if (seen.standing !== 'gone' && (seen.instanceId !== listed.instanceId || seen.bindingId !== listed.bindingId))
    return unknown('The guard has this id in another letter case.');
  if (!LACKS[seen.standing](listed, seen, paused)) return undefined;
  return unknown(seen.standing === 'unclaimed' ? 'Its create timed out, and is unclaimed.' : undefined);
}

/** Both have it, and neither is changing it, so the broker should have it too. */
export function isSettled({ lastOperation: last }: Listed, seen: Seen | undefined): boolean {
  const unsettled = last?.state === 'in progress' || (last?.state === 'failed' && last.kind === 'create');
  return seen?.standing === 'ready' && !unsettled;
}

export function planDifference(listed: Listed, seen: Seen, atBroker: string | undefined): Difference | undefined {
  const plans = { platform: listed.planId, guard: seen.planId, broker: atBroker };
  const differ = listed.bindingId === undefined && new Set(Object.values(plans).filter(Boolean)).size > 1;
  return differ ? { ...differenceOf('planDiffers', listed, seen), plans } : undefined;
}

export function differenceOf(kind: Difference['kind'], listed: Listed, seen: Seen | undefined): Difference {
  const { instanceId, bindingId, location } = listed;
  return { kind, instanceId, bindingId, state: seen?.state, ...seen?.location, ...location };
}
