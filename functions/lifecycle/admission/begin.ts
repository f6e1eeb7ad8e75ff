import { isPatient } from '../../config/config.ts';
import type { Location } from '../../osb/location.ts';
import type { OperationKind, ResourceId } from '../../osb/terms.ts';
import { endOperation, endWithFailure } from '../goals/ending.ts';
import { beforeCreate, FIRST_GENERATION, inheritedOrigin, weighNamesakes } from '../origin.ts';
import { type Cause, type Sealed, shortened } from '../record/cause.ts';
import type { Context, Records } from '../record/context.ts';
import { addEvent, assignExecution, startWork, withLeftover, withProgress, withStoredReply } from '../record/edit.ts';
import type { Operation, RunningOperation } from '../record/operation.ts';
import {
  hasGoal,
  isAbandoned,
  isEvidenceOnly,
  isKnown,
  isReady,
  isRunning,
  lastingReview,
  outcomeOf,
} from '../record/queries.ts';
import type { ResourceRecord, Running, Status } from '../record/record.ts';

/** A new operation, as far as its request and the catalog determine it. */
export interface NewOperation {
  resource: ResourceId;
  platform: string;
  operation: Omit<RunningOperation, 'is' | 'startedAt' | 'retryUntil' | 'attempts'>;
  forwarded?: Sealed;
  location?: Location;
  /** For an update: the stored reply with the last update's merged into it. */
  mergedReply?: Sealed;
  /** What decides the origin of something new. */
  around?: Omit<Records, 'record'> & { generation: string };
}

export const EARLIER_OPERATIONS = 5;

/** Gives the record in which this operation runs. Of many copies of a request, the one that stores this begins it. */
export function begin(previous: ResourceRecord | undefined, asked: NewOperation, context: Context): ResourceRecord {
  const { now, policy } = context;
  const { kind, id, precautions, userId, platformKind } = asked.operation;
  const base = weighNamesakes(STARTING_POINTS[kind](previous, asked, context), asked.around?.namesakes);
  const record: Running = {
    ...base,
    operation: {
      ...asked.operation,
      is: 'running',
      startedAt: now,
      retryUntil: now + (isPatient(platformKind) ? policy.patientRetryForMs : policy.retryForMs),
      attempts: 0,
    },
    earlier: (base.operation ? [forPolls(base.operation), ...base.earlier] : base.earlier).slice(0, EARLIER_OPERATIONS),
    forwarded: asked.forwarded,
    location: asked.location ?? base.location,
    unheardUntil: undefined,
    // Its own next request says nothing of what the broker made for a platform that may not adopt.
    review:
      previous?.review?.reason === 'notAdopter' && precautions.includes('onlyOwn')
        ? previous.review
        : lastingReview(previous),
    expiresAt: undefined,
  };
  const requested = { event: 'requested', goal: kind, by: userId } as const;
  if (kind === 'delete' && isAbandoned(base)) {
    const ended = endOperation(
      addEvent(record, requested, now),
      { state: 'succeeded', status: 200, reason: 'Abandoned' },
      now,
    );
    // An operator's `retry` may be cleaning it up.
    return { ...ended, work: record.work };
  }
  const working = precautions.includes('lookUp')
    ? startWork(record, 'create', { is: 'lookUp' }, now, now)
    : startWork(record, kind, { is: 'send' }, now, now);
  return assignExecution(withEarlier404(working, base.operation), { machine: kind, operationId: id }, requested, now);
}

/** A record of which nothing is known. From an earlier life of the id it keeps only what still protects someone. */
export function blank(previous: ResourceRecord | undefined, resource: ResourceId, owner: string): ResourceRecord {
  const history = previous?.owner === owner ? previous : undefined;
  return {
    version: previous?.version ?? 0,
    writes: previous?.writes ?? [],
    broker: resource.broker,
    instanceId: resource.instanceId,
    bindingId: resource.bindingId,
    owner,
    status: { is: 'unknown' },
    origin: inheritedOrigin(previous),
    untrackedJob: previous?.status.is === 'unknown' ? previous.untrackedJob : undefined,
    call: previous?.call,
    settlesAt: previous?.settlesAt,
    overtakenUntil: previous?.overtakenUntil,
    operation: history?.operation,
    earlier: history?.earlier ?? [],
    timeline: history?.timeline ?? [],
  };
}

