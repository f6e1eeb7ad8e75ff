import { applyDeadlines } from '../goals/deadlines.ts';
import { clearLeak } from '../goals/follow-up.ts';
import { noteUse } from '../goals/unheard.ts';
import type { Context } from '../record/context.ts';
import { addEvent, assignExecution } from '../record/edit.ts';
import { deleteFailed, isRunning, leakOf, leftoverOf, reviewOf } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { isSettling } from '../record/timing.ts';
import { type Decision, IN_FLIGHT, SETTLING, type Signature } from './decision.ts';

/** Ends a review, or a leak that was dealt with by hand. Evidence stays: the operator may have found a resource that is in use. */
export function resolve(found: ResourceRecord, signature: Signature, context: Context): Decision {
  const { now, policy } = context;
  const event = { event: 'resolved', ...signature } as const;
  // A review changes no state, and neither does its end. A delete that is about to be taken up is called off.
  if (reviewOf(found, context) && !leakOf(found))
    return addEvent({ ...noteUse(found, context), review: undefined }, event, now);
  if (found.status.is !== 'leaked') return { refused: 'it is not leaked, and not up for review' };
  if (isRunning(found)) return { refused: "its platform's delete is under way" };
  // A create that is still running could make the resource after the operator has looked, and nothing would list it.
  const record = found.call?.goal === 'create' ? applyDeadlines(found, context) : found;
  if (record.call?.goal === 'create') return IN_FLIGHT;
  // A PUT for an adopted resource leaves no `doubtAt`.
  const inDoubt = record.origin.is === 'adopted' || now < (leftoverOf(record)?.doubtAt ?? 0) + policy.settleForMs;
  if (inDoubt && isSettling(record, now)) return SETTLING;

  // Its platform was told that its delete failed, so it still lists the instance, and its bindings are that platform's.
  const stillListed = deleteFailed(record) && !record.deleteAskedFor && leakOf(record)?.atPlatform === 'listed';
  const cleared = clearLeak({ ...record, review: undefined }, context, {
    listed: stillListed || undefined,
    resolvedAt: now,
  });
  return cleared.work ? assignExecution(cleared, { machine: 'delete' }, event, now) : addEvent(cleared, event, now);
}
