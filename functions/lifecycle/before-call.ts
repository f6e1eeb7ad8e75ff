import { afterVerdict } from './after-call.ts';
import { holdsUp } from './bindings.ts';
import { pollDelayMs } from './due.ts';
import { amend, blame, type Context, schedule } from './edit.ts';
import { conclude, fail, reject } from './end.ts';
import { mayBeDeleted } from './precautions.ts';
import type { ResourceRecord, SendingMark } from './record.ts';
import { leak, mayCleanUp, rest } from './rest.ts';
import { isOutOfAttempts } from './send-again.ts';
import { running } from './state.ts';

/** What was read after the record's own operation was written. */
export interface Surroundings {
  paused: boolean;
  /** For a binding. */
  instance?: ResourceRecord;
  /** For a deprovision: some of the bindings that are not gone, with those that hold it up among them if there are any. */
  bindings: ResourceRecord[];
}

const NAMED_BINDINGS = 10;

/** Gives the record with a sending mark if the call may go out, and otherwise what happens instead. */
export function beforeCall(
  record: ResourceRecord,
  around: Surroundings,
  markId: string,
  moment: Context,
): ResourceRecord {
  const instead = insteadOfCall(record, around, moment);
  if (instead || !record.work) return instead ?? record;

  const { now, policy } = moment;
  const { work, operation, creation } = record;
  const cleaning = work.goal === 'cleanUp';
  const counted: ResourceRecord = {
    ...(cleaning ? record : amend(record, { attempts: (operation?.attempts ?? 0) + 1 })),
    work: { ...work, calls: work.calls + 1, sentAt: now },
    bindingsLeft: work.goal === 'delete' ? around.bindings.length > 0 || undefined : record.bindingsLeft,
  };
  if (around.paused) return afterVerdict(counted, { kind: 'notApplied', problem: 'an operator has paused it' }, moment);

  const asked = cleaning ? (creation ?? operation) : operation;
  const call: SendingMark = {
    id: markId,
    goal: work.goal,
    turn: work.turn,
    acceptsIncomplete: work.withAsync === true || asked?.acceptsIncomplete === true,
    sentAt: now,
    until: now + policy.callTimeoutMs,
  };
  return { ...counted, call };
}

function insteadOfCall(record: ResourceRecord, around: Surroundings, moment: Context): ResourceRecord | undefined {
  switch (record.work?.goal) {
    case 'cleanUp':
      if (mayCleanUp(record)) return undefined;
      return running(record) ? fail(record, moment) : leak(record, 'MayBeOlder', moment.now);
    case 'delete':
      return excuse(record, moment) ?? mindBindings(record, around.bindings, moment);
    default:
      if (isOutOfAttempts(record, moment.now)) return fail(record, moment, { reason: 'AnswerDeadline' });
      return mindInstance(record, around.instance, moment);
  }
}

/** A bind reads its instance after writing itself, and a deprovision does the reverse, so one sees the other. */
export function mindInstance(
  record: ResourceRecord,
  instance: ResourceRecord | undefined,
  moment: Context,
): ResourceRecord | undefined {
  if (running(instance)?.kind === 'delete') return reject(record, { reason: 'InstanceBusy' }, moment, { status: 422 });
  if (!instance || instance.standing === 'ready' || instance.standing === 'unknown') return undefined;
  return reject(record, { reason: 'InstanceGone' }, moment, { status: 404 });
}

function mindBindings(record: ResourceRecord, bindings: ResourceRecord[], moment: Context): ResourceRecord | undefined {
  const { now, policy } = moment;
  const inTheWay = bindings.filter((binding) => holdsUp(binding, record, policy));
  if (inTheWay.length === 0) return undefined;
  if (policy.bindingsOnDeprovision === 'block') {
    return reject(record, { reason: 'BindingsLeft', detail: names(inTheWay) }, moment, { status: 422 });
  }
  const refused = inTheWay.filter(({ operation }) => operation?.outcome && operation.parentId === record.operation?.id);
  if (refused.length > 0) return fail(blame(record, { reason: 'UnbindFailed', detail: names(refused) }), moment);
  const ageMs = now - (record.operation?.startedAt ?? now);
  const allUnderWay = inTheWay.every((binding) => running(binding)?.kind === 'delete');
  return allUnderWay ? schedule(record, 'send', now + pollDelayMs(ageMs, policy)) : schedule(record, 'unbind', now);
}

/** Else any platform could delete an instance that is older than the guard, by a PUT and a DELETE in quick succession. */
function excuse(record: ResourceRecord, moment: Context): ResourceRecord | undefined {
  if (mayBeDeleted(record)) return undefined;
  if (record.leftover) {
    // It may as well be this platform's own, so nothing shows that it is gone.
    const failed = conclude(record, { state: 'failed', status: 502, reason: 'MayBeOlder' }, moment.now);
    return leak({ ...failed, standing: 'deleted', deleteAsked: undefined }, 'MayBeOlder', moment.now);
  }
  const ended = conclude(record, { state: 'succeeded', status: 200, reason: 'NeverMade' }, moment.now);
  return rest({ ...ended, standing: 'unknown', deleteAsked: undefined }, moment);
}

function names(bindings: ResourceRecord[]): string {
  const ids = bindings.slice(0, NAMED_BINDINGS).map(({ bindingId }) => bindingId);
  return ids.join(', ') + (bindings.length > NAMED_BINDINGS ? ' and more' : '');
}
