import { endWait } from '../protection/waits.ts';
import type { Context } from '../record/context.ts';
import { repeatStep, replaceExecution, startWork, withRunning } from '../record/edit.ts';
import { findOperation, isRunning, outcomeOf } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { answerByOf, isSettling } from '../record/timing.ts';
import type { Step } from '../record/work.ts';
import { CLAIMABLE, type Decision, IN_FLIGHT, SETTLING, type Signature, WAITS } from './decision.ts';
import { deleteById, isUnwanted, withOperatorsWarrant } from './delete.ts';

/** The failed create may have been a platform's repeat for a database in use, and "retry" does not say to delete that. */
const UNPROVEN = {
  refused: 'it may be older than the guard or still in use, so a retry may not delete it; look first, and use delete',
};

const LATE_EFFECT = { refused: "the guard's DELETE, or the create before it, may still take effect" };

/** The waits that a retry does not end. */
const LASTING: Partial<Record<Step['is'], Decision>> = {
  queue: { refused: 'it is in the queue for its broker, and goes on as soon as its turn comes' },
  awaitClaim: CLAIMABLE,
  awaitCancel: WAITS,
  awaitResume: WAITS,
};

/** Runs the next step now. It never shortens a wait that protects data. */
export function retry(record: ResourceRecord, signature: Signature, context: Context): Decision {
  const { now, policy } = context;
  const { work, call } = record;
  const step = work?.step.is;
  const event = { event: 'retried', ...signature } as const;
  if (!work && record.status.is !== 'leaked') return { refused: 'nothing is waiting' };
  if (call && now < call.until) return IN_FLIGHT;
  if (step && LASTING[step]) return LASTING[step];
  if ((step === 'ask' || step === 'send' || step === 'rebind') && isSettling(record, now)) return SETTLING;
  if (waitsForLateEffect(record, context)) return LATE_EFFECT;
  // A call whose worker was lost must keep its step, or its silence would not be followed up.
  if (work && !retryDeletes(record))
    return replaceExecution(call ? record : repeatStep({ ...record, work }, now), event, now);

  if (!isUnwanted(record) || (!record.warrant && wasCreateAbandoned(record))) return UNPROVEN;
  // A held create that got no 202 is not sent again, since no platform waits for it.
  if (!isRunning(record) || answerByOf(record.operation) !== undefined) return deleteById(record, signature, context);
  const asked = withOperatorsWarrant(record, context);
  if ('refused' in asked) return asked;
  const retryUntil = Math.max(now + policy.retryForMs, record.operation.retryUntil);
  const renewed = withRunning(asked, { retryUntil, errorsInARow: 0 });
  return replaceExecution(startWork(renewed, 'cleanUp', { is: 'send' }, now, now), event, now);
}

/** The DELETE that followed may be only service-catalog's answer to that failure, and nothing that a user asked for. */
function wasCreateAbandoned(record: ResourceRecord): boolean {
  return outcomeOf(findOperation(record, record.creation?.operationId))?.reason === 'Abandoned';
}

/** After a DELETE, the next create and the second DELETE wait `settleFor`. A late DELETE would remove the new resource. */
function waitsForLateEffect({ work }: ResourceRecord, { now, policy }: Context): boolean {
  if (work?.step.is !== 'send' || work.calls > 0 || (work.goal !== 'create' && work.goal !== 'cleanUp')) return false;
  const settledAt = work.since + policy.settleForMs;
  return now < settledAt && settledAt <= work.dueAt;
}

/** Whether a retry begins a delete that the guard would not have sent by itself. */
export function retryDeletes({ work }: ResourceRecord): boolean {
  return !work || work.step.is === 'hold' || work.step.is === 'awaitDelete';
}

/** A retry of all that a filter picks. It deletes nothing. */
export function retryInBulk(record: ResourceRecord, signature: Signature, context: Context): Decision {
  const deletes = retryDeletes(record) && (record.work || record.status.is === 'leaked');
  return deletes
    ? { refused: 'a retry would delete it, so give its id, or use delete' }
    : retry(record, signature, context);
}

/** Whether it waits out a backoff before a changing call. */
export function isBackingOff({ work, call }: ResourceRecord, now: number): boolean {
  return !call && (work?.step.is === 'send' || work?.step.is === 'lookUp') && work.dueAt > now;
}

/** Wakes a deprovision that waited for `resume --deletes`. It looks at the pause again before it goes out. */
export function wakeAfterResume(record: ResourceRecord, signature: Signature, { now }: Context): Decision {
  if (record.work?.step.is !== 'awaitResume') return { refused: 'it does not wait for that' };
  return replaceExecution(endWait(record, now), { event: 'retried', ...signature }, now);
}
