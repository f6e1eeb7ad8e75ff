import type { PollKind } from '../../osb/reading.ts';
import { WORKER_LOST } from '../record/cause.ts';
import type { Context, FetchReading, PollReading } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import { isOperating, isReady, latestCause, wasCleanedUp } from '../record/queries.ts';
import type { Operating, ResourceRecord } from '../record/record.ts';
import { stepAhead } from '../record/work.ts';
import { afterAccepted, isSeenExisting } from '../warrant.ts';
import { succeed } from './create.ts';
import { afterBindingFetched } from './credentials.ts';
import { applyDeadlines } from './deadlines.ts';
import { unlessGivenUp } from './give-up.ts';
import { readCreateCheck } from './gone.ts';
import { readPollResult, startPolling } from './polling.ts';
import { backOff } from './sending.ts';
import { deleteRulesFor, isCalling, rulesFor } from './tables.ts';

// The steps that only ask the broker something. Each takes what the broker answered to the table of the record's goal.

/** The last poll may come after the deadline, and counts only if it shows an end. */
export function afterPoll(record: ResourceRecord, reading: PollReading, context: Context): ResourceRecord {
  if (!isCalling(record)) return record;
  const [row, polled] = readPollResult(record, reading, context.now);
  return applyDeadlines(rulesFor(polled).polls[row](polled, reading, context), context);
}

export function afterFetch(record: ResourceRecord, reading: FetchReading, context: Context): ResourceRecord {
  return isOperating(record, 'create')
    ? applyDeadlines(afterBindingFetched(record, reading, context), context)
    : record;
}

export function afterCheckCreate(record: ResourceRecord, reading: PollReading, context: Context): ResourceRecord {
  if (!isCalling(record)) return record;
  const [row, checked] = readCreateCheck(record, reading, context);
  return unlessGivenUp(deleteRulesFor(checked)?.createChecks[row](checked, reading, context) ?? record, context);
}

/** What the guard learnt by asking after a silent call. Each is absent if there was no point in asking. */
export interface Inquiry {
  poll?: PollReading;
  fetch?: FetchReading;
}

/** Whether a poll without an `operation` could show that the silent call was accepted. */
export function shouldPoll({ work }: ResourceRecord): boolean {
  const step = work && stepAhead(work.step);
  return step?.is === 'ask' && (step.about === 'lost202' || step.about === 'broken202');
}

/**
 * Whether a fetch could show that the silent create was done. Something older or deleted under the same id would mislead
 * it, and so would an instance whose job has failed, at a broker that says so only to a poll that names the job.
 */
export function shouldFetch(record: ResourceRecord, poll: { kind: PollKind } | undefined): boolean {
  if (!isOperating(record, 'create') || !record.operation.retrievable) return false;
  if (isSeenExisting(record) || isReady(record) || wasCleanedUp(record)) return false;
  return poll?.kind !== 'inProgress' && poll?.kind !== 'failed' && poll?.kind !== 'refused';
}

/** A silent call turns out to have been accepted or done. Failing both, it is in doubt. */
export function afterAsk(record: ResourceRecord, { poll, fetch }: Inquiry, context: Context): ResourceRecord {
  if (!isCalling(record)) return record;
  const { goal, step } = record.work;
  if (poll?.kind === 'inProgress') {
    const job = record.job && { ...record.job, certain: true };
    const event = { event: 'asked', goal, cause: { reason: 'Accepted' } } as const;
    // An id that only this create has used can have no other job. Any other may be running one of the broker's own.
    const only = goal === 'create' && record.origin === 'fresh' && !isReady(record) && !wasCleanedUp(record);
    const confirmed = only || (step.is === 'ask' && step.about === 'broken202');
    const accepted = addEvent({ ...(goal === 'create' ? afterAccepted(record) : record), job }, event, context.now);
    return startPolling(accepted, {}, context, confirmed ? 'confirmed' : 'unconfirmed');
  }
  if (fetch?.kind === 'found' && isOperating(record, 'create')) {
    const found = addEvent(record, { event: 'asked', goal, cause: { reason: 'Found' } }, context.now);
    return succeed(found, 201, fetch.reply, context);
  }
  const nothingRuns = poll !== undefined && poll.kind !== 'unclear';
  const asked = nothingRuns ? { ...record, job: undefined } : record;
  const showsNothing = fetch?.kind === 'absent' && poll?.kind !== 'unclear' && poll?.kind !== 'succeeded';
  if (showsNothing && isOperating(asked, 'create') && wouldFailByGuardsFault(asked, context))
    return unlessGivenUp(backOff(asked, {}, context), context);
  return unlessGivenUp(rulesFor(asked).verdicts.inDoubt(asked, { kind: 'inDoubt' }, context), context);
}

/** The worker died, perhaps before it had sent anything, and with no warrant there is no clean-up to lead to a retry. */
function wouldFailByGuardsFault({ warrant, operation }: Operating<'create'>, { policy }: Context): boolean {
  return !warrant && policy.onDoubt === 'clean-and-retry' && latestCause(operation)?.detail === WORKER_LOST;
}
