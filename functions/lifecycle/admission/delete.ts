import { alwaysRepeats } from '../../config/platform-facts.ts';
import { hasReached, hasSucceeded, isKnown, isOwedOutcome, leftoverOf, outcomeOf } from '../record/queries.ts';
import { ownHistory } from './access.ts';
import { type Admission, type AdmissionTable, deny, isWithinReplayWindow, type Situation } from './request.ts';

export const GONE: Admission = { answer: { kind: 'success', status: 410, replies: [] } };

/** A deprovision or an unbind. One that begins during a create or a clean-up takes over from it. */
export const DELETE: AdmissionTable = {
  ready: beginOnceFailureIsHeard,
  failed: beginOnceFailureIsHeard,
  leaked: beginOnceFailureIsHeard,
  rejected: beginOnceFailureIsHeard,
  creating: () => 'begin',
  held: () => 'begin',
  cleaning: (situation) =>
    (situation.record.status.is === 'deleted' ? goneUnlessInDoubt : beginOnceFailureIsHeard)(situation),
  deleting: joinUnlessItWaits,
  updating: () => deny('Busy'),
  deleted: goneUnlessInDoubt,
};

function joinUnlessItWaits({ record, change }: Situation): Admission {
  if (record.work?.step.is === 'awaitCancel' && !change.acceptsIncomplete) return deny('AsyncRequired');
  return record.operation ? { join: record.operation } : 'begin';
}

/** Some platforms repeat a DELETE before each poll, and would never see a failure if each repeat began anew. */
function beginOnceFailureIsHeard({ record, change }: Situation): Admission {
  const last = (isKnown(record) ? record : ownHistory({ record }, change))?.operation;
  // At the polling limit a platform stops by itself, so its next DELETE is a new one.
  const unheard = last?.kind === 'delete' && isOwedOutcome(last) && outcomeOf(last)?.reason !== 'PollDeadline';
  return unheard && !hasSucceeded(last) ? { join: last } : 'begin';
}

/** A create in doubt may have landed after the last DELETE, such as the one that Cloud Foundry sends to mitigate it. */
function goneUnlessInDoubt(situation: Situation): Admission {
  const { record, change, context } = situation;
  // service-catalog now and then sends a DELETE twice in a row, and is stuck if the broker says 500 to the second.
  const twice = alwaysRepeats(change.sender) && isWithinReplayWindow(outcomeOf(record.operation)?.at ?? 0, context);
  const isCopy = hasSucceeded(record.operation) && (twice || context.now < (record.unheardUntil ?? 0));
  const mayBeThere = hasReached(record, 'inDoubt') || leftoverOf(record) !== undefined;
  const dealtWith = isCopy || record.warrant?.is === 'instanceDeleted' || record.work?.step.is === 'unbind';
  return mayBeThere && !dealtWith ? beginOnceFailureIsHeard(situation) : GONE;
}
