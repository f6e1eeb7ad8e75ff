import { instanceOf, isBinding, type Request, type Thing } from '../ledger.ts';
import type { Checker } from './checker.ts';
import { passesForNew } from './no-harm.ts';

/** Truth: what is wrong with telling a platform that its change succeeded, if anything. `answer` may be a poll's. */
export function successFault(checker: Checker, change: Request, answer: Request): string | undefined {
  if (change.kind === 'create') return createFault(checker, change, answer);
  if (change.kind === 'delete') return deleteFault(checker, change);
  const { calls } = checker.sim.ledger.of(change.key);
  return calls.some(({ tag, appliedAt }) => tag === change.tag && appliedAt) ? undefined : 'no such update was applied';
}

/** A failure must begin with the first error that the broker gave for the operation. */
export function causeFault(checker: Checker, poll: Request): string | undefined {
  const { request: origin, endedAt = 0 } = checker.operations.get(poll.about?.body?.operation ?? '') ?? {};
  const call = checker.sim.ledger
    .of(poll.key)
    .calls.find(({ request, sentAt }) => request === origin && sentAt < endedAt);
  const first = call?.exchange;
  if (first?.kind !== 'answered' || first.status < 500 || checker.workerTroubled(poll.key)) return undefined;
  const description = poll.body?.description ?? '';
  const quoted = /error \d+;/;
  const text = quoted.exec(first.body ?? '')?.[0];
  // An earlier try may not have reached the broker, and an operation may be ended from outside during its first call.
  const otherCause = /^(Broker was not reached|Broker answered 404|An operator|A delete took over|The instance)/;
  if (!text || text === quoted.exec(description)?.[0] || otherCause.test(description)) return undefined;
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
  const origin = (kind === 'poll' ? checker.operations.get(change.body?.operation ?? '') : checker.lastCreated(change))
    ?.request;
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
    return madeBy.platform === change.platform && (checker.operationOf(madeBy)?.startedAt ?? 0) < change.startedAt;
  });
  if (!left) return undefined;
  if (isBinding(key) && checker.wasDeprovisioned(instanceOf(key)))
    return checker.excuse('a binding of a deleted instance', undefined);
  // The broker may say "gone" of a create that it still finishes. Clean-up must then find it, which No leak checks.
  if (!left.inUse && goneAt >= (left.madeBy?.startedAt ?? 0)) return undefined;
  return `the broker still has #${left.serial}, and has not said otherwise`;
}
