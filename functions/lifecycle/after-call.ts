import { metOlder, type VerdictKind } from '../osb/verdict.ts';
import { afterDoubt, isAsGoodAsHeld } from './doubt.ts';
import { pastAnswer, pollDelayMs } from './due.ts';
import { amend, blame, type Context, note, schedule } from './edit.ts';
import { concludeBadly, created, type Ending, fail, reject, updated } from './end.ts';
import { afterGone, afterMissing } from './gone.ts';
import type { Verdict } from './heard.ts';
import { causeOf } from './heard.ts';
import type { Goal, Reason, ResourceRecord, Sealed, SendingMark } from './record.ts';
import { leak } from './rest.ts';
import { sendAgain } from './send-again.ts';

const REASONS: Record<VerdictKind, Reason> = {
  done: 'Done',
  accepted: 'Accepted',
  notApplied: 'NotApplied',
  rejected: 'Rejected',
  inDoubt: 'InDoubt',
  silent: 'Silent',
  missing: 'Missing',
};

/** Records a changing call's verdict. What it shows of the broker counts even if the work has since been taken over. */
export function afterCall(
  record: ResourceRecord,
  call: SendingMark,
  verdict: Verdict,
  moment: Context,
): ResourceRecord {
  if (record.call?.id !== call.id) {
    // Someone has called it silent. That covers every answer but one that forbids the clean-up.
    return call.goal === 'create' && metOlder(verdict) && record.leftover ? { ...record, older: true } : record;
  }
  const learnt = learn({ ...record, call: undefined }, call, verdict, moment);
  if (record.work?.turn !== call.turn) return noteVerdict(learnt, call.goal, verdict, moment.now);
  const mayBeAccepted = call.acceptsIncomplete && !mayRunAnother(record, call);
  const work = { ...record.work, mayBeAccepted: mayBeAccepted || undefined };
  return afterVerdict({ ...learnt, work }, verdict, moment);
}

/** Whether "in progress" could speak of something other than this call. Any create or delete ends as this one would. */
function mayRunAnother({ unfinished, stray }: ResourceRecord, { goal }: SendingMark): boolean {
  if (unfinished || stray === 'update') return true;
  return stray !== undefined && stray !== (goal === 'cleanUp' ? 'delete' : goal);
}

function learn(record: ResourceRecord, call: SendingMark, verdict: Verdict, { now, policy }: Context): ResourceRecord {
  const { kind } = verdict;
  const endedAt = Math.min(now, call.until);
  const next = kind === 'silent' ? { ...record, quietUntil: endedAt + policy.settleForMs } : { ...record };
  const doubt = kind === 'inDoubt' || kind === 'silent';
  if (call.goal !== 'create' && call.goal !== 'update') {
    // Should this delete fail, the broker may go on with it.
    if (kind === 'accepted' || (doubt && call.acceptsIncomplete && !record.stray)) next.stray = 'delete';
    return next;
  }
  if (kind === 'inDoubt' && call.acceptsIncomplete) next.stray = call.goal;
  if (kind === 'done' || kind === 'accepted') next.stray = undefined;

  if (kind === 'accepted') {
    next.unfinished = { kind: call.goal, at: now, certain: true, brokerOperation: verdict.operation };
  } else if (verdict.status === 202 || (kind === 'silent' && call.acceptsIncomplete)) {
    const certain = verdict.status === 202 || record.unfinished?.certain === true;
    next.unfinished = { kind: call.goal, at: endedAt, ...record.unfinished, certain };
  }
  if (call.goal === 'update' || record.standing === 'ready' || kind === 'notApplied') return next;
  if (metOlder(verdict) && kind !== 'silent') return { ...next, older: true };
  if (kind === 'rejected') return next;

  next.leftover = { ...record.leftover, doubtAt: doubt ? endedAt : record.leftover?.doubtAt };
  next.creation = record.creation && { ...record.creation, reached: true };
  // A bind whose look-up failed may have met an older binding, unless it got 201. That does not outweigh an earlier
  // sign of an older resource, since some brokers say 201 for what they had already.
  next.older = record.older || metOlder(verdict) || (kind === 'done' ? undefined : record.operation?.lookFirst);
  return doubt && record.operation?.kind === 'create' ? amend(next, { doubted: true }) : next;
}

