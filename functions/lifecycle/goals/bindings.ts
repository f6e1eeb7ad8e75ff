import type { Policy } from '../../config/config.ts';
import { begin } from '../admission/begin.ts';
import type { NewOperation } from '../admission/opening.ts';
import { endRelayed } from '../observe/open.ts';
import type { Sealed } from '../record/cause.ts';
import type { Context } from '../record/context.ts';
import { addCause, addEvent, assignExecution, schedule, withRunning } from '../record/edit.ts';
import type { RunningOperation } from '../record/operation.ts';
import { hasGoal, isGone, isOperating, isReady, isRunning, leftoverOf, running } from '../record/queries.ts';
import type { Operating, ResourceRecord } from '../record/record.ts';
import { withoutReview } from '../record/review.ts';
import { pollDelayMs, stepDueAt } from '../record/timing.ts';
import { issue } from '../warrant.ts';
import { endWithFailure, fail, reject } from './ending.ts';
import { followUp } from './follow-up.ts';

// What a deprovision means for the instance's bindings.

const NAMED_BINDINGS = 10;

type HoldsUp = (binding: ResourceRecord, instance: ResourceRecord) => boolean;

/** By `bindingsOnDeprovision`: whether a deprovision may not be sent beside this binding. */
const HOLDS_UP: Record<Policy['bindingsOnDeprovision'], HoldsUp> = {
  'unbind-after': () => false,
  block: isInUse,
  'unbind-first': (binding, instance) =>
    binding.status.is === 'failed' ? awaitsFirstUnbind(binding, instance) : isInUse(binding),
};

export function holdsUp(binding: ResourceRecord, instance: ResourceRecord, policy: Policy): boolean {
  return HOLDS_UP[policy.bindingsOnDeprovision](binding, instance);
}

/** A binding that its platform has, or is about to have. */
function isInUse(binding: ResourceRecord): boolean {
  return isReady(binding) || isRunning(binding);
}

/** A failed bind may have left nothing, so one attempt at its unbind must do. */
function awaitsFirstUnbind(binding: ResourceRecord, instance: ResourceRecord): boolean {
  const unbind = running(binding);
  if (unbind) return !unbind.firstCause;
  return leftoverOf(binding) !== undefined && binding.operation?.deprovisionId !== instance.operation?.id;
}

/** Some brokers break if a deprovision comes while they are binding or unbinding. */
export function hasCallInFlight({ call }: ResourceRecord, now: number): boolean {
  return call !== undefined && now < call.until;
}

/** Gives what a deprovision does instead of its call, if bindings hold it up. */
export function waitForBindings(
  found: Operating<'delete'>,
  bindings: ResourceRecord[],
  context: Context,
): ResourceRecord | undefined {
  const { now, policy } = context;
  const record = { ...found, bindingsLeft: true };
  const inTheWay = bindings.filter((binding) => holdsUp(binding, record, policy));
  const { id, startedAt } = record.operation;
  const wait = (): ResourceRecord => schedule(record, { is: 'send' }, now + pollDelayMs(now - startedAt, policy));
  if (inTheWay.length === 0) return bindings.some((binding) => hasCallInFlight(binding, now)) ? wait() : undefined;
  if (policy.bindingsOnDeprovision === 'block')
    return reject(record, { reason: 'BindingsLeft', detail: names(inTheWay) }, 422, context);
  const refused = inTheWay.filter(({ operation }) => operation?.is === 'ended' && operation.deprovisionId === id);
  if (refused.length > 0) return fail(addCause(record, { reason: 'UnbindFailed', detail: names(refused) }), context);
  const allBegun = inTheWay.every((binding) => running(binding)?.kind === 'delete');
  return whileUnbinding(allBegun ? wait() : schedule(record, { is: 'unbind' }, now), context);
}

/** Each unbind has a deadline of its own, and fails the deprovision if it misses that. So the deprovision's does not run. */
function whileUnbinding(record: ResourceRecord, { policy }: Context): ResourceRecord {
  const { startedAt = 0, retryUntil = 0 } = running(record) ?? {};
  const renewed = Math.min(stepDueAt(record) + policy.retryForMs, startedAt + policy.deleteAfterMs + policy.pollForMs);
  return withRunning(record, { retryUntil: Math.max(retryUntil, renewed) });
}

