import type { PollKind } from '../../osb/reading.ts';
import type { VerdictKind } from '../../osb/verdict.ts';
import { addEvidence } from '../origin.ts';
import type { Reason } from '../record/cause.ts';
import type { Context, Records } from '../record/context.ts';
import { addEvent } from '../record/edit.ts';
import type { Pending } from '../record/observed.ts';
import { isGone, isKnown, isObserving } from '../record/queries.ts';
import type { Evidence, ResourceRecord } from '../record/record.ts';
import { noteObservedUse, type Observation, startingPoint } from './before.ts';
import { crossing, ENDINGS, type End, type Ending, type Noting, reached } from './endings.ts';
import { afterInstanceObservedGone } from './family.ts';
import { stillOpen, withObserved } from './state.ts';

/** What the broker answered to an observed request. `notTheirs` is a 200 to a platform that may not adopt. */
export interface Seen {
  kind: VerdictKind | 'notTheirs';
  status?: number;
  problem?: string;
  /** A fingerprint of a 202's operation. */
  operation?: string;
  late: boolean;
  /** What a look-up before the request showed. */
  evidence?: Evidence;
}

const VERDICTS: Record<Exclude<Seen['kind'], 'accepted'>, [Ending, Reason]> = {
  done: ['succeeded', 'Done'],
  notApplied: ['refused', 'NotApplied'],
  rejected: ['refused', 'Rejected'],
  missing: ['refused', 'Missing'],
  notTheirs: ['refused', 'AlreadyExists'],
  inDoubt: ['failed', 'InDoubt'],
  silent: ['silent', 'Silent'],
};

/** The record need not know of the request: the table may have been down when it was sent. */
export function afterObserved(
  records: Records,
  observation: Observation,
  seen: Seen,
  context: Context,
): ResourceRecord | undefined {
  const { now, policy } = context;
  const { record: stored } = records;
  if (stored && isKnown(stored) && !isGone(stored) && stored.owner !== observation.caller.platform) return stored;
  // Relayed while the table was down, it has yet to claim what the guard would delete for want of a platform.
  const used = observation.change.kind !== 'delete' && (seen.kind === 'done' || seen.kind === 'accepted');
  const found = stored?.work && used ? noteObservedUse(stored, context) : stored;
  const marked = found?.observed?.pending.find(({ id }) => id === observation.change.id);
  const change = marked ?? observation.change;
  const base =
    found && ((marked && isObserving(found)) || found.work) ? found : startingPoint(found, observation, context);
  const record = without(seen.evidence ? addEvidence(base, seen.evidence) : base, change, context);
  if (seen.kind === 'accepted') return accepted(record, change, seen, context);

  const [ending, reason] = VERDICTS[seen.kind];
  const end = { change, cause: { reason, status: seen.status, detail: seen.problem }, late: seen.late };
  const placed =
    ending === 'succeeded'
      ? {
          ...record,
          location: observation.location ? { ...record.location, ...observation.location } : record.location,
        }
      : record;
  const waiting = ending === 'silent' ? { ...placed, settlesAt: now + policy.settleForMs } : placed;
  if (seen.kind !== 'notTheirs') return ended(waiting, records, ending, end, context);
  const refused = ended(addEvidence(record, 'createMetIt'), records, ending, end, context);
  return { ...refused, review: refused.review ?? { reason: 'notAdopter', at: now } };
}

/** A poll of the job that an observed 202 began. Gives the same record if it brought no news. */
export function afterObservedPoll(
  records: Records,
  jobId: string,
  { kind, status }: { kind: PollKind; status?: number },
  context: Context,
): ResourceRecord | undefined {
  const { now, policy } = context;
  const found = records.record;
  const change = found?.observed?.pending.find(({ id }) => id === jobId);
  if (!found || !change) return found;
  const record = without(found, change, context);
  if (kind === 'failed')
    return ended(record, records, 'failed', { change, cause: { reason: 'BrokerFailed' } }, context);
  // A 410 is how a delete's poll reports success, so it is noted as one.
  if (kind === 'succeeded' || (kind === 'gone' && change.kind === 'delete'))
    return ended(record, records, 'succeeded', { change, cause: { reason: 'Done', status } }, context);
  if (kind !== 'inProgress' || change.overdueAt > now + policy.retryForMs / 2) return found;
  const pending = [...record.observed.pending, { ...change, overdueAt: now + policy.retryForMs }];
  return withObserved(record, { ...record.observed, pending: pending.sort((a, b) => a.sentAt - b.sentAt) }, context);
}

function without(record: ResourceRecord, { id }: Pending, context: Context): Noting {
  const pending = record.observed?.pending.filter((each) => each.id !== id) ?? [];
  return { ...record, observed: stillOpen({ ...record, observed: { ...record.observed, pending } }, context) };
}

function accepted(record: Noting, change: Pending, { operation, status }: Seen, context: Context): ResourceRecord {
  const { now, policy } = context;
  const { kind } = change;
  // A repeat that the broker answers with the same job.
  const others = record.observed.pending.filter(
    (each) => !each.job || each.kind !== kind || each.job.operation !== operation,
  );
  const job = { ...change, job: { operation }, overdueAt: now + policy.retryForMs };
  const pending = [...(kind === 'create' ? crossing(others, 'delete') : others), job];
  const event = { event: 'observed', goal: kind, cause: { reason: 'Accepted', status } } as const;
  const noted = addEvent(kind === 'create' ? reached(record) : record, event, now);
  return withObserved(noted, { ...record.observed, pending }, context);
}

function ended(record: Noting, { instance }: Records, ending: Ending, end: End, context: Context): ResourceRecord {
  const { now } = context;
  const { kind } = end.change;
  const noted = addEvent(record, { event: 'observed', goal: kind, cause: end.cause }, now);
  const made = kind === 'create' && ending !== 'refused';
  // The guard has begun work of its own meanwhile, such as the unbinds after a deprovision. That work decides the state.
  if (record.work) {
    const doubt = made ? ({ is: 'createFailed', at: now, cause: end.cause } as const) : record.observed.doubt;
    // Relayed while the table was down: a clean-up that an earlier DELETE allowed must not take what this made.
    const deleteAskedFor = record.deleteAskedFor === 'instance' ? 'instance' : undefined;
    const kept: ResourceRecord = made ? { ...addEvidence(noted, 'brokerShowedIt'), deleteAskedFor } : noted;
    return withObserved(kept, { ...record.observed, doubt }, context);
  }
  const next = ENDINGS[kind][ending](noted, end, context);
  const settled = withObserved(next, next.observed, context);
  return made && instance?.status.is === 'deleted' ? afterInstanceObservedGone(settled, context) : settled;
}
