import {
  type Cause,
  type EndedEntry,
  type EndedOperation,
  findOperation,
  isReady,
  outcomeOf,
  type Reason,
  type ResourceRecord,
  shortened,
} from '../lifecycle/index.ts';
import { callsSinceRequest, foundNothing } from './timeline.ts';

type Ended = EndedEntry & { at: number };

/** The operations that this write ends, or whose outcome it revises. */
export function endedOperations(before: ResourceRecord | undefined, after: ResourceRecord): Ended[] {
  return [...after.earlier, after.operation].flatMap((operation) => {
    if (operation?.is !== 'ended') return [];
    const { id, kind, outcome, startedAt, attempts, userId, userName, requestIdentity } = operation;
    if (outcomeOf(findOperation(before, id))?.state === outcome.state) return [];
    const asked = {
      kind,
      startedAt,
      planId: operation.newPlanId ?? operation.planId,
      userId,
      userName,
      requestIdentity,
    };
    const result = { at: outcome.at, outcome: outcome.state, attempts, causes: causesIn(operation) };
    return [{ is: 'ended', operationId: id, ...asked, ...result, note: noteOn(operation, before, after) }];
  });
}

function causesIn({ firstCause, lastCause, outcome: { reason } }: EndedOperation): Cause[] {
  const same = lastCause?.reason === firstCause?.reason && lastCause?.status === firstCause?.status;
  return [firstCause, same ? undefined : lastCause, reason && { reason }].flatMap((cause) => shortened(cause) ?? []);
}

function noteOn(operation: EndedOperation, before: ResourceRecord | undefined, after: ResourceRecord): Ended['note'] {
  const { kind, outcome, firstCause, attempts } = operation;
  if (outcome.state !== 'succeeded' || outcome.reason) return undefined;
  const calls = callsSinceRequest(after, kind);
  // After a call in doubt, a 410 may only show that the call worked.
  const reached = calls.filter(({ cause }) => cause?.reason !== 'NotApplied');
  if (kind === 'delete' && isReady(before) && reached.length > 0 && reached.every(foundNothing)) return 'foundNothing';
  // A pause is a cause too, and no attempt.
  const onlyWaited = attempts <= 1 && (operation.lastCause ?? firstCause)?.reason === 'NotApplied';
  return firstCause && !onlyWaited ? 'rescued' : undefined;
}

const OBSERVED: Partial<Record<Reason, Ended['outcome']>> = {
  Done: 'succeeded',
  Rejected: 'rejected',
  Missing: 'rejected',
  AlreadyExists: 'rejected',
  NotApplied: 'failed',
  InDoubt: 'failed',
  Silent: 'failed',
  BrokerFailed: 'failed',
};

/** A relayed request whose end this write notes. A repeat that changes nothing, such as Korifi's PUT, is left out. */
export function endedWhileObserved(before: ResourceRecord | undefined, after: ResourceRecord): Ended[] {
  const entry = after.timeline.findLast(({ event }) => event === 'observed');
  const outcome = entry?.cause && OBSERVED[entry.cause.reason];
  if (!entry?.cause || !outcome || before?.timeline.includes(entry)) return [];
  const { at, cause } = entry;
  const kind = entry.goal as Ended['kind'];
  const repeat = kind === 'create' ? isReady(before) : kind === 'delete' && before?.status.is === 'deleted';
  if (repeat && outcome === 'succeeded') return [];

  const open = after.observed?.pending.map(({ id }) => id) ?? [];
  const asked = before?.observed?.pending.findLast((each) => each.kind === kind && !open.includes(each.id));
  const { id = `observed-${at}`, sentAt = at, planId, userId, userName, requestIdentity } = asked ?? {};
  const lost = kind === 'delete' && isReady(before) && !asked?.job && cause.status === 410;
  return [
    {
      ...{ is: 'ended', operationId: id, kind, startedAt: sentAt, planId, userId, userName, requestIdentity },
      ...{ at, outcome, attempts: 1, causes: outcome === 'succeeded' ? [] : [cause] },
      note: lost ? 'foundNothing' : undefined,
      observed: true,
    },
  ];
}
