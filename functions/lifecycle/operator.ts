import { amend, assign, type Context, note, pursue, reassign, schedule } from './edit.ts';
import { conclude, concludeBadly, fail } from './end.ts';
import { expire } from './expire.ts';
import { mayBeDeleted } from './precautions.ts';
import type { ResourceRecord } from './record.ts';
import { cleanUp, leak, mayCleanUp, strike } from './rest.ts';
import { isAbandoned, running } from './state.ts';

/** Who acts, and why. Both stay in the timeline. */
export interface Signature {
  by: string;
  why?: string;
}

/** The new record, or why the action does not apply. */
export type Decision = ResourceRecord | { refused: string };

const IN_FLIGHT = { refused: 'a call to the broker is in flight' };
const SETTLING = { refused: 'a call that got no answer may still be running' };
const CLAIMABLE = { refused: 'it is ready, and its platform may still claim it' };
const MAY_BE_OLDER = { refused: 'it may be older than the guard or still in use, so the guard may not delete it' };

/** Runs the next step now. It never shortens a wait that protects data: for a call in flight, to settle, or for a claim. */
export function retry(record: ResourceRecord, signature: Signature, moment: Context): Decision {
  const { now, policy } = moment;
  const { work } = record;
  const entry = { event: 'retried', ...signature } as const;
  if (!work && record.standing !== 'leaked') return { refused: 'nothing is waiting' };
  if (record.call && now < record.call.until) return IN_FLIGHT;
  if (work?.step === 'awaitClaim') return CLAIMABLE;
  if ((work?.step === 'ask' || work?.step === 'send') && now < (record.quietUntil ?? 0)) return SETTLING;
  if (work && !retryDeletes(record)) {
    // A call whose worker was lost must keep its turn, or its silence would not be followed up.
    return reassign(record.call ? record : schedule(record, work.step, now), entry, now);
  }
  // An abandoned resource takes anyone's DELETE for an answer, also from a platform that may not delete an older one.
  if (!mayCleanUp(record) || (record.older && record.operation?.onlyOwn)) return MAY_BE_OLDER;
  if (work?.step !== 'hold') return cleanUp(reassign(assign(record, 'delete', now), entry, now), now, moment);
  const renewed = amend(record, { retryUntil: now + policy.retryForMs, retried: true });
  return reassign(pursue(renewed, 'cleanUp', 'send', now, now), entry, now);
}

/** Whether a retry begins a delete that the guard would not have sent by itself. */
export function retryDeletes({ work }: ResourceRecord): boolean {
  return !work || work.step === 'hold' || work.step === 'awaitDelete';
}

/** A retry of everything at a broker. What someone chose to keep is deleted only by its own id. */
export function retryInBulk(record: ResourceRecord, signature: Signature, moment: Context): Decision {
  if (isAbandoned(record) && !record.work) return { refused: 'it was abandoned, so only a retry by its id deletes it' };
  if (record.work?.step === 'awaitDelete')
    return { refused: 'it is kept for inspection, so only a retry by its id deletes it' };
  return retry(record, signature, moment);
}

/** Whether it waits to send a changing call, which is all that a pause holds up. */
export function isBackingOff({ work, call }: ResourceRecord, now: number): boolean {
  return !call && (work?.step === 'send' || work?.step === 'lookUp') && work.dueAt > now;
}

/** Stops work, and lets the platform's delete succeed. An update is only stopped: its instance is still in use. */
export function abandon(record: ResourceRecord, signature: Signature, moment: Context): Decision {
  const { now } = moment;
  const operation = running(record);
  // A leak never expires, even if it is made of a rejected request.
  const noted = note({ ...record, expiresAt: undefined }, { event: 'abandoned', ...signature }, now);
  if (operation?.kind === 'update' || (operation?.kind === 'create' && record.standing === 'ready')) {
    return fail(noted, moment, { reason: 'Abandoned' });
  }
  if (operation?.kind === 'delete') {
    const ended = conclude(noted, { state: 'succeeded', status: 200, reason: 'Abandoned' }, now);
    const licence = mayBeDeleted(record) ? { deleteAsked: true } : { deleteAsked: undefined, older: true };
    return leak({ ...ended, ...licence, standing: 'deleted' }, 'Abandoned', now);
  }
  if (operation) {
    const ended = concludeBadly(noted, { state: 'failed', status: 502, reason: 'Abandoned' }, now);
    // A create that never reached the broker proves nothing about what the broker holds under its id.
    return leak({ ...ended, older: record.older || !record.leftover }, 'Abandoned', now);
  }
  if (isAbandoned(record) && !record.work) return { refused: 'it is abandoned already' };
  if (record.work?.step === 'awaitClaim' && !deleteFailed(record)) return CLAIMABLE;
  if (record.work?.step === 'unbind') return { refused: 'it is deleted, and its bindings are being deleted' };
  if (!deleteFailed(record) && !record.leftover) return { refused: 'no work is under way, and no delete has failed' };
  // A ready resource may have been kept on purpose since its delete failed, so only a new DELETE licenses a clean-up.
  const older = record.older || record.standing === 'ready' || !record.leftover;
  return leak({ ...amend(noted, { promised: undefined }), older }, 'Abandoned', now);
}

/** Strikes a leak that was removed by hand. */
export function resolve(found: ResourceRecord, signature: Signature, moment: Context): Decision {
  const { now, policy } = moment;
  if (found.standing !== 'leaked') return { refused: 'it is not leaked' };
  if (running(found)) return { refused: "its platform's delete is under way" };
  // A create that is still running could make the resource after the operator has looked, and nothing would list it.
  const record = found.call?.goal === 'create' ? expire(found, moment) : found;
  if (record.call?.goal === 'create') return IN_FLIGHT;
  // A PUT for an adopted resource leaves no `doubtAt`.
  const inDoubt = record.adopted || now < (record.leftover?.doubtAt ?? 0) + policy.settleForMs;
  if (inDoubt && now < (record.quietUntil ?? 0)) return SETTLING;

  // Its platform still lists it, so its bindings are that platform's to delete.
  const listed = deleteFailed(record) && !record.deleteAsked && !record.leak?.released;
  // `older` stays: the operator may have found a resource in use, which needs protection until it is imported.
  const struck = strike(listed ? { ...record, leak: undefined } : record, moment);
  const entry = { event: 'resolved', ...signature } as const;
  return struck.work ? reassign(assign(struck, 'delete', now), entry, now) : note(struck, entry, now);
}

function deleteFailed({ operation }: ResourceRecord): boolean {
  return operation?.kind === 'delete' && operation.outcome?.state !== 'succeeded';
}
