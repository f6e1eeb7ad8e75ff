import { type Call, instanceOf, isBinding, type Request, statusOf, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { wasRestored } from './no-harm.ts';
import { passesForNew } from './older.ts';

/** Truth: what is wrong with telling a platform that its change succeeded, if anything. `answer` may be a poll's. */
export function successFault(checker: Checker, change: Request, answer: Request): string | undefined {
  if (change.kind === 'update') return updateFault(checker, change);
  const fault = change.kind === 'create' ? createFault(checker, change, answer) : deleteFault(checker, change);
  return fault && isStale(checker, change, answer)
    ? checker.excuse('an answer from a restored record', undefined)
    : fault;
}

/** A bind that succeeded has credentials, and the fetch that follows it gets them. */
export function credentialsFault(checker: Checker, { key, body }: Request): string | undefined {
  const record = checker.records.get(key);
  const bound = isBinding(key) && record?.standing === 'ready' && record.creation !== undefined;
  return bound && !body?.credentials && !gaveNoCredentials(checker, key) ? 'the binding has no credentials' : undefined;
}

/** The first PUT of a new request met a binding that the broker had, and got no credentials, as it would with no guard. */
export function gaveNoCredentials(checker: Checker, key: string): boolean {
  const { request } = checker.table.operations.get(checker.records.get(key)?.creation?.operationId ?? '') ?? {};
  const turnedAway = (call: Call): boolean =>
    call.exchange?.kind === 'unsent' || [401, 404, 422, 429].includes(statusOf(call) ?? 0);
  const puts = checker.sim.ledger.of(key).calls.filter((call) => call.method === 'PUT' && call.request === request);
  const first = puts.find((call) => !turnedAway(call));
  const none = first && statusOf(first) === 200 && !first.exchange.body.includes('credentials');
  return none ? checker.excuse('a repeated bind to which the broker gave no credentials', true) : false;
}

/** A restored record says what was true at the backup. An import mends that, and a poll can tell what it lacks. */
function isStale(checker: Checker, change: Request, answer: Request): boolean {
  const { key, kind, startedAt, body } = change;
  if (!wasRestored(checker, key)) return false;
  if (answer.kind === 'poll' && !checker.table.isKept(key, body?.operation)) return false;
  return kind === 'create' || startedAt <= (checker.sim.ledger.of(key).listedAt ?? startedAt);
}

function updateFault(checker: Checker, change: Request): string | undefined {
  const { ledger } = checker.sim;
  const applied = ledger.of(change.key).calls.filter(({ tag, appliedAt }) => tag === change.tag && appliedAt);
  if (applied.length === 0) return 'no such update was applied';
  // An equal request shares an update only while that runs. A copy shares its original's.
  const sentAt = ledger.requests.get(change.identity)?.startedAt ?? 0;
  const isShared = ({ request }: Call): boolean =>
    (checker.table.operationOf(request)?.endedAt ?? sentAt) >= sentAt || ledger.predates(request);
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
  if (checker.workerTroubled(poll.key) || wasRestored(checker, poll.key)) return undefined;
  const description = poll.body?.description ?? '';
  const quoted = /error \d+;/;
  const text = quoted.exec(first.body ?? '')?.[0];
  // An earlier try may not have reached the broker, and an operation may be ended from outside during its first call.
  const otherCause = /^(Broker was not reached|Broker answered 404|An operator|A delete took over|The instance)/;
  if (!text || text === quoted.exec(description)?.[0] || otherCause.test(description)) return undefined;
  // A look-up that the broker turned away was the first attempt.
  const lookUp = checker.sim.ledger.of(poll.key).fetches.find(({ request }) => request === origin);
  const early = lookUp && lookUp.sentAt < call.sentAt && [401, 429].includes(statusOf(lookUp) ?? 0);
  if (early && description.includes(text)) return undefined;
  return `does not begin with the broker's "${text}"`;
}

function createFault(checker: Checker, change: Request, answer: Request): string | undefined {
  const thing = thingMeant(checker, change, answer);
  if (thing?.state !== 'ready') return 'the broker finished no such create';
  if (thing.tag !== change.tag && !passesForNew(checker, thing)) return `#${thing.serial} was made for another request`;
  if (thing.removedBy === 'clean-up') return `the guard has cleaned up #${thing.serial}`;
  thing.inUse = true;
  return undefined;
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
  const { ledger, settings } = checker.sim;
  const { key } = change;
  const { goneAt = 0, acted } = ledger.of(key);
  if (acted.abandon) return undefined;
  const adopter = settings.platforms.some(({ name, adopter }) => adopter && name === change.platform);
  // It speaks only of what this platform had when it asked.
  const left = ledger.present(key).find((thing) => {
    const { madeBy } = thing;
    if (!madeBy) return adopter;
    return (
      madeBy.platform === change.platform && (checker.table.operationOf(madeBy)?.startedAt ?? 0) < change.startedAt
    );
  });
  if (!left) return undefined;
  if (isBinding(key) && checker.wasDeprovisioned(instanceOf(key)))
    return checker.excuse('a binding of a deleted instance', undefined);
  // The broker may say "gone" of a create that it still finishes. Clean-up must then find it, which No leak checks.
  if (!left.inUse && goneAt >= (left.madeBy?.startedAt ?? 0)) return undefined;
  return `the broker still has #${left.serial}, and has not said otherwise`;
}