function names(bindings: ResourceRecord[]): string {
  const ids = bindings.slice(0, NAMED_BINDINGS).map(({ bindingId }) => bindingId);
  return ids.join(', ') + (bindings.length > NAMED_BINDINGS ? ' and more' : '');
}

/** The id and the headers for an unbind that the guard begins. */
export interface Unbind {
  id: string;
  forwarded?: Sealed;
}

/** The step `unbind`, for one binding. Gives the same record if there is nothing to do. */
export function unbindFor(
  found: ResourceRecord,
  instance: ResourceRecord,
  unbind: Unbind,
  context: Context,
): ResourceRecord {
  const deprovision = running(instance);
  // The plan may have changed since the bind, and the broker might refuse the old one.
  const binding = {
    ...endRelayed(found),
    serviceId: found.serviceId ?? instance.serviceId,
    planId: instance.planId ?? found.planId,
  };
  if (!deprovision) {
    const dealtWith = found.warrant?.is === 'instanceDeleted' || isGone(found) || found.status.is === 'leaked';
    return dealtWith ? found : deleteWithInstance(binding, unbind.forwarded, context);
  }
  const tried = running(binding)?.kind === 'delete' || binding.operation?.deprovisionId === deprovision.id;
  if (tried || !holdsUp(binding, instance, context.policy)) return found;
  return begin({ record: binding, instance }, unbindFirst(binding, deprovision, unbind), context);
}

/** One page of bindings has been seen to. The pause keeps thousands of unbinds from reaching the broker at once. */
export function afterUnbindPage(record: ResourceRecord, cursor: string | undefined, context: Context): ResourceRecord {
  const dueAt = context.now + pollDelayMs(0, context.policy);
  if (isOperating(record, 'delete'))
    return whileUnbinding(schedule(record, cursor ? { is: 'unbind', cursor } : { is: 'send' }, dueAt), context);
  if (cursor && hasGoal(record, 'followUp')) return schedule(record, { is: 'unbind', cursor }, dueAt);
  return followUp({ ...record, bindingsLeft: undefined }, context);
}

function deleteWithInstance(binding: ResourceRecord, forwarded: Sealed | undefined, context: Context): ResourceRecord {
  const { now } = context;
  const { status } = binding;
  if (status.is === 'failed' && !status.leftover && !isRunning(binding))
    return followUp({ ...binding, status: { is: 'deleted' } }, context);
  const ended =
    isRunning(binding) && binding.operation.kind === 'create'
      ? endWithFailure(binding, { state: 'failed', status: 502, reason: 'InstanceGone' }, now)
      : binding;
  const marked: ResourceRecord = {
    ...issue(withoutReview(ended, 'createUnheard', 'deleteUnheard', 'observed'), 'instanceDeleted', now),
    status: { is: 'deleted', leftover: leftoverOf(ended) ?? { is: 'possible' } },
  };
  // An unbind or a clean-up that is under way goes on.
  if (isRunning(marked) || hasGoal(marked, 'cleanUp')) return addEvent(marked, { event: 'orphaned' }, now);
  return followUp(
    assignExecution({ ...marked, forwarded }, { machine: 'delete' }, { event: 'orphaned' }, now),
    context,
  );
}

function unbindFirst(binding: ResourceRecord, deprovision: RunningOperation, { id, forwarded }: Unbind): NewOperation {
  return {
    resource: binding,
    platform: binding.owner,
    forwarded,
    hasParameters: false,
    answerBy: undefined,
    operation: {
      id,
      kind: 'delete',
      deprovisionId: deprovision.id,
      userId: deprovision.userId,
      requestIdentity: deprovision.requestIdentity,
      acceptsIncomplete: binding.creation?.acceptsIncomplete ?? false,
      // No platform knows of this unbind, so none would repeat it.
      sender: { freshIds: false, triesAgain: 'no', mayAdopt: true },
      pollable: true,
      retrievable: false,
      // The platform's own unbind may join it, and then stops polling at this limit.
      maximumPollingMs: deprovision.maximumPollingMs,
      serviceId: binding.serviceId ?? deprovision.serviceId,
      planId: binding.planId ?? deprovision.planId,
    },
  };
}
