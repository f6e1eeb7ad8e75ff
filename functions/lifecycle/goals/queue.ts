import { alwaysRepeats } from '../../config/platform-facts.ts';
import { needOf } from '../places.ts';
import type { Cause } from '../record/cause.ts';
import type { Context } from '../record/context.ts';
import { addCause, addEvent, repeatStep, replaceExecution, withProgress, withRunning } from '../record/edit.ts';
import { isRunning, isWorking, running } from '../record/queries.ts';
import type { ResourceRecord, Working } from '../record/record.ts';
import { answerByOf, deadlineOf, longestWaitMs, pollingLimitOf } from '../record/timing.ts';
import { type Cap, type QueueStep, queueStepOf, type Step, type Work } from '../record/work.ts';
import { applyDeadlinesAfter } from './deadlines.ts';
import { fail } from './ending.ts';
import { comesTooLate } from './stand-in.ts';

// Waiting for a place at the broker. It is no attempt, and it costs no `retryFor` while the broker answers.

/** A long wait falls due further and further apart, so that the sweeper seldom restarts one whose execution is lost. */
const LOOK_AGAIN_FACTOR = 3;
const PAUSED = { reason: 'NotApplied', detail: 'an operator has paused it' } as const;

const noPlaceUnder = (cap: Cap): Cause => ({ reason: 'NotApplied', detail: `it has no place free (capacity.${cap})` });

/** How things stand at the broker. */
export interface Outlook {
  /** Since when it has been paused, or the guard's own calls have gone unanswered. */
  unansweredSince?: number;
}

export interface Obstacle extends Outlook {
  waitsFor: QueueStep['waitsFor'];
  /** What the step needs under the present config. */
  caps: Cap[];
}

/** Joins the queue, or stays in it. Gives a failed operation if its time is up. */
export function waitForPlace(found: ResourceRecord, obstacle: Obstacle, context: Context): ResourceRecord {
  if (!isWorking(found)) return found;
  const { now } = context;
  const { waitsFor } = obstacle;
  const earlier = queueStepOf(found);
  const out = leaveQueue(found, obstacle, context);
  if (out.work?.stepId !== found.work.stepId) return out;
  // A platform that tries again does its own waiting.
  const refused = isRunning(out) && addCause(out, waitsFor === 'resume' ? PAUSED : noPlaceUnder(waitsFor));
  if (refused && comesTooLate(refused.operation, now) && alwaysRepeats(refused.operation.sender))
    return fail(refused, context);

  const newlyPaused = waitsFor === 'resume' && earlier?.waitsFor !== 'resume';
  const waiting = { ...out, work: out.work };
  const record = newlyPaused ? addCause(waiting, PAUSED) : waiting;
  const since = earlier?.since ?? now;
  const ahead = record.work.step as QueueStep['ahead'];
  const need = { caps: obstacle.caps, lane: needOf(found, now).lane };
  const endsBy = latestEnd(record, context);
  const lookAt = Math.min(nextLookAt(record, since, obstacle, context), endsBy ?? deadlineOf(record) ?? Infinity);
  const step: Step = { is: 'queue', ahead, need, waitsFor, since, lookedAt: now, lookAt, endsBy };
  // It stays due until its ticket is written, so that the sweeper notices an execution that never gets that far.
  const queued = repeatStep(withStep(record, step), now);
  const cause = newlyPaused ? PAUSED : undefined;
  return earlier ? queued : addEvent(queued, { event: 'queued', goal: record.work.goal, cause }, now);
}

/** Its ticket is in the queue, so nothing is due until it is handed a place or looks again. */
export function afterTicket(record: ResourceRecord): ResourceRecord {
  const step = queueStepOf(record);
  return step && isWorking(record) ? withProgress(record, { dueAt: step.lookAt }) : record;
}

/** Goes on to the step that waited, under the same `stepId`, unless the time has run out. */
export function leaveQueue(record: ResourceRecord, { unansweredSince }: Outlook, context: Context): ResourceRecord {
  const { now } = context;
  const step = queueStepOf(record);
  if (!step || !isWorking(record)) return record;
  const backMs = Math.max(0, Math.min(now, unansweredSince ?? now) - step.lookedAt);
  const later = (until: number): number => Math.max(until, Math.min(until + backMs, step.endsBy ?? until));
  const ahead = 'until' in step.ahead ? { ...step.ahead, until: later(step.ahead.until) } : step.ahead;
  const out = withProgress(withStep(record, ahead), { dueAt: now });
  return applyDeadlinesAfter(step, withRunning(out, { retryUntil: later(running(out)?.retryUntil ?? now) }), context);
}

/** Gives the wait to a new execution, since the one that was to be woken is gone. */
export function restartWaiter(record: ResourceRecord, now: number): ResourceRecord {
  const due = isWorking(record) ? withProgress(record, { dueAt: now }) : record;
  return replaceExecution(due, { event: 'restarted' }, now);
}

function latestEnd(record: ResourceRecord, { policy }: Context): number | undefined {
  const operation = running(record);
  return operation && Math.max(deadlineOf(record) ?? 0, operation.startedAt + policy.pollForMs);
}

/** The first moment at which its time may be up, or later if the wait has been long and the broker answers. */
function nextLookAt(record: Working, since: number, outlook: Outlook, context: Context): number {
  const { now, policy } = context;
  const operation = running(record);
  const patientAt = now + LOOK_AGAIN_FACTOR * (now - since);
  if (!operation) return Math.max(now + policy.retryForMs, patientAt);
  const deadline = deadlineOf(record) ?? now;
  const lookAt = outlook.unansweredSince === undefined ? Math.max(deadline, patientAt) : deadline;
  const answerBy = answerByOf(operation);
  return Math.min(
    lookAt,
    pollingLimitOf(record) ?? now + longestWaitMs(record, context),
    answerBy && answerBy > now ? answerBy : lookAt,
  );
}

/** A step that waits was its goal's to take, and every goal that calls the broker may wait. */
function withStep(record: Working, step: Step): Working {
  return { ...record, work: { ...record.work, step } as Work };
}
