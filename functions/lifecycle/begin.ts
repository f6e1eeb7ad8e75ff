import { assign, type Context, note, pursue } from './edit.ts';
import { conclude, concludeBadly } from './end.ts';
import type { Location, Operation, ResourceId, ResourceRecord, Sealed } from './record.ts';
import { isAbandoned, isKnown, isSighting, running } from './state.ts';

/** A new operation, as far as its request and the catalog determine it. */
export interface Order {
  resource: ResourceId;
  platform: string;
  operation: Omit<Operation, 'startedAt' | 'retryUntil' | 'attempts'>;
  forwarded?: Sealed;
  place?: Location;
}

const EARLIER_OPERATIONS = 5;

/** The claim: a record in which this operation runs. */
export function begin(previous: ResourceRecord | undefined, order: Order, moment: Context): ResourceRecord {
  const { now, policy } = moment;
  const { kind, id, lookFirst } = order.operation;
  const base = BASES[kind](previous, order, moment);
  const past = base.operation && summarise(base.operation);
  const record: ResourceRecord = {
    ...base,
    operation: { ...order.operation, startedAt: now, retryUntil: now + policy.retryForMs, attempts: 0 },
    earlier: (past ? [past, ...base.earlier] : base.earlier).slice(0, EARLIER_OPERATIONS),
    forwarded: order.forwarded,
    place: order.place ?? base.place,
    expiresAt: undefined,
  };
  const requested = { event: 'requested', goal: kind, by: order.operation.userId } as const;
  if (kind === 'delete' && isAbandoned(base)) {
    const excused = { state: 'succeeded', status: 200, reason: 'Abandoned' } as const;
    return conclude(note(record, requested, now), excused, now);
  }
  const assigned = assign(pursue(record, kind, lookFirst ? 'lookUp' : 'send', now, now), kind, now, id);
  return note(assigned, { ...requested, execution: assigned.execution }, now);
}

/** A record of which nothing is known. From an earlier life of the id it keeps only what still protects someone. */
export function blank(previous: ResourceRecord | undefined, resource: ResourceId, owner: string): ResourceRecord {
  const history = previous?.owner === owner ? previous : undefined;
  return {
    format: 1,
    version: previous?.version ?? 0,
    writes: previous?.writes ?? [],
    broker: resource.broker,
    instanceId: resource.instanceId,
    bindingId: resource.bindingId,
    owner,
    standing: 'unknown',
    older: previous?.older,
    stray: previous?.standing === 'unknown' ? previous.stray : undefined,
    call: previous?.call,
    quietUntil: previous?.quietUntil,
    overtakenUntil: previous?.overtakenUntil,
    operation: history?.operation,
    earlier: history?.earlier ?? [],
    timeline: history?.timeline ?? [],
  };
}

type Base = (previous: ResourceRecord | undefined, order: Order, moment: Context) => ResourceRecord;

const BASES: Record<Operation['kind'], Base> = {
  create(previous, { resource, platform, operation }) {
    if (previous?.standing === 'ready') return previous;
    const { id: operationId, fingerprint, acceptsIncomplete, serviceId, planId } = operation;
    const creation = { operationId, fingerprint, acceptsIncomplete };
    return { ...blank(previous, resource, platform), serviceId, planId, creation };
  },

  update(previous, { resource, platform }) {
    return previous && isKnown(previous) ? previous : blank(previous, resource, platform);
  },

  delete(previous, { resource, platform, operation }, { now, policy }) {
    if (!previous || isSighting(previous))
      return { ...blank(previous, resource, platform), overtakenUntil: now + policy.settleForMs };
    if (!isKnown(previous)) return { ...blank(previous, resource, platform), creation: previous.creation };
    const record = running(previous)
      ? concludeBadly(previous, { state: 'failed', status: 502, reason: 'TakenOver' }, now)
      : previous;
    return {
      ...record,
      serviceId: record.serviceId ?? operation.serviceId,
      planId: record.planId ?? operation.planId,
      // Should this delete fail, a ready resource may still be in use. Any other may be cleaned up.
      deleteAsked: record.standing !== 'ready' || undefined,
    };
  },
};

/** Enough of an operation to answer its polls. */
function summarise(operation: Operation): Operation {
  const outcome = operation.outcome && { ...operation.outcome, rejection: undefined };
  return { ...operation, outcome, request: undefined, reply: undefined, fingerprint: undefined };
}
