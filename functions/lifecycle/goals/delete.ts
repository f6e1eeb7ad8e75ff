import { afterDeleted } from '../origin.ts';
import type { Context, Verdict } from '../record/context.ts';
import { schedule } from '../record/edit.ts';
import { leftoverOf } from '../record/queries.ts';
import type { Operating, ResourceRecord } from '../record/record.ts';
import { stopWithDeprovision, waitForBindings } from './bindings.ts';
import { endOperation, fail, noteUnheard } from './ending.ts';
import { followUp, markLeaked } from './follow-up.ts';
import { type Gone, isFinal, mayStillBeCreating, onceItLasts, withNoJob } from './gone.ts';
import { failAfterPoll, keepPolling, pollAgain, startPolling, stillInDoubt, withPollingTimeBack } from './polling.ts';
import type { DeleteRules } from './rules.ts';
import { backOff, passOnRejection, sendNow, settle, stopAttempts } from './sending.ts';

type Deleting = Operating<'delete'>;

const MISSING = onceItLasts<Deleting>(afterGone, (record, _, context) => fail(record, context));

/** A deprovision or an unbind that a platform, or a deprovision under `unbind-first`, waits for. */
export const DELETE: DeleteRules<Deleting> = {
  withheld: endUnsent,
  insteadOfCall: (record, { instance, bindings }, context) =>
    stopAttempts(record, context) ??
    stopWithDeprovision(record, instance, context) ??
    waitForBindings(record, bindings, context),
  verdicts: {
    done: (record, { status }, context) => afterGone(record, status === 410 ? 'absent' : 'deleted', context),
    accepted: startPolling,
    notApplied: backOff,
    rejected: passOnUnlessInstanceIsGone,
    inDoubt: backOff,
    silent: settle,
    missing: MISSING,
  },
  polls: {
    inProgress: keepPolling,
    succeeded: (record, _, context) => afterGone(record, 'deleted', context),
    failed: failAfterPoll('BrokerFailed'),
    gone: (record, _, context) => afterGone(record, 'absent', context),
    missing: MISSING,
    refused: failAfterPoll('PollRefused'),
    unconfirmedEnd: stillInDoubt(backOff),
    unclear: pollAgain,
  },
  createChecks: {
    ended: sendNow,
    inProgress: (record, _, context) => backOff(record, {}, context),
    // The platform need not wait for a broker that may never say. A clean-up makes sure afterwards.
    unclear: (record, _, context) => succeed(record, 'absent', context),
    nothingRuns: (record, _, context) => succeed(record, 'absent', context),
  },
};

function afterGone(record: Deleting, gone: Gone, context: Context): ResourceRecord {
  if (!mayStillBeCreating(record, gone)) return succeed(withNoJob(record), gone, context);
  return schedule(withPollingTimeBack(record, context), { is: 'checkCreate' }, context.now);
}

function succeed(record: Deleting, gone: Gone, context: Context): ResourceRecord {
  const status = record.status.is === 'unknown' && gone === 'absent' ? 410 : 200;
  // If there may be two bindings, the clean-up sends one more DELETE and then lists the id.
  const leftover = isFinal(record, context) && !leftoverOf(record)?.doubled ? undefined : leftoverOf(record);
  const ended = endOperation(afterDeleted(record), { state: 'succeeded', status }, context.now);
  return followUp(noteUnheard({ ...ended, status: { is: 'deleted', leftover } }, context), context);
}

/** A broker that refuses to hear of a deleted instance's bindings has none. */
function passOnUnlessInstanceIsGone(record: Deleting, verdict: Verdict, context: Context): ResourceRecord {
  if (record.deleteAskedFor === 'instance') return afterGone(record, 'deleted', context);
  return passOnRejection(record, verdict, context);
}

/** The platform is no adopter, and nothing shows that its create made what the broker holds under this id. */
function endUnsent(asked: Deleting, context: Context): ResourceRecord {
  const { now } = context;
  const record = { ...asked, deleteAskedFor: undefined };
  const leftover = leftoverOf(record);
  if (!leftover) {
    const ended = endOperation(record, { state: 'succeeded', status: 200, reason: 'NeverMade' }, now);
    return followUp({ ...ended, status: { is: 'unknown' } }, context);
  }
  // Its create may have left something, so the guard can't say that it is gone.
  const failed = endOperation(record, { state: 'failed', status: 502, reason: 'MayBeOlder' }, now);
  return markLeaked({ ...failed, status: { is: 'deleted', leftover } }, 'MayBeOlder', now);
}
