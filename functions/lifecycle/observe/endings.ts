import type { OperationKind } from '../../osb/terms.ts';
import { addEvidence, adopt, afterDeleted, afterObservedRefusal } from '../origin.ts';
import type { Cause } from '../record/cause.ts';
import type { Context } from '../record/context.ts';
import type { Doubt, Observed, Pending } from '../record/observed.ts';
import { isReady, leakOf } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';

/** A record whose `observed` holds all that is open but the request that has just ended. */
export type Noting = ResourceRecord & { observed: Observed };

export interface End {
  change: Pending;
  cause: Cause;
  /** The platform may have stopped waiting for this answer. */
  late?: boolean;
}

type Rule = (record: Noting, end: End, context: Context) => Noting;

/** `refused`: the broker did nothing. `failed`: it may have done part of it. `silent`: it may still be at it. */
export type Ending = 'succeeded' | 'refused' | 'failed' | 'silent';

/** What the end of an observed request does to its record. No row begins any work. */
export const ENDINGS: Record<OperationKind, Record<Ending, Rule>> = {
  create: { succeeded: created, refused: createRefused, failed: createFailed, silent: createUnanswered },
  update: { succeeded: updated, refused: notChanged, failed: notChanged, silent: notChanged },
  delete: { succeeded: deleted, refused: notChanged, failed: notChanged, silent: notChanged },
};

function created(record: Noting, { change, cause, late }: End, { now }: Context): Noting {
  // Anything but a 200 may be a second copy, whose credentials are not the stored ones.
  if (isReady(record) && cause.status === 200) return remember(record, change, now);
  const unheard = change.crossed || (late && !isReady(record));
  const pending = change.job ? record.observed.pending : crossing(record.observed.pending, 'delete');
  const doubt: Doubt | undefined = unheard ? { is: 'createUnheard', at: now } : undefined;
  const failed = record.observed.doubt?.is === 'createFailed' ? record.observed.doubt : undefined;
  // A 200 says that the broker had it, so it is what the earlier create left.
  const over = cause.status === 200 && !change.job ? undefined : (failed ?? (leakOf(record) && { at: now }));
  const twice = over ?? record.observed.twice;
  return remember({ ...adopted(record, change), observed: { ...record.observed, pending, doubt, twice } }, change, now);
}

function createRefused(record: Noting, { cause }: End): Noting {
  if (isReady(record)) return record;
  if (cause.status === 409) return addEvidence(record, 'createMetIt');
  const { pending, doubt } = record.observed;
  return doubt || pending.some(({ kind }) => kind === 'create') ? record : afterObservedRefusal(record);
}

function createFailed(record: Noting, end: End): Noting {
  if (isReady(record)) return record;
  const evidence = end.cause.status === 200 ? 'createMetIt' : 'observedCreate';
  return { ...addEvidence(reached(record), evidence), observed: { ...record.observed, doubt: failureOf(end) } };
}

function createUnanswered(record: Noting, end: End, { now, policy }: Context): Noting {
  const unanswered = { doubt: failureOf(end), settlesAt: now + policy.settleForMs };
  return createFailed({ ...record, observed: { ...record.observed, unanswered } }, end);
}

function failureOf({ change, cause }: End): Doubt {
  return { is: 'createFailed', at: change.sentAt, cause };
}

function updated(record: Noting, { change }: End, { now }: Context): Noting {
  // An update that ends after the instance was deleted does not bring it back.
  if (change.crossed) return record;
  const ready = isReady(record) ? { ...record, planId: change.planId ?? record.planId } : adopted(record, change);
  return remember({ ...ready, observed: { ...record.observed, doubt: undefined } }, change, now);
}

/** A platform changes what it believes to exist. After its own create it only cleans up, which says nothing new. */
function notChanged(record: Noting, { cause }: End): Noting {
  const denied = cause.status === 404 || cause.status === 410;
  return denied || record.status.is !== 'unknown' || record.creation
    ? record
    : addEvidence(record, 'platformChangedIt');
}

function deleted(record: Noting, { change, cause }: End, { now }: Context): Noting {
  const { pending, unanswered } = record.observed;
  if (change.crossed)
    return isReady(record)
      ? { ...record, observed: { ...record.observed, doubt: { is: 'createUnheard', at: now } } }
      : record;
  // A broker may not find what it is still making.
  const goesOn = ({ job, kind }: Pending): boolean => !job || (kind === 'create' && cause.status === 410);
  const open = crossing(crossing(pending.filter(goesOn), 'create'), 'update');
  const mayLand = change.sentAt < (unanswered?.settlesAt ?? 0) ? unanswered?.doubt : undefined;
  const gone: Noting = {
    ...record,
    status: { is: 'deleted' },
    deleteAskedFor: 'resource',
    observed: { pending: open, doubt: mayLand, unanswered, twice: record.observed.twice },
  };
  return mayLand || open.some(({ kind }) => kind === 'create') ? gone : afterDeleted(gone);
}

export function adopted<R extends ResourceRecord>(record: R, ids: Pick<Pending, 'serviceId' | 'planId'>): R {
  const { serviceId = record.serviceId, planId = record.planId } = ids;
  return {
    ...adopt(record),
    serviceId,
    planId,
    deleteAskedFor: undefined,
    bindingsLeft: undefined,
    forwarded: undefined,
  };
}

/** The broker may have acted on the create. */
export function reached(record: Noting): Noting {
  return isReady(record) || !record.creation ? record : { ...record, creation: { ...record.creation, reached: true } };
}

export function crossing(pending: Pending[], kind: OperationKind): Pending[] {
  return pending.map((each) => (each.kind === kind ? { ...each, crossed: true } : each));
}

/** A success ends older jobs of its kind too: Korifi learns the end of a bind by repeating its PUT. */
function remember(record: Noting, { kind, fingerprint, requestIdentity, sentAt }: Pending, now: number): Noting {
  const { pending, succeeded } = record.observed;
  const open = pending.filter((each) => !each.job || each.kind !== kind || each.sentAt > sentAt);
  const latest = { ...succeeded, [kind]: { fingerprint, requestIdentity, at: now } };
  return { ...record, observed: { ...record.observed, pending: open, succeeded: latest } };
}
