import { type NewOperation, OPENINGS, withLatest } from '../admission/opening.ts';
import { noteUse, noteWanted } from '../goals/unheard.ts';
import { placedBy } from '../protection/protected.ts';
import type { Context, Records } from '../record/context.ts';
import type { Operation, RelayedOperation } from '../record/operation.ts';
import { hasReached, hasSucceeded, isReady, operationsOf, outcomeOf, relayedOf } from '../record/queries.ts';
import type { ResourceRecord } from '../record/record.ts';
import { mayDelete } from '../warrant.ts';
import { endRelayed, settleRelayed } from './open.ts';

/** A PUT, PATCH or DELETE that is only relayed. */
export interface Relayed extends Pick<NewOperation, 'resource' | 'platform' | 'location'> {
  operation: RelayedOperation;
}

/** Stored before the request goes out, so that its id has an owner and is not forgotten if the api dies. */
export function beforeRelay(records: Records, relayed: Relayed, context: Context): ResourceRecord {
  const { operation, location } = relayed;
  const lost = ({ acceptedAt, overdueAt }: RelayedOperation): boolean =>
    acceptedAt === undefined && context.now >= overdueAt;
  const found = records.record && endRelayed(records.record, lost);
  const note = operation.kind === 'create' ? noteWanted : noteUse;
  const record = found && operation.kind !== 'delete' ? note(found, context) : found;
  // The guard promises nothing of what it only relays, so no create of that kind gets a warrant.
  const sender = { ...operation.sender, freshIds: false };
  const asked = { ...relayed, operation: { ...operation, sender, retrievable: false }, hasParameters: false };
  const opened = OPENINGS[operation.kind]({ ...records, record }, { ...asked, answerBy: undefined }, context);
  return settleRelayed(withLatest(placedBy(opened, operation.kind, location, context.config), operation), context);
}

/** Why the request that `beforeRelay` has just noted may not go out. `gone`: this platform has made nothing to delete. */
export function denyNoted(noted: ResourceRecord, records: Records): 'NotAdopter' | 'NotTheirs' | 'gone' | undefined {
  const { operation } = noted;
  if (operation?.kind === 'delete' && !mayDelete(noted, records))
    return hasReached(noted, 'taken') ? 'NotAdopter' : 'gone';
  return operation?.kind === 'create' && !operation.sender.mayAdopt && noted.origin === 'seen'
    ? 'NotTheirs'
    : undefined;
}

/** Whether the guard would have answered this request without the broker. */
export function isDuplicate(record: ResourceRecord | undefined, asked: Operation, { now, policy }: Context): boolean {
  const { kind, fingerprint, requestIdentity } = asked;
  if (!record || (kind !== 'delete' && fingerprint === undefined)) return false;
  const isSame = (other: Operation | undefined): boolean => other?.kind === kind && other.fingerprint === fingerprint;
  if (relayedOf(record).some(isSame)) return true;
  if (kind === 'delete') return record.status.is === 'deleted';
  const last = operationsOf(record).find((each) => each.kind === kind && hasSucceeded(each));
  if (kind === 'create') return isReady(record) && (record.creation?.fingerprint === fingerprint || isSame(last));
  const recent = now < (outcomeOf(last)?.at ?? 0) + policy.replayWindowMs;
  return recent && isSame(last) && last?.requestIdentity === requestIdentity;
}