const OVER_LEAK: Cause = { reason: 'MayBeOlder' };

type StartingPoint = (previous: ResourceRecord | undefined, asked: NewOperation, context: Context) => ResourceRecord;

/** What each kind of operation keeps of the record that it finds. */
const STARTING_POINTS: Record<OperationKind, StartingPoint> = {
  create(previous, { resource, platform, operation, around }) {
    if (previous && isReady(previous)) return previous;
    const { id: operationId, fingerprint, acceptsIncomplete, serviceId, planId } = operation;
    const creation = { operationId, fingerprint, planId, acceptsIncomplete };
    const record = { ...blank(previous, resource, platform), serviceId, planId, creation };
    // The leak stays on the record: it is listed again if this create fails, and comes up for review if it makes more.
    if (previous?.status.is === 'leaked')
      return withLeftover(record, { ...previous.status.leftover, doubled: OVER_LEAK });
    return beforeCreate(record, around?.instance, around?.generation ?? FIRST_GENERATION);
  },

  update(previous, { resource, platform, mergedReply }) {
    if (!previous || !isKnown(previous)) return blank(previous, resource, platform);
    return mergedReply ? withStoredReply(previous, mergedReply) : previous;
  },

  delete(previous, { resource, platform, operation }, { now, policy }) {
    if (!previous || isEvidenceOnly(previous))
      return { ...blank(previous, resource, platform), overtakenUntil: now + policy.settleForMs };
    if (!isKnown(previous)) return { ...blank(previous, resource, platform), creation: previous.creation };
    const record = isRunning(previous)
      ? endWithFailure(previous, { state: 'failed', status: 502, reason: 'TakenOver' }, now)
      : previous;
    const status = beforeDelete(record.status);
    return {
      ...record,
      status,
      serviceId: record.serviceId ?? operation.serviceId,
      planId: record.planId ?? operation.planId,
      // Should this delete fail, a ready resource may still be in use. Any other may be cleaned up.
      deleteAskedFor: status.is === 'ready' ? undefined : (record.deleteAskedFor ?? 'resource'),
    };
  },
};

/** A new DELETE supersedes an operator's `resolve`, and an earlier delete that the guard had taken up. */
function beforeDelete(status: Status): Status {
  if (status.is === 'unwanted') return { is: 'ready' };
  return status.is === 'failed' ? { is: 'failed', leftover: status.leftover } : status;
}

/** A 404 counts once it has lasted `settleFor`, which is longer than a platform waits. So its next DELETE counts on. */
function withEarlier404(record: ResourceRecord, last: Operation | undefined): ResourceRecord {
  const waitedOut = last?.kind === 'delete' && outcomeOf(last)?.reason === 'AnswerDeadline';
  const missing = waitedOut && (last.lastCause ?? last.firstCause)?.reason === 'Missing';
  return missing && hasGoal(record, 'delete') ? withProgress(record, { missingSince: last.startedAt }) : record;
}

/** Enough of an operation to answer its polls. */
export function forPolls(operation: Operation): Operation {
  const { description, firstCause, lastCause } = operation;
  const texts = {
    description: description && 'data' in description ? description : undefined,
    firstCause: shortened(firstCause),
    lastCause: shortened(lastCause),
  };
  const slim = { ...operation, ...texts, reply: undefined, extra: undefined, fingerprint: undefined };
  if (slim.is === 'running' || slim.outcome.state !== 'rejected') return slim;
  return { ...slim, outcome: { ...slim.outcome, rejection: undefined } };
}

const ID_PREFIX = 'guard-';

/** The prefix tells the guard's own operations from a broker's, even where the record has been lost. */
export function newOperationId(unique: string): string {
  return ID_PREFIX + unique;
}

export function isGuardOperationId(id: string): boolean {
  return id.startsWith(ID_PREFIX);
}
