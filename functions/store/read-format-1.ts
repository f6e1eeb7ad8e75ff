import {
  type Goal,
  isGuardOperationId,
  type Operation,
  type Origin,
  type PlacedStep,
  type Precaution,
  type ResourceRecord,
  type SendingMark,
  type Status,
  type Step,
  type Told,
  type Work,
} from '../lifecycle/index.ts';
import type { StoredGoal, StoredOperation, StoredRecord, StoredWork } from './format-1.ts';

/** Fields that both shapes have pass through as they are. So do those that a later version has added. */
export function fromStored(stored: StoredRecord): ResourceRecord {
  const { format, standing, unclaimedAt, olderJob, leftover, leak, resolvedAt, ...rest } = stored;
  const { adopted, older, evidence, cleanedUp, generation, ...others } = rest;
  const { place, deleteAsked, orphaned, operation, earlier, work, call, quietUntil, unfinished, stray, ...same } =
    others;
  return {
    ...same,
    status: statusOf(stored),
    origin: originOf(stored),
    location: place,
    deleteAskedFor: orphaned ? 'instance' : deleteAsked ? 'resource' : undefined,
    operation: operation && operationOf(operation),
    earlier: earlier.map(operationOf),
    work: work && workOf(call ? { ...work, queued: undefined } : work),
    call: call && markOf(call),
    settlesAt: quietUntil,
    unfinishedJob: unfinished,
    untrackedJob: stray,
    // No event has the goal `followUp`.
    timeline: stored.timeline as ResourceRecord['timeline'],
  };
}

function statusOf(stored: StoredRecord): Status {
  const { standing: is, unclaimedAt, olderJob, leftover, leak, resolvedAt, timeline, work } = stored;
  switch (is) {
    case 'unknown':
      return { is, leftover };
    case 'ready':
      // The first release leaves the leftover where it is when it begins another operation.
      if (leftover && work?.goal === 'cleanUp') return { is: 'unwanted', leftover };
      return olderJob ? { is, olderJob } : { is, unclaimedAt };
    case 'failed':
    case 'deleted': {
      // The first release kept an operator's `resolve` only in the timeline.
      const last = timeline.at(-1);
      return { is, leftover, resolvedAt: resolvedAt ?? (last?.event === 'resolved' ? last.at : undefined) };
    }
    case 'leaked': {
      const { released, ...same } = leak ?? { at: 0, reason: 'MayBeOlder' };
      return { is, leftover: leftover ?? {}, leak: { ...same, atPlatform: released ? 'deleted' : 'listed' } };
    }
  }
}

function originOf({ adopted, older, evidence = 'unrecorded', cleanedUp, generation }: StoredRecord): Origin {
  if (adopted) return { is: 'adopted', evidence: older ? evidence : undefined, generation };
  return older ? { is: 'maybeOlder', evidence } : { is: cleanedUp ? 'cleanedUp' : 'ours', generation };
}

function operationOf(stored: StoredOperation): Operation {
  const {
    parentId,
    lookFirst,
    lookUpInstance,
    adoptsInstance,
    onlyOwn,
    answerBy,
    lapsed,
    promised,
    told,
    outcome,
    ...others
  } = stored;
  const { request, retrievable, maximumPollingMs, retryUntil, acceptedAt, doubted, retried, ...same } = others;
  const precautions: Precaution[] = [];
  if (lookFirst || lookUpInstance) precautions.push('lookUp');
  if (adoptsInstance) precautions.push('adoptInstance');
  if (onlyOwn) precautions.push('onlyOwn');
  const mapped = { deprovisionId: parentId, precautions, told: toldOf(stored) };
  return outcome ? { ...same, ...mapped, is: 'ended', outcome } : { ...others, ...mapped, is: 'running' };
}

function toldOf(stored: StoredOperation): Told {
  const { kind, startedAt, told, promised, lapsed, answerBy } = stored;
  // The first release keeps only `promised` up to date, and notes no polls. So what it has touched counts as polled.
  if (told && kind === 'delete' && !promised) return { is: 'outcome', at: told.at };
  if (told && (told.is !== 'outcome' || !promised)) return told;
  if (promised || (kind !== 'delete' && got202FromFirstRelease(stored))) return { is: 'attending', at: startedAt };
  return lapsed && answerBy !== undefined ? { is: 'timeout', answerBy } : { is: 'nothing', answerBy };
}

/** It noted no 202 for a create or an update, and gave one as soon as the broker had or an attempt failed. */
function got202FromFirstRelease({
  id,
  acceptsIncomplete,
  pollable,
  acceptedAt,
  firstCause,
  outcome,
}: StoredOperation): boolean {
  const delayed = acceptedAt !== undefined || (firstCause !== undefined && outcome?.state !== 'rejected');
  return !isGuardOperationId(id) && acceptsIncomplete && pollable && delayed;
}

function workOf(stored: StoredWork): Work {
  const { goal, turn, step, mayBeAccepted, pollUntil, brokerOperation, refusedPolls, pollCause, ...others } = stored;
  const { cursor, unansweredLookUps, about, unconfirmed, unheardFetches, rebind, lookUpInstance, queued, ...same } =
    others;
  // Whoever stored it gave the goal only a step that it may have.
  return { ...same, goal: goalOf(goal), step: queueOf(stored) ?? stepOf(stored), stepId: turn } as Work;
}

function queueOf(stored: StoredWork): Step | undefined {
  if (!stored.queued || stored.queued.turn !== stored.turn) return undefined;
  const { turn, ...wait } = stored.queued;
  return { ...wait, is: 'queue', ahead: stepOf(stored) as PlacedStep };
}

function stepOf({ step: is, pollUntil: until = 0, ...stored }: StoredWork): Step {
  switch (is) {
    case 'lookUp':
      return { is, unanswered: stored.unansweredLookUps };
    case 'ask':
      return { is, about: stored.about ?? (stored.mayBeAccepted ? 'lost202' : 'silentCall') };
    case 'poll':
      return {
        is,
        job: stored.unconfirmed ? 'unconfirmed' : 'confirmed',
        until,
        brokerOperation: stored.brokerOperation,
        refusals: stored.refusedPolls,
        cause: stored.pollCause,
      };
    case 'fetch':
      return { is: stored.rebind ? 'rebind' : is, until, lostAnswers: stored.unheardFetches };
    case 'unbind':
      return { is, cursor: stored.cursor };
    case 'send':
      return stored.lookUpInstance ? { is: 'lookUp', unanswered: stored.unansweredLookUps } : { is };
    default:
      return { is };
  }
}

function markOf({ turn, goal, ...same }: NonNullable<StoredRecord['call']>): SendingMark {
  return { ...same, goal: goal as SendingMark['goal'], stepId: turn };
}

function goalOf(goal: StoredGoal): Goal {
  return goal === 'aftercare' ? 'followUp' : goal;
}
