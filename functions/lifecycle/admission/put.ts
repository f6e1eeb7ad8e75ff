import { alwaysRepeats, givesUp } from '../../config/platform-facts.ts';
import { hidesJob } from '../goals/stand-in.ts';
import type { Operation } from '../record/operation.ts';
import {
  acceptedForPlatformAt,
  findOperation,
  hasGoal,
  hasSucceeded,
  isOwedCredentials,
  isReady,
  leftoverOf,
  operationsOf,
  outcomeOf,
  running,
} from '../record/queries.ts';
import type { Creation, ResourceRecord } from '../record/record.ts';
import { answerFailure } from './answer.ts';
import {
  type Admission,
  type AdmissionTable,
  deny,
  isSameAsCreation,
  isWithinReplayWindow,
  replayRefusal,
  type Situation,
} from './request.ts';

/** A provision or a bind. */
export const PUT: AdmissionTable = {
  creating: shareOrConflict,
  held: shareOrConflict,
  ready: (situation) => replayRefusal(situation) ?? repeatSuccess(situation),
  updating: () => deny('Busy'),
  deleting: () => deny('Busy'),
  cleaning: repeatFailureOrBegin,
  failed: repeatFailureOrBegin,
  leaked: repeatFailureOrBegin,
  rejected: repeatFailureOrBegin,
  deleted: repeatFailureOrBegin,
};

function shareOrConflict(situation: Situation): Admission {
  const { record, change, repeated } = situation;
  if (repeated) return { join: repeated };
  // Either a different PUT for a ready resource is on its way, or the user has edited one whose call may yet fail.
  const edited = alwaysRepeats(change.sender) && running(record)?.acceptedAt === undefined;
  return edited || (isReady(record) && isSameAsCreation(change)) ? deny('Busy') : conflict(situation);
}

function conflict({ change }: Situation): Admission {
  return deny(change.incomplete ? 'Incomplete' : 'Conflict');
}

/** The broker decides unless the record knows: it does not if the resource was adopted, or its reply is out of date. */
function repeatSuccess(situation: Situation): Admission {
  const { record, change, repeated, context } = situation;
  const { creation } = record;
  if (creation?.fingerprint !== undefined) {
    const fromRecord = isSameAsCreation(change) && repeatReply(creation, situation);
    if (fromRecord) return fromRecord;
    const differs = change.toCreation === 'different' || (change.toCreation === 'moved' && change.incomplete);
    if (differs && !repeated && context.policy.onDoubt !== 'resend') return conflict(situation);
  }
  const failed = outcomeOf(repeated)?.state === 'failed';
  return (failed && repeatFailure(repeated, situation)) || 'begin';
}

function repeatReply(creation: Creation, { record, instance, change, context }: Situation): Admission | undefined {
  if (change.toCreation === 'expired') return undefined;
  const replay: Admission = {
    answer: { kind: 'success', status: 200, replies: [creation.reply, creation.updateReply] },
  };
  const madeAt = outcomeOf(findOperation(record, creation.operationId))?.at ?? 0;
  if (isWithinReplayWindow(madeAt, context) || isOwedCredentials(record)) return replay;
  if (creation.retrievable) return change.toCreation === 'rechecked' ? replay : 'recheck';
  // An update may have changed the password.
  const isLaterUpdate = (each: Operation): boolean =>
    each.kind === 'update' && hasSucceeded(each) && (outcomeOf(each)?.at ?? 0) > madeAt;
  return operationsOf(instance).some(isLaterUpdate) ? undefined : replay;
}

function repeatFailureOrBegin(situation: Situation): Admission {
  const { record, change, context } = situation;
  const refusal = replayRefusal(situation);
  if (refusal) return refusal;
  if (context.now < (record.overtakenUntil ?? 0)) return deny('Overtaken');
  const { status, work, bindingsLeft, creation } = record;
  const listed = status.is === 'failed' || status.is === 'leaked';
  const create = listed && isSameAsCreation(change) ? findOperation(record, creation?.operationId) : undefined;
  // Only its platform's DELETE takes the bindings of its earlier life along.
  const cleaning = hasGoal(record, 'cleanUp') || (status.is === 'deleted' ? work : bindingsLeft);
  // Under a fresh id the remains are known to be there. Under any other, only the broker can say what it holds.
  const inTheWay = cleaning || (leftoverOf(record) && record.origin === 'fresh');
  return repeatFailure(create, situation, !!inTheWay) ?? (inTheWay ? deny('StillCleaning') : 'begin');
}

/** A platform that polls must be able to learn of the failure. One that would not try again has only sent a copy. */
function repeatFailure(
  create: Operation | undefined,
  { record, change, context }: Situation,
  inTheWay = false,
): Admission | undefined {
  // What was only relayed has the broker's own status, such as the 200 of the poll that said `failed`.
  if (create?.is !== 'ended' || hasSucceeded(create) || create.told.is === 'relayed') return undefined;
  const polls = change.acceptsIncomplete && acceptedForPlatformAt(create) !== undefined;
  const jobStands = hidesJob(record, change) ? hiddenJobStands(create, record) : polls;
  const stands = givesUp(change.sender)
    ? polls || inTheWay || isWithinReplayWindow(create.outcome.at, context)
    : jobStands && create.acceptedAt !== undefined;
  return stands ? { answer: answerFailure(record, create, change.acceptsIncomplete) } : undefined;
}

/** service-catalog repeats after the guard's 429, and would start job after job. An operator's `resolve` allows one more. */
function hiddenJobStands(create: Operation, record: ResourceRecord): boolean {
  const resolved = isReady(record) ? !record.review : !leftoverOf(record);
  return acceptedForPlatformAt(create) === undefined && !resolved;
}
