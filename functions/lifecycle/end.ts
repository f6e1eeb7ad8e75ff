import { pastAnswer } from './due.ts';
import { amend, blame, type Context, note } from './edit.ts';
import type { Cause, Outcome, ResourceRecord, Sealed } from './record.ts';
import { rest } from './rest.ts';

export type Ending = Omit<Outcome, 'at'>;

/** Writes the running operation's outcome, and leaves it to the caller what becomes of the resource. */
export function conclude(record: ResourceRecord, ending: Ending, now: number): ResourceRecord {
  const ended = amend(record, { outcome: { ...ending, at: now }, request: undefined });
  const cause = ending.reason && { reason: ending.reason };
  return note(ended, { event: 'ended', goal: record.operation?.kind, outcome: ending.state, cause }, now);
}

/** A create that does not succeed leaves a failed resource. Anything else leaves the resource as it was. */
export function concludeBadly(record: ResourceRecord, ending: Ending, now: number): ResourceRecord {
  const ended = conclude(record, ending, now);
  if (record.standing !== 'unknown') return ended;
  if (record.operation?.kind === 'create') return { ...ended, standing: 'failed' };
  // A platform changes what it believes to exist, so a later PUT for this id may meet it.
  const denied = ending.status === 404 || ending.status === 410;
  return denied ? ended : { ...ended, older: true };
}

export function fail(record: ResourceRecord, moment: Context, more: Partial<Ending> = {}): ResourceRecord {
  const next = rest(concludeBadly(record, { state: 'failed', status: 502, ...more }, moment.now), moment);
  // A clean-up that is under way keeps its place, or a delete that the broker is running would be sent again.
  return record.work?.goal === 'cleanUp' && next.work?.goal === 'cleanUp' ? { ...next, work: record.work } : next;
}

export function reject(record: ResourceRecord, cause: Cause, moment: Context, more: Partial<Ending>): ResourceRecord {
  return fail(blame(record, cause), moment, { state: 'rejected', ...more });
}

export function created(
  record: ResourceRecord,
  status: number,
  reply: Sealed | undefined,
  moment: Context,
): ResourceRecord {
  const { operation } = record;
  if (!operation) return record;
  // What was there before this request is nobody's failed create, so it is never taken back.
  const existed = record.standing === 'ready' || (status === 200 && !operation.doubted);
  const ready: ResourceRecord = {
    ...amend(conclude(record, { state: 'succeeded', status }, moment.now), { reply: undefined }),
    standing: 'ready',
    serviceId: operation.serviceId,
    planId: operation.planId,
    adopted: record.adopted || existed || undefined,
    creation: {
      operationId: operation.id,
      fingerprint: operation.fingerprint,
      acceptsIncomplete: operation.acceptsIncomplete,
      reached: true,
      reply,
    },
    leftover: undefined,
    unfinished: undefined,
    unclaimedAt: !existed && pastAnswer(operation, moment.now) ? moment.now : undefined,
  };
  return rest(ready, moment);
}

export function updated(record: ResourceRecord, reply: Sealed | undefined, moment: Context): ResourceRecord {
  const { operation, creation } = record;
  const ended = amend(conclude(record, { state: 'succeeded', status: 200 }, moment.now), { reply });
  const known = record.standing === 'ready';
  const ready: ResourceRecord = {
    ...(known ? ended : note(adopted(ended), { event: 'adopted' }, moment.now)),
    serviceId: record.serviceId ?? operation?.serviceId,
    planId: operation?.newPlanId ?? record.planId ?? operation?.planId,
    creation: known && creation ? { ...creation, updateReply: reply ?? creation.updateReply } : undefined,
    unfinished: undefined,
  };
  return rest(ready, moment);
}

/** A resource that the guard did not make, and now knows to exist. */
export function adopted(record: ResourceRecord): ResourceRecord {
  return {
    ...record,
    standing: 'ready',
    adopted: true,
    creation: undefined,
    leftover: undefined,
    expiresAt: undefined,
  };
}
