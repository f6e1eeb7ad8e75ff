import type { Policy } from '../../config/config.ts';
import { givesUp } from '../../config/platform-facts.ts';
import { type Cause, causeOf, type Sealed, WORKER_LOST } from '../record/cause.ts';
import type { Context, PollReading, Verdict } from '../record/context.ts';
import { addCause, addEvent, schedule, startWork, withOperation, withRunning } from '../record/edit.ts';
import { hasReached, isGone, isKnown, isOwedResend, isReady, leftoverOf } from '../record/queries.ts';
import type { Creation, Operating, ResourceRecord } from '../record/record.ts';
import { afterAgreement, withReview } from '../record/review.ts';
import { platformTimedOut } from '../record/timing.ts';
import { stepAhead } from '../record/work.ts';
import { adopt, afterAccepted, isSeenExisting, withoutWarrant } from '../warrant.ts';
import { mayBeRemembered } from './at-broker.ts';
import { endOperation, fail, noteUnheard, reject } from './ending.ts';
import { followUp } from './follow-up.ts';
import { failAfterPoll, failIfItLasts, keepPolling, pollAgain, startPolling, stillInDoubt } from './polling.ts';
import type { ChangeRules, Rule, Surroundings } from './rules.ts';
import { backOff, passOnRejection, refuseUnderDeprovision, settle } from './sending.ts';

export const CREDENTIALS_LOST: Cause = {
  reason: 'FetchFailed',
  status: 200,
  detail: 'without credentials, and an earlier answer that may have held them was lost',
};

type Creating = Operating<'create'>;

/** A provision or a bind. */
export const CREATE: ChangeRules<Creating> = {
  insteadOfCall: (record, around, context) =>
    refuseUnderDeprovision(record, around.instance, context) ?? refuseIfNotTheirs(record, around, context),
  verdicts: {
    done: unlessRemembered(succeedUnlessSuspect),
    accepted: (record, verdict, context) => startPolling(afterAccepted(record), verdict, context),
    notApplied: unlessItMayDouble(backOff),
    rejected: unlessRemembered(passOnRejection),
    inDoubt: unlessRemembered(followOnDoubt),
    silent: settleOrHold,
  },
  polls: {
    inProgress: keepPolling,
    succeeded: succeedOrFetchBinding,
    failed: failAfterPoll('BrokerFailed'),
    gone: failIfItLasts,
    missing: failIfItLasts,
    refused: failAfterPoll('PollRefused'),
    unconfirmedEnd: stillInDoubt(followOnDoubt),
    unclear: pollAgain,
  },
};

/** What each value of `onDoubt` does with a create that the broker may or may not have applied. */
export const ON_DOUBT: Record<Policy['onDoubt'], Rule<Creating, Verdict>> = {
  'clean-and-retry': cleanUpAndRetry,
  resend: backOff,
  // The clean-up follows from the failure: see `follow-up.ts`.
  'clean-and-fail': (record, _, context) => fail(record, context),
  hold,
};

export function succeed(record: Creating, status: number, reply: Sealed | undefined, context: Context): ResourceRecord {
  const { now, policy } = context;
  const { operation } = record;
  const ended = withOperation(endOperation(record, { state: 'succeeded', status }, now), { reply: undefined });
  const late = platformTimedOut(operation, now);
  const unclaimed = late && !isReady(record) && record.warrant !== undefined;
  const taken = isSeenExisting(record) ? adopt(ended) : afterAgreement(ended);
  const ready: ResourceRecord = {
    ...(unclaimed ? taken : withoutWarrant(taken)),
    status: { is: 'ready', unclaimedAt: unclaimed ? now : undefined },
    serviceId: operation.serviceId,
    planId: operation.planId,
    creation: creationOf(record, reply),
    job: undefined,
  };
  // With no warrant it is kept, whether or not its platform comes back for it.
  const listed = late && !unclaimed ? withReview(ready, 'createUnheard', now + policy.retryForMs) : ready;
  return followUp(noteUnheard(listed, context), context);
}

function creationOf(record: Creating, reply: Sealed | undefined): Creation {
  const { id: operationId, fingerprint, acceptsIncomplete, planId, retrievable, maximumPollingMs } = record.operation;
  const { creation: before } = record;
  // A broker that is sent another PUT for what it has may not give the credentials again.
  const replies =
    reply || fingerprint === before?.fingerprint
      ? { reply }
      : { reply: before?.reply, updateReply: before?.updateReply };
  const reach = before && hasReached(record, 'taken') ? before.reach : 'taken';
  return { operationId, fingerprint, planId, acceptsIncomplete, retrievable, maximumPollingMs, reach, ...replies };
}

/** Two platforms' first PUTs under two names each write their record before they read the other's. */
function refuseIfNotTheirs(
  record: Creating,
  { namesakes = [] }: Surroundings,
  context: Context,
): ResourceRecord | undefined {
  if (isReady(record)) return undefined;
  if (namesakes.some((other) => isKnown(other) && !isGone(other) && other.owner !== record.owner))
    return reject(record, { reason: 'OtherOwner' }, 403, context);
  return isNotTheirs(record) ? reject(record, { reason: 'AlreadyExists' }, 409, context) : undefined;
}

