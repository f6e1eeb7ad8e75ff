import { mayBeRemembered, metExisting, weighCreate } from '../origin.ts';
import type { Context, Verdict } from '../record/context.ts';
import { withLeftover, withRunning } from '../record/edit.ts';
import { isReady, leftoverOf } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import type { SendingMark } from '../record/work.ts';

// What a changing call may have left at the broker: a call that runs on, a job, or a resource.

export function noteAtBroker(
  record: ResourceRecord,
  call: SendingMark,
  verdict: Verdict,
  { now, policy }: Context,
): ResourceRecord {
  const endedAt = Math.min(now, call.until);
  const settling = verdict.kind === 'silent' ? { ...record, settlesAt: endedAt + policy.settleForMs } : record;
  if (call.goal === 'delete' || call.goal === 'cleanUp') return noteDeleteJob(settling, call, verdict);
  const withJob = noteJob(settling, { ...call, goal: call.goal }, verdict, { now, endedAt });
  if (call.rebind) return noteSecondBinding(withJob, verdict, endedAt);
  return call.goal === 'create' ? noteResource(withJob, verdict, endedAt) : withJob;
}

/** Whether "in progress" could be about something other than this call. A job of the same kind ends as this call would. */
export function mayRunAnotherJob({ unfinishedJob, untrackedJob }: ResourceRecord, { goal }: SendingMark): boolean {
  if (unfinishedJob || untrackedJob === 'update') return true;
  return untrackedJob !== undefined && untrackedJob !== (goal === 'cleanUp' ? 'delete' : goal);
}

/** Should the guard give up on this delete, the broker may still go on with it. */
function noteDeleteJob(record: ResourceRecord, call: SendingMark, verdict: Verdict): ResourceRecord {
  const mayRun =
    verdict.kind === 'accepted' || (leavesDoubt(verdict) && call.acceptsIncomplete && !record.untrackedJob);
  return mayRun ? { ...record, untrackedJob: 'delete' } : record;
}

function noteJob(
  record: ResourceRecord,
  { goal: kind, acceptsIncomplete }: SendingMark & { goal: 'create' | 'update' },
  verdict: Verdict,
  { now, endedAt }: { now: number; endedAt: number },
): ResourceRecord {
  if (verdict.kind === 'done') return { ...record, untrackedJob: undefined };
  if (verdict.kind === 'accepted') {
    const unfinishedJob = { kind, at: now, certain: true, brokerOperation: verdict.operation };
    return { ...record, untrackedJob: undefined, unfinishedJob };
  }
  // A broker may start a job and then answer 500.
  const noted = verdict.kind === 'inDoubt' && acceptsIncomplete ? { ...record, untrackedJob: kind } : record;
  const garbled202 = verdict.status === 202;
  if (!garbled202 && !(verdict.kind === 'silent' && acceptsIncomplete)) return noted;
  const certain = garbled202 || record.unfinishedJob?.certain === true;
  return { ...noted, unfinishedJob: { kind, at: endedAt, ...record.unfinishedJob, certain } };
}

/** Until a create succeeds, whatever it may have made is a leftover. */
function noteResource(record: ResourceRecord, verdict: Verdict, endedAt: number): ResourceRecord {
  if (isReady(record) || verdict.kind === 'notApplied') return record;
  const weighed = weighCreate(record, verdict);
  const madeNothing = verdict.kind === 'rejected' || (metExisting(verdict) && verdict.kind !== 'silent');
  if (madeNothing && !mayBeRemembered(record, verdict)) return weighed;

  const leftover = leftoverOf(record);
  const reached = { ...weighed, creation: record.creation && { ...record.creation, reached: true } };
  if (!leavesDoubt(verdict)) return withLeftover(reached, leftover ?? {});
  const doubted = record.operation?.kind === 'create' ? withRunning(reached, { doubted: true }) : reached;
  return withLeftover(doubted, { ...leftover, doubtAt: endedAt });
}

/** Only a 200 or a refusal shows that a repeated PUT made no second binding. */
function noteSecondBinding(record: ResourceRecord, verdict: Verdict, endedAt: number): ResourceRecord {
  const { kind, status } = verdict;
  if (kind === 'notApplied' || kind === 'rejected' || (kind === 'done' && status === 200)) return record;
  const leftover = leftoverOf(record);
  const doubled = { reason: 'InDoubt', status, detail: 'the PUT was a repeat, so there may be two bindings' } as const;
  return withLeftover(record, { ...leftover, doubled, doubtAt: leavesDoubt(verdict) ? endedAt : leftover?.doubtAt });
}

function leavesDoubt({ kind }: Verdict): boolean {
  return kind === 'inDoubt' || kind === 'silent';
}
