import { followUp } from '../goals/follow-up.ts';
import type { Context } from '../record/context.ts';
import type { Doubt, Observed } from '../record/observed.ts';
import { isObserving, isReady } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';

const MAX_PENDING = 8;

/** What is still open now. A call whose end was never noted is dropped, and a create among them leaves a doubt. */
export function stillOpen(record: ResourceRecord, { now, policy }: Context): Observed {
  const { pending, doubt, ...rest } = record.observed ?? { pending: [] };
  // Nothing was open, or an operator has resolved it. A job may yet be polled.
  if (!isObserving(record)) {
    const twice = record.review?.reason === 'mayBeTwo' ? (rest.twice ?? { at: record.review.at }) : undefined;
    const setAside =
      record.review?.reason === 'notAdopter' ? { ...record.review, reason: record.review.reason } : undefined;
    return { ...rest, twice, setAside, pending: pending.filter((each) => each.job && !isReady(record)) };
  }
  const open = pending.filter(({ job, overdueAt }) => job || now < overdueAt).slice(-MAX_PENDING);
  const lost = pending.findLast((each) => each.kind === 'create' && !open.includes(each));
  if (!lost) return { ...rest, pending: open, doubt };
  const failed: Doubt = { is: 'createFailed', at: lost.sentAt };
  const unanswered = { doubt: failed, settlesAt: lost.overdueAt + policy.settleForMs };
  return { ...rest, pending: open, doubt: isReady(record) ? doubt : failed, unanswered };
}

/** Whether a binding stays up for review though the guard now deletes it with its instance: that may miss something. */
export function outlastsUnbind(record: ResourceRecord, context: Context): boolean {
  if (!isObserving(record)) return false;
  const { pending, unanswered } = stillOpen(record, context);
  const mayLand = pending.some(({ kind }) => kind === 'create') || context.now < (unanswered?.settlesAt ?? 0);
  return mayLand || record.status.is === 'deleted';
}

/** The `settlesAt` of a binding whose unbind the guard begins just after a switch of mode, with observed calls in flight. */
export function afterObservedCalls(record: ResourceRecord, context: Context): number | undefined {
  const ends = stillOpen(record, context).pending.flatMap(({ job, overdueAt }) => (job ? [] : overdueAt));
  return Math.max(record.settlesAt ?? 0, ...ends) || undefined;
}

/** Stores what is open. It comes up for review when it is overdue, and with nothing open the record is like any other. */
export function withObserved(record: ResourceRecord, observed: Observed, context: Context): ResourceRecord {
  const { pending, doubt } = observed;
  const times = pending.map(({ overdueAt }) => overdueAt);
  // A platform that did hear of a late success will soon use the resource.
  if (doubt) times.push(doubt.at + (doubt.is === 'createUnheard' ? context.policy.retryForMs : 0));
  // Once it guards the resource again, the guard waits as it does after a silent call of its own.
  const settlesAt = Math.max(record.settlesAt ?? 0, observed.unanswered?.settlesAt ?? 0) || undefined;
  if (times.length > 0)
    return {
      ...record,
      observed,
      settlesAt,
      review: { reason: 'observed', at: Math.min(...times) },
      expiresAt: undefined,
    };

  const twice = observed.twice && ({ reason: 'mayBeTwo', at: observed.twice.at } as const);
  const settled = {
    ...record,
    observed,
    settlesAt,
    review: twice ?? (isObserving(record) ? observed.setAside : record.review),
  };
  const expires = !record.work && (record.status.is === 'unknown' || record.status.is === 'deleted');
  return expires ? followUp(settled, context) : settled;
}
