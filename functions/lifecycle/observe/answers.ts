import type { VerdictKind } from '../../osb/verdict.ts';
import { mayBeThere, noteResource } from '../goals/at-broker.ts';
import { noteUse } from '../goals/unheard.ts';
import { type Cause, causeOf, causeOfVerdict, shortened } from '../record/cause.ts';
import type { Context, PollReading, Records, Verdict } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import type { EndedOperation, Outcome, RelayedOperation } from '../record/operation.ts';
import { isGone, isKnown, isReady, relayedOf } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { withReview } from '../record/review.ts';
import { seenExisting, withoutWarrant } from '../warrant.ts';
import { ENDINGS } from './endings.ts';
import { replaceOperation, settleRelayed } from './open.ts';
import { beforeRelay, type Relayed } from './relay.ts';

// What the broker answered to a relayed request, or to a poll of its job.

export interface RelayedAnswer {
  verdict: Verdict;
  /** A fingerprint of a 202's `operation`. */
  operation?: string;
  /** The platform may have stopped waiting for it. */
  late: boolean;
  /** It answers a repeat, and the call before may have made the resource too. */
  afterSilence: boolean;
}

const STATES: Record<Exclude<VerdictKind, 'accepted'>, Outcome['state']> = {
  done: 'succeeded',
  rejected: 'rejected',
  missing: 'rejected',
  notApplied: 'failed',
  inDoubt: 'failed',
  silent: 'failed',
};

/** The record need not know of the request: the table may have been down when it was sent. */
export function afterRelay(
  records: Records,
  relayed: Relayed,
  { verdict, operation, late, afterSilence }: RelayedAnswer,
  context: Context,
): ResourceRecord | undefined {
  const { now, policy } = context;
  const { record: stored } = records;
  const { id, kind } = relayed.operation;
  if (stored && isKnown(stored) && !isGone(stored) && stored.owner !== relayed.platform) return stored;
  const used = stored?.work && kind !== 'delete' && (verdict.kind === 'done' || verdict.kind === 'accepted');
  const found = used ? noteUse(stored, context) : stored;
  if (found?.work) return besideWork(found, relayed, verdict, now);
  const marked = relayedOf(found).find((each) => each.id === id);
  const opened = marked && found ? found : beforeRelay({ ...records, record: found }, relayed, context);
  const open = marked ?? relayed.operation;
  const doubted = afterSilence ? weighCreate(opened, open, { kind: 'silent' }, now) : opened;
  const weighed = kind === 'create' ? weighCreate(doubted, { ...open, operation }, verdict, now) : opened;
  const record =
    afterSilence || verdict.kind === 'silent' ? { ...weighed, settlesAt: now + policy.settleForMs } : weighed;
  if (verdict.kind === 'accepted') return settleRelayed(accepted(record, open, operation, context), context);

  if (kind === 'create' && verdict.kind === 'done' && record.origin === 'seen' && !open.sender.mayAdopt)
    return asNotTheirs(withReview(record, 'notAdopter', now), open, context);
  return end(record, open, { state: STATES[verdict.kind], cause: causeOfVerdict(verdict), late }, records, context);
}

/** The refusal stays on record, so that the platform's DELETE of its failed instance gets 410 rather than 403. */
export function asNotTheirs(record: ResourceRecord, open: RelayedOperation, context: Context): ResourceRecord {
  return end(record, open, { state: 'rejected', cause: { reason: 'AlreadyExists' }, late: false }, {}, context);
}

/** A poll of the job that a relayed 202 began. Gives the same record if it brought no news. */
export function afterRelayedPoll(
  records: Records,
  jobId: string,
  reading: PollReading,
  context: Context,
): ResourceRecord | undefined {
  const { now, policy } = context;
  const { record } = records;
  const job = relayedOf(record).find(({ id }) => id === jobId);
  if (!record || !job) return record;
  const { kind, status } = reading;
  const failed = { state: 'failed', cause: causeOf('BrokerFailed', reading), late: false } as const;
  if (kind === 'failed') return end(record, job, failed, records, context);
  if (kind === 'succeeded' || (kind === 'gone' && job.kind === 'delete'))
    return end(record, job, { state: 'succeeded', cause: { reason: 'Done', status }, late: false }, records, context);
  if (kind !== 'inProgress' || job.overdueAt > now + policy.retryForMs / 2) return record;
  return settleRelayed(replaceOperation(record, job, { ...job, overdueAt: now + policy.retryForMs }), context);
}

/** Korifi repeats its PUT before each poll. That makes no second resource, unless the answer is a 201 or another job. */
function weighCreate(record: ResourceRecord, open: RelayedOperation, verdict: Verdict, now: number): ResourceRecord {
  const isEarlierJob = ({ kind, id, acceptedAt, operation }: RelayedOperation): boolean =>
    kind === 'create' &&
    id !== open.id &&
    !!acceptedAt &&
    (verdict.kind !== 'accepted' || operation === open.operation);
  const sharesJob = verdict.status !== 201 && relayedOf(record).some(isEarlierJob);
  return noteResource(record, verdict, { again: mayBeThere(record) && !sharesJob, now });
}

function accepted(
  found: ResourceRecord,
  open: RelayedOperation,
  operation: string | undefined,
  context: Context,
): ResourceRecord {
  const { now, policy } = context;
  // A repeat that the broker answers with the same job takes the place of the first.
  const same = relayedOf(found).find(
    (each) => each.acceptedAt && each.kind === open.kind && each.operation === operation,
  );
  const record = same ? replaceOperation(found, same, undefined) : found;
  const job = { ...open, acceptedAt: now, operation, overdueAt: now + policy.retryForMs };
  const event = { event: 'observed', goal: open.kind, cause: { reason: 'Accepted', status: 202 } } as const;
  return addEvent(replaceOperation(record, open, job), event, now);
}

function end(
  record: ResourceRecord,
  open: RelayedOperation,
  { state, cause, late }: { state: Outcome['state']; cause: Cause; late: boolean },
  { instance }: Records,
  context: Context,
): ResourceRecord {
  const { now } = context;
  const { overdueAt, operation, ...facts } = open;
  const outcome = { state, status: cause.status ?? 502, at: now };
  const firstCause = state === 'succeeded' ? undefined : shortened(cause);
  const ended: EndedOperation = { ...facts, is: 'ended', outcome, firstCause };
  const noted = addEvent(replaceOperation(record, open, ended), { event: 'observed', goal: open.kind, cause }, now);
  const rule = ENDINGS[open.kind][state === 'succeeded' ? 'succeeded' : 'failed'];
  return settleRelayed(rule(noted, { operation: ended, late, instance }, context), context);
}

/** It was relayed while the table was down, or the guard has begun work since. That work must not delete what it made. */
function besideWork(record: ResourceRecord, { operation }: Relayed, verdict: Verdict, now: number): ResourceRecord {
  const { kind } = operation;
  const noted = addEvent(record, { event: 'observed', goal: kind, cause: causeOfVerdict(verdict) }, now);
  const made = kind === 'create' && verdict.kind !== 'rejected' && verdict.kind !== 'notApplied';
  if (!made || isReady(record) || record.warrant?.is === 'instanceDeleted') return noted;
  return withReview(seenExisting(withoutWarrant(noted)), 'observed', now);
}
