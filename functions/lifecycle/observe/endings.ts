import type { OperationKind } from '../../osb/terms.ts';
import { noteFailedRepeat } from '../goals/ending.ts';
import type { Context } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import type { EndedOperation, Operation } from '../record/operation.ts';
import {
  hasReached,
  hasSucceeded,
  isReady,
  leftoverOf,
  operationsOf,
  outcomeOf,
  relayedOf,
} from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { afterAgreement, withoutReview, withReview } from '../record/review.ts';
import { adopt, afterDeleted } from '../warrant.ts';
import { asFailed, replaceOperation, settleRelayed } from './open.ts';

export interface End {
  operation: EndedOperation;
  /** The platform may have stopped waiting for this answer. */
  late: boolean;
  instance: ResourceRecord | undefined;
}

type Rule = (record: ResourceRecord, end: End, context: Context) => ResourceRecord;

const unchanged: Rule = (record) => record;

/** What the end of a relayed request does to its record. No row begins any work. */
export const ENDINGS: Record<OperationKind, Record<'succeeded' | 'failed', Rule>> = {
  create: { succeeded: created, failed: notCreated },
  update: { succeeded: updated, failed: unchanged },
  delete: { succeeded: deleted, failed: unchanged },
};

function created(found: ResourceRecord, { operation, late, instance }: End, context: Context): ResourceRecord {
  const { now, policy } = context;
  // Korifi learns the end of a bind by repeating its PUT.
  const record = withoutJobs(found, ({ kind, startedAt }) => kind === 'create' && startedAt <= operation.startedAt);
  // Anything but a 200 may be a second copy, whose credentials are not the stored ones.
  if (isReady(record) && operation.outcome.status === 200)
    return late ? record : withoutReview(record, 'createUnheard');
  const ready = adopted(record, operation);
  if (instance?.status.is === 'deleted') return afterInstanceDeleted(ready, context);
  const unheard = overlaps(record, operation, 'delete') || (late && !isReady(record));
  return unheard ? withReview(ready, 'createUnheard', now + policy.retryForMs) : ready;
}

function notCreated(record: ResourceRecord, { operation }: End, context: Context): ResourceRecord {
  if (leftoverOf(record)) return asFailed(record);
  return isReady(record) ? noteFailedRepeat(withoutReview(record, 'observed'), operation, context) : record;
}

function updated(record: ResourceRecord, { operation }: End): ResourceRecord {
  // An update that ends after the instance was deleted does not bring it back.
  if (record.status.is === 'deleted' && overlaps(record, operation, 'delete')) return record;
  return isReady(record) ? { ...record, planId: operation.planId ?? record.planId } : adopted(record, operation);
}

function deleted(found: ResourceRecord, { operation }: End, context: Context): ResourceRecord {
  const { now, policy } = context;
  const { startedAt, outcome } = operation;
  const isLaterCreate = (each: Operation): boolean =>
    each.kind === 'create' &&
    ((hasSucceeded(each) ? outcomeOf(each)?.at : each.is === 'relayed' && each.acceptedAt) || 0) > startedAt;
  // The order of the two answers does not show in which order the broker did them.
  if (operationsOf(found).some(isLaterCreate))
    return isReady(found)
      ? withReview(withoutReview(found, 'observed'), 'createUnheard', now + policy.retryForMs)
      : found;
  // A broker may not find what it is still making.
  const record = withoutJobs(found, ({ kind }) => kind !== 'create' || outcome.status !== 410);
  // A burst of requests may have pushed a silent create out of the record's operations.
  const settles = hasReached(record, 'inDoubt') && startedAt < (record.settlesAt ?? 0);
  if (settles || operationsOf(record).some((each) => mayLandAfter(operation, each, record, context)))
    return { ...record, status: { is: 'deleted', leftover: { is: 'possible' } } };
  const gone: ResourceRecord = { ...afterAgreement(afterDeleted(record)), status: { is: 'deleted' }, job: undefined };
  const foundNothing = outcome.status === 410 && operation.acceptedAt === undefined && isFirstDelete(found);
  return foundNothing ? withReview(gone, 'foundNothing', now) : gone;
}

/** A create that failed beside this delete may have come after it, and a silent one may land for `settleFor` more. */
function mayLandAfter(
  deletion: Operation,
  other: Operation,
  record: ResourceRecord,
  { now, policy }: Context,
): boolean {
  const { reason = 'NotApplied' } = other.firstCause ?? {};
  if (other.kind !== 'create' || reason === 'NotApplied' || reason === 'Rejected') return false;
  // A DELETE that the broker accepts during a create's job halts that, and the job then polls as `failed`.
  if (deletion.acceptedAt && other.acceptedAt && other.acceptedAt <= deletion.startedAt) return false;
  // Two processes' clocks may differ, but the record has the latest request first.
  const ids = operationsOf(record).map(({ id }) => id);
  if (ids.indexOf(other.id) < ids.indexOf(deletion.id)) return true;
  const silent = reason === 'Silent' || reason === 'TimedOut';
  return deletion.startedAt < (outcomeOf(other)?.at ?? now) + (silent ? policy.settleForMs : 0);
}

function isFirstDelete(record: ResourceRecord): boolean {
  const deletes = operationsOf(record).filter(({ kind }) => kind === 'delete');
  return (
    record.bindingId === undefined && record.status.is === 'ready' && !record.status.olderJob && deletes.length === 1
  );
}

/** The guard would have unbound it. It sends nothing, and leaves it to an operator, or to a late unbind. */
export function afterInstanceDeleted(binding: ResourceRecord, context: Context): ResourceRecord {
  if (!isReady(binding) || binding.work) return binding;
  const left: ResourceRecord = {
    ...binding,
    status: { is: 'deleted', leftover: { is: 'possible' } },
    creation: undefined,
  };
  return settleRelayed(addEvent(left, { event: 'orphaned' }, context.now), context);
}

function adopted(record: ResourceRecord, operation: Operation): ResourceRecord {
  const { serviceId = record.serviceId, planId = record.planId } = operation;
  return { ...adopt(record), serviceId, planId, bindingsLeft: undefined, forwarded: undefined, job: undefined };
}

/** Whether a request of that kind is open, or succeeded after this one began. */
function overlaps(record: ResourceRecord, { startedAt }: Operation, kind: OperationKind): boolean {
  const beside = (each: Operation): boolean =>
    each.is !== 'ended' || (hasSucceeded(each) && each.outcome.at > startedAt);
  return operationsOf(record).some((each) => each.kind === kind && beside(each));
}

/** Forgets the jobs that this success shows to be over. */
function withoutJobs(record: ResourceRecord, isOver: (job: Operation) => boolean): ResourceRecord {
  const over = relayedOf(record).filter((each) => each.acceptedAt !== undefined && isOver(each));
  return over.reduce((rest, job) => replaceOperation(rest, job, undefined), record);
}
