import { type Call, DIRECT, instanceOf, isBinding, type Request, statusOf, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';

/** No harm: on whose account the broker is about to delete a thing, or why it must not. */
export function accountFor(checker: Checker, thing: Thing, call: Call): { by: Thing['removedBy'] } | { fault: string } {
  if (call.request?.route === DIRECT) return { by: 'its platform' };
  const asked = deletesOf(checker, thing, call.sentAt);
  const own = asked.filter(({ key }) => key === thing.key);
  if (own.length > 0 && own.every((request) => wasProvoked(checker, request, thing)))
    return { fault: `the guard's answer to ${own[0].mitigates?.id} made its platform delete it` };
  if (own.length > 0) return { by: 'its platform' };
  // A DELETE that was only relayed may land after its platform's next PUT, as it would with no guard.
  const { relayed, kind, key, platform } = call.request ?? {};
  if (relayed && kind === 'delete' && key === thing.key && platform === ownerOf(checker, thing))
    return { by: 'its platform' };
  if (thing.orphaned || (asked.length > 0 && mayGoFirst(checker, thing))) return { by: 'its instance' };
  if (thing.inUse) return { fault: 'it is in use, and no delete was asked' };
  if (checker.sim.ledger.isOlder(thing) && !checker.sim.ledger.predates(thing.madeBy))
    return { fault: 'the guard did not make it' };
  if (checker.sim.ledger.of(thing.key).acted.deleteById) return { by: 'clean-up' };
  if (thing.madeBy?.relayed) return { fault: 'it was only observed' };
  return mayBeTakenOver(checker, thing) ? { fault: 'its parameters may name an older database' } : { by: 'clean-up' };
}

/** The owner's deletes of this thing or its instance, without those that it had given up by that time. */
export function deletesOf(checker: Checker, thing: Thing, at: number): Request[] {
  return everyDeleteOf(checker, thing).filter(
    (request) => !knewFailed(checker, request, at) && !wasCalledOff(checker, request, at),
  );
}

/** A binding goes before its instance under `unbind-first`, or once the guard has said that the instance is deleted. */
function mayGoFirst(checker: Checker, { key, madeAt }: Thing): boolean {
  if (checker.sim.settings.policy.bindingsOnDeprovision === 'unbind-first') return true;
  return [...checker.table.operations.values()].some(
    (each) =>
      each.key === instanceOf(key) && each.kind === 'delete' && each.outcome === 'succeeded' && each.endedAt > madeAt,
  );
}

/** The platform deletes by itself what it had, because the guard told it that a repeated PUT had failed. */
function wasProvoked(checker: Checker, { mitigates: create }: Request, thing: Thing): boolean {
  const before = create && checker.before.get(create);
  if (!before?.had.includes(thing) || create.route === DIRECT) return false;
  const origin = checker.table.operations.get(create.body?.operation ?? '')?.request ?? create;
  const puts = checker.sim.ledger
    .of(thing.key)
    .calls.filter(
      ({ method, request, sentAt }) =>
        method === 'PUT' && (request === origin || sentAt >= create.startedAt || request?.tag === create.tag),
    );
  const known = before.known || checker.wasShown(thing.key, create);
  // What the guard knows to exist gets no 5xx, whatever the broker says. It gets a job's failure only while observed.
  const failed = (call: Call): boolean =>
    known ? call.job !== undefined && !!call.request?.relayed : call.job !== undefined || hasFailed(call);
  return !(puts.some(failed) && checker.excuse('mitigatedAsWithNoGuard'));
}

/** A 5xx, a success that can't be read, or a timeout: with no guard the platform would send its DELETE too. */
function hasFailed(call: Call): boolean {
  return (statusOf(call) ?? 0) >= 500 || call.mishap === 'hangs' || call.mishap === 'garbled';
}

/** Under `cleanup: auto`, a provision with parameters that the broker accepted and then reported as failed. */
function mayBeTakenOver(checker: Checker, { key, madeBy }: Thing): boolean {
  const { ledger, settings } = checker.sim;
  if (settings.policy.cleanup !== 'auto' || isBinding(key) || madeBy?.tag?.endsWith('bare')) return false;
  const { calls, polls, requests, acted } = ledger.of(key);
  const doubted = calls.some((call) => call.method === 'PUT' && (hasFailed(call) || call.exchange?.kind === 'lost'));
  const timedOut = requests.some(({ status = 504 }) => status === 504);
  if (doubted || timedOut || acted.retry || requests.some(({ kind }) => kind === 'delete')) return false;
  const endedAt = checker.table.operationOf(madeBy)?.endedAt ?? 0;
  return polls.some(({ exchange, sentAt }) => sentAt < endedAt && exchange?.body?.includes('"state":"failed"'));
}

/** Whether the platform had been told by then that its request was refused or has failed. */
function knewFailed(checker: Checker, { status = 0, endedAt = 0, body }: Request, at: number): boolean {
  if (status === 202) return (checker.toldFailedAt.get(body?.operation ?? '') ?? at) < at;
  return endedAt < at && (status === 502 || (status >= 400 && status < 500 && status !== 410 && status !== 429));
}

/** A platform that goes on using a resource after its delete has failed wants to keep it, whether or not it polled. */
function wasCalledOff(checker: Checker, request: Request, at: number): boolean {
  const { key, platform, body } = request;
  const operation = checker.table.operations.get(body?.operation ?? '') ?? checker.table.operationOf(request);
  const { outcome, endedAt: failedAt = at } = operation ?? {};
  if (outcome !== 'failed' && outcome !== 'rejected') return false;
  const uses = ({ kind, status = 0 }: Request): boolean =>
    (kind === 'create' || kind === 'update') && (status === 200 || status === 201);
  return [...checker.sim.ledger.requests.values()]
    .filter((later) => later.platform === platform && (later.key === key || later.key.startsWith(`${key}/`)))
    .some((later) => uses(later) && later.startedAt > failedAt && (later.endedAt ?? at) < at);
}

export function ownerOf({ sim }: Checker, { madeBy }: Thing): string | undefined {
  return madeBy?.platform ?? sim.settings.platforms.find(({ adopter }) => adopter)?.name;
}

function everyDeleteOf(checker: Checker, thing: Thing): Request[] {
  const keys = isBinding(thing.key) ? [thing.key, instanceOf(thing.key)] : [thing.key];
  // A delete that was over before the create was asked for is one of the id's earlier life.
  const isLater = (request: Request): boolean =>
    (checker.table.endOf(request) ?? Number.POSITIVE_INFINITY) >= (thing.madeBy?.startedAt ?? 0);
  return keys
    .flatMap((key) => checker.sim.ledger.of(key).requests)
    .filter((request) => request.kind === 'delete' && request.platform === ownerOf(checker, thing) && isLater(request));
}
