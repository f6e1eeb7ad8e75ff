import type { RunningOperation } from '../record/operation.ts';
import { latestCause, leftoverOf, olderJobOf, relayedOf } from '../record/queries.ts';
import type { ResourceRecord, Review } from '../record/record.ts';
import { deadlineOf, isSettling, stepDueAt } from '../record/timing.ts';
import type { QueueStep } from '../record/work.ts';
import { describeCause, type Reveal } from './causes.ts';

const WAITS_FOR: Record<QueueStep['waitsFor'], string> = {
  resume: 'for the broker to be resumed, and then for its turn',
  operations: 'for its turn, as the broker takes only so many operations at a time (capacity.operations)',
  ownCalls: 'for its turn, as the guard makes only a few calls of its own at a time (capacity.ownCalls)',
  ownJobs: 'for its turn, as the guard has only so many jobs of its own running at a time (capacity.ownJobs)',
};

/** The broker's description if it gave one, or else what the guard is doing. */
export function describeProgress(
  record: ResourceRecord,
  operation: RunningOperation,
  now: number,
  reveal: Reveal,
): string {
  const { work } = record;
  if (work?.goal !== 'cleanUp' && work?.step.is === 'poll') {
    const own = operation.description && reveal(operation.description);
    return own ?? (work.step.trouble ? describeCause(work.step.trouble.cause, reveal) : 'The broker is working on it.');
  }
  const cause = latestCause(operation);
  const deadline = deadlineOf(record);
  const ending =
    cause && deadline !== undefined && work?.step.is !== 'queue' ? `; giving up at ${clockTime(deadline, now)}.` : '.';
  return `${cause ? `${describeCause(cause, reveal)} ` : ''}${describeStep(record, now)}${ending}`;
}

/** What the guard is doing or will do next, as a sentence without its full stop. */
export function describeStep(record: ResourceRecord, now: number): string {
  const { work, call, operation } = record;
  const attempts = operation?.attempts ?? 0;
  const seconds = Math.ceil((stepDueAt(record) - now) / 1000);
  const soon = seconds > 0 ? `in ${seconds} s` : 'now';
  if (!work && olderJobOf(record)) return 'Waiting for its platform to poll an operation from before the guard';
  if (!work) return relayedOf(record).length > 0 ? 'Waiting to see a relayed request end' : 'Nothing is left to do';
  if (call && call.stepId !== work.stepId) return 'Waiting for an earlier call to the broker to end';
  if (work.step.is === 'queue')
    return `Waiting since ${clockTime(work.step.since, now)} ${WAITS_FOR[work.step.waitsFor]}`;
  if (work.goal === 'cleanUp') return describeCleanUp(record);
  if (call)
    return attempts > 1 ? `Attempt ${attempts} is waiting for the broker's answer` : "Waiting for the broker's answer";
  switch (work.step.is) {
    case 'send':
    case 'lookUp':
      if (isSettling(record, now)) return `An earlier call may still be running, so the next starts ${soon}`;
      return `Attempt ${attempts + 1} starts ${soon}`;
    case 'ask':
      return `The call may still be running, so the guard asks the broker about it ${soon}`;
    case 'poll':
      return `The next poll is ${soon}`;
    case 'fetch':
      return 'Fetching the binding from the broker';
    case 'rebind':
      return `The binding can't be fetched, so its PUT is repeated ${soon} for the credentials`;
    case 'checkCreate':
      return 'Asking the broker whether the create has ended';
    case 'unbind':
      return "Deleting the instance's bindings";
    case 'awaitCancel':
      return `The instance will be deleted at ${clockTime(work.dueAt, now)}, unless an operator cancels that`;
    case 'awaitResume':
      return 'Waiting for an operator to resume deletes, or to cancel this one';
    case 'hold':
      return 'The broker may have made the resource, so it is held until an operator or a delete decides';
    case 'awaitClaim':
      return `The platform was told that the create timed out, so it is deleted ${soon} unless the platform uses it`;
    case 'awaitDelete':
      return "What the failed create left is kept until the platform's delete";
  }
}

function describeCleanUp(record: ResourceRecord): string {
  if (leftoverOf(record)?.is === 'deletedOnce')
    return 'Deleting it once more, as a create in doubt may have landed late';
  return record.warrant?.is === 'instanceDeleted'
    ? 'Deleting the binding of a deleted instance'
    : 'Deleting whatever the failed attempt left behind';
}

const REVIEWS: Record<Review['reason'], string> = {
  observed: 'A request that was only observed failed or was not seen to end, so broker and platform may disagree.',
  createUnheard: 'It is ready, and its platform has neither heard that nor used it.',
  deleteUnheard: 'Its delete failed, and its platform has not polled that.',
  orphan: 'It is ready, and its platform no longer lists it.',
  mayBeTwo: 'Its create was sent again with no clean-up in between, so the broker may hold two.',
  conflict: 'Its create got 409 after an attempt that the broker had seen, so that attempt may have made something.',
  foundNothing: 'Its DELETE found nothing. The broker has lost it, or failed to find it.',
  notAdopter: 'The broker answered 200 to a platform that may not adopt it, which was told 409.',
};

export function describeReview({ reason }: Review): string {
  return REVIEWS[reason];
}

function clockTime(at: number, now: number): string {
  const [day, time = ''] = new Date(at).toISOString().split('T');
  return `${Math.abs(at - now) > 12 * 3_600_000 ? `${day} ` : ''}${time.slice(0, 5)} UTC`;
}
