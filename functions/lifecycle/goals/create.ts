import type { Policy } from '../../config/config.ts';
import { adopt, hasPrecaution, mayBeOlder, mayBeRemembered, metExisting } from '../origin.ts';
import { type Cause, causeOf, type Sealed } from '../record/cause.ts';
import type { Context, PollReading, Verdict } from '../record/context.ts';
import { addCause, addEvent, schedule, startWork, withOperation, withRunning } from '../record/edit.ts';
import type { Failure } from '../record/operation.ts';
import { isReady, lastingReview, leftoverOf } from '../record/queries.ts';
import type { Operating, ResourceRecord } from '../record/record.ts';
import { platformTimedOut } from '../record/timing.ts';
import { stepAhead } from '../record/work.ts';
import { endOperation, fail, failAndLeak, failWith, noteUnheard, reject } from './ending.ts';
import { followUp } from './follow-up.ts';
import { failAfterPoll, failIfItLasts, keepPolling, pollAgain, startPolling, stillInDoubt } from './polling.ts';
import type { ChangeRules, Rule } from './rules.ts';
import { backOff, refuseUnderDeprovision, rejectionOf, settle, standsInForPlatform, stopAttempts } from './sending.ts';

export const CREDENTIALS_LOST: Cause = {
  reason: 'FetchFailed',
  status: 200,
  detail: 'without credentials, and an earlier answer that may have held them was lost',
};

type Creating = Operating<'create'>;

/** A provision or a bind. */
export const CREATE: ChangeRules<Creating> = {
  insteadOfCall: (record, { instance }, context) =>
    stopAttempts(record, context) ?? refuseUnderDeprovision(record, instance, context),
  verdicts: {
    done: unlessRemembered(succeedUnlessSuspect),
    accepted: startPolling,
    notApplied: backOff,
    rejected: unlessRemembered(passOnUnlessItExists),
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
  const { now } = context;
  const { id: operationId, fingerprint, acceptsIncomplete, serviceId, planId, doubted } = record.operation;
  const fromCatalog = {
    retrievable: record.operation.retrievable,
    maximumPollingMs: record.operation.maximumPollingMs,
  };
  // What was there before this request is nobody's failed create, so it is never deleted as unclaimed.
  const existed = isReady(record) || (status === 200 && !doubted);
  const unclaimed = !existed && platformTimedOut(record.operation, now);
  const ended = withOperation(endOperation(record, { state: 'succeeded', status }, now), { reply: undefined });
  // A broker that is sent a PUT for what it has may not give the credentials again.
  // The same request goes to it again only if the stored ones have expired.
  const replies =
    reply || fingerprint === record.creation?.fingerprint
      ? { reply }
      : { reply: record.creation?.reply, updateReply: record.creation?.updateReply };
  const ready: ResourceRecord = {
    ...(existed && !isReady(record) ? adopt(ended) : ended),
    status: { is: 'ready', unclaimedAt: unclaimed ? now : undefined },
    serviceId,
    planId,
    creation: { operationId, fingerprint, planId, acceptsIncomplete, ...fromCatalog, reached: true, ...replies },
    unfinishedJob: undefined,
    review: leftoverOf(record)?.doubled && status !== 200 ? { reason: 'mayBeTwo', at: now } : lastingReview(record),
  };
  return followUp(noteUnheard(ready, context), context);
}

/** A broker that remembers a deleted id answers 200 or 409, and holds nothing. Only a fetch can show otherwise. */
function unlessRemembered(rule: Rule<Creating, Verdict>): Rule<Creating, Verdict> {
  return (record, verdict, context) => {
    if (!mayBeRemembered(record, verdict)) return rule(record, verdict, context);
    const detail = 'it may only remember the id, which the guard had deleted';
    const doubtful = addCause(record, { ...causeOf('InDoubt', verdict), detail });
    if (!record.operation.retrievable) return fail(doubtful, context);
    return schedule(doubtful, { is: 'ask', about: 'rememberedId' }, context.now);
  };
}

function succeedUnlessSuspect(record: Creating, verdict: Verdict, context: Context): ResourceRecord {
  const { status = 201, reply } = verdict;
  const { doubted } = record.operation;
  if (isReady(record)) return succeed(record, status, reply, context);
  // The instance was there before, and only an adopter may have that. Or this broker says 200 to what it has just made.
  if (status === 200 && !doubted && hasPrecaution(record, 'onlyOwn'))
    return {
      ...reject(record, { reason: 'AlreadyExists' }, 409, context),
      review: { reason: 'notAdopter', at: context.now },
    };
  // The attempt in doubt made the binding, and some brokers give its credentials only once.
  if (doubted && verdict.withoutPayload && record.origin.is !== 'cleanedUp')
    return fail(addCause(record, { ...CREDENTIALS_LOST, status }), context);
  return succeed(record, status, reply, context);
}

function passOnUnlessItExists(record: Creating, verdict: Verdict, context: Context): ResourceRecord {
  const rejection = rejectionOf(verdict);
  return metExisting(verdict) ? failBesideExisting(record, rejection, context) : failWith(record, rejection, context);
}

function followOnDoubt(record: Creating, verdict: Verdict, context: Context): ResourceRecord {
  if (metExisting(verdict)) return failBesideExisting(record, { state: 'failed', status: 502 }, context);
  if (isReady(record) && standsInForPlatform(record.operation)) return backOff(record, verdict, context);
  // Neither a second create nor a delete is safe beside a resource that the guard did not make.
  if (isReady(record) || mayBeOlder(record)) return fail(record, context);
  return ON_DOUBT[context.policy.onDoubt](record, verdict, context);
}

/** The broker has the id already. After an attempt in doubt that may as well be the guard's own, so an operator must look. */
function failBesideExisting(record: Creating, failure: Failure, context: Context): ResourceRecord {
  if (record.operation.doubted && !isReady(record)) return failAndLeak(record, failure, 'MayBeOlder', context.now);
  return failWith(record, failure, context);
}

function cleanUpAndRetry(record: Creating, { retryAfterMs = 0 }: Verdict, context: Context): ResourceRecord {
  const { now, policy } = context;
  const dueAt = now + Math.min(retryAfterMs, policy.backoff.maxMs);
  return stopAttempts(record, context) ?? startWork(record, 'cleanUp', { is: 'send' }, dueAt, now);
}

function hold(record: Creating, _: Verdict, { now, policy }: Context): ResourceRecord {
  const held = schedule(record, { is: 'hold' }, record.operation.startedAt + policy.pollForMs);
  return addEvent(held, { event: 'held' }, now);
}

function settleOrHold(record: Creating, verdict: Verdict, context: Context): ResourceRecord {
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
  return schedule({ ...record, unfinishedJob: undefined }, { is: 'fetch', until: now + policy.retryForMs }, now);
}
