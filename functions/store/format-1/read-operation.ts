import { factsOf } from '../../config/platform-facts.ts';
import { isGuardOperationId, type Operation, type Reason, type Sender, type Told } from '../../lifecycle/index.ts';
import type { StoredOperation } from './shape.ts';

/** Only a job that the broker had accepted can end in these. */
const AFTER_202: (Reason | undefined)[] = ['BrokerFailed', 'PollUnclear', 'PollRefused', 'Vanished', 'PollDeadline'];

export function operationOf(stored: StoredOperation, binding: boolean): Operation {
  const { id, kind, startedAt, userId, userName, requestIdentity, fingerprint, acceptsIncomplete, pollable } = stored;
  const { serviceId, planId, newPlanId, attempts, reply, description, extra, firstCause, lastCause, outcome } = stored;
  const accepted = [firstCause, lastCause, outcome].some((each) => AFTER_202.includes(each?.reason));
  const facts = {
    ...{ id, kind, startedAt, userId, userName, requestIdentity, fingerprint, acceptsIncomplete, pollable },
    ...{ serviceId, planId, newPlanId, attempts, reply, description, extra, firstCause, lastCause },
    deprovisionId: stored.parentId,
    // Format 1 dropped this as an operation ended. It must not be earlier than the job that the operation followed.
    acceptedAt: stored.acceptedAt ?? (accepted ? (outcome?.at ?? startedAt) : undefined),
    sender: senderOf(stored, binding),
    told: toldOf(stored),
  };
  if (outcome) return { ...facts, is: 'ended', outcome };
  const { request, retrievable, maximumPollingMs, retryUntil, errorsInARow = 0, hints } = stored;
  return { ...facts, is: 'running', request, retrievable, maximumPollingMs, retryUntil, errorsInARow, hints };
}

/** The guard stood in for every platform, so it finishes what it began for one of no known kind. */
function senderOf({ platformKind, kind, onlyOwn }: StoredOperation, binding: boolean): Sender {
  const action = kind !== 'create' ? 'other' : binding ? 'bind' : 'provision';
  const { triesAgain } = factsOf({ kind: platformKind }, { headers: {}, action });
  return { freshIds: false, triesAgain: triesAgain === 'unknown' ? 'no' : triesAgain, mayAdopt: !onlyOwn };
}

function toldOf(stored: StoredOperation): Told {
  const { kind, startedAt, told, promised, lapsed, answerBy } = stored;
  // Where the two disagree, `promised` is the later word on whether a delete's failure is still owed.
  if (told && kind === 'delete') return { is: promised ? 'accepted' : 'outcome', at: told.at };
  if (told) return { is: told.is === 'outcome' ? 'outcome' : 'accepted', at: told.at };
  if (promised || (kind !== 'delete' && gotUnnoted202(stored))) return { is: 'accepted', at: startedAt };
  return lapsed && answerBy !== undefined ? { is: 'timeout', answerBy } : { is: 'nothing', answerBy };
}

/** The first release noted no 202 for a create or an update, and gave one as soon as the broker had or an attempt failed. */
function gotUnnoted202({ id, acceptsIncomplete, pollable, acceptedAt, firstCause, outcome }: StoredOperation): boolean {
  const delayed = acceptedAt !== undefined || (firstCause !== undefined && outcome?.state !== 'rejected');
  return !isGuardOperationId(id) && acceptsIncomplete && pollable && delayed;
}
