import { type Call, instanceOf, isBinding, type Request, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';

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
  if (thing.orphaned || first || abandoned) return 'its instance';
  if (!thing.inUse) return 'clean-up';
  return passesForNew(checker, thing) ? checker.excuse('an older resource passed for new', 'operator') : undefined;
}

/** The owner's deletes of this thing or its instance, without those that it knew to have failed at that time. */
export function deletesOf(checker: Checker, thing: Thing, at: number): Request[] {
  return everyDeleteOf(checker, thing).filter((request) => !checker.knewFailed(request, at));
}

/**
 * The third assumption. Only a 200 or a 409 tells the guard that an id it has never met is older, so it takes an older
 * thing for its own if it heard neither.
 */
export function passesForNew(checker: Checker, { key, madeBy, orphaned }: Thing): boolean {
  const { ledger, settings } = checker.sim;
  const { requests, calls } = ledger.of(key);
  const seenAt = checker.seenAt.get(key) ?? Number.POSITIVE_INFINITY;
  // Under an older instance whose bindings can be fetched, the guard looks before it binds.
  const instance = ledger.of(instanceOf(key)).things[0];
  const underNew = (): boolean =>
    instance !== undefined && !checker.records.get(instance.key)?.adopted && passesForNew(checker, instance);
  const looks = isBinding(key) && settings.traits.retrievable && !orphaned && !underNew();
  const blind = requests.filter(({ kind, startedAt }) => kind === 'create' && startedAt <= seenAt && !looks);
  if (madeBy || blind.length === 0) return false;
  const unheard = ({ request, exchange }: Call): boolean =>
    blind.includes(request as Request) &&
    exchange?.kind !== 'unsent' &&
    (exchange?.kind !== 'answered' || exchange.status >= 500);
  return checker.workerTroubled(key) || calls.some(unheard);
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
    (checker.endOf(request) ?? Number.POSITIVE_INFINITY) >= (thing.madeBy?.startedAt ?? 0);
  return keys
    .flatMap((key) => ledger.of(key).requests)
    .filter((request) => request.kind === 'delete' && request.platform === owner && isLater(request));
}
