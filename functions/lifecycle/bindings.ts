import type { Policy } from '../config/config.ts';
import { begin, blank, type Order } from './begin.ts';
import { pollDelayMs } from './due.ts';
import { assign, type Context, note, schedule } from './edit.ts';
import { adopted, concludeBadly } from './end.ts';
import type { Operation, ResourceRecord, Sealed } from './record.ts';
import { rest } from './rest.ts';
import { isGone, isInUse, running } from './state.ts';

/** What a deprovision means for one of the instance's bindings, by the instance's policy. Gives the same record if nothing. */
export function followInstance(
  found: ResourceRecord,
  instance: ResourceRecord,
  unbind: { id: string; forwarded?: Sealed },
  moment: Context,
): ResourceRecord {
  const deprovision = running(instance);
  // The plan may have changed since the bind, and a broker's refusal of the old one would count as gone.
  const binding = { ...found, planId: instance.planId ?? found.planId };
  if (!deprovision) return isSettled(found) ? found : orphan(binding, unbind.forwarded, moment);
  const tried = running(binding)?.kind === 'delete' || binding.operation?.parentId === deprovision.id;
  if (tried || !holdsUp(binding, instance, moment.policy)) return found;
  return begin(binding, unbindOrder(binding, deprovision, unbind), moment);
}

/** Whether a deprovision may not be sent beside this binding. */
export function holdsUp(binding: ResourceRecord, instance: ResourceRecord, policy: Policy): boolean {
  if (policy.bindingsOnDeprovision === 'unbind-after') return false;
  if (policy.bindingsOnDeprovision === 'block' || binding.standing !== 'failed') return isInUse(binding);
  // A failed bind may have left nothing, so one attempt at its unbind must do.
  const unbind = running(binding);
  if (unbind) return !unbind.firstCause;
  return binding.leftover !== undefined && binding.operation?.parentId !== instance.operation?.id;
}

/** One page of bindings has been seen to. The pause keeps thousands of unbinds from reaching the broker at once. */
export function afterUnbindPage(record: ResourceRecord, cursor: string | undefined, moment: Context): ResourceRecord {
  const dueAt = moment.now + pollDelayMs(0, moment.policy);
  if (cursor !== undefined) return schedule(record, 'unbind', dueAt, { cursor });
  return running(record)
    ? schedule(record, 'send', dueAt, { cursor })
    : rest({ ...record, bindingsLeft: undefined }, moment);
}

/** A bind that succeeded shows that its instance exists. */
export function adoptInstance(
  instance: ResourceRecord | undefined,
  binding: ResourceRecord,
  now: number,
): ResourceRecord {
  if (instance && instance.standing !== 'unknown') return instance;
  if (instance && running(instance)?.kind === 'create') return { ...instance, older: true };
  const { broker, instanceId, owner, operation } = binding;
  const base = instance && running(instance) ? instance : blank(instance, { broker, instanceId }, owner);
  return note(
    { ...adopted(base), serviceId: operation?.serviceId, planId: operation?.planId },
    { event: 'adopted' },
    now,
  );
}

function isSettled(binding: ResourceRecord): boolean {
  return binding.orphaned === true || isGone(binding) || binding.standing === 'leaked';
}

function orphan(binding: ResourceRecord, forwarded: Sealed | undefined, moment: Context): ResourceRecord {
  const { now } = moment;
  const marked = { ...binding, orphaned: true, deleteAsked: true };
  const operation = running(binding);
  if (operation?.kind === 'delete' || (!operation && binding.work?.goal === 'cleanUp')) {
    return note(marked, { event: 'orphaned' }, now);
  }
  if (binding.standing === 'failed' && !binding.leftover) return rest({ ...marked, standing: 'deleted' }, moment);
  const ended = operation
    ? concludeBadly(marked, { state: 'failed', status: 502, reason: 'InstanceGone' }, now)
    : marked;
  const assigned = assign({ ...ended, forwarded }, 'delete', now);
  return rest(note(assigned, { event: 'orphaned', execution: assigned.execution }, now), moment);
}

function unbindOrder(
  binding: ResourceRecord,
  deprovision: Operation,
  unbind: { id: string; forwarded?: Sealed },
): Order {
  return {
    resource: binding,
    platform: binding.owner,
    forwarded: unbind.forwarded,
    operation: {
      id: unbind.id,
      kind: 'delete',
      parentId: deprovision.id,
      userId: deprovision.userId,
      requestIdentity: deprovision.requestIdentity,
      acceptsIncomplete: binding.creation?.acceptsIncomplete ?? false,
      pollable: true,
      retrievable: false,
      serviceId: binding.serviceId ?? deprovision.serviceId,
      planId: binding.planId ?? deprovision.planId,
    },
  };
}
