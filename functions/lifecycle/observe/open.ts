import { withReach } from '../goals/at-broker.ts';
import { followUp } from '../goals/follow-up.ts';
import type { Context } from '../record/context.ts';
import type { Operation, RelayedOperation } from '../record/operation.ts';
import { isReady, isRunning, leftoverOf, operationsOf, relayedOf } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { withoutReview, withReview } from '../record/review.ts';
import { afterAsked } from '../warrant.ts';

// Relayed requests whose end the guard has not seen.

/** Stops waiting for them, as when the guard takes over. Each may still be running, and a create may have left something. */
export function endRelayed(
  record: ResourceRecord,
  ends: (open: RelayedOperation) => boolean = () => true,
): ResourceRecord {
  return relayedOf(record)
    .filter(ends)
    .reduce((rest, open) => withoutAnswer(replaceOperation(rest, open, undefined), open), record);
}

function withoutAnswer(record: ResourceRecord, { kind, acceptedAt, overdueAt }: RelayedOperation): ResourceRecord {
  const accepted = acceptedAt !== undefined;
  const waiting = accepted ? record : { ...record, settlesAt: Math.max(record.settlesAt ?? 0, overdueAt) };
  if (kind === 'delete') return isRunning(record) ? waiting : afterAsked(waiting);
  if (kind === 'update' || isReady(record)) return waiting;
  const job = accepted ? { kind, at: acceptedAt, certain: true } : record.job;
  return asFailed(withReach({ ...waiting, job }, accepted ? 'taken' : 'inDoubt'));
}

/** A create did not succeed, and the broker may hold what it made. */
export function asFailed(record: ResourceRecord): ResourceRecord {
  const { status } = record;
  if (status.is === 'ready' || status.is === 'leaked') return record;
  return { ...record, status: { is: status.is === 'deleted' ? 'deleted' : 'failed', leftover: { is: 'possible' } } };
}

export function replaceOperation(record: ResourceRecord, old: Operation, next: Operation | undefined): ResourceRecord {
  const [operation, ...earlier] = operationsOf(record).flatMap((each) => (each.id === old.id ? (next ?? []) : each));
  return { ...record, operation, earlier };
}

/** Follows each rule about a relayed request. What is overdue or left over is up for review, and what is gone expires. */
export function settleRelayed(found: ResourceRecord, context: Context): ResourceRecord {
  const { now } = context;
  if (found.work) return found;
  const deleting = found.operation?.is === 'relayed' && found.operation.kind === 'delete';
  const record = withoutReview(deleting ? found : afterAsked(found), 'observed');
  const open = relayedOf(record);
  const left = record.status.is !== 'leaked' && (leftoverOf(record) || (record.bindingsLeft && !isReady(record)));
  if (open.length === 0 && !left) return followUp(record, context);
  // `observed` would end with the repeated PUT, though the broker may refuse that.
  if (!left && record.review?.reason === 'createUnheard' && open.every(({ kind }) => kind === 'create')) return record;
  const listedAt = found.review?.reason === 'observed' ? Math.min(found.review.at, now) : now;
  const at = open.length > 0 ? Math.min(...open.map(({ overdueAt }) => overdueAt)) : listedAt;
  return withReview({ ...record, expiresAt: undefined }, 'observed', at);
}
