import { isPatient } from '../../config/config.ts';
import { mayBeOlder } from '../origin.ts';
import type { EndedOperation } from '../record/operation.ts';
import { findOperation, hasSucceeded, isReady, leakOf, leftoverOf } from '../record/queries.ts';
import { isSettling } from '../record/timing.ts';
import { answerFailure } from './answer.ts';
import {
  type Admission,
  type AdmissionTable,
  deny,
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
  cleaning: whenNotReady(repeatFailureOrBegin),
  failed: whenNotReady(repeatFailureOrBegin),
  leaked: whenNotReady(repeatFailureOrConflict),
  rejected: whenNotReady(beginOnceClean),
  deleted: whenNotReady(beginOnceClean),
};

function shareOrConflict(situation: Situation): Admission {
  const { record, change, repeated } = situation;
  if (repeated) return { join: repeated };
  // A different PUT for a ready resource is on its way to the broker.
  return isReady(record) && change.sameAsCreation ? deny('Busy') : conflict(situation);
}

function conflict({ change }: Situation): Admission {
  return deny(change.incomplete ? 'Incomplete' : 'Conflict');
}

function repeatSuccess(situation: Situation): Admission {
  const { record, change, repeated, context } = situation;
  const { creation } = record;
  if (creation && change.sameAsCreation && !change.replyExpired)
    return { answer: { kind: 'success', status: 200, replies: [creation.reply, creation.updateReply] } };
  if (creation && !change.sameAsCreation && context.policy.onDoubt !== 'resend') return conflict(situation);
  // It was adopted, its credentials have expired, or its broker can take any PUT twice: the broker decides.
  const failed = repeated?.is === 'ended' && repeated.outcome.state === 'failed';
  return failed ? repeatFailure(repeated, true, situation) : 'begin';
}

/** Two things come before the row: a recent refusal is given again, and a PUT that its DELETE overtook must wait. */
function whenNotReady(row: (situation: Situation) => Admission): (situation: Situation) => Admission {
  return (situation) => {
    const overtaken = situation.context.now < (situation.record.overtakenUntil ?? 0);
    return replayRefusal(situation) ?? (overtaken ? deny('Overtaken') : row(situation));
  };
}

function beginOnceClean({ record }: Situation): Admission {
  return record.work ? deny('StillCleaning') : 'begin';
}

function repeatFailureOrBegin(situation: Situation): Admission {
  const { record, repeated } = situation;
  // Only its platform's DELETE takes the bindings of its earlier life along.
  if (record.status.is === 'deleted' || record.bindingsLeft) return deny('StillCleaning');
  const clean = !leftoverOf(record);
  if (repeated?.is === 'ended') return repeatFailure(repeated, clean, situation);
  return clean ? 'begin' : deny('StillCleaning');
}

function repeatFailureOrConflict(situation: Situation): Admission {
  const { record, change } = situation;
  const create = change.sameAsCreation ? findOperation(record, record.creation?.operationId) : undefined;
  if (create?.is !== 'ended' || hasSucceeded(create)) return conflict(situation);
  return repeatFailure(create, mayRepeatOverLeak(situation), situation);
}

/**
 * The guard may not clean up under an id that may be older, and Korifi repeats its PUT without a DELETE in between. So
 * one 500 would fail it for good, where the broker alone would have got the next PUT.
 */
function mayRepeatOverLeak({ record, change, context }: Situation): boolean {
  const idle = !record.work && !record.call && !isSettling(record, context.now) && !record.deleteAskedFor;
  const mayMeetOlder = change.adopter || record.bindingId !== undefined;
  return (
    isPatient(change.platformKind) &&
    leakOf(record)?.reason === 'MayBeOlder' &&
    mayBeOlder(record) &&
    idle &&
    mayMeetOlder
  );
}

/** A platform that polls must be able to learn of the failure. One that can't may try again once that is safe. */
function repeatFailure(create: EndedOperation, clean: boolean, { change, context }: Situation): Admission {
  const answer = answerFailure(create, change.acceptsIncomplete);
  return answer.kind === 'failure' && clean && !isWithinReplayWindow(create.outcome.at, context) ? 'begin' : { answer };
}
