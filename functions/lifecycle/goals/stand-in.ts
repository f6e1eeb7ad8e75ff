import { alwaysRepeats, givesUp, isController, type PlatformFacts } from '../../config/platform-facts.ts';
import type { OperationKind } from '../../osb/terms.ts';
import type { Cause } from '../record/cause.ts';
import type { RunningOperation } from '../record/operation.ts';
import { isReady } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { answerByOf, platformTimedOut } from '../record/timing.ts';
import { isSeenExisting } from '../warrant.ts';

// The guard stands in only for a platform that would give up. Any other is answered so that it does what it would
// have done with no guard.

export interface Asked {
  kind: OperationKind;
  sender: PlatformFacts;
}

/** service-catalog deletes an id after a 5xx or a polled `failed`, so a PUT that may be about live data gets neither. */
export function mustNotProvokeDelete(record: ResourceRecord | undefined, { kind, sender }: Asked): boolean {
  return kind === 'create' && !sender.freshIds && (isReady(record) || isSeenExisting(record));
}

/** Whether the guard may say 202 although the broker has not, and so take on all further attempts. */
export function mayPromise(record: ResourceRecord, asked: Asked): boolean {
  // After a 202, a 409 to service-catalog's repeat of an older binding's PUT would poll as `failed`, and it would unbind.
  return !isController(asked.sender) && !mustNotProvokeDelete(record, asked);
}

/** Whether not even the broker's 202 is passed on. The job is then like a slow call, which the platform's repeats share. */
export function hidesJob(record: ResourceRecord, asked: Asked): boolean {
  return asked.sender.triesAgain === 'afterDeleting' && mustNotProvokeDelete(record, asked);
}

/** Whether an attempt at that time would be of no use: its platform has been answered by then, or makes it by itself. */
export function comesTooLate(operation: RunningOperation, dueAt: number): boolean {
  if (answerByOf(operation) === undefined) return false;
  return (alwaysRepeats(operation.sender) && !!operation.firstCause) || platformTimedOut(operation, dueAt);
}

/** The status of a request that did not succeed. `usual` is for a platform on which no status has a bad effect. */
export function failureStatus(
  record: ResourceRecord | undefined,
  asked: Asked,
  cause: Cause | undefined,
  usual: number,
): number {
  if (mustNotProvokeDelete(record, asked)) return 429;
  const { reason = 'NotApplied', status } = cause ?? {};
  if (reason === 'TimedOut' || status === 504) return 504;
  const brokerFailed =
    !['NotApplied', 'Missing', 'DeletesPaused'].includes(reason) && (reason !== 'Silent' || status !== undefined);
  if (brokerFailed) return 502;
  // No platform deletes after a 429, and those that try again at all do so after one.
  return givesUp(asked.sender) && (asked.sender.freshIds || asked.kind !== 'create') ? usual : 429;
}
