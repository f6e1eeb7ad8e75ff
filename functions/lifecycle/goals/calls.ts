import { isOwnError, type VerdictKind } from '../../osb/verdict.ts';
import { metExisting, pathToDelete, weighCreate, weighNamesakes } from '../origin.ts';
import { type Cause, causeOf, type Reason } from '../record/cause.ts';
import type { Context, Verdict } from '../record/context.ts';
import { addCause, addEvent, withDetails, withOperation, withProgress, withRunning } from '../record/edit.ts';
import { leftoverOf, running } from '../record/queries.ts';
import type { ResourceRecord, Working } from '../record/record.ts';
import { platformTimedOut } from '../record/timing.ts';
import type { SendingMark } from '../record/work.ts';
import { mayRunAnotherJob, noteAtBroker } from './at-broker.ts';
import type { Calling, Surroundings } from './rules.ts';
import { sendNow } from './sending.ts';
import { deleteRulesFor, isCalling, rulesFor } from './tables.ts';

// What every changing call goes through, before and after the table of its goal.

const REASONS: Record<VerdictKind, Reason> = {
  done: 'Done',
  accepted: 'Accepted',
  notApplied: 'NotApplied',
  rejected: 'Rejected',
  inDoubt: 'InDoubt',
  silent: 'Silent',
  missing: 'Missing',
};

/** Gives the record with a sending mark if the call may go out, and otherwise what happens instead. */
export function beforeCall(
  found: ResourceRecord,
  around: Surroundings,
  markId: string,
  context: Context,
): ResourceRecord {
  if (!isCalling(found)) return found;
  const instead = insteadOfCall(found, around, context);
  if (instead) return instead;
  // The pause began after this task had looked. The next task joins the queue.
  if (around.paused) return found;

  const { now, policy } = context;
  const record = weighNamesakes(found, around.namesakes);
  const counted = countCall(record, around, now);
  const { goal, stepId } = record.work;
  if (goal === 'create' && around.namesakes?.some((other) => isBeingDeleted(other, now)))
    return applyVerdict(counted, { kind: 'notApplied', problem: 'it is being deleted under another name' }, context);

  const acceptsIncomplete = sendsAsync(record);
  const rebind = record.work.step.is === 'rebind' || undefined;
  const call = { id: markId, goal, stepId, rebind, acceptsIncomplete, sentAt: now, until: now + policy.callTimeoutMs };
  return { ...counted, call };
}

/** What happens instead of the changing call that is next, if anything does. Such a call need not wait for a place. */
export function insteadOfCall(
  found: ResourceRecord,
  around: Surroundings,
  context: Context,
): ResourceRecord | undefined {
  if (!isCalling(found)) return found;
  const record = weighNamesakes(found, around.namesakes);
  return withheldByGate(record, around, context) ?? rulesFor(record).insteadOfCall(record, around, context);
}

/** Whether the next changing call carries `accepts_incomplete`, and so may start a job. */
export function sendsAsync({ work, creation, operation }: Working): boolean {
  const request = work.goal === 'cleanUp' ? (creation ?? operation) : operation;
  return work.withAsync === true || request?.acceptsIncomplete === true;
}

/** A DELETE that is on its way could land after a PUT that is sent now. */
function isBeingDeleted({ call, work, settlesAt = 0 }: ResourceRecord, now: number): boolean {
  return (work?.goal === 'delete' || work?.goal === 'cleanUp') && now < Math.max(call?.until ?? 0, settlesAt);
}

function withheldByGate(record: Calling, { namesakes }: Surroundings, context: Context): ResourceRecord | undefined {
  const { goal } = record.work;
  if (goal === 'create' || goal === 'update' || pathToDelete(record, goal, namesakes)) return undefined;
  return deleteRulesFor(record)?.withheld(record, context) ?? record;
}

function countCall(record: Calling, { bindings }: Surroundings, now: number): Calling {
  const { work, operation } = record;
  const counted = withProgress(record, { calls: work.calls + 1, sentAt: now });
  if (work.goal === 'cleanUp') return counted;
  const attempted = withOperation(counted, { attempts: (operation?.attempts ?? 0) + 1 });
  return work.goal === 'delete' ? { ...attempted, bindingsLeft: bindings.length > 0 || undefined } : attempted;
}

/** Records a changing call's verdict. What it shows of the broker counts even if the work has since been taken over. */
export function afterCall(
  record: ResourceRecord,
  call: SendingMark,
  verdict: Verdict,
  context: Context,
): ResourceRecord {
  if (record.call?.id !== call.id) {
    // Its mark expired, so the call counts as silent. That covers every answer but one that forbids the clean-up.
    const forbids = call.goal === 'create' && !call.rebind && metExisting(verdict) && leftoverOf(record);
    return forbids ? weighCreate(record, verdict) : record;
  }
  const noted = noteAtBroker({ ...record, call: undefined }, call, verdict, context);
  if (!isCalling(noted) || noted.work.stepId !== call.stepId)
    return addEvent(noted, { event: 'called', goal: call.goal, cause: causeOfVerdict(verdict) }, context.now);
  const mayBeAccepted = call.acceptsIncomplete && !mayRunAnotherJob(record, call);
  return applyVerdict(noted, { ...verdict, mayBeAccepted }, context);
}

/** Looks the verdict up in the table of the record's goal. */
function applyVerdict(before: Calling, verdict: Verdict, context: Context): ResourceRecord {
  const { kind } = verdict;
  const cause = causeOfVerdict(verdict);
  const called = addEvent(before, { event: 'called', goal: before.work.goal, cause }, context.now);
  const errorsInARow = isOwnError(verdict) ? (running(before)?.errorsInARow ?? 0) + 1 : undefined;
  const counted = before.work.goal === 'cleanUp' ? called : withRunning(withDetails(called, verdict), { errorsInARow });
  const record = kind === 'missing' ? counted : withProgress(counted, { missingSince: undefined });
  if (verdict.asyncRequired && record.work.step.is === 'send' && mayRepeatAsync(record, context))
    return sendNow(withProgress(record, { withAsync: true }), verdict, context);
  const wentWell = kind === 'done' || kind === 'accepted';
  return rulesFor(record).verdicts[kind](wentWell ? record : addCause(record, cause), verdict, context);
}

/** `AsyncRequired` is a refusal like any other, unless no platform would hear it or `bridgeAsync` hides it. */
function mayRepeatAsync({ work, operation }: Calling, { now, policy }: Context): boolean {
  if (work.withAsync) return false;
  // An imported or observed binding has no operation when it is deleted with its instance.
  if (work.goal === 'cleanUp' || !operation || operation.deprovisionId !== undefined) return true;
  return policy.bridgeAsync && !operation.acceptsIncomplete && !platformTimedOut(operation, now);
}

function causeOfVerdict(verdict: Verdict): Cause {
  return causeOf(REASONS[verdict.kind], verdict);
}