function isNotTheirs(record: Creating): boolean {
  return record.origin === 'seen' && !record.operation.sender.mayAdopt && !isReady(record);
}

/** After the guard's own DELETE only a 201 or a 202 shows that the broker has made anything. */
function unlessRemembered(rule: Rule<Creating, Verdict>): Rule<Creating, Verdict> {
  return (record, verdict, context) => {
    if (!mayBeRemembered(record, verdict)) return rule(record, verdict, context);
    const detail = 'it may only remember the id, which the guard had deleted';
    return fail(addCause(record, { ...causeOf('InDoubt', verdict), detail }), context);
  };
}

/** Beside a leftover or an older resource another attempt may make two, so the guard causes none that its platform would not. */
export function unlessItMayDouble(rule: Rule<Creating, Verdict>): Rule<Creating, Verdict> {
  return (record, verdict, context) => {
    if (context.policy.onDoubt === 'resend') return rule(record, verdict, context);
    const { sender } = record.operation;
    // Korifi stops at a 422, and would go on after the guard's 429.
    if (verdict.status === 422 && !givesUp(sender)) return passOnRejection(record, verdict, context);
    // service-catalog's bind stops at any status. After a 5xx to the guard's retry it would delete an older binding.
    const answered = sender.triesAgain === 'afterReset' && verdict.status !== undefined;
    const resent = sender.triesAgain === 'onceAfterReset' && leftoverOf(record) !== undefined;
    return answered || resent ? fail(record, context) : rule(record, verdict, context);
  };
}

function succeedUnlessSuspect(record: Creating, verdict: Verdict, context: Context): ResourceRecord {
  const { status = 201, reply } = verdict;
  // The instance was there before, and only an adopter may have that. Or this broker says 200 to what it has just made.
  if (isNotTheirs(record))
    return reject(withReview(record, 'notAdopter', context.now), { reason: 'AlreadyExists' }, 409, context);
  if (verdict.withoutPayload && mayHaveLostCredentials(record))
    return fail(addCause(record, { ...CREDENTIALS_LOST, status }), context);
  return succeed(record, status, reply, context);
}

/** An attempt in doubt may have made the binding, and some brokers give its credentials only once. */
export function mayHaveLostCredentials(record: ResourceRecord): boolean {
  return !isReady(record) && record.creation?.reach === 'inDoubt';
}

function followOnDoubt(record: Creating, verdict: Verdict, context: Context): ResourceRecord {
  // Neither a second create nor a delete is safe beside a resource that the guard did not make.
  if (isReady(record) || isSeenExisting(record)) return fail(record, context);
  return ON_DOUBT[context.policy.onDoubt](record, verdict, context);
}

function cleanUpAndRetry(record: Creating, { retryAfterMs = 0 }: Verdict, context: Context): ResourceRecord {
  const { now, policy } = context;
  if (!record.warrant) return isOwedResend(record.operation) ? backOff(record, {}, context) : fail(record, context);
  return startWork(record, 'cleanUp', { is: 'send' }, now + Math.min(retryAfterMs, policy.backoff.maxMs), now);
}

function hold(record: Creating, _: Verdict, { now, policy }: Context): ResourceRecord {
  const held = schedule(record, { is: 'hold' }, record.operation.startedAt + policy.pollForMs);
  return addEvent(held, { event: 'held' }, now);
}

function settleOrHold(found: Creating, verdict: Verdict, context: Context): ResourceRecord {
  // Its platform would repeat it after a broken connection, but takes any answer for final. So the guard repeats it.
  const { operation } = found;
  const cannotWait = isOwedResend(operation) && platformTimedOut(operation, context.now + context.policy.settleForMs);
  const broke = verdict.lost === 'connectionBroke';
  // A platform deletes after a 5xx or a timeout. With no guard, a lost worker's call might well have succeeded.
  const record = broke || verdict.problem === WORKER_LOST ? afterAccepted(found) : found;
  if (broke && (operation.sender.triesAgain === 'afterReset' || cannotWait)) return backOff(record, {}, context);
  const settling = settle(record, verdict, context);
  if (!isAsGoodAsHeld(settling, context.policy)) return settling;
  const { retryUntil, startedAt } = record.operation;
  return withRunning(settling, { retryUntil: Math.max(retryUntil, startedAt + context.policy.pollForMs) });
}

/** Held, or settling under `hold`. It has the deadline of a hold, since failing in another way would clean it up. */
export function isAsGoodAsHeld(record: ResourceRecord, { onDoubt }: Policy): boolean {
  const { work } = record;
  if (work?.goal !== 'create') return false;
  return work.step.is === 'hold' || (onDoubt === 'hold' && stepAhead(work.step).is === 'ask' && !isReady(record));
}

/** An asynchronous bind succeeds only once its credentials are stored. */
function succeedOrFetchBinding(record: Creating, _: PollReading, context: Context): ResourceRecord {
  const { now, policy } = context;
  if (record.bindingId === undefined) return succeed(record, 201, record.operation.reply, context);
  return schedule({ ...record, job: undefined }, { is: 'fetch', until: now + policy.retryForMs, lostAnswers: 0 }, now);
}
