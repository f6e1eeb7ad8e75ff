import { type Call, instanceOf, isBinding, type Request, statusOf, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { ownerOf } from './no-harm.ts';
import { wasTurnedAway } from './once.ts';

const FAULTS = { create: createFault, update: updateFault, delete: deleteFault };

/** Truth: what is wrong with telling a platform that its change succeeded, if anything. `answer` may be a poll's. */
export function successFault(checker: Checker, change: Request, answer: Request): string | undefined {
  const fault = FAULTS[change.kind](checker, change, answer);
  return fault && isStale(checker, change, answer) && checker.excuse('answeredFromOldRecord') ? undefined : fault;
}

/** A bind that succeeded has credentials, and the fetch that follows it gets them. */
export function credentialsFault(checker: Checker, fetch: Request): string | undefined {
  const { key, body, platform } = fetch;
  const previous = checker.sim.ledger.of(key).requests.findLast((each) => each !== fetch && each.platform === platform);
  const owed = isBinding(key) && previous?.about?.kind === 'create' && previous.body?.state === 'succeeded';
  const ours = owed && !previous.about.relayed && checker.table.isKept(fetch, previous.about.body?.operation);
  const unbinds = (each: Request): boolean => each.kind === 'delete' && each.startedAt >= previous.about.startedAt;
  const wanted = ours && ![key, instanceOf(key)].some((each) => checker.sim.ledger.of(each).requests.some(unbinds));
  if (!wanted || body?.credentials) return undefined;
  return gaveThemBefore(checker, fetch, previous.about) || gaveNoCredentials(checker, fetch)
    ? undefined
    : 'the binding has no credentials';
}

/** A broker that gives credentials once has given them to this platform's earlier fetch. */
function gaveThemBefore(checker: Checker, { key, platform }: Request, bind: Request): boolean {
  const { settings, ledger } = checker.sim;
  const gotThem = (each: Request): boolean =>
    each.kind === 'fetch' && each.platform === platform && each.startedAt >= bind.startedAt && !!each.body?.credentials;
  const gave = settings.traits.credentialsOnce && ledger.of(key).requests.some(gotThem);
  return gave && checker.excuse('brokerGaveNoCredentials');
}

/** The first PUT of a new request met a binding that the broker had, and got no credentials, as it would with no guard. */
export function gaveNoCredentials(checker: Checker, { key }: Request): boolean {
  const puts = checker.sim.ledger.of(key).calls.filter((call) => call.method === 'PUT' && !wasTurnedAway(call));
  const own = puts.filter(({ request }) => request === puts.at(-1)?.request);
  const madeIt = checker.sim.ledger.of(key).things.some(({ madeBy }) => madeBy === own[0]?.request);
  // The guard can't know that the broker had lost what it has as ready, and so that the unanswered PUT made it anew.
  const isNew = madeIt && checker.table.operationOf(own[0]?.request)?.beganOn !== 'ready';
  const first = own.find(({ exchange }) => isNew || exchange?.kind !== 'lost');
  const met = first && [200, 201].includes(statusOf(first) ?? 0) && !first.mishap?.startsWith('garbled');
  return met === true && !first.exchange.body.includes('credentials') && checker.excuse('brokerGaveNoCredentials');
}

/**
 * A record says nothing of what a restore took from it, or of calls under another name or past the guard. An import
 * mends that for a delete, and a poll can tell what its record lacks.
 */
function isStale(checker: Checker, change: Request, answer: Request): boolean {
  const { ledger } = checker.sim;
  const { key, kind, startedAt, body } = change;
  const calls = [key, instanceOf(key)].flatMap((each) => ledger.of(each).calls);
  if (calls.every(({ request }) => ledger.isOnRecord(request, change))) return false;
  if (answer.kind === 'poll' && !checker.table.isKept(answer, body?.operation)) return false;
  return kind !== 'delete' || startedAt <= (ledger.of(key).listedAt ?? startedAt);
}

function updateFault(checker: Checker, change: Request): string | undefined {
  const { ledger } = checker.sim;
  const applied = ledger.of(change.key).calls.filter(({ tag, appliedAt }) => tag === change.tag && appliedAt);
  if (applied.length === 0) return 'no such update was applied';
  // An equal request shares an update only while that runs. A copy shares its original's.
  const sentAt = ledger.requests.get(change.identity)?.startedAt ?? 0;
  // Until the platform has had a 200 or a 202 for it, the same request is a repeat.
  const heardSince = (request: Request): boolean =>
    ledger
      .of(change.key)
      .requests.some(
        ({ tag, status, startedAt, endedAt = sentAt }) =>
          tag === change.tag &&
          (status === 200 || status === 202) &&
          startedAt >= request.startedAt &&
          endedAt < sentAt,
      );
  const isShared = ({ request }: Call): boolean =>
    (checker.table.operationOf(request)?.endedAt ?? sentAt) >= sentAt || !heardSince(request);
  const own = applied.filter(isShared);
  if (own.length === 0) return 'the update that was applied had ended before this one was asked for';
  return own.some((call) => (statusOf(call) ?? 500) < 300) ? undefined : "the guard never heard the broker's answer";
}

/** A failure must begin with the first error that the broker gave for the operation. */
export function causeFault(checker: Checker, poll: Request): string | undefined {
  const { request: origin, endedAt = 0 } = checker.table.operations.get(poll.about?.body?.operation ?? '') ?? {};
  const call = checker.sim.ledger
    .of(poll.key)
    .calls.find(({ request, sentAt }) => request === origin && sentAt < endedAt);
  const first = call?.exchange;
  if (first?.kind !== 'answered' || first.status < 500) return undefined;
  const description = poll.body?.description ?? '';
  const quoted = /error \d+;/;
  const text = quoted.exec(first.body ?? '')?.[0];
  // An earlier try may not have reached the broker, and an operation may be ended from outside during its first call.
  const otherCause = /^(Broker was not reached|Broker answered 404|An operator|A delete took over|The instance)/;
  if (!text || text === quoted.exec(description)?.[0]) return undefined;
  if (checker.workerTroubled(poll.key) && checker.excuse('causeLostInFault')) return undefined;
  if (checker.sim.ledger.predates(origin) && checker.excuse('answeredFromOldRecord')) return undefined;
  // A look-up that the broker turned away was the first attempt.
  const lookUp = checker.sim.ledger.of(poll.key).fetches.find(({ request }) => request === origin);
  const early = lookUp && lookUp.sentAt < call.sentAt && [401, 429].includes(statusOf(lookUp) ?? 0);
  if ((otherCause.test(description) || (early && description.includes(text))) && checker.excuse('earlierCause'))
    return undefined;
  return `does not begin with the broker's "${text}"`;
}

function createFault(checker: Checker, change: Request, answer: Request): string | undefined {
  const thing = thingMeant(checker, change, answer);
  if (thing?.state !== 'ready') return 'the broker finished no such create';
  const found = wasFoundAfterSilence(checker, change) || foundOtherCopy(checker, change);
  if (!thing.tags.has(change.tag) && !(found && checker.excuse('foundByFetch')))
    return `#${thing.serial} was made for another request`;
  if (thing.removedBy === 'clean-up') return `the guard has cleaned up #${thing.serial}`;
  thing.inUse = true;
  return undefined;
}

/** The broker made two under one id and has lost the later, so the fetch that checks a repeated PUT shows the other. */
function foundOtherCopy({ sim }: Checker, change: Request): boolean {
  const fetched = sim.ledger.of(change.key).fetches.some(({ request }) => request === change);
  const own = sim.ledger.of(change.key).things.find(({ tags, removedBy }) => tags.has(change.tag) && removedBy);
  return sim.settings.traits.repeatedCreate === 'doubles' && fetched && own !== undefined;
}

/** A fetch can't show the parameters, so what it finds after a PUT with no answer may be an earlier request's. */
function wasFoundAfterSilence(checker: Checker, { key, tag }: Request): boolean {
  const { calls, fetches } = checker.sim.ledger.of(key);
  const isGarbled500 = (call: Call): boolean => statusOf(call) === 500 && call.mishap === 'garbled';
  const isUnread = (call: Call): boolean => (statusOf(call) ?? 504) > 500 || isGarbled500(call);
  const wasSilent = ({ request, sentAt }: Call): boolean =>
    checker.workerTroubled(key) ||
    calls.some((call) => call.request === request && call.sentAt < sentAt && isUnread(call));
  return fetches.some((fetch) => fetch.request?.tag === tag && statusOf(fetch) === 200 && wasSilent(fetch));
}

function thingMeant(checker: Checker, change: Request, { kind, body }: Request): Thing | undefined {
  const { things } = checker.sim.ledger.of(change.key);
  const serial = body?.credentials?.serial ?? Number(body?.dashboard_url?.split('/').at(-1));
  if (serial) return things.find((thing) => thing.serial === serial);
  const origin = (
    kind === 'poll' ? checker.table.operations.get(change.body?.operation ?? '') : checker.table.lastCreated(change)
  )?.request;
  return things.findLast((thing) => thing.vouchedTo.has(origin));
}

function deleteFault(checker: Checker, change: Request): string | undefined {
  const { ledger } = checker.sim;
  const { key } = change;
  const { goneAt = 0, acted } = ledger.of(key);
  // It speaks only of what this platform had when it asked.
  const left = ledger
    .present(key)
    .filter(({ madeBy }) => (checker.table.operationOf(madeBy)?.startedAt ?? madeBy?.startedAt ?? 0) < change.startedAt)
    .find((thing) => ownerOf(checker, thing) === change.platform);
  if (!left) return undefined;
  if (acted.abandon && checker.excuse('deleteAfterAbandon')) return undefined;
  if (isBinding(key) && checker.wasDeprovisioned(instanceOf(key)) && checker.excuse('unbindOfDeletedInstance'))
    return undefined;
  // The broker may say "gone" of a create that it still finishes, or of one copy of two. No leak checks what stays.
  const copies = ledger
    .of(key)
    .things.some((other) => other !== left && other.removedBy && other.madeAt >= left.madeAt);
  if ((!left.inUse || copies) && goneAt >= (left.madeBy?.startedAt ?? 0) && checker.excuse('goneWhileCreating'))
    return undefined;
  return `the broker still has #${left.serial}, and has not said otherwise`;
}
