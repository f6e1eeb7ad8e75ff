import { type Call, instanceOf, isBinding, type Request, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { passesForNew } from './older.ts';

/** No harm: on whose account the broker is about to delete a thing. Gives nothing if on nobody's. */
export function warrantFor(checker: Checker, thing: Thing, call: Call): Thing['removedBy'] {
  const { ledger, settings } = checker.sim;
  // Clean-up goes on when the delete of a failed create fails. Only that of a ready resource stops.
  const asked =
    checker.records.get(thing.key)?.standing === 'ready' || thing.madeBy
      ? deletesOf(checker, thing, call.sentAt)
      : everyDeleteOf(checker, thing);
  if (asked.some(({ key }) => key === thing.key)) return 'its platform';
  // Only `unbind-first` may touch the bindings of an instance that may yet survive its deprovision.
  const first = settings.policy.bindingsOnDeprovision === 'unbind-first' && wasDeprovisionAsked(checker, thing);
  const abandoned = asked.length > 0 && ledger.of(instanceOf(thing.key)).acted.abandon !== undefined;
  // A broker that holds the instance twice deletes one copy, and says that the id is gone.
  const instance = instanceOf(thing.key);
  const copyStays = checker.records.get(instance)?.standing === 'deleted' && ledger.present(instance).length > 0;
  if (thing.orphaned || first || abandoned || (asked.length > 0 && copyStays)) return 'its instance';
  if (!thing.inUse) return 'clean-up';
  if (wasRestored(checker, thing.key) && ledger.isOlder(thing) && !thing.listed)
    return checker.excuse('not in the inventory after a restore', 'operator');
  return passesForNew(checker, thing) ? checker.excuse('an older resource passed for new', 'operator') : undefined;
}

/** The owner's deletes of this thing or its instance, without those that it had given up by that time. */
export function deletesOf(checker: Checker, thing: Thing, at: number): Request[] {
  return everyDeleteOf(checker, thing).filter(
    (request) => !knewFailed(checker, request, at) && !wasCalledOff(checker, request, at),
  );
}

/** Whether a restore has taken records of this instance or its bindings back. */
export function wasRestored({ sim }: Checker, key: string): boolean {
  return sim.settings.upheaval === 'restore' && sim.ledger.forgottenAt.has(instanceOf(key));
}

/** Whether the platform had been told by then that its request was refused or has failed. */
function knewFailed(checker: Checker, { status = 0, endedAt = 0, body }: Request, at: number): boolean {
  if (status === 202) return (checker.toldFailedAt.get(body?.operation ?? '') ?? at) < at;
  return endedAt < at && (status === 502 || (status >= 400 && status < 500 && status !== 410));
}

/** A platform that goes on using a resource after its delete has failed wants to keep it, whether or not it polled. */
function wasCalledOff(checker: Checker, { key, platform, body }: Request, at: number): boolean {
  const { outcome, endedAt: failedAt = at } = checker.table.operations.get(body?.operation ?? '') ?? {};
  if (outcome !== 'failed' && outcome !== 'rejected') return false;
  const uses = ({ kind, status = 0 }: Request): boolean =>
    (kind === 'create' || kind === 'update') && (status === 200 || status === 201);
  return [...checker.sim.ledger.requests.values()]
    .filter((later) => later.platform === platform && (later.key === key || later.key.startsWith(`${key}/`)))
    .some((later) => uses(later) && later.startedAt > failedAt && (later.endedAt ?? at) < at);
}

function wasDeprovisionAsked(checker: Checker, thing: Thing): boolean {
  return everyDeleteOf(checker, thing).some(({ key }) => key !== thing.key);
}

function everyDeleteOf(checker: Checker, thing: Thing): Request[] {
  const { ledger, settings } = checker.sim;
  const owner = thing.madeBy?.platform ?? settings.platforms.find(({ adopter }) => adopter)?.name;
  const keys = isBinding(thing.key) ? [thing.key, instanceOf(thing.key)] : [thing.key];
  // A delete that was over before the create was asked for is one of the id's earlier life.
  const isLater = (request: Request): boolean =>
    (checker.table.endOf(request) ?? Number.POSITIVE_INFINITY) >= (thing.madeBy?.startedAt ?? 0);
  return keys
    .flatMap((key) => ledger.of(key).requests)
    .filter((request) => request.kind === 'delete' && request.platform === owner && isLater(request));
}
