import type { Cause, Location, ResourceId, ResourceRecord, Step } from '../../functions/lifecycle/index.ts';
import { deadlineOf, describeCause, running, type State, stateOf, stepDueAt } from '../../functions/lifecycle/index.ts';
import type { Cell } from '../layout.ts';
import type { Style } from '../terminal.ts';
import { iso } from '../words.ts';

/** A resource as `--json` gives it. Fields are picked one by one, so that no sealed body can slip in. */
export interface Summary extends ResourceId, Location {
  state: State;
  platform: string;
  serviceId?: string;
  planId?: string;
  /** When its operation or other work began, or else when it last changed. */
  since?: string;
  /** Why it is not simply ready or deleted, in the guard's own words. */
  cause?: string;
  next?: { step: Step; dueAt: string; givesUpAt?: string };
}

const STYLES: Partial<Record<State, Style>> = {
  ready: 'green',
  failed: 'red',
  leaked: 'red',
  held: 'red',
  deleted: 'dim',
  rejected: 'dim',
};

export function summaryOf(record: ResourceRecord): Summary {
  const { broker, instanceId, bindingId, owner, serviceId, planId, place, work, leak } = record;
  const cause = causeOf(record);
  return {
    broker,
    instanceId,
    bindingId,
    state: stateOf(record),
    platform: owner,
    serviceId,
    planId,
    ...place,
    since: iso(running(record)?.startedAt ?? leak?.at ?? work?.since ?? record.timeline.at(-1)?.at),
    cause: cause && describeCause(cause),
    next: work && { step: work.step, dueAt: iso(stepDueAt(record)), givesUpAt: iso(deadlineOf(record)) },
  };
}

export function stateCell(state: State): Cell {
  return { text: state, style: STYLES[state] };
}

export function nameOf({ instanceId, bindingId }: ResourceId): string {
  return bindingId === undefined ? `instance ${instanceId}` : `binding ${bindingId} of instance ${instanceId}`;
}

/** Such as "acme/dev/orders-db". Guids are left to `show`. */
export function placeName({ organizationName, spaceName, namespace, name }: Location): string {
  return [organizationName, spaceName, namespace, name].filter(Boolean).join('/');
}

function causeOf(record: ResourceRecord): Cause | undefined {
  const { operation, work, leak } = record;
  if (leak && !running(record)) return { reason: leak.reason };
  const current = work?.cause ?? (work?.step === 'poll' ? work.pollCause : undefined);
  if (current) return current;
  if (!operation || operation.outcome?.state === 'succeeded') return undefined;
  const { lastCause, firstCause, outcome } = operation;
  return lastCause ?? firstCause ?? (outcome?.reason && { reason: outcome.reason });
}
