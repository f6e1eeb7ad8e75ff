import { backoffMs } from './due.ts';
import { amend, blame, type Context, note, pursue, schedule } from './edit.ts';
import { conclude } from './end.ts';
import type { PollReading } from './heard.ts';
import { causeOf } from './heard.ts';
import type { ResourceRecord } from './record.ts';
import { nextCleanUpAt, rest, strike } from './rest.ts';
import { sendAgain } from './send-again.ts';
import { running } from './state.ts';

/** `deleted`: the broker says that it removed the resource. `absent`: only that it can't find it (410 or 404). */
export type Evidence = 'deleted' | 'absent';

const UNCLEAR_POLLS = 3;
/** None of these shows that a broker serves no polls. */
const INCONCLUSIVE = [200, 401, 408, 422, 429, 502, 503, 504];

/** A broker may not find what it is still creating, so that is asked first. */
export function afterGone(record: ResourceRecord, evidence: Evidence, moment: Context): ResourceRecord {
  if (evidence === 'absent' && record.unfinished?.kind === 'create')
    return schedule(resumeRetries(record, moment), 'checkCreate', moment.now);
  return believe({ ...record, unfinished: undefined, stray: undefined }, evidence, moment);
}

/** The time that a delete was polled does not count against its retries, up to `pollFor` in all. */
function resumeRetries(record: ResourceRecord, { now, policy }: Context): ResourceRecord {
  const { work, operation } = record;
  if (work?.goal !== 'delete' || work.step !== 'poll' || !operation) return record;
  const polledMs = now - (operation.acceptedAt ?? now);
  const latest = operation.startedAt + policy.retryForMs + policy.pollForMs;
  return amend(record, { retryUntil: Math.min(operation.retryUntil + polledMs, latest) });
}

/** A 404 may be a passing fault, so it counts only once it has lasted `settleFor`. */
export function afterMissing(
  record: ResourceRecord,
  step: 'send' | 'poll',
  againAt: number,
  moment: Context,
): ResourceRecord {
  const missingSince = record.work?.missingSince ?? moment.now;
  const settledAt = missingSince + moment.policy.settleForMs;
  if (moment.now >= settledAt) return afterGone(record, 'absent', moment);
  return schedule(record, step, Math.min(againAt, settledAt), { missingSince });
}

export function afterCheckCreate(record: ResourceRecord, reading: PollReading, moment: Context): ResourceRecord {
  const { unfinished, leftover } = record;
  const over = { ...record, unfinished: undefined };
  switch (reading.kind) {
    case 'succeeded':
    case 'failed':
      // It may have ended after the delete found nothing.
      return schedule(over, 'send', moment.now);
    case 'inProgress': {
      const sure = { ...record, unfinished: unfinished && { ...unfinished, certain: true, unclearPolls: undefined } };
      return sendAgain(blame(sure, { reason: 'StillCreating' }), moment);
    }
    case 'unclear': {
      const counted = countUnclear(record, reading);
      if (cannotBePolled(counted, moment)) return believe(over, 'absent', moment);
      if (record.work?.goal === 'delete') return believe(counted, 'absent', moment);
      return sendAgain(blame(counted, causeOf('CreateUnclear', reading)), moment);
    }
    default: {
      // The broker accepted a create of which it now knows nothing: that call is as good as in doubt.
      const doubtAt = unfinished?.certain ? Math.max(unfinished.at, leftover?.doubtAt ?? 0) : leftover?.doubtAt;
      return believe({ ...over, leftover: leftover && { ...leftover, doubtAt } }, 'absent', moment);
    }
  }
}

function countUnclear(record: ResourceRecord, { status }: PollReading): ResourceRecord {
  const { unfinished } = record;
  if (!unfinished || status === undefined || INCONCLUSIVE.includes(status)) return record;
  return { ...record, unfinished: { ...unfinished, unclearPolls: (unfinished.unclearPolls ?? 0) + 1 } };
}

/** The spec lets a synchronous broker serve no polls, and an asynchronous one may fail them for what it has deleted. */
function cannotBePolled({ unfinished }: ResourceRecord, { now, policy }: Context): boolean {
  if (!unfinished || (unfinished.unclearPolls ?? 0) < UNCLEAR_POLLS) return false;
  return now >= unfinished.at + (unfinished.certain ? policy.pollForMs : 2 * policy.settleForMs);
}

function believe(record: ResourceRecord, evidence: Evidence, moment: Context): ResourceRecord {
  const { now, policy } = moment;
  const { work, leftover } = record;
  const settled = leftover?.doubtAt === undefined || (work?.sentAt ?? now) >= leftover.doubtAt + policy.settleForMs;
  const final = settled && !record.unfinished;
  // Whatever was older than the guard is gone too.
  const next = { ...record, older: undefined, leftover: final ? undefined : leftover };

  if (work?.goal === 'delete') {
    const status = record.standing === 'unknown' && evidence === 'absent' ? 410 : 200;
    const ended = conclude(next, { state: 'succeeded', status }, now);
    return rest({ ...ended, standing: 'deleted', leak: undefined, unclaimedAt: undefined }, moment);
  }
  const operation = running(record);
  if (operation) return pursue(next, 'create', 'send', now + backoffMs(operation.attempts, moment), now);
  if (!final) return schedule(record, 'send', nextCleanUpAt(record, moment));
  const cleaned = note(next, { event: 'cleaned' }, now);
  return record.standing === 'leaked' ? strike(cleaned, moment) : rest(cleaned, moment);
}