/** The table of verdicts, for the work that made the call. */
export function afterVerdict(before: ResourceRecord, verdict: Verdict, moment: Context): ResourceRecord {
  const { now } = moment;
  const noted = noteVerdict(before, before.work?.goal, verdict, now);
  const record =
    verdict.kind === 'missing' || !noted.work ? noted : { ...noted, work: { ...noted.work, missingSince: undefined } };
  const blamed = blame(record, causeOf(REASONS[verdict.kind], verdict));
  switch (verdict.kind) {
    case 'done':
      return afterDone(record, verdict, moment);
    case 'accepted':
      return afterAccepted(record, verdict, moment);
    case 'notApplied':
      return sendAgain(blamed, moment, verdict.retryAfterMs);
    case 'rejected':
      return afterRejected(record, verdict, moment);
    case 'missing':
      return afterMissing(blamed, 'send', Number.POSITIVE_INFINITY, moment);
    case 'inDoubt':
      if (record.work?.goal === 'create' && metOlder(verdict))
        return afterOlder(blamed, { state: 'failed', status: 502 }, moment);
      return afterDoubt(blamed, verdict, moment);
    case 'silent':
      return afterSilent(blamed, verdict, moment);
  }
}

function afterSilent(record: ResourceRecord, { retryAfterMs = 0 }: Verdict, { now, policy }: Context): ResourceRecord {
  const askAt = Math.max(record.quietUntil ?? now, now + Math.min(retryAfterMs, policy.backoff.maxMs));
  const settling = schedule(record, 'ask', askAt);
  const { operation } = record;
  if (!operation || !isAsGoodAsHeld(settling, policy)) return settling;
  return amend(settling, { retryUntil: Math.max(operation.retryUntil, operation.startedAt + policy.pollForMs) });
}

function afterDone(record: ResourceRecord, verdict: Verdict, moment: Context): ResourceRecord {
  const { work, operation } = record;
  if (work?.goal === 'update') return updated(record, verdict.reply, moment);
  if (work?.goal !== 'create') return afterGone(record, verdict.status === 410 ? 'absent' : 'deleted', moment);
  if (verdict.status === 200 && operation?.onlyOwn && !operation.doubted && record.standing !== 'ready') {
    return reject(record, { reason: 'AlreadyExists' }, moment, { status: 409 });
  }
  return created(record, verdict.status ?? 201, verdict.reply, moment);
}

export function afterAccepted(
  record: ResourceRecord,
  said: { operation?: Sealed; reply?: Sealed; retryAfterMs?: number },
  { now, policy }: Context,
): ResourceRecord {
  const { work, operation } = record;
  const cleaning = work?.goal === 'cleanUp';
  const accepted = cleaning ? record : amend(record, { acceptedAt: now, pollable: true, reply: said.reply });
  return schedule(accepted, 'poll', now + pollDelayMs(0, policy, said.retryAfterMs), {
    brokerOperation: said.operation,
    refusedPolls: undefined,
    pollCause: undefined,
    pollUntil: now + Math.min(policy.pollForMs, operation?.maximumPollingMs ?? Number.POSITIVE_INFINITY),
  });
}

function afterRejected(record: ResourceRecord, verdict: Verdict, moment: Context): ResourceRecord {
  const { work } = record;
  if (verdict.asyncRequired && mayBridge(record, moment))
    return schedule(record, 'send', moment.now, { withAsync: true });
  // The instance is gone, and a broker that refuses to hear of its bindings has none.
  if (record.orphaned) return afterGone(record, 'deleted', moment);
  const cause = causeOf('Rejected', verdict);
  if (work?.goal === 'cleanUp') return sendAgain(blame(record, cause), moment, verdict.retryAfterMs);
  const { status = 400, reply: rejection, instanceUsable, updateRepeatable } = verdict;
  if (work?.goal === 'create' && metOlder(verdict)) {
    return afterOlder(blame(record, cause), { state: 'rejected', status, rejection }, moment);
  }
  return reject(record, cause, moment, { status, rejection, instanceUsable, updateRepeatable });
}

function mayBridge({ work, operation }: ResourceRecord, { now, policy }: Context): boolean {
  if (!work || !operation || work.withAsync) return false;
  if (work.goal === 'cleanUp' || operation.parentId !== undefined) return true;
  return policy.bridgeAsync && !operation.acceptsIncomplete && !pastAnswer(operation, now);
}

/** Never cleaned up or retried. After doubt it may as well be the guard's own, so an operator must look. */
function afterOlder(record: ResourceRecord, ending: Ending, moment: Context): ResourceRecord {
  if (!record.operation?.doubted || record.standing === 'ready') return fail(record, moment, ending);
  return leak(concludeBadly(record, ending, moment.now), 'MayBeOlder', moment.now);
}

function noteVerdict(record: ResourceRecord, goal: Goal | undefined, verdict: Verdict, now: number): ResourceRecord {
  return note(record, { event: 'called', goal, cause: causeOf(REASONS[verdict.kind], verdict) }, now);
}
