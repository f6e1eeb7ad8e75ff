import type { Policy } from '../../config/config.ts';
import { adopt, mayBeOlder, metExisting, takes } from '../origin.ts';
import { causeOf, type Sealed } from '../record/cause.ts';
import type { Context, FetchReading, PollReading, Verdict } from '../record/context.ts';
import { addCause, addEvent, repeatStep, schedule, startWork, withOperation, withRunning } from '../record/edit.ts';
import type { Failure } from '../record/operation.ts';
import { isReady } from '../record/queries.ts';
import type { Operating, ResourceRecord } from '../record/record.ts';
import { platformTimedOut } from '../record/timing.ts';
import { endOperation, fail, failAndLeak, failWith, reject } from './ending.ts';
import { followUp } from './follow-up.ts';
import { failAfterPoll, failIfItLasts, keepPolling, nextPollAt, pollAgain, startPolling } from './polling.ts';
import type { ChangeRules, Rule } from './rules.ts';
import { backOff, isOutOfAttempts, rejectionOf, settle, stopOrRefuse } from './sending.ts';

type Creating = Operating<'create'>;

/** A provision or a bind. */
export const CREATE: ChangeRules<Creating> = {
  insteadOfCall: (record, { instance }, context) => stopOrRefuse(record, instance, context),
  verdicts: {
    done: succeedUnlessNotTheirs,
    accepted: startPolling,
    notApplied: backOff,
    rejected: passOnUnlessItExists,
    inDoubt: followOnDoubt,
    silent: settleOrHold,
  },
  polls: {
    inProgress: keepPolling,
    succeeded: succeedOrFetchBinding,
    failed: failAfterPoll('BrokerFailed'),
    gone: failIfItLasts,
    missing: failIfItLasts,
    refused: failAfterPoll('PollRefused'),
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
  // What was there before this request is nobody's failed create, so it is never deleted as unclaimed.
  const existed = isReady(record) || (status === 200 && !doubted);
  const unclaimed = !existed && platformTimedOut(record.operation, now);
  const ended = withOperation(endOperation(record, { state: 'succeeded', status }, now), { reply: undefined });
  const ready: ResourceRecord = {
    ...(existed ? adopt(ended) : ended),
    status: { is: 'ready', unclaimedAt: unclaimed ? now : undefined },
    serviceId,
    planId,
    creation: { operationId, fingerprint, acceptsIncomplete, reached: true, reply },
    unfinishedJob: undefined,
  };
  return followUp(ready, context);
}

/** A 200 to the first attempt means that the instance was there before, and only an adopter may have that. */
function succeedUnlessNotTheirs(record: Creating, { status = 201, reply }: Verdict, context: Context): ResourceRecord {
  if (status === 200 && takes(record, 'onlyOwn') && !record.operation.doubted && !isReady(record))
    return reject(record, { reason: 'AlreadyExists' }, 409, context);
  return succeed(record, status, reply, context);
}

function passOnUnlessItExists(record: Creating, verdict: Verdict, context: Context): ResourceRecord {
  const rejection = rejectionOf(verdict);
  return metExisting(verdict) ? failBesideExisting(record, rejection, context) : failWith(record, rejection, context);
}

function followOnDoubt(record: Creating, verdict: Verdict, context: Context): ResourceRecord {
  if (metExisting(verdict)) return failBesideExisting(record, { state: 'failed', status: 502 }, context);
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
  if (isOutOfAttempts(record, now)) return fail(record, context, { reason: 'AnswerDeadline' });
  return startWork(record, 'cleanUp', { is: 'send' }, now + Math.min(retryAfterMs, policy.backoff.maxMs), now);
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
  return work.step.is === 'hold' || (onDoubt === 'hold' && work.step.is === 'ask' && !isReady(record));
}

/** An asynchronous bind succeeds only once its credentials are stored. */
function succeedOrFetchBinding(record: Creating, _: PollReading, context: Context): ResourceRecord {
  const { now, policy } = context;
  if (record.bindingId === undefined) return succeed(record, 201, record.operation.reply, context);
  return schedule({ ...record, unfinishedJob: undefined }, { is: 'fetch', until: now + policy.retryForMs }, now);
}

export function afterBindingFetched(record: Creating, reading: FetchReading, context: Context): ResourceRecord {
  if (reading.kind === 'found' || reading.kind === 'served') return succeed(record, 201, reading.reply, context);
  return repeatStep(addCause(record, causeOf('FetchFailed', reading)), nextPollAt(record, reading, context));
}
