import { afterDeleted } from '../origin.ts';
import { causeOf, type Reason } from '../record/cause.ts';
import type { Context, PollReading, Verdict } from '../record/context.ts';
import { addCause, addEvent, schedule, startWork } from '../record/edit.ts';
import { isRunning, leftoverOf } from '../record/queries.ts';
import type { ResourceRecord, Working } from '../record/record.ts';
import { backoffMs } from '../record/timing.ts';
import { fail } from './ending.ts';
import { clearLeak, followUp, markLeaked, nextCleanUpAt } from './follow-up.ts';
import { type Gone, isFinal, mayStillBeCreating, onceItLasts, withNoJob } from './gone.ts';
import { keepPolling, noteFailedPoll, pollAgain, startPolling } from './polling.ts';
import type { DeleteRules, Rule } from './rules.ts';
import { sendNow, settle } from './sending.ts';
import { afterUnwantedIsGone, keepAfterAll } from './unheard.ts';

type CleaningUp = Working<'cleanUp'>;

/** A DELETE that nobody waits for. It never fails: it is tried until it succeeds, or until its deadline. */
export const CLEAN_UP: DeleteRules<CleaningUp> = {
  withheld: stop,
  insteadOfCall: () => undefined,
  verdicts: {
    done: (record, { status }, context) => afterGone(record, status === 410 ? 'absent' : 'deleted', context),
    accepted: startPolling,
    notApplied: tryAgain,
    rejected: tryAgainUnlessInstanceIsGone,
    inDoubt: tryAgain,
    silent: settle,
    missing: onceItLasts(afterGone, tryAgain),
  },
  polls: {
    inProgress: keepPolling,
    succeeded: (record, _, context) => afterGone(record, 'deleted', context),
    failed: tryAgainAfterPoll('BrokerFailed'),
    gone: (record, _, context) => afterGone(record, 'absent', context),
    missing: onceItLasts(afterGone, tryAgain),
    refused: tryAgainAfterPoll('PollRefused'),
    unconfirmedEnd: tryAgain,
    unclear: pollAgain,
  },
  createChecks: {
    ended: sendNow,
    inProgress: (record, _, context) => tryAgain(record, {}, context),
    unclear: (record, reading, context) => tryAgain(addCause(record, causeOf('CreateUnclear', reading)), {}, context),
    nothingRuns: (record, _, context) => afterConfirmedGone(record, context),
  },
};

function stop(record: CleaningUp, context: Context): ResourceRecord {
  if (isRunning(record)) return fail(record, context);
  return record.status.is === 'unwanted'
    ? keepAfterAll(record, context)
    : markLeaked(record, 'MayBeOlder', context.now);
}

function tryAgain(record: CleaningUp, { retryAfterMs }: { retryAfterMs?: number }, context: Context): ResourceRecord {
  return schedule(record, { is: 'send' }, context.now + backoffMs(record.work.calls, context, retryAfterMs));
}

function tryAgainAfterPoll(reason: Reason): Rule<CleaningUp, PollReading> {
  return (record, reading, context) => tryAgain(noteFailedPoll(record, reason, reading, context), {}, context);
}

/** A broker that refuses to hear of a deleted instance's bindings has none. */
function tryAgainUnlessInstanceIsGone(record: CleaningUp, verdict: Verdict, context: Context): ResourceRecord {
  if (record.deleteAskedFor === 'instance') return afterGone(record, 'deleted', context);
  return tryAgain(record, verdict, context);
}

function afterGone(record: CleaningUp, gone: Gone, context: Context): ResourceRecord {
  if (mayStillBeCreating(record, gone)) return schedule(record, { is: 'checkCreate' }, context.now);
  return afterConfirmedGone(withNoJob(record), context);
}

/** Goes on to the create's next attempt, or to one more DELETE if a create in doubt may still land, or ends. */
function afterConfirmedGone(record: CleaningUp, context: Context): ResourceRecord {
  const { now } = context;
  const final = isFinal(record, context);
  if (isRunning(record)) {
    const clean = afterDeleted(final ? withoutLeftover(record) : record);
    return startWork(clean, 'create', { is: 'send' }, now + backoffMs(record.operation.attempts, context), now);
  }
  if (!final) return schedule(record, { is: 'send' }, nextCleanUpAt(record, context));
  const cleaned = addEvent(afterDeleted(record), { event: 'cleaned' }, now);
  const doubled = leftoverOf(record)?.doubled;
  if (doubled) return markLeaked(cleaned, doubled, now);
  if (cleaned.status.is === 'unwanted') return afterUnwantedIsGone(cleaned, context);
  return cleaned.status.is === 'leaked' ? clearLeak(cleaned, context) : followUp(withoutLeftover(cleaned), context);
}

function withoutLeftover(record: ResourceRecord): ResourceRecord {
  const { status } = record;
  const keeps = status.is === 'ready' || status.is === 'leaked' || status.is === 'unwanted';
  return keeps ? record : { ...record, status: { is: status.is } };
}
