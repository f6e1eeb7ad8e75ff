import {
  isOwedOutcome,
  type Operation,
  type Origin,
  type QueueStep,
  type ResourceRecord,
  type SendingMark,
  type Status,
  type Step,
  stepAhead,
  type Work,
} from '../lifecycle/index.ts';
import type { StoredOperation, StoredRecord, StoredWork } from './format-1.ts';

/** The reverse of `fromStored`. A flag that is not set is left out. */
export function toStored(record: ResourceRecord): StoredRecord {
  const { status, origin, location, deleteAskedFor, operation, earlier, work, call, ...others } = record;
  const { settlesAt, unfinishedJob, untrackedJob, timeline, ...same } = others;
  const instance = record.bindingId === undefined;
  return {
    format: 1,
    ...same,
    ...statusFields(status),
    ...originFields(origin),
    place: location,
    deleteAsked: deleteAskedFor !== undefined || undefined,
    orphaned: deleteAskedFor === 'instance' || undefined,
    operation: operation && storedOperation(operation, instance),
    earlier: earlier.map((each) => storedOperation(each, instance)),
    work: work && storedWork(work, instance),
    call: call && storedMark(call),
    quietUntil: settlesAt,
    unfinished: unfinishedJob,
    stray: untrackedJob,
    timeline: timeline as StoredRecord['timeline'],
  };
}

function statusFields(
  status: Status,
): Pick<StoredRecord, 'standing' | 'unclaimedAt' | 'olderJob' | 'leftover' | 'leak' | 'resolvedAt'> {
  if (status.is !== 'leaked') {
    const { is, ...fields } = status;
    return { standing: is === 'unwanted' ? 'ready' : is, ...fields };
  }
  const { atPlatform, ...leak } = status.leak;
  return {
    standing: 'leaked',
    leftover: status.leftover,
    leak: { ...leak, released: atPlatform === 'deleted' || undefined },
  };
}

function originFields(
  origin: Origin,
): Pick<StoredRecord, 'adopted' | 'older' | 'evidence' | 'cleanedUp' | 'generation'> {
  const { is, ...fields } = origin;
  const older = ('evidence' in origin && origin.evidence !== undefined) || undefined;
  return { adopted: is === 'adopted' || undefined, cleanedUp: is === 'cleanedUp' || undefined, older, ...fields };
}

function storedOperation(operation: Operation, instance: boolean): StoredOperation {
  const { is, deprovisionId, precautions, told, ...same } = operation;
  return {
    // The format requires these two of an operation that has ended as well.
    retrievable: false,
    retryUntil: operation.startedAt,
    ...same,
    parentId: deprovisionId,
    [instance ? 'lookUpInstance' : 'lookFirst']: precautions.includes('lookUp') || undefined,
    adoptsInstance: precautions.includes('adoptInstance') || undefined,
    onlyOwn: precautions.includes('onlyOwn') || undefined,
    answerBy: 'answerBy' in told ? told.answerBy : undefined,
    lapsed: told.is === 'timeout' || undefined,
    promised: (isOwedOutcome(operation) && operation.kind === 'delete') || undefined,
    told: 'at' in told ? told : undefined,
  };
}

function storedWork({ goal, step, stepId, ...same }: Work, instance: boolean): StoredWork {
  const ahead = stepAhead(step);
  const lookUpInstance = (instance && ahead.is === 'lookUp') || undefined;
  return {
    ...same,
    goal: goal === 'followUp' ? 'aftercare' : goal,
    turn: stepId,
    step: ahead.is === 'rebind' ? 'fetch' : lookUpInstance ? 'send' : ahead.is,
    lookUpInstance,
    ...stepFields(ahead),
    queued: step.is === 'queue' ? storedWait(step, stepId) : undefined,
  };
}

function storedWait({ is, ahead, ...wait }: QueueStep, turn: number): StoredWork['queued'] {
  return { ...wait, turn };
}

function stepFields(step: Step): Partial<StoredWork> {
  switch (step.is) {
    case 'lookUp':
      return { unansweredLookUps: step.unanswered };
    case 'ask':
      return { about: step.about, mayBeAccepted: step.about === 'lost202' || step.about === 'broken202' || undefined };
    case 'poll':
      return {
        unconfirmed: step.job === 'unconfirmed' || undefined,
        pollUntil: step.until,
        brokerOperation: step.brokerOperation,
        refusedPolls: step.refusals,
        pollCause: step.cause,
      };
    case 'fetch':
    case 'rebind':
      return { rebind: step.is === 'rebind' || undefined, pollUntil: step.until, unheardFetches: step.lostAnswers };
    case 'unbind':
      return { cursor: step.cursor };
    default:
      return {};
  }
}

function storedMark({ stepId, ...same }: SendingMark): StoredRecord['call'] {
  return { ...same, turn: stepId };
}
