import type { Policy } from '../config/config.ts';
import { type Context, note, pursue, schedule } from './edit.ts';
import { fail } from './end.ts';
import type { Outcome, ResourceRecord } from './record.ts';
import { isOutOfAttempts, sendAgain } from './send-again.ts';

/** What an answer in doubt still said for sure. */
export type Hints = Pick<Outcome, 'instanceUsable' | 'updateRepeatable'> & { retryAfterMs?: number };

/** The last call may or may not have been applied. */
export function afterDoubt(record: ResourceRecord, hints: Hints, moment: Context): ResourceRecord {
  const { instanceUsable, updateRepeatable, retryAfterMs } = hints;
  switch (record.work?.goal) {
    case 'create':
      return afterCreateInDoubt(record, retryAfterMs, moment);
    case 'update':
      if (moment.policy.onDoubt === 'resend' && updateRepeatable !== false)
        return sendAgain(record, moment, retryAfterMs);
      return fail(record, moment, { instanceUsable, updateRepeatable });
    default:
      return sendAgain(record, moment, retryAfterMs);
  }
}

/** Held, or settling under `hold`. It has the deadline of a hold, since failing in another way would clean it up. */
export function isAsGoodAsHeld({ work, standing }: ResourceRecord, { onDoubt }: Policy): boolean {
  if (work?.step === 'hold') return true;
  return onDoubt === 'hold' && work?.goal === 'create' && work.step === 'ask' && standing !== 'ready';
}

function afterCreateInDoubt(record: ResourceRecord, retryAfterMs: number | undefined, moment: Context): ResourceRecord {
  const { now, policy } = moment;
  // Neither a second create nor a delete is safe beside a resource that the guard did not make.
  if (record.standing === 'ready' || record.older) return fail(record, moment);
  switch (policy.onDoubt) {
    case 'resend':
      return sendAgain(record, moment, retryAfterMs);
    case 'clean-and-fail':
      return fail(record, moment);
    case 'hold':
      return note(
        schedule(record, 'hold', (record.operation?.startedAt ?? now) + policy.pollForMs),
        { event: 'held' },
        now,
      );
    case 'clean-and-retry': {
      if (isOutOfAttempts(record, now)) return fail(record, moment, { reason: 'AnswerDeadline' });
      return pursue(record, 'cleanUp', 'send', now + Math.min(retryAfterMs ?? 0, policy.backoff.maxMs), now);
    }
  }
}
